//! Which tests `erlcast test` runs, and in what surroundings.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config::{head, pair};
use crate::layout::Layout;
use crate::reader::{Reader, extension, stem};
use crate::{Application, Error, release};

/// The macros of `erlcast_run_eunit`.
pub(crate) fn macros(
    reader: &mut Reader,
    layout: &mut Layout,
    ignored: &[Atom],
) -> Result<Vec<(&'static str, Term)>, Error> {
    let named: Vec<_> = layout.config.list("eunit_tests").cloned().collect();
    let tests: Vec<_> =
        named.iter().map(|test| resolve(reader, layout, test)).collect::<Result<_, _>>()?;

    let (files, mut options): (Vec<_>, Vec<_>) =
        layout.config.list("eunit_opts").cloned().partition(|it| head(it).is_atom("sys_config"));
    if layout.gleam.is_some() {
        // Gleam's tests cannot set a timeout, and gleeunit allows them this much.
        options.push(pair("scale_timeouts", Term::Int(10)));
    }
    let mut settings = Vec::new();
    for names in files.iter().filter_map(|option| option.as_tuple()?.get(1)) {
        let names = if names.to_text().is_some() {
            std::slice::from_ref(names)
        } else {
            names.as_list().unwrap_or_default()
        };
        for name in names.iter().filter_map(Term::to_text) {
            settings.extend(release::sys_config(reader, &layout.folder.join(name), true)?);
        }
    }

    // As under rebar3, the applications' own modules come first.
    let is_test = |path: &Path| path.parent().is_some_and(|folder| folder.ends_with("test"));
    let modules: BTreeSet<_> =
        layout.inputs.iter().map(|path| (is_test(path), stem(path))).collect();
    let mut macros = vec![
        ("MODULES", Term::list(modules.into_iter().map(|(_, name)| Term::Atom(name)))),
        ("OPTIONS", Term::list(options)),
    ];
    let suites =
        if ignored.contains(&"common_test".into()) { Vec::new() } else { suites(reader, layout) };
    for (name, values) in [("TESTS", tests), ("CONFIG", settings), ("SUITES", suites)] {
        if !values.is_empty() {
            macros.push((name, Term::list(values)));
        }
    }
    Ok(macros)
}

/// An entry of `eunit_tests`, with modules in the place of what EUnit would look for on disk.
fn resolve(reader: &mut Reader, layout: &mut Layout, test: &Term) -> Result<Term, Error> {
    let unknown = |layout: &Layout| {
        let file = layout.config.file.display();
        Error::Input(format!("{file}: `{test}` in `eunit_tests` names nothing in the project"))
    };
    let path = |name: &Term| -> Option<PathBuf> {
        let path = layout.folder.join(name.to_text()?);
        Some(path.components().filter(|part| *part != Component::CurDir).collect())
    };
    let files = match test.as_tuple() {
        Some([kind, name]) if kind.is_atom("application") || kind.is_atom("app") => {
            let application = layout.applications.iter().find(|it| name.is_atom(&it.name));
            let modules = application.and_then(|it| it.properties.as_ref()?.property("modules"));
            return modules.cloned().ok_or_else(|| unknown(layout));
        }
        Some([kind, name]) if kind.is_atom("dir") => {
            let folder = path(name).filter(|it| it.is_dir()).ok_or_else(|| unknown(layout))?;
            reader.list(&folder).files.into_iter().filter(|file| extension(file) == "erl").collect()
        }
        Some([kind, name]) if kind.is_atom("file") => {
            let file = path(name).filter(|it| it.is_file() && extension(it) == "erl");
            vec![file.ok_or_else(|| unknown(layout))?]
        }
        Some([kind, module]) if kind.is_atom("suite") => return Ok(pair("module", module.clone())),
        // Such as `{timeout, 60, Tests}`.
        Some([before @ .., inner]) => {
            let inner = resolve(reader, layout, inner)?;
            return Ok(Term::tuple(before.iter().cloned().chain([inner])));
        }
        _ => {
            let Some(tests) = test.as_list() else { return Ok(test.clone()) };
            let tests = tests.iter().map(|test| resolve(reader, layout, test));
            return Ok(Term::list(tests.collect::<Result<Vec<_>, _>>()?));
        }
    };

    // Those outside the folders of sources and tests are compiled as the first application's are.
    let new: Vec<_> = files.iter().filter(|file| !layout.inputs.contains(file)).cloned().collect();
    if let Some(first) = layout.applications.first().filter(|_| !new.is_empty()) {
        let extra = Application { modules: new.clone(), properties: None, ..first.clone() };
        layout.applications.push(extra);
        layout.inputs.extend(new);
    }
    Ok(Term::list(files.iter().map(|file| Term::Atom(stem(file)))))
}

/// The names of the Common Test suites of the user's applications.
fn suites(reader: &mut Reader, layout: &Layout) -> Vec<Term> {
    let mut files: BTreeSet<_> = layout.inputs.iter().cloned().collect();
    for application in &layout.own_folders {
        for folder in reader.tree(&application.join("test")) {
            files.extend(reader.list(&folder).files);
        }
    }
    files
        .retain(|file| is_named_as_suite(file) && has_function(reader, file, |name| name == "all"));
    files.iter().map(|file| Term::Atom(stem(file))).collect()
}

/// Whether `file` is a Common Test suite that has no EUnit tests.
pub(crate) fn is_only_a_suite(reader: &Reader, file: &Path) -> bool {
    let is_test = |name: &str| name.ends_with("_test") || name.ends_with("_test_");
    is_named_as_suite(file) && !has_function(reader, file, is_test)
}

fn is_named_as_suite(file: &Path) -> bool {
    extension(file) == "erl" && stem(file).ends_with("_SUITE")
}

/// Whether `file` has a function without arguments whose name is wanted.
fn has_function(reader: &Reader, file: &Path, is_wanted: impl Fn(&str) -> bool) -> bool {
    let lexed = erlcast_syntax::lex(reader.text(file).unwrap_or_default());
    let words = lexed.tokens().map(|token| token.text.trim().trim_matches('\''));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.starts_with('%')).collect();
    words.windows(4).any(|words| is_wanted(words[0]) && words[1..] == ["(", ")", "->"])
}
