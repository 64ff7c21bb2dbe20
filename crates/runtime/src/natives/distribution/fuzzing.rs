//! What the fuzzer asks of a connection to another node.

use std::sync::{Arc, Once};

use crate::heap::Fragment;
use crate::heap::atom::Atom;
use crate::heap::external::{Style, encode};
use crate::heap::term::{Identifier, Sort, Term};
use crate::natives::processes::spawn;
use crate::vm::dist::{self, Channel, Connection, Flags};
use crate::vm::process::{Process, SpawnRequest, Unalias, Watch, Watched};
use crate::vm::scheduler::table::{self, Held};
use crate::vm::{registry, report, scheduler};

/// Panics unless a node that gets the packets in `bytes` is left with nothing once its processes
/// have exited. Each packet follows its length in two bytes, and an odd first byte has their
/// receiver be running, so that they go through its inbox.
///
/// The receiver is registered as `echo`, and is linked to and monitors `<peer.1.0>`. In a packet,
/// `$P` stands for its pid, `$M` for its monitor, which is an alias too, and `$S` for its request to
/// spawn.
pub fn check_packets(bytes: &[u8]) {
    static START: Once = Once::new();
    START.call_once(|| {
        report::replace_logger(atom!(undefined));
        // The first process must never exit.
        std::mem::forget(process("init"));
    });
    let Some((&mode, mut rest)) = bytes.split_first() else { return };

    let (connection, mut receiver) = (connect(), process("echo"));
    let names = tie(receiver.process(), &connection);
    let running = (mode % 2 == 1).then_some(receiver);
    while let Some((&length, after)) = rest.split_first_chunk() {
        let packet;
        (packet, rest) = after.split_at(after.len().min(u16::from_be_bytes(length).into()));
        connection.receive(&expand(packet, &names));
    }
    drop(running);

    scheduler::end_all_queued();
    assert!(dist::connections().is_empty() && table::count() == 1);
    assert_eq!(Arc::strong_count(&connection), 1);
}

fn process(name: &'static str) -> Held {
    let held = table::insert(|number| Process::new(Term::pid(number), Term::NIL, &[]));
    let (mut held, name) = (held.expect("there is room"), Atom::known(name));
    assert!(registry::insert(name, held.process().pid()));
    held.process().life.name.set(name.term());
    held
}

fn connect() -> Arc<Connection> {
    let (mut net_kernel, peer) = (process("net_kernel"), Atom::known("peer"));
    let p = &*net_kernel.process();
    dist::expect(p, peer);
    let (flags, spawn) = (Flags(Flags::OFFERED), spawn::remote::serve);
    let channel = Channel { flags, creation: 1, controller: p.address(), socket: None, spawn };
    dist::establish(peer, p, p.pid(), channel).expect("it is pending")
}

/// Gives what each `$` and letter stand for.
fn tie(p: &Process, connection: &Arc<Connection>) -> [(u8, Vec<u8>); 3] {
    let other = Identifier::new(Sort::Pid, connection.node, 1, &[1, 0]);
    let (monitor, request) = (p.make_reference(), p.make_reference());
    p.life.traps_exits.set(true);
    p.link_remote(connection, other, false);
    let watch = Watch { alias: Some(Unalias::Reply), ..Watch::default() };
    p.monitor_remote(connection, monitor.id, watch, Watched::Pid(other));
    let wanted = SpawnRequest {
        tag: Fragment::new(atom!(spawn_reply)),
        tells_success: true,
        tells_error: true,
        link: Some(false),
        monitor: Some(Watch::default()),
    };
    p.await_spawn(connection, request.id, wanted);

    [(b'P', p.pid()), (b'M', p.reference(monitor)), (b'S', p.reference(request))].map(
        |(letter, term)| {
            let mut bytes = Vec::new();
            encode(term, Style::default(), &mut bytes).expect("it is small");
            (letter, bytes)
        },
    )
}

fn expand(mut packet: &[u8], names: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let mut expanded = Vec::new();
    while let [first, rest @ ..] = packet {
        packet = rest;
        match names.iter().find(|(letter, _)| *first == b'$' && rest.first() == Some(letter)) {
            Some((_, bytes)) => {
                expanded.extend(bytes);
                packet = &rest[1..];
            }
            None => expanded.push(*first),
        }
    }
    expanded
}
