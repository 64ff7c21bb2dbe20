//! Terms and their parts as Erlang source text.

mod read;

use std::fmt::{self, Display, Formatter, Write};

pub use self::read::{NotATerm, read_atom, read_term};
use crate::{Bits, Float, Mfa, Term, with_stack};

/// Displays the name of an atom, in quotes if it needs them.
#[derive(Clone, Copy, Debug)]
pub struct AtomText<'a>(pub &'a str);

/// Displays a string, in quotes and with escapes.
#[derive(Clone, Copy, Debug)]
pub struct StringText<'a>(pub &'a str);

/// Displays a character, as `$a` or `$\n`.
#[derive(Clone, Copy, Debug)]
pub struct CharText(pub char);

/// Whether `c` can begin an atom without quotes.
pub fn starts_atom(c: char) -> bool {
    matches!(c, 'a'..='z' | 'ß'..='ö' | 'ø'..='ÿ')
}

/// Whether `c` can begin a variable.
pub fn starts_variable(c: char) -> bool {
    matches!(c, 'A'..='Z' | '_' | 'À'..='Ö' | 'Ø'..='Þ')
}

/// Whether `c` can stand later in a variable or an atom without quotes.
pub fn continues_name(c: char) -> bool {
    starts_atom(c) || starts_variable(c) || matches!(c, '0'..='9' | '@')
}

const RESERVED_WORDS: [&str; 29] = [
    "after", "and", "andalso", "band", "begin", "bnot", "bor", "bsl", "bsr", "bxor", "case",
    "catch", "cond", "div", "else", "end", "fun", "if", "let", "maybe", "not", "of", "or",
    "orelse", "receive", "rem", "try", "when", "xor",
];

impl Display for AtomText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bare = self.0.starts_with(starts_atom)
            && self.0.chars().all(continues_name)
            && RESERVED_WORDS.binary_search(&self.0).is_err();
        if bare { f.write_str(self.0) } else { quoted(f, self.0.chars(), '\'') }
    }
}

impl Display for StringText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        quoted(f, self.0.chars(), '"')
    }
}

impl Display for CharText {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('$')?;
        if self.0 == ' ' { f.write_str("\\s") } else { escaped(f, self.0) }
    }
}

fn quoted(f: &mut Formatter<'_>, text: impl Iterator<Item = char>, quote: char) -> fmt::Result {
    f.write_char(quote)?;
    for c in text {
        if c == quote {
            f.write_char('\\')?;
        }
        escaped(f, c)?;
    }
    f.write_char(quote)
}

fn escaped(f: &mut Formatter<'_>, c: char) -> fmt::Result {
    match c {
        '\\' => f.write_str("\\\\"),
        '\n' => f.write_str("\\n"),
        '\r' => f.write_str("\\r"),
        '\t' => f.write_str("\\t"),
        '\x0b' => f.write_str("\\v"),
        '\x08' => f.write_str("\\b"),
        '\x0c' => f.write_str("\\f"),
        '\x1b' => f.write_str("\\e"),
        '\x7f' => f.write_str("\\d"),
        _ if c.is_control() => write!(f, "\\{:03o}", u32::from(c)),
        _ => f.write_char(c),
    }
}

/// The shortest text that reads back as the same float, laid out as `io:format("~w")` does.
impl Display for Float {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_sign_negative() {
            f.write_char('-')?;
        }
        let mut buffer = ryu::Buffer::new();
        let text = buffer.format(self.0.abs());
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let padded = format!("{whole}{fraction}");
        let digits = padded.trim_matches('0');
        if digits.is_empty() {
            return f.write_str("0.0");
        }
        // The value is 0.DIGITS times ten to the power of `point`.
        let leading_zeros = padded.len() - padded.trim_start_matches('0').len();
        let point = exponent.parse().unwrap_or(0) + whole.len() as i32 - leading_zeros as i32;
        let rest = if digits.len() == 1 { "0" } else { &digits[1..] };
        let scientific = format!("{}.{rest}e{}", &digits[..1], point - 1);
        let shift = point.unsigned_abs() as usize;
        let plain = if point <= 0 {
            format!("0.{}{digits}", "0".repeat(shift))
        } else if shift < digits.len() {
            format!("{}.{}", &digits[..shift], &digits[shift..])
        } else {
            format!("{digits:0<shift$}.0")
        };
        let exact = self.0.abs() < (1u64 << 53) as f64;
        f.write_str(if exact && plain.len() <= scientific.len() { &plain } else { &scientific })
    }
}

impl Display for Mfa {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", AtomText(&self.module), AtomText(&self.function), self.arity)
    }
}

/// Erlang syntax on one line, with printable Latin-1 as strings, as `io:format("~0tp")` has it.
impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        with_stack(|| match self {
            Term::Int(value) => write!(f, "{value}"),
            Term::Big(value) => write!(f, "{value}"),
            Term::Float(value) => write!(f, "{value}"),
            Term::Atom(name) => write!(f, "{}", AtomText(name)),
            Term::ExternalFun(mfa) => write!(f, "fun {mfa}"),
            Term::Tuple(items) => write!(f, "{{{}}}", Commas(items)),
            Term::Map(pairs) => {
                f.write_str("#{")?;
                for (index, (key, value)) in pairs.iter().enumerate() {
                    write!(f, "{}{key} => {value}", if index == 0 { "" } else { "," })?;
                }
                f.write_char('}')
            }
            Term::Nil => f.write_str("[]"),
            Term::List(list) if list.tail != Term::Nil => {
                write!(f, "[{}|{}]", Commas(&list.items), list.tail)
            }
            Term::List(list) if list.items.iter().all(|c| c.as_char().is_some_and(printable)) => {
                quoted(f, list.items.iter().filter_map(Term::as_char), '"')
            }
            Term::List(list) => write!(f, "[{}]", Commas(&list.items)),
            Term::Bits(bits) => write!(f, "{bits}"),
        })
    }
}

impl Display for Bits {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (whole, last) = self.bytes.split_at((self.len / 8) as usize);
        f.write_str("<<")?;
        if last.is_empty() && !whole.is_empty() && whole.iter().all(|&b| printable(b.into())) {
            match std::str::from_utf8(whole) {
                Ok(text) if !text.is_ascii() => write!(f, "{}/utf8", StringText(text))?,
                _ => quoted(f, whole.iter().map(|&byte| byte.into()), '"')?,
            }
        } else {
            write!(f, "{}", Commas(whole))?;
        }
        if let [byte] = last {
            let (comma, size) = (if whole.is_empty() { "" } else { "," }, self.len % 8);
            write!(f, "{comma}{}:{size}", byte >> (8 - size))?;
        }
        f.write_str(">>")
    }
}

fn printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='ÿ' | '\x08'..='\r' | '\x1b')
}

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}
