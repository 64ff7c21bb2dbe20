//! Open files of any kind, as streams of bytes.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use crate::sys::descriptor::Writable;
use crate::sys::errno::{attempt, counted};

/// The most that a relay reads at once.
const RELAY_BYTES: usize = 1 << 16;

/// An open file, which is closed when it is dropped and which no child inherits.
pub(crate) struct Descriptor(pub(in crate::sys) File);

impl Descriptor {
    pub(in crate::sys) fn new(file: impl Into<OwnedFd>) -> Descriptor {
        Descriptor(File::from(file.into()))
    }

    /// The reading and the writing end of a new pipe.
    pub(crate) fn pipe() -> io::Result<(Descriptor, Descriptor)> {
        let (reader, writer) = io::pipe()?;
        Ok((Descriptor::new(reader), Descriptor::new(writer)))
    }

    /// A descriptor of our own for the file that has this number.
    pub(crate) fn duplicate(number: i32) -> io::Result<Descriptor> {
        // A program that was started with `nouse_stdio` names 3 and 4 in one call. If 4 is not
        // open, the copy of 3 must not pass for it.
        const LOWEST: i32 = 5;
        // SAFETY: the call checks `number`, and gives a descriptor that nothing else owns.
        unsafe {
            let copy = counted(libc::fcntl(number, libc::F_DUPFD_CLOEXEC, LOWEST))?;
            Ok(Descriptor(File::from_raw_fd(copy as i32)))
        }
    }

    /// The socket that it is.
    #[inline]
    pub(in crate::sys) fn socket(&self) -> socket2::SockRef<'_> {
        socket2::SockRef::from(&self.0)
    }

    pub(crate) fn number(&self) -> i32 {
        self.0.as_raw_fd()
    }

    /// This holds for all who share the open file, other programs included.
    pub(crate) fn set_nonblocking(&self) -> io::Result<()> {
        let is_on: libc::c_int = 1;
        // SAFETY: this request reads one integer.
        counted(unsafe { libc::ioctl(self.number(), libc::FIONBIO, &is_on) }).map(drop)
    }

    /// Reads once, and adds at most `most` bytes to `bytes`. Gives their number, which is 0 at the
    /// end of the file, or nothing if it would block.
    pub(crate) fn read(&self, bytes: &mut Vec<u8>, most: usize) -> io::Result<Option<usize>> {
        bytes.try_reserve(most)?;
        let room = bytes.spare_capacity_mut().as_mut_ptr();
        // SAFETY: there is room for that many bytes.
        let count = attempt(|| counted(unsafe { libc::read(self.number(), room.cast(), most) }))?;
        // SAFETY: `read` has written them.
        unsafe { bytes.set_len(bytes.len() + count.unwrap_or(0)) };
        Ok(count)
    }

    /// The same, but the first bytes go to `first`, and count too.
    pub(crate) fn read_into(
        &self,
        first: &mut [std::mem::MaybeUninit<u8>],
        bytes: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<Option<usize>> {
        bytes.try_reserve(most)?;
        let first_size = first.len();
        let parts = [first, &mut bytes.spare_capacity_mut()[..most]]
            .map(|part| libc::iovec { iov_base: part.as_mut_ptr().cast(), iov_len: part.len() });
        // SAFETY: both parts can be written.
        let count = attempt(|| counted(unsafe { libc::readv(self.number(), parts.as_ptr(), 2) }))?;
        // SAFETY: `readv` has written them.
        unsafe { bytes.set_len(bytes.len() + count.unwrap_or(0).saturating_sub(first_size)) };
        Ok(count)
    }

    /// Which of `events`, and of the errors, it has within `timeout` milliseconds. -1 is for ever.
    pub(in crate::sys) fn poll(&self, events: i16, timeout: i32) -> i16 {
        let [found] = poll([(self.number(), events)], timeout);
        found
    }

    /// A pipe that a thread fills from this file, until that ends or the pipe is closed. The file
    /// may be one that the poller cannot watch, and whoever shares it expects it to go on blocking.
    pub(crate) fn relay(self) -> io::Result<Descriptor> {
        let (reader, writer) = Descriptor::pipe()?;
        crate::sys::background("port input", move || _ = self.copy_to(&writer))?;
        Ok(reader)
    }

    fn copy_to(&self, pipe: &Descriptor) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            let [_, pipe_errors] = poll([(self.number(), libc::POLLIN), (pipe.number(), 0)], -1);
            // Once the pipe is closed, what comes next belongs to the file's next reader.
            if pipe_errors != 0 || self.read(&mut bytes, RELAY_BYTES)? == Some(0) {
                return Ok(());
            }
            (&pipe.0).write_all(&bytes)?;
            bytes.clear();
        }
    }
}

impl Writable for Descriptor {
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        attempt(|| (&self.0).write_vectored(parts))
    }
}

/// For each descriptor and its events, those that it has within `timeout` milliseconds.
pub(in crate::sys) fn poll<const N: usize>(wanted: [(i32, i16); N], timeout: i32) -> [i16; N] {
    let mut requests = wanted.map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: the array has that many entries. A failure leaves them without events.
    _ = attempt(|| counted(unsafe { libc::poll(requests.as_mut_ptr(), N as _, timeout) }));
    requests.map(|request| request.revents)
}
