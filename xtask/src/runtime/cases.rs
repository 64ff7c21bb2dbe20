//! Running the cases of `tests/cases`, and generated programs, on other targets.

use std::ffi::OsString;
use std::path::Path;

use erlcast_target::{Processor, System, Target};

use super::zig::Zig;
use super::{Plan, wine, work_folder};
use crate::setup;
use crate::shell::{Result, cargo, run, which};

/// Takes the arguments of `runtime`, and after `--` those of the tests.
pub(crate) fn test(arguments: &[OsString]) -> Result {
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let plan = Plan::parse(parts.next().unwrap_or_default())?;
    let filters = parts.next().unwrap_or_default();
    let otp = setup::all()?;

    let mut failed = Vec::new();
    for &target in &plan.targets {
        plan.install(target)?;
        let can_run = target.system() != System::MacOs;
        let runner = if can_run { runner(target)? } else { String::new() };
        let test = |suite| {
            let mut test = cargo("test");
            test.args(["--release", "--package", "erlcast", "--test", suite, "--"]);
            test.env("ERLCAST_OTP", &otp).env("ERLCAST_TEST_TARGET", target.triple());
            test.env("ERLCAST_TEST_RUNNER", &runner);
            test
        };
        let mut passes = true;
        if can_run {
            passes &= run(test("cases").args(filters)).is_ok();
        } else {
            eprintln!("note: nothing here runs a program for {target}, so only its link is tested");
        }
        if !target.is_linux() {
            passes &= run(test("it").arg("other_systems::")).is_ok();
        }
        if can_run && filters.is_empty() {
            passes &= run(test("it").arg("fuzz::generated_programs")).is_ok();
        }
        if !passes {
            failed.push(target.triple());
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("tests fail on {}", failed.join(", "))) }
}

/// The words before a program's name that run it here. Installs what they need.
fn runner(target: Target) -> Result<String> {
    if target.is_windows() {
        let work = work_folder()?;
        let script = wine::script(&Zig::for_target(target, &work)?, &work.join("wine"))?;
        return Ok(script.display().to_string());
    }
    let (processor, facts) = (target.processor(), target.processor().facts());
    let host = Target::host().map(Target::processor);
    if host == Some(processor) {
        return Ok(String::new());
    }
    if (host, processor) == (Some(Processor::X86_64), Processor::I686) {
        if !Path::new(facts.loader).exists() {
            setup::debian_packages("libc6-i386")?;
        }
        return Ok(String::new());
    }

    if which(facts.emulator).is_none() {
        setup::debian_packages("qemu-user")?;
    }
    if target.system() == System::Musl {
        return Ok(facts.emulator.into());
    }
    let [architecture, root] = facts.debian;
    if !Path::new(root).join("lib/libc.so.6").exists() {
        setup::debian_packages(&format!("libc6-{architecture}-cross"))?;
    }
    Ok(format!("{} -L {root}", facts.emulator))
}
