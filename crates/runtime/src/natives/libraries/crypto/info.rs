//! What `crypto` says of its library, which has neither engines nor a FIPS mode.

use super::openssl;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "crypto":"info_nif"/0 => info;
    leaf "crypto":"info_lib"/0 => library;
    leaf "crypto":"info_fips"/0 => |_| Ok(atom!(not_supported));
    leaf "crypto":"enable_fips_mode_nif"/1 => enable_fips_mode;

    leaf "crypto":"pubkey_algorithms"/0 => |p| names(p, PUBLIC_KEYS);
    leaf "crypto":"kem_algorithms_nif"/0 => |p| names(p, "mlkem512 mlkem768 mlkem1024");
    leaf "crypto":"mac_algorithms"/0 => |p| names(p, "cmac hmac poly1305");
    leaf "crypto":"curve_algorithms"/0 => |p| names(p, CURVES);
    leaf "crypto":"rsa_opts_algorithms"/0 => |p| names(p, RSA_OPTIONS);

    leaf "crypto":"engine_by_id_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_init_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_free_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_load_dynamic_nif"/0 => |_| no_engines();
    leaf "crypto":"engine_ctrl_cmd_strings_nif"/3 => |_, _, _, _| no_engines();
    leaf "crypto":"engine_register_nif"/2 => |_, _, _| no_engines();
    leaf "crypto":"engine_unregister_nif"/2 => |_, _, _| no_engines();
    leaf "crypto":"engine_add_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_remove_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_get_first_nif"/0 => |_| no_engines();
    leaf "crypto":"engine_get_next_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_get_id_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_get_name_nif"/1 => |_, _| no_engines();
    leaf "crypto":"engine_get_all_methods_nif"/0 => |_| no_engines();
    leaf "crypto":"ensure_engine_loaded_nif"/2 => |_, _, _| no_engines();
}

const PUBLIC_KEYS: &str = "\
    slh_dsa_sha2_256f slh_dsa_sha2_256s slh_dsa_shake_256f slh_dsa_shake_256s \
    slh_dsa_sha2_192f slh_dsa_sha2_192s slh_dsa_shake_192f slh_dsa_shake_192s \
    slh_dsa_sha2_128f slh_dsa_sha2_128s slh_dsa_shake_128f slh_dsa_shake_128s \
    mldsa87 mldsa65 mldsa44 rsa dss dh ec_gf2m ecdsa ecdh eddsa eddh srp";

const CURVES: &str = "\
    secp160k1 secp160r1 secp160r2 secp192k1 secp224k1 secp224r1 secp256k1 secp384r1 secp521r1 \
    secp192r1 prime192v1 prime192v2 prime192v3 prime239v1 prime239v2 prime239v3 secp256r1 \
    prime256v1 wtls7 wtls9 wtls12 brainpoolP160r1 brainpoolP160t1 brainpoolP192r1 brainpoolP192t1 \
    brainpoolP224r1 brainpoolP224t1 brainpoolP256r1 brainpoolP256t1 brainpoolP320r1 \
    brainpoolP320t1 brainpoolP384r1 brainpoolP384t1 brainpoolP512r1 brainpoolP512t1 sect163k1 \
    sect163r1 sect163r2 sect193r1 sect193r2 sect233k1 sect233r1 sect239k1 sect283k1 sect283r1 \
    sect409k1 sect409r1 sect571k1 sect571r1 c2pnb163v1 c2pnb163v2 c2pnb163v3 c2pnb176v1 \
    c2tnb191v1 c2tnb191v2 c2tnb191v3 c2pnb208w1 c2tnb239v1 c2tnb239v2 c2tnb239v3 c2pnb272w1 \
    c2pnb304w1 c2tnb359v1 c2pnb368w1 c2tnb431r1 wtls3 wtls5 wtls10 wtls11 secp112r1 secp112r2 \
    secp128r1 secp128r2 wtls6 wtls8 sect113r1 sect113r2 sect131r1 sect131r2 wtls1 wtls4 ipsec3 \
    ipsec4 ed25519 ed448 x25519 x448";

const RSA_OPTIONS: &str = "\
    rsa_pkcs1_pss_padding rsa_pss_saltlen rsa_mgf1_md rsa_pkcs1_oaep_padding rsa_oaep_label \
    rsa_oaep_md signature_md rsa_pkcs1_padding rsa_x931_padding rsa_no_padding";

fn names<'a>(p: &'a Process, names: &'static str) -> Outcome<'a> {
    Ok(p.list(names.split(' ').map(|name| Atom::known(name).term())))
}

fn info(p: &Process) -> Outcome<'_> {
    let version = p.string(openssl::version().1);
    Ok(p.map([
        (atom!(compile_type), atom!(normal)),
        (atom!(link_type), atom!("static")),
        (atom!(cryptolib_version_compiled), version),
        (atom!(cryptolib_version_linked), version),
        (atom!(fips_provider_available), Term::bool(false)),
    ]))
}

fn library(p: &Process) -> Outcome<'_> {
    let (number, text) = openssl::version();
    Ok(p.list([p.tuple(&[p.binary(b"OpenSSL"), p.int(number), p.binary(text.as_bytes())])]))
}

/// Tells whether the mode is now the one that was asked for.
fn enable_fips_mode<'a>(_: &'a Process, enable: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(!enable.as_bool().or_badarg()?))
}

fn no_engines<'a>() -> Outcome<'a> {
    Err(Error::Reason(atom!(notsup)))
}
