//! A safe interface to PCRE2.
//!
//! Compiling a pattern is slow, so each thread remembers its latest ones. Compiling one to machine
//! code is slower still, so that happens once it has been interpreted for long enough.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use pcre2_sys::*;

/// The most patterns that a thread remembers, and the longest.
const REMEMBERED: usize = 128;
const LONGEST_REMEMBERED: usize = 4096;
/// What a run counts for besides the bytes of its subject, and the total that earns machine code.
const RUN_WORK: usize = 64;
const HOT_WORK: usize = 8192;
/// The most memory for backtracking that a thread keeps between runs.
const KEPT_FRAME_BYTES: usize = 1 << 18;

/// How a pattern is compiled.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Syntax {
    pub(super) flags: u32,
    pub(super) newline: Option<u32>,
    pub(super) bsr: Option<u32>,
}

/// How it is run.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub(super) flags: u32,
    pub(super) match_limit: Option<u32>,
    pub(super) depth_limit: Option<u32>,
}

/// Why a run did not match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    NoMatch,
    MatchLimit,
    DepthLimit,
    /// The offset is out of bounds, or the subject is not the UTF-8 that it should be.
    BadInput,
}

pub(super) struct Regex {
    code: Code,
    /// A copy with machine code, since adding that to a pattern that others run is a race.
    fast: OnceLock<Option<Code>>,
    work: AtomicUsize,
    /// The number of groups, without the whole match.
    pub(super) groups: usize,
    /// The names of groups in order, with their numbers.
    pub(super) names: Vec<(Box<[u8]>, usize)>,
    pub(super) newline: u32,
    /// What `\R` matches.
    pub(super) bsr: u32,
}

struct Code(NonNull<pcre2_code_8>);

// SAFETY: PCRE2 only reads a compiled pattern.
unsafe impl Send for Code {}
// SAFETY: the same.
unsafe impl Sync for Code {}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: it owns the pattern.
        unsafe { pcre2_code_free_8(self.0.as_ptr()) }
    }
}

impl Code {
    /// # Safety
    /// `T` is the type of that item.
    unsafe fn info<T>(&self, item: u32) -> T {
        let mut value = std::mem::MaybeUninit::<T>::zeroed();
        // SAFETY: the pattern is valid, and every item is a number or a pointer.
        unsafe {
            pcre2_pattern_info_8(self.0.as_ptr(), item, value.as_mut_ptr().cast());
            value.assume_init()
        }
    }

    fn with_machine_code(&self) -> Option<Code> {
        // SAFETY: nothing else has seen the copy.
        unsafe {
            let copy = Code(NonNull::new(pcre2_code_copy_8(self.0.as_ptr()))?);
            (pcre2_jit_compile_8(copy.0.as_ptr(), PCRE2_JIT_COMPLETE) == 0).then_some(copy)
        }
    }
}

pub(super) fn version() -> Vec<u8> {
    let mut text = [0u8; 64];
    // SAFETY: the version needs 24 bytes.
    unsafe { pcre2_config_8(PCRE2_CONFIG_VERSION, text.as_mut_ptr().cast()) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_bytes().to_vec()
}

impl Regex {
    /// Fails with a message and a position.
    pub(super) fn compile(source: &[u8], syntax: Syntax) -> Result<Arc<Regex>, (Vec<u8>, usize)> {
        type Latest = HashMap<Box<[u8]>, (Syntax, Arc<Regex>), rustc_hash::FxBuildHasher>;
        thread_local!(static LATEST: RefCell<Latest> = RefCell::default());
        LATEST.with_borrow_mut(|latest| {
            if let Some((_, regex)) = latest.get(source).filter(|(known, _)| *known == syntax) {
                return Ok(Arc::clone(regex));
            }
            let regex = Arc::new(Regex::new(source, syntax)?);
            if latest.len() == REMEMBERED {
                latest.clear();
            }
            if source.len() <= LONGEST_REMEMBERED {
                latest.insert(source.into(), (syntax, Arc::clone(&regex)));
            }
            Ok(regex)
        })
    }

    fn new(source: &[u8], syntax: Syntax) -> Result<Regex, (Vec<u8>, usize)> {
        let (mut error, mut position) = (0, 0);
        // SAFETY: the pointers and lengths are those of live values.
        let code = unsafe {
            let context = granted(pcre2_compile_context_create_8(null_mut())).as_ptr();
            pcre2_set_newline_8(context, syntax.newline.unwrap_or(PCRE2_NEWLINE_LF));
            pcre2_set_bsr_8(context, syntax.bsr.unwrap_or(PCRE2_BSR_UNICODE));
            let (start, len) = (readable(source), source.len());
            let code =
                pcre2_compile_8(start, len, syntax.flags, &mut error, &mut position, context);
            pcre2_compile_context_free_8(context);
            NonNull::new(code).map(Code)
        };
        let Some(code) = code else {
            let mut text = vec![0; 256];
            // SAFETY: that is the size of the buffer.
            let len = unsafe { pcre2_get_error_message_8(error, text.as_mut_ptr(), text.len()) };
            text.truncate(len.max(0) as usize);
            return Err((text, position));
        };
        // SAFETY: those are the items' types, and the table has that many entries of that size.
        let (groups, newline, bsr, names) = unsafe {
            let [groups, newline, bsr, count, size] = [
                PCRE2_INFO_CAPTURECOUNT,
                PCRE2_INFO_NEWLINE,
                PCRE2_INFO_BSR,
                PCRE2_INFO_NAMECOUNT,
                PCRE2_INFO_NAMEENTRYSIZE,
            ]
            .map(|item| code.info::<u32>(item));
            let table = code.info::<*const u8>(PCRE2_INFO_NAMETABLE);
            let names = (0..count).map(|at| {
                let entry = table.add((at * size) as usize);
                let group = u16::from_be_bytes(entry.cast::<[u8; 2]>().read());
                (CStr::from_ptr(entry.add(2).cast()).to_bytes().into(), group.into())
            });
            (groups as usize, newline, bsr, names.collect())
        };
        Ok(Regex {
            code,
            fast: OnceLock::new(),
            work: AtomicUsize::new(0),
            groups,
            names,
            newline,
            bsr,
        })
    }

    /// The memory that it holds, roughly.
    pub(super) fn bytes(&self) -> usize {
        // SAFETY: that is the item's type.
        unsafe { self.code.info(PCRE2_INFO_SIZE) }
    }

    /// Its machine code, if running it on `bytes` more makes that worth while.
    fn fast(&self, bytes: usize) -> Option<&Code> {
        let work = RUN_WORK + bytes.min(HOT_WORK);
        let is_hot = self.fast.get().is_some()
            || self.work.fetch_add(work, Ordering::Relaxed) + work >= HOT_WORK;
        is_hot.then(|| self.fast.get_or_init(|| self.code.with_machine_code()))?.as_ref()
    }
}

/// Room for the groups of a match, and for backtracking.
struct MatchData {
    data: NonNull<pcre2_match_data_8>,
    context: NonNull<pcre2_match_context_8>,
    pairs: usize,
}

impl Drop for MatchData {
    fn drop(&mut self) {
        // SAFETY: it owns both.
        unsafe {
            pcre2_match_data_free_8(self.data.as_ptr());
            pcre2_match_context_free_8(self.context.as_ptr());
        }
    }
}

/// Runs one pattern on one subject, any number of times.
pub(super) struct Matcher<'a> {
    regex: &'a Regex,
    subject: &'a [u8],
    run: Run,
    room: &'a MatchData,
    /// From where on a run has checked that the subject is UTF-8, if the pattern needs that.
    checked_from: usize,
}

impl Matcher<'_> {
    pub(super) fn with<T>(
        regex: &Regex,
        subject: &[u8],
        run: Run,
        then: impl FnOnce(&mut Matcher<'_>) -> T,
    ) -> T {
        const DEFAULT_LIMIT: u32 = 10_000_000;
        thread_local!(static SPARE: Cell<Option<MatchData>> = const { Cell::new(None) });
        let room = SPARE.take().filter(|room| room.pairs > regex.groups).unwrap_or_else(|| {
            let pairs = (regex.groups + 1).max(16);
            // SAFETY: null asks for the default allocator.
            unsafe {
                let data = granted(pcre2_match_data_create_8(pairs as u32, null_mut()));
                MatchData {
                    data,
                    context: granted(pcre2_match_context_create_8(null_mut())),
                    pairs,
                }
            }
        });
        // SAFETY: the context is valid.
        unsafe {
            pcre2_set_match_limit_8(
                room.context.as_ptr(),
                run.match_limit.unwrap_or(DEFAULT_LIMIT),
            );
            pcre2_set_depth_limit_8(
                room.context.as_ptr(),
                run.depth_limit.unwrap_or(DEFAULT_LIMIT),
            );
        }
        let result =
            then(&mut Matcher { regex, subject, run, room: &room, checked_from: usize::MAX });
        // SAFETY: the data is valid.
        if unsafe { pcre2_get_match_data_heapframes_size_8(room.data.as_ptr()) } <= KEPT_FRAME_BYTES
        {
            SPARE.set(Some(room));
        }
        result
    }

    /// The start and end of each group up to the last that matched, both `usize::MAX` if it did not.
    pub(super) fn find(&mut self, offset: usize, flags: u32) -> Result<&[[usize; 2]], Failure> {
        let Matcher { regex, subject, run, room, checked_from } = *self;
        let is_boundary = subject.get(offset).is_none_or(|byte| byte.leading_ones() != 1);
        let unchecked = if offset >= checked_from && is_boundary { PCRE2_NO_UTF_CHECK } else { 0 };
        // SAFETY: the pointers and lengths are those of live values, and the check of UTF-8 is
        // left out only where an earlier one covers it.
        let attempt = |code: &Code| unsafe {
            pcre2_match_8(
                code.0.as_ptr(),
                readable(subject),
                subject.len(),
                offset,
                run.flags | flags | unchecked,
                room.data.as_ptr(),
                room.context.as_ptr(),
            )
        };
        // Machine code has a small stack and counts steps in its own way, so the interpreter has
        // the last word on limits.
        let is_unlimited = run.match_limit.or(run.depth_limit).is_none();
        let fast = is_unlimited.then(|| regex.fast(subject.len())).flatten().map(attempt);
        let status = fast.filter(|&status| status >= PCRE2_ERROR_NOMATCH);
        let status = status.unwrap_or_else(|| attempt(&regex.code));
        if status >= PCRE2_ERROR_NOMATCH {
            self.checked_from = checked_from.min(offset);
        }
        match status {
            // SAFETY: a match sets that many pairs.
            1.. => Ok(unsafe {
                let pairs = pcre2_get_ovector_pointer_8(room.data.as_ptr());
                std::slice::from_raw_parts(pairs.cast(), status as usize)
            }),
            PCRE2_ERROR_MATCHLIMIT => Err(Failure::MatchLimit),
            PCRE2_ERROR_DEPTHLIMIT | PCRE2_ERROR_HEAPLIMIT => Err(Failure::DepthLimit),
            PCRE2_ERROR_BADOFFSET
            | PCRE2_ERROR_BADUTFOFFSET
            | PCRE2_ERROR_UTF8_ERR21..=PCRE2_ERROR_UTF8_ERR1 => Err(Failure::BadInput),
            _ => Err(Failure::NoMatch),
        }
    }
}

fn granted<T>(memory: *mut T) -> NonNull<T> {
    NonNull::new(memory).unwrap_or_else(|| crate::sys::fault::out_of_memory())
}

/// The address of `bytes`. That of an empty slice may dangle, and machine code reads ahead.
fn readable(bytes: &[u8]) -> *const u8 {
    if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr() }
}
