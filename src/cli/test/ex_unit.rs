//! ExUnit, which chooses and reports its tests as it does under `mix test`.

use std::process::Command;

use erlcast::driver::Error;

use super::{Choice, Output, Test, absolute, end_with_this_process, plan};
use crate::cli::session::Session;

impl Test {
    pub(super) fn run_ex_unit(&self, session: &Session) -> Result<(), Error> {
        let arguments = self.ex_unit_arguments()?;
        let program = absolute(&session.build()?.path);
        let mut command = Command::new(&program);
        command.args(arguments).current_dir(plan(session).folder);
        let usual = std::env::var("MIX_ENV").unwrap_or_else(|_| "test".into());
        command.env("MIX_ENV", self.sources.profile.first().map_or(&*usual, |name| name.as_str()));
        end_with_this_process(&mut command);
        let status = command.status().map_err(Error::io("run", &program))?;
        // ExUnit has shown each failure.
        if status.success() { Ok(()) } else { Err(Error::Diagnostics(1)) }
    }

    fn ex_unit_arguments(&self) -> Result<Vec<String>, Error> {
        let Choice {
            framework, module, suite, case, filter, dir, spec, sys_config, ct_config, ..
        } = &self.choice;
        let Output { verbose, junit, cover, lcov, logdir } = &self.output;
        let foreign = [
            ("--framework", framework.is_some()),
            ("--suite", !suite.is_empty()),
            ("--case", !case.is_empty()),
            ("--spec", !spec.is_empty()),
            ("--sys-config", !sys_config.is_empty()),
            ("--ct-config", !ct_config.is_empty()),
            ("--junit", junit.is_some()),
            ("--lcov", lcov.is_some()),
            ("--logdir", logdir.is_some()),
        ];
        if let Some((option, _)) = foreign.iter().find(|(_, is_given)| *is_given) {
            return Err(Error::Input(format!(
                "`{option}` is not for ExUnit: give the arguments of `mix test` after `--`"
            )));
        }

        let mut arguments = Vec::new();
        arguments.extend(verbose.then(|| "--trace".into()));
        arguments.extend(cover.then(|| "--cover".into()));
        for name in module {
            arguments.extend(["--only".into(), format!("module:{name}")]);
        }
        if !filter.is_empty() {
            let texts: Vec<_> = filter.iter().map(|text| format!("\\Q{text}\\E")).collect();
            arguments.extend(["--name-pattern".into(), texts.join("|")]);
        }
        arguments.extend(dir.iter().map(|folder| absolute(folder).to_string_lossy().into_owned()));
        arguments.extend(self.mix_arguments.iter().cloned());
        Ok(arguments)
    }
}
