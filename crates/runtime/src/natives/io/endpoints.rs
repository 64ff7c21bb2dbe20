//! The NIFs of `prim_socket`, on which OTP's own `socket`, `gen_tcp_socket` and `gen_udp_socket` run.
//!
//! They answer as OTP's do where those have no SCTP.

pub(super) mod addresses;
mod info;
mod life;
mod options;
mod receive;
mod send;
mod send_file;
pub(super) mod shapes;

use std::io;
use std::sync::{Arc, MutexGuard};

use crate::heap::term::{Improper, Term};
use crate::io::endpoint::counters::Tally;
use crate::io::endpoint::waiting::Role;
use crate::io::endpoint::{self, Endpoint, File, Shared};
use crate::io::errno::reason;
use crate::io::ports::{Reason, tagged};
use crate::sys::lock;
use crate::sys::socket::Socket;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "prim_socket":"nif_cancel"/3 => |p, s, name, handle| answer(p, cancel(s, name, handle));
    leaf "prim_socket":"nif_bind"/3 => |_, _, _, _| unsupported();
    leaf "prim_socket":"nif_peeloff"/2 => |_, _, _| unsupported();
    leaf "prim_socket":"nif_socknames"/2 => |_, _, _| unsupported();
    leaf "prim_socket":"nif_peernames"/2 => |_, _, _| unsupported();
}

/// The ways in which a NIF says no.
enum Refusal {
    /// It gives `{error, Reason}`.
    Failed(Reason),
    /// It gives `{invalid, What}`, and `prim_socket` adds the argument.
    Invalid(Reason),
    /// It gives `{error, {invalid, What}}`.
    Misused(Reason),
    /// It raises `{invalid, What}`.
    Raised(Reason),
    /// It raises `{invalid, {What, Value}}`.
    RaisedAbout(Reason, Term<'static>),
    Unsupported,
    Badarg,
}

type Answer<'a> = Result<Term<'a>, Refusal>;

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        Refusal::Failed(reason(error))
    }
}

impl From<Error<'_>> for Refusal {
    fn from(_: Error<'_>) -> Refusal {
        Refusal::Badarg
    }
}

impl From<Improper> for Refusal {
    fn from(_: Improper) -> Refusal {
        Refusal::Badarg
    }
}

#[inline(never)]
fn answer<'a>(p: &'a Process, answer: Answer<'a>) -> Outcome<'a> {
    let invalid = |what| pair(p, atom!(invalid), what);
    match answer {
        Ok(term) => Ok(term),
        Err(Refusal::Failed(reason)) => Ok(pair(p, atom!(error), reason)),
        Err(Refusal::Invalid(what)) => Ok(invalid(what)),
        Err(Refusal::Misused(what)) => Ok(pair(p, atom!(error), invalid(what))),
        Err(Refusal::Raised(what)) => Err(Error::Reason(invalid(what))),
        Err(Refusal::RaisedAbout(what, value)) => Err(Error::Reason(invalid(pair(p, what, value)))),
        Err(Refusal::Unsupported) => unsupported(),
        Err(Refusal::Badarg) => Err(Error::Badarg),
    }
}

pub(super) fn unsupported<'a>() -> Outcome<'a> {
    Err(Error::Reason(atom!(notsup)))
}

#[inline(never)]
fn pair<'a>(p: &'a Process, tag: Term<'a>, value: Term<'a>) -> Term<'a> {
    p.tuple(&[tag, value])
}

#[inline(never)]
fn ok<'a>(p: &'a Process, value: Term<'a>) -> Answer<'a> {
    Ok(tagged(p, Ok(value)))
}

#[inline(never)]
fn int(term: Term<'_>) -> Result<i32, Refusal> {
    term.as_int().ok_or(Refusal::Badarg)
}

#[inline(never)]
fn locked(socket: Term<'_>) -> Result<MutexGuard<'_, Endpoint>, Refusal> {
    Ok(lock(socket.as_resource::<Shared>().or_badarg()?))
}

/// A socket that is open, and stays so while it is locked.
struct Open<'a> {
    /// It is dropped first, so that whoever closes the socket next holds the last copy.
    file: Arc<File>,
    endpoint: MutexGuard<'a, Endpoint>,
}

#[inline(never)]
fn opened(socket: Term<'_>) -> Result<Open<'_>, Refusal> {
    let endpoint = locked(socket)?;
    Ok(Open { file: endpoint.file().ok_or(Refusal::Failed(atom!(closed)))?, endpoint })
}

/// A call that may have to wait.
#[derive(Clone, Copy)]
struct Operation<'a> {
    p: &'a Process,
    role: Role,
    socket: Term<'a>,
    /// A reference, or `zero` for a read that must not wait.
    handle: Term<'a>,
}

/// How far an attempt has come, with the result of the NIF.
enum Progress<'a> {
    Done(Term<'a>),
    /// The caller will call again at once, and keeps its turn.
    Continuing(Term<'a>),
    /// The caller is to be told when the socket is ready.
    Waiting(Term<'a>),
}

type Attempt<'a> = Result<Progress<'a>, Refusal>;

impl<'a> Operation<'a> {
    /// Makes an attempt, if the caller has the turn or nobody does.
    #[inline(never)]
    fn run(self, attempt: &mut dyn FnMut(&mut Endpoint, &Socket) -> Attempt<'a>) -> Answer<'a> {
        let Open { file, endpoint } = &mut opened(self.socket)?;
        if let Some(result) = self.queue_up(endpoint)? {
            return Ok(result);
        }
        let pid = self.p.pid();
        match attempt(endpoint, &file.0) {
            Ok(Progress::Done(result)) => {
                endpoint.leave(self.role, pid);
                Ok(result)
            }
            Ok(Progress::Continuing(result)) => {
                self.enter(endpoint);
                Ok(result)
            }
            Ok(Progress::Waiting(result)) => {
                self.enter(endpoint);
                endpoint.wait(self.role, pid);
                Ok(result)
            }
            Err(Refusal::Failed(reason)) => {
                self.tally(endpoint).failures += 1;
                endpoint.fail(self.role, pid, reason);
                Err(Refusal::Failed(reason))
            }
            Err(refusal) => {
                endpoint.leave(self.role, pid);
                Err(refusal)
            }
        }
    }

    /// Gives the result of the NIF if another process has the turn.
    fn queue_up(self, endpoint: &mut Endpoint) -> Result<Option<Term<'a>>, Refusal> {
        if endpoint.count(self.role.rival()) != 0 {
            return Err(Refusal::Misused(atom!(state)));
        }
        match endpoint.place(self.role, self.p.pid()) {
            Some(0) => Ok(None),
            Some(_) => Err(Refusal::Raised(atom!(state))),
            None if endpoint.count(self.role) == 0 => Ok(None),
            None if !self.may_wait() => Ok(Some(atom!(timeout))),
            None => {
                self.enter(endpoint);
                endpoint.wait(self.role, self.p.pid());
                Ok(Some(atom!(select)))
            }
        }
    }

    fn may_wait(self) -> bool {
        self.handle != atom!(zero)
    }

    #[inline(never)]
    fn enter(self, endpoint: &mut Endpoint) {
        endpoint::watch(self.p);
        endpoint.enter(self.role, self.p.pid(), pair(self.p, self.socket, self.handle));
    }

    fn tally(self, endpoint: &mut Endpoint) -> &mut Tally {
        match self.role {
            Role::Reader => &mut endpoint.counters.read,
            Role::Acceptor => &mut endpoint.counters.accept,
            Role::Writer | Role::Connector => &mut endpoint.counters.write,
        }
    }

    /// Charges the caller for a system call that has moved this many bytes.
    fn spend(self, bytes: usize) {
        const BYTES_PER_REDUCTION: usize = 256;
        const REDUCTIONS_PER_CALL: usize = 40;
        self.p.spend(REDUCTIONS_PER_CALL + bytes / BYTES_PER_REDUCTION);
    }
}

fn cancel<'a>(socket: Term<'a>, operation: Term<'a>, handle: Term<'a>) -> Answer<'a> {
    let role = match operation.atom_name().or_badarg()? {
        "accept" => Role::Acceptor,
        "connect" => Role::Connector,
        "recv" | "recvfrom" | "recvmsg" | "recvmmsg" => Role::Reader,
        "send" | "sendto" | "sendmsg" | "sendmmsg" | "sendv" | "sendfile" => Role::Writer,
        _ => return Err(Refusal::Badarg),
    };
    Ok(match opened(socket)?.endpoint.cancel(role, handle) {
        Some(true) => atom!(ok),
        Some(false) => atom!(select_sent),
        None => atom!(not_found),
    })
}
