//! A safe interface to a stream of zlib.

use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;

use libz_sys as z;

use crate::sys::c_heap;

const STREAM_SIZE: c_int = size_of::<z::z_stream>() as c_int;
/// The most bytes that zlib looks back.
const WINDOW: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Deflate,
    Inflate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Ok,
    StreamEnd,
    NeedDictionary,
    /// No progress was possible.
    BufferError,
    DataError,
    StreamError,
}

impl Status {
    fn of(code: c_int) -> Status {
        match code {
            z::Z_OK => Status::Ok,
            z::Z_STREAM_END => Status::StreamEnd,
            z::Z_NEED_DICT => Status::NeedDictionary,
            z::Z_BUF_ERROR => Status::BufferError,
            z::Z_DATA_ERROR => Status::DataError,
            z::Z_MEM_ERROR => crate::sys::fault::out_of_memory(),
            _ => Status::StreamError,
        }
    }
}

/// zlib answers a call on a stream that is not initialised, or has ended, with an error.
pub(super) struct Stream {
    /// An allocation of its own, which zlib's state points back to.
    raw: *mut z::z_stream,
    direction: Direction,
}

// SAFETY: it owns the stream, which belongs to no thread.
unsafe impl Send for Stream {}

unsafe extern "C" {
    fn inflateGetDictionary(stream: *mut z::z_stream, bytes: *mut u8, len: *mut c_uint) -> c_int;
}

impl Stream {
    fn new(direction: Direction) -> Stream {
        let raw = Box::new(z::z_stream {
            next_in: null_mut(),
            avail_in: 0,
            total_in: 0,
            next_out: null_mut(),
            avail_out: 0,
            total_out: 0,
            msg: null_mut(),
            state: null_mut(),
            zalloc: c_heap::allocate,
            zfree: c_heap::free,
            opaque: null_mut(),
            data_type: 0,
            adler: 0,
            reserved: 0,
        });
        Stream { raw: Box::into_raw(raw), direction }
    }

    pub(super) fn deflating(level: i32, bits: i32, memory: i32, strategy: i32) -> Option<Stream> {
        let (stream, method) = (Stream::new(Direction::Deflate), z::Z_DEFLATED);
        // SAFETY: the stream is new.
        let code = unsafe {
            let version = z::zlibVersion();
            z::deflateInit2_(
                stream.raw,
                level,
                method,
                bits,
                memory,
                strategy,
                version,
                STREAM_SIZE,
            )
        };
        (Status::of(code) == Status::Ok).then_some(stream)
    }

    pub(super) fn inflating(bits: i32) -> Option<Stream> {
        let stream = Stream::new(Direction::Inflate);
        // SAFETY: the stream is new.
        let code = unsafe { z::inflateInit2_(stream.raw, bits, z::zlibVersion(), STREAM_SIZE) };
        (Status::of(code) == Status::Ok).then_some(stream)
    }

    pub(super) fn direction(&self) -> Direction {
        self.direction
    }

    pub(super) fn adler(&self) -> u32 {
        // SAFETY: it owns the stream.
        unsafe { (*self.raw).adler as u32 }
    }

    /// Adds to `output` within its capacity, and gives how much of `input` it took.
    pub(super) fn run(
        &mut self,
        input: &[u8],
        output: &mut Vec<u8>,
        flush: i32,
    ) -> (Status, usize) {
        let (raw, room) = (self.raw, output.spare_capacity_mut());
        let [given, free] =
            [input.len(), room.len()].map(|len| len.try_into().unwrap_or(c_uint::MAX));
        // SAFETY: zlib stays within the two buffers, and initialises the bytes that it counts.
        unsafe {
            ((*raw).next_in, (*raw).avail_in) = (input.as_ptr().cast_mut(), given);
            ((*raw).next_out, (*raw).avail_out) = (room.as_mut_ptr().cast(), free);
            let code = match self.direction {
                Direction::Deflate => z::deflate(raw, flush),
                Direction::Inflate => z::inflate(raw, flush),
            };
            output.set_len(output.len() + (free - (*raw).avail_out) as usize);
            let taken = given - (*raw).avail_in;
            ((*raw).avail_in, (*raw).avail_out) = (0, 0);
            (Status::of(code), taken as usize)
        }
    }

    pub(super) fn set_dictionary(&mut self, bytes: &[u8]) -> Status {
        let Ok(len) = bytes.len().try_into() else { return Status::StreamError };
        // SAFETY: the pointer and length are those of a slice.
        Status::of(unsafe {
            match self.direction {
                Direction::Deflate => z::deflateSetDictionary(self.raw, bytes.as_ptr(), len),
                Direction::Inflate => z::inflateSetDictionary(self.raw, bytes.as_ptr(), len),
            }
        })
    }

    /// The window of an inflating stream.
    pub(super) fn dictionary(&mut self) -> Vec<u8> {
        assert!(self.direction == Direction::Inflate);
        let (mut bytes, mut len) = (vec![0; WINDOW], 0);
        // SAFETY: no window is larger.
        unsafe { inflateGetDictionary(self.raw, bytes.as_mut_ptr(), &mut len) };
        bytes.truncate(len as usize);
        bytes
    }

    /// Changes how a deflating stream, which must have been flushed, goes on.
    pub(super) fn tune(&mut self, level: i32, strategy: i32) -> Status {
        assert!(self.direction == Direction::Deflate);
        // SAFETY: with no room in either buffer, zlib touches neither.
        Status::of(unsafe { z::deflateParams(self.raw, level, strategy) })
    }

    pub(super) fn reset(&mut self) -> Status {
        // SAFETY: it owns the stream.
        Status::of(unsafe {
            match self.direction {
                Direction::Deflate => z::deflateReset(self.raw),
                Direction::Inflate => z::inflateReset(self.raw),
            }
        })
    }

    /// Fails if a deflating stream was not finished.
    pub(super) fn end(mut self) -> Status {
        self.release()
    }

    fn release(&mut self) -> Status {
        // SAFETY: it owns the stream.
        Status::of(unsafe {
            match self.direction {
                Direction::Deflate => z::deflateEnd(self.raw),
                Direction::Inflate => z::inflateEnd(self.raw),
            }
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.release();
        // SAFETY: it came from a box, and zlib's state no longer points to it.
        drop(unsafe { Box::from_raw(self.raw) });
    }
}
