//! Builds OpenSSL's libcrypto from the sources in the crate `openssl-src`.
//!
//! That crate's own recipe takes no options, and also builds libssl. Ours leaves out what OTP's
//! `crypto` does not call, and whatever would read a file or load a module from the host.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{stamp, strip, variable, watch};

const OPTIONS: &str = "\
    --prefix=/ --openssldir=/nonexistent --libdir=lib \
    no-shared no-module no-dso no-engine no-autoload-config no-apps no-docs no-tests no-makedepend \
    no-atexit no-autoalginit no-autoerrinit no-err no-filenames no-deprecated no-stdio \
    no-ui-console no-async no-secure-memory no-thread-pool \
    no-tls no-dtls no-quic no-sock no-http no-comp no-multiblock no-cmp no-cms no-ct no-ocsp \
    no-rfc3779 no-srp no-ts \
    no-argon2 no-aria no-camellia no-cast no-idea no-mdc2 no-ocb no-scrypt no-seed no-siphash \
    no-siv no-sm2 no-whirlpool";

/// The static library for the target. Since it takes minutes to build, it is kept in `target_dir`,
/// which all profiles share, under a hash of what it is made from.
pub(crate) fn library(target_dir: &Path) -> PathBuf {
    if let Some(given) = given_library() {
        watch(&given);
        return given;
    }
    let mut configure = configure();
    let key = stamp::hash((openssl_src::version(), format!("{configure:?}")));
    let folder = target_dir.join(variable("TARGET")).join(format!("openssl-{key:016x}"));
    fs::create_dir_all(&folder).expect("cannot make a folder for OpenSSL");
    let lock = File::create(folder.join("lock")).expect("cannot write to OpenSSL's folder");
    // Without locks, two builds at once may spoil each other's, and must be run again.
    _ = lock.lock();

    let (library, work) = (folder.join("libcrypto.a"), folder.join("work"));
    if library.is_file() {
        return library;
    }
    _ = fs::remove_dir_all(&work);
    fs::create_dir(&work).expect("cannot write to OpenSSL's folder");
    run(&mut configure, &work);
    run(make().arg("build_generated"), &work);
    run(make().arg("libcrypto.a"), &work);
    let (built, stripped) = (work.join("libcrypto.a"), work.join("stripped.a"));
    let finished = if strip(&built, &stripped) { stripped } else { built };
    fs::rename(finished, &library).expect("cannot write to OpenSSL's folder");
    _ = fs::remove_dir_all(&work);
    library
}

/// The library that the variables of the crate `openssl-sys` name, if they ask for one.
fn given_library() -> Option<PathBuf> {
    let setting = |name: &str| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var_os(name)
    };
    if setting("OPENSSL_STATIC").is_some_and(|value| value == "0") {
        refuse("programs link OpenSSL statically: unset OPENSSL_STATIC, or set it to 1");
    }
    if setting("OPENSSL_NO_VENDOR").is_none_or(|value| value == "0") {
        return None;
    }
    let mut folders: Vec<PathBuf> =
        setting("OPENSSL_LIB_DIR").into_iter().map(Into::into).collect();
    if let Some(root) = setting("OPENSSL_DIR") {
        folders.extend(["lib64", "lib"].map(|name| Path::new(&root).join(name)));
    }
    let found = folders.iter().map(|folder| folder.join("libcrypto.a")).find(|path| path.is_file());
    if found.is_none() {
        refuse("with OPENSSL_NO_VENDOR, OPENSSL_LIB_DIR or OPENSSL_DIR/lib must have libcrypto.a");
    }
    found
}

fn configure() -> Command {
    let mut tools = cc::Build::new();
    // It is the same under every profile. The crate adds the flags for sections and for the target.
    tools.opt_level(2).debug(false).warnings(false).inherit_rustflags(false).cargo_metadata(false);
    let compiler = tools.get_compiler();

    let mut configure = Command::new("perl");
    configure.arg(openssl_src::source_dir().join("Configure")).arg(platform());
    configure.args(OPTIONS.split(' '));
    // Faster code for P-224, P-384 and P-521, which needs integers of 128 bits.
    if variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64" {
        configure.arg("enable-ec_nistp_64_gcc_128");
    }
    configure.env("CC", compiler.path()).env("CFLAGS", compiler.cflags_env());
    configure.env("AR", tools.get_archiver().get_program());
    configure.env("RANLIB", tools.get_ranlib().get_program());
    configure.env_remove("CROSS_COMPILE");
    configure
}

/// OpenSSL's name for the target.
fn platform() -> &'static str {
    let [system, processor, environment] =
        ["OS", "ARCH", "ENV"].map(|part| variable(&format!("CARGO_CFG_TARGET_{part}")));
    match (system.as_str(), processor.as_str(), environment.as_str()) {
        ("linux", "x86_64", _) => "linux-x86_64",
        ("linux", "x86", _) => "linux-x86",
        ("linux", "aarch64", _) => "linux-aarch64",
        ("linux", "arm", _) => "linux-armv4",
        ("macos", "x86_64", _) => "darwin64-x86_64",
        ("macos", "aarch64", _) => "darwin64-arm64",
        ("windows", "x86_64", "gnu") => "mingw64",
        ("windows", "x86", "gnu") => "mingw",
        _ => refuse("cannot build OpenSSL for this target: set OPENSSL_NO_VENDOR and OPENSSL_DIR"),
    }
}

fn make() -> Command {
    let mut make = Command::new("make");
    // With these it takes its share of Cargo's jobs.
    make.env("MAKEFLAGS", env::var_os("CARGO_MAKEFLAGS").unwrap_or_default());
    // The library records when it was built, and builds should not differ.
    make.env("SOURCE_DATE_EPOCH", "1");
    make
}

fn run(command: &mut Command, folder: &Path) {
    let program = command.get_program().display().to_string();
    // Standard output is Cargo's, for instructions.
    match command.current_dir(folder).stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => {}
        Ok(status) => refuse(&format!("OpenSSL does not build: `{program}` ended with {status}")),
        Err(why) => {
            refuse(&format!("building OpenSSL needs `{program}`, which does not run: {why}"))
        }
    }
}

fn refuse(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1);
}
