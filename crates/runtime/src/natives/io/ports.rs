//! What `erlcast_port` needs to open a port and to serve it.

use std::collections::BTreeMap;
use std::ffi::CString;

use super::files::unpack::with_places;
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::flow::BusyLimits;
use crate::io::ports::output::Outgoing;
use crate::io::ports::pipe::{Framing, Pipe};
use crate::io::ports::{self, Driver, Port, Reason, tagged};
use crate::sys::child::{Program, Wiring};
use crate::sys::environment::{self, VARIABLES};
use crate::sys::lock;
use crate::vm::kernel;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::tracing::monitor;

natives! {
    leaf "erlang":"ports"/0 => all;
    leaf "erlang":"port_get_data"/1 => get_data;
    leaf "erlang":"port_set_data"/2 => set_data;
    leaf "erlcast":"port_open"/5 => open;
    leaf "erlcast":"port_write"/2 => write;
    leaf "erlcast":"port_congestion"/2 => congestion;
    leaf "erlcast":"port_catch_up"/0 => catch_up;
    leaf "erlcast":"port_leave"/0 => leave;
    leaf "erlcast":"port_set_owner"/2 => set_owner;
    leaf "erlcast":"port_facts"/1 => facts;
}

/// What starting a program costs, in reductions.
const SPAWN_COST: usize = 2000;

fn all(p: &Process) -> Outcome<'_> {
    kernel::look_around(p);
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
    let queue_limits = busy_limits(flags, atom!(busy_limits_port)).unwrap_or_default();
    // Without a limit on the queue, OTP has none on the mailbox unless one is asked for.
    let is_unlimited = queue_limits.high == BusyLimits::NONE.high;
    let mailbox_default = if is_unlimited { BusyLimits::NONE } else { BusyLimits::default() };
    let mailbox_limits = busy_limits(flags, atom!(busy_limits_msgq)).unwrap_or(mailbox_default);
    let name = name.as_bytes().or_badarg()?.into_owned();

    let joined = match *far_end.as_tuple().or_badarg()? {
        [] => Ok(()),
        [input, output] => {
            pipe.borrow(input.as_int().or_badarg()?, output.as_int().or_badarg()?, wiring)
        }
        [path, arguments, environment, folder] => {
            p.spend(SPAWN_COST);
            pipe.reports_status = has(atom!(exit_status));
            let program = program(path, arguments, environment, folder).or_badarg()?;
            with_carried_files(program).and_then(|program| pipe.spawn(program, wiring))
        }
        _ => return Err(Error::Badarg),
    };
    let start = |port: &mut Port, pipe: &mut Pipe| -> Result<(), Reason> {
        port.flow.queue_limits = queue_limits;
        port.flow.mailbox_limits = mailbox_limits;
        pipe.start(port).map_err(reason).inspect_err(|_| port.close(atom!(normal)))
    };
    let opened = joined.map_err(reason).and_then(|()| {
        let id = ports::open(server, p.pid(), name, pipe)?;
        ports::with_driver(id, start).transpose().map(|_| id)
    });
    Ok(tagged(p, opened))
}

/// The first `{Key, {Low, High}}` or `{Key, disabled}` among `flags`.
fn busy_limits(flags: Term<'_>, key: Term<'_>) -> Option<BusyLimits> {
    let [_, value] = flags.items().filter_map(Term::as_array).find(|&[name, _]| name == key)?;
    let Some([low, high]) = value.as_array() else { return Some(BusyLimits::NONE) };
    let high: usize = high.as_int()?;
    Some(BusyLimits { high, low: high.min(low.as_int()?) })
}

/// `changes` has `{Name, Value}` or `{Name, false}` for each variable that is not as it is here.
fn program(
    path: Term<'_>,
    arguments: Term<'_>,
    changes: Term<'_>,
    folder: Term<'_>,
) -> Option<Program> {
    let text = |term: Term<'_>| CString::new(term.as_bytes()?).ok();
    let mut variables: BTreeMap<_, _> = lock(&VARIABLES)
        .iter()
        .map(|(name, value)| (name.as_encoded_bytes().to_vec(), value.as_encoded_bytes().to_vec()))
        .collect();
    for change in changes.items() {
        let [name, value] = change.as_array()?;
        let name = environment::spelling(environment::text(name.as_bytes()?.into_owned()));
        let name = name.into_encoded_bytes();
        match value.as_bytes() {
            Some(value) => variables.insert(name, value.into_owned()),
            None => variables.remove(&name),
        };
    }
    let assignment = |(name, value)| CString::new([name, value].join(&b'=')).ok();
    Some(Program {
        path: text(path)?,
        arguments: arguments.items().map(text).collect::<Option<_>>()?,
        environment: variables.into_iter().filter_map(assignment).collect(),
        folder: text(folder).filter(|folder| !folder.is_empty()),
    })
}

/// Gives a program the places on the disk for the carried files that it is, or is told of.
fn with_carried_files(mut program: Program) -> std::io::Result<Program> {
    let Program { path, arguments, environment, folder } = &mut program;
    for text in [path].into_iter().chain(arguments).chain(environment).chain(folder) {
        *text = CString::new(with_places(std::mem::take(text).into_bytes())?)?;
    }
    Ok(program)
}

fn write<'a>(p: &'a Process, port: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let Some(data) = Outgoing::new(p, data) else { return Ok(Term::bool(false)) };
    let write = |port: &mut Port, driver: &mut dyn Driver| {
        if let Err(why) = driver.command(port, data) {
            port.close(why);
        }
    };
    Ok(Term::bool(ports::with(port, write).is_some()))
}

fn congestion<'a>(p: &'a Process, port: Term<'a>, waits: Term<'a>) -> Outcome<'a> {
    let answer = ports::with(port, |port, _| match port.flow.is_busy() {
        true if waits == atom!(true) => {
            monitor::notice_busy(p, port.id, false);
            port.flow.wait(p)
        }
        is_busy => Term::bool(is_busy),
    });
    Ok(answer.unwrap_or(Term::bool(false)))
}

fn catch_up(p: &Process) -> Outcome<'_> {
    ports::with(p.pid(), |port, _| port.flow.catch_up());
    Ok(atom!(ok))
}

fn leave(p: &Process) -> Outcome<'_> {
    ports::with(p.pid(), |port, _| port.is_leaving = true);
    Ok(atom!(ok))
}

fn set_owner<'a>(_: &'a Process, port: Term<'a>, owner: Term<'a>) -> Outcome<'a> {
    let owner = Term::pid(owner.as_pid().or_badarg()?);
    Ok(Term::bool(ports::with(port, |port, _| port.owner = owner).is_some()))
}

fn facts<'a>(p: &'a Process, port: Term<'a>) -> Outcome<'a> {
    let facts = ports::with(port, |port, driver| {
        p.map([
            (atom!(name), ports::data(p, &port.name, false)),
            (atom!(id), p.int(port.id.port_id().unwrap_or_default())),
            (atom!(connected), port.owner),
            (atom!(input), p.int(port.bytes_in)),
            (atom!(output), p.int(port.bytes_out)),
            (atom!(os_pid), port.os_pid.map_or(atom!(undefined), |pid| p.int(pid))),
            (atom!(queue_size), p.int(driver.queued())),
        ])
    });
    Ok(facts.unwrap_or(atom!(undefined)))
}
