//! Public-key algorithms.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use super::params::Param;
use super::{Name, Null, Number, Object, Opaque, Owned, Params, Status, start};

/// A function that turns some bytes into others, and only gives their size if `out` is null.
type Transform =
    unsafe extern "C" fn(&mut KeyContext, *mut u8, &mut usize, *const u8, usize) -> Status;

unsafe extern "C" {
    fn EVP_PKEY_free(key: *mut Key);
    safe fn EVP_PKEY_get_bn_param(key: &Key, name: Name, out: &mut Option<Owned<Number>>)
    -> Status;
    fn EVP_PKEY_get_octet_string_param(
        key: &Key,
        name: Name,
        out: *mut u8,
        room: usize,
        size: &mut usize,
    ) -> Status;

    safe fn EVP_PKEY_CTX_new_from_name(_: Null, name: Name, _: Null) -> Option<Owned<KeyContext>>;
    safe fn EVP_PKEY_CTX_new_from_pkey(_: Null, key: &Key, _: Null) -> Option<Owned<KeyContext>>;
    fn EVP_PKEY_CTX_free(context: *mut KeyContext);
    fn EVP_PKEY_CTX_set_params(context: &mut KeyContext, params: *const Param) -> Status;
    safe fn EVP_PKEY_fromdata_init(context: &mut KeyContext) -> Status;
    fn EVP_PKEY_fromdata(
        context: &mut KeyContext,
        out: &mut Option<Owned<Key>>,
        selection: c_int,
        params: *const Param,
    ) -> Status;

    safe fn EVP_PKEY_public_check_quick(context: &mut KeyContext) -> Status;

    safe fn EVP_PKEY_keygen_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_derive_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_sign_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_verify_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_sign_message_init(context: &mut KeyContext, _: Null, _: Null) -> Status;
    safe fn EVP_PKEY_verify_message_init(context: &mut KeyContext, _: Null, _: Null) -> Status;
    safe fn EVP_PKEY_verify_recover_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_encrypt_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_decrypt_init(context: &mut KeyContext) -> Status;
    safe fn EVP_PKEY_encapsulate_init(context: &mut KeyContext, _: Null) -> Status;
    safe fn EVP_PKEY_decapsulate_init(context: &mut KeyContext, _: Null) -> Status;

    safe fn EVP_PKEY_generate(context: &mut KeyContext, out: &mut Option<Owned<Key>>) -> Status;
    safe fn EVP_PKEY_derive_set_peer_ex(context: &mut KeyContext, _: &Key, checks: c_int)
    -> Status;
    fn EVP_PKEY_derive(context: &mut KeyContext, out: *mut u8, size: &mut usize) -> Status;
    fn EVP_PKEY_sign(
        _: &mut KeyContext,
        _: *mut u8,
        _: &mut usize,
        _: *const u8,
        _: usize,
    ) -> Status;
    fn EVP_PKEY_verify_recover(
        _: &mut KeyContext,
        _: *mut u8,
        _: &mut usize,
        _: *const u8,
        _: usize,
    ) -> Status;
    fn EVP_PKEY_encrypt(
        _: &mut KeyContext,
        _: *mut u8,
        _: &mut usize,
        _: *const u8,
        _: usize,
    ) -> Status;
    fn EVP_PKEY_decrypt(
        _: &mut KeyContext,
        _: *mut u8,
        _: &mut usize,
        _: *const u8,
        _: usize,
    ) -> Status;
    fn EVP_PKEY_decapsulate(
        _: &mut KeyContext,
        _: *mut u8,
        _: &mut usize,
        _: *const u8,
        _: usize,
    ) -> Status;
    fn EVP_PKEY_verify(
        context: &mut KeyContext,
        signature: *const u8,
        signature_size: usize,
        signed: *const u8,
        signed_size: usize,
    ) -> Status;
    fn EVP_PKEY_encapsulate(
        context: &mut KeyContext,
        capsule: *mut u8,
        capsule_size: &mut usize,
        secret: *mut u8,
        secret_size: &mut usize,
    ) -> Status;

    fn OBJ_sn2nid(name: *const c_char) -> c_int;
    fn EC_GROUP_new_from_params(params: *const Param, _: Null, _: Null) -> Option<Owned<Group>>;
    fn EC_GROUP_free(group: *mut Group);
    safe fn EC_POINT_new(group: &Group) -> Option<Owned<Point>>;
    fn EC_POINT_free(point: *mut Point);
    safe fn EC_POINT_mul(
        _: &Group,
        out: &mut Point,
        _: &Number,
        _: Null,
        _: Null,
        _: Null,
    ) -> Status;
    fn EC_POINT_point2oct(
        group: &Group,
        point: &Point,
        form: c_int,
        out: *mut u8,
        room: usize,
        scratch: Null,
    ) -> usize;
}

/// How much of a key some parameters give. The numbers are `EVP_PKEY_KEY_PARAMETERS` and its kin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Group = 0x84,
    Public = 0x86,
    Private = 0x87,
}

/// `EVP_PKEY`.
#[repr(C)]
pub(crate) struct Key(Opaque);

impl Object for Key {
    const FREE: unsafe extern "C" fn(*mut Self) = EVP_PKEY_free;
}

impl Key {
    pub(crate) fn new(algorithm: &'static CStr, part: Part, params: &Params) -> Option<Owned<Key>> {
        let mut context = KeyContext::of(algorithm)?;
        EVP_PKEY_fromdata_init(&mut context).ok()?;
        let mut key = None;
        // SAFETY: the list outlives the call.
        unsafe { EVP_PKEY_fromdata(&mut context, &mut key, part as c_int, params.as_ptr()) }
            .ok()?;
        key
    }

    pub(crate) fn number(&self, name: &'static CStr) -> Option<Owned<Number>> {
        let mut number = None;
        EVP_PKEY_get_bn_param(self, name.into(), &mut number).ok()?;
        number
    }

    pub(crate) fn bytes(&self, name: &'static CStr) -> Option<Vec<u8>> {
        // SAFETY: `output` gives a null pointer, or one with that much room.
        output(|out, size| unsafe {
            EVP_PKEY_get_octet_string_param(self, name.into(), out, *size, size)
        })
    }

    /// Whether a public key is in the range that its group allows.
    pub(crate) fn is_in_range(&self) -> bool {
        let context = EVP_PKEY_CTX_new_from_pkey(None, self, None);
        context.and_then(|mut context| EVP_PKEY_public_check_quick(&mut context).ok()).is_some()
    }

    /// A context for doing something with this key, which keeps it alive.
    pub(crate) fn begin(&self, operation: Operation) -> Option<Owned<KeyContext>> {
        let mut context = EVP_PKEY_CTX_new_from_pkey(None, self, None)?;
        context.begin(operation)?;
        Some(context)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Generate,
    Derive,
    SignDigest,
    VerifyDigest,
    SignMessage,
    VerifyMessage,
    /// Gives what was signed.
    Recover,
    Encrypt,
    Decrypt,
    Encapsulate,
    Decapsulate,
}

/// `EVP_PKEY_CTX`. A method fails unless the context was begun for its operation.
#[repr(C)]
pub(crate) struct KeyContext(Opaque);

impl Object for KeyContext {
    const FREE: unsafe extern "C" fn(*mut Self) = EVP_PKEY_CTX_free;
}

impl KeyContext {
    fn of(algorithm: &'static CStr) -> Option<Owned<KeyContext>> {
        start();
        EVP_PKEY_CTX_new_from_name(None, algorithm.into(), None)
    }

    pub(crate) fn generator(algorithm: &'static CStr) -> Option<Owned<KeyContext>> {
        let mut context = KeyContext::of(algorithm)?;
        context.begin(Operation::Generate)?;
        Some(context)
    }

    fn begin(&mut self, operation: Operation) -> Option<()> {
        let status = match operation {
            Operation::Generate => EVP_PKEY_keygen_init(self),
            Operation::Derive => EVP_PKEY_derive_init(self),
            Operation::SignDigest => EVP_PKEY_sign_init(self),
            Operation::VerifyDigest => EVP_PKEY_verify_init(self),
            Operation::SignMessage => EVP_PKEY_sign_message_init(self, None, None),
            Operation::VerifyMessage => EVP_PKEY_verify_message_init(self, None, None),
            Operation::Recover => EVP_PKEY_verify_recover_init(self),
            Operation::Encrypt => EVP_PKEY_encrypt_init(self),
            Operation::Decrypt => EVP_PKEY_decrypt_init(self),
            Operation::Encapsulate => EVP_PKEY_encapsulate_init(self, None),
            Operation::Decapsulate => EVP_PKEY_decapsulate_init(self, None),
        };
        status.ok()
    }

    pub(crate) fn set(&mut self, params: &Params) -> Option<()> {
        // SAFETY: the list outlives the call.
        unsafe { EVP_PKEY_CTX_set_params(self, params.as_ptr()) }.ok()
    }

    pub(crate) fn generate(&mut self) -> Option<Owned<Key>> {
        let mut key = None;
        EVP_PKEY_generate(self, &mut key).ok()?;
        key
    }

    /// With `checks`, the peer's key must lie in the right subgroup, which is dear to find out.
    pub(crate) fn set_peer(&mut self, peer: &Key, checks: bool) -> Option<()> {
        EVP_PKEY_derive_set_peer_ex(self, peer, checks.into()).ok()
    }

    pub(crate) fn derive(&mut self) -> Option<Vec<u8>> {
        // SAFETY: `output` gives a null pointer, or one with that much room.
        output(|out, size| unsafe { EVP_PKEY_derive(self, out, size) })
    }

    /// Does an operation that turns some bytes into others.
    pub(crate) fn transform(&mut self, operation: Operation, bytes: &[u8]) -> Option<Vec<u8>> {
        let function: Transform = match operation {
            Operation::SignDigest | Operation::SignMessage => EVP_PKEY_sign,
            Operation::Recover => EVP_PKEY_verify_recover,
            Operation::Encrypt => EVP_PKEY_encrypt,
            Operation::Decrypt => EVP_PKEY_decrypt,
            Operation::Decapsulate => EVP_PKEY_decapsulate,
            _ => return None,
        };
        // SAFETY: `output` gives a null pointer, or one with that much room.
        output(|out, size| unsafe { function(self, out, size, bytes.as_ptr(), bytes.len()) })
    }

    pub(crate) fn verify(&mut self, signature: &[u8], signed: &[u8]) -> bool {
        // SAFETY: each pointer goes with the size of its slice.
        let status = unsafe {
            EVP_PKEY_verify(
                self,
                signature.as_ptr(),
                signature.len(),
                signed.as_ptr(),
                signed.len(),
            )
        };
        status.ok().is_some()
    }

    /// A new secret, and the capsule that has it for the key's owner.
    pub(crate) fn encapsulate(&mut self) -> Option<(Vec<u8>, Vec<u8>)> {
        let (mut secret, mut secret_size) = (Vec::new(), 0);
        let capsule = output(|capsule, size| {
            secret.resize(secret_size, 0);
            let to = if capsule.is_null() { ptr::null_mut() } else { secret.as_mut_ptr() };
            // SAFETY: the first call asks for both sizes, and the second has that much room.
            unsafe { EVP_PKEY_encapsulate(self, capsule, size, to, &mut secret_size) }
        })?;
        secret.truncate(secret_size);
        Some((secret, capsule))
    }
}

/// Calls `write` with a null pointer to learn the most that it writes, and then with that room.
fn output(mut write: impl FnMut(*mut u8, &mut usize) -> Status) -> Option<Vec<u8>> {
    let mut size = 0;
    write(ptr::null_mut(), &mut size).ok()?;
    let mut bytes = vec![0; size];
    write(bytes.as_mut_ptr(), &mut size).ok()?;
    bytes.truncate(size);
    Some(bytes)
}

/// Whether the library knows something, such as a curve, by this name.
pub(crate) fn is_object_name(name: &CStr) -> bool {
    start();
    // SAFETY: it is a C string.
    unsafe { OBJ_sn2nid(name.as_ptr()) != 0 }
}

/// `EC_GROUP`.
#[repr(C)]
struct Group(Opaque);

impl Object for Group {
    const FREE: unsafe extern "C" fn(*mut Self) = EC_GROUP_free;
}

/// `EC_POINT`.
#[repr(C)]
struct Point(Opaque);

impl Object for Point {
    const FREE: unsafe extern "C" fn(*mut Self) = EC_POINT_free;
}

/// The public key for a private one on an elliptic curve, which [`Key::new`] does not work out.
pub(crate) fn public_point(curve: &Params, private: &Number) -> Option<Vec<u8>> {
    const UNCOMPRESSED: c_int = 4;
    start();
    // SAFETY: the list outlives the call.
    let group = unsafe { EC_GROUP_new_from_params(curve.as_ptr(), None, None) }?;
    let mut point = EC_POINT_new(&group)?;
    EC_POINT_mul(&group, &mut point, private, None, None, None).ok()?;
    output(|out, size| {
        // SAFETY: `output` gives a null pointer, or one with that much room.
        *size = unsafe { EC_POINT_point2oct(&group, &point, UNCOMPRESSED, out, *size, None) };
        Status((*size != 0).into())
    })
}
