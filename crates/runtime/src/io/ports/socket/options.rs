//! The options of a socket: those that the driver keeps, and those that the system does.

use core::net::{IpAddr, Ipv4Addr};
use std::io;

use super::receive::Active;
use super::{Socket, address};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::packets::PacketType;
use crate::io::ports::{Port, Reason};
use crate::sys::socket::Socket as File;
use crate::sys::socket::options::{Key, Linger, Membership};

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
    pub(super) linger: Option<i32>,
    /// What the system has, if it has been set.
    pub(super) priority: Option<i32>,
    /// The options that only tune OTP's driver, and so change no result. They are read back.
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
            priority: None,
            inert_flags: [false; 4],
            inert_sizes: [8192, 4096, 5],
        }
    }
}

type Field<T> = fn(&mut Options) -> &mut T;

const HIGH: Field<usize> = |options| &mut options.high_watermark;
const LOW: Field<usize> = |options| &mut options.low_watermark;
const HIGH_MSGQ: Field<usize> = |options| &mut options.inert_sizes[0];
const LOW_MSGQ: Field<usize> = |options| &mut options.inert_sizes[1];

/// The options that are all read and written alike.
enum Plain {
    Flag(Field<bool>),
    Size(Field<usize>),
    SystemFlag(Key),
    SystemNumber(Key),
}

fn plain(name: &str) -> Option<Plain> {
    use Plain::{Flag, Size, SystemFlag, SystemNumber};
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
        "high_watermark" => Size(HIGH),
        "low_watermark" => Size(LOW),
        "high_msgq_watermark" => Size(HIGH_MSGQ),
        "low_msgq_watermark" => Size(LOW_MSGQ),
        "read_packets" => Size(|it| &mut it.inert_sizes[2]),
        _ => Key::of_flag(name).map(SystemFlag).or(Key::of_number(name).map(SystemNumber))?,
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

fn system(change: impl FnOnce(&File) -> io::Result<()> + 'static) -> Change {
    Box::new(|socket, _| change(socket.file.as_ref().ok_or(atom!(einval))?).map_err(reason))
}

fn system_number(key: Key, value: i32) -> Change {
    system(move |file| file.set_number(key, value))
}

/// Sets one of two limits, and moves the other if it would be on the wrong side.
fn watermark(own_field: Field<usize>, other: Field<usize>, is_high: bool, size: u32) -> Change {
    own(move |socket| {
        let size = size as usize;
        *own_field(&mut socket.options) = size;
        let other = other(&mut socket.options);
        *other = if is_high { size.min(*other) } else { size.max(*other) };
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
            let size = value.as_int::<i32>()?.max(1) as usize;
            own(move |it| (it.options.buffer, it.options.is_buffer_chosen) = (size, true))
        }
        "recbuf" => {
            let size: i32 = value.as_int()?;
            Box::new(move |socket, port| {
                let most = if socket.is_stream { usize::MAX } else { DATAGRAM_BUFFER };
                let options = &mut socket.options;
                if !options.is_buffer_chosen {
                    options.buffer = options.buffer.max((size.max(0) as usize).min(most));
                }
                system_number(Key::RECEIVE_BUFFER, size)(socket, port)
            })
        }
        "high_watermark" => watermark(HIGH, LOW, true, value.as_int()?),
        "low_watermark" => watermark(LOW, HIGH, false, value.as_int()?),
        "high_msgq_watermark" => watermark(HIGH_MSGQ, LOW_MSGQ, true, value.as_int()?),
        "low_msgq_watermark" => watermark(LOW_MSGQ, HIGH_MSGQ, false, value.as_int()?),
        "priority" => {
            let priority = value.as_int()?;
            Box::new(move |socket, port| {
                system_number(Key::PRIORITY, priority)(socket, port)?;
                socket.options.priority = Some(priority);
                Ok(())
            })
        }
        "linger" => {
            let [is_on, seconds] = value.as_array()?;
            let linger = Linger { is_on: is_on.as_bool()?, seconds: seconds.as_int()? };
            Box::new(move |socket, port| {
                socket.options.linger = linger.is_on.then_some(linger.seconds);
                system(move |file| file.set_linger(linger))(socket, port)
            })
        }
        "raw" => parse_raw(value.as_tuple()?)?,
        "multicast_if" => match value.as_int() {
            Some(index) => system(move |file| file.set_multicast_index(index)),
            None => {
                let interface = ipv4(value)?;
                system(move |file| file.set_multicast_address(interface))
            }
        },
        "add_membership" => {
            let membership = membership(value)?;
            system(move |file| file.join(membership))
        }
        "drop_membership" => {
            let membership = membership(value)?;
            system(move |file| file.leave(membership))
        }
        "bind_to_device" => {
            let device = value.as_bytes()?.into_owned();
            system(move |file| file.set_device(&device))
        }
        _ => match plain(name)? {
            Plain::Flag(field) => assign(field, value.as_bool()?),
            Plain::Size(field) => assign(field, value.as_int::<u32>()? as usize),
            Plain::SystemFlag(key) => system_number(key, value.as_bool()?.into()),
            Plain::SystemNumber(key) => system_number(key, value.as_int()?),
        },
    })
}

fn assign<T: 'static>(field: Field<T>, value: T) -> Change {
    own(move |socket| *field(&mut socket.options) = value)
}

fn parse_raw(parts: &[Term<'_>]) -> Option<Change> {
    let [level, number, value] = parts else { return None };
    let (key, value) = (raw_key(*level, *number)?, value.as_bytes()?.into_owned());
    Some(system(move |file| file.set_raw(key, &value)))
}

fn raw_key(level: Term<'_>, number: Term<'_>) -> Option<Key> {
    Some(Key { level: level.as_int()?, number: number.as_int()? })
}

fn ipv4(term: Term<'_>) -> Option<Ipv4Addr> {
    match address::parse_ip(term) {
        Some(IpAddr::V4(ip)) => Some(ip),
        _ => (term == atom!(any)).then_some(Ipv4Addr::UNSPECIFIED),
    }
}

fn membership(value: Term<'_>) -> Option<Membership> {
    let (&[group, interface], index) = value.as_tuple()?.split_first_chunk()?;
    Some(match address::parse_ip(group)? {
        IpAddr::V4(group) => {
            let index = index.first().map_or(Some(0), |index| index.as_int())?;
            let address = if index == 0 { ipv4(interface)? } else { Ipv4Addr::UNSPECIFIED };
            Membership::V4 { group, index, address }
        }
        IpAddr::V6(group) => Membership::V6 { group, index: interface.as_int()? },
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
        if let Some([raw, level, number, room]) = name.as_array().filter(|it| it[0] == atom!(raw)) {
            let key = raw_key(level, number).ok_or(atom!(einval))?;
            let zeros = room.as_int().filter(|&size| size <= LONGEST_VALUE).map(|it| vec![0; it]);
            let mut bytes = zeros.or(room.as_bytes().map(Vec::from)).ok_or(atom!(einval))?;
            let size = file?.raw(key, &mut bytes).ok();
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
            "linger" => file?.linger().ok().map(|Linger { is_on, seconds }| {
                heap.tuple(&[Term::bool(is_on), heap.int(seconds)])
            }),
            "multicast_if" => {
                file?.multicast_address().ok().map(|ip| address::ip_term(heap, ip.into()))
            }
            "bind_to_device" => file?.device().ok().map(|name| heap.binary(&name)),
            other => match plain(other).ok_or(atom!(einval))? {
                Plain::Flag(field) => Some(Term::bool(*field(options))),
                Plain::Size(field) => Some(heap.int(*field(options))),
                Plain::SystemFlag(key) => {
                    file?.number(key).ok().map(|value| Term::bool(value != 0))
                }
                Plain::SystemNumber(key) => file?.number(key).ok().map(|value| heap.int(value)),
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
