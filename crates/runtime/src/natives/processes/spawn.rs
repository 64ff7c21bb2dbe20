//! Starting processes.

use crate::heap::term::{Fun, Reference, Term};
use crate::natives::code::control::arguments;
use crate::natives::processes::flags::{self, Flag};
use crate::natives::processes::signals::{each_option, has_priority, monitor_options};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::{Process, Target, Watch};
use crate::vm::scheduler::table;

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
    initial_call: Option<(Term<'static>, Term<'static>, u8)>,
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

#[inline]
fn of_fun(fun: Term<'_>) -> Result<Start<'_>, Error<'static>> {
    let is_pair = |pair: [Term<'_>; 2]| pair.iter().all(|it| it.as_atom().is_some());
    (fun.as_fun().is_some() || fun.as_array().is_some_and(is_pair)).then_some(()).or_badarg()?;
    Ok(Start { fun, arguments: Term::NIL, initial_call: None })
}

fn of_call<'a>(
    p: &'a Process,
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
    let fun = Fun::external(p, module, name, arity).term();
    Ok(Start { fun, arguments: list, initial_call: Some((module.term(), name.term(), arity)) })
}

#[inline]
fn spawn<'a>(p: &'a Process, start: Start<'a>, options: Options) -> Outcome<'a> {
    let monitor = options.monitor.is_some().then(|| p.make_reference());
    let child = start_process(p, start, options, monitor, |_| {})?;
    Ok(monitor.map_or(child, |monitor| p.tuple(&[child, p.reference(monitor)])))
}

/// Makes a process, whose pid `announce` gets before it can run.
fn start_process<'a>(
    p: &'a Process,
    start: Start<'a>,
    options: Options,
    reference: Option<Reference>,
    announce: impl FnOnce(Term<'static>),
) -> Outcome<'a> {
    p.spend(SPAWN_COST);
    let arguments = arguments(start.arguments)?;
    let held = table::insert(|number| Process::new(Term::pid(number), start.fun, &arguments));
    let mut held = held.ok_or(Error::SystemLimit)?;
    let child = &*held.process();
    child.life.group_leader.set(p.life.group_leader.get());
    child.life.parent.set(p.pid());
    child.life.initial_call.set(start.initial_call);
    flags::apply_defaults(child);
    options.flags.into_iter().for_each(|flag| flag.set(child));

    let address = child.address();
    if let Some(is_priority) = options.link {
        p.links.borrow_mut().link(address, is_priority);
        child.links.borrow_mut().link(p.address(), false);
    }
    if let Some((watch, Reference { id, .. })) = options.monitor.zip(reference) {
        p.watches.borrow_mut().insert(id, Watch { target: Some(Target::Other(address)), ..watch });
        child.links.borrow_mut().add_watcher(id, p.address());
    }
    announce(child.pid());
    Ok(child.pid())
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
    let (mut tag, mut on_success, mut on_error) = (atom!(spawn_reply), true, true);
    for option in list {
        match option.as_array() {
            Some([key, value]) if key == atom!(reply_tag) => tag = value,
            Some([key, value]) if key == atom!(reply) => match value.atom_name() {
                Some("yes") => (on_success, on_error) = (true, true),
                Some("no") => (on_success, on_error) = (false, false),
                Some("success_only") => (on_success, on_error) = (true, false),
                Some("error_only") => (on_success, on_error) = (false, true),
                _ => is_valid = false,
            },
            _ => is_valid &= options.add(option).is_some(),
        }
    }
    let reference = p.make_reference();
    let request = p.reference(reference);
    let reply = |is_wanted: bool, outcome: Term<'a>, value: Term<'a>| {
        if is_wanted {
            p.deliver(p.tuple(&[tag, request, outcome, value]));
        }
    };
    let announce = |child| reply(on_success, atom!(ok), child);
    if !is_valid {
        reply(on_error, atom!(error), atom!(badopt));
    } else if start_process(p, start, options, Some(reference), announce).is_err() {
        reply(on_error, atom!(error), atom!(system_limit));
    }
    Ok(request)
}

/// A local request is answered at once, so none is ever outstanding.
fn spawn_request_abandon<'a>(_: &'a Process, request: Term<'a>) -> Outcome<'a> {
    request.is_reference().then(|| Term::bool(false)).or_badarg()
}
