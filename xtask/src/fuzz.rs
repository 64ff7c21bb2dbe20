//! The properties, with more cases than the tests give them, and from any seed.

use std::ffi::OsString;
use std::time::UNIX_EPOCH;

use crate::shell::{Result, cargo, run};
use crate::{CHECKED, setup};

/// Compares `--programs` generated programs with OTP, then gives the other properties as many
/// cases. Without `--seed`, each run has a new one.
pub(crate) fn fuzz(arguments: &[OsString]) -> Result {
    let (mut programs, mut seed) = (2000, UNIX_EPOCH.elapsed().map_or(1, |it| it.as_secs()));
    for pair in arguments.chunks(2) {
        let option = match pair[0].to_str() {
            Some("--programs") => &mut programs,
            Some("--seed") => &mut seed,
            _ => return Err(format!("expected `--programs` or `--seed`, found {:?}", pair[0])),
        };
        let number = pair.get(1).and_then(|it| it.to_str()?.parse().ok());
        *option = number.ok_or_else(|| format!("`{}` takes a number", pair[0].display()))?;
    }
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
