//! The VS Code extension, and the programs that building it and testing with an editor need.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::setup;
use crate::shell::{Result, about, read, run, workspace, write};

/// A program that comes from conda-forge where the system's is missing or too old.
struct Tool {
    program: &'static str,
    package: &'static str,
    /// The least major and minor version.
    least: [u32; 2],
}

const NODE: Tool = Tool { program: "node", package: "nodejs", least: [20, 19] };
const NEOVIM: Tool = Tool { program: "nvim", package: "nvim", least: [0, 11] };

impl Tool {
    fn is_at(&self, program: &Path) -> bool {
        let said = read(program, &["--version"]).unwrap_or_default();
        let version = said.split_once('v').map_or("", |(_, version)| version);
        let numbers: Vec<_> = version.split('.').map_while(|number| number.parse().ok()).collect();
        numbers[..] >= self.least[..]
    }

    /// Installs it if need be, and returns the folder that has it unless that is on the `PATH`.
    fn ensure(&self) -> Result<Option<PathBuf>> {
        if self.is_at(self.program.as_ref()) {
            return Ok(None);
        }
        let prefix = setup::own_folder(self.package).ok_or("there is no home folder")?;
        if !self.is_at(&prefix.join("bin").join(self.program)) {
            let [major, minor] = self.least;
            let package = format!("{}>={major}.{minor}", self.package);
            let missing = || format!("there is no micromamba to install `{package}` with");
            let mut create = setup::conda_create(&prefix).ok_or_else(missing)?;
            eprintln!("Installing {package} from conda-forge into {}", prefix.display());
            run(create.arg(&package))?;
        }
        Ok(Some(prefix.join("bin")))
    }
}

/// Installs what the checks need. The compiler builds without it, so a failure is only a warning.
pub(crate) fn setup() {
    for why in [NEOVIM.ensure().err(), install_packages().err()].into_iter().flatten() {
        eprintln!("warning: the editors cannot all be checked: {why}");
    }
}

/// Checks the extension's types, lints, formatting and grammars.
pub(crate) fn check_extension() -> Result {
    install_packages()?;
    run(npm()?.args(["run", "check"]))
}

/// Writes the extension's package to `path`.
pub(crate) fn pack_extension(path: &Path, time: &str) -> Result {
    install_packages()?;
    let mut npm = npm()?;
    run(npm.args(["run", "package", "--", "--out"]).arg(path).env("SOURCE_DATE_EPOCH", time))
}

fn extension() -> PathBuf {
    workspace().join("editors/vscode")
}

fn npm() -> Result<Command> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = NODE.ensure()?.into_iter().chain(env::split_paths(&path));
    let mut npm = Command::new("npm");
    npm.env("PATH", env::join_paths(folders).map_err(|it| it.to_string())?);
    // Standard output has the paths of the packages that are made.
    npm.current_dir(extension()).stdout(io::stderr());
    Ok(npm)
}

/// Installs the packages of the lock file, unless they are those that were installed last.
fn install_packages() -> Result {
    let [lock, installed] =
        ["package-lock.json", "node_modules/.installed"].map(|it| extension().join(it));
    let wanted = fs::read(&lock).map_err(about(&lock))?;
    if fs::read(&installed).is_ok_and(|last| last == wanted) {
        return Ok(());
    }
    run(npm()?.args(["ci", "--no-audit", "--no-fund"]))?;
    write(&installed, wanted)
}
