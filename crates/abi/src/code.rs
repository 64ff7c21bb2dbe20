//! Frames, and the static data that describes code. Offsets are in words unless they say so.

/// The most bytes of the native stack that generated code takes.
pub const NATIVE_FRAME_LIMIT: usize = 4 << 20;

/// A frame: two header words, the term slots, then the raw slots. Its caller's frame follows it.
pub mod frame {
    /// The address of the function's [descriptor](super::descriptor).
    pub const DESCRIPTOR: u32 = 0;
    /// The resume index, the handler index and the collector's mark.
    pub const INDICES: u32 = 1;
    /// The size of the header.
    pub const HEADER: u32 = 2;

    /// The bits of [`INDICES`] that hold the resume index.
    pub const RESUME_MASK: u32 = (1 << HANDLER_SHIFT) - 1;
    /// How far the handler index is shifted.
    pub const HANDLER_SHIFT: u32 = 18;
    /// The highest handler index.
    pub const HANDLER_MASK: u32 = (1 << 13) - 1;
    /// Set by the collector, and cleared when the frame next makes a call. A marked frame and
    /// all the frames of its callers point only to old terms.
    pub const WATERMARK: u32 = 1 << 31;

    /// The value of [`INDICES`] during a call.
    #[inline]
    pub const fn indices(resume: u32, handler: u32) -> u32 {
        resume | handler << HANDLER_SHIFT
    }
}

/// A function's descriptor, and the tables that follow it in the same object.
///
/// ```text
/// word   code, or under `-g` what follows its first instruction
/// word   address of the origins
/// u32    frame size in words
/// u32    number of `x` registers that the entry reads
/// u32    offset in bytes from the descriptor to the resume table
/// u32    number of sites, or 0 in a descriptor that the runtime has made, which has no tables
/// sites    site 0 names the function itself
/// resumes  for each resume index from 1: u32 site, then a bit for each live term slot, in
///          as many u32 as the frame has slots to cover
/// ```
pub mod descriptor {
    /// The code.
    pub const CODE: u32 = 0;
    /// The address of the [origins](super::origin).
    pub const ORIGINS: u32 = 1;
    /// The number of words before the 32-bit fields.
    pub const WORDS: u32 = 2;
    /// The 32-bit field with the size of the frame.
    pub const FRAME_WORDS: u32 = 0;
    /// The 32-bit field with the number of registers.
    pub const REGISTERS: u32 = 1;
    /// The 32-bit field with the offset of the resume table.
    pub const RESUMES: u32 = 2;
    /// The 32-bit field with the number of sites.
    pub const SITES: u32 = 3;
    /// The number of 32-bit fields before the sites.
    pub const FIELDS: u32 = 4;

    /// The number of `u32` in one row of the resume table.
    #[inline]
    pub const fn resume_row(frame_words: u32) -> u32 {
        1 + (frame_words - super::frame::HEADER).div_ceil(32)
    }
}

/// A function that sites of a descriptor show. Every field is a word.
///
/// Under `-g`, the word before the first origin is the address of a C string with a line for each
/// resume index from 1. A line has `SLOT=NAME` for each term slot that holds a variable then.
pub mod origin {
    /// The module, an atom.
    pub const MODULE: u32 = 0;
    /// The name, an atom.
    pub const NAME: u32 = 1;
    /// The arity, as a plain number.
    pub const ARITY: u32 = 2;
    /// The address of a [line table](super::line_table), or null.
    pub const LINES: u32 = 3;
    /// The size of an origin.
    pub const WORDS: u32 = 4;
}

/// A place in a function that can appear in a stack trace. It has no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Site {
    /// An index into the origin's [line table](line_table), or [`Site::ABSENT`].
    pub location: u32,
    /// How many sites of its descriptor come before it, which leads back to the descriptor. After
    /// [`Site::FARTHEST`] steps, the site there tells how many more.
    pub index: u16,
    /// How many sites earlier the call is that was inlined to bring this one here, or 0.
    pub inlined_at: u16,
    /// An index into the [origins](origin).
    pub origin: u16,
    /// What raising here does.
    pub raise: Raise,
    /// The number of `x` registers that raising here reads.
    pub operands: u8,
}

impl Site {
    /// No location, or in the resume table no site.
    pub const ABSENT: u32 = u32::MAX;
    /// The most sites that one leads back over.
    pub const FARTHEST: u16 = u16::MAX;
    /// The origin of a site that a trace leaves out.
    pub const HIDDEN: u16 = u16::MAX;
}

/// A unit's line table, which lies apart from its code.
pub mod line_table {
    /// The address of the source file's name, in UTF-8 and ended by a zero.
    pub const FILE: u32 = 0;
    /// Where the rows start. Each is a `u32`: the line, or 0 if it is not known.
    pub const ROWS: u32 = 1;
}

/// How an exception is made from the operands of a raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Raise {
    /// A native has recorded it already. No operands.
    Pending,
    /// `erlang:error/1,2,3`.
    Error,
    /// `erlang:exit/1`.
    Exit,
    /// `erlang:throw/1`.
    Throw,
    /// An error whose reason is the tuple of the operands, such as `{badmatch, Value}`.
    Tagged,
    /// `function_clause`, with the operands as the arguments in the trace.
    FunctionClause,
    /// `badarith`. No operands.
    Badarith,
    /// The class, reason and opaque trace that a handler caught, unchanged.
    Again,
}

/// A fun record, which the first payload word of a fun points to. Every field is a word.
///
/// The record of `fun M:F/A` is also that export's *cell*. The runtime turns calls away from its
/// code by changing the callable arity, and never changes the code.
pub mod fun {
    /// The native code, which gets the arguments and then the fun, or null.
    pub const CODE: u32 = 0;
    /// The arity while the native code is the one to run, and otherwise [`DIVERTED`].
    pub const CALLABLE_ARITY: u32 = 1;
    /// The arity.
    pub const ARITY: u32 = 2;
    /// The module, an atom.
    pub const MODULE: u32 = 3;
    /// The name, an atom.
    pub const NAME: u32 = 4;
    /// The [`Kind`].
    pub const KIND: u32 = 5;
    /// The number of values that the fun captures.
    pub const CAPTURED: u32 = 6;
    /// Null, until the runtime puts there what a diverted call runs.
    pub const ENTRY: u32 = 7;
    /// The size of a record.
    pub const WORDS: u32 = 8;

    /// The callable arity that sends every call to the runtime.
    pub const DIVERTED: u32 = 256;

    /// The section that holds the record of each [`Kind::Compiled`] fun, and nothing else.
    pub const SECTION: &str = "erlcast_funs";

    /// Where a fun comes from.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(usize)]
    pub enum Kind {
        /// A local fun of native code.
        Compiled,
        /// `fun M:F/A`.
        External,
        /// A local fun of bytecode, or of code that the program does not have.
        Stamped,
    }
}
