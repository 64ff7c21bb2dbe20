//! rebar3, which answers through a command that erlcast adds to it.

use std::io::{self, IsTerminal};

use erlcast_term::Term;

use super::plain::Plain;
use super::{Purpose, Query, Session, Tool, atoms};
use crate::Error;
use crate::config::pair;
use crate::description::{Description, listed};
use crate::reader::{Reader, consult};

/// The command. Its comment says how it gets into rebar3.
const PROVIDER: &str = include_str!("../../erlang/erlcast_rebar3.erl");
/// Its part for releases.
const RELX: &str = include_str!("../../erlang/erlcast_relx.erl");

/// What rebar3 takes for the project's `rebar.config.script`.
const LOADER: &str = r#"
    Folder = filename:dirname(SCRIPT),
    [begin
         Source = filename:join(Folder, Module),
         {ok, _, Beam} = compile:noenv_file(Source, [binary, report_errors, no_copt, no_ssa_opt]),
         {module, _} = code:load_binary(Module, Source, Beam)
     end || Module <- [erlcast_rebar3, erlcast_relx]],
    erlcast_rebar3:start(Folder).
"#;

/// The variables that count before the command can see what is asked for.
const VARIABLES: [&str; 3] = ["ERL_COMPILER_OPTIONS", "ERL_LIBS", "REBAR_CONFIG"];

/// What rebar3 says of the project, if it can be asked.
pub(super) fn describe(
    reader: &mut Reader,
    query: Query,
    plain: &Plain,
) -> Result<Option<Description>, Error> {
    let Some(tool) = Tool::find(reader, "rebar3", query, plain.file()) else { return Ok(None) };
    let answer =
        tool.answer(reader, &[PROVIDER, RELX].concat(), |session| ask(session, query, "pre"))?;
    Ok(answer.map(|answer| Description::from_term(&answer, query.folder, plain.file())))
}

/// Has rebar3 run the `post` hooks of `eunit` and `ct`.
pub(crate) fn finish_tests(reader: &Reader, query: Query) -> Result<(), Error> {
    let file = query.folder.join("rebar.config");
    let Some(tool) = Tool::find(reader, "rebar3", query, &file) else { return Ok(()) };
    let folder = query.folder.canonicalize().map_err(Error::io("read", query.folder))?;
    tool.ask(reader, &folder, |session| ask(session, query, "post"))?;
    Ok(())
}

/// The commands whose hooks belong to `purpose`, besides those of `compile`.
pub(super) fn steps(purpose: Purpose) -> &'static [&'static str] {
    match purpose {
        Purpose::Program => &["escriptize"],
        Purpose::Release => &["release"],
        Purpose::Tests => &["eunit", "ct"],
        Purpose::Shell | Purpose::Editor => &[],
    }
}

/// Runs the command, with the hooks that come at this `stage` of the steps.
fn ask(session: &Session, query: Query, stage: &str) -> Result<Term, Error> {
    let question = [
        pair("tests", Term::boolean(query.purpose.has_tests())),
        pair("editor", Term::boolean(query.purpose == Purpose::Editor)),
        pair("steps", Term::list(steps(query.purpose).iter().copied().map(Term::atom))),
        pair("platform", query.platform()),
        pair("stage", Term::atom(stage)),
        pair("release", atoms(query.release)),
        pair("ignored", atoms(query.sources.ignored)),
    ];
    session.write("question", &question.map(|term| format!("{term}.\n")).concat())?;
    session.write("erlcast_rebar3.erl", PROVIDER)?;
    session.write("erlcast_relx.erl", RELX)?;
    session.write("rebar.config.script", LOADER)?;

    let host = session.reader.host;
    let mut rebar3 = session.command();
    rebar3.env("REBAR_CONFIG", session.scratch.join("rebar.config"));
    rebar3.env("ERLCAST_REBAR_CONFIG", host.variable("REBAR_CONFIG").unwrap_or_default());
    let is_plain = host.variable("NO_COLOR").is_some_and(|value| !value.is_empty());
    if is_plain || query.purpose == Purpose::Editor || !io::stderr().is_terminal() {
        rebar3.env("REBAR_COLOR", "none");
    }
    if !query.sources.profiles.is_empty() {
        rebar3.arg("as").arg(query.sources.profiles.join(","));
    }
    session.run(rebar3.arg("erlcast"))?;

    let path = session.scratch.join("answer");
    let text = std::fs::read(&path).map_err(|_| session.failure())?;
    let answer = consult(&path, &text)?.pop().ok_or_else(|| session.failure())?;
    let variables = VARIABLES.map(|name| pair("variable", Term::string(name)));
    let inputs = Term::list(listed(&answer, "inputs").iter().cloned().chain(variables));
    // The first pair with a key is the one that counts.
    let rest = answer.as_list().unwrap_or_default().iter().cloned();
    Ok(Term::list([pair("inputs", inputs)].into_iter().chain(rest)))
}
