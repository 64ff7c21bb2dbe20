//! The flags of a process, and what a process does to itself.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::heap::term::{Fun, Sort, Term};
use crate::heap::{Collection, Fragment, Heap};
use crate::sys::lock;
use crate::vm::dist::{Envelope, Op, subscribers};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, HeapLimit, Need, Priority, Process, Stop, Transfer};

natives! {
    leaf "erlang":"process_flag"/2 => process_flag;
    transfer "erlang":"process_flag"/3 => process_flag_of;
    leaf "erlang":"group_leader"/0 => group_leader;
    transfer "erlang":"group_leader"/2 => set_group_leader;
    transfer "erlang":"yield"/0 => yield_now;
    leaf "erlang":"bump_reductions"/1 => bump_reductions;
    transfer "erlang":"hibernate"/0 => hibernate;
    transfer "erlang":"hibernate"/3 => hibernate_into;
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    TrapExit(bool),
    Priority(Priority),
    HeapLimit(HeapLimit),
    /// Any other flag, and its value. Most tune something that this runtime decides for itself.
    Hint(Term<'static>, Term<'static>),
}

/// What `system_flag/2` has set for new processes.
static DEFAULTS: Mutex<Vec<(Term<'static>, Flag)>> = Mutex::new(Vec::new());
static HAS_DEFAULTS: AtomicBool = AtomicBool::new(false);

impl Flag {
    pub(crate) fn parse(key: Term<'_>, value: Term<'_>) -> Option<Flag> {
        let count = || value.as_small().filter(|&count| count >= 0);
        let hint = match key.atom_name()? {
            "trap_exit" => return value.as_bool().map(Flag::TrapExit),
            "max_heap_size" => return heap_limit(value).map(Flag::HeapLimit),
            "priority" => {
                let all = [Priority::Low, Priority::Normal, Priority::High, Priority::Max];
                return all.into_iter().find(|&it| priority_name(it) == value).map(Flag::Priority);
            }
            "min_heap_size" | "min_bin_vheap_size" => Term::try_small(heap_size(count()?)?)?,
            "fullsweep_after" => Term::small(count()?),
            "save_calls" => Term::small(count().filter(|&count| count <= 10_000)?),
            "sensitive" | "async_dist" => Term::bool(value.as_bool()?),
            "error_handler" => value.as_atom()?.term(),
            "message_queue_data" if matches!(value.atom_name()?, "on_heap" | "off_heap") => {
                value.as_immediate()?
            }
            _ => return None,
        };
        Some(Flag::Hint(key.as_immediate()?, hint))
    }

    pub(crate) fn is_spawn_option(&self) -> bool {
        match self {
            Flag::TrapExit(_) => false,
            Flag::Hint(key, _) => {
                !matches!(key.atom_name(), Some("save_calls" | "sensitive" | "error_handler"))
            }
            _ => true,
        }
    }

    /// The flag `key` of a process, or without one the default for new processes.
    pub(crate) fn get(process: Option<&Process>, key: Term<'_>) -> Option<Flag> {
        let life = process.map(|process| &process.life);
        let rare = life.and_then(|life| life.rare());
        if process.is_none()
            && let Some(&(_, flag)) = lock(&DEFAULTS).iter().find(|it| it.0 == key)
        {
            return Some(flag);
        }
        let default = match key.atom_name()? {
            "trap_exit" => return Some(Flag::TrapExit(life?.traps_exits.get())),
            "priority" => return Some(Flag::Priority(life?.priority.get())),
            "max_heap_size" => {
                return Some(Flag::HeapLimit(rare.map_or(HeapLimit::NONE, |it| it.heap_limit)));
            }
            "min_heap_size" => Term::small(233),
            "min_bin_vheap_size" => Term::small(46422),
            "fullsweep_after" => Term::small(65535),
            "save_calls" => Term::small(0),
            "sensitive" | "async_dist" => Term::bool(false),
            "error_handler" => atom!(error_handler),
            "message_queue_data" => atom!(on_heap),
            _ => return None,
        };
        let set = rare.and_then(|rare| rare.hints.iter().find(|it| it.0 == key).map(|it| it.1));
        Some(Flag::Hint(key.as_immediate()?, set.unwrap_or(default)))
    }

    pub(crate) fn set(self, process: &Process) {
        match self {
            Flag::TrapExit(traps) => process.life.traps_exits.set(traps),
            Flag::Priority(priority) => process.life.priority.set(priority),
            Flag::HeapLimit(limit) => process.set_heap_limit(limit),
            Flag::Hint(key, value) => {
                let mut rare = process.life.rare_mut();
                if key == atom!(fullsweep_after) {
                    process.heap.limit_minor_collections(value.as_int().unwrap_or(u16::MAX));
                } else if key == atom!(message_queue_data) {
                    rare.is_mailbox_off_heap = value == atom!(off_heap);
                }
                let hints = &mut rare.hints;
                hints.retain(|it| it.0 != key);
                hints.push((key, value));
            }
        }
    }

    pub(crate) fn value(self, heap: &Heap) -> Term<'_> {
        match self {
            Flag::TrapExit(traps) => Term::bool(traps),
            Flag::Priority(priority) => priority_name(priority),
            Flag::HeapLimit(limit) => heap.map([
                (atom!(error_logger), Term::bool(limit.logs)),
                (atom!(include_shared_binaries), Term::bool(limit.counts_binaries)),
                (atom!(kill), Term::bool(limit.kills)),
                (atom!(size), heap.int(limit.size)),
            ]),
            Flag::Hint(_, value) => value,
        }
    }
}

fn priority_name(priority: Priority) -> Term<'static> {
    match priority {
        Priority::Low => atom!(low),
        Priority::Normal => atom!(normal),
        Priority::High => atom!(high),
        Priority::Max => atom!(max),
    }
}

/// Rounds up to one of OTP's heap sizes, as which the flags read back.
fn heap_size(words: isize) -> Option<isize> {
    let (mut size, mut next) = (233_isize, 376_isize);
    while size < words {
        let step = if next < 833_026 { size + 1 } else { next / 5 };
        (size, next) = (next, next.checked_add(step)?);
    }
    Some(size)
}

fn heap_limit(value: Term<'_>) -> Option<HeapLimit> {
    let mut limit = HeapLimit::NONE;
    let map = value.as_map();
    let size = map.map_or(Some(value), |map| map.get(atom!(size)))?;
    limit.size = size.as_int().filter(|&size| size == 0 || size >= 233)?;
    for (key, field) in [
        (atom!(kill), &mut limit.kills),
        (atom!(error_logger), &mut limit.logs),
        (atom!(include_shared_binaries), &mut limit.counts_binaries),
    ] {
        if let Some(value) = map.and_then(|map| map.get(key)) {
            *field = value.as_bool()?;
        }
    }
    Some(limit)
}

/// Has all new processes start with a flag.
pub(crate) fn set_default(key: Term<'static>, flag: Flag) {
    let mut defaults = lock(&DEFAULTS);
    defaults.retain(|it| it.0 != key);
    defaults.push((key, flag));
    HAS_DEFAULTS.store(true, Ordering::Relaxed);
}

#[inline]
pub(crate) fn apply_defaults(process: &Process) {
    if HAS_DEFAULTS.load(Ordering::Relaxed) {
        lock(&DEFAULTS).iter().for_each(|(_, flag)| flag.set(process));
    }
}

fn process_flag<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let Some(old) = Flag::get(Some(p), key) else { return monitor_nodes(p, key, value) };
    let new = Flag::parse(key, value).or_badarg()?;
    // Exit signals that have arrived meet the flag as it was.
    p.handle_signals();
    new.set(p);
    Ok(old.value(p))
}

/// The flag behind `net_kernel:monitor_nodes`.
fn monitor_nodes<'a>(p: &'a Process, key: Term<'a>, value: Term<'a>) -> Outcome<'a> {
    let options = match key.as_array() {
        _ if key == atom!(monitor_nodes) => subscribers::Options::default(),
        Some([key, map]) if key == atom!(monitor_nodes) => {
            subscribers::Options::parse(map).or_badarg()?
        }
        _ => return Err(Error::Cause(atom!(badopt))),
    };
    Ok(p.int(subscribers::switch(p, options, value.as_bool().or_badarg()?)))
}

fn process_flag_of<'a>(
    p: &'a Process,
    pid: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let call = Call(&Name { module: "erlang", name: "process_flag" }, &[pid, key, value]);
    let flag = Flag::parse(key, value).filter(|_| key == atom!(save_calls)).or_badarg()?;
    p.visit(pid.as_pid().or_badarg()?, call, move |process, heap| {
        let old = Flag::get(Some(process.or_badarg()?), atom!(save_calls)).or_badarg()?;
        flag.set(process.or_badarg()?);
        Ok(old.value(heap))
    })
}

fn group_leader(p: &Process) -> Outcome<'_> {
    Ok(p.group_leader(p))
}

fn set_group_leader<'a>(
    p: &'a Process,
    leader: Term<'a>,
    pid: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let call = Call(&Name { module: "erlang", name: "group_leader" }, &[leader, pid]);
    leader.is_pid().then_some(()).or_badarg()?;
    if pid.as_foreign_of(Sort::Pid).is_some_and(|other| !other.names_this_node()) {
        super::foreign::signal(p, Envelope::new(Op::GroupLeader, leader, pid))?;
        return Ok(Transfer::Return(Term::bool(true)));
    }
    let leader = Fragment::new(leader);
    p.visit(pid.as_pid().or_badarg()?, call, move |process, _| {
        process.or_badarg()?.set_group_leader(leader.term());
        Ok(Term::bool(true))
    })
}

fn yield_now(p: &Process) -> Result<Transfer<'_>, Error<'_>> {
    Ok(p.suspend(Stop::Yield, Transfer::Return(Term::bool(true))))
}

fn bump_reductions<'a>(p: &'a Process, count: Term<'a>) -> Outcome<'a> {
    p.spend(count.as_small().and_then(|count| count.try_into().ok()).or_badarg()?);
    Ok(Term::bool(true))
}

fn hibernate(p: &Process) -> Result<Transfer<'_>, Error<'_>> {
    Ok(sleep(p, 0, Transfer::Return(atom!(ok))))
}

fn hibernate_into<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    list: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let (module, name) = module.as_atom().zip(name.as_atom()).or_badarg()?;
    let arguments = crate::natives::code::control::arguments(list)?;
    let fun = Fun::external(p, module, name, arguments.len() as u8).term();
    p.discard_stack();
    Ok(sleep(p, 3, p.call(fun, &arguments)))
}

/// Shrinks the process and waits for a message, unless it has one.
fn sleep<'a>(p: &'a Process, arity: u8, then: Transfer<'a>) -> Transfer<'a> {
    p.handle_signals();
    if p.mailbox.borrow().len() != 0 || p.life.is_exiting() {
        return then;
    }
    p.mailbox.borrow_mut().shrink(true);
    p.heap.request(Collection::Compact);
    p.wait(Need::Awakening(arity), then)
}
