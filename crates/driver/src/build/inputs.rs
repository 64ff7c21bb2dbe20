//! The user's modules: whether they are sound, and where their program starts.

use std::sync::LazyLock;

use erlcast_db::queries::{self, FunctionId, ModuleId};
use erlcast_db::{Db, File, Key};
use erlcast_syntax::{Diagnostic, Severity};
use erlcast_term::{Atom, Mfa};
use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Event, PhaseOutput, Request, library};
use crate::Error;

impl Context<'_> {
    /// The files of the inputs, each once.
    pub(super) fn inputs(self) -> Result<Vec<File>, Error> {
        let files = input_files(self.db);
        match files.iter().find(|file| file.contents(self.db).is_none()) {
            Some(file) => Err(erlcast_project::Error::unreadable(file.path(self.db)).into()),
            None => Ok(files.clone()),
        }
    }

    pub(super) fn check(self, request: &Request) -> Result<PhaseOutput<()>, Error> {
        for (name, unit) in self.db.project().units(self.db) {
            let invalid = |why| Error::Input(format!("the IR of `{name}` is invalid: {why}"));
            erlcast_ir::verify(unit).map_err(invalid)?;
        }
        let weight = |file: &File| checking_cost(self.db, *file);
        // In a large project that has hardly changed, reading is much of the work.
        self.workers.map(self.db, self.db.project().inputs(self.db), |db, path| {
            Ok(checking_cost(db, db.file(path)))
        })?;
        let (files, cache) = (self.inputs()?, self.cache);
        let checked = self.workers.map_heaviest_first(self.db, &files, weight, |db, &file| {
            let key = Key::of(("clean", what_checks_read(db, file)));
            if cache.recall::<()>(key).is_some() {
                return Ok(None);
            }
            tracing::debug!(file = %file.path(db).display(), "not known to be clean: checking");
            let diagnostics = queries::diagnostics(db, file);
            if diagnostics.is_empty() {
                cache.remember(key, &())?;
            }
            Ok(Some(diagnostics.to_vec()))
        })?;
        let fresh = checked.iter().flatten().count();
        let mut diagnostics: Vec<_> = checked.into_iter().flatten().flatten().collect();
        if request.deny_warnings {
            diagnostics.iter_mut().for_each(|it| it.severity = Severity::Error);
        }
        self.report(&diagnostics)?;
        Ok(PhaseOutput { value: (), total: files.len(), fresh })
    }

    /// Checks the inputs, and warns of their calls of functions that do not exist. `erlc` has no
    /// such warning, so `-Werror` does not apply to it.
    pub(super) fn check_with_calls(self, request: &Request) -> Result<PhaseOutput<()>, Error> {
        let output = self.check(request);
        if matches!(output, Ok(_) | Err(Error::Diagnostics(_))) {
            let found = self.workers.map(self.db, &self.inputs()?, |db, &file| {
                Ok(queries::undefined_calls_once(db, file).to_vec())
            })?;
            self.report(&found.concat())?;
        }
        output
    }

    /// Checks the inputs for a build, which also tells of their calls of what the runtime lacks.
    pub(super) fn check_for_build(self, request: &Request) -> Result<PhaseOutput<()>, Error> {
        let output = self.check(request)?;
        let found = self.workers.map(self.db, &self.inputs()?, |db, &file| {
            Ok(queries::calls_of_missing_functions(db, file))
        })?;
        let mut diagnostics = found.concat();
        if request.deny_warnings {
            diagnostics.iter_mut().for_each(|it| it.severity = Severity::Error);
        }
        self.report(&diagnostics).map(|()| output)
    }

    /// Passes diagnostics on, and fails if one is an error.
    pub(super) fn report(self, diagnostics: &[Diagnostic]) -> Result<(), Error> {
        diagnostics.iter().for_each(|it| (self.listener)(Event::Diagnostic(it)));
        match diagnostics.iter().filter(|it| it.is_error()).count() {
            0 => Ok(()),
            errors => Err(Error::Diagnostics(errors)),
        }
    }

    /// The names of the user's modules, in the order of the inputs.
    pub(super) fn user_modules(self) -> Result<Vec<Atom>, Error> {
        let mut names = Vec::new();
        let mut files = FxHashMap::default();
        for file in self.inputs()? {
            let name = queries::module_name(self.db, file);
            match files.insert(name, file) {
                None => names.push(name.clone()),
                Some(other) if other.contents(self.db) == file.contents(self.db) => {}
                Some(other) => {
                    let [one, other] = [other, file].map(|it| it.path(self.db).display());
                    let message = format!("both `{one}` and `{other}` hold the module `{name}`");
                    return Err(Error::Input(message));
                }
            }
        }
        names.extend(self.db.project().units(self.db).keys().map(|unit| unit.module.clone()));
        names.dedup();
        Ok(names)
    }

    /// The unit that the program starts in.
    pub(super) fn main(self, request: &Request) -> Result<Mfa, Error> {
        if request.library {
            return Ok(library::MAIN.clone());
        }
        let modules = self.user_modules()?;
        let module = request.main.as_ref().or(modules.first());
        let module = module.ok_or_else(|| Error::Input("there are no inputs".into()))?;
        let export = |module: &Atom, arity| {
            let function = FunctionId::new(self.db, Mfa::new(module.clone(), "main", arity));
            queries::export(self.db, function).clone()
        };
        let main = |module| export(module, 1).or_else(|| export(module, 0));
        if let Some(main) = main(module) {
            return Ok(main);
        }
        if queries::source(self.db, ModuleId::new(self.db, module)).is_none()
            && !modules.contains(module)
        {
            return Err(Error::Input(format!("there is no module `{module}` to start in")));
        }
        if request.main.is_some() || self.db.project().applications(self.db).is_empty() {
            return Err(Error::Input(format!(
                "`{module}` does not export `main/1`, which is where a program starts. \
                 Export it, or name another module with `--main`."
            )));
        }
        match &modules.iter().filter_map(main).collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            [] => Err(Error::Input(
                "no module exports `main/1`, which is where a program starts. \
                 Export it, or build a service with `--app NAME`."
                    .into(),
            )),
            [one, other, ..] => Err(Error::Input(format!(
                "both `{}` and `{}` export `main`: choose one with `--main`",
                one.module, other.module
            ))),
        }
    }
}

/// A hash of all that the diagnostics of `file` depend on.
pub(super) fn what_checks_read(db: &dyn Db, file: File) -> Key {
    let related = queries::outline(db, file).related.iter();
    let related = related.map(|name| queries::fingerprint(db, ModuleId::new(db, name)));
    Key::of((queries::file_fingerprint(db, file), Vec::from_iter(related)))
}

#[salsa::tracked]
fn input_files(db: &dyn Db) -> Vec<File> {
    let mut seen = FxHashSet::default();
    let files = db.project().inputs(db).iter().map(|path| db.file(path));
    files.filter(|&file| seen.insert(file)).collect()
}

/// A guess at how long it takes to check `file`, in the time for one byte.
#[salsa::tracked(returns(copy))]
fn checking_cost(db: &dyn Db, file: File) -> usize {
    /// What it costs to start a VM for a parse transform.
    const VM: usize = 4 << 20;
    static SIGNS: LazyLock<[Finder<'static>; 3]> =
        LazyLock::new(|| ["({parse_transform", "/ms_transform.hrl", "/qlc.hrl"].map(Finder::new));
    let source = file.contents(db).unwrap_or_default();
    let has_transform = SIGNS.iter().any(|sign| sign.find(source).is_some());
    source.len() + if has_transform { VM } else { 0 }
}
