//! The runtime's functions that generated code calls and that are not natives.

/// A C function whose parameters and result are words, but for the float of [`Helper::ToFloat`].
/// `p` is the process, whose frame, heap top and reductions are up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// `(p, top, words)`: returns the address of `words` free words in a further chunk. It reads no
    /// register from `p`. The caller takes [`SLICE`](crate::process::SLICE) off its reductions, so
    /// that its next safepoint stops, and gets them back there.
    GrowHeap,
    /// `(p, site)`: raises for a handler in the same function. After 0 the process must suspend.
    Catch,
    /// `(p, cell)`: records that the tail of an old cell is about to change. It reads no register
    /// from `p`.
    Remember,
    /// `(a, b)`: 1 if `a =:= b`, and otherwise 0.
    Equal,
    /// `(a, b)`: 1 if `a == b`, and otherwise 0.
    EqualLoosely,
    /// `(a, b)`: below, at or above 0, in term order.
    Compare,
    /// `(p, n)`: the integer for a signed word.
    BoxInt,
    /// `(number)`: its value as a float, which is not finite if there is none.
    ToFloat,
    /// `(map, key)`: the value, or the non-value.
    MapGet,
    /// `(p, map, count, exact, operands)`: sets `count` keys. `operands` has each key and then its
    /// value, and `exact` a byte for each key: 1 for `:=`, 0 for `=>`. It may fail.
    MapUpdate,
    /// `(p, map, key, value)`: the same for one key under `=>`.
    MapPut,
    /// `(p, map, key, value)`: the same for one key under `:=`.
    MapReplace,
    /// `(p, bits, position, size, segment)`: the integer or float there, or the non-value.
    BitsRead,
    /// `(bits, position, segment)`: the character encoded there, or the non-value.
    BitsReadUtf,
    /// `(p, count, segments, operands)`: builds a bitstring from `count` encoded segments, each a
    /// `u32`. `operands` has each value and, if the segment is sized, its size. It may fail.
    BitsBuild,
    /// `(cell, bytes, length)`: decodes a literal that has no static form, stores it in `cell`
    /// and returns it.
    Literal,
}

impl Helper {
    /// The name that the runtime exports it under.
    pub const fn symbol(self) -> &'static str {
        match self {
            Helper::GrowHeap => "erlcast_grow_heap",
            Helper::Catch => "erlcast_catch",
            Helper::Remember => "erlcast_remember",
            Helper::Equal => "erlcast_equal",
            Helper::EqualLoosely => "erlcast_equal_loosely",
            Helper::Compare => "erlcast_compare",
            Helper::BoxInt => "erlcast_box_int",
            Helper::ToFloat => "erlcast_to_float",
            Helper::MapGet => "erlcast_map_get",
            Helper::MapUpdate => "erlcast_map_update",
            Helper::MapPut => "erlcast_map_put",
            Helper::MapReplace => "erlcast_map_replace",
            Helper::BitsRead => "erlcast_bits_read",
            Helper::BitsReadUtf => "erlcast_bits_read_utf",
            Helper::BitsBuild => "erlcast_bits_build",
            Helper::Literal => "erlcast_literal",
        }
    }
}

/// Generated code through which a transfer reaches the runtime.
///
/// A stub stores every register in the process and calls a C function `code (Process *)`. If that
/// returns null the process suspends. Otherwise the stub loads the registers again and transfers
/// to the code. Its operand travels in the place of the resume index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// Runs the transferring native whose C function is the operand.
    Native,
    /// Raises at the site that is the operand.
    Raise,
    /// Stops at the entry of the function whose descriptor is the operand, and makes room for its
    /// frame.
    PreemptEntry,
    /// Stops before a return, with as many live registers as the operand says.
    PreemptReturn,
    /// Calls what follows the operand's number of arguments, and has no native code that takes them.
    DivertedCall,
    /// Resumes a frame whose descriptor the runtime has made: a bottom frame, or one of bytecode.
    Resume,
}

impl Stub {
    /// Every stub.
    pub const ALL: [Stub; 6] = [
        Stub::Native,
        Stub::Raise,
        Stub::PreemptEntry,
        Stub::PreemptReturn,
        Stub::DivertedCall,
        Stub::Resume,
    ];

    /// The name of the stub.
    pub const fn symbol(self) -> &'static str {
        match self {
            Stub::Native => "erlcast.native",
            Stub::Raise => "erlcast.raise",
            Stub::PreemptEntry => "erlcast.preempt_entry",
            Stub::PreemptReturn => "erlcast.preempt_return",
            Stub::DivertedCall => "erlcast.diverted_call",
            Stub::Resume => "erlcast.resume",
        }
    }

    /// The name of the C function that it calls, unless that is the operand.
    pub const fn handler(self) -> Option<&'static str> {
        match self {
            Stub::Native => None,
            Stub::Raise => Some("erlcast_raise"),
            Stub::PreemptEntry => Some("erlcast_preempt_entry"),
            Stub::PreemptReturn => Some("erlcast_preempt_return"),
            Stub::DivertedCall => Some("erlcast_diverted_call"),
            Stub::Resume => Some("erlcast_resume"),
        }
    }
}
