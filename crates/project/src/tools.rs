//! The steps of reading a project that need OTP itself: yecc, leex and `re`.

use std::path::Path;

use erlcast_term::Term;

use crate::Error;
use crate::reader::{Reader, extension};
use crate::vm::{self, Question};

/// The module that the VM runs. Its comment has the forms of the requests.
const RUNNER: &str = include_str!("../erlang/erlcast_tools.erl");

/// The module that yecc or leex makes of the file `grammar`.
pub(crate) fn generate(
    reader: &Reader,
    grammar: &Path,
    prologue: Option<&Path>,
    options: Vec<Term>,
) -> Result<Vec<u8>, Error> {
    // Its options can name any file to write.
    if !reader.host.may_run(grammar) {
        return Ok(Vec::new());
    }
    let tool = if extension(grammar) == "yrl" { "yecc" } else { "leex" };
    let prologue_option = prologue.map(|it| Term::tuple([Term::atom("includefile"), text(it)]));
    let options = Term::list(prologue_option.into_iter().chain(options));
    let request = Term::tuple([Term::atom(tool), text(grammar), options]);
    let [grammar, prologue] =
        [Some(grammar), prologue].map(|path| reader.bytes(path?)).map(Option::unwrap_or_default);
    let module = ask(reader, request, &[&grammar, &prologue])?;
    Ok(module.as_binary().unwrap_or_default().to_vec())
}

/// Which of the regular expressions of `platform_define` match this release on `machine`.
pub(crate) fn match_platform(
    reader: &Reader,
    machine: Term,
    patterns: Vec<Term>,
) -> Result<Vec<bool>, Error> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let request = Term::tuple([Term::atom("platform"), machine, Term::list(patterns)]);
    let answers = ask(reader, request, &[])?;
    Ok(answers.as_list().unwrap_or_default().iter().map(|it| it.is_atom("true")).collect())
}

/// The answer to `request`, for which the runner reads files that hold `inputs`.
fn ask(reader: &Reader, request: Term, inputs: &[&[u8]]) -> Result<Term, Error> {
    let question = Question { runner: RUNNER, request, inputs, code_path: &[] };
    let answer = vm::ask(reader.host, &question)?.value;
    match answer.as_tuple() {
        Some([tag, value]) if tag.is_atom("ok") => Ok(value.clone()),
        Some([_, why]) => Err(Error::Input(why.to_text().unwrap_or_else(|| why.to_string()))),
        _ => Err(Error::Setup(format!("`erl` answered {answer}"))),
    }
}

fn text(path: &Path) -> Term {
    Term::string(&path.to_string_lossy())
}
