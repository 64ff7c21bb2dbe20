//! What generated code and the runtime must agree on: tags, layouts, symbol names and the table
//! of natives. Each is defined here once, in words of the target, whose size may differ from the
//! host's. This crate knows nothing of any other.
//!
//! ```
//! use erlcast_abi::{Word, natives, term};
//!
//! assert_eq!(term::small(Word::Bits32, 5), Some(20));
//! assert_eq!(term::small(Word::Bits32, 1 << 40), None);
//! assert!(natives::find("erlang", "+", 2).is_some_and(|plus| plus.is_leaf()));
//! ```

#![forbid(unsafe_code)]

pub mod archive;
pub mod bits;
pub mod code;
pub mod helpers;
pub mod kernel;
pub mod launch;
pub mod natives;
pub mod process;
pub mod program;
pub mod symbols;
pub mod term;

/// The size of a machine word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    /// Four bytes.
    Bits32,
    /// Eight bytes.
    Bits64,
}

impl Word {
    /// The word of the machine that this code was compiled for.
    pub const HOST: Word = if usize::BITS == 64 { Word::Bits64 } else { Word::Bits32 };

    /// The size in bytes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Word::Bits32 => 4,
            Word::Bits64 => 8,
        }
    }

    /// The size in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// The number of words that a float takes.
    pub const fn float_words(self) -> u32 {
        8 / self.bytes()
    }
}
