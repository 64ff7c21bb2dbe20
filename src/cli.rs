//! The commands, each in a module of its own.

mod build;
mod doctor;
mod lsp;
mod natives;
mod opt;
mod options;
mod session;
mod terminal;
mod test;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use erlcast::driver::{Cache, Error};

/// Compiles Erlang/OTP 29 to native executables.
#[derive(Parser)]
#[command(name = "erlcast", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build an executable
    Build(build::Build),
    /// Build through the cache, then run
    Run(build::Run),
    /// Report errors and warnings
    Check(build::Check),
    /// Run EUnit tests
    Test(test::Test),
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
}

pub(crate) fn main() -> ExitCode {
    let command = Cli::parse_from(arguments()).command;
    terminal::install_panic_hook();
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match command {
        Command::Build(build) => build.run(),
        Command::Run(run) => run.run(),
        Command::Check(check) => check.run(),
        Command::Test(test) => test.run(),
        Command::Opt(opt) => opt.run(),
        Command::Lsp(lsp) => lsp.run(),
        Command::Natives(natives) => natives.run(),
        Command::Doctor => doctor::run(),
        Command::Clean => Cache::find().and_then(|cache| cache.clear()),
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
