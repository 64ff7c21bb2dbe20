//! What `prim_inet` needs. Each native gives `{error, Reason}` rather than fail.

use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::output::Outgoing;
use crate::io::ports::socket::{Answer, Socket, address, options};
use crate::io::ports::{self, Port, Reason, tagged};
use crate::sys::socket::{Address, Family, Shutdown, Socket as File};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlcast":"socket_open"/4 => open;
    leaf "erlcast":"socket_bind"/2 => bind;
    leaf "erlcast":"socket_listen"/2 => listen;
    leaf "erlcast":"socket_connect"/2 => connect;
    leaf "erlcast":"socket_accept"/2 => accept;
    leaf "erlcast":"socket_receive"/3 => receive;
    leaf "erlcast":"socket_put_back"/2 => put_back;
    leaf "erlcast":"socket_send"/3 => send;
    leaf "erlcast":"socket_send_to"/4 => send_to;
    leaf "erlcast":"socket_cancel"/2 => cancel;
    leaf "erlcast":"socket_shutdown"/2 => shutdown;
    leaf "erlcast":"socket_drain"/1 => drain;
    leaf "erlcast":"socket_close"/1 => close;
    leaf "erlcast":"socket_is_option"/1 => is_option;
    leaf "erlcast":"socket_set"/2 => set;
    leaf "erlcast":"socket_get"/2 => get;
    leaf "erlcast":"socket_statistics"/2 => statistics;
    leaf "erlcast":"socket_describe"/2 => describe;
}

/// What a system call costs, in reductions.
const CALL_COST: usize = 100;
/// The bytes that are sent for one reduction.
const BYTES_PER_REDUCTION: usize = 64;

/// Works on a socket. If it has been closed, the error is `gone`.
fn on<'a>(
    p: &'a Process,
    socket: Term<'a>,
    gone: Reason,
    work: impl FnOnce(&mut Port, &mut Socket) -> Answer<'a>,
) -> Outcome<'a> {
    p.spend(CALL_COST);
    let answer = ports::with_driver(socket, work).unwrap_or(Err(gone));
    Ok(answer.unwrap_or_else(|why| tagged(p, Err(why))))
}

fn valid<T>(value: Option<T>) -> Result<T, Reason> {
    value.ok_or(atom!(einval))
}

fn done<'a>(result: Result<(), Reason>) -> Answer<'a> {
    result.map(|()| atom!(ok))
}

fn address_for(socket: &Socket, term: Term<'_>) -> Result<Address, Reason> {
    let address = valid(address::parse(term, socket.family))?;
    if address.family() == socket.family { Ok(address) } else { Err(atom!(eafnosupport)) }
}

/// `source` is a protocol, or the descriptor of a socket that is open already.
fn open<'a>(
    p: &'a Process,
    server: Term<'a>,
    source: Term<'a>,
    family: Term<'a>,
    ty: Term<'a>,
) -> Outcome<'a> {
    p.spend(CALL_COST);
    let family = match family.atom_name().or_badarg()? {
        "inet6" => Family::Ipv6,
        "local" => Family::Local,
        _ => Family::Ipv4,
    };
    let is_stream = ty == atom!(stream);
    let file = match (source.as_int(), source.atom_name()) {
        (Some(number), _) => File::duplicate(number),
        (_, Some("tcp" | "udp")) if is_stream => File::stream(family),
        (_, Some("tcp" | "udp")) => File::datagram(family),
        (_, Some("mptcp")) => File::multipath(family),
        _ => return Ok(tagged(p, Err(atom!(eprotonosupport)))),
    };
    let open = |file| Socket::open(server, p.pid(), file, family, is_stream);
    Ok(tagged(p, file.map_err(reason).and_then(open)))
}

fn bind<'a>(p: &'a Process, socket: Term<'a>, to: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |_, socket| {
        socket.file()?.bind(&address_for(socket, to)?).map_err(reason)?;
        let bound = socket.file()?.local_address().map_err(reason)?;
        Ok(tagged(p, Ok(p.int(if let Address::Ip(bound) = bound { bound.port() } else { 0 }))))
    })
}

fn listen<'a>(p: &'a Process, socket: Term<'a>, backlog: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |port, socket| done(socket.listen(port, valid(backlog.as_int())?)))
}

fn connect<'a>(p: &'a Process, socket: Term<'a>, to: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |port, socket| socket.connect(p, port, &address_for(socket, to)?))
}

fn accept<'a>(p: &'a Process, socket: Term<'a>, at_once: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(closed), |port, socket| socket.accept(p, port, valid(at_once.as_bool())?))
}

fn receive<'a>(
    p: &'a Process,
    socket: Term<'a>,
    length: Term<'a>,
    at_once: Term<'a>,
) -> Outcome<'a> {
    on(p, socket, atom!(closed), |port, socket| {
        socket.receive(p, port, valid(length.as_int())?, valid(at_once.as_bool())?)
    })
}

fn put_back<'a>(p: &'a Process, socket: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |port, socket| {
        done(socket.put_back(port, &valid(data.as_iodata())?))
    })
}

fn send<'a>(p: &'a Process, socket: Term<'a>, data: Term<'a>, is_framed: Term<'a>) -> Outcome<'a> {
    let data = Outgoing::new(p, data);
    p.spend(data.as_ref().map_or(0, |data| data.len() / BYTES_PER_REDUCTION));
    on(p, socket, atom!(closed), |port, socket| {
        socket.send(p, port, valid(data)?, valid(is_framed.as_bool())?)
    })
}

fn send_to<'a>(
    p: &'a Process,
    socket: Term<'a>,
    to: Term<'a>,
    ancillary: Term<'a>,
    data: Term<'a>,
) -> Outcome<'a> {
    on(p, socket, atom!(einval), |port, socket| {
        let (to, ancillary) = (address_for(socket, to)?, valid(ancillary.to_vec().ok())?);
        done(socket.send_datagram(port, Some(&to), &ancillary, &valid(Outgoing::new(p, data))?))
    })
}

fn cancel<'a>(p: &'a Process, socket: Term<'a>, reference: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(closed), |port, socket| {
        socket.cancel(port, valid(reference.as_reference())?.id);
        Ok(atom!(ok))
    })
}

fn shutdown<'a>(p: &'a Process, socket: Term<'a>, how: Term<'a>) -> Outcome<'a> {
    let how = match how.atom_name() {
        Some("read") => Shutdown::Read,
        Some("write") => Shutdown::Write,
        _ => Shutdown::Both,
    };
    on(p, socket, atom!(einval), |_, socket| done(socket.shut_down(how)))
}

fn drain<'a>(p: &'a Process, socket: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(closed), |_, socket| socket.drain(p))
}

fn close<'a>(_: &'a Process, socket: Term<'a>) -> Outcome<'a> {
    ports::with(socket, |port, _| port.close(atom!(normal)));
    Ok(atom!(ok))
}

fn is_option<'a>(_: &'a Process, option: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(options::parse(option).is_some()))
}

fn set<'a>(p: &'a Process, socket: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |port, socket| done(socket.set_options(port, options)))
}

fn get<'a>(p: &'a Process, socket: Term<'a>, names: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |_, socket| {
        let names = valid(names.to_vec().ok())?.into_iter();
        let values = names.filter_map(|name| socket.option(p, name).transpose());
        Ok(tagged(p, Ok(p.list(values.collect::<Result<Vec<_>, _>>()?))))
    })
}

fn statistics<'a>(p: &'a Process, socket: Term<'a>, names: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |_, socket| {
        let figure =
            |name: Term<'a>| Some(p.tuple(&[name, p.int(socket.statistic(name.atom_name()?)?)]));
        let figures: Option<Vec<_>> = valid(names.to_vec().ok())?.into_iter().map(figure).collect();
        Ok(tagged(p, Ok(p.list(valid(figures)?))))
    })
}

fn describe<'a>(p: &'a Process, socket: Term<'a>, what: Term<'a>) -> Outcome<'a> {
    on(p, socket, atom!(einval), |_, socket| {
        let fact = match valid(what.atom_name())? {
            "name" => address::term(p, &socket.file()?.local_address().map_err(reason)?),
            "peer" => address::term(p, &socket.peer()?),
            "fd" => p.int(socket.file()?.descriptor().number()),
            "status" => p.list(socket.status()),
            _ => {
                let family = match socket.family {
                    Family::Ipv4 => atom!(inet),
                    Family::Ipv6 => atom!(inet6),
                    _ => atom!(undefined),
                };
                p.tuple(&[family, if socket.is_stream { atom!(stream) } else { atom!(dgram) }])
            }
        };
        Ok(tagged(p, Ok(fact)))
    })
}
