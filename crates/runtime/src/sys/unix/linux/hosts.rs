//! The names of hosts and services, and this host's interfaces, from the C library.

use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use socket2::SockAddr;

use crate::sys::errno::counted;
use crate::sys::hosts::{Candidate, Host, Interface, LookUpError};
use crate::sys::lock;
use crate::sys::socket::layout::{LINK_LENGTH, Width};
use crate::sys::socket::raw::{Inquiry, Kind};
use crate::sys::socket::{Family, Socket};

/// Room for the name of a host or a service.
const NAME_ROOM: usize = 1025;

/// Held while using a function of the C library that keeps its result in a static buffer.
static DATABASES: Mutex<()> = Mutex::new(());

unsafe extern "C" {
    fn gethostbyname_r(
        name: *const c_char,
        entry: &mut libc::hostent,
        room: *mut c_char,
        room_size: usize,
        found: &mut *mut libc::hostent,
        error: &mut c_int,
    ) -> c_int;

    fn gethostbyaddr_r(
        address: *const u8,
        address_size: libc::socklen_t,
        family: c_int,
        entry: &mut libc::hostent,
        room: *mut c_char,
        room_size: usize,
        found: &mut *mut libc::hostent,
        error: &mut c_int,
    ) -> c_int;
}

pub(crate) fn own_name() -> Vec<u8> {
    let mut name = [0u8; NAME_ROOM];
    // SAFETY: there is that much room. A failure leaves the name empty.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    until_nul(&name)
}

/// As in OTP, IPv4 goes through the older interface, which alone gives aliases.
pub(crate) fn host_by_name(name: &CStr, family: Family) -> Option<Host> {
    if family == Family::Ipv6 {
        let (name, found) =
            resolve(Some(name), None, Some((libc::AF_INET6, libc::SOCK_STREAM))).ok()?;
        let mut addresses = Vec::new();
        for ip in found.iter().filter_map(|candidate| ip_of(&candidate.address)) {
            if !addresses.contains(&ip) {
                addresses.push(ip);
            }
        }
        return Some(Host { name, aliases: Vec::new(), addresses });
    }
    // SAFETY: the name is a C string, and the room has that size.
    ipv4_host(|entry, room, found, error| unsafe {
        gethostbyname_r(name.as_ptr(), entry, room.as_mut_ptr(), room.len(), found, error)
    })
}

pub(crate) fn host_by_address(ip: IpAddr) -> Option<Host> {
    let IpAddr::V4(ipv4) = ip else {
        let address = SockAddr::from(SocketAddr::new(ip, 0));
        // SAFETY: it is a whole address.
        let [name, _] =
            names(&unsafe { address_bytes(address.as_ptr().cast()) }?, libc::NI_NAMEREQD).ok()?;
        return Some(Host { name, aliases: Vec::new(), addresses: vec![ip] });
    };
    let octets = ipv4.octets();
    // SAFETY: the address and the room have those sizes.
    ipv4_host(|entry, room, found, error| unsafe {
        let (start, size) = (room.as_mut_ptr(), room.len());
        gethostbyaddr_r(octets.as_ptr(), 4, libc::AF_INET, entry, start, size, found, error)
    })
}

/// The ways to reach a service of a host, for every type of socket.
pub(crate) fn candidates(
    host: Option<&CStr>,
    service: Option<&CStr>,
) -> Result<Vec<Candidate>, LookUpError> {
    Ok(resolve(host, service, None)?.1)
}

/// Without a protocol, a service of any will do.
pub(crate) fn service_by_name(name: &CStr, protocol: Option<&CStr>) -> Option<u16> {
    avoid_plug_ins_if_static();
    let _alone = lock(&DATABASES);
    // SAFETY: the names are C strings, and the entry stays while the lock is held.
    let entry = unsafe {
        libc::getservbyname(name.as_ptr(), protocol.map_or(null(), CStr::as_ptr)).as_ref()
    };
    Some(u16::from_be(entry?.s_port as u16))
}

pub(crate) fn service_by_port(port: u16, protocol: Option<&CStr>) -> Option<Vec<u8>> {
    avoid_plug_ins_if_static();
    let _alone = lock(&DATABASES);
    // SAFETY: the names are C strings, and the entry stays while the lock is held.
    unsafe {
        let entry = libc::getservbyport(port.to_be().into(), protocol.map_or(null(), CStr::as_ptr));
        Some(CStr::from_ptr(entry.as_ref()?.s_name).to_bytes().to_vec())
    }
}

/// The names and the number of each protocol in the system's list. As in OTP, the last alias is first.
pub(crate) fn protocols() -> Vec<(Vec<String>, i32)> {
    unsafe extern "C" {
        fn setprotoent(stays_open: c_int);
        fn getprotoent() -> *const libc::protoent;
        fn endprotoent();
    }
    avoid_plug_ins_if_static();
    let (_alone, mut protocols) = (lock(&DATABASES), Vec::new());
    // SAFETY: an entry has C strings, and an array of them that ends with null. It is copied before
    // the next is asked for.
    unsafe {
        setprotoent(1);
        while let Some(entry) = getprotoent().as_ref() {
            let aliases =
                (0..).map(|at| *entry.p_aliases.add(at)).take_while(|name| !name.is_null());
            let names = std::iter::once(entry.p_name).chain(aliases);
            let names =
                names.filter_map(|name| Some(CStr::from_ptr(name).to_str().ok()?.to_owned()));
            let mut names: Vec<_> = names.collect();
            if let Some((_, aliases)) = names.split_first_mut() {
                aliases.reverse();
            }
            protocols.push((names, entry.p_proto));
        }
        endprotoent();
    }
    protocols
}

/// The index and the name of each interface.
pub(crate) fn interface_names() -> io::Result<Vec<(u32, Vec<u8>)>> {
    // SAFETY: the array ends with an index of 0, and is read before it is freed.
    unsafe {
        let list = libc::if_nameindex();
        if list.is_null() {
            return Err(io::Error::last_os_error());
        }
        let entries = (0..).map(|at| &*list.add(at)).take_while(|entry| entry.if_index != 0);
        let names = entries
            .map(|entry| (entry.if_index, CStr::from_ptr(entry.if_name).to_bytes().to_vec()));
        let names = names.collect();
        libc::if_freenameindex(list);
        Ok(names)
    }
}

pub(crate) fn interface_index(name: &CStr) -> io::Result<u32> {
    // SAFETY: the name is a C string.
    match unsafe { libc::if_nametoindex(name.as_ptr()) } {
        0 => Err(io::Error::last_os_error()),
        index => Ok(index),
    }
}

pub(crate) fn interface_name(index: u32) -> io::Result<Vec<u8>> {
    let mut name = [0u8; libc::IFNAMSIZ];
    // SAFETY: any name fits in that room.
    if unsafe { libc::if_indextoname(index, name.as_mut_ptr().cast()) }.is_null() {
        return Err(io::Error::last_os_error());
    }
    Ok(until_nul(&name))
}

/// An entry for each address of each interface.
pub(crate) fn interfaces() -> io::Result<Vec<Interface>> {
    let mut list = null_mut();
    // SAFETY: the list is read before it is freed.
    unsafe {
        counted(libc::getifaddrs(&raw mut list))?;
        let entries = std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref());
        let interfaces = entries.map(|entry| interface(entry)).collect();
        libc::freeifaddrs(list);
        Ok(interfaces)
    }
}

/// The size of the largest packet on an interface.
pub(crate) fn mtu(interface: &CStr) -> Option<i64> {
    let inquiry = Inquiry::new(interface.to_bytes(), &[]);
    Width::Int.read(&Socket::datagram(Family::Ipv4).ok()?.inquire("gifmtu", inquiry).ok()?.fact)
}

/// Keeps a static program to the sources of names that are part of glibc. For any other in
/// `nsswitch.conf` it would load a shared library, and crash if that was made for another version.
#[cfg(target_env = "gnu")]
fn avoid_plug_ins_if_static() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    static CONFIGURED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the arguments are C strings, and every look-up of ours waits for this.
    CONFIGURED.call_once(|| unsafe {
        let has_loader = libc::getauxval(libc::AT_BASE) != 0;
        if !has_loader {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
            __nss_configure_lookup(c"services".as_ptr(), c"files".as_ptr());
            __nss_configure_lookup(c"protocols".as_ptr(), c"files".as_ptr());
        }
    });
}

#[cfg(not(target_env = "gnu"))]
fn avoid_plug_ins_if_static() {}

fn until_nul(bytes: &[u8]) -> Vec<u8> {
    CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes).to_vec()
}

/// Makes a call of the `gethostby*_r` kind, with as much room as it needs.
fn ipv4_host(
    call: impl Fn(&mut libc::hostent, &mut [c_char], &mut *mut libc::hostent, &mut c_int) -> c_int,
) -> Option<Host> {
    avoid_plug_ins_if_static();
    // SAFETY: zeros are null pointers and numbers.
    let mut entry: libc::hostent = unsafe { std::mem::zeroed() };
    let (mut room, mut found) = (vec![0; 4 * NAME_ROOM], null_mut());
    while call(&mut entry, &mut room, &mut found, &mut 0) == libc::ERANGE {
        room.resize(room.len() * 2, 0);
    }
    if found.is_null() || entry.h_length != 4 {
        return None;
    }
    // SAFETY: the call has filled the entry with C strings, addresses of four bytes, and arrays of
    // them that end with null. They lie in `room`.
    unsafe {
        let text = |name: *mut c_char| CStr::from_ptr(name).to_bytes().to_vec();
        let items = |array: *mut *mut c_char| {
            (0..).map(move |at| *array.add(at)).take_while(|item| !item.is_null())
        };
        let mut addresses = Vec::new();
        for octets in items(entry.h_addr_list) {
            let ip = IpAddr::from(octets.cast::<[u8; 4]>().read());
            if !addresses.contains(&ip) {
                addresses.push(ip);
            }
        }
        let aliases = items(entry.h_aliases).map(text).collect();
        Some(Host { name: text(entry.h_name), aliases, addresses })
    }
}

/// The ways to reach a host, and its canonical name if a family and a type are `wanted`.
fn resolve(
    host: Option<&CStr>,
    service: Option<&CStr>,
    wanted: Option<(c_int, c_int)>,
) -> Result<(Vec<u8>, Vec<Candidate>), LookUpError> {
    avoid_plug_ins_if_static();
    let (mut canonical, mut candidates, mut list) = (Vec::new(), Vec::new(), null_mut());
    // SAFETY: zeros are hints that ask for nothing, and the list is read before it is freed.
    unsafe {
        let hints = wanted.map(|(ai_family, ai_socktype)| libc::addrinfo {
            ai_flags: libc::AI_CANONNAME,
            ai_family,
            ai_socktype,
            ..std::mem::zeroed()
        });
        let [host, service] = [host, service].map(|name| name.map_or(null(), CStr::as_ptr));
        let hints = hints.as_ref().map_or(null(), std::ptr::from_ref);
        let status = libc::getaddrinfo(host, service, hints, &raw mut list);
        if status != 0 {
            return Err(LookUpError(status));
        }
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()) {
            if canonical.is_empty() && !entry.ai_canonname.is_null() {
                canonical = CStr::from_ptr(entry.ai_canonname).to_bytes().to_vec();
            }
            let kind = Kind {
                domain: entry.ai_family,
                ty: entry.ai_socktype,
                protocol: entry.ai_protocol,
            };
            candidates
                .extend(address_bytes(entry.ai_addr).map(|address| Candidate { kind, address }));
        }
        libc::freeaddrinfo(list);
    }
    Ok((canonical, candidates))
}

/// The names of the host and of the service.
pub(crate) fn names(address: &[u8], flags: c_int) -> Result<[Vec<u8>; 2], LookUpError> {
    avoid_plug_ins_if_static();
    let mut names = [[0u8; NAME_ROOM]; 2];
    let [host, service] = names.each_mut().map(|name| name.as_mut_ptr().cast());
    let (size, room) = (address.len().min(size_of::<libc::sockaddr_storage>()), NAME_ROOM as _);
    // SAFETY: zeros are an address, which the copy fits in. Both names have the size that is given.
    let status = unsafe {
        let mut aligned: libc::sockaddr_storage = std::mem::zeroed();
        let start = (&raw mut aligned).cast::<u8>();
        start.copy_from_nonoverlapping(address.as_ptr(), size);
        libc::getnameinfo(start.cast(), size as _, host, room, service, room, flags)
    };
    if status == 0 { Ok(names.map(|name| until_nul(&name))) } else { Err(LookUpError(status)) }
}

/// The host in the bytes of an IPv4 or IPv6 address.
pub(crate) fn ip_of(address: &[u8]) -> Option<IpAddr> {
    let (ipv4, ipv6) =
        (offset_of!(libc::sockaddr_in, sin_addr), offset_of!(libc::sockaddr_in6, sin6_addr));
    match Width::Short.read(address)? as c_int {
        libc::AF_INET => Some(IpAddr::from(*address.get(ipv4..)?.first_chunk::<4>()?)),
        libc::AF_INET6 => Some(IpAddr::from(*address.get(ipv6..)?.first_chunk::<16>()?)),
        _ => None,
    }
}

/// The hardware address in the bytes of a link's address.
pub(crate) fn hardware_address_of(address: &[u8]) -> Option<&[u8]> {
    if Width::Short.read(address)? != libc::AF_PACKET.into() {
        return None;
    }
    let (&length, bytes) = address.get(LINK_LENGTH..)?.split_first()?;
    Some(&bytes[..bytes.len().min(length.into())])
}

/// # Safety
/// `address` is null, or a whole address of the family that it names.
unsafe fn address_bytes(address: *const libc::sockaddr) -> Option<Vec<u8>> {
    // SAFETY: as the caller promises.
    unsafe {
        let size = match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET6 => size_of::<libc::sockaddr_in6>(),
            libc::AF_PACKET => size_of::<libc::sockaddr_ll>(),
            _ => size_of::<libc::sockaddr>(),
        };
        Some(std::slice::from_raw_parts(address.cast::<u8>(), size).to_vec())
    }
}

/// # Safety
/// `entry` is as `getifaddrs` has made it.
unsafe fn interface(entry: &libc::ifaddrs) -> Interface {
    let flags = entry.ifa_flags as c_int;
    let other = |flag: c_int| if flags & flag != 0 { entry.ifa_ifu } else { null_mut() };
    let addresses = [
        ("addr", entry.ifa_addr),
        ("netmask", entry.ifa_netmask),
        ("dstaddr", other(libc::IFF_POINTOPOINT)),
        ("broadaddr", other(libc::IFF_BROADCAST)),
    ];
    // SAFETY: as the caller promises.
    unsafe {
        let addresses =
            addresses.iter().filter_map(|&(key, address)| Some((key, address_bytes(address)?)));
        let name = CStr::from_ptr(entry.ifa_name).to_bytes().to_vec();
        Interface { name, flags, addresses: addresses.collect() }
    }
}
