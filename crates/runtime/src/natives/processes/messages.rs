//! Sending and receiving, and registered names.

use super::foreign::{self, Manner, Sent};
use crate::heap::term::Term;
use crate::io::ports::flow;
use crate::sys::clock;
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Address, Call, Need, Process, Transfer, send_message, send_to_alias};
use crate::vm::tracing::{self, events};
use crate::vm::{kernel, registry};

natives! {
    leaf "erlang":"self"/0 => |p| Ok(Process::pid(p));
    leaf "erlang":"node"/0 => |_| Ok(Term::this_node());
    leaf "erlang":"node"/1 => node;
    leaf "erlang":"make_ref"/0 => make_ref;
    leaf "erlang":"!"/2 => send;
    leaf "erlang":"send"/2 => send;
    leaf "erlang":"send"/3 => send_with;
    leaf "erlcast":"receive_from"/1 => receive_from;
    leaf "erlcast":"receive_peek"/0 => receive_peek;
    leaf "erlcast":"receive_copy"/0 => receive_copy;
    leaf "erlcast":"receive_next"/0 => receive_next;
    leaf "erlcast":"receive_take"/0 => receive_take;
    transfer "erlcast":"receive_wait"/1 => |p, timeout| receive_wait(p, timeout, Term::bool(false));
    transfer "erlcast":"receive_wait_for"/1 => |p, timeout| receive_wait(p, timeout, timeout);
    transfer "erlang":"register"/2 => register;
    transfer "erlang":"unregister"/1 => unregister;
    leaf "erlang":"whereis"/1 => whereis;
    leaf "erlang":"registered"/0 => registered;
}

/// What sending a message costs, in reductions.
const SEND_COST: usize = 4;

fn node<'a>(_: &'a Process, term: Term<'a>) -> Outcome<'a> {
    if let Some(foreign) = term.as_foreign() {
        return Ok(foreign.node.term());
    }
    let has_node = term.as_pid().or(term.as_port()).is_some() || term.as_reference().is_some();
    has_node.then(Term::this_node).or_badarg()
}

fn make_ref(p: &Process) -> Outcome<'_> {
    Ok(p.reference(p.make_reference()))
}

#[inline]
fn send<'a>(p: &'a Process, to: Term<'a>, message: Term<'a>) -> Outcome<'a> {
    route(p, to, message, Manner::USUAL).map(|_| message)
}

fn send_with<'a>(p: &'a Process, to: Term<'a>, message: Term<'a>, list: Term<'a>) -> Outcome<'a> {
    let (mut options, mut manner) = (list.items(), Manner::USUAL);
    for option in options.by_ref() {
        match option {
            _ if option == atom!(noconnect) => manner.connects = false,
            _ if option == atom!(priority) => manner.is_priority = true,
            _ if option == atom!(nosuspend) => manner.suspends = false,
            _ => return Err(Error::Cause(atom!(badopt))),
        }
    }
    options.end().map_err(|_| Error::Cause(atom!(badopt)))?;
    if !manner.suspends && flow::would_suspend(to, message) {
        return Ok(atom!(nosuspend));
    }
    Ok(match route(p, to, message, manner)? {
        Sent::Yes => atom!(ok),
        Sent::NotConnected => atom!(noconnect),
        Sent::WouldSuspend => atom!(nosuspend),
    })
}

#[inline]
fn route<'a>(
    p: &'a Process,
    to: Term<'a>,
    message: Term<'a>,
    manner: Manner,
) -> Result<Sent, Error<'a>> {
    p.spend(SEND_COST);
    if tracing::is_on() && events::sending(p, to, message, manner.is_priority) {
        return Ok(Sent::Yes);
    }
    deliver(p, to, message, manner)
}

#[inline]
fn deliver<'a>(
    p: &'a Process,
    mut to: Term<'a>,
    message: Term<'a>,
    manner: Manner,
) -> Result<Sent, Error<'a>> {
    if to.as_pid().is_none() {
        if let Some(alias) = to.as_reference() {
            send_to_alias(alias, message, manner.is_priority);
            if alias.owner == p.number() {
                p.handle_signals();
            }
            return Ok(Sent::Yes);
        } else if let Some(name) = to.as_atom() {
            to = registry::find(p, name).or_badarg()?;
        } else if let Some([name, node]) = to.as_array() {
            let (name, node) = name.as_atom().zip(node.as_atom()).or_badarg()?;
            if node.term() != Term::this_node() {
                return Ok(foreign::send_to_node(p, node, name.term(), message, manner));
            }
            let Some(owner) = registry::find(p, name) else { return Ok(Sent::Yes) };
            to = owner;
        } else if to.as_port().is_none() {
            return foreign::send(p, to, message, manner);
        }
        if to.as_port().is_some() {
            flow::before_sending(p, to, message);
        }
    }
    if to == p.pid() {
        p.handle_signals();
        // SAFETY: the message is an argument of a native that no guard can call.
        unsafe { p.deliver_own(message) };
    } else {
        send_message(to, message);
    }
    Ok(Sent::Yes)
}

fn receive_from<'a>(p: &'a Process, term: Term<'a>) -> Outcome<'a> {
    if let Some(reference) = term.as_reference().filter(|it| it.was_made_by(p.number()))
        && term.kind() == Some(crate::heap::term::Kind::Reference)
    {
        p.mailbox.borrow_mut().skip_older(reference.id);
    }
    Ok(Term::NIL)
}

fn receive_peek(p: &Process) -> Outcome<'_> {
    let word = p.mailbox.borrow_mut().peek(p).ok_or(Error::Recorded)?.word();
    // SAFETY: a message stays where it is until it is taken, and then becomes part of the heap.
    Ok(unsafe { Term::from_word(word) })
}

fn receive_copy(p: &Process) -> Outcome<'_> {
    let copy = p.mailbox.borrow_mut().peek(p).map(crate::heap::Fragment::new);
    Ok(p.list(copy.map(|copy| p.adopt(copy))))
}

fn receive_next(p: &Process) -> Outcome<'_> {
    p.mailbox.borrow_mut().advance();
    Ok(Term::NIL)
}

fn receive_take(p: &Process) -> Outcome<'_> {
    if tracing::is_on() {
        events::taking(p, true);
    }
    p.mailbox.borrow_mut().take(p);
    p.clear_timeout();
    Ok(Term::NIL)
}

fn receive_wait<'a>(
    p: &'a Process,
    timeout: Term<'a>,
    on_news: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let end = || {
        p.mailbox.borrow_mut().rewind();
        p.clear_timeout();
    };
    let is_infinite = timeout.word() == atom!(infinity).word();
    let milliseconds = if is_infinite { None } else { timeout.as_int::<u32>() };
    if milliseconds.is_none() && !is_infinite {
        end();
        return Err(Error::Reason(atom!(timeout_value)));
    }
    p.handle_signals();
    match milliseconds {
        Some(0) => p.mailbox.borrow_mut().expire(),
        Some(milliseconds) => {
            p.set_timeout(|| clock::now() + u64::from(milliseconds) * clock::MILLISECOND)
        }
        None => {}
    }
    let look_again = Transfer::Return(on_news);
    if p.mailbox.borrow_mut().take_news() || p.life.is_exiting() {
        Ok(look_again)
    } else if p.mailbox.borrow().has_expired() {
        end();
        if tracing::is_on() {
            events::timed_out(p);
        }
        Ok(Transfer::Return(Term::bool(true)))
    } else {
        p.mailbox.borrow_mut().shrink(false);
        Ok(p.wait(Need::Message, look_again))
    }
}

fn register<'a>(p: &'a Process, name: Term<'a>, who: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let call = Call(&Name { module: "erlang", name: "register" }, &[name, who]);
    let name = name.as_atom().filter(|name| name.term() != atom!(undefined)).or_badarg()?;
    kernel::look_for(p, name);
    p.visit(Address::number_of(who).or_badarg()?, call, move |process, _| {
        let process = process.ok_or(Error::Cause(atom!(notalive)))?;
        if !process.life.name.get().is_nil() {
            return Err(Error::Cause(atom!(registered_name)));
        } else if !registry::insert(name, process.pid()) {
            return Err(Error::Cause(atom!(none)));
        }
        process.life.name.set(name.term());
        events::happened(process, "register", name.term());
        Ok(Term::bool(true))
    })
}

fn unregister<'a>(p: &'a Process, name: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let call = Call(&Name { module: "erlang", name: "unregister" }, &[name]);
    let name = name.as_atom().or_badarg()?;
    let owner = registry::find(p, name).or_badarg()?;
    p.visit(Address::number_of(owner).or_badarg()?, call, move |process, _| {
        let process = process.filter(|it| it.life.name.get() == name.term()).or_badarg()?;
        process.life.name.set(Term::NIL);
        registry::remove(name);
        events::happened(process, "unregister", name.term());
        Ok(Term::bool(true))
    })
}

fn whereis<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    Ok(registry::find(p, name.as_atom().or_badarg()?).unwrap_or(atom!(undefined)))
}

fn registered(p: &Process) -> Outcome<'_> {
    kernel::look_around(p);
    Ok(p.list(registry::names().into_iter().map(|name| name.term())))
}
