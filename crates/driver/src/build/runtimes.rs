//! The runtimes for other targets, which are installed beside the compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

use erlcast_project::system::user_folder;
use erlcast_target::{Manifest, Target};

use crate::{Error, embedded};

/// An installed runtime that fits this compiler, with its target's C library.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Runtime {
    target: Target,
    folder: PathBuf,
    pub(super) manifest: Manifest,
}

impl Runtime {
    /// The runtime for `target`, or an error that says how to get it.
    pub fn find(target: Target) -> Result<Runtime, Error> {
        if !target.has_runtime() {
            return Err(Error::Input(format!(
                "cannot link for {target}: build for {}, or give `--emit obj` for the objects.",
                Target::X86_64WindowsGnu
            )));
        }
        let mut problem = format!("the runtime for {target} is not installed");
        for folder in homes().into_iter().map(|home| home.join(target.triple())) {
            let Ok(text) = fs::read_to_string(folder.join(Manifest::FILE)) else { continue };
            let manifest = Manifest::parse(&text);
            if let Some(manifest) = manifest.filter(|it| it.sources == embedded::RUNTIME_SOURCES) {
                return Ok(Runtime { target, folder, manifest });
            }
            problem =
                format!("the runtime in `{}` is for another build of erlcast", folder.display());
        }
        Err(not_installed(target, &problem))
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn target(&self) -> Target {
        self.target
    }

    /// One of its files.
    pub(super) fn file(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.folder.join(name);
        if !path.is_file() {
            let problem = format!("the runtime in `{}` lacks `{name}`", self.folder.display());
            return Err(not_installed(self.target, &problem));
        }
        Ok(path)
    }
}

fn not_installed(target: Target, problem: &str) -> Error {
    Error::Setup(format!(
        "{problem}.\nRun `cargo xtask runtime {target}` in the sources of this erlcast."
    ))
}

/// The folders that may have one for each target: a package's own, and the user's.
fn homes() -> Vec<PathBuf> {
    if let Some(named) = env::var_os("ERLCAST_RUNTIMES").filter(|named| !named.is_empty()) {
        return Vec::from_iter(std::path::absolute(named));
    }
    let command = env::current_exe().unwrap_or_default();
    let packaged = command.ancestors().nth(2).map(|prefix| prefix.join("lib"));
    let roots = packaged.into_iter().chain(user_folder("XDG_DATA_HOME", ".local/share"));
    roots.map(|root| root.join("erlcast/runtimes")).collect()
}
