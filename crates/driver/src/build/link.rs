//! Linking through the system's C compiler.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fmt, fs};

use erlcast_project::system::{entries, programs};

use super::recent::Object;
use crate::{Error, embedded};

/// A position-dependent executable needs no relocations, and each shared library that is left out
/// saves a tenth of a millisecond, so the program starts about as fast as an empty one in C.
const FLAGS: &[&str] = &[
    "-no-pie",
    "-static-libgcc",
    "-Wl,-O0,--gc-sections,--as-needed,-z,noexecstack",
    "-lm",
    "-lpthread",
    "-ldl",
    "-lrt",
    "-lutil",
];

/// The tables are a twentieth of a small program.
const WITHOUT_UNWIND_TABLES: &str =
    "SECTIONS { /DISCARD/ : { *(.eh_frame .gcc_except_table*) } } INSERT AFTER .text;";

/// The programs that turn objects into an executable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linker {
    cc: PathBuf,
    ld: Option<PathBuf>,
    /// When the C library's archive was changed, if it is to be linked in. An update of the library
    /// then reaches the next build, though the cache has the executable.
    static_libc: Option<SystemTime>,
    pub(super) keeps_debug_info: bool,
    /// The functions of the runtime that shared libraries may call.
    pub(super) exported: Vec<String>,
}

impl Linker {
    /// Looks for a C compiler on the `PATH`, and for lld or mold, which are faster than its own
    /// linker.
    pub fn find() -> Result<Linker, Error> {
        let on_path = |name| programs(name).find_map(|path| std::path::absolute(path).ok());
        let cc = ["cc", "gcc", "clang"].into_iter().find_map(on_path).ok_or_else(|| {
            Error::Setup(
                "no C compiler (`cc`) is on the PATH, and erlcast links through one.\n\
                 Install it with `apt install gcc libc6-dev` or `dnf install gcc`."
                    .into(),
            )
        })?;
        let ld = ["ld.lld", "ld.lld-22", "mold"].into_iter().find_map(on_path).or_else(|| {
            let versions = entries(Path::new("/usr/lib")).into_iter().rev();
            let versions = versions.filter(|name| name.starts_with("llvm-"));
            let llds = versions.map(|name| Path::new("/usr/lib").join(name).join("bin/ld.lld"));
            llds.into_iter().find(|path| path.is_file())
        });
        Ok(Linker { cc, ld, static_libc: None, keeps_debug_info: false, exported: Vec::new() })
    }

    /// Fails if the C compiler lacks the C library's files for linking.
    pub fn check(&self) -> Result<(), Error> {
        self.library_file("crt1.o", "glibc-devel").map(drop)
    }

    /// The same, for executables that need no shared library.
    pub(super) fn with_static_libc(self) -> Result<Linker, Error> {
        let archive = self.library_file("libc.a", "glibc-static")?;
        let changed = archive.metadata().and_then(|it| it.modified());
        Ok(Linker { static_libc: Some(changed.map_err(Error::io("read", &archive))?), ..self })
    }

    /// The same, for programs in which shared libraries find the functions with these names.
    pub(super) fn exporting(&self, exported: Vec<String>) -> Linker {
        Linker { exported, ..self.clone() }
    }

    /// Where the C compiler finds a file of the C library, which Fedora has in `package`.
    fn library_file(&self, name: &str, package: &str) -> Result<PathBuf, Error> {
        let answer = self.cc().arg(format!("-print-file-name={name}")).output();
        let answer = answer.map_err(Error::io("run", &self.cc))?.stdout;
        // It gives the bare name of a file that it cannot find.
        let path = PathBuf::from(String::from_utf8_lossy(&answer).trim());
        path.is_absolute().then_some(path).ok_or_else(|| {
            Error::Setup(format!(
                "`{}` cannot find the C library's `{name}`.\n\
                 Install it with `apt install libc6-dev` or `dnf install {package}`.",
                self.cc.display()
            ))
        })
    }

    pub(super) fn cc(&self) -> Command {
        Command::new(&self.cc)
    }

    /// A panic ends an executable where it happens, so only a debugger and a NIF's threads unwind
    /// through the runtime. The start files of a static one refer to the tables, and only lld takes
    /// the script.
    fn drops_unwind_tables(&self) -> bool {
        let is_lld = self.ld.as_ref().is_some_and(|ld| !ld.ends_with("mold"));
        is_lld && !self.keeps_debug_info && self.exported.is_empty() && self.static_libc.is_none()
    }

    /// Links `objects` with the runtime, using the empty folder `scratch`. The command line holds
    /// only fixed names, so neither the source nor the place of the cache affects it.
    pub(super) fn link(&self, objects: &[Object], scratch: &Path) -> Result<Vec<u8>, Error> {
        let mut cc = self.cc();
        cc.args(["-o", "program"]).args(write_inputs(objects, scratch)?);
        cc.args(self.static_libc.map(|_| "-static")).args(FLAGS);
        cc.args((!self.keeps_debug_info).then_some("-Wl,--strip-debug"));
        if !self.exported.is_empty() {
            let list = scratch.join("exported");
            let text = format!("{{ {}; }};\n", self.exported.join("; "));
            fs::write(&list, text).map_err(Error::io("write", &list))?;
            cc.arg("-Wl,--dynamic-list=exported");
            // The list alone does not bring them out of the runtime's archive.
            cc.args(self.exported.iter().map(|name| format!("-Wl,--undefined={name}")));
        }
        if self.drops_unwind_tables() {
            let script = scratch.join("script");
            fs::write(&script, WITHOUT_UNWIND_TABLES).map_err(Error::io("write", &script))?;
            cc.arg("-Wl,-T,script");
        }
        #[cfg(unix)]
        if let Some(ld) = &self.ld {
            // Unlike `-fuse-ld`, this works with a linker of any name and a compiler of any age.
            let link = scratch.join("ld");
            std::os::unix::fs::symlink(ld, &link).map_err(Error::io("write", &link))?;
            cc.arg("-B./");
        }
        run(&mut cc, scratch).map_err(|failure| self.check().err().unwrap_or(failure))?;
        let program = scratch.join("program");
        fs::read(&program).map_err(Error::io("read", &program))
    }
}

impl fmt::Display for Linker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.ld {
            Some(ld) => write!(f, "{} with {}", self.cc.display(), ld.display()),
            None => write!(f, "{} (lld or mold would be faster)", self.cc.display()),
        }
    }
}

/// Writes `objects` and the runtime into `scratch`, and gives the arguments that name them.
pub(super) fn write_inputs(objects: &[Object], scratch: &Path) -> Result<Vec<&'static str>, Error> {
    let (units, runtime) = (scratch.join("units.a"), scratch.join("runtime.a"));
    let written = std::thread::scope(|scope| {
        let other = scope.spawn(|| fs::write(&runtime, embedded::RUNTIME));
        (write_archive(&units, objects), other.join().expect("writing does not panic"))
    });
    written.0.map_err(Error::io("write", &units))?;
    written.1.map_err(Error::io("write", &runtime))?;
    let mut inputs = vec!["-Wl,--whole-archive", "units.a", "-Wl,--no-whole-archive", "runtime.a"];
    if calls_crypto(objects) {
        let library = scratch.join("libcrypto.a");
        fs::write(&library, embedded::LIBCRYPTO).map_err(Error::io("write", &library))?;
        inputs.push("libcrypto.a");
    }
    Ok(inputs)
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
