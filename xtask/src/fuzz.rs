//! The properties, with more cases than the tests give them, and from any seed.

mod guided;

use std::ffi::OsString;
use std::time::UNIX_EPOCH;

use crate::shell::{Result, cargo, options, run};
use crate::{CHECKED, setup};

/// Compares `--programs` generated programs with OTP, then gives the other properties as many
/// cases. Without `--seed`, each run has a new one. `--target` runs libFuzzer instead.
pub(crate) fn fuzz(arguments: &[OsString]) -> Result {
    if arguments.first().is_some_and(|it| it == "--target") {
        return guided::fuzz(&arguments[1..]);
    }
    let number = |text: &OsString| {
        text.to_string_lossy().parse::<u64>().map_err(|_| format!("{text:?} is not a number"))
    };
    let [programs, seed] = options(arguments, ["--programs", "--seed"])?;
    let programs = programs.map_or(Ok(2000), number)?;
    let seed = seed.map_or(Ok(UNIX_EPOCH.elapsed().map_or(1, |it| it.as_secs())), number)?;
    let otp = setup::all()?;
    println!("To repeat this run: cargo xtask fuzz --programs {programs} --seed {seed}");
    let test = |cases: u64, selection: &str| {
        run(cargo("test")
            .arg("--workspace")
            .args(CHECKED)
            .args(selection.split(' '))
            .env("ERLCAST_OTP", &otp)
            .env("PROPTEST_CASES", cases.to_string())
            .env("PROPTEST_RNG_SEED", seed.to_string()))
    };
    test(programs, "--test it -- --nocapture fuzz::")?;
    test(programs, "--lib --test frames --test front_end")?;
    // One case of this property is many builds.
    test(programs.div_ceil(10), "--test it -- rebuilds::")
}
