//! How the time and the memory of built programs grow with their input.

use std::process::Command;

use super::Bench;
use super::measure::best;
use crate::shell::{Result, run, workspace};

/// Programs, each with an argument and one for about ten times the work.
const SIZES: &[(&str, &str, &str)] = &[
    ("compute/ast_interp", "10000", "100000"),
    ("compute/nbody", "100000", "1000000"),
    ("concurrent/ets_mixed", "200000", "2000000"),
    ("concurrent/fan_in", "15000", "150000"),
    ("concurrent/ring", "800", "8000"),
    ("concurrent/server_calls", "20000", "200000"),
    ("data/big_maps", "100000", "1000000"),
    ("data/binary_trees", "15", "18"),
    ("data/list_pipeline", "1000", "10000"),
    ("data/tree_index", "400000", "4000000"),
    ("data/wire_protocol", "2000", "20000"),
    ("real/json_document", "20000", "200000"),
];

pub(super) fn growth(bench: &Bench) -> Result {
    let [start_up] = best(5, [bench.erl("ok")])?;
    println!("| Program | erlcast time × | BEAM time × | erlcast MB | BEAM MB |");
    println!("|---|--:|--:|--:|--:|");
    for (path, small, large) in SIZES {
        let source = workspace().join(format!("benches/programs/{path}.erl"));
        let name = path.rsplit('/').next().unwrap_or(path);
        run(&mut bench.erlc(&source))?;
        let program = bench.build(&source, &[])?;
        let measure = |size: &str| {
            let mut native = Command::new(&program);
            native.arg(size);
            let [ours, theirs] = best(5, [native, bench.erl(&format!("{name}:main([{size:?}])"))])?;
            match ours.output == theirs.output {
                true => Ok((ours, theirs)),
                false => Err(format!("{name} printed {:?}", ours.output)),
            }
        };
        let (small, large) = (measure(small)?, measure(large)?);
        println!(
            "| {name} | {:.1} | {:.1} | {:.0} → {:.0} | {:.0} → {:.0} |",
            large.0.seconds / small.0.seconds,
            (large.1.seconds - start_up.seconds) / (small.1.seconds - start_up.seconds),
            small.0.megabytes,
            large.0.megabytes,
            small.1.megabytes,
            large.1.megabytes,
        );
    }
    Ok(())
}
