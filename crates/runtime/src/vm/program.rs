//! The record in which the compiler describes this program.

use std::mem::offset_of;
use std::sync::OnceLock;

use erlcast_abi::archive::Archive;
use erlcast_abi::launch::Launch;
use erlcast_abi::natives::{self, Native};
use erlcast_abi::program::Field;

use crate::heap::statics::{self, Array, Code, Statics};
use crate::heap::term::FunRecord;
use crate::vm::modules::Loader;
use crate::vm::process::Process;

#[repr(C)]
pub(crate) struct Program {
    statics: Statics,
    pub(crate) enter: unsafe extern "C" fn(*mut Process, Code),
    pub(crate) resume: Code,
    manifest: Array<u8>,
    launch: Array<u8>,
    /// Each points to the size that an archive starts with.
    archives: Array<*const u32>,
    loader: Option<&'static Loader>,
    natives: *const usize,
    overrides: Array<&'static FunRecord>,
}

assert_fields!(Program {
    enter: Field::Enter,
    resume: Field::Resume,
    manifest: Field::Manifest,
    launch: Field::Launch,
    archives: Field::Archives,
    loader: Field::Loader,
    natives: Field::Natives,
    overrides: Field::Overrides,
});

// SAFETY: it points only to static data, in which nothing but atomics changes.
unsafe impl Sync for Program {}

/// Absent only in the runtime's own tests.
static PROGRAM: OnceLock<&'static Program> = OnceLock::new();

/// Makes `program` the one that runs. This must come before the first use of an atom.
pub(crate) fn install(program: &'static Program) {
    statics::install(&program.statics);
    PROGRAM.get_or_init(|| program);
}

#[inline]
pub(crate) fn get() -> Option<&'static Program> {
    PROGRAM.get().copied()
}

/// What the build says of itself, in the external format.
pub(crate) fn manifest() -> &'static [u8] {
    get().map_or(&[], |program| program.manifest.items())
}

/// What the build says of the program's start.
pub(crate) fn launch() -> Launch<'static> {
    get()
        .and_then(|program| Launch::decode(str::from_utf8(program.launch.items()).ok()?))
        .unwrap_or_default()
}

/// The files that the program carries.
pub(crate) fn archives() -> impl Iterator<Item = Archive<'static>> {
    let starts = get().into_iter().flat_map(|program| program.archives.items());
    // SAFETY: an archive is static, and starts with its size.
    starts
        .map(|&start| Archive(unsafe { std::slice::from_raw_parts(start.cast(), *start as usize) }))
}

/// The loader of bytecode, unless the program is closed.
pub(crate) fn loader() -> Option<&'static Loader> {
    get()?.loader
}

/// The natives that bytecode may call, each with the address of its C function.
pub(crate) fn natives() -> impl Iterator<Item = (&'static Native, usize)> {
    let addresses = get().map(|program| program.natives).filter(|it| !it.is_null());
    let rows = addresses.into_iter().flat_map(|addresses| {
        // SAFETY: the table has a word for each native.
        natives::all().enumerate().map(move |(at, native)| (native, unsafe { *addresses.add(at) }))
    });
    rows.filter(|&(_, address)| address != 0)
}

/// The native code that takes the place of some functions of carried bytecode.
pub(crate) fn overrides() -> &'static [&'static FunRecord] {
    get().map_or(&[], |program| program.overrides.items())
}
