//! The project's chores, as `cargo xtask COMMAND`. It needs nothing but Rust, and installs the rest.

mod bench;
mod dist;
mod editors;
mod fuzz;
mod otp_check;
mod package;
mod runtime;
mod setup;
mod shell;
mod shipped;
mod tidy;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::shell::{Result, cargo, run};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  setup                     Install what is missing of LLVM 22, a C compiler and OTP 29, and of
                            Node.js and Neovim for the editors' checks
  run INPUT... [-- ARG...]  Build the compiler, then build and run a program with it
  test [ARG...]             Run all tests; the arguments go to `cargo test`
  test-release [ARG...]     Run the end-to-end tests alone, on a release build of the compiler
  runtime TRIPLE... [--quick] [--no-crypto]
                            Build and install the runtime for other targets, or for `all`
  test-targets TRIPLE... [--quick] [--no-crypto] [-- ARG...]
                            The same, and then run the cases on each of them
  tidy                      Check which crates, and which layers of the runtime, import which
  package                   Package the library crates, and check each from its package
  fuzz [--programs N] [--seed S]
                            Compare generated programs with OTP, and run the other properties longer
  fuzz --target NAME [ARG...]
                            Fuzz a parser for half an hour; the arguments go to libFuzzer
  bench [NAME...]           Measure programs and builds beside OTP
  soak [SECONDS]            Kill supervised workers under load, and watch messages and memory
  dist [--compiler FILE] [--output DIR]
                            Make a tarball and a Debian package, of a release build unless one is
                            named, with the installed runtimes, and the VS Code extension
  check-extension           Check the types, lints, formatting and grammars of the VS Code extension
  lint-erlang               Compile the shipped Erlang with warnings denied, and check the format of the Elixir
  otp-check [APP...]        Take the installed OTP, or some applications of it, through the compiler
";

/// The profile for work that compiles much of OTP: optimised a little, with all assertions.
const CHECKED: [&str; 2] = ["--profile", "checked"];

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let command = arguments.next().unwrap_or_default();
    let arguments: Vec<_> = arguments.collect();
    let result = match command.to_str() {
        Some("setup") => setup::all().map(|_| editors::setup()),
        Some("run") => return run_program(&arguments).unwrap_or_else(fail),
        Some("test") => test(&arguments),
        Some("test-release") => test_release(&arguments),
        Some("runtime") => runtime::install(&arguments),
        Some("test-targets") => runtime::test(&arguments),
        Some("tidy") => tidy::tidy(),
        Some("package") => package::check(),
        Some("fuzz") => fuzz::fuzz(&arguments),
        Some("bench") => bench::bench(&arguments),
        Some("soak") => bench::soak(arguments.first()),
        Some("dist") => dist::dist(&arguments),
        Some("check-extension") => editors::check_extension(),
        Some("lint-erlang") => shipped::lint(),
        Some("otp-check") => otp_check::check(&arguments),
        Some("help" | "--help" | "-h") => {
            print!("{USAGE}");
            Ok(())
        }
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(fail, |()| ExitCode::SUCCESS)
}

fn fail(why: String) -> ExitCode {
    eprintln!("error: {why}");
    ExitCode::FAILURE
}

/// Ends as the program does.
fn run_program(arguments: &[OsString]) -> Result<ExitCode> {
    let otp = setup::all()?;
    run(cargo("build").args(["--release", "--package", "erlcast"]))?;
    let mut erlcast = cargo("run");
    erlcast.args(["--quiet", "--release", "--package", "erlcast", "--", "run"]).args(arguments);
    let status = erlcast.env("ERLCAST_OTP", otp).status().map_err(|it| it.to_string())?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn test(arguments: &[OsString]) -> Result {
    let otp = setup::all()?;
    setup::for_tests();
    let mut test = cargo("test");
    test.arg("--workspace").args(CHECKED).args(arguments);
    run(test.env("ERLCAST_OTP", otp).env("ERLCAST_ELIXIR", setup::elixir()?))
}

/// Users get the compiler as rustc optimises it fully, which has miscompiled code that was right at
/// the level of [`CHECKED`].
fn test_release(arguments: &[OsString]) -> Result {
    let otp = setup::all()?;
    setup::for_tests();
    let mut test = cargo("test");
    test.args(["--release", "--package", "erlcast"]).args(arguments).env("ERLCAST_OTP", otp);
    test.env("ERLCAST_ELIXIR", setup::elixir()?);
    // A release build has the checkers of the IR and of frames off unless it is asked.
    run(test.env("ERLCAST_VERIFY", "1"))
}
