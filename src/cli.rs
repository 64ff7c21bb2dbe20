//! The commands, each in a module of its own.

mod build;
mod check;
mod crash;
mod doctor;
mod log;
mod lsp;
mod manual;
mod natives;
mod opt;
mod options;
mod progress;
mod run;
mod session;
mod shell;
mod targets;
mod terminal;
mod test;
mod watch;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand};
use erlcast::db::Cache;
use erlcast::driver::Error;

const MORE_HELP: &str = "\
Examples:
  erlcast build hello.erl       Write ./hello, which starts at hello:main/1
  erlcast run hello.erl -- Ada  Build it and run it with an argument
  erlcast test                  Run the tests of the project in this folder

Environment:
  ERLCAST_OTP          A folder that has OTP 29's bin/erl [default: by the PATH]
  ERLCAST_CACHE        The cache's folder [default: ~/.cache/erlcast]
  ERLCAST_CACHE_LIMIT  Its size in MiB [default: 4096]
  ERLCAST_LOG          `info` shows each phase, and `debug` what the cache lacks

The status is 0, 1 for errors in the input or the set-up, and 2 for a wrong call.";

/// Compile Erlang/OTP 29 to native executables
///
/// It takes Erlang modules, or a rebar3, erlang.mk or Gleam project, and compiles them with what
/// they use of the installed OTP. The result is one executable, which needs no OTP where it runs.
#[derive(Parser)]
#[command(name = "erlcast", version, after_help = MORE_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build an executable
    Build(build::Build),
    /// Build through the cache, then run
    Run(run::Run),
    /// Report errors and warnings
    Check(check::Check),
    /// Run EUnit tests and Common Test suites
    Test(Box<test::Test>),
    /// Start OTP's shell, with the modules of a project
    Shell(shell::Shell),
    /// Run named passes on a file of IR
    Opt(opt::Opt),
    /// Serve an editor over the Language Server Protocol
    Lsp(lsp::Lsp),
    /// List the functions that the runtime implements, or lacks
    Natives(natives::Natives),
    /// Show what was found of OTP, LLVM, the linker and the cache
    Doctor,
    /// Empty the cache
    Clean,
    /// Print a script that completes erlcast's arguments in a shell
    Completions(manual::Completions),
    /// Write the manual pages
    Man(manual::Man),
}

pub(crate) fn main() -> ExitCode {
    let command =
        Cli::try_parse_from(arguments()).unwrap_or_else(|error| with_tip(error).exit()).command;
    crash::install_handlers();
    if let Err(error) = log::install() {
        terminal::show_error(&error);
        return ExitCode::FAILURE;
    }
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match command {
        Command::Build(build) => build.run(),
        Command::Run(run) => run.run(),
        Command::Check(check) => check.run(),
        Command::Test(test) => test.run(),
        Command::Shell(shell) => shell.run(),
        Command::Opt(opt) => opt.run(),
        Command::Lsp(lsp) => lsp.run(),
        Command::Natives(natives) => natives.run(),
        Command::Doctor => doctor::run(),
        Command::Clean => Ok(Cache::find()?.clear()?),
        Command::Completions(completions) => completions.run(),
        Command::Man(man) => man.run(),
    }));
    let panicked = |_| Err(Error::Internal { function: None, message: "a panic".into() });
    match result.unwrap_or_else(panicked) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::show_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// The arguments, with `erlc`'s `-pa` spelled so that it is not taken for `-p -a`.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let options = arguments.iter_mut().take_while(|it| *it != "--");
    options.filter(|it| *it == "-pa").for_each(|it| *it = "--pa".into());
    arguments
}

/// Helps whoever calls erlcast as they would `erlc`.
fn with_tip(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand)
        && Path::new(word).is_file()
    {
        let tip = format!("to compile it, use 'erlcast build {word}'");
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
