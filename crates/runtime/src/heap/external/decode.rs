//! Decoding. Each part that a count promises takes at least a byte, and no memory is reserved for
//! more parts than there are bytes left. So the size of the input bounds what it can cost.

use std::sync::Weak;

use erlcast_abi::term::TUPLE_LIMIT;
use smallvec::SmallVec;

use super::holes::Holes;
use super::{FLOAT_TEXT_BYTES, VERSION, encoded, tag};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::{
    Bits, Fun, FunRecord, Identifier, Kind, Map, Node, Pairs, Record, Reference, Sort, Stamp, Term,
};
use crate::heap::{integer, statics};

/// The term in `bytes`, which start with the version and are not compressed.
pub(crate) fn decode<'a>(heap: &'a Heap, bytes: &[u8]) -> Option<Term<'a>> {
    Some(decode_body(heap, bytes.strip_prefix(&[VERSION])?, None)?.0)
}

/// Makes a local fun from its stamp and the values that it has captured.
type MakeFun = for<'a> fn(&'a Heap, Stamp, &[Term<'a>]) -> Fun<'a>;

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

/// The same for what another node has sent. If `bytes` are the end of the binary `source`, which
/// lies in `heap`, a binary that takes up most of that is not copied.
#[inline]
pub(crate) fn decode_signal<'a>(
    heap: &'a Heap,
    bytes: &[u8],
    source: Option<Bits<'a>>,
    make_fun: MakeFun,
) -> Option<(Term<'a>, usize)> {
    decode_with(Decoder { source, make_fun, ..Decoder::new(heap, bytes) })
}

#[inline]
fn decode_with<'a>(mut decoder: Decoder<'a, '_>) -> Option<(Term<'a>, usize)> {
    let size = decoder.rest.len();
    let term = decoder.term()?;
    Some((term, size - decoder.rest.len()))
}

/// A term that can be made only once its parts have been.
#[derive(Clone, Copy)]
enum Shape {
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
    fn build<'a>(self, heap: &'a Heap, parts: &[Term<'a>], make_fun: MakeFun) -> Option<Term<'a>> {
        match self {
            Shape::Map => {
                let mut pairs = Pairs::new();
                pairs.reserve(parts.len() / 2);
                parts.as_chunks::<2>().0.iter().for_each(|&pair| pairs.push(pair.into()));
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
                Some(make_fun(heap, stamp, values).term())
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
    source: Option<Bits<'a>>,
    make_fun: MakeFun,
}

impl<'a, 'b> Decoder<'a, 'b> {
    #[inline]
    fn new(heap: &'a Heap, rest: &'b [u8]) -> Decoder<'a, 'b> {
        let make_fun: MakeFun =
            |heap, stamp, captured| Fun::new(heap, FunRecord::stamped(stamp), captured);
        Decoder { heap, rest, safe: None, here: Node::this(), source: None, make_fun }
    }

    #[inline(always)]
    fn bytes(&mut self, count: usize) -> Option<&'b [u8]> {
        let bytes;
        (bytes, self.rest) = self.rest.split_at_checked(count)?;
        Some(bytes)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes;
        (bytes, self.rest) = self.rest.split_first_chunk()?;
        Some(*bytes)
    }

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline(always)]
    fn word(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// A big-endian number of `N` bytes, at most four.
    #[inline(always)]
    fn count<const N: usize>(&mut self) -> Option<usize> {
        let mut word = [0; 4];
        word[4 - N..].copy_from_slice(&self.array::<N>()?);
        Some(u32::from_be_bytes(word) as usize)
    }

    /// A count of `N` bytes, and then that many.
    #[inline(always)]
    fn counted<const N: usize>(&mut self) -> Option<&'b [u8]> {
        let count = self.count::<N>()?;
        self.bytes(count)
    }

    #[inline(never)]
    fn term(&mut self) -> Option<Term<'a>> {
        let mut root = Term::NIL;
        let mut holes = Holes::new(self.heap, &mut root);
        while holes.len() != 0 {
            self.item(&mut holes)?;
            while let Some((shape, parts)) = holes.take_due() {
                holes.fill(shape.build(self.heap, &parts, self.make_fun)?);
            }
        }
        drop(holes);
        Some(root)
    }

    /// Gives back `count`, if the input can have that many parts of the term for the first hole.
    #[inline(always)]
    fn believe(&self, count: usize, holes: &Holes<'a, '_, Shape>) -> Option<usize> {
        (count <= self.rest.len().saturating_sub(holes.untouched() - 1)).then_some(count)
    }

    /// Reads all of a term but the terms inside it, for the first hole.
    #[inline(always)]
    fn item(&mut self, holes: &mut Holes<'a, '_, Shape>) -> Option<()> {
        match self.byte()? {
            tag::BYTE => holes.fill(Term::small(self.byte()?.into())),
            tag::INTEGER => holes.fill(self.heap.int(i32::from_be_bytes(self.array()?))),
            tag::FLOAT => {
                let value = f64::from_be_bytes(self.array()?);
                holes.fill(self.float(value)?);
            }
            tag::NIL => holes.fill(Term::NIL),
            tag::SMALL_ATOM => {
                let name = self.counted::<1>()?;
                holes.fill(self.atom_named(name)?.term());
            }
            tag @ (tag::SMALL_TUPLE | tag::TUPLE) => {
                let size = if tag == tag::TUPLE { self.count::<4>()? } else { self.count::<1>()? };
                holes.fill_with_tuple(self.believe(size, holes).filter(|&it| it <= TUPLE_LIMIT)?);
            }
            tag::LIST => {
                let length = self.count::<4>()?;
                holes.fill_with_list(self.believe(length, holes)?);
            }
            tag @ (tag::MAP | tag::RECORD | tag::FUN) => {
                let (shape, count) = self.shape(tag)?;
                holes.wait_for(shape, self.believe(count, holes)?);
            }
            tag => holes.fill(self.leaf(tag)?),
        }
        Some(())
    }

    /// The shape that `tag` starts, and the number of its parts.
    fn shape(&mut self, tag: u8) -> Option<(Shape, usize)> {
        match tag {
            tag::MAP => Some((Shape::Map, self.count::<4>()?.checked_mul(2)?)),
            tag::RECORD => {
                let count = self.count::<4>()?.checked_add(1)?.checked_mul(2)?;
                let is_exported = self.byte().filter(|&flags| flags <= 1)? == 1;
                Some((Shape::Record { is_exported }, count))
            }
            _ => {
                let (_size, arity, digest) = (self.bytes(4)?, self.byte()?, self.array()?);
                let index = self.word()?;
                let count = self.count::<4>().filter(|&it| it <= 255)?;
                Some((Shape::Fun { arity, digest, index }, count + 4))
            }
        }
    }

    /// One of the less common terms that have no others inside.
    #[inline(never)]
    fn leaf(&mut self, tag: u8) -> Option<Term<'a>> {
        match tag {
            tag::SMALL_BIG => self.count::<1>().and_then(|size| self.big(size)),
            tag::BIG => self.count::<4>().and_then(|size| self.big(size)),
            tag::FLOAT_TEXT => self.float_text(),
            tag::STRING => Some(self.heap.byte_list(self.counted::<2>()?, Term::NIL)),
            tag::BINARY => self.binary(),
            tag::BITS => self.bits(),
            tag::EXPORT => self.export(),
            tag::PID | tag::OLD_PID => self.pid(tag == tag::OLD_PID),
            tag::PORT | tag::NARROW_PORT | tag::OLD_PORT => self.port(tag),
            tag::REFERENCE | tag::OLD_REFERENCE => self.reference(tag == tag::OLD_REFERENCE),
            tag::SHORT_REFERENCE => self.short_reference(),
            _ => self.atom_after(tag).map(Atom::term),
        }
    }

    #[inline]
    fn binary(&mut self) -> Option<Term<'a>> {
        let bytes = self.counted::<4>()?;
        // A smaller part would keep too much else alive.
        let Some(source) = self.source.filter(|source| bytes.len() >= source.len() / 8 / 2) else {
            return Some(self.heap.binary(bytes));
        };
        let start = source.len() - 8 * (self.rest.len() + bytes.len());
        Some(self.heap.sub_bits(source.slice(start, 8 * bytes.len())))
    }

    fn atom(&mut self) -> Option<Atom> {
        self.byte().and_then(|tag| self.atom_after(tag))
    }

    #[inline]
    fn atom_after(&mut self, tag: u8) -> Option<Atom> {
        let bytes = match tag {
            tag::SMALL_ATOM | tag::SMALL_LATIN1_ATOM => self.counted::<1>()?,
            tag::ATOM | tag::LATIN1_ATOM => self.counted::<2>()?,
            _ => return None,
        };
        if matches!(tag, tag::ATOM | tag::SMALL_ATOM) || bytes.is_ascii() {
            return self.atom_named(bytes);
        }
        self.atom_named(bytes.iter().copied().map(char::from).collect::<String>().as_bytes())
    }

    #[inline]
    fn atom_named(&self, name: &[u8]) -> Option<Atom> {
        Atom::recent(name, if self.safe.is_some() { Atom::existing } else { Atom::new })
    }

    fn big(&mut self, size: usize) -> Option<Term<'a>> {
        let negative = self.byte()? != 0;
        let word =
            |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | usize::from(byte));
        let magnitude: SmallVec<[usize; 8]> =
            self.bytes(size)?.chunks(size_of::<usize>()).map(word).collect();
        (size <= integer::BIT_LIMIT / 8).then(|| self.heap.big(negative, &magnitude))
    }

    #[inline]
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

    /// The older tags have a creation of two bits, in a byte.
    #[inline]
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
