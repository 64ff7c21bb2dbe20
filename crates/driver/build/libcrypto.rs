//! Finds or builds OpenSSL's libcrypto for the compiler's own machine.

use std::env;
use std::path::{Path, PathBuf};

use erlcast_recipe::libcrypto::{self, Tools};
use erlcast_target::Target;

use super::{refuse, variable, watch};

/// The static library. A build of it is kept in `target_dir`, which all profiles share.
pub(crate) fn library(target_dir: &Path) -> PathBuf {
    if let Some(given) = given_library() {
        watch(&given);
        return given;
    }
    let target = variable("TARGET").parse::<Target>().ok();
    let Some(target) = target.filter(|target| target.has_runtime()) else {
        refuse("cannot build OpenSSL for this target: set OPENSSL_NO_VENDOR and OPENSSL_DIR");
    };
    libcrypto::library(target, &tools(), target_dir).unwrap_or_else(|why| refuse(&why))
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

fn tools() -> Tools {
    let mut build = cc::Build::new();
    // It is the same under every profile. The crate adds the flags for sections and for the target.
    build.opt_level(2).debug(false).warnings(false).inherit_rustflags(false).cargo_metadata(false);
    // What is hot is in assembly, so padding the rest would only make programs larger.
    for flag in ["-falign-functions=1", "-falign-jumps=1", "-fno-semantic-interposition"] {
        build.flag_if_supported(flag);
    }
    let compiler = build.get_compiler();
    Tools {
        cc: compiler.path().into(),
        cflags: compiler.cflags_env(),
        ar: build.get_archiver().get_program().into(),
        ranlib: build.get_ranlib().get_program().into(),
        objcopy: "objcopy".into(),
        // With these it takes its share of Cargo's jobs.
        make_flags: env::var_os("CARGO_MAKEFLAGS").unwrap_or_default(),
    }
}
