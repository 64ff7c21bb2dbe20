//! The names of hosts and services through `getaddrinfo`, which knows no aliases, and this host's
//! interfaces that have an address.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use dns_lookup::{AddrInfo, AddrInfoHints};
use if_addrs::IfAddr;

use super::socket::catalogue::{BROADCAST, LOOPBACK, POINT_TO_POINT, UP};
use super::socket::layout::{decode, decode_hardware, encode, encode_hardware};
use crate::sys::files::invalid;
use crate::sys::hosts::{Candidate, Host, Interface, LookUpError};
use crate::sys::os::socket::constants::*;
use crate::sys::socket::Family;
use crate::sys::socket::raw::Kind;

pub(crate) fn own_name() -> Vec<u8> {
    dns_lookup::get_hostname().unwrap_or_default().into_bytes()
}

pub(crate) fn host_by_name(name: &CStr, family: Family) -> Option<Host> {
    // Windows would take it for this host's own.
    if name.is_empty() {
        return None;
    }
    let address = if family == Family::Ipv6 { AF_INET6 } else { AF_INET } as i32;
    let hints =
        AddrInfoHints { flags: AI_CANONNAME as i32, address, socktype: SOCK_STREAM, protocol: 0 };
    let found = resolve(Some(name), None, Some(hints)).ok()?;
    let mut addresses = Vec::new();
    for ip in found.iter().map(|entry| entry.sockaddr.ip()) {
        if !addresses.contains(&ip) {
            addresses.push(ip);
        }
    }
    let canonical = found.into_iter().next()?.canonname;
    let name = canonical.map_or_else(|| name.to_bytes().to_vec(), String::into_bytes);
    Some(Host { name, aliases: Vec::new(), addresses })
}

pub(crate) fn host_by_address(ip: IpAddr) -> Option<Host> {
    let (name, _) = dns_lookup::getnameinfo(&SocketAddr::new(ip, 0), NI_NAMEREQD as i32).ok()?;
    Some(Host { name: name.into_bytes(), aliases: Vec::new(), addresses: vec![ip] })
}

/// The ways to reach a service of a host, for every type of socket.
pub(crate) fn candidates(
    host: Option<&CStr>,
    service: Option<&CStr>,
) -> Result<Vec<Candidate>, LookUpError> {
    let candidate = |entry: AddrInfo| Candidate {
        kind: Kind { domain: entry.address, ty: entry.socktype, protocol: entry.protocol },
        address: encode(entry.sockaddr),
    };
    Ok(resolve(host, service, None)?.into_iter().map(candidate).collect())
}

fn resolve(
    host: Option<&CStr>,
    service: Option<&CStr>,
    hints: Option<AddrInfoHints>,
) -> Result<Vec<AddrInfo>, LookUpError> {
    let [host, service] = [host, service].map(|name| name.map(CStr::to_string_lossy));
    let found = dns_lookup::getaddrinfo(host.as_deref(), service.as_deref(), hints);
    Ok(found.map_err(|error| LookUpError(error.error_num()))?.flatten().collect())
}

/// The names of the host and of the service.
pub(crate) fn names(address: &[u8], flags: i32) -> Result<[Vec<u8>; 2], LookUpError> {
    let address = decode(address).ok_or(LookUpError(EAI_FAMILY))?;
    let found = dns_lookup::getnameinfo(&address, flags);
    let (host, service) = found.map_err(|error| LookUpError(error.error_num()))?;
    Ok([host, service].map(String::into_bytes))
}

/// Without a protocol, a service of any will do.
pub(crate) fn service_by_name(name: &CStr, protocol: Option<&CStr>) -> Option<u16> {
    // The resolver would take a number for the port itself.
    if name.to_bytes().iter().all(u8::is_ascii_digit) {
        return None;
    }
    socket_types(protocol).iter().find_map(|&socktype| {
        let hints = AddrInfoHints { flags: 0, address: AF_INET as i32, socktype, protocol: 0 };
        Some(resolve(None, Some(name), Some(hints)).ok()?.first()?.sockaddr.port())
    })
}

pub(crate) fn service_by_port(port: u16, protocol: Option<&CStr>) -> Option<Vec<u8>> {
    socket_types(protocol).iter().find_map(|&ty| {
        let flags = NI_NUMERICHOST | if ty == SOCK_DGRAM { NI_DGRAM } else { 0 };
        let (_, name) =
            dns_lookup::getnameinfo(&(Ipv4Addr::LOCALHOST, port).into(), flags as i32).ok()?;
        (name != port.to_string()).then(|| name.into_bytes())
    })
}

fn socket_types(protocol: Option<&CStr>) -> &'static [i32] {
    match protocol.map(CStr::to_bytes) {
        None => &[SOCK_STREAM, SOCK_DGRAM],
        Some(b"tcp") => &[SOCK_STREAM],
        Some(b"udp") => &[SOCK_DGRAM],
        Some(_) => &[],
    }
}

/// Only the module `socket` reads the system's list of protocols.
pub(crate) fn protocols() -> Vec<(Vec<String>, i32)> {
    Vec::new()
}

/// The index and the name of each interface.
pub(crate) fn interface_names() -> io::Result<Vec<(u32, Vec<u8>)>> {
    let entries = if_addrs::get_if_addrs()?.into_iter();
    let names: BTreeMap<_, _> =
        entries.filter_map(|entry| Some((entry.index?, entry.name.into_bytes()))).collect();
    Ok(names.into_iter().collect())
}

pub(crate) fn interface_index(name: &CStr) -> io::Result<u32> {
    let found = interface_names()?.into_iter().find(|row| row.1 == name.to_bytes());
    found.map(|row| row.0).ok_or_else(invalid)
}

pub(crate) fn interface_name(index: u32) -> io::Result<Vec<u8>> {
    let found = interface_names()?.into_iter().find(|row| row.0 == index);
    found.map(|row| row.1).ok_or_else(invalid)
}

/// An entry for each address of each interface, that of its hardware included.
pub(crate) fn interfaces() -> io::Result<Vec<Interface>> {
    let mut interfaces: Vec<Interface> = Vec::new();
    let mut entries = if_addrs::get_if_addrs()?;
    // `inet` knows an interface by its first address, and expects IPv4 before IPv6 as on Linux.
    entries.sort_by_key(|entry| entry.ip().is_ipv6());
    for entry in entries {
        let (mask, broadcast) = match &entry.addr {
            IfAddr::V4(address) => (address.netmask.into(), address.broadcast.map(IpAddr::from)),
            IfAddr::V6(address) => (address.netmask.into(), None),
        };
        let bits = [
            (UP, entry.is_oper_up()),
            (BROADCAST, broadcast.is_some()),
            (LOOPBACK, entry.is_loopback()),
            (POINT_TO_POINT, entry.is_p2p),
        ];
        let flags = bits.iter().filter(|bit| bit.1).map(|bit| bit.0).sum();
        let name = entry.name.as_bytes();
        let is_first = interfaces.iter().all(|earlier| earlier.name != name);

        let ips = [("addr", Some(entry.ip())), ("netmask", Some(mask)), ("broadaddr", broadcast)];
        let addresses =
            ips.iter().filter_map(|&(key, ip)| Some((key, encode(SocketAddr::new(ip?, 0)))));
        interfaces.push(Interface { name: name.into(), flags, addresses: addresses.collect() });
        if is_first && let Some(hardware) = entry.mac_addr {
            let addresses = vec![("addr", encode_hardware(&hardware.octets()))];
            interfaces.push(Interface { name: name.into(), flags, addresses });
        }
    }
    Ok(interfaces)
}

/// The size of the largest packet on an interface is not known.
pub(crate) fn mtu(_: &CStr) -> Option<i64> {
    None
}

/// The host in the bytes of an IPv4 or IPv6 address.
pub(crate) fn ip_of(address: &[u8]) -> Option<IpAddr> {
    Some(decode(address)?.ip())
}

/// The hardware address in the bytes of a link's address.
pub(crate) fn hardware_address_of(address: &[u8]) -> Option<&[u8]> {
    decode_hardware(address)
}
