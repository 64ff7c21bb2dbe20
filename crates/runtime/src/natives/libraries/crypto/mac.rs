//! Message authentication codes, and keys derived with them.

use std::sync::Mutex;

use cmac::Cmac;
use cmac::digest::common::InnerInit;
use cmac::digest::{FixedOutput, Update};
use poly1305::Poly1305;
use poly1305::universal_hash::{KeyInit, UniversalHash};

use super::aes::{Aes, BLOCK};
use super::cipher::{Cipher, Mode};
use super::hash::{Algorithm, Digest, Hasher, STATE_BYTES};
use super::{OrBlame, input, state};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::vm::native::{Error, Name, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "crypto":"mac_algorithms"/0 => algorithms;
    leaf "crypto":"mac_nif"/4 => mac;
    leaf "crypto":"mac_init_nif"/3 => init;
    leaf "crypto":"mac_update_nif"/2 => update;
    leaf "crypto":"mac_final_nif"/1 => finish;
    transfer "crypto":"pbkdf2_hmac_nif"/5 => pbkdf2;
}

/// The most rounds of PBKDF2 that a scheduler does itself, and the reductions for each.
const MOST_INLINE_ROUNDS: usize = 2000;
const REDUCTIONS_PER_ROUND: usize = 8;

enum Mac {
    Hmac(Hasher),
    Cmac(Box<Cmac<Aes>>),
    /// With the bytes that do not fill a block yet.
    Poly1305(Box<Poly1305>, Vec<u8>),
}

impl Mac {
    fn new<'a>(p: &'a Process, [kind, sub, key]: [Term<'a>; 3]) -> Result<Mac, Error<'a>> {
        let key = key.as_iodata().or_blame(p, 2, "Bad key")?;
        match kind.atom_name() {
            Some("hmac") => {
                let hmac = Algorithm::of(sub).and_then(|algorithm| algorithm.start_hmac(&key));
                hmac.map(Mac::Hmac).or_blame(p, 1, "Bad digest algorithm for HMAC")
            }
            Some("cmac") => {
                let cipher = Cipher::of(sub).filter(|cipher| cipher.mode == Mode::Cbc);
                let cipher = cipher.or_blame(p, 1, "Unknown cipher")?;
                let aes = Aes::new(&key).filter(|_| key.len() == cipher.key_size);
                Ok(Mac::Cmac(Box::new(Cmac::inner_init(aes.or_blame(p, 2, "Bad key size")?))))
            }
            Some("poly1305") => {
                let poly = Poly1305::new_from_slice(&key).ok().or_blame(p, 2, "Bad key length")?;
                Ok(Mac::Poly1305(Box::new(poly), Vec::new()))
            }
            _ => None.or_blame(p, 0, "Unknown mac algorithm"),
        }
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Mac::Hmac(hmac) => hmac.update(bytes),
            Mac::Cmac(cmac) => cmac.update(bytes),
            Mac::Poly1305(poly, pending) => {
                pending.extend_from_slice(bytes);
                let whole = pending.len() / BLOCK * BLOCK;
                poly.update_padded(&pending[..whole]);
                *pending = pending.split_off(whole);
            }
        }
    }

    fn code(&self) -> Digest {
        match self {
            Mac::Hmac(hmac) => hmac.digest(&[]),
            Mac::Cmac(cmac) => Digest::from_slice(&cmac.clone().finalize_fixed()),
            Mac::Poly1305(poly, last) => Digest::from_slice(&poly.clone().compute_unpadded(last)),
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

fn pbkdf2<'a>(
    p: &'a Process,
    digest: Term<'a>,
    password: Term<'a>,
    salt: Term<'a>,
    rounds: Term<'a>,
    size: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let positive = |term: Term<'_>| term.as_int::<i32>().filter(|&number| number > 0);
    let algorithm = Algorithm::of(digest).or_blame(p, 0, "Bad digest type")?;
    let derive = algorithm.keyed.as_ref().or_blame(p, 0, "Bad digest type")?.derive;
    let password = password.as_bytes().or_blame(p, 1, "Not binary")?.into_owned();
    let salt = salt.as_bytes().or_blame(p, 2, "Not binary")?.into_owned();
    let rounds = positive(rounds).or_blame(p, 3, "Must be > 0")? as u32;
    let size = positive(size).or_blame(p, 4, "Must be > 0")? as usize;

    let job = move || {
        let mut key = vec![0; size];
        derive(&password, &salt, rounds, &mut key);
        key
    };
    let all_rounds = size.div_ceil(algorithm.size).saturating_mul(rounds as usize);
    if all_rounds <= MOST_INLINE_ROUNDS {
        p.spend(all_rounds * REDUCTIONS_PER_ROUND);
        return Ok(Transfer::Return(p.binary(&job())));
    }
    // As on OTP's dirty schedulers, the process can be killed meanwhile, and the work goes on.
    let call = Call(&Name { module: "crypto", name: "pbkdf2_hmac_nif" }, &[]);
    Ok(p.run_blocking(call, move || Ok(Fragment::build(|heap| heap.binary(&job())))))
}
