//! The machines that erlcast compiles for, as one table. It knows nothing of LLVM or of files.
//!
//! ```
//! use erlcast_target::Target;
//!
//! let target: Target = "aarch64-linux-gnu".parse()?;
//! assert_eq!(target.triple(), "aarch64-unknown-linux-gnu");
//! assert_eq!(target.with_musl(), Some(Target::Aarch64LinuxMusl));
//! # Ok::<(), String>(())
//! ```

#![forbid(unsafe_code)]

mod manifest;
mod processor;
mod spelling;

use std::fmt;

use erlcast_abi::Word;

pub use crate::manifest::Manifest;
pub use crate::processor::{Facts, Processor};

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
    /// `x86_64-unknown-linux-musl`.
    X86_64LinuxMusl,
    /// `aarch64-unknown-linux-musl`.
    Aarch64LinuxMusl,
}

/// An operating system with its C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum System {
    /// Linux, where a program loads glibc of [`OLDEST_GLIBC`] or later.
    Glibc,
    /// Linux, where a program has musl linked in.
    Musl,
    /// macOS.
    MacOs,
    /// Windows, with Microsoft's C library.
    Windows,
}

/// The oldest version of glibc that programs run on, which is that of Debian 10 and RHEL 8.
pub const OLDEST_GLIBC: [u32; 2] = [2, 28];

/// A row for each target, in the order of the variants. The triples of Linux are also Rust's.
const TABLE: [(Target, &str, Processor, System); 9] = {
    use Processor::{Aarch64, Armv7, I686, X86_64};
    use System::{Glibc, MacOs, Musl, Windows};
    [
        (Target::X86_64Linux, "x86_64-unknown-linux-gnu", X86_64, Glibc),
        (Target::X86_64Windows, "x86_64-pc-windows-msvc", X86_64, Windows),
        (Target::I686Linux, "i686-unknown-linux-gnu", I686, Glibc),
        (Target::I686Windows, "i686-pc-windows-msvc", I686, Windows),
        (Target::Aarch64Linux, "aarch64-unknown-linux-gnu", Aarch64, Glibc),
        (Target::Arm64MacOs, "arm64-apple-macosx14.0", Aarch64, MacOs),
        (Target::Armv7Linux, "armv7-unknown-linux-gnueabihf", Armv7, Glibc),
        (Target::X86_64LinuxMusl, "x86_64-unknown-linux-musl", X86_64, Musl),
        (Target::Aarch64LinuxMusl, "aarch64-unknown-linux-musl", Aarch64, Musl),
    ]
};

impl Target {
    /// Every target.
    pub const ALL: [Target; TABLE.len()] = {
        let mut all = [Target::X86_64Linux; TABLE.len()];
        let mut row = 0;
        while row < TABLE.len() {
            assert!(TABLE[row].0 as usize == row);
            all[row] = TABLE[row].0;
            row += 1;
        }
        all
    };

    /// The target that this code runs on, if it is one.
    pub fn host() -> Option<Target> {
        let system = match std::env::consts::OS {
            "linux" if cfg!(target_env = "musl") => System::Musl,
            "linux" => System::Glibc,
            "macos" => System::MacOs,
            "windows" => System::Windows,
            _ => return None,
        };
        Target::of(Processor::host()?, system)
    }

    fn of(processor: Processor, system: System) -> Option<Target> {
        let mut all = Target::ALL.into_iter();
        all.find(|target| target.processor() == processor && target.system() == system)
    }

    /// Its name.
    pub fn triple(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Its processor.
    pub fn processor(self) -> Processor {
        TABLE[self as usize].2
    }

    /// Its system.
    pub fn system(self) -> System {
        TABLE[self as usize].3
    }

    /// The size of its word.
    pub fn word(self) -> Word {
        self.processor().facts().word
    }

    /// Whether its system is Linux. Its objects are then ELF, and the runtime can be built for it.
    pub fn is_linux(self) -> bool {
        matches!(self.system(), System::Glibc | System::Musl)
    }

    /// The target of static executables for the same machines, if there is one.
    pub fn with_musl(self) -> Option<Target> {
        Target::of(self.processor(), System::Musl).filter(|_| self.is_linux())
    }

    /// The target whose objects serve this one. Generated code is the same for either C library.
    pub fn for_objects(self) -> Target {
        match self.system() {
            System::Musl => Target::of(self.processor(), System::Glibc).unwrap_or(self),
            _ => self,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.triple())
    }
}
