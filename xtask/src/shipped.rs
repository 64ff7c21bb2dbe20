//! Holding the Erlang that ships inside erlcast to OTP's own compiler.

use std::process::Command;

use crate::setup;
use crate::shell::{Result, run, sources, workspace};

const FOLDERS: &[&str] = &["crates/runtime/erlang", "crates/db/src/queries"];

pub(crate) fn lint() -> Result {
    let mut erlc = Command::new(setup::otp()?.join("bin/erlc"));
    // With `strong_validation` it runs every pass that can warn, and writes no file.
    erlc.args(["-Werror", "+warn_missing_spec", "+strong_validation"]);
    for folder in FOLDERS.iter().map(|folder| workspace().join(folder)) {
        erlc.args(sources(&folder, "erl")?);
    }
    run(&mut erlc)
}
