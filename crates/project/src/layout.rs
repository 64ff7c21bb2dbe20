//! Which applications the folders among the inputs hold, and where their dependencies are.

use std::path::{Component, Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::Application;
use crate::application::{self, GLEAM_SOURCES, Role};
use crate::config::{self, Config};
use crate::dependencies::{self, Needs};
use crate::reader::{Reader, extension, folder_name, stem};
use crate::system::{entries, openable};
use crate::{Error, Sources, hooks};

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
    /// The folder of that project.
    pub(crate) folder: PathBuf,
    /// The user's own applications.
    pub(crate) own: Vec<Own>,
    /// The package that the first input is a Gleam build of.
    pub(crate) gleam: Option<Atom>,
}

/// One of the user's own applications, which does not have its test modules yet.
#[derive(Clone)]
pub(crate) struct Own {
    /// Its place among the applications.
    pub(crate) index: usize,
    pub(crate) config: Config,
}

/// A project, once its own applications are read.
pub(crate) struct Root {
    pub(crate) folder: PathBuf,
    pub(crate) config: Config,
    /// rebar3's profiles, besides the default one.
    pub(crate) profiles: Vec<Atom>,
    pub(crate) needs: Needs,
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
                layout.add_file(reader, input, tests)?;
                continue;
            }
            let folder: PathBuf =
                input.components().filter(|it| *it != Component::CurDir).collect();
            let before = layout.applications.len();
            if let Some(packages) = packages(reader, &folder)? {
                let gleam = layout.add_packages(reader, &folder, &packages, tests)?;
                layout.gleam = layout.gleam.take().or(gleam.filter(|_| index == 0));
            } else {
                let root = layout.add_project(reader, folder, tests)?;
                if index == 0 {
                    (layout.config, layout.folder) = (root.config.clone(), root.folder.clone());
                }
                roots.push(root);
            }
            // A project whose only tests are suites is told so when they are to run.
            if !tests && layout.applications[before..].iter().all(|it| it.modules.is_empty()) {
                return Err(Error::Input(format!("`{}` holds no modules", input.display())));
            }
        }
        for root in roots {
            dependencies::add(&mut layout, reader, root, sources, tests)?;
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

    fn add_file(&mut self, reader: &Reader, path: &Path, tests: bool) -> Result<(), Error> {
        if ["app", "config", "src", "toml", "xrl", "yrl"].contains(&extension(path)) {
            let path = path.display();
            return Err(Error::Input(format!(
                "`{path}` is not a module: name its project's folder"
            )));
        }
        self.inputs.push(path.to_owned());
        let mut options = application::environment_options(reader)?;
        options.extend(tests.then(|| config::pair("d", Term::atom("TEST"))));
        if !options.is_empty() {
            let modules = vec![path.to_owned()];
            self.applications.push(Application { modules, options, ..Application::default() });
        }
        Ok(())
    }

    /// Adds an application of the user's own. Its namesake comes first, as the likely main module.
    fn add_own(&mut self, application: Application, config: Config) {
        let (namesake, others): (Vec<_>, Vec<_>) =
            application.modules.iter().cloned().partition(|path| stem(path) == application.name);
        self.own.push(Own { index: self.applications.len(), config });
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
        reader.root.clone_from(&folder);
        let role = if tests { Role::Tested } else { Role::Own };
        let variable = |name| reader.host.variable(name).filter(|value| !value.is_empty());
        let mut profiles = Vec::from_iter(variable("REBAR_PROFILE").map(Atom::from));
        profiles.retain(|name| name != "default" && !(tests && name == "test"));
        profiles.extend(tests.then(|| "test".into()));
        let file = variable("REBAR_CONFIG").unwrap_or("rebar.config".into());
        let umbrella = Config::read(reader, &folder, &file, role)?;
        let mut root = Root { folder, config: umbrella.clone(), profiles, needs: Needs::default() };
        root.config.apply_profiles(&root.profiles)?;

        let overrides: Vec<_> = root.config.list("overrides").cloned().collect();
        let folders = project_folders(reader, &root);
        if !folders.contains(&root.folder) {
            hooks::refuse(reader, &root.config, role)?;
        }
        for folder in folders {
            let mut config = root.config.clone();
            if folder != root.folder {
                config = Config::read(reader, &folder, "rebar.config", role)?;
                config.inherit(&umbrella);
                config.apply_overrides(&overrides, &application_name(reader, &folder));
                config.apply_profiles(&root.profiles)?;
            }
            let application = application::read(reader, &folder, &config, role)?;
            root.needs.note(&application, &config, &overrides);
            self.add_own(application, config);
        }

        let by = folder_name(&root.folder);
        for name in root.config.names("deps") {
            root.needs.push(name, &by, false, &root.config, &overrides);
        }
        // Often only the profile that makes the escript depends on these.
        for name in root.config.names("escript_incl_apps") {
            root.needs.push(name, &by, true, &root.config, &overrides);
        }
        Ok(root)
    }

    /// Adds built applications that lie side by side. The user's own are those that no other
    /// needs. Returns the main package if Gleam built them.
    fn add_packages(
        &mut self,
        reader: &mut Reader,
        input: &Path,
        folders: &[PathBuf],
        tests: bool,
    ) -> Result<Option<Atom>, Error> {
        let mut all = Vec::new();
        for folder in folders {
            reader.root.clone_from(folder);
            let mut config = Config::read(reader, folder, "rebar.config", Role::Dependency)?;
            config.apply_profiles(&["prod".into()])?;
            all.push(application::read(reader, folder, &config, Role::Dependency)?);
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
        if let Some(package) = all.iter().find(|it| Some(&it.name) == gleam.as_ref()) {
            refuse_stale_gleam_build(reader, input, package, tests);
        }
        for application in all {
            match &gleam {
                None if is_top(&&application) => self.add_own(application, Config::default()),
                Some(name) if tests && *name == application.name => {
                    self.add_own(application, Config::default())
                }
                // A package that was built for development has its tests among its modules.
                _ => self.applications.push(application),
            }
        }
        Ok(gleam)
    }
}

/// The name of the application in `folder`, as far as it shows before its configuration is read.
fn application_name(reader: &mut Reader, folder: &Path) -> Atom {
    let files = reader.list(&folder.join("src")).files;
    let named = files.iter().find_map(|path| path.file_name()?.to_str()?.strip_suffix(".app.src"));
    named.map_or_else(|| folder_name(folder), Atom::from)
}

/// The folders of a project's own applications, that of the escript first.
fn project_folders(reader: &mut Reader, root: &Root) -> Vec<PathBuf> {
    let mut patterns: Vec<_> = root.config.names("project_app_dirs").collect();
    if patterns.is_empty() {
        patterns.extend(["apps/*", "lib/*"].map(Atom::from));
    }
    let mut found = Vec::new();
    for pattern in patterns.iter().filter(|it| *it != ".") {
        let mut folders = vec![root.folder.clone()];
        for part in Path::new(pattern).iter().filter(|part| *part != ".") {
            let Some((start, end)) = part.to_str().and_then(|part| part.split_once('*')) else {
                folders.iter_mut().for_each(|folder| folder.push(part));
                continue;
            };
            folders = folders.iter().flat_map(|folder| reader.list(folder).folders).collect();
            folders.retain(|it| {
                folder_name(it).strip_prefix(start).is_some_and(|it| it.ends_with(end))
            });
        }
        found.extend(folders);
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

/// Refuses the build of the Gleam project in `folder` if a source has changed since.
fn refuse_stale_gleam_build(
    reader: &mut Reader,
    folder: &Path,
    package: &Application,
    tests: bool,
) {
    if reader.bytes(&folder.join("gleam.toml")).is_none() {
        return;
    }
    let mut newest = |folders: &[PathBuf]| {
        let tree: Vec<_> = folders.iter().flat_map(|folder| reader.tree(folder)).collect();
        let files = tree.iter().flat_map(|folder| reader.list(folder).files);
        files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).max()
    };
    let sources = ["src"].into_iter().chain(tests.then_some("test")).map(|name| folder.join(name));
    // Gleam leaves a module alone whose text is the same, but writes the `.app` file each time.
    let built = newest(&["ebin", GLEAM_SOURCES].map(|name| package.folder.join(name)));
    if let (Some((changed, source)), Some((built, _))) = (newest(&Vec::from_iter(sources)), built)
        && changed > built
    {
        let why = "it has changed since the project was built";
        reader.refuse("gleam_sources", &source, why, "Run `gleam build`");
    }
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
