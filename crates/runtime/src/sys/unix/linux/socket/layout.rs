//! How Linux lays out addresses, options and control data.

use std::mem::offset_of;

use libc as system;
use libc::{
    in_pktinfo, in6_pktinfo, ip_mreq, ip_mreq_source, ipv6_mreq, linger, timespec, timeval,
};
use libc::{sock_extended_err, sockaddr_in, sockaddr_in6, sockaddr_ll, sockaddr_un};

use crate::sys::socket::layout::{Field, INT, Names, Shape, Width, names, record};

const BYTE: Shape = Shape::Integer(Width::Byte);
const UNSIGNED: Shape = Shape::Integer(Width::Unsigned);
const LONG: Shape = Shape::Integer(Width::Long);
const PORT: Shape = Shape::Integer(Width::NetworkShort);

pub(crate) const DOMAINS: Names =
    names![inet AF_INET, inet6 AF_INET6, local AF_UNIX, unspec AF_UNSPEC];
pub(crate) const TYPES: Names = names![
    stream SOCK_STREAM, dgram SOCK_DGRAM, raw SOCK_RAW, rdm SOCK_RDM, seqpacket SOCK_SEQPACKET,
];

/// The families of addresses. One starts with its number, as a [`Width::Short`].
pub(crate) const FAMILIES: Names =
    names![inet AF_INET, inet6 AF_INET6, local AF_UNIX, packet AF_PACKET, unspec AF_UNSPEC];
/// Where the rest of an address starts.
pub(crate) const AFTER_FAMILY: usize = offset_of!(sockaddr_un, sun_path);
pub(crate) const LOCAL_ADDRESS_SIZE: usize = size_of::<sockaddr_un>();
/// The size of an address whose family is not known, and the most of any.
pub(crate) const ADDRESS_SIZES: [usize; 2] =
    [size_of::<libc::sockaddr>(), size_of::<libc::sockaddr_storage>()];

pub(crate) static IPV4_ADDRESS: Shape =
    record!(sockaddr_in { port: sin_port as PORT, addr: sin_addr as Shape::Ipv4 });
pub(crate) static IPV6_ADDRESS: Shape = record!(sockaddr_in6 {
    port: sin6_port as PORT,
    addr: sin6_addr as Shape::Ipv6,
    flowinfo: sin6_flowinfo as UNSIGNED,
    scope_id: sin6_scope_id as UNSIGNED,
});
/// All but the hardware address, which follows its length at [`LINK_LENGTH`].
pub(crate) static LINK_ADDRESS: Shape = record!(sockaddr_ll {
    protocol: sll_protocol as PORT,
    ifindex: sll_ifindex as INT,
    hatype: sll_hatype as Shape::Named(Width::Short, HARDWARE),
    pkttype: sll_pkttype as Shape::Named(Width::Byte, PACKET_TYPES),
});
pub(crate) const LINK_LENGTH: usize = offset_of!(sockaddr_ll, sll_halen);

pub(crate) const HARDWARE: Names = names![
    netrom ARPHRD_NETROM, ether ARPHRD_ETHER, eether ARPHRD_EETHER, ax25 ARPHRD_AX25,
    pronet ARPHRD_PRONET, chaos ARPHRD_CHAOS, ieee802 ARPHRD_IEEE802, arcnet ARPHRD_ARCNET,
    appletlk ARPHRD_APPLETLK, dlci ARPHRD_DLCI, atm ARPHRD_ATM, metricom ARPHRD_METRICOM,
    ieee1394 ARPHRD_IEEE1394, eui64 ARPHRD_EUI64, infiniband ARPHRD_INFINIBAND,
    tunnel ARPHRD_TUNNEL, tunnel6 ARPHRD_TUNNEL6, loopback ARPHRD_LOOPBACK,
    localtlk ARPHRD_LOCALTLK, none ARPHRD_NONE, void ARPHRD_VOID,
];
const PACKET_TYPES: Names = names![
    host PACKET_HOST, broadcast PACKET_BROADCAST, multicast PACKET_MULTICAST,
    otherhost PACKET_OTHERHOST, outgoing PACKET_OUTGOING, loopback PACKET_LOOPBACK,
    user PACKET_USER, kernel PACKET_KERNEL,
];

pub(crate) static LINGER: Shape =
    record!(linger { onoff: l_onoff as Shape::Flag, linger: l_linger as INT });
pub(super) static MICROSECONDS: Shape =
    record!(timeval { sec: tv_sec as LONG, usec: tv_usec as LONG });
pub(super) static NANOSECONDS: Shape =
    record!(timespec { sec: tv_sec as LONG, nsec: tv_nsec as LONG });

pub(crate) static MEMBERSHIP: Shape = record!(ip_mreq {
    multiaddr: imr_multiaddr as Shape::Ipv4,
    interface: imr_interface as Shape::Ipv4,
});
pub(super) static SOURCE_MEMBERSHIP: Shape = record!(ip_mreq_source {
    multiaddr: imr_multiaddr as Shape::Ipv4,
    interface: imr_interface as Shape::Ipv4,
    sourceaddr: imr_sourceaddr as Shape::Ipv4,
});
pub(super) static IPV6_MEMBERSHIP: Shape = record!(ipv6_mreq {
    multiaddr: ipv6mr_multiaddr as Shape::Ipv6,
    interface: ipv6mr_interface as UNSIGNED,
});
pub(crate) const FILTER_MODES: Names = names![include MCAST_INCLUDE, exclude MCAST_EXCLUDE];

pub(super) static PACKET_INFO: Shape = record!(in_pktinfo {
    ifindex: ipi_ifindex as UNSIGNED,
    spec_dst: ipi_spec_dst as Shape::Ipv4,
    addr: ipi_addr as Shape::Ipv4,
});
pub(super) static IPV6_PACKET_INFO: Shape =
    record!(in6_pktinfo { addr: ipi6_addr as Shape::Ipv6, ifindex: ipi6_ifindex as UNSIGNED });

pub(crate) static FAILURE: Shape = record!(sock_extended_err {
    error: ee_errno as INT,
    origin: ee_origin as Shape::Named(Width::Byte, ORIGINS),
    type: ee_type as BYTE,
    code: ee_code as BYTE,
    info: ee_info as UNSIGNED,
    data: ee_data as UNSIGNED,
});
const ORIGINS: Names = names![
    none SO_EE_ORIGIN_NONE, local SO_EE_ORIGIN_LOCAL, icmp SO_EE_ORIGIN_ICMP,
    icmp6 SO_EE_ORIGIN_ICMP6, txstatus SO_EE_ORIGIN_TXSTATUS,
];

pub(super) static DEVICE_MAP: Shape = record!(libc::__c_anonymous_ifru_map {
    mem_start: mem_start as LONG,
    mem_end: mem_end as LONG,
    base_addr: base_addr as Shape::Integer(Width::Short),
    irq: irq as BYTE,
    dma: dma as BYTE,
    port: port as BYTE,
});
