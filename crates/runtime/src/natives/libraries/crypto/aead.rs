//! Authenticated encryption: GCM, CCM and ChaCha20-Poly1305.

use std::sync::Mutex;

use super::cipher::{Kind, Mode, STATE_BYTES};
use super::openssl::CipherContext;
use super::{OrFailure, blame, fail, input, output, state};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"aead_cipher_nif"/7 => one_time;
    leaf "crypto":"aead_cipher_init_nif"/4 => init;
    leaf "crypto":"aead_cipher_nif"/4 => with_state;
}

const LARGEST_TAG: usize = 16;

/// A cipher for any number of messages under one key, in one direction.
struct Channel {
    context: CipherContext,
    mode: Mode,
    /// The size of the nonces that the key has been prepared for.
    prepared: Option<usize>,
}

struct Message<'a> {
    key: &'a [u8],
    nonce: &'a [u8],
    /// What the tag covers besides the text.
    header: &'a [u8],
    text: &'a [u8],
}

impl Channel {
    fn new<'a>(
        heap: &'a Heap,
        name: Term<'a>,
        key: &[u8],
        encrypts: bool,
    ) -> Result<Channel, Error<'a>> {
        name.as_atom().or_blame(heap, 0, "non-atom cipher type")?;
        let kind = Kind::of(name).filter(|kind| kind.may_take(key));
        let kind = kind.or_blame(heap, 0, "Unknown cipher or invalid key size")?;
        if !kind.mode.is_authenticated() {
            return Err(blame(heap, 0, "Not aead cipher"));
        }
        Ok(Channel { context: kind.start(heap, encrypts)?, mode: kind.mode, prepared: None })
    }

    /// Takes all of a message but its text. `set_tag` tells CCM what it must know of the tag.
    fn begin<'a>(
        &mut self,
        heap: &'a Heap,
        message: &Message,
        set_tag: impl FnOnce(&mut CipherContext) -> Option<()>,
    ) -> Result<(), Error<'a>> {
        let Channel { context, mode, prepared } = self;
        // CCM builds the sizes into its state along with the key, so it always starts afresh.
        let is_prepared = prepared.take() == Some(message.nonce.len()) && *mode != Mode::Ccm;
        if !is_prepared {
            context.set_iv_size(message.nonce.len()).or_blame(heap, 2, "Bad IV length")?;
        }
        if *mode == Mode::Ccm {
            set_tag(context).or_blame(heap, 5, "Can't set tag")?;
        }
        let key = if is_prepared { None } else { Some(message.key) };
        context.begin(key, message.nonce).or_fail(heap, "Can't set key and iv")?;
        *prepared = Some(message.nonce.len());
        if *mode == Mode::Ccm {
            context.announce(message.text.len()).or_fail(heap, "Can't set text size")?;
        }
        context.authenticate(message.header).or_blame(heap, 4, "Can't set AAD")
    }

    /// Writes the encrypted text to `out`, and gives the tag in its first `tag_size` bytes.
    fn seal<'a>(
        &mut self,
        heap: &'a Heap,
        message: &Message,
        tag_size: usize,
        out: &mut [u8],
    ) -> Result<[u8; LARGEST_TAG], Error<'a>> {
        self.begin(heap, message, |context| context.set_tag_size(tag_size))?;
        self.context.update(message.text, out).or_blame(heap, 3, "Can't set in-text")?;
        self.context.finish(&mut []).or_fail(heap, "Encrypt error")?;
        let mut tag = [0; LARGEST_TAG];
        let written = tag.get_mut(..tag_size).and_then(|tag| self.context.tag(tag));
        written.or_fail(heap, "Can't get Tag")?;
        Ok(tag)
    }

    /// The plain text if `tag` is right, and otherwise `error`.
    fn open<'a>(&mut self, heap: &'a Heap, message: &Message, tag: &[u8]) -> Outcome<'a> {
        self.begin(heap, message, |context| context.expect_tag(tag))?;
        let mut decrypt = |out: &mut [u8]| {
            let size = self.context.update(message.text, out)?;
            // CCM has checked the tag by now.
            if self.mode != Mode::Ccm {
                self.context.expect_tag(tag)?;
                self.context.finish(&mut [])?;
            }
            Some(size)
        };
        Ok(output(heap, message.text.len(), |out| decrypt(out).ok_or(())).unwrap_or(atom!(error)))
    }
}

#[expect(clippy::too_many_arguments, reason = "they are the NIF's")]
fn one_time<'a>(
    p: &'a Process,
    name: Term<'a>,
    key: Term<'a>,
    nonce: Term<'a>,
    text: Term<'a>,
    header: Term<'a>,
    tag: Term<'a>,
    encrypts: Term<'a>,
) -> Outcome<'a> {
    let encrypts = encrypts.as_bool().or_blame(p, 6, "Bad enc flag")?;
    let message = Message {
        key: &key.as_iodata().or_blame(p, 1, "non-binary key")?,
        nonce: &nonce.as_iodata().or_blame(p, 2, "non-binary iv")?,
        text: &input(p, text).or_blame(p, 3, "non-binary text")?,
        header: &input(p, header).or_blame(p, 4, "non-binary AAD")?,
    };
    if !encrypts {
        let tag = tag.as_iodata().or_blame(p, 5, "non-binary Tag")?;
        return Channel::new(p, name, message.key, false)?.open(p, &message, &tag);
    }
    let tag_size = tag.as_int::<u32>().or_blame(p, 5, "Bad Tag length")? as usize;
    let mut channel = Channel::new(p, name, message.key, true)?;
    let mut tag = [0; LARGEST_TAG];
    let sealed = output(p, message.text.len(), |out| {
        tag = channel.seal(p, &message, tag_size, out)?;
        Ok::<_, Error>(out.len())
    })?;
    Ok(p.tuple(&[sealed, p.binary(&tag[..tag_size])]))
}

/// What `crypto:crypto_one_time_aead_init/4` gives.
struct State {
    channel: Channel,
    key: Vec<u8>,
    tag_size: usize,
    encrypts: bool,
}

fn init<'a>(
    p: &'a Process,
    name: Term<'a>,
    key: Term<'a>,
    tag_size: Term<'a>,
    encrypts: Term<'a>,
) -> Outcome<'a> {
    let encrypts = encrypts.as_bool().or_blame(p, 3, "Bad enc flag")?;
    let key = key.as_bytes().or_blame(p, 1, "non-binary key")?.into_owned();
    let tag_size = tag_size.as_int::<u32>().or_blame(p, 2, "Bad Tag length")? as usize;
    let channel = Channel::new(p, name, &key, encrypts)?;
    Ok(p.wrap(Mutex::new(State { channel, key, tag_size, encrypts }), STATE_BYTES))
}

/// Here the tag follows the encrypted text.
fn with_state<'a>(
    p: &'a Process,
    handle: Term<'a>,
    nonce: Term<'a>,
    text: Term<'a>,
    header: Term<'a>,
) -> Outcome<'a> {
    let mut state = state::<State>(handle).or_blame(p, 0, "Bad State")?;
    let State { ref mut channel, ref key, tag_size, encrypts } = *state;
    let message = Message {
        key,
        nonce: &nonce.as_iodata().or_blame(p, 1, "non-binary iv")?,
        text: &input(p, text).or_blame(p, 2, "non-binary text")?,
        header: &input(p, header).or_blame(p, 3, "non-binary AAD")?,
    };
    let size = message.text.len();
    if encrypts {
        return output(p, size + tag_size.min(LARGEST_TAG), |out| {
            let tag = channel.seal(p, &message, tag_size, out)?;
            out[size..].copy_from_slice(&tag[..tag_size]);
            Ok(out.len())
        });
    }
    if size < tag_size {
        return Err(fail(p, "Bad in data"));
    }
    let (text, tag) = message.text.split_at(size - tag_size);
    channel.open(p, &Message { text, ..message }, tag)
}
