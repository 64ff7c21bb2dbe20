//! Message authentication codes, and keys derived with them.

use std::sync::Mutex;

use super::cipher::Kind;
use super::hash::{Hash, STATE_BYTES};
use super::openssl::{Fetched, Mac, MacContext, Owned, Params};
use super::{OrFailure, Work, blame, input, output, state};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"mac_nif"/4 => mac;
    leaf "crypto":"mac_init_nif"/3 => init;
    leaf "crypto":"mac_update_nif"/2 => update;
    leaf "crypto":"mac_final_nif"/1 => finish;
    transfer "crypto":"pbkdf2_hmac_nif"/5 => |p, a, b, c, d, e| PBKDF2.call(p, [a, b, c, d, e]);
}

static HMAC: Fetched<Mac> = Fetched::new(c"HMAC");
static CMAC: Fetched<Mac> = Fetched::new(c"CMAC");
static POLY1305: Fetched<Mac> = Fetched::new(c"POLY1305");

const POLY1305_KEY_SIZE: usize = 32;

/// `refusal` is the message for arguments that only the library finds fault with.
fn start<'a>(
    heap: &'a Heap,
    [kind, base, key]: [Term<'a>; 3],
    refusal: &str,
) -> Result<Owned<MacContext>, Error<'a>> {
    let key = key.as_iodata().or_blame(heap, 2, "Bad key")?;
    let context = match kind.atom_name() {
        Some("hmac") => {
            let hash = Hash::of(base).or_blame(heap, 1, "Bad digest algorithm for HMAC")?;
            let make = || HMAC.get()?.with(&Params::new().text(c"digest", hash.digest.name));
            hash.hmac.get_or_init(make).as_ref().and_then(|keyless| keyless.duplicate())
        }
        Some("cmac") => {
            let kind = Kind::of(base).or_blame(heap, 1, "Unknown cipher")?;
            if !kind.may_take(&key) {
                return Err(blame(heap, 2, "Bad key size"));
            }
            CMAC.get().and_then(|mac| mac.with(&Params::new().text(c"cipher", kind.cipher.name)))
        }
        Some("poly1305") if key.len() == POLY1305_KEY_SIZE => {
            POLY1305.get().and_then(|mac| mac.with(&Params::new()))
        }
        Some("poly1305") => return Err(blame(heap, 2, "Bad key length")),
        _ => return Err(blame(heap, 0, "Unknown mac algorithm")),
    };
    let mut context = context.or_fail(heap, refusal)?;
    context.set_key(&key).or_fail(heap, refusal)?;
    Ok(context)
}

fn mac<'a>(
    p: &'a Process,
    kind: Term<'a>,
    base: Term<'a>,
    key: Term<'a>,
    data: Term<'a>,
) -> Outcome<'a> {
    const REFUSAL: &str = "Couldn't get mac";
    let mut context = start(p, [kind, base, key], REFUSAL)?;
    context.update(&input(p, data).or_blame(p, 3, "Bad text")?).or_fail(p, REFUSAL)?;
    Ok(p.binary(&context.finish().or_fail(p, REFUSAL)?))
}

fn init<'a>(p: &'a Process, kind: Term<'a>, base: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    let context = start(p, [kind, base, key], "Can't initialize EVP_MAC_CTX")?;
    Ok(p.wrap(Mutex::new(context), 3 * STATE_BYTES))
}

fn update<'a>(p: &'a Process, mac: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut context = state::<Owned<MacContext>>(mac).or_blame(p, 0, "Bad ref")?;
    context.update(&input(p, data).or_blame(p, 1, "Bad text")?).or_fail(p, "mac update")?;
    Ok(mac)
}

fn finish<'a>(p: &'a Process, mac: Term<'a>) -> Outcome<'a> {
    let context = state::<Owned<MacContext>>(mac).or_blame(p, 0, "Bad ref")?;
    // The state can still be reached, and the library wipes the key of one that has ended.
    let code = context.duplicate().and_then(|mut copy| copy.finish());
    Ok(p.binary(&code.or_fail(p, "Couldn't get mac")?))
}

static PBKDF2: Work<5> = Work::new("pbkdf2_hmac_nif", has_many_rounds, pbkdf2);

fn has_many_rounds([hash, _, _, rounds, size]: [Term<'_>; 5]) -> bool {
    const MOST_QUICK_ROUNDS: usize = 2000;
    let count = |term: Term<'_>| term.as_int::<usize>().unwrap_or(0);
    let blocks = count(size).div_ceil(Hash::of(hash).map_or(1, |hash| hash.size.max(1)));
    blocks.saturating_mul(count(rounds)) > MOST_QUICK_ROUNDS
}

fn pbkdf2<'a>(heap: &'a Heap, [hash, password, salt, rounds, size]: [Term<'a>; 5]) -> Outcome<'a> {
    let positive = |term: Term<'_>, at| {
        let number = term.as_int::<i32>().or_blame(heap, at, "Not integer")?;
        Some(number).filter(|&number| number > 0).or_blame(heap, at, "Must be > 0")
    };
    let hash = Hash::at(heap, hash, 0)?;
    let eligible = ["sha", "sha224", "sha256", "sha384", "sha512", "sha512_224", "sha512_256"];
    if !eligible.contains(&hash.name) {
        return Err(blame(heap, 0, "Not eligible digest type"));
    }
    let password = password.as_bytes().or_blame(heap, 1, "Not binary")?;
    let salt = salt.as_bytes().or_blame(heap, 2, "Not binary")?;
    let (rounds, size) = (positive(rounds, 3)?, positive(size, 4)? as usize);
    output(heap, size, |key| {
        let derived =
            hash.digest.get().and_then(|digest| digest.pbkdf2(&password, &salt, rounds, key));
        derived.or_fail(heap, "Low-level call failed").map(|()| size)
    })
}
