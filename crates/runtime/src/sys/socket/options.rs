//! The options that the system keeps for a socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use libc::{IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP, SOL_SOCKET as SOCKET};
use socket2::InterfaceIndexOrAddress;

use super::Socket;
use crate::sys::errno::counted;

/// What names an option, or an item of control data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) level: i32,
    pub(crate) number: i32,
}

const fn key(level: i32, number: i32) -> Key {
    Key { level, number }
}

impl Key {
    pub(crate) const PRIORITY: Key = key(SOCKET, libc::SO_PRIORITY);
    pub(crate) const RECEIVE_BUFFER: Key = key(SOCKET, libc::SO_RCVBUF);
    pub(in crate::sys) const DESCRIPTORS: Key = key(SOCKET, libc::SCM_RIGHTS);
    pub(super) const TOS: Key = key(IP, libc::IP_TOS);
    pub(super) const TTL: Key = key(IP, libc::IP_TTL);
    pub(super) const TRAFFIC_CLASS: Key = key(IPV6, libc::IPV6_TCLASS);
    const LINGER: Key = key(SOCKET, libc::SO_LINGER);

    /// The option of this name that is on or off.
    pub(crate) fn of_flag(name: &str) -> Option<Key> {
        Some(match name {
            "reuseaddr" => key(SOCKET, libc::SO_REUSEADDR),
            "reuseport" | "reuseport_lb" => key(SOCKET, libc::SO_REUSEPORT),
            "keepalive" => key(SOCKET, libc::SO_KEEPALIVE),
            "dontroute" => key(SOCKET, libc::SO_DONTROUTE),
            "broadcast" => key(SOCKET, libc::SO_BROADCAST),
            "recvtos" => key(IP, libc::IP_RECVTOS),
            "recvttl" => key(IP, libc::IP_RECVTTL),
            "multicast_loop" => key(IP, libc::IP_MULTICAST_LOOP),
            "recvtclass" => key(IPV6, libc::IPV6_RECVTCLASS),
            "ipv6_v6only" => key(IPV6, libc::IPV6_V6ONLY),
            "nodelay" => key(TCP, libc::TCP_NODELAY),
            "nopush" => key(TCP, libc::TCP_CORK),
            _ => return None,
        })
    }

    /// The option of this name that is a number.
    pub(crate) fn of_number(name: &str) -> Option<Key> {
        Some(match name {
            "sndbuf" => key(SOCKET, libc::SO_SNDBUF),
            "recbuf" => Key::RECEIVE_BUFFER,
            "priority" => Key::PRIORITY,
            "tos" => Key::TOS,
            "ttl" => Key::TTL,
            "multicast_ttl" => key(IP, libc::IP_MULTICAST_TTL),
            "tclass" => Key::TRAFFIC_CLASS,
            "keepcnt" => key(TCP, libc::TCP_KEEPCNT),
            "keepintvl" => key(TCP, libc::TCP_KEEPINTVL),
            "keepidle" => key(TCP, libc::TCP_KEEPIDLE),
            "user_timeout" => key(TCP, libc::TCP_USER_TIMEOUT),
            _ => return None,
        })
    }
}

/// Whether closing waits for unsent bytes, and for how many seconds.
#[derive(Clone, Copy)]
pub(crate) struct Linger {
    pub(crate) is_on: bool,
    pub(crate) seconds: i32,
}

/// A multicast group, on the interface with an index or, where that is 0, with an address.
#[derive(Clone, Copy)]
pub(crate) enum Membership {
    V4 { group: Ipv4Addr, index: u32, address: Ipv4Addr },
    V6 { group: Ipv6Addr, index: u32 },
}

impl Socket {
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

    /// Linux derives the priority from a new type of service, which this undoes.
    pub(crate) fn set_keeping_priority(&self, key: Key, value: &[u8]) -> io::Result<()> {
        let priority = if key == Key::TOS { self.number(Key::PRIORITY).ok() } else { None };
        self.set_raw(key, value)?;
        priority.map_or(Ok(()), |priority| self.set_raw(Key::PRIORITY, &priority.to_ne_bytes()))
    }

    /// An option that the protocol lacks is passed over, as `nodelay` is on a local socket.
    pub(crate) fn set_number(&self, key: Key, value: i32) -> io::Result<()> {
        match self.set_keeping_priority(key, &value.to_ne_bytes()) {
            Err(error)
                if matches!(error.raw_os_error(), Some(libc::ENOPROTOOPT | libc::EOPNOTSUPP)) =>
            {
                Ok(())
            }
            result => result,
        }
    }

    pub(crate) fn number(&self, key: Key) -> io::Result<i32> {
        let mut bytes = [0; size_of::<i32>()];
        self.raw(key, &mut bytes)?;
        Ok(i32::from_ne_bytes(bytes))
    }

    pub(crate) fn set_linger(&self, linger: Linger) -> io::Result<()> {
        let fields = [linger.is_on.into(), linger.seconds].map(i32::to_ne_bytes);
        self.set_raw(Key::LINGER, fields.as_flattened())
    }

    pub(crate) fn linger(&self) -> io::Result<Linger> {
        let mut fields = [[0; size_of::<i32>()]; 2];
        self.raw(Key::LINGER, fields.as_flattened_mut())?;
        let [is_on, seconds] = fields.map(i32::from_ne_bytes);
        Ok(Linger { is_on: is_on != 0, seconds })
    }

    pub(crate) fn set_device(&self, name: &[u8]) -> io::Result<()> {
        self.inner().bind_device(Some(name))
    }

    /// The name of the interface that it is bound to, which is empty if there is none.
    pub(crate) fn device(&self) -> io::Result<Vec<u8>> {
        Ok(self.inner().device()?.unwrap_or_default())
    }

    pub(crate) fn set_multicast_address(&self, interface: Ipv4Addr) -> io::Result<()> {
        self.inner().set_multicast_if_v4(&interface)
    }

    pub(crate) fn multicast_address(&self) -> io::Result<Ipv4Addr> {
        self.inner().multicast_if_v4()
    }

    pub(crate) fn set_multicast_index(&self, interface: u32) -> io::Result<()> {
        self.inner().set_multicast_if_v6(interface)
    }

    pub(crate) fn join(&self, membership: Membership) -> io::Result<()> {
        match membership {
            Membership::V4 { group, index, address } => {
                self.inner().join_multicast_v4_n(&group, &interface(index, address))
            }
            Membership::V6 { group, index } => self.inner().join_multicast_v6(&group, index),
        }
    }

    pub(crate) fn leave(&self, membership: Membership) -> io::Result<()> {
        match membership {
            Membership::V4 { group, index, address } => {
                self.inner().leave_multicast_v4_n(&group, &interface(index, address))
            }
            Membership::V6 { group, index } => self.inner().leave_multicast_v6(&group, index),
        }
    }
}

fn interface(index: u32, address: Ipv4Addr) -> InterfaceIndexOrAddress {
    match index {
        0 => InterfaceIndexOrAddress::Address(address),
        _ => InterfaceIndexOrAddress::Index(index),
    }
}
