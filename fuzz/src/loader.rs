//! The runtime's loader of bytecode, as `code:load_binary/3` reaches it.

#![no_main]

mod seeds;

use std::fs;
use std::process::Command;

libfuzzer_sys::fuzz_target!(init: seeds::plant(modules), |bytes: &[u8]| {
    erlcast_runtime::check_loading(bytes)
});

/// Small modules from the `erl` on the `PATH`, if there is one, and a file that has no code.
fn modules() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().expect("cannot make a folder");
    for (number, text) in seeds::modules().iter().enumerate() {
        let source = folder.path().join(format!("m{number}.erl"));
        let forms = text
            .lines()
            .filter(|line| !line.starts_with("-module") && !line.starts_with("-export"));
        let text = format!("-module(m{number}).\n{}\n", forms.collect::<Vec<_>>().join("\n"));
        fs::write(source, text).expect("cannot write a source");
    }
    // `erlc` would stop at the first piece that does not compile.
    let compile = "[compile:file(F, [export_all, deterministic, no_docs]) \
        || F <- filelib:wildcard(\"*.erl\")], halt().";
    _ = Command::new("erl").current_dir(&folder).args(["-noshell", "-eval", compile]).status();

    let paths = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let beams = paths.filter(|path| path.extension().is_some_and(|it| it == "beam"));
    let empty = b"FOR1\0\0\0\x14BEAMAtU8\0\0\0\x06\xff\xff\xff\xff\x10m\0\0".to_vec();
    beams.filter_map(|path| fs::read(path).ok()).chain([empty]).collect()
}
