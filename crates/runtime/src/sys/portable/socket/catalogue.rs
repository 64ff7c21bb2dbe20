//! What Windows and macOS both have of the things that `socket`, `net` and `inet` have names for.
//!
//! The lists of what is missing are names that OTP knows.

use super::layout::{MEMBERSHIP, TYPES};
use crate::sys::os::socket::constants::{self as system, *};
use crate::sys::socket::catalogue::{Access, Entry, Level, entries};
use crate::sys::socket::layout::{INT, Names, Shape, Width, names};

const TYPE: Shape = Shape::Named(Width::Int, TYPES);

/// What `socket:is_supported/1` holds for.
pub(crate) const FEATURES: &[&str] = &["ipv6"];

pub(crate) const SOCKET_LEVEL: i32 = SOL_SOCKET;

pub(crate) static LEVELS: [Level; 5] = [
    Level {
        name: "socket",
        number: SOCKET_LEVEL,
        options: entries! {
            Both Shape::Flag: acceptconn SO_ACCEPTCONN, broadcast SO_BROADCAST,
                dontroute SO_DONTROUTE, keepalive SO_KEEPALIVE, oobinline SO_OOBINLINE,
                reuseaddr SO_REUSEADDR;
            Both INT: debug SO_DEBUG, rcvbuf SO_RCVBUF, sndbuf SO_SNDBUF;
            Both Shape::Linger: linger SO_LINGER;
            Get TYPE: type SO_TYPE;
        },
        missing_options: "acceptfilter bindtodevice bsp_state busy_poll domain error \
            exclusiveaddruse mark max_msg_size maxdg passcred peek_off peercred priority protocol \
            rcvbufforce rcvlowat rcvtimeo reuseport rxq_ovfl setfib sndbufforce sndlowat sndtimeo \
            timestamp timestampns",
        items: &[],
    },
    Level {
        name: "ip",
        number: IPPROTO_IP,
        options: entries! {
            Both Shape::Flag: hdrincl IP_HDRINCL, multicast_loop IP_MULTICAST_LOOP;
            Both INT: multicast_ttl IP_MULTICAST_TTL, ttl IP_TTL;
            Both Shape::Ipv4: multicast_if IP_MULTICAST_IF;
            Both Shape::ServiceType: tos IP_TOS;
            Set MEMBERSHIP: add_membership IP_ADD_MEMBERSHIP, drop_membership IP_DROP_MEMBERSHIP;
        },
        missing_options: "add_source_membership block_source dontfrag drop_source_membership \
            freebind minttl msfilter mtu mtu_discover multicast_all nodefrag options pktinfo \
            pktoptions recvdstaddr recverr recvif recvopts recvorigdstaddr recvtos recvttl retopts \
            router_alert sendsrcaddr transparent unblock_source",
        items: &[],
    },
    Level {
        name: "ipv6",
        number: IPPROTO_IPV6,
        options: entries! {
            Both Shape::Flag: multicast_loop IPV6_MULTICAST_LOOP, v6only IPV6_V6ONLY;
            Both INT: multicast_if IPV6_MULTICAST_IF;
            Both Shape::Hops: multicast_hops IPV6_MULTICAST_HOPS, unicast_hops IPV6_UNICAST_HOPS;
        },
        missing_options: "add_membership addrform auth_level authhdr checksum drop_membership \
            dstopts esp_network_level esp_trans_level faith flowinfo hoplimit hopopts ipcomp_level \
            join_group leave_group mtu mtu_discover pktoptions portrange recverr recvhoplimit \
            recvpktinfo recvtclass router_alert rthdr tclass use_min_mtu",
        items: &[],
    },
    Level {
        name: "tcp",
        number: IPPROTO_TCP,
        options: entries! {
            Both Shape::Flag: nodelay TCP_NODELAY;
            Both INT: keepcnt TCP_KEEPCNT, keepidle TCP_KEEPIDLE, keepintvl TCP_KEEPINTVL,
                maxseg TCP_MAXSEG;
        },
        missing_options: "congestion cork info md5sig noopt nopush syncnt user_timeout",
        items: &[],
    },
    Level { name: "udp", number: IPPROTO_UDP, options: &[], missing_options: "cork", items: &[] },
];

pub(crate) static REQUESTS: &[Entry] = entries! { Get INT: nread FIONREAD; };

pub(crate) const MESSAGE_FLAGS: Names =
    names![dontroute MSG_DONTROUTE, oob MSG_OOB, peek MSG_PEEK, trunc MSG_TRUNC];
pub(crate) const MISSING_MESSAGE_FLAGS: &str =
    "cmsg_cloexec confirm ctrunc eor errqueue more nosignal notification";
pub(crate) const MISSING_INTERFACE_FLAGS: &str = "multicast";

/// The bits of an interface's flags, which are not the system's.
pub(in crate::sys::portable) const UP: i32 = 1;
pub(in crate::sys::portable) const BROADCAST: i32 = 2;
pub(in crate::sys::portable) const LOOPBACK: i32 = 4;
pub(in crate::sys::portable) const POINT_TO_POINT: i32 = 8;

pub(crate) const INTERFACE_FLAGS: Names = &[
    ("up", UP),
    ("broadcast", BROADCAST),
    ("loopback", LOOPBACK),
    ("pointopoint", POINT_TO_POINT),
    ("running", UP),
];
/// Those that `inet` shows.
pub(crate) const INET_INTERFACE_FLAGS: Names = &[
    ("up", UP),
    ("broadcast", BROADCAST),
    ("loopback", LOOPBACK),
    ("pointtopoint", POINT_TO_POINT),
    ("running", UP),
];

/// The numbers are IANA's.
pub(crate) const PROTOCOLS: Names =
    &[("ip", 0), ("ipv6", 41), ("tcp", 6), ("udp", 17), ("igmp", 2)];

/// The flags of a look-up of names, and the errors of any look-up.
pub(crate) const LOOK_UP_FLAGS: Names = &[
    ("namereqd", NI_NAMEREQD as i32),
    ("dgram", NI_DGRAM as i32),
    ("nofqdn", NI_NOFQDN as i32),
    ("numerichost", NI_NUMERICHOST as i32),
    ("numericserv", NI_NUMERICSERV as i32),
];
pub(crate) const LOOK_UP_ERRORS: Names = &[
    ("eagain", EAI_AGAIN),
    ("ebadflags", EAI_BADFLAGS),
    ("efail", EAI_FAIL),
    ("efamily", EAI_FAMILY),
    ("emem", EAI_MEMORY),
    ("enodata", EAI_NODATA),
    ("enoname", EAI_NONAME),
    ("eservice", EAI_SERVICE),
    ("esocktype", EAI_SOCKTYPE),
];
