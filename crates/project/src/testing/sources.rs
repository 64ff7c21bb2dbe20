//! Which test modules are compiled, and with which options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use super::{Framework, absolute, option_paths};
use crate::config::{self, Config, head, pair};
use crate::layout::{Layout, Own};
use crate::reader::Reader;
use crate::{Application, Error, application};

/// The modules that are there only for tests.
#[derive(Default)]
pub(super) struct TestSources {
    pub(super) folders: Vec<TestFolder>,
    /// The source of each module.
    taken: BTreeMap<Atom, PathBuf>,
    pub(super) warnings: Vec<String>,
}

/// A folder that the build tool compiles into itself, with the folders below it or without.
pub(super) struct TestFolder {
    /// Its whole path.
    pub(super) path: PathBuf,
    /// Whether it is an application's `test`.
    pub(super) is_usual: bool,
    pub(super) modules: Vec<PathBuf>,
}

/// How far below a folder its modules are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Top,
    /// Everywhere but in the data of suites.
    Tests,
    All,
}

impl TestSources {
    /// Gives the user's applications the options of `framework`, their `test` folders and their
    /// `extra_src_dirs`.
    pub(super) fn add_usual(
        reader: &mut Reader,
        layout: &mut Layout,
        framework: Framework,
    ) -> Result<TestSources, Error> {
        // `rebar3 eunit` looks for its tests in all of `test`, and fails on those that it has not
        // compiled. To run them is of more use.
        let is_chosen = |key| layout.config.get(key).is_some_and(|value| *value != Term::Nil);
        let looks_below = framework == Framework::EUnit
            && !is_chosen("eunit_tests")
            && !is_chosen("eunit_test_regex");
        let usual_depth = if looks_below { Depth::Tests } else { Depth::Top };

        let mut sources = TestSources::default();
        for own in layout.own.clone() {
            add_options(layout, &own, framework);
            // As under rebar3, `?FILE` leads to a test's data from whichever folder it runs in.
            let current = Term::string(&absolute(Path::new("")).to_string_lossy());
            layout.applications[own.index].options.push(pair("absolute_source", current));
            let mut entries = extra_folders(&own.config);
            // make names its one folder of tests, whatever that is called.
            let is_make = own.config.is_for_make() && !entries.is_empty();
            if !is_make && entries.iter().all(|(name, _)| name != "test") {
                entries.push(("test".into(), usual_depth));
            }
            for (name, depth) in entries {
                let folder = layout.applications[own.index].folder.join(&name);
                sources.add(
                    reader,
                    layout,
                    Some(&own),
                    &folder,
                    depth,
                    is_make || name == "test",
                )?;
            }
        }
        Ok(sources)
    }

    /// Compiles a folder that a setting or the user names, unless that is done. Returns its modules.
    pub(super) fn require(
        &mut self,
        reader: &mut Reader,
        layout: &mut Layout,
        folder: &Path,
    ) -> Result<Vec<PathBuf>, Error> {
        let whole = absolute(folder);
        let own_folder = |own: &Own| absolute(&layout.applications[own.index].folder);
        // The innermost application gives the options.
        let around = layout.own.iter().filter(|own| whole.starts_with(own_folder(own)));
        let own = around.max_by_key(|own| own_folder(own)).or(layout.own.first());
        let is_top = own.is_none_or(|own| own_folder(own) == whole);
        let own = own.cloned();
        let depth = if is_top { Depth::Top } else { Depth::Tests };
        self.add(reader, layout, own.as_ref(), folder, depth, false)?;

        let is_inside = |path: &&PathBuf| match absolute(path).parent() {
            Some(parent) if is_top => parent == whole,
            parent => parent.is_some_and(|parent| parent.starts_with(&whole)),
        };
        Ok(layout.inputs.iter().filter(is_inside).cloned().collect())
    }

    fn add(
        &mut self,
        reader: &mut Reader,
        layout: &mut Layout,
        own: Option<&Own>,
        folder: &Path,
        depth: Depth,
        is_usual: bool,
    ) -> Result<(), Error> {
        let path = absolute(folder);
        if self.folders.iter().any(|known| known.path == path) {
            return Ok(());
        }
        let below = folders_below(reader, folder, depth);
        let like = own.map(|own| layout.applications[own.index].clone()).unwrap_or_default();
        let config = own.map_or(&layout.config, |own| &own.config);
        let inputs: Vec<_> = layout.inputs.iter().map(|input| absolute(input)).collect();

        let mut modules = Vec::new();
        for part in below.chunks(1) {
            let mut found = BTreeMap::new();
            application::add_sources(reader, &mut found, &like.folder, part, config)?;
            for (name, source) in found {
                if !inputs.contains(&absolute(&source)) && self.take(reader, name, &source) {
                    modules.push(source);
                }
            }
        }
        self.folders.push(TestFolder { path, is_usual, modules: modules.clone() });
        if let Some(own) = own {
            layout.applications[own.index].include_dirs.extend(below.iter().cloned());
        }
        if modules.is_empty() {
            return Ok(());
        }

        layout.inputs.extend(modules.iter().cloned());
        let mut tests = Application { modules, properties: None, ..like };
        tests.include_dirs.extend(below);
        tests.beam_folder = Some(folder.to_owned());
        if own.is_none() {
            tests.options.push(pair("d", Term::atom("TEST")));
        }
        layout.applications.push(tests);
        Ok(())
    }

    /// Whether `source` is the first with a module of this name. The build tools accept a second,
    /// though a VM can run only one.
    fn take(&mut self, reader: &Reader, name: Atom, source: &Path) -> bool {
        let Some(first) = self.taken.get(&name) else {
            self.taken.insert(name, source.to_owned());
            return true;
        };
        if reader.bytes(first) != reader.bytes(source) {
            let (first, source) = (first.display(), source.display());
            self.warnings
                .push(format!("`{source}` is left out, since `{first}` also holds `{name}`"));
        }
        false
    }
}

/// Adds what the build tool compiles an application with for one framework alone.
fn add_options(layout: &mut Layout, own: &Own, framework: Framework) {
    if own.config.is_for_make() {
        return;
    }
    let (name, key) = match framework {
        Framework::EUnit => ("EUNIT", "eunit_compile_opts"),
        Framework::CommonTest => ("COMMON_TEST", "ct_compile_opts"),
    };
    let mut include_dirs = match framework {
        Framework::EUnit => Vec::new(),
        Framework::CommonTest => option_paths(layout, "ct_opts", "include"),
    };
    let application = &mut layout.applications[own.index];
    let mut options: Vec<_> = own.config.list(key).cloned().collect();
    for option in options.iter().filter_map(Term::as_tuple) {
        if let [tag, folder] = option
            && tag.is_atom("i")
            && let Some(folder) = config::name(folder)
        {
            include_dirs.extend([application.root.join(&folder), application.folder.join(&folder)]);
        }
    }
    options.append(&mut application.options);
    let defines_name = |option: &Term| match option.as_tuple() {
        Some([tag, defined, ..]) => tag.is_atom("d") && defined.is_atom(name),
        _ => false,
    };
    if !options.iter().any(defines_name) {
        options.insert(0, pair("d", Term::atom(name)));
    }
    application.options = options;
    application.include_dirs.splice(..0, include_dirs);
}

/// The entries of `extra_src_dirs`, which may also be among the `erl_opts`.
fn extra_folders(config: &Config) -> Vec<(Atom, Depth)> {
    let is_recursive = |options: &Term| options.property("recursive")?.as_bool();
    let by_default = config.get("erlc_compiler").and_then(is_recursive).unwrap_or(true);
    let options = Term::list(config.list("erl_opts").cloned());
    let among_options = options.property("extra_src_dirs").and_then(Term::as_list);
    let mut entries = Vec::new();
    for entry in config.list("extra_src_dirs").chain(among_options.unwrap_or_default()) {
        let own = entry.as_tuple().and_then(|parts| is_recursive(parts.get(1)?));
        let depth = if own.unwrap_or(by_default) { Depth::All } else { Depth::Top };
        entries.extend(config::name(head(entry)).map(|name| (name, depth)));
    }
    entries
}

fn folders_below(reader: &mut Reader, folder: &Path, depth: Depth) -> Vec<PathBuf> {
    if depth == Depth::Top {
        return vec![folder.to_owned()];
    }
    let is_data = |below: &PathBuf| {
        let mut parts = below.strip_prefix(folder).unwrap_or(below).iter();
        parts.any(|part| part.to_string_lossy().ends_with("_SUITE_data"))
    };
    let mut folders = reader.tree(folder);
    folders.retain(|below| depth == Depth::All || !is_data(below));
    folders
}
