//! Between Erlang's names and the bytes that the operating system takes. They are UTF-8 if the
//! locale is, and otherwise Latin-1, unless a flag says which.

use std::path::PathBuf;

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::files;
use crate::sys::settings::{BadNames, emulator};
use crate::sys::stdio::locale_is_utf8;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "file":"native_name_encoding"/0 =>
        |_| Ok(if are_utf8() { atom!(utf8) } else { atom!(latin1) });
    leaf "prim_file":"internal_name2native"/1 => to_native;
    leaf "prim_file":"internal_native2name"/1 => from_native;
    leaf "prim_file":"is_translatable"/1 => is_translatable;
}

fn are_utf8() -> bool {
    emulator().names_are_utf8.unwrap_or_else(locale_is_utf8)
}

/// The bytes for `text`, unless it has a zero or a character that the encoding lacks.
pub(crate) fn encode(text: String) -> Option<Vec<u8>> {
    match text.contains('\0') {
        true => None,
        false if are_utf8() => Some(text.into_bytes()),
        false => text.chars().map(|it| u8::try_from(it).ok()).collect(),
    }
}

/// The characters of `bytes`, or the bytes themselves if they are not valid in the encoding.
pub(crate) fn decode<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    match str::from_utf8(bytes) {
        Ok(text) if are_utf8() => heap.string(text),
        _ => heap.list(bytes.iter().map(|&byte| Term::small(byte.into()))),
    }
}

/// The path in a binary that `internal_name2native/1` made.
pub(super) fn path(native: Term<'_>) -> Result<PathBuf, Error<'static>> {
    let bytes = native.as_bytes().or_badarg()?;
    Ok(files::path(bytes.strip_suffix(&[0]).unwrap_or(&bytes).to_vec()))
}

/// The bytes for a `file:name_all()`, unless it has a zero.
pub(crate) fn native(name: Term<'_>) -> Option<Vec<u8>> {
    match name.as_bytes() {
        Some(bytes) => (!bytes.contains(&0)).then(|| bytes.into_owned()),
        None => flatten(name).and_then(encode),
    }
}

fn to_native<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let mut bytes = native(name).or_badarg()?;
    bytes.push(0);
    Ok(p.binary(&bytes))
}

/// The text of an atom, or of a deep list of characters and atoms.
fn flatten(name: Term<'_>) -> Option<String> {
    let mut text = String::new();
    let mut pending = vec![name];
    while let Some(term) = pending.pop() {
        if let Some((head, tail)) = term.as_cons() {
            pending.push(tail);
            match head.as_int() {
                Some(code) => text.push(char::from_u32(code)?),
                None => pending.push(head),
            }
        } else if !term.is_nil() {
            text.push_str(term.atom_name()?);
        }
    }
    Some(text)
}

fn is_valid(bytes: &[u8]) -> bool {
    !are_utf8() || str::from_utf8(bytes).is_ok()
}

fn from_native<'a>(p: &'a Process, native: Term<'a>) -> Outcome<'a> {
    let bytes = native.as_bytes().or_badarg()?;
    if is_valid(&bytes) {
        return Ok(decode(p, &bytes));
    }
    let reaction = match emulator().bad_names {
        BadNames::Warning => atom!(warning),
        BadNames::Ignore => atom!(ignore),
        BadNames::Error => atom!(error),
    };
    Ok(p.tuple(&[atom!(error), reaction]))
}

fn is_translatable<'a>(_: &'a Process, name: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(is_valid(&name.as_bytes().or_badarg()?)))
}
