//! From the description of an application to its modules, its options and its `.app` term.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config::{self, Config, head, pair};
use crate::description::{Member, SourceFolder};
use crate::reader::{Reader, extension, folder_name, stem};
use crate::{Error, tools};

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

/// Finds the modules of `member` as they are now.
pub(crate) fn assemble(reader: &mut Reader, member: &Member) -> Result<Application, Error> {
    let mut modules = BTreeMap::new();
    let sources = folders(reader, &member.sources);
    add_sources(reader, &mut modules, &member.folder, &sources, &member.settings)?;
    let built = member.ebin.iter().flat_map(|ebin| reader.list(ebin).files);
    for beam in built.filter(|file| is_module(file, "beam")).chain(member.beams.clone()) {
        modules.entry(stem(&beam)).or_insert(beam);
    }
    modules.retain(|name, _| !member.excluded.contains(name));

    let (mut name, mut properties) = (member.name.clone(), member.properties.clone());
    if let (None, Some(ebin)) = (&properties, &member.ebin)
        && let Some(resource) = built_resource(reader, ebin)?
    {
        (name, properties) = (name.or(Some(resource.0)), Some(resource.1));
    }
    let properties = properties.map(|properties| complete(&properties, &modules));

    let mut options = member.options.clone();
    if !member.sources.is_empty() {
        options.extend(environment_options(reader)?);
    }
    for option in options.iter().filter(|option| head(option).is_atom("core_transform")) {
        let why =
            format!("`{option}` rewrites Core Erlang, which erlcast does not compile through");
        reader.refuse("core_transform", &member.settings.file, &why, "Use a parse transform");
    }
    Ok(Application {
        name: name.unwrap_or_else(|| folder_name(&member.folder)),
        folder: member.folder.clone(),
        root: member.root.clone(),
        modules: modules.into_values().collect(),
        include_dirs: include_dirs(member, &options, sources),
        options,
        properties,
        beam_folder: None,
    })
}

/// Where headers are looked for, in rebar3's order.
fn include_dirs(member: &Member, options: &[Term], sources: Vec<PathBuf>) -> Vec<PathBuf> {
    let named = options.iter().filter_map(|option| match option.as_tuple()? {
        [key, path] if key.is_atom("i") => config::name(path),
        _ => None,
    });
    let named: Vec<_> = named.collect();
    let mut found: Vec<_> = named.iter().map(|name| member.root.join(name)).collect();
    found.extend(member.sources.iter().map(|source| source.path.clone()));
    found.extend([member.folder.join("include"), member.folder.clone()]);
    // These come last, and so only find what the build tool would not.
    found.extend(named.iter().map(|name| member.folder.join(name)));
    found.extend(sources);

    let mut seen = BTreeSet::new();
    found.retain(|folder| seen.insert(folder.clone()));
    found
}

pub(crate) fn folders(reader: &mut Reader, sources: &[SourceFolder]) -> Vec<PathBuf> {
    let below = |source: &SourceFolder| match source.is_recursive {
        true => reader.tree(&source.path),
        false => vec![source.path.clone()],
    };
    sources.iter().flat_map(below).collect()
}

/// The modules in `folders` whose names have this `ending`.
pub(crate) fn files(reader: &mut Reader, folders: &[PathBuf], ending: &str) -> Vec<PathBuf> {
    let all = folders.iter().flat_map(|folder| reader.list(folder).files);
    all.filter(|file| is_module(file, ending)).collect()
}

fn is_module(file: &Path, ending: &str) -> bool {
    // Gleam's tools have such names.
    extension(file) == ending && !stem(file).contains("@@")
}

/// Adds the modules in `folders`, which belong to the application in `folder`. One that is generated
/// takes the place of an earlier result.
pub(crate) fn add_sources(
    reader: &mut Reader,
    modules: &mut BTreeMap<Atom, PathBuf>,
    folder: &Path,
    folders: &[PathBuf],
    config: &Config,
) -> Result<(), Error> {
    let mut found = files(reader, folders, "erl");
    for (ending, key) in [("xrl", "xrl_opts"), ("yrl", "yrl_opts")] {
        let (prologue, options): (Vec<_>, Vec<_>) =
            config.list(key).cloned().partition(|it| head(it).is_atom("includefile"));
        let prologue = Term::list(prologue).property("includefile").and_then(Term::to_text);
        let prologue = prologue.map(|name| folder.join(name));
        for grammar in files(reader, folders, ending) {
            let text = tools::generate(reader, &grammar, prologue.as_deref(), options.clone())?;
            reader.generate(grammar.with_extension("erl"), text);
            found.push(grammar.with_extension("erl"));
        }
    }
    for path in found {
        if let Some(other) = modules.insert(stem(&path), path.clone()).filter(|it| *it != path) {
            let (name, one, other) = (stem(&path), other.display(), path.display());
            return Err(Error::Input(format!(
                "both `{one}` and `{other}` hold the module `{name}`"
            )));
        }
    }
    Ok(())
}

/// The name and properties in the `.app` file in `ebin`, if it has one.
pub(crate) fn built_resource(
    reader: &mut Reader,
    ebin: &Path,
) -> Result<Option<(Atom, Term)>, Error> {
    let file = reader.list(ebin).files.into_iter().find(|file| extension(file) == "app");
    file.map(|file| resource(reader, &file)).transpose()
}

/// The name and properties in an `.app` or `.app.src` file.
pub(crate) fn resource(reader: &Reader, file: &Path) -> Result<(Atom, Term), Error> {
    let terms = reader.consult(file)?.ok_or_else(|| Error::unreadable(file))?;
    if let [only] = &terms[..]
        && let Some([tag, Term::Atom(name), list]) = only.as_tuple()
        && tag.is_atom("application")
        && list.as_list().is_some()
    {
        return Ok((name.clone(), list.clone()));
    }
    let file = file.display();
    Err(Error::Input(format!("`{file}` does not hold `{{application, Name, Properties}}.`")))
}

/// Fills in the modules, and a version if there is none.
fn complete(properties: &Term, modules: &BTreeMap<Atom, PathBuf>) -> Term {
    let version = properties.property("vsn").and_then(Term::to_text);
    let all = properties.as_list().unwrap_or_default().iter();
    let others = all.filter(|it| !head(it).is_atom("modules") && !head(it).is_atom("vsn"));
    Term::list(others.cloned().chain([
        pair("vsn", Term::string(version.as_deref().unwrap_or("0.0.0"))),
        pair("modules", Term::list(modules.keys().cloned().map(Term::Atom))),
    ]))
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
        needs(self.properties.as_ref())
    }
}

/// The same for an application with these `properties`.
pub(crate) fn needs(properties: Option<&Term>) -> (Vec<Atom>, Vec<Atom>) {
    let listed = |key| {
        let list = properties.and_then(|it| it.property(key)?.as_list());
        list.unwrap_or_default().iter().filter_map(Term::as_atom).cloned()
    };
    let optional: Vec<_> = listed("optional_applications").collect();
    let all = listed("applications").chain(listed("included_applications"));
    (all.filter(|name| !optional.contains(name)).collect(), optional)
}
