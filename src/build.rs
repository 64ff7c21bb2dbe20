//! One build, from files or IR to an executable.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::codegen::Target;
use crate::db::{Cache, Database, Keep, Settings, Workspace};
use crate::driver::{Compiler, Error, Event, Request};
use crate::project::{Goal, Otp};
use crate::term::{Atom, Term};
use crate::{ir, opt, report, sema};

/// One optimised build for this machine, with the OTP and the cache that the command would use. For
/// rebuilds that keep their results in memory, use a [`Compiler`].
///
/// ```no_run
/// let warnings = erlcast::Build::new().input("examples/hello.erl").write("hello")?;
/// eprint!("{warnings}");
/// # Ok::<(), erlcast::Failure>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Build {
    settings: Settings,
    main: Option<Atom>,
    keep: Vec<Keep>,
    cache: Option<PathBuf>,
}

impl Build {
    /// A build without inputs.
    pub fn new() -> Build {
        Build::default()
    }

    /// Adds a source file, an escript, a `.beam` file or a folder, which may be a project.
    pub fn input(mut self, path: impl Into<PathBuf>) -> Build {
        self.settings.inputs.push(path.into());
        self
    }

    /// Adds an exported function in IR. It reaches OTP through [`ir::Callee::Remote`].
    pub fn unit(mut self, unit: ir::Unit) -> Build {
        self.settings.units.push(unit);
        self
    }

    /// Adds a folder to look for headers in.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Build {
        self.settings.include_dirs.push(folder.into());
        self
    }

    /// Adds a folder of `.beam` files, of which only what is reached is compiled.
    pub fn code_path(mut self, folder: impl Into<PathBuf>) -> Build {
        self.settings.code_path.push(folder.into());
        self
    }

    /// Defines a macro.
    pub fn define(mut self, name: &str, value: Term) -> Build {
        self.settings.defines.push((name.into(), value));
        self
    }

    /// Goes on without a setting of the project that cannot be honoured, as `--ignore` does.
    pub fn ignore(mut self, setting: &str) -> Build {
        self.settings.ignored.push(setting.into());
        self
    }

    /// Applies one of the project's profiles, as `--profile` does.
    pub fn profile(mut self, name: &str) -> Build {
        self.settings.profiles.push(name.into());
        self
    }

    /// Starts the program at `main/1` of `module`, and not of the first input.
    pub fn main(mut self, module: &str) -> Build {
        self.main = Some(module.into());
        self
    }

    /// Carries no bytecode and no loader, as `--closed` does.
    pub fn closed(mut self) -> Build {
        self.settings.world.is_closed = true;
        self
    }

    /// Compiles code that only a computed name reaches.
    pub fn keep(mut self, keep: Keep) -> Build {
        self.keep.push(keep);
        self
    }

    /// Adds lines and commands for gdb, as `-g` does.
    pub fn debug(mut self) -> Build {
        self.settings.marks = sema::Marks::Lines;
        self
    }

    /// Uses the cache in `folder`.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Build {
        self.cache = Some(folder.into());
        self
    }

    /// Builds the executable at `path`, and returns the warnings as text.
    pub fn write(self, path: impl AsRef<Path>) -> Result<String, Failure> {
        let mut messages = String::new();
        match self.run(path.as_ref(), &mut messages) {
            Ok(()) => Ok(messages),
            Err(error) => Err(Failure { error, messages }),
        }
    }

    fn run(mut self, path: &Path, messages: &mut String) -> Result<(), Error> {
        let target = Target::host();
        let target = target.ok_or_else(|| Error::Setup("this machine is not a target".into()))?;
        let cache = self.cache.map_or_else(Cache::find, |folder| Cache::at(&folder))?;
        let otp = Otp::find()?.with_elixir_for(&self.settings.inputs, &self.settings.code_path)?;
        let mut db = Database::new(Some(otp), Some(cache));
        self.settings.passes = opt::Passes::all(target.word());
        let goal = Goal::Program { main: self.main };
        let mut request = Request::new(target);
        request.codegen.debug = self.settings.marks != sema::Marks::None;
        let start = Workspace::new(self.settings, goal).load(&mut db)?;
        (request.main, request.launch, request.keep) = (start.main, start.launch, self.keep);

        let compiler = Compiler::new(db, 0)?;
        let diagnostics = Mutex::new(Vec::new());
        let result = compiler.build_to(&request, &|_| path.to_owned(), &|event| {
            if let (Event::Diagnostic(diagnostic), Ok(mut all)) = (event, diagnostics.lock()) {
                all.push(diagnostic.clone());
            }
        });
        let render = |it| report::render(compiler.db(), it, report::Format::Human);
        messages.extend(diagnostics.into_inner().unwrap_or_default().iter().map(render));
        result.map(drop)
    }
}

/// Why a [`Build`] made no executable.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What stopped it.
    pub error: Error,
    /// The errors and warnings for the sources, as text.
    pub messages: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}error: {}", self.messages, self.error)
    }
}

impl std::error::Error for Failure {}
