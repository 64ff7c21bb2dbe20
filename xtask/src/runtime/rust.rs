//! A Rust that has the standard library for a target.

use std::io;
use std::path::Path;
use std::process::Command;

use erlcast_target::Target;

use crate::setup::{conda_create, own_folder};
use crate::shell::{Result, read, run};

/// conda-forge has the library's sources for this version, and the library itself for few targets.
const VERSION: &str = "1.95.0";

/// Cargo, before its command. Where rustup cannot add the target, it builds the library from source.
pub(super) fn cargo_for(target: Target) -> Result<Command> {
    let usual = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    if has_library(target) {
        return Ok(usual);
    }
    let own = own_folder(&format!("rust-{VERSION}")).ok_or("there is no home folder")?;
    // It is there only if rustup has failed before.
    if !own.join("lib/rustlib/src/rust/library").is_dir() {
        let mut rustup = Command::new("rustup");
        rustup.args(["target", "add", target.rust_triple()]).stdout(io::stderr());
        if run(&mut rustup).is_ok() && has_library(target) {
            return Ok(usual);
        }
        install_with_sources(&own, target)?;
    }
    let mut cargo = Command::new(own.join("bin/cargo"));
    cargo.env("RUSTC", own.join("bin/rustc")).env("RUSTC_BOOTSTRAP", "1");
    // It has the libraries of the Rust that runs xtask, which this one must not load.
    cargo.env_remove("LD_LIBRARY_PATH").arg("-Zbuild-std=std,panic_unwind");
    Ok(cargo)
}

fn has_library(target: Target) -> bool {
    let folder = read("rustc", &["--print", "target-libdir", "--target", target.rust_triple()]);
    folder.is_some_and(|folder| Path::new(&folder).is_dir())
}

fn install_with_sources(prefix: &Path, target: Target) -> Result {
    let host = Target::host().ok_or("this machine is not a target")?;
    let mut create = conda_create(prefix).ok_or_else(|| {
        format!(
            "`rustup target add {}` failed, and there is no micromamba, mamba or conda to \
             install Rust's sources with",
            target.rust_triple()
        )
    })?;
    eprintln!(
        "Installing Rust {VERSION} with its sources from conda-forge into {}",
        prefix.display()
    );
    let packages = ["rust", "rust-src", &format!("rust-std-{host}")];
    // Its dependencies are another C compiler.
    run(create.arg("--no-deps").args(packages.map(|name| format!("{name}={VERSION}"))))
}
