//! Addresses as terms.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::socket::{Address, Family};

/// The address in `{local, Path}`, `{Host, Port}` or `{Host, Port, FlowInfo, ScopeId}`.
pub(crate) fn parse(term: Term<'_>, family: Family) -> Option<Address> {
    let (&[host, port], rest) = term.as_tuple()?.split_first_chunk()?;
    let ip = match (host.atom_name(), family == Family::Ipv6) {
        (Some("local"), _) => return Some(Address::Local(port.as_bytes()?.into_owned())),
        (Some("any"), false) => Ipv4Addr::UNSPECIFIED.into(),
        (Some("any"), true) => Ipv6Addr::UNSPECIFIED.into(),
        (Some("loopback"), false) => Ipv4Addr::LOCALHOST.into(),
        (Some("loopback"), true) => Ipv6Addr::LOCALHOST.into(),
        _ => parse_ip(host)?,
    };
    Some(Address::Ip(match (ip, rest) {
        (IpAddr::V6(ip), [flow, scope]) => {
            SocketAddrV6::new(ip, port.as_int()?, flow.as_int()?, scope.as_int()?).into()
        }
        _ => SocketAddr::new(ip, port.as_int()?),
    }))
}

pub(crate) fn parse_ip(term: Term<'_>) -> Option<IpAddr> {
    fn numbers<T: TryFrom<i128> + Default + Copy, const N: usize>(
        term: Term<'_>,
    ) -> Option<[T; N]> {
        let mut numbers = [T::default(); N];
        for (number, element) in numbers.iter_mut().zip(term.as_array::<N>()?) {
            *number = element.as_int()?;
        }
        Some(numbers)
    }
    numbers::<u8, 4>(term).map(IpAddr::from).or_else(|| numbers::<u16, 8>(term).map(IpAddr::from))
}

pub(crate) fn ip_term(heap: &Heap, ip: IpAddr) -> Term<'_> {
    match ip {
        IpAddr::V4(ip) => heap.tuple(&ip.octets().map(|it| heap.int(it))),
        IpAddr::V6(ip) => heap.tuple(&ip.segments().map(|it| heap.int(it))),
    }
}

/// `{Ip, Port}` or `{local, Path}`.
pub(crate) fn term<'a>(heap: &'a Heap, address: &Address) -> Term<'a> {
    let (host, port) = parts(heap, address);
    port.map_or(host, |port| heap.tuple(&[host, heap.int(port)]))
}

/// An IP address and its port, or `{local, Path}`.
pub(crate) fn parts<'a>(heap: &'a Heap, address: &Address) -> (Term<'a>, Option<u16>) {
    match address {
        Address::Ip(address) => (ip_term(heap, address.ip()), Some(address.port())),
        Address::Local(path) => (heap.tuple(&[atom!(local), heap.binary(path)]), None),
    }
}
