//! Opening, connecting and closing.

use std::path::PathBuf;

use super::shapes::{field, number_named};
use super::{Answer, Open, Operation, Progress, Refusal, addresses, answer, info, int, locked, ok};
use super::{opened, options};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::io::endpoint::waiting::Role;
use crate::io::endpoint::{Endpoint, Origin, Settings};
use crate::sys::socket::layout::{DOMAINS, TYPES};
use crate::sys::socket::raw::Kind;
use crate::sys::socket::{Shutdown, Socket};
use crate::sys::{environment, lock};
use crate::vm::native::{Error, Name, OrBadarg};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "erlcast":"endpoint_open"/5 => |p, registry, domain, ty, protocol, options| {
        answer(p, open(p, registry, [domain, ty, protocol], options))
    };
    leaf "erlcast":"endpoint_adopt"/3 => |p, registry, number, options| {
        answer(p, adopt(p, registry, number, options))
    };
    leaf "prim_socket":"nif_bind"/2 => |p, s, address| answer(p, bind(s, address));
    leaf "prim_socket":"nif_listen"/2 => |p, s, backlog| answer(p, listen(s, backlog));
    leaf "prim_socket":"nif_accept"/2 => |p, s, handle| answer(p, accept(p, s, handle));
    leaf "prim_socket":"nif_connect"/3 => |p, s, handle, to| answer(p, connect(p, s, handle, to));
    leaf "prim_socket":"nif_connect"/1 => |p, s| {
        answer(p, opened(s).and_then(|mut open| finish_connecting(p, &mut open)))
    };
    leaf "prim_socket":"nif_sockname"/1 => |p, s| answer(p, address(p, s, false));
    leaf "prim_socket":"nif_peername"/1 => |p, s| answer(p, address(p, s, true));
    leaf "prim_socket":"nif_shutdown"/2 => |p, s, how| answer(p, shut_down(s, how));
    transfer "prim_socket":"nif_close"/1 => close;
    // Closing has left nothing to do.
    leaf "prim_socket":"nif_finalize_close"/1 => |p, s| answer(p, locked(s).map(|_| atom!(ok)));
}

/// What a socket counts for towards its process's next collection.
const SOCKET_BYTES: usize = 1 << 10;

fn open<'a>(
    p: &'a Process,
    registry: Term<'a>,
    [domain, ty, protocol]: [Term<'a>; 3],
    options: Term<'a>,
) -> Answer<'a> {
    let mut kind = Kind {
        domain: number_named(DOMAINS, domain).ok_or(Refusal::Invalid(atom!(domain)))?,
        ty: number_named(TYPES, ty).ok_or(Refusal::Invalid(atom!(type)))?,
        protocol: int(protocol)?,
    };
    let namespace = field(options, "netns").and_then(Term::as_bytes);
    let namespace = namespace.map(|path| PathBuf::from(environment::text(path.into_owned())));
    let socket = Socket::of_kind(kind, namespace.as_deref())?;
    if kind.protocol == 0 {
        kind.protocol = socket.protocol()?;
    }
    let (settings, is_listed) = first_settings(registry, options)?;
    ok(p, wrap(p, socket, kind, settings, is_listed, &|_| {}))
}

fn adopt<'a>(
    p: &'a Process,
    registry: Term<'a>,
    number: Term<'a>,
    options: Term<'a>,
) -> Answer<'a> {
    let number = int(number)?;
    // There is a copy even if none is asked for, as the poller takes one socket for each number.
    let socket = Socket::duplicate(number).map_err(|error| match field(options, "domain") {
        Some(_) => error.into(),
        None => Refusal::Invalid(atom!(domain)),
    })?;
    let (kind, is_connected) = (socket.kind()?, socket.raw_address(true).is_ok());
    let is_lent = field(options, "dup") == Some(Term::bool(false));
    let (settings, is_listed) = first_settings(registry, options)?;
    let prepare = |endpoint: &mut Endpoint| {
        endpoint.origin = if is_lent { Origin::Lent(number) } else { Origin::Copied(number) };
        endpoint.history.is_connected = is_connected;
    };
    ok(p, wrap(p, socket, kind, settings, is_listed, &prepare))
}

/// The settings of a new socket, and whether the registry is to list it.
fn first_settings(registry: Term<'_>, given: Term<'_>) -> Result<(Settings, bool), Refusal> {
    let flag = |name, default| field(given, name).and_then(Term::as_bool).unwrap_or(default);
    let defaults = *info::defaults();
    let settings = Settings {
        registry: registry.as_immediate().or_badarg()?,
        is_debugged: flag("debug", defaults.debugs_sockets),
        reports_wraps: false,
        reads_on: false,
        read_size: options::READ_SIZE,
        read_rounds: 0,
        received_control_size: options::CONTROL_SIZE,
        sent_control_size: options::CONTROL_SIZE,
    };
    Ok((settings, flag("use_registry", defaults.lists_sockets)))
}

/// The reference for a new socket of the caller's.
fn wrap<'a>(
    p: &'a Process,
    socket: Socket,
    kind: Kind,
    settings: Settings,
    is_listed: bool,
    prepare: &dyn Fn(&mut Endpoint),
) -> Term<'a> {
    let shared = Endpoint::open(p, socket, kind, settings);
    let reference = p.wrap(shared.clone(), SOCKET_BYTES);
    let mut endpoint = lock(&shared);
    prepare(&mut endpoint);
    endpoint.set_listed(reference, is_listed);
    reference
}

fn bind<'a>(socket: Term<'a>, address: Term<'a>) -> Answer<'a> {
    let address = addresses::encode(address).ok_or(Refusal::Invalid(atom!(sockaddr)))?;
    let mut open = opened(socket)?;
    open.file.0.bind_raw(&address)?;
    open.endpoint.history.is_bound = true;
    Ok(atom!(ok))
}

fn listen<'a>(socket: Term<'a>, backlog: Term<'a>) -> Answer<'a> {
    let mut open = opened(socket)?;
    open.file.0.listen(int(backlog)?)?;
    open.endpoint.history.is_listening = true;
    Ok(atom!(ok))
}

fn accept<'a>(p: &'a Process, socket: Term<'a>, handle: Term<'a>) -> Answer<'a> {
    let operation = Operation { p, role: Role::Acceptor, socket, handle };
    operation.run(&mut |listener, socket| {
        listener.counters.accept.tries += 1;
        let Some(accepted) = socket.accept()? else {
            // OTP counts only the waits that follow a message.
            listener.counters.accept.waits += u64::from(listener.count(Role::Acceptor) != 0);
            return Ok(Progress::Waiting(atom!(select)));
        };
        listener.counters.accept.packets += 1;
        operation.spend(0);
        let settings = Settings { reads_on: false, ..listener.settings };
        let prepare = |endpoint: &mut Endpoint| endpoint.history.is_connected = true;
        let reference = wrap(p, accepted, listener.kind, settings, listener.is_listed(), &prepare);
        ok(p, reference).map(Progress::Done)
    })
}

fn connect<'a>(p: &'a Process, socket: Term<'a>, handle: Term<'a>, to: Term<'a>) -> Answer<'a> {
    // Only SCTP connects to several addresses.
    if !to.is_map() {
        return Err(Refusal::Unsupported);
    }
    let address = addresses::encode(to).ok_or(Refusal::Invalid(atom!(sockaddr)))?;
    let mut open = opened(socket)?;
    if open.endpoint.count(Role::Writer) != 0 {
        return Err(Refusal::Misused(atom!(state)));
    }
    if open.endpoint.place(Role::Connector, p.pid()).is_some() {
        return finish_connecting(p, &mut open);
    }
    if open.endpoint.count(Role::Connector) != 0 {
        return Err(Refusal::Failed(atom!(already)));
    }
    if open.file.0.connect_raw(&address)? {
        open.endpoint.history.is_connected = true;
        return Ok(atom!(ok));
    }
    Operation { p, role: Role::Connector, socket, handle }.enter(&mut open.endpoint);
    open.endpoint.wait(Role::Connector, p.pid());
    Ok(atom!(select))
}

fn finish_connecting<'a>(p: &'a Process, open: &mut Open<'_>) -> Answer<'a> {
    open.endpoint.place(Role::Connector, p.pid()).ok_or(Refusal::Raised(atom!(state)))?;
    open.endpoint.leave(Role::Connector, p.pid());
    open.file.0.take_error()?;
    open.endpoint.history.is_connected = true;
    Ok(atom!(ok))
}

fn address<'a>(p: &'a Process, socket: Term<'a>, of_peer: bool) -> Answer<'a> {
    ok(p, addresses::decode(p, &opened(socket)?.file.0.raw_address(of_peer)?))
}

fn shut_down<'a>(socket: Term<'a>, how: Term<'a>) -> Answer<'a> {
    let how = match how.atom_name() {
        Some("read") => Shutdown::Read,
        Some("write") => Shutdown::Write,
        Some("read_write") => Shutdown::Both,
        _ => return Err(Refusal::RaisedAbout(atom!(how), how.as_immediate().or_badarg()?)),
    };
    opened(socket)?.file.0.shut_down(how)?;
    Ok(atom!(ok))
}

fn close<'a>(p: &'a Process, socket: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let remains = locked(socket).ok().or_badarg()?.close();
    let Some(remains) = remains else {
        return answer(p, Err(Refusal::Failed(atom!(closed)))).map(Transfer::Return);
    };
    if !remains.lingers() {
        remains.finish();
        return Ok(Transfer::Return(atom!(ok)));
    }
    let call = Call(&Name { module: "prim_socket", name: "nif_close" }, &[]);
    Ok(p.run_blocking(call, || {
        remains.finish();
        Ok(Fragment::new(atom!(ok)))
    }))
}
