//! What Linux has of the things that the module `socket` has names for.
//!
//! The lists of what is missing are names that OTP knows, and does not support on this system.

use super::layout::{self, DOMAINS, TYPES};
use crate::sys::socket::catalogue::{Access, Entry, Level, entries};
use crate::sys::socket::layout::{INT, Names, Shape, Width, names};

/// The system's constants, with one that the crate lacks.
mod system {
    pub(super) use libc::*;
    pub(super) const SIOCATMARK: i32 = 0x8905;
}

const DOMAIN: Shape = Shape::Named(Width::Int, DOMAINS);
const TYPE: Shape = Shape::Named(Width::Int, TYPES);
const DEVICE: Shape = Shape::Text(libc::IFNAMSIZ);
const ALGORITHM: Shape = Shape::Text(15);
const DISCOVERY: Shape = Shape::Named(
    Width::Int,
    names![want IP_PMTUDISC_WANT, dont IP_PMTUDISC_DONT, do IP_PMTUDISC_DO, probe IP_PMTUDISC_PROBE],
);
const INTERFACE_BITS: Shape = Shape::Bits(INTERFACE_FLAGS);

/// What `socket:is_supported/1` holds for.
pub(crate) const FEATURES: &[&str] = &["ipv6", "local", "netns", "sendfile"];

pub(crate) const SOCKET_LEVEL: i32 = libc::SOL_SOCKET;

pub(crate) static LEVELS: [Level; 5] = [
    Level {
        name: "socket",
        number: SOCKET_LEVEL,
        options: entries! {
            Both Shape::Flag: acceptconn SO_ACCEPTCONN, broadcast SO_BROADCAST,
                dontroute SO_DONTROUTE, keepalive SO_KEEPALIVE, oobinline SO_OOBINLINE,
                passcred SO_PASSCRED, reuseaddr SO_REUSEADDR, reuseport SO_REUSEPORT,
                timestamp SO_TIMESTAMP, timestampns SO_TIMESTAMPNS;
            Both INT: debug SO_DEBUG, peek_off SO_PEEK_OFF, priority SO_PRIORITY, rcvbuf SO_RCVBUF,
                rcvlowat SO_RCVLOWAT, sndbuf SO_SNDBUF, sndlowat SO_SNDLOWAT;
            Both DEVICE: bindtodevice SO_BINDTODEVICE;
            Both Shape::Linger: linger SO_LINGER;
            Get DOMAIN: domain SO_DOMAIN;
            Get TYPE: type SO_TYPE;
            Get INT: protocol SO_PROTOCOL;
        },
        missing_options: "acceptfilter bsp_state busy_poll error exclusiveaddruse mark \
            max_msg_size maxdg peercred rcvbufforce rcvtimeo rxq_ovfl setfib sndbufforce sndtimeo",
        items: entries! {
            Both Shape::Opaque: rights SCM_RIGHTS, credentials SCM_CREDENTIALS;
            Both layout::MICROSECONDS: timestamp SCM_TIMESTAMP;
            Get layout::NANOSECONDS: timestampns SCM_TIMESTAMPNS;
        },
    },
    Level {
        name: "ip",
        number: libc::IPPROTO_IP,
        options: entries! {
            Both Shape::Flag: freebind IP_FREEBIND, hdrincl IP_HDRINCL,
                multicast_all IP_MULTICAST_ALL, multicast_loop IP_MULTICAST_LOOP,
                nodefrag IP_NODEFRAG, pktinfo IP_PKTINFO, recverr IP_RECVERR, recvopts IP_RECVOPTS,
                recvorigdstaddr IP_RECVORIGDSTADDR, recvtos IP_RECVTOS, recvttl IP_RECVTTL,
                retopts IP_RETOPTS, transparent IP_TRANSPARENT;
            Both INT: minttl IP_MINTTL, multicast_ttl IP_MULTICAST_TTL,
                router_alert IP_ROUTER_ALERT, ttl IP_TTL;
            Both DISCOVERY: mtu_discover IP_MTU_DISCOVER;
            Both Shape::Ipv4: multicast_if IP_MULTICAST_IF;
            Both Shape::ServiceType: tos IP_TOS;
            Get INT: mtu IP_MTU;
            Get Shape::Items: pktoptions IP_PKTOPTIONS;
            Set layout::MEMBERSHIP: add_membership IP_ADD_MEMBERSHIP,
                drop_membership IP_DROP_MEMBERSHIP;
            Set layout::SOURCE_MEMBERSHIP: add_source_membership IP_ADD_SOURCE_MEMBERSHIP,
                drop_source_membership IP_DROP_SOURCE_MEMBERSHIP, block_source IP_BLOCK_SOURCE,
                unblock_source IP_UNBLOCK_SOURCE;
            Set Shape::SourceFilter: msfilter IP_MSFILTER;
        },
        missing_options: "dontfrag options recvdstaddr recvif sendsrcaddr",
        items: entries! {
            Both Shape::ServiceType: tos IP_TOS;
            Both INT: ttl IP_TTL;
            Get Shape::ServiceType: recvtos IP_RECVTOS;
            Get INT: recvttl IP_RECVTTL;
            Get layout::PACKET_INFO: pktinfo IP_PKTINFO;
            Get Shape::Address: origdstaddr IP_ORIGDSTADDR;
            Get Shape::Failure: recverr IP_RECVERR;
        },
    },
    Level {
        name: "ipv6",
        number: libc::IPPROTO_IPV6,
        options: entries! {
            Both Shape::Flag: authhdr IPV6_AUTHHDR, dstopts IPV6_DSTOPTS, hoplimit IPV6_HOPLIMIT,
                hopopts IPV6_HOPOPTS, multicast_loop IPV6_MULTICAST_LOOP, recverr IPV6_RECVERR,
                recvhoplimit IPV6_RECVHOPLIMIT, recvpktinfo IPV6_RECVPKTINFO,
                recvtclass IPV6_RECVTCLASS, rthdr IPV6_RTHDR, v6only IPV6_V6ONLY;
            Both INT: mtu IPV6_MTU, multicast_if IPV6_MULTICAST_IF, router_alert IPV6_ROUTER_ALERT,
                tclass IPV6_TCLASS;
            Both Shape::Hops: multicast_hops IPV6_MULTICAST_HOPS, unicast_hops IPV6_UNICAST_HOPS;
            Both DISCOVERY: mtu_discover IPV6_MTU_DISCOVER;
            Set DOMAIN: addrform IPV6_ADDRFORM;
            Set layout::IPV6_MEMBERSHIP: add_membership IPV6_ADD_MEMBERSHIP,
                drop_membership IPV6_DROP_MEMBERSHIP;
        },
        missing_options: "auth_level checksum esp_network_level esp_trans_level faith flowinfo \
            ipcomp_level join_group leave_group pktoptions portrange use_min_mtu",
        items: entries! {
            Both INT: hoplimit IPV6_HOPLIMIT, tclass IPV6_TCLASS;
            Get layout::IPV6_PACKET_INFO: pktinfo IPV6_PKTINFO;
            Get Shape::Failure: recverr IPV6_RECVERR;
        },
    },
    Level {
        name: "tcp",
        number: libc::IPPROTO_TCP,
        options: entries! {
            Both Shape::Flag: cork TCP_CORK, nodelay TCP_NODELAY;
            Both INT: keepcnt TCP_KEEPCNT, keepidle TCP_KEEPIDLE, keepintvl TCP_KEEPINTVL,
                maxseg TCP_MAXSEG, user_timeout TCP_USER_TIMEOUT;
            Both ALGORITHM: congestion TCP_CONGESTION;
        },
        missing_options: "info md5sig noopt nopush syncnt",
        items: &[],
    },
    Level {
        name: "udp",
        number: libc::IPPROTO_UDP,
        options: entries! { Both Shape::Flag: cork UDP_CORK; },
        missing_options: "",
        items: &[],
    },
];

/// The requests about a socket, or about an interface that is given by its name or its index.
pub(crate) static REQUESTS: &[Entry] = entries! {
    Get Shape::Flag: atmark SIOCATMARK;
    Get INT: nread FIONREAD, gifindex SIOCGIFINDEX, gifmtu SIOCGIFMTU, giftxqlen SIOCGIFTXQLEN;
    Get Shape::Opaque: gifconf SIOCGIFCONF, gifname SIOCGIFNAME;
    Get Shape::Address: gifaddr SIOCGIFADDR, gifbrdaddr SIOCGIFBRDADDR, gifdstaddr SIOCGIFDSTADDR,
        gifnetmask SIOCGIFNETMASK;
    Get Shape::HardwareAddress: gifhwaddr SIOCGIFHWADDR;
    Get INTERFACE_BITS: gifflags SIOCGIFFLAGS;
    Get layout::DEVICE_MAP: gifmap SIOCGIFMAP;
    Set Shape::Address: sifaddr SIOCSIFADDR, sifbrdaddr SIOCSIFBRDADDR, sifdstaddr SIOCSIFDSTADDR;
    Set INTERFACE_BITS: sifflags SIOCSIFFLAGS;
    Set INT: sifmtu SIOCSIFMTU, siftxqlen SIOCSIFTXQLEN;
};

pub(crate) const INTERFACE_FLAGS: Names = names![
    up IFF_UP, broadcast IFF_BROADCAST, debug IFF_DEBUG, loopback IFF_LOOPBACK,
    pointopoint IFF_POINTOPOINT, notrailers IFF_NOTRAILERS, running IFF_RUNNING, noarp IFF_NOARP,
    promisc IFF_PROMISC, allmulti IFF_ALLMULTI, master IFF_MASTER, slave IFF_SLAVE,
    multicast IFF_MULTICAST, portsel IFF_PORTSEL, automedia IFF_AUTOMEDIA, dynamic IFF_DYNAMIC,
];
/// Those that `inet` shows.
pub(crate) const INET_INTERFACE_FLAGS: Names = names![
    up IFF_UP, broadcast IFF_BROADCAST, loopback IFF_LOOPBACK, pointtopoint IFF_POINTOPOINT,
    running IFF_RUNNING, multicast IFF_MULTICAST,
];
pub(crate) const MISSING_INTERFACE_FLAGS: &str = "cantconfig dhcprunning dormant dying echo \
    knowsepoch link0 link1 link2 lower_up monitor nogroup oactive ppromisc private renaming simplex \
    staticarp";

pub(crate) const MESSAGE_FLAGS: Names = names![
    cmsg_cloexec MSG_CMSG_CLOEXEC, confirm MSG_CONFIRM, ctrunc MSG_CTRUNC, dontroute MSG_DONTROUTE,
    eor MSG_EOR, errqueue MSG_ERRQUEUE, more MSG_MORE, nosignal MSG_NOSIGNAL, oob MSG_OOB,
    peek MSG_PEEK, trunc MSG_TRUNC,
];
pub(crate) const MISSING_MESSAGE_FLAGS: &str = "notification";

/// The protocols that have a name even where the system has no list of them.
pub(crate) const PROTOCOLS: Names = names![
    ip IPPROTO_IP, ipv6 IPPROTO_IPV6, tcp IPPROTO_TCP, udp IPPROTO_UDP, igmp IPPROTO_IGMP,
];

/// The flags of a look-up of names, and the errors of any look-up.
#[cfg_attr(target_env = "musl", expect(deprecated, reason = "musl leaves names as they are"))]
pub(crate) const LOOK_UP_FLAGS: Names = names![
    namereqd NI_NAMEREQD, dgram NI_DGRAM, nofqdn NI_NOFQDN, numerichost NI_NUMERICHOST,
    numericserv NI_NUMERICSERV, idn NI_IDN,
];
pub(crate) const LOOK_UP_ERRORS: Names = names![
    eagain EAI_AGAIN, ebadflags EAI_BADFLAGS, efail EAI_FAIL, efamily EAI_FAMILY, emem EAI_MEMORY,
    enodata EAI_NODATA, enoname EAI_NONAME, eoverflow EAI_OVERFLOW, eservice EAI_SERVICE,
    esocktype EAI_SOCKTYPE, esystem EAI_SYSTEM,
];
