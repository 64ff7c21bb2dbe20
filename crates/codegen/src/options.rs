//! What to generate code for, and how.

use std::fmt;
use std::str::FromStr;

use erlcast_abi::Word;

/// Everything besides a unit that its code depends on. All objects of a program need the same
/// target and transfers.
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
}

impl Options {
    /// The defaults for `target`.
    pub fn new(target: Target) -> Options {
        let transfers = match target.word() {
            Word::Bits64 => Transfers::Registers,
            Word::Bits32 => Transfers::Plain,
        };
        let position_independent = target == Target::Arm64MacOs;
        Options { target, transfers, opt_level: OptLevel::O2, position_independent }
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

/// A machine and its system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// `x86_64-unknown-linux-gnu`.
    X86_64Linux,
    /// `x86_64-pc-windows-msvc`.
    X86_64Windows,
    /// `i686-unknown-linux-gnu`.
    I686Linux,
    /// `i686-pc-windows-msvc`.
    I686Windows,
    /// `aarch64-unknown-linux-gnu`.
    Aarch64Linux,
    /// `arm64-apple-macosx14.0`.
    Arm64MacOs,
    /// `armv7-unknown-linux-gnueabihf`.
    Armv7Linux,
}

impl Target {
    /// Every target.
    pub const ALL: [Target; 7] = {
        use Target::*;
        [X86_64Linux, X86_64Windows, I686Linux, I686Windows, Aarch64Linux, Arm64MacOs, Armv7Linux]
    };

    /// The target that this code runs on, if it is one.
    pub fn host() -> Option<Target> {
        match (std::env::consts::ARCH, std::env::consts::OS) {
            ("x86_64", "linux") => Some(Target::X86_64Linux),
            ("x86_64", "windows") => Some(Target::X86_64Windows),
            ("x86", "linux") => Some(Target::I686Linux),
            ("x86", "windows") => Some(Target::I686Windows),
            ("aarch64", "linux") => Some(Target::Aarch64Linux),
            ("aarch64", "macos") => Some(Target::Arm64MacOs),
            ("arm", "linux") => Some(Target::Armv7Linux),
            _ => None,
        }
    }

    /// Its name.
    pub fn triple(self) -> &'static str {
        match self {
            Target::X86_64Linux => "x86_64-unknown-linux-gnu",
            Target::X86_64Windows => "x86_64-pc-windows-msvc",
            Target::I686Linux => "i686-unknown-linux-gnu",
            Target::I686Windows => "i686-pc-windows-msvc",
            Target::Aarch64Linux => "aarch64-unknown-linux-gnu",
            Target::Arm64MacOs => "arm64-apple-macosx14.0",
            Target::Armv7Linux => "armv7-unknown-linux-gnueabihf",
        }
    }

    /// The size of its word.
    pub fn word(self) -> Word {
        match self {
            Target::I686Linux | Target::I686Windows | Target::Armv7Linux => Word::Bits32,
            _ => Word::Bits64,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.triple())
    }
}

impl fmt::Display for Transfers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        choose(text, &Target::ALL, Target::triple)
    }
}

impl FromStr for Transfers {
    type Err = String;

    fn from_str(text: &str) -> Result<Transfers, String> {
        choose(text, &Transfers::ALL, Transfers::name)
    }
}

fn choose<T: Copy>(text: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    all.iter().copied().find(|&it| name(it) == text).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|&it| name(it)).collect();
        format!("expected one of {}", names.join(", "))
    })
}
