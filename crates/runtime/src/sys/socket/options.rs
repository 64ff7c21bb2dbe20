//! The options that the system keeps for a socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use socket2::InterfaceIndexOrAddress;

use super::Socket;
use crate::sys::os::errno::{NO_SUCH_OPERATION, NO_SUCH_OPTION};

/// What names an option, or an item of control data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key {
    pub(crate) level: i32,
    pub(crate) number: i32,
}

pub(in crate::sys) const fn key(level: i32, number: i32) -> Key {
    Key { level, number }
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
    /// An option that the protocol lacks is passed over, as `nodelay` is on a local socket.
    pub(crate) fn set_number(&self, key: Key, value: i32) -> io::Result<()> {
        match self.set_keeping_priority(key, &value.to_ne_bytes()) {
            Err(error)
                if matches!(error.raw_os_error(), Some(NO_SUCH_OPTION | NO_SUCH_OPERATION)) =>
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
