//! Which linker a target gets, with which runtime and C library.
//!
//! The compiler's own machine has its runtime inside the compiler, and links through the system's C
//! compiler. Any other has an installed [`Runtime`] with all that a link needs, so lld alone will do.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fmt, fs};

use erlcast_project::system::{entries, programs};
use erlcast_target::{OLDEST_MACOS, System, Target};

use super::runtimes::Runtime;
use crate::{Error, embedded};

/// Each shared library that is left out saves a tenth of a millisecond at the start.
const FLAGS: [&str; 4] = ["-O0", "--gc-sections", "--as-needed", "-znoexecstack"];

/// The first scheduler runs on the main thread, which gets the 8 MiB of stack that it has elsewhere.
const WINDOWS_FLAGS: [&str; 6] = [
    "-m",
    "i386pep",
    "--gc-sections",
    "--subsystem=console",
    "--stack=0x800000",
    "--no-insert-timestamp",
];

/// macOS runs nothing on AArch64 that has no signature, but takes one that names nobody.
const MACOS_FLAGS: [&str; 6] =
    ["-flavor", "darwin", "-arch", "arm64", "-dead_strip", "-adhoc_codesign"];

/// A position-dependent executable needs no relocations, so the program starts about as fast as an
/// empty one in C.
const CC_FLAGS: [&str; 2] = ["-no-pie", "-static-libgcc"];

const SYSTEM_LIBRARIES: [&str; 5] = ["-lm", "-lpthread", "-ldl", "-lrt", "-lutil"];

const LLD: [&str; 2] = ["ld.lld", "ld.lld-22"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Toolchain {
    Host(Host),
    Cross { lld: PathBuf, runtime: Runtime },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Host {
    cc: PathBuf,
    /// lld or mold, which are faster than the C compiler's own linker.
    ld: Option<PathBuf>,
    /// When the C library's archive was changed, if it is to be linked in. An update of the library
    /// then reaches the next build, though the cache has the executable.
    static_libc: Option<SystemTime>,
}

/// The libraries that each target has of its own.
#[derive(Clone, Copy)]
pub(super) enum Library {
    Runtime,
    Crypto,
}

impl Toolchain {
    pub(super) fn find(target: Target, is_static: bool) -> Result<Toolchain, Error> {
        if Some(target) == Target::host() && target.is_linux() {
            let host = Host::find()?;
            return Ok(Toolchain::Host(if is_static { host.with_static_libc()? } else { host }));
        }
        if is_static && target.system() == System::Glibc {
            return Err(Error::Input(match target.with_musl() {
                Some(musl) => format!("cannot link statically for {target}: build for {musl}"),
                None => format!("cannot link statically for {target}. Build without `--static`."),
            }));
        }
        if is_static && target.has_runtime() && !target.is_linux() {
            return Err(Error::Input(format!(
                "cannot link statically for {target}, where a program needs only the system's own \
                 libraries as it is. Build without `--static`."
            )));
        }
        let runtime = Runtime::find(target)?;
        let lld = find_linker(&LLD).ok_or_else(|| {
            Error::Setup(format!(
                "linking for {target} needs `ld.lld`, which is not on the PATH.\n\
                 Install it with `apt install lld-22` or `dnf install lld`."
            ))
        })?;
        Ok(Toolchain::Cross { lld, runtime })
    }

    /// Fails if the C compiler lacks the C library's files for linking.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self {
            Toolchain::Host(host) => host.library_file("crt1.o", "glibc-devel").map(drop),
            Toolchain::Cross { .. } => Ok(()),
        }
    }

    fn is_for_linux(&self) -> bool {
        matches!(self.system(), System::Glibc | System::Musl)
    }

    pub(super) fn system(&self) -> System {
        match self {
            Toolchain::Host(_) => System::Glibc,
            Toolchain::Cross { runtime, .. } => runtime.target().system(),
        }
    }

    /// Only lld takes the script for that, and the start files of a static glibc refer to the tables.
    pub(super) fn can_drop_unwind_tables(&self) -> bool {
        let Toolchain::Host(host) = self else { return self.is_for_linux() };
        host.ld.as_ref().is_some_and(|ld| !ld.ends_with("mold")) && host.static_libc.is_none()
    }

    /// Whether its linker takes a script that adds to the usual layout, which mold does not.
    pub(super) fn takes_scripts(&self) -> bool {
        !matches!(self, Toolchain::Host(Host { ld: Some(ld), .. }) if ld.ends_with("mold"))
    }

    /// The archive of the runtime.
    pub(super) fn runtime(&self) -> Result<Cow<'static, [u8]>, Error> {
        let Toolchain::Cross { runtime, .. } = self else { return Ok(embedded::RUNTIME.into()) };
        let path = runtime.file(Library::Runtime.name())?;
        Ok(fs::read(&path).map_err(Error::io("read", &path))?.into())
    }

    /// Puts `library` into `scratch`, under its name.
    pub(super) fn place(&self, library: Library, scratch: &Path) -> Result<(), Error> {
        let path = scratch.join(library.name());
        let bytes = match (self, library) {
            (Toolchain::Host(_), Library::Runtime) => embedded::RUNTIME,
            (Toolchain::Host(_), Library::Crypto) => embedded::LIBCRYPTO,
            (Toolchain::Cross { runtime, .. }, _) => {
                return refer(&path, &runtime.file(library.name())?);
            }
        };
        fs::write(&path, bytes).map_err(Error::io("write", &path))
    }

    /// The command that links an executable in `scratch`. `arguments` are written as for `ld`.
    pub(super) fn executable(
        &self,
        arguments: &[String],
        loads_libraries: bool,
        scratch: &Path,
    ) -> Result<Command, Error> {
        let (lld, runtime) = match self {
            Toolchain::Host(host) => return host.executable(arguments, loads_libraries, scratch),
            Toolchain::Cross { lld, runtime } => (lld, runtime),
        };
        let (manifest, target) = (&runtime.manifest, runtime.target());
        for name in manifest.start.iter().chain(&manifest.libraries) {
            refer(&scratch.join(name), &runtime.file(name)?)?;
        }
        let mut command = Command::new(lld);
        if target.is_linux() {
            command.args(FLAGS).arg("--eh-frame-hdr");
        }
        match target.system() {
            System::MinGw => command.args(WINDOWS_FLAGS),
            System::MacOs => command.args(MACOS_FLAGS).args([
                "-platform_version",
                "macos",
                OLDEST_MACOS,
                OLDEST_MACOS,
            ]),
            // The runtime's `musl/faster.c` has the two functions.
            System::Musl => command.args(["-static", "--wrap=__res_msend_rc", "--wrap=__res_send"]),
            _ => command.args(["--dynamic-linker", target.processor().facts().loader]),
        };
        command.args(&manifest.start).args(arguments).args(&manifest.libraries);
        Ok(command)
    }

    /// The command that links objects into one, from `arguments` for `ld`.
    pub(super) fn partial(&self, arguments: &[String]) -> Command {
        match self {
            Toolchain::Host(host) => {
                let mut cc = Command::new(&host.cc);
                cc.args(["-r", "-nostdlib"]).args(arguments.iter().map(|word| through_cc(word)));
                cc
            }
            Toolchain::Cross { lld, .. } => {
                let mut command = Command::new(lld);
                command.arg("-r").args(arguments);
                command
            }
        }
    }

    /// `objcopy` or `ar`. Those of binutils know only their own machine's objects.
    pub(super) fn utility(&self, name: &str) -> Command {
        let Toolchain::Cross { lld, .. } = self else { return Command::new(name) };
        let name = format!("llvm-{name}");
        let beside = lld.canonicalize().unwrap_or_default().with_file_name(&name);
        Command::new(if beside.is_file() { beside } else { name.into() })
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Toolchain::Host(Host { cc, ld: Some(ld), .. }) => {
                write!(f, "{} with {}", cc.display(), ld.display())
            }
            Toolchain::Host(Host { cc, .. }) => {
                write!(f, "{} (lld or mold would be faster)", cc.display())
            }
            Toolchain::Cross { lld, .. } => write!(f, "{}", lld.display()),
        }
    }
}

impl Library {
    pub(super) fn name(self) -> &'static str {
        match self {
            Library::Runtime => "runtime.a",
            Library::Crypto => "libcrypto.a",
        }
    }
}

impl Host {
    pub(super) fn find() -> Result<Host, Error> {
        let cc = ["cc", "gcc", "clang"].into_iter().find_map(on_path).ok_or_else(|| {
            Error::Setup(
                "no C compiler (`cc`) is on the PATH, and erlcast links through one.\n\
                 Install it with `apt install gcc libc6-dev` or `dnf install gcc`."
                    .into(),
            )
        })?;
        Ok(Host { cc, ld: find_linker(&[LLD[0], LLD[1], "mold"]), static_libc: None })
    }

    fn with_static_libc(self) -> Result<Host, Error> {
        let archive = self.library_file("libc.a", "glibc-static")?;
        let changed = archive.metadata().and_then(|it| it.modified());
        Ok(Host { static_libc: Some(changed.map_err(Error::io("read", &archive))?), ..self })
    }

    /// Where the C compiler finds a file of the C library, which Fedora has in `package`.
    fn library_file(&self, name: &str, package: &str) -> Result<PathBuf, Error> {
        let answer = Command::new(&self.cc).arg(format!("-print-file-name={name}")).output();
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

    fn executable(
        &self,
        arguments: &[String],
        loads_libraries: bool,
        scratch: &Path,
    ) -> Result<Command, Error> {
        let mut cc = Command::new(&self.cc);
        cc.args(CC_FLAGS).args(FLAGS.map(through_cc));
        cc.args(arguments.iter().map(|word| through_cc(word)));
        if self.static_libc.is_none() && !embedded::OLD_GLIBC.is_empty() {
            cc.args(old_glibc(loads_libraries, scratch)?.into_iter().map(through_cc));
        } else {
            cc.args(self.static_libc.map(|_| "-static")).args(SYSTEM_LIBRARIES);
        }
        if let Some(ld) = &self.ld {
            // Unlike `-fuse-ld`, this works with a linker of any name and a compiler of any age.
            refer(&scratch.join("ld"), ld)?;
            cc.arg("-B./");
        }
        Ok(cc)
    }
}

/// Writes the stand-ins that `build/glibc.rs` makes, and gives the arguments that link with them. A
/// linker passes over the real libc then, since it has the same name.
fn old_glibc(loads_libraries: bool, scratch: &Path) -> Result<Vec<&'static str>, Error> {
    let unpack = || {
        let mut archive = ar::Archive::new(embedded::OLD_GLIBC);
        while let Some(mut member) = archive.next_entry().transpose()? {
            let name = String::from_utf8_lossy(member.header().identifier()).into_owned();
            let mut bytes = Vec::new();
            member.read_to_end(&mut bytes)?;
            fs::write(scratch.join(name), bytes)?;
        }
        Ok(())
    };
    unpack().map_err(Error::io("write to", scratch))?;
    let dlsym = if loads_libraries { "libdl.so.2" } else { "--wrap=dlsym" };
    // Threads have moved into libc. Where they have not, the loader must meet their library first.
    let moved = ["--no-as-needed", "libpthread.so.0", dlsym, "--as-needed"];
    Ok([&["glibc.o", "--wrap=__libc_start_main"][..], &moved, &["libm.so.6", "libc.so.6"]].concat())
}

fn through_cc(word: &str) -> String {
    if word.starts_with('-') { format!("-Wl,{word}") } else { word.into() }
}

fn on_path(name: &str) -> Option<PathBuf> {
    programs(name).find_map(|path| std::path::absolute(path).ok())
}

/// The first of `names` on the `PATH`, or else an lld where Debian keeps it.
fn find_linker(names: &[&str]) -> Option<PathBuf> {
    names.iter().copied().find_map(on_path).or_else(|| {
        let versions = entries(Path::new("/usr/lib")).into_iter().rev();
        let versions = versions.filter(|name| name.starts_with("llvm-"));
        let llds = versions.map(|name| Path::new("/usr/lib").join(name).join("bin/ld.lld"));
        llds.into_iter().find(|path| path.is_file())
    })
}

/// Makes `link` another name of `file`.
fn refer(link: &Path, file: &Path) -> Result<(), Error> {
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(file, link);
    #[cfg(not(unix))]
    let made = fs::copy(file, link).map(drop);
    made.map_err(Error::io("write", link))
}
