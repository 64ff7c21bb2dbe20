//! The NIFs of `prim_file` and `prim_buffer`. Whatever may wait for a disk runs outside its turn.

/// The [`Call`] of a NIF of `prim_file`. Its job returns errors as values, so it needs no arguments.
macro_rules! nif {
    ($name:literal) => {
        $crate::vm::process::Call(
            &$crate::vm::native::Name { module: "prim_file", name: $name },
            &[],
        )
    };
}

mod buffer;
pub(crate) mod carried;
mod contents;
mod handles;
mod info;
pub(crate) mod names;
pub(crate) mod overlay;
mod owners;
mod paths;
pub(crate) mod unpack;

use std::io;

pub(super) use self::handles::duplicate;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::vm::native::Error;
use crate::vm::process::{Call, Process, Transfer};

type Transferred<'a> = Result<Transfer<'a>, Error<'a>>;

/// Ends a NIF with what `job` builds, or with `{error, Posix}`.
fn blocking<'a, J>(p: &'a Process, call: Call<'a, '_>, job: J) -> Transferred<'a>
where
    J: for<'h> FnOnce(&'h Heap) -> io::Result<Term<'h>> + Send + 'static,
{
    paced(p, call, Pace::Quick, Box::new(job))
}

/// Whether a job usually needs no more than the system's cache.
#[derive(Clone, Copy)]
enum Pace {
    Quick,
    Slow,
}

type Job = Box<dyn for<'h> FnOnce(&'h Heap) -> io::Result<Term<'h>> + Send>;

fn paced<'a>(p: &'a Process, call: Call<'a, '_>, pace: Pace, job: Job) -> Transferred<'a> {
    let job = || Ok(Fragment::build(|heap| answer(heap, job(heap))));
    Ok(match pace {
        Pace::Quick => p.run_errand(call, job),
        Pace::Slow => p.run_blocking(call, job),
    })
}

/// Ends a NIF with `ok` or `{error, Posix}`.
fn effect<'a>(
    p: &'a Process,
    call: Call<'a, '_>,
    job: impl FnOnce() -> io::Result<()> + Send + 'static,
) -> Transferred<'a> {
    blocking(p, call, |_| job().map(|()| atom!(ok)))
}

fn answer<'h>(heap: &'h Heap, result: io::Result<Term<'h>>) -> Term<'h> {
    result.unwrap_or_else(|error| heap.tuple(&[atom!(error), crate::io::errno::reason(error)]))
}

fn ok<'h>(heap: &'h Heap, value: Term<'h>) -> Term<'h> {
    heap.tuple(&[atom!(ok), value])
}
