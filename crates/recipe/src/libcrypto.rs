//! Builds OpenSSL's libcrypto from the sources in the crate `openssl-src`.
//!
//! That crate's own recipe takes no options, and also builds libssl. Ours leaves out what OTP's
//! `crypto` does not call, and whatever would read a file or load a module from the host.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use erlcast_target::{System, Target};

use crate::{keeps_symbols, strip};

const OPTIONS: &str = "\
    --prefix=/ --openssldir=/nonexistent --libdir=lib \
    no-shared no-module no-dso no-engine no-autoload-config no-apps no-docs no-tests no-makedepend \
    no-atexit no-autoalginit no-autoerrinit no-err no-filenames no-deprecated no-stdio \
    no-ui-console no-async no-secure-memory no-thread-pool \
    no-tls no-dtls no-quic no-sock no-http no-comp no-multiblock no-cmp no-cms no-ct no-ocsp \
    no-rfc3779 no-srp no-ts \
    no-argon2 no-aria no-camellia no-cast no-idea no-mdc2 no-ocb no-scrypt no-seed no-siphash \
    no-siv no-sm2 no-whirlpool";

/// The programs that build it for one target.
#[derive(Debug)]
pub struct Tools {
    /// The C compiler.
    pub cc: OsString,
    /// Its flags, with those for optimisation and for a section for each function.
    pub cflags: OsString,
    /// What makes an archive.
    pub ar: OsString,
    /// What gives that an index.
    pub ranlib: OsString,
    /// What strips it.
    pub objcopy: OsString,
    /// `MAKEFLAGS`, which say how many jobs may run.
    pub make_flags: OsString,
}

/// The static library for `target`. Since it takes minutes to build, it is kept in `target_dir`,
/// under a hash of what it is made from.
pub fn library(target: Target, tools: &Tools, target_dir: &Path) -> Result<PathBuf, String> {
    let mut configure = configure(target, tools);
    let recipe = (openssl_src::version(), format!("{configure:?}"), keeps_symbols());
    let key = erlcast_stamp::hash(recipe);
    let folder = target_dir.join(target.triple()).join(format!("openssl-{key:016x}"));
    let unwritable = |why| format!("cannot write to `{}`: {why}", folder.display());
    fs::create_dir_all(&folder).map_err(unwritable)?;
    let lock = File::create(folder.join("lock")).map_err(unwritable)?;
    // Without locks, two builds at once may spoil each other's, and must be run again.
    _ = lock.lock();

    let (library, work) = (folder.join("libcrypto.a"), folder.join("work"));
    if library.is_file() {
        return Ok(library);
    }
    _ = fs::remove_dir_all(&work);
    fs::create_dir(&work).map_err(unwritable)?;
    run(&mut configure, &work)?;
    run(make(tools).arg("build_generated"), &work)?;
    run(make(tools).arg("libcrypto.a"), &work)?;
    let (built, stripped) = (work.join("libcrypto.a"), work.join("stripped.a"));
    // In COFF and Mach-O, a linker tells the pieces of an object apart by its inner names.
    let is_stripped = target.is_linux() && strip(&tools.objcopy, &built, &stripped);
    let finished = if is_stripped { stripped } else { built };
    fs::rename(finished, &library).map_err(unwritable)?;
    _ = fs::remove_dir_all(&work);
    Ok(library)
}

fn configure(target: Target, tools: &Tools) -> Command {
    let platform = match target.system() {
        System::MacOs => "darwin64-arm64",
        System::MinGw => "mingw64",
        _ => target.processor().facts().openssl,
    };
    let mut configure = Command::new("perl");
    configure.arg(openssl_src::source_dir().join("Configure")).arg(platform);
    configure.args(OPTIONS.split(' '));
    // Faster code for P-224, P-384 and P-521, which needs integers of 128 bits.
    if target.word().bytes() == 8 {
        configure.arg("enable-ec_nistp_64_gcc_128");
    } else {
        // Locks in the place of atomics of 64 bits, for which Clang would call libatomic.
        configure.arg("-DBROKEN_CLANG_ATOMICS");
    }
    configure.env("CC", &tools.cc).env("CFLAGS", &tools.cflags);
    configure.env("AR", &tools.ar).env("RANLIB", &tools.ranlib);
    configure.env_remove("CROSS_COMPILE");
    configure
}

fn make(tools: &Tools) -> Command {
    let mut make = Command::new("make");
    make.arg("--silent").env("MAKEFLAGS", &tools.make_flags);
    // The library records when it was built, and builds should not differ.
    make.env("SOURCE_DATE_EPOCH", "1");
    make
}

fn run(command: &mut Command, folder: &Path) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    // In a build script, standard output is Cargo's, for instructions.
    match command.current_dir(folder).stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("OpenSSL does not build: `{program}` ended with {status}")),
        Err(why) => Err(format!("building OpenSSL needs `{program}`, which does not run: {why}")),
    }
}
