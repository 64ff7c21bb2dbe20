//! Linking a program's objects with the runtime.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use erlcast_target::System;

use super::Request;
use super::recent::Object;
use super::toolchain::{Host, Library, Toolchain};
use crate::Error;

/// The tables are a twentieth of a small program.
const WITHOUT_UNWIND_TABLES: &str =
    "SECTIONS { /DISCARD/ : { *(.eh_frame .gcc_except_table*) } } INSERT AFTER .text;";

/// The programs that turn objects into an executable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linker {
    pub(super) toolchain: Toolchain,
    pub(super) keeps_debug_info: bool,
    /// The functions of the runtime that shared libraries may call.
    pub(super) exported: Vec<String>,
}

impl Linker {
    /// Looks for a C compiler on the `PATH`, and for lld or mold, which are faster than its own
    /// linker.
    pub fn find() -> Result<Linker, Error> {
        let toolchain = Toolchain::Host(Host::find()?);
        Ok(Linker { toolchain, keeps_debug_info: false, exported: Vec::new() })
    }

    pub(super) fn for_request(request: &Request) -> Result<Linker, Error> {
        let target = request.codegen.target;
        if request.library && target.has_runtime() && !target.is_linux() {
            return Err(Error::Input(format!("`--lib` is only for Linux, and not for {target}")));
        }
        let toolchain = Toolchain::find(target, request.static_libc)?;
        Ok(Linker { toolchain, keeps_debug_info: request.codegen.debug, exported: Vec::new() })
    }

    /// Fails if the C compiler lacks the C library's files for linking.
    pub fn check(&self) -> Result<(), Error> {
        self.toolchain.check()
    }

    /// The same, for programs in which shared libraries find the functions with these names.
    pub(super) fn exporting(&self, exported: Vec<String>) -> Linker {
        Linker { exported, ..self.clone() }
    }

    /// A panic ends an executable where it happens, so only a debugger and a NIF's threads unwind
    /// through the runtime.
    fn drops_unwind_tables(&self) -> bool {
        let is_unwound = self.keeps_debug_info || !self.exported.is_empty();
        !is_unwound && self.toolchain.can_drop_unwind_tables()
    }

    /// Links `objects` with the runtime, using the empty folder `scratch`. The command line holds
    /// only fixed names, so neither the source nor the place of the cache affects it.
    pub(super) fn link(&self, objects: &[Object], scratch: &Path) -> Result<Vec<u8>, Error> {
        self.link_with(Vec::new(), objects, scratch)
    }

    /// The same, with what `script` adds to the layout.
    pub(super) fn link_by_script(
        &self,
        objects: &[Object],
        script: &str,
        scratch: &Path,
    ) -> Result<Vec<u8>, Error> {
        let path = scratch.join("layout");
        fs::write(&path, script).map_err(Error::io("write", &path))?;
        self.link_with(vec!["--script=layout".into()], objects, scratch)
    }

    fn link_with(
        &self,
        mut arguments: Vec<String>,
        objects: &[Object],
        scratch: &Path,
    ) -> Result<Vec<u8>, Error> {
        arguments.extend(self.write_inputs(objects, scratch)?);
        if !self.keeps_debug_info {
            arguments.push("-S".into());
        }
        if !self.exported.is_empty() {
            let list = scratch.join("exported");
            let text = format!("{{ {}; }};\n", self.exported.join("; "));
            fs::write(&list, text).map_err(Error::io("write", &list))?;
            arguments.push("--dynamic-list=exported".into());
            // The list alone does not bring them out of the runtime's archive.
            arguments.extend(self.exported.iter().map(|name| format!("--undefined={name}")));
        }
        if self.drops_unwind_tables() {
            let script = scratch.join("script");
            fs::write(&script, WITHOUT_UNWIND_TABLES).map_err(Error::io("write", &script))?;
            arguments.push("--script=script".into());
        }
        let mut command =
            self.toolchain.executable(&arguments, !self.exported.is_empty(), scratch)?;
        let name = if self.toolchain.system() == System::MinGw { "program.exe" } else { "program" };
        command.args(["-o", name]);
        run(&mut command, scratch).map_err(|failure| self.check().err().unwrap_or(failure))?;
        let program = scratch.join(name);
        fs::read(&program).map_err(Error::io("read", &program))
    }

    /// Writes `objects` and the runtime into `scratch`, and gives the arguments that name them to `ld`.
    pub(super) fn write_inputs(
        &self,
        objects: &[Object],
        scratch: &Path,
    ) -> Result<Vec<String>, Error> {
        let units = scratch.join("units.a");
        let written = std::thread::scope(|scope| {
            let other = scope.spawn(|| self.toolchain.place(Library::Runtime, scratch));
            (write_archive(&units, objects), other.join().expect("writing does not panic"))
        });
        written.0.map_err(Error::io("write", &units))?;
        written.1?;
        let mut inputs = match self.toolchain.system() {
            System::MacOs => vec!["-force_load", "units.a"],
            _ => vec!["--whole-archive", "units.a", "--no-whole-archive"],
        };
        inputs.push(Library::Runtime.name());
        // The linker for COFF wants a definition even for what only dropped code refers to.
        if self.toolchain.system() == System::MinGw || calls_crypto(objects) {
            self.toolchain.place(Library::Crypto, scratch)?;
            inputs.push(Library::Crypto.name());
        }
        Ok(inputs.into_iter().map(String::from).collect())
    }
}

impl fmt::Display for Linker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.toolchain.fmt(f)
    }
}

/// Whether an object has the symbol of a native of `crypto`. In other programs, the linker drops
/// the parts of the runtime that call OpenSSL, and with them their undefined symbols.
fn calls_crypto(objects: &[Object]) -> bool {
    let part_of_symbol = memchr::memmem::Finder::new(".crypto:");
    objects.iter().any(|object| part_of_symbol.find(object).is_some())
}

/// Runs a step of a link in `scratch`.
pub(super) fn run(command: &mut Command, scratch: &Path) -> Result<(), Error> {
    let program = PathBuf::from(command.get_program());
    command.current_dir(scratch).env("TMPDIR", scratch).env("LC_ALL", "C");
    let output = command.output().map_err(Error::io("run", &program))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        // lld maps its output into memory, and so meets a full disk as SIGBUS.
        if said.contains("Bus error") {
            let why = "the linker was ended by SIGBUS, as it is when the disk is full";
            return Err(Error::io("write to", scratch)(io::Error::new(
                ErrorKind::StorageFull,
                why,
            )));
        }
        return Err(Error::Link(format!("{said}`{}`: {}", program.display(), output.status)));
    }
    Ok(())
}

/// Writes an `ar` archive without an index, which a linker reads much faster than thousands of files.
fn write_archive(path: &Path, objects: &[Object]) -> io::Result<()> {
    let mut archive =
        ar::Builder::new(io::BufWriter::with_capacity(1 << 18, fs::File::create(path)?));
    for (number, object) in objects.iter().enumerate() {
        // The slash ends a name in the GNU format, which every linker here reads.
        let mut header = ar::Header::new(format!("{number}.o/").into(), object.len() as u64);
        header.set_mode(0o644);
        archive.append(&header, &**object)?;
    }
    archive.into_inner()?.flush()
}
