//! The installed OTP as a test of the compiler.

use std::ffi::OsString;

use crate::shell::{Result, cargo, run, target_folder};
use crate::{CHECKED, setup};

/// Compares our forms with `epp`'s for each source, and takes each `.beam` module through frame
/// lowering with all checkers on. With no application named, it covers them all, and also takes
/// stdlib and kernel through LLVM.
pub(crate) fn check(applications: &[OsString]) -> Result {
    let otp = setup::all()?;
    let example = |name: &str| {
        // These packages give the features, and so the build, of the crates' own tests in CI.
        let mut build = cargo("build");
        build.args(["--quiet", "--workspace", "--exclude", "erlcast"]);
        run(build.args(["--example", name]).args(CHECKED))?;
        let target = target_folder()?;
        let mut example =
            std::process::Command::new(target.join(CHECKED[1]).join("examples").join(name));
        example.env("ERLCAST_OTP", &otp);
        Result::Ok(example)
    };
    let erl = otp.join("bin/erl").canonicalize().map_err(|it| it.to_string())?;
    run(example("otp_forms")?.args(erl.ancestors().nth(2)).args(applications))?;
    run(example("otp_units")?.args(applications))?;
    if applications.is_empty() {
        run(example("otp_units")?.args(["--llvm", "stdlib", "kernel"]))?;
    }
    Ok(())
}
