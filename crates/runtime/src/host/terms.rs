//! The terms of a host, each of which is a fragment in a box. The driver's `erlcast.h` has the
//! contract of each function: a pointer with a size points to that many items, unless it is 0.

use std::ffi::{CStr, c_char};

use super::install;
use crate::heap::atom::Atom;
use crate::heap::external::{self, Style};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};

pub(super) type Owned = Option<Box<Fragment>>;

fn own(term: Term<'_>) -> Owned {
    Some(Box::new(Fragment::new(term)))
}

fn heap() -> Heap {
    install();
    Heap::default()
}

/// # Safety
/// `start` points to `count` items, unless that is 0.
unsafe fn items<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// # Safety
/// As for [`items`].
pub(super) unsafe fn all<'a>(
    start: *const Option<&'a Fragment>,
    count: usize,
) -> Option<Vec<Term<'a>>> {
    // SAFETY: as the caller promises.
    unsafe { items(start, count) }.iter().map(|it| it.map(Fragment::term)).collect()
}

/// # Safety
/// `name` is null or a C string.
pub(super) unsafe fn atom(name: *const c_char) -> Option<Term<'static>> {
    // SAFETY: as the caller promises.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?;
    Atom::new(name.to_str().ok()?).map(Atom::term)
}

/// Gives the number of `found` items, or -1, and writes them if there is room.
///
/// # Safety
/// `out` has room for `room` items.
unsafe fn give<T>(
    found: Option<impl ExactSizeIterator<Item = T>>,
    out: *mut T,
    room: usize,
) -> isize {
    let Some(found) = found else { return -1 };
    let count = found.len();
    if count <= room {
        // SAFETY: as the caller promises.
        found.enumerate().for_each(|(at, item)| unsafe { out.add(at).write(item) });
    }
    count as isize
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_free(_: Owned) {}

#[unsafe(no_mangle)]
extern "C" fn erlcast_int(value: i64) -> Owned {
    own(heap().int(value))
}

#[unsafe(no_mangle)]
extern "C" fn erlcast_float(value: f64) -> Owned {
    value.is_finite().then(|| own(heap().float(value)))?
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_atom(name: *const c_char) -> Owned {
    install();
    // SAFETY: as the header demands.
    own(unsafe { atom(name) }?)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_binary(bytes: *const u8, size: usize) -> Owned {
    // SAFETY: as the header demands.
    own(heap().binary(unsafe { items(bytes, size) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_tuple(elements: *const Option<&Fragment>, count: usize) -> Owned {
    // SAFETY: as the header demands.
    let elements = unsafe { all(elements, count) }?;
    (count <= erlcast_abi::term::TUPLE_LIMIT).then(|| own(heap().tuple(&elements)))?
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_list(elements: *const Option<&Fragment>, count: usize) -> Owned {
    // SAFETY: as the header demands.
    own(heap().list(unsafe { all(elements, count) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_decode(bytes: *const u8, size: usize) -> Owned {
    // SAFETY: as the header demands.
    own(external::decode(&heap(), unsafe { items(bytes, size) })?)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_int(term: Option<&Fragment>, out: *mut i64) -> bool {
    // SAFETY: as the header demands.
    unsafe { give(term.and_then(|it| it.term().as_int()).map(std::iter::once), out, 1) == 1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_float(term: Option<&Fragment>, out: *mut f64) -> bool {
    // SAFETY: as the header demands.
    unsafe { give(term.and_then(|it| it.term().as_float()).map(std::iter::once), out, 1) == 1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_atom(term: Option<&Fragment>, out: *mut u8, room: usize) -> isize {
    // SAFETY: as the header demands.
    unsafe { give(term.and_then(|it| it.term().atom_name()).map(str::bytes), out, room) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_binary(
    term: Option<&Fragment>,
    out: *mut u8,
    room: usize,
) -> isize {
    let bytes = term.and_then(|it| it.term().as_bytes());
    // SAFETY: as the header demands.
    unsafe { give(bytes.as_ref().map(|bytes| bytes.iter().copied()), out, room) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_tuple(
    term: Option<&Fragment>,
    out: *mut Owned,
    room: usize,
) -> isize {
    let elements = term.and_then(|it| it.term().as_tuple());
    // SAFETY: as the header demands.
    unsafe { give(elements.map(|elements| elements.iter().copied().map(own)), out, room) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_get_list(
    term: Option<&Fragment>,
    out: *mut Owned,
    room: usize,
) -> isize {
    let elements = term.and_then(|it| it.term().to_vec().ok());
    // SAFETY: as the header demands.
    unsafe { give(elements.map(|elements| elements.into_iter().map(own)), out, room) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_encode(term: Option<&Fragment>, out: *mut u8, room: usize) -> isize {
    let mut bytes = vec![external::VERSION];
    let encoded = term.and_then(|it| external::encode(it.term(), Style::default(), &mut bytes));
    // SAFETY: as the header demands.
    unsafe { give(encoded.map(|()| bytes.into_iter()), out, room) }
}
