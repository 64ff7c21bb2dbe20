//! Which applications the folders among the inputs hold, and where their dependencies are.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::Application;
use crate::application::{self, GLEAM_SOURCES, Role};
use crate::config::{self, Config};
use crate::reader::{Reader, extension, folder_name, stem};
use crate::system::{entries, openable};
use crate::{Error, Sources};

/// Where a project's dependencies are looked for, in order. The tests' own are there only for them.
const STORES: [&str; 5] =
    ["_checkouts", "_build/test/lib", "_build/default/lib", "_build/prod/lib", "deps"];

/// Where the packages are, from a Gleam project's folder or one on the way.
const GLEAM_BUILDS: [&str; 7] = [
    "build/dev/erlang",
    "build/prod/erlang",
    "build/erlang-shipment",
    "dev/erlang",
    "prod/erlang",
    "erlang-shipment",
    "erlang",
];

/// The inputs, with each folder replaced by its modules.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) applications: Vec<Application>,
    /// The configuration of the first input, if that is a project.
    pub(crate) config: Config,
    /// The package that the first input is a Gleam build of.
    pub(crate) gleam: Option<Atom>,
}

/// A dependency that has yet to be found.
struct Need {
    name: Atom,
    by: Atom,
    is_optional: bool,
}

/// A project, once its own applications are read.
struct Root {
    folder: PathBuf,
    config: Config,
    needs: VecDeque<Need>,
}

/// Whether `folder` has the marks of a project, and not only some modules.
pub fn is_project(folder: &Path) -> bool {
    let marks = ["rebar.config", "rebar.config.script", "erlang.mk", "gleam.toml"];
    let sources = entries(&folder.join("src"));
    let makefile = Some(folder.join("Makefile")).filter(|it| it.is_file());
    let makefile = makefile.and_then(|it| std::fs::read_to_string(it).ok()).unwrap_or_default();
    makefile.contains("erlang.mk")
        || marks.iter().any(|mark| folder.join(mark).is_file())
        || sources.iter().any(|name| name.ends_with(".app.src"))
}

impl Layout {
    pub(crate) fn read(
        reader: &mut Reader,
        sources: Sources,
        tests: bool,
    ) -> Result<Layout, Error> {
        let mut layout = Layout::default();
        let mut roots = Vec::new();
        for (index, input) in sources.inputs.iter().enumerate() {
            if !input.is_dir() {
                layout.add_file(input, tests)?;
                continue;
            }
            let folder: PathBuf =
                input.components().filter(|it| *it != Component::CurDir).collect();
            let before = layout.applications.len();
            if let Some(packages) = packages(reader, &folder)? {
                let gleam = layout.add_packages(reader, &packages, tests)?;
                layout.gleam = layout.gleam.take().or(gleam.filter(|_| index == 0));
            } else {
                let root = layout.add_project(reader, folder, tests)?;
                if index == 0 {
                    layout.config = root.config.clone();
                }
                roots.push(root);
            }
            if layout.applications[before..].iter().all(|it| it.modules.is_empty()) {
                return Err(Error::Input(format!("`{}` holds no modules", input.display())));
            }
        }
        for root in roots {
            layout.add_dependencies(reader, root, sources, tests)?;
        }
        Ok(layout)
    }

    /// Whether there is an application of this name among the inputs, on the code path or in OTP.
    pub(crate) fn has(&self, reader: &Reader, sources: Sources, name: &str) -> bool {
        let beside_inputs = sources.inputs.iter().filter_map(|it| it.parent());
        let mut folders = sources.code_path.iter().map(PathBuf::as_path).chain(beside_inputs);
        self.applications.iter().any(|it| it.name == name && it.properties.is_some())
            || folders.any(|folder| folder.join(format!("{name}.app")).is_file())
            || reader.host.otp().is_some_and(|otp| otp.application_folder(name).is_some())
    }

    fn application(&self, name: &str) -> Option<&Application> {
        self.applications.iter().find(|it| it.name == name)
    }

    fn add_file(&mut self, path: &Path, tests: bool) -> Result<(), Error> {
        if ["app", "config", "src", "toml", "xrl", "yrl"].contains(&extension(path)) {
            let path = path.display();
            return Err(Error::Input(format!(
                "`{path}` is not a module: name its project's folder"
            )));
        }
        self.inputs.push(path.to_owned());
        if tests {
            let options = vec![config::pair("d", Term::atom("TEST"))];
            let modules = vec![path.to_owned()];
            self.applications.push(Application { modules, options, ..Application::default() });
        }
        Ok(())
    }

    /// Adds an application of the user's own. Its namesake comes first, as the likely main module.
    fn add_own(&mut self, application: Application) {
        let (namesake, others): (Vec<_>, Vec<_>) =
            application.modules.iter().cloned().partition(|path| stem(path) == application.name);
        self.inputs.extend(namesake.into_iter().chain(others));
        self.applications.push(application);
    }

    /// Adds the applications of a rebar3 or erlang.mk project, or a plain folder as one.
    fn add_project(
        &mut self,
        reader: &mut Reader,
        folder: PathBuf,
        tests: bool,
    ) -> Result<Root, Error> {
        let (profile, role) = if tests { ("test", Role::Tested) } else { ("", Role::Own) };
        let config = Config::read(reader, &folder, profile)?;
        let mut root = Root { folder, config, needs: VecDeque::new() };
        for folder in project_folders(reader, &root) {
            let mut config = root.config.clone();
            if folder != root.folder {
                config = Config::read(reader, &folder, profile)?;
                config.inherit(&root.config);
            }
            let application = application::read(reader, &root.folder, &folder, &config, role)?;
            root.note_needs(&application, &config);
            self.add_own(application);
        }
        let by = folder_name(&root.folder);
        let named = root.config.names("deps").chain(root.config.names("escript_incl_apps"));
        root.needs.extend(named.map(|name| Need { name, by: by.clone(), is_optional: false }));
        Ok(root)
    }

    fn add_dependencies(
        &mut self,
        reader: &mut Reader,
        mut root: Root,
        sources: Sources,
        tests: bool,
    ) -> Result<(), Error> {
        let stores = STORES.iter().filter(|store| tests || !store.contains("test"));
        let stores: Vec<_> = stores.map(|store| root.folder.join(store)).collect();
        while let Some(Need { name, by, is_optional }) = root.needs.pop_front() {
            if self.application(&name).is_some() {
                continue;
            }
            let mut present = stores.iter().flat_map(|store| reader.list(store).folders);
            if let Some(folder) = present.find(|it| folder_name(it) == name) {
                let mut config = Config::read(reader, &folder, "prod")?;
                config.apply_overrides(&root.config, &name);
                let read = application::read(reader, &folder, &folder, &config, Role::Dependency)?;
                root.note_needs(&read, &config);
                self.applications.push(Application { name, ..read });
            } else if !is_optional && !self.has(reader, sources, &name) {
                return Err(Error::Input(format!(
                    "`{by}` depends on `{name}`, which is not in `_checkouts`, `_build` or `deps`, \
                     nor part of OTP. erlcast fetches nothing: run `rebar3 {}get-deps` or \
                     `make deps` first.",
                    if tests { "as test " } else { "" }
                )));
            }
        }
        Ok(())
    }

    /// Adds built applications that lie side by side. The user's own are those that no other
    /// needs. Returns the main package if Gleam built them.
    fn add_packages(
        &mut self,
        reader: &mut Reader,
        folders: &[PathBuf],
        tests: bool,
    ) -> Result<Option<Atom>, Error> {
        let mut all = Vec::new();
        for folder in folders {
            let config = Config::read(reader, folder, "prod")?;
            all.push(application::read(reader, folder, folder, &config, Role::Dependency)?);
        }
        let needed: Vec<_> = all.iter().flat_map(|it| it.needs().0).collect();
        let is_top = |it: &&Application| !needed.contains(&it.name);
        let has_entry =
            |it: &&Application| it.folder.join(format!("ebin/{}@@main.beam", it.name)).is_file();
        let is_gleam = |it: &&Application| it.folder.join(GLEAM_SOURCES).is_dir();
        let declared = folders.first().and_then(|it| gleam_package(reader, it));
        let gleam = (all.iter().find(|it| Some(&it.name) == declared.as_ref()))
            .or_else(|| all.iter().filter(is_top).find(has_entry))
            .or_else(|| all.iter().filter(is_top).find(is_gleam))
            .map(|it| it.name.clone());
        for application in all {
            match &gleam {
                None if is_top(&&application) => self.add_own(application),
                Some(name) if tests && *name == application.name => self.add_own(application),
                // A package that was built for development has its tests among its modules.
                _ => self.applications.push(application),
            }
        }
        Ok(gleam)
    }
}

impl Root {
    fn note_needs(&mut self, application: &Application, config: &Config) {
        let (required, optional) = application.needs();
        for name in required.into_iter().chain(config.names("deps")).chain(optional.clone()) {
            let is_optional = optional.contains(&name);
            self.needs.push_back(Need { name, by: application.name.clone(), is_optional });
        }
    }
}

/// The folders of a project's own applications, that of the escript first.
fn project_folders(reader: &mut Reader, root: &Root) -> Vec<PathBuf> {
    let mut patterns: Vec<_> = root.config.names("project_app_dirs").collect();
    if patterns.is_empty() {
        patterns.extend(["apps/*", "lib/*"].map(Atom::from));
    }
    let mut found = Vec::new();
    for pattern in patterns.iter().filter(|it| *it != ".") {
        found.extend(match pattern.strip_suffix("/*") {
            Some(parent) => reader.list(&root.folder.join(parent)).folders,
            None => vec![root.folder.join(pattern)],
        });
    }
    found.retain(|folder| is_project(folder) || folder.join("src").is_dir());
    let has_own = ["src", "test"].iter().any(|it| root.folder.join(it).is_dir());
    if found.is_empty() || has_own || root.config.get("src_dirs").is_some() {
        found.insert(0, root.folder.clone());
    }
    let main = root.config.get("escript_main_app").and_then(config::name);
    found.sort_by_key(|folder| Some(folder_name(folder)) != main);
    found
}

/// The folders of the applications in `folder`, if it is the result of a build and no project.
fn packages(reader: &mut Reader, folder: &Path) -> Result<Option<Vec<PathBuf>>, Error> {
    let is_gleam = reader.bytes(&folder.join("gleam.toml")).is_some();
    let is_application = ["src", "ebin"].iter().any(|it| folder.join(it).is_dir());
    if !is_gleam && (is_project(folder) || is_application || !reader.list(folder).files.is_empty())
    {
        return Ok(None);
    }
    let itself = (!is_gleam).then(|| folder.to_owned());
    for store in itself.into_iter().chain(GLEAM_BUILDS.map(|it| folder.join(it))) {
        let mut found = reader.list(&store).folders;
        found.retain(|it| it.join("ebin").is_dir() || it.join(GLEAM_SOURCES).is_dir());
        if !found.is_empty() {
            return Ok(Some(found));
        }
    }
    if is_gleam {
        let folder = openable(folder).display();
        return Err(Error::Input(format!(
            "`{folder}` has not been built: run `gleam build` first"
        )));
    }
    Ok(None)
}

/// The name in the `gleam.toml` of the project that a package was built in.
fn gleam_package(reader: &Reader, package: &Path) -> Option<Atom> {
    let package = std::path::absolute(package).ok()?;
    let mut projects = package.ancestors().skip(3).take(2);
    let text = projects.find_map(|folder| reader.bytes(&folder.join("gleam.toml")))?;
    String::from_utf8_lossy(&text).lines().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        value.split(['"', '\'']).nth(1).filter(|_| key.trim() == "name").map(Atom::from)
    })
}
