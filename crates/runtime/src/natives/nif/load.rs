//! `erlang:load_nif/2`. Its errors are worded as BEAM's are, since programs show and match them.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::call::{Function, Step};
use super::env::{Env, Environment, Role};
use super::library::{Installed, Library, Listed, Unload};
use super::pointers::{Array, Text};
use super::resource_types::{self, Opened};
use super::text::latin1;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::natives::io::files::{names, unpack};
use crate::sys::dynamic::{self, SharedLibrary};
use crate::sys::{files, lock};
use crate::vm::modules::{self, Eligibility, NifHost};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlcast":"load_nif"/4 => load_nif;
}

pub(super) const MAJOR_VERSION: c_int = 2;
pub(super) const MINOR_VERSION: c_int = 18;
/// The first minor version in which a function has flags.
const OLDEST_MINOR_VERSION: c_int = 7;
const VARIANT: &str = "beam.vanilla";

/// `ErlNifEntry`. An older library has only the start of it.
#[repr(C)]
struct Entry {
    major: c_int,
    minor: c_int,
    name: Text<'static>,
    count: c_int,
    functions: Array<'static, Row>,
    load: Option<unsafe extern "C" fn(Env<'_>, Private, Term<'_>) -> c_int>,
    reload: *const c_void,
    upgrade: Option<unsafe extern "C" fn(Env<'_>, Private, Private, Term<'_>) -> c_int>,
    unload: Option<Unload>,
    variant: Text<'static>,
}

/// The entry of a library that is newer than this runtime.
#[repr(C)]
struct NewerEntry {
    entry: Entry,
    options: c_uint,
    resource_type_init_size: usize,
    least_erts: Text<'static>,
}

type Private = *mut *mut c_void;

/// `ErlNifFunc`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Row {
    name: Text<'static>,
    arity: c_uint,
    function: Function,
    flags: c_int,
}

/// What `load` or `upgrade` has done so far.
pub(super) struct Loading {
    pub(super) library: Arc<Library>,
    pub(super) types: RefCell<Vec<Opened>>,
}

/// The reason and the text of `{error, {Reason, Text}}`.
struct Refusal(Term<'static>, String);

fn bad_lib<T>(text: String) -> Result<T, Refusal> {
    Err(Refusal(atom!(bad_lib), text))
}

/// `code` tells which version of `module` calls: see the table of natives.
fn load_nif<'a>(
    p: &'a Process,
    path: Term<'a>,
    info: Term<'a>,
    module: Term<'a>,
    code: Term<'a>,
) -> Outcome<'a> {
    // Libraries count on no two of them loading at once.
    static LOADING: Mutex<()> = Mutex::new(());
    let mut path = names::native(path).or_badarg()?;
    path.extend(dynamic::EXTENSION.bytes());
    let module = module.as_atom().or_badarg()?;
    let _alone = lock(&LOADING);
    let host = modules::nif_host(module, code.as_int());
    Ok(match load(p, files::path(path), info, &Caller { module, code, host }) {
        Ok(()) => atom!(ok),
        Err(Refusal(reason, text)) => p.tuple(&[atom!(error), p.tuple(&[reason, p.string(&text)])]),
    })
}

struct Caller<'a> {
    module: Atom,
    code: Term<'a>,
    /// Nothing if its version is old.
    host: Option<NifHost>,
}

fn load<'a>(
    p: &'a Process,
    path: PathBuf,
    info: Term<'a>,
    caller: &Caller<'_>,
) -> Result<(), Refusal> {
    let module = caller.module;
    let Some(host) = &caller.host else {
        let text = format!("Calling load_nif from old module '{module:?}' not allowed");
        return Err(Refusal(atom!(old_code), text));
    };
    if host.has_library {
        let text = "NIF library already loaded (reload disallowed since OTP 20).";
        return Err(Refusal(atom!(reload), text.into()));
    }
    let file = open(&path)?;
    let entry = entry(&file, module)?;
    let library = Library::new(file, module, &functions(entry, caller)?);
    let loading = Loading { library, types: RefCell::default() };
    let previous =
        host.previous.as_deref().and_then(|it| (it as &dyn Any).downcast_ref::<Installed>());
    initialise(p, entry, &loading, previous.map(|installed| &*installed.library), info)?;
    resource_types::commit(&loading);
    let installed =
        Installed::new(loading.library, entry.unload, host.image.clone(), host.is_built);
    modules::attach_nifs(module, host, Arc::new(installed));
    Ok(())
}

/// Opens a library, which may be one that the program carries.
pub(super) fn open_file(path: &Path) -> Result<SharedLibrary, String> {
    let file = unpack::on_disk(path).map_err(|error| format!("{}: {error}", path.display()))?;
    SharedLibrary::open(&file)
}

fn open(path: &Path) -> Result<SharedLibrary, Refusal> {
    open_file(path).map_err(|why| {
        let stem = path.with_extension("");
        let stem = stem.to_string_lossy();
        let name = if why.contains(&*stem) { String::new() } else { format!(" {stem}") };
        Refusal(atom!(load_failed), format!("Failed to load NIF library{name}: '{why}'"))
    })
}

/// The library's description of itself, which lasts while `file` is open.
fn entry(file: &SharedLibrary, module: Atom) -> Result<&'static Entry, Refusal> {
    type Init = unsafe extern "C" fn() -> *const Entry;
    let init = match file.symbol(c"nif_init") {
        Ok(init) => init,
        Err(why) => return bad_lib(format!("Failed to find library init function: '{why}'")),
    };
    // SAFETY: that is the type that the header gives to the function of this name.
    let address = unsafe { std::mem::transmute::<*mut c_void, Init>(init)() };
    // SAFETY: it gives static data of the library.
    let Some(entry) = (unsafe { address.as_ref() }) else {
        return bad_lib("Library init-call unsuccessful".into());
    };
    let Entry { major, minor, .. } = *entry;
    if (major, minor) > (MAJOR_VERSION, MINOR_VERSION) {
        // SAFETY: later versions only add fields.
        let erts = latin1(unsafe { (*address.cast::<NewerEntry>()).least_erts }.bytes());
        return bad_lib(format!(
            "That '{module:?}' NIF library needs {erts} or newer. Either try to recompile the \
             NIF lib or use a newer erts runtime."
        ));
    }
    if (major, minor) < (MAJOR_VERSION, OLDEST_MINOR_VERSION) {
        return bad_lib(format!(
            "That old NIF library ({major}.{minor}) is not compatible with this erts runtime \
             ({MAJOR_VERSION}.{MINOR_VERSION}). Try recompile the NIF lib."
        ));
    }
    let (variant, name) = (latin1(entry.variant.bytes()), latin1(entry.name.bytes()));
    if variant != VARIANT {
        return bad_lib(format!(
            "Library ({variant}) not compiled for this vm variant ({VARIANT})."
        ));
    }
    if name != module.name() {
        return bad_lib(format!(
            "Library module name '{name}' does not match calling module '{module:?}'"
        ));
    }
    Ok(entry)
}

fn functions(entry: &Entry, caller: &Caller<'_>) -> Result<Vec<Listed>, Refusal> {
    let mut listed: Vec<Listed> = Vec::new();
    // SAFETY: the entry has that many rows.
    for row in unsafe { entry.functions.take(entry.count.try_into().unwrap_or(0)) } {
        let text = latin1(row.name.bytes());
        let whole = format!("{:?}:{text}/{}", caller.module, row.arity);
        let function = Atom::existing(&text).zip(u8::try_from(row.arity).ok());
        let (name, arity) = match function.map(|it| (it, caller.eligibility(it.0, it.1))) {
            Some((function, Eligibility::Eligible)) => function,
            Some((_, Eligibility::Undeclared)) => {
                return bad_lib(format!("Function not declared as nif {whole}"));
            }
            _ => return bad_lib(format!("Function not found {whole}")),
        };
        let Some(step) = Step::new(row.function, row.flags) else {
            return bad_lib(format!("Illegal flags field value {} for NIF {whole}", row.flags));
        };
        if listed.iter().any(|other| (other.name, other.arity) == (name, arity)) {
            return bad_lib(format!("Duplicate NIF entry for {whole}"));
        }
        listed.push(Listed { name, arity, step });
    }
    Ok(listed)
}

impl Caller<'_> {
    fn eligibility(&self, name: Atom, arity: u8) -> Eligibility {
        let Some([eligible, others]) = self.code.as_array() else {
            let image = self.host.as_ref().and_then(|host| host.image.as_ref());
            return image.map_or(Eligibility::Missing, |image| image.eligibility(name, arity));
        };
        let function = Some([name.term(), Term::small(arity.into())]);
        let is_among = |list: Term<'_>| list.items().any(|item| item.as_array() == function);
        if is_among(eligible) {
            Eligibility::Eligible
        } else if is_among(others) {
            Eligibility::Undeclared
        } else {
            Eligibility::Missing
        }
    }
}

/// Calls `upgrade` if the version before has a library, and otherwise `load`.
fn initialise<'a>(
    p: &'a Process,
    entry: &Entry,
    loading: &Loading,
    previous: Option<&Library>,
    info: Term<'a>,
) -> Result<(), Refusal> {
    let private = &loading.library.private;
    let env = Environment::new(p, Role::Load(p, loading), private);
    // SAFETY: the library is open, and gave these functions for this purpose.
    let (callback, status) = unsafe {
        match (previous, entry.load, entry.upgrade) {
            (None, None, _) => return Ok(()),
            (None, Some(load), _) => (atom!(load), load(&env, private.as_ptr(), info)),
            (Some(previous), _, Some(upgrade)) => {
                (atom!(upgrade), upgrade(&env, private.as_ptr(), previous.private.as_ptr(), info))
            }
            (Some(_), _, None) => {
                let text = "Upgrade not supported by this NIF library.";
                return Err(Refusal(atom!(upgrade), text.into()));
            }
        }
    };
    if status == 0 {
        return Ok(());
    }
    let name = callback.atom_name().unwrap_or_default();
    Err(Refusal(callback, format!("Library {name}-call unsuccessful ({status}).")))
}
