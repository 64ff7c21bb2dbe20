//! How to generate code.

use std::fmt;
use std::str::FromStr;

use erlcast_abi::Word;

use crate::Target;

/// Everything besides a unit that its code depends on. All objects of a program need the same
/// target, transfers and `debug`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// The machine that runs the code.
    pub target: Target,
    /// How control moves between functions.
    pub transfers: Transfers,
    /// How hard LLVM works.
    pub opt_level: OptLevel,
    /// Whether the code may be loaded at any address. Otherwise it needs `-no-pie`, and an atom
    /// is an immediate operand.
    pub position_independent: bool,
    /// Whether the code keeps its state where a debugger finds it, and has DWARF for the
    /// [`Sources`](crate::Sources) that are given.
    pub debug: bool,
}

impl Options {
    /// The defaults for `target`.
    pub fn new(target: Target) -> Options {
        let transfers = match target.word() {
            Word::Bits64 => Transfers::Registers,
            Word::Bits32 => Transfers::Plain,
        };
        let position_independent = matches!(target, Target::Arm64MacOs | Target::X86_64WindowsGnu);
        Options { target, transfers, opt_level: OptLevel::O2, position_independent, debug: false }
    }
}

/// How hard LLVM works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OptLevel {
    /// As little as it can.
    O0,
    /// For fast code.
    O2,
}

/// The form of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// LLVM's IR as text, after its optimisations.
    Llvm,
    /// Assembly.
    Assembly,
    /// An object file.
    Object,
}

/// How control moves between functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transfers {
    /// `musttail` in the C convention, with all state in the process.
    Plain,
    /// `musttail` under `preserve_none`, with the hot state as parameters. 64-bit targets only.
    Registers,
    /// A return of the next code to a loop.
    Trampoline,
}

impl Transfers {
    /// Every mode.
    pub const ALL: [Transfers; 3] = [Transfers::Plain, Transfers::Registers, Transfers::Trampoline];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Transfers::Plain => "plain",
            Transfers::Registers => "registers",
            Transfers::Trampoline => "trampoline",
        }
    }
}

impl fmt::Display for Transfers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Transfers {
    type Err = String;

    fn from_str(text: &str) -> Result<Transfers, String> {
        choose(text, &Transfers::ALL, Transfers::name)
    }
}

/// The one of `all` whose name is `text`.
fn choose<T: Copy>(text: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    all.iter().copied().find(|&it| name(it) == text).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&it| name(it)).collect();
        format!("expected one of {}", names.join(", "))
    })
}
