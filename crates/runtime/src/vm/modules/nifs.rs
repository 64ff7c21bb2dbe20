//! Which library of NIFs each version of a module has loaded. A purge drops it with the version.

use std::any::Any;
use std::sync::Arc;

use super::{Image, Module, Version, built, read, row, write};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;

pub(crate) trait NifLibrary: Any + Send + Sync {
    /// The names and arities of its NIFs.
    fn functions(&self) -> Vec<(Atom, u8)>;

    fn has(&self, name: &str, arity: usize) -> bool;

    /// Calls one of them on behalf of no process, and gives its result if that is an atom.
    fn call_back(&self, name: &str, arguments: &[Term<'_>]) -> Option<Atom>;
}

/// Whether a NIF may take the place of a function.
pub(crate) enum Eligibility {
    Eligible,
    /// The module has a `-nifs` that leaves it out.
    Undeclared,
    Missing,
}

/// A version that calls `load_nif`.
pub(crate) struct NifHost {
    key: Key,
    /// Whether it is the built version, which may have native code.
    pub(crate) is_built: bool,
    pub(crate) image: Option<Arc<dyn Image>>,
    pub(crate) has_library: bool,
    /// The library of the version that it takes over from.
    pub(crate) previous: Option<Arc<dyn NifLibrary>>,
}

/// Tells a module's versions apart: the address of the bytecode of one that was loaded.
type Key = Option<usize>;

#[derive(Default)]
pub(super) struct Libraries(Vec<(Key, Arc<dyn NifLibrary>)>);

impl Libraries {
    fn of(&self, version: &Version) -> Option<&Arc<dyn NifLibrary>> {
        self.0.iter().find(|(owner, _)| *owner == key(version)).map(|(_, library)| library)
    }

    /// Dropping the library runs its code, so the caller does that once the table is unlocked.
    pub(super) fn take(&mut self, version: &Version) -> Option<Arc<dyn NifLibrary>> {
        let at = self.0.iter().position(|(owner, _)| *owner == key(version))?;
        Some(self.0.swap_remove(at).1)
    }
}

fn address(image: &Arc<dyn Image>) -> usize {
    Arc::as_ptr(image).addr()
}

fn key(version: &Version) -> Key {
    match version {
        Version::Built => None,
        Version::Loaded(image) => Some(address(image)),
    }
}

/// The version of a module whose bytecode is at `caller`, or without that the one with native code,
/// unless it is old.
pub(crate) fn nif_host(name: Atom, caller: Option<usize>) -> Option<NifHost> {
    let carried = built::shared_image(name);
    let wanted = caller.filter(|&caller| carried.map(address) != Some(caller));
    let mut table = write();
    let Module { candidate, current, old, libraries, .. } = &*row(&mut table, name);
    let mut successions = [(candidate, current), (current, old)].into_iter();
    let (version, previous) = successions.find_map(|(version, previous)| {
        Some((version.as_ref().filter(|version| key(version) == wanted)?, previous))
    })?;
    Some(NifHost {
        key: wanted,
        is_built: wanted.is_none(),
        image: match version {
            Version::Built => carried.cloned(),
            Version::Loaded(image) => Some(image.clone()),
        },
        has_library: libraries.of(version).is_some(),
        previous: previous.as_ref().and_then(|previous| libraries.of(previous)).cloned(),
    })
}

pub(crate) fn attach_nifs(name: Atom, host: &NifHost, library: Arc<dyn NifLibrary>) {
    row(&mut write(), name).libraries.0.push((host.key, library));
}

/// The library of the current version.
pub(crate) fn current_nifs(name: Atom) -> Option<Arc<dyn NifLibrary>> {
    let table = read();
    let module = table.get(&name)?;
    module.libraries.of(module.current.as_ref()?).cloned()
}

/// What `module_info(nifs)` gives for the current version.
pub(crate) fn loaded_nifs(heap: &Heap, name: Atom) -> Term<'_> {
    let functions =
        current_nifs(name).map_or(Vec::new(), |library| library.functions()).into_iter();
    heap.list(functions.map(|(name, arity)| heap.tuple(&[name.term(), Term::small(arity.into())])))
}
