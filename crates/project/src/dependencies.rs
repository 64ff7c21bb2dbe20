//! Finding the dependencies that a build tool has fetched, and seeing that they are the right ones.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::application::{self, Role};
use crate::config::{self, Config, head};
use crate::layout::{Layout, Root};
use crate::reader::{Reader, folder_name, stem};
use crate::{Application, Error, Sources};

/// A dependency that has yet to be found.
pub(crate) struct Need {
    name: Atom,
    by: Atom,
    is_optional: bool,
    /// Where it comes from, as its entry in `deps` says.
    source: Option<Term>,
    /// The `overrides` of those that led to it.
    overrides: Vec<Term>,
}

#[derive(Default)]
pub(crate) struct Needs(VecDeque<Need>);

impl Needs {
    /// Notes what `application` depends on.
    pub(crate) fn note(&mut self, application: &Application, config: &Config, overrides: &[Term]) {
        let (required, optional) = application.needs();
        for name in required.into_iter().chain(config.names("deps")).chain(optional.clone()) {
            let is_optional = optional.contains(&name);
            self.push(name, &application.name, is_optional, config, overrides);
        }
    }

    pub(crate) fn push(
        &mut self,
        name: Atom,
        by: &Atom,
        is_optional: bool,
        config: &Config,
        overrides: &[Term],
    ) {
        let source = declared_source(config, &name);
        self.0.push_back(Need {
            name,
            by: by.clone(),
            is_optional,
            source,
            overrides: overrides.to_vec(),
        });
    }
}

fn declared_source(config: &Config, name: &Atom) -> Option<Term> {
    let entry =
        config.list("deps").find(|entry| config::name(head(entry)).as_ref() == Some(name))?;
    entry.as_tuple()?[1..].iter().find(|part| part.as_tuple().is_some()).cloned()
}

/// Adds the dependencies of `root` to `layout`.
pub(crate) fn add(
    layout: &mut Layout,
    reader: &mut Reader,
    mut root: Root,
    sources: Sources,
    tests: bool,
) -> Result<(), Error> {
    reader.root.clone_from(&root.folder);
    let (stores, locked) = (stores(reader, &root), locked_sources(reader, &root.folder)?);
    let first = layout.applications.len();
    while let Some(need) = root.needs.0.pop_front() {
        let Need { name, by, .. } = &need;
        if layout.applications.iter().any(|application| application.name == *name) {
            continue;
        }
        let mut present = stores.iter().flat_map(|store| reader.list(store).folders);
        let Some(fetched) = present.find(|folder| folder_name(folder) == *name) else {
            if need.is_optional || layout.has(reader, sources, name) {
                continue;
            }
            return Err(Error::Input(format!(
                "`{by}` depends on `{name}`, which is not in `_checkouts`, `_build` or `deps`, \
                 nor part of OTP. erlcast fetches nothing: run `rebar3 {}get-deps` or \
                 `make deps` first.",
                if tests { "as test " } else { "" }
            )));
        };

        // The user's own checkout is whatever it is.
        let is_checkout = fetched.parent() == stores.first().map(PathBuf::as_path);
        let source = locked.get(name).cloned().or_else(|| declared_source(&root.config, name));
        let source = source.or_else(|| need.source.clone()).filter(|_| !is_checkout);
        let folder = match source.as_ref().and_then(Term::as_tuple) {
            Some([kind, _, _, inner]) if kind.is_atom("git_subdir") => {
                fetched.join(inner.to_text().unwrap_or_default())
            }
            _ => fetched.clone(),
        };
        let mut config = Config::read(reader, &folder, "rebar.config", Role::Dependency)?;
        let overrides: Vec<_> = config.list("overrides").chain(&need.overrides).cloned().collect();
        config.apply_overrides(&overrides, name);
        config.apply_profiles(&["prod".into()])?;
        let read = application::read(reader, &folder, &config, Role::Dependency)?;
        let application = Application { name: name.clone(), ..read };
        if let Some(source) = source.filter(|_| !root.config.is_for_make()) {
            refuse_other_version(reader, &fetched, &application, &source);
        }
        root.needs.note(&application, &config, &overrides);
        layout.applications.push(application);
    }
    refuse_clashes(reader, &layout.applications[first..]);
    Ok(())
}

/// Where a project's dependencies are looked for, in order, starting with its checkouts.
fn stores(reader: &Reader, root: &Root) -> Vec<PathBuf> {
    let setting =
        |key, usual: &str| root.config.get(key).and_then(config::name).unwrap_or(usual.into());
    let base =
        reader.host.variable("REBAR_BASE_DIR").map_or(setting("base_dir", "_build"), Atom::from);
    let of_profile =
        |profile: &str| Path::new(&base).join(profile).join(setting("deps_dir", "lib"));
    let mut stores = vec![PathBuf::from(setting("checkouts_dir", "_checkouts").as_str())];
    if root.config.is_for_make() {
        stores.push("deps".into());
    }
    if !root.profiles.is_empty() {
        stores.push(of_profile(&root.profiles.join("+")));
    }
    stores.extend([of_profile("default"), of_profile("prod"), "deps".into()]);
    stores.iter().map(|store| root.folder.join(store)).collect()
}

/// The source of each dependency in `rebar.lock`.
fn locked_sources(reader: &Reader, root: &Path) -> Result<BTreeMap<Atom, Term>, Error> {
    let terms = reader.consult(&root.join("rebar.lock"))?.unwrap_or_default();
    // The list stands alone in the first format, and after a version in the later ones.
    let locks =
        terms.first().and_then(|first| first.as_tuple().map_or(Some(first), <[Term]>::last));
    let lock = |entry: &Term| match entry.as_tuple()? {
        [name, source, _level] => Some((config::name(name)?, source.clone())),
        _ => None,
    };
    Ok(locks.and_then(Term::as_list).unwrap_or_default().iter().filter_map(lock).collect())
}

/// Refuses what was fetched for another version than `source`, which rebar3 would fetch anew.
fn refuse_other_version(reader: &Reader, folder: &Path, application: &Application, source: &Term) {
    let versions = || match source.as_tuple()? {
        [kind, _, version, ..] if kind.is_atom("pkg") => {
            let metadata = Term::list(
                reader.consult(&folder.join("hex_metadata.config")).ok()?.unwrap_or_default(),
            );
            let is_version = |entry: &&Term| head(entry).as_binary() == Some(b"version");
            let packaged =
                metadata.as_list()?.iter().find(is_version).and_then(|it| it.as_tuple()?.last());
            let declared = application.properties.as_ref().and_then(|it| it.property("vsn"));
            // A version that its build tool would work out is `0.0.0` here.
            let found = packaged.or(declared)?.to_text().filter(|found| found != "0.0.0")?;
            let is_exact =
                |wanted: &String| wanted.starts_with(|first: char| first.is_ascii_digit());
            Some((version.to_text().filter(is_exact)?, found))
        }
        [_, _, revision, ..] => {
            let [kind, name] = revision.as_tuple()? else { return None };
            let (name, git) = (name.to_text()?, folder.join(".git"));
            let found = commit(reader, &git, "HEAD")?;
            if kind.is_atom("ref") {
                return Some((name, found)).filter(|(wanted, found)| !found.starts_with(wanted));
            }
            // A tag of its own file may be annotated, and so name no commit. A clone packs its tags.
            let tag = format!("refs/tags/{name}");
            if !kind.is_atom("tag") || reader.bytes(&git.join(&tag)).is_some() {
                return None;
            }
            (commit(reader, &git, &tag).as_ref() != Some(&found)).then_some((name, found))
        }
        _ => None,
    };
    if let Some((wanted, found)) = versions().filter(|(wanted, found)| wanted != found) {
        let why =
            format!("this is {found} of `{}`, and `deps` asks for {wanted}", application.name);
        reader.refuse("deps", folder, &why, "Run `rebar3 get-deps`");
    }
}

/// The commit that `name` stands for in the repository `git`.
fn commit(reader: &Reader, git: &Path, name: &str) -> Option<String> {
    let loose = reader.text(&git.join(name));
    match loose.as_deref().map(str::trim) {
        Some(text) => match text.strip_prefix("ref: ") {
            Some(branch) if name == "HEAD" && branch != name => commit(reader, git, branch),
            _ => Some(text.to_owned()),
        },
        None => {
            let packed = reader.text(&git.join("packed-refs"))?;
            let mut lines = packed.lines().skip_while(|line| line.split(' ').nth(1) != Some(name));
            let object = lines.next()?.split(' ').next()?;
            // The commit of an annotated tag follows on a line of its own.
            Some(lines.next().and_then(|line| line.strip_prefix('^')).unwrap_or(object).to_owned())
        }
    }
}

/// Refuses a module that two dependencies have, since the order of the code path would decide.
fn refuse_clashes(reader: &Reader, dependencies: &[Application]) {
    let mut seen = BTreeMap::new();
    for path in dependencies.iter().flat_map(|application| &application.modules) {
        let other = *seen.entry(stem(path)).or_insert(path);
        if other != path && reader.bytes(other) != reader.bytes(path) {
            let why = format!("`{}` holds the module `{}` too", other.display(), stem(path));
            reader.refuse("duplicate_modules", path, &why, "Rename one, or drop one of the `deps`");
        }
    }
}
