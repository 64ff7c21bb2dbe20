//! How fast built programs are.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::measure::{Run, best, once};
use super::{Bench, entries};
use crate::shell::{Result, run, workspace};

const RUNS: usize = 5;
/// The folders of programs, from whole applications to kernels.
const KINDS: [&str; 4] = ["real", "data", "concurrent", "compute"];

fn name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

/// Fails unless each run printed what `source` should.
fn check_output(source: &Path, runs: &[Run]) -> Result {
    let expected = fs::read_to_string(source.with_extension("out")).map_err(|it| it.to_string())?;
    match runs.iter().find(|run| run.output != expected) {
        Some(wrong) => Err(format!("{} printed {:?}", name(source), wrong.output)),
        None => Ok(()),
    }
}

pub(super) fn beside_beam(bench: &Bench) -> Result {
    let [start_up] = best(5, [bench.erl("ok")])?;
    println!("| Program | erlcast s | BEAM s | erlcast MB | BEAM MB | Speed-up | |");
    println!("|---|--:|--:|--:|--:|--:|---|");
    for kind in KINDS.map(|kind| workspace().join("benches/programs").join(kind)) {
        let mut logarithms = Vec::new();
        for source in entries(&kind, Some("erl")) {
            run(&mut bench.erlc(&source))?;
            let (name, native) = (name(&source), Command::new(bench.build(&source, &[])?));
            let runs = best(RUNS, [native, bench.erl(&format!("{name}:main([])"))])?;
            check_output(&source, &runs)?;
            let [ours, theirs] = runs;
            let seconds = theirs.seconds - start_up.seconds;
            let ratio = seconds / ours.seconds;
            println!(
                "| {name} | {:.3} | {seconds:.3} | {:.0} | {:.0} | {ratio:.2} | {} |",
                ours.seconds,
                ours.megabytes,
                theirs.megabytes,
                "█".repeat((2.0 * ratio).round() as usize),
            );
            logarithms.push(ratio.ln());
        }
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        println!("| **{}** | | | | | **{mean:.2}** | |", name(&kind));
    }
    Ok(())
}

pub(super) fn transfer_modes(bench: &Bench) -> Result {
    println!("| Program | `registers` s | `plain` s | `trampoline` s |\n|---|--:|--:|--:|");
    for source in entries(&workspace().join("benches/programs/compute"), Some("erl")) {
        let build = |mode| bench.build(&source, &["--transfers", mode]).map(Command::new);
        let runs = best(RUNS, [build("registers")?, build("plain")?, build("trampoline")?])?;
        check_output(&source, &runs)?;
        let [registers, plain, trampoline] = runs.map(|run| run.seconds);
        println!("| {} | {registers:.3} | {plain:.3} | {trampoline:.3} |", name(&source));
    }
    Ok(())
}

pub(super) fn start_up(bench: &Bench) -> Result {
    let source = workspace().join("examples/hello.erl");
    run(&mut bench.erlc(&source))?;
    let program = bench.build(&source, &[])?;
    let size = fs::metadata(&program).map_err(|it| it.to_string())?.len() as f64 / 1e6;
    let [ours] = best(200, [Command::new(program)])?;
    let [theirs] = best(20, [bench.erl("hello:main([])")])?;
    println!("| Hello world | ms | Peak MB | File MB |\n|---|--:|--:|--:|");
    println!("| erlcast | {:.2} | {:.1} | {size:.1} |", ours.seconds * 1e3, ours.megabytes);
    println!("| `erl -noshell` | {:.0} | {:.0} | |", theirs.seconds * 1e3, theirs.megabytes);
    Ok(())
}

pub(super) fn processes(bench: &Bench) -> Result {
    let program = bench.build(&workspace().join("benches/scaling.erl"), &[])?;
    let idle = once(Command::new(&program).arg("idle"))?;
    println!("Each of a million idle processes takes {} bytes.", idle.output.trim());
    let busy = |schedulers| {
        let mut command = Command::new(&program);
        command.arg("busy").env("ERLCAST_SCHEDULERS", schedulers);
        command
    };
    let [one, two] = best(RUNS, [busy("1"), busy("2")])?.map(|run| run.seconds);
    println!("Two busy processes end {:.2} times as soon on two schedulers as on one.", one / two);
    Ok(())
}
