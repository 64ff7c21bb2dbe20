//! What `rebar3 eunit` would run.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use super::sources::TestSources;
use super::{Module, Runner, Tests, absolute};
use crate::Error;
use crate::config::{self, head, pair};
use crate::layout::Layout;
use crate::reader::{Reader, extension, stem};

const MODULES: &[Module] =
    &[("erlcast_run_eunit", include_str!("../../erlang/erlcast_run_eunit.erl"))];

pub(super) fn runner(
    reader: &mut Reader,
    layout: &mut Layout,
    sources: &mut TestSources,
    tests: &Tests,
) -> Result<Runner, Error> {
    let mut listed: Vec<_> = layout.config.list("eunit_tests").cloned().collect();
    let mut resolver = Resolver { reader, layout, sources };
    let mut macros = Vec::new();
    if !tests.folders.is_empty() {
        let mut modules = Vec::new();
        for folder in &tests.folders {
            modules.extend(resolver.sources.require(resolver.reader, resolver.layout, folder)?);
        }
        listed.clear();
        macros.push(("MODULES", names(&modules)));
    }
    if !listed.is_empty() {
        macros.push(("TESTS", resolver.resolve(&Term::list(listed))?));
    }
    if tests.folders.is_empty() {
        macros.push(("MODULES", names(&usual_modules(layout, sources))));
    }
    if let Some(pattern) = layout.config.get("eunit_test_regex").and_then(config::name) {
        let usual = sources.folders.iter().filter(|folder| folder.is_usual);
        let modules: Vec<_> = usual.flat_map(|folder| &folder.modules).cloned().collect();
        macros.push(("MUST_MATCH", Term::tuple([Term::string(&pattern), names(&modules)])));
    }
    macros.push(("OPTIONS", options(layout)));
    Ok(Runner { modules: MODULES, macros, options_key: "eunit_opts" })
}

/// The modules of the applications, and then those of their `test` folders.
fn usual_modules(layout: &Layout, sources: &TestSources) -> Vec<PathBuf> {
    let is_test = |path: &PathBuf| sources.folders.iter().any(|it| it.modules.contains(path));
    let mut modules: Vec<_> = layout.inputs.iter().filter(|path| !is_test(path)).cloned().collect();
    let owner =
        |path: &PathBuf| layout.applications.iter().position(|it| it.modules.contains(path));
    modules.sort_by_cached_key(|path| (owner(path), stem(path)));
    let usual = sources.folders.iter().filter(|folder| folder.is_usual);
    modules.extend(usual.flat_map(|folder| &folder.modules).cloned());
    modules
}

fn options(layout: &Layout) -> Term {
    // This formatter is a part of rebar3, and EUnit's own takes its place.
    let is_rebar3s = |option: &Term| match option.as_tuple() {
        Some([tag, listener]) => tag.is_atom("report") && head(listener).is_atom("eunit_progress"),
        _ => false,
    };
    let mut options: Vec<_> = layout.config.list("eunit_opts").cloned().collect();
    let has_formatter = layout.applications.iter().any(|it| it.name == "eunit_formatters");
    if !has_formatter && options.iter().any(is_rebar3s) {
        options.retain(|option| !is_rebar3s(option) && !head(option).is_atom("no_tty"));
    }
    options.retain(|option| !head(option).is_atom("sys_config"));
    if layout.gleam.is_some() {
        // Gleam's tests cannot set a timeout, and gleeunit allows them this much.
        options.push(pair("scale_timeouts", Term::Int(10)));
    }
    Term::list(options)
}

/// Puts modules in the place of what EUnit would look for on disk.
struct Resolver<'a, 'host> {
    reader: &'a mut Reader<'host>,
    layout: &'a mut Layout,
    sources: &'a mut TestSources,
}

impl Resolver<'_, '_> {
    fn resolve(&mut self, test: &Term) -> Result<Term, Error> {
        match test.as_tuple() {
            Some([kind, name]) if kind.is_atom("application") || kind.is_atom("app") => {
                let mut applications = self.layout.applications.iter();
                let found =
                    applications.find(|it| name.is_atom(&it.name) && it.properties.is_some());
                let modules = found.and_then(|it| it.properties.as_ref()?.property("modules"));
                modules.cloned().ok_or_else(|| self.unknown(test))
            }
            Some([kind, name]) if kind.is_atom("dir") || kind.is_atom("file") => {
                self.path(test, &name.to_text().ok_or_else(|| self.unknown(test))?)
            }
            Some([kind, module]) if kind.is_atom("suite") => Ok(pair("module", module.clone())),
            // Such as `{timeout, 60, Tests}`.
            Some([before @ .., inner]) => {
                Ok(Term::tuple(before.iter().cloned().chain([self.resolve(inner)?])))
            }
            _ => match (test.as_list(), test.to_text()) {
                (Some([_, ..]), Some(name)) => self.path(test, &name),
                (Some(tests), _) => {
                    let tests = tests.iter().map(|test| self.resolve(test));
                    Ok(Term::list(tests.collect::<Result<Vec<_>, _>>()?))
                }
                (None, _) => Ok(test.clone()),
            },
        }
    }

    fn path(&mut self, test: &Term, name: &str) -> Result<Term, Error> {
        let path: PathBuf = self.layout.folder.join(name).components().collect();
        if path.is_dir() {
            let modules = self.sources.require(self.reader, self.layout, &path)?;
            // With the tests of `m`, EUnit runs those of `m_tests` unasked.
            let all: Vec<_> = modules.iter().map(|path| stem(path)).collect();
            let is_companion = |module: &Atom| {
                module.strip_suffix("_tests").is_some_and(|tested| all.contains(&tested.into()))
            };
            let modules = all.iter().filter(|module| !is_companion(module));
            return Ok(Term::list(modules.cloned().map(Term::Atom)));
        }
        if !["erl", "beam"].contains(&extension(&path)) {
            // EUnit reads any other file as terms that describe tests.
            let file = pair("file", Term::string(name));
            return if path.is_file() { Ok(file) } else { Err(self.unknown(test)) };
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let modules = self.sources.require(self.reader, self.layout, folder)?;
        let source = absolute(&path.with_extension("erl"));
        if !modules.iter().any(|module| absolute(module) == source) {
            return Err(self.unknown(test));
        }
        Ok(Term::Atom(stem(&path)))
    }

    fn unknown(&self, test: &Term) -> Error {
        let file = self.layout.config.file.display();
        Error::Input(format!("{file}: `{test}` in `eunit_tests` names nothing in the project"))
    }
}

fn names(modules: &[PathBuf]) -> Term {
    Term::list(modules.iter().map(|path| Term::Atom(stem(path))))
}
