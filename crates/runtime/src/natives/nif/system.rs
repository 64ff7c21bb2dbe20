//! Memory, time, environment variables, further libraries, and facts about the runtime.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

use super::env::Env;
use super::load::{MAJOR_VERSION, MINOR_VERSION};
use super::pointers::{Text, write_text};
use super::threads::ThreadKind;
use crate::heap::term::Term;
use crate::natives::system::{info, time};
use crate::sys::clock::{self, ThreadClock};
use crate::sys::dynamic::{self, SharedLibrary};
use crate::sys::{c_heap, environment, errno, files, lock};
use crate::vm::scheduler;

const TIME_ERROR: i64 = i64::MIN;
const NANOSECONDS: c_int = 3;

#[unsafe(no_mangle)]
extern "C" fn enif_alloc(size: usize) -> *mut c_void {
    // SAFETY: null is no memory.
    unsafe { c_heap::resize(null_mut(), size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_realloc(memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the library has it from `enif_alloc`.
    unsafe { c_heap::resize(memory, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_free(memory: *mut c_void) {
    // SAFETY: the library has it from `enif_alloc`.
    unsafe { c_heap::free(null_mut(), memory) }
}

/// The units count up from seconds by thousands.
#[unsafe(no_mangle)]
extern "C" fn enif_convert_time_unit(time: i64, from: c_int, to: c_int) -> i64 {
    let per_second = |unit| (0..=NANOSECONDS).contains(&unit).then(|| 1000_i128.pow(unit as u32));
    let Some((from, to)) = per_second(from).zip(per_second(to)) else { return TIME_ERROR };
    (i128::from(time) * to).div_euclid(from) as i64
}

/// As on BEAM, a thread of the library's own cannot ask.
fn in_unit(nanoseconds: i64, unit: c_int) -> i64 {
    match ThreadKind::current() {
        ThreadKind::Other => TIME_ERROR,
        _ => enif_convert_time_unit(nanoseconds, NANOSECONDS, unit),
    }
}

#[unsafe(no_mangle)]
extern "C" fn enif_monotonic_time(unit: c_int) -> i64 {
    in_unit(clock::monotonic(), unit)
}

#[unsafe(no_mangle)]
extern "C" fn enif_time_offset(unit: c_int) -> i64 {
    in_unit(clock::offset(), unit)
}

#[unsafe(no_mangle)]
extern "C" fn enif_now_time(env: Env<'_>) -> Term<'_> {
    time::timestamp(env, time::distinct_now())
}

#[unsafe(no_mangle)]
extern "C" fn enif_cpu_time(env: Env<'_>) -> Term<'_> {
    time::timestamp(env, ThreadClock::current().read().as_micros() as i64)
}

#[unsafe(no_mangle)]
extern "C" fn enif_make_unique_integer(env: Env<'_>, properties: c_int) -> Term<'_> {
    const POSITIVE: c_int = 1;
    env.int(time::next_unique(properties & POSITIVE != 0))
}

/// Gives 0, or more if the buffer is too small, or less if there is no such variable.
#[unsafe(no_mangle)]
unsafe extern "C" fn enif_getenv(name: Text<'_>, buffer: *mut u8, size: &mut usize) -> c_int {
    let variables = lock(&environment::VARIABLES);
    let Some(value) = variables.get(&environment::text(name.bytes().into())) else { return -1 };
    if value.len() >= *size {
        *size = value.len() + 1;
        return 1;
    }
    *size = value.len();
    // SAFETY: the buffer has room for the value and a zero.
    unsafe { write_text(buffer, value.as_encoded_bytes()) };
    0
}

/// `ErlNifSysInfo`.
#[repr(C)]
struct SystemInfo {
    driver_version: [c_int; 2],
    erts_version: *const c_char,
    otp_release: *const c_char,
    has_threads: c_int,
    has_smp: c_int,
    async_threads: c_int,
    schedulers: c_int,
    nif_version: [c_int; 2],
    has_dirty_schedulers: c_int,
}

/// `size` tells how much of the struct the library's header has.
#[unsafe(no_mangle)]
unsafe extern "C" fn enif_system_info(out: *mut u8, size: usize) {
    static VERSIONS: LazyLock<[CString; 2]> = LazyLock::new(|| {
        [info::VERSION.into(), info::RELEASE.to_string()]
            .map(|it| CString::new(it).unwrap_or_default())
    });
    let info = SystemInfo {
        driver_version: [3, 3],
        erts_version: VERSIONS[0].as_ptr(),
        otp_release: VERSIONS[1].as_ptr(),
        has_threads: 1,
        has_smp: 1,
        async_threads: 1,
        schedulers: scheduler::count() as c_int,
        nif_version: [MAJOR_VERSION, MINOR_VERSION],
        has_dirty_schedulers: 1,
    };
    // SAFETY: both have that many bytes.
    unsafe {
        out.copy_from_nonoverlapping((&raw const info).cast(), size.min(size_of::<SystemInfo>()))
    }
}

type Complain = Option<unsafe extern "C" fn(*mut c_void, *const c_char)>;

/// # Safety
/// `complain` takes `argument`.
unsafe fn fail(why: String, complain: Complain, argument: *mut c_void) -> *mut c_void {
    if let Some(complain) = complain {
        // SAFETY: as the caller promises.
        unsafe { complain(argument, CString::new(why).unwrap_or_default().as_ptr()) };
    }
    null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_dlopen(
    path: Text<'_>,
    complain: Complain,
    argument: *mut c_void,
) -> *mut c_void {
    let path = files::path([path.bytes(), dynamic::EXTENSION.as_bytes()].concat());
    match super::load::open_file(&path) {
        Ok(library) => library.leak(),
        // SAFETY: the library gives the two together.
        Err(why) => unsafe { fail(why, complain, argument) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enif_dlsym(
    library: ManuallyDrop<SharedLibrary>,
    name: Text<'_>,
    complain: Complain,
    argument: *mut c_void,
) -> *mut c_void {
    let found = library.symbol(name.get().unwrap_or_default());
    // SAFETY: the library gives the two together.
    found.unwrap_or_else(|why| unsafe { fail(why, complain, argument) })
}

/// The name of an `errno`. It belongs to the API for drivers, but NIFs use it too.
#[unsafe(no_mangle)]
extern "C" fn erl_errno_id(code: c_int) -> *const c_char {
    static NAMES: Mutex<BTreeMap<c_int, CString>> = Mutex::new(BTreeMap::new());
    let Some(name) = errno::name(&io::Error::from_raw_os_error(code)) else {
        return c"unknown".as_ptr();
    };
    lock(&NAMES).entry(code).or_insert_with(|| CString::new(name).unwrap_or_default()).as_ptr()
}
