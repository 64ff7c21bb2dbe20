//! A safe interface to PCRE2.
//!
//! Compiling a pattern is slow, so each thread remembers its latest ones. Compiling one to machine
//! code is slower still, so that happens once it has been interpreted for long enough.
//!
//! PCRE2 cannot be interrupted, yet a process must be able to die in a slow search. So machine code
//! tries a window of starting positions at a time, with few steps for each. What needs more goes to
//! the interpreter, with a copy of the pattern that calls back at each item.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use pcre2_sys::*;

use super::mistakes;

unsafe extern "C" {
    /// pcre2-sys 0.2.10 has no binding for it.
    fn pcre2_set_callout_8(
        context: *mut pcre2_match_context_8,
        callout: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>,
        data: *mut c_void,
    ) -> c_int;
}

/// The most patterns that a thread remembers, and the longest.
const REMEMBERED: usize = 128;
const LONGEST_REMEMBERED: usize = 4096;
/// What a run counts for besides the bytes of its subject, and the total that earns machine code.
const RUN_WORK: usize = 64;
const HOT_WORK: usize = 8192;
/// The most memory for backtracking that a thread keeps between runs.
const KEPT_FRAME_BYTES: usize = 1 << 18;
/// OTP's limit on the steps from one starting position, and on their depth.
const DEFAULT_LIMIT: u32 = 10_000_000;
/// The starting positions in a window, and the steps that all of them may take together.
const WINDOW: usize = 1 << 13;
const WINDOW_STEPS: usize = 1 << 28;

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
    /// Its result is no longer wanted.
    Abandoned,
}

pub(super) struct Regex {
    code: Code,
    /// A copy with machine code, since adding that to a pattern that others run is a race.
    fast: OnceLock<Option<Code>>,
    work: AtomicUsize,
    /// A copy that calls back, unless that is too large, and what it is made from.
    watched: OnceLock<Option<Code>>,
    source: Box<[u8]>,
    syntax: Syntax,
    is_anchored: bool,
    /// Whether a search can be taken up again further on.
    has_windows: bool,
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
    /// Fails with an error's number and position.
    fn new(source: &[u8], syntax: Syntax, more_flags: u32) -> Result<Code, (c_int, usize)> {
        let (mut error, mut position, flags) = (0, 0, syntax.flags | more_flags);
        // SAFETY: the pointers and lengths are those of live values.
        let code = unsafe {
            let context = granted(pcre2_compile_context_create_8(null_mut())).as_ptr();
            pcre2_set_newline_8(context, syntax.newline.unwrap_or(PCRE2_NEWLINE_LF));
            pcre2_set_bsr_8(context, syntax.bsr.unwrap_or(PCRE2_BSR_UNICODE));
            let (start, len) = (readable(source), source.len());
            let code = pcre2_compile_8(start, len, flags, &mut error, &mut position, context);
            pcre2_compile_context_free_8(context);
            code
        };
        NonNull::new(code).map(Code).ok_or((error, position))
    }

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
        let code = Code::new(source, syntax, PCRE2_USE_OFFSET_LIMIT).map_err(|(error, at)| {
            let mut text = vec![0; 256];
            // SAFETY: that is the size of the buffer.
            let len = unsafe { pcre2_get_error_message_8(error, text.as_mut_ptr(), text.len()) };
            text.truncate(len.max(0) as usize);
            (text, mistakes::position(source, syntax.flags & PCRE2_UTF != 0, error as u32, at))
        })?;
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
        // SAFETY: those are the items' types.
        let [flags, first] = [PCRE2_INFO_ALLOPTIONS, PCRE2_INFO_FIRSTCODETYPE]
            .map(|item| unsafe { code.info::<u32>(item) });
        // A pattern that starts with `.*` is tried once for each line, and would be for each window.
        let starts_at_lines = first == 2;
        // `\G` is where the search started, and a verb can say where it goes on.
        let minds_the_start = source.windows(2).any(|pair| matches!(pair, b"\\G" | b"(*"));
        Ok(Regex {
            code,
            fast: OnceLock::new(),
            work: AtomicUsize::new(0),
            watched: OnceLock::new(),
            source: source.into(),
            syntax,
            is_anchored: flags & PCRE2_ANCHORED != 0,
            has_windows: flags & PCRE2_FIRSTLINE == 0 && !starts_at_lines && !minds_the_start,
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

    fn watched(&self) -> &Code {
        let compile = || Code::new(&self.source, self.syntax, PCRE2_AUTO_CALLOUT).ok();
        self.watched.get_or_init(compile).as_ref().unwrap_or(&self.code)
    }

    /// Its machine code, if running it on `bytes` more makes that worth while.
    fn fast(&self, bytes: usize) -> Option<&Code> {
        // There PCRE2 10.46's machine code for `.*c` misses a match in a later line.
        if cfg!(target_arch = "aarch64") && self.newline == PCRE2_NEWLINE_CRLF {
            return None;
        }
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
    is_abandoned: &'a dyn Fn() -> bool,
}

impl Matcher<'_> {
    pub(super) fn with<T>(
        regex: &Regex,
        subject: &[u8],
        run: Run,
        is_abandoned: &dyn Fn() -> bool,
        then: impl FnOnce(&mut Matcher<'_>) -> T,
    ) -> T {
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
        let depth_limit = run.depth_limit.unwrap_or(DEFAULT_LIMIT);
        // SAFETY: the context is valid.
        unsafe { pcre2_set_depth_limit_8(room.context.as_ptr(), depth_limit) };
        let result = then(&mut Matcher {
            regex,
            subject,
            run,
            room: &room,
            checked_from: usize::MAX,
            is_abandoned,
        });
        // SAFETY: the data is valid.
        if unsafe { pcre2_get_match_data_heapframes_size_8(room.data.as_ptr()) } <= KEPT_FRAME_BYTES
        {
            SPARE.set(Some(room));
        }
        result
    }

    /// The start and end of each group up to the last that matched, both `usize::MAX` if it did not.
    pub(super) fn find(&mut self, offset: usize, flags: u32) -> Result<&[[usize; 2]], Failure> {
        let (mut offset, mut flags) = (offset, self.run.flags | flags);
        // Machine code counts steps in its own way, so the interpreter has the last word on limits.
        let is_unlimited = self.run.match_limit.or(self.run.depth_limit).is_none();
        let fast = if is_unlimited { self.regex.fast(self.subject.len()) } else { None };
        let status = loop {
            let next = self.next_window(offset, flags).filter(|_| fast.is_some());
            let is_long = self.subject.len().saturating_sub(offset) > WINDOW;
            if is_long && (self.is_abandoned)() {
                return Err(Failure::Abandoned);
            }
            let code = match fast {
                Some(code) => code,
                None if is_long || !is_unlimited => break self.interpret(offset, flags),
                None => &self.regex.code,
            };
            match (self.attempt(code, offset, next, flags, self.steps(offset, flags)), next) {
                (PCRE2_ERROR_NOMATCH, Some(next)) => {
                    (offset, flags) = (next, flags & !PCRE2_NOTEMPTY_ATSTART);
                }
                (status @ PCRE2_ERROR_NOMATCH.., _) => break status,
                _ => break self.interpret(offset, flags),
            }
        };
        let room = self.room;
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
            PCRE2_ERROR_CALLOUT => Err(Failure::Abandoned),
            _ => Err(Failure::NoMatch),
        }
    }

    fn is_anchored(&self, flags: u32) -> bool {
        self.regex.is_anchored || flags & PCRE2_ANCHORED != 0
    }

    /// Where the window after the one at `offset` starts, if there is one. That is never inside a
    /// character or a CRLF.
    fn next_window(&self, offset: usize, flags: u32) -> Option<usize> {
        if !self.regex.has_windows || self.is_anchored(flags) {
            return None;
        }
        let later = self.subject.get(offset + WINDOW..)?;
        let distance = later.iter().position(|&byte| byte.leading_ones() != 1 && byte != b'\n')?;
        Some(offset + WINDOW + distance)
    }

    /// The steps that each starting position of a window gets.
    fn steps(&self, offset: usize, flags: u32) -> u32 {
        if self.is_anchored(flags) {
            return DEFAULT_LIMIT;
        }
        let positions = self.subject.len().saturating_sub(offset).clamp(1, WINDOW);
        (WINDOW_STEPS as u32 >> positions.ilog2()).min(DEFAULT_LIMIT)
    }

    /// Searches to the end with all the steps that the run has, unless it is abandoned.
    fn interpret(&mut self, offset: usize, flags: u32) -> c_int {
        unsafe extern "C" fn call_back(_: *mut c_void, data: *mut c_void) -> c_int {
            // SAFETY: it is the address of `is_abandoned` below, which outlives the attempt.
            let is_abandoned = unsafe { *data.cast::<&dyn Fn() -> bool>() };
            if is_abandoned() { PCRE2_ERROR_CALLOUT } else { 0 }
        }
        let (context, mut is_abandoned) = (self.room.context.as_ptr(), self.is_abandoned);
        let steps = self.run.match_limit.unwrap_or(DEFAULT_LIMIT);
        // SAFETY: the context is valid, and forgets the address before that dangles.
        unsafe { pcre2_set_callout_8(context, Some(call_back), (&raw mut is_abandoned).cast()) };
        let status = self.attempt(self.regex.watched(), offset, None, flags, steps);
        // SAFETY: the context is valid.
        unsafe { pcre2_set_callout_8(context, None, null_mut()) };
        status
    }

    /// Looks for a match that starts from `offset` on, and before `end` if there is one.
    fn attempt(
        &mut self,
        code: &Code,
        offset: usize,
        end: Option<usize>,
        flags: u32,
        steps: u32,
    ) -> c_int {
        let Matcher { subject, room, checked_from, .. } = *self;
        let is_boundary = subject.get(offset).is_none_or(|byte| byte.leading_ones() != 1);
        let unchecked = if offset >= checked_from && is_boundary { PCRE2_NO_UTF_CHECK } else { 0 };
        // SAFETY: the pointers and lengths are those of live values, and the check of UTF-8 is
        // left out only where an earlier one covers it.
        let status = unsafe {
            let (data, context) = (room.data.as_ptr(), room.context.as_ptr());
            pcre2_set_match_limit_8(context, steps);
            pcre2_set_offset_limit_8(context, end.map_or(PCRE2_UNSET, |end| end - 1));
            let (start, len) = (readable(subject), subject.len());
            pcre2_match_8(code.0.as_ptr(), start, len, offset, flags | unchecked, data, context)
        };
        if status >= PCRE2_ERROR_NOMATCH {
            self.checked_from = checked_from.min(offset);
        }
        status
    }
}

fn granted<T>(memory: *mut T) -> NonNull<T> {
    NonNull::new(memory).unwrap_or_else(|| crate::sys::fault::out_of_memory())
}

/// The address of `bytes`. That of an empty slice may dangle, and machine code reads ahead.
fn readable(bytes: &[u8]) -> *const u8 {
    if bytes.is_empty() { c"".as_ptr().cast() } else { bytes.as_ptr() }
}
