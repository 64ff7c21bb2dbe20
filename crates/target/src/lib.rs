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
    /// `x86_64-pc-windows-gnu`.
    X86_64WindowsGnu,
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
    /// Windows, for Microsoft's tools.
    Windows,
    /// Windows, where a program has the start-up code of MinGW-w64 and loads the system's C library.
    MinGw,
}

/// The oldest version of glibc that programs run on, which is that of Debian 10 and RHEL 8.
pub const OLDEST_GLIBC: [u32; 2] = [2, 28];

/// The oldest version of macOS that programs run on, as its triple has it.
pub const OLDEST_MACOS: &str = "14.0";

/// A row for each target, in the order of the variants.
const TABLE: [(Target, &str, Processor, System); 10] = {
    use Processor::{Aarch64, Armv7, I686, X86_64};
    use System::{Glibc, MacOs, MinGw, Musl, Windows};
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
        (Target::X86_64WindowsGnu, "x86_64-pc-windows-gnu", X86_64, MinGw),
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

    /// Its name for Erlang code, in `system_architecture` and `platform_define`.
    pub fn architecture(self) -> &'static str {
        match self {
            // OTP's name, and so the one that projects look for, has `darwin` in it.
            Target::Arm64MacOs => "aarch64-apple-darwin",
            _ => self.triple(),
        }
    }

    /// The target of Rust's that its runtime is built for.
    pub fn rust_triple(self) -> &'static str {
        match self {
            Target::Arm64MacOs => "aarch64-apple-darwin",
            // Unlike `gnu`, this needs no part of GCC, has the system's own thread-local storage,
            // and lets a linker drop the functions that a program does not call.
            Target::X86_64WindowsGnu => "x86_64-pc-windows-gnullvm",
            _ => self.triple(),
        }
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

    /// Whether its system is Linux. Its objects are then ELF.
    pub fn is_linux(self) -> bool {
        matches!(self.system(), System::Glibc | System::Musl)
    }

    /// Whether its system is Windows. Its objects are then COFF.
    pub fn is_windows(self) -> bool {
        matches!(self.system(), System::Windows | System::MinGw)
    }

    /// Whether the runtime can be built for it, so that it gives executables and not only objects.
    pub fn has_runtime(self) -> bool {
        self.system() != System::Windows
    }

    /// What the name of an executable ends in.
    pub fn executable_suffix(self) -> &'static str {
        if self.is_windows() { ".exe" } else { "" }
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
