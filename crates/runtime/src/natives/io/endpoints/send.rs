//! Writing.

use std::borrow::Cow;
use std::io::IoSlice;

use super::shapes::{self, field};
use super::{Answer, Operation, Progress, Refusal, addresses, answer, int, ok, pair};
use crate::heap::term::Term;
use crate::io::endpoint::Endpoint;
use crate::io::endpoint::waiting::Role;
use crate::sys::socket::batch::{MOST_PARTS, Outgoing};
use crate::vm::native::OrBadarg;
use crate::vm::process::Process;

natives! {
    leaf "prim_socket":"nif_send"/4 => |p, s, bytes, flags, handle| {
        answer(p, send(writer(p, s, handle), Draft::of_binary(bytes, None), flags))
    };
    leaf "prim_socket":"nif_sendto"/5 => |p, s, bytes, to, flags, handle| {
        answer(p, send(writer(p, s, handle), Draft::of_binary(bytes, Some(to)), flags))
    };
    leaf "prim_socket":"nif_sendv"/3 => |p, s, parts, handle| {
        answer(p, send(writer(p, s, handle), Draft::of_message(Term::NIL, parts), Term::small(0)))
    };
    leaf "prim_socket":"nif_sendmsg"/5 => |p, s, message, flags, handle, parts| {
        answer(p, send(writer(p, s, handle), Draft::of_message(message, parts), flags))
    };
    leaf "prim_socket":"nif_sendmmsg"/4 => |p, s, messages, flags, handle| {
        answer(p, send_many(writer(p, s, handle), messages, flags))
    };
}

/// A message, taken from its terms.
#[derive(Default)]
struct Draft<'a> {
    to: Vec<u8>,
    parts: Vec<Cow<'a, [u8]>>,
    control: Vec<u8>,
    /// Whether there are more parts than the system takes at once.
    has_more: bool,
}

impl<'a> Draft<'a> {
    #[inline(never)]
    fn of_binary(bytes: Term<'a>, to: Option<Term<'a>>) -> Result<Draft<'a>, Refusal> {
        let mut draft = Draft { parts: vec![bytes.as_bytes().or_badarg()?], ..Draft::default() };
        if let Some(to) = to {
            draft.to = addresses::encode(to).ok_or(Refusal::Invalid(atom!(sockaddr)))?;
        }
        Ok(draft)
    }

    #[inline(never)]
    fn of_message(message: Term<'a>, mut parts: Term<'a>) -> Result<Draft<'a>, Refusal> {
        let mut draft = Draft::default();
        if let Some(to) = field(message, "addr") {
            draft.to = addresses::encode(to).ok_or(Refusal::Invalid(atom!(addr)))?;
        }
        if let Some(items) = field(message, "ctrl") {
            draft.control = shapes::encode_items(items).ok_or(Refusal::Invalid(atom!(ctrl)))?;
        }
        while !parts.is_nil() {
            let (part, rest) = parts.as_cons().ok_or(Refusal::Invalid(atom!(iov)))?;
            let bytes = part.as_bytes().ok_or(Refusal::Invalid(atom!(iov)))?;
            parts = rest;
            if bytes.is_empty() {
                continue;
            }
            if draft.parts.len() == MOST_PARTS {
                draft.has_more = true;
                break;
            }
            draft.parts.push(bytes);
        }
        Ok(draft)
    }

    /// Its parts, if it suits this socket.
    fn slices(&self, endpoint: &Endpoint) -> Result<Vec<IoSlice<'_>>, Refusal> {
        if self.control.len() > endpoint.settings.sent_control_size {
            return Err(Refusal::Invalid(atom!(ctrl)));
        }
        if self.has_more && !endpoint.kind.is_stream() {
            return Err(Refusal::Invalid(atom!(iov)));
        }
        Ok(self.parts.iter().map(|part| IoSlice::new(part)).collect())
    }

    fn outgoing<'s>(&'s self, parts: &'s [IoSlice<'s>]) -> Outgoing<'s> {
        Outgoing { to: &self.to, parts, control: &self.control }
    }

    fn size(&self) -> usize {
        self.parts.iter().map(|part| part.len()).sum()
    }
}

pub(super) fn writer<'a>(p: &'a Process, socket: Term<'a>, handle: Term<'a>) -> Operation<'a> {
    Operation { p, role: Role::Writer, socket, handle }
}

#[inline(never)]
fn send<'a>(
    operation: Operation<'a>,
    draft: Result<Draft<'a>, Refusal>,
    flags: Term<'a>,
) -> Answer<'a> {
    let (p, draft, flags) = (operation.p, draft?, int(flags)?);
    operation.run(&mut |endpoint, socket| {
        let (parts, tally) = (draft.slices(endpoint)?, &mut endpoint.counters.write);
        tally.tries += 1;
        let Some(count) = socket.send_one(&draft.outgoing(&parts), flags)? else {
            tally.waits += 1;
            return Ok(Progress::Waiting(atom!(select)));
        };
        operation.spend(count);
        if count < draft.size() {
            tally.add_part(count);
            tally.waits += 1;
            return Ok(Progress::Waiting(pair(p, atom!(select), p.int(count))));
        }
        if draft.has_more {
            tally.add_part(count);
            return Ok(Progress::Continuing(pair(p, atom!(iov), p.int(count))));
        }
        tally.add_packet(count);
        Ok(Progress::Done(atom!(ok)))
    })
}

/// Gives `ok`, or the index and the count of each message of which only a part was taken.
fn send_many<'a>(operation: Operation<'a>, messages: Term<'a>, flags: Term<'a>) -> Answer<'a> {
    let (p, flags, mut drafts) = (operation.p, int(flags)?, Vec::new());
    for message in messages.to_vec()?.into_iter().take(MOST_PARTS) {
        let draft = Draft::of_message(message, field(message, "iov").or_badarg()?);
        drafts.push(draft.ok().filter(|draft| !draft.has_more).or_badarg()?);
    }
    operation.run(&mut |endpoint, socket| {
        let mut parts = Vec::new();
        for draft in &drafts {
            parts.push(draft.slices(endpoint).ok().or_badarg()?);
        }
        let batch: Vec<_> =
            drafts.iter().zip(&parts).map(|(draft, parts)| draft.outgoing(parts)).collect();
        endpoint.counters.write.tries += 1;
        let Some(counts) = socket.send_many(&batch, flags)? else {
            endpoint.counters.write.waits += 1;
            return Ok(Progress::Waiting(atom!(select)));
        };
        let mut partial = Term::NIL;
        for (index, &count) in counts.iter().enumerate().rev() {
            operation.spend(count);
            if count < drafts[index].size() {
                partial = p.cons(pair(p, p.int(index), p.int(count)), partial);
            }
        }
        Ok(Progress::Done(if partial.is_nil() { atom!(ok) } else { ok(p, partial)? }))
    })
}
