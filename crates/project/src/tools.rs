//! The steps of reading a project that need OTP itself: yecc, leex, scripts and `re`.

use std::path::Path;

use erlcast_term::{Term, etf};

use crate::reader::{Reader, extension};
use crate::{Error, vm};

/// The module that the VM runs. Its comment has the forms of the requests.
const RUNNER: &str = include_str!("../erlang/erlcast_tools.erl");

/// The module that yecc or leex makes of the file `grammar`.
pub(crate) fn generate(
    reader: &Reader,
    grammar: &Path,
    prologue: Option<&Path>,
    options: Vec<Term>,
) -> Result<Vec<u8>, Error> {
    let tool = if extension(grammar) == "yrl" { "yecc" } else { "leex" };
    let prologue_option = prologue.map(|it| Term::tuple([Term::atom("includefile"), text(it)]));
    let options = Term::list(prologue_option.into_iter().chain(options));
    let request = Term::tuple([Term::atom(tool), text(grammar), options]);
    let [grammar, prologue] =
        [Some(grammar), prologue].map(|path| reader.bytes(path?)).map(Option::unwrap_or_default);
    let module = ask(reader, &request, Some(&[&grammar, &prologue]))?;
    Ok(module.as_binary().unwrap_or_default().to_vec())
}

/// The value of the script at `path`, in which `CONFIG` is `config`.
pub(crate) fn evaluate(reader: &Reader, path: &Path, config: Term) -> Result<Term, Error> {
    let script = reader.bytes(path).unwrap_or_default();
    let mentions = |word: &&str| memchr::memmem::find(&script, word.as_bytes()).is_some();
    let looks_outside = ["os:", "file:", "filelib:", "open_port"].iter().any(mentions);
    let path = std::path::absolute(path).map_err(Error::io("read", path))?;
    let request = Term::tuple([Term::atom("script"), text(&path), config]);
    ask(reader, &request, (!looks_outside).then_some(&[&script]))
}

/// Which of the regular expressions of `platform_define` match this machine and release.
pub(crate) fn match_platform(reader: &Reader, patterns: Vec<Term>) -> Result<Vec<bool>, Error> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let request = Term::tuple([Term::atom("platform"), Term::list(patterns)]);
    let answers = ask(reader, &request, Some(&[]))?;
    Ok(answers.as_list().unwrap_or_default().iter().map(|it| it.is_atom("true")).collect())
}

/// The answer to `request`. It is cached if `inputs` covers all else that it depends on.
fn ask(reader: &Reader, request: &Term, inputs: Option<&[&[u8]]>) -> Result<Term, Error> {
    let host = reader.host;
    let otp = host.otp().ok_or_else(|| Error::Setup("this project needs OTP".into()))?;
    let request = etf::encode(request);
    let root = otp.root().as_os_str().as_encoded_bytes();
    let question = [RUNNER.as_bytes(), root, otp.version().as_bytes(), &request];
    let key = inputs.map(|inputs| [&question, inputs].concat());
    if let Some(answer) = key.as_ref().and_then(|key| etf::decode(&host.recall(key)?).ok()) {
        return Ok(answer);
    }
    let reply = vm::ask(&|| host.poll(), otp, RUNNER, &[], &request);
    let reply = reply.map_err(Error::io("run", &otp.erl()))?;
    let reply = etf::decode(&reply).map_err(|it| Error::Input(it.to_string()))?;
    match reply.as_tuple() {
        Some([tag, answer]) if tag.is_atom("ok") => {
            key.map_or(Ok(()), |key| host.remember(&key, &etf::encode(answer)))?;
            Ok(answer.clone())
        }
        Some([_, why]) => Err(Error::Input(why.to_text().unwrap_or_else(|| why.to_string()))),
        _ => Err(Error::Setup(format!("`erl` answered {reply}"))),
    }
}

fn text(path: &Path) -> Term {
    Term::string(&path.to_string_lossy())
}
