//! Keys: their forms as terms, and the making of new ones.

use std::ffi::CStr;

use super::curve::Curve;
use super::openssl::{Key, KeyContext, Number, Operation, Owned, Params, Part, public_point};
use super::{OrFailure, Work, blame, fail, size_of_binary};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};
use crate::vm::process::Process;

natives! {
    transfer "crypto":"rsa_generate_key_nif"/2 => |p, a, b| GENERATE_RSA.call(p, [a, b]);
    transfer "crypto":"ec_generate_key_nif"/2 => |p, a, b| GENERATE_EC.call(p, [a, b]);
    transfer "crypto":"evp_generate_key_nif"/2 => |p, a, b| GENERATE_RAW.call(p, [a, b]);
    transfer "crypto":"dh_generate_key_nif"/4 => |p, a, b, c, d| GENERATE_DH.call(p, [a, b, c, d]);
    leaf "crypto":"privkey_to_pubkey_nif"/2 => public_part;
}

/// With a modulus of more bytes, a power to a secret exponent takes a millisecond or more.
pub(super) const LARGEST_QUICK_MODULUS: usize = 256;

/// An algorithm whose keys are plain strings of bytes.
#[derive(Clone, Copy)]
pub(super) struct Raw {
    name: &'static str,
    library_name: &'static CStr,
    pub(super) family: Family,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Montgomery,
    Edwards,
    MlKem,
    MlDsa,
    SlhDsa,
}

const RAW: &[Raw] = &[
    Raw::new("x25519", c"X25519", Family::Montgomery),
    Raw::new("x448", c"X448", Family::Montgomery),
    Raw::new("ed25519", c"ED25519", Family::Edwards),
    Raw::new("ed448", c"ED448", Family::Edwards),
    Raw::new("mlkem512", c"ML-KEM-512", Family::MlKem),
    Raw::new("mlkem768", c"ML-KEM-768", Family::MlKem),
    Raw::new("mlkem1024", c"ML-KEM-1024", Family::MlKem),
    Raw::new("mldsa44", c"ML-DSA-44", Family::MlDsa),
    Raw::new("mldsa65", c"ML-DSA-65", Family::MlDsa),
    Raw::new("mldsa87", c"ML-DSA-87", Family::MlDsa),
    Raw::new("slh_dsa_sha2_128f", c"SLH-DSA-SHA2-128f", Family::SlhDsa),
    Raw::new("slh_dsa_sha2_128s", c"SLH-DSA-SHA2-128s", Family::SlhDsa),
    Raw::new("slh_dsa_sha2_192f", c"SLH-DSA-SHA2-192f", Family::SlhDsa),
    Raw::new("slh_dsa_sha2_192s", c"SLH-DSA-SHA2-192s", Family::SlhDsa),
    Raw::new("slh_dsa_sha2_256f", c"SLH-DSA-SHA2-256f", Family::SlhDsa),
    Raw::new("slh_dsa_sha2_256s", c"SLH-DSA-SHA2-256s", Family::SlhDsa),
    Raw::new("slh_dsa_shake_128f", c"SLH-DSA-SHAKE-128f", Family::SlhDsa),
    Raw::new("slh_dsa_shake_128s", c"SLH-DSA-SHAKE-128s", Family::SlhDsa),
    Raw::new("slh_dsa_shake_192f", c"SLH-DSA-SHAKE-192f", Family::SlhDsa),
    Raw::new("slh_dsa_shake_192s", c"SLH-DSA-SHAKE-192s", Family::SlhDsa),
    Raw::new("slh_dsa_shake_256f", c"SLH-DSA-SHAKE-256f", Family::SlhDsa),
    Raw::new("slh_dsa_shake_256s", c"SLH-DSA-SHAKE-256s", Family::SlhDsa),
];

impl Raw {
    const fn new(name: &'static str, library_name: &'static CStr, family: Family) -> Raw {
        Raw { name, library_name, family }
    }

    pub(super) fn of(name: Term<'_>) -> Option<Raw> {
        let name = name.atom_name()?;
        RAW.iter().copied().find(|raw| raw.name == name)
    }

    pub(super) fn family_of(name: Term<'_>) -> Option<Family> {
        Raw::of(name).map(|raw| raw.family)
    }

    pub(super) fn key(self, part: Part, bytes: &[u8]) -> Option<Owned<Key>> {
        Key::new(self.library_name, part, &Params::new().bytes(field(part), bytes))
    }
}

/// What the library calls one half of a key.
fn field(part: Part) -> &'static CStr {
    if part == Part::Private { c"priv" } else { c"pub" }
}

/// In OTP's order. A public key has the first two, and a private one three or all.
const RSA_FIELDS: [&CStr; 8] = [
    c"e",
    c"n",
    c"d",
    c"rsa-factor1",
    c"rsa-factor2",
    c"rsa-exponent1",
    c"rsa-exponent2",
    c"rsa-coefficient1",
];

/// The key for `algorithm` in the argument `at`.
pub(super) fn read<'a>(
    heap: &'a Heap,
    algorithm: Term<'a>,
    part: Part,
    term: Term<'a>,
    at: isize,
) -> Result<Owned<Key>, Error<'a>> {
    let half = if part == Part::Private { "private" } else { "public" };
    if term.is_map() {
        return Err(blame(heap, at, &format!("Couldn't get {half} key from engine")));
    }
    let (name, key) = match algorithm.atom_name() {
        Some("rsa") => ("RSA", rsa(part, term)),
        Some("dss") => ("DSA", numbers(c"DSA", part, &[c"p", c"q", c"g", field(part)], term)),
        Some("ecdsa") => ("ECDSA", ecdsa(part, term)),
        Some("eddsa") => ("EDDSA", eddsa(part, term)),
        _ => return post_quantum(heap, algorithm, part, term, at),
    };
    key.ok_or_else(|| blame(heap, at, &format!("Couldn't get {name} {half} key")))
}

fn rsa(part: Part, term: Term<'_>) -> Option<Owned<Key>> {
    match (part, term.length().ok()?) {
        (Part::Public, count @ 2) | (Part::Private, count @ (3 | 8)) => {
            numbers(c"RSA", part, &RSA_FIELDS[..count], term)
        }
        _ => None,
    }
}

/// A key from a list with a number for each of `fields`.
fn numbers(
    algorithm: &'static CStr,
    part: Part,
    fields: &[&'static CStr],
    list: Term<'_>,
) -> Option<Owned<Key>> {
    let values = list.to_vec().ok().filter(|values| values.len() == fields.len())?;
    let mut params = Params::new();
    for (field, value) in fields.iter().zip(values) {
        params = params.number(field, &value.as_bytes()?);
    }
    Key::new(algorithm, part, &params)
}

fn ecdsa(part: Part, term: Term<'_>) -> Option<Owned<Key>> {
    let [curve, key] = term.as_array()?;
    on_curve(Curve::new(curve)?.params()?, part, &key.as_bytes()?)
}

/// It fails for a point that is not on the curve.
pub(super) fn on_curve(curve: Params, part: Part, bytes: &[u8]) -> Option<Owned<Key>> {
    let add = if part == Part::Private { Params::number } else { Params::bytes };
    Key::new(c"EC", part, &add(curve, field(part), bytes))
}

fn eddsa(part: Part, term: Term<'_>) -> Option<Owned<Key>> {
    let [key, curve] = term.to_vec().ok()?.try_into().ok()?;
    Raw::of(curve).filter(|raw| raw.family == Family::Edwards)?.key(part, &key.as_bytes()?)
}

/// A private key may be `{expandedkey, Bytes}`, or for ML-DSA `{seed, Bytes}`.
pub(super) fn post_quantum<'a>(
    heap: &'a Heap,
    algorithm: Term<'a>,
    part: Part,
    term: Term<'a>,
    at: isize,
) -> Result<Owned<Key>, Error<'a>> {
    let raw = Raw::of(algorithm)
        .filter(|raw| !matches!(raw.family, Family::Montgomery | Family::Edwards));
    let raw = raw.or_fail(heap, "Can't create PKEY_CTX from name")?;
    let (name, bytes) = match term.as_array().filter(|_| part == Part::Private) {
        None => (field(part), term),
        Some([tag, bytes]) => match tag.atom_name() {
            Some("expandedkey") => (field(part), bytes),
            Some("seed") if raw.family == Family::MlDsa => (c"seed", bytes),
            Some("seed") => return Err(blame(heap, at, "Seed key not allowed")),
            _ => return Err(blame(heap, at, "Invalid key tuple format")),
        },
    };
    let bytes = bytes.as_bytes().or_fail_at(heap, 1, "Invalid public key")?;
    let key = Key::new(raw.library_name, part, &Params::new().bytes(name, &bytes));
    key.or_fail(heap, "Can't create PKEY fromdata")
}

/// Whether a private operation with a key takes long.
pub(super) fn is_slow(algorithm: Term<'_>, key: Term<'_>) -> bool {
    match algorithm.atom_name() {
        Some("rsa" | "dss") => has_large_number(key),
        Some("ecdsa") => key.as_array().is_some_and(|[curve, _]| Curve::is_slow(curve)),
        _ => Raw::family_of(algorithm) == Some(Family::SlhDsa),
    }
}

/// For a list of numbers, whose modulus is one of the first two.
pub(super) fn has_large_number(list: Term<'_>) -> bool {
    list.items().take(2).any(|number| size_of_binary(number) > LARGEST_QUICK_MODULUS)
}

/// OTP means this for keys in engines. Of the others, it takes only those of RSA.
fn public_part<'a>(p: &'a Process, algorithm: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    let key = read(p, algorithm, Part::Private, key, 1)?;
    fields(p, &key, &RSA_FIELDS[..2]).or_blame(p, 1, "Couldn't get public key from private key")
}

fn fields<'a>(heap: &'a Heap, key: &Key, names: &[&'static CStr]) -> Option<Term<'a>> {
    let numbers = names.iter().map(|name| Some(heap.binary(&key.number(name)?.to_bytes(0))));
    Some(heap.list(numbers.collect::<Option<Vec<_>>>()?))
}

fn pair<'a>(heap: &'a Heap, public: &[u8], private: &[u8]) -> Outcome<'a> {
    Ok(heap.tuple(&[heap.binary(public), heap.binary(private)]))
}

static GENERATE_RSA: Work<2> = Work::new("rsa_generate_key_nif", |_| true, generate_rsa);

fn generate_rsa<'a>(heap: &'a Heap, [bits, exponent]: [Term<'a>; 2]) -> Outcome<'a> {
    let bits = bits.as_int::<u32>().or_blame(heap, 0, "Can't get unsigned int")?;
    if bits < 256 {
        return Err(blame(heap, 0, "Can't be < 256"));
    }
    let exponent = exponent.as_bytes().or_blame(heap, 1, "Can't get binary public exponent")?;
    let mut generator = KeyContext::generator(c"RSA").or_fail(heap, "Can't init RSA generation")?;
    let params = Params::new().number(c"bits", &bits.to_be_bytes()).number(c"e", &exponent);
    generator.set(&params).or_fail(heap, "Can't set params")?;
    let key = generator.generate().or_fail(heap, "Can't generate RSA key-pair")?;
    fields(heap, &key, &RSA_FIELDS).or_fail(heap, "Can't get RSA keys")
}

static GENERATE_EC: Work<2> =
    Work::new("ec_generate_key_nif", |[curve, _]| Curve::is_slow(curve), generate_ec);

fn generate_ec<'a>(heap: &'a Heap, [curve, given]: [Term<'a>; 2]) -> Outcome<'a> {
    const BAD_CURVE: &str = "Couldn't get Curve definition";
    let curve = Curve::new(curve).or_blame(heap, 0, BAD_CURVE)?;
    let params = curve.params().or_blame(heap, 0, BAD_CURVE)?;
    if given != atom!(undefined) {
        let private = given.as_bytes().and_then(|bytes| Number::new(&bytes));
        let private = private.or_blame(heap, 0, "Bad private key")?;
        let public = public_point(&params, &private).or_fail(heap, "Couldn't get EC_GROUP")?;
        return pair(heap, &public, &private.to_bytes(curve.private_size()));
    }
    let generate = || {
        let mut generator = KeyContext::generator(c"EC")?;
        generator.set(&params)?;
        let key = generator.generate()?;
        key.bytes(c"pub").zip(key.number(c"priv"))
    };
    let (public, private) = generate().or_fail(heap, "Couldn't generate EC key")?;
    pair(heap, &public, &private.to_bytes(curve.private_size()))
}

static GENERATE_RAW: Work<2> = Work::new(
    "evp_generate_key_nif",
    |[algorithm, _]| Raw::family_of(algorithm) == Some(Family::SlhDsa),
    generate_raw,
);

fn generate_raw<'a>(heap: &'a Heap, [algorithm, given]: [Term<'a>; 2]) -> Outcome<'a> {
    let raw = Raw::of(algorithm).or_blame(heap, 0, "Bad key type")?;
    let key = if given == atom!(undefined) {
        let generator = KeyContext::generator(raw.library_name);
        generator
            .and_then(|mut generator| generator.generate())
            .or_fail(heap, "Can't EVP_PKEY_keygen")?
    } else {
        let bytes = given.as_bytes().or_fail_at(heap, 1, "Can't get max size")?;
        raw.key(Part::Private, &bytes).or_fail_at(heap, 1, "Can't EVP_PKEY_new_raw_private_key")?
    };
    let public = key.bytes(c"pub").or_fail(heap, "Can't EVP_PKEY_get_raw_public_key")?;
    let private = key.bytes(c"priv").or_fail(heap, "Can't EVP_PKEY_get_raw_private_key")?;
    pair(heap, &public, &private)
}

/// A group for Diffie-Hellman.
pub(super) struct Group {
    prime: Vec<u8>,
    generator: Vec<u8>,
}

impl Group {
    /// From the list `[P, G]` in the argument `at`.
    pub(super) fn new<'a>(heap: &'a Heap, list: Term<'a>, at: isize) -> Result<Group, Error<'a>> {
        let mut items = list.items();
        let mut number =
            |message| items.next().and_then(Term::as_bytes).or_blame(heap, at, message);
        let (prime, generator) = (number("Bad value of 'p'")?, number("Bad value of 'g'")?);
        if list.length().ok() != Some(2) {
            return Err(blame(heap, at, "Not a two-element list"));
        }
        Ok(Group { prime: prime.into_owned(), generator: generator.into_owned() })
    }

    fn params(&self) -> Params {
        Params::new().number(c"p", &self.prime).number(c"g", &self.generator)
    }

    pub(super) fn key(&self, part: Part, number: &[u8]) -> Option<Owned<Key>> {
        Key::new(c"DH", part, &self.params().number(field(part), number))
    }

    /// With a private key of `bits` bits, or for 0 of as many as the library thinks fit.
    fn generate(&self, bits: usize) -> Option<Owned<Key>> {
        let mut generator =
            Key::new(c"DH", Part::Group, &self.params())?.begin(Operation::Generate)?;
        if bits > 0 {
            let most = Number::new(&self.prime)?.bits().checked_sub(1)?;
            generator.set(&Params::new().int(c"priv_len", bits.min(most).try_into().ok()?))?;
        }
        generator.generate()
    }

    fn public_key(&self, private: &Number) -> Option<Owned<Number>> {
        Number::new(&self.generator)?.secret_power(private, &*Number::new(&self.prime)?)
    }
}

static GENERATE_DH: Work<4> =
    Work::new("dh_generate_key_nif", |[_, group, ..]| has_large_number(group), generate_dh);

fn generate_dh<'a>(heap: &'a Heap, [given, group, _, bits]: [Term<'a>; 4]) -> Outcome<'a> {
    let group = Group::new(heap, group, 1)?;
    let bits = bits.as_int::<usize>().or_blame(heap, 3, "Bad value of length element")?;
    let keys = if given == atom!(undefined) {
        group.generate(bits).and_then(|key| key.number(c"pub").zip(key.number(c"priv")))
    } else {
        let private = given.as_bytes().and_then(|bytes| Number::new(&bytes));
        let private = private.or_blame(heap, 0, "PrivKeyIn")?;
        group.public_key(&private).map(|public| (public, private))
    };
    let Some((public, private)) = keys else {
        return Err(fail(heap, "Can't generate DH key pair"));
    };
    pair(heap, &public.to_bytes(0), &private.to_bytes(0))
}
