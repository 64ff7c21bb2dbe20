//! Reading.

use super::shapes::{self, Record};
use super::{Answer, Attempt, Operation, Progress, Refusal, addresses, answer, int, pair};
use crate::heap::term::Term;
use crate::io::endpoint::Endpoint;
use crate::io::endpoint::waiting::Role;
use crate::sys::socket::batch::{Incoming, MOST_PARTS, Room};
use crate::sys::socket::catalogue::MESSAGE_FLAGS;
use crate::vm::native::OrBadarg;
use crate::vm::process::Process;

natives! {
    leaf "prim_socket":"nif_recv"/4 => |p, s, size, flags, handle| {
        answer(p, receive(reader(p, s, handle), size, flags))
    };
    leaf "prim_socket":"nif_recvfrom"/4 => |p, s, size, flags, handle| {
        answer(p, receive_messages(reader(p, s, handle), Form::From, size, Term::small(0), flags))
    };
    leaf "prim_socket":"nif_recvmsg"/5 => |p, s, size, control, flags, handle| {
        answer(p, receive_messages(reader(p, s, handle), Form::One, size, control, flags))
    };
    leaf "prim_socket":"nif_recvmmsg"/6 => |p, s, most, size, control, flags, handle| {
        answer(p, receive_messages(reader(p, s, handle), Form::Many(most), size, control, flags))
    };
}

/// What a caller wants to be given.
#[derive(Clone, Copy)]
enum Form<'a> {
    /// `{Address, Bytes}`.
    From,
    /// The map of a message.
    One,
    /// A list of at most this many.
    Many(Term<'a>),
}

fn reader<'a>(p: &'a Process, socket: Term<'a>, handle: Term<'a>) -> Operation<'a> {
    Operation { p, role: Role::Reader, socket, handle }
}

/// A size, where 0 stands for the socket's own setting.
fn size_or(size: Term<'_>, default: usize) -> Result<usize, Refusal> {
    let size = size.as_int().or_badarg()?;
    Ok(if size == 0 { default } else { size })
}

fn receive<'a>(operation: Operation<'a>, size: Term<'a>, flags: Term<'a>) -> Answer<'a> {
    let (p, flags, has_size) = (operation.p, int(flags)?, size != Term::small(0));
    operation.run(&mut |endpoint, socket| {
        let (most, is_stream) =
            (size_or(size, endpoint.settings.read_size)?, endpoint.kind.is_stream());
        let rounds = std::mem::take(&mut endpoint.counters.read_rounds) + 1;
        endpoint.counters.read.tries += 1;
        let Some(bytes) = socket.receive_bytes(most, flags)? else { return blocked(operation) };
        if bytes.is_empty() && is_stream {
            return Err(Refusal::Failed(atom!(closed)));
        }
        operation.spend(bytes.len());
        let (binary, is_full, tally) =
            (p.binary(&bytes), bytes.len() == most, &mut endpoint.counters.read);

        if is_stream && has_size && !is_full {
            if !operation.may_wait() {
                tally.add_packet(bytes.len());
                return Ok(Progress::Done(pair(p, atom!(timeout), binary)));
            }
            tally.add_part(bytes.len());
            tally.end_packet();
            return Ok(Progress::Waiting(pair(p, atom!(select), binary)));
        }
        if is_stream && !has_size && is_full && rounds < endpoint.settings.read_rounds {
            tally.add_part(bytes.len());
            endpoint.counters.read_rounds = rounds;
            return Ok(Progress::Continuing(pair(p, atom!(more), binary)));
        }
        tally.add_packet(bytes.len());
        received(operation, endpoint, binary)
    })
}

fn receive_messages<'a>(
    operation: Operation<'a>,
    form: Form<'a>,
    size: Term<'a>,
    control_size: Term<'a>,
    flags: Term<'a>,
) -> Answer<'a> {
    let (p, flags) = (operation.p, int(flags)?);
    let most = if let Form::Many(most) = form { size_or(most, 1)?.min(MOST_PARTS) } else { 1 };
    operation.run(&mut |endpoint, socket| {
        let control = match form {
            Form::From => 0,
            _ => size_or(control_size, endpoint.settings.received_control_size)?,
        };
        let room = Room { bytes: size_or(size, endpoint.settings.read_size)?, control };
        endpoint.counters.read.tries += 1;
        let Some(mut messages) = socket.receive_many(most, room, flags)? else {
            return blocked(operation);
        };
        // The end of a stream fills the rest of a batch with empty messages.
        if endpoint.kind.is_stream() {
            messages.retain(|message| !message.bytes.is_empty());
        }
        let first = messages.first().ok_or(Refusal::Failed(atom!(closed)))?;
        for message in &messages {
            operation.spend(message.bytes.len());
            endpoint.counters.read.add_packet(message.bytes.len());
        }
        let result = match form {
            Form::From => pair(p, addresses::decode(p, &first.from), p.binary(&first.bytes)),
            Form::One => message_term(p, first),
            Form::Many(_) => {
                shapes::list(p, &mut messages.iter().map(|message| message_term(p, message)))
            }
        };
        received(operation, endpoint, result)
    })
}

fn message_term<'a>(p: &'a Process, message: &Incoming) -> Term<'a> {
    let mut record = Record::new(p);
    if !message.from.is_empty() {
        record.set("addr", addresses::decode(p, &message.from));
    }
    record.set("iov", p.cons(p.binary(&message.bytes), Term::NIL));
    record.set("ctrl", shapes::decode_items(p, &message.control));
    record.set("flags", shapes::flag_names(p, MESSAGE_FLAGS, message.flags));
    record.finish()
}

fn blocked(operation: Operation<'_>) -> Attempt<'_> {
    Ok(if operation.may_wait() {
        Progress::Waiting(atom!(select))
    } else {
        Progress::Done(atom!(timeout))
    })
}

fn received<'a>(operation: Operation<'a>, endpoint: &Endpoint, result: Term<'a>) -> Attempt<'a> {
    if endpoint.settings.reads_on && operation.may_wait() {
        return Ok(Progress::Waiting(pair(operation.p, atom!(select_read), result)));
    }
    Ok(Progress::Done(pair(operation.p, atom!(ok), result)))
}
