//! Asking a VM of the installed OTP, for the steps of a build that are Erlang programs.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::Otp;

/// Compiles the module `source` and calls its `main(Folder)`, which must read the file `request`
/// in that folder, write the file `reply`, and halt. Returns the reply.
pub(crate) fn ask(
    otp: &Otp,
    source: &str,
    code_path: &[PathBuf],
    request: &[u8],
) -> io::Result<Vec<u8>> {
    const START: &str = "Folder = os:getenv(\"ERLCAST_REQUEST\"), \
        {ok, M, Beam} = compile:noenv_file(filename:join(Folder, runner), [binary, no_error_module_mismatch]), \
        code:load_binary(M, \"\", Beam), M:main(Folder)";

    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("runner.erl"), source)?;
    fs::write(folder.path().join("request"), request)?;
    let mut erl = Command::new(otp.erl());
    erl.args(["+S1", "+sbwt", "none", "-noinput", "-boot", "no_dot_erlang", "-eval", START]);
    for folder in code_path.iter().rev() {
        erl.arg("-pa").arg(std::path::absolute(folder)?);
    }
    erl.env("ERLCAST_REQUEST", std::path::absolute(folder.path())?);
    let output = erl.env("ERL_CRASH_DUMP_SECONDS", "0").stdin(Stdio::null()).output()?;
    fs::read(folder.path().join("reply")).map_err(|_| {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        io::Error::other(format!("`erl` gave no answer ({}) {}", output.status, said.trim()))
    })
}
