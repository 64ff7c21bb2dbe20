//! A safe interface to OpenSSL's libcrypto. It knows nothing of terms.
//!
//! The declarations are our own, since `openssl-sys` needs the library's headers in every build
//! that merely checks this crate. The driver links the library, into programs that use it. As in
//! OTP, a failure has no further detail, so it is `None`.

mod cipher;
mod digest;
mod key;
mod number;
mod params;

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::marker::{PhantomData, PhantomPinned};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Once, OnceLock};

pub(super) use self::cipher::{Cipher, CipherContext};
pub(super) use self::digest::{Digest, DigestContext, Mac, MacContext};
pub(super) use self::key::{Key, KeyContext, Operation, Part, is_object_name, public_point};
pub(super) use self::number::Number;
pub(super) use self::params::Params;

unsafe extern "C" {
    safe fn OPENSSL_init_crypto(options: u64, settings: Null) -> Status;
    safe fn OpenSSL_version(kind: c_int) -> *const c_char;
    safe fn OpenSSL_version_num() -> c_ulong;
    safe fn OSSL_PROVIDER_load(library: Null, name: Name) -> *mut c_void;
    fn CRYPTO_memcmp(a: *const u8, b: *const u8, size: usize) -> c_int;
    fn RAND_seed(bytes: *const u8, size: c_int);
}

const INIT_NO_LOAD_CONFIG: u64 = 0x80;
/// Other threads may still be inside the library while the program exits.
const INIT_NO_ATEXIT: u64 = 0x8_0000;

/// Starts the library. Whatever first needs an algorithm calls this.
fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        // If any of this fails, so does every fetch.
        _ = OPENSSL_init_crypto(INIT_NO_LOAD_CONFIG | INIT_NO_ATEXIT, None);
        // Both are built in. The second has MD4, DES, Blowfish, RC2 and RC4.
        OSSL_PROVIDER_load(None, c"default".into());
        OSSL_PROVIDER_load(None, c"legacy".into());
    });
}

/// The library's version, as a number and as text.
pub(super) fn version() -> (c_ulong, &'static str) {
    // SAFETY: it gives a constant string for any argument.
    let text = unsafe { CStr::from_ptr(OpenSSL_version(0)) };
    (OpenSSL_version_num(), text.to_str().unwrap_or_default())
}

/// Compares in a time that depends only on the sizes.
pub(super) fn are_equal(a: &[u8], b: &[u8]) -> bool {
    // SAFETY: both have that many bytes.
    a.len() == b.len() && unsafe { CRYPTO_memcmp(a.as_ptr(), b.as_ptr(), a.len()) } == 0
}

/// Mixes `bytes` into the generator that keys come from.
pub(super) fn seed(bytes: &[u8]) -> Option<()> {
    let size = bytes.len().try_into().ok()?;
    start();
    // SAFETY: the pointer and the size are those of a slice.
    unsafe { RAND_seed(bytes.as_ptr(), size) };
    Some(())
}

/// An algorithm that is looked up on its first use, and then kept: a lookup takes a lock, and
/// longer than hashing a short message does.
pub(super) struct Fetched<T: 'static> {
    pub(super) name: &'static CStr,
    found: OnceLock<Option<&'static T>>,
}

/// A kind of algorithm.
pub(super) trait Algorithm: Sync + 'static {
    fn fetch(name: &'static CStr) -> Option<&'static Self>;
}

impl<T: Algorithm> Fetched<T> {
    pub(super) const fn new(name: &'static CStr) -> Self {
        Fetched { name, found: OnceLock::new() }
    }

    pub(super) fn get(&self) -> Option<&'static T> {
        *self.found.get_or_init(|| {
            start();
            T::fetch(self.name)
        })
    }
}

/// The inside of one of the library's objects, which only pointers reach.
#[repr(C)]
struct Opaque(UnsafeCell<[u8; 0]>, PhantomData<PhantomPinned>);

// SAFETY: the library lets threads share an object while none changes it, and the functions that
// do change one are declared with `&mut`.
unsafe impl Sync for Opaque {}

/// An object that its owner must free.
pub(super) trait Object {
    const FREE: unsafe extern "C" fn(*mut Self);
}

/// The only pointer to an object. In C, `Option<Owned<T>>` is a pointer that may be null.
#[repr(transparent)]
pub(super) struct Owned<T: Object>(NonNull<T>);

// SAFETY: no object is tied to the thread that made it.
unsafe impl<T: Object + Send> Send for Owned<T> {}
// SAFETY: sharing it shares only `&T`.
unsafe impl<T: Object + Sync> Sync for Owned<T> {}

impl<T: Object> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object lives until this is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl<T: Object> DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the same, and there is no other pointer to it.
        unsafe { self.0.as_mut() }
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it came from the library, and is not used again.
        unsafe { T::FREE(self.0.as_ptr()) }
    }
}

/// What most functions return: 1 for success.
#[must_use]
#[repr(transparent)]
struct Status(c_int);

impl Status {
    fn ok(self) -> Option<()> {
        (self.0 == 1).then_some(())
    }
}

/// An argument that is always a null pointer, for a default: a library context, an engine, a query.
type Null = Option<&'static Never>;

#[repr(C)]
struct Never(Opaque);

/// A constant C string.
#[repr(transparent)]
struct Name(*const c_char);

impl From<&'static CStr> for Name {
    fn from(name: &'static CStr) -> Name {
        Name(name.as_ptr())
    }
}
