//! Control data: a run of items, each a header and some bytes, padded to a word.

use std::mem::offset_of;

use libc::cmsghdr;

use crate::sys::socket::options::Key;

const HEADER_SIZE: usize = padded(size_of::<cmsghdr>());

const fn padded(size: usize) -> usize {
    size.next_multiple_of(size_of::<usize>())
}

/// The key and the bytes of each item. The last may have been cut.
pub(crate) fn items(mut control: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
    std::iter::from_fn(move || {
        let header = control.get(..HEADER_SIZE)?;
        // SAFETY: there are that many bytes, and any are a header.
        let header = unsafe { header.as_ptr().cast::<cmsghdr>().read_unaligned() };
        let end = control.len().min(header.cmsg_len as _);
        let bytes = control.get(HEADER_SIZE..end)?;
        control = control.get(padded(end)..).unwrap_or_default();
        Some((Key { level: header.cmsg_level, number: header.cmsg_type }, bytes))
    })
}

pub(crate) fn push(control: &mut Vec<u8>, key: Key, bytes: &[u8]) {
    let mut header = [0; HEADER_SIZE];
    let mut set =
        |offset: usize, field: &[u8]| header[offset..][..field.len()].copy_from_slice(field);
    set(0, &(HEADER_SIZE + bytes.len()).to_ne_bytes());
    set(offset_of!(cmsghdr, cmsg_level), &key.level.to_ne_bytes());
    set(offset_of!(cmsghdr, cmsg_type), &key.number.to_ne_bytes());
    control.extend_from_slice(&header);
    control.extend_from_slice(bytes);
    control.resize(padded(control.len()), 0);
}
