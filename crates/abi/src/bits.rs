//! How bitstrings are laid out, and how segments are described to the runtime.
//!
//! ```text
//! inline:  header | size in bits | bytes ...
//! slice:   header | size in bits | address of the first byte | bits to skip in it | owner
//! buffer:  header | next handle | address of its storage | the size that may be appended to
//! ```
//!
//! A slice's owner is a buffer, a resource or an inline bitstring, never another slice. At least [`SLACK`]
//! readable bytes follow the last byte of any bitstring, so that a field is read with one load,
//! and the words of a slice can be read before it is known to be one.

/// The word that holds the size in bits, counting the header as word 0.
pub const SIZE: u32 = 1;
/// The word at which an inline bitstring's bytes start.
pub const INLINE_BYTES: u32 = 2;
/// The word of a slice that holds the address of its first byte.
pub const SLICE_ADDRESS: u32 = 2;
/// The word of a slice that holds the number of bits to skip, from 0 to 7.
pub const SLICE_OFFSET: u32 = 3;
/// The word of a slice that holds the term that keeps its bytes alive.
pub const SLICE_OWNER: u32 = 4;
/// The number of words after a slice's header.
pub const SLICE_PAYLOAD: u32 = 4;

/// The word of a buffer that holds the address of its storage.
pub const BUFFER_STORAGE: u32 = 2;
/// The word of a buffer that holds the size of the one slice that may be appended to in place.
pub const BUFFER_APPENDS_AT: u32 = 3;
/// The word of a buffer's storage that holds how many bytes it has room for.
pub const BUFFER_CAPACITY: u32 = 1;

/// The most bytes in an inline bitstring on a heap. A literal may have more.
pub const INLINE_LIMIT: u32 = 64;
/// The number of readable bytes after a bitstring. Those after a buffer's room can be written too.
pub const SLACK: u32 = 16;

/// The type of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum SegmentType {
    /// `integer`.
    Integer,
    /// `float`.
    Float,
    /// `binary` or `bitstring`, which differ in their unit.
    Bits,
    /// `utf8`.
    Utf8,
    /// `utf16`.
    Utf16,
    /// `utf32`.
    Utf32,
}

/// The byte order of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Endian {
    /// `big`.
    Big,
    /// `little`.
    Little,
    /// `native`, which is little on every supported target.
    Native,
}

/// Everything about a segment but its value and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    /// The type.
    pub ty: SegmentType,
    /// The byte order.
    pub endian: Endian,
    /// Whether an integer is read as two's complement.
    pub signed: bool,
    /// Whether a size follows the value. Integers and floats always have one.
    pub sized: bool,
    /// What the size is multiplied by, from 1 to 256.
    pub unit: u16,
}

impl Segment {
    /// The form in which generated code passes it.
    pub const fn encode(self) -> u32 {
        self.ty as u32
            | (self.endian as u32) << 4
            | (self.signed as u32) << 6
            | (self.sized as u32) << 7
            | (self.unit as u32) << 8
    }

    /// The inverse of [`Segment::encode`].
    #[inline]
    pub const fn decode(code: u32) -> Segment {
        let ty = match code & 0xf {
            0 => SegmentType::Integer,
            1 => SegmentType::Float,
            2 => SegmentType::Bits,
            3 => SegmentType::Utf8,
            4 => SegmentType::Utf16,
            _ => SegmentType::Utf32,
        };
        let endian = match code >> 4 & 3 {
            0 => Endian::Big,
            1 => Endian::Little,
            _ => Endian::Native,
        };
        let (signed, sized) = (code & 1 << 6 != 0, code & 1 << 7 != 0);
        Segment { ty, endian, signed, sized, unit: (code >> 8) as u16 }
    }
}
