//! Writing the external term format.

use num_bigint::{BigInt, Sign};

use super::{VERSION, tag};
use crate::{Term, with_stack};

/// An encoded term under construction. The caller writes as many subterms as it announces.
#[derive(Clone, Debug)]
pub struct Writer {
    bytes: Vec<u8>,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer::new()
    }
}

impl Writer {
    /// Starts with the version byte.
    pub fn new() -> Writer {
        Writer { bytes: vec![VERSION] }
    }

    /// The bytes written.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    /// Starts a tuple of `count` elements.
    pub fn tuple(&mut self, count: usize) {
        match u8::try_from(count) {
            Ok(count) => self.bytes.extend([tag::SMALL_TUPLE, count]),
            Err(_) => self.long(tag::LARGE_TUPLE, count),
        }
    }

    /// Starts a list of `count` elements, after which comes its tail: [`Writer::nil`] as a rule.
    pub fn list(&mut self, count: usize) {
        if count > 0 {
            self.long(tag::LIST, count);
        }
    }

    /// Writes `[]`.
    pub fn nil(&mut self) {
        self.bytes.push(tag::NIL);
    }

    /// Writes an atom.
    pub fn atom(&mut self, name: &str) {
        match u8::try_from(name.len()) {
            Ok(size) => self.bytes.extend([tag::SMALL_ATOM_UTF8, size]),
            Err(_) => self.short(tag::ATOM_UTF8, name.len()),
        }
        self.bytes.extend_from_slice(name.as_bytes());
    }

    /// Writes an integer.
    pub fn int(&mut self, value: i64) {
        if let Ok(value) = u8::try_from(value) {
            self.bytes.extend([tag::SMALL_INTEGER, value]);
        } else if let Ok(value) = i32::try_from(value) {
            self.bytes.push(tag::INTEGER);
            self.bytes.extend(value.to_be_bytes());
        } else {
            self.big(&value.into());
        }
    }

    /// Writes a whole term.
    pub fn term(&mut self, term: &Term) {
        match term {
            Term::Int(value) => self.int(*value),
            Term::Big(value) => self.big(value),
            Term::Float(value) => {
                self.bytes.push(tag::NEW_FLOAT);
                self.bytes.extend(value.0.to_be_bytes());
            }
            Term::Atom(name) => self.atom(name),
            Term::ExternalFun(mfa) => {
                self.bytes.push(tag::EXPORT);
                self.atom(&mfa.module);
                self.atom(&mfa.function);
                self.int(mfa.arity.into());
            }
            Term::Tuple(items) => {
                self.tuple(items.len());
                self.terms(items.iter());
            }
            Term::Map(pairs) => {
                self.long(tag::MAP, pairs.len());
                self.terms(pairs.iter().flat_map(|(key, value)| [key, value]));
            }
            Term::Nil => self.nil(),
            Term::List(list) => {
                let byte = |item: &Term| u8::try_from(item.as_int()?).ok();
                let short = list.tail == Term::Nil && list.items.len() <= usize::from(u16::MAX);
                if short && list.items.iter().all(|item| byte(item).is_some()) {
                    self.short(tag::STRING, list.items.len());
                    self.bytes.extend(list.items.iter().filter_map(byte));
                } else {
                    self.list(list.items.len());
                    self.terms(list.items.iter().chain([&list.tail]));
                }
            }
            Term::Bits(bits) => {
                let used = (bits.len % 8) as u8;
                self.long(if used == 0 { tag::BINARY } else { tag::BIT_BINARY }, bits.bytes.len());
                self.bytes.extend((used != 0).then_some(used));
                self.bytes.extend_from_slice(&bits.bytes);
            }
        }
    }

    fn terms<'a>(&mut self, terms: impl Iterator<Item = &'a Term>) {
        with_stack(|| terms.for_each(|term| self.term(term)));
    }

    fn big(&mut self, value: &BigInt) {
        let (sign, digits) = value.to_bytes_le();
        match u8::try_from(digits.len()) {
            Ok(size) => self.bytes.extend([tag::SMALL_BIG, size]),
            Err(_) => self.long(tag::LARGE_BIG, digits.len()),
        }
        self.bytes.push(u8::from(sign == Sign::Minus));
        self.bytes.extend(digits);
    }

    fn short(&mut self, tag: u8, count: usize) {
        self.bytes.push(tag);
        self.bytes.extend((count as u16).to_be_bytes());
    }

    fn long(&mut self, tag: u8, count: usize) {
        self.bytes.push(tag);
        self.bytes.extend((count as u32).to_be_bytes());
    }
}
