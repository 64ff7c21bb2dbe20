//! Reads back the text that a term displays as.
//!
//! This is the notation of data alone: numbers, atoms, strings, tuples, lists, maps, `fun M:F/A`,
//! and bitstrings of integers and strings. Anything more of Erlang is for its parser.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{continues_name, starts_atom};
use crate::{
    Atom, BigInt, Bits, MAX_ATOM_LENGTH, MAX_DEPTH, MAX_INTEGER_BITS, Mfa, Term, with_stack,
};

/// The widest integer segment, so that a short text cannot stand for a huge term.
const MAX_SEGMENT_BITS: u64 = 1 << 10;

/// The term that `text` starts with, and the text that follows it.
///
/// ```
/// use erlcast_term::{Term, text::read_term};
///
/// let pair = Term::tuple([Term::atom("ok"), Term::string("hi")]);
/// assert_eq!(read_term(r#"{ok, "hi"}: b1"#), Some((pair, ": b1")));
/// ```
pub fn read_term(text: &str) -> Option<(Term, &str)> {
    let mut reader = Reader { rest: text };
    let term = reader.term(MAX_DEPTH)?;
    Some((term, reader.rest))
}

/// The atom that `text` starts with, and the text that follows it.
pub fn read_atom(text: &str) -> Option<(Atom, &str)> {
    let mut reader = Reader { rest: text };
    let atom = reader.atom()?;
    Some((atom, reader.rest))
}

/// A text that is not exactly one term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotATerm;

impl fmt::Display for NotATerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected one term")
    }
}

impl std::error::Error for NotATerm {}

impl FromStr for Term {
    type Err = NotATerm;

    fn from_str(text: &str) -> Result<Term, NotATerm> {
        match read_term(text) {
            Some((term, rest)) if rest.trim().is_empty() => Ok(term),
            _ => Err(NotATerm),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn term(&mut self, depth: usize) -> Option<Term> {
        let depth = depth.checked_sub(1)?;
        let inner = |reader: &mut Self| with_stack(|| reader.term(depth));
        if self.eat("{") {
            let items = self.sequence("}", inner)?;
            self.expect("}")?;
            return Some(Term::tuple(items));
        }
        if self.eat("[") {
            let items = self.sequence("]", inner)?;
            let tail = if self.eat("|") { inner(self)? } else { Term::Nil };
            self.expect("]")?;
            return Some(Term::list_with_tail(items, tail));
        }
        if self.eat("#{") {
            let pairs = self.sequence("}", |reader| {
                let key = inner(reader)?;
                reader.expect("=>")?;
                Some((key, inner(reader)?))
            })?;
            self.expect("}")?;
            return Some(Term::map(pairs));
        }
        if self.eat("<<") {
            let mut bits = Bits::default();
            self.sequence(">>", |reader| reader.segment(&mut bits))?;
            self.expect(">>")?;
            return Some(Term::Bits(Arc::new(bits)));
        }
        if self.eat("\"") {
            return Some(Term::string(&self.quoted('"')?));
        }
        if self.eat("fun ") {
            return Some(Term::ExternalFun(Arc::new(self.function()?)));
        }
        if self.rest.starts_with(|c| c == '\'' || starts_atom(c)) {
            return self.atom().map(Term::Atom);
        }
        self.number()
    }

    /// Items with commas between them, of which there are none if `close` is next.
    fn sequence<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        if self.rest.trim_start().starts_with(close) {
            return Some(Vec::new());
        }
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn segment(&mut self, bits: &mut Bits) -> Option<()> {
        if self.eat("\"") {
            let text = self.quoted('"')?;
            if self.eat("/utf8") {
                bits.push_bytes(text.as_bytes());
            } else {
                text.chars().for_each(|c| bits.push_bytes(&[c as u8]));
            }
            return Some(());
        }
        let value = self.number()?.to_bigint()?;
        let size = if self.eat(":") { self.number()?.as_int()?.try_into().ok()? } else { 8 };
        if size > MAX_SEGMENT_BITS {
            return None;
        }
        bits.push_integer(&value, size, false);
        Some(())
    }

    fn function(&mut self) -> Option<Mfa> {
        let module = self.atom()?;
        self.expect(":")?;
        let function = self.atom()?;
        self.expect("/")?;
        Some(Mfa { module, function, arity: self.number()?.as_int()?.try_into().ok()? })
    }

    fn atom(&mut self) -> Option<Atom> {
        let name: Atom = if self.eat("'") {
            self.quoted('\'')?.into()
        } else if self.rest.starts_with(starts_atom) {
            self.take_while(continues_name).into()
        } else {
            return None;
        };
        (name.chars().count() <= MAX_ATOM_LENGTH).then_some(name)
    }

    fn number(&mut self) -> Option<Term> {
        if self.eat("$") {
            return Some(Term::Int(u32::from(self.character()?).into()));
        }
        let start = self.rest;
        let is_negative = self.eat("-");
        let (mut digits, mut radix) = (self.digits()?, 10);
        if self.eat(".") {
            self.digits()?;
            if let Some(exponent) = self.rest.strip_prefix(['e', 'E']) {
                self.rest = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
                self.digits()?;
            }
            return Term::float(start[..start.len() - self.rest.len()].parse().ok()?);
        }
        if let Some(rest) = self.rest.strip_prefix('#') {
            self.rest = rest;
            radix = digits.parse().ok().filter(|radix| (2..=36).contains(radix))?;
            digits = self.take_while(|c| c.is_ascii_alphanumeric());
        }
        let value = BigInt::parse_bytes(digits.as_bytes(), radix)?;
        if value.bits() > MAX_INTEGER_BITS {
            return None;
        }
        Some(Term::integer(if is_negative { -value } else { value }))
    }

    fn digits(&mut self) -> Option<&'a str> {
        Some(self.take_while(|c| c.is_ascii_digit())).filter(|digits| !digits.is_empty())
    }

    /// The characters up to `quote`, which is taken too.
    fn quoted(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        while !self.rest.starts_with(quote) {
            text.push(self.character()?);
        }
        self.next();
        Some(text)
    }

    /// One character of quoted text, or one escape.
    fn character(&mut self) -> Option<char> {
        let first = self.next()?;
        if first != '\\' {
            return Some(first);
        }
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7'));
        let (digits, rest) = self.rest.split_at(octal.count());
        if !digits.is_empty() {
            self.rest = rest;
            return char::from_u32(u32::from_str_radix(digits, 8).ok()?);
        }
        Some(match self.next()? {
            'b' => '\x08',
            'd' => '\x7f',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            's' => ' ',
            't' => '\t',
            'v' => '\x0b',
            // These begin escapes of Erlang that no term displays with.
            'x' | '^' => return None,
            other => other,
        })
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let first = chars.next()?;
        self.rest = chars.as_str();
        Some(first)
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Skips spaces, and takes `mark` if it is next.
    fn eat(&mut self, mark: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(mark) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, mark: &str) -> Option<()> {
        self.eat(mark).then_some(())
    }
}
