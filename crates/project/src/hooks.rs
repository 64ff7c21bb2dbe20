//! The steps that a project adds to its build, none of which erlcast runs.

use erlcast_term::Term;

use crate::application::Role;
use crate::config::{self, Config};
use crate::reader::Reader;
use crate::{Error, tools};

/// The steps of rebar3 that lead to an application's modules.
const COMPILING: [&str; 3] = ["compile", "app_compile", "erlc_compile"];

/// Refuses each hook that the build tool would run on the way to the program. What it would write
/// may be missing, or be left from an earlier run.
pub(crate) fn refuse(reader: &Reader, config: &Config, role: Role) -> Result<(), Error> {
    let tool = if config.is_for_make() { "make" } else { "rebar3 compile" };
    let cure = match role {
        Role::Dependency => format!("Run `{tool}` once"),
        Role::Own | Role::Tested => "Take it out and do its work before the build".to_owned(),
    };
    let leads_there = |step: &Term| {
        COMPILING.iter().any(|name| step.is_atom(name))
            || (role == Role::Tested && (step.is_atom("eunit") || step.is_atom("ct")))
    };
    let refuse = |setting: &str, what: &str| {
        let why = format!("`{setting}` has `{what}`, which erlcast does not run");
        reader.refuse(setting, &config.file, &why, &cure);
    };

    for setting in ["pre_hooks", "post_hooks"] {
        for hook in config.list(setting).filter_map(Term::as_tuple) {
            let [platform @ .., step, command] = hook else { continue };
            if leads_there(step)
                && !tools::match_platform(reader, platform.to_vec())?.contains(&false)
            {
                refuse(setting, &config::name(command).unwrap_or_default());
            }
        }
    }
    let phases =
        config.list("provider_hooks").filter_map(|phase| phase.as_tuple()?.get(1)?.as_list());
    for hook in phases.flatten() {
        if let Some([step, provider]) = hook.as_tuple()
            && leads_there(step)
        {
            refuse("provider_hooks", &provider.to_string());
        }
    }
    if let Some(makefile) = config.makefile.as_ref().filter(|_| config.is_for_make()) {
        makefile.hooks.iter().for_each(|target| refuse("rules", target));
    }
    for setting in ["app_vars_file", "excluded_apps"] {
        if config.get(setting).is_some_and(|value| *value != Term::Nil) {
            let why = format!("erlcast does not know `{setting}`");
            reader.refuse(setting, &config.file, &why, "Take it out");
        }
    }
    Ok(())
}
