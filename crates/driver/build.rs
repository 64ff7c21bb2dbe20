//! Prepares what `src/embedded.rs` includes: the static libraries of the runtime and of OpenSSL,
//! stand-ins for an old glibc, and hashes of the compiler's own sources for the keys of the cache.

#[path = "build/glibc.rs"]
mod glibc;
#[path = "build/libcrypto.rs"]
mod libcrypto;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use erlcast_recipe::{self as recipe, Runtime};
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
    let back_end = ["abi", "target", "frames", "framing", "codegen"];
    let back_end = stamp::sources(&driver, &back_end, |path| !is_table(path));
    stamp::define("BACK_END", back_end);
    stamp::define("DRIVER", stamp::sources(&driver, &["driver"], |_| true));
    let shared = stamp::sources(&driver, &recipe::SHARED_WITH_COMPILER, |_| true);
    stamp::define("RUNTIME_SOURCES", shared);

    let libraries = ["runtime.a", "libcrypto.a", "glibc.a"].map(|name| out.join(name));
    let libraries @ [runtime, crypto, glibc] = &libraries;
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
        copy_if_changed(&glibc::stand_ins(runtime, &out), glibc);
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
         [profile.runtime]\ninherits = \"release\"\ncodegen-units = 1\nlto = true\nopt-level = \"s\"\n\
         [profile.runtime.package.erlcast-runtime]\nopt-level = 2\n[patch.crates-io]\n"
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
    let triple = &variable("TARGET");
    let runtime = Runtime { workspace, triple, profile: "runtime", target_dir };
    let status = runtime.prepare(&mut Command::new(variable("CARGO"))).status();
    if !status.expect("cannot run cargo").success() {
        refuse("the runtime does not build: try `cargo check -p erlcast-runtime`");
    }

    println!("cargo::rerun-if-env-changed={}", recipe::KEEP_SYMBOLS);
    let (built, staged) = (runtime.library(), library.with_extension("staged"));
    let is_stripped = recipe::strip("objcopy", &built, &staged);
    copy_if_changed(if is_stripped { &staged } else { &built }, library);
}

/// An untouched file spares the driver its compilation.
fn copy_if_changed(from: &Path, to: &Path) {
    let bytes = fs::read(from).unwrap_or_else(|why| panic!("cannot read {from:?}: {why}"));
    if fs::read(to).ok().as_ref() != Some(&bytes) {
        fs::write(to, bytes).expect("cannot write to OUT_DIR");
    }
}

fn refuse(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1);
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}
