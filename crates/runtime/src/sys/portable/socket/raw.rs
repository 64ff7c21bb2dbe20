//! The sockets of the module `socket`, which are those of IP.

use std::io;
use std::path::Path;

use socket2::{Domain, Protocol, SockAddr, Type};

use super::layout::{decode, encode};
use crate::sys::descriptor::Descriptor;
use crate::sys::files::{invalid, unsupported};
use crate::sys::os::errno::CONNECTING;
use crate::sys::os::socket as os;
use crate::sys::socket::Socket;
use crate::sys::socket::raw::Kind;

/// The answer to a request. The catalogue has none about an interface.
pub(crate) struct Inquiry {
    start: [u8; size_of::<i32>()],
    pub(crate) fact: [u8; 0],
}

impl Inquiry {
    pub(crate) fn new(_: &[u8], _: &[u8]) -> Inquiry {
        Inquiry { start: [0; _], fact: [] }
    }

    pub(crate) fn name(&self) -> &[u8] {
        &[]
    }

    /// Where a request about the socket itself leaves its result.
    pub(crate) fn start(&self) -> &[u8] {
        &self.start
    }
}

pub(super) fn to_system(address: &[u8]) -> io::Result<SockAddr> {
    decode(address).map(SockAddr::from).ok_or_else(invalid)
}

/// There are no bytes for an address that is not one of IP.
pub(super) fn from_system(address: &SockAddr) -> Vec<u8> {
    address.as_socket().map(encode).unwrap_or_default()
}

impl Socket {
    pub(crate) fn of_kind(kind: Kind, namespace: Option<&Path>) -> io::Result<Socket> {
        let domain = Domain::from(kind.domain);
        if namespace.is_some() || ![Domain::IPV4, Domain::IPV6].contains(&domain) {
            return Err(unsupported());
        }
        os::open(domain, kind.ty.into(), Some(kind.protocol.into())).map(Socket)
    }

    /// The protocol that the system chooses for its type.
    pub(crate) fn protocol(&self) -> io::Result<i32> {
        Ok(match self.inner().r#type()? {
            Type::STREAM => Protocol::TCP.into(),
            Type::DGRAM => Protocol::UDP.into(),
            _ => 0,
        })
    }

    /// What it is, once it is bound.
    pub(crate) fn kind(&self) -> io::Result<Kind> {
        let (domain, ty) = (self.inner().local_addr()?.domain(), self.inner().r#type()?);
        Ok(Kind { domain: domain.into(), ty: ty.into(), protocol: self.protocol()? })
    }

    pub(crate) fn bind_raw(&self, address: &[u8]) -> io::Result<()> {
        self.inner().bind(&to_system(address)?)
    }

    /// Starts to connect, and tells whether that is done already.
    pub(crate) fn connect_raw(&self, address: &[u8]) -> io::Result<bool> {
        match self.inner().connect(&to_system(address)?) {
            Err(error) if error.raw_os_error() == Some(CONNECTING) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Its own address, or that of its peer.
    pub(crate) fn raw_address(&self, of_peer: bool) -> io::Result<Vec<u8>> {
        let address = if of_peer { self.inner().peer_addr() } else { self.inner().local_addr() };
        Ok(from_system(&address?))
    }

    pub(crate) fn send_file(&self, _: &Descriptor, _: i64, _: usize) -> io::Result<Option<usize>> {
        Err(unsupported())
    }

    /// Makes the one request of the catalogue.
    pub(crate) fn inquire(&self, _: &str, inquiry: Inquiry) -> io::Result<Inquiry> {
        Ok(Inquiry { start: self.unread()?.to_ne_bytes(), ..inquiry })
    }

    pub(crate) fn configuration(&self) -> io::Result<Vec<Inquiry>> {
        Err(unsupported())
    }
}
