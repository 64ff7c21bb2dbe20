//! Encrypting with one half of an RSA key, and decrypting with the other.

use super::hash::Hash;
use super::keys;
use super::openssl::{KeyContext, Operation, Params, Part};
use super::signatures::{Padding, hash_option};
use super::{OrFailure, Work, blame, fail};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::{Error, Outcome};

natives! {
    transfer "crypto":"pkey_crypt_nif"/6 => |p, a, b, c, d, e, f| CRYPT.call(p, [a, b, c, d, e, f]);
}

static CRYPT: Work<6> = Work::new(
    "pkey_crypt_nif",
    |[algorithm, _, key, _, is_private, _]| {
        is_private == atom!("true") && keys::is_slow(algorithm, key)
    },
    crypt,
);

/// The index of the options among the arguments.
const OPTIONS: isize = 3;

fn crypt<'a>(
    heap: &'a Heap,
    [algorithm, text, key, options, is_private, encrypts]: [Term<'a>; 6],
) -> Outcome<'a> {
    let (part, operation) = match (is_private == atom!("true"), encrypts == atom!("true")) {
        (false, true) => (Part::Public, Operation::Encrypt),
        (true, false) => (Part::Private, Operation::Decrypt),
        (true, true) => (Part::Private, Operation::SignDigest),
        (false, false) => (Part::Public, Operation::Recover),
    };
    if !matches!(algorithm.atom_name(), Some("rsa" | "dss" | "ecdsa" | "eddsa")) {
        return Err(blame(heap, 0, "Bad algorithm"));
    }
    let text = text.as_bytes().or_blame(heap, 1, "Binary expected")?;
    let options = Options::new(heap, options)?;
    let key = keys::read(heap, algorithm, part, key, 2)?;
    let mut context = key.begin(operation).or_fail(heap, "Can't initiate encrypt/decrypt")?;
    options.apply(heap, &mut context, operation)?;
    Ok(heap.binary(&context.transform(operation, &text).or_fail(heap, "Couldn't get the result")?))
}

#[derive(Default)]
struct Options {
    padding: Option<Padding>,
    signature_hash: Option<&'static Hash>,
    oaep_hash: Option<&'static Hash>,
    mask_hash: Option<&'static Hash>,
    label: Vec<u8>,
}

impl Options {
    fn new<'a>(heap: &'a Heap, list: Term<'a>) -> Result<Options, Error<'a>> {
        if !list.is_list() {
            return Err(blame(heap, OPTIONS, "Expected a list"));
        }
        let mut options = Options::default();
        for option in list.items() {
            let [name, value] =
                option.as_array().or_blame(heap, OPTIONS, "Expect only two-tuples in the list")?;
            let hash = || hash_option(heap, name, value, OPTIONS);
            match name.atom_name() {
                Some("rsa_padding" | "rsa_pad") => {
                    let padding = Padding::of(value).filter(|&padding| padding != Padding::Pss);
                    let message = "Bad padding type in option rsa_padding";
                    options.padding = Some(padding.or_blame(heap, OPTIONS, message)?);
                }
                Some("signature_md") => options.signature_hash = hash()?,
                Some("rsa_oaep_md") => options.oaep_hash = hash()?,
                Some("rsa_mgf1_md") => options.mask_hash = hash()?,
                Some("rsa_oaep_label") => {
                    let message = "Binary expected for option rsa_oaep_label";
                    options.label = value.as_bytes().or_blame(heap, OPTIONS, message)?.into_owned();
                }
                _ => return Err(blame(heap, OPTIONS, "Unknown option")),
            }
        }
        Ok(options)
    }

    fn apply<'a>(
        &self,
        heap: &'a Heap,
        context: &mut KeyContext,
        operation: Operation,
    ) -> Result<(), Error<'a>> {
        let mut set = |params: Params, message| context.set(&params).or_fail(heap, message);
        if let Some(hash) = self.signature_hash {
            let message = "Can't EVP_PKEY_CTX_set_signature_md";
            // For these the library would take it as the hash of OAEP.
            if matches!(operation, Operation::Encrypt | Operation::Decrypt) {
                return Err(fail(heap, message));
            }
            set(Params::new().text(c"digest", hash.digest.name), message)?;
        }
        let Some(padding) = self.padding else { return Ok(()) };
        set(padding.params(), "Couldn't set rsa padding")?;
        if padding != Padding::Oaep {
            return Ok(());
        }
        if let Some(hash) = self.oaep_hash {
            let params = Params::new().text(c"digest", hash.digest.name);
            set(params, "Couldn't EVP_PKEY_CTX_set_rsa_oaep_md")?;
        }
        if let Some(hash) = self.mask_hash {
            let params = Params::new().text(c"mgf1-digest", hash.digest.name);
            set(params, "Couldn't EVP_PKEY_CTX_set_rsa_mgf1_md")?;
        }
        if !self.label.is_empty() {
            set(Params::new().bytes(c"oaep-label", &self.label), "Couldn't set RSA oaep label")?;
        }
        Ok(())
    }
}
