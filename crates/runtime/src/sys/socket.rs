//! Sockets, none of which blocks.

pub(crate) mod batch;
pub(crate) mod catalogue;
pub(crate) mod control;
pub(crate) mod layout;
pub(super) mod message;
pub(crate) mod options;
pub(crate) mod raw;

use std::ffi::OsStr;
use std::io::{self, ErrorKind, IoSlice};
pub(crate) use std::net::Shutdown;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;

use socket2::{Domain, Protocol, SockAddr, SockRef, Type};

use self::options::Key;
use super::descriptor::{Descriptor, Writable};
use super::errno::attempt;

/// The name and the key of each kind of ancillary data.
const ANCILLARY: [(&str, Key); 3] =
    [("tos", Key::TOS), ("ttl", Key::TTL), ("tclass", Key::TRAFFIC_CLASS)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Ipv4,
    Ipv6,
    Local,
}

pub(crate) enum Address {
    Ip(SocketAddr),
    /// A path, which starts with a zero if it is abstract, and is empty if there is none.
    Local(Vec<u8>),
}

pub(crate) struct Datagram {
    pub(crate) from: Address,
    pub(crate) bytes: Vec<u8>,
    /// The name and the value of each item.
    pub(crate) ancillary: Vec<(&'static str, i32)>,
}

pub(crate) struct Socket(Descriptor);

impl Socket {
    pub(crate) fn stream(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::STREAM, None)
    }

    pub(crate) fn multipath(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::STREAM, Some(Protocol::MPTCP))
    }

    pub(crate) fn datagram(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::DGRAM, None)
    }

    fn open(family: Family, ty: Type, protocol: Option<Protocol>) -> io::Result<Socket> {
        let domain = match family {
            Family::Ipv4 => Domain::IPV4,
            Family::Ipv6 => Domain::IPV6,
            Family::Local => Domain::UNIX,
        };
        Ok(Socket(Descriptor::new(socket2::Socket::new(domain, ty.nonblocking(), protocol)?)))
    }

    /// The socket that is open under this number, which stays open when the result is dropped.
    pub(crate) fn duplicate(number: i32) -> io::Result<Socket> {
        let socket = Socket(Descriptor::duplicate(number)?);
        // This fails for a file that is no socket.
        socket.local_address()?;
        socket.0.set_nonblocking()?;
        Ok(socket)
    }

    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    fn inner(&self) -> SockRef<'_> {
        SockRef::from(&self.0.0)
    }

    pub(crate) fn bind(&self, address: &Address) -> io::Result<()> {
        self.inner().bind(&address.to_system()?)
    }

    pub(crate) fn listen(&self, backlog: i32) -> io::Result<()> {
        self.inner().listen(backlog)
    }

    /// The next connection, if one is waiting.
    pub(crate) fn accept(&self) -> io::Result<Option<Socket>> {
        loop {
            match attempt(|| self.inner().accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)) {
                // The client has given up, and the next one may be waiting.
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                accepted => return Ok(accepted?.map(|(file, _)| Socket(Descriptor::new(file)))),
            }
        }
    }

    /// Starts to connect. [`Socket::connection_result`] tells how that ends.
    pub(crate) fn connect(&self, address: &Address) -> io::Result<()> {
        match self.inner().connect(&address.to_system()?) {
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(()),
            result => result,
        }
    }

    /// How connecting has ended, if it has.
    pub(crate) fn connection_result(&self) -> Option<io::Result<()>> {
        if self.inner().peer_addr().is_ok() {
            return Some(Ok(()));
        }
        self.inner().take_error().unwrap_or_else(Some).map(Err)
    }

    pub(crate) fn local_address(&self) -> io::Result<Address> {
        Ok(Address::of(&self.inner().local_addr()?))
    }

    pub(crate) fn peer_address(&self) -> io::Result<Address> {
        Ok(Address::of(&self.inner().peer_addr()?))
    }

    /// The bytes that have been written, and that the far end has not acknowledged.
    pub(crate) fn unacknowledged(&self) -> usize {
        let mut count: libc::c_int = 0;
        // SAFETY: this request writes one integer, or nothing if it fails.
        unsafe { libc::ioctl(self.0.number(), libc::TIOCOUTQ, &mut count) };
        count.try_into().unwrap_or(0)
    }

    pub(crate) fn shut_down(&self, how: Shutdown) -> io::Result<()> {
        self.inner().shutdown(how)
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

impl Writable for Socket {
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        // The host of a library may not ignore SIGPIPE.
        attempt(|| match parts {
            [only] => self.inner().send_with_flags(only, libc::MSG_NOSIGNAL),
            _ => self.inner().send_vectored_with_flags(parts, libc::MSG_NOSIGNAL),
        })
    }
}

impl Address {
    pub(crate) fn family(&self) -> Family {
        match self {
            Address::Ip(SocketAddr::V4(_)) => Family::Ipv4,
            Address::Ip(SocketAddr::V6(_)) => Family::Ipv6,
            Address::Local(_) => Family::Local,
        }
    }

    fn of(address: &SockAddr) -> Address {
        if let Some(address) = address.as_socket() {
            return Address::Ip(address);
        }
        Address::Local(match (address.as_pathname(), address.as_abstract_namespace()) {
            (Some(path), _) => path.as_os_str().as_bytes().to_vec(),
            (_, Some(name)) => [&[0], name].concat(),
            _ => Vec::new(),
        })
    }

    fn to_system(&self) -> io::Result<SockAddr> {
        match self {
            Address::Ip(address) => Ok(SockAddr::from(*address)),
            Address::Local(path) => SockAddr::unix(OsStr::from_bytes(path)),
        }
    }
}
