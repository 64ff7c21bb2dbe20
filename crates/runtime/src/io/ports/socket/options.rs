//! The options of a socket: those that the driver keeps, and those that the system does.

use std::ffi::c_int;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::os::fd::AsRawFd;

use super::receive::Active;
use super::{Socket, address};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::packets::PacketType;
use crate::io::ports::buffers::counted;
use crate::io::ports::{Port, Reason};

/// The most that `recbuf` makes the buffer of a datagram socket grow to.
const DATAGRAM_BUFFER: usize = 1 << 16;
/// The most bytes in the value of a `raw` option.
const LONGEST_VALUE: usize = 1 << 16;

/// What an accepted socket inherits.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) is_binary: bool,
    pub(super) delivers_as_port: bool,
    pub(super) packet: PacketType,
    pub(super) packet_size: usize,
    pub(super) line_delimiter: u8,
    pub(super) header: usize,
    pub(super) buffer: usize,
    /// Until it is, `buffer` follows `recbuf`.
    is_buffer_chosen: bool,
    pub(super) read_ahead: bool,
    pub(super) exit_on_close: bool,
    pub(super) show_econnreset: bool,
    pub(super) high_watermark: usize,
    pub(super) low_watermark: usize,
    /// In milliseconds.
    pub(super) send_timeout: Option<u32>,
    pub(super) send_timeout_close: bool,
    /// In seconds.
    pub(super) linger: Option<c_int>,
    /// The options without effect, which are only read back.
    inert_flags: [bool; 4],
    inert_sizes: [usize; 3],
}

impl Default for Options {
    fn default() -> Options {
        Options {
            is_binary: false,
            delivers_as_port: false,
            packet: PacketType::Raw,
            packet_size: 0,
            line_delimiter: b'\n',
            header: 0,
            buffer: 9216,
            is_buffer_chosen: false,
            read_ahead: true,
            exit_on_close: true,
            show_econnreset: false,
            high_watermark: 8192,
            low_watermark: 4096,
            send_timeout: None,
            send_timeout_close: false,
            linger: None,
            inert_flags: [false; 4],
            inert_sizes: [8192, 4096, 5],
        }
    }
}

type Field<T> = fn(&mut Options) -> &mut T;
/// The level and the number of one of the system's options.
type Key = (c_int, c_int);

/// The options that are all read and written alike.
enum Plain {
    Flag(Field<bool>),
    Size(Field<usize>),
    SystemFlag(Key),
    SystemNumber(Key),
}

fn plain(name: &str) -> Option<Plain> {
    use Plain::{Flag, Size, SystemFlag, SystemNumber};
    use libc::{IPPROTO_IP as IP, IPPROTO_IPV6 as IPV6, IPPROTO_TCP as TCP, SOL_SOCKET as SOCKET};
    Some(match name {
        "read_ahead" => Flag(|it| &mut it.read_ahead),
        "exit_on_close" => Flag(|it| &mut it.exit_on_close),
        "show_econnreset" => Flag(|it| &mut it.show_econnreset),
        "send_timeout_close" => Flag(|it| &mut it.send_timeout_close),
        "delay_send" => Flag(|it| &mut it.inert_flags[0]),
        "non_block_send" => Flag(|it| &mut it.inert_flags[1]),
        "exclusiveaddruse" => Flag(|it| &mut it.inert_flags[2]),
        "debug" => Flag(|it| &mut it.inert_flags[3]),
        "packet_size" => Size(|it| &mut it.packet_size),
        "header" => Size(|it| &mut it.header),
        "buffer" => Size(|it| &mut it.buffer),
        "high_watermark" => Size(|it| &mut it.high_watermark),
        "low_watermark" => Size(|it| &mut it.low_watermark),
        "high_msgq_watermark" => Size(|it| &mut it.inert_sizes[0]),
        "low_msgq_watermark" => Size(|it| &mut it.inert_sizes[1]),
        "read_packets" => Size(|it| &mut it.inert_sizes[2]),
        "reuseaddr" => SystemFlag((SOCKET, libc::SO_REUSEADDR)),
        "reuseport" | "reuseport_lb" => SystemFlag((SOCKET, libc::SO_REUSEPORT)),
        "keepalive" => SystemFlag((SOCKET, libc::SO_KEEPALIVE)),
        "dontroute" => SystemFlag((SOCKET, libc::SO_DONTROUTE)),
        "broadcast" => SystemFlag((SOCKET, libc::SO_BROADCAST)),
        "sndbuf" => SystemNumber((SOCKET, libc::SO_SNDBUF)),
        "recbuf" => SystemNumber((SOCKET, libc::SO_RCVBUF)),
        "tos" => SystemNumber((IP, libc::IP_TOS)),
        "ttl" => SystemNumber((IP, libc::IP_TTL)),
        "recvtos" => SystemFlag((IP, libc::IP_RECVTOS)),
        "recvttl" => SystemFlag((IP, libc::IP_RECVTTL)),
        "multicast_ttl" => SystemNumber((IP, libc::IP_MULTICAST_TTL)),
        "multicast_loop" => SystemFlag((IP, libc::IP_MULTICAST_LOOP)),
        "tclass" => SystemNumber((IPV6, libc::IPV6_TCLASS)),
        "recvtclass" => SystemFlag((IPV6, libc::IPV6_RECVTCLASS)),
        "ipv6_v6only" => SystemFlag((IPV6, libc::IPV6_V6ONLY)),
        "nodelay" => SystemFlag((TCP, libc::TCP_NODELAY)),
        "keepcnt" => SystemNumber((TCP, libc::TCP_KEEPCNT)),
        "keepintvl" => SystemNumber((TCP, libc::TCP_KEEPINTVL)),
        #[cfg(target_os = "linux")]
        "keepidle" => SystemNumber((TCP, libc::TCP_KEEPIDLE)),
        #[cfg(target_os = "linux")]
        "user_timeout" => SystemNumber((TCP, libc::TCP_USER_TIMEOUT)),
        #[cfg(target_os = "linux")]
        "nopush" => SystemFlag((TCP, libc::TCP_CORK)),
        #[cfg(target_os = "linux")]
        "priority" => SystemNumber((SOCKET, libc::SO_PRIORITY)),
        _ => return None,
    })
}

/// A change to a socket, whose value has been checked.
type Change = Box<dyn FnOnce(&mut Socket, &Port) -> Result<(), Reason>>;

fn own(change: impl FnOnce(&mut Socket) + 'static) -> Change {
    Box::new(|socket, _| {
        change(socket);
        Ok(())
    })
}

fn system(change: impl FnOnce(&socket2::Socket) -> io::Result<()> + 'static) -> Change {
    Box::new(|socket, _| change(socket.file.as_ref().ok_or(atom!(einval))?).map_err(reason))
}

/// One that the protocol lacks is passed over, as `nodelay` is on a local socket.
fn system_number(key: Key, value: c_int) -> Change {
    system(move |file| match set_raw(file, key, &value.to_ne_bytes()) {
        Err(it) if matches!(it.raw_os_error(), Some(libc::ENOPROTOOPT | libc::EOPNOTSUPP)) => {
            Ok(())
        }
        other => other,
    })
}

/// The change that an option stands for, if it is one.
pub(crate) fn parse(option: Term<'_>) -> Option<Change> {
    let (name, value) = match (option.atom_name(), option.as_tuple()) {
        (Some("binary" | "list"), _) => ("mode", option),
        (_, Some(&[name, value])) => (name.atom_name()?, value),
        (_, Some([name, rest @ ..])) if *name == atom!(raw) => return parse_raw(rest),
        _ => return None,
    };
    let choice = |no, yes| [no, yes].iter().position(|&it| Some(it) == value.atom_name());
    Some(match name {
        "active" => {
            let active = match value.atom_name() {
                Some("false") => Active::No,
                Some("once") => Active::Once,
                Some("true") => Active::Always,
                _ => Active::Counted(value.as_int()?),
            };
            Box::new(move |socket, port| socket.set_active(port, active))
        }
        "mode" => assign(|it| &mut it.is_binary, choice("list", "binary")? == 1),
        "deliver" => assign(|it| &mut it.delivers_as_port, choice("term", "port")? == 1),
        "line_delimiter" => assign(|it| &mut it.line_delimiter, value.as_int()?),
        "send_timeout" if value == atom!(infinity) => assign(|it| &mut it.send_timeout, None),
        "send_timeout" => assign(|it| &mut it.send_timeout, Some(value.as_int()?)),
        "packet" => {
            let packet = PacketType::of(if value == atom!(ssl) { atom!(ssl_tls) } else { value })?;
            own(move |socket| (socket.options.packet, socket.is_in_http_headers) = (packet, false))
        }
        "buffer" => {
            let size = value.as_int::<c_int>()?.max(1) as usize;
            own(move |it| (it.options.buffer, it.options.is_buffer_chosen) = (size, true))
        }
        "recbuf" => {
            let size: c_int = value.as_int()?;
            Box::new(move |socket, port| {
                let most = if socket.is_stream { usize::MAX } else { DATAGRAM_BUFFER };
                let options = &mut socket.options;
                if !options.is_buffer_chosen {
                    options.buffer = options.buffer.max((size.max(0) as usize).min(most));
                }
                system_number((libc::SOL_SOCKET, libc::SO_RCVBUF), size)(socket, port)
            })
        }
        "linger" => {
            let [is_on, time] = value.as_array()?;
            let (is_on, time): (_, c_int) = (is_on.as_bool()?, time.as_int()?);
            let value = [c_int::from(is_on).to_ne_bytes(), time.to_ne_bytes()].concat();
            Box::new(move |socket, port| {
                socket.options.linger = is_on.then_some(time);
                system(move |file| set_raw(file, LINGER, &value))(socket, port)
            })
        }
        "raw" => parse_raw(value.as_tuple()?)?,
        "multicast_if" => match value.as_int() {
            Some(index) => system(move |file| file.set_multicast_if_v6(index)),
            None => {
                let interface = ipv4(value)?;
                system(move |file| file.set_multicast_if_v4(&interface))
            }
        },
        "add_membership" | "drop_membership" => membership(value, name == "add_membership")?,
        #[cfg(target_os = "linux")]
        "bind_to_device" => {
            let device = value.as_bytes()?.into_owned();
            system(move |file| file.bind_device(Some(&device)))
        }
        _ => match plain(name)? {
            Plain::Flag(field) => assign(field, value.as_bool()?),
            Plain::Size(field) => assign(field, value.as_int::<u32>()? as usize),
            Plain::SystemFlag(key) => system_number(key, value.as_bool()?.into()),
            Plain::SystemNumber(key) => system_number(key, value.as_int()?),
        },
    })
}

const LINGER: Key = (libc::SOL_SOCKET, libc::SO_LINGER);

fn assign<T: 'static>(field: Field<T>, value: T) -> Change {
    own(move |socket| *field(&mut socket.options) = value)
}

fn parse_raw(parts: &[Term<'_>]) -> Option<Change> {
    let [level, number, value] = parts else { return None };
    let (key, value) = ((level.as_int()?, number.as_int()?), value.as_bytes()?.into_owned());
    Some(system(move |file| set_raw(file, key, &value)))
}

fn ipv4(term: Term<'_>) -> Option<Ipv4Addr> {
    match address::parse_ip(term) {
        Some(IpAddr::V4(ip)) => Some(ip),
        _ => (term == atom!(any)).then_some(Ipv4Addr::UNSPECIFIED),
    }
}

fn membership(value: Term<'_>, joins: bool) -> Option<Change> {
    let (&[group, interface], index) = value.as_tuple()?.split_first_chunk()?;
    Some(match address::parse_ip(group)? {
        IpAddr::V4(group) => {
            let interface = match index.first().map_or(Some(0), |it| it.as_int())? {
                0 => socket2::InterfaceIndexOrAddress::Address(ipv4(interface)?),
                index => socket2::InterfaceIndexOrAddress::Index(index),
            };
            system(move |file| match joins {
                true => file.join_multicast_v4_n(&group, &interface),
                false => file.leave_multicast_v4_n(&group, &interface),
            })
        }
        IpAddr::V6(group) => {
            let index = interface.as_int()?;
            system(move |file| match joins {
                true => file.join_multicast_v6(&group, index),
                false => file.leave_multicast_v6(&group, index),
            })
        }
    })
}

impl Socket {
    /// Sets none of `options` unless all are well formed.
    pub(crate) fn set_options(&mut self, port: &mut Port, options: Term<'_>) -> Result<(), Reason> {
        let mut items = options.items();
        let changes: Option<smallvec::SmallVec<[_; 4]>> = items.by_ref().map(parse).collect();
        let changes = changes.filter(|_| items.end().is_ok()).ok_or(atom!(einval))?;
        let result = changes.into_iter().try_for_each(|change| change(self, port));
        self.deliver(port);
        result
    }

    /// `{Name, Value}`, or nothing for an option that this kind of socket lacks.
    pub(crate) fn option<'a>(
        &mut self,
        heap: &'a Heap,
        name: Term<'a>,
    ) -> Result<Option<Term<'a>>, Reason> {
        let file = self.file.as_ref().ok_or(atom!(einval));
        let numbers = |key| -> Result<Option<[c_int; 2]>, Reason> {
            let mut bytes = [[0; size_of::<c_int>()]; 2];
            let size = get_raw(file?, key, bytes.as_flattened_mut());
            Ok(size.ok().map(|_| bytes.map(c_int::from_ne_bytes)))
        };
        if let Some([raw, level, number, room]) = name.as_array().filter(|it| it[0] == atom!(raw)) {
            let key = level.as_int().zip(number.as_int()).ok_or(atom!(einval))?;
            let zeros = room.as_int().filter(|&size| size <= LONGEST_VALUE).map(|it| vec![0; it]);
            let mut bytes = zeros.or(room.as_bytes().map(Vec::from)).ok_or(atom!(einval))?;
            let size = get_raw(file?, key, &mut bytes).ok();
            return Ok(size.map(|it| heap.tuple(&[raw, level, number, heap.binary(&bytes[..it])])));
        }
        let options = &mut self.options;
        let value = match name.atom_name().ok_or(atom!(einval))? {
            "send_timeout" | "send_timeout_close" | "high_watermark" | "low_watermark"
            | "delay_send" | "show_econnreset" | "read_ahead"
                if !self.is_stream =>
            {
                None
            }
            "read_packets" if self.is_stream => None,
            "netns" | "pktoptions" => None,
            "active" => Some(match self.active {
                Active::No => atom!(false),
                Active::Once => atom!(once),
                Active::Always => atom!(true),
                Active::Counted(left) => heap.int(left),
            }),
            "mode" => Some(if options.is_binary { atom!(binary) } else { atom!(list) }),
            "deliver" => Some(if options.delivers_as_port { atom!(port) } else { atom!(term) }),
            "packet" => Some(packet_name(options.packet)),
            "send_timeout" => Some(options.send_timeout.map_or(atom!(infinity), |it| heap.int(it))),
            "linger" => numbers(LINGER)?
                .map(|[is_on, time]| heap.tuple(&[Term::bool(is_on != 0), heap.int(time)])),
            "multicast_if" => {
                file?.multicast_if_v4().ok().map(|it| address::ip_term(heap, it.into()))
            }
            #[cfg(target_os = "linux")]
            "bind_to_device" => file?.device().ok().map(|it| heap.binary(&it.unwrap_or_default())),
            other => match plain(other).ok_or(atom!(einval))? {
                Plain::Flag(field) => Some(Term::bool(*field(options))),
                Plain::Size(field) => Some(heap.int(*field(options))),
                Plain::SystemFlag(key) => numbers(key)?.map(|[value, _]| Term::bool(value != 0)),
                Plain::SystemNumber(key) => numbers(key)?.map(|[value, _]| heap.int(value)),
            },
        };
        Ok(value.map(|value| heap.tuple(&[name, value])))
    }
}

fn packet_name(packet: PacketType) -> Term<'static> {
    match packet {
        PacketType::Raw => Term::small(0),
        PacketType::Counted(header) => Term::small(header as isize),
        PacketType::Line => atom!(line),
        PacketType::Asn1 => atom!(asn1),
        PacketType::SunRm => atom!(sunrm),
        PacketType::Cdr => atom!(cdr),
        PacketType::FastCgi => atom!(fcgi),
        PacketType::Tpkt => atom!(tpkt),
        PacketType::Tls => atom!(ssl),
        PacketType::Http { header: false, binary: false } => atom!(http),
        PacketType::Http { header: false, binary: true } => atom!(http_bin),
        PacketType::Http { header: true, binary: false } => atom!(httph),
        PacketType::Http { header: true, binary: true } => atom!(httph_bin),
    }
}

fn set_raw(file: &socket2::Socket, (level, number): Key, value: &[u8]) -> io::Result<()> {
    let (start, size) = (value.as_ptr().cast(), value.len() as libc::socklen_t);
    // SAFETY: the value has that size.
    counted(unsafe { libc::setsockopt(file.as_raw_fd(), level, number, start, size) }).map(drop)
}

/// Gives the size of the value.
fn get_raw(file: &socket2::Socket, (level, number): Key, room: &mut [u8]) -> io::Result<usize> {
    let (start, mut size) = (room.as_mut_ptr().cast(), room.len() as libc::socklen_t);
    // SAFETY: there is room for that size.
    counted(unsafe { libc::getsockopt(file.as_raw_fd(), level, number, start, &raw mut size) })?;
    Ok(room.len().min(size as usize))
}
