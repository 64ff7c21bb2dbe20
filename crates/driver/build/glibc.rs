//! What lets a program that is linked here run on an old glibc.
//!
//! A linker binds each name to the newest version that glibc has of it, and the program then needs
//! that glibc. Since glibc keeps its old versions, a program can as well be linked against stand-ins
//! that have only those. They hold no code, and are made here from this machine's libraries.
//! `glibc.c` supplies the few functions that have no old version.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use erlcast_target::{OLDEST_GLIBC, Target};

use super::{variable, watch};

const LIBRARIES: [&str; 4] = ["libpthread.so.0", "libdl.so.2", "libm.so.6", "libc.so.6"];
const SUPPLEMENT: &str = "build/glibc.c";

/// One version of one name that a library defines.
#[derive(Clone, Copy)]
struct Symbol<'a> {
    name: &'a str,
    version: &'a str,
    /// For a variable, its address and size.
    data: Option<(&'a str, &'a str)>,
}

/// An archive of the stand-ins and of `glibc.o`, or an empty file where there are none.
pub(crate) fn stand_ins(runtime: &Path, out: &Path) -> PathBuf {
    watch(Path::new(SUPPLEMENT));
    let work = out.join("glibc");
    _ = fs::remove_dir_all(&work);
    fs::create_dir(&work).expect("cannot write to OUT_DIR");
    let archive = work.join("all.a");
    let is_known =
        matches!(variable("TARGET").parse(), Ok(Target::X86_64Linux | Target::Aarch64Linux));
    if is_known {
        match build(runtime, &work, &archive) {
            Ok(()) => return archive,
            Err(why) => println!("cargo::warning=programs will need this machine's glibc: {why}"),
        }
    }
    fs::write(&archive, []).expect("cannot write to OUT_DIR");
    archive
}

fn build(runtime: &Path, work: &Path, archive: &Path) -> Result<(), String> {
    let mut tools = cc::Build::new();
    tools.opt_level(2).debug(false).warnings(false).inherit_rustflags(false).cargo_metadata(false);
    let compiler = tools.get_compiler();
    let cc = || compiler.to_command();

    let undefined = output(Command::new("nm").arg("--undefined-only").arg(runtime))?;
    let optional = undefined.lines().filter_map(|line| line.trim().strip_prefix("w ")).collect();
    for name in LIBRARIES {
        let real = output(cc().arg(format!("-print-file-name={name}")))?;
        let listing = output(Command::new("readelf").args(["--dyn-syms", "--wide", real.trim()]))?;
        let symbols = oldest_fitting(&listing);
        fs::write(work.join("library.s"), assembly(&symbols))
            .and_then(|()| fs::write(work.join("versions"), versions(&symbols, &optional)))
            .map_err(|why| why.to_string())?;
        let mut link = cc();
        link.args(["-shared", "-nostdlib", "-s", "-o", name, "library.s"]).current_dir(work);
        output(link.arg(format!("-Wl,-soname,{name},--version-script,versions")))?;
    }
    output(cc().args(["-fno-builtin", "-c", SUPPLEMENT, "-o"]).arg(work.join("glibc.o")))?;
    let mut ar = tools.get_archiver();
    output(ar.arg("rcSD").arg(archive).arg("glibc.o").args(LIBRARIES).current_dir(work)).map(drop)
}

/// For each name in what `readelf` lists, the newest version that the oldest glibc has, or else the
/// oldest that there is.
fn oldest_fitting(listing: &str) -> Vec<Symbol<'_>> {
    let mut all: BTreeMap<&str, BTreeMap<Vec<u32>, Symbol>> = BTreeMap::new();
    for symbol in listing.lines().filter_map(Symbol::parse) {
        all.entry(symbol.name).or_default().insert(symbol.numbers(), symbol);
    }
    let chosen = all.into_values().filter_map(|versions| {
        let fitting = versions.values().rfind(|symbol| symbol.fits());
        fitting.or(versions.values().next()).copied()
    });
    chosen.collect()
}

impl<'a> Symbol<'a> {
    /// Reads `57: 000000000009a0c0  40 IFUNC GLOBAL DEFAULT 16 memcpy@@GLIBC_2.14`.
    fn parse(line: &'a str) -> Option<Symbol<'a>> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [_, address, size, kind, .., section, full_name] = words[..] else { return None };
        let (name, version) = full_name.split_once('@')?;
        let version = version.trim_start_matches('@');
        let is_defined = section.parse::<u32>().is_ok();
        if !is_defined || !version.starts_with("GLIBC_2.") || kind == "TLS" {
            return None;
        }
        Some(Symbol { name, version, data: (kind == "OBJECT").then_some((address, size)) })
    }

    fn numbers(self) -> Vec<u32> {
        self.version.split(['_', '.']).filter_map(|part| part.parse().ok()).collect()
    }

    fn fits(self) -> bool {
        self.numbers()[..] <= OLDEST_GLIBC[..]
    }
}

fn assembly(symbols: &[Symbol]) -> String {
    let mut text = String::from(".section .note.GNU-stack,\"\",%progbits\n.text\n");
    // The names of one variable share an address, so that a program's copy of it gets them all.
    let mut variables: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for &Symbol { name, data, .. } in symbols {
        match data {
            Some(place) => variables.entry(place).or_default().push(name),
            None => _ = writeln!(text, ".globl {name}\n.type {name},%function\n{name}: .long 0"),
        }
    }
    text += ".bss\n";
    for ((_, size), names) in variables {
        text += ".balign 16\n";
        for name in names {
            _ = writeln!(text, ".globl {name}\n.type {name},%object\n.size {name},{size}\n{name}:");
        }
        _ = writeln!(text, ".zero {size}");
    }
    text
}

/// The linker's script of versions. A recent name that the runtime can do without gets none, and so
/// is used where it is found.
fn versions(symbols: &[Symbol], optional: &BTreeSet<&str>) -> String {
    let mut by_version: BTreeMap<&str, String> = BTreeMap::new();
    for symbol in symbols.iter().filter(|symbol| symbol.fits() || !optional.contains(symbol.name)) {
        _ = write!(by_version.entry(symbol.version).or_default(), "{}; ", symbol.name);
    }
    // A script cannot be empty.
    let mut script = String::from("UNUSED { };\n");
    for (version, names) in by_version {
        _ = writeln!(script, "{version} {{ global: {names}}};");
    }
    script
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let ended = command.env("LC_ALL", "C").output();
    let ended = ended.map_err(|why| format!("`{program}` does not run: {why}"))?;
    if !ended.status.success() {
        let said = String::from_utf8_lossy(&ended.stderr).replace('\n', " ");
        return Err(format!("`{program}` failed: {said}"));
    }
    Ok(String::from_utf8_lossy(&ended.stdout).into_owned())
}
