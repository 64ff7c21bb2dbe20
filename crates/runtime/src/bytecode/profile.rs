//! Counting the calls of interpreted functions, for `ERLCAST_PROFILE`.

use std::cmp::Reverse;
use std::fmt::Write;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::module::{Function, Module};
use crate::sys::lock;
use crate::sys::settings::SETTINGS;
use crate::sys::sort;
use crate::vm::modules::Provenance;

/// The carried modules that have been read. Only they could have been native.
static MODULES: Mutex<Vec<Arc<Module>>> = Mutex::new(Vec::new());

pub(super) fn watch(module: &Arc<Module>) {
    if SETTINGS.profile.is_some() && module.provenance != Provenance::Loaded {
        lock(&MODULES).push(module.clone());
    }
}

/// A line for each of the busiest modules, with the exports by which it was entered.
pub(super) fn report() -> String {
    let calls = |function: &Function| function.calls.load(Ordering::Relaxed);
    let modules = lock(&MODULES);
    let total = |module: &Module| module.functions.iter().map(calls).sum::<u64>();
    let mut busiest: Vec<_> = modules.iter().map(|module| (total(module), module)).collect();
    sort::by_key(&mut busiest, |&(total, module)| (Reverse(total), module.name));
    busiest.retain(|&(total, _)| total > 0);
    busiest.truncate(SETTINGS.profile.map_or(0, usize::from));

    let mut text = String::from("erlcast: interpreted calls, and what would make them native\n");
    for (total, module) in busiest {
        let mut entered: Vec<_> =
            module.functions.iter().filter(|it| calls(it) > 0 && module.is_exported(it)).collect();
        sort::by_key(&mut entered, |function| Reverse(calls(function)));
        _ = write!(text, "{total:>12} ");
        for Function { name, arity, .. } in entered {
            _ = write!(text, " --keep {:?}:{name:?}/{arity}", module.name);
        }
        text.push('\n');
    }
    text
}
