//! Which applications the folders among the inputs hold, and where their dependencies are.

use std::path::{Component, Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::build_tool::{self, Purpose, Query};
use crate::config::{self, Config};
use crate::description::{Description, Member, Need};
use crate::reader::{Reader, extension, stem};
use crate::system::entries;
use crate::{Application, Error, Otp, Sources, application, elixir};

/// The inputs, with each folder replaced by its modules.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) applications: Vec<Application>,
    /// The settings of the first input, if that is a project, after its scripts and profiles.
    pub(crate) config: Config,
    /// The folder of that project.
    pub(crate) folder: PathBuf,
    /// The user's own applications.
    pub(crate) own: Vec<Own>,
    /// The package that the first input is a Gleam build of.
    pub(crate) gleam: Option<Atom>,
    /// The folder in which its tool has assembled a release, under the release's name.
    pub(crate) assembled: Option<PathBuf>,
    /// Whether its tool has hooks to run once the tests have passed.
    pub(crate) has_post_hooks: bool,
}

/// One of the user's own applications, which does not have its test modules yet.
#[derive(Clone)]
pub(crate) struct Own {
    /// Its place among the applications.
    pub(crate) index: usize,
    pub(crate) config: Config,
}

/// Whether `folder` has the marks of a project, and not only some modules.
pub fn is_project(folder: &Path) -> bool {
    folder.join("mix.exs").is_file() || is_erlang_project(folder)
}

pub(crate) fn is_erlang_project(folder: &Path) -> bool {
    let marks = ["rebar.config", "rebar.config.script", "erlang.mk", "gleam.toml"];
    let sources = entries(&folder.join("src"));
    let makefile = Some(folder.join("Makefile")).filter(|it| it.is_file());
    let makefile = makefile.and_then(|it| std::fs::read(it).ok()).unwrap_or_default();
    build_tool::is_erlang_mk(&makefile)
        || marks.iter().any(|mark| folder.join(mark).is_file())
        || sources
            .iter()
            .any(|name| name.ends_with(".app.src") || name.ends_with(".app.src.script"))
}

impl Layout {
    pub(crate) fn read(
        reader: &mut Reader,
        sources: Sources,
        purpose: Purpose,
        release: Option<&Atom>,
    ) -> Result<Layout, Error> {
        let tests = purpose.has_tests();
        let mut layout = Layout::default();
        let (mut dependencies, mut missing) = (Vec::new(), Vec::new());
        for (index, input) in sources.inputs.iter().enumerate() {
            if !input.is_dir() {
                layout.add_file(reader, input, tests)?;
                continue;
            }
            let folder: PathBuf =
                input.components().filter(|it| *it != Component::CurDir).collect();
            let query = Query { folder: &folder, purpose, sources, release };
            let mut description = match build_tool::built_packages(reader, query)? {
                Some(description) => description,
                None => build_tool::describe(reader, query)?,
            };
            let before = layout.inputs.len();
            layout.add_own(reader, &mut description)?;
            // A project whose only tests are suites is told so when they are to run.
            if !tests && description.gleam.is_none() && layout.inputs.len() == before {
                return Err(Error::Input(format!("`{}` holds no modules", input.display())));
            }
            dependencies.extend(description.dependencies);
            missing.extend(description.missing);
            if index == 0 {
                (layout.config, layout.folder) = (description.config, folder);
                layout.gleam = description.gleam;
                layout.assembled = description.assembled;
                layout.has_post_hooks = description.has_post_hooks;
            }
        }

        if let Some(elixir) = reader.host.otp().and_then(Otp::elixir)
            && layout.config.get("elixir").is_none()
        {
            elixir::loose::compile(reader, &mut layout, elixir, sources, purpose)?;
        }

        // One input may be what another depends on.
        for member in &dependencies {
            if layout.applications.iter().all(|known| known.name != member.name()) {
                layout.applications.push(application::assemble(reader, member)?);
            }
        }
        let is_absent = |need: &&Need| {
            layout.applications.iter().all(|known| known.name != need.name)
                && !layout.has(reader, sources, &need.name)
        };
        match missing.iter().find(is_absent) {
            Some(Need { name, by }) if purpose != Purpose::Editor => Err(Error::Input(format!(
                "`{by}` depends on `{name}`, which is not in `_checkouts`, `_build` or `deps`, nor \
                 part of OTP. To fetch it takes an entry in `deps`, and rebar3 on the PATH."
            ))),
            _ => Ok(layout),
        }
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
        let lowered = path.with_extension(extension(path).to_lowercase());
        if elixir::is_source(&lowered) && !elixir::is_source(path) {
            let (path, lowered) = (path.display(), lowered.display());
            return Err(Error::Input(format!(
                "`{path}` would be read as Erlang: if it is Elixir, call it `{lowered}`"
            )));
        }
        self.inputs.push(path.to_owned());
        if elixir::is_source(path) {
            return Ok(());
        }
        let mut options = application::environment_options(reader)?;
        options.extend(tests.then(|| config::pair("d", Term::atom("TEST"))));
        if !options.is_empty() {
            let modules = vec![path.to_owned()];
            self.applications.push(Application { modules, options, ..Application::default() });
        }
        Ok(())
    }

    /// Adds the user's applications. The escript's comes first, and in each the module that is
    /// named after it, as the likely main module.
    fn add_own(&mut self, reader: &mut Reader, description: &mut Description) -> Result<(), Error> {
        let main = description.config.get("escript_main_app").and_then(config::name);
        description.own.sort_by_key(|member| Some(Member::name(member)) != main);
        for member in &description.own {
            let application = application::assemble(reader, member)?;
            // What the tool has compiled is carried as a dependency's module is.
            let inputs = application.modules.iter().filter(|path| !member.beams.contains(path));
            let (namesake, others): (Vec<_>, Vec<_>) =
                inputs.cloned().partition(|path| stem(path) == application.name);
            self.own.push(Own { index: self.applications.len(), config: member.settings.clone() });
            self.inputs.extend(namesake.into_iter().chain(others));
            self.applications.push(application);
        }
        Ok(())
    }
}
