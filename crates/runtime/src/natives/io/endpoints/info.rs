//! What sockets have done, what is supported, and the settings for all sockets.

use std::sync::{LazyLock, Mutex, MutexGuard};

use super::shapes::{self, Record, field, integer, list, name, name_of};
use super::{Answer, answer, locked, pair};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::endpoint::counters::{self, Counters};
use crate::io::endpoint::waiting::Role;
use crate::io::endpoint::{Endpoint, Origin};
use crate::sys::socket::batch::MOST_PARTS;
use crate::sys::socket::catalogue::{self, Entry, LEVELS, Level, PROTOCOLS, REQUESTS};
use crate::sys::socket::layout::{DOMAINS, Names, TYPES};
use crate::sys::{environment, hosts, lock};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "prim_socket":"nif_info"/0 => general_info;
    leaf "prim_socket":"nif_info"/1 => |p, s| answer(p, socket_info(p, s));
    leaf "prim_socket":"nif_command"/1 => command;
    leaf "prim_socket":"nif_supports"/0 => features;
    transfer "prim_socket":"nif_supports"/1 => supports;
}

#[derive(Clone, Copy)]
pub(super) struct Defaults {
    is_debugged: bool,
    pub(super) debugs_sockets: bool,
    pub(super) lists_sockets: bool,
}

pub(super) fn defaults() -> MutexGuard<'static, Defaults> {
    static DEFAULTS: LazyLock<Mutex<Defaults>> = LazyLock::new(|| {
        let lists_sockets = environment::inherited(b"ESOCK_USE_SOCKET_REGISTRY")
            .is_none_or(|value| value != b"false");
        Mutex::new(Defaults { is_debugged: false, debugs_sockets: false, lists_sockets })
    });
    lock(&DEFAULTS)
}

fn command<'a>(_: &'a Process, command: Term<'a>) -> Outcome<'a> {
    let is_on = field(command, "data").and_then(Term::as_bool).or_badarg()?;
    match field(command, "command").and_then(Term::atom_name) {
        Some("debug") => defaults().is_debugged = is_on,
        Some("socket_debug") => defaults().debugs_sockets = is_on,
        Some("use_registry") => defaults().lists_sockets = is_on,
        _ => return Err(Error::Badarg),
    }
    Ok(atom!(ok))
}

fn general_info(p: &Process) -> Outcome<'_> {
    let mut counts = Record::new(p);
    for (name, count) in [("num_cnt_bits", u64::BITS as isize), ("num_psctp", 0)] {
        counts.set(name, Term::small(count));
    }
    for (name, count) in counters::census() {
        counts.set(name, Term::small(count));
    }
    let mut backend = Record::new(p);
    backend.set("name", name("unix_essio"));
    backend.set("sctp", atom!(undefined));

    let (mut info, defaults) = (Record::new(p), *defaults());
    info.set("counters", counts.finish());
    info.set("io_backend", backend.finish());
    info.set("iov_max", Term::small(MOST_PARTS as isize));
    for (name, is_on) in [
        ("debug", defaults.is_debugged),
        ("socket_debug", defaults.debugs_sockets),
        ("use_registry", defaults.lists_sockets),
        ("eei", true),
        ("iow", false),
    ] {
        info.set(name, Term::bool(is_on));
    }
    Ok(info.finish())
}

fn socket_info<'a>(p: &'a Process, socket: Term<'a>) -> Answer<'a> {
    let (endpoint, mut info) = (locked(socket)?, Record::new(p));
    info.set("domain", name_of(p, DOMAINS, endpoint.kind.domain.into()));
    info.set("type", name_of(p, TYPES, endpoint.kind.ty.into()));
    info.set("protocol", integer(p, endpoint.kind.protocol.into()));
    info.set("owner", endpoint.owner);
    let origin = match endpoint.origin {
        Origin::Opened => atom!(normal),
        Origin::Lent(_) => name("fromfd"),
        Origin::Copied(number) => pair(p, name("fromfd"), integer(p, number.into())),
    };
    info.set("ctype", origin);
    for (key, role) in [
        ("num_readers", Role::Reader),
        ("num_writers", Role::Writer),
        ("num_acceptors", Role::Acceptor),
    ] {
        info.set(key, integer(p, endpoint.count(role) as i64));
    }
    info.set("counters", counts(p, &endpoint.counters));
    let [read, write] = states(p, &endpoint);
    info.set("rstates", read);
    info.set("wstates", write);
    Ok(info.finish())
}

/// The names of the states of its reading and of its writing half.
fn states<'a>(p: &'a Process, endpoint: &Endpoint) -> [Term<'a>; 2] {
    let (history, is_closed) = (&endpoint.history, endpoint.file().is_none());
    let holding = |names: &'static str, own: &[bool], was_awaited| {
        let states = own.iter().copied().chain([was_awaited, is_closed, is_closed]);
        list(
            p,
            &mut names.split(' ').zip(states).filter(|state| state.1).map(|state| name(state.0)),
        )
    };
    let read = [history.is_bound, history.is_listening, endpoint.count(Role::Acceptor) != 0];
    let write = [endpoint.count(Role::Connector) != 0, history.is_connected];
    [
        holding("bound listening accepting selected closing closed", &read, history.was_awaited[0]),
        holding("connecting connected selected closing closed", &write, history.was_awaited[1]),
    ]
}

fn counts<'a>(p: &'a Process, counters: &Counters) -> Term<'a> {
    let mut record = Record::new(p);
    let mut add = |names: &'static str, values: &[u64]| {
        for (name, &value) in names.split(' ').zip(values) {
            record.set(name, integer(p, value as i64));
        }
    };
    let tallies = [
        (&counters.accept, "acc_tries acc_waits acc_fails acc_success"),
        (&counters.read, "read_tries read_waits read_fails read_pkg read_byte read_pkg_max"),
        (&counters.write, "write_tries write_waits write_fails write_pkg write_byte write_pkg_max"),
        (
            &counters.send_file,
            "sendfile_tries sendfile_waits sendfile_fails sendfile_pkg sendfile_byte sendfile_pkg_max",
        ),
    ];
    // Those of `sendfile` appear once it has been used.
    let has_sent_file = counters.send_file_calls != 0;
    for (tally, names) in &tallies[..tallies.len() - usize::from(!has_sent_file)] {
        add(
            names,
            &[tally.tries, tally.waits, tally.failures, tally.packets, tally.bytes, tally.largest],
        );
    }
    if has_sent_file {
        add("sendfile sendfile_max", &[counters.send_file_calls, counters.send_file_largest_call]);
    }
    record.finish()
}

fn features(p: &Process) -> Outcome<'_> {
    let features = ["sctp", "ipv6", "local", "netns", "sendfile"].iter();
    let has = |feature| Term::bool(catalogue::FEATURES.contains(&feature));
    Ok(list(p, &mut features.map(|&feature| pair(p, name(feature), has(feature)))))
}

fn supports<'a>(p: &'a Process, subject: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let flags = |names: Names, missing: &'static str| {
        let all = names.iter().copied().chain(missing.split(' ').map(|name| (name, 0)));
        list(p, &mut all.map(|(flag, bit)| pair(p, name(flag), integer(p, bit.into()))))
    };
    Ok(Transfer::Return(match subject.atom_name() {
        Some("options") => list(p, &mut LEVELS.iter().map(|level| options(p, level))),
        Some("ioctl_requests") => list(p, &mut REQUESTS.iter().map(|request| numbered(p, request))),
        Some("ioctl_flags") => {
            flags(catalogue::INTERFACE_FLAGS, catalogue::MISSING_INTERFACE_FLAGS)
        }
        Some("msg_flags") => flags(catalogue::MESSAGE_FLAGS, catalogue::MISSING_MESSAGE_FLAGS),
        Some("protocols") => {
            let call = Call(&Name { module: "prim_socket", name: "nif_supports" }, &[]);
            return Ok(p.run_blocking(call, || Ok(Fragment::build(protocols))));
        }
        _ => Term::NIL,
    }))
}

fn numbered<'a>(p: &'a Process, entry: &Entry) -> Term<'a> {
    pair(p, name(entry.name), integer(p, entry.number.into()))
}

fn options<'a>(p: &'a Process, level: &Level) -> Term<'a> {
    let missing = level.missing_options.split_terminator(' ').map(|option| name(option));
    let known = level.options.iter().map(|option| numbered(p, option));
    let options = list(p, &mut known.chain(missing));
    p.tuple(&[name(level.name), integer(p, level.number.into()), options])
}

/// `{Names, Number}` for each protocol. The first name that a number has is the one that is shown.
fn protocols(heap: &Heap) -> Term<'_> {
    let own = PROTOCOLS.iter().map(|&(name, number)| (vec![name.to_owned()], number));
    let row = |(names, number): (Vec<String>, i32)| {
        let names =
            shapes::list(heap, &mut names.iter().filter_map(|name| Some(Atom::new(name)?.term())));
        heap.tuple(&[names, integer(heap, number.into())])
    };
    list(heap, &mut own.chain(hosts::protocols().into_iter().rev()).map(row))
}
