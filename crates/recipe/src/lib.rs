//! How the runtime and its libcrypto are built. The driver's build script does that for the
//! compiler's own machine, and `cargo xtask runtime` for any other. This crate knows nothing of where
//! their tools come from.

#![forbid(unsafe_code)]

pub mod libcrypto;

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The crates whose code decides whether a runtime fits a compiler.
pub const SHARED_WITH_COMPILER: [&str; 2] = ["abi", "runtime"];

/// The variable that keeps the names of the runtime's inner functions in programs.
pub const KEEP_SYMBOLS: &str = "ERLCAST_RUNTIME_SYMBOLS";

/// One build of the runtime's static library.
#[derive(Clone, Copy, Debug)]
pub struct Runtime<'a> {
    /// The workspace that has the crate.
    pub workspace: &'a Path,
    /// Rust's name for the target.
    pub triple: &'a str,
    /// Cargo's profile.
    pub profile: &'a str,
    /// Where Cargo builds.
    pub target_dir: &'a Path,
}

impl Runtime<'_> {
    /// Makes `cargo` the command that builds it.
    pub fn prepare(self, cargo: &mut Command) -> &mut Command {
        cargo
            .current_dir(self.workspace)
            .args(["rustc", "--package", "erlcast-runtime", "--lib", "--crate-type", "staticlib"])
            .args(["--profile", self.profile, "--target", self.triple, "--target-dir"])
            .arg(self.target_dir)
            // Most of it is cold, so this is about half of LLVM's usual limit.
            .args(["--", "-Cllvm-args=-inline-threshold=120"])
            // A build folder shared with the outer Cargo would be locked by it.
            .env("CARGO_BUILD_BUILD_DIR", self.target_dir)
            // Flags meant for the compiler, such as those for coverage, stay out of users' programs.
            .env("CARGO_ENCODED_RUSTFLAGS", "")
            // Built programs carry their own PCRE2, whatever this machine has installed.
            .env("PCRE2_SYS_STATIC", "1")
            // The runtime starts mimalloc when it needs it, and never asks it for a report.
            .env("MIMALLOC_DEFINES", "MI_PRIM_HAS_PROCESS_ATTACH=1 MI_STATS=0 MI_PROFILE=0")
            .env_remove("CARGO_INCREMENTAL")
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
    }

    /// Where that command leaves it.
    pub fn library(self) -> PathBuf {
        let is_msvc = self.triple.ends_with("msvc");
        let name = if is_msvc { "erlcast_runtime.lib" } else { "liberlcast_runtime.a" };
        self.target_dir.join(self.triple).join(self.profile).join(name)
    }
}

fn keeps_symbols() -> bool {
    env::var_os(KEEP_SYMBOLS).is_some()
}

/// Copies a library without the debug sections and bitcode of Rust's standard library, which are
/// most of its size. The names of its inner functions would be a tenth of a small program, so they
/// stay only for whoever sets [`KEEP_SYMBOLS`]. Returns whether `objcopy` could.
pub fn strip(objcopy: impl AsRef<OsStr>, from: &Path, to: &Path) -> bool {
    Command::new(objcopy)
        .args((!keeps_symbols()).then_some("--discard-all"))
        .args(["--enable-deterministic-archives", "--strip-debug"])
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        // Each object has the name of its compiler, and a program would have them all.
        .arg("--remove-section=.comment")
        .args([from, to])
        .output()
        .is_ok_and(|output| output.status.success())
}
