//! Sockets without ancillary data.

pub(in crate::sys) mod batch;
pub(in crate::sys) mod catalogue;
pub(crate) mod control;
pub(in crate::sys) mod layout;
pub(in crate::sys) mod raw;

use std::io;

use socket2::MaybeUninitSlice;

use crate::sys::errno::attempt;
use crate::sys::files::{errno, unsupported};
use crate::sys::os::errno::NO_SUCH_PROTOCOL;
use crate::sys::os::socket as os;
use crate::sys::socket::options::{Key, key};
use crate::sys::socket::{Address, Datagram, Family, Socket};

impl Key {
    /// An option that the system lacks.
    pub(in crate::sys) const ABSENT: Key = key(-1, -1);
    pub(crate) const PRIORITY: Key = Key::ABSENT;

    /// The option of this name that is on or off.
    pub(crate) fn of_flag(name: &str) -> Option<Key> {
        const NAMES: &str = "reuseaddr reuseport reuseport_lb keepalive dontroute broadcast recvtos \
            recvttl multicast_loop recvtclass ipv6_v6only nodelay nopush";
        NAMES.split(' ').any(|known| known == name).then(|| os::option(name))
    }

    /// The option of this name that is a number.
    pub(crate) fn of_number(name: &str) -> Option<Key> {
        const NAMES: &str = "sndbuf recbuf priority tos ttl multicast_ttl tclass keepcnt keepintvl \
            keepidle user_timeout";
        NAMES.split(' ').any(|known| known == name).then(|| os::option(name))
    }
}

impl Socket {
    pub(crate) fn multipath(_: Family) -> io::Result<Socket> {
        Err(errno(NO_SUCH_PROTOCOL))
    }

    /// The system does not tell how many bytes the far end has yet to acknowledge.
    pub(crate) fn unacknowledged(&self) -> usize {
        0
    }

    /// There is no priority to keep.
    pub(crate) fn set_keeping_priority(&self, key: Key, value: &[u8]) -> io::Result<()> {
        if key == Key::ABSENT { Ok(()) } else { self.set_raw(key, value) }
    }

    pub(crate) fn set_device(&self, _: &[u8]) -> io::Result<()> {
        Err(unsupported())
    }

    pub(crate) fn device(&self) -> io::Result<Vec<u8>> {
        Err(unsupported())
    }

    /// The next datagram, cut to `most` bytes, if one has come.
    pub(crate) fn receive_datagram(&self, most: usize) -> io::Result<Option<Datagram>> {
        let mut bytes = Vec::with_capacity(most);
        let mut room = [MaybeUninitSlice::new(&mut bytes.spare_capacity_mut()[..most])];
        // Only this form takes a datagram that is cut for a success on Windows.
        let received =
            attempt(|| os::watching(&self.0, || self.inner().recv_from_vectored(&mut room)))?;
        let Some((count, told, from)) = received else { return Ok(None) };
        // SAFETY: the call has written them.
        unsafe { bytes.set_len(batch::taken(count, told, most)) };
        Ok(Some(Datagram { from: Address::of(&from), bytes, ancillary: Vec::new() }))
    }

    pub(crate) fn send_datagram(
        &self,
        to: Option<&Address>,
        ancillary: &[(&str, i32)],
        bytes: &[u8],
    ) -> io::Result<()> {
        if !ancillary.is_empty() {
            return Err(unsupported());
        }
        match to {
            Some(to) => self.inner().send_to(bytes, &to.to_system()?).map(drop),
            None => self.inner().send(bytes).map(drop),
        }
    }
}
