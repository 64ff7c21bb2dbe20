//! Starting a process on another node, and for one.

use std::sync::Arc;

use super::{Options, SPAWN_COST, new_process, of_call};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::vm::dist::{self, Connection, Envelope, Op, spawn_flags};
use crate::vm::native::{Error, Outcome};
use crate::vm::process::{Process, SpawnRequest};
use crate::vm::tracing::{self, events, sequence};

natives! {
    leaf "erts_internal":"dist_spawn_request"/4 => request;
}

/// The room for the fun of a first call.
const FUN_WORDS: usize = 4;

/// Returns `badarg` for its `caller` to raise. A wrong option is an error in the reply instead.
fn request<'a>(
    p: &'a Process,
    node: Term<'a>,
    call: Term<'a>,
    options: Term<'a>,
    caller: Term<'a>,
) -> Outcome<'a> {
    let (Some(node), Some([module, name, arguments]), Ok(options)) =
        (node.as_atom(), call.as_array(), options.to_vec())
    else {
        return Ok(atom!(badarg));
    };
    let (Some(_), Some(_), Ok(arity)) = (module.as_atom(), name.as_atom(), arguments.length())
    else {
        return Ok(atom!(badarg));
    };
    p.spend(SPAWN_COST);

    // What concerns the reply, the link and the monitor is this end's business. The other node
    // judges the rest, since it may know options that this one does not.
    let (mut own, mut passed) = (Options::default(), Vec::new());
    let mut reply = super::ReplyOptions::default();
    let (is_request, mut is_valid) = (caller == atom!(spawn_request), true);
    for option in options {
        let key = option.as_array().map_or(option, |[key, _]| key);
        match key.atom_name() {
            Some("link" | "monitor") => is_valid &= own.add(option).is_some(),
            Some("reply" | "reply_tag") => is_valid &= is_request && reply.add(option).is_some(),
            _ => passed.push(option),
        }
    }
    passed.extend(own.link.map(|_| atom!(link)));
    passed.extend(own.monitor.as_ref().map(|_| atom!(monitor)));

    let (reference, has_monitor) = (p.make_reference(), own.monitor.is_some());
    let id = p.reference(reference);
    let request = SpawnRequest {
        tag: Fragment::new(reply.tag),
        tells_success: reply.tells_success,
        tells_error: reply.tells_error,
        link: own.link,
        monitor: own.monitor,
    };
    if !is_valid {
        request.tell(p, reference.id, atom!(badopt));
    } else if let Some(connection) = dist::connect(node) {
        p.await_spawn(&connection, reference.id, request);
        let function = p.tuple(&[module, name, p.int(arity)]);
        let to = p.tuple(&[p.group_leader(p), function, p.list(passed)]);
        let mut signal =
            Envelope::new(Op::SpawnRequest, p.pid(), to).with_id(id).with_payload(arguments);
        if tracing::is_on() {
            signal.token = sequence::spawn_abroad(p, node, signal);
        }
        connection.send_from(p, signal);
    } else {
        request.tell(p, reference.id, atom!(noconnection));
    }
    Ok(if is_request { id } else { p.tuple(&[id, Term::bool(has_monitor)]) })
}

/// Answers a request from another node.
pub(crate) fn serve(connection: &Arc<Connection>, request: Envelope<'_>) {
    if let Err(reason) = try_to_serve(connection, request) {
        reply(connection, request, Err(reason), 0);
    }
}

fn reply(
    connection: &Arc<Connection>,
    request: Envelope<'_>,
    child: Result<&Process, Term<'static>>,
    flags: isize,
) {
    let (heap, result) = (Heap::default(), child.map_or_else(|reason| reason, Process::pid));
    let mut reply = Envelope::new(Op::SpawnReply, result, request.from).with_id(request.id);
    if !request.token.is_nil() {
        reply.token = sequence::serve_spawn(&heap, request, child.ok(), reply);
    }
    connection.send(reply.with_payload(Term::small(flags)));
}

fn try_to_serve(connection: &Arc<Connection>, request: Envelope<'_>) -> Result<(), Term<'static>> {
    let [leader, function, list] = request.to.as_array().ok_or(atom!(badarg))?;
    let [module, name, arity] = function.as_array().ok_or(atom!(badarg))?;
    let parent = *request.from.as_foreign().ok_or(atom!(badarg))?;
    if request.payload.length().ok() != Some(arity.as_int().ok_or(atom!(badarg))?) {
        return Err(atom!(badarg));
    }
    let mut options = Options::default();
    for option in list.to_vec().map_err(|_| atom!(badarg))? {
        options.add(option).ok_or(atom!(badopt))?;
    }

    let heap = Heap::with_room(FUN_WORDS);
    let why = |error| match error {
        Error::SystemLimit => atom!(system_limit),
        _ => atom!(badarg),
    };
    let start = of_call(&heap, module, name, request.payload).map_err(why)?;
    let mut held = new_process(&start, leader, &options.flags).map_err(why)?;
    let child = &*held.process();
    child.set_foreign_parent(parent);
    if tracing::is_on() {
        events::spawned(None, child, [start.fun, start.arguments], options.link.is_some());
    }

    // It is as if the parent had sent these signals, and the child cannot run before the reply.
    let from_parent = |op| Envelope::new(op, request.from, child.pid()).with_id(request.id);
    let mut flags = 0;
    if options.link.is_some() {
        child.take_remote(connection, from_parent(Op::Link));
        flags |= spawn_flags::LINK;
    }
    if options.monitor.is_some() {
        child.take_remote(connection, from_parent(Op::Monitor));
        flags |= spawn_flags::MONITOR;
    }
    reply(connection, request, Ok(child), flags);
    Ok(())
}
