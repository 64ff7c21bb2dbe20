//! Agreeing on a secret: Diffie-Hellman in its three forms, and key encapsulation.

use super::curve::Curve;
use super::keys::{Family, Group, Raw, has_large_number, on_curve, post_quantum};
use super::openssl::{Key, Operation, Part};
use super::{OrFailure, Work};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::vm::native::Outcome;

natives! {
    transfer "crypto":"dh_compute_key_nif"/3 => |p, a, b, c| FINITE_FIELD.call(p, [a, b, c]);
    transfer "crypto":"ecdh_compute_key_nif"/3 => |p, a, b, c| ELLIPTIC.call(p, [a, b, c]);
    transfer "crypto":"evp_compute_key_nif"/3 => |p, a, b, c| MONTGOMERY.call(p, [a, b, c]);
    transfer "crypto":"encapsulate_key_nif"/2 => |p, a, b| ENCAPSULATE.call(p, [a, b]);
    transfer "crypto":"decapsulate_key_nif"/3 => |p, a, b, c| DECAPSULATE.call(p, [a, b, c]);
}

static FINITE_FIELD: Work<3> =
    Work::new("dh_compute_key_nif", |[.., group]| has_large_number(group), finite_field);
static ELLIPTIC: Work<3> =
    Work::new("ecdh_compute_key_nif", |[_, curve, _]| Curve::is_slow(curve), elliptic);
static MONTGOMERY: Work<3> = Work::new("evp_compute_key_nif", |_| false, montgomery);
static ENCAPSULATE: Work<2> = Work::new("encapsulate_key_nif", |_| false, encapsulate);
static DECAPSULATE: Work<3> = Work::new("decapsulate_key_nif", |_| false, decapsulate);

/// OTP says this of either key.
const NOT_BINARY: &str = "Bad peer public key; binary expected";
const NOT_A_KEY: &str = "Can't do fromdata";

fn finite_field<'a>(heap: &'a Heap, [peer, own, group]: [Term<'a>; 3]) -> Outcome<'a> {
    let (peer, own) = peer.as_bytes().zip(own.as_bytes()).or_blame(heap, 0, NOT_BINARY)?;
    let group = Group::new(heap, group, 2)?;
    let peer = group.key(Part::Public, &peer).or_fail(heap, NOT_A_KEY)?;
    let own = group.key(Part::Private, &own).or_fail(heap, NOT_A_KEY)?;
    let secret = if peer.is_in_range() { derive(&own, &peer, false) } else { None };
    Ok(heap.binary(&secret.or_fail(heap, "Can't get result size")?))
}

fn elliptic<'a>(heap: &'a Heap, [peer, curve, own]: [Term<'a>; 3]) -> Outcome<'a> {
    const BAD_CURVE: &str = "Bad curve def. Expect 5-tuple.";
    let (peer, own) = peer.as_bytes().zip(own.as_bytes()).or_blame(heap, 0, NOT_BINARY)?;
    let curve = Curve::new(curve).or_fail_at(heap, 1, BAD_CURVE)?;
    let key = |part, bytes| {
        on_curve(curve.params().or_fail_at(heap, 1, BAD_CURVE)?, part, bytes)
            .or_fail(heap, NOT_A_KEY)
    };
    let (peer, own) = (key(Part::Public, &peer)?, key(Part::Private, &own)?);
    // The secret for a point of small order would tell the peer some bits of the private key.
    let secret = derive(&own, &peer, curve.has_subgroups());
    Ok(heap.binary(&secret.or_fail(heap, "Can't get result")?))
}

fn montgomery<'a>(heap: &'a Heap, [curve, peer, own]: [Term<'a>; 3]) -> Outcome<'a> {
    let raw = Raw::of(curve).filter(|raw| raw.family == Family::Montgomery);
    let raw = raw.or_blame(heap, 0, "Bad curve")?;
    let own = raw.key(Part::Private, &own.as_bytes().or_blame(heap, 2, "Binary expected")?);
    let own = own.or_blame(heap, 2, "Not a valid raw private key")?;
    let peer = raw.key(Part::Public, &peer.as_bytes().or_blame(heap, 1, "Binary expected")?);
    let peer = peer.or_blame(heap, 1, "Not a raw public peer key")?;
    Ok(heap.binary(&derive(&own, &peer, false).or_fail(heap, "Can't EVP_PKEY_derive")?))
}

fn derive(own: &Key, peer: &Key, checks_subgroup: bool) -> Option<Vec<u8>> {
    let mut context = own.begin(Operation::Derive)?;
    context.set_peer(peer, checks_subgroup)?;
    context.derive()
}

fn encapsulate<'a>(heap: &'a Heap, [algorithm, peer]: [Term<'a>; 2]) -> Outcome<'a> {
    let key = post_quantum(heap, algorithm, Part::Public, peer, 1)?;
    let mut context = key.begin(Operation::Encapsulate).or_fail(heap, "Can't encapsulate_init")?;
    let (secret, capsule) = context.encapsulate().or_fail(heap, "Can't encapsulate")?;
    Ok(heap.tuple(&[heap.binary(&secret), heap.binary(&capsule)]))
}

fn decapsulate<'a>(heap: &'a Heap, [algorithm, own, capsule]: [Term<'a>; 3]) -> Outcome<'a> {
    let capsule = capsule.as_bytes().or_fail_at(heap, 2, "Invalid encapsulated secret")?;
    let key = post_quantum(heap, algorithm, Part::Private, own, 1)?;
    let mut context = key.begin(Operation::Decapsulate).or_fail(heap, "Can't decapsulate_init")?;
    let secret = context.transform(Operation::Decapsulate, &capsule);
    Ok(heap.binary(&secret.or_fail(heap, "Can't encapsulate")?))
}
