//! What ties a process to other nodes: links, monitors, and requests to spawn.
//!
//! A process has one [`Tie`] for each connection that any of those has gone through. It keeps the
//! tie until either ends, so the connection need know only who has one, and a monitor that comes
//! and goes takes none of its locks. A process without ties pays nothing for all this.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::links::Link;
use super::{Process, Signal, Target, Watch};
use crate::heap::atom::Atom;
use crate::heap::term::{Identifier, Reference, Term};
use crate::heap::{Fragment, Heap};
use crate::vm::dist::{Connection, Envelope, Op, Stored, spawn_flags};
use crate::vm::tracing::{self, events, sequence};

/// A signal from another node, other than a message, in an inbox.
pub(crate) struct Arrival {
    pub(crate) connection: Arc<Connection>,
    pub(crate) signal: Stored,
}

/// What a process knows of other nodes.
#[derive(Default)]
pub(super) struct Remote {
    /// These two count where the process's own fields are nil.
    leader: Option<Identifier>,
    parent: Option<Identifier>,
    ties: Vec<Tie>,
}

struct Tie {
    connection: Arc<Connection>,
    links: FxHashMap<Identifier, Link>,
    unlinks: u32,
    /// Who monitors the process, by the reference of the monitor.
    watchers: FxHashMap<Identifier, Watcher>,
    /// What it monitors, by the id of a [`Watch`] whose target is [`Target::Remote`].
    monitors: FxHashMap<u64, Watched>,
    requests: FxHashMap<u64, SpawnRequest>,
    /// How often it has called `monitor_node`.
    node_monitors: usize,
}

#[derive(Clone, Copy)]
struct Watcher {
    pid: Identifier,
    /// The name that it knows the process by.
    name: Option<Atom>,
}

#[derive(Clone, Copy)]
pub(crate) enum Watched {
    Pid(Identifier),
    Name(Atom),
}

impl Watched {
    /// As its node knows it.
    fn term(self, heap: &Heap) -> Term<'_> {
        match self {
            Watched::Pid(pid) => heap.foreign(pid),
            Watched::Name(name) => name.term(),
        }
    }

    /// As a `'DOWN'` has it.
    fn item(self, heap: &Heap, node: Atom) -> Term<'_> {
        match self {
            Watched::Pid(pid) => heap.foreign(pid),
            Watched::Name(name) => heap.tuple(&[name.term(), node.term()]),
        }
    }
}

/// What is to happen when another node has answered a request to spawn.
pub(crate) struct SpawnRequest {
    pub(crate) tag: Fragment,
    pub(crate) tells_success: bool,
    pub(crate) tells_error: bool,
    /// Whether the link has priority.
    pub(crate) link: Option<bool>,
    pub(crate) monitor: Option<Watch>,
}

impl SpawnRequest {
    /// Tells `p` of the new pid, or of the atom that says why there is none.
    pub(crate) fn tell(&self, p: &Process, id: u64, result: Term<'_>) {
        let (is_wanted, outcome) = match result.as_atom() {
            Some(_) => (self.tells_error, atom!(error)),
            None => (self.tells_success, atom!(ok)),
        };
        if is_wanted {
            p.deliver_tuple([self.tag.term(), p.own_reference(id), outcome, result], false);
        }
    }
}

/// Its group leader and its parent.
impl Process {
    #[inline]
    pub(crate) fn group_leader<'h>(&self, heap: &'h Heap) -> Term<'h> {
        match self.life.group_leader.get() {
            leader if leader.is_nil() => self.foreign_relative(heap, |remote| remote.leader),
            leader => leader,
        }
    }

    /// Nil if it has none.
    pub(crate) fn parent<'h>(&self, heap: &'h Heap) -> Term<'h> {
        match self.life.parent.get() {
            parent if parent.is_nil() => self.foreign_relative(heap, |remote| remote.parent),
            parent => parent,
        }
    }

    fn foreign_relative<'h>(
        &self,
        heap: &'h Heap,
        which: fn(&Remote) -> Option<Identifier>,
    ) -> Term<'h> {
        let pid = self.life.rare().and_then(|rare| which(rare.remote.as_ref()?));
        pid.map_or(Term::NIL, |pid| heap.foreign(pid))
    }

    /// `leader` is a pid of any node.
    #[inline]
    pub(crate) fn set_group_leader(&self, leader: Term<'_>) {
        self.life.group_leader.set(leader.as_immediate().unwrap_or(Term::NIL));
        if let Some(&leader) = leader.as_foreign() {
            self.life.rare_mut().remote.get_or_insert_default().leader = Some(leader);
        }
    }

    pub(crate) fn set_foreign_parent(&self, parent: Identifier) {
        self.life.rare_mut().remote.get_or_insert_default().parent = Some(parent);
    }

    /// Whether it has the flag `async_dist`, and so is never suspended by a connection.
    pub(crate) fn is_async(&self) -> bool {
        let flag = (atom!(async_dist), Term::bool(true));
        self.life.rare().is_some_and(|rare| rare.hints.contains(&flag))
    }
}

/// What it does to processes of other nodes.
impl Process {
    /// Works on its tie to `connection`, which is made if need be. `work` sends no signal.
    fn with_tie<T>(&self, connection: &Arc<Connection>, work: impl FnOnce(&mut Tie) -> T) -> T {
        let at = self.tie_index(connection);
        work(&mut self.life.rare_mut().remote.get_or_insert_default().ties[at])
    }

    fn tie_index(&self, connection: &Arc<Connection>) -> usize {
        let mut rare = self.life.rare_mut();
        let ties = &mut rare.remote.get_or_insert_default().ties;
        if let Some(at) = ties.iter().position(|tie| Arc::ptr_eq(&tie.connection, connection)) {
            return at;
        }
        if !connection.tie(self.address()) {
            // The process is held, so this waits in its inbox until the tie has been used.
            Signal::Lost(connection.clone()).send(self.pid);
        }
        ties.reserve_exact(1);
        ties.push(Tie {
            connection: connection.clone(),
            links: FxHashMap::default(),
            unlinks: 0,
            watchers: FxHashMap::default(),
            monitors: FxHashMap::default(),
            requests: FxHashMap::default(),
            node_monitors: 0,
        });
        ties.len() - 1
    }

    /// The first result of `find` on its ties, with that tie's connection.
    fn find_in_ties<T>(
        &self,
        mut find: impl FnMut(&mut Tie) -> Option<T>,
    ) -> Option<(Arc<Connection>, T)> {
        self.life.rare()?;
        let mut rare = self.life.rare_mut();
        let mut ties = rare.remote.as_mut()?.ties.iter_mut();
        ties.find_map(|tie| find(tie).map(|found| (tie.connection.clone(), found)))
    }

    fn own_reference(&self, id: u64) -> Term<'_> {
        self.reference(Reference { id, owner: self.number() })
    }

    pub(crate) fn link_remote(
        &self,
        connection: &Arc<Connection>,
        other: Identifier,
        is_priority: bool,
    ) {
        let link = Link::Active { is_priority };
        let before = self.with_tie(connection, |tie| tie.links.insert(other, link));
        if !matches!(before, Some(Link::Active { .. })) {
            connection.send_from(self, Envelope::new(Op::Link, self.pid, self.foreign(other)));
        }
    }

    pub(crate) fn unlink_remote(&self, other: Identifier) {
        let unlink = |tie: &mut Tie| {
            let link = tie.links.get_mut(&other).filter(|it| matches!(it, Link::Active { .. }))?;
            // The protocol has no number 0.
            tie.unlinks = tie.unlinks.checked_add(1).unwrap_or(1);
            *link = Link::Unlinking(tie.unlinks);
            Some(tie.unlinks)
        };
        while let Some((connection, number)) = self.find_in_ties(unlink) {
            let signal = Envelope::new(Op::Unlink, self.pid, self.foreign(other));
            connection.send_from(self, signal.with_id(self.int(number)));
        }
    }

    /// Sets up both ends of the monitor `id`.
    pub(crate) fn monitor_remote(
        &self,
        connection: &Arc<Connection>,
        id: u64,
        watch: Watch,
        watched: Watched,
    ) {
        self.add_remote_monitor(connection, id, watch, watched);
        let signal = Envelope::new(Op::Monitor, self.pid, watched.term(self));
        connection.send_from(self, signal.with_id(self.own_reference(id)));
    }

    fn add_remote_monitor(
        &self,
        connection: &Arc<Connection>,
        id: u64,
        watch: Watch,
        watched: Watched,
    ) {
        self.watches.borrow_mut().insert(id, Watch { target: Some(Target::Remote), ..watch });
        self.with_tie(connection, |tie| tie.monitors.insert(id, watched));
    }

    /// Ends the other end of the monitor `id`, whose watch has ended.
    pub(crate) fn demonitor_remote(&self, id: u64) {
        if let Some((connection, watched)) = self.find_in_ties(|tie| tie.monitors.remove(&id)) {
            let signal = Envelope::new(Op::Demonitor, self.pid, watched.term(self));
            connection.send(signal.with_id(self.own_reference(id)));
        }
    }

    pub(crate) fn monitor_node(&self, connection: &Arc<Connection>) {
        self.with_tie(connection, |tie| tie.node_monitors += 1);
    }

    pub(crate) fn demonitor_node(&self, node: Atom) {
        self.find_in_ties(|tie| {
            tie.node_monitors =
                tie.node_monitors.checked_sub(usize::from(tie.connection.node == node))?;
            (tie.connection.node == node).then_some(())
        });
    }

    pub(crate) fn await_spawn(&self, connection: &Arc<Connection>, id: u64, request: SpawnRequest) {
        if request.link.is_some() {
            self.at_exit(Process::leave_orphans);
        }
        self.with_tie(connection, |tie| tie.requests.insert(id, request));
    }

    /// Tells whether the request was yet to be answered.
    pub(crate) fn abandon_spawn(&self, id: u64) -> bool {
        self.find_in_ties(|tie| tie.requests.remove(&id)).is_some()
    }

    /// A child that is yet to be linked to it must still get its exit reason.
    fn leave_orphans(&self) {
        let reason = self.exit_reason();
        self.each_tie(&mut |tie| {
            for (&id, _) in tie.requests.iter().filter(|(_, request)| request.link.is_some()) {
                tie.connection.add_orphan(id, reason.clone());
            }
        });
    }

    fn each_tie(&self, visit: &mut dyn FnMut(&Tie)) {
        if let Some(rare) = self.life.rare() {
            rare.remote.iter().flat_map(|remote| &remote.ties).for_each(visit);
        }
    }
}

/// What processes of other nodes do to it.
impl Process {
    /// Handles a well-formed signal other than a message.
    pub(crate) fn take_remote(&self, connection: &Arc<Connection>, signal: Envelope<'_>) {
        if tracing::is_on() || !signal.token.is_nil() {
            let handle = || self.act_on_remote(connection, signal);
            return events::handle_remote(self, connection.node, signal, &handle);
        }
        self.act_on_remote(connection, signal);
    }

    fn act_on_remote(&self, connection: &Arc<Connection>, signal: Envelope<'_>) {
        let Envelope { op, from, to, id, payload, .. } = signal;
        match (op, from.as_foreign(), id.as_foreign()) {
            (Op::Exit { is_priority }, ..) => {
                let alias = to.as_reference().map(|alias| alias.id);
                self.take_exit_signal(from, Fragment::new(payload), alias, is_priority);
            }
            (Op::GroupLeader, ..) => self.set_group_leader(from),
            (Op::Link, Some(&other), _) => self.with_tie(connection, |tie| {
                tie.links.entry(other).or_insert(Link::Active { is_priority: false });
            }),
            (Op::LinkExit, Some(other), _) => {
                let link = self.with_tie(connection, |tie| tie.links.remove(other));
                if let Some(Link::Active { is_priority }) = link {
                    self.take_exit_of(from, Fragment::new(payload), is_priority);
                }
            }
            (Op::Unlink, Some(other), _) => {
                self.with_tie(connection, |tie| {
                    if let Some(Link::Active { .. }) = tie.links.get(other) {
                        tie.links.remove(other);
                    }
                });
                connection.send(signal.answer(Op::Unlinked));
            }
            (Op::Unlinked, Some(other), _) => self.with_tie(connection, |tie| {
                if tie.links.get(other).copied() == id.as_int().map(Link::Unlinking) {
                    tie.links.remove(other);
                }
            }),
            (Op::Monitor, Some(&pid), Some(&monitor)) => self.with_tie(connection, |tie| {
                tie.watchers.insert(monitor, Watcher { pid, name: to.as_atom() });
            }),
            (Op::Demonitor, _, Some(monitor)) => self.with_tie(connection, |tie| {
                tie.watchers.remove(monitor);
            }),
            (Op::Down, ..) => {
                let Some(Reference { id, .. }) = id.as_reference() else { return };
                if let Some(watched) = self.with_tie(connection, |tie| tie.monitors.remove(&id)) {
                    self.take_remote_down(id, watched.item(self, connection.node), payload);
                }
            }
            (Op::SpawnReply, ..) => self.take_spawn_reply(connection, signal),
            _ => {}
        }
    }

    fn take_remote_down(&self, id: u64, item: Term<'_>, reason: Term<'_>) {
        let watch = self.watches.borrow_mut().end_monitor(id);
        if let Some(watch) = watch {
            self.deliver_down(id, &watch, false, item, reason);
        }
    }

    fn take_spawn_reply(&self, connection: &Arc<Connection>, reply: Envelope<'_>) {
        let id = reply.id.as_reference().map_or(0, |request| request.id);
        let Some(request) = self.with_tie(connection, |tie| tie.requests.remove(&id)) else {
            return connection.bounce(reply);
        };
        request.tell(self, id, reply.from);
        let Some(&child) = reply.from.as_foreign() else { return };
        let flags = reply.payload.as_small().unwrap_or(0);
        if let (Some(is_priority), true) = (request.link, flags & spawn_flags::LINK != 0) {
            self.with_tie(connection, |tie| tie.links.insert(child, Link::Active { is_priority }));
        }
        if let (Some(watch), true) = (request.monitor, flags & spawn_flags::MONITOR != 0) {
            self.add_remote_monitor(connection, id, watch, Watched::Pid(child));
        }
    }

    /// Breaks all that went through a connection.
    pub(super) fn take_loss(&self, connection: &Arc<Connection>) {
        let at = |remote: &Remote| {
            remote.ties.iter().position(|tie| Arc::ptr_eq(&tie.connection, connection))
        };
        let mut rare = self.life.rare_mut();
        let tie = rare.remote.as_mut().and_then(|remote| Some(remote.ties.remove(at(remote)?)));
        drop(rare);
        let Some(tie) = tie else { return };

        let reason = atom!(noconnection);
        for (pid, link) in tie.links {
            if let Link::Active { is_priority } = link {
                self.take_exit_of(self.foreign(pid), Fragment::new(reason), is_priority);
            }
        }
        for (id, watched) in tie.monitors {
            self.take_remote_down(id, watched.item(self, connection.node), reason);
        }
        for (id, request) in tie.requests {
            request.tell(self, id, reason);
        }
        for _ in 0..tie.node_monitors {
            self.deliver_tuple([atom!(nodedown), connection.node.term()], false);
        }
    }

    /// Tells other nodes that it has exited, links first.
    #[cold]
    pub(super) fn announce_exit_abroad(&self, remote: Remote, reason: Term<'_>) {
        for Tie { connection, links, watchers, monitors, .. } in remote.ties {
            connection.untie(self.address());
            let send = |signal| connection.send_as(Some(self.address()), None, signal);
            for (id, watched) in monitors {
                let signal = Envelope::new(Op::Demonitor, self.pid, watched.term(self));
                send(signal.with_id(self.own_reference(id)));
            }
            for (pid, _) in links.into_iter().filter(|(_, it)| matches!(it, Link::Active { .. })) {
                let mut signal = Envelope::new(Op::LinkExit, self.pid, self.foreign(pid));
                if tracing::is_on() {
                    signal.token = sequence::exit_abroad(self, signal.to, reason);
                }
                send(signal.with_payload(reason));
            }
            for (monitor, Watcher { pid, name }) in watchers {
                if name.is_some() {
                    connection.remove_named_monitor(&monitor);
                }
                let signal =
                    Envelope::new(Op::Down, name.map_or(self.pid, Atom::term), self.foreign(pid));
                send(signal.with_id(self.foreign(monitor)).with_payload(reason));
            }
        }
    }
}

/// What `process_info/2` shows of its ties, as lists in `heap`.
impl Process {
    pub(crate) fn remote_links<'h>(&self, heap: &'h Heap) -> Vec<Term<'h>> {
        let mut pids = Vec::new();
        self.each_tie(&mut |tie| {
            let active = tie.links.iter().filter(|(_, link)| matches!(link, Link::Active { .. }));
            pids.extend(active.map(|(&pid, _)| heap.foreign(pid)));
        });
        pids
    }

    pub(crate) fn remote_watchers<'h>(&self, heap: &'h Heap) -> Vec<Term<'h>> {
        let mut pids = Vec::new();
        self.each_tie(&mut |tie| pids.extend(tie.watchers.values().map(|it| heap.foreign(it.pid))));
        pids
    }

    /// What the monitor `id` is on.
    pub(crate) fn remote_monitor<'h>(&self, heap: &'h Heap, id: u64) -> Option<Term<'h>> {
        let (connection, watched) = self.find_in_ties(|tie| tie.monitors.get(&id).copied())?;
        Some(watched.item(heap, connection.node))
    }
}
