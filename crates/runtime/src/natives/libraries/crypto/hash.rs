//! Hash functions.

use blake2::{Blake2b512, Blake2s256};
use hmac::digest::{ExtendableOutput, FixedOutput, Update};
use hmac::{Hmac, KeyInit, SimpleHmac};
use md4::Md4;
use md5::Md5;
use ripemd::Ripemd160;
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512, Sha512_224, Sha512_256};
use sha3::{Sha3_224, Sha3_256, Sha3_384, Sha3_512};
use sm3::Sm3;
use smallvec::{SmallVec, smallvec};

use super::{OrBlame, input};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BIT_LIMIT;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"hash_algorithms"/0 => algorithms;
    leaf "crypto":"hash_info_nif"/1 => info;
    leaf "crypto":"hash_nif"/2 => hash;
    leaf "crypto":"hash_init_nif"/1 => init;
    leaf "crypto":"hash_update_nif"/2 => update;
    leaf "crypto":"hash_final_nif"/1 => finish;
    leaf "crypto":"hash_final_xof_nif"/2 => finish_extendable;
}

/// About the size of a hash function's state.
pub(super) const STATE_BYTES: usize = 384;

pub(super) type Digest = SmallVec<[u8; 64]>;

pub(super) struct Algorithm {
    name: &'static str,
    /// OpenSSL's number for it.
    number: u16,
    /// The bytes in a digest, or 0 if the caller chooses.
    pub(super) size: usize,
    block_size: usize,
    start: fn() -> Box<dyn State>,
    pub(super) keyed: Option<Keyed>,
}

/// What a hash function with a fixed size does with a key.
pub(super) struct Keyed {
    start_hmac: fn(&[u8]) -> Box<dyn State>,
    /// PBKDF2, of a password, a salt and a number of rounds.
    pub(super) derive: fn(&[u8], &[u8], u32, &mut [u8]),
}

// `Hmac` saves a third of the work of a short message, but not every hash has the interface for it.
const ALGORITHMS: &[Algorithm] = &[
    fixed::<Blake2s256, SimpleHmac<Blake2s256>>("blake2s", 1057, 32, 64),
    fixed::<Blake2b512, SimpleHmac<Blake2b512>>("blake2b", 1056, 64, 128),
    fixed::<Sm3, SimpleHmac<Sm3>>("sm3", 1143, 32, 64),
    extendable::<shake::Shake256>("shake256", 1101, 136),
    extendable::<shake::Shake128>("shake128", 1100, 168),
    fixed::<Sha3_512, SimpleHmac<Sha3_512>>("sha3_512", 1099, 64, 72),
    fixed::<Sha3_384, SimpleHmac<Sha3_384>>("sha3_384", 1098, 48, 104),
    fixed::<Sha3_256, SimpleHmac<Sha3_256>>("sha3_256", 1097, 32, 136),
    fixed::<Sha3_224, SimpleHmac<Sha3_224>>("sha3_224", 1096, 28, 144),
    fixed::<Sha512_256, Hmac<Sha512_256>>("sha512_256", 1095, 32, 128),
    fixed::<Sha512_224, Hmac<Sha512_224>>("sha512_224", 1094, 28, 128),
    fixed::<Sha512, Hmac<Sha512>>("sha512", 674, 64, 128),
    fixed::<Sha384, Hmac<Sha384>>("sha384", 673, 48, 128),
    fixed::<Sha256, Hmac<Sha256>>("sha256", 672, 32, 64),
    fixed::<Sha224, Hmac<Sha224>>("sha224", 675, 28, 64),
    fixed::<Sha1, Hmac<Sha1>>("sha", 64, 20, 64),
    fixed::<Ripemd160, SimpleHmac<Ripemd160>>("ripemd160", 117, 20, 64),
    fixed::<Md5, SimpleHmac<Md5>>("md5", 4, 16, 64),
    fixed::<Md4, SimpleHmac<Md4>>("md4", 257, 16, 64),
];

const fn fixed<H, M>(name: &'static str, number: u16, size: usize, block_size: usize) -> Algorithm
where
    H: FixedOutput + Default + Clone + Send + Sync + 'static,
    M: FixedOutput + KeyInit + Clone + Send + Sync + 'static,
{
    const ANY_KEY: &str = "HMAC takes a key of any size";
    let keyed = Keyed {
        start_hmac: |key| running(M::new_from_slice(key).expect(ANY_KEY)),
        derive: |password, salt, rounds, key| {
            pbkdf2::pbkdf2::<M>(password, salt, rounds, key).expect(ANY_KEY);
        },
    };
    Algorithm {
        name,
        number,
        size,
        block_size,
        start: || running(H::default()),
        keyed: Some(keyed),
    }
}

fn running<H: FixedOutput + Clone + Send + Sync + 'static>(hash: H) -> Box<dyn State> {
    Box::new(Running(hash, |hash, out| out.copy_from_slice(&hash.finalize_fixed())))
}

const fn extendable<H>(name: &'static str, number: u16, block_size: usize) -> Algorithm
where
    H: ExtendableOutput + Default + Clone + Send + Sync + 'static,
{
    let start = || -> Box<dyn State> { Box::new(Running(H::default(), H::finalize_xof_into)) };
    Algorithm { name, number, size: 0, block_size, start, keyed: None }
}

trait State: Send + Sync {
    fn update(&mut self, bytes: &[u8]);
    /// Gives the digest that it would have after `last`.
    fn finish(&self, last: &[u8], out: &mut [u8]);
    fn duplicate(&self) -> Box<dyn State>;
}

/// A library's state, and how it gives its digest.
#[derive(Clone)]
struct Running<H>(H, fn(H, &mut [u8]));

impl<H: Update + Clone + Send + Sync + 'static> State for Running<H> {
    fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self, last: &[u8], out: &mut [u8]) {
        self.1(self.0.clone().chain(last), out);
    }

    fn duplicate(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
}

impl Algorithm {
    pub(super) fn of(name: Term<'_>) -> Option<&'static Algorithm> {
        ALGORITHMS.iter().find(|it| Some(it.name) == name.atom_name())
    }

    fn start(&'static self) -> Hasher {
        Hasher { algorithm: self, state: (self.start)() }
    }

    pub(super) fn start_hmac(&'static self, key: &[u8]) -> Option<Hasher> {
        Some(Hasher { algorithm: self, state: (self.keyed.as_ref()?.start_hmac)(key) })
    }
}

pub(super) struct Hasher {
    algorithm: &'static Algorithm,
    state: Box<dyn State>,
}

impl Hasher {
    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.state.update(bytes);
    }

    /// The digest that it would have after `last`.
    pub(super) fn digest(&self, last: &[u8]) -> Digest {
        let mut digest = smallvec![0; self.algorithm.size];
        self.state.finish(last, &mut digest);
        digest
    }
}

fn algorithms(p: &Process) -> Outcome<'_> {
    Ok(p.list(ALGORITHMS.iter().map(|it| Atom::known(it.name).term())))
}

fn info<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let algorithm = Algorithm::of(name).or_badarg()?;
    Ok(p.map([
        (atom!("type"), p.int(algorithm.number)),
        (atom!(size), p.int(algorithm.size)),
        (atom!(block_size), p.int(algorithm.block_size)),
    ]))
}

fn hash<'a>(p: &'a Process, name: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let algorithm = Algorithm::of(name).or_blame(p, 0, "Bad digest type")?;
    Ok(p.binary(&algorithm.start().digest(&input(p, data).or_blame(p, 1, "Not iolist")?)))
}

fn init<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    Ok(p.wrap(Algorithm::of(name).or_blame(p, 0, "Bad digest type")?.start(), STATE_BYTES))
}

/// The old state stays as it is.
fn update<'a>(p: &'a Process, state: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let old = state.as_resource::<Hasher>().or_blame(p, 0, "Bad state")?;
    let mut new = Hasher { algorithm: old.algorithm, state: old.state.duplicate() };
    new.update(&input(p, data).or_blame(p, 1, "Not iolist")?);
    Ok(p.wrap(new, STATE_BYTES))
}

fn finish<'a>(p: &'a Process, state: Term<'a>) -> Outcome<'a> {
    Ok(p.binary(&state.as_resource::<Hasher>().or_blame(p, 0, "Bad state")?.digest(&[])))
}

fn finish_extendable<'a>(p: &'a Process, state: Term<'a>, bits: Term<'a>) -> Outcome<'a> {
    let hasher = state.as_resource::<Hasher>().filter(|it| it.algorithm.size == 0);
    let hasher = hasher.or_blame(p, 0, "Bad state")?;
    let bits = bits.as_int::<u32>().map(|bits| bits as usize).filter(|&bits| bits <= BIT_LIMIT);
    Ok(p.bits_with(bits.or_blame(p, 1, "Bad len")? / 8 * 8, |out| hasher.state.finish(&[], out)))
}
