//! How a term is laid out. The tags are the same for both word sizes.
//!
//! ```text
//!     ....00  small integer, shifted left by 2
//!     ....01  address of a list cell: head, tail
//!     ....10  address of a header and its payload
//!     ..0011  address of an atom record, which is aligned to 16 bytes
//!     ..0111  pid of this node
//!     001011  nil, or the non-value
//!     011011  port of this node
//!     ..1111  header, never a term: payload words << 8 | kind << 4
//! ```

use crate::Word;

/// The bits that tell small integers, cells, boxed terms and the rest apart.
pub const PRIMARY_MASK: u64 = 0b11;
/// The primary tag of a small integer.
pub const SMALL: u64 = 0b00;
/// How far a small integer is shifted.
pub const SMALL_SHIFT: u32 = 2;
/// The primary tag of a list cell.
pub const CONS: u64 = 0b01;
/// The primary tag of a term that starts with a header.
pub const BOXED: u64 = 0b10;

/// The bits that tell atoms, pids and headers apart.
pub const SECONDARY_MASK: u64 = 0b1111;
/// The secondary tag of an atom.
pub const ATOM: u64 = 0b0011;
/// The secondary tag of a pid.
pub const PID: u64 = 0b0111;
/// How far a pid's number is shifted.
pub const PID_SHIFT: u32 = 4;
/// The secondary tag of a header.
pub const HEADER: u64 = 0b1111;

/// The bits that identify a port.
pub const PORT_MASK: u64 = 0b11_1111;
/// The tag of a port.
pub const PORT: u64 = 0b01_1011;
/// How far a port's number is shifted.
pub const PORT_SHIFT: u32 = 6;

/// The empty list.
pub const NIL: u64 = 0b000_1011;
/// The non-value, with which a native says that it failed.
pub const NONE: u64 = 0b100_1011;

/// How far the kind is shifted in a header.
pub const KIND_SHIFT: u32 = 4;
/// How far the number of payload words is shifted in a header.
pub const SIZE_SHIFT: u32 = 8;
/// The bits of a header that hold its tag and kind.
pub const KIND_MASK: u64 = 0xff;
/// [`KIND_MASK`], less the bit in which the two kinds of one type differ.
pub const KIND_PAIR_MASK: u64 = 0xef;

/// What a header starts. Up to [`Kind::Record`], every payload word reads as a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    /// The elements.
    Tuple = 0,
    /// The address of a [fun record](crate::code::fun), then the captured values.
    Fun = 1,
    /// The tuple of keys in key order, then the values.
    FlatMap = 2,
    /// The number of keys as a small integer, then the root node.
    HashMap = 3,
    /// A node of a hash map: a small integer, then nodes, cells `[Key | Value]`, and tuples of
    /// such cells.
    HashNode = 4,
    /// A native record: `{Module, Name, IsExported, FieldNames}`, then the values of its fields.
    Record = 5,
    /// A bitstring whose bytes lie elsewhere: see [`crate::bits`].
    Slice = 6,
    /// A bitstring that holds its bytes: see [`crate::bits`].
    InlineBits = 7,
    /// The magnitude of a positive integer that is not small, least significant word first.
    BigPositive = 8,
    /// The same for a negative integer.
    BigNegative = 9,
    /// Eight bytes.
    Float = 10,
    /// A counted reference to the bytes that slices share.
    Buffer = 11,
    /// A reference of this node: a 64-bit id, then a word with the number of its process.
    Reference = 12,
    /// A reference that keeps something of the runtime's alive.
    Resource = 13,
    /// A pid, port or reference of another node, or of another creation of this one: see
    /// [`foreign`].
    External = 14,
}

/// The words of a [`Kind::External`]: its sort, the name of its node, and then 32-bit numbers. Those
/// are its creation, the count of its digits, and the digits, least significant first.
pub mod foreign {
    /// The index of the word with its sort.
    pub const SORT: u32 = 1;
    /// The index of the word with its node.
    pub const NODE: u32 = 2;
    /// The sort of a pid.
    pub const PID: u64 = 0;
    /// The sort of a port.
    pub const PORT: u64 = 1;
    /// The sort of a reference.
    pub const REFERENCE: u64 = 2;
}

/// The most keys that a flat map has. A map with more is a hash map, and no other.
pub const FLAT_MAP_LIMIT: usize = 32;
/// The most elements that a tuple has.
pub const TUPLE_LIMIT: usize = (1 << 24) - 1;

/// The header of an object with `words` words after it.
#[inline]
pub const fn header(kind: Kind, words: u64) -> u64 {
    words << SIZE_SHIFT | (kind as u64) << KIND_SHIFT | HEADER
}

/// The largest small integer. The smallest is its complement.
#[inline]
pub const fn small_max(word: Word) -> i64 {
    i64::MAX >> (64 - word.bits() + SMALL_SHIFT)
}

/// The term for `value`, sign-extended to 64 bits, if it is small.
#[inline]
pub const fn small(word: Word, value: i64) -> Option<i64> {
    let max = small_max(word);
    if value >= !max && value <= max { Some(value << SMALL_SHIFT) } else { None }
}

/// An atom record: a 32-bit [hash](atom::hash), a 32-bit length, that many bytes of UTF-8, and
/// zeros up to its alignment.
///
/// A program's own records are adjacent and in the order of their names, so that two of its
/// atoms compare as their addresses do.
pub mod atom {
    /// The alignment of a record, in bytes.
    pub const ALIGN: u32 = 16;
    /// The offset of the length, in bytes.
    pub const LENGTH: u32 = 4;
    /// The offset of the name, in bytes.
    pub const NAME: u32 = 8;

    /// The hash in the record of the atom called `name`.
    pub const fn hash(name: &str) -> u32 {
        // FNV-1a, with a finish that spreads it to the low bits that tables index by.
        let (bytes, mut hash, mut at) = (name.as_bytes(), 0x811c_9dc5_u32, 0);
        while at < bytes.len() {
            hash = (hash ^ bytes[at] as u32).wrapping_mul(0x0100_0193);
            at += 1;
        }
        hash = (hash ^ hash >> 15).wrapping_mul(0x2c1b_3c6d);
        hash ^ hash >> 13
    }
}
