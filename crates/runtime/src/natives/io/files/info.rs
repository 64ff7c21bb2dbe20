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
