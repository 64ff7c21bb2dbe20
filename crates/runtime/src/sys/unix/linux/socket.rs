//! What Linux has for sockets beyond other systems.

pub(in crate::sys) mod batch;
pub(in crate::sys) mod catalogue;
pub(crate) mod control;
pub(in crate::sys) mod layout;
pub(super) mod message;
pub(in crate::sys) mod raw;

use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;

use libc::{IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP, SOL_SOCKET as SOCKET};
use socket2::{Domain, Protocol, SockAddr, Type};

use crate::sys::descriptor::Descriptor;
use crate::sys::errno::attempt;
use crate::sys::socket::options::{Key, key};
use crate::sys::socket::{Address, Datagram, Family, Socket};

/// The flags of a send. The host of a library may not ignore SIGPIPE.
pub(in crate::sys::unix) const SENDING: libc::c_int = libc::MSG_NOSIGNAL;
pub(in crate::sys::unix) const LINGER: Key = key(SOCKET, libc::SO_LINGER);
pub(super) const DESCRIPTORS: Key = key(SOCKET, libc::SCM_RIGHTS);

/// The name and the key of each kind of ancillary data.
const ANCILLARY: [(&str, Key); 3] =
    [("tos", Key::TOS), ("ttl", Key::TTL), ("tclass", Key::TRAFFIC_CLASS)];

impl Key {
    pub(crate) const PRIORITY: Key = key(SOCKET, libc::SO_PRIORITY);
    pub(crate) const RECEIVE_BUFFER: Key = key(SOCKET, libc::SO_RCVBUF);
    const TOS: Key = key(IP, libc::IP_TOS);
    const TTL: Key = key(IP, libc::IP_TTL);
    const TRAFFIC_CLASS: Key = key(IPV6, libc::IPV6_TCLASS);

    /// The option of this name that is on or off.
    pub(crate) fn of_flag(name: &str) -> Option<Key> {
        Some(match name {
            "reuseaddr" => key(SOCKET, libc::SO_REUSEADDR),
            "reuseport" | "reuseport_lb" => key(SOCKET, libc::SO_REUSEPORT),
            "keepalive" => key(SOCKET, libc::SO_KEEPALIVE),
            "dontroute" => key(SOCKET, libc::SO_DONTROUTE),
            "broadcast" => key(SOCKET, libc::SO_BROADCAST),
            "recvtos" => key(IP, libc::IP_RECVTOS),
            "recvttl" => key(IP, libc::IP_RECVTTL),
            "multicast_loop" => key(IP, libc::IP_MULTICAST_LOOP),
            "recvtclass" => key(IPV6, libc::IPV6_RECVTCLASS),
            "ipv6_v6only" => key(IPV6, libc::IPV6_V6ONLY),
            "nodelay" => key(TCP, libc::TCP_NODELAY),
            "nopush" => key(TCP, libc::TCP_CORK),
            _ => return None,
        })
    }

    /// The option of this name that is a number.
    pub(crate) fn of_number(name: &str) -> Option<Key> {
        Some(match name {
            "sndbuf" => key(SOCKET, libc::SO_SNDBUF),
            "recbuf" => Key::RECEIVE_BUFFER,
            "priority" => Key::PRIORITY,
            "tos" => Key::TOS,
            "ttl" => Key::TTL,
            "multicast_ttl" => key(IP, libc::IP_MULTICAST_TTL),
            "tclass" => Key::TRAFFIC_CLASS,
            "keepcnt" => key(TCP, libc::TCP_KEEPCNT),
            "keepintvl" => key(TCP, libc::TCP_KEEPINTVL),
            "keepidle" => key(TCP, libc::TCP_KEEPIDLE),
            "user_timeout" => key(TCP, libc::TCP_USER_TIMEOUT),
            _ => return None,
        })
    }
}

pub(in crate::sys) fn open(
    domain: Domain,
    ty: Type,
    protocol: Option<Protocol>,
) -> io::Result<Descriptor> {
    socket2::Socket::new(domain, ty.nonblocking(), protocol).map(Descriptor::new)
}

pub(in crate::sys) fn accept(listener: &Descriptor) -> io::Result<Descriptor> {
    let (socket, _) = listener.socket().accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)?;
    Ok(Descriptor::new(socket))
}

pub(in crate::sys) fn local_name(address: &SockAddr) -> Vec<u8> {
    match (address.as_pathname(), address.as_abstract_namespace()) {
        (Some(path), _) => path.as_os_str().as_bytes().to_vec(),
        (_, Some(name)) => [&[0], name].concat(),
        _ => Vec::new(),
    }
}

impl Socket {
    pub(crate) fn multipath(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::STREAM, Some(Protocol::MPTCP))
    }

    /// The bytes that have been written, and that the far end has not acknowledged.
    pub(crate) fn unacknowledged(&self) -> usize {
        let mut count: libc::c_int = 0;
        // SAFETY: this request writes one integer, or nothing if it fails.
        unsafe { libc::ioctl(self.0.number(), libc::TIOCOUTQ, &mut count) };
        count.try_into().unwrap_or(0)
    }

    /// Linux derives the priority from a new type of service, which this undoes.
    pub(crate) fn set_keeping_priority(&self, key: Key, value: &[u8]) -> io::Result<()> {
        let priority = if key == Key::TOS { self.number(Key::PRIORITY).ok() } else { None };
        self.set_raw(key, value)?;
        priority.map_or(Ok(()), |priority| self.set_raw(Key::PRIORITY, &priority.to_ne_bytes()))
    }

    pub(crate) fn set_device(&self, name: &[u8]) -> io::Result<()> {
        self.inner().bind_device(Some(name))
    }

    /// The name of the interface that it is bound to, which is empty if there is none.
    pub(crate) fn device(&self) -> io::Result<Vec<u8>> {
        Ok(self.inner().device()?.unwrap_or_default())
    }

    /// The next datagram, cut to `most` bytes, if one has come.
    pub(crate) fn receive_datagram(&self, most: usize) -> io::Result<Option<Datagram>> {
        let Some(message) = attempt(|| message::receive(&self.0, most))? else { return Ok(None) };
        let named = |&(key, value): &(Key, i32)| {
            ANCILLARY.iter().find(|kind| kind.1 == key).map(|kind| (kind.0, value))
        };
        let ancillary = message.items.iter().filter_map(named).collect();
        Ok(Some(Datagram { from: Address::of(&message.from), bytes: message.bytes, ancillary }))
    }

    /// Of two items of `ancillary` data with one name, the later counts.
    pub(crate) fn send_datagram(
        &self,
        to: Option<&Address>,
        ancillary: &[(&str, i32)],
        bytes: &[u8],
    ) -> io::Result<()> {
        let mut items = Vec::new();
        for (name, value) in ancillary {
            let kind = ANCILLARY.iter().find(|kind| kind.0 == *name);
            let key = kind.ok_or(ErrorKind::InvalidInput)?.1;
            items.retain(|&(earlier, _)| earlier != key);
            items.push((key, std::slice::from_ref(value)));
        }
        let to = to.map(Address::to_system).transpose()?;
        message::send(&self.0, to.as_ref(), &items, bytes)
    }
}
