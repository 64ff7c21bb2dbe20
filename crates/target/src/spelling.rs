//! Reading a triple as Rust, LLVM, GCC or Zig writes it.

use std::str::FromStr;

use crate::{Processor, System, Target};

/// A vendor says nothing about the machine, and may be left out.
const VENDORS: [&str; 6] = ["unknown", "pc", "apple", "alpine", "redhat", "w64"];

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        let names = || Target::ALL.map(Target::triple).join(", ");
        parse(text).ok_or_else(|| format!("expected one of {}", names()))
    }
}

fn parse(text: &str) -> Option<Target> {
    let (first, rest) = text.split_once('-')?;
    let is_named = |processor: &Processor| processor.facts().spellings.contains(&first);
    let processor = Processor::ALL.into_iter().find(is_named)?;
    let rest = match rest.split_once('-') {
        Some((vendor, rest)) if VENDORS.contains(&vendor) => rest,
        _ => rest,
    };
    let system = match (rest, processor) {
        ("linux-gnueabihf", Processor::Armv7) => System::Glibc,
        (_, Processor::Armv7) => return None,
        ("linux-gnu", _) => System::Glibc,
        ("linux" | "linux-musl", _) if text.contains("-alpine-") => System::Musl,
        ("linux", _) => System::Glibc,
        ("linux-musl", _) => System::Musl,
        ("windows-msvc", _) => System::Windows,
        ("windows-gnu" | "windows-gnullvm" | "mingw32", _) => System::MinGw,
        ("darwin" | "macos" | "macosx" | "macosx14.0" | "macosx14.0.0", _) => System::MacOs,
        _ => return None,
    };
    Target::of(processor, system)
}

#[cfg(test)]
mod tests {
    use super::parse;
    use crate::Target;

    #[test]
    fn every_target_is_read_by_its_name() {
        for target in Target::ALL {
            assert_eq!(parse(target.triple()), Some(target));
            assert_eq!(parse(target.rust_triple()), Some(target));
        }
    }

    #[test]
    fn other_tools_spellings_are_read() {
        assert_eq!(parse("x86_64-pc-linux-gnu"), Some(Target::X86_64Linux));
        assert_eq!(parse("x86_64-alpine-linux-musl"), Some(Target::X86_64LinuxMusl));
        assert_eq!(parse("aarch64-linux-musl"), Some(Target::Aarch64LinuxMusl));
        assert_eq!(parse("aarch64-apple-darwin"), Some(Target::Arm64MacOs));
        assert_eq!(parse("x86_64-w64-mingw32"), Some(Target::X86_64WindowsGnu));
        assert_eq!(parse("armv7a-linux-gnueabihf"), Some(Target::Armv7Linux));
    }

    #[test]
    fn a_similar_machine_is_no_target() {
        let near = ["arm-unknown-linux-gnueabihf", "armv7-linux-gnueabi", "x86_64-linux-gnux32"];
        assert_eq!(near.map(parse), [None; 3]);
    }
}
