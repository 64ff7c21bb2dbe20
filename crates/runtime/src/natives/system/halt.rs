//! The end of the program.

use std::sync::OnceLock;
use std::time::Duration;

use crate::heap::term::Term;
use crate::io::ports::ending;
use crate::natives::processes::signals::each_option;
use crate::sys::{exit, stdio};
use crate::vm::native::{Error, Name, OrBadarg};
use crate::vm::process::{Call, Process, Transfer};
use crate::vm::{dist, scheduler};

natives! {
    transfer "erlang":"halt"/0 => |p| halt(p, Term::small(0), Term::NIL);
    transfer "erlang":"halt"/1 => |p, status| halt(p, status, Term::NIL);
    transfer "erlang":"halt"/2 => halt;
}

/// The status when `flush_timeout` has passed.
const TIMEOUT_STATUS: i32 = 255;

/// What NIFs need done before a halt that flushes. It may take long.
pub(crate) static FAREWELL: OnceLock<fn()> = OnceLock::new();

struct Options {
    flushes: bool,
    timeout: Option<Duration>,
}

fn halt<'a>(
    p: &'a Process,
    status: Term<'a>,
    options: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let options = parse(options)?;
    crate::vm::report::profile();
    // As in OTP, these two ends do not wait for ports.
    if status == atom!(abort) {
        exit::abort()
    } else if let Some(slogan) = status.as_string() {
        stdio::complain(&format!("{slogan}\n"));
        exit::after_output(1)
    }
    let status = (status.as_int::<u64>().or_badarg()? % 256) as i32;
    if !options.flushes {
        // What `io` has acknowledged counts as written, so even this end does not drop it.
        stdio::flush_last_words();
        exit::now(status)
    }

    let call = Call(&Name { module: "erlang", name: "halt" }, &[]);
    if !scheduler::run_only_ports() {
        // Another process has halted first, and its status counts.
        return Ok(p.await_reply(call).1);
    }
    let is_done = FAREWELL.get().is_none() && dist::bytes_under_way() == 0;
    if is_done && ending::is_all_written() && stdio::push() {
        exit::after_output(status)
    }
    if let Some(timeout) = options.timeout {
        spawn(move || {
            std::thread::sleep(timeout);
            stdio::flush_last_words();
            exit::now(TIMEOUT_STATUS)
        });
    }
    spawn(move || {
        if let Some(farewell) = FAREWELL.get() {
            farewell();
        }
        dist::write_all();
        ending::write_all();
        exit::after_output(status)
    });
    Ok(p.await_reply(call).1)
}

/// Not on the pool, all of whose threads may be blocked for good.
fn spawn(work: impl FnOnce() + Send + 'static) {
    if let Err(error) = crate::sys::background("halt", work) {
        exit::with_fault(&format!("cannot write what ports have queued: {error}"));
    }
}

fn parse(list: Term<'_>) -> Result<Options, Error<'static>> {
    let mut options = Options { flushes: true, timeout: None };
    each_option(list, |option| {
        let [key, value] = option.as_array()?;
        match key.atom_name()? {
            "flush" => options.flushes = value.as_bool()?,
            "flush_timeout" if value == atom!(infinity) => options.timeout = None,
            "flush_timeout" => {
                options.timeout = Some(Duration::from_millis(value.as_int::<u32>()?.into()));
            }
            _ => return None,
        }
        Some(())
    })?;
    Ok(options)
}
