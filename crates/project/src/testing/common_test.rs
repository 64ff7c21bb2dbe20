//! What `rebar3 ct` would run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use erlcast_term::Term;

use super::sources::TestSources;
use super::{Module, Runner, Tests, absolute, option_paths, path_term};
use crate::Error;
use crate::config::{head, pair};
use crate::layout::Layout;
use crate::reader::{Reader, extension, stem};
use crate::vm::{self, Question};

const MODULES: &[Module] = &[
    ("erlcast_run_ct", include_str!("../../erlang/erlcast_run_ct.erl")),
    ("erlcast_run_ct_hook", include_str!("../../erlang/erlcast_run_ct_hook.erl")),
];

/// The module that the build-time VM reads specifications with.
const SPEC_READER: &str = include_str!("../../erlang/erlcast_specs.erl");

/// The options that say which suites run.
const SELECTORS: [&str; 3] = ["spec", "dir", "suite"];

/// Hooks that are a part of rebar3, and only shape its output.
const REBAR3_HOOKS: [&str; 4] =
    ["cth_readable_failonly", "cth_readable_shell", "cth_readable_compact_shell", "cth_retry"];

/// Whether there is anything to run. `layout` has the usual folders of tests.
pub(super) fn has_suites(reader: &Reader, layout: &Layout) -> bool {
    layout.config.list("ct_opts").any(|option| is_among(option, &SELECTORS))
        || layout.inputs.iter().any(|source| is_suite(reader, source))
}

pub(super) fn runner(
    reader: &mut Reader,
    layout: &mut Layout,
    sources: &mut TestSources,
    tests: &Tests,
    output: &Path,
) -> Result<Runner, Error> {
    let is_given = !tests.folders.is_empty() || !tests.specs.is_empty();
    let choice = if is_given {
        Choice { specs: tests.specs.clone(), folders: tests.folders.clone(), suites: Vec::new() }
    } else {
        let [specs, folders, suites] = SELECTORS.map(|key| option_paths(layout, "ct_opts", key));
        Choice { specs, folders, suites }
    };
    let selection = choice.resolve(reader, layout, sources)?;

    let mut options: Vec<_> = layout.config.list("ct_opts").cloned().collect();
    if options.iter().any(|option| head(option).is_atom("cover")) {
        let warning = "`cover` in `ct_opts` has no effect, as under rebar3: use `--cover`";
        sources.warnings.push(warning.into());
    }
    let is_ours = ["auto_compile", "code_path", "cover", "include", "logdir", "sys_config"];
    options.retain(|option| !is_among(option, &SELECTORS) && !is_among(option, &is_ours));
    if is_given {
        options.retain(|option| !is_among(option, &["group", "testcase"]));
    }
    let has_hooks = layout.applications.iter().any(|it| it.name == "cth_readable");
    for option in options.iter_mut().filter(|it| !has_hooks && head(it).is_atom("ct_hooks")) {
        let hooks = option.as_tuple().and_then(|it| it.get(1)?.as_list()).unwrap_or_default();
        let kept = hooks.iter().filter(|hook| !is_among(hook, &REBAR3_HOOKS));
        *option = pair("ct_hooks", Term::list(kept.cloned()));
    }

    let usual_logs = layout.config.get("ct_logs").and_then(Term::to_text);
    let usual_logs = usual_logs.map_or(output.join("logs"), |name| layout.folder.join(name));
    let logs = option_paths(layout, "ct_opts", "logdir").pop().unwrap_or(usual_logs);
    let code_path = option_paths(layout, "ct_opts", "code_path");
    let suites = layout.inputs.iter().filter(|source| is_named_as_suite(source));
    let macros = vec![
        ("SUITES", Term::list(suites.map(|source| path_term(&place(layout, source))))),
        ("SELECTION", selection),
        ("OPTIONS", Term::list(options)),
        ("CODE_PATH", Term::list(code_path.iter().map(|folder| path_term(folder)))),
        ("LOGS", path_term(&logs)),
    ];
    Ok(Runner { modules: MODULES, macros, options_key: "ct_opts" })
}

/// What is named to be run. With nothing, that is the suites in the `test` folders.
struct Choice {
    specs: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// From the project's folder, or from the one of `folders`.
    suites: Vec<PathBuf>,
}

impl Choice {
    /// Has the suites compiled, and returns `{spec | dir | suite, Paths}`.
    fn resolve(
        &self,
        reader: &mut Reader,
        layout: &mut Layout,
        sources: &mut TestSources,
    ) -> Result<Term, Error> {
        if !self.specs.is_empty() {
            for folder in folders_of_specs(reader, &self.specs)? {
                // Common Test takes an application's folder to mean its `test`.
                let inner = Some(folder.join("test")).filter(|inner| inner.is_dir());
                let inner = inner.filter(|_| !folder.ends_with("test"));
                sources.require(reader, layout, &inner.unwrap_or(folder))?;
            }
            return Ok(selector("spec", &self.specs));
        }
        let mut modules = Vec::new();
        for folder in &self.folders {
            if !folder.is_dir() {
                return Err(Error::Input(format!("there is no folder `{}`", folder.display())));
            }
            modules.extend(sources.require(reader, layout, folder)?);
        }
        if !self.suites.is_empty() {
            let mut suites = Vec::new();
            for named in &self.suites {
                let source = find_suite(reader, layout, sources, named)?;
                suites.push(place(layout, &source));
            }
            return Ok(selector("suite", &suites));
        }
        if self.folders.is_empty() {
            let is_extra = |source: &&PathBuf| {
                sources.folders.iter().any(|it| !it.is_usual && it.modules.contains(source))
            };
            modules.extend(layout.inputs.iter().filter(|source| !is_extra(source)).cloned());
            let left_out: Vec<_> = layout.config.names("ct_left_out").collect();
            modules.retain(|source| !left_out.contains(&stem(source)));
        }
        let suites = modules.iter().filter(|source| is_suite(reader, source));
        let suites: Vec<_> = suites.map(|source| place(layout, source)).collect();
        Ok(by_folder(reader, &suites).unwrap_or_else(|| selector("suite", &suites)))
    }
}

/// Names the folders of `suites`, if Common Test would find just those there. Its logs then have a
/// page for each folder, as under rebar3.
fn by_folder(reader: &mut Reader, suites: &[PathBuf]) -> Option<Term> {
    let mut folders = Vec::new();
    for folder in suites.iter().filter_map(|suite| suite.parent()) {
        if !folders.iter().any(|known| known == folder) {
            folders.push(folder.to_owned());
        }
    }
    let files = folders.iter().flat_map(|folder| reader.list(folder).files);
    let found: BTreeSet<_> =
        files.filter(|file| is_named_as_suite(file)).map(|file| file.with_extension("")).collect();
    let is_taken_as_is = |folder: &PathBuf| !folder.join("test").is_dir();
    let is_same = found == suites.iter().cloned().collect() && folders.iter().all(is_taken_as_is);
    is_same.then(|| selector("dir", &folders))
}

/// The source of a suite that `ct_opts` names.
fn find_suite(
    reader: &mut Reader,
    layout: &mut Layout,
    sources: &mut TestSources,
    named: &Path,
) -> Result<PathBuf, Error> {
    let source = named.with_extension("erl");
    if let Some(folder) = source.parent().filter(|_| source.is_file()) {
        sources.require(reader, layout, folder)?;
    }
    let found = layout.inputs.iter().find(|input| stem(input) == stem(named));
    found.cloned().ok_or_else(|| {
        let (file, name) = (layout.config.file.display(), stem(named));
        Error::Input(format!("{file}: the project has no suite `{name}`"))
    })
}

/// The folders of the suites that `specs` run.
fn folders_of_specs(reader: &Reader, specs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let request = Term::list(specs.iter().map(|spec| path_term(spec)));
    let question = Question { runner: SPEC_READER, request, inputs: &[], code_path: &[] };
    let answer = vm::ask(reader.host, &question)?.value;
    match answer.as_tuple() {
        Some([tag, folders]) if tag.is_atom("ok") => {
            let folders = folders.as_list().unwrap_or_default().iter();
            Ok(folders.filter_map(Term::to_text).map(PathBuf::from).collect())
        }
        Some([_, why]) => Err(Error::Input(why.to_text().unwrap_or_else(|| why.to_string()))),
        _ => Err(Error::Setup(format!("`erl` answered {answer}"))),
    }
}

/// Where Common Test sees the module in `source`: the whole path of its `.beam` file, without the
/// ending.
fn place(layout: &Layout, source: &PathBuf) -> PathBuf {
    let owner = layout.applications.iter().find(|it| it.modules.contains(source));
    match owner.and_then(|application| application.beam_folder.as_ref()) {
        Some(folder) => absolute(folder).join(stem(source)),
        None => absolute(source).with_extension(""),
    }
}

fn selector(key: &str, paths: &[PathBuf]) -> Term {
    pair(key, Term::list(paths.iter().map(|path| path_term(path))))
}

fn is_among(option: &Term, keys: &[&str]) -> bool {
    keys.iter().any(|key| head(option).is_atom(key))
}

/// Whether `source` is a suite, and not a module of EUnit tests that is only named like one.
fn is_suite(reader: &Reader, source: &Path) -> bool {
    if !is_named_as_suite(source) {
        return false;
    }
    let lexed = erlcast_syntax::lex(reader.text(source).unwrap_or_default());
    let words = lexed.tokens().map(|token| token.text.trim().trim_matches('\''));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.starts_with('%')).collect();
    let heads = words.windows(4).filter(|words| words[1..] == ["(", ")", "->"]);
    let functions: Vec<_> = heads.map(|words| words[0]).collect();
    // `all/0` may come from a header, so its absence alone shows nothing.
    functions.contains(&"all")
        || !functions.iter().any(|name| name.ends_with("_test") || name.ends_with("_test_"))
}

fn is_named_as_suite(file: &Path) -> bool {
    ["erl", "beam"].contains(&extension(file)) && stem(file).ends_with("_SUITE")
}
