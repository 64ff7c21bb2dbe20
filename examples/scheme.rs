//! A compiler for a small Scheme, which builds erlcast's IR and gets a native executable with
//! proper tail calls, closures, bignums and a collector.
//!
//! ```text
//! cargo run --example scheme -- examples/scheme/demo.scm demo && ./demo
//! ```

#[path = "scheme/compile.rs"]
mod compile;
#[path = "scheme/read.rs"]
mod read;

use std::error::Error;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [source, output] = &arguments[..] else {
        eprintln!("usage: scheme SOURCE OUTPUT");
        return ExitCode::from(2);
    };
    build(source, output).map_or_else(
        |error| {
            eprintln!("{source}: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn build(source: &str, output: &str) -> Result<(), Box<dyn Error>> {
    let units = compile::program(&read::read(&std::fs::read_to_string(source)?)?)?;
    units.into_iter().fold(erlcast::Build::new(), erlcast::Build::unit).write(output)?;
    Ok(())
}
