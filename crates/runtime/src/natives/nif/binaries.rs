//! Binaries, and the external term format.

use std::borrow::Cow;
use std::ffi::{c_int, c_uint};

use super::env::Env;
use super::pointers::{Array, Out};
use super::terms::AnyEnv;
use crate::heap::external::{Style, VERSION, encode};
use crate::heap::term::Term;
use crate::heap::{Heap, LooseBuffer};
use crate::natives::terms::external::decode_whole;

/// The fields of an `ErlNifBinary` that are in use.
#[repr(C)]
pub(super) struct Binary {
    size: usize,
    data: *const u8,
    /// What the library owns. Without it, the bytes are those of a term.
    buffer: Option<LooseBuffer>,
}

impl Binary {
    fn view(bytes: &[u8]) -> Binary {
        Binary { size: bytes.len(), data: bytes.as_ptr(), buffer: None }
    }

    /// A binary of `size` bytes that starts with those of `start` that fit.
    fn owned(size: usize, start: &[u8]) -> Option<Binary> {
        let buffer = LooseBuffer::new(size)?;
        // SAFETY: the buffer is new, and has room for that many.
        unsafe { buffer.bytes().copy_from_nonoverlapping(start.as_ptr(), start.len().min(size)) };
        Some(Binary { size, data: buffer.bytes(), buffer: Some(buffer) })
    }

    fn bytes(&self) -> &[u8] {
        // Libraries fill in an empty binary themselves, with null for its bytes.
        if self.size == 0 {
            return &[];
        }
        // SAFETY: a library keeps these two fields true.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }

    /// The term for its bytes, which takes over what it owns.
    pub(super) fn give_to<'a>(&mut self, heap: &'a Heap) -> Term<'a> {
        let Some(buffer) = self.buffer.take() else { return heap.binary(self.bytes()) };
        // SAFETY: the library has written the bytes that it says the binary has.
        let term = unsafe { heap.adopt_buffer(buffer, self.size) };
        // The library may go on reading it, and a short one has moved.
        *self = Binary::view(aligned(term).unwrap_or_default());
        term
    }
}

/// The bytes of a binary that starts at a byte.
pub(super) fn aligned(term: Term<'_>) -> Option<&[u8]> {
    term.as_bits()?.aligned()
}

/// The bytes, or a copy that lasts as long as the terms of `env`.
fn lasting<'a>(env: AnyEnv<'a>, bytes: Cow<'a, [u8]>) -> Option<&'a [u8]> {
    match bytes {
        Cow::Borrowed(bytes) => Some(bytes),
        Cow::Owned(bytes) => aligned(env?.binary(&bytes)),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_inspect_binary<'a>(
    env: AnyEnv<'a>,
    term: Term<'a>,
    binary: Out<Binary>,
) -> c_int {
    binary.fill(term.as_bytes().and_then(|bytes| lasting(env, bytes)).map(Binary::view))
}

#[unsafe(no_mangle)]
extern "C" fn enif_inspect_iolist_as_binary<'a>(
    env: AnyEnv<'a>,
    term: Term<'a>,
    binary: Out<Binary>,
) -> c_int {
    binary.fill(term.as_iodata().and_then(|bytes| lasting(env, bytes)).map(Binary::view))
}

#[unsafe(no_mangle)]
extern "C" fn enif_alloc_binary(size: usize, binary: Out<Binary>) -> c_int {
    binary.fill(Binary::owned(size, &[]))
}

#[unsafe(no_mangle)]
extern "C" fn enif_realloc_binary(binary: &mut Binary, size: usize) -> c_int {
    let Some(buffer) = &mut binary.buffer else {
        let Some(copy) = Binary::owned(size, binary.bytes()) else { return 0 };
        *binary = copy;
        return 1;
    };
    if !buffer.resize(size) {
        return 0;
    }
    (binary.size, binary.data) = (size, buffer.bytes());
    1
}

#[unsafe(no_mangle)]
extern "C" fn enif_release_binary(binary: &mut Binary) {
    binary.buffer = None;
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_binary<'a>(env: Env<'a>, binary: &mut Binary) -> Term<'a> {
    binary.give_to(env)
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_new_binary<'a>(env: Env<'a>, size: usize, term: Out<Term<'a>>) -> *mut u8 {
    // SAFETY: the library writes the bytes before it returns.
    let (binary, bytes) = unsafe { env.new_bits(size.saturating_mul(8)) };
    term.set(binary);
    bytes
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_sub_binary<'a>(
    env: Env<'a>,
    binary: Term<'a>,
    start: usize,
    size: usize,
) -> Term<'a> {
    match (binary.as_bits(), start.checked_add(size)) {
        (Some(bits), Some(end)) if end <= bits.len() / 8 => {
            env.sub_bits(bits.slice(start * 8, size * 8))
        }
        _ => env.badarg(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_term_to_binary(_: AnyEnv<'_>, term: Term<'_>, binary: Out<Binary>) -> c_int {
    let mut bytes = vec![VERSION];
    let encoded = encode(term, Style::default(), &mut bytes);
    binary.fill(encoded.and_then(|()| Binary::owned(bytes.len(), &bytes)))
}

/// Gives the number of bytes that it has read, or 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn enif_binary_to_term<'a>(
    env: Env<'a>,
    bytes: Array<'_, u8>,
    size: usize,
    term: Out<Term<'a>>,
    options: c_uint,
) -> usize {
    const SAFE: c_uint = 0x2000_0000;
    if options & !SAFE != 0 {
        return 0;
    }
    // SAFETY: C gives that many bytes.
    let decoded = decode_whole(env, unsafe { bytes.take(size) }, options == SAFE);
    let Some((decoded, used)) = decoded else { return 0 };
    term.set(decoded);
    used
}
