//! Winsock.
//!
//! Its poll reports each kind of event once, and must then be armed again. To make edges of that,
//! whatever tells a caller that the socket is exhausted arms it: a call that would block, and a
//! read that gives less than it was asked for.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, IoSlice};
use std::mem::offset_of;
use std::os::windows::io::{AsRawSocket, BorrowedSocket, FromRawSocket, IntoRawSocket};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use mio::net::TcpStream;
use mio::{Registry, Token};
use socket2::{Domain, MaybeUninitSlice, Protocol, SockAddr, Type};
use windows_sys::Win32::Networking::WinSock as system;

use self::system::{
    IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP, SOL_SOCKET as SOCKET,
};
use super::descriptor::{Descriptor, misuse};
use crate::sys::descriptor::Writable;
use crate::sys::errno::{attempt, counted};
use crate::sys::files::{errno, invalid};
use crate::sys::lock;
use crate::sys::poller::INTEREST;
use crate::sys::socket::Socket;
use crate::sys::socket::layout::{Field, Shape, Width, record};
use crate::sys::socket::options::{Key, Linger, key};

/// The constants that other systems have too, under their usual names.
pub(in crate::sys) mod constants {
    pub(in crate::sys) use super::system::{
        AF_INET, AF_INET6, AF_UNIX, AI_CANONNAME, FIONREAD, IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP,
        IP_HDRINCL, IP_MULTICAST_IF, IP_MULTICAST_LOOP, IP_MULTICAST_TTL, IP_TOS, IP_TTL,
        IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, IPPROTO_UDP, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_IF,
        IPV6_MULTICAST_LOOP, IPV6_UNICAST_HOPS, IPV6_V6ONLY, MSG_DONTROUTE, MSG_OOB, MSG_PEEK,
        MSG_TRUNC, NI_DGRAM, NI_NAMEREQD, NI_NOFQDN, NI_NUMERICHOST, NI_NUMERICSERV, SO_ACCEPTCONN,
        SO_BROADCAST, SO_DEBUG, SO_DONTROUTE, SO_KEEPALIVE, SO_LINGER, SO_OOBINLINE, SO_RCVBUF,
        SO_REUSEADDR, SO_SNDBUF, SO_TYPE, SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET,
        SOCK_STREAM, SOL_SOCKET, TCP_KEEPCNT, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_MAXSEG, TCP_NODELAY,
        WSA_NOT_ENOUGH_MEMORY as EAI_MEMORY, WSAEAFNOSUPPORT as EAI_FAMILY,
        WSAEINVAL as EAI_BADFLAGS, WSAESOCKTNOSUPPORT as EAI_SOCKTYPE,
        WSAHOST_NOT_FOUND as EAI_NONAME, WSANO_DATA as EAI_NODATA, WSANO_RECOVERY as EAI_FAIL,
        WSATRY_AGAIN as EAI_AGAIN, WSATYPE_NOT_FOUND as EAI_SERVICE,
    };
}

/// The level of `reuseaddr` and `reuseport`. `SO_REUSEADDR` lets a socket take over a port that is in
/// use, so, as in OTP, it is set only if both are.
const REUSE: i32 = -2;
const LINGER: Key = key(SOCKET, system::SO_LINGER);

pub(crate) static LINGER_LAYOUT: Shape = record!(system::LINGER {
    onoff: l_onoff as Shape::Named(Width::Short, &[("false", 0), ("true", 1)]),
    linger: l_linger as Shape::Integer(Width::Short),
});

/// The sockets that are watched, by their numbers.
static WATCHED: Mutex<BTreeMap<i32, Weak<Shared>>> = Mutex::new(BTreeMap::new());

/// A socket, which all its duplicates share, since a write to any must arm the one poll.
pub(crate) struct Shared {
    pub(super) socket: socket2::Socket,
    /// The poller's view of it, whatever its kind. It does not own the socket.
    source: OnceLock<TcpStream>,
    /// The options at the level [`REUSE`].
    reuse: [AtomicBool; 2],
}

impl Shared {
    pub(super) fn number(&self) -> i32 {
        self.socket.as_raw_socket() as i32
    }

    pub(super) fn watch(self: &Arc<Self>, registry: &Registry, token: usize) -> io::Result<()> {
        if self.source.get().is_some() {
            self.arm();
            return Ok(());
        }
        // SAFETY: the socket is open, and `release` takes it back before the stream could close it.
        let mut source = unsafe { TcpStream::from_raw_socket(self.socket.as_raw_socket()) };
        if let Err(error) = registry.register(&mut source, Token(token), INTEREST) {
            release(source);
            return Err(error);
        }
        self.source.set(source).unwrap_or_else(release);
        lock(&WATCHED).insert(self.number(), Arc::downgrade(self));
        Ok(())
    }

    pub(super) fn arm(&self) {
        _ = self.watching(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
    }

    /// Makes a call, and arms the poll if that would block.
    fn watching<T>(&self, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match self.source.get() {
            Some(source) => source.try_io(call),
            None => call(),
        }
    }

    pub(super) fn read(&self, parts: &mut [MaybeUninitSlice<'_>]) -> io::Result<Option<usize>> {
        let room: usize = parts.iter().map(|part| part.len()).sum();
        let read = attempt(|| self.watching(|| self.socket.recv_vectored(parts))).map_err(loss)?;
        let count = read.map(|(count, _)| count);
        if count.is_some_and(|count| (1..room).contains(&count)) {
            self.arm();
        }
        Ok(count)
    }

    pub(super) fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        attempt(|| self.watching(|| self.socket.send_vectored(parts))).map_err(loss)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(source) = self.source.take() {
            lock(&WATCHED).remove(&self.number());
            release(source);
        }
    }
}

pub(super) fn release(source: TcpStream) {
    _ = source.into_raw_socket();
}

/// Windows calls a connection aborted once a write has met the peer's reset.
fn loss(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::ConnectionAborted { errno(system::WSAECONNRESET) } else { error }
}

fn adopt(socket: socket2::Socket) -> io::Result<Descriptor> {
    socket.set_nonblocking(true)?;
    let (source, reuse) = Default::default();
    Ok(Descriptor::Socket(Arc::new(Shared { socket, source, reuse })))
}

pub(in crate::sys) fn open(
    domain: Domain,
    ty: Type,
    protocol: Option<Protocol>,
) -> io::Result<Descriptor> {
    if domain == Domain::UNIX {
        return Err(errno(system::WSAEAFNOSUPPORT));
    }
    adopt(socket2::Socket::new(domain, ty, protocol)?)
}

pub(in crate::sys) fn accept(listener: &Descriptor) -> io::Result<Descriptor> {
    let (socket, _) = watching(listener, || listener.socket().accept()).map_err(|error| {
        // That is how a client that has given up shows here.
        if error.kind() == ErrorKind::ConnectionReset {
            errno(system::WSAECONNABORTED)
        } else {
            error
        }
    })?;
    adopt(socket)
}

pub(in crate::sys) fn duplicate(number: i32) -> io::Result<Descriptor> {
    let known = lock(&WATCHED).get(&number).cloned();
    if let Some(shared) = known.and_then(|shared| shared.upgrade()) {
        return Ok(Descriptor::Socket(shared));
    }
    let number = u32::try_from(number).map_err(|_| misuse())?;
    // SAFETY: the system checks the number, and the socket is only copied.
    let borrowed = unsafe { BorrowedSocket::borrow_raw(number.into()) };
    adopt(borrowed.try_clone_to_owned()?.into())
}

/// Makes a call on a socket, and sees that an event follows if that would block.
pub(in crate::sys) fn watching<T>(
    file: &Descriptor,
    call: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    file.shared().watching(call)
}

pub(in crate::sys) fn local_name(_: &SockAddr) -> Vec<u8> {
    Vec::new()
}

pub(in crate::sys) fn local_address(_: &[u8]) -> io::Result<SockAddr> {
    Err(errno(system::WSAEAFNOSUPPORT))
}

/// The option that `inet` has this name for.
pub(in crate::sys) fn option(name: &str) -> Key {
    match name {
        "reuseaddr" => key(REUSE, 0),
        "reuseport" => key(REUSE, 1),
        "keepalive" => key(SOCKET, system::SO_KEEPALIVE),
        "dontroute" => key(SOCKET, system::SO_DONTROUTE),
        "broadcast" => key(SOCKET, system::SO_BROADCAST),
        "sndbuf" => key(SOCKET, system::SO_SNDBUF),
        "recbuf" => Key::RECEIVE_BUFFER,
        "tos" => key(IP, system::IP_TOS),
        "ttl" => key(IP, system::IP_TTL),
        "multicast_loop" => key(IP, system::IP_MULTICAST_LOOP),
        "multicast_ttl" => key(IP, system::IP_MULTICAST_TTL),
        "ipv6_v6only" => key(IPV6, system::IPV6_V6ONLY),
        "nodelay" => key(TCP, system::TCP_NODELAY),
        "keepcnt" => key(TCP, system::TCP_KEEPCNT),
        "keepintvl" => key(TCP, system::TCP_KEEPINTVL),
        "keepidle" => key(TCP, system::TCP_KEEPIDLE),
        _ => Key::ABSENT,
    }
}

impl Key {
    pub(crate) const RECEIVE_BUFFER: Key = key(SOCKET, system::SO_RCVBUF);
}

impl Socket {
    /// How connecting has ended, if it has. A socket has a peer here from the start of it.
    pub(crate) fn connection_result(&self) -> Option<io::Result<()>> {
        match self.inner().take_error().unwrap_or_else(Some) {
            Some(error) => Some(Err(error)),
            None => self.inner().peer_addr().ok().map(|_| Ok(())),
        }
    }

    /// Whether a write would not block, if only because connecting has failed.
    pub(crate) fn is_writable(&self) -> bool {
        let mut writable = system::FD_SET { fd_count: 1, ..Default::default() };
        writable.fd_array[0] = self.inner().as_raw_socket() as usize;
        let (mut failed, at_once) = (writable, system::TIMEVAL::default());
        // SAFETY: each set has the one socket that it counts.
        unsafe {
            system::select(0, std::ptr::null_mut(), &mut writable, &mut failed, &at_once) != 0
        }
    }

    /// The bytes that have come, and wait to be read.
    pub(in crate::sys) fn unread(&self) -> io::Result<i32> {
        let (socket, mut count) = (self.inner().as_raw_socket() as usize, 0);
        // SAFETY: this request writes one integer.
        counted(unsafe { system::ioctlsocket(socket, system::FIONREAD, &mut count) })?;
        Ok(count as i32)
    }

    fn reuse(&self, key: Key) -> io::Result<&AtomicBool> {
        self.0.shared().reuse.get(key.number as usize).ok_or_else(invalid)
    }

    pub(crate) fn set_raw(&self, key: Key, value: &[u8]) -> io::Result<()> {
        if key.level == REUSE {
            self.reuse(key)?.store(value.iter().any(|&byte| byte != 0), Relaxed);
            let has_both = self.0.shared().reuse.iter().all(|flag| flag.load(Relaxed));
            return self.inner().set_reuse_address(has_both);
        }
        let (socket, size) = (self.inner().as_raw_socket() as usize, value.len() as i32);
        // SAFETY: the value has that size.
        counted(unsafe { system::setsockopt(socket, key.level, key.number, value.as_ptr(), size) })
            .map(drop)
    }

    /// Gives the size of the value.
    pub(crate) fn raw(&self, key: Key, room: &mut [u8]) -> io::Result<usize> {
        if key.level == REUSE {
            *room.first_mut().ok_or_else(invalid)? = self.reuse(key)?.load(Relaxed).into();
            return Ok(1);
        }
        let (socket, mut size) = (self.inner().as_raw_socket() as usize, room.len() as i32);
        // SAFETY: there is room for that size.
        counted(unsafe {
            system::getsockopt(socket, key.level, key.number, room.as_mut_ptr(), &mut size)
        })?;
        Ok(room.len().min(size as usize))
    }

    pub(crate) fn set_linger(&self, linger: Linger) -> io::Result<()> {
        let seconds = linger.seconds.try_into().map_err(|_| invalid())?;
        self.set_raw(LINGER, [linger.is_on.into(), seconds].map(u16::to_ne_bytes).as_flattened())
    }

    pub(crate) fn linger(&self) -> io::Result<Linger> {
        let mut fields = [[0; size_of::<u16>()]; 2];
        self.raw(LINGER, fields.as_flattened_mut())?;
        let [is_on, seconds] = fields.map(u16::from_ne_bytes);
        Ok(Linger { is_on: is_on != 0, seconds: seconds.into() })
    }
}

impl Writable for Socket {
    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<Option<usize>> {
        self.0.write(parts)
    }
}
