//! Timers that send a message.

use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::natives::processes::signals::each_option;
use crate::sys::clock::{self, MILLISECOND};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::scheduler::timers;

natives! {
    leaf "erlang":"send_after"/3 => |p, time, to, message| send_after(p, time, to, message, Term::NIL);
    leaf "erlang":"send_after"/4 => send_after;
    leaf "erlang":"start_timer"/3 => |p, time, to, message| start_timer(p, time, to, message, Term::NIL);
    leaf "erlang":"start_timer"/4 => start_timer;
    leaf "erlang":"cancel_timer"/1 => |p, timer| access(p, timer, Term::NIL, true);
    leaf "erlang":"cancel_timer"/2 => |p, timer, options| access(p, timer, options, true);
    leaf "erlang":"read_timer"/1 => |p, timer| access(p, timer, Term::NIL, false);
    leaf "erlang":"read_timer"/2 => |p, timer, options| access(p, timer, options, false);
}

/// What setting a timer costs, in reductions.
const TIMER_COST: usize = 10;

fn send_after<'a>(
    p: &'a Process,
    time: Term<'a>,
    to: Term<'a>,
    message: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    start(p, deadline(time, options)?, to, |_| message)
}

fn start_timer<'a>(
    p: &'a Process,
    time: Term<'a>,
    to: Term<'a>,
    message: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    start(p, deadline(time, options)?, to, |timer| p.tuple(&[atom!(timeout), timer, message]))
}

fn deadline(time: Term<'_>, options: Term<'_>) -> Result<u64, Error<'static>> {
    let mut is_absolute = false;
    each_option(options, |option| {
        let [_, value] = option.as_array().filter(|[key, _]| *key == atom!(abs))?;
        value.as_bool().map(|value| is_absolute = value)
    })?;
    let nanoseconds = time.as_int::<i64>().and_then(|time| time.checked_mul(MILLISECOND as i64));
    let deadline = match is_absolute {
        true => nanoseconds.and_then(|time| time.checked_sub(clock::START_TIME)),
        false => {
            nanoseconds.filter(|&time| time >= 0).and_then(|it| it.checked_add(clock::now() as i64))
        }
    };
    let range = clock::EARLIEST_TIME - clock::START_TIME..=clock::END_TIME - clock::START_TIME;
    let deadline = deadline.filter(|deadline| range.contains(deadline));
    deadline.map(|deadline| deadline.max(0) as u64).ok_or(Error::Cause(atom!(time)))
}

fn start<'a>(
    p: &'a Process,
    deadline: u64,
    to: Term<'a>,
    message: impl FnOnce(Term<'a>) -> Term<'a>,
) -> Outcome<'a> {
    let to = to.as_immediate().filter(|to| to.as_pid().is_some() || to.as_atom().is_some());
    let (to, reference) = (to.or_badarg()?, p.make_reference());
    let timer = p.reference(reference);
    timers::send_at(p, deadline, reference.id, to, Fragment::new(message(timer)));
    p.spend(TIMER_COST);
    Ok(timer)
}

/// Reads a timer, and with `cancels` cancels it.
fn access<'a>(p: &'a Process, timer: Term<'a>, options: Term<'a>, cancels: bool) -> Outcome<'a> {
    let (mut is_async, mut informs) = (false, true);
    let parsed = each_option(options, |option| {
        let [key, value] = option.as_array()?;
        match key.atom_name()? {
            "async" => is_async = value.as_bool()?,
            "info" if cancels => informs = value.as_bool()?,
            _ => return None,
        }
        Some(())
    });
    parsed.map_err(|_| Error::Badarg)?;
    if !timer.is_reference() {
        return Err(Error::Badarg);
    }
    let deadline = timer.as_reference().and_then(|timer| timers::find(timer, cancels));
    if !informs {
        return Ok(atom!(ok));
    }
    let left = |deadline: u64| p.int(deadline.saturating_sub(clock::now()).div_ceil(MILLISECOND));
    let left = deadline.map_or(Term::bool(false), left);
    if !is_async {
        return Ok(left);
    }
    let tag = if cancels { atom!(cancel_timer) } else { atom!(read_timer) };
    p.handle_signals();
    p.deliver(p.tuple(&[tag, timer, left]));
    Ok(atom!(ok))
}
