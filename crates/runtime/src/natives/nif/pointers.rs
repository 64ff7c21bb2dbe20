//! The pointers that C passes, as types that are safe to use.

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;

/// Where C wants a result, or null if it wants none. Two of them may be the same place.
#[repr(transparent)]
pub(super) struct Out<T>(*mut T);

impl<T> Out<T> {
    #[inline]
    pub(super) fn set(&self, value: T) {
        if !self.0.is_null() {
            // SAFETY: only C makes an `Out`, from a place that it lets us write.
            unsafe { self.0.write(value) }
        }
    }

    /// Stores the value if there is one, and gives C's boolean for that.
    #[inline]
    pub(super) fn fill(&self, value: Option<T>) -> c_int {
        let Some(value) = value else { return 0 };
        self.set(value);
        1
    }
}

/// The start of an array, whose length C passes apart.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Array<'a, T>(*const T, PhantomData<&'a T>);

impl<'a, T> Array<'a, T> {
    /// # Safety
    /// It has `len` items.
    #[inline]
    pub(super) unsafe fn take(self, len: usize) -> &'a [T] {
        // C may pass null for no items, which no slice can be.
        if len == 0 {
            return &[];
        }
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.0, len) }
    }
}

/// A string that ends in a zero, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    #[inline]
    pub(super) fn get(self) -> Option<&'a CStr> {
        // SAFETY: only C makes a `Text`, from such a string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    #[inline]
    pub(super) fn bytes(self) -> &'a [u8] {
        self.get().map_or(&[], CStr::to_bytes)
    }
}

/// Writes `bytes` and a zero.
///
/// # Safety
/// `buffer` has room for both.
pub(super) unsafe fn write_text(buffer: *mut u8, bytes: &[u8]) {
    // SAFETY: as the caller promises.
    unsafe {
        buffer.copy_from(bytes.as_ptr(), bytes.len());
        buffer.add(bytes.len()).write(0);
    }
}
