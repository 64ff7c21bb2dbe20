//! Asking a VM of the installed OTP, for the steps of a build that are Erlang programs.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, io};

use erlcast_syntax::{abstract_format, parse_text};
use erlcast_term::{Atom, Term, etf};

use crate::{Error, Host, Otp, private};

/// What each runner includes. Its comment has the form of the reply.
const COMMON: &str = include_str!("../erlang/erlcast_vm.hrl");

/// The variables that change how a VM starts.
const VARIABLES: [&str; 4] = ["ERL_AFLAGS", "ERL_FLAGS", "ERL_LIBS", "ERL_ZFLAGS"];

/// How often a query that waits for the VM looks whether it has been cancelled.
const POLL: Duration = Duration::from_millis(2);

/// The least VM that can load code, since it starts sooner.
const FLAGS: &str = "+S1 +SDcpu1 +SDio1 +sbwt none +sbwtdcpu none +sbwtdio none +P32768 +Q1024 \
    -mode minimal -noinput -nouser -boot no_dot_erlang";

/// Interprets the runner, which takes less time than loading OTP's compiler would. What it prints
/// goes to the simpler io server.
const START: &str = r#"
    Forward = fun Forward() -> receive Request -> standard_error ! Request, Forward() end end,
    register(user, spawn(Forward)),
    group_leader(whereis(user), self()),
    code:del_path("."),
    ok = file:set_cwd(os:getenv("ERLCAST_FOLDER")),
    Folder = os:getenv("ERLCAST_REQUEST"),
    {ok, Runner} = file:read_file(filename:join(Folder, "runner")),
    Forms = binary_to_term(Runner),
    Functions = #{{F, A} => {'fun', At, {clauses, Clauses}} || {function, At, F, A, Clauses} <- Forms},
    Call = fun Call(Name, Arguments) ->
        Function = map_get({Name, length(Arguments)}, Functions),
        {value, Fun, _} = erl_eval:expr(Function, #{}, {value, Call}),
        apply(Fun, Arguments)
    end,
    Call(main, [Folder])"#;

/// Work for a VM.
pub(crate) struct Question<'a> {
    /// The source of the module whose `answer/2` does it.
    pub(crate) runner: &'a str,
    pub(crate) request: Term,
    /// The contents of the files that the runner itself reads.
    pub(crate) inputs: &'a [&'a [u8]],
    pub(crate) code_path: &'a [PathBuf],
}

/// What a VM has answered.
#[derive(Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The answer.
    pub value: Term,
    /// Whether it follows from the question alone. It does not once the user's code has looked at
    /// anything outside, such as a file, a variable or the clock.
    pub is_repeatable: bool,
    /// The modules that the user's code asked for, and was not given.
    pub modules: Vec<Atom>,
}

/// The answer to `question`, from the host if it remembers one. Only a repeatable one is remembered.
pub(crate) fn ask(host: &dyn Host, question: &Question) -> Result<Answer, Error> {
    let otp = host.otp().ok_or_else(|| Error::Setup("this project needs OTP".into()))?;
    let request = etf::encode(&question.request);
    let setup = (otp.root(), otp.version(), VARIABLES.map(|name| host.variable(name)));
    let setup = format!("{setup:?} {:?}", question.code_path);
    let texts = [START, COMMON, question.runner, &setup].map(str::as_bytes);
    let key = [&texts, &[&*request][..], question.inputs].concat();
    if let Some(value) = host.recall(&key).and_then(|bytes| etf::decode(&bytes).ok()) {
        return Ok(Answer { value, is_repeatable: true, modules: Vec::new() });
    }

    let _span = tracing::debug_span!("vm").entered();
    let reply = run(&|| host.poll(), otp, question.runner, question.code_path, &request);
    let reply = reply.map_err(Error::io("run", &otp.erl()))?;
    let reply = etf::decode(&reply).map_err(|why| Error::Input(why.to_string()))?;
    let Some([value, seen]) = reply.as_tuple() else {
        return Err(Error::Setup(format!("`erl` answered {reply}")));
    };
    tracing::debug!(%seen, "no answer in the cache: asked OTP, and will again unless `seen` is []");

    let seen = seen.as_list().unwrap_or_default();
    let mut modules = Vec::new();
    for pair in seen.iter().filter_map(Term::as_tuple) {
        match pair {
            [tag, Term::Atom(module)] if tag.is_atom("module") => modules.push(module.clone()),
            [_, name] => name.to_text().into_iter().for_each(|name| host.watch(name.as_ref())),
            _ => {}
        }
    }
    if seen.is_empty() {
        host.remember(&key, &etf::encode(value))?;
    }
    Ok(Answer { value: value.clone(), is_repeatable: seen.is_empty(), modules })
}

/// Calls `main(Folder)` of the module `source`, which must read the file `request` in that folder,
/// write the file `reply`, and halt. Returns the reply. Unwinding from `poll` ends the VM, so that
/// an editor need not wait for an answer about old text.
fn run(
    poll: &dyn Fn(),
    otp: &Otp,
    source: &str,
    code_path: &[PathBuf],
    request: &[u8],
) -> io::Result<Vec<u8>> {
    let folder = private::temporary_folder(&std::env::temp_dir())?;
    fs::write(folder.path().join("runner"), abstract_code(source))?;
    fs::write(folder.path().join("request"), request)?;
    let mut erl = Command::new(otp.erl());
    erl.args(FLAGS.split(' ')).args(["-eval", &START.replace('\n', "")]);
    for folder in code_path.iter().rev() {
        erl.arg("-pa").arg(std::path::absolute(folder)?);
    }
    // A VM looks for its boot file and for modules in its folder, so it starts in one of ours.
    erl.current_dir(folder.path()).env("ERLCAST_FOLDER", std::env::current_dir()?);
    erl.env("ERLCAST_REQUEST", std::path::absolute(folder.path())?);
    let log = fs::File::create(folder.path().join("log"))?;
    erl.env("ERL_CRASH_DUMP_SECONDS", "0").stdin(Stdio::null());
    let status = wait(erl.stdout(log.try_clone()?).stderr(log), poll)?;
    fs::read(folder.path().join("reply")).map_err(|_| {
        let said = fs::read(folder.path().join("log")).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        io::Error::other(format!("`erl` gave no answer ({status}) {}", said.trim()))
    })
}

/// Runs `command` to its end. Unwinding from `poll` ends it sooner.
pub(crate) fn wait(command: &mut Command, poll: &dyn Fn()) -> io::Result<ExitStatus> {
    let mut child = Running(command.spawn()?);
    loop {
        if let Some(status) = child.0.try_wait()? {
            return Ok(status);
        }
        poll();
        std::thread::sleep(POLL);
    }
}

/// The text of a runner, with what it includes.
pub(crate) fn with_common_part(source: &str) -> String {
    source.replace("-include(\"erlcast_vm.hrl\").", COMMON)
}

/// The forms of a runner, in the external format.
fn abstract_code(source: &str) -> Vec<u8> {
    let forms = abstract_format::to_terms(&parse_text(&with_common_part(source)).module);
    etf::encode(&Term::list(forms.expect("the runners are well formed")))
}

/// A process that does not outlast this value.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
