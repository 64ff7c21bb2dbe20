//! The module that a program starts in, where that is none of the user's.
//!
//! Each is fixed text, and learns the rest from macros. It is compiled as an input, so the names
//! in those macros keep code just as the user's own do.

use std::path::PathBuf;

use erlcast_term::{Atom, Term};

use crate::config;
use crate::layout::Layout;
use crate::reader::{Reader, stem};
use crate::{Application, Error, Goal, Sources, Start, emulator, release, testing};

/// The folder that the modules appear to lie in.
const FOLDER: &str = "<entry>";

pub(crate) enum Entry {
    /// A module that is among the inputs already.
    Own(Start),
    Gleam {
        package: Atom,
        main: Atom,
    },
    Service {
        application: Atom,
        config: Term,
    },
    Shell {
        applications: Term,
        config: Term,
    },
}

impl Entry {
    pub(crate) fn choose(
        reader: &mut Reader,
        layout: &mut Layout,
        sources: Sources,
        goal: &Goal,
    ) -> Result<Entry, Error> {
        if let Goal::Program { .. } = goal {
            let arguments = layout.config.get("escript_emu_args").and_then(config::name);
            let (file, arguments) = (&layout.config.file, arguments.unwrap_or_default());
            emulator::refuse(reader, "escript_emu_args", file, &arguments, true);
            if let Some(script) = sources.inputs.first() {
                emulator::refuse_script_line(reader, script);
            }
        }
        Ok(match (goal, layout.gleam.clone()) {
            (Goal::Program { main }, Some(package)) => {
                // Gleam writes `a/b` for the module `a@b`.
                Entry::Gleam {
                    main: main.as_ref().unwrap_or(&package).replace('/', "@").into(),
                    package,
                }
            }
            (Goal::Program { main: Some(main) }, None) => {
                Entry::Own(Start { main: Some(main.clone()), ..Start::default() })
            }
            (Goal::Program { main: None }, None) => Entry::Own(escript(reader, layout)),
            (Goal::Service { application, config }, _) => {
                if !layout.has(reader, sources, application) {
                    return Err(Error::Input(format!(
                        "there is no application `{application}`: \
                         no input has `{application}.app.src` or `{application}.app`"
                    )));
                }
                let config = release::configuration(reader, layout, application, config.as_deref());
                Entry::Service { application: application.clone(), config: Term::list(config?) }
            }
            (Goal::Shell { application, config }, _) => {
                let settings = Term::list(layout.config.list("shell").cloned());
                let named = application.clone().map(|name| Term::list([Term::Atom(name)]));
                let applications =
                    named.or(settings.property("apps").cloned()).unwrap_or(Term::Nil);
                let folder = sources.inputs.first().cloned().unwrap_or_default();
                let listed =
                    settings.property("config").and_then(Term::to_text).map(|it| folder.join(it));
                let config = config
                    .clone()
                    .or(listed)
                    .map_or(Ok(Vec::new()), |it| release::sys_config(reader, &it, true));
                Entry::Shell { applications, config: Term::list(config?) }
            }
            (Goal::Tests(tests), _) => {
                Entry::Own(testing::prepare(reader, layout, sources, tests)?)
            }
        })
    }

    /// Adds the module to `layout`.
    pub(crate) fn install(&self, reader: &mut Reader, layout: &mut Layout) -> Start {
        let atom = |name: &Atom| Term::Atom(name.clone());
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
            Entry::Service { application, config } => {
                let macros = vec![("APPLICATION", atom(application)), ("CONFIG", config.clone())];
                (
                    "erlcast_run_service",
                    include_str!("../erlang/erlcast_run_service.erl"),
                    Some(application),
                    macros,
                )
            }
            Entry::Shell { applications, config } => {
                let macros =
                    vec![("APPLICATIONS", applications.clone()), ("CONFIG", config.clone())];
                ("erlcast_run_shell", include_str!("../erlang/erlcast_run_shell.erl"), None, macros)
            }
        };
        add_modules(reader, layout, &[(module, text)], macros);
        Start { main: Some(module.into()), name: name.cloned(), ..Start::default() }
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

/// What the escript settings say, such as `%%! -escript main tool_cli`.
fn escript(reader: &Reader, layout: &Layout) -> Start {
    let setting = |key| layout.config.get(key).and_then(config::name);
    let arguments = setting("escript_emu_args").unwrap_or_default();
    let words: Vec<_> = arguments.split_whitespace().collect();
    let main = words.windows(3).find(|it| it[..2] == ["-escript", "main"]).map(|it| it[2].into());
    let application = layout.applications.iter().find(|it| {
        it.properties.is_some()
            && layout.inputs.first().is_some_and(|first| it.modules.contains(first))
    });
    let mut name = setting("escript_name").or(application.map(|it| it.name.clone()));
    // Arguments of its own take the place of rebar3's, and escript then goes by the file's name.
    let is_module = |name: &Atom| layout.inputs.iter().any(|path| stem(path) == *name);
    let main = main.or(name.clone().filter(|name| !arguments.is_empty() && is_module(name)));
    // A script's module gives way to one of OTP's of the same name, but its executable need not.
    let first =
        layout.inputs.first().filter(|path| path.extension().is_none_or(|it| it == "escript"));
    if let Some(script) = first.map(|path| stem(path))
        && reader.host.otp().is_some_and(|otp| otp.application_of(&script).is_some())
    {
        name = name.or(Some(script));
    }
    Start { main, name, ..Start::default() }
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
