//! The system's errors as atoms.

use std::io;

use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::errno;

/// The `file:posix()` or `inet:posix()` atom for an error.
pub(crate) fn reason(error: io::Error) -> Term<'static> {
    errno::name(&error).and_then(|name| Atom::new(&name)).map_or(atom!(unknown), Atom::term)
}
