//! The names of hosts and services, and this host's interfaces. A look-up may block for long.

use std::net::IpAddr;

pub(crate) use super::net::hosts::{
    candidates, hardware_address_of, host_by_address, host_by_name, interface_index,
    interface_name, interface_names, interfaces, ip_of, mtu, names, own_name, protocols,
    service_by_name, service_by_port,
};
use super::socket::raw::Kind;

pub(crate) struct Host {
    pub(crate) name: Vec<u8>,
    pub(crate) aliases: Vec<Vec<u8>>,
    pub(crate) addresses: Vec<IpAddr>,
}

/// One of the `EAI_` codes.
pub(crate) struct LookUpError(pub(crate) i32);

/// A way to reach a service of a host.
pub(crate) struct Candidate {
    pub(crate) kind: Kind,
    pub(crate) address: Vec<u8>,
}

/// One address of an interface.
pub(crate) struct Interface {
    pub(crate) name: Vec<u8>,
    pub(crate) flags: i32,
    /// Those that it has of `addr`, `netmask`, `dstaddr` and `broadaddr`, as the system's bytes.
    pub(crate) addresses: Vec<(&'static str, Vec<u8>)>,
}
