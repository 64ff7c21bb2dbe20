//! Mix, which compiles the whole project, and answers through a task that erlcast adds to it.

use erlcast_term::{Term, etf};

use super::{Purpose, Query, Session, Tool};
use crate::description::Description;
use crate::reader::Reader;
use crate::{Elixir, Error};

const TASK: &str = include_str!("../../elixir/describe.exs");

/// What Mix says of the project, once it has compiled it.
pub(super) fn describe(
    reader: &mut Reader,
    mut query: Query,
    elixir: &Elixir,
) -> Result<Description, Error> {
    // One answer has both the escript and the releases.
    if query.purpose == Purpose::Release {
        query.purpose = Purpose::Program;
    }
    let file = query.folder.join("mix.exs");
    let configuration = reader.bytes(&file).unwrap_or_default();
    let tool = Tool { name: "mix", program: elixir.program("elixir"), configuration, query };
    let answer = tool.answer(reader, TASK, |session| ask(session, query, elixir))?;
    Ok(Description::from_term(&answer.unwrap_or(Term::Nil), query.folder, &file))
}

fn ask(session: &Session, query: Query, elixir: &Elixir) -> Result<Term, Error> {
    let answer = session.scratch.join("answer");
    let mut mix = session.command();
    mix.arg("-r").arg(session.write("describe.exs", TASK)?).arg(elixir.program("mix"));
    mix.arg("erlcast.describe").arg(&answer);
    mix.arg(if query.purpose == Purpose::Program { "program" } else { "tool" });
    match query.sources.profiles {
        [profile] => _ = mix.env("MIX_ENV", profile.as_str()),
        [] if query.purpose.has_tests() && session.reader.host.variable("MIX_ENV").is_none() => {
            mix.env("MIX_ENV", "test");
        }
        [] => {}
        _ => {
            return Err(Error::Input(
                "Mix has one environment at a time: give one `--profile`".into(),
            ));
        }
    }
    session.run(&mut mix)?;

    let bytes = std::fs::read(&answer).map_err(|_| session.failure())?;
    etf::decode(&bytes).map_err(|why| {
        Error::Input(format!("the project's settings have a value that cannot be built in: {why}"))
    })
}
