//! What `erlcast_port` needs to open a port and to serve it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::child::{self, Wiring};
use crate::io::ports::pipe::{Framing, Pipe};
use crate::io::ports::{self, Reason, tagged};
use crate::sys::environment::VARIABLES;
use crate::sys::lock;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"ports"/0 => all;
    leaf "erlang":"port_get_data"/1 => get_data;
    leaf "erlang":"port_set_data"/2 => set_data;
    leaf "erlcast":"port_open"/5 => open;
    leaf "erlcast":"port_write"/2 => write;
    leaf "erlcast":"port_congestion"/2 => congestion;
    leaf "erlcast":"port_set_owner"/2 => set_owner;
    leaf "erlcast":"port_facts"/1 => facts;
}

/// What starting a program costs, in reductions.
const SPAWN_COST: usize = 2000;

fn all(p: &Process) -> Outcome<'_> {
    Ok(p.list(ports::all()))
}

fn get_data<'a>(p: &'a Process, port: Term<'a>) -> Outcome<'a> {
    ports::with(port, |port, _| p.copy_fragment(&port.data)).or_badarg()
}

fn set_data<'a>(_: &'a Process, port: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    ports::with(port, |port, _| port.data = Fragment::new(data)).or_badarg()?;
    Ok(Term::bool(true))
}

fn open<'a>(
    p: &'a Process,
    server: Term<'a>,
    name: Term<'a>,
    far_end: Term<'a>,
    framing: Term<'a>,
    flags: Term<'a>,
) -> Outcome<'a> {
    let has = |flag| flags.items().any(|it| it == flag);
    let wiring = Wiring {
        reads: has(atom!(in)) || !has(atom!(out)),
        writes: has(atom!(out)) || !has(atom!(in)),
        uses_stdio: !has(atom!(nouse_stdio)),
        merges_stderr: has(atom!(stderr_to_stdout)),
    };
    let mut pipe = Pipe::default();
    (pipe.is_binary, pipe.reports_eof) = (has(atom!(binary)), has(atom!(eof)));
    pipe.framing = match framing.as_array() {
        Some([kind, size]) if kind == atom!(line) => Framing::Line(size.as_int().or_badarg()?),
        Some([_, size]) => Framing::Packet(size.as_int().or_badarg()?),
        None => Framing::Stream,
    };
    let child = match *far_end.as_tuple().or_badarg()? {
        [input, output] => {
            let files = [input.as_int().or_badarg()?, output.as_int().or_badarg()?];
            child::borrow(files, wiring, &mut pipe).map(|()| None)
        }
        [program, arguments, environment, folder] => {
            p.spend(SPAWN_COST);
            pipe.reports_status = has(atom!(exit_status));
            child::spawn(command(program, arguments, environment, folder)?, wiring, &mut pipe)
                .map(Some)
        }
        _ => return Err(Error::Badarg),
    };
    let name = name.as_bytes().or_badarg()?.into_owned();
    let opened = child.map_err(reason).and_then(|child| {
        let id = ports::open(server, p.pid(), name, pipe)?;
        let start = |port: &mut ports::Port, pipe: &mut Pipe| -> Result<(), Reason> {
            port.os_pid = child.as_ref().map(std::process::Child::id);
            let reaped = child.map_or(Ok(()), |child| child::reap(child, id));
            reaped
                .and_then(|()| pipe.start(port))
                .map_err(reason)
                .inspect_err(|_| port.close(atom!(normal)))
        };
        ports::with_driver(id, start).transpose().map(|_| id)
    });
    Ok(tagged(p, opened))
}

/// `arguments` start with the name that the program sees as its own.
fn command(
    program: Term<'_>,
    arguments: Term<'_>,
    environment: Term<'_>,
    folder: Term<'_>,
) -> Result<Command, Error<'static>> {
    let text = |term: Term<'_>| term.as_bytes().map(|it| OsString::from_vec(it.into_owned()));
    let folder = text(folder);
    if let Some(folder) = folder.as_deref().filter(|folder| !Path::new(folder).is_dir()) {
        return Ok(complaint(folder));
    }
    // A bare name is a file in the working folder, and not one to search the path for.
    let mut command = Command::new(Path::new(".").join(text(program).or_badarg()?));
    let (name, arguments) = arguments.as_cons().or_badarg()?;
    command.arg0(text(name).or_badarg()?);
    for argument in arguments.items() {
        command.arg(text(argument).or_badarg()?);
    }
    command.env_clear().envs(lock(&VARIABLES).iter());
    for variable in environment.items() {
        let [name, value] = variable.as_array().or_badarg()?;
        match (text(name).or_badarg()?, text(value)) {
            (name, Some(value)) => command.env(name, value),
            (name, None) => command.env_remove(name),
        };
    }
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    Ok(command)
}

/// In OTP, a missing folder is not an error of `open_port/2`: the child says so, and ends with 2.
fn complaint(folder: &OsStr) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"echo "spawn: Could not cd to $0" >&2; exit 2"#]).arg(folder);
    command
}

fn write<'a>(_: &'a Process, port: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let Some(bytes) = data.as_iodata() else { return Ok(Term::bool(false)) };
    let write = |port: &mut ports::Port, driver: &mut dyn ports::Driver| {
        driver.command(port, &bytes).unwrap_or_else(|why| port.close(why));
    };
    Ok(Term::bool(ports::with(port, write).is_some()))
}

fn congestion<'a>(p: &'a Process, port: Term<'a>, waits: Term<'a>) -> Outcome<'a> {
    let check = |_: &mut ports::Port, pipe: &mut Pipe| match waits.as_bool() {
        Some(true) => pipe.congestion(p),
        _ => Some(Term::bool(pipe.is_busy())),
    };
    Ok(ports::with_driver(port, check).flatten().unwrap_or(Term::bool(false)))
}

fn set_owner<'a>(_: &'a Process, port: Term<'a>, owner: Term<'a>) -> Outcome<'a> {
    let owner = Term::pid(owner.as_pid().or_badarg()?);
    Ok(Term::bool(ports::with(port, |port, _| port.owner = owner).is_some()))
}

fn facts<'a>(p: &'a Process, port: Term<'a>) -> Outcome<'a> {
    let facts = ports::with(port, |port, driver| {
        p.map([
            (atom!(name), ports::data(p, &port.name, false)),
            (atom!(id), p.int(port.id.as_port().unwrap_or_default())),
            (atom!(connected), port.owner),
            (atom!(input), p.int(port.bytes_in)),
            (atom!(output), p.int(port.bytes_out)),
            (atom!(os_pid), port.os_pid.map_or(atom!(undefined), |pid| p.int(pid))),
            (atom!(queue_size), p.int(driver.queued())),
        ])
    });
    Ok(facts.unwrap_or(atom!(undefined)))
}
