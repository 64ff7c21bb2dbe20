//! Starting processes.

pub(crate) mod remote;

use crate::heap::Heap;
use crate::heap::term::{Fun, FunRecord, Reference, Term};
use crate::natives::code::control::arguments;
use crate::natives::processes::flags::{self, Flag};
use crate::natives::processes::signals::{each_option, has_priority, monitor_options};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::{Process, Target, Watch};
use crate::vm::scheduler::table::{self, Held};
use crate::vm::tracing::{self, events};

natives! {
    leaf "erlang":"spawn"/1 => |p, fun| spawn(p, of_fun(fun)?, Options::default());
    leaf "erlang":"spawn"/3 => |p, m, f, a| spawn(p, of_call(p, m, f, a)?, Options::default());
    leaf "erlang":"spawn_link"/1 => |p, fun| spawn(p, of_fun(fun)?, Options::linked());
    leaf "erlang":"spawn_link"/3 => |p, m, f, a| spawn(p, of_call(p, m, f, a)?, Options::linked());
    leaf "erlang":"spawn_monitor"/1 => spawn_monitor;
    leaf "erlang":"spawn_opt"/4 => spawn_opt;
    leaf "erts_internal":"spawn_request"/4 => spawn_request;
    leaf "erlang":"spawn_request_abandon"/1 => spawn_request_abandon;
}

/// What starting a process costs, in reductions.
const SPAWN_COST: usize = 20;

/// A process's first call.
struct Start<'a> {
    fun: Term<'a>,
    /// A proper list of at most 255.
    arguments: Term<'a>,
    initial_call: Option<&'static FunRecord>,
}

#[derive(Default)]
struct Options {
    /// Whether the link has priority.
    link: Option<bool>,
    monitor: Option<Watch>,
    flags: Vec<Flag>,
}

impl Options {
    fn linked() -> Options {
        Options { link: Some(false), ..Options::default() }
    }

    fn add(&mut self, option: Term<'_>) -> Option<()> {
        let [key, value] = option.as_array().unwrap_or([option, Term::NIL]);
        match key.atom_name()? {
            "link" => self.link = Some(has_priority(value).ok()?),
            "monitor" => self.monitor = Some(monitor_options(value).ok()?),
            _ => self.flags.push(Flag::parse(key, value).filter(Flag::is_spawn_option)?),
        }
        Some(())
    }
}

/// The options of `spawn_request` that concern its reply.
struct ReplyOptions<'a> {
    tag: Term<'a>,
    tells_success: bool,
    tells_error: bool,
}

impl Default for ReplyOptions<'_> {
    fn default() -> Self {
        ReplyOptions { tag: atom!(spawn_reply), tells_success: true, tells_error: true }
    }
}

impl<'a> ReplyOptions<'a> {
    fn add(&mut self, option: Term<'a>) -> Option<()> {
        let [key, value] = option.as_array()?;
        match (key.atom_name()?, value.atom_name()) {
            ("reply_tag", _) => self.tag = value,
            ("reply", Some(when @ ("yes" | "no" | "success_only" | "error_only"))) => {
                self.tells_success = matches!(when, "yes" | "success_only");
                self.tells_error = matches!(when, "yes" | "error_only");
            }
            _ => return None,
        }
        Some(())
    }
}

#[inline]
fn of_fun(fun: Term<'_>) -> Result<Start<'_>, Error<'static>> {
    let is_pair = |pair: [Term<'_>; 2]| pair.iter().all(|it| it.as_atom().is_some());
    (fun.as_fun().is_some() || fun.as_array().is_some_and(is_pair)).then_some(()).or_badarg()?;
    Ok(Start { fun, arguments: Term::NIL, initial_call: None })
}

fn of_call<'a>(
    heap: &'a Heap,
    module: Term<'a>,
    name: Term<'a>,
    list: Term<'a>,
) -> Result<Start<'a>, Error<'a>> {
    let (module, name) = module.as_atom().zip(name.as_atom()).or_badarg()?;
    let arguments = arguments(list)?;
    if let [fun, none] = arguments[..]
        && (module.term(), name.term(), none) == (atom!(erlang), atom!(apply), Term::NIL)
    {
        return Ok(Start { fun, arguments: none, initial_call: None });
    }
    let arity = arguments.len() as u8;
    let fun = Fun::external(heap, module, name, arity);
    Ok(Start { fun: fun.term(), arguments: list, initial_call: Some(fun.record()) })
}

#[inline]
fn spawn<'a>(p: &'a Process, start: Start<'a>, options: Options) -> Outcome<'a> {
    let monitor = options.monitor.is_some().then(|| p.make_reference());
    let child = start_process(p, start, options, monitor, None)?;
    Ok(monitor.map_or(child, |monitor| p.tuple(&[child, p.reference(monitor)])))
}

/// Makes a process, whose pid `announce` gets before it can run.
fn start_process<'a>(
    p: &'a Process,
    start: Start<'a>,
    options: Options,
    reference: Option<Reference>,
    announce: Option<&dyn Fn(Term<'static>)>,
) -> Outcome<'a> {
    p.spend(SPAWN_COST);
    let mut held = new_process(&start, p.group_leader(p), &options.flags)?;
    let child = &*held.process();
    child.life.parent.set(p.pid());

    let address = child.address();
    if let Some(is_priority) = options.link {
        p.links.borrow_mut().link(address, is_priority);
        child.links.borrow_mut().link(p.address(), false);
    }
    let is_monitored = options.monitor.is_some();
    if let Some((watch, Reference { id, .. })) = options.monitor.zip(reference) {
        p.watches.borrow_mut().insert(id, Watch { target: Some(Target::Other(address)), ..watch });
        child.links.borrow_mut().add_watcher(id, p.address());
    }
    if tracing::is_on() {
        events::spawned(Some(p), child, [start.fun, start.arguments], options.link.is_some());
        let ties = [options.link.map(|_| atom!(link)), is_monitored.then(|| atom!(monitor))];
        let scratch = Heap::default();
        let details = [start.fun, start.arguments, scratch.list(ties.into_iter().flatten())];
        events::pass_token([p, child], reference, details, announce);
    } else if let Some(announce) = announce {
        announce(child.pid());
    }
    Ok(child.pid())
}

#[inline]
fn new_process(
    start: &Start<'_>,
    leader: Term<'_>,
    flags: &[Flag],
) -> Result<Held, Error<'static>> {
    let arguments = arguments(start.arguments)?;
    let held = table::insert(|number| Process::new(Term::pid(number), start.fun, &arguments));
    let mut held = held.ok_or(Error::SystemLimit)?;
    let child = &*held.process();
    child.set_group_leader(leader);
    child.life.spawned_as.set(start.initial_call);
    flags::apply_defaults(child);
    flags.iter().for_each(|flag| flag.set(child));
    Ok(held)
}

fn spawn_monitor<'a>(p: &'a Process, fun: Term<'a>) -> Outcome<'a> {
    fun.as_fun().filter(|fun| fun.arity() == 0).or_badarg()?;
    spawn(p, of_fun(fun)?, Options { monitor: Some(Watch::default()), ..Options::default() })
}

fn spawn_opt<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arguments: Term<'a>,
    list: Term<'a>,
) -> Outcome<'a> {
    let (start, mut options) = (of_call(p, module, name, arguments)?, Options::default());
    each_option(list, |option| options.add(option))?;
    spawn(p, start, options)
}

/// Returns `badarg` for its caller to raise. A wrong option is an error in the reply instead.
fn spawn_request<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    arguments: Term<'a>,
    list: Term<'a>,
) -> Outcome<'a> {
    let (Ok(start), Ok(list)) = (of_call(p, module, name, arguments), list.to_vec()) else {
        return Ok(atom!(badarg));
    };
    let (mut options, mut is_valid) = (Options::default(), true);
    let mut wanted = ReplyOptions::default();
    for option in list {
        is_valid &= wanted.add(option).or_else(|| options.add(option)).is_some();
    }
    let reference = p.make_reference();
    let request = p.reference(reference);
    let reply = |is_wanted: bool, outcome: Term<'a>, value: Term<'a>| {
        if is_wanted {
            p.deliver(p.tuple(&[wanted.tag, request, outcome, value]));
        }
    };
    let announce = |child| reply(wanted.tells_success, atom!(ok), child);
    if !is_valid {
        reply(wanted.tells_error, atom!(error), atom!(badopt));
    } else if start_process(p, start, options, Some(reference), Some(&announce)).is_err() {
        reply(wanted.tells_error, atom!(error), atom!(system_limit));
    }
    Ok(request)
}

/// Only a request to another node can be outstanding.
fn spawn_request_abandon<'a>(p: &'a Process, request: Term<'a>) -> Outcome<'a> {
    request.is_reference().then_some(()).or_badarg()?;
    Ok(Term::bool(request.as_reference().is_some_and(|request| p.abandon_spawn(request.id))))
}
