//! Sockets, as descriptors.

use std::ffi::OsStr;
use std::io::{self, IoSlice};
use std::os::unix::ffi::OsStrExt;

use socket2::SockAddr;

#[cfg(not(target_os = "linux"))]
pub(crate) use super::kernel::socket::LINGER_LAYOUT;
use super::kernel::socket::{LINGER, SENDING};
pub(in crate::sys) use super::kernel::socket::{accept, local_name, open};
#[cfg(target_os = "macos")]
pub(in crate::sys) use super::kernel::socket::{constants, option, watching};
use crate::sys::descriptor::{Descriptor, Writable};
use crate::sys::errno::{attempt, counted};
use crate::sys::socket::Socket;
use crate::sys::socket::options::{Key, Linger};

pub(in crate::sys) fn duplicate(number: i32) -> io::Result<Descriptor> {
    Descriptor::duplicate(number)
}

pub(in crate::sys) fn local_address(path: &[u8]) -> io::Result<SockAddr> {
    SockAddr::unix(OsStr::from_bytes(path))
}

impl Socket {
    /// Whether a write would not block, if only because it would fail.
    pub(crate) fn is_writable(&self) -> bool {
        self.0.poll(libc::POLLOUT, 0) != 0
    }

    /// How connecting has ended, if it has.
    pub(crate) fn connection_result(&self) -> Option<io::Result<()>> {
        if self.inner().peer_addr().is_ok() {
            return Some(Ok(()));
        }
        self.inner().take_error().unwrap_or_else(Some).map(Err)
    }

    pub(crate) fn set_raw(&self, key: Key, value: &[u8]) -> io::Result<()> {
        let (start, size) = (value.as_ptr().cast(), value.len() as libc::socklen_t);
        // SAFETY: the value has that size.
        counted(unsafe { libc::setsockopt(self.0.number(), key.level, key.number, start, size) })?;
        Ok(())
    }

    /// Gives the size of the value.
    pub(crate) fn raw(&self, key: Key, room: &mut [u8]) -> io::Result<usize> {
        let (start, mut size) = (room.as_mut_ptr().cast(), room.len() as libc::socklen_t);
        // SAFETY: there is room for that size.
        counted(unsafe {
            libc::getsockopt(self.0.number(), key.level, key.number, start, &raw mut size)
        })?;
        Ok(room.len().min(size as usize))
    }

    pub(crate) fn set_linger(&self, linger: Linger) -> io::Result<()> {
        let fields = [linger.is_on.into(), linger.seconds].map(i32::to_ne_bytes);
        self.set_raw(LINGER, fields.as_flattened())
    }

    pub(crate) fn linger(&self) -> io::Result<Linger> {
        let mut fields = [[0; size_of::<i32>()]; 2];
        self.raw(LINGER, fields.as_flattened_mut())?;
        let [is_on, seconds] = fields.map(i32::from_ne_bytes);
        Ok(Linger { is_on: is_on != 0, seconds })
    }
}

impl Writable for Socket {
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        attempt(|| match parts {
            [only] => self.inner().send_with_flags(only, SENDING),
            _ => self.inner().send_vectored_with_flags(parts, SENDING),
        })
    }
}
