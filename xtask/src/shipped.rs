//! Holding the Erlang that ships inside erlcast to OTP's own compiler.

use std::path::PathBuf;
use std::process::Command;

use crate::setup;
use crate::shell::{Result, run, sources, workspace};

const FOLDERS: &[&str] = &["crates/runtime/erlang", "crates/project/erlang"];
const ELIXIR: [&str; 2] = ["crates/project/elixir/*.exs", "examples/word_count/**/*.{ex,exs}"];

pub(crate) fn lint() -> Result {
    let mut erlc = Command::new(setup::otp()?.join("bin/erlc"));
    // With `strong_validation` it runs every pass that can warn, and writes no file.
    erlc.args(["-Werror", "+warn_missing_spec", "+strong_validation"]);
    for folder in FOLDERS.iter().map(|folder| workspace().join(folder)) {
        // The modules that a program starts in need the macros that the compiler gives them.
        let is_entry =
            |path: &PathBuf| path.to_string_lossy().contains("project/erlang/erlcast_run_");
        erlc.args(sources(&folder, "erl")?.into_iter().filter(|path| !is_entry(path)));
    }
    run(&mut erlc)?;

    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [setup::otp()?.join("bin"), setup::elixir()?.join("bin")];
    let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path)));
    let mut mix = Command::new("mix");
    mix.env("PATH", path.map_err(|error| error.to_string())?).current_dir(workspace());
    run(mix.args(["format", "--check-formatted"]).args(ELIXIR))
}
