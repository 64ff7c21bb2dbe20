//! Benchmarks, each beside OTP in the same run. They print the tables of
//! `docs/reference/performance.md`.

mod builds;
mod cluster;
mod growth;
mod measure;
mod programs;
mod sizes;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::setup;
use crate::shell::{Result, cargo, run, target_folder, workspace};

type Benchmark = fn(&Bench) -> Result;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("programs", programs::beside_beam),
    ("growth", growth::growth),
    ("transfers", programs::transfer_modes),
    ("start", programs::start_up),
    ("processes", programs::processes),
    ("cluster", cluster::two_nodes),
    ("builds", builds::builds),
    ("check", builds::check),
    ("editor", builds::editor),
    ("sizes", sizes::sizes),
];

/// Runs the named benchmarks, or all.
pub(crate) fn bench(names: &[OsString]) -> Result {
    let find = |name: &OsString| {
        BENCHMARKS.iter().find(|it| name == it.0).ok_or_else(|| {
            let known: Vec<_> = BENCHMARKS.iter().map(|it| it.0).collect();
            format!("no benchmark is called {name:?}: there are {}", known.join(", "))
        })
    };
    let mut chosen = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(BENCHMARKS);
    }
    let bench = Bench::new()?;
    chosen.into_iter().try_for_each(|(name, benchmark)| {
        println!("\n## {name}\n");
        benchmark(&bench)
    })
}

/// Kills supervised workers at random under load, by default for ten minutes.
pub(crate) fn soak(seconds: Option<&OsString>) -> Result {
    let program = Bench::new()?.build(&workspace().join("benches/soak.erl"), &[])?;
    run(Command::new(program).arg(seconds.map_or("600".as_ref(), OsString::as_os_str)))
}

/// A release build of the compiler, OTP, and a folder to work in.
struct Bench {
    compiler: PathBuf,
    otp: PathBuf,
    folder: PathBuf,
}

impl Bench {
    fn new() -> Result<Bench> {
        let otp = setup::all()?;
        run(cargo("build").args(["--release", "--package", "erlcast"]))?;
        let target = target_folder()?;
        let folder = target.join("bench");
        fs::create_dir_all(&folder).map_err(|it| format!("{}: {it}", folder.display()))?;
        Ok(Bench { compiler: target.join("release/erlcast"), otp, folder })
    }

    fn erlcast(&self, command: &str) -> Command {
        let mut erlcast = Command::new(&self.compiler);
        erlcast.current_dir(&self.folder).env("ERLCAST_OTP", &self.otp).arg(command);
        erlcast
    }

    /// Builds `source`, and gives the executable.
    fn build(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        let mut name = source.file_stem().unwrap_or_default().to_owned();
        name.push(flags.concat());
        let program = self.folder.join(name);
        run(self.erlcast("build").arg(source).args(flags).arg("-o").arg(&program))?;
        Ok(program)
    }

    fn erlc(&self, source: &Path) -> Command {
        let mut erlc = Command::new(self.otp.join("bin/erlc"));
        erlc.current_dir(&self.folder).arg(source);
        erlc
    }

    /// A VM that evaluates `expression` and halts.
    fn erl(&self, expression: &str) -> Command {
        let mut erl = Command::new(self.otp.join("bin/erl"));
        erl.current_dir(&self.folder).args([
            "-noshell",
            "-eval",
            &format!("{expression}, halt()."),
        ]);
        erl
    }
}

/// The files in `folder` with an extension, or its folders for `None`, sorted.
fn entries(folder: &Path, extension: Option<&str>) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_wanted = |path: &PathBuf| match extension {
        Some(wanted) => path.extension().is_some_and(|it| it == wanted),
        None => path.is_dir(),
    };
    let mut paths: Vec<_> = paths.filter(is_wanted).collect();
    paths.sort();
    paths
}
