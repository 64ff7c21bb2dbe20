//! Encoding.

use smallvec::SmallVec;

use super::writer::{put, put_slice};
use super::{FLOAT_TEXT_BYTES, encoded, tag};
use crate::heap::term::{Bits, Fun, Identifier, Kind, Node, Sort, Term, View};
use crate::heap::{Heap, Resource};

/// Choices between forms.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// Below 2, atoms are in Latin-1 if they can be. Below 1, floats are text.
    pub(crate) minor_version: u8,
    /// Whether large maps are in key order too.
    pub(crate) deterministic: bool,
    /// Whether only this program need be able to decode it, whatever it is called by then.
    pub(crate) is_local: bool,
}

/// The binaries whose bytes were left out, each with the place where they belong.
pub(crate) type Shared<'a> = Vec<(usize, Term<'a>)>;

/// The size from which a binary costs less to refer to than to copy.
const SHARED_BYTES: usize = 4096;

impl Default for Style {
    fn default() -> Style {
        Style { minor_version: 2, deterministic: false, is_local: false }
    }
}

/// Adds `term` to `out`, with no version before it. Fails if a part is too large for the format.
pub(crate) fn encode(term: Term<'_>, style: Style, out: &mut Vec<u8>) -> Option<()> {
    Encoder::new(out, style).row(&[term])
}

/// Gives the fun that is to be encoded in the place of a local one, and may make it in the heap.
type Translate = for<'a> fn(&'a Heap, Fun<'a>) -> Fun<'a>;

/// Adds `terms` to `out` one after another, for another node. It leaves out the bytes of large
/// binaries, and translates each local fun.
pub(crate) fn encode_signal<'a>(
    terms: &[Term<'a>],
    out: &mut Vec<u8>,
    shared: &mut Shared<'a>,
    translation: (&'a Heap, Translate),
) -> Option<()> {
    let mut encoder = Encoder::new(out, Style::default());
    (encoder.shared, encoder.translation) = (Some(shared), Some(translation));
    encoder.row(terms)
}

#[derive(Clone, Copy)]
enum Pending<'a> {
    Term(Term<'a>),
    Row(&'a [Term<'a>]),
    /// The items of a list, and then its tail.
    List(Term<'a>),
    /// A fun has ended, and its size goes here.
    FunSize(usize),
}

struct Encoder<'a, 'o> {
    out: &'o mut Vec<u8>,
    style: Style,
    here: Node,
    shared: Option<&'o mut Shared<'a>>,
    /// A fun's size is measured in `out`, so no binary in one is left out.
    open_funs: usize,
    translation: Option<(&'a Heap, Translate)>,
    stack: SmallVec<[Pending<'a>; 16]>,
}

impl<'a, 'o> Encoder<'a, 'o> {
    #[inline]
    fn new(out: &'o mut Vec<u8>, style: Style) -> Encoder<'a, 'o> {
        Encoder {
            out,
            style,
            here: if style.is_local { Node::nameless() } else { Node::this() },
            shared: None,
            open_funs: 0,
            translation: None,
            stack: SmallVec::new(),
        }
    }

    fn row(&mut self, terms: &[Term<'a>]) -> Option<()> {
        terms.iter().try_for_each(|&term| self.term(term))
    }

    #[inline(never)]
    fn term(&mut self, mut term: Term<'a>) -> Option<()> {
        // What is left of the innermost tuple stays off the stack, until a part of it has parts.
        let mut row: &'a [Term<'a>] = &[];
        loop {
            if let Some(value) = term.as_small() {
                self.small(value)?;
            } else if let Some(atom) = term.as_atom() {
                self.atom(atom.name());
            } else if let Some(value) = term.as_float() {
                self.float(value);
            } else {
                if !row.is_empty() {
                    self.stack.push(Pending::Row(row));
                }
                row = self.outside(term)?;
            }
            term = loop {
                if let Some((&first, rest)) = row.split_first() {
                    row = rest;
                    break first;
                }
                if let Some(Pending::List(list)) = self.stack.last_mut()
                    && let Some((head, tail)) = list.as_cons()
                {
                    *list = tail;
                    break head;
                }
                match self.stack.pop() {
                    Some(Pending::List(last) | Pending::Term(last)) => break last,
                    Some(Pending::Row(rest)) => row = rest,
                    Some(Pending::FunSize(at)) => self.end_fun(at)?,
                    None => return Some(()),
                }
            };
        }
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        put(self.out, bytes);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        put_slice(self.out, bytes);
    }

    #[inline(always)]
    fn word(&mut self, word: u32) {
        self.put(word.to_be_bytes());
    }

    #[inline(always)]
    fn counted(&mut self, tag: u8, count: usize) -> Option<()> {
        let [a, b, c, d] = u32::try_from(count).ok()?.to_be_bytes();
        self.put([tag, a, b, c, d]);
        Some(())
    }

    /// A count in one byte after `small` if it fits, and otherwise in four after `large`.
    #[inline(always)]
    fn either(&mut self, small: u8, large: u8, count: usize) -> Option<()> {
        match u8::try_from(count) {
            Ok(count) => self.put([small, count]),
            Err(_) => self.counted(large, count)?,
        }
        Some(())
    }

    /// Writes all but the terms inside `term`. It gives those of a tuple, and pushes any others.
    #[inline(always)]
    fn outside(&mut self, term: Term<'a>) -> Option<&'a [Term<'a>]> {
        let Some(elements) = term.as_tuple() else {
            self.other(term)?;
            return Some(&[]);
        };
        self.either(tag::SMALL_TUPLE, tag::TUPLE, elements.len())?;
        Some(elements)
    }

    #[inline(never)]
    fn other(&mut self, term: Term<'a>) -> Option<()> {
        match term.view() {
            View::Small(_) | View::Atom(_) | View::Float(_) | View::Tuple(_) => {
                unreachable!("the commonest terms are written on the spot")
            }
            View::Big { negative, magnitude } => match term.as_int::<i32>() {
                Some(value) => self.counted(tag::INTEGER, value as u32 as usize)?,
                None => self.big(negative, magnitude)?,
            },
            View::Nil => self.put([tag::NIL]),
            View::Cons(..) => self.list(term)?,
            View::Bits(bits) => self.bits(term, bits)?,
            View::Map => {
                let map = term.as_map()?;
                self.counted(tag::MAP, map.len())?;
                let mut push = |key, value| {
                    self.stack.push(Pending::Term(value));
                    self.stack.push(Pending::Term(key));
                };
                if term.kind() == Some(Kind::FlatMap) {
                    map.iter().rev().for_each(|(key, value)| push(key, value));
                } else if self.style.deterministic {
                    map.sorted().into_iter().rev().for_each(|(key, value)| push(key, value));
                } else {
                    map.for_each(push);
                }
            }
            View::Record(..) => {
                let record = term.as_record()?;
                self.counted(tag::RECORD, record.values.len())?;
                self.out.push(record.is_exported.as_bool()?.into());
                self.atom(record.module.atom_name()?);
                self.atom(record.name.atom_name()?);
                self.stack.extend([record.values, record.fields].map(Pending::Row));
            }
            View::Fun(fun) => self.fun(fun)?,
            View::Pid(_) | View::Port(_) | View::Foreign(_) => {
                self.identifier(term.as_identifier_on(self.here)?);
            }
            View::Reference(_) => {
                if let Some(resource) = Resource::shared(term) {
                    encoded().note_resource(&resource);
                }
                self.identifier(term.as_identifier_on(self.here)?);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn small(&mut self, value: isize) -> Option<()> {
        match (u8::try_from(value), i32::try_from(value)) {
            (Ok(byte), _) => self.put([tag::BYTE, byte]),
            (_, Ok(value)) => self.counted(tag::INTEGER, value as u32 as usize)?,
            _ => self.big(value < 0, &[value.unsigned_abs()])?,
        }
        Some(())
    }

    fn big(&mut self, negative: bool, magnitude: &[usize]) -> Option<()> {
        let size = size_of_val(magnitude) - magnitude.last()?.leading_zeros() as usize / 8;
        self.either(tag::SMALL_BIG, tag::BIG, size)?;
        self.put([negative.into()]);
        let end = self.out.len() + size;
        magnitude.iter().for_each(|word| self.put(word.to_le_bytes()));
        self.out.truncate(end);
        Some(())
    }

    #[inline]
    fn float(&mut self, value: f64) {
        if self.style.minor_version == 0 {
            return self.float_text(value);
        }
        self.put([tag::FLOAT]);
        self.put(value.to_be_bytes());
    }

    #[cold]
    fn float_text(&mut self, value: f64) {
        let text = format!("{value:.20e}");
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        let mut text = format!("{digits}e{:+03}", exponent.parse().unwrap_or(0)).into_bytes();
        text.resize(FLOAT_TEXT_BYTES, 0);
        self.out.push(tag::FLOAT_TEXT);
        self.bytes(&text);
    }

    #[inline]
    fn atom(&mut self, name: &str) {
        if self.style.minor_version < 2 && self.latin1_atom(name) {
            return;
        }
        match (name.len() as u16).to_be_bytes() {
            [0, length] => self.put([tag::SMALL_ATOM, length]),
            [high, low] => self.put([tag::ATOM, high, low]),
        }
        put_slice(self.out, name.as_bytes());
    }

    /// Tells whether it could.
    #[cold]
    fn latin1_atom(&mut self, name: &str) -> bool {
        let fits = name.chars().all(|c| u8::try_from(c).is_ok());
        if fits {
            self.put([tag::LATIN1_ATOM, 0, name.chars().count() as u8]);
            self.out.extend(name.chars().map(|c| c as u8));
        }
        fits
    }

    fn list(&mut self, list: Term<'a>) -> Option<()> {
        let (mut items, mut all_bytes) = (list.items(), true);
        let is_byte = |item: &Term<'_>| matches!(item.as_small(), Some(0..=255));
        let length = items.by_ref().inspect(|item| all_bytes &= is_byte(item)).count();
        if let (Ok(length), true, Ok(())) = (u16::try_from(length), all_bytes, items.end()) {
            self.out.push(tag::STRING);
            self.put(length.to_be_bytes());
            self.out.extend(list.items().map(|item| item.as_small().unwrap_or(0) as u8));
            return Some(());
        }
        self.stack.push(Pending::List(list));
        self.counted(tag::LIST, length)
    }

    fn bits(&mut self, term: Term<'a>, bits: Bits<'_>) -> Option<()> {
        let bytes = bits.to_bytes();
        self.counted(if bits.is_binary() { tag::BINARY } else { tag::BITS }, bytes.len())?;
        if !bits.is_binary() {
            self.put([(bits.len() % 8) as u8]);
        }
        let can_share = bytes.len() >= SHARED_BYTES && self.open_funs == 0 && bits.is_binary();
        match &mut self.shared {
            Some(shared) if can_share && bits.aligned().is_some() => {
                shared.push((self.out.len(), term));
            }
            _ => self.bytes(&bytes),
        }
        Some(())
    }

    fn fun(&mut self, fun: Fun<'a>) -> Option<()> {
        if fun.is_external() {
            self.out.push(tag::EXPORT);
            self.atom(fun.module().name());
            self.atom(fun.name().name());
            return self.small(fun.arity().into());
        }
        let fun = self.translation.map_or(fun, |(heap, translate)| translate(heap, fun));
        let stamp = fun.stamp();
        self.open_funs += 1;
        self.stack.extend([Pending::FunSize(self.out.len() + 1), Pending::Row(fun.captured())]);
        self.counted(tag::FUN, 0)?;
        self.out.push(fun.arity());
        self.bytes(&stamp.digest);
        self.word(stamp.index);
        self.word(fun.captured().len() as u32);
        self.atom(fun.module().name());
        self.small(stamp.index as i32 as isize)?;
        self.small(stamp.uniq as i32 as isize)?;
        self.identifier(Term::pid(0).as_identifier_on(self.here)?);
        Some(())
    }

    fn end_fun(&mut self, size_at: usize) -> Option<()> {
        self.open_funs -= 1;
        let size = u32::try_from(self.out.len() - size_at).ok()?;
        self.out[size_at..size_at + 4].copy_from_slice(&size.to_be_bytes());
        Some(())
    }

    fn identifier(&mut self, identifier: Identifier) {
        let digits = identifier.digits();
        match identifier.sort {
            Sort::Pid => self.put([tag::PID]),
            Sort::Port => self.put([tag::PORT]),
            Sort::Reference => self.put([tag::REFERENCE, 0, digits.len() as u8]),
        }
        self.atom(identifier.node.name());
        let words = match identifier.sort {
            Sort::Pid => [digits[0], digits[1], identifier.creation],
            Sort::Port => [digits[1], digits[0], identifier.creation],
            Sort::Reference => {
                self.word(identifier.creation);
                return digits.iter().for_each(|&digit| self.word(digit));
            }
        };
        words.iter().for_each(|&word| self.word(word));
    }
}
