//! The program that runs a project's tests.
//!
//! rebar3 compiles a project with other macros for each framework, and runs each in a VM of its own.
//! So each is a program of its own here. It starts in `erlcast_run_tests`, which sets up what all
//! frameworks share and calls the framework's *runner*. The project's settings reach those modules
//! as macros. What the user picks reaches them in a file, so that another choice needs no build.

mod common_test;
mod ct_run;
mod eunit;
mod nodes;
mod sources;

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use self::sources::TestSources;
use crate::config::{self, head};
use crate::layout::{Layout, is_project};
use crate::reader::{Reader, stem};
use crate::system::openable;
use crate::{Error, Sources, Start, entry};

const MAIN: Module = ("erlcast_run_tests", include_str!("../erlang/erlcast_run_tests.erl"));

/// A kind of test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Framework {
    /// EUnit.
    #[default]
    EUnit,
    /// Common Test.
    CommonTest,
}

/// Which program of tests is to be made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tests {
    /// The framework that it runs.
    pub framework: Framework,
    /// Whether it measures coverage.
    pub cover: bool,
    /// Folders of tests to run, in the place of those that the project names.
    pub folders: Vec<PathBuf>,
    /// Common Test's specifications to run, in the same way.
    pub specs: Vec<PathBuf>,
}

/// What a project says of its tests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TestPlan {
    /// The folder that they run in.
    pub folder: PathBuf,
    /// The folder for the results of coverage.
    pub cover_folder: PathBuf,
    /// Whether they are ExUnit's. The program then takes the arguments of `mix test`, and its status
    /// is the result.
    pub is_ex_unit: bool,
    /// Whether there is anything for Common Test to run.
    pub has_suites: bool,
    /// Whether EUnit is told what to run, and so may run more than the functions that are named as
    /// tests.
    pub lists_eunit_tests: bool,
    /// Whether [`finish_tests`](crate::finish_tests) is to be called once they have passed.
    pub has_post_hooks: bool,
    /// The percentage of lines that must be covered.
    pub min_coverage: u8,
    /// What the user should know before trusting the result.
    pub warnings: Vec<String>,
}

/// The name and the text of an Erlang module.
type Module = (&'static str, &'static str);

/// What a framework adds to the program.
struct Runner {
    /// The first exports `run/1`.
    modules: &'static [Module],
    macros: Vec<(&'static str, Term)>,
    /// The setting whose `sys_config` configures the applications.
    options_key: &'static str,
}

impl Framework {
    /// What rebar3 calls it.
    pub fn name(self) -> &'static str {
        match self {
            Framework::EUnit => "eunit",
            Framework::CommonTest => "ct",
        }
    }
}

/// Adds the tests to `layout`, with the modules that run them.
pub(crate) fn prepare(
    reader: &mut Reader,
    layout: &mut Layout,
    sources: Sources,
    tests: &Tests,
) -> Result<Start, Error> {
    let first = sources.inputs.first().filter(|input| input.is_dir());
    let folder = absolute(first.map_or(Path::new(""), PathBuf::as_path));
    let output = folder.join("_build/test");
    let covered = covered_modules(layout);

    if layout.config.is_for_make() && tests.framework == Framework::CommonTest {
        let options = ct_run::options(reader, &layout.config);
        layout.config.push("ct_opts", Term::list(options));
    }
    let mut test_sources = TestSources::add_usual(reader, layout, tests.framework)?;
    let has_suites = common_test::has_suites(reader, layout);
    let Runner { modules, mut macros, options_key } = match tests.framework {
        Framework::EUnit => eunit::runner(reader, layout, &mut test_sources, tests)?,
        Framework::CommonTest => {
            common_test::runner(reader, layout, &mut test_sources, tests, &output)?
        }
    };

    let sys_configs: Vec<_> = option_paths(layout, options_key, "sys_config");
    sys_configs.iter().for_each(|file| reader.host.watch(file));
    macros.extend([
        ("RUNNER", Term::atom(modules[0].0)),
        ("SYS_CONFIGS", Term::list(sys_configs.iter().map(|file| path_term(file)))),
        ("STARTED", Term::list(started_by_tool(layout).iter().map(|name| Term::string(name)))),
    ]);
    let cover_folder = output.join("cover");
    if tests.cover {
        let export = cover_folder.join(format!("{}.coverdata", tests.framework.name()));
        macros.push(("COVERED", Term::list(covered.into_iter().map(Term::Atom))));
        macros.push(("COVER_DATA", path_term(&export)));
    }
    let mut modules = [&[MAIN], modules].concat();
    if let Some(more) = nodes::macros(reader, layout, tests.framework, &output) {
        modules.push(nodes::MODULE);
        macros.extend(more);
    }
    entry::add_modules(reader, layout, &modules, macros);

    let cover_options = Term::list(layout.config.list("cover_opts").cloned());
    let min_coverage = cover_options.property("min_coverage").and_then(Term::as_int);
    let plan = TestPlan {
        folder,
        cover_folder,
        is_ex_unit: false,
        has_suites,
        has_post_hooks: layout.has_post_hooks,
        lists_eunit_tests: layout.config.list("eunit_tests").next().is_some(),
        min_coverage: min_coverage.map_or(0, |percent| percent.clamp(0, 100) as u8),
        warnings: test_sources.warnings,
    };
    Ok(Start { main: Some(MAIN.0.into()), tests: Some(plan), ..Start::default() })
}

/// The modules whose coverage counts. `layout` does not have the folders of tests yet.
fn covered_modules(layout: &Layout) -> Vec<Atom> {
    let mut excluded: Vec<_> = layout.config.names("cover_excl_mods").collect();
    for name in layout.config.names("cover_excl_apps") {
        let applications =
            layout.applications.iter().filter(|application| application.name == name);
        excluded.extend(applications.flat_map(|it| &it.modules).map(|path| stem(path)));
    }
    // Outside an application, only its name tells that a module is a test.
    let is_in_application = |path: &PathBuf| {
        let mut applications = layout.applications.iter().filter(|it| it.properties.is_some());
        layout.gleam.is_none() && applications.any(|it| it.modules.contains(path))
    };
    let is_test = |path: &PathBuf| {
        let endings = ["_test", "_tests", "_SUITE"];
        endings.iter().any(|ending| stem(path).ends_with(ending)) && !is_in_application(path)
    };
    let modules = layout.inputs.iter().filter(|path| !is_test(path)).map(|path| stem(path));
    modules.filter(|module| !excluded.contains(module)).collect()
}

/// The applications that run in the build tool's VM, and that tests may therefore not start.
fn started_by_tool(layout: &Layout) -> &'static [&'static str] {
    let is_rebar3 = !layout.own.is_empty()
        && layout.gleam.is_none()
        && !layout.config.is_for_make()
        && is_project(openable(&layout.folder));
    if is_rebar3 { &["crypto", "asn1", "public_key", "ssl", "inets"] } else { &[] }
}

/// The files that the option `key` of the setting `options` names.
fn option_paths(layout: &Layout, options: &str, key: &str) -> Vec<PathBuf> {
    let option = layout.config.list(options).find(|option| head(option).is_atom(key));
    let Some([_, value]) = option.and_then(Term::as_tuple) else { return Vec::new() };
    let names = match value.as_list() {
        Some(names) if names.iter().all(|name| name.as_char().is_none()) => names,
        _ => std::slice::from_ref(value),
    };
    names.iter().filter_map(config::name).map(|name| layout.folder.join(name)).collect()
}

/// The whole path, as the bytes that `erlcast_run_tests:path/1` takes.
fn path_term(path: &Path) -> Term {
    Term::binary(absolute(path).as_os_str().as_encoded_bytes())
}

/// A form of `path` that does not depend on how it was written.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let path = openable(path);
    // To drop a `..` takes the disk, since the name before it may be a link.
    let has_parent = path.iter().any(|part| part == "..");
    let whole = if has_parent { path.canonicalize() } else { std::path::absolute(path) };
    whole.as_deref().unwrap_or(path).components().collect()
}
