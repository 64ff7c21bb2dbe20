//! CRC-32, Adler-32 and MD5.

use crc32fast::Hasher as Crc;
use md5::digest::common::hazmat::SerializableState;
use md5::{Digest, Md5};

use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::BYTES_PER_REDUCTION;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"crc32"/1 => |p, data| crc32(p, Term::small(0), data);
    leaf "erlang":"crc32"/2 => crc32;
    leaf "erlang":"crc32_combine"/3 => |p, a, b, size| combine(p, [a, b, size], crc32_combine);
    leaf "erlang":"adler32"/1 => |p, data| adler32(p, Term::small(1), data);
    leaf "erlang":"adler32"/2 => adler32;
    leaf "erlang":"adler32_combine"/3 => |p, a, b, size| combine(p, [a, b, size], adler32_combine);
    leaf "erlang":"md5"/1 => md5;
    leaf "erlang":"md5_init"/0 => |p| Ok(md5_context(p, &Md5::new()));
    leaf "erlang":"md5_update"/2 => md5_update;
    leaf "erlang":"md5_final"/1 => md5_final;
}

/// The modulus of Adler-32.
const ADLER_BASE: u64 = 65521;

/// Shows the bytes of iodata, and charges for them.
pub(crate) fn feed(
    p: &Process,
    data: Term<'_>,
    visit: impl FnMut(&[u8]),
) -> Result<(), Error<'static>> {
    p.spend(data.iodata_runs(visit).or_badarg()? / BYTES_PER_REDUCTION);
    Ok(())
}

fn crc32<'a>(p: &'a Process, start: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut crc = Crc::new_with_initial(start.as_int().or_badarg()?);
    feed(p, data, |bytes| crc.update(bytes))?;
    Ok(p.int(crc.finalize()))
}

fn adler32<'a>(p: &'a Process, start: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let [low, high] = adler32_halves(start.as_int().or_badarg()?);
    let mut sum = simd_adler32::Adler32::from_checksum((high << 16 | low) as u32);
    feed(p, data, |bytes| sum.write(bytes))?;
    Ok(p.int(sum.finish()))
}

fn combine<'a>(
    p: &'a Process,
    terms: [Term<'a>; 3],
    rule: fn(u32, u32, u32) -> u32,
) -> Outcome<'a> {
    let [first, second, size] = terms.map(|term| term.as_int().or_badarg());
    Ok(p.int(rule(first?, second?, size?)))
}

fn crc32_combine(first: u32, second: u32, size: u32) -> u32 {
    let mut shifted = Crc::new_with_initial(first);
    shifted.combine(&Crc::new_with_initial_len(0, size.into()));
    shifted.finalize() ^ second
}

fn adler32_halves(sum: u32) -> [u64; 2] {
    [sum & 0xffff, sum >> 16].map(|half| u64::from(half) % ADLER_BASE)
}

fn adler32_combine(first: u32, second: u32, size: u32) -> u32 {
    if size == 0 {
        return first;
    }
    let ([low, high], [second_low, second_high]) = (adler32_halves(first), adler32_halves(second));
    // The sum of the first part's bytes, which the second part's running sums all lack.
    let bytes = low + ADLER_BASE - 1;
    let high = (high + second_high + bytes * u64::from(size)) % ADLER_BASE;
    (high << 16 | ((bytes + second_low) % ADLER_BASE)) as u32
}

fn md5<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let mut md5 = Md5::new();
    feed(p, data, |bytes| md5.update(bytes))?;
    Ok(p.binary(&md5.finalize()))
}

fn md5_context<'a>(p: &'a Process, md5: &Md5) -> Term<'a> {
    p.binary(&md5.serialize())
}

fn md5_of(context: Term<'_>) -> Option<Md5> {
    Md5::deserialize(&(*context.as_bytes()?).try_into().ok()?).ok()
}

fn md5_update<'a>(p: &'a Process, context: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let mut md5 = md5_of(context).or_badarg()?;
    feed(p, data, |bytes| md5.update(bytes))?;
    Ok(md5_context(p, &md5))
}

fn md5_final<'a>(p: &'a Process, context: Term<'a>) -> Outcome<'a> {
    Ok(p.binary(&md5_of(context).or_badarg()?.finalize()))
}
