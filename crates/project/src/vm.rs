//! Asking a VM of the installed OTP, for the steps of a build that are Erlang programs.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use erlcast_syntax::{abstract_format, parse_text};
use erlcast_term::{Term, etf};

use crate::{Otp, private};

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

/// Calls `main(Folder)` of the module `source`, which must read the file `request` in that folder,
/// write the file `reply`, and halt. Returns the reply. Unwinding from `poll` ends the VM, so that
/// an editor need not wait for an answer about old text.
pub fn ask(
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
    erl.env("ERLCAST_REQUEST", std::path::absolute(folder.path())?);
    let log = fs::File::create(folder.path().join("log"))?;
    erl.env("ERL_CRASH_DUMP_SECONDS", "0").stdin(Stdio::null());
    let mut vm = Running(erl.stdout(log.try_clone()?).stderr(log).spawn()?);
    let status = loop {
        if let Some(status) = vm.0.try_wait()? {
            break status;
        }
        poll();
        std::thread::sleep(POLL);
    };
    fs::read(folder.path().join("reply")).map_err(|_| {
        let said = fs::read(folder.path().join("log")).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        io::Error::other(format!("`erl` gave no answer ({status}) {}", said.trim()))
    })
}

/// The forms of a runner, in the external format.
fn abstract_code(source: &str) -> Vec<u8> {
    let forms = abstract_format::to_terms(&parse_text(source).module);
    etf::encode(&Term::list(forms.expect("the runners are well formed")))
}

/// A process that does not outlast this value.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
