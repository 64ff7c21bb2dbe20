//! Open files of any kind, as streams of bytes.

use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::windows::io::OwnedHandle;
use std::sync::Arc;

use socket2::{MaybeUninitSlice, SockRef};
use windows_sys::Win32::Foundation::ERROR_INVALID_HANDLE;

use super::files;
use super::pipe::{Reader, Writer};
use super::socket::Shared;
use crate::sys::descriptor::Writable;
use crate::sys::files::errno;

/// An open file, which is closed when it is dropped and which no child inherits.
pub(crate) enum Descriptor {
    /// It blocks, so it serves only to make an outlet or a relay of.
    Blocking(File),
    Reading(Reader),
    Writing(Writer),
    Socket(Arc<Shared>),
}

impl Descriptor {
    pub(super) fn reading(file: impl Into<OwnedHandle>) -> io::Result<Descriptor> {
        Reader::start(File::from(file.into())).map(Descriptor::Reading)
    }

    pub(super) fn writing(file: impl Into<OwnedHandle>) -> io::Result<Descriptor> {
        Writer::start(Arc::new(File::from(file.into()))).map(Descriptor::Writing)
    }

    /// A descriptor of our own for the standard stream that has this number. Any other number could
    /// be a handle that the runtime itself depends on.
    pub(crate) fn duplicate(number: i32) -> io::Result<Descriptor> {
        files::duplicate(number).map(Descriptor::Blocking)
    }

    /// The socket that it is.
    pub(in crate::sys) fn socket(&self) -> SockRef<'_> {
        SockRef::from(&self.shared().socket)
    }

    pub(super) fn shared(&self) -> &Shared {
        let Descriptor::Socket(shared) = self else { unreachable!("only a socket asks") };
        shared
    }

    /// Only a socket shows its number.
    pub(crate) fn number(&self) -> i32 {
        if let Descriptor::Socket(shared) = self { shared.number() } else { -1 }
    }

    pub(crate) fn set_nonblocking(&self) -> io::Result<()> {
        match self {
            Descriptor::Blocking(_) => Err(misuse()),
            Descriptor::Reading(_) | Descriptor::Writing(_) => Ok(()),
            Descriptor::Socket(shared) => shared.socket.set_nonblocking(true),
        }
    }

    /// Reads once, and adds at most `most` bytes to `bytes`. Gives their number, which is 0 at the
    /// end of the file, or nothing if it would block.
    pub(crate) fn read(&self, bytes: &mut Vec<u8>, most: usize) -> io::Result<Option<usize>> {
        match self {
            Descriptor::Reading(reader) => reader.read(bytes, most),
            _ => self.read_into(&mut [], bytes, most),
        }
    }

    /// The same for a socket, but the first bytes go to `first`, and count too.
    pub(crate) fn read_into(
        &self,
        first: &mut [MaybeUninit<u8>],
        bytes: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<Option<usize>> {
        let Descriptor::Socket(shared) = self else { return Err(misuse()) };
        bytes.try_reserve(most)?;
        let first_size = first.len();
        let mut parts = [first, &mut bytes.spare_capacity_mut()[..most]].map(MaybeUninitSlice::new);
        let count = shared.read(&mut parts[usize::from(first_size == 0)..])?;
        // SAFETY: the read has written them.
        unsafe { bytes.set_len(bytes.len() + count.unwrap_or(0).saturating_sub(first_size)) };
        Ok(count)
    }

    /// What a thread reads from this file, until that ends or the result is dropped.
    pub(crate) fn relay(self) -> io::Result<Descriptor> {
        let Descriptor::Blocking(file) = self else { return Ok(self) };
        Descriptor::reading(file)
    }
}

impl Writable for Descriptor {
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        match self {
            Descriptor::Writing(writer) => writer.write(parts),
            Descriptor::Socket(shared) => shared.write(parts),
            Descriptor::Blocking(_) | Descriptor::Reading(_) => Err(misuse()),
        }
    }
}

/// The error `ebadf`.
pub(super) fn misuse() -> io::Error {
    errno(ERROR_INVALID_HANDLE as i32)
}
