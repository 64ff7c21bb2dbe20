//! What `net_kernel`, `dist_util` and the carriers of connections ask of the runtime.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;

use std::sync::Arc;

use super::processes::spawn;
use crate::heap::term::{Node, Term};
use crate::io::ports;
use crate::io::ports::socket::Socket;
use crate::vm::dist::{self, Channel, Connection, Flags};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Address, Call, Process, Transfer};
use crate::vm::registry;

natives! {
    transfer "erlang":"setnode"/2 => set_node;
    leaf "erts_internal":"get_creation"/0 => creation;
    leaf "erts_internal":"get_dflags"/0 => flags;
    leaf "erts_internal":"new_connection"/1 => new_connection;
    leaf "erts_internal":"abort_pending_connection"/2 => abort_connection;
    transfer "erts_internal":"create_dist_channel"/3 => create_channel;
    leaf "erlang":"monitor_node"/2 => monitor_node;
    leaf "erlcast":"connections"/0 => connections;
    leaf "erlang":"dist_get_stat"/1 => statistics;
    leaf "erlang":"dist_ctrl_get_data"/1 => get_data;
    leaf "erlang":"dist_ctrl_get_data_notification"/1 => request_notice;
    leaf "erlang":"dist_ctrl_get_opt"/2 => |p, handle, key| option(p, handle, key, None);
    leaf "erlang":"dist_ctrl_set_opt"/3 => |p, handle, key, value| option(p, handle, key, Some(value));
    leaf "erlang":"dist_ctrl_input_handler"/2 => set_input_handler;
    leaf "erlang":"dist_ctrl_put_data"/2 => put_data;
}

const BYTES_PER_REDUCTION: usize = 32;

fn set_node<'a>(
    p: &'a Process,
    name: Term<'a>,
    creation: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let call = Call(&Name { module: "erlang", name: "setnode" }, &[name, creation]);
    let name = name.as_atom().filter(|&name| name.name().contains('@')).or_badarg()?;
    let node = Node { name, creation: creation.as_int().or_badarg()? };
    let net_kernel = atom!(net_kernel).as_atom().and_then(registry::whereis);
    p.visit(net_kernel.and_then(Term::as_pid).or_badarg()?, call, move |net_kernel, _| {
        dist::start(net_kernel.or_badarg()?, node).then(|| Term::bool(true)).or_badarg()
    })
}

fn creation(p: &Process) -> Outcome<'_> {
    Ok(Node::named().map_or(atom!(undefined), |node| p.int(node.creation)))
}

/// The record `erts_dflags`, whose third field is what a carrier may add.
fn flags(p: &Process) -> Outcome<'_> {
    let fields =
        [Flags::OFFERED, Flags::MANDATORY, Flags::OFFERED, Flags::REJECTABLE, Flags::STRICT_ORDER];
    let [a, b, c, d, e] = fields.map(|flags| p.int(flags));
    Ok(p.tuple(&[atom!(erts_dflags), a, b, c, d, e]))
}

fn new_connection<'a>(p: &'a Process, node: Term<'a>) -> Outcome<'a> {
    let node = node.as_atom().filter(|node| node.term() != Term::this_node()).or_badarg()?;
    Ok(dist::expect(p, node).handle(p))
}

/// The connection that `handle` stands for, unless it has been lost.
fn connection(handle: Term<'_>) -> Result<Option<Arc<Connection>>, Error<'static>> {
    let [id, node] = handle.as_array().or_badarg()?;
    let (id, node) = id.as_int::<u32>().zip(node.as_atom()).or_badarg()?;
    Ok(dist::find(node).filter(|connection| connection.id == id))
}

fn abort_connection<'a>(_: &'a Process, _node: Term<'a>, handle: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(connection(handle)?.is_none_or(|connection| dist::abort(&connection))))
}

/// Gives `{ok, Handle}`, or `badarg` for its caller to raise.
fn create_channel<'a>(
    p: &'a Process,
    node: Term<'a>,
    controller: Term<'a>,
    settled: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let name = &Name { module: "erts_internal", name: "create_dist_channel" };
    let call = Call(name, &[node, controller, settled]);
    let (Some(node), Some(number), Some(channel)) =
        (node.as_atom(), Address::number_of(controller), channel(controller, settled))
    else {
        return Ok(Transfer::Return(atom!(badarg)));
    };
    let setter = p.address();
    p.visit(number, call, move |controller, heap| {
        let establish = |controller| dist::establish(node, controller, setter.term(), channel);
        let Some((controller, connection)) = controller.and_then(|it| Some((it, establish(it)?)))
        else {
            return Ok(atom!(badarg));
        };
        ports::with_driver(controller.pid(), |port, socket: &mut Socket| {
            socket.carry(port, connection.clone());
        });
        Ok(heap.tuple(&[atom!(ok), connection.handle(heap)]))
    })
}

/// The only ports that can be controllers are connected sockets.
fn channel(controller: Term<'_>, settled: Term<'_>) -> Option<Channel> {
    let [flags, creation] = settled.as_array()?;
    let flags = flags.as_int().filter(|flags| flags & Flags::MANDATORY == Flags::MANDATORY)?;
    let socket = match controller.as_port() {
        Some(_) => {
            Some(Arc::new(ports::with_driver(controller, |_, it: &mut Socket| it.share())??))
        }
        None => None,
    };
    let (controller, creation) = (Address::new(controller)?, creation.as_int()?);
    Some(Channel { flags: Flags(flags), creation, controller, socket, spawn: spawn::remote::serve })
}

fn monitor_node<'a>(p: &'a Process, node: Term<'a>, flag: Term<'a>) -> Outcome<'a> {
    let (name, is_on) = node.as_atom().zip(flag.as_bool()).or_badarg()?;
    if node == Term::this_node() {
        return Ok(Term::bool(true));
    }
    if !dist::is_alive() {
        return Err(Error::Reason(atom!(notalive)));
    }
    if !is_on {
        p.demonitor_node(name);
    } else if let Some(connection) = dist::connect(name) {
        p.monitor_node(&connection);
    } else {
        p.deliver(p.tuple(&[atom!(nodedown), node]));
    }
    Ok(Term::bool(true))
}

fn connections(p: &Process) -> Outcome<'_> {
    Ok(p.list(dist::connections().into_iter().map(|connection| {
        let (node_type, id) = match connection.channel() {
            Some(channel) if channel.flags.has(Flags::PUBLISHED) => {
                (atom!(visible), p.int(connection.id))
            }
            Some(_) => (atom!(hidden), p.int(connection.id)),
            None => (atom!(known), atom!(undefined)),
        };
        p.tuple(&[connection.node.term(), node_type, id])
    })))
}

/// The result of `system_info(dist_ctrl)`.
pub(crate) fn controllers(p: &Process) -> Term<'_> {
    p.list(dist::connections().into_iter().filter_map(|connection| {
        Some(p.tuple(&[connection.node.term(), connection.channel()?.controller.term()]))
    }))
}

fn statistics<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    let connection = connection(handle)?.or_badarg()?;
    let (received, sent) = (p.int(connection.packets_received()), p.int(connection.sent().packets));
    Ok(p.tuple(&[atom!(ok), received, sent, p.int(connection.bytes_queued())]))
}

/// The connection of `handle`, if `p` is its controller.
fn controlled(p: &Process, handle: Term<'_>) -> Result<Arc<Connection>, Error<'static>> {
    let is_controller = |connection: &Arc<Connection>| {
        connection.channel().is_some_and(|channel| channel.controller == p.address())
    };
    connection(handle).ok().flatten().filter(is_controller).ok_or(Error::Reason(atom!(notsup)))
}

fn get_data<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    Ok(controlled(p, handle)?.take_packet(p).unwrap_or(atom!(none)))
}

fn request_notice<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    controlled(p, handle)?.request_notice();
    Ok(atom!(ok))
}

fn option<'a>(
    p: &'a Process,
    handle: Term<'a>,
    key: Term<'a>,
    value: Option<Term<'a>>,
) -> Outcome<'a> {
    let connection = controlled(p, handle)?;
    let change = value.map(|value| value.as_bool().or_badarg()).transpose()?;
    (key == atom!(get_size)).then(|| Term::bool(connection.wants_sizes(change))).or_badarg()
}

fn set_input_handler<'a>(p: &'a Process, handle: Term<'a>, handler: Term<'a>) -> Outcome<'a> {
    controlled(p, handle)?.set_input_handler(Address::of_process(handler.as_pid().or_badarg()?));
    Ok(atom!(ok))
}

fn put_data<'a>(p: &'a Process, handle: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let is_handler = |connection: &Arc<Connection>| connection.input_handler() == Some(p.address());
    let connection = connection(handle)?.filter(is_handler).ok_or(Error::Reason(atom!(notsup)))?;
    let packet = data.as_iodata().or_badarg()?;
    p.spend(packet.len() / BYTES_PER_REDUCTION);
    connection.receive(&packet);
    Ok(atom!(ok))
}
