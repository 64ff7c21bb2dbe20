//! What an open program needs besides the code that is worth compiling: the applications of its
//! release, and native code for all that has no bytecode.

use erlcast_db::Keep;
use erlcast_db::queries::{self, ModuleId, Origin};
use erlcast_term::Atom;

use super::{Access, Owner, Walk};
use crate::Error;
use crate::build::applications::{listed, runtime_dependencies};
use crate::build::summaries::Uses;
use crate::build::{Request, hints, library};

/// What the interpreter calls to make a record of a module that is loaded.
const RECORDS: &str = "records:get_definition/2";

impl Walk<'_> {
    /// Carries the user's applications, and those that their code calls.
    pub(super) fn carry_release(&mut self, request: &Request) -> Result<(), Error> {
        let db = self.context.db;
        let libraries = queries::library_modules(db).into_iter();
        let files = libraries.filter_map(|name| queries::source(db, ModuleId::new(db, name)));
        let mut names = self.applications.of_user();
        // What is not native has not been visited.
        for file in files.map(|source| source.file) {
            let calls = queries::remote_calls(db, file);
            self.named.extend(calls.iter().map(|(module, _)| module.clone()));
            let starts =
                calls.iter().any(|(module, _)| module == "application" || module == "code");
            for name in queries::names_of_otp(db, file) {
                names.extend(starts.then(|| name.clone()));
                self.named
                    .extend((hints::access(name, false) != Access::Hidden).then(|| name.clone()));
            }
        }
        for module in &self.named {
            names.extend(self.context.otp.application_of(module).cloned());
            names.extend(hints::applications_needed_by(module));
        }
        if request.runs_in_place {
            names.extend(hints::WITH_NATIVES.map(Atom::from));
        }
        names.iter().try_for_each(|name| self.carry(name))
    }

    /// Notes the modules that the user's code may call, by what one of its functions `uses`.
    pub(super) fn note_named(&mut self, uses: &Uses) {
        let functions = uses.calls.iter().chain(&uses.natives).chain(&uses.funs);
        let modules = functions.map(|it| queries::overridden(&it.module).unwrap_or(&it.module));
        self.named.extend(modules.chain(&uses.targets).cloned());
        for atom in &uses.atoms {
            let Some(module) = self.module(atom).filter(|it| it.owner != Owner::User) else {
                continue;
            };
            // A name such as `make` means the module only beside one of its functions', and one as
            // short as `i` or `int` not even then.
            let is_paired = || {
                self.exports(atom).keys().any(|(name, _)| name != atom && uses.atoms.contains(name))
            };
            if module.access != Access::Hidden || (atom.len() > 3 && is_paired()) {
                self.named.insert(atom.clone());
            }
        }
    }

    /// Adds an application to those that exist, with all that it may call.
    pub(super) fn carry(&mut self, name: &Atom) -> Result<(), Error> {
        if self.reach.applications.contains_key(name) {
            return Ok(());
        }
        let Some(properties) = self.applications.properties(name)? else { return Ok(()) };
        let lists = ["applications", "included_applications"];
        let mut needed: Vec<_> =
            lists.iter().flat_map(|key| listed(&properties, key)).cloned().collect();
        // The core lists the tools that a few of its functions use. The hints have those. The
        // compiler lists crypto, for encrypted debug information alone.
        if !self.is_closed && !hints::CORE.contains(&name.as_str()) && name != "compiler" {
            // Until a program has started mnesia and made its tables, it is of no use to another.
            needed.extend(runtime_dependencies(&properties).filter(|it| it != "mnesia"));
        }
        self.reach.applications.insert(name.clone(), properties);
        needed.iter().try_for_each(|name| self.carry(name))
    }

    /// Keeps what only native code can provide: the shipped modules, and the rest of each source
    /// module of which something is native.
    pub(super) fn require(&mut self, request: &Request) {
        let (db, otp) = (self.context.db, self.context.otp);
        self.visiting = None;
        let is_carried = |module: &Atom| match otp.application_of(module) {
            Some(application) => self.reach.applications.contains_key(application),
            // Elixir's modules are in no application for a program without Elixir.
            None => queries::source(db, ModuleId::new(db, module)).is_some(),
        };
        let mut whole = Vec::new();
        let mut overrides = Vec::new();
        for name in queries::shipped_modules().filter(|&name| *name != library::MAIN.module) {
            match queries::overridden(name) {
                None => whole.push(name.clone()),
                Some(home) if is_carried(home) => overrides.push(home),
                Some(_) => {}
            }
        }
        let is_source = |name| !queries::has_bytecode(db, ModuleId::new(db, name));
        let libraries = self
            .reach
            .modules
            .iter()
            .filter(|(_, it)| it.is_some_and(|it| it.origin == Origin::Library));
        whole.extend(libraries.map(|(name, _)| name).filter(|&name| is_source(name)).cloned());

        for module in whole {
            self.keep(&Keep { module, function: None });
        }
        for home in overrides {
            for ((name, arity), unit) in queries::overrides(db, self.consult(home)) {
                let name = erlcast_term::Mfa::new(home.clone(), name.clone(), *arity);
                // The original comes with it, and brings the whole preprocessor.
                let reads_own_archive =
                    !request.launch.files.is_empty() && self.named.contains(home);
                if home == "escript" && name.function == "extract" && !reads_own_archive {
                    continue;
                }
                self.add_unit(unit);
                self.add_export(&name);
                self.reach.overrides.insert(name, unit.clone());
            }
        }
        self.keep(&RECORDS.parse().expect("the name is well formed"));
    }
}
