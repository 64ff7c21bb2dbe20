//! Child programs.
//!
//! A child leads a process group of its own, so Ctrl-C does not reach it. One that cannot be started
//! is an error, as OTP has it on Windows.

use std::ffi::{CStr, OsString};
use std::io::{self, ErrorKind};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};

use windows_sys::Win32::Foundation::{CloseHandle, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::descriptor::Descriptor;
use super::environment::text;
use crate::sys::child::{Program, Started, Wiring};
use crate::sys::files::{invalid, unsupported};

/// Whether a port that only reads lets a write of nothing pass. `os:cmd` makes one.
pub(crate) const IGNORES_EMPTY_WRITES: bool = true;

/// What is tried in turn after a name that has no extension.
const EXTENSIONS: [&str; 4] = ["exe", "com", "bat", "cmd"];
const UNKNOWN_STATUS: i32 = 255;
/// How many milliseconds a child may take from closing its files to having ended.
const TIME_TO_END: u32 = 10;

/// A child that nobody has waited for.
pub(crate) struct Child(process::Child);

pub(crate) fn start(program: Program, wiring: Wiring) -> io::Result<Started> {
    // Only the three standard streams can be handed to a child by their numbers.
    if !wiring.uses_stdio {
        return Err(unsupported());
    }
    let mut command = command(&program)?;
    let (mut reader, mut writer) = (None, None);
    if wiring.writes {
        let (input, near) = io::pipe()?;
        command.stdin(input);
        writer = Some(Descriptor::writing(near)?);
    } else {
        command.stdin(Stdio::null());
    }
    if wiring.reads {
        let (near, output) = io::pipe()?;
        if wiring.merges_stderr {
            command.stderr(output.try_clone()?);
        }
        command.stdout(output);
        reader = Some(Descriptor::reading(near)?);
    }
    Ok(Started { child: Child(command.spawn()?), reader, writer })
}

fn command(program: &Program) -> io::Result<Command> {
    let own = |bytes: &CStr| text(bytes.to_bytes().to_vec());
    let variables: Vec<_> =
        program.environment.iter().filter_map(|it| assignment(it.to_bytes())).collect();
    let mut command;
    if let Some((name, arguments)) = program.arguments.split_first() {
        // The name that a program sees is the first word of its command line, which names its file.
        if *name != program.path {
            return Err(unsupported());
        }
        command = Command::new(executable(own(&program.path).as_ref())?);
        command.args(arguments.iter().map(|argument| own(argument)));
    } else {
        let (name, rest) = first_word(program.path.to_bytes());
        command = Command::new(search(text(name.into()).as_ref(), &variables)?);
        if !rest.is_empty() {
            command.raw_arg(text(rest.into()));
        }
    }
    if let Some(folder) = &program.folder {
        command.current_dir(std::path::absolute(own(folder))?);
    }
    command.env_clear().envs(variables).creation_flags(CREATE_NEW_PROCESS_GROUP);
    Ok(command)
}

/// The name and the value in `NAME=value`. The system's own variables have names that start with `=`.
fn assignment(bytes: &[u8]) -> Option<(OsString, OsString)> {
    let at = 1 + bytes.get(1..)?.iter().position(|&byte| byte == b'=')?;
    Some((text(bytes[..at].into()), text(bytes[at + 1..].into())))
}

/// The program of a command line, without its quotes, and the rest.
fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii_start();
    let (line, end) = line.strip_prefix(b"\"").map_or((line, b' '), |quoted| (quoted, b'"'));
    let mut parts = line.splitn(2, |&byte| byte == end);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default().trim_ascii_start())
}

/// Looks for a bare name in the current folder, and then on the `PATH` among `variables`.
fn search(name: &Path, variables: &[(OsString, OsString)]) -> io::Result<PathBuf> {
    if name.as_os_str().is_empty() {
        return Err(invalid());
    }
    let here = executable(name);
    if here.is_ok() || name.components().count() > 1 {
        return here;
    }
    let lists = variables.iter().filter(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let mut folders = lists.flat_map(|(_, list)| std::env::split_paths(list));
    // Rust's library goes on to the system's folders.
    Ok(folders.find_map(|folder| executable(&folder.join(name)).ok()).unwrap_or(name.into()))
}

/// The whole path of the file that `path` names, with backslashes: `cmd.exe` takes a slash in its
/// own name for an option.
fn executable(path: &Path) -> io::Result<PathBuf> {
    let given = path.extension().map(|_| path.to_owned());
    let mut paths = given.into_iter().chain(EXTENSIONS.map(|it| path.with_added_extension(it)));
    match paths.find(|path| path.is_file()) {
        Some(path) => std::path::absolute(path),
        None if path.exists() => Err(ErrorKind::PermissionDenied.into()),
        None => Err(ErrorKind::NotFound.into()),
    }
}

/// Whether the child with this id has ended, or is about to.
pub(crate) fn is_ending(id: u32) -> bool {
    // SAFETY: the handle is used only if there is one, and is then closed.
    unsafe {
        let process = OpenProcess(PROCESS_SYNCHRONIZE, 0, id);
        if process.is_null() {
            return true;
        }
        let has_ended = WaitForSingleObject(process, TIME_TO_END) != WAIT_TIMEOUT;
        CloseHandle(process);
        has_ended
    }
}

impl Child {
    pub(crate) fn id(&self) -> u32 {
        self.0.id()
    }

    /// Has a thread call `tell` with its status.
    pub(crate) fn when_ended(mut self, tell: impl FnOnce(i32) + Send + 'static) -> io::Result<()> {
        crate::sys::background("child", move || {
            tell(self.0.wait().ok().and_then(|status| status.code()).unwrap_or(UNKNOWN_STATUS));
        })
    }
}
