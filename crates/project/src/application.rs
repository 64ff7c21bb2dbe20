//! One application's folder: its modules, its options and its `.app` term.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config::{self, Config, head, pair};
use crate::reader::{Reader, extension, folder_name, stem};
use crate::{Error, hooks, tools};

/// Where Gleam puts the Erlang that it generates for a package.
pub(crate) const GLEAM_SOURCES: &str = "_gleam_artefacts";

/// Modules that are compiled with the same options, and their `.app` term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Application {
    /// Its name.
    pub name: Atom,
    /// The folder that `-include_lib` means by the name, and that `priv` is in.
    pub folder: PathBuf,
    /// The folder that its build tool would run in, and so its parse transforms do.
    pub root: PathBuf,
    /// Source and `.beam` files, each named after its module. Of those that are not also inputs,
    /// only what is reached is compiled.
    pub modules: Vec<PathBuf>,
    /// Where its headers are looked for.
    pub include_dirs: Vec<PathBuf>,
    /// Options as for `compile:file/2`, such as `{d, 'DEBUG'}` and `{parse_transform, Module}`.
    pub options: Vec<Term>,
    /// The list in its `.app` term. A plain folder of modules has none.
    pub properties: Option<Term>,
    /// The folder that its modules seem to be loaded from, if that is not its `ebin`. Tests look for
    /// their data there.
    pub beam_folder: Option<PathBuf>,
}

/// Why an application is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It is the user's own.
    Own,
    /// The same, and its tests are wanted.
    Tested,
    /// Something depends on it.
    Dependency,
}

/// Reads the application in `folder`.
pub(crate) fn read(
    reader: &mut Reader,
    folder: &Path,
    config: &Config,
    role: Role,
) -> Result<Application, Error> {
    let mut sources = folders(reader, folder, config, "src_dirs", &["src", GLEAM_SOURCES]);
    let ebin = folder.join("ebin");
    let has_loose = !files(reader, &[folder.to_owned()], "erl").is_empty();
    let is_plain = sources.is_empty() && (has_loose || !ebin.is_dir());
    if is_plain {
        sources.push(folder.to_owned());
    }
    let mut modules = BTreeMap::new();
    add_sources(reader, &mut modules, folder, &sources, config)?;
    // Beside one's own sources, a `.beam` file is what is left of an earlier build.
    if role == Role::Dependency || is_plain || modules.is_empty() {
        for beam in
            files(reader, &[if is_plain { folder.to_owned() } else { ebin.clone() }], "beam")
        {
            modules.entry(stem(&beam)).or_insert(beam);
        }
    }

    modules.retain(|name, _| config.names("erlc_exclude").all(|excluded| excluded != *name));
    // A dependency does not change, so once its build tool has built it, its hooks have done their work.
    let is_built =
        role == Role::Dependency && !files(reader, std::slice::from_ref(&ebin), "beam").is_empty();
    if !is_built {
        hooks::refuse(reader, config, role)?;
    }

    let resource = resource(reader, &sources, &ebin, config, &modules)?;
    let (name, properties) = match resource {
        Some((name, properties)) => (name, Some(complete(reader, folder, &properties, &modules))),
        None => (folder_name(folder), None),
    };

    let options = options(reader, config, role)?;
    let named = options.iter().filter_map(|option| match option.as_tuple()? {
        [key, path] if key.is_atom("i") => config::name(path),
        _ => None,
    });
    // rebar3 compiles every application from the project's folder, and make each from its own.
    let root = if config.is_for_make() { folder.to_owned() } else { reader.root.clone() };
    let named: Vec<_> = named.collect();
    let in_folder = |base: &Path| named.iter().map(|name| base.join(name)).collect::<Vec<_>>();
    let mut include_dirs = in_folder(&root);
    if root != folder {
        include_dirs.extend(in_folder(folder));
    }
    include_dirs.push(folder.join("include"));
    include_dirs.extend(sources.into_iter().chain([folder.to_owned()]));
    include_dirs.dedup();

    let is_ebin = is_plain && folder_name(folder) == "ebin";
    let folder = folder.parent().filter(|_| is_ebin).unwrap_or(folder).to_owned();
    let modules = modules.into_values().collect();
    let beam_folder = None;
    Ok(Application { name, folder, root, modules, include_dirs, options, properties, beam_folder })
}

/// The folders that exist of those that the setting `key` means.
fn folders(
    reader: &mut Reader,
    folder: &Path,
    config: &Config,
    key: &str,
    usual: &[&str],
) -> Vec<PathBuf> {
    let options = Term::list(config.list("erl_opts").cloned());
    let among_options = options.property(key).and_then(Term::as_list).unwrap_or_default();
    let mut entries: Vec<_> = config.list(key).chain(among_options).cloned().collect();
    if entries.is_empty() {
        entries.extend(usual.iter().map(|name| Term::string(name)));
    }
    let mut found = Vec::new();
    for entry in entries {
        let Some(name) = config::name(head(&entry)) else { continue };
        let recursive = entry.as_tuple().and_then(|it| it.get(1)?.property("recursive")?.as_bool());
        let tree = reader.tree(&folder.join(name));
        found.extend(tree.into_iter().take(if recursive == Some(false) { 1 } else { usize::MAX }));
    }
    found
}

fn files(reader: &mut Reader, folders: &[PathBuf], ending: &str) -> Vec<PathBuf> {
    let all = folders.iter().flat_map(|folder| reader.list(folder).files);
    all.filter(|file| extension(file) == ending).collect()
}

/// Adds the modules in `sources`. One that is generated takes the place of an earlier result.
pub(crate) fn add_sources(
    reader: &mut Reader,
    modules: &mut BTreeMap<Atom, PathBuf>,
    folder: &Path,
    sources: &[PathBuf],
    config: &Config,
) -> Result<(), Error> {
    let mut found = files(reader, sources, "erl");
    for (ending, key) in [("xrl", "xrl_opts"), ("yrl", "yrl_opts")] {
        let (prologue, options): (Vec<_>, Vec<_>) =
            config.list(key).cloned().partition(|it| head(it).is_atom("includefile"));
        let prologue = Term::list(prologue).property("includefile").and_then(Term::to_text);
        let prologue = prologue.map(|name| folder.join(name));
        for grammar in files(reader, sources, ending) {
            let text = tools::generate(reader, &grammar, prologue.as_deref(), options.clone())?;
            reader.generate(grammar.with_extension("erl"), text);
            found.push(grammar.with_extension("erl"));
        }
    }
    // Gleam's tools have such names.
    for path in found.into_iter().filter(|path| !stem(path).contains("@@")) {
        if let Some(other) = modules.insert(stem(&path), path.clone()).filter(|it| *it != path) {
            let (name, one, other) = (stem(&path), other.display(), path.display());
            return Err(Error::Input(format!(
                "both `{one}` and `{other}` hold the module `{name}`"
            )));
        }
    }
    Ok(())
}

/// The name and properties in the `.app.src` file, the `Makefile` or the `.app` file.
fn resource(
    reader: &mut Reader,
    sources: &[PathBuf],
    ebin: &Path,
    config: &Config,
    modules: &BTreeMap<Atom, PathBuf>,
) -> Result<Option<(Atom, Term)>, Error> {
    let places = [sources, &[ebin.to_owned()]].concat();
    let all: Vec<_> = places.iter().flat_map(|folder| reader.list(folder).files).collect();
    let find = |ending| all.iter().find(|path| path.to_string_lossy().ends_with(ending));
    let (source, script) = (find(".app.src"), find(".app.src.script"));
    // What make has written into `ebin` may be older than the `Makefile`.
    let has_other =
        source.or(script).is_some() || (!config.is_for_make() && find(".app").is_some());
    if let Some(makefile) = config.makefile.as_ref().filter(|_| !has_other) {
        let (name, properties) = makefile.application(reader)?;
        // erlang.mk names a callback module only if there is one.
        let callback = properties.property("mod").and_then(|it| head(it).as_atom());
        let has_callback = callback.is_some_and(|it| modules.contains_key(it));
        let all = properties.as_list().unwrap_or_default().iter();
        let kept = all.filter(|it| has_callback || !head(it).is_atom("mod"));
        return Ok(Some((name, Term::list(kept.cloned()))));
    }

    let file = source.or(find(".app"));
    let Some(path) = script.or(file) else { return Ok(None) };
    let mut term = Term::list(file.map_or(Ok(None), |it| reader.consult(it))?.unwrap_or_default());
    if let Some(script) = script {
        term = tools::evaluate(reader, script, term)?;
    }
    let only = match term.as_list() {
        Some([only]) => only,
        // A script that was not trusted to run may be all there is.
        Some([]) if script.is_some_and(|script| !reader.host.may_run(script)) => return Ok(None),
        _ => &term,
    };
    match only.as_tuple() {
        Some([tag, Term::Atom(name), list])
            if tag.is_atom("application") && list.as_list().is_some() =>
        {
            Ok(Some((name.clone(), list.clone())))
        }
        _ => Err(Error::Input(format!(
            "`{}` does not hold `{{application, Name, Properties}}.`",
            path.display()
        ))),
    }
}

/// Fills in the modules, and a version that the build tool would work out.
fn complete(
    reader: &Reader,
    folder: &Path,
    properties: &Term,
    modules: &BTreeMap<Atom, PathBuf>,
) -> Term {
    let version = properties.property("vsn").and_then(|version| match version.as_tuple() {
        Some([tag, name]) if tag.is_atom("file") => {
            Some(reader.text(&folder.join(name.to_text()?))?.trim().to_owned())
        }
        _ => version.to_text().filter(|it| it != "git" && it != "semver"),
    });
    let all = properties.as_list().unwrap_or_default().iter();
    let others = all.filter(|it| !head(it).is_atom("modules") && !head(it).is_atom("vsn"));
    Term::list(others.cloned().chain([
        pair("vsn", Term::string(version.as_deref().unwrap_or("0.0.0"))),
        pair("modules", Term::list(modules.keys().cloned().map(Term::Atom))),
    ]))
}

/// `erl_opts`, with each `platform_define` decided.
fn options(reader: &Reader, config: &Config, role: Role) -> Result<Vec<Term>, Error> {
    let mut given = Vec::new();
    if role == Role::Tested {
        given.push(pair("d", Term::atom("TEST")));
    }
    given.extend(config.list("erl_opts").cloned());
    given.extend(config.names("defines").map(|name| pair("d", Term::Atom(name))));
    given.extend(environment_options(reader)?);
    for option in given.iter().filter(|option| head(option).is_atom("core_transform")) {
        let why =
            format!("`{option}` rewrites Core Erlang, which erlcast does not compile through");
        reader.refuse("core_transform", &config.file, &why, "Use a parse transform");
    }
    given.retain(|it| role != Role::Dependency || !it.is_atom("warnings_as_errors"));

    let conditional = |option: &Term| match option.as_tuple()? {
        [key, pattern, define @ ..] if key.is_atom("platform_define") => {
            let define = [Term::atom("d")].into_iter().chain(define.iter().cloned());
            Some((pattern.clone(), Term::tuple(define)))
        }
        _ => None,
    };
    let patterns = given.iter().filter_map(conditional).map(|(pattern, _)| pattern);
    let mut matches = tools::match_platform(reader, patterns.collect())?.into_iter();
    let decide = |option: Term| match conditional(&option) {
        Some((_, define)) => matches.next()?.then_some(define),
        None => Some(option),
    };
    Ok(given.into_iter().filter_map(decide).collect())
}

/// The options in `ERL_COMPILER_OPTIONS`, which OTP's compiler adds to those of every module.
pub(crate) fn environment_options(reader: &Reader) -> Result<Vec<Term>, Error> {
    let text = reader.host.variable("ERL_COMPILER_OPTIONS").unwrap_or_default();
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let term = erlcast_syntax::parse_term(erlcast_syntax::FileId(0), &text).map_err(|why| {
        Error::Input(format!("ERL_COMPILER_OPTIONS is not an Erlang term: {}", why.title))
    })?;
    Ok(term.as_list().unwrap_or(std::slice::from_ref(&term)).to_vec())
}

impl Application {
    /// The applications that it cannot do without, and those that it can.
    pub(crate) fn needs(&self) -> (Vec<Atom>, Vec<Atom>) {
        let listed = |key| {
            let list = self.properties.as_ref().and_then(|it| it.property(key)?.as_list());
            list.unwrap_or_default().iter().filter_map(Term::as_atom).cloned()
        };
        let optional: Vec<_> = listed("optional_applications").collect();
        let all = listed("applications").chain(listed("included_applications"));
        (all.filter(|name| !optional.contains(name)).collect(), optional)
    }
}
