//! Between terms and the system's structs, as their [`Shape`] says.
//!
//! Every open program carries this, so its helpers are kept out of line.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::io;

use super::addresses;
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::data;
use crate::io::ports::socket::address::{ip_term, parse_ip};
use crate::sys::socket::catalogue::{self, Access, SOCKET_LEVEL};
use crate::sys::socket::control;
use crate::sys::socket::layout::{self, INT, Names, Shape, Width};
use crate::sys::socket::options::Key;

// The parts of IPv4's type of service, as RFC 1349 and RFC 2474 divide it.
const SERVICES: Names = &[("lowdelay", 16), ("throughput", 8), ("reliability", 4), ("mincost", 2)];
const SERVICE_MASK: i64 = 0x1e;
const PRECEDENCES: &str =
    "routine priority immediate flash flashoverride critical_ecp internetcontrol netcontrol";
#[rustfmt::skip]
const CODE_POINTS: Names = &[
    ("cs0", 0), ("le", 1), ("cs1", 8), ("af11", 10), ("af12", 12), ("af13", 14), ("cs2", 16),
    ("af21", 18), ("af22", 20), ("af23", 22), ("cs3", 24), ("af31", 26), ("af32", 28), ("af33", 30),
    ("cs4", 32), ("af41", 34), ("af42", 36), ("af43", 38), ("cs5", 40), ("voice_admit", 44),
    ("nqb", 45), ("ef", 46), ("cs6", 48), ("cs7", 56),
];

/// The types of ICMP's messages, and the codes of `dest_unreach`, from RFC 792 and RFC 4443.
#[rustfmt::skip]
const ICMP: [Names; 2] = [
    &[("dest_unreach", 3), ("time_exceeded", 11)],
    &[("net_unreach", 0), ("host_unreach", 1), ("port_unreach", 3), ("frag_needed", 4),
      ("net_unknown", 6), ("host_unknown", 7)],
];
#[rustfmt::skip]
const ICMP6: [Names; 2] = [
    &[("dest_unreach", 1), ("pkt_toobig", 2), ("time_exceeded", 3)],
    &[("noroute", 0), ("adm_prohibited", 1), ("not_neighbour", 2), ("addr_unreach", 3),
      ("port_unreach", 4), ("policy_fail", 5), ("reject_route", 6)],
];

/// A map in the making, whose keys are atoms.
pub(in crate::natives::io) struct Record<'a> {
    heap: &'a Heap,
    pairs: Vec<(Term<'a>, Term<'a>)>,
}

impl<'a> Record<'a> {
    pub(in crate::natives::io) fn new(heap: &'a Heap) -> Record<'a> {
        Record { heap, pairs: Vec::new() }
    }

    /// Of two values for one key, the later counts.
    #[inline(never)]
    pub(in crate::natives::io) fn set(&mut self, key: &'static str, value: Term<'a>) {
        self.pairs.push((name(key), value));
    }

    /// Adds the fields of a struct.
    pub(super) fn read(&mut self, shape: &Shape, bytes: &[u8]) -> Option<()> {
        let Shape::Record(_, fields) = shape else { return None };
        for field in *fields {
            self.set(field.name, decode(self.heap, field.shape, bytes.get(field.offset..)?)?);
        }
        Some(())
    }

    #[inline(never)]
    pub(in crate::natives::io) fn finish(self) -> Term<'a> {
        self.heap.map(self.pairs)
    }
}

#[inline(never)]
pub(in crate::natives::io) fn name(name: &'static str) -> Term<'static> {
    Atom::known(name).term()
}

#[inline(never)]
pub(in crate::natives::io) fn integer(heap: &Heap, value: i64) -> Term<'_> {
    heap.int(value)
}

#[inline(never)]
pub(in crate::natives::io) fn list<'a>(
    heap: &'a Heap,
    items: &mut dyn Iterator<Item = Term<'a>>,
) -> Term<'a> {
    heap.list(items)
}

/// The value for an atom in a map.
#[inline(never)]
pub(in crate::natives::io) fn field<'a>(map: Term<'a>, key: &'static str) -> Option<Term<'a>> {
    map.as_map()?.get(name(key))
}

/// The bytes of a string of Latin-1.
pub(in crate::natives::io) fn text(string: Term<'_>) -> Option<Vec<u8>> {
    string.to_vec().ok()?.iter().map(|character| character.as_int()).collect()
}

/// The name of a number, or else the number.
#[inline(never)]
pub(in crate::natives::io) fn name_of(heap: &Heap, names: Names, number: i64) -> Term<'_> {
    let row = names.iter().find(|row| i64::from(row.1) == number);
    row.map_or_else(|| integer(heap, number), |row| name(row.0))
}

/// The number that has a name, or that is given as it is.
#[inline(never)]
pub(in crate::natives::io) fn number_named(names: Names, term: Term<'_>) -> Option<i32> {
    let Some(name) = term.atom_name() else { return term.as_int() };
    Some(names.iter().find(|row| row.0 == name)?.1)
}

pub(in crate::natives::io) fn flag_names(heap: &Heap, names: Names, bits: i32) -> Term<'_> {
    list(heap, &mut names.iter().filter(|row| bits & row.1 != 0).map(|row| name(row.0)))
}

pub(super) fn level_number(level: Term<'_>) -> Option<i32> {
    number_named(&[("socket", SOCKET_LEVEL)], level)
}

/// The most bytes of a shape, if that is fixed.
pub(super) fn size(shape: &Shape) -> Option<usize> {
    match *shape {
        Shape::Flag | Shape::Hops | Shape::ServiceType => Some(Width::Int.size()),
        Shape::Integer(width) | Shape::Named(width, _) => Some(width.size()),
        Shape::Bits(_) => Some(Width::Short.size()),
        Shape::Ipv4 => Some(size_of::<Ipv4Addr>()),
        Shape::Text(size) | Shape::Record(size, _) => Some(size),
        Shape::Linger => size(&layout::LINGER),
        _ => None,
    }
}

/// The term for what `bytes` start with.
pub(super) fn decode<'a>(heap: &'a Heap, shape: &Shape, bytes: &[u8]) -> Option<Term<'a>> {
    let mut record = Record::new(heap);
    match *shape {
        Shape::Flag => return Some(Term::bool(Width::Int.read(bytes)? != 0)),
        Shape::Integer(width) => return Some(integer(heap, width.read(bytes)?)),
        Shape::Hops => return decode(heap, &INT, bytes),
        Shape::Named(width, names) => return Some(name_of(heap, names, width.read(bytes)?)),
        Shape::Bits(names) => {
            return Some(flag_names(heap, names, Width::Short.read(bytes)? as i32));
        }
        Shape::Ipv4 => return Some(ip_term(heap, IpAddr::from(*bytes.first_chunk::<4>()?))),
        Shape::Ipv6 => return Some(ip_term(heap, IpAddr::from(*bytes.first_chunk::<16>()?))),
        Shape::Address => return Some(addresses::decode(heap, bytes)),
        Shape::Text(_) => return Some(data(heap, bytes, false)),
        Shape::Items => return Some(decode_items(heap, bytes)),
        Shape::SourceFilter | Shape::Opaque => return None,
        Shape::Record(..) => record.read(shape, bytes)?,
        Shape::Linger => record.read(&layout::LINGER, bytes)?,
        Shape::HardwareAddress => {
            record.set("family", name_of(heap, layout::HARDWARE, Width::Short.read(bytes)?));
            record.set("addr", heap.binary(bytes.get(layout::AFTER_FAMILY..)?));
        }
        Shape::ServiceType => {
            read_service_type(&mut record, Width::Int.read(bytes).or(Width::Byte.read(bytes))?)
        }
        Shape::Failure => read_failure(&mut record, bytes)?,
    }
    Some(record.finish())
}

fn read_service_type(record: &mut Record<'_>, byte: i64) {
    // OTP 29 names only the lowest precedence, and halves a service that has no name.
    let (heap, service) = (record.heap, byte & SERVICE_MASK);
    let mut parts = Record::new(heap);
    parts.set("precedence", name_of(heap, &[("routine", 0)], byte >> 5));
    let known = SERVICES.iter().find(|row| i64::from(row.1) == service);
    parts.set(
        "tos",
        known.map_or_else(|| name_of(heap, &[("default", 0)], service >> 1), |row| name(row.0)),
    );
    record.set("tos", parts.finish());
    record.set("dscp", name_of(heap, CODE_POINTS, byte >> 2));
    record.set("native", integer(heap, byte));
}

fn read_failure(record: &mut Record<'_>, bytes: &[u8]) -> Option<()> {
    let heap = record.heap;
    let raw = decode(heap, &layout::FAILURE, bytes)?;
    let number = |key| field(raw, key)?.as_int::<i64>();
    record.read(&layout::FAILURE, bytes)?;
    record.set("error", reason(io::Error::from_raw_os_error(number("error")? as i32)));
    record.set("offender", addresses::decode(heap, bytes.get(size(&layout::FAILURE)?..)?));
    let [types, codes] = match field(raw, "origin")?.atom_name() {
        Some("icmp") => ICMP,
        Some("icmp6") => ICMP6,
        _ => return Some(()),
    };
    let ty = name_of(heap, types, number("type")?);
    record.set("type", ty);
    if ty == name("dest_unreach") {
        record.set("code", name_of(heap, codes, number("code")?));
    }
    Some(())
}

pub(super) fn encode(shape: &Shape, term: Term<'_>) -> Option<Vec<u8>> {
    match *shape {
        Shape::Flag => Width::Int.write(term.as_bool()?.into()),
        Shape::Integer(width) => width.write(term.as_int()?),
        Shape::Named(width, names) => width.write(number_named(names, term)?.into()),
        Shape::Hops if term == atom!(default) => Width::Int.write(-1),
        Shape::Hops => Width::Int.write(term.as_int::<u8>()?.into()),
        Shape::ServiceType => Width::Int.write(service_type(term)?.into()),
        Shape::Ipv4 | Shape::Ipv6 => ip(term, matches!(shape, Shape::Ipv6)),
        Shape::Address => addresses::encode(term),
        Shape::Text(most) => text(term).filter(|text| text.len() <= most),
        Shape::Record(size, fields) => {
            let mut bytes = vec![0; size];
            for part in fields {
                let value = encode(part.shape, field(term, part.name)?)?;
                bytes[part.offset..][..value.len()].copy_from_slice(&value);
            }
            Some(bytes)
        }
        Shape::Linger if term == atom!(abort) => {
            let half = size(&layout::LINGER)? / 2;
            let width = if half == Width::Short.size() { Width::Short } else { Width::Int };
            Some([width.write(1)?, width.write(0)?].concat())
        }
        Shape::Linger => encode(&layout::LINGER, term),
        Shape::SourceFilter if term == name("null") => Some(Vec::new()),
        Shape::SourceFilter => {
            let (mut bytes, sources) =
                (encode(&layout::MEMBERSHIP, term)?, field(term, "slist")?.to_vec().ok()?);
            bytes.extend(encode(
                &Shape::Named(Width::Int, layout::FILTER_MODES),
                field(term, "mode")?,
            )?);
            bytes.extend(Width::Unsigned.write(sources.len() as i64)?);
            for source in sources {
                bytes.extend(ip(source, false)?);
            }
            Some(bytes)
        }
        // Any value can be given as a binary, or as an `int`.
        Shape::Opaque => match term.as_bytes() {
            Some(bytes) => Some(bytes.into_owned()),
            None => encode(&Shape::Flag, term).or_else(|| encode(&INT, term)),
        },
        Shape::Bits(_) | Shape::HardwareAddress | Shape::Failure | Shape::Items => None,
    }
}

fn ip(term: Term<'_>, is_ipv6: bool) -> Option<Vec<u8>> {
    let ip = match (term.atom_name(), is_ipv6) {
        (Some("any"), false) => Ipv4Addr::UNSPECIFIED.into(),
        (Some("loopback"), false) => Ipv4Addr::LOCALHOST.into(),
        (Some("broadcast"), false) => Ipv4Addr::BROADCAST.into(),
        (Some("any"), true) => Ipv6Addr::UNSPECIFIED.into(),
        (Some("loopback"), true) => Ipv6Addr::LOCALHOST.into(),
        _ => parse_ip(term).filter(|ip| ip.is_ipv6() == is_ipv6)?,
    };
    Some(match ip {
        IpAddr::V4(ip) => ip.octets().to_vec(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    })
}

fn service_type(term: Term<'_>) -> Option<i32> {
    if !term.is_map() {
        return number_named(SERVICES, term)
            .or_else(|| Some(number_named(CODE_POINTS, term)? << 2));
    }
    let (precedence, service) = (field(term, "precedence")?, field(term, "tos")?);
    let precedence = match precedence.atom_name() {
        // OTP 29 takes any of these names, and sets no bit for it.
        Some(given) => PRECEDENCES.split(' ').any(|name| name == given).then_some(0)?,
        None => precedence.as_int::<u8>()?,
    };
    let service = match service.as_int::<u8>() {
        Some(number) => i32::from(number) << 1,
        None if service == atom!(default) => 0,
        None => number_named(SERVICES, service)?,
    };
    Some(i32::from(precedence) << 5 | service & SERVICE_MASK as i32)
}

/// A map for each item of control data. It has a `value` if its kind is known.
pub(super) fn decode_items<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    let item = |(key, bytes): (Key, &[u8])| {
        let (mut record, kind) = (Record::new(heap), catalogue::item(key));
        record.set("level", name_of(heap, &[("socket", SOCKET_LEVEL)], key.level.into()));
        record.set(
            "type",
            kind.map_or_else(|| integer(heap, key.number.into()), |kind| name(kind.name)),
        );
        record.set("data", heap.binary(bytes));
        if let Some(value) = kind.and_then(|kind| decode(heap, kind.shape, bytes)) {
            record.set("value", value);
        }
        record.finish()
    };
    list(heap, &mut control::items(bytes).map(item))
}

pub(super) fn encode_items(items: Term<'_>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items.to_vec().ok()? {
        let (level, ty) = (level_number(field(item, "level")?)?, field(item, "type")?);
        let number = match ty.atom_name() {
            Some(name) => {
                catalogue::level(level)?.items.iter().find(|kind| kind.name == name)?.number
            }
            None => ty.as_int()?,
        };
        let key = Key { level, number };
        let payload = match field(item, "value") {
            Some(value) => encode(
                catalogue::item(key).filter(|kind| kind.access != Access::Get)?.shape,
                value,
            )?,
            None => encode(&Shape::Opaque, field(item, "data")?)?,
        };
        control::push(&mut bytes, key, &payload);
    }
    Some(bytes)
}
