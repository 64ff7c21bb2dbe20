//! Hash functions, message authentication codes and PBKDF2.

use std::ffi::{CStr, c_int, c_uint};
use std::ptr;

use smallvec::SmallVec;

use super::params::Param;
use super::{Algorithm, Name, Null, Object, Opaque, Owned, Params, Status};

unsafe extern "C" {
    safe fn EVP_MD_fetch(library: Null, name: Name, query: Null) -> Option<&'static Digest>;
    safe fn EVP_MD_CTX_new() -> Option<Owned<DigestContext>>;
    safe fn EVP_MD_CTX_dup(context: &DigestContext) -> Option<Owned<DigestContext>>;
    fn EVP_MD_CTX_free(context: *mut DigestContext);
    safe fn EVP_DigestInit_ex2(context: &mut DigestContext, digest: &Digest, _: Null) -> Status;
    fn EVP_DigestUpdate(context: &mut DigestContext, bytes: *const u8, size: usize) -> Status;
    fn EVP_DigestFinal_ex(context: &mut DigestContext, out: *mut u8, size: &mut c_uint) -> Status;
    fn EVP_DigestFinalXOF(context: &mut DigestContext, out: *mut u8, size: usize) -> Status;
    fn PKCS5_PBKDF2_HMAC(
        password: *const u8,
        password_size: c_int,
        salt: *const u8,
        salt_size: c_int,
        rounds: c_int,
        digest: &Digest,
        size: c_int,
        out: *mut u8,
    ) -> Status;

    safe fn EVP_MAC_fetch(library: Null, name: Name, query: Null) -> Option<&'static Mac>;
    safe fn EVP_MAC_CTX_new(mac: &Mac) -> Option<Owned<MacContext>>;
    safe fn EVP_MAC_CTX_dup(context: &MacContext) -> Option<Owned<MacContext>>;
    fn EVP_MAC_CTX_free(context: *mut MacContext);
    fn EVP_MAC_CTX_set_params(context: &mut MacContext, params: *const Param) -> Status;
    fn EVP_MAC_init(
        context: &mut MacContext,
        key: *const u8,
        size: usize,
        _: *const Param,
    ) -> Status;
    fn EVP_MAC_update(context: &mut MacContext, bytes: *const u8, size: usize) -> Status;
    fn EVP_MAC_final(
        context: &mut MacContext,
        out: *mut u8,
        size: &mut usize,
        room: usize,
    ) -> Status;
}

/// `EVP_MAX_MD_SIZE`.
const LARGEST_DIGEST: usize = 64;

type DigestOutput = SmallVec<[u8; LARGEST_DIGEST]>;

/// `EVP_MD`.
#[repr(C)]
pub(crate) struct Digest(Opaque);

impl Algorithm for Digest {
    fn fetch(name: &'static CStr) -> Option<&'static Digest> {
        EVP_MD_fetch(None, name.into(), None)
    }
}

impl Digest {
    pub(crate) fn start(&self) -> Option<Owned<DigestContext>> {
        let mut context = EVP_MD_CTX_new()?;
        EVP_DigestInit_ex2(&mut context, self, None).ok()?;
        Some(context)
    }

    pub(crate) fn pbkdf2(
        &self,
        password: &[u8],
        salt: &[u8],
        rounds: c_int,
        out: &mut [u8],
    ) -> Option<()> {
        let size = |bytes: &[u8]| c_int::try_from(bytes.len()).ok();
        let (password_size, salt_size, out_size) = (size(password)?, size(salt)?, size(out)?);
        let (password, salt, out) = (password.as_ptr(), salt.as_ptr(), out.as_mut_ptr());
        // SAFETY: each pointer goes with the size of its slice.
        unsafe {
            PKCS5_PBKDF2_HMAC(password, password_size, salt, salt_size, rounds, self, out_size, out)
        }
        .ok()
    }
}

/// `EVP_MD_CTX`.
#[repr(C)]
pub(crate) struct DigestContext(Opaque);

impl Object for DigestContext {
    const FREE: unsafe extern "C" fn(*mut Self) = EVP_MD_CTX_free;
}

impl DigestContext {
    pub(crate) fn duplicate(&self) -> Option<Owned<DigestContext>> {
        EVP_MD_CTX_dup(self)
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) -> Option<()> {
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { EVP_DigestUpdate(self, bytes.as_ptr(), bytes.len()) }.ok()
    }

    /// It fails for a function whose digests have no fixed size.
    pub(crate) fn finish(&mut self) -> Option<DigestOutput> {
        let (mut out, mut size) = ([0; LARGEST_DIGEST], 0);
        // SAFETY: no digest of a fixed size is larger, and no other size has been set.
        unsafe { EVP_DigestFinal_ex(self, out.as_mut_ptr(), &mut size) }.ok()?;
        Some(SmallVec::from_buf_and_len(out, size as usize))
    }

    /// Gives a digest of the size of `out`.
    pub(crate) fn finish_into(mut context: Owned<Self>, out: &mut [u8]) -> Option<()> {
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { EVP_DigestFinalXOF(&mut context, out.as_mut_ptr(), out.len()) }.ok()
    }
}

/// `EVP_MAC`.
#[repr(C)]
pub(crate) struct Mac(Opaque);

impl Algorithm for Mac {
    fn fetch(name: &'static CStr) -> Option<&'static Mac> {
        EVP_MAC_fetch(None, name.into(), None)
    }
}

impl Mac {
    /// A context that still needs its key.
    pub(crate) fn with(&self, params: &Params) -> Option<Owned<MacContext>> {
        let mut context = EVP_MAC_CTX_new(self)?;
        // SAFETY: the list outlives the call.
        unsafe { EVP_MAC_CTX_set_params(&mut context, params.as_ptr()) }.ok()?;
        Some(context)
    }
}

/// `EVP_MAC_CTX`.
#[repr(C)]
pub(crate) struct MacContext(Opaque);

impl Object for MacContext {
    const FREE: unsafe extern "C" fn(*mut Self) = EVP_MAC_CTX_free;
}

impl MacContext {
    pub(crate) fn duplicate(&self) -> Option<Owned<MacContext>> {
        EVP_MAC_CTX_dup(self)
    }

    pub(crate) fn set_key(&mut self, key: &[u8]) -> Option<()> {
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { EVP_MAC_init(self, key.as_ptr(), key.len(), ptr::null()) }.ok()
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) -> Option<()> {
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { EVP_MAC_update(self, bytes.as_ptr(), bytes.len()) }.ok()
    }

    pub(crate) fn finish(&mut self) -> Option<DigestOutput> {
        let (mut out, mut size) = ([0; LARGEST_DIGEST], 0);
        // SAFETY: it is told how much room there is.
        unsafe { EVP_MAC_final(self, out.as_mut_ptr(), &mut size, out.len()) }.ok()?;
        Some(SmallVec::from_buf_and_len(out, size))
    }
}
