//! Socket addresses of every family, between maps and the system's bytes.

use super::shapes::{self, Record, field, name_of, number_named};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::hosts::hardware_address_of;
use crate::sys::socket::layout::{ADDRESS_SIZES, AFTER_FAMILY, FAMILIES, LINK_LENGTH, Width};
use crate::sys::socket::layout::{IPV4_ADDRESS, IPV6_ADDRESS, LINK_ADDRESS, LOCAL_ADDRESS_SIZE};

/// No bytes are an address of the family `unspec`, which is what an unnamed sender has.
pub(in crate::natives::io) fn decode<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    let family = name_of(heap, FAMILIES, Width::Short.read(bytes).unwrap_or(0));
    let rest = bytes.get(AFTER_FAMILY..).unwrap_or_default();
    let mut record = Record::new(heap);
    record.set("family", family);
    let is_known = match family.atom_name() {
        Some("inet") => record.read(&IPV4_ADDRESS, bytes),
        Some("inet6") => record.read(&IPV6_ADDRESS, bytes),
        Some("local") => {
            // An abstract name starts with a zero, and any other ends with one.
            let is_abstract = rest.first() == Some(&0);
            let end = rest.iter().position(|&byte| byte == 0 && !is_abstract).unwrap_or(rest.len());
            record.set("path", heap.binary(&rest[..end]));
            Some(())
        }
        Some("packet") => hardware_address_of(bytes).and_then(|hardware| {
            record.set("addr", heap.binary(hardware));
            record.read(&LINK_ADDRESS, bytes)
        }),
        _ => None,
    };
    if is_known.is_none() {
        record.set("addr", heap.binary(rest));
    }
    record.finish()
}

pub(in crate::natives::io) fn encode(address: Term<'_>) -> Option<Vec<u8>> {
    let family = field(address, "family")?;
    let mut bytes = match family.atom_name() {
        Some("inet") => shapes::encode(&IPV4_ADDRESS, address)?,
        Some("inet6") => shapes::encode(&IPV6_ADDRESS, address)?,
        Some("local") => {
            let path = field(address, "path")?.as_bytes()?;
            let mut bytes = [&[0; AFTER_FAMILY], &path[..]].concat();
            if path.first().is_some_and(|&first| first != 0) {
                bytes.push(0);
            }
            (bytes.len() <= LOCAL_ADDRESS_SIZE).then_some(bytes)?
        }
        Some("packet") => {
            let (mut bytes, hardware) =
                (shapes::encode(&LINK_ADDRESS, address)?, field(address, "addr")?.as_bytes()?);
            bytes[LINK_LENGTH] = hardware.len().try_into().ok()?;
            bytes[LINK_LENGTH + 1..].get_mut(..hardware.len())?.copy_from_slice(&hardware);
            bytes
        }
        _ => {
            let [least, most] = ADDRESS_SIZES;
            let mut bytes = [&[0; AFTER_FAMILY], &field(address, "addr")?.as_bytes()?[..]].concat();
            bytes.resize(bytes.len().max(least), 0);
            (bytes.len() <= most).then_some(bytes)?
        }
    };
    bytes[..AFTER_FAMILY]
        .copy_from_slice(&Width::Short.write(number_named(FAMILIES, family)?.into())?);
    Some(bytes)
}
