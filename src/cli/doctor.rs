//! `erlcast doctor`.

use erlcast::codegen::{Target, llvm_version};
use erlcast::db::Cache;
use erlcast::driver::{Error, Linker};
use erlcast::project::{Elixir, Otp};

use super::terminal;

pub(super) fn run() -> Result<(), Error> {
    let (major, minor, patch) = llvm_version();
    let host = Target::host().map_or("a machine that is not a target", Target::triple);
    let findings = [
        ("erlcast", Ok(format!("{} on {host}", env!("CARGO_PKG_VERSION")))),
        ("LLVM", Ok(format!("{major}.{minor}.{patch}"))),
        (
            "OTP",
            Otp::find()
                .map_err(Error::from)
                .map(|otp| format!("{} in {}", otp.version(), otp.root().display())),
        ),
        (
            "Elixir",
            Ok(match Elixir::find() {
                Ok(elixir) => format!("{} in {}", elixir.version(), elixir.root().display()),
                Err(_) => "none that can be used, which only programs in Elixir need".into(),
            }),
        ),
        ("linker", Linker::find().and_then(|linker| linker.check().map(|()| linker.to_string()))),
        ("targets", Ok(super::targets::installed())),
        (
            "cache",
            Cache::find()
                .map_err(Error::from)
                .map(|it| format!("{} MiB in {}", it.size() >> 20, it.folder().display())),
        ),
    ];
    let mut problems = Vec::new();
    for (name, finding) in findings {
        let text = finding.unwrap_or_else(|error| {
            problems.push(error.to_string());
            "not usable".into()
        });
        terminal::print(format!("{name:<8} {text}\n").as_bytes())?;
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::Setup(problems.join("\n"))) }
}
