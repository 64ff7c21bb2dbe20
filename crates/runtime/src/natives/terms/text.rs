//! Integers, floats and atoms, to and from lists and binaries.

use smallvec::SmallVec;

use crate::heap::atom::{Atom, LENGTH_LIMIT};
use crate::heap::float_text;
use crate::heap::integer::text as integer_text;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"integer_to_list"/1 => |p, n| print_integer(p, n, TEN, Form::List);
    leaf "erlang":"integer_to_list"/2 => |p, n, base| print_integer(p, n, base, Form::List);
    leaf "erlang":"integer_to_binary"/1 => |p, n| print_integer(p, n, TEN, Form::Binary);
    leaf "erlang":"integer_to_binary"/2 => |p, n, base| print_integer(p, n, base, Form::Binary);
    leaf "erlang":"list_to_integer"/1 => |p, list| list_to_integer(p, list, TEN);
    leaf "erlang":"list_to_integer"/2 => list_to_integer;
    leaf "erlang":"binary_to_integer"/1 => |p, binary| binary_to_integer(p, binary, TEN);
    leaf "erlang":"binary_to_integer"/2 => binary_to_integer;
    leaf "erts_internal":"list_to_integer"/2 => leading_integer;

    leaf "erlang":"float_to_list"/1 => |p, x| print_float(p, x, Term::NIL, Form::List);
    leaf "erlang":"float_to_list"/2 => |p, x, options| print_float(p, x, options, Form::List);
    leaf "erlang":"float_to_binary"/1 => |p, x| print_float(p, x, Term::NIL, Form::Binary);
    leaf "erlang":"float_to_binary"/2 => |p, x, options| print_float(p, x, options, Form::Binary);
    leaf "erlang":"list_to_float"/1 => |p, list| parse_float(p, &all_bytes(list)?);
    leaf "erlang":"binary_to_float"/1 => |p, text| parse_float(p, &Term::as_bytes(text).or_badarg()?);
    leaf "string":"list_to_float"/1 => leading_float;

    leaf "erlang":"atom_to_list"/1 => atom_to_list;
    leaf "erlang":"atom_to_binary"/1 => |p, atom| atom_to_binary(p, atom, atom!(utf8));
    leaf "erlang":"atom_to_binary"/2 => atom_to_binary;
    leaf "erlang":"list_to_atom"/1 => |_, list| list_to_atom(list, new_atom);
    leaf "erlang":"list_to_existing_atom"/1 => |_, list| existing(list_to_atom(list, existing_atom));
    leaf "erlang":"binary_to_atom"/1 => |_, name| binary_to_atom(name, atom!(utf8), new_atom);
    leaf "erlang":"binary_to_atom"/2 => |_, name, encoding| binary_to_atom(name, encoding, new_atom);
    leaf "erlang":"binary_to_existing_atom"/1 =>
        |_, name| existing(binary_to_atom(name, atom!(utf8), existing_atom));
    leaf "erlang":"binary_to_existing_atom"/2 =>
        |_, name, encoding| existing(binary_to_atom(name, encoding, existing_atom));
}

const TEN: Term<'static> = Term::small(10);

type Bytes = SmallVec<[u8; 64]>;

#[derive(Clone, Copy)]
enum Form {
    List,
    Binary,
}

impl Form {
    #[inline]
    fn of<'a>(self, p: &'a Process, text: &[u8]) -> Term<'a> {
        p.spend(text.len() / 8);
        match self {
            Form::List => p.byte_list(text, Term::NIL),
            Form::Binary => p.binary(text),
        }
    }
}

/// The bytes that `list` starts with, as long as `wanted` takes them and their index, and the rest.
#[inline]
fn leading_bytes(mut list: Term<'_>, wanted: impl Fn(usize, u8) -> bool) -> (Bytes, Term<'_>) {
    let mut bytes = Bytes::new();
    while let Some((head, tail)) = list.as_cons()
        && let Some(byte) = head.as_int().filter(|&byte| wanted(bytes.len(), byte))
    {
        bytes.push(byte);
        list = tail;
    }
    (bytes, list)
}

#[inline]
fn all_bytes(list: Term<'_>) -> Result<Bytes, Error<'static>> {
    let (bytes, rest) = leading_bytes(list, |_, _| true);
    rest.is_nil().then_some(bytes).or_badarg()
}

#[inline]
fn base_of(base: Term<'_>) -> Result<u8, Error<'static>> {
    base.as_int().filter(|base| (2..=36).contains(base)).or_badarg()
}

#[inline]
fn print_integer<'a>(p: &'a Process, integer: Term<'a>, base: Term<'a>, form: Form) -> Outcome<'a> {
    Ok(integer_text::print(integer.as_integer().or_badarg()?, base_of(base)?, |it| form.of(p, it)))
}

#[inline]
fn parse_integer<'a>(p: &'a Process, text: &[u8], base: u8) -> Outcome<'a> {
    p.spend(text.len() / 8);
    Ok(integer_text::parse(p, text, base)?)
}

#[inline]
fn list_to_integer<'a>(p: &'a Process, list: Term<'a>, base: Term<'a>) -> Outcome<'a> {
    parse_integer(p, &all_bytes(list)?, base_of(base)?)
}

#[inline]
fn binary_to_integer<'a>(p: &'a Process, binary: Term<'a>, base: Term<'a>) -> Outcome<'a> {
    parse_integer(p, &binary.as_bytes().or_badarg()?, base_of(base)?)
}

/// `{Integer, Rest}`, or the reason why there is none.
fn leading_integer<'a>(p: &'a Process, list: Term<'a>, base: Term<'a>) -> Outcome<'a> {
    let Ok(base) = base_of(base) else { return Ok(atom!(badarg)) };
    let (text, rest) = leading_bytes(list, |at, byte| {
        integer_text::digit(byte, base).is_some() || (at == 0 && matches!(byte, b'+' | b'-'))
    });
    Ok(match parse_integer(p, &text, base) {
        Ok(integer) => p.tuple(&[integer, rest]),
        Err(Error::SystemLimit) => atom!(system_limit),
        Err(_) if list.is_list() => atom!(no_integer),
        Err(_) => atom!(not_a_list),
    })
}

fn print_float<'a>(p: &'a Process, float: Term<'a>, options: Term<'a>, form: Form) -> Outcome<'a> {
    enum Notation {
        Scientific(isize),
        Fixed(isize),
        Shortest,
    }
    let value = float.as_float().or_badarg()?;
    let (mut notation, mut compact) = (Notation::Scientific(20), false);
    let mut options = options.items();
    for option in options.by_ref() {
        let (name, count) = match option.as_array() {
            Some([name, count]) => (name, Some(count.as_small().or_badarg()?)),
            None => (option, None),
        };
        match (name.atom_name(), count) {
            (Some("short"), None) => notation = Notation::Shortest,
            (Some("compact"), None) => compact = true,
            (Some("decimals"), Some(count)) => notation = Notation::Fixed(count),
            (Some("scientific"), Some(count)) => notation = Notation::Scientific(count),
            _ => return Err(Error::Badarg),
        }
    }
    options.end()?;
    let text = match notation {
        // As in C, a negative precision stands for 6.
        Notation::Scientific(count) => float_text::scientific(value, count.try_into().unwrap_or(6)),
        Notation::Fixed(count) => float_text::fixed(value, count as usize, compact),
        Notation::Shortest => Some(float_text::shortest(value)),
    };
    Ok(form.of(p, &text.or_badarg()?))
}

fn parse_float<'a>(p: &'a Process, text: &[u8]) -> Outcome<'a> {
    let (value, end) = float_text::parse(text).or_badarg()?;
    // OTP reads a C string, so list_to_float("1.5\0a") is 1.5.
    matches!(text.get(end), None | Some(0)).then(|| p.float(value)).or_badarg()
}

/// `{Float, Rest}` or `{error, Reason}`.
fn leading_float<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    let (text, _) =
        leading_bytes(list, |_, byte| byte.is_ascii_digit() || b"+-.,eE".contains(&byte));
    Ok(match float_text::parse(&text) {
        Some((value, end)) => p.tuple(&[p.float(value), leading_bytes(list, |at, _| at < end).1]),
        None if list.is_list() => p.tuple(&[atom!(error), atom!(no_float)]),
        None => p.tuple(&[atom!(error), atom!(not_a_list)]),
    })
}

fn atom_to_list<'a>(p: &'a Process, atom: Term<'a>) -> Outcome<'a> {
    let name = atom.atom_name().or_badarg()?;
    Ok(if name.is_ascii() { p.byte_list(name.as_bytes(), Term::NIL) } else { p.string(name) })
}

#[inline]
fn is_latin1(encoding: Term<'_>) -> Result<bool, Error<'static>> {
    match encoding.atom_name() {
        Some("utf8" | "unicode") => Ok(false),
        Some("latin1") => Ok(true),
        _ => Err(Error::Badarg),
    }
}

#[inline]
fn atom_to_binary<'a>(p: &'a Process, atom: Term<'a>, encoding: Term<'a>) -> Outcome<'a> {
    let name = atom.atom_name().or_badarg()?;
    if !is_latin1(encoding)? {
        return Ok(p.binary(name.as_bytes()));
    }
    let bytes: Option<Bytes> = name.chars().map(|c| u8::try_from(c).ok()).collect();
    Ok(p.binary(&bytes.or_badarg()?))
}

fn new_atom(name: &str) -> Outcome<'static> {
    Atom::new(name).map(Atom::term).ok_or(Error::SystemLimit)
}

fn existing_atom(name: &str) -> Outcome<'static> {
    Atom::existing(name).map(Atom::term).or_badarg()
}

/// A name that is too long is just one more that does not exist.
fn existing(outcome: Outcome<'_>) -> Outcome<'_> {
    outcome.map_err(|_| Error::Badarg)
}

fn list_to_atom(list: Term<'_>, atom: fn(&str) -> Outcome<'static>) -> Outcome<'static> {
    let (mut name, mut items) = (Bytes::new(), list.items());
    for (count, item) in items.by_ref().enumerate() {
        if count == LENGTH_LIMIT {
            return Err(Error::SystemLimit);
        }
        match item.as_int().and_then(char::from_u32).or_badarg()? {
            c if c.is_ascii() => name.push(c as u8),
            c => name.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    items.end()?;
    atom(str::from_utf8(&name).ok().or_badarg()?)
}

fn binary_to_atom(
    binary: Term<'_>,
    encoding: Term<'_>,
    atom: fn(&str) -> Outcome<'static>,
) -> Outcome<'static> {
    let (bytes, is_latin1) = (binary.as_bytes().or_badarg()?, is_latin1(encoding)?);
    if bytes.len() > 4 * LENGTH_LIMIT {
        return Err(Error::SystemLimit);
    }
    if is_latin1 && !bytes.is_ascii() {
        return atom(&bytes.iter().copied().map(char::from).collect::<String>());
    }
    let Some(chunk) = bytes.utf8_chunks().next() else { return atom("") };
    match chunk.invalid() {
        [] => atom(chunk.valid()),
        _ if chunk.valid().chars().count() > LENGTH_LIMIT => Err(Error::SystemLimit),
        _ => Err(Error::Badarg),
    }
}
