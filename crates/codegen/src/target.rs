//! The machines that code is generated for.

use std::fmt;
use std::str::FromStr;

use erlcast_abi::Word;

use crate::options::choose;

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

    /// Whether its objects are ELF.
    pub(crate) fn is_linux(self) -> bool {
        self.triple().contains("linux")
    }

    /// An instruction that does nothing.
    pub(crate) fn nop(self) -> &'static [u8] {
        match self {
            Target::Aarch64Linux | Target::Arm64MacOs => &[0x1f, 0x20, 0x03, 0xd5],
            Target::Armv7Linux => &[0x00, 0xf0, 0x20, 0xe3],
            _ => &[0x90],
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

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        choose(text, &Target::ALL, Target::triple)
    }
}
