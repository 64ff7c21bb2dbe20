//! The types of resources. A type belongs to one library at a time, which an upgrade can change.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::env::{Env, Environment, Role};
use super::library::Library;
use super::load::Loading;
use super::monitors::Monitor;
use super::pointers::{Out, Text};
use super::text::latin1;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::lock;

const CREATE: c_int = 1;
const TAKE_OVER: c_int = 2;

type Destroy = unsafe extern "C" fn(Env<'_>, *mut c_void);
type Stop = unsafe extern "C" fn(Env<'_>, *mut c_void, c_int, c_int);
type Down = unsafe extern "C" fn(Env<'_>, *mut c_void, &Term<'static>, &Monitor);
type Call = unsafe extern "C" fn(Env<'_>, *mut c_void, *mut c_void);

/// `ErlNifResourceTypeInit`. An older library has only the first three fields.
#[repr(C)]
struct Init {
    destroy: Option<Destroy>,
    stop: Option<Stop>,
    down: Option<Down>,
    members: c_int,
    call: Option<Call>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Callbacks {
    pub(super) destroy: Option<Destroy>,
    pub(super) stop: Option<Stop>,
    pub(super) down: Option<Down>,
    pub(super) call: Option<Call>,
}

pub(super) struct ResourceType {
    pub(super) module: Atom,
    pub(super) name: Atom,
    owner: RwLock<Owner>,
}

#[derive(Clone)]
struct Owner {
    callbacks: Callbacks,
    /// The address of its library.
    address: usize,
    /// The library, if there are callbacks. Other resources do not keep it from unloading.
    library: Option<Arc<Library>>,
}

/// A type that a library has opened, which becomes its own if it loads.
pub(super) struct Opened {
    kind: Arc<ResourceType>,
    owner: Owner,
}

/// The types of the libraries that have not been purged.
static TYPES: Mutex<Vec<Arc<ResourceType>>> = Mutex::new(Vec::new());

impl ResourceType {
    fn owner(&self) -> Owner {
        self.owner.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn callbacks(&self) -> Callbacks {
        self.owner.read().unwrap_or_else(PoisonError::into_inner).callbacks
    }

    /// Gives `run` the callback that `choose` picks and an environment for it, if there is one.
    pub(super) fn call_back<F>(
        &self,
        choose: impl FnOnce(Callbacks) -> Option<F>,
        run: impl FnOnce(F, Env<'_>),
    ) -> bool {
        let owner = self.owner();
        let Some((callback, library)) = choose(owner.callbacks).zip(owner.library) else {
            return false;
        };
        Environment::call_back(&library.private, |env| run(callback, env));
        true
    }
}

/// Gives a library that has loaded the types that it has opened.
pub(super) fn commit(loading: &Loading) {
    for Opened { kind, owner } in loading.types.take() {
        // Its last owner may unload when it is dropped, so that waits until no lock is held.
        let mut place = kind.owner.write().unwrap_or_else(PoisonError::into_inner);
        let _previous = std::mem::replace(&mut *place, owner);
        drop(place);
        let mut types = lock(&TYPES);
        if !types.iter().any(|other| Arc::ptr_eq(other, &kind)) {
            types.push(kind.clone());
        }
    }
}

/// Leaves the types of a purged library to the resources that still have them.
pub(super) fn forget_those_of(library: &Arc<Library>) {
    lock(&TYPES).retain(|kind| kind.owner().address != Arc::as_ptr(library).addr());
}

fn open(
    env: Env<'_>,
    name: Text<'_>,
    callbacks: Callbacks,
    flags: c_int,
    tried: Out<c_int>,
) -> *const ResourceType {
    tried.set(flags);
    let (Role::Load(_, loading), Some(name)) = (env.role, Atom::new(&latin1(name.bytes()))) else {
        return std::ptr::null();
    };
    let (library, Callbacks { destroy, stop, down, call }) = (&loading.library, callbacks);
    let has_callbacks = destroy.is_some() || stop.is_some() || down.is_some() || call.is_some();
    let owner = Owner {
        callbacks,
        address: Arc::as_ptr(library).addr(),
        library: has_callbacks.then(|| library.clone()),
    };
    let module = library.module;
    let existing = lock(&TYPES).iter().find(|it| (it.module, it.name) == (module, name)).cloned();
    let (kind, done) = match existing {
        Some(kind) if flags & TAKE_OVER != 0 => (kind, TAKE_OVER),
        None if flags & CREATE != 0 => {
            (Arc::new(ResourceType { module, name, owner: RwLock::new(owner.clone()) }), CREATE)
        }
        _ => return std::ptr::null(),
    };
    tried.set(done);
    let address = Arc::as_ptr(&kind);
    loading.types.borrow_mut().push(Opened { kind, owner });
    address
}

#[unsafe(no_mangle)]
extern "C" fn enif_open_resource_type(
    env: Env<'_>,
    _module: Text<'_>,
    name: Text<'_>,
    destroy: Option<Destroy>,
    flags: c_int,
    tried: Out<c_int>,
) -> *const ResourceType {
    open(env, name, Callbacks { destroy, ..Callbacks::default() }, flags, tried)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_open_resource_type_x(
    env: Env<'_>,
    name: Text<'_>,
    init: *const Init,
    flags: c_int,
    tried: Out<c_int>,
) -> *const ResourceType {
    // SAFETY: each version of the header has the first three callbacks.
    open(env, name, unsafe { first_callbacks(init, 3) }, flags, tried)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_init_resource_type(
    env: Env<'_>,
    name: Text<'_>,
    init: *const Init,
    flags: c_int,
    tried: Out<c_int>,
) -> *const ResourceType {
    // SAFETY: the callers of this function say how many callbacks they have set.
    open(env, name, unsafe { first_callbacks(init, (*init).members) }, flags, tried)
}

/// # Safety
/// The first `count` callbacks of `init` are set.
unsafe fn first_callbacks(init: *const Init, count: c_int) -> Callbacks {
    // SAFETY: as the caller promises.
    unsafe {
        Callbacks {
            destroy: if count >= 1 { (*init).destroy } else { None },
            stop: if count >= 2 { (*init).stop } else { None },
            down: if count >= 3 { (*init).down } else { None },
            call: if count >= 4 { (*init).call } else { None },
        }
    }
}
