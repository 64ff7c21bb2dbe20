//! A library, as one version of one module has loaded it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use erlcast_abi::natives::nif_cells;

use super::call::{Nif, Step};
use super::env::{Env, Environment, Role};
use super::{halting, resource_types};
use crate::heap::atom::Atom;
use crate::heap::statics;
use crate::heap::term::Term;
use crate::sys::dynamic::SharedLibrary;
use crate::sys::errno::{EXISTS, INVALID};
use crate::vm::code::Descriptor;
use crate::vm::modules::{Image, NifLibrary};
use crate::vm::scheduler::broadcast;

pub(super) type Unload = unsafe extern "C" fn(Env<'_>, *mut c_void);
type Notice = unsafe extern "C" fn(*mut c_void);

/// It lasts until its version is purged, its calls have ended, and its resources that have
/// callbacks are gone. The last reference must be dropped where its `unload` can run.
pub(super) struct Library {
    this: Weak<Library>,
    pub(super) module: Atom,
    pub(super) private: AtomicPtr<c_void>,
    nifs: Box<[Nif]>,
    /// Set once it has loaded.
    unload: OnceLock<Unload>,
    delays_halt: OnceLock<()>,
    on_halt: OnceLock<Notice>,
    on_unload_thread: OnceLock<Notice>,
    _file: SharedLibrary,
}

/// One of the functions that a library lists.
pub(super) struct Listed {
    pub(super) name: Atom,
    pub(super) arity: u8,
    pub(super) step: Step,
}

impl Library {
    pub(super) fn new(file: SharedLibrary, module: Atom, listed: &[Listed]) -> Arc<Library> {
        Arc::new_cyclic(|this: &Weak<Library>| {
            let nif = |row: &Listed| Nif::new(this.as_ptr(), row.name, row.arity, row.step);
            Library {
                this: this.clone(),
                module,
                private: AtomicPtr::default(),
                nifs: listed.iter().map(nif).collect(),
                unload: OnceLock::new(),
                delays_halt: OnceLock::new(),
                on_halt: OnceLock::new(),
                on_unload_thread: OnceLock::new(),
                _file: file,
            }
        })
    }

    fn nif(&self, name: &str, arity: usize) -> Option<&Nif> {
        self.nifs.iter().find(|nif| nif.name.name() == name && usize::from(nif.arity) == arity)
    }

    pub(super) fn shared(&self) -> Arc<Library> {
        self.this.upgrade().expect("it is in use")
    }

    #[inline]
    pub(super) fn delays_halt(&self) -> bool {
        self.delays_halt.get().is_some()
    }

    pub(super) fn announce_halt(&self) {
        self.give_notice(&self.on_halt);
    }

    fn give_notice(&self, notice: &OnceLock<Notice>) {
        if let Some(notice) = notice.get() {
            // SAFETY: the library is loaded, and gave this function for this purpose.
            unsafe { notice(self.private.load(Ordering::Relaxed)) }
        }
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        if let Some(unload) = self.unload.get() {
            let private = self.private.load(Ordering::Relaxed);
            // SAFETY: the file is closed only after this.
            Environment::call_back(&self.private, |env| unsafe { unload(env, private) });
        }
    }
}

/// A library whose NIFs are in the place of a version's functions, until that is purged.
pub(super) struct Installed {
    pub(super) library: Arc<Library>,
    image: Option<Arc<dyn Image>>,
    has_native_code: bool,
}

impl Installed {
    pub(super) fn new(
        library: Arc<Library>,
        unload: Option<Unload>,
        image: Option<Arc<dyn Image>>,
        has_native_code: bool,
    ) -> Installed {
        if let Some(unload) = unload {
            library.unload.get_or_init(|| unload);
        }
        if library.delays_halt() || library.on_halt.get().is_some() {
            halting::enlist(&library);
        }
        let installed = Installed { library, image, has_native_code };
        installed.redirect(|nif| Some(nif.entry()));
        installed
    }

    /// Has each of the functions run what `entry` gives for its NIF, or else its own code.
    fn redirect(&self, entry: impl Fn(&Nif) -> Option<Descriptor>) {
        let cells = Atom::existing(&nif_cells(self.library.module.name()));
        for nif in &self.library.nifs {
            if let Some(image) = &self.image {
                image.set_nif(nif.name, nif.arity, entry(nif));
            }
            if self.has_native_code
                && let Some(cell) = cells.and_then(|it| statics::export(it, nif.name, nif.arity))
            {
                cell.record().divert(entry(nif).map_or(0, Descriptor::address));
            }
        }
    }
}

impl NifLibrary for Installed {
    fn functions(&self) -> Vec<(Atom, u8)> {
        self.library.nifs.iter().map(|nif| (nif.name, nif.arity)).collect()
    }

    fn has(&self, name: &str, arity: usize) -> bool {
        self.library.nif(name, arity).is_some()
    }

    fn call_back(&self, name: &str, arguments: &[Term<'_>]) -> Option<Atom> {
        self.library.nif(name, arguments.len())?.call_back(arguments)
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        // The built version's code stays, and may become current again.
        self.redirect(|_| None);
        resource_types::forget_those_of(&self.library);
        if self.library.on_unload_thread.get().is_some() {
            let library = self.library.clone();
            broadcast::to_each_scheduler(move || library.give_notice(&library.on_unload_thread));
        }
    }
}

/// The rest of `enif_set_option`, once C has taken its variadic argument.
#[unsafe(no_mangle)]
extern "C" fn erlcast_nif_set_option(env: Env<'_>, option: c_int, notice: Option<Notice>) -> c_int {
    const DELAY_HALT: c_int = 1;
    const ON_HALT: c_int = 2;
    const ON_UNLOAD_THREAD: c_int = 3;
    let Role::Load(_, loading) = env.role else { return INVALID };
    let library = &loading.library;
    let is_new = match (option, notice) {
        (DELAY_HALT, _) => library.delays_halt.set(()).is_ok(),
        (ON_HALT, Some(notice)) => library.on_halt.set(notice).is_ok(),
        (ON_UNLOAD_THREAD, Some(notice)) => library.on_unload_thread.set(notice).is_ok(),
        _ => return INVALID,
    };
    if is_new { 0 } else { EXISTS }
}
