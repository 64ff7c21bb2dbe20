//! Prepares what `src/embedded.rs` includes: the static libraries of the runtime and of OpenSSL,
//! and hashes of the compiler's own sources for the keys of the cache.

#[path = "build/libcrypto.rs"]
mod libcrypto;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use erlcast_stamp as stamp;

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let driver = PathBuf::from(variable("CARGO_MANIFEST_DIR"));

    // A unit's text names the natives that it calls, so their table does not affect its object.
    // Nor do the rules for arguments.
    let is_table = |path: &Path| {
        ["natives", "natives.rs", "launch.rs"]
            .iter()
            .any(|name| path.starts_with(Path::new("abi/src").join(name)))
    };
    let back_end =
        stamp::sources(&driver, &["abi", "frames", "framing", "codegen"], |path| !is_table(path));
    stamp::define("BACK_END", back_end);
    stamp::define("DRIVER", stamp::sources(&driver, &["driver"], |_| true));

    let libraries @ [runtime, crypto] = &["runtime.a", "libcrypto.a"].map(|name| out.join(name));
    if is_linting() {
        for library in libraries {
            fs::write(library, []).expect("cannot write to OUT_DIR");
        }
    } else {
        let target_dir = runtime_target_dir(&out);
        // Much of the runtime's build is one long step, which leaves processors for OpenSSL's.
        std::thread::scope(|scope| {
            scope.spawn(|| copy_if_changed(&libcrypto::library(&target_dir), crypto));
            build_runtime(&runtime_workspace(&driver, &out), &target_dir, runtime);
        });
    }
    let bytes = libraries.each_ref().map(|path| fs::read(path).expect("cannot read from OUT_DIR"));
    stamp::define("RUNTIME", stamp::hash(bytes));
}

/// Whether Clippy runs this build. Cargo gives such a build an `OUT_DIR` of its own, so what is
/// left out here never reaches an executable. `cargo check` shares its folder with `cargo build`.
fn is_linting() -> bool {
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    env::var_os("CLIPPY_ARGS").is_some()
}

/// The workspace to build the runtime in: the repository's, or for a published crate one in `out`
/// that depends on the runtime of the same version.
fn runtime_workspace(driver: &Path, out: &Path) -> PathBuf {
    if let Some(crates) = stamp::crates_folder(driver) {
        let workspace = crates.parent().expect("the crates lie in the workspace");
        watch(&crates.join("runtime/src"));
        watch(&crates.join("runtime/Cargo.toml"));
        watch(&crates.join("runtime/build.rs"));
        watch(&workspace.join("Cargo.toml"));
        return workspace.to_owned();
    }

    let version = variable("CARGO_PKG_VERSION");
    let mut manifest = format!(
        "[package]\nname = \"runtime\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
         [dependencies]\nerlcast-runtime = \"={version}\"\n\
         [profile.runtime]\ninherits = \"release\"\ncodegen-units = 1\nlto = true\nopt-level = \"s\"\n[patch.crates-io]\n"
    );
    // `cargo package` and `cargo vendor` put the crates side by side, where no registry has them.
    for name in ["erlcast-runtime", "erlcast-abi"] {
        let folders =
            [format!("{name}-{version}"), name.into()].map(|it| driver.with_file_name(it));
        if let Some(folder) = folders.iter().find(|folder| folder.join("Cargo.toml").is_file()) {
            manifest += &format!("{name} = {{ path = {folder:?} }}\n");
        }
    }
    let workspace = out.join("workspace");
    fs::create_dir_all(&workspace)
        .and_then(|()| fs::write(workspace.join("Cargo.toml"), manifest))
        .and_then(|()| fs::write(workspace.join("lib.rs"), ""))
        .expect("cannot write to OUT_DIR");
    workspace
}

/// Where to build the runtime. It is the same under every profile and feature of the compiler, so
/// the workspace names one folder for them all.
fn runtime_target_dir(out: &Path) -> PathBuf {
    println!("cargo::rerun-if-env-changed=ERLCAST_RUNTIME_TARGET_DIR");
    env::var_os("ERLCAST_RUNTIME_TARGET_DIR").map_or_else(|| out.join("runtime"), PathBuf::from)
}

fn build_runtime(workspace: &Path, target_dir: &Path, library: &Path) {
    let target = variable("TARGET");
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .current_dir(workspace)
        .args(["rustc", "--package", "erlcast-runtime", "--lib", "--crate-type", "staticlib"])
        .args(["--profile", "runtime", "--target", &target, "--target-dir"])
        .arg(target_dir)
        // For size alone, LLVM would call even the small parts of `Vec` and of the locks.
        .args(["--", "-Cllvm-args=-inline-threshold=120"])
        // A build folder shared with the outer Cargo would be locked by it.
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        // Flags meant for the compiler, such as those for coverage, stay out of users' programs.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        // Built programs carry their own PCRE2, whatever this machine has installed.
        .env("PCRE2_SYS_STATIC", "1")
        .env_remove("CARGO_INCREMENTAL")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    let status = cargo.status().expect("cannot run cargo");
    if !status.success() {
        println!("cargo::error=the runtime does not build: try `cargo check -p erlcast-runtime`");
        std::process::exit(1);
    }

    let name =
        if target.ends_with("msvc") { "erlcast_runtime.lib" } else { "liberlcast_runtime.a" };
    let built = target_dir.join(&target).join("runtime").join(name);
    let staged = library.with_extension("staged");
    copy_if_changed(if strip(&built, &staged) { &staged } else { &built }, library);
}

/// An untouched file spares the driver its compilation.
fn copy_if_changed(from: &Path, to: &Path) {
    let bytes = fs::read(from).unwrap_or_else(|why| panic!("cannot read {from:?}: {why}"));
    if fs::read(to).ok().as_ref() != Some(&bytes) {
        fs::write(to, bytes).expect("cannot write to OUT_DIR");
    }
}

/// Copies a library without the debug sections and bitcode of Rust's standard library, which are
/// most of its size. The names of its inner functions would be a tenth of a small program, so they
/// stay only for whoever sets `ERLCAST_RUNTIME_SYMBOLS`. Returns whether binutils could.
fn strip(from: &Path, to: &Path) -> bool {
    println!("cargo::rerun-if-env-changed=ERLCAST_RUNTIME_SYMBOLS");
    Command::new("objcopy")
        .args(env::var_os("ERLCAST_RUNTIME_SYMBOLS").is_none().then_some("--discard-all"))
        .args(["--enable-deterministic-archives", "--strip-debug"])
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .args([from, to])
        .output()
        .is_ok_and(|output| output.status.success())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}
