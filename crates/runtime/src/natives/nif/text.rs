//! Atoms and strings.

use std::borrow::Cow;
use std::ffi::{c_int, c_uint};

use super::env::Env;
use super::pointers::{Array, Out, Text, write_text};
use super::terms::AnyEnv;
use crate::heap::atom::Atom;
use crate::heap::term::Term;

/// The slots in BEAM's cache of atoms for a connection to another node.
const ATOM_CACHE_SLOTS: c_uint = 2039;

/// `ErlNifCharEncoding`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
struct Encoding(c_int);

impl Encoding {
    const UTF8: Encoding = Encoding(2);

    fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self {
            Encoding::UTF8 => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            _ => Some(latin1(bytes)),
        }
    }

    fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        if self == Encoding::UTF8 || text.is_ascii() {
            return Some(Cow::Borrowed(text.as_bytes()));
        }
        text.chars().map(|c| u8::try_from(c).ok()).collect()
    }

    /// The bytes for an element of a string, which are put in `room`.
    fn encode_item<'a>(self, item: Term<'_>, room: &'a mut [u8; 4]) -> Option<&'a [u8]> {
        if self == Encoding::UTF8 {
            return Some(char::from_u32(item.as_int()?)?.encode_utf8(room).as_bytes());
        }
        room[0] = item.as_int()?;
        Some(&room[..1])
    }
}

pub(super) fn latin1(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() => Cow::Borrowed(text),
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

fn atom_or_badarg(env: AnyEnv<'_>, name: &[u8]) -> Term<'static> {
    match Atom::new(&latin1(name)) {
        Some(atom) => atom.term(),
        None => env.expect("an exception needs an environment").badarg(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_atom(env: AnyEnv<'_>, name: Text<'_>) -> Term<'static> {
    atom_or_badarg(env, name.bytes())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_atom_len(
    env: AnyEnv<'_>,
    name: Array<'_, u8>,
    len: usize,
) -> Term<'static> {
    // SAFETY: C gives that many bytes.
    atom_or_badarg(env, unsafe { name.take(len) })
}

/// Defines the two functions that find an atom by a string and by a length.
macro_rules! atom_makers {
    ($($by_text:ident, $by_length:ident => $find:path;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $by_text(
            _: AnyEnv<'_>,
            name: Text<'_>,
            atom: Out<Atom>,
            encoding: Encoding,
        ) -> c_int {
            atom.fill(encoding.decode(name.bytes()).and_then(|name| $find(&name)))
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $by_length(
            _: AnyEnv<'_>,
            name: Array<'_, u8>,
            len: usize,
            atom: Out<Atom>,
            encoding: Encoding,
        ) -> c_int {
            // SAFETY: C gives that many bytes.
            atom.fill(encoding.decode(unsafe { name.take(len) }).and_then(|name| $find(&name)))
        }
    )*};
}

atom_makers! {
    enif_make_new_atom, enif_make_new_atom_len => Atom::new;
    enif_make_existing_atom, enif_make_existing_atom_len => Atom::existing;
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_atom_length(
    _: AnyEnv<'_>,
    atom: Term<'_>,
    length: Out<c_uint>,
    encoding: Encoding,
) -> c_int {
    let name = atom.atom_name().and_then(|name| encoding.encode(name));
    length.fill(name.map(|name| name.len() as c_uint))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_get_atom(
    _: AnyEnv<'_>,
    atom: Term<'_>,
    buffer: *mut u8,
    room: c_uint,
    encoding: Encoding,
) -> c_int {
    let name = atom.atom_name().and_then(|name| encoding.encode(name));
    let Some(name) = name.filter(|name| name.len() < room as usize) else { return 0 };
    // SAFETY: the buffer has that much room.
    unsafe { write_text(buffer, &name) };
    name.len() as c_int + 1
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_atom_cache_index(
    _: AnyEnv<'_>,
    atom: Term<'_>,
    index: Out<c_uint>,
) -> c_int {
    index.fill(atom.as_atom().map(|atom| atom.name_hash() % ATOM_CACHE_SLOTS))
}

#[unsafe(no_mangle)]
extern "C" fn enif_max_atom_cache_index() -> c_uint {
    ATOM_CACHE_SLOTS - 1
}

fn string<'a>(env: Env<'a>, bytes: &[u8], encoding: Encoding) -> Term<'a> {
    if encoding == Encoding::UTF8 {
        return str::from_utf8(bytes).map_or_else(|_| env.badarg(), |text| env.string(text));
    }
    env.prepend(bytes.len(), bytes.iter().map(|&byte| Term::small(byte.into())), Term::NIL)
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_string<'a>(env: Env<'a>, text: Text<'_>, encoding: Encoding) -> Term<'a> {
    string(env, text.bytes(), encoding)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_make_string_len<'a>(
    env: Env<'a>,
    text: Array<'_, u8>,
    len: usize,
    encoding: Encoding,
) -> Term<'a> {
    // SAFETY: C gives that many bytes.
    string(env, unsafe { text.take(len) }, encoding)
}

#[unsafe(no_mangle)]
extern "C" fn enif_get_string_length(
    _: AnyEnv<'_>,
    list: Term<'_>,
    length: Out<c_uint>,
    encoding: Encoding,
) -> c_int {
    let mut items = list.items();
    let lengths = items.by_ref().map(|item| Some(encoding.encode_item(item, &mut [0; 4])?.len()));
    let total: Option<usize> = lengths.sum();
    length.fill(items.end().ok().and(total).and_then(|total| total.try_into().ok()))
}

/// Gives the number of bytes written with the zero, negated if the string was cut, or 0 for no string.
#[unsafe(no_mangle)]
unsafe extern "C" fn enif_get_string(
    _: AnyEnv<'_>,
    list: Term<'_>,
    buffer: *mut u8,
    room: c_uint,
    encoding: Encoding,
) -> c_int {
    if room == 0 {
        return 0;
    }
    // SAFETY: the buffer has room for a byte.
    unsafe { buffer.write(0) };
    let (mut items, mut written, mut encoded) = (list.items(), 0, [0; 4]);
    for item in items.by_ref() {
        let Some(bytes) = encoding.encode_item(item, &mut encoded) else { return 0 };
        if written + bytes.len() >= room as usize {
            return -(written as c_int + 1);
        }
        // SAFETY: the buffer has room for these bytes and a zero.
        unsafe { write_text(buffer.add(written), bytes) };
        written += bytes.len();
    }
    items.end().map_or(0, |()| written as c_int + 1)
}
