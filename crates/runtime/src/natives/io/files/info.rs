//! `#file_info{}` records, with times in seconds.

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::files::{FileKind, Info};

pub(super) fn of<'h>(heap: &'h Heap, info: &Info) -> Term<'h> {
    let kind = match info.kind {
        FileKind::Regular => atom!(regular),
        FileKind::Directory => atom!(directory),
        FileKind::Symlink => atom!(symlink),
        FileKind::Device => atom!(device),
        FileKind::Other => atom!(other),
    };
    let access = match (info.is_readable, info.is_writable) {
        (true, true) => atom!(read_write),
        (true, false) => atom!(read),
        (false, true) => atom!(write),
        (false, false) => atom!(none),
    };
    heap.tuple(&[
        atom!(file_info),
        heap.int(info.size),
        kind,
        access,
        heap.int(info.accessed),
        heap.int(info.modified),
        heap.int(info.changed),
        heap.int(info.mode),
        heap.int(info.links),
        heap.int(info.device),
        heap.int(info.special_device),
        heap.int(info.inode),
        heap.int(info.user),
        heap.int(info.group),
    ])
}

/// The record for an embedded file of some size, or without one for a folder of such files.
pub(super) fn of_embedded(heap: &Heap, size: Option<usize>) -> Term<'_> {
    let (kind, mode) = match size {
        Some(_) => (FileKind::Regular, 0o100_444),
        None => (FileKind::Directory, 0o040_555),
    };
    let size = size.unwrap_or(0) as u64;
    of(heap, &Info { size, kind, mode, is_readable: true, links: 1, ..Info::default() })
}
