//! The names of hosts and services, and this host's interfaces. A look-up may block for long.

use std::ffi::{CStr, c_char, c_int};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ptr::{null, null_mut};

use socket2::SockAddr;

use super::errno::counted;
use super::socket::{Family, Socket};

/// Room for the name of a host or a service.
const NAME_ROOM: usize = 1025;

const FLAGS: [(&str, c_int); 6] = [
    ("up", libc::IFF_UP),
    ("broadcast", libc::IFF_BROADCAST),
    ("loopback", libc::IFF_LOOPBACK),
    ("pointtopoint", libc::IFF_POINTOPOINT),
    ("running", libc::IFF_RUNNING),
    ("multicast", libc::IFF_MULTICAST),
];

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

pub(crate) struct Host {
    pub(crate) name: Vec<u8>,
    pub(crate) aliases: Vec<Vec<u8>>,
    pub(crate) addresses: Vec<IpAddr>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Transport {
    Tcp,
    Udp,
}

/// One address of an interface.
pub(crate) struct Interface {
    pub(crate) name: Vec<u8>,
    pub(crate) flags: Vec<&'static str>,
    pub(crate) address: Option<IpAddr>,
    pub(crate) netmask: Option<IpAddr>,
    pub(crate) destination: Option<IpAddr>,
    pub(crate) broadcast: Option<IpAddr>,
    pub(crate) hardware_address: Option<Vec<u8>>,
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
        let (name, addresses) = resolve(Some(name), None, libc::AF_INET6, libc::SOCK_STREAM)?;
        let addresses = addresses.iter().map(SocketAddr::ip).collect();
        return Some(Host { name, aliases: Vec::new(), addresses });
    }
    // SAFETY: the name is a C string, and the room has that size.
    ipv4_host(|entry, room, found, error| unsafe {
        gethostbyname_r(name.as_ptr(), entry, room.as_mut_ptr(), room.len(), found, error)
    })
}

pub(crate) fn host_by_address(ip: IpAddr) -> Option<Host> {
    let IpAddr::V4(ipv4) = ip else {
        let [name, _] = names(SocketAddr::new(ip, 0), libc::NI_NAMEREQD)?;
        return Some(Host { name, aliases: Vec::new(), addresses: vec![ip] });
    };
    let octets = ipv4.octets();
    // SAFETY: the address and the room have those sizes.
    ipv4_host(|entry, room, found, error| unsafe {
        let (start, size) = (room.as_mut_ptr(), room.len());
        gethostbyaddr_r(octets.as_ptr(), 4, libc::AF_INET, entry, start, size, found, error)
    })
}

pub(crate) fn service_by_name(name: &CStr, transport: Transport) -> Option<u16> {
    let ty = if transport == Transport::Udp { libc::SOCK_DGRAM } else { libc::SOCK_STREAM };
    Some(resolve(None, Some(name), libc::AF_INET, ty)?.1.first()?.port())
}

pub(crate) fn service_by_port(port: u16, transport: Transport) -> Option<Vec<u8>> {
    let flags = libc::NI_NUMERICHOST | if transport == Transport::Udp { libc::NI_DGRAM } else { 0 };
    let [_, name] = names(SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port), flags)?;
    // A service without a name is given as its number.
    name.iter().any(u8::is_ascii_alphabetic).then_some(name)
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
pub(crate) fn mtu(interface: &CStr) -> io::Result<i32> {
    let socket = Socket::datagram(Family::Ipv4)?;
    // SAFETY: zeros are an empty request, whose name keeps its last zero. The call sets that field.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        let name = &mut request.ifr_name[..libc::IFNAMSIZ - 1];
        for (target, &byte) in name.iter_mut().zip(interface.to_bytes()) {
            *target = byte as c_char;
        }
        counted(libc::ioctl(socket.descriptor().number(), libc::SIOCGIFMTU, &raw mut request))?;
        Ok(request.ifr_ifru.ifru_mtu)
    }
}

/// Keeps a static program to the sources of names that are part of glibc. For any other in
/// `nsswitch.conf` it would load a shared library, and crash if that was made for another version.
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
        }
    });
}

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

/// The canonical name of a host, and its addresses.
fn resolve(
    host: Option<&CStr>,
    service: Option<&CStr>,
    family: c_int,
    ty: c_int,
) -> Option<(Vec<u8>, Vec<SocketAddr>)> {
    avoid_plug_ins_if_static();
    let (mut canonical, mut addresses, mut list) = (Vec::new(), Vec::new(), null_mut());
    // SAFETY: zeros are hints that ask for nothing, and the list is read before it is freed.
    unsafe {
        let mut hints: libc::addrinfo = std::mem::zeroed();
        (hints.ai_family, hints.ai_socktype) = (family, ty);
        hints.ai_flags = if host.is_some() { libc::AI_CANONNAME } else { 0 };
        let [host, service] = [host, service].map(|name| name.map_or(null(), CStr::as_ptr));
        if libc::getaddrinfo(host, service, &raw const hints, &raw mut list) != 0 {
            return None;
        }
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()) {
            if canonical.is_empty() && !entry.ai_canonname.is_null() {
                canonical = CStr::from_ptr(entry.ai_canonname).to_bytes().to_vec();
            }
            if let Some(address) = socket_address(entry.ai_addr)
                && !addresses.contains(&address)
            {
                addresses.push(address);
            }
        }
        libc::freeaddrinfo(list);
    }
    Some((canonical, addresses))
}

/// The names of the host and of the service.
fn names(address: SocketAddr, flags: c_int) -> Option<[Vec<u8>; 2]> {
    avoid_plug_ins_if_static();
    let (address, mut names) = (SockAddr::from(address), [[0u8; NAME_ROOM]; 2]);
    let [host, service] = names.each_mut().map(|name| name.as_mut_ptr().cast());
    let (start, room) = (address.as_ptr().cast(), NAME_ROOM as libc::socklen_t);
    // SAFETY: the address and both names have the sizes that are given.
    let status =
        unsafe { libc::getnameinfo(start, address.len(), host, room, service, room, flags) };
    (status == 0).then(|| names.map(|name| until_nul(&name)))
}

/// # Safety
/// `address` is null, or a whole address of the family that it names.
unsafe fn socket_address(address: *const libc::sockaddr) -> Option<SocketAddr> {
    // SAFETY: as the caller promises.
    let (ip, port): (IpAddr, _) = unsafe {
        match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let address = address.cast::<libc::sockaddr_in>().read_unaligned();
                (address.sin_addr.s_addr.to_ne_bytes().into(), address.sin_port)
            }
            libc::AF_INET6 => {
                let address = address.cast::<libc::sockaddr_in6>().read_unaligned();
                (Ipv6Addr::from(address.sin6_addr.s6_addr).into(), address.sin6_port)
            }
            _ => return None,
        }
    };
    Some(SocketAddr::new(ip, u16::from_be(port)))
}

/// # Safety
/// As for [`socket_address`].
unsafe fn hardware_address(address: *const libc::sockaddr) -> Option<Vec<u8>> {
    // SAFETY: as the caller promises.
    let link = unsafe {
        if c_int::from(address.as_ref()?.sa_family) != libc::AF_PACKET {
            return None;
        }
        address.cast::<libc::sockaddr_ll>().read_unaligned()
    };
    Some(link.sll_addr.into_iter().take(link.sll_halen.into()).collect())
}

/// # Safety
/// `entry` is as `getifaddrs` has made it.
unsafe fn interface(entry: &libc::ifaddrs) -> Interface {
    let has = |flag: c_int| entry.ifa_flags as c_int & flag != 0;
    // SAFETY: as the caller promises.
    unsafe {
        let ip = |address: *mut libc::sockaddr| Some(socket_address(address)?.ip());
        Interface {
            name: CStr::from_ptr(entry.ifa_name).to_bytes().to_vec(),
            flags: FLAGS.into_iter().filter(|flag| has(flag.1)).map(|flag| flag.0).collect(),
            address: ip(entry.ifa_addr),
            netmask: ip(entry.ifa_netmask),
            destination: if has(libc::IFF_POINTOPOINT) { ip(entry.ifa_ifu) } else { None },
            broadcast: if has(libc::IFF_BROADCAST) { ip(entry.ifa_ifu) } else { None },
            hardware_address: hardware_address(entry.ifa_addr),
        }
    }
}
