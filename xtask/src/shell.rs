//! Arguments, files and other programs.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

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
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{} failed ({status})", brief(command))),
        Err(error) => Err(format!("cannot run {}: {error}", brief(command))),
    }
}

/// What a command prints. Its failure has what it said on standard error.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    match command.stdin(Stdio::null()).output() {
        Ok(it) if it.status.success() => Ok(text(&it.stdout)),
        Ok(it) => Err(format!("{} failed ({})\n{}", brief(command), it.status, text(&it.stderr))),
        Err(error) => Err(format!("cannot run {}: {error}", brief(command))),
    }
}

/// What a program prints, if it succeeds.
pub(crate) fn read(program: impl AsRef<OsStr>, arguments: &[&str]) -> Option<String> {
    output(Command::new(program).args(arguments)).ok()
}

fn brief(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args().take(3));
    format!("`{} ...`", words.collect::<Vec<_>>().join(OsStr::new(" ")).display())
}

/// The program of this name on the `PATH`.
pub(crate) fn which(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The value that `arguments` give to each of the options `names`.
pub(crate) fn options<'a, const N: usize>(
    arguments: &'a [OsString],
    names: [&str; N],
) -> Result<[Option<&'a OsString>; N]> {
    let mut values = [None; N];
    for pair in arguments.chunks(2) {
        let at = names.iter().position(|name| pair[0] == *name);
        let at =
            at.ok_or_else(|| format!("expected `{}`, found {:?}", names.join("` or `"), pair[0]))?;
        values[at] = Some(pair.get(1).ok_or_else(|| format!("`{}` takes a value", names[at]))?);
    }
    Ok(values)
}

/// What is in a folder, sorted.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(about(folder))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

/// The files in and below `folder` whose names end in `extension`, sorted.
pub(crate) fn sources(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in list(folder)? {
        if path.is_dir() {
            found.extend(sources(&path, extension)?);
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    Ok(found)
}

/// Writes a file, and makes its folder if need be.
pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, contents)).map_err(about(path))
}

/// The same for a file that is to be run.
pub(crate) fn write_script(path: &Path, text: &str) -> Result {
    write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).map_err(about(path))
}

/// A function for `map_err` that names the file.
pub(crate) fn about(path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// One word for the shell.
pub(crate) fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
