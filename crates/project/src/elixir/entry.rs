//! How a program with Elixir in it starts.
//!
//! The layout's setting `elixir` is a list of these pairs, each of which may be missing:
//!
//! ```text
//! {mix, true}                      it is a Mix project
//! {main, Module}                   where its escript starts
//! {applications, [Name]}           what is started before that
//! {may_start_late, Boolean}        whether only a look at those can tell that they have started
//! {language, elixir | erlang}      whether the escript has Elixir's arguments and reports
//! {flags, Text}                    the escript's arguments for `erl`
//! {configuration, Configuration}   that of the time of the build
//! {compile_env, [Entry]}           what of it was compiled in
//! {providers, [Provider]}          what adds to it at each start
//! {release_providers, [{Release, [Provider]}]}
//! {unsupported, [File]}            a release's files that cannot be honoured
//! {tests, [File]}                  ExUnit's files, outside a project
//! ```

use erlcast_term::{Atom, Term};

use crate::description::listed;
use crate::entry::add_modules;
use crate::launch::{Kind, Launch};
use crate::layout::Layout;
use crate::reader::{Reader, stem};
use crate::testing::{TestPlan, absolute};
use crate::{Error, Goal, Sources, Start, script};

/// The argument by which the runtime's `launch/mix.rs` knows a release of Mix's.
const MIX_RELEASE: &str = "-mix_release";

/// The name and the text of an Erlang module.
type Module = (&'static str, &'static str);

const CONFIGURE: Module =
    ("erlcast_run_config", include_str!("../../erlang/erlcast_run_config.erl"));
const ESCRIPT: Module = ("erlcast_run_elixir", include_str!("../../erlang/erlcast_run_elixir.erl"));
const RELEASE: Module = ("erlcast_run_mix", include_str!("../../erlang/erlcast_run_mix.erl"));
const EX_UNIT: Module =
    ("erlcast_run_ex_unit", include_str!("../../erlang/erlcast_run_ex_unit.erl"));
const IEX: Module = ("erlcast_run_iex", include_str!("../../erlang/erlcast_run_iex.erl"));

/// Adds the module that an Elixir program starts in. A service has the usual one.
pub(crate) fn install(
    reader: &mut Reader,
    layout: &mut Layout,
    sources: Sources,
    goal: &Goal,
) -> Result<Option<Start>, Error> {
    let Some(settings) = layout.config.get("elixir").cloned() else { return Ok(None) };
    let is_mix = settings.property("mix").is_some();
    let mix = is_mix.then(|| ("MIX", Term::boolean(true)));
    let starting_in = |(name, _): Module| Start { main: Some(name.into()), ..Start::default() };
    Ok(Some(match goal {
        Goal::Program { main } => {
            let Some(main) = main_module(&settings, main.as_ref()) else {
                return Err(without_main(sources, is_mix));
            };
            let modules = layout.applications.iter().flat_map(|application| &application.modules);
            if modules.chain(&layout.inputs).all(|path| stem(path) != main)
                && sources.code_path.is_empty()
            {
                return Err(Error::Input(format!("there is no module `{main}` to start in")));
            }
            let applications = Term::list(listed(&settings, "applications").to_vec());
            add_configuration(reader, layout, &settings, None);
            let may_start_late = settings.property("may_start_late").cloned();
            let macros = vec![
                (
                    "LANGUAGE",
                    settings.property("language").cloned().unwrap_or(Term::atom("elixir")),
                ),
                ("MAIN", Term::Atom(main)),
                ("APPLICATIONS", applications),
                ("MAY_START_LATE", may_start_late.unwrap_or(Term::boolean(false))),
            ];
            add_modules(reader, layout, &[ESCRIPT], macros);

            let flags = settings.property("flags").and_then(Term::to_text).unwrap_or_default();
            let launch = script::launch(reader, "emu_args", &layout.config.file, &flags);
            let name = layout.config.get("escript_name").and_then(crate::config::name);
            let name =
                name.or_else(|| sources.inputs.first().filter(|_| !is_mix).map(|it| stem(it)));
            Start { name, launch, ..starting_in(ESCRIPT) }
        }
        Goal::Tests(_) => {
            let files = ("FILES", Term::list(listed(&settings, "tests").to_vec()));
            add_modules(reader, layout, &[EX_UNIT], mix.into_iter().chain([files]).collect());
            let folder = absolute(if is_mix { &layout.folder } else { "".as_ref() });
            let plan = TestPlan { folder, is_ex_unit: true, ..TestPlan::default() };
            Start { tests: Some(plan), ..starting_in(EX_UNIT) }
        }
        Goal::Shell { applications, config } => {
            if !applications.is_empty() || config.is_some() {
                let message = "IEx starts and configures the project as Mix does, and takes \
                               neither `--app` nor `--config`";
                return Err(Error::Input(message.into()));
            }
            let folder = absolute(&layout.folder);
            let folder = ("FOLDER", Term::binary(folder.as_os_str().as_encoded_bytes()));
            add_modules(reader, layout, &[IEX], mix.into_iter().chain([folder]).collect());
            let mut start = starting_in(IEX);
            start.launch.kind = Kind::Shell;
            start
        }
        _ => return Ok(None),
    }))
}

/// Gives a service the configuration and the commands of Mix's release, and tells whether it is one.
pub(crate) fn configure_service(
    reader: &mut Reader,
    layout: &mut Layout,
    launch: &mut Launch,
) -> bool {
    let Some(settings) = layout.config.get("elixir").cloned() else { return false };
    add_configuration(reader, layout, &settings, Some(&launch.name));
    add_modules(reader, layout, &[RELEASE], Vec::new());
    launch.arguments = MIX_RELEASE.into();
    true
}

/// Refuses what a release's start script would do, and a service cannot.
pub(crate) fn refuse_scripts(reader: &Reader, layout: &Layout) {
    let files = layout.config.get("elixir").map_or(&[][..], |it| listed(it, "unsupported"));
    for name in files.iter().filter_map(Term::to_text) {
        let why =
            "it is for the start script of Mix's release, which a built program does not have";
        let cure = "Give the same in ERL_FLAGS and in the environment";
        reader.refuse("rel", &layout.folder.join(name), why, cure);
    }
}

fn add_configuration(
    reader: &mut Reader,
    layout: &mut Layout,
    settings: &Term,
    service: Option<&Atom>,
) {
    let list = |key| Term::list(listed(settings, key).to_vec());
    let of_release =
        service.and_then(|name| settings.property("release_providers")?.property(name));
    let macros = vec![
        ("CONFIGURATION", list("configuration")),
        ("PROVIDERS", of_release.cloned().unwrap_or_else(|| list("providers"))),
        // An escript does not check it.
        ("COMPILE_ENV", service.map_or(Term::Nil, |_| list("compile_env"))),
    ];
    add_modules(reader, layout, &[CONFIGURE], macros);
}

/// The module that is `wanted`, which may be named as in Elixir, or else the one in the `settings`.
fn main_module(settings: &Term, wanted: Option<&Atom>) -> Option<Atom> {
    let Some(wanted) = wanted else { return settings.property("main")?.as_atom().cloned() };
    let is_alias = wanted.starts_with(char::is_uppercase) && !wanted.starts_with("Elixir.");
    Some(if is_alias { format!("Elixir.{wanted}").into() } else { wanted.clone() })
}

fn without_main(sources: Sources, is_mix: bool) -> Error {
    let first = sources.inputs.first().map(|input| input.display().to_string());
    Error::Input(match is_mix {
        true => "the project has no `:escript` and no release. Name a module with `main/1` with \
                 `--main`, or an application with `--app`."
            .into(),
        false => format!(
            "no module is named after `{}` and has `main/1`, which is where a program starts. \
             Define it, or name a module with `--main`.",
            first.unwrap_or_default()
        ),
    })
}
