//! Integers and floats, in any base.

use erlcast_term::{BigInt, MAX_INTEGER_BITS, Term};
use num_traits::ToPrimitive;

use super::{Lexer, Mistake, Scanned, TokenKind, Value};

impl<'a> Lexer<'a> {
    pub(super) fn number(&mut self) -> Scanned<()> {
        let value = self.numeral().inspect_err(|_| _ = self.name())?;
        let kind = if let Term::Float(_) = value { TokenKind::Float } else { TokenKind::Integer };
        self.push_value(kind, Value::Number(value));
        Ok(())
    }

    fn numeral(&mut self) -> Scanned<Term> {
        let mut base = 10;
        let mut whole = self.digits(10);
        let based = self.eat('#');
        if based {
            base = match whole.replace('_', "").parse() {
                Ok(base @ 2..=36) => base,
                _ => return Err(self.bad_number("the base of a number must be from 2 to 36")),
            };
            whole = self.digits(base);
        }
        if self.byte(0) == b'.' && is_name_byte(self.byte(1)) {
            self.at += 1;
            return self.float(base, based, whole);
        }
        self.end_of_number(base)?;
        if whole.is_empty() {
            return Err(self.bad_number("a number needs digits after its base"));
        }
        integer(whole, base).ok_or_else(|| self.bad_number("this integer is too large"))
    }

    fn float(&mut self, base: u32, based: bool, whole: &str) -> Scanned<Term> {
        let fraction = self.digits(base);
        if whole.is_empty() || fraction.is_empty() {
            return Err(self.bad_number("a float needs digits on both sides of its point"));
        }
        let mut exponent = String::from("0");
        let hash = usize::from(based);
        if (!based || self.byte(0) == b'#') && matches!(self.byte(hash), b'e' | b'E') {
            self.at += hash + 1;
            let start = self.at;
            _ = self.eat('+') || self.eat('-');
            if self.digits(10).is_empty() {
                return Err(self.bad_number("the exponent of this float has no digits"));
            }
            exponent = self.text[start..self.at].replace('_', "");
        }
        self.end_of_number(base)?;
        let (whole, fraction) = (whole.replace('_', ""), fraction.replace('_', ""));
        let value = match base {
            10 => format!("{whole}.{fraction}e{exponent}").parse().ok(),
            _ => based_float(base, &whole, &fraction, &exponent),
        };
        value.and_then(Term::float).ok_or_else(|| self.bad_number("this float is too large"))
    }

    /// Reads digits, with single underscores between them.
    fn digits(&mut self, base: u32) -> &'a str {
        let start = self.at;
        let is_digit = |byte: u8| char::from(byte).is_digit(base);
        while is_digit(self.byte(0))
            || (self.byte(0) == b'_' && self.at > start && is_digit(self.byte(1)))
        {
            self.at += 1;
        }
        &self.text[start..self.at]
    }

    fn end_of_number(&self, base: u32) -> Scanned<()> {
        match self.byte(0) {
            b'_' => Err(self.bad_number("`_` in a number must stand between two digits")),
            b'e' | b'E' if base == 10 => Err(self
                .bad_number("a number cannot go on with `e` here")
                .with_hint("a float needs a point before its exponent, as in 1.0e3")),
            b'x' | b'b' | b'o' if &self.text[self.start..self.at] == "0" => Err(self
                .bad_number("this is not how Erlang writes a base")
                .with_hint("put the base before `#`, as in 16#ff or 2#101")),
            byte if is_name_byte(byte) => {
                Err(self.bad_number(format!("`{}` is no digit in base {base}", char::from(byte))))
            }
            _ => Ok(()),
        }
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn bad_number(&self, title: impl Into<String>) -> Box<Mistake> {
        Mistake::new("bad_number", title, self.start)
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'@'
}

fn integer(digits: &str, base: u32) -> Option<Term> {
    if let Ok(value) = i64::from_str_radix(digits, base) {
        return Some(Term::Int(value));
    }
    let digits = digits.replace('_', "");
    let significant = digits.trim_start_matches('0').len().saturating_sub(1);
    if significant as f64 * f64::from(base).log2() > MAX_INTEGER_BITS as f64 {
        return None;
    }
    let value = BigInt::parse_bytes(digits.as_bytes(), base)?;
    (value.bits() <= MAX_INTEGER_BITS).then(|| Term::integer(value))
}

/// Rounds twice, as OTP does: once for the digits as an integer, and once in scaling them.
fn based_float(base: u32, whole: &str, fraction: &str, exponent: &str) -> Option<f64> {
    let fraction = &fraction[..fraction.trim_end_matches('0').len().max(1)];
    let digits = integer(&format!("{whole}{fraction}"), base)?.to_bigint()?.to_f64()?;
    let scale = exponent.parse::<f64>().ok()? - fraction.len() as f64;
    Some(digits * f64::from(base).powf(scale))
}
