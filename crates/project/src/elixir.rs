//! Elixir, whose own compiler is the front end: erlcast takes the modules that it makes.
//!
//! An installation's applications join OTP's, for a program that has any Elixir in it. [`loose`]
//! compiles files that are in no project, and `build_tool/mix.rs` has Mix compile a project. Either
//! leaves a setting `elixir`, from which [`entry`] makes the program's start. [`forms`] turns the
//! debug information of each module into Erlang's.

pub(crate) mod entry;
mod forms;
pub(crate) mod loose;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use erlcast_syntax::beam;
use erlcast_term::Term;

pub use self::forms::elixir_forms;
use crate::Error;
use crate::reader::{consult, extension};
use crate::system::{entries, programs};

/// The versions whose debug information and whose start erlcast knows.
const VERSIONS: [&str; 2] = ["1.19", "1.20"];

const INSTALL: &str = "Install Elixir 1.20 or 1.19, and put it on the PATH or set ERLCAST_ELIXIR to a \
    folder that has its `bin/elixir`.";

/// An installation of Elixir.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elixir {
    root: PathBuf,
    version: String,
}

impl Elixir {
    /// Looks in `ERLCAST_ELIXIR` if that is set, and otherwise on the `PATH`. It starts no VM.
    pub fn find() -> Result<Elixir, Error> {
        let program = match env::var_os("ERLCAST_ELIXIR").filter(|folder| !folder.is_empty()) {
            Some(folder) => Path::new(&folder).join("bin/elixir"),
            None => programs("elixir").next().ok_or_else(|| not_found("it is not on the PATH"))?,
        };
        let missing = || not_found(&format!("`{}` is not Elixir's", program.display()));
        let Some(elixir) = Elixir::beside(&program).or_else(|| Elixir::behind_shim(&program))
        else {
            return Err(missing());
        };
        let is_meant = |minor: &&str| elixir.version.starts_with(&format!("{minor}."));
        if !VERSIONS.iter().any(is_meant) {
            let Elixir { root, version } = elixir;
            return Err(Error::Setup(format!(
                "`{}` is Elixir {version}, which erlcast does not support.\n{INSTALL}",
                root.display()
            )));
        }
        Ok(elixir)
    }

    fn beside(program: &Path) -> Option<Elixir> {
        Elixir::at(program.canonicalize().ok()?.parent()?.parent()?)
    }

    /// A version manager's `elixir` is a script that chooses an installation, which can be asked
    /// for the command that it would run.
    fn behind_shim(program: &Path) -> Option<Elixir> {
        let output = Command::new(program).env("ELIXIR_CLI_DRY_RUN", "1").output().ok()?;
        let command = String::from_utf8(output.stdout).ok()?;
        let (library, _) = command.split_once(" -elixir_root ")?.1.split_once(" -pa ")?;
        Elixir::at(Path::new(library).canonicalize().ok()?.parent()?)
    }

    fn at(root: &Path) -> Option<Elixir> {
        let file = root.join("lib/elixir/ebin/elixir.app");
        let resource = consult(&file, &fs::read(&file).ok()?).ok()?.pop()?;
        let version = resource.as_tuple()?.last()?.property("vsn").and_then(Term::to_text)?;
        Some(Elixir { root: root.to_owned(), version })
    }

    /// The folder that has `bin` and `lib`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The whole version, such as `1.19.5`.
    pub fn version(&self) -> &str {
        &self.version
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }
}

/// Whether a program of these `inputs` and this `code_path` has any Elixir in it.
pub(crate) fn is_needed(inputs: &[PathBuf], code_path: &[PathBuf]) -> bool {
    let has_modules =
        |folder: &Path| entries(folder).iter().any(|name| is_compiled(&folder.join(name)));
    let is_elixir = |input: &PathBuf| match input.is_dir() {
        true => is_mix_project(input) || has_modules(input) || has_modules(&input.join("ebin")),
        false => is_source(input) || is_compiled(input),
    };
    inputs.iter().any(is_elixir) || code_path.iter().any(|folder| has_modules(folder))
}

/// Many libraries in Erlang have a `mix.exs` too, for the sake of their users.
pub(crate) fn is_mix_project(folder: &Path) -> bool {
    folder.join("mix.exs").is_file()
        && (folder.join("lib").is_dir() || !crate::layout::is_erlang_project(folder))
}

pub(crate) fn is_source(path: &Path) -> bool {
    matches!(extension(path), "ex" | "exs")
}

/// The name is not enough: a library in Erlang may have such modules for its users in Elixir.
fn is_compiled(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_info = |it: beam::Interface| it.exports.iter().any(|export| export.name == "__info__");
    name.starts_with("Elixir.")
        && extension(path) == "beam"
        && fs::read(path).is_ok_and(|bytes| beam::read_interface(&bytes).is_ok_and(has_info))
}

fn not_found(why: &str) -> Error {
    Error::Setup(format!("this program needs Elixir, and {why}.\n{INSTALL}"))
}
