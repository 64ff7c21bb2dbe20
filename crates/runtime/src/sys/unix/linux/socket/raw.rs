//! Sockets of any domain, type and protocol, whose addresses are the system's own bytes.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use socket2::{Domain, Protocol, Type};

use super::layout::ADDRESS_SIZES;
use crate::sys::descriptor::Descriptor;
use crate::sys::errno::{attempt, counted};
use crate::sys::signals;
use crate::sys::socket::Socket;
use crate::sys::socket::catalogue::{self, Entry};
use crate::sys::socket::options::Key;
use crate::sys::socket::raw::Kind;
use crate::sys::unix::linux::large_files;

const NAME_SIZE: usize = libc::IFNAMSIZ;

/// The name of an interface, and one fact about it.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct Inquiry {
    name: [u8; NAME_SIZE],
    pub(crate) fact: [u8; size_of::<libc::ifreq>() - NAME_SIZE],
}

impl Inquiry {
    /// A name that is too long is cut, as is a fact.
    pub(crate) fn new(name: &[u8], fact: &[u8]) -> Inquiry {
        let mut inquiry = Inquiry { name: [0; _], fact: [0; _] };
        for (room, bytes) in [(&mut inquiry.name[..NAME_SIZE - 1], name), (&mut inquiry.fact, fact)]
        {
            let size = room.len().min(bytes.len());
            room[..size].copy_from_slice(&bytes[..size]);
        }
        inquiry
    }

    pub(crate) fn name(&self) -> &[u8] {
        self.name.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Where a request about the socket itself leaves its result.
    pub(crate) fn start(&self) -> &[u8] {
        &self.name
    }
}

impl Socket {
    /// Opens a socket, in the network namespace of a file if one is given.
    pub(crate) fn of_kind(kind: Kind, namespace: Option<&Path>) -> io::Result<Socket> {
        let open = || {
            let (ty, protocol) = (Type::from(kind.ty).nonblocking(), Protocol::from(kind.protocol));
            let socket = socket2::Socket::new(Domain::from(kind.domain), ty, Some(protocol))?;
            Ok(Socket(Descriptor::new(socket)))
        };
        let Some(namespace) = namespace else { return open() };
        let (own, other) = (File::open("/proc/thread-self/ns/net")?, File::open(namespace)?);
        // SAFETY: the call checks its descriptor, and moves only this thread.
        let enter =
            |file: &File| counted(unsafe { libc::setns(file.as_raw_fd(), libc::CLONE_NEWNET) });
        // A thread that could not come back must not leave.
        enter(&own)?;
        enter(&other)?;
        let socket = open();
        enter(&own)?;
        socket
    }

    /// One that was left to the system has been chosen by now.
    pub(crate) fn protocol(&self) -> io::Result<i32> {
        self.number(Key { level: libc::SOL_SOCKET, number: libc::SO_PROTOCOL })
    }

    pub(crate) fn kind(&self) -> io::Result<Kind> {
        let fact = |number| self.number(Key { level: libc::SOL_SOCKET, number });
        let (domain, ty) = (fact(libc::SO_DOMAIN)?, fact(libc::SO_TYPE)?);
        Ok(Kind { domain, ty, protocol: self.protocol()? })
    }

    pub(crate) fn bind_raw(&self, address: &[u8]) -> io::Result<()> {
        let (start, size) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
        // SAFETY: the address has that size.
        counted(unsafe { libc::bind(self.0.number(), start, size) }).map(drop)
    }

    /// Starts to connect, and tells whether that is done already.
    pub(crate) fn connect_raw(&self, address: &[u8]) -> io::Result<bool> {
        let (start, size) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
        // SAFETY: the address has that size.
        match counted(unsafe { libc::connect(self.0.number(), start, size) }) {
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Its own address, or that of its peer.
    pub(crate) fn raw_address(&self, of_peer: bool) -> io::Result<Vec<u8>> {
        let call = if of_peer { libc::getpeername } else { libc::getsockname };
        let mut address = vec![0u8; ADDRESS_SIZES[1]];
        let mut size = address.len() as libc::socklen_t;
        // SAFETY: there is room for that size.
        counted(unsafe { call(self.0.number(), address.as_mut_ptr().cast(), &raw mut size) })?;
        address.truncate(size as usize);
        Ok(address)
    }

    /// Sends up to `most` bytes of a file, and gives their number, or nothing if there is no room.
    pub(crate) fn send_file(
        &self,
        file: &Descriptor,
        mut at: i64,
        most: usize,
    ) -> io::Result<Option<usize>> {
        // SAFETY: the call changes only the offset.
        let mut send =
            || unsafe { large_files::sendfile(self.0.number(), file.number(), &raw mut at, most) };
        // This call has no flag against SIGPIPE, which the host of a library may not ignore.
        signals::block_broken_pipes();
        attempt(|| counted(send()))
    }

    /// Makes any request of the catalogue but `gifconf`.
    pub(crate) fn inquire(&self, name: &str, mut inquiry: Inquiry) -> io::Result<Inquiry> {
        let is_flat = |request: &&Entry| request.number != libc::SIOCGIFCONF as i32;
        let request =
            catalogue::request(name).filter(is_flat).ok_or(io::ErrorKind::InvalidInput)?;
        // SAFETY: each of those requests reads and writes at most an `ifreq`, and follows no pointer.
        counted(unsafe { libc::ioctl(self.0.number(), request.number as _, &raw mut inquiry) })?;
        Ok(inquiry)
    }

    /// Each IPv4 address, with the name of its interface.
    pub(crate) fn configuration(&self) -> io::Result<Vec<Inquiry>> {
        const FIRST_GUESS: usize = 32;
        let mut entries = vec![Inquiry::new(&[], &[]); FIRST_GUESS];
        loop {
            let ifc_ifcu = libc::__c_anonymous_ifc_ifcu { ifcu_buf: entries.as_mut_ptr().cast() };
            let mut list = libc::ifconf { ifc_len: size_of_val(&entries[..]) as _, ifc_ifcu };
            // SAFETY: the list describes the entries, with their true size.
            counted(unsafe {
                libc::ioctl(self.0.number(), libc::SIOCGIFCONF as _, &raw mut list)
            })?;
            let count = list.ifc_len as usize / size_of::<Inquiry>();
            if count < entries.len() {
                entries.truncate(count);
                return Ok(entries);
            }
            entries.resize(count * 2, Inquiry::new(&[], &[]));
        }
    }
}
