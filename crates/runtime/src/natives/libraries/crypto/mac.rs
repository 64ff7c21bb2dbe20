//! Message authentication codes, and keys derived with them.

use std::sync::Mutex;

use poly1305::Poly1305;
use poly1305::universal_hash::{KeyInit, UniversalHash};

use super::aes::{Aes, BLOCK, Block};
use super::cipher::{Cipher, Mode};
use super::hash::{Algorithm, Digest, Hasher, STATE_BYTES};
use super::{OrBlame, input, state, xor};
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};
use crate::vm::process::{Process, Transfer};

natives! {
    leaf "crypto":"mac_algorithms"/0 => algorithms;
    leaf "crypto":"mac_nif"/4 => mac;
    leaf "crypto":"mac_init_nif"/3 => init;
    leaf "crypto":"mac_update_nif"/2 => update;
    leaf "crypto":"mac_final_nif"/1 => finish;
    transfer "crypto":"pbkdf2_hmac_nif"/5 => pbkdf2;
}

/// The rounds of PBKDF2 in one time slice, and the reductions for each.
const ROUNDS_PER_STEP: u32 = 500;
const REDUCTIONS_PER_ROUND: usize = 8;

enum Mac {
    Hmac(Hmac),
    /// One that works on blocks, with the last one held back since it is treated apart.
    Blocks(Box<BlockMac>, Vec<u8>),
}

enum BlockMac {
    Cmac(Box<Aes>, Block),
    Poly1305(Box<Poly1305>),
}

/// RFC 2104.
struct Hmac {
    inner: Hasher,
    outer: Hasher,
}

impl Hmac {
    fn new(algorithm: &'static Algorithm, key: &[u8]) -> Hmac {
        let digest = (key.len() > algorithm.block_size).then(|| algorithm.start().digest(key));
        let [inner, outer] = [0x36, 0x5c].map(|pad| {
            let (mut block, mut hasher) = (vec![pad; algorithm.block_size], algorithm.start());
            xor(&mut block, digest.as_deref().unwrap_or(key));
            hasher.update(&block);
            hasher
        });
        Hmac { inner, outer }
    }

    /// The code that it would have after `last`.
    fn code(&self, last: &[u8]) -> Digest {
        self.outer.digest(&self.inner.digest(last))
    }
}

impl BlockMac {
    /// Takes whole blocks.
    fn update(&mut self, bytes: &[u8]) {
        match self {
            BlockMac::Poly1305(poly) => poly.update_padded(bytes),
            BlockMac::Cmac(aes, chain) => bytes.chunks(BLOCK).for_each(|block| {
                xor(chain, block);
                *chain = aes.encrypted(*chain);
            }),
        }
    }

    fn code(&self, last: &[u8]) -> Digest {
        match self {
            BlockMac::Poly1305(poly) => Digest::from_slice(&poly.clone().compute_unpadded(last)),
            // RFC 4493.
            BlockMac::Cmac(aes, chain) => {
                let double = |key: u128| key << 1 ^ ((key >> 127) * 0x87);
                let mut key = double(u128::from_be_bytes(aes.encrypted([0; BLOCK])));
                let mut block = *chain;
                xor(&mut block, last);
                if let Some(first_unused) = block.get_mut(last.len()) {
                    *first_unused ^= 0x80;
                    key = double(key);
                }
                xor(&mut block, &key.to_be_bytes());
                Digest::from_slice(&aes.encrypted(block))
            }
        }
    }
}

impl Mac {
    fn new<'a>(p: &'a Process, [kind, sub, key]: [Term<'a>; 3]) -> Result<Mac, Error<'a>> {
        let key = key.as_iodata().or_blame(p, 2, "Bad key")?;
        let blocks = match kind.atom_name() {
            Some("hmac") => {
                let algorithm = Algorithm::of(sub).filter(|it| it.size > 0);
                let algorithm = algorithm.or_blame(p, 1, "Bad digest algorithm for HMAC")?;
                return Ok(Mac::Hmac(Hmac::new(algorithm, &key)));
            }
            Some("cmac") => {
                let cipher = Cipher::of(sub).filter(|it| it.mode == Mode::Cbc);
                let cipher = cipher.or_blame(p, 1, "Unknown cipher")?;
                let aes = Aes::new(&key).filter(|_| key.len() == cipher.key_size);
                BlockMac::Cmac(Box::new(aes.or_blame(p, 2, "Bad key size")?), [0; BLOCK])
            }
            Some("poly1305") => {
                let poly = Poly1305::new_from_slice(&key).ok().or_blame(p, 2, "Bad key length")?;
                BlockMac::Poly1305(Box::new(poly))
            }
            _ => None.or_blame(p, 0, "Unknown mac algorithm")?,
        };
        Ok(Mac::Blocks(Box::new(blocks), Vec::new()))
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Mac::Hmac(hmac) => hmac.inner.update(bytes),
            Mac::Blocks(mac, pending) => {
                pending.extend_from_slice(bytes);
                let whole = pending.len().saturating_sub(1) / BLOCK * BLOCK;
                mac.update(&pending[..whole]);
                *pending = pending.split_off(whole);
            }
        }
    }

    fn code(&self) -> Digest {
        match self {
            Mac::Hmac(hmac) => hmac.code(&[]),
            Mac::Blocks(mac, pending) => mac.code(pending),
        }
    }
}

fn algorithms(p: &Process) -> Outcome<'_> {
    Ok(p.list([atom!(cmac), atom!(hmac), atom!(poly1305)]))
}

fn mac<'a>(
    p: &'a Process,
    kind: Term<'a>,
    sub: Term<'a>,
    key: Term<'a>,
    data: Term<'a>,
) -> Outcome<'a> {
    let mut mac = Mac::new(p, [kind, sub, key])?;
    mac.update(&input(p, data).or_blame(p, 3, "Bad text")?);
    Ok(p.binary(&mac.code()))
}

fn init<'a>(p: &'a Process, kind: Term<'a>, sub: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    Ok(p.wrap(Mutex::new(Mac::new(p, [kind, sub, key])?), 2 * STATE_BYTES))
}

fn update<'a>(p: &'a Process, mac: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let data = input(p, data).or_blame(p, 1, "Bad text")?;
    state::<Mac>(mac).or_blame(p, 0, "Bad ref")?.update(&data);
    Ok(mac)
}

fn finish<'a>(p: &'a Process, mac: Term<'a>) -> Outcome<'a> {
    Ok(p.binary(&state::<Mac>(mac).or_blame(p, 0, "Bad ref")?.code()))
}

/// PBKDF2 of RFC 8018, between two time slices.
struct Derivation {
    hmac: Hmac,
    salt: Vec<u8>,
    rounds: u32,
    size: usize,
    /// The finished blocks, and the sum so far of the one after them.
    key: Vec<u8>,
    /// The result of the latest round, and the rounds that its block still needs.
    latest: Digest,
    left: u32,
}

fn pbkdf2<'a>(
    p: &'a Process,
    digest: Term<'a>,
    password: Term<'a>,
    salt: Term<'a>,
    rounds: Term<'a>,
    size: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let positive = |term: Term<'_>| term.as_int::<i32>().filter(|&it| it > 0);
    let algorithm = Algorithm::of(digest).filter(|it| it.size > 0);
    let algorithm = algorithm.or_blame(p, 0, "Bad digest type")?;
    let derivation = Derivation {
        hmac: Hmac::new(algorithm, &password.as_bytes().or_blame(p, 1, "Not binary")?),
        salt: salt.as_bytes().or_blame(p, 2, "Not binary")?.into_owned(),
        rounds: positive(rounds).or_blame(p, 3, "Must be > 0")? as u32,
        size: positive(size).or_blame(p, 4, "Must be > 0")? as usize,
        key: Vec::new(),
        latest: Digest::new(),
        left: 0,
    };
    derive(p, p.wrap(Mutex::new(derivation), 2 * STATE_BYTES))
}

fn derive<'a>(p: &'a Process, derivation: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let mut guard = state::<Derivation>(derivation).ok_or(Error::Badarg)?;
    let Derivation { hmac, salt, rounds, size, key, latest, left } = &mut *guard;
    for _ in 0..ROUNDS_PER_STEP {
        p.spend(REDUCTIONS_PER_ROUND);
        if *left > 0 {
            *latest = hmac.code(latest);
            let start = key.len() - latest.len();
            xor(&mut key[start..], latest);
            *left -= 1;
        } else if key.len() < *size {
            let index = key.len() / latest.len().max(1) + 1;
            *latest = hmac.code(&[salt, &(index as u32).to_be_bytes()[..]].concat());
            key.extend_from_slice(latest);
            *left = *rounds - 1;
        } else {
            return Ok(Transfer::Return(p.binary(&key[..*size])));
        }
    }
    Ok(p.continue_with(step!("crypto":"pbkdf2_hmac_nif"/1 => derive), &[derivation]))
}
