//! `term_to_binary` and its kin.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;

use std::io::{Read, Write};

use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

use crate::heap::Heap;
use crate::heap::external::{Style, VERSION, decode_body, decode_local, encode, tag};
use crate::heap::term::Term;
use crate::vm::modules;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"term_to_binary"/1 => |p, term| binary(p, &plain(p, term, Style::default())?);
    leaf "erlang":"term_to_binary"/2 => term_to_binary;
    leaf "erlang":"term_to_iovec"/1 => |p, term| term_to_iovec(p, term, Term::NIL);
    leaf "erlang":"term_to_iovec"/2 => term_to_iovec;
    leaf "erlang":"external_size"/1 => |p, term| external_size(p, term, Term::NIL);
    leaf "erlang":"external_size"/2 => external_size;
    leaf "erlang":"binary_to_term"/1 => |p, binary| binary_to_term(p, binary, Term::NIL);
    leaf "erlang":"binary_to_term"/2 => binary_to_term;
}

const BYTES_PER_REDUCTION: usize = 64;

#[derive(Default)]
struct Options {
    style: Style,
    level: u32,
}

impl Options {
    fn parse(list: Term<'_>) -> Option<Options> {
        let mut options = Options::default();
        for option in list.to_vec().ok()? {
            let setting = option.as_array().map(|[key, value]| (key.atom_name(), value.as_small()));
            match setting.unwrap_or((option.atom_name(), None)) {
                (Some("compressed"), Some(level @ 0..=9)) => options.level = level as u32,
                (Some("minor_version"), Some(it @ 0..=2)) => options.style.minor_version = it as u8,
                _ if setting.is_some() => return None,
                (Some("compressed"), _) => options.level = Compression::default().level(),
                (Some("deterministic"), _) => options.style.deterministic = true,
                (Some("local"), _) => options.style.is_local = true,
                _ => return None,
            }
        }
        Some(options).filter(|it| !(it.style.is_local && it.style.deterministic))
    }
}

fn binary<'a>(p: &'a Process, bytes: &[u8]) -> Outcome<'a> {
    Ok(p.binary(bytes))
}

fn plain(p: &Process, term: Term<'_>, style: Style) -> Result<Vec<u8>, Error<'static>> {
    let mut bytes = Vec::with_capacity(256);
    bytes.push(VERSION);
    encode(term, style, &mut bytes).ok_or(Error::SystemLimit)?;
    p.spend(bytes.len() / BYTES_PER_REDUCTION);
    Ok(bytes)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_be_bytes()
}

fn encode_with(p: &Process, term: Term<'_>, options: &Options) -> Result<Vec<u8>, Error<'static>> {
    let mut bytes = plain(p, term, options.style)?;
    if options.style.is_local {
        let checksum = checksum(&bytes[1..]);
        bytes.splice(1..1, [tag::LOCAL].into_iter().chain(checksum));
    }
    if options.level == 0 {
        return Ok(bytes);
    }
    p.spend(bytes.len());
    Ok(compress(&bytes[1..], options.level).filter(|it| it.len() <= bytes.len()).unwrap_or(bytes))
}

fn compress(body: &[u8], level: u32) -> Option<Vec<u8>> {
    let mut start = vec![VERSION, tag::COMPRESSED];
    start.extend(u32::try_from(body.len()).ok()?.to_be_bytes());
    let mut encoder = ZlibEncoder::new(start, Compression::new(level));
    encoder.write_all(body).ok()?;
    encoder.finish().ok()
}

fn term_to_binary<'a>(p: &'a Process, term: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    binary(p, &encode_with(p, term, &Options::parse(options).or_badarg()?)?)
}

fn term_to_iovec<'a>(p: &'a Process, term: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    Ok(p.list([term_to_binary(p, term, options)?]))
}

/// The size before any compression.
fn external_size<'a>(p: &'a Process, term: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let options = Options { level: 0, ..Options::parse(options).or_badarg()? };
    Ok(p.int(encode_with(p, term, &options)?.len()))
}

fn binary_to_term<'a>(p: &'a Process, binary: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let (mut safe, mut used, mut items) = (false, false, options.items());
    for option in items.by_ref() {
        match option.atom_name() {
            Some("safe") => safe = true,
            Some("used") => used = true,
            _ => return Err(Error::Cause(atom!(badopt))),
        }
    }
    items.end().map_err(|_| Error::Cause(atom!(badopt)))?;
    let bytes = binary.as_bytes().or_badarg()?;
    let (term, size) = decode_whole(p, &bytes, safe).or_badarg()?;
    p.spend(size / BYTES_PER_REDUCTION);
    Ok(if used { p.tuple(&[term, p.int(size)]) } else { term })
}

/// The term at the start of `bytes`, in any of its encodings, and how many of them it takes.
pub(crate) fn decode_whole<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    safe: bool,
) -> Option<(Term<'a>, usize)> {
    let (term, size) = match bytes {
        [VERSION, tag::COMPRESSED, rest @ ..] => {
            let (body, size) = uncompress(rest)?;
            (decode_checked(heap, &body, safe)?.0, 1 + size)
        }
        [VERSION, body @ ..] => decode_checked(heap, body, safe)?,
        _ => return None,
    };
    Some((term, 1 + size))
}

/// The bytes in a size and a zlib stream, and how much of `bytes` those take.
fn uncompress(bytes: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (&size, stream) = bytes.split_first_chunk()?;
    let (size, mut decoder) = (u64::from(u32::from_be_bytes(size)), ZlibDecoder::new(stream));
    let mut body = Vec::new();
    decoder.by_ref().take(size + 1).read_to_end(&mut body).ok()?;
    (body.len() as u64 == size).then(|| (body, 4 + decoder.total_in() as usize))
}

fn decode_checked<'a>(heap: &'a Heap, bytes: &[u8], safe: bool) -> Option<(Term<'a>, usize)> {
    let local = bytes.strip_prefix(&[tag::LOCAL]).and_then(|rest| rest.split_first_chunk::<4>());
    let body = local.map_or(bytes, |(_, body)| body);
    let decode = if local.is_some() { decode_local } else { decode_body };
    let (term, size) = decode(heap, body, safe.then_some(modules::is_exported))?;
    let is_intact = local.is_none_or(|(&expected, _)| expected == checksum(&body[..size]));
    is_intact.then_some((term, bytes.len() - body.len() + size))
}
