//! Links, monitors, aliases and exit signals.

use super::foreign;
use crate::heap::Fragment;
use crate::heap::term::{Reference, Sort, Term};
use crate::natives::system::time_offset;
use crate::vm::dist::{self, Envelope, Op};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::{
    Address, DownFields, Exit, Process, Signal, Target, Transfer, Unalias, Watch, Watched,
};
use crate::vm::registry;
use crate::vm::tracing::{self, events};

natives! {
    leaf "erlang":"link"/1 => |p, other| link(p, other, Term::NIL);
    leaf "erlang":"link"/2 => link;
    leaf "erlang":"unlink"/1 => unlink;
    leaf "erlang":"monitor"/2 => |p, kind, item| monitor(p, kind, item, Term::NIL);
    leaf "erlang":"monitor"/3 => monitor;
    leaf "erlang":"demonitor"/1 => |p, monitor| demonitor(p, monitor, Term::NIL);
    leaf "erlang":"demonitor"/2 => demonitor;
    leaf "erlang":"alias"/0 => |p| alias(p, Term::NIL);
    leaf "erlang":"alias"/1 => alias;
    leaf "erlang":"unalias"/1 => unalias;
    transfer "erlang":"exit"/2 => |p, to, reason| exit(p, to, reason, Term::NIL);
    transfer "erlang":"exit"/3 => exit;
    transfer "erlang":"exit_signal"/2 => |p, to, reason| exit_signal(p, to, reason, Term::NIL);
    transfer "erlang":"exit_signal"/3 => exit_signal;
}

/// Shows `accept` each option of a list. An option that it refuses is `badopt`.
#[inline]
pub(crate) fn each_option<'a>(
    list: Term<'a>,
    mut accept: impl FnMut(Term<'a>) -> Option<()>,
) -> Result<(), Error<'static>> {
    let mut options = list.items();
    let is_valid = options.by_ref().all(|option| accept(option).is_some()) && options.end().is_ok();
    if is_valid { Ok(()) } else { Err(Error::Cause(atom!(badopt))) }
}

/// Whether a list that may hold only `priority` does.
pub(crate) fn has_priority(options: Term<'_>) -> Result<bool, Error<'static>> {
    each_option(options, |option| (option == atom!(priority)).then_some(()))?;
    Ok(!options.is_nil())
}

fn link<'a>(p: &'a Process, other: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let is_priority = has_priority(options)?;
    if tracing::is_on() {
        events::linking(p, other);
    }
    let Some(other) = Address::new(other) else { return foreign::link(p, other, is_priority) };
    let is_new = other != p.address() && p.links.borrow_mut().link(other, is_priority);
    if is_new && Signal::Link(p.address()).try_send(other.term()).is_err() {
        p.links.borrow_mut().sever(other);
        if !p.life.traps_exits.get() {
            return Err(Error::Reason(atom!(noproc)));
        }
        // What it sent before it died comes first.
        p.handle_signals();
        p.take_exit(other, Fragment::new(atom!(noproc)), is_priority);
    }
    Ok(Term::bool(true))
}

fn unlink<'a>(p: &'a Process, other: Term<'a>) -> Outcome<'a> {
    if tracing::is_on() {
        events::unlinking(p, other);
    }
    let Some(other) = Address::new(other) else { return foreign::unlink(p, other) };
    // A request to link that it knows of, but has not handled, must not outlive this.
    p.handle_signals();
    p.unlink(other);
    Ok(Term::bool(true))
}

/// The watch that the options of a monitor ask for.
#[inline]
pub(crate) fn monitor_options(options: Term<'_>) -> Result<Watch, Error<'static>> {
    let mut watch = Watch::default();
    each_option(options, |option| {
        match option.as_array() {
            Some([key, mode]) if key == atom!(alias) => {
                watch.alias = Some(match mode {
                    _ if mode == atom!(demonitor) => Unalias::Demonitor,
                    _ if mode == atom!(reply_demonitor) => Unalias::Reply,
                    _ if mode == atom!(explicit_unalias) => Unalias::Explicit,
                    _ => return None,
                });
            }
            Some([key, tag]) if key == atom!(tag) => {
                let tag = Some(Fragment::new(tag));
                watch.down_fields = Some(Box::new(DownFields { tag, name: None }));
            }
            _ if option == atom!(priority) => watch.is_priority = true,
            _ => return None,
        }
        Some(())
    })?;
    Ok(watch)
}

fn monitor<'a>(p: &'a Process, kind: Term<'a>, item: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let mut watch = monitor_options(options)?;
    let is_port = kind == atom!(port);
    let reference = p.make_reference();
    if kind == atom!(time_offset) {
        (item == atom!(clock_service)).then_some(()).or_badarg()?;
        watch.target = Some(Target::TimeOffset);
        time_offset::watch(reference);
        p.watches.borrow_mut().insert(reference.id, watch);
        return Ok(p.reference(reference));
    } else if kind != atom!(process) && !is_port {
        return Err(Error::Cause(atom!(badtype)));
    }

    let is_of_kind = |it: &Term<'_>| if is_port { it.as_port() } else { it.as_pid() }.is_some();
    let mut absence = atom!(noproc);
    let mut abroad = None;
    let target = if is_of_kind(&item) {
        Address::new(item)
    } else if let Some(other) = item.as_foreign_of(if is_port { Sort::Port } else { Sort::Pid }) {
        abroad = Some((foreign::reach(other)?, Watched::Pid(*other)));
        None
    } else if let Some([name, node]) = item.as_array().filter(|it| it[1] != Term::this_node()) {
        let (name, node) = name.as_atom().zip(node.as_atom()).filter(|_| !is_port).or_badarg()?;
        abroad = Some((Ok(dist::connect(node).or_badarg()?), Watched::Name(name)));
        None
    } else {
        let name = item.as_array().map_or(item, |[name, _]| name).as_atom().or_badarg()?;
        let tag = watch.down_fields.take().and_then(|down_fields| down_fields.tag);
        watch.down_fields = Some(Box::new(DownFields { tag, name: Some(name.term()) }));
        registry::find(p, name).filter(is_of_kind).and_then(Address::new)
    };

    match abroad {
        Some((Ok(connection), watched)) => {
            p.monitor_remote(&connection, reference.id, watch, watched);
            return Ok(p.reference(reference));
        }
        Some((Err(reason), _)) => absence = reason,
        None => {}
    }
    if target == Some(p.address()) {
        // A process never sees its own exit, so this is at most an alias.
        if watch.alias.is_some() {
            p.watches.borrow_mut().insert(reference.id, watch);
        }
        return Ok(p.reference(reference));
    }
    // The answer cannot be handled before the watch is in place: this process is held.
    let request = || Signal::Monitor(reference.id, p.address());
    let is_alive = target.is_some_and(|target| request().try_send(target.term()).is_ok());
    if is_alive {
        watch.target = target.map(Target::Other);
        p.watches.borrow_mut().insert(reference.id, watch);
    } else {
        p.handle_signals();
        p.deliver_down(reference.id, &watch, is_port, item, absence);
        if watch.alias == Some(Unalias::Explicit) {
            p.watches.borrow_mut().insert(reference.id, watch);
        }
    }
    Ok(p.reference(reference))
}

fn demonitor<'a>(p: &'a Process, monitor: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let (mut flushes, mut informs) = (false, false);
    each_option(options, |option| {
        flushes |= option == atom!(flush);
        informs |= option == atom!(info);
        (option == atom!(flush) || option == atom!(info)).then_some(())
    })?;
    if monitor.is_bygone(Sort::Reference) {
        return Ok(Term::bool(!informs));
    }
    let reference = monitor.as_reference().or_badarg()?;
    let watch = p.watches.borrow_mut().end_monitor(reference.id);
    match watch.as_ref().and_then(|watch| watch.target) {
        Some(Target::Other(target)) => Signal::Demonitor(reference.id).send(target.term()),
        Some(Target::Remote) => p.demonitor_remote(reference.id),
        None if flushes => flush_down(p, reference),
        _ => {}
    }
    Ok(Term::bool(!informs || watch.is_some()))
}

/// Removes the first `{_, Monitor, _, _, _}` from the mailbox.
fn flush_down(p: &Process, monitor: Reference) {
    let mut mailbox = p.mailbox.borrow_mut();
    if monitor.was_made_by(p.number()) {
        mailbox.skip_older(monitor.id);
    }
    while let Some(message) = mailbox.peek(p) {
        if message.as_array::<5>().is_some_and(|it| it[1].as_reference() == Some(monitor)) {
            drop(mailbox);
            if tracing::is_on() {
                events::taking(p, false);
            }
            return p.mailbox.borrow_mut().take(p);
        }
        mailbox.advance();
        p.spend(1);
    }
    mailbox.rewind();
}

fn alias<'a>(p: &'a Process, options: Term<'a>) -> Outcome<'a> {
    let mut watch = Watch { alias: Some(Unalias::Explicit), ..Watch::default() };
    let parsed = each_option(options, |option| {
        match option.atom_name()? {
            "explicit_unalias" => watch.alias = Some(Unalias::Explicit),
            "reply" => watch.alias = Some(Unalias::Reply),
            "priority" => watch.is_priority_alias = true,
            _ => return None,
        }
        Some(())
    });
    parsed.map_err(|_| Error::Badarg)?;
    let reference = p.make_reference();
    p.watches.borrow_mut().insert(reference.id, watch);
    Ok(p.reference(reference))
}

fn unalias<'a>(p: &'a Process, alias: Term<'a>) -> Outcome<'a> {
    if alias.as_foreign_of(Sort::Reference).is_some() {
        return Ok(Term::bool(false));
    }
    let id = alias.as_reference().or_badarg()?.id;
    let mut watches = p.watches.borrow_mut();
    let Some(watch) = watches.get_mut(id) else { return Ok(Term::bool(false)) };
    let was_active = watch.alias.take().is_some();
    if watch.target.is_none() {
        watches.remove(id);
    }
    Ok(Term::bool(was_active))
}

/// Unlike `exit_signal(self(), normal)`, `exit(self(), normal)` ends a process that does not trap.
fn exit<'a>(
    p: &'a Process,
    to: Term<'a>,
    reason: Term<'a>,
    options: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let done = exit_signal(p, to, reason, options)?;
    if to == p.pid() && reason == atom!(normal) && !p.life.traps_exits.get() {
        p.exit(Fragment::new(reason));
    }
    Ok(done)
}

fn exit_signal<'a>(
    p: &'a Process,
    to: Term<'a>,
    reason: Term<'a>,
    options: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let (is_priority, alias) = (has_priority(options)?, to.as_reference());
    if to.as_foreign().is_some() {
        let signal = Envelope::new(Op::Exit { is_priority }, p.pid(), to);
        foreign::signal(p, signal.with_payload(reason))?;
        return Ok(Transfer::Return(Term::bool(true)));
    }
    let to = alias.map(|it| Address::of_process(it.owner)).or(Address::new(to)).or_badarg()?;
    let (from, reason, alias) = (p.address(), Fragment::new(reason), alias.map(|it| it.id));
    Signal::Exit(Box::new(Exit { from, reason, alias, is_priority })).send(to.term());
    if to == from {
        p.handle_signals();
    }
    Ok(Transfer::Return(Term::bool(true)))
}
