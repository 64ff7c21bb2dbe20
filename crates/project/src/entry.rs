//! The module that a program starts in, where that is none of the user's.
//!
//! Each is fixed text, and learns the rest from macros. It is compiled as an input, so the names
//! in those macros keep code just as the user's own do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config;
use crate::layout::Layout;
use crate::reader::{Reader, stem};
use crate::{Application, Error, Goal, Sources, Start};

/// The folder that the modules appear to lie in.
const FOLDER: &str = "<entry>";

pub(crate) enum Entry {
    /// One of the user's modules.
    Own(Start),
    Gleam {
        package: Atom,
        main: Atom,
    },
    Service {
        application: Atom,
        config: Term,
    },
    Tests,
}

impl Entry {
    pub(crate) fn choose(
        reader: &Reader,
        layout: &Layout,
        sources: Sources,
        goal: &Goal,
    ) -> Result<Entry, Error> {
        Ok(match (goal, layout.gleam.clone()) {
            (Goal::Program { main }, Some(package)) => {
                // Gleam writes `a/b` for the module `a@b`.
                Entry::Gleam {
                    main: main.as_ref().unwrap_or(&package).replace('/', "@").into(),
                    package,
                }
            }
            (Goal::Program { main: Some(main) }, None) => {
                Entry::Own(Start { main: Some(main.clone()), name: None })
            }
            (Goal::Program { main: None }, None) => Entry::Own(escript(layout)),
            (Goal::Service { application, config }, _) => {
                if !layout.has(reader, sources, application) {
                    return Err(Error::Input(format!(
                        "there is no application `{application}`: \
                         no input has `{application}.app.src` or `{application}.app`"
                    )));
                }
                let config =
                    config.as_ref().map_or(Ok(Vec::new()), |it| sys_config(reader, it, true));
                Entry::Service { application: application.clone(), config: Term::list(config?) }
            }
            (Goal::Tests, _) => Entry::Tests,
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
            Entry::Tests => {
                let modules: BTreeSet<_> = layout.inputs.iter().map(|path| stem(path)).collect();
                let mut options: Vec<_> = layout.config.list("eunit_opts").cloned().collect();
                if layout.gleam.is_some() {
                    // Gleam's tests cannot set a timeout, and gleeunit allows them this much.
                    options.push(config::pair("scale_timeouts", Term::Int(10)));
                }
                let macros = vec![
                    ("MODULES", Term::list(modules.iter().map(atom))),
                    ("OPTIONS", Term::list(options)),
                ];
                ("erlcast_run_eunit", include_str!("../erlang/erlcast_run_eunit.erl"), None, macros)
            }
        };
        let define = |(name, value)| {
            Term::tuple([Term::atom("d"), Term::atom(format!("ERLCAST_{name}")), value])
        };
        let path = PathBuf::from(format!("{FOLDER}/{module}.erl"));
        reader.generate(path.clone(), text.into());
        layout.inputs.push(path.clone());
        let options = macros.into_iter().map(define).collect();
        layout.applications.push(Application { modules: vec![path], options, ..<_>::default() });
        Start { main: Some(module.into()), name: name.cloned() }
    }
}

/// What the escript settings say, such as `%%! -escript main tool_cli`.
fn escript(layout: &Layout) -> Start {
    let setting = |key| layout.config.get(key).and_then(config::name);
    let arguments = setting("escript_emu_args").unwrap_or_default();
    let words: Vec<_> = arguments.split_whitespace().collect();
    let main = words.windows(3).find(|it| it[..2] == ["-escript", "main"]).map(|it| it[2].into());
    let application = layout.applications.iter().find(|it| {
        it.properties.is_some()
            && layout.inputs.first().is_some_and(|first| it.modules.contains(first))
    });
    Start { main, name: setting("escript_name").or(application.map(|it| it.name.clone())) }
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

/// The entries of a `sys.config`, with those of the files that it names in their places.
fn sys_config(reader: &Reader, path: &Path, may_include: bool) -> Result<Vec<Term>, Error> {
    let malformed = || {
        let path = path.display();
        Error::Input(format!("`{path}` does not hold `[{{Application, [{{Key, Value}}]}}].`"))
    };
    let terms = reader.consult(path)?.ok_or_else(|| Error::unreadable(path))?;
    let [list] = &terms[..] else { return Err(malformed()) };
    let is_setting = |it: &Term| matches!(it.as_tuple(), Some([Term::Atom(_), _]));
    let mut entries = Vec::new();
    for entry in list.as_list().ok_or_else(malformed)? {
        if let Some(name) = entry.to_text().filter(|_| may_include) {
            let name = format!("{}.config", name.strip_suffix(".config").unwrap_or(&name));
            let beside = Some(path.with_file_name(&name)).filter(|it| it.is_file());
            entries.extend(sys_config(reader, &beside.unwrap_or(name.into()), false)?);
            continue;
        }
        let settings =
            entry.as_tuple().filter(|_| is_setting(entry)).and_then(|it| it[1].as_list());
        if !settings.is_some_and(|it| it.iter().all(is_setting)) {
            return Err(malformed());
        }
        entries.push(entry.clone());
    }
    Ok(entries)
}
