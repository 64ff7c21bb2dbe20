//! The coverage-guided targets in `fuzz/`, under libFuzzer.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use crate::shell::{Result, cargo, read, run, target_folder};

const TARGETS: [&str; 8] =
    ["source", "beam", "external", "packets", "loader", "ir", "project", "editor"];

/// The instrumentation that libFuzzer reads. It needs no sanitizer, and so no nightly compiler.
const RUSTFLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Runs the target that `arguments` start with. The others are libFuzzer's: options, or files to
/// run once in place of the corpus.
pub(super) fn fuzz(arguments: &[OsString]) -> Result {
    let name = TARGETS.iter().find(|name| arguments.first().is_some_and(|it| it == **name));
    let name = name.ok_or_else(|| format!("`--target` takes one of {}", TARGETS.join(", ")))?;
    // With a `--target`, build scripts and macros are not instrumented.
    let host = read("rustc", &["--print", "host-tuple"]).ok_or("cannot run `rustc`")?;
    run(cargo("build")
        .args(["--package", "erlcast-fuzz", "--features", "link", "--bin", name])
        .args(["--profile", "fuzz", "--target", &host])
        .env("RUSTFLAGS", RUSTFLAGS))?;

    let target = target_folder()?;
    let corpus = target.join("corpus").join(name);
    fs::create_dir_all(&corpus).map_err(|it| format!("{}: {it}", corpus.display()))?;
    let mut fuzzer = Command::new(target.join(host).join("fuzz").join(name));
    fuzzer.args(["-max_total_time=1800", "-max_len=2048", "-timeout=20"]);
    fuzzer.arg(format!("-artifact_prefix={}-", corpus.display())).args(&arguments[1..]);
    if arguments[1..].iter().all(|it| it.as_encoded_bytes().starts_with(b"-")) {
        fuzzer.arg(corpus);
    }
    run(&mut fuzzer)
}
