//! The table of ciphers, and the use of those without authentication.

use std::ffi::CStr;
use std::sync::Mutex;

use super::openssl::{Cipher, CipherContext, Fetched};
use super::{NO_ARGUMENT, OrFailure, blame, failure, input, output, random, state};
use crate::heap::Heap;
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

/// About the size of a cipher's state.
pub(super) const STATE_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Ecb,
    Cbc,
    Cfb,
    Ofb,
    Ctr,
    Stream,
    Gcm,
    Ccm,
    ChaChaPoly,
}

impl Mode {
    pub(super) fn is_authenticated(self) -> bool {
        matches!(self, Mode::Gcm | Mode::Ccm | Mode::ChaChaPoly)
    }
}

/// A cipher in a mode, and what `cipher_info/1` says of it.
pub(super) struct Kind {
    name: &'static str,
    pub(super) cipher: Fetched<Cipher>,
    pub(super) mode: Mode,
    key_size: usize,
    iv_size: usize,
    block_size: usize,
    /// OpenSSL's number for it, or 0.
    number: u16,
    /// Whether it is left to the library to judge the size of a key.
    has_open_key_size: bool,
}

static KINDS: [Kind; 44] = [
    Kind::new("aes_128_cbc", c"AES-128-CBC", Mode::Cbc, [16, 16, 16], 419),
    Kind::new("aes_128_cfb128", c"AES-128-CFB", Mode::Cfb, [16, 16, 1], 421),
    Kind::new("aes_128_cfb8", c"AES-128-CFB8", Mode::Cfb, [16, 16, 1], 421),
    Kind::new("aes_128_ctr", c"AES-128-CTR", Mode::Ctr, [16, 16, 1], 0),
    Kind::new("aes_128_ecb", c"AES-128-ECB", Mode::Ecb, [16, 0, 16], 418),
    Kind::new("aes_128_ofb", c"AES-128-OFB", Mode::Ofb, [16, 16, 1], 420),
    Kind::new("aes_128_gcm", c"AES-128-GCM", Mode::Gcm, [16, 12, 1], 895),
    Kind::new("aes_128_ccm", c"AES-128-CCM", Mode::Ccm, [16, 12, 1], 896),
    Kind::new("aes_192_cbc", c"AES-192-CBC", Mode::Cbc, [24, 16, 16], 423),
    Kind::new("aes_192_cfb128", c"AES-192-CFB", Mode::Cfb, [24, 16, 1], 425),
    Kind::new("aes_192_cfb8", c"AES-192-CFB8", Mode::Cfb, [24, 16, 1], 425),
    Kind::new("aes_192_ctr", c"AES-192-CTR", Mode::Ctr, [24, 16, 1], 0),
    Kind::new("aes_192_ecb", c"AES-192-ECB", Mode::Ecb, [24, 0, 16], 422),
    Kind::new("aes_192_ofb", c"AES-192-OFB", Mode::Ofb, [24, 16, 1], 424),
    Kind::new("aes_192_gcm", c"AES-192-GCM", Mode::Gcm, [24, 12, 1], 898),
    Kind::new("aes_192_ccm", c"AES-192-CCM", Mode::Ccm, [24, 12, 1], 899),
    Kind::new("aes_256_cbc", c"AES-256-CBC", Mode::Cbc, [32, 16, 16], 427),
    Kind::new("aes_256_cfb128", c"AES-256-CFB", Mode::Cfb, [32, 16, 1], 429),
    Kind::new("aes_256_cfb8", c"AES-256-CFB8", Mode::Cfb, [32, 16, 1], 429),
    Kind::new("aes_256_ctr", c"AES-256-CTR", Mode::Ctr, [32, 16, 1], 0),
    Kind::new("aes_256_ecb", c"AES-256-ECB", Mode::Ecb, [32, 0, 16], 426),
    Kind::new("aes_256_ofb", c"AES-256-OFB", Mode::Ofb, [32, 16, 1], 428),
    Kind::new("aes_256_gcm", c"AES-256-GCM", Mode::Gcm, [32, 12, 1], 901),
    Kind::new("aes_256_ccm", c"AES-256-CCM", Mode::Ccm, [32, 12, 1], 902),
    Kind::new("chacha20", c"ChaCha20", Mode::Stream, [32, 16, 1], 0),
    Kind::new("chacha20_poly1305", c"ChaCha20-Poly1305", Mode::ChaChaPoly, [32, 12, 1], 0),
    Kind::new("sm4_cbc", c"SM4-CBC", Mode::Cbc, [16, 16, 16], 1134),
    Kind::new("sm4_cfb", c"SM4-CFB", Mode::Cfb, [16, 16, 1], 1137),
    Kind::new("sm4_ctr", c"SM4-CTR", Mode::Ctr, [16, 16, 1], 1139),
    Kind::new("sm4_ecb", c"SM4-ECB", Mode::Ecb, [16, 0, 16], 1133),
    Kind::new("sm4_ofb", c"SM4-OFB", Mode::Ofb, [16, 16, 1], 1135),
    Kind::new("sm4_gcm", c"SM4-GCM", Mode::Gcm, [16, 12, 1], 0),
    Kind::new("sm4_ccm", c"SM4-CCM", Mode::Ccm, [16, 12, 1], 0),
    Kind::old("des_ede3_cbc", c"DES-EDE3-CBC", Mode::Cbc, [24, 8, 8], 44),
    Kind::old("des_ede3_cfb", c"DES-EDE3-CFB", Mode::Cfb, [24, 8, 1], 61),
    Kind::old("des_cbc", c"DES-CBC", Mode::Cbc, [8, 8, 8], 31),
    Kind::old("des_cfb", c"DES-CFB", Mode::Cfb, [8, 8, 1], 30),
    Kind::old("des_ecb", c"DES-ECB", Mode::Ecb, [8, 0, 8], 29),
    Kind::old("blowfish_cbc", c"BF-CBC", Mode::Cbc, [16, 8, 8], 91),
    Kind::old("blowfish_cfb64", c"BF-CFB", Mode::Cfb, [16, 8, 1], 0),
    Kind::old("blowfish_ecb", c"BF-ECB", Mode::Ecb, [16, 0, 8], 0),
    Kind::old("blowfish_ofb64", c"BF-OFB", Mode::Ofb, [16, 8, 1], 0),
    Kind::old("rc2_cbc", c"RC2-CBC", Mode::Cbc, [16, 8, 8], 37),
    Kind::old("rc4", c"RC4", Mode::Stream, [16, 0, 1], 5),
];

impl Kind {
    const fn new(
        name: &'static str,
        library_name: &'static CStr,
        mode: Mode,
        [key_size, iv_size, block_size]: [usize; 3],
        number: u16,
    ) -> Kind {
        let cipher = Fetched::new(library_name);
        Kind { name, cipher, mode, key_size, iv_size, block_size, number, has_open_key_size: false }
    }

    /// One of the ciphers from before AES, most of which take keys of many sizes.
    const fn old(
        name: &'static str,
        library_name: &'static CStr,
        mode: Mode,
        sizes: [usize; 3],
        number: u16,
    ) -> Kind {
        let mut kind = Kind::new(name, library_name, mode, sizes, number);
        kind.has_open_key_size = true;
        kind
    }

    pub(super) fn of(name: Term<'_>) -> Option<&'static Kind> {
        let name = name.atom_name()?;
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub(super) fn may_take(&self, key: &[u8]) -> bool {
        self.has_open_key_size || key.len() == self.key_size
    }

    pub(super) fn start<'a>(
        &self,
        heap: &'a Heap,
        encrypts: bool,
    ) -> Result<CipherContext, Error<'a>> {
        let lacking = "Cipher not supported in this libcrypto version";
        let cipher = self.cipher.get().ok_or_else(|| failure(heap, atom!(notsup), 0, lacking))?;
        cipher.start(encrypts).or_fail(heap, "Can't allocate context")
    }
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

const PADDINGS: [(&str, Padding); 5] = [
    ("undefined", Padding::Undefined),
    ("none", Padding::None),
    ("zero", Padding::Zero),
    ("random", Padding::Random),
    ("pkcs_padding", Padding::Pkcs),
];

struct Options {
    encrypts: bool,
    padding: Padding,
}

impl Options {
    /// `at` is their index among the arguments.
    fn new<'a>(heap: &'a Heap, options: Term<'a>, at: isize) -> Result<Options, Error<'a>> {
        if let Some(flag @ ("true" | "false" | "undefined")) = options.atom_name() {
            return Ok(Options { encrypts: flag == "true", padding: Padding::Undefined });
        }
        let refuse = |message: &str| Err(blame(heap, at, message));
        let Ok(options) = options.to_vec() else {
            return refuse("Options are not a boolean or a proper list");
        };
        let (mut encrypts, mut padding) = (None, None);
        for option in options {
            let Some([name, value]) = option.as_array() else {
                return refuse("Options must be a property list!");
            };
            match name.atom_name() {
                Some("encrypt") if encrypts.is_some() => {
                    return refuse("'encrypt' option is present more than once!");
                }
                Some("encrypt") => {
                    let message = "The 'encrypt' option must be a boolean!";
                    encrypts = Some(value.as_bool().or_blame(heap, at, message)?);
                }
                Some("padding") if padding.is_some() => {
                    return refuse("The 'padding' option is present more than once!");
                }
                Some("padding") => {
                    let row = PADDINGS.iter().find(|(name, _)| Some(*name) == value.atom_name());
                    padding = Some(row.or_blame(heap, at, "Bad 'padding' option value")?.1);
                }
                Some(other) => return refuse(&format!("Bad tag in option: {other}")),
                None => return refuse("Bad tag in option!"),
            }
        }
        Ok(Options {
            encrypts: encrypts.unwrap_or(true),
            padding: padding.unwrap_or(Padding::Undefined),
        })
    }
}

/// What a `crypto:crypto_state()` refers to.
struct Session {
    context: CipherContext,
    block_size: usize,
    options: Options,
    /// The bytes that it has been given.
    size: usize,
    padding_size: Option<usize>,
}

impl Session {
    fn new<'a>(
        heap: &'a Heap,
        [name, key, iv]: [Term<'a>; 3],
        options: Options,
    ) -> Result<Session, Error<'a>> {
        let key = key.as_iodata().or_blame(heap, 1, "Bad key")?;
        name.as_atom().or_blame(heap, 0, "Cipher id is not an atom")?;
        let kind = Kind::of(name).or_blame(heap, 0, "Unknown cipher")?;
        if !kind.may_take(&key) {
            return Err(blame(heap, 1, "Bad key size"));
        }
        if kind.mode.is_authenticated() {
            return Err(blame(heap, 0, "Missing arguments for this cipher"));
        }
        if iv == atom!(undefined) {
            let message = "Dynamic IV is not supported since OTP 27.0";
            return Err(failure(heap, atom!(notsup), NO_ARGUMENT, message));
        }
        // A cipher that needs no vector takes anything for one.
        let iv = if kind.iv_size == 0 { Some(Default::default()) } else { iv.as_iodata() };
        let iv = iv.or_blame(heap, 2, "Bad iv type")?;
        if iv.len() != kind.iv_size {
            return Err(blame(heap, 2, "Bad iv size"));
        }

        let mut context = kind.start(heap, options.encrypts)?;
        context.set_key_size(key.len()).or_fail_at(
            heap,
            1,
            "Can't initialize context, key_length",
        )?;
        if kind.name == "rc2_cbc" {
            context.set_rc2_key_bits(key.len() * 8).or_fail_at(heap, 1, "ctrl rc2_cbc key")?;
        }
        context.begin(Some(&key), &iv).or_fail(heap, "Can't initialize key or iv")?;
        if kind.block_size > 1 {
            context.set_padding(options.padding == Padding::Pkcs).or_fail(heap, "Can't pad")?;
        }
        Ok(Session { context, block_size: kind.block_size, options, size: 0, padding_size: None })
    }

    fn update<'a>(
        &mut self,
        heap: &'a Heap,
        bytes: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error<'a>> {
        self.size = self.size.wrapping_add(bytes.len());
        self.context.update(bytes, out).or_fail(heap, "Can't update")
    }

    /// The room that [`Session::finish`] needs: a block for its padding, and one for the end.
    fn room_to_finish(&self) -> usize {
        2 * self.context.slack()
    }

    fn finish<'a>(&mut self, heap: &'a Heap, out: &mut [u8]) -> Result<usize, Error<'a>> {
        let Options { encrypts, padding } = self.options;
        let to_next_block = self.block_size - self.size % self.block_size;
        let missing = to_next_block % self.block_size;
        if encrypts {
            self.padding_size =
                Some(if padding == Padding::Pkcs { to_next_block } else { missing });
        }
        let mut written = 0;
        if encrypts && matches!(padding, Padding::Zero | Padding::Random) {
            let mut filler = vec![0; missing];
            if padding == Padding::Random {
                random::fill(&mut filler).or_fail(heap, "Can't pad")?;
            }
            written = self.context.update(&filler, out).or_fail(heap, "Can't pad")?;
        }
        let message = match padding {
            Padding::Undefined => return Ok(0),
            Padding::None if encrypts => "Padding 'none' but unfilled last block",
            _ => "Can't finalize",
        };
        Ok(written + self.context.finish(&mut out[written..]).or_fail(heap, message)?)
    }
}

fn algorithms(p: &Process) -> Outcome<'_> {
    Ok(p.list(KINDS.iter().map(|kind| Atom::known(kind.name).term())))
}

fn info<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let kind = Kind::of(name).or_badarg()?;
    let mode = match kind.mode {
        Mode::Ecb => atom!(ecb_mode),
        Mode::Cbc => atom!(cbc_mode),
        Mode::Cfb => atom!(cfb_mode),
        Mode::Ofb => atom!(ofb_mode),
        Mode::Ctr => atom!(ctr_mode),
        Mode::Gcm => atom!(gcm_mode),
        Mode::Ccm => atom!(ccm_mode),
        Mode::Stream | Mode::ChaChaPoly => atom!(stream_cipher),
    };
    Ok(p.map([
        (atom!("type"), if kind.number == 0 { atom!(undefined) } else { p.int(kind.number) }),
        (atom!(mode), mode),
        (atom!(prop_aead), Term::bool(kind.mode.is_authenticated())),
        (atom!(key_length), p.int(kind.key_size)),
        (atom!(iv_length), p.int(kind.iv_size)),
        (atom!(block_size), p.int(kind.block_size)),
    ]))
}

fn init<'a>(
    p: &'a Process,
    name: Term<'a>,
    key: Term<'a>,
    iv: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let session = Session::new(p, [name, key, iv], Options::new(p, options, 3)?)?;
    Ok(p.wrap(Mutex::new(session), STATE_BYTES))
}

fn update<'a>(p: &'a Process, session: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut session = state::<Session>(session).or_blame(p, 0, "Bad State")?;
    let bytes = input(p, data).or_blame(p, 1, "expected binary")?;
    output(p, bytes.len() + session.context.slack(), |out| session.update(p, &bytes, out))
}

fn finish<'a>(p: &'a Process, session: Term<'a>) -> Outcome<'a> {
    let mut session = state::<Session>(session).or_blame(p, 0, "Bad State")?;
    output(p, session.room_to_finish(), |out| session.finish(p, out))
}

fn get_data<'a>(p: &'a Process, session: Term<'a>) -> Outcome<'a> {
    let session = state::<Session>(session).or_blame(p, 0, "Bad State")?;
    let padding = PADDINGS.iter().find(|(_, padding)| *padding == session.options.padding);
    Ok(p.map([
        (atom!(size), p.int(session.size)),
        (atom!(padding_size), session.padding_size.map_or(Term::small(-1), |size| p.int(size))),
        (atom!(padding_type), Atom::known(padding.expect("each has a name").0).term()),
        (atom!(encrypt), Term::bool(session.options.encrypts)),
    ]))
}

fn one_time<'a>(
    p: &'a Process,
    name: Term<'a>,
    key: Term<'a>,
    iv: Term<'a>,
    data: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    let bytes = input(p, data).or_blame(p, 3, "expected binary as data")?;
    let mut session = Session::new(p, [name, key, iv], Options::new(p, options, 4)?)?;
    output(p, bytes.len() + session.room_to_finish(), |out| {
        let written = session.update(p, &bytes, out)?;
        Ok(written + session.finish(p, &mut out[written..])?)
    })
}
