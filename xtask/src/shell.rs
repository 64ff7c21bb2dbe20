//! Running other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) type Result<T = ()> = std::result::Result<T, String>;

/// The folder of the workspace.
pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// Where Cargo builds.
pub(crate) fn target_folder() -> Result<PathBuf> {
    let xtask = std::env::current_exe().map_err(|it| it.to_string())?;
    Ok(xtask.ancestors().nth(2).ok_or("xtask does not lie in a target folder")?.to_owned())
}

/// A command of Cargo's for this workspace, in the caller's folder.
pub(crate) fn cargo(command: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.arg(command).arg("--manifest-path").arg(workspace().join("Cargo.toml"));
    cargo
}

/// Runs a command, and fails if it does.
pub(crate) fn run(command: &mut Command) -> Result {
    let status = command.status();
    let words = [command.get_program()].into_iter().chain(command.get_args().take(3));
    let words = words.collect::<Vec<_>>().join(OsStr::new(" "));
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{} ...` failed ({status})", words.display())),
        Err(error) => Err(format!("cannot run `{} ...`: {error}", words.display())),
    }
}

/// What a command prints, if it succeeds.
pub(crate) fn read(program: impl AsRef<OsStr>, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The program of this name on the `PATH`.
pub(crate) fn which(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}
