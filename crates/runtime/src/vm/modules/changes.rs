//! Loading, deleting and purging, in the steps that OTP's code server and purger take.

use std::sync::Arc;

use super::{Doomed, Image, Module, Version, built, read, row, write};
use crate::heap::atom::Atom;
use crate::heap::statics;
use crate::vm::code::Descriptor;
use crate::vm::process::Process;

/// Why a module stays as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// It has two versions already.
    NotPurged,
    /// Native code calls it directly, and would go on doing so.
    Sealed,
}

impl Module {
    fn refusal(&self, name: Atom) -> Option<Refusal> {
        if statics::module(name).is_some_and(|module| module.is_sealed()) {
            return Some(Refusal::Sealed);
        }
        (self.current.is_some() && self.old.is_some()).then_some(Refusal::NotPurged)
    }

    /// Makes the next call of each of its functions and funs link again.
    pub(super) fn unlink(&mut self, name: Atom) {
        if !std::mem::replace(&mut self.has_changed, true) && statics::module(name).is_some() {
            let records = statics::exports().chain(statics::local_funs());
            self.linked.extend(records.filter(|record| record.module() == name));
        }
        self.linked.drain(..).for_each(|record| record.divert(0));
    }

    fn make_current(&mut self, name: Atom, version: Option<Version>) {
        if let Some(previous) = std::mem::replace(&mut self.current, version) {
            self.old = Some(previous);
        }
        self.unlink(name);
    }

    /// The built version, if `image` is its own bytecode and it is free, since it is faster.
    fn version_for(&self, image: Arc<dyn Image>) -> Version {
        let is_free =
            ![&self.current, &self.old].iter().any(|it| matches!(it, Some(Version::Built)));
        if is_free && built::image(image.name()).is_some_and(|own| own.md5() == image.md5()) {
            return Version::Built;
        }
        Version::Loaded(image)
    }

    fn doomed_version(&mut self) -> &mut Option<Version> {
        if self.doomed == Some(Doomed::Candidate) { &mut self.candidate } else { &mut self.old }
    }
}

/// Loads all of `images` at once, or none. One that has an `on_load` function becomes only a
/// candidate. Gives the modules that stand in the way.
pub(crate) fn finish_loading(images: &[Arc<dyn Image>]) -> Result<(), (Refusal, Vec<Atom>)> {
    let mut table = write();
    for refusal in [Refusal::Sealed, Refusal::NotPurged] {
        let names = images.iter().map(|image| image.name());
        let refused: Vec<_> =
            names.filter(|&name| row(&mut table, name).refusal(name) == Some(refusal)).collect();
        if !refused.is_empty() {
            return Err((refusal, refused));
        }
    }
    for image in images {
        let module = row(&mut table, image.name());
        if image.on_load().is_some() {
            module.candidate = Some(Version::Loaded(image.clone()));
        } else {
            let version = module.version_for(image.clone());
            module.make_current(image.name(), Some(version));
        }
    }
    Ok(())
}

/// The `on_load` function of a module's candidate.
pub(crate) fn on_load_entry(name: Atom) -> Option<Descriptor> {
    read().get(&name)?.candidate.as_ref()?.image(name)?.on_load()
}

/// Makes a module's candidate current, or else leaves it for a purge. Tells whether it has one.
pub(crate) fn finish_on_load(name: Atom, is_accepted: bool) -> bool {
    let mut table = write();
    let Some(module) = table.get_mut(&name).filter(|module| module.candidate.is_some()) else {
        return false;
    };
    // The version that became old would take the place of one that processes may be running.
    if is_accepted && module.refusal(name).is_some() {
        return false;
    }
    if is_accepted {
        let candidate = module.candidate.take();
        module.make_current(name, candidate);
    }
    true
}

/// Makes the current version old, and tells whether there was one.
pub(crate) fn delete(name: Atom) -> Result<bool, Refusal> {
    if !super::is_loaded(name) && !super::has_old_code(name) {
        return Ok(false);
    }
    let mut table = write();
    let module = row(&mut table, name);
    if let Some(refusal) = module.refusal(name).or(module.old.as_ref().map(|_| Refusal::NotPurged))
    {
        return Err(refusal);
    }
    module.make_current(name, None);
    Ok(true)
}

/// Stops calls of the funs of a module's old version, or of its rejected candidate, so that no
/// process enters it from now on. Tells whether there is such a version.
pub(crate) fn begin_purge(name: Atom, is_of_candidate: bool) -> bool {
    let mut table = write();
    let Some(module) = table.get_mut(&name) else { return false };
    module.doomed = Some(if is_of_candidate { Doomed::Candidate } else { Doomed::Old });
    if module.doomed_version().is_none() {
        module.doomed = None;
        return false;
    }
    module.unlink(name);
    true
}

pub(crate) fn abort_purge(name: Atom) {
    if let Some(module) = write().get_mut(&name) {
        module.doomed = None;
    }
}

/// Frees the version that [`begin_purge`] doomed, and tells whether there was one.
///
/// # Safety
/// Since then, each process has been found not to run it, or has ended.
pub(crate) unsafe fn complete_purge(name: Atom) -> bool {
    let mut table = write();
    let Some(module) = table.get_mut(&name).filter(|module| module.doomed.is_some()) else {
        return false;
    };
    let freed = module.doomed_version().take();
    let library = freed.as_ref().and_then(|version| module.libraries.take(version));
    module.doomed = None;
    let is_empty = module.current.is_none() && module.old.is_none() && module.candidate.is_none();
    if is_empty && !built::exists(name) {
        table.remove(&name);
    }
    drop(table);
    drop((library, freed));
    true
}

/// Whether `process`, which is not running, is inside the version of a module that a purge removes.
pub(crate) fn is_running_old_code(process: &Process, name: Atom) -> bool {
    let doomed = read().get(&name).and_then(|module| match module.doomed {
        Some(Doomed::Candidate) => module.candidate.clone(),
        _ => module.old.clone(),
    });
    let Some(version) = doomed else { return false };
    let image = version.image(name);
    process.descriptors().any(|descriptor| {
        if descriptor.behaviour().is_some() {
            return image.is_some_and(|image| image.owns(descriptor));
        }
        // Nothing of a module that can be replaced is inlined into another.
        let place = descriptor.entry().and_then(|site| site.place());
        matches!(version, Version::Built) && place.is_some_and(|place| place.module == name)
    })
}
