//! The module that a program starts in, where that is none of the user's.
//!
//! Each is fixed text, and learns the rest from macros. It is compiled as an input, so the names
//! in those macros keep code just as the user's own do.

use std::path::{Path, PathBuf};

use erlcast_abi::launch::{HEART_PROGRAM, RELEASE_FOLDER};
use erlcast_term::{Atom, Term};

use crate::launch::{Kind, Launch};
use crate::layout::Layout;
use crate::reader::Reader;
use crate::release::{self, Configuration, Service, Wish};
use crate::script::{self, Script};
use crate::{Application, Error, Goal, Sources, Start, elixir, testing};

/// The folder that the modules appear to lie in.
const FOLDER: &str = "<entry>";

pub(crate) enum Entry {
    /// A module that is among the inputs already.
    Own(Start),
    Gleam {
        package: Atom,
        main: Atom,
    },
    /// One that is compiled already.
    Script(Start),
    Service(Service),
    Shell {
        applications: Term,
        configuration: Configuration,
    },
}

impl Entry {
    pub(crate) fn choose(
        reader: &mut Reader,
        layout: &mut Layout,
        sources: Sources,
        goal: &Goal,
    ) -> Result<Entry, Error> {
        if let Some(start) = elixir::entry::install(reader, layout, sources, goal)? {
            return Ok(Entry::Own(start));
        }
        Ok(match (goal, layout.gleam.clone()) {
            (Goal::Program { main }, Some(package)) => {
                // Gleam writes `a/b` for the module `a@b`.
                Entry::Gleam {
                    main: main.as_ref().unwrap_or(&package).replace('/', "@").into(),
                    package,
                }
            }
            (Goal::Program { main }, None) => {
                let first = sources.inputs.first().map(PathBuf::as_path);
                let Script { mut start, is_compiled } = script::read(reader, layout, first)?;
                if main.is_some() {
                    (start.main, start.name) = (main.clone(), main.clone());
                }
                if is_compiled { Entry::Script(start) } else { Entry::Own(start) }
            }
            (Goal::Product { config: None }, _) => {
                Entry::choose(reader, layout, sources, &Goal::Program { main: None })?
            }
            (Goal::Product { config: Some(_) }, _) => {
                let message = "`--config` is for a service: name one with `--app` or `--release`";
                return Err(Error::Input(message.into()));
            }
            (Goal::Service { release, applications, config }, _) => {
                let wish =
                    Wish { release: release.as_ref(), applications, config: config.as_deref() };
                elixir::entry::refuse_scripts(reader, layout);
                Entry::Service(release::service(reader, layout, sources, wish)?)
            }
            (Goal::Shell { applications, config }, _) => {
                let settings = Term::list(layout.config.list("shell").cloned());
                let named = (!applications.is_empty())
                    .then(|| Term::list(applications.iter().cloned().map(Term::Atom)));
                let applications =
                    named.or(settings.property("apps").cloned()).unwrap_or(Term::Nil);
                let folder = sources.inputs.first().cloned().unwrap_or_default();
                let listed =
                    settings.property("config").and_then(Term::to_text).map(|it| folder.join(it));
                let configuration = match config.clone().or(listed) {
                    Some(path) => Configuration::of(reader, &path)?,
                    None => Configuration::default(),
                };
                Entry::Shell { applications, configuration }
            }
            (Goal::Tests(tests), _) => {
                Entry::Own(testing::prepare(reader, layout, sources, tests)?)
            }
        })
    }

    /// Adds the module to `layout`.
    pub(crate) fn install(&self, reader: &mut Reader, layout: &mut Layout) -> Start {
        let atom = |name: &Atom| Term::Atom(name.clone());
        let mut launch = Launch::default();
        let (module, text, name, macros) = match self {
            Entry::Own(start) => return start.clone(),
            Entry::Gleam { package, main } => {
                let mut macros = vec![("MAIN", atom(main))];
                if starts_processes(layout) {
                    macros.push(("APPLICATION", atom(package)));
                }
                (
                    "erlcast_run_gleam",
                    include_str!("../erlang/erlcast_run_gleam.erl"),
                    Some(package),
                    macros,
                )
            }
            Entry::Script(start) => {
                launch = start.launch.clone();
                let macros = vec![("MAIN", atom(&start.main.clone().unwrap_or_default()))];
                let text = include_str!("../erlang/erlcast_run_script.erl");
                ("erlcast_run_script", text, start.name.as_ref(), macros)
            }
            Entry::Service(service) => {
                launch = service.launch.clone();
                let mut macros = vec![
                    ("NAME", Term::string(&launch.name)),
                    ("VERSION", Term::string(&launch.version)),
                    ("FOLDER", Term::string(RELEASE_FOLDER)),
                    ("APPLICATIONS", service.applications.clone()),
                    ("NAMES", service.names.clone()),
                ];
                if launch.files.iter().any(|file| file.path == Path::new(HEART_PROGRAM)) {
                    macros.push(("HEART", Term::string(HEART_PROGRAM)));
                }
                if elixir::entry::configure_service(reader, layout, &mut launch) {
                    macros.push(("ELIXIR", Term::boolean(true)));
                }
                let text = include_str!("../erlang/erlcast_run_service.erl");
                ("erlcast_run_service", text, Some(&service.launch.name), macros)
            }
            Entry::Shell { applications, configuration } => {
                (launch.kind, launch.files) = (Kind::Shell, configuration.files.clone());
                let macros =
                    vec![("APPLICATIONS", applications.clone()), ("NAMES", configuration.names())];
                ("erlcast_run_shell", include_str!("../erlang/erlcast_run_shell.erl"), None, macros)
            }
        };
        add_modules(reader, layout, &[(module, text)], macros);
        Start { main: Some(module.into()), name: name.cloned(), launch, tests: None }
    }
}

/// Makes inputs of `modules`, each a name and a text. Their `macros` get the prefix `ERLCAST_`.
pub(crate) fn add_modules(
    reader: &mut Reader,
    layout: &mut Layout,
    modules: &[(&str, &str)],
    macros: Vec<(&str, Term)>,
) {
    let define = |(name, value)| {
        Term::tuple([Term::atom("d"), Term::atom(format!("ERLCAST_{name}")), value])
    };
    let options = macros.into_iter().map(define).collect();
    let mut application = Application { options, ..Application::default() };
    for &(name, text) in modules {
        let path = PathBuf::from(format!("{FOLDER}/{name}.erl"));
        reader.generate(path.clone(), text.into());
        layout.inputs.push(path.clone());
        application.modules.push(path);
    }
    layout.applications.push(application);
}

/// Whether starting the applications could do more than note that they run.
fn starts_processes(layout: &Layout) -> bool {
    let is_inert = |name: &Atom| {
        ["kernel", "stdlib", "crypto", "eunit"].contains(&name.as_str())
            || layout.applications.iter().any(|it| it.name == *name)
    };
    layout.applications.iter().any(|application| {
        application.properties.as_ref().is_some_and(|it| it.property("mod").is_some())
            || !application.needs().0.iter().all(is_inert)
    })
}
