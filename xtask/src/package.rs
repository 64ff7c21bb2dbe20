//! Checking that each library crate works from its package, where the repository is out of reach.
//!
//! Cargo's own verification would build the compiler and the runtime once more. This unpacks the
//! packages side by side and only checks them, which finds a missing file or version as surely.

use std::fs;
use std::process::Command;

use crate::setup;
use crate::shell::{Result, about, cargo, list, output, run, target_folder, workspace, write};

pub(crate) fn check() -> Result {
    setup::llvm()?;
    let target = target_folder()?;
    let (packages, unpacked) = (target.join("package"), target.join("unpacked"));
    for folder in [&packages, &unpacked].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(folder).map_err(about(folder))?;
    }
    let mut package = cargo("package");
    package.args(["--quiet", "--workspace", "--exclude", "xtask", "--exclude", "erlcast-fuzz"]);
    run(package.args(["--no-verify", "--allow-dirty"]))?;

    fs::create_dir_all(&unpacked).map_err(about(&unpacked))?;
    for archive in
        list(&packages)?.iter().filter(|it| it.extension().is_some_and(|it| it == "crate"))
    {
        // With `-m` the files are new, so that Cargo takes no result of an earlier run.
        run(Command::new("tar").arg("-xmzf").arg(archive).current_dir(&unpacked))?;
    }
    let mut patches = String::new();
    for folder in list(&unpacked)? {
        let folder = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = folder.trim_end_matches(concat!("-", env!("CARGO_PKG_VERSION")));
        patches += &format!("{name} = {{ path = \"{folder}\" }}\n");
    }
    // The same versions and profile as in the repository let Cargo reuse the dependencies.
    let manifest = unpacked.join("Cargo.toml");
    let own = fs::read_to_string(workspace().join("Cargo.toml")).map_err(about(workspace()))?;
    let profiles = own.find("[profile.").map_or("", |start| &own[start..]);
    let members = "[workspace]\nmembers = [\"erlcast-*\"]\nresolver = \"3\"";
    write(&manifest, format!("{members}\n[patch.crates-io]\n{patches}{profiles}"))?;
    fs::copy(workspace().join("Cargo.lock"), unpacked.join("Cargo.lock"))
        .map_err(about(&unpacked))?;

    let in_packages = |command: &str| {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.arg(command).arg("--manifest-path").arg(&manifest).env("CARGO_TARGET_DIR", &target);
        // As under Clippy, the driver's build script then leaves out the runtime's library.
        cargo.env("CLIPPY_ARGS", "");
        cargo
    };
    run(in_packages("check").arg("--workspace"))?;

    let bare = ["--package", "erlcast", "--no-default-features"];
    run(in_packages("check").args(bare))?;
    let tree =
        output(in_packages("tree").args(bare).args(["--edges", "normal", "--prefix", "none"]))?;
    let is_heavy =
        |line: &&str| ["inkwell ", "clap ", "lsp-"].iter().any(|it| line.starts_with(it));
    match tree.lines().find(is_heavy) {
        Some(heavy) => Err(format!("without its features, erlcast still depends on {heavy}")),
        None => Ok(()),
    }
}
