//! Decoding. No count in the input reserves memory, so its size bounds what it can cost.

use std::sync::Weak;

use erlcast_abi::term::TUPLE_LIMIT;
use smallvec::SmallVec;

use super::{FLOAT_TEXT_BYTES, VERSION, encoded, tag};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::{
    Fun, FunRecord, Identifier, Kind, Map, Node, Pairs, Record, Reference, Sort, Stamp, Term,
};
use crate::heap::{integer, statics};

/// The term in `bytes`, which start with the version and are not compressed.
pub(crate) fn decode<'a>(heap: &'a Heap, bytes: &[u8]) -> Option<Term<'a>> {
    Some(decode_body(heap, bytes.strip_prefix(&[VERSION])?, None)?.0)
}

/// Finds the record of a local fun.
type RecordOf = fn(Stamp) -> &'static FunRecord;

/// Whether a module exports a function of a name and an arity.
pub(crate) type IsExported = fn(Atom, Atom, u8) -> bool;

/// The term that `bytes` start with, and its size. With `safe`, it makes no atom, and no
/// `fun M:F/A` that the program has not named and that does not exist.
pub(crate) fn decode_body<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    safe: Option<IsExported>,
) -> Option<(Term<'a>, usize)> {
    decode_with(Decoder { safe, ..Decoder::new(heap, bytes) })
}

/// The same for what was encoded as [local](super::Style::is_local).
pub(crate) fn decode_local<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    safe: Option<IsExported>,
) -> Option<(Term<'a>, usize)> {
    decode_with(Decoder { safe, here: Node::nameless(), ..Decoder::new(heap, bytes) })
}

/// The same for what another node has sent.
#[inline]
pub(crate) fn decode_signal<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    record_of: RecordOf,
) -> Option<(Term<'a>, usize)> {
    decode_with(Decoder { record_of, ..Decoder::new(heap, bytes) })
}

fn decode_with<'a>(mut decoder: Decoder<'a, '_>) -> Option<(Term<'a>, usize)> {
    let (heap, bytes) = (decoder.heap, decoder.rest);
    let (mut open, mut parts) = (SmallVec::<[Open; 16]>::new(), SmallVec::<[Term<'a>; 32]>::new());
    loop {
        match decoder.item()? {
            Item::Term(term) => parts.push(term),
            Item::Start(shape, count) if count <= decoder.rest.len() => {
                open.push(Open { shape, start: parts.len(), end: parts.len() + count });
            }
            Item::Start(..) => return None,
        }
        while let Some(&Open { shape, start, end }) = open.last()
            && end == parts.len()
        {
            let term = shape.build(heap, &parts[start..], decoder.record_of)?;
            open.pop();
            parts.truncate(start);
            parts.push(term);
        }
        if open.is_empty() {
            return Some((parts.pop()?, bytes.len() - decoder.rest.len()));
        }
    }
}

enum Item<'a> {
    Term(Term<'a>),
    /// The start of a term with this many parts.
    Start(Shape, usize),
}

/// A term whose parts are being read, and where they go.
struct Open {
    shape: Shape,
    start: usize,
    end: usize,
}

#[derive(Clone, Copy)]
enum Shape {
    Tuple,
    /// The items, then the tail.
    List,
    Map,
    /// The module, the name, the fields, then the values.
    Record {
        is_exported: bool,
    },
    /// The module, two numbers and a pid, then the captured values.
    Fun {
        arity: u8,
        digest: [u8; 16],
        index: u32,
    },
}

impl Shape {
    #[inline]
    fn build<'a>(
        self,
        heap: &'a Heap,
        parts: &[Term<'a>],
        record_of: RecordOf,
    ) -> Option<Term<'a>> {
        match self {
            Shape::Tuple => (parts.len() <= TUPLE_LIMIT).then(|| heap.tuple(parts)),
            Shape::List => {
                let (&tail, items) = parts.split_last()?;
                Some(heap.prepend(items.len(), items.iter().copied(), tail))
            }
            Shape::Map => {
                let mut pairs: Pairs<'a> =
                    parts.as_chunks::<2>().0.iter().map(|&it| it.into()).collect();
                Some(Map::new(heap, &mut pairs))
                    .filter(|map| map.len() == pairs.len())
                    .map(Map::term)
            }
            Shape::Record { is_exported } => {
                let (&[module, name], rest) = parts.split_first_chunk()?;
                let (fields, values) = rest.split_at(rest.len() / 2);
                module.as_atom().and(name.as_atom()).filter(|_| Record::are_fields(fields))?;
                let definition = [module, name, Term::bool(is_exported), heap.tuple(fields)];
                Some(heap.object_from(Kind::Record, &[&[heap.tuple(&definition)], values], |_| {}))
            }
            Shape::Fun { arity, digest, index } => {
                let (&[module, old_index, uniq, creator], values) = parts.split_first_chunk()?;
                old_index.as_small().filter(|_| creator.is_pid())?;
                let (module, uniq) = (module.as_atom()?, uniq.as_int::<i32>()? as u32);
                let captured = values.len().try_into().ok()?;
                let stamp = Stamp { module, index, uniq, digest, arity, captured };
                Some(Fun::new(heap, record_of(stamp), values).term())
            }
        }
    }
}

struct Decoder<'a, 'b> {
    heap: &'a Heap,
    rest: &'b [u8],
    safe: Option<IsExported>,
    /// What this node is called in the bytes.
    here: Node,
    record_of: RecordOf,
}

impl<'a, 'b> Decoder<'a, 'b> {
    #[inline]
    fn new(heap: &'a Heap, rest: &'b [u8]) -> Decoder<'a, 'b> {
        Decoder { heap, rest, safe: None, here: Node::this(), record_of: FunRecord::stamped }
    }

    #[inline]
    fn bytes(&mut self, count: usize) -> Option<&'b [u8]> {
        self.rest.split_off(..count)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// A big-endian number of `N` bytes, at most four.
    #[inline]
    fn count<const N: usize>(&mut self) -> Option<usize> {
        Some(self.array::<N>()?.iter().fold(0, |count, &byte| count << 8 | usize::from(byte)))
    }

    /// A count of `N` bytes, and then that many.
    #[inline]
    fn counted<const N: usize>(&mut self) -> Option<&'b [u8]> {
        self.count::<N>().and_then(|count| self.bytes(count))
    }

    #[inline]
    fn item(&mut self) -> Option<Item<'a>> {
        let heap = self.heap;
        let term = match self.byte()? {
            tag::BYTE => Term::small(self.byte()?.into()),
            tag::INTEGER => heap.int(i32::from_be_bytes(self.array()?)),
            tag::SMALL_BIG => self.count::<1>().and_then(|size| self.big(size))?,
            tag::BIG => self.count::<4>().and_then(|size| self.big(size))?,
            tag::FLOAT => self.array().and_then(|bytes| self.float(f64::from_be_bytes(bytes)))?,
            tag::FLOAT_TEXT => self.float_text()?,
            tag::NIL => Term::NIL,
            tag::STRING => {
                let bytes = self.counted::<2>()?;
                heap.prepend(bytes.len(), bytes.iter().map(|&it| Term::small(it.into())), Term::NIL)
            }
            tag::BINARY => heap.binary(self.counted::<4>()?),
            tag::BITS => self.bits()?,
            tag::SMALL_TUPLE => return Some(Item::Start(Shape::Tuple, self.count::<1>()?)),
            tag::TUPLE => return Some(Item::Start(Shape::Tuple, self.count::<4>()?)),
            tag::LIST => return Some(Item::Start(Shape::List, self.count::<4>()?.checked_add(1)?)),
            tag::MAP => return Some(Item::Start(Shape::Map, self.count::<4>()?.checked_mul(2)?)),
            tag::RECORD => {
                let count = self.count::<4>()?.checked_add(1)?.checked_mul(2)?;
                let is_exported = self.byte().filter(|&flags| flags <= 1)? == 1;
                return Some(Item::Start(Shape::Record { is_exported }, count));
            }
            tag::FUN => {
                let (_size, arity, digest) = (self.bytes(4)?, self.byte()?, self.array()?);
                let index = u32::from_be_bytes(self.array()?);
                let count = self.count::<4>().filter(|&it| it <= 255)?;
                return Some(Item::Start(Shape::Fun { arity, digest, index }, count + 4));
            }
            tag::EXPORT => self.export()?,
            tag @ (tag::PID | tag::OLD_PID) => self.pid(tag == tag::OLD_PID)?,
            tag @ (tag::PORT | tag::NARROW_PORT | tag::OLD_PORT) => self.port(tag)?,
            tag @ (tag::REFERENCE | tag::OLD_REFERENCE) => {
                self.reference(tag == tag::OLD_REFERENCE)?
            }
            tag::SHORT_REFERENCE => self.short_reference()?,
            tag => self.atom_after(tag)?.term(),
        };
        Some(Item::Term(term))
    }

    fn atom(&mut self) -> Option<Atom> {
        self.byte().and_then(|tag| self.atom_after(tag))
    }

    fn atom_after(&mut self, tag: u8) -> Option<Atom> {
        let bytes = match tag {
            tag::SMALL_ATOM | tag::SMALL_LATIN1_ATOM => self.counted::<1>()?,
            tag::ATOM | tag::LATIN1_ATOM => self.counted::<2>()?,
            _ => return None,
        };
        let find = if self.safe.is_some() { Atom::existing } else { Atom::new };
        if matches!(tag, tag::ATOM | tag::SMALL_ATOM) || bytes.is_ascii() {
            find(std::str::from_utf8(bytes).ok()?)
        } else {
            find(&bytes.iter().copied().map(char::from).collect::<String>())
        }
    }

    fn big(&mut self, size: usize) -> Option<Term<'a>> {
        let negative = self.byte()? != 0;
        let word =
            |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | usize::from(byte));
        let magnitude: SmallVec<[usize; 8]> =
            self.bytes(size)?.chunks(size_of::<usize>()).map(word).collect();
        (size <= integer::BIT_LIMIT / 8).then(|| self.heap.big(negative, &magnitude))
    }

    fn float(&self, value: f64) -> Option<Term<'a>> {
        value.is_finite().then(|| self.heap.float(value))
    }

    fn float_text(&mut self) -> Option<Term<'a>> {
        let text = self.bytes(FLOAT_TEXT_BYTES)?.split(|&byte| byte == 0).next()?;
        let text = std::str::from_utf8(text).ok()?.replace(',', ".");
        let (whole, fraction) = text.split_once('.')?;
        let is_digit = |c: char| c.is_ascii_digit();
        self.float(
            text.parse()
                .ok()
                .filter(|_| whole.ends_with(is_digit) && fraction.starts_with(is_digit))?,
        )
    }

    fn bits(&mut self) -> Option<Term<'a>> {
        let (size, last) = (self.count::<4>()?, usize::from(self.byte()?));
        let bytes = self.bytes(size).filter(|_| last <= 8 && (last == 0) == (size == 0))?;
        let len = size.saturating_sub(1).checked_mul(8)? + last;
        Some(self.heap.bits_with(len, |target| target.copy_from_slice(bytes)))
    }

    fn export(&mut self) -> Option<Term<'a>> {
        let (module, name) = (self.atom()?, self.atom()?);
        let arity = match self.byte()? {
            tag::BYTE => self.byte()?,
            tag::INTEGER => self.count::<4>()?.try_into().ok()?,
            _ => return None,
        };
        let is_new = || statics::export(module, name, arity).is_none();
        if self.safe.is_some_and(|is_exported| is_new() && !is_exported(module, name, arity)) {
            return None;
        }
        Some(Fun::external(self.heap, module, name, arity).term())
    }

    fn word(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// The older tags have a creation of two bits, in a byte.
    fn creation(&mut self, is_old: bool) -> Option<u32> {
        if is_old { self.byte().filter(|&byte| byte < 4).map(u32::from) } else { self.word() }
    }

    fn pid(&mut self, is_old: bool) -> Option<Term<'a>> {
        let (node, digits) = (self.atom()?, [self.word()?, self.word()?]);
        let pid = Identifier::new(Sort::Pid, node, self.creation(is_old)?, &digits);
        if !pid.is_of(self.here) {
            return Some(self.heap.foreign(pid));
        }
        let number = pid.number().try_into().ok()?;
        Some(Term::pid(number)).filter(|pid| pid.as_pid() == Some(number))
    }

    fn port(&mut self, tag: u8) -> Option<Term<'a>> {
        let node = self.atom()?;
        let high = if tag == tag::PORT { self.word()? } else { 0 };
        let digits = [self.word()?, high];
        let port = Identifier::new(Sort::Port, node, self.creation(tag == tag::OLD_PORT)?, &digits);
        if !port.is_of(self.here) {
            return Some(self.heap.foreign(port));
        }
        let number = port.number().try_into().ok()?;
        Some(Term::port(number)).filter(|port| port.port_id() == Some(number))
    }

    fn reference(&mut self, is_old: bool) -> Option<Term<'a>> {
        let (count, node, creation) = (self.count::<2>()?, self.atom()?, self.creation(is_old)?);
        let mut digits = [0; Identifier::MOST_DIGITS];
        let digits = digits.get_mut(..count)?;
        for digit in digits.iter_mut() {
            *digit = self.word()?;
        }
        self.reference_from(Identifier::new(Sort::Reference, node, creation, digits), is_old)
    }

    fn short_reference(&mut self) -> Option<Term<'a>> {
        let (node, digit, creation) = (self.atom()?, self.word()?, self.creation(true)?);
        self.reference_from(Identifier::new(Sort::Reference, node, creation, &[digit]), true)
    }

    fn reference_from(&self, identifier: Identifier, is_old: bool) -> Option<Term<'a>> {
        let is_here = identifier.is_of(self.here);
        if (is_old || is_here) && !Reference::is_first_digit(*identifier.digits().first()?) {
            return None;
        }
        // One that OTP made under this node's name has more bits than ours hold.
        let Some(reference) = identifier.as_local_reference().filter(|_| is_here) else {
            return Some(self.heap.foreign(identifier));
        };
        if reference.owner == 0
            && let Some(resource) =
                encoded().resources.get(&{ reference.id }).and_then(Weak::upgrade)
        {
            return Some(self.heap.resource(resource));
        }
        Some(self.heap.reference(reference))
    }
}
