//! The sockets of macOS.

use std::io;
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;

use libc::{IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP, SOL_SOCKET as SOCKET};
use socket2::{Domain, Protocol, SockAddr, Type};

use crate::sys::descriptor::Descriptor;
use crate::sys::errno::counted;
use crate::sys::socket::Socket;
use crate::sys::socket::layout::{Field, INT, Shape, record};
use crate::sys::socket::options::{Key, key};

/// The constants that other systems have too, under their usual names.
pub(in crate::sys) mod constants {
    pub(in crate::sys) use libc::{
        AF_INET, AF_INET6, AF_UNIX, AI_CANONNAME, EAI_AGAIN, EAI_BADFLAGS, EAI_FAIL, EAI_FAMILY,
        EAI_MEMORY, EAI_NODATA, EAI_NONAME, EAI_SERVICE, EAI_SOCKTYPE, FIONREAD, IP_ADD_MEMBERSHIP,
        IP_DROP_MEMBERSHIP, IP_HDRINCL, IP_MULTICAST_IF, IP_MULTICAST_LOOP, IP_MULTICAST_TTL,
        IP_TOS, IP_TTL, IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, IPPROTO_UDP, IPV6_MULTICAST_HOPS,
        IPV6_MULTICAST_IF, IPV6_MULTICAST_LOOP, IPV6_UNICAST_HOPS, IPV6_V6ONLY, MSG_DONTROUTE,
        MSG_OOB, MSG_PEEK, MSG_TRUNC, NI_DGRAM, NI_NAMEREQD, NI_NOFQDN, NI_NUMERICHOST,
        NI_NUMERICSERV, SO_ACCEPTCONN, SO_BROADCAST, SO_DEBUG, SO_DONTROUTE, SO_KEEPALIVE,
        SO_LINGER_SEC as SO_LINGER, SO_OOBINLINE, SO_RCVBUF, SO_REUSEADDR, SO_SNDBUF, SO_TYPE,
        SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET, SOCK_STREAM, SOL_SOCKET,
        TCP_KEEPALIVE as TCP_KEEPIDLE, TCP_KEEPCNT, TCP_KEEPINTVL, TCP_MAXSEG, TCP_NODELAY,
    };
}

/// The flags of a send. A socket is opened so that it raises no SIGPIPE.
pub(in crate::sys::unix) const SENDING: libc::c_int = 0;
/// `SO_LINGER` counts ticks of the clock.
pub(in crate::sys::unix) const LINGER: Key = key(SOCKET, libc::SO_LINGER_SEC);

pub(crate) static LINGER_LAYOUT: Shape =
    record!(libc::linger { onoff: l_onoff as Shape::Flag, linger: l_linger as INT });

impl Key {
    pub(crate) const RECEIVE_BUFFER: Key = key(SOCKET, libc::SO_RCVBUF);
}

/// The option that `inet` has this name for.
pub(in crate::sys) fn option(name: &str) -> Key {
    match name {
        "reuseaddr" => key(SOCKET, libc::SO_REUSEADDR),
        "reuseport" => key(SOCKET, libc::SO_REUSEPORT),
        "keepalive" => key(SOCKET, libc::SO_KEEPALIVE),
        "dontroute" => key(SOCKET, libc::SO_DONTROUTE),
        "broadcast" => key(SOCKET, libc::SO_BROADCAST),
        "sndbuf" => key(SOCKET, libc::SO_SNDBUF),
        "recbuf" => Key::RECEIVE_BUFFER,
        "tos" => key(IP, libc::IP_TOS),
        "ttl" => key(IP, libc::IP_TTL),
        "multicast_loop" => key(IP, libc::IP_MULTICAST_LOOP),
        "multicast_ttl" => key(IP, libc::IP_MULTICAST_TTL),
        "ipv6_v6only" => key(IPV6, libc::IPV6_V6ONLY),
        "tclass" => key(IPV6, libc::IPV6_TCLASS),
        "nodelay" => key(TCP, libc::TCP_NODELAY),
        "keepcnt" => key(TCP, libc::TCP_KEEPCNT),
        "keepintvl" => key(TCP, libc::TCP_KEEPINTVL),
        "keepidle" => key(TCP, libc::TCP_KEEPALIVE),
        _ => Key::ABSENT,
    }
}

impl Socket {
    /// The bytes that have come, and wait to be read.
    pub(in crate::sys) fn unread(&self) -> io::Result<i32> {
        let mut count: libc::c_int = 0;
        // SAFETY: this request writes one integer.
        counted(unsafe { libc::ioctl(self.0.number(), libc::FIONREAD, &mut count) })?;
        Ok(count)
    }
}

fn adopt(socket: socket2::Socket) -> io::Result<Descriptor> {
    socket.set_nonblocking(true).map(|()| Descriptor::new(socket))
}

pub(in crate::sys) fn open(
    domain: Domain,
    ty: Type,
    protocol: Option<Protocol>,
) -> io::Result<Descriptor> {
    adopt(socket2::Socket::new(domain, ty, protocol)?)
}

pub(in crate::sys) fn accept(listener: &Descriptor) -> io::Result<Descriptor> {
    adopt(listener.socket().accept()?.0)
}

/// Makes a call on a socket. An event follows by itself if that would block.
pub(in crate::sys) fn watching<T>(
    _: &Descriptor,
    call: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    call()
}

pub(in crate::sys) fn local_name(address: &SockAddr) -> Vec<u8> {
    // The system pads the name with zeros.
    let path = address.as_pathname().map_or(&[][..], |path| path.as_os_str().as_bytes());
    path.split(|&byte| byte == 0).next().unwrap_or_default().to_vec()
}
