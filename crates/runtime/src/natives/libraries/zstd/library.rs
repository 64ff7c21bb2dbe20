//! A safe interface to the Zstandard library.

use std::ffi::CStr;
use std::sync::Arc;

use zstd_sys::ZSTD_ResetDirective::ZSTD_reset_session_only;
use zstd_sys::ZSTD_dParameter::ZSTD_d_windowLogMax;
use zstd_sys::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Compress,
    Decompress,
}

/// A parameter of compression, or `None` for the only one of decompression, `windowLogMax`.
pub(super) type Parameter = Option<ZSTD_cParameter>;

/// A result of the library's that stands for an error.
pub(super) struct Failure(usize);

impl Failure {
    fn of(code: ZSTD_ErrorCode) -> Failure {
        Failure((code as usize).wrapping_neg())
    }

    pub(super) fn message(&self) -> &'static [u8] {
        // SAFETY: the library has a static string for any number.
        unsafe { CStr::from_ptr(ZSTD_getErrorName(self.0)) }.to_bytes()
    }
}

fn check(result: usize) -> Result<usize, Failure> {
    // SAFETY: it only compares the number.
    if unsafe { ZSTD_isError(result) } == 0 { Ok(result) } else { Err(Failure(result)) }
}

/// An object of the library's for one direction. The pointer is not null, and has one owner.
#[derive(Clone, Copy)]
enum Raw<C, D> {
    Compress(C),
    Decompress(D),
}

/// The state of a stream, with its parameters.
pub(super) struct Context {
    raw: Raw<*mut ZSTD_CCtx, *mut ZSTD_DCtx>,
    /// What the library points to.
    dictionary: Option<Arc<Dictionary>>,
}

// SAFETY: the library ties a context to no thread.
unsafe impl Send for Context {}

/// What came of giving a stream some input.
pub(super) struct Step {
    pub(super) taken: usize,
    pub(super) output: Vec<u8>,
    /// Whether output may be waiting that did not fit.
    pub(super) has_more: bool,
}

impl Context {
    /// A new context, unless there is no memory for one.
    pub(super) fn new(direction: Direction) -> Option<Context> {
        // SAFETY: these take no arguments.
        let raw = unsafe {
            match direction {
                Direction::Compress => Raw::Compress(non_null(ZSTD_createCCtx())?),
                Direction::Decompress => Raw::Decompress(non_null(ZSTD_createDCtx())?),
            }
        };
        Some(Context { raw, dictionary: None })
    }

    pub(super) fn direction(&self) -> Direction {
        match self.raw {
            Raw::Compress(_) => Direction::Compress,
            Raw::Decompress(_) => Direction::Decompress,
        }
    }

    /// Drops the frame that is under way, and keeps the parameters.
    pub(super) fn reset(&mut self) -> Result<(), Failure> {
        // SAFETY: the context is alive, and borrowed exclusively.
        let result = unsafe {
            match self.raw {
                Raw::Compress(it) => ZSTD_CCtx_reset(it, ZSTD_reset_session_only),
                Raw::Decompress(it) => ZSTD_DCtx_reset(it, ZSTD_reset_session_only),
            }
        };
        check(result).map(drop)
    }

    pub(super) fn set(&mut self, parameter: Parameter, value: i32) -> Result<(), Failure> {
        // SAFETY: the context is alive, and borrowed exclusively.
        let result = unsafe {
            match (self.raw, parameter) {
                (Raw::Compress(it), Some(key)) => ZSTD_CCtx_setParameter(it, key, value),
                (Raw::Decompress(it), None) => {
                    ZSTD_DCtx_setParameter(it, ZSTD_d_windowLogMax, value)
                }
                _ => return Err(Failure::of(ZSTD_ErrorCode::ZSTD_error_parameter_unsupported)),
            }
        };
        check(result).map(drop)
    }

    pub(super) fn get(&mut self, parameter: Parameter) -> Result<i32, Failure> {
        let mut value = 0;
        // SAFETY: the context is alive, and `value` is there to be written.
        let result = unsafe {
            match (self.raw, parameter) {
                (Raw::Compress(it), Some(key)) => ZSTD_CCtx_getParameter(it, key, &mut value),
                (Raw::Decompress(it), None) => {
                    ZSTD_DCtx_getParameter(it, ZSTD_d_windowLogMax, &mut value)
                }
                _ => return Err(Failure::of(ZSTD_ErrorCode::ZSTD_error_parameter_unsupported)),
            }
        };
        check(result).map(|_| value)
    }

    /// Promises the size of the next frame's input, if this compresses.
    pub(super) fn pledge(&mut self, size: u64) -> Option<Result<(), Failure>> {
        let Raw::Compress(it) = self.raw else { return None };
        // SAFETY: the context is alive, and borrowed exclusively.
        Some(check(unsafe { ZSTD_CCtx_setPledgedSrcSize(it, size) }).map(drop))
    }

    /// Uses a copy of `bytes` as the dictionary.
    pub(super) fn load(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the context is alive, and the library copies the slice.
        let result = unsafe {
            match self.raw {
                Raw::Compress(it) => ZSTD_CCtx_loadDictionary(it, start, len),
                Raw::Decompress(it) => ZSTD_DCtx_loadDictionary(it, start, len),
            }
        };
        check(result).map(drop)
    }

    /// Uses `dictionary`, if it is for this direction.
    pub(super) fn share(&mut self, dictionary: &Arc<Dictionary>) -> Option<Result<(), Failure>> {
        // SAFETY: both are alive, and on success this keeps the dictionary so.
        let result = unsafe {
            match (self.raw, dictionary.0) {
                (Raw::Compress(it), Raw::Compress(shared)) => ZSTD_CCtx_refCDict(it, shared),
                (Raw::Decompress(it), Raw::Decompress(shared)) => ZSTD_DCtx_refDDict(it, shared),
                _ => return None,
            }
        };
        Some(check(result).map(|_| self.dictionary = Some(dictionary.clone())))
    }

    /// Works on `bytes` until they are used up or one buffer of output is full.
    pub(super) fn step(&mut self, bytes: &[u8], end: ZSTD_EndDirective) -> Result<Step, Failure> {
        // SAFETY: these return constants.
        let size = unsafe {
            match self.raw {
                Raw::Compress(_) => ZSTD_CStreamOutSize(),
                Raw::Decompress(_) => ZSTD_DStreamOutSize(),
            }
        };
        let mut output = Vec::<u8>::with_capacity(size);
        let mut from = ZSTD_inBuffer { src: bytes.as_ptr().cast(), size: bytes.len(), pos: 0 };
        let mut to = ZSTD_outBuffer { dst: output.as_mut_ptr().cast(), size, pos: 0 };
        let pending = loop {
            // SAFETY: the context is alive, and the buffers describe the slice and the vector.
            let pending = check(unsafe {
                match self.raw {
                    Raw::Compress(it) => ZSTD_compressStream2(it, &mut to, &mut from, end),
                    Raw::Decompress(it) => ZSTD_decompressStream(it, &mut to, &mut from),
                }
            })?;
            if from.pos == from.size || to.pos == to.size {
                break pending;
            }
        };
        // SAFETY: the library has written that many bytes.
        unsafe { output.set_len(to.pos) };
        // A decompressor that has room left wants input, and holds nothing back.
        let has_more = pending > 0 && (self.direction() == Direction::Compress || to.pos == size);
        Ok(Step { taken: from.pos, output, has_more })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing else has the pointer.
        unsafe {
            match self.raw {
                Raw::Compress(it) => ZSTD_freeCCtx(it),
                Raw::Decompress(it) => ZSTD_freeDCtx(it),
            }
        };
    }
}

/// A dictionary that is prepared once, for many contexts.
pub(super) struct Dictionary(Raw<*mut ZSTD_CDict, *mut ZSTD_DDict>);

// SAFETY: the library ties a dictionary to no thread.
unsafe impl Send for Dictionary {}
// SAFETY: the library only reads a dictionary once it is made.
unsafe impl Sync for Dictionary {}

impl Dictionary {
    /// One for compression at `level`, or without that for decompression.
    pub(super) fn new(bytes: &[u8], level: Option<i32>) -> Option<Dictionary> {
        let (start, len) = (bytes.as_ptr().cast(), bytes.len());
        // SAFETY: the library copies the slice.
        Some(Dictionary(unsafe {
            match level {
                Some(level) => Raw::Compress(non_null(ZSTD_createCDict(start, len, level))?),
                None => Raw::Decompress(non_null(ZSTD_createDDict(start, len))?),
            }
        }))
    }

    pub(super) fn id(&self) -> u32 {
        // SAFETY: the dictionary is alive.
        unsafe {
            match self.0 {
                Raw::Compress(it) => ZSTD_getDictID_fromCDict(it),
                Raw::Decompress(it) => ZSTD_getDictID_fromDDict(it),
            }
        }
    }
}

impl Drop for Dictionary {
    fn drop(&mut self) {
        // SAFETY: every context that used it has let go of its count.
        unsafe {
            match self.0 {
                Raw::Compress(it) => ZSTD_freeCDict(it),
                Raw::Decompress(it) => ZSTD_freeDDict(it),
            }
        };
    }
}

fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

pub(super) fn id_of_dictionary(bytes: &[u8]) -> u32 {
    // SAFETY: it reads within the slice.
    unsafe { ZSTD_getDictID_fromDict(bytes.as_ptr().cast(), bytes.len()) }
}

pub(super) fn id_in_frame(bytes: &[u8]) -> u32 {
    // SAFETY: it reads within the slice.
    unsafe { ZSTD_getDictID_fromFrame(bytes.as_ptr().cast(), bytes.len()) }
}

pub(super) fn frame_header(bytes: &[u8]) -> Result<ZSTD_FrameHeader, Failure> {
    // SAFETY: zero is a value of each field, and the library reads within the slice.
    let (result, header) = unsafe {
        let mut header = std::mem::zeroed();
        (ZSTD_getFrameHeader(&mut header, bytes.as_ptr().cast(), bytes.len()), header)
    };
    match check(result)? {
        0 => Ok(header),
        _ => Err(Failure::of(ZSTD_ErrorCode::ZSTD_error_srcSize_wrong)),
    }
}
