//! The end of the program.

use crate::heap::term::Term;
use crate::natives::processes::signals::each_option;
use crate::sys::exit;
use crate::sys::stdio::{self, Stream};
use crate::vm::native::{Error, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"halt"/0 => |p| halt(p, Term::small(0), Term::NIL);
    leaf "erlang":"halt"/1 => |p, status| halt(p, status, Term::NIL);
    leaf "erlang":"halt"/2 => halt;
}

fn halt<'a>(_: &'a Process, status: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    each_option(options, |option| match option.as_array()? {
        [key, value] if key == atom!(flush) => value.as_bool().map(drop),
        [key, value] if key == atom!(flush_timeout) => {
            (value == atom!(infinity) || value.as_int::<u32>().is_some()).then_some(())
        }
        _ => None,
    })?;
    // What `io` has accepted counts as written, so even `{flush, false}` does not drop it.
    if status == atom!(abort) {
        stdio::flush();
        std::process::abort()
    } else if let Some(slogan) = status.as_string() {
        stdio::write(Stream::Error, format!("{slogan}\n").as_bytes());
        exit::after_output(1)
    }
    let status = status.as_int::<u64>().ok_or(Error::Badarg)?;
    exit::after_output((status % 256) as i32)
}
