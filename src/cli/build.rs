//! `erlcast build`, `run` and `check`.

use std::ffi::OsString;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use clap::Args;
use erlcast::driver::{Error, Executable, HEADER, Keep, Stage, write_output};

use super::options::{Program, Sources};
use super::session::Session;
use super::terminal;

#[derive(Args)]
pub(super) struct Build {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
    /// Write to FILE [default: the main module's or the application's name, or standard output with --emit]
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Stop at a stage of the inputs alone: tokens, forms, ir, frames, llvm, asm or obj
    #[arg(long, value_name = "STAGE")]
    emit: Option<Stage>,
    /// Make a static library for a C or Rust program, and erlcast.h beside it
    #[arg(long, conflicts_with_all = ["main", "app"])]
    lib: bool,
    /// Print the shortest chain of functions that keeps some code
    #[arg(long, value_name = "MODULE[:FUNCTION/ARITY]", conflicts_with = "emit")]
    why: Vec<Keep>,
}

impl Build {
    pub(super) fn run(mut self) -> Result<(), Error> {
        self.program.library = self.lib;
        Session::new(&self.sources, &self.program, self.program.goal())?.drive(|session| {
            match (self.emit, &self.output) {
                (Some(stage), None) => terminal::print(&session.emit(stage)?),
                (Some(stage), Some(path)) => {
                    write_output(session.db(), path, &session.emit(stage)?, false)
                }
                (None, output) if self.lib => {
                    let path = output.as_deref().unwrap_or(Path::new("liberlcast.a"));
                    write_output(session.db(), path, &session.build()?.bytes, false)?;
                    let header = path.with_file_name("erlcast.h");
                    write_output(session.db(), &header, HEADER.as_bytes(), false)
                }
                (None, output) => {
                    let executable = session.build()?;
                    for code in &self.why {
                        terminal::print(why(&executable, code).as_bytes())?;
                    }
                    let named = || default_output(session.name().unwrap_or(&executable.main));
                    let path = output.clone().unwrap_or_else(named);
                    write_output(session.db(), &path, &executable.bytes, true)
                }
            }
        })
    }
}

/// Where the executable `name` goes unless the user says otherwise.
fn default_output(name: &str) -> PathBuf {
    // A module's name can hold anything, and must not lead out of this folder.
    let path = PathBuf::from(name.replace(['/', '\\'], "_"));
    if !path.is_dir() {
        return path;
    }
    let inside = path.join(&path);
    terminal::say(&format!(
        "note: `{name}` is a folder, so the output is `{}`\n",
        inside.display()
    ));
    inside
}

/// A line with the functions that lead to `code`.
fn why(executable: &Executable, code: &Keep) -> String {
    let chain = |last| successors(Some(last), |&it| executable.functions[it].as_ref());
    let kept = executable.functions.keys().filter(|function| code.covers(function));
    let Some(nearest) = kept.min_by_key(|function| chain(*function).count()) else {
        return format!("{code} is not kept\n");
    };
    let mut names: Vec<_> = chain(nearest).map(ToString::to_string).collect();
    names.reverse();
    names.join(" > ") + "\n"
}

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    sources: Sources,
}

impl Check {
    pub(super) fn run(self) -> Result<(), Error> {
        let program = Program::default();
        Session::new(&self.sources, &program, program.goal())?.drive(Session::check)
    }
}

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
}

impl Run {
    pub(super) fn run(self) -> Result<(), Error> {
        let mut running: Option<Child> = None;
        Session::new(&self.sources, &self.program, self.program.goal())?.drive(|session| {
            if let Some(mut previous) = running.take() {
                // It may have ended by itself.
                _ = previous.kill();
                _ = previous.wait();
            }
            let Executable { path, main, .. } = session.build()?;
            let source = self.sources.inputs().into_iter().next().filter(|it| !it.is_dir());
            let name = source.unwrap_or_else(|| session.name().unwrap_or(&main).into());
            let mut command = command(&path, &name);
            command.args(&self.arguments);
            if !self.sources.watch {
                return Err(Error::io("run", &path)(replace_process(command)));
            }
            running = Some(command.spawn().map_err(Error::io("run", &path))?);
            Ok(())
        })
    }
}

/// A command for `executable` that, like an escript, is called by the name of its source.
fn command(executable: &Path, source: &Path) -> Command {
    let mut command = Command::new(executable);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, source);
    command
}

/// Hands signals and the exit status over to the program. It returns only if that cannot start.
pub(super) fn replace_process(mut command: Command) -> std::io::Error {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
