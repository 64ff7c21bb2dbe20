//! Converting deep lists of characters and of UTF-8 or Latin-1 binaries.

use smallvec::SmallVec;

use crate::heap::ListBuilder;
use crate::heap::term::{Bits, Term};
use crate::natives::binaries::bitstrings::{BYTES_PER_REDUCTION, CELLS_PER_REDUCTION, sub_binary};
use crate::vm::native::Outcome;
use crate::vm::process::Process;

natives! {
    leaf "erlcast":"characters_to_binary"/2 => characters_to_binary;
    leaf "erlcast":"characters_to_list"/2 => characters_to_list;
    leaf "unicode":"bin_is_7bit"/1 =>
        |_, binary| Ok(Term::bool(Term::as_bytes(binary).is_some_and(|it| it.is_ascii())));
}

type Utf8 = SmallVec<[u8; 256]>;
type Tails<'a> = SmallVec<[Term<'a>; 16]>;

/// Where converted characters go.
trait Output {
    fn character(&mut self, character: char);
    fn text(&mut self, text: &str);
}

impl Output for Utf8 {
    #[inline(always)]
    fn character(&mut self, character: char) {
        if character.is_ascii() {
            self.push(character as u8);
        } else {
            self.text(character.encode_utf8(&mut [0; 4]));
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }
}

impl Output for ListBuilder<'_> {
    #[inline]
    fn character(&mut self, character: char) {
        self.push(Term::small(character as isize));
    }

    #[inline]
    fn text(&mut self, text: &str) {
        text.chars().for_each(|character| self.character(character));
    }
}

/// Why a conversion stopped early.
enum Stop<'a> {
    /// With what could not be converted.
    Error(Term<'a>),
    /// With the start of a character that the input ends in.
    Incomplete(Term<'a>),
    /// The input is no character data.
    Badarg,
}

/// The UTF-8 for character data, if it is whole and valid.
pub(crate) fn to_utf8<'a>(p: &'a Process, data: Term<'a>) -> Option<Vec<u8>> {
    let mut out = Utf8::new();
    convert(p, data, false, &mut out).ok().map(|()| out.into_vec())
}

fn characters_to_binary<'a>(p: &'a Process, data: Term<'a>, encoding: Term<'a>) -> Outcome<'a> {
    let latin1 = encoding == atom!(latin1);
    let data = match data.as_cons() {
        Some((head, tail)) if tail.is_nil() && head.as_bits().is_some() => head,
        _ => data,
    };
    if let Some(bytes) = data.as_bytes() {
        p.spend(bytes.len() / BYTES_PER_REDUCTION);
        if if latin1 { bytes.is_ascii() } else { str::from_utf8(&bytes).is_ok() } {
            return Ok(data);
        }
    }
    let mut out = Utf8::new();
    let end = convert(p, data, latin1, &mut out);
    Ok(result(p, p.binary(&out), end))
}

fn characters_to_list<'a>(p: &'a Process, data: Term<'a>, encoding: Term<'a>) -> Outcome<'a> {
    let latin1 = encoding == atom!(latin1);
    if let Some(bytes) = data.as_bytes().filter(|bytes| latin1 || bytes.is_ascii()) {
        p.spend(bytes.len() / CELLS_PER_REDUCTION);
        return Ok(p.byte_list(&bytes, Term::NIL));
    }
    let mut items = data.items();
    let flat = items.by_ref().try_fold(0, |n, item| character(item, latin1).map(|_| n + 1usize));
    if let (Some(count), Ok(())) = (flat, items.end()) {
        p.spend(count / CELLS_PER_REDUCTION);
        return Ok(data);
    }
    let mut out = ListBuilder::new(p);
    let end = convert(p, data, latin1, &mut out);
    Ok(result(p, out.finish(Term::NIL), end))
}

fn result<'a>(p: &'a Process, converted: Term<'a>, end: Result<(), Stop<'a>>) -> Term<'a> {
    match end {
        Ok(()) => converted,
        Err(Stop::Error(rest)) => p.tuple(&[atom!(error), converted, rest]),
        Err(Stop::Incomplete(rest)) => p.tuple(&[atom!(incomplete), converted, rest]),
        Err(Stop::Badarg) => atom!(badarg),
    }
}

#[inline]
fn character(term: Term<'_>, latin1: bool) -> Option<char> {
    let code = u32::try_from(term.as_small()?).ok()?;
    char::from_u32(code).filter(|_| !latin1 || code <= 0xff)
}

fn convert<'a>(
    p: &'a Process,
    data: Term<'a>,
    latin1: bool,
    out: &mut impl Output,
) -> Result<(), Stop<'a>> {
    let mut decoder = Decoder { p, latin1, started: SmallVec::new() };
    let (mut rest, mut tails, mut cells) = (data, Tails::new(), 0usize);
    let unconverted = 'walk: loop {
        while let Some((head, tail)) = rest.as_cons() {
            cells = cells.wrapping_add(1);
            if let Some(character) = character(head, latin1).filter(|_| decoder.started.is_empty())
            {
                out.character(character);
            } else if head.is_list() {
                tails.push(tail);
                rest = head;
                continue;
            } else if let Some(binary) = head.as_bits().filter(|bits| bits.is_binary()) {
                if let Err(unconverted) = decoder.decode(binary, out) {
                    break 'walk p.cons(unconverted, tail);
                }
            } else {
                break 'walk rest;
            }
            rest = tail;
        }
        if !rest.is_nil() {
            let binary = rest.as_bits().filter(|bits| bits.is_binary()).ok_or(Stop::Badarg)?;
            if let Err(unconverted) = decoder.decode(binary, out) {
                break unconverted;
            }
        }
        let Some(tail) = tails.pop() else {
            p.spend(cells / CELLS_PER_REDUCTION);
            return decoder.finish();
        };
        rest = tail;
    };
    let rest = tails.iter().rfold(unconverted, |inner, &tail| p.cons(inner, tail));
    Err(match &*decoder.started {
        _ if !is_character_data(rest) => Stop::Badarg,
        [] => Stop::Error(rest),
        started => Stop::Error(p.list([p.binary(started), rest])),
    })
}

/// Whether it has the shape of character data, whatever its integers and bytes are.
fn is_character_data(data: Term<'_>) -> bool {
    let is_binary = |term: Term<'_>| term.as_bits().is_some_and(Bits::is_binary);
    let mut pending = Tails::from_slice(&[data]);
    while let Some(list) = pending.pop() {
        let mut items = list.items();
        pending.extend(items.by_ref().filter(|item| !item.is_integer() && !is_binary(*item)));
        if !items.rest.is_nil() && !is_binary(items.rest) {
            return false;
        }
    }
    true
}

/// Reads one binary after another, with characters that may span them.
struct Decoder<'a> {
    p: &'a Process,
    latin1: bool,
    /// Fewer bytes than the first of them calls for. They are checked only when they are enough.
    started: SmallVec<[u8; 4]>,
}

impl<'a> Decoder<'a> {
    /// Fails with the part of `binary` that it could not convert.
    fn decode(&mut self, binary: Bits<'a>, out: &mut impl Output) -> Result<(), Term<'a>> {
        let all = binary.to_bytes();
        let mut bytes = &*all;
        self.p.spend(bytes.len() / BYTES_PER_REDUCTION);
        if self.latin1 && !bytes.is_ascii() {
            bytes.iter().for_each(|&byte| out.character(byte.into()));
            return Ok(());
        }
        let from = |bytes: &[u8]| sub_binary(self.p, binary, all.len() - bytes.len()..all.len());
        if let Some(&first) = self.started.first() {
            let missing = sequence_len(first) - self.started.len();
            let Some((end, after)) = bytes.split_at_checked(missing) else {
                self.started.extend_from_slice(bytes);
                return Ok(());
            };
            out.text(str::from_utf8(&[&self.started, end].concat()).map_err(|_| from(bytes))?);
            self.started.clear();
            bytes = after;
        }
        let valid = str::from_utf8(bytes)
            .unwrap_or_else(|_| bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        out.text(valid);
        match &bytes[valid.len()..] {
            [] => {}
            rest if rest.len() < sequence_len(rest[0]) => self.started.extend_from_slice(rest),
            rest => return Err(from(rest)),
        }
        Ok(())
    }

    fn finish(&self) -> Result<(), Stop<'a>> {
        let [_, after @ ..] = &*self.started else { return Ok(()) };
        let started = self.p.binary(&self.started);
        let continues = after.iter().all(|byte| byte.leading_ones() == 1);
        Err(if continues { Stop::Incomplete(started) } else { Stop::Error(started) })
    }
}

/// The number of bytes that the first byte of a character calls for.
fn sequence_len(first: u8) -> usize {
    match first.leading_ones() {
        len @ 2..=4 => len as usize,
        _ => 1,
    }
}
