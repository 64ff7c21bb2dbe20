//! The names of hosts and services, and this host's interfaces. A look-up may block, so it runs off
//! the schedulers.

use std::ffi::{CStr, CString, c_int};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ptr::{null, null_mut};

use socket2::SockAddr;

use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::errno::reason;
use crate::io::ports::socket::address::{ip_term, parse_ip};
use crate::io::ports::{data, tagged};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "erlcast":"host_name"/0 => host_name;
    leaf "erlcast":"host_interfaces"/0 => interfaces;
    transfer "erlcast":"host_by_name"/2 => host_by_name;
    transfer "erlcast":"host_by_address"/1 => host_by_address;
    transfer "erlcast":"service_by_name"/2 => service_by_name;
    transfer "erlcast":"service_by_port"/2 => service_by_port;
}

/// Room for the name of a host or a service.
const NAME_ROOM: usize = 1025;

type Lookup<'a> = Result<Transfer<'a>, Error<'a>>;

/// Ends a native with `{ok, Found}` or `error`.
fn look_up(
    p: &Process,
    find: impl FnOnce(&Heap) -> Option<Term<'_>> + Send + 'static,
) -> Lookup<'_> {
    let call = Call(&Name { module: "erlcast", name: "look_up" }, &[]);
    Ok(p.run_blocking(call, || {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        avoid_plug_ins_if_static();
        Ok(Fragment::build(|heap| find(heap).map_or(atom!(error), |it| tagged(heap, Ok(it)))))
    }))
}

/// Keeps a static program to the sources of names that are part of glibc. For any other in
/// `nsswitch.conf` it would load a shared library, and crash if that was made for another version.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn avoid_plug_ins_if_static() {
    use std::ffi::c_char;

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

fn c_string(term: Term<'_>) -> Result<Option<CString>, Error<'static>> {
    Ok(CString::new(term.as_iodata().or_badarg()?).ok())
}

fn text<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    data(heap, CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes), false)
}

fn host_name(p: &Process) -> Outcome<'_> {
    let mut name = [0u8; NAME_ROOM];
    // SAFETY: there is that much room. A failure leaves the name empty.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    Ok(text(p, &name))
}

fn host_by_name<'a>(p: &'a Process, name: Term<'a>, family: Term<'a>) -> Lookup<'a> {
    let name = c_string(name)?;
    let family = if family == atom!(inet6) { libc::AF_INET6 } else { libc::AF_INET };
    look_up(p, move |heap| {
        let (canonical, addresses) = resolve(Some(&name?), None, family, libc::SOCK_STREAM)?;
        let addresses = heap.list(addresses.iter().map(|it| ip_term(heap, it.ip())));
        Some(heap.tuple(&[text(heap, &canonical), addresses]))
    })
}

fn host_by_address<'a>(p: &'a Process, ip: Term<'a>) -> Lookup<'a> {
    let address = SocketAddr::new(parse_ip(ip).or_badarg()?, 0);
    look_up(p, move |heap| Some(text(heap, &names(address, libc::NI_NAMEREQD)?[0])))
}

fn service_by_name<'a>(p: &'a Process, name: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    let name = c_string(name)?;
    let ty = if protocol == atom!(udp) { libc::SOCK_DGRAM } else { libc::SOCK_STREAM };
    look_up(p, move |heap| {
        Some(heap.int(resolve(None, Some(&name?), libc::AF_INET, ty)?.1.first()?.port()))
    })
}

fn service_by_port<'a>(p: &'a Process, port: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    let address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port.as_int().or_badarg()?);
    let flags = libc::NI_NUMERICHOST | if protocol == atom!(udp) { libc::NI_DGRAM } else { 0 };
    look_up(p, move |heap| {
        // A service without a name is given as its number.
        let [_, name] = names(address, flags)?;
        let is_named = name.iter().any(u8::is_ascii_alphabetic);
        is_named.then(|| text(heap, &name))
    })
}

/// The canonical name of a host, and its addresses.
fn resolve(
    host: Option<&CStr>,
    service: Option<&CStr>,
    family: c_int,
    ty: c_int,
) -> Option<(Vec<u8>, Vec<SocketAddr>)> {
    let (mut canonical, mut addresses, mut list) = (Vec::new(), Vec::new(), null_mut());
    // SAFETY: zeros are hints that ask for nothing, and the list is read before it is freed.
    unsafe {
        let mut hints: libc::addrinfo = std::mem::zeroed();
        (hints.ai_family, hints.ai_socktype) = (family, ty);
        hints.ai_flags = if host.is_some() { libc::AI_CANONNAME } else { 0 };
        let [host, service] = [host, service].map(|it| it.map_or(null(), CStr::as_ptr));
        if libc::getaddrinfo(host, service, &raw const hints, &raw mut list) != 0 {
            return None;
        }
        for entry in std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref()) {
            if canonical.is_empty() && !entry.ai_canonname.is_null() {
                canonical = CStr::from_ptr(entry.ai_canonname).to_bytes().to_vec();
            }
            let address = socket_address(entry.ai_addr).filter(|it| !addresses.contains(it));
            addresses.extend(address);
        }
        libc::freeaddrinfo(list);
    }
    Some((canonical, addresses))
}

/// The names of the host and of the service.
fn names(address: SocketAddr, flags: c_int) -> Option<[[u8; NAME_ROOM]; 2]> {
    let (address, mut names) = (SockAddr::from(address), [[0u8; NAME_ROOM]; 2]);
    let [host, service] = names.each_mut().map(|name| name.as_mut_ptr().cast());
    let (start, room) = (address.as_ptr().cast(), NAME_ROOM as libc::socklen_t);
    // SAFETY: the address and both names have the sizes that are given.
    let status =
        unsafe { libc::getnameinfo(start, address.len(), host, room, service, room, flags) };
    (status == 0).then_some(names)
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

/// `{ok, [{Name, Flags, Facts}]}`, with an entry for each address of each interface.
fn interfaces(p: &Process) -> Outcome<'_> {
    let mut list = null_mut();
    // SAFETY: the list is read before it is freed.
    unsafe {
        if libc::getifaddrs(&raw mut list) != 0 {
            return Ok(tagged(p, Err(reason(std::io::Error::last_os_error()))));
        }
        let entries = std::iter::successors(list.as_ref(), |entry| entry.ifa_next.as_ref());
        let entries: Vec<_> = entries.map(|entry| interface(p, entry)).collect();
        libc::freeifaddrs(list);
        Ok(tagged(p, Ok(p.list(entries))))
    }
}

/// # Safety
/// `entry` is as `getifaddrs` has made it.
unsafe fn interface<'a>(heap: &'a Heap, entry: &libc::ifaddrs) -> Term<'a> {
    let has = |flag: c_int| entry.ifa_flags as c_int & flag != 0;
    let flags = [
        (atom!(up), libc::IFF_UP),
        (atom!(broadcast), libc::IFF_BROADCAST),
        (atom!(loopback), libc::IFF_LOOPBACK),
        (atom!(pointtopoint), libc::IFF_POINTOPOINT),
        (atom!(running), libc::IFF_RUNNING),
        (atom!(multicast), libc::IFF_MULTICAST),
    ];
    let flags = heap.list(flags.into_iter().filter(|it| has(it.1)).map(|it| it.0));
    #[cfg(target_os = "linux")]
    let other = entry.ifa_ifu;
    #[cfg(not(target_os = "linux"))]
    let other = entry.ifa_dstaddr;
    let mut addresses = vec![(atom!(addr), entry.ifa_addr), (atom!(netmask), entry.ifa_netmask)];
    addresses.extend(has(libc::IFF_POINTOPOINT).then_some((atom!(dstaddr), other)));
    addresses.extend(has(libc::IFF_BROADCAST).then_some((atom!(broadaddr), other)));
    // SAFETY: as the caller promises.
    unsafe {
        let fact = |(key, address): (_, *mut libc::sockaddr)| {
            Some(heap.tuple(&[key, ip_term(heap, socket_address(address)?.ip())]))
        };
        let mut facts: Vec<_> = addresses.into_iter().filter_map(fact).collect();
        #[cfg(target_os = "linux")]
        if entry.ifa_addr.as_ref().is_some_and(|it| c_int::from(it.sa_family) == libc::AF_PACKET) {
            let link = entry.ifa_addr.cast::<libc::sockaddr_ll>().read_unaligned();
            let bytes = &link.sll_addr[..link.sll_addr.len().min(link.sll_halen.into())];
            facts.push(heap.tuple(&[atom!(hwaddr), data(heap, bytes, false)]));
        }
        let name = text(heap, CStr::from_ptr(entry.ifa_name).to_bytes());
        heap.tuple(&[name, flags, heap.list(facts)])
    }
}
