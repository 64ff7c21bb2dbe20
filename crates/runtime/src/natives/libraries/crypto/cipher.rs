//! Ciphers without authentication.

use std::sync::Mutex;

use aes::cipher::{
    Array, BlockModeDecrypt, BlockModeEncrypt, BlockSizeUser, InnerIvInit, KeyIvInit, StreamCipher,
    StreamCipherSeek,
};
use cfb_mode::{BufDecryptor, BufEncryptor};
use chacha20::ChaCha20Legacy;
use ctr::{Ctr128BE, CtrCore};
use ofb::{Ofb, OfbCore};

use super::aes::{Aes, BLOCK, Block};
use super::{OrBlame, failure, input, random_fill, state};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"cipher_algorithms"/0 => algorithms;
    leaf "crypto":"cipher_info_nif"/1 => info;
    leaf "crypto":"ng_crypto_init_nif"/4 => init;
    leaf "crypto":"ng_crypto_update_nif"/2 => update;
    leaf "crypto":"ng_crypto_final_nif"/1 => finish;
    leaf "crypto":"ng_crypto_get_data_nif"/1 => get_data;
    leaf "crypto":"ng_crypto_one_time_nif"/5 => one_time;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Ecb,
    Cbc,
    Cfb8,
    Cfb128,
    Ofb,
    Ctr,
    Gcm,
    ChaCha,
    ChaChaPoly,
}

#[derive(Clone, Copy)]
pub(super) struct Cipher {
    pub(super) mode: Mode,
    pub(super) key_size: usize,
    /// OpenSSL's number for it, or 0.
    number: u16,
}

const CIPHERS: &[(&str, Mode, usize, u16)] = &[
    ("aes_128_cbc", Mode::Cbc, 16, 419),
    ("aes_192_cbc", Mode::Cbc, 24, 423),
    ("aes_256_cbc", Mode::Cbc, 32, 427),
    ("aes_128_cfb128", Mode::Cfb128, 16, 421),
    ("aes_192_cfb128", Mode::Cfb128, 24, 425),
    ("aes_256_cfb128", Mode::Cfb128, 32, 429),
    ("aes_128_cfb8", Mode::Cfb8, 16, 421),
    ("aes_192_cfb8", Mode::Cfb8, 24, 425),
    ("aes_256_cfb8", Mode::Cfb8, 32, 429),
    ("aes_128_ctr", Mode::Ctr, 16, 0),
    ("aes_192_ctr", Mode::Ctr, 24, 0),
    ("aes_256_ctr", Mode::Ctr, 32, 0),
    ("aes_128_ecb", Mode::Ecb, 16, 418),
    ("aes_192_ecb", Mode::Ecb, 24, 422),
    ("aes_256_ecb", Mode::Ecb, 32, 426),
    ("aes_128_gcm", Mode::Gcm, 16, 895),
    ("aes_192_gcm", Mode::Gcm, 24, 898),
    ("aes_256_gcm", Mode::Gcm, 32, 901),
    ("aes_128_ofb", Mode::Ofb, 16, 420),
    ("aes_192_ofb", Mode::Ofb, 24, 424),
    ("aes_256_ofb", Mode::Ofb, 32, 428),
    ("chacha20", Mode::ChaCha, 32, 0),
    ("chacha20_poly1305", Mode::ChaChaPoly, 32, 0),
];

impl Cipher {
    pub(super) fn of(name: Term<'_>) -> Option<Cipher> {
        let &(_, mode, key_size, number) =
            CIPHERS.iter().find(|it| Some(it.0) == name.atom_name())?;
        Some(Cipher { mode, key_size, number })
    }
}

impl Mode {
    pub(super) fn is_authenticated(self) -> bool {
        matches!(self, Mode::Gcm | Mode::ChaChaPoly)
    }

    fn block_size(self) -> usize {
        if matches!(self, Mode::Ecb | Mode::Cbc) { BLOCK } else { 1 }
    }

    fn iv_size(self) -> usize {
        match self {
            Mode::Ecb => 0,
            Mode::Gcm | Mode::ChaChaPoly => 12,
            _ => BLOCK,
        }
    }
}

/// ChaCha20 as OpenSSL has it: `iv` starts with a counter, which carries into the nonce.
pub(super) fn chacha(key: &[u8], iv: &Block) -> Option<ChaCha20Legacy> {
    let (&counter, nonce) = iv.split_first_chunk()?;
    let mut stream = ChaCha20Legacy::new_from_slices(key, nonce).ok()?;
    stream.try_seek(u128::from(u64::from_le_bytes(counter)) * 64).ok()?;
    Some(stream)
}

/// Enciphers the next bytes, which are whole blocks if the mode has any. It fails once a stream is
/// used up.
type Engine = Box<dyn FnMut(&mut [u8]) -> Option<()> + Send>;

fn engine(mode: Mode, key: &[u8], iv: &Block, encrypt: bool) -> Option<Engine> {
    if mode == Mode::ChaCha {
        return chacha(key, iv).map(stream);
    }
    let (aes, iv) = (Aes::new(key)?, &Array::from(*iv));
    Some(match (mode, encrypt) {
        (Mode::Ecb, true) => by_blocks(aes, |aes, blocks| aes.encrypt(blocks)),
        (Mode::Ecb, false) => by_blocks(aes, |aes, blocks| aes.decrypt(blocks)),
        (Mode::Cbc, true) => {
            by_blocks(cbc::Encryptor::inner_iv_init(aes, iv), BlockModeEncrypt::encrypt_blocks)
        }
        (Mode::Cbc, false) => {
            by_blocks(cbc::Decryptor::inner_iv_init(aes, iv), BlockModeDecrypt::decrypt_blocks)
        }
        (Mode::Cfb8, true) => {
            by_blocks(cfb8::Encryptor::inner_iv_init(aes, iv), BlockModeEncrypt::encrypt_blocks)
        }
        (Mode::Cfb8, false) => {
            by_blocks(cfb8::Decryptor::inner_iv_init(aes, iv), BlockModeDecrypt::decrypt_blocks)
        }
        (Mode::Cfb128, true) => {
            by_bytes(BufEncryptor::inner_iv_init(aes, iv), BufEncryptor::encrypt)
        }
        (Mode::Cfb128, false) => {
            by_bytes(BufDecryptor::inner_iv_init(aes, iv), BufDecryptor::decrypt)
        }
        (Mode::Ofb, _) => stream(Ofb::from_core(OfbCore::inner_iv_init(aes, iv))),
        (Mode::Ctr, _) => stream(Ctr128BE::from_core(CtrCore::inner_iv_init(aes, iv))),
        (Mode::Gcm | Mode::ChaCha | Mode::ChaChaPoly, _) => return None,
    })
}

fn stream(mut cipher: impl StreamCipher + Send + 'static) -> Engine {
    Box::new(move |data| cipher.try_apply_keystream(data).ok())
}

fn by_bytes<M: Send + 'static>(
    mut mode: M,
    apply: impl Fn(&mut M, &mut [u8]) + Send + 'static,
) -> Engine {
    Box::new(move |data| {
        apply(&mut mode, data);
        Some(())
    })
}

fn by_blocks<M: BlockSizeUser + Send + 'static>(
    mode: M,
    apply: impl Fn(&mut M, &mut [Array<u8, M::BlockSize>]) + Send + 'static,
) -> Engine {
    by_bytes(mode, move |mode, data| apply(mode, Array::slice_as_chunks_mut(data).0))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Padding {
    /// A last block that is not whole is dropped.
    Undefined,
    /// It is an error.
    None,
    Zero,
    Random,
    Pkcs,
}

/// What a `crypto:crypto_state()` refers to.
struct Session {
    engine: Engine,
    mode: Mode,
    encrypt: bool,
    padding: Padding,
    pending: Vec<u8>,
    size: usize,
    padding_size: Option<usize>,
}

impl Session {
    /// `last` is the index of `options` among the arguments.
    fn new<'a>(
        p: &'a Process,
        [cipher, key, iv, options]: [Term<'a>; 4],
        last: isize,
    ) -> Result<Session, Error<'a>> {
        let (encrypt, padding) = self::options(options).or_blame(p, last, "Bad option")?;
        let key = key.as_iodata().or_blame(p, 1, "Bad key")?;
        let Cipher { mode, key_size, .. } = Cipher::of(cipher).or_blame(p, 0, "Unknown cipher")?;
        (key.len() == key_size).then_some(()).or_blame(p, 1, "Bad key size")?;
        (!mode.is_authenticated()).then_some(()).or_blame(
            p,
            0,
            "Missing arguments for this cipher",
        )?;
        let iv = iv.as_iodata().or_blame(p, 2, "Bad iv type")?;
        let chain = if mode == Mode::Ecb { Some([0; BLOCK]) } else { (*iv).try_into().ok() };
        let chain = chain.or_blame(p, 2, "Bad iv size")?;
        let (engine, pending) = (engine(mode, &key, &chain, encrypt).or_badarg()?, Vec::new());
        Ok(Session { engine, mode, encrypt, padding, pending, size: 0, padding_size: None })
    }

    fn apply<'a>(&mut self, p: &'a Process, data: &mut [u8]) -> Result<(), Error<'a>> {
        (self.engine)(data).ok_or_else(|| failure(p, atom!(error), -1, "Can't update"))
    }

    fn update<'a>(&mut self, p: &'a Process, bytes: &[u8]) -> Result<Vec<u8>, Error<'a>> {
        self.size += bytes.len();
        let (mut data, block) = ([&self.pending, bytes].concat(), self.mode.block_size());
        // The last block of a padded text is held back, since part of it is padding.
        let held = usize::from(block > 1 && self.padding == Padding::Pkcs && !self.encrypt);
        self.pending = data.split_off(data.len().saturating_sub(held) / block * block);
        self.apply(p, &mut data).map(|()| data)
    }

    fn finish<'a>(&mut self, p: &'a Process) -> Result<Vec<u8>, Error<'a>> {
        let fail = |message| failure(p, atom!(error), -1, message);
        let (mut last, block) = (std::mem::take(&mut self.pending), self.mode.block_size());
        let (given, missing) = (last.len(), block - last.len());
        if self.encrypt {
            self.padding_size =
                Some(if self.padding == Padding::Pkcs { missing } else { missing % block });
        }
        match self.padding {
            Padding::Undefined => last.clear(),
            Padding::Pkcs if block > 1 && !self.encrypt => {
                if missing > 0 {
                    return Err(fail("Can't finalize"));
                }
                self.apply(p, &mut last)?;
                let count = last[BLOCK - 1];
                let size = BLOCK.checked_sub(count.into()).filter(|&size| size < BLOCK);
                let size = size.filter(|&size| last[size..].iter().all(|&byte| byte == count));
                last.truncate(size.ok_or_else(|| fail("Can't finalize"))?);
            }
            _ if given == 0 && (block == 1 || self.padding != Padding::Pkcs) => {}
            _ if !self.encrypt => return Err(fail("Can't finalize")),
            Padding::None => return Err(fail("Padding 'none' but unfilled last block")),
            padding => {
                last.resize(block, if padding == Padding::Pkcs { missing as u8 } else { 0 });
                if padding == Padding::Random && !random_fill(&mut last[given..]) {
                    return Err(fail("Can't finalize"));
                }
                self.apply(p, &mut last)?;
            }
        }
        Ok(last)
    }
}

/// Whether to encrypt, and how to pad.
fn options(options: Term<'_>) -> Option<(bool, Padding)> {
    if let Some(encrypt) = options.as_bool() {
        return Some((encrypt, Padding::Undefined));
    }
    let (mut encrypt, mut padding) = (true, Padding::Undefined);
    for option in options.to_vec().ok()? {
        let [name, value] = option.as_array()?;
        match (name.atom_name()?, value.atom_name()?) {
            ("encrypt", _) => encrypt = value.as_bool()?,
            ("padding", "undefined") => padding = Padding::Undefined,
            ("padding", "none") => padding = Padding::None,
            ("padding", "zero") => padding = Padding::Zero,
            ("padding", "random") => padding = Padding::Random,
            ("padding", "pkcs_padding") => padding = Padding::Pkcs,
            _ => return None,
        }
    }
    Some((encrypt, padding))
}

fn algorithms(p: &Process) -> Outcome<'_> {
    Ok(p.list(CIPHERS.iter().map(|it| Atom::known(it.0).term())))
}

fn info<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let Cipher { mode, key_size, number } = Cipher::of(name).or_badarg()?;
    let mode_name = match mode {
        Mode::Ecb => atom!(ecb_mode),
        Mode::Cbc => atom!(cbc_mode),
        Mode::Cfb8 | Mode::Cfb128 => atom!(cfb_mode),
        Mode::Ofb => atom!(ofb_mode),
        Mode::Ctr => atom!(ctr_mode),
        Mode::Gcm => atom!(gcm_mode),
        Mode::ChaCha | Mode::ChaChaPoly => atom!(stream_cipher),
    };
    Ok(p.map([
        (atom!("type"), if number == 0 { atom!(undefined) } else { p.int(number) }),
        (atom!(mode), mode_name),
        (atom!(prop_aead), Term::bool(mode.is_authenticated())),
        (atom!(key_length), p.int(key_size)),
        (atom!(iv_length), p.int(mode.iv_size())),
        (atom!(block_size), p.int(mode.block_size())),
    ]))
}

fn init<'a>(
    p: &'a Process,
    cipher: Term<'a>,
    key: Term<'a>,
    iv: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    Ok(p.wrap(Mutex::new(Session::new(p, [cipher, key, iv, options], 3)?), size_of::<Aes>()))
}

fn update<'a>(p: &'a Process, session: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut session = state::<Session>(session).or_blame(p, 0, "Bad State")?;
    Ok(p.binary(&session.update(p, &input(p, data).or_blame(p, 1, "expected binary")?)?))
}

fn finish<'a>(p: &'a Process, session: Term<'a>) -> Outcome<'a> {
    Ok(p.binary(&state::<Session>(session).or_blame(p, 0, "Bad State")?.finish(p)?))
}

fn get_data<'a>(p: &'a Process, session: Term<'a>) -> Outcome<'a> {
    let session = state::<Session>(session).or_blame(p, 0, "Bad State")?;
    let padding = match session.padding {
        Padding::Undefined => atom!(undefined),
        Padding::None => atom!(none),
        Padding::Zero => atom!(zero),
        Padding::Random => atom!(random),
        Padding::Pkcs => atom!(pkcs_padding),
    };
    Ok(p.map([
        (atom!(size), p.int(session.size)),
        (atom!(padding_size), session.padding_size.map_or(Term::small(-1), |size| p.int(size))),
        (atom!(padding_type), padding),
        (atom!(encrypt), Term::bool(session.encrypt)),
    ]))
}

fn one_time<'a>(
    p: &'a Process,
    cipher: Term<'a>,
    key: Term<'a>,
    iv: Term<'a>,
    data: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let mut session = Session::new(p, [cipher, key, iv, options], 4)?;
    let first = session.update(p, &input(p, data).or_blame(p, 3, "expected binary")?)?;
    let last = session.finish(p)?;
    Ok(p.binary_from(first.len() + last.len(), |out| {
        out.extend_from_slice(&first);
        out.extend_from_slice(&last);
    }))
}
