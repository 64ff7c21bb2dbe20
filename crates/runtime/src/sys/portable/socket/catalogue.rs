//! The names that `net` and `inet` need. The module `socket` has none.

use crate::sys::os::socket::constants::*;
use crate::sys::socket::catalogue::{Entry, Level};
use crate::sys::socket::layout::Names;

/// Whether the module `socket` can open a socket at all.
pub(crate) const IS_SUPPORTED: bool = false;

pub(crate) const SOCKET_LEVEL: i32 = SOL_SOCKET;
pub(crate) static LEVELS: [Level; 0] = [];
pub(crate) static REQUESTS: &[Entry] = &[];
pub(crate) const MESSAGE_FLAGS: Names = &[];
pub(crate) const MISSING_MESSAGE_FLAGS: &str = "cmsg_cloexec confirm ctrunc dontroute eor errqueue \
    more nosignal notification oob peek trunc";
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
