//! Lists of named values, which is how the library takes keys and options.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr;

/// `OSSL_PARAM`.
#[repr(C)]
pub(super) struct Param {
    name: *const c_char,
    kind: c_uint,
    data: *const u8,
    size: usize,
    returned_size: usize,
}

const INTEGER: c_uint = 1;
const UNSIGNED_INTEGER: c_uint = 2;
const UTF8_STRING: c_uint = 4;
const OCTET_STRING: c_uint = 5;

const END: Param =
    Param { name: ptr::null(), kind: 0, data: ptr::null(), size: 0, returned_size: usize::MAX };

pub(crate) struct Params {
    /// It ends with [`END`].
    list: Vec<Param>,
    /// What the list points to, each with a zero after it.
    values: Vec<Vec<u8>>,
}

impl Params {
    pub(crate) fn new() -> Params {
        Params { list: vec![END], values: Vec::new() }
    }

    pub(crate) fn int(self, name: &'static CStr, value: c_int) -> Params {
        self.with(name, INTEGER, &value.to_ne_bytes())
    }

    /// Adds a number of any size, from its big-endian bytes.
    pub(crate) fn number(self, name: &'static CStr, bytes: &[u8]) -> Params {
        let mut native = if bytes.is_empty() { vec![0] } else { bytes.to_vec() };
        if cfg!(target_endian = "little") {
            native.reverse();
        }
        self.with(name, UNSIGNED_INTEGER, &native)
    }

    pub(crate) fn text(self, name: &'static CStr, text: &CStr) -> Params {
        self.with(name, UTF8_STRING, text.to_bytes())
    }

    pub(crate) fn bytes(self, name: &'static CStr, bytes: &[u8]) -> Params {
        self.with(name, OCTET_STRING, bytes)
    }

    fn with(mut self, name: &'static CStr, kind: c_uint, bytes: &[u8]) -> Params {
        let value = [bytes, &[0]].concat();
        let param =
            Param { name: name.as_ptr(), kind, data: value.as_ptr(), size: bytes.len(), ..END };
        self.list.insert(self.list.len() - 1, param);
        self.values.push(value);
        self
    }

    /// The list for a function that only reads it. It is valid while `self` is.
    pub(super) fn as_ptr(&self) -> *const Param {
        self.list.as_ptr()
    }
}
