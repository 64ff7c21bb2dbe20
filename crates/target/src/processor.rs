//! The processors, and what each tool calls them.

use std::fmt;

use erlcast_abi::Word;

/// A kind of processor. All are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Processor {
    /// x86-64.
    X86_64,
    /// x86 with SSE2.
    I686,
    /// 64-bit Arm.
    Aarch64,
    /// 32-bit Arm with hardware floats.
    Armv7,
}

/// What is known of a processor.
#[derive(Debug)]
#[non_exhaustive]
pub struct Facts {
    /// What a triple may start with. The first is its name.
    pub spellings: &'static [&'static str],
    /// The size of its word.
    pub word: Word,
    /// An instruction that does nothing.
    pub nop: &'static [u8],
    /// The oldest model that programs run on, and its further features, for LLVM.
    pub llvm: [&'static str; 2],
    /// Its name and the same model, for Zig's C compiler.
    pub zig: [&'static str; 2],
    /// OpenSSL's name for Linux on it.
    pub openssl: &'static str,
    /// `e_machine` in an ELF file.
    pub elf_machine: u16,
    /// Where glibc's dynamic loader is.
    pub loader: &'static str,
    /// The program of qemu-user that emulates it.
    pub emulator: &'static str,
    /// Debian's name for it, and the folder in which Debian's glibc for cross-compiling lies.
    pub debian: [&'static str; 2],
}

impl Processor {
    /// Every processor.
    pub const ALL: [Processor; 4] =
        [Processor::X86_64, Processor::I686, Processor::Aarch64, Processor::Armv7];

    pub(crate) fn host() -> Option<Processor> {
        match std::env::consts::ARCH {
            "x86_64" => Some(Processor::X86_64),
            "x86" => Some(Processor::I686),
            "aarch64" => Some(Processor::Aarch64),
            "arm" => Some(Processor::Armv7),
            _ => None,
        }
    }

    /// Its row of the table.
    pub fn facts(self) -> &'static Facts {
        match self {
            Processor::X86_64 => &Facts {
                spellings: &["x86_64", "amd64"],
                word: Word::Bits64,
                nop: &[0x90],
                llvm: ["x86-64", ""],
                zig: ["x86_64", "baseline"],
                openssl: "linux-x86_64",
                elf_machine: 62,
                loader: "/lib64/ld-linux-x86-64.so.2",
                emulator: "qemu-x86_64",
                debian: ["amd64", "/usr/x86_64-linux-gnu"],
            },
            Processor::I686 => &Facts {
                spellings: &["i686", "i386", "x86"],
                word: Word::Bits32,
                nop: &[0x90],
                llvm: ["pentium4", ""],
                zig: ["x86", "pentium4"],
                openssl: "linux-x86",
                elf_machine: 3,
                loader: "/lib/ld-linux.so.2",
                emulator: "qemu-i386",
                debian: ["i386", "/usr/i686-linux-gnu"],
            },
            Processor::Aarch64 => &Facts {
                spellings: &["aarch64", "arm64"],
                word: Word::Bits64,
                nop: &[0x1f, 0x20, 0x03, 0xd5],
                llvm: ["generic", ""],
                zig: ["aarch64", "baseline"],
                openssl: "linux-aarch64",
                elf_machine: 183,
                loader: "/lib/ld-linux-aarch64.so.1",
                emulator: "qemu-aarch64",
                debian: ["arm64", "/usr/aarch64-linux-gnu"],
            },
            // Plain `arm` is version 6 to Rust, where this code would not run.
            Processor::Armv7 => &Facts {
                spellings: &["armv7", "armv7a", "armv7l"],
                word: Word::Bits32,
                nop: &[0x00, 0xf0, 0x20, 0xe3],
                llvm: ["generic", "+v7,+vfp3d16"],
                zig: ["arm", "generic+v7a+vfp3-d32+thumb2-neon"],
                openssl: "linux-armv4",
                elf_machine: 40,
                loader: "/lib/ld-linux-armhf.so.3",
                emulator: "qemu-arm",
                debian: ["armhf", "/usr/arm-linux-gnueabihf"],
            },
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.facts().spellings[0])
    }
}
