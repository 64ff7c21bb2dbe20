//! What concerns NIFs and drivers in any program, whether or not it can load a library.

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::modules;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::report;

natives! {
    leaf "erlcast":"has_nif"/1 => has_nif;
    leaf "erlcast":"loaded_nifs"/1 => loaded_nifs;
    leaf "erlang":"load_nif"/2 => |p, _, _| refuse(p, atom!(bad_lib), APPLIED);
    leaf "erlcast":"refuse_nif"/4 => refuse_nif;
    leaf "erl_ddll":"try_load"/3 => |p, _, _, _| refuse_driver(p);
    leaf "erl_ddll":"format_error_int"/1 => |p, _| Ok(Heap::string(p, NO_DRIVERS));
}

/// The compiler and the loader turn each call by name into one that names its module.
const APPLIED: &str = "load_nif/2 must be explicitly called from the NIF module. It cannot be \
                       called through apply/3.";
const NO_NIFS: &str = "this program cannot load NIFs. Build it with `--replaceable own`, and \
                       without `--static`";
const NO_DRIVERS: &str = "linked-in port drivers cannot be loaded. Use a NIF, or a port program";

#[inline]
fn has_nif<'a>(_: &'a Process, cell: Term<'a>) -> Outcome<'a> {
    Ok(Term::small(cell.as_fun().is_some_and(|cell| cell.record().entry() != 0).into()))
}

fn loaded_nifs<'a>(p: &'a Process, module: Term<'a>) -> Outcome<'a> {
    Ok(modules::loaded_nifs(p, module.as_atom().or_badarg()?))
}

fn refuse<'a>(p: &'a Process, reason: Term<'a>, text: &str) -> Outcome<'a> {
    Ok(p.tuple(&[atom!(error), p.tuple(&[reason, p.string(text)])]))
}

fn refuse_nif<'a>(
    p: &'a Process,
    _: Term<'a>,
    _: Term<'a>,
    _: Term<'a>,
    _: Term<'a>,
) -> Outcome<'a> {
    report::advise(NO_NIFS);
    refuse(p, atom!(load_failed), NO_NIFS)
}

fn refuse_driver(p: &Process) -> Outcome<'_> {
    report::advise(NO_DRIVERS);
    Ok(p.tuple(&[atom!(error), atom!(notsup)]))
}
