//! Prepares what `src/embedded.rs` includes: the runtime's static library, the Erlang modules
//! that ship with it, and hashes of the compiler's own sources for the keys of the cache.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let driver = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let crates = driver.parent().expect("the driver lies among the other crates");
    let workspace = crates.parent().expect("the crates lie in the workspace");

    let back_end = ["abi", "frames", "codegen"];
    let front_end = ["abi", "term", "syntax", "sema", "ir", "lower", "opt", "driver"];
    for name in back_end.iter().chain(&front_end) {
        watch(&crates.join(name).join("src"));
    }
    watch(&crates.join("runtime"));
    watch(&workspace.join("Cargo.toml"));

    // A unit's text names the natives that it calls, so their table does not affect its object.
    let is_table = |path: &Path| path.iter().any(|part| part == "natives" || part == "natives.rs");
    constant("BACK_END", hash_sources(crates, &back_end, |path| !is_table(path)));
    constant("FRONT_END", hash_sources(crates, &front_end, |_| true));
    list_shipped(&crates.join("runtime/erlang"), &out.join("shipped.rs"));

    let library = out.join("runtime.a");
    if env::var_os("CARGO_FEATURE_CODEGEN").is_some() && !is_linting() {
        build_runtime(workspace, &runtime_target_dir(&out), &library);
    } else {
        fs::write(&library, []).expect("cannot write to OUT_DIR");
    }
    constant("RUNTIME", hash(fs::read(&library).expect("cannot read the runtime's library")));
}

/// Whether Clippy runs this build. Cargo gives such a build an `OUT_DIR` of its own, so what is
/// left out here never reaches an executable. `cargo check` shares its folder with `cargo build`.
fn is_linting() -> bool {
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    env::var_os("CLIPPY_ARGS").is_some()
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
        // A build folder shared with the outer Cargo would be locked by it.
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        // Flags meant for the compiler, such as those for coverage, stay out of users' programs.
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        // Built programs carry their own PCRE2, whatever this machine has installed.
        .env("PCRE2_SYS_STATIC", "1")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    let status = cargo.status().expect("cannot run cargo");
    if !status.success() {
        println!("cargo::error=the runtime does not build: try `cargo check -p erlcast-runtime`");
        std::process::exit(1);
    }

    let name =
        if target.ends_with("msvc") { "erlcast_runtime.lib" } else { "liberlcast_runtime.a" };
    let built = target_dir.join(&target).join("runtime").join(name);
    let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let is_current =
        fs::metadata(library).is_ok_and(|it| it.len() > 0) && modified(library) > modified(&built);
    if !is_current {
        let staged = library.with_extension("staged");
        if !strip(&built, &staged) {
            fs::copy(&built, &staged).expect("cannot copy the runtime's library");
        }
        fs::rename(&staged, library).expect("cannot write to OUT_DIR");
    }
}

/// Copies a library without the debug sections and bitcode of Rust's standard library, which are
/// most of its size. Returns whether binutils could.
fn strip(from: &Path, to: &Path) -> bool {
    Command::new("objcopy")
        .args(["--enable-deterministic-archives", "--strip-debug"])
        .args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"])
        .args([from, to])
        .output()
        .is_ok_and(|output| output.status.success())
}

/// Writes an expression for the name and text of each Erlang file in `folder`.
fn list_shipped(folder: &Path, to: &Path) {
    let mut list = String::from("&[\n");
    for path in files(folder) {
        if path.extension().is_some_and(|it| it == "erl" || it == "hrl") {
            let name = path.file_name().expect("a listed file has a name");
            writeln!(list, "({name:?}, include_bytes!({path:?})),").expect("strings take any text");
        }
    }
    fs::write(to, list + "]").expect("cannot write to OUT_DIR");
}

/// Hashes the code of some crates, without their tests and comment lines.
fn hash_sources(crates: &Path, names: &[&str], wanted: impl Fn(&Path) -> bool) -> u64 {
    let mut hasher = DefaultHasher::new();
    for path in names.iter().flat_map(|name| files(&crates.join(name).join("src"))) {
        let relative = path.strip_prefix(crates).expect("the file was found there");
        let is_test = relative.iter().any(|part| part == "tests" || part == "tests.rs");
        if !is_test && wanted(relative) {
            let bytes = fs::read(&path).expect("cannot read a source file");
            let text = String::from_utf8_lossy(&bytes);
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            code.for_each(|line| line.hash(&mut hasher));
        }
    }
    hasher.finish()
}

/// The files in and below `folder`, sorted.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn constant(name: &str, hash: u64) {
    println!("cargo::rustc-env=ERLCAST_{name}_HASH={hash:016x}");
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}
