//! The options that choose a machine.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};

use clap::builder::{PossibleValue, TypedValueParser};
use erlcast::driver::{Error, Runtime};
use erlcast::target::Target;

use super::options::one_of;
use super::terminal;

/// Reads any spelling of a target, and lets the help and the shell's completion list the usual ones.
#[derive(Clone)]
pub(super) struct Triple;

impl TypedValueParser for Triple {
    type Value = Target;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Target, clap::Error> {
        match value.to_str().and_then(|text| text.parse().ok()) {
            Some(target) => Ok(target),
            None => one_of(&Target::ALL, Target::triple).parse_ref(command, argument, value),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Target::ALL.into_iter().map(|target| PossibleValue::new(target.triple()))))
    }
}

pub(super) fn or_host(target: Option<Target>) -> Result<Target, Error> {
    let none = || Error::Setup("this machine is not a target: name one with `--target`".into());
    target.or_else(Target::host).ok_or_else(none)
}

/// What `--static` makes of `target`: musl, unless only this machine's glibc is at hand.
pub(super) fn for_static(target: Target) -> Target {
    let Some(musl) = target.with_musl() else { return target };
    if Some(target) != Target::host() || musl == target || Runtime::find(musl).is_ok() {
        return musl;
    }
    // Either way the executable needs no other file, so a script has nothing to learn.
    if io::stderr().is_terminal() {
        terminal::say(&format!(
            "note: linking glibc in. `cargo xtask runtime {musl}` gives `--static` musl instead\n"
        ));
    }
    target
}

/// The targets that have an installed runtime, for `erlcast doctor`.
pub(super) fn installed() -> String {
    let is_installed = |target: &Target| Runtime::find(*target).is_ok();
    let names: Vec<_> = Target::ALL.into_iter().filter(is_installed).map(Target::triple).collect();
    if names.is_empty() { "none but this machine".into() } else { names.join(", ") }
}
