//! The instructions that the interpreter runs.
//!
//! They differ from BEAM's in that an instruction never raises: one that fails jumps, in a guard to
//! the next clause and elsewhere to an [`Op::Raise`]. The size of the frame and the handler in
//! force are settled when a function is translated, and are kept in its [`Continuation`]s.

use std::sync::OnceLock;

use erlcast_abi::code::{Raise, frame};
use erlcast_abi::term::{HEADER, SECONDARY_MASK};

use super::interpret;
use super::module::Function;
use super::natives::Linked;
use crate::heap::term::{FunRecord, Term};
use crate::vm::code::{Descriptor, MadeDescriptor, Site};
use crate::vm::native::Step;
use crate::vm::process::Registers;

/// BEAM's limit on each kind of register.
pub(super) const REGISTER_LIMIT: u32 = 1024;
/// The most arguments of a leaf native.
pub(super) const LEAF_ARITY_LIMIT: usize = 7;

const WORD: usize = size_of::<usize>();
const SCRATCH_REGISTERS: u32 = 4;
const FIRST_FLOAT: usize = (REGISTER_LIMIT + SCRATCH_REGISTERS) as usize * WORD;
const _: () = assert!(FIRST_FLOAT + REGISTER_LIMIT as usize * 8 <= Registers::WORDS * WORD);

pub(super) struct Instruction {
    pub(super) op: Op,
    /// How many instructions away it goes on if it fails or jumps, or where its call's handler is.
    pub(super) jump: i32,
}

/// An `x` register or a slot of the frame: its offset in bytes, plus 1 for a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reg(pub(super) u16);

impl Reg {
    pub(super) const fn x(index: u32) -> Reg {
        Reg((index as usize * WORD) as u16)
    }

    pub(super) const fn y(index: u32) -> Reg {
        Reg(((frame::HEADER + index) as usize * WORD + 1) as u16)
    }

    pub(super) fn is_x(self) -> bool {
        self.0 & 1 == 0
    }

    /// A register that no BEAM instruction names, for use within the translation of one.
    pub(super) const fn scratch(index: u32) -> Reg {
        assert!(index < SCRATCH_REGISTERS);
        Reg::x(REGISTER_LIMIT + index)
    }
}

/// A float register: its offset in bytes from the first `x` register.
#[derive(Clone, Copy)]
pub(super) struct FloatReg(pub(super) u16);

impl FloatReg {
    pub(super) fn new(index: u32) -> FloatReg {
        FloatReg((FIRST_FLOAT + index as usize * size_of::<f64>()) as u16)
    }
}

/// A constant term, or a register under the tag of a header, which no term has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Src(pub(super) usize);

impl Src {
    const SHIFT: u32 = 4;

    /// `term` is immediate, or is one of the module's literals.
    pub(super) fn constant(term: Term<'_>) -> Src {
        Src(term.word())
    }

    #[inline]
    pub(super) fn is_register(self) -> bool {
        self.0 & SECONDARY_MASK as usize == HEADER as usize
    }

    /// Its register, which means nothing unless it is one.
    #[inline]
    pub(super) fn register(self) -> Reg {
        Reg((self.0 >> Src::SHIFT) as u16)
    }

    pub(super) fn as_constant<'a>(self) -> Option<Term<'a>> {
        // SAFETY: it is no register, and so one of the module's constants.
        (!self.is_register()).then(|| unsafe { Term::from_word(self.0) })
    }
}

impl From<Reg> for Src {
    fn from(register: Reg) -> Src {
        Src(usize::from(register.0) << Src::SHIFT | HEADER as usize)
    }
}

#[cfg_attr(test, derive(Debug))]
pub(super) enum Op {
    Move {
        from: Reg,
        to: Reg,
    },
    /// Two moves, in order.
    MoveTwo {
        from: [Reg; 2],
        to: [Reg; 2],
    },
    Load {
        constant: Src,
        to: Reg,
    },
    Swap(Reg, Reg),
    Jump,
    /// Jumps by the distance beside the register's word, or fails. The words are in order.
    Select {
        subject: Reg,
        cases: Box<[(usize, i32)]>,
    },
    /// The same for the header of a tuple.
    SelectHeader {
        subject: Reg,
        cases: Box<[(usize, i32)]>,
    },

    /// Makes the frame so many words larger, or starts one.
    Push(u32),
    Pop(u32),
    /// Pops so many words and returns.
    Return(u32),
    /// Writes the header of the frame. The call that follows returns to the instruction after it.
    Link(Box<Continuation>),
    /// A link and a local call in one.
    Call(*const Function, Box<Continuation>),
    /// Pops so many words and enters a local function.
    Enter(*const Function, u32),
    EnterExport(&'static FunRecord),
    /// Enters the fun in the register after so many arguments.
    EnterFun(u8),
    EnterNative(Step),
    /// Enters the NIF that has taken the place of this function, if one has.
    EnterNif(*const Function),
    /// Enters a transferring native that the code calls by name, and that may be traced.
    EnterBuiltIn(&'static Linked),
    /// Calls such a native that is a leaf, on the first registers, and skips the `detour`. Those
    /// instructions call it through its cell, and run in its place while it is traced.
    BuiltIn {
        native: &'static Linked,
        frame_words: u32,
        detour: u8,
    },
    /// Returns to the frame that was just linked, after a yield if one is due.
    Poll,
    Leaf(Box<LeafCall>),
    /// Raises in the frame that was just linked, from so many registers.
    Raise(Raise, u8),
    /// Puts the class, the reason and the opaque trace of an exception in the first registers.
    Caught,
    /// The opaque trace in the pair that stands for BEAM's raw one, or nil for any other term.
    RawTrace {
        from: Reg,
        to: Reg,
    },

    Is {
        subject: Reg,
        test: fn(Term<'_>) -> bool,
    },
    IsWord {
        subject: Reg,
        word: Src,
    },
    IsNotWord {
        subject: Reg,
        word: Src,
    },
    IsAtom(Reg),
    IsInteger(Reg),
    IsCons(Reg),
    IsTuple(Reg),
    HasHeader {
        subject: Reg,
        header: usize,
    },
    IsTagged {
        subject: Reg,
        header: usize,
        tag: usize,
    },
    IsLess(Src, Src),
    IsAtLeast(Src, Src),
    /// Fails unless `=:=` gives this.
    IsExact(Src, Src, bool),
    /// Fails unless `==` gives this.
    IsEqual(Src, Src, bool),

    Add(Src, Src, Reg),
    Subtract(Src, Src, Reg),
    Multiply(Src, Src, Reg),
    Divide(Src, Src, Reg),
    Remainder(Src, Src, Reg),
    And(Src, Src, Reg),
    Or(Src, Src, Reg),
    Xor(Src, Src, Reg),
    ShiftLeft(Src, Src, Reg),
    ShiftRight(Src, Src, Reg),
    /// Fails unless the term is a number within the range of floats.
    ToFloat(Src, FloatReg),
    FromFloat(FloatReg, Reg),
    MoveFloat(FloatReg, FloatReg),
    Float {
        operation: FloatOperation,
        operands: [FloatReg; 2],
        to: FloatReg,
    },

    Uncons {
        cell: Reg,
        head: Reg,
        tail: Reg,
    },
    /// The same, which fails unless it is a cell.
    TryUncons {
        cell: Reg,
        head: Reg,
        tail: Reg,
    },
    /// The word at so many bytes from a tagged pointer.
    Field {
        of: Reg,
        offset: i32,
        to: Reg,
    },
    /// `element/2`.
    Element(Src, Src, Reg),
    Cons(Src, Src, Reg),
    Tuple {
        elements: Box<[Src]>,
        to: Reg,
    },
    /// A copy of a tuple with other elements at some indices from 0.
    UpdateTuple {
        tuple: Reg,
        changes: Box<[(usize, Src)]>,
        to: Reg,
    },
    Fun {
        closure: Box<(&'static FunRecord, Box<[Src]>)>,
        to: Reg,
    },
    MapGet {
        map: Reg,
        key: Src,
        to: Reg,
    },
    /// Sets each key to the value that follows it.
    MapUpdate {
        map: Reg,
        pairs: Box<[Src]>,
        must_exist: bool,
        to: Reg,
    },

    Match(Reg, Match),
    /// Fails unless the term is a bitstring, and makes a context for it.
    StartMatch {
        bits: Reg,
        to: Reg,
    },
    Build {
        segments: Box<Segments>,
        to: Reg,
    },
}

#[derive(Clone, Copy)]
#[cfg_attr(test, derive(Debug))]
pub(super) enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of the first operand.
    Negate,
}

/// A step of a match on the context in a register. One that fails leaves the position as it was.
#[cfg_attr(test, derive(Debug))]
pub(super) enum Match {
    /// At least so many bits are left, and beyond them a multiple of `unit`.
    AtLeast {
        bits: u32,
        unit: u16,
    },
    Exactly(u32),
    /// The next bits, at most 64 and known to be there, are these.
    Bits {
        count: u8,
        value: u64,
    },
    /// The same for any number of bits, which may not be there.
    String(Box<(usize, Box<[u8]>)>),
    /// An unsigned big-endian integer that is known to be there, and to be small.
    Small {
        count: u8,
        to: Reg,
    },
    /// A field of an encoded segment, whose size is in its units or is the atom `all`.
    Field {
        segment: u32,
        size: Src,
        to: Reg,
    },
    Skip {
        unit: u16,
        size: Src,
    },
    Character {
        segment: u32,
        to: Reg,
    },
    /// What is left, without passing over it.
    Rest(Reg),
    GetPosition(Reg),
    SetPosition(Reg),
}

/// What [`Helper::BitsBuild`](erlcast_abi::helpers::Helper::BitsBuild) takes.
#[derive(Default)]
pub(super) struct Segments {
    pub(super) codes: Vec<[u8; 4]>,
    pub(super) operands: Vec<Src>,
}

/// A call of a C function `term (Process *, term...)` that gives the non-value when it fails.
pub(super) struct LeafCall {
    pub(super) function: usize,
    pub(super) arguments: [Src; LEAF_ARITY_LIMIT],
    pub(super) arity: u8,
    /// The size of the caller's frame, which the function must not see.
    pub(super) frame_words: u32,
    pub(super) to: Reg,
}

/// The descriptor of a frame that is in one call.
#[repr(C)]
pub(super) struct Continuation {
    descriptor: MadeDescriptor,
    /// The second word of the frame's header.
    pub(super) indices: usize,
    /// Where it goes on after a return, and after an exception if it has a handler.
    pub(super) next: *const Instruction,
    pub(super) handler: *const Instruction,
    function: *const Function,
    /// The operand of the last `line` before the call, and the call's offset in its function.
    location: u32,
    offset: u32,
    site: OnceLock<Site>,
}

impl Continuation {
    /// Its instructions are filled in once they have their places.
    pub(super) fn new(
        function: &Function,
        slots: u32,
        has_handler: bool,
        (location, offset): (u32, u32),
    ) -> Box<Continuation> {
        let handler = if has_handler { Descriptor::RAISED } else { 0 };
        Box::new(Continuation {
            descriptor: MadeDescriptor::new(&interpret::CONTINUATION, slots, 0),
            indices: frame::indices(Descriptor::RETURNED, handler) as usize,
            next: std::ptr::null(),
            handler: std::ptr::null(),
            function,
            location,
            offset,
            site: OnceLock::new(),
        })
    }

    /// The continuation that `descriptor` is, if it describes a frame of bytecode.
    #[inline]
    pub(super) fn of<'a>(descriptor: Descriptor) -> Option<&'a Continuation> {
        // SAFETY: only a continuation starts with such a descriptor, and it outlasts its frames.
        let continuation = || unsafe { &*(descriptor.address() as *const Continuation) };
        descriptor.behaves_as(&interpret::CONTINUATION).then(continuation)
    }

    pub(super) fn function(&self) -> &Function {
        // SAFETY: it lies in the body of that function.
        unsafe { &*self.function }
    }

    pub(super) fn site(&self) -> Site {
        *self.site.get_or_init(|| self.function().site(self.location, self.offset))
    }
}
