//! Sockets, none of which blocks.

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "Linux has more"))]
pub(crate) mod batch;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "Linux has more"))]
pub(crate) mod catalogue;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "Linux has more"))]
pub(crate) mod layout;
pub(crate) mod options;
pub(crate) mod raw;

use std::io::{self, ErrorKind};
pub(crate) use std::net::Shutdown;
use std::net::SocketAddr;

use socket2::{Domain, Protocol, SockAddr, SockRef, Type};

use super::descriptor::Descriptor;
use super::errno::attempt;
pub(crate) use super::net::socket::control;
use super::os::errno::CONNECTING;
use super::os::socket as os;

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

pub(crate) struct Socket(pub(super) Descriptor);

impl Socket {
    pub(crate) fn stream(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::STREAM, None)
    }

    pub(crate) fn datagram(family: Family) -> io::Result<Socket> {
        Socket::open(family, Type::DGRAM, None)
    }

    pub(super) fn open(family: Family, ty: Type, protocol: Option<Protocol>) -> io::Result<Socket> {
        let domain = match family {
            Family::Ipv4 => Domain::IPV4,
            Family::Ipv6 => Domain::IPV6,
            Family::Local => Domain::UNIX,
        };
        os::open(domain, ty, protocol).map(Socket)
    }

    /// The socket that is open under this number, which stays open when the result is dropped.
    pub(crate) fn duplicate(number: i32) -> io::Result<Socket> {
        let socket = Socket(os::duplicate(number)?);
        // This fails for a file that is no socket.
        socket.local_address()?;
        socket.0.set_nonblocking()?;
        Ok(socket)
    }

    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    pub(super) fn inner(&self) -> SockRef<'_> {
        self.0.socket()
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
            match attempt(|| os::accept(&self.0)) {
                // The client has given up, and the next one may be waiting.
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                accepted => return Ok(accepted?.map(Socket)),
            }
        }
    }

    /// Starts to connect. [`Socket::connection_result`] tells how that ends.
    pub(crate) fn connect(&self, address: &Address) -> io::Result<()> {
        match self.inner().connect(&address.to_system()?) {
            Err(error) if error.raw_os_error() == Some(CONNECTING) => Ok(()),
            result => result,
        }
    }

    /// Takes the error that connecting has left, if any.
    pub(crate) fn take_error(&self) -> io::Result<()> {
        self.inner().take_error()?.map_or(Ok(()), Err)
    }

    pub(crate) fn local_address(&self) -> io::Result<Address> {
        Ok(Address::of(&self.inner().local_addr()?))
    }

    pub(crate) fn peer_address(&self) -> io::Result<Address> {
        Ok(Address::of(&self.inner().peer_addr()?))
    }

    pub(crate) fn shut_down(&self, how: Shutdown) -> io::Result<()> {
        self.inner().shutdown(how)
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

    pub(super) fn of(address: &SockAddr) -> Address {
        if let Some(address) = address.as_socket() {
            return Address::Ip(address);
        }
        Address::Local(os::local_name(address))
    }

    pub(super) fn to_system(&self) -> io::Result<SockAddr> {
        match self {
            Address::Ip(address) => Ok(SockAddr::from(*address)),
            Address::Local(path) => os::local_address(path),
        }
    }
}
