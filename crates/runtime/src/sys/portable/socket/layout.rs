//! Addresses and options as bytes. No system sees the addresses, which are converted at its door.

use std::mem::offset_of;
use std::net::{SocketAddr, SocketAddrV6};

pub(crate) use crate::sys::os::socket::LINGER_LAYOUT as LINGER;
use crate::sys::os::socket::constants::*;
use crate::sys::socket::layout::{Field, Names, Shape, Width, record};

/// An address of either version of IP.
#[repr(C)]
struct Internet {
    family: u16,
    port: u16,
    flow: u32,
    scope: u32,
    /// IPv4 takes the start of it.
    host: [u8; 16],
}

const INET: i32 = AF_INET as i32;
const INET6: i32 = AF_INET6 as i32;
/// The family of a hardware address, which follows its length.
const LINK: u16 = u16::MAX;

pub(crate) const DOMAINS: Names =
    &[("inet", INET), ("inet6", INET6), ("local", AF_UNIX as i32), ("unspec", 0)];
pub(crate) const TYPES: Names = &[
    ("stream", SOCK_STREAM),
    ("dgram", SOCK_DGRAM),
    ("raw", SOCK_RAW),
    ("rdm", SOCK_RDM),
    ("seqpacket", SOCK_SEQPACKET),
];

/// The families of addresses. One starts with its number, as a [`Width::Short`].
pub(crate) const FAMILIES: Names =
    &[("inet", INET), ("inet6", INET6), ("packet", LINK as i32), ("unspec", 0)];
/// Where the rest of an address starts.
pub(crate) const AFTER_FAMILY: usize = offset_of!(Internet, port);
pub(crate) const LINK_LENGTH: usize = AFTER_FAMILY;
pub(crate) const LOCAL_ADDRESS_SIZE: usize = 0;
/// The size of an address whose family is not known, and the most of any.
pub(crate) const ADDRESS_SIZES: [usize; 2] = [size_of::<Internet>(); 2];

const PORT: Shape = Shape::Integer(Width::NetworkShort);
const UNSIGNED: Shape = Shape::Integer(Width::Unsigned);

pub(crate) static IPV4_ADDRESS: Shape =
    record!(Internet { port: port as PORT, addr: host as Shape::Ipv4 });
pub(crate) static IPV6_ADDRESS: Shape = record!(Internet {
    port: port as PORT,
    addr: host as Shape::Ipv6,
    flowinfo: flow as UNSIGNED,
    scope_id: scope as UNSIGNED,
});
pub(crate) static LINK_ADDRESS: Shape = Shape::Record(size_of::<Internet>(), &[]);

/// `struct ip_mreq`.
#[repr(C)]
struct Membership {
    group: [u8; 4],
    interface: [u8; 4],
}

pub(crate) static MEMBERSHIP: Shape =
    record!(Membership { multiaddr: group as Shape::Ipv4, interface: interface as Shape::Ipv4 });

// No row of the catalogue leads to these.
pub(crate) static FAILURE: Shape = Shape::Opaque;
pub(crate) const HARDWARE: Names = &[];
pub(crate) const FILTER_MODES: Names = &[];

pub(in crate::sys::portable) fn encode(address: SocketAddr) -> Vec<u8> {
    let (family, flow, scope, host) = match address {
        SocketAddr::V4(address) => (INET, 0, 0, address.ip().octets().to_vec()),
        SocketAddr::V6(address) => {
            (INET6, address.flowinfo(), address.scope_id(), address.ip().octets().to_vec())
        }
    };
    let (family, port) = ((family as u16).to_ne_bytes(), address.port().to_be_bytes());
    let mut bytes = [&family[..], &port, &flow.to_ne_bytes(), &scope.to_ne_bytes(), &host].concat();
    bytes.resize(size_of::<Internet>(), 0);
    bytes
}

pub(in crate::sys::portable) fn decode(bytes: &[u8]) -> Option<SocketAddr> {
    let field = |width: Width, offset| width.read(bytes.get(offset..)?);
    let port = field(Width::NetworkShort, offset_of!(Internet, port))? as u16;
    let host = bytes.get(offset_of!(Internet, host)..)?;
    match Width::Short.read(bytes)? as i32 {
        INET => Some((*host.first_chunk::<4>()?, port).into()),
        INET6 => {
            let flow = field(Width::Unsigned, offset_of!(Internet, flow))? as u32;
            let scope = field(Width::Unsigned, offset_of!(Internet, scope))? as u32;
            Some(SocketAddrV6::new((*host.first_chunk::<16>()?).into(), port, flow, scope).into())
        }
        _ => None,
    }
}

pub(in crate::sys::portable) fn encode_hardware(address: &[u8]) -> Vec<u8> {
    [&LINK.to_ne_bytes()[..], &[address.len() as u8], address].concat()
}

pub(in crate::sys::portable) fn decode_hardware(bytes: &[u8]) -> Option<&[u8]> {
    let (&length, address) = bytes.strip_prefix(&LINK.to_ne_bytes())?.split_first()?;
    address.get(..length.into())
}
