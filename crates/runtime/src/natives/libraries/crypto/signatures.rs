//! Signing and verifying.

use std::borrow::Cow;
use std::ffi::c_int;

use super::hash::Hash;
use super::keys::{self, Family, Raw};
use super::openssl::{Key, KeyContext, Operation, Owned, Params, Part};
use super::{OrFailure, Work, blame, size_of_binary};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};

natives! {
    transfer "crypto":"pkey_sign_nif"/5 => |p, a, b, c, d, e| SIGN.call(p, [a, b, c, d, e]);
    transfer "crypto":"pkey_sign_heavy_nif"/5 => |p, a, b, c, d, e| SIGN.call(p, [a, b, c, d, e]);
    transfer "crypto":"pkey_verify_nif"/6 => |p, a, b, c, d, e, f| VERIFY.call(p, [a, b, c, d, e, f]);
}

static SIGN: Work<5> = Work::new(
    "pkey_sign_nif",
    |[algorithm, _, data, key, _]| is_long(data) || keys::is_slow(algorithm, key),
    sign,
);

// RSA's public exponent is small, so its verifying is quick at any size.
static VERIFY: Work<6> = Work::new(
    "pkey_verify_nif",
    |[algorithm, _, data, _, key, _]| {
        is_long(data) || (algorithm != atom!(rsa) && keys::is_slow(algorithm, key))
    },
    verify,
);

fn is_long(data: Term<'_>) -> bool {
    const LONGEST_QUICK_TEXT: usize = 1 << 20;
    size_of_binary(data) > LONGEST_QUICK_TEXT
}

fn sign<'a>(heap: &'a Heap, [algorithm, hash, data, key, options]: [Term<'a>; 5]) -> Outcome<'a> {
    let scheme = Scheme::new(heap, algorithm, hash)?;
    let signed = scheme.signed_bytes(heap, data)?;
    let options = Options::new(heap, algorithm, options, 4)?;
    let key = keys::read(heap, algorithm, Part::Private, key, 3)?;
    let operation =
        if scheme.takes_message { Operation::SignMessage } else { Operation::SignDigest };
    let signature = scheme.begin(heap, &key, operation, options)?.transform(operation, &signed);
    Ok(heap.binary(&signature.or_fail(heap, "Can't EVP_PKEY_sign")?))
}

fn verify<'a>(
    heap: &'a Heap,
    [algorithm, hash, data, signature, key, options]: [Term<'a>; 6],
) -> Outcome<'a> {
    let scheme = Scheme::new(heap, algorithm, hash)?;
    let signed = scheme.signed_bytes(heap, data)?;
    let options = Options::new(heap, algorithm, options, 5)?;
    let signature = signature.as_bytes().or_blame(heap, 3, "Expected a binary")?;
    let key = keys::read(heap, algorithm, Part::Public, key, 4)?;
    let operation =
        if scheme.takes_message { Operation::VerifyMessage } else { Operation::VerifyDigest };
    Ok(Term::bool(scheme.begin(heap, &key, operation, options)?.verify(&signature, &signed)))
}

struct Scheme {
    hash: Option<&'static Hash>,
    /// Whether the algorithm does its own hashing.
    takes_message: bool,
}

impl Scheme {
    fn new<'a>(heap: &'a Heap, algorithm: Term<'a>, hash: Term<'a>) -> Result<Scheme, Error<'a>> {
        if algorithm == atom!(eddsa) {
            return Ok(Scheme { hash: None, takes_message: true });
        }
        let takes_message =
            matches!(Raw::family_of(algorithm), Some(Family::MlDsa | Family::SlhDsa));
        if hash == atom!(none) && (takes_message || algorithm == atom!(rsa)) {
            return Ok(Scheme { hash: None, takes_message });
        }
        Ok(Scheme { hash: Some(Hash::at(heap, hash, 1)?), takes_message })
    }

    /// What the algorithm is given for `data`, which is iodata or `{digest, Digest}`.
    fn signed_bytes<'a>(&self, heap: &'a Heap, data: Term<'a>) -> Result<Cow<'a, [u8]>, Error<'a>> {
        if data.as_tuple().is_some() {
            let [tag, digest] = data.as_array().or_blame(heap, 2, "Bad list")?;
            if tag != atom!(digest) {
                return Err(blame(heap, 2, "Expected 'digest' as head"));
            }
            let digest = digest.as_iodata().or_blame(heap, 2, "Bad 2nd element in list")?;
            if self.hash.is_some_and(|hash| hash.size != digest.len()) {
                return Err(blame(heap, 2, "Bad binary size for the algorithm"));
            }
            return Ok(digest);
        }
        let text = data.as_iodata().or_blame(heap, 2, "Expected a binary or a list")?;
        let Some(hash) = self.hash else { return Ok(text) };
        let digest = hash.start(heap, &text)?.finish();
        Ok(digest.or_fail(heap, "Can't create EVP_DigestFinal_ex")?.to_vec().into())
    }

    fn begin<'a>(
        &self,
        heap: &'a Heap,
        key: &Key,
        operation: Operation,
        options: Option<Options>,
    ) -> Result<Owned<KeyContext>, Error<'a>> {
        let mut context = key.begin(operation).or_fail(heap, "Can't EVP_PKEY_sign_init")?;
        if let Some(hash) = self.hash
            && !self.takes_message
        {
            let params = Params::new().text(c"digest", hash.digest.name);
            context.set(&params).or_fail(heap, "Can't EVP_PKEY_CTX_set_signature_md")?;
        }
        if let Some(options) = options {
            options.apply(heap, &mut context)?;
        }
        Ok(context)
    }
}

/// RSA's paddings, with the library's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Padding {
    Pkcs1 = 1,
    None = 3,
    Oaep = 4,
    X931 = 5,
    Pss = 6,
}

impl Padding {
    pub(super) fn of(name: Term<'_>) -> Option<Padding> {
        Some(match name.atom_name()? {
            "rsa_pkcs1_padding" => Padding::Pkcs1,
            "rsa_no_padding" => Padding::None,
            "rsa_pkcs1_oaep_padding" => Padding::Oaep,
            "rsa_x931_padding" => Padding::X931,
            "rsa_pkcs1_pss_padding" => Padding::Pss,
            _ => return None,
        })
    }

    pub(super) fn params(self) -> Params {
        Params::new().int(c"pad-mode", self as c_int)
    }
}

/// The options of RSA. No other algorithm has any.
struct Options {
    padding: Padding,
    mask_hash: Option<&'static Hash>,
    /// -1 is the size of the digest.
    salt_size: c_int,
}

/// The library's choice when signing, and any when verifying.
const ANY_SALT: c_int = -2;

impl Options {
    /// Those in the argument `at`, if there are any.
    fn new<'a>(
        heap: &'a Heap,
        algorithm: Term<'a>,
        list: Term<'a>,
        at: isize,
    ) -> Result<Option<Options>, Error<'a>> {
        if list.is_nil() {
            return Ok(None);
        }
        if !list.is_list() {
            return Err(blame(heap, at, "Expected a list"));
        }
        if algorithm != atom!(rsa) {
            return Err(blame(heap, at, "Only RSA supports Options"));
        }
        let mut options = Options { padding: Padding::Pkcs1, mask_hash: None, salt_size: ANY_SALT };
        for option in list.items() {
            let [name, value] =
                option.as_array().or_blame(heap, at, "Expects only two-tuples in the list")?;
            match name.atom_name() {
                Some("rsa_mgf1_md") => options.mask_hash = hash_option(heap, name, value, at)?,
                Some("rsa_padding") => {
                    let padding = Padding::of(value).filter(|&padding| padding != Padding::Oaep);
                    options.padding =
                        padding.or_blame(heap, at, "Bad value in option rsa_padding")?;
                }
                Some("rsa_pss_saltlen") => {
                    let size = value.as_int().filter(|&size| size >= ANY_SALT);
                    options.salt_size =
                        size.or_blame(heap, at, "Bad value in option rsa_pss_saltlen")?;
                }
                _ => return Err(blame(heap, at, "Bad option")),
            }
        }
        Ok(Some(options))
    }

    fn apply<'a>(&self, heap: &'a Heap, context: &mut KeyContext) -> Result<(), Error<'a>> {
        context.set(&self.padding.params()).or_fail(heap, "Can't EVP_PKEY_CTX_set_rsa_padding")?;
        if self.padding != Padding::Pss {
            return Ok(());
        }
        if let Some(hash) = self.mask_hash {
            let params = Params::new().text(c"mgf1-digest", hash.digest.name);
            context.set(&params).or_fail(heap, "Can't EVP_PKEY_CTX_set_rsa_mgf1_md")?;
        }
        if self.salt_size != ANY_SALT {
            let params = Params::new().int(c"saltlen", self.salt_size);
            context.set(&params).or_blame(heap, 4, "Bad rsa_pss_saltlen")?;
        }
        Ok(())
    }
}

/// The hash that an option of RSA names, unless that is `none`.
pub(super) fn hash_option<'a>(
    heap: &'a Heap,
    name: Term<'a>,
    value: Term<'a>,
    at: isize,
) -> Result<Option<&'static Hash>, Error<'a>> {
    match value.atom_name() {
        Some("none") => Ok(None),
        Some(_) => Hash::at(heap, value, at).map(Some),
        None => {
            let name = name.atom_name().unwrap_or_default();
            Err(blame(heap, at, &format!("Atom expected as argument to option {name}")))
        }
    }
}
