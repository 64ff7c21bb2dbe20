//! Cutting a stream of bytes into packets.

mod http;

use std::ops::Range;

use crate::heap::Heap;
use crate::heap::term::Term;

/// How the end of a packet is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PacketType {
    Raw,
    /// After a big-endian length of so many bytes.
    Counted(usize),
    Line,
    Asn1,
    SunRm,
    Cdr,
    FastCgi,
    Tpkt,
    Tls,
    /// A header, or else a request or a response line, with strings as binaries or as lists.
    Http {
        header: bool,
        binary: bool,
    },
}

/// The options of `erlang:decode_packet/3`. A limit of 0 is none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) packet_size: usize,
    pub(crate) line_length: usize,
    pub(crate) line_delimiter: u8,
}

impl Limits {
    pub(crate) const NONE: Limits =
        Limits { packet_size: 0, line_length: 0, line_delimiter: b'\n' };
}

/// Why the bytes so far hold no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoPacket {
    /// With the size of the whole packet, if that is known.
    More(Option<usize>),
    Invalid,
}

const MORE: NoPacket = NoPacket::More(None);

impl PacketType {
    pub(crate) fn of(term: Term<'_>) -> Option<PacketType> {
        Some(match (term.as_small(), term.atom_name()) {
            (Some(0), _) | (_, Some("raw")) => PacketType::Raw,
            (Some(size @ (1 | 2 | 4)), _) => PacketType::Counted(size as usize),
            (_, Some("line")) => PacketType::Line,
            (_, Some("asn1")) => PacketType::Asn1,
            (_, Some("sunrm")) => PacketType::SunRm,
            (_, Some("cdr")) => PacketType::Cdr,
            (_, Some("fcgi")) => PacketType::FastCgi,
            (_, Some("tpkt")) => PacketType::Tpkt,
            (_, Some("ssl_tls")) => PacketType::Tls,
            (_, Some(name @ ("http" | "httph" | "http_bin" | "httph_bin"))) => PacketType::Http {
                header: name.starts_with("httph"),
                binary: name.ends_with("bin"),
            },
            _ => return None,
        })
    }

    /// The size of the packet that `bytes` start with, its header included.
    pub(crate) fn size(self, bytes: &[u8], limits: Limits) -> Result<usize, NoPacket> {
        let head = |size: usize| bytes.get(..size).ok_or(MORE);
        let less = |length: u64, header: u64| length.checked_sub(header).ok_or(NoPacket::Invalid);
        let (header, body) = match self {
            PacketType::Raw => return head(1).map(|_| bytes.len()),
            PacketType::Line => return line_size(bytes, limits),
            PacketType::Http { header, .. } => return http::size(bytes, header, limits),
            PacketType::Counted(size) => (size, big_endian(head(size)?)),
            PacketType::Asn1 => asn1_sizes(bytes)?,
            PacketType::SunRm => (4, big_endian(head(4)?) & 0x7fff_ffff),
            PacketType::Cdr => match *head(12)? {
                [b'G', b'I', b'O', b'P', _, _, flags, _, a, b, c, d] => {
                    (12, big_endian(&if flags & 1 == 1 { [d, c, b, a] } else { [a, b, c, d] }))
                }
                _ => return Err(NoPacket::Invalid),
            },
            PacketType::FastCgi => match *head(8)? {
                [1, _, _, _, a, b, padding, _] => (8, big_endian(&[a, b]) + u64::from(padding)),
                _ => return Err(NoPacket::Invalid),
            },
            PacketType::Tpkt => match *head(4)? {
                [3, _, a, b] => (4, less(big_endian(&[a, b]), 4)?),
                _ => return Err(NoPacket::Invalid),
            },
            PacketType::Tls => match *head(5)? {
                [a @ 0x80..=0xff, b, 1, _, _] => (5, less(big_endian(&[a & 0x7f, b]), 3)?),
                ref header => (5, big_endian(&header[3..])),
            },
        };
        let size = i32::try_from(header as u64 + body).map_err(|_| NoPacket::Invalid)? as usize;
        if exceeds(body as usize, limits.packet_size) {
            return Err(NoPacket::Invalid);
        }
        if size <= bytes.len() { Ok(size) } else { Err(NoPacket::More(Some(size))) }
    }

    /// The term for a whole packet. `part` makes a binary of some of its bytes.
    pub(crate) fn term<'a>(
        self,
        p: &'a Heap,
        packet: &[u8],
        part: impl FnOnce(Range<usize>) -> Term<'a>,
    ) -> Term<'a> {
        let tls = |ty: u8, major: u8, minor: u8, body| {
            let version = p.tuple(&[p.int(major), p.int(minor)]);
            p.tuple(&[atom!(ssl_tls), Term::NIL, p.int(ty), version, body])
        };
        match (self, packet) {
            (PacketType::Counted(header), _) => part(header..packet.len()),
            (PacketType::FastCgi, _) => part(0..packet.len() - usize::from(packet[6])),
            (PacketType::Http { header, binary }, _) => http::term(p, packet, header, binary),
            // A hello of SSL 2 is given as the handshake record that later versions have.
            (PacketType::Tls, &[0x80..=0xff, _, 1, major, minor, ..]) => {
                let header = (1 << 24 | (packet.len() as u32 - 3)).to_be_bytes();
                tls(22, major, minor, p.binary(&[&header, &packet[3..]].concat()))
            }
            (PacketType::Tls, &[ty, major, minor, ..]) => {
                tls(ty, major, minor, part(5..packet.len()))
            }
            _ => part(0..packet.len()),
        }
    }
}

fn exceeds(size: usize, limit: usize) -> bool {
    limit != 0 && size > limit
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |high, &low| high << 8 | u64::from(low))
}

fn line_size(bytes: &[u8], limits: Limits) -> Result<usize, NoPacket> {
    let end = memchr::memchr(limits.line_delimiter, bytes).map(|at| at + 1);
    let size = end.unwrap_or(bytes.len());
    if exceeds(size, limits.packet_size) {
        return Err(NoPacket::Invalid);
    }
    if exceeds(size + 1, limits.line_length) { Ok(limits.line_length) } else { end.ok_or(MORE) }
}

/// The sizes of the header and of the contents.
fn asn1_sizes(bytes: &[u8]) -> Result<(usize, u64), NoPacket> {
    let tag = match bytes.first().ok_or(MORE)? & 0x1f {
        0x1f => 2 + bytes[1..].iter().take_while(|&&byte| byte >= 0x80).count(),
        _ => 1,
    };
    match *bytes.get(tag).ok_or(MORE)? {
        short @ ..0x80 => Ok((tag + 1, short.into())),
        long => match bytes[tag + 1..].get(..usize::from(long & 0x7f)).ok_or(MORE)? {
            length if length.len() <= 4 => Ok((tag + 1 + length.len(), big_endian(length))),
            _ => Err(NoPacket::Invalid),
        },
    }
}
