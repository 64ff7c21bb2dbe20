//! Authenticated encryption: AES-GCM of NIST SP 800-38D, and ChaCha20-Poly1305 of RFC 8439.
//!
//! They are put together from their parts, because Erlang chooses the sizes of the nonce and the
//! tag at run time, and the ready-made crates fix them in types.

use aes::cipher::{Array, InnerIvInit, StreamCipher};
use ctr::{Ctr32BE, CtrCore};
use ghash::GHash;
use poly1305::Poly1305;
use poly1305::universal_hash::{KeyInit, UniversalHash};
use subtle::ConstantTimeEq;

use super::aes::{Aes, BATCH_BYTES, BLOCK, Block};
use super::cipher::{Cipher, Mode, chacha};
use super::{OrBlame, failure, input};
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::iolist_to_binary;
use crate::vm::native::{Error, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"aead_cipher_nif"/7 => one_time;
    leaf "crypto":"aead_cipher_init_nif"/4 => init;
    leaf "crypto":"aead_cipher_nif"/4 => with_state;
}

enum Key {
    Gcm(Box<Aes>),
    ChaChaPoly(Vec<u8>),
}

/// What `crypto:crypto_one_time_aead_init/4` gives.
struct State {
    key: Key,
    tag_size: usize,
    encrypt: bool,
}

impl Key {
    fn new<'a>(p: &'a Process, cipher: Term<'a>, key: Term<'a>) -> Result<Key, Error<'a>> {
        let cipher = Cipher::of(cipher).or_blame(p, 0, "Unknown cipher or invalid key size")?;
        cipher.mode.is_authenticated().then_some(()).or_blame(p, 0, "Not aead cipher")?;
        let key = Some(key.as_iodata().or_blame(p, 1, "non-binary key")?);
        let key =
            key.filter(|key| key.len() == cipher.key_size).and_then(|key| match cipher.mode {
                Mode::Gcm => Aes::new(&key).map(Box::new).map(Key::Gcm),
                _ => Some(Key::ChaChaPoly(key.into_owned())),
            });
        key.or_blame(p, 0, "Unknown cipher or invalid key size")
    }

    /// Encrypts or decrypts `text`, and gives the tag, unless the nonce has a wrong size.
    fn apply(&self, nonce: &[u8], header: &[u8], text: &mut [u8], encrypt: bool) -> Option<Block> {
        let sizes = [header.len() as u64, text.len() as u64];
        match self {
            Key::Gcm(aes) if !nonce.is_empty() => {
                let mut key = [Array::default()];
                aes.encrypt(&mut key);
                let mac = GHash::new(&key[0]);
                let first: Block = match nonce.len() {
                    12 => [nonce, &[0, 0, 0, 1]].concat().try_into().ok()?,
                    len => tag(mac.clone(), nonce, &[], [0, len as u64 * 8].map(u64::to_be_bytes)),
                };
                let mut stream = Ctr32BE::from_core(CtrCore::inner_iv_init(&**aes, &first.into()));
                let mut mask = [0; BLOCK];
                stream.try_apply_keystream(&mut mask).ok()?;
                let sizes = sizes.map(|size| (size * 8).to_be_bytes());
                let sign = |text: &[u8]| tag(mac.clone(), header, text, sizes);
                let before = (!encrypt).then(|| sign(text));
                // A block on its own costs nearly as much as a batch, so the last batch is filled up.
                let (batches, rest) = text.as_chunks_mut::<BATCH_BYTES>();
                let mut last = [0; BATCH_BYTES];
                last[..rest.len()].copy_from_slice(rest);
                stream.try_apply_keystream(batches.as_flattened_mut()).ok()?;
                stream.try_apply_keystream(&mut last).ok()?;
                rest.copy_from_slice(&last[..rest.len()]);
                let tag = before.unwrap_or_else(|| sign(text));
                Some((u128::from_ne_bytes(tag) ^ u128::from_ne_bytes(mask)).to_ne_bytes())
            }
            Key::Gcm(_) => None,
            Key::ChaChaPoly(key) => {
                let mut stream = chacha(key, &[&[0; 4], nonce].concat().try_into().ok()?)?;
                let mut first = [0; 64];
                stream.try_apply_keystream(&mut first).ok()?;
                let mac = Poly1305::new_from_slice(&first[..32]).ok()?;
                let sign =
                    |text: &[u8]| tag(mac.clone(), header, text, sizes.map(u64::to_le_bytes));
                let before = (!encrypt).then(|| sign(text));
                stream.try_apply_keystream(text).ok()?;
                Some(before.unwrap_or_else(|| sign(text)))
            }
        }
    }
}

fn tag(mut mac: impl UniversalHash, header: &[u8], text: &[u8], sizes: [[u8; 8]; 2]) -> Block {
    [header, text, sizes.as_flattened()].into_iter().for_each(|part| mac.update_padded(part));
    let mut tag = [0; BLOCK];
    tag.copy_from_slice(&mac.finalize());
    tag
}

/// The other form of `text`, and the whole tag. `at` is the index of `nonce` among the arguments.
fn apply<'a>(
    p: &'a Process,
    key: &Key,
    [nonce, header]: [Term<'a>; 2],
    text: &[u8],
    encrypt: bool,
    at: isize,
) -> Result<(Term<'a>, Block), Error<'a>> {
    let nonce = nonce.as_iodata().or_blame(p, at, "non-binary iv")?;
    let header = input(p, header).or_blame(p, at + 2, "non-binary AAD")?;
    let mut tag = None;
    let result = p.binary_from(text.len(), |out| {
        out.extend_from_slice(text);
        tag = key.apply(&nonce, &header, out.filled(), encrypt);
    });
    Ok((result, tag.or_blame(p, at, "Bad IV length")?))
}

fn tag_size(size: Option<usize>) -> Option<usize> {
    size.filter(|size| (1..=BLOCK).contains(size))
}

/// The plain text if `given` is the start of its tag, and otherwise `error`.
fn verified<'a>((text, tag): (Term<'a>, Block), given: &[u8]) -> Term<'a> {
    if tag[..given.len()].ct_eq(given).into() { text } else { atom!(error) }
}

#[expect(clippy::too_many_arguments, reason = "they are the NIF's")]
fn one_time<'a>(
    p: &'a Process,
    cipher: Term<'a>,
    key: Term<'a>,
    nonce: Term<'a>,
    text: Term<'a>,
    header: Term<'a>,
    tag: Term<'a>,
    encrypt: Term<'a>,
) -> Outcome<'a> {
    let encrypt = encrypt.as_bool().or_blame(p, 6, "Bad enc flag")?;
    let (key, text) =
        (Key::new(p, cipher, key)?, input(p, text).or_blame(p, 3, "non-binary text")?);
    let result = apply(p, &key, [nonce, header], &text, encrypt, 2)?;
    if encrypt {
        let size = tag_size(Some(tag.as_int().or_blame(p, 5, "Bad Tag length")?));
        let size = size.ok_or_else(|| failure(p, atom!(error), -1, "Can't get Tag"))?;
        return Ok(p.tuple(&[result.0, p.binary(&result.1[..size])]));
    }
    let given = tag.as_iodata().filter(|tag| tag_size(Some(tag.len())).is_some());
    Ok(verified(result, &given.or_blame(p, 5, "Can't set tag")?))
}

fn init<'a>(
    p: &'a Process,
    cipher: Term<'a>,
    key: Term<'a>,
    size: Term<'a>,
    encrypt: Term<'a>,
) -> Outcome<'a> {
    let state = State {
        key: Key::new(p, cipher, key)?,
        tag_size: tag_size(size.as_int()).or_blame(p, 2, "Bad Tag length")?,
        encrypt: encrypt.as_bool().or_blame(p, 3, "Bad enc flag")?,
    };
    Ok(p.wrap(state, size_of::<Aes>()))
}

/// Here the tag follows the encrypted text.
fn with_state<'a>(
    p: &'a Process,
    state: Term<'a>,
    nonce: Term<'a>,
    text: Term<'a>,
    header: Term<'a>,
) -> Outcome<'a> {
    let state = state.as_resource::<State>().or_blame(p, 0, "Bad State")?;
    let text = input(p, text).or_blame(p, 2, "non-binary text")?;
    let size = text.len().checked_sub(if state.encrypt { 0 } else { state.tag_size });
    let (text, given) = text.split_at(size.or_blame(p, 2, "Bad Tag")?);
    let result = apply(p, &state.key, [nonce, header], text, state.encrypt, 1)?;
    if !state.encrypt {
        return Ok(verified(result, given));
    }
    iolist_to_binary(p, p.list([result.0, p.binary(&result.1[..state.tag_size])]))
}
