//! `erlcast run`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use clap::Args;
use erlcast::driver::{Error, Executable};

use super::options::{Program, Sources};
use super::session::Session;

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG", help_heading = None)]
    arguments: Vec<OsString>,
}

impl Run {
    pub(super) fn run(self) -> Result<(), Error> {
        if let Some(stray) = self.stray_argument() {
            return Err(Error::Input(format!(
                "there is no input `{}`. The program's arguments go after `--`.",
                stray.display()
            )));
        }
        let mut running: Option<Child> = None;
        Session::new(&self.sources, &self.program, self.program.goal())?.in_place().drive(
            |session| {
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
            },
        )
    }

    /// An input that was more likely meant for the program, as in `erlcast run hello.erl Ada`.
    fn stray_argument(&self) -> Option<PathBuf> {
        let is_module =
            |path: &Path| path.extension().is_some_and(|it| it == "erl" || it == "beam");
        let mut further = self.sources.inputs().into_iter().skip(1);
        further.find(|it| !it.exists() && !is_module(it)).filter(|_| self.arguments.is_empty())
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
pub(super) fn replace_process(mut command: Command) -> io::Error {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
