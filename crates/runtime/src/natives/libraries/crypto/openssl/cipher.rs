//! Symmetric ciphers.

use std::ffi::{CStr, c_int};
use std::ptr;

use super::{Algorithm, Name, Null, Object, Opaque, Owned, Status};

unsafe extern "C" {
    safe fn EVP_CIPHER_fetch(library: Null, name: Name, query: Null) -> Option<&'static Cipher>;
    safe fn EVP_CIPHER_CTX_new() -> Option<Owned<Raw>>;
    fn EVP_CIPHER_CTX_free(context: *mut Raw);
    safe fn EVP_CIPHER_get_block_size(cipher: &Cipher) -> c_int;
    safe fn EVP_CIPHER_get_key_length(cipher: &Cipher) -> c_int;
    safe fn EVP_CIPHER_get_iv_length(cipher: &Cipher) -> c_int;
    safe fn EVP_CIPHER_CTX_set_key_length(context: &mut Raw, size: c_int) -> Status;
    safe fn EVP_CIPHER_CTX_set_padding(context: &mut Raw, pads: c_int) -> Status;
    fn EVP_CIPHER_CTX_ctrl(context: &mut Raw, what: c_int, size: c_int, data: *mut u8) -> Status;
    fn EVP_CipherInit_ex2(
        context: &mut Raw,
        cipher: Option<&Cipher>,
        key: *const u8,
        iv: *const u8,
        direction: c_int,
        params: Null,
    ) -> Status;
    fn EVP_CipherUpdate(
        context: &mut Raw,
        out: *mut u8,
        written: &mut c_int,
        bytes: *const u8,
        size: c_int,
    ) -> Status;
    fn EVP_CipherFinal_ex(context: &mut Raw, out: *mut u8, written: &mut c_int) -> Status;
}

const SET_RC2_KEY_BITS: c_int = 0x3;
const SET_IV_SIZE: c_int = 0x9;
const GET_TAG: c_int = 0x10;
const SET_TAG: c_int = 0x11;
const SAME_DIRECTION: c_int = -1;

/// The library counts bytes in an `int`.
const LARGEST_STEP: usize = 1 << 30;

/// `EVP_CIPHER`.
#[repr(C)]
pub(crate) struct Cipher(Opaque);

impl Algorithm for Cipher {
    fn fetch(name: &'static CStr) -> Option<&'static Cipher> {
        EVP_CIPHER_fetch(None, name.into(), None)
    }
}

impl Cipher {
    /// A context that still needs its key.
    pub(crate) fn start(&self, encrypts: bool) -> Option<CipherContext> {
        let mut raw = EVP_CIPHER_CTX_new()?;
        let none = ptr::null();
        // SAFETY: the key and the vector may be left for later.
        unsafe { EVP_CipherInit_ex2(&mut raw, Some(self), none, none, encrypts.into(), None) }
            .ok()?;
        Some(CipherContext {
            raw,
            block_size: EVP_CIPHER_get_block_size(self) as usize,
            key_size: EVP_CIPHER_get_key_length(self) as usize,
            iv_size: EVP_CIPHER_get_iv_length(self) as usize,
        })
    }
}

/// `EVP_CIPHER_CTX`.
#[repr(C)]
struct Raw(Opaque);

impl Object for Raw {
    const FREE: unsafe extern "C" fn(*mut Self) = EVP_CIPHER_CTX_free;
}

/// A context, with the sizes that the library will take for granted.
pub(crate) struct CipherContext {
    raw: Owned<Raw>,
    block_size: usize,
    key_size: usize,
    iv_size: usize,
}

impl CipherContext {
    pub(crate) fn set_key_size(&mut self, size: usize) -> Option<()> {
        // Given an empty key, RC4 would read beyond it.
        if size == 0 {
            return None;
        }
        if size != self.key_size {
            EVP_CIPHER_CTX_set_key_length(&mut self.raw, size.try_into().ok()?).ok()?;
            self.key_size = size;
        }
        Some(())
    }

    pub(crate) fn set_rc2_key_bits(&mut self, bits: usize) -> Option<()> {
        // SAFETY: this request has no data.
        unsafe { self.control(SET_RC2_KEY_BITS, bits, ptr::null_mut()) }
    }

    /// For ciphers with authentication, before the key.
    pub(crate) fn set_iv_size(&mut self, size: usize) -> Option<()> {
        // SAFETY: this request has no data.
        unsafe { self.control(SET_IV_SIZE, size, ptr::null_mut()) }?;
        self.iv_size = size;
        Some(())
    }

    /// Whether the last block is padded as PKCS #7 says.
    pub(crate) fn set_padding(&mut self, pads: bool) -> Option<()> {
        EVP_CIPHER_CTX_set_padding(&mut self.raw, pads.into()).ok()
    }

    /// Begins a message. Without a key, it keeps the one that it has.
    pub(crate) fn begin(&mut self, key: Option<&[u8]>, iv: &[u8]) -> Option<()> {
        if key.is_some_and(|key| key.len() != self.key_size) || iv.len() != self.iv_size {
            return None;
        }
        let key = key.map_or(ptr::null(), <[u8]>::as_ptr);
        let iv = if iv.is_empty() { ptr::null() } else { iv.as_ptr() };
        // SAFETY: both have the sizes that the context expects.
        unsafe { EVP_CipherInit_ex2(&mut self.raw, None, key, iv, SAME_DIRECTION, None) }.ok()
    }

    /// CCM must know the size of the text before it takes anything else.
    pub(crate) fn announce(&mut self, size: usize) -> Option<()> {
        let size = size.try_into().ok()?;
        // SAFETY: without either pointer, it only notes the size.
        unsafe { EVP_CipherUpdate(&mut self.raw, ptr::null_mut(), &mut 0, ptr::null(), size) }.ok()
    }

    /// Adds bytes that the tag covers, but that are not encrypted.
    pub(crate) fn authenticate(&mut self, bytes: &[u8]) -> Option<()> {
        let (out, size) = (ptr::null_mut(), bytes.len().try_into().ok()?);
        // SAFETY: it only reads the slice.
        unsafe { EVP_CipherUpdate(&mut self.raw, out, &mut 0, bytes.as_ptr(), size) }.ok()
    }

    /// How much more than its input a step may write.
    pub(crate) fn slack(&self) -> usize {
        if self.block_size == 1 { 0 } else { self.block_size }
    }

    /// Gives the number of bytes that it wrote.
    pub(crate) fn update(&mut self, mut bytes: &[u8], out: &mut [u8]) -> Option<usize> {
        assert!(out.len() >= bytes.len() + self.slack());
        let mut total = 0;
        // An empty text makes a step too, which is where CCM computes its tag.
        loop {
            let (step, rest) = bytes.split_at(bytes.len().min(LARGEST_STEP));
            let (to, size, mut written) = (out[total..].as_mut_ptr(), step.len() as c_int, 0);
            // SAFETY: all steps together write at most their input and a block that was held back.
            unsafe { EVP_CipherUpdate(&mut self.raw, to, &mut written, step.as_ptr(), size) }
                .ok()?;
            total += written as usize;
            bytes = rest;
            if bytes.is_empty() {
                return Some(total);
            }
        }
    }

    /// Ends a message, and gives the number of bytes that it wrote.
    pub(crate) fn finish(&mut self, out: &mut [u8]) -> Option<usize> {
        assert!(out.len() >= self.slack());
        let mut written = 0;
        // SAFETY: there is room for a block, and a stream holds nothing back.
        unsafe { EVP_CipherFinal_ex(&mut self.raw, out.as_mut_ptr(), &mut written) }.ok()?;
        Some(written as usize)
    }

    /// CCM must know the size of the tag before the key.
    pub(crate) fn set_tag_size(&mut self, size: usize) -> Option<()> {
        // SAFETY: without data, it only notes the size.
        unsafe { self.control(SET_TAG, size, ptr::null_mut()) }
    }

    pub(crate) fn expect_tag(&mut self, tag: &[u8]) -> Option<()> {
        // SAFETY: it only reads the slice.
        unsafe { self.control(SET_TAG, tag.len(), tag.as_ptr().cast_mut()) }
    }

    pub(crate) fn tag(&mut self, out: &mut [u8]) -> Option<()> {
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { self.control(GET_TAG, out.len(), out.as_mut_ptr()) }
    }

    /// # Safety
    /// `data` is what the request `what` needs for `size`.
    unsafe fn control(&mut self, what: c_int, size: usize, data: *mut u8) -> Option<()> {
        let size = size.try_into().ok()?;
        // SAFETY: as the caller promises.
        unsafe { EVP_CIPHER_CTX_ctrl(&mut self.raw, what, size, data) }.ok()
    }
}
