//! Hash functions.

use std::ffi::CStr;
use std::sync::OnceLock;

use super::openssl::{Digest, DigestContext, Fetched, MacContext, Owned};
use super::{OrFailure, input, output};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BIT_LIMIT;
use crate::vm::native::{Error, OrBadarg, Outcome};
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

pub(super) struct Hash {
    pub(super) name: &'static str,
    pub(super) digest: Fetched<Digest>,
    /// OpenSSL's number for it.
    number: u16,
    /// The bytes in a digest, or 0 if the caller chooses.
    pub(super) size: usize,
    block_size: usize,
    /// HMAC on this hash, without a key. Copying it is quicker than naming the hash again.
    pub(super) hmac: OnceLock<Option<Owned<MacContext>>>,
}

static HASHES: [Hash; 19] = [
    Hash::new("blake2s", c"BLAKE2S-256", 1057, 32, 64),
    Hash::new("blake2b", c"BLAKE2B-512", 1056, 64, 128),
    Hash::new("sm3", c"SM3", 1143, 32, 64),
    Hash::new("shake256", c"SHAKE-256", 1101, 0, 136),
    Hash::new("shake128", c"SHAKE-128", 1100, 0, 168),
    Hash::new("sha3_512", c"SHA3-512", 1099, 64, 72),
    Hash::new("sha3_384", c"SHA3-384", 1098, 48, 104),
    Hash::new("sha3_256", c"SHA3-256", 1097, 32, 136),
    Hash::new("sha3_224", c"SHA3-224", 1096, 28, 144),
    Hash::new("sha512_256", c"SHA2-512/256", 1095, 32, 128),
    Hash::new("sha512_224", c"SHA2-512/224", 1094, 28, 128),
    Hash::new("sha512", c"SHA2-512", 674, 64, 128),
    Hash::new("sha384", c"SHA2-384", 673, 48, 128),
    Hash::new("sha256", c"SHA2-256", 672, 32, 64),
    Hash::new("sha224", c"SHA2-224", 675, 28, 64),
    Hash::new("sha", c"SHA1", 64, 20, 64),
    Hash::new("ripemd160", c"RIPEMD-160", 117, 20, 64),
    Hash::new("md5", c"MD5", 4, 16, 64),
    Hash::new("md4", c"MD4", 257, 16, 64),
];

impl Hash {
    const fn new(
        name: &'static str,
        library_name: &'static CStr,
        number: u16,
        size: usize,
        block_size: usize,
    ) -> Hash {
        let digest = Fetched::new(library_name);
        Hash { name, digest, number, size, block_size, hmac: OnceLock::new() }
    }

    pub(super) fn of(name: Term<'_>) -> Option<&'static Hash> {
        let name = name.atom_name()?;
        HASHES.iter().find(|hash| hash.name == name)
    }

    /// The hash that the argument `at` names.
    pub(super) fn at<'a>(
        heap: &'a Heap,
        name: Term<'_>,
        at: isize,
    ) -> Result<&'static Hash, Error<'a>> {
        Hash::of(name).or_blame(heap, at, "Bad digest type")
    }

    /// A state that has seen `bytes`.
    pub(super) fn start<'a>(
        &self,
        heap: &'a Heap,
        bytes: &[u8],
    ) -> Result<Owned<DigestContext>, Error<'a>> {
        let mut context = self.digest.get().and_then(Digest::start).or_fail(heap, LOW_LEVEL)?;
        context.update(bytes).or_fail(heap, LOW_LEVEL)?;
        Ok(context)
    }

    fn finish<'a>(&self, heap: &'a Heap, mut context: Owned<DigestContext>) -> Outcome<'a> {
        match self.name {
            "shake128" => extend(heap, context, 16),
            "shake256" => extend(heap, context, 32),
            _ => Ok(heap.binary(&context.finish().or_fail(heap, LOW_LEVEL)?)),
        }
    }
}

const LOW_LEVEL: &str = "Low-level call failed";

fn extend(heap: &Heap, context: Owned<DigestContext>, size: usize) -> Outcome<'_> {
    output(heap, size, |out| {
        DigestContext::finish_into(context, out)
            .or_fail(heap, "Low-level call EVP_DigestFinalXOF failed")?;
        Ok(size)
    })
}

/// What a `crypto:hash_state()` refers to. It never changes, so each step works on a copy.
struct State {
    hash: &'static Hash,
    context: Owned<DigestContext>,
}

impl State {
    fn copy<'a>(heap: &'a Heap, state: Term<'_>) -> Result<State, Error<'a>> {
        let State { hash, context } = state.as_resource().or_blame(heap, 0, "Bad state")?;
        Ok(State { hash, context: context.duplicate().or_fail(heap, LOW_LEVEL)? })
    }
}

fn algorithms(p: &Process) -> Outcome<'_> {
    Ok(p.list(HASHES.iter().map(|hash| Atom::known(hash.name).term())))
}

fn info<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let hash = Hash::of(name).or_badarg()?;
    Ok(p.map([
        (atom!("type"), p.int(hash.number)),
        (atom!(size), p.int(hash.size)),
        (atom!(block_size), p.int(hash.block_size)),
    ]))
}

fn hash<'a>(p: &'a Process, name: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let hash = Hash::at(p, name, 0)?;
    hash.finish(p, hash.start(p, &input(p, data).or_blame(p, 1, "Not iolist")?)?)
}

fn init<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let hash = Hash::at(p, name, 0)?;
    Ok(p.wrap(State { hash, context: hash.start(p, &[])? }, STATE_BYTES))
}

fn update<'a>(p: &'a Process, state: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut state = State::copy(p, state)?;
    state.context.update(&input(p, data).or_blame(p, 1, "Not iolist")?).or_fail(p, LOW_LEVEL)?;
    Ok(p.wrap(state, STATE_BYTES))
}

fn finish<'a>(p: &'a Process, state: Term<'a>) -> Outcome<'a> {
    let State { hash, context } = State::copy(p, state)?;
    hash.finish(p, context)
}

fn finish_extendable<'a>(p: &'a Process, state: Term<'a>, bits: Term<'a>) -> Outcome<'a> {
    let state = State::copy(p, state)?;
    let bits = bits.as_int::<u32>().map(|bits| bits as usize).filter(|&bits| bits <= BIT_LIMIT);
    extend(p, state.context, bits.or_blame(p, 1, "Bad len")? / 8)
}
