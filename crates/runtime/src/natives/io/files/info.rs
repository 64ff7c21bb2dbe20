//! `#file_info{}` records, with times in seconds.

use std::ffi::CString;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use crate::heap::Heap;
use crate::heap::term::Term;

/// The record for a file on the disk, given whether this program may read and write it.
pub(super) fn of<'h>(heap: &'h Heap, data: &Metadata, access: [bool; 2]) -> Term<'h> {
    let kind = match data.file_type() {
        it if it.is_file() => atom!(regular),
        it if it.is_dir() => atom!(directory),
        it if it.is_symlink() => atom!(symlink),
        it if it.is_char_device() || it.is_block_device() => atom!(device),
        _ => atom!(other),
    };
    let access = match access {
        [true, true] => atom!(read_write),
        [true, false] => atom!(read),
        [false, true] => atom!(write),
        [false, false] => atom!(none),
    };
    heap.tuple(&[
        atom!(file_info),
        heap.int(data.size()),
        kind,
        access,
        heap.int(data.atime()),
        heap.int(data.mtime()),
        heap.int(data.ctime()),
        heap.int(data.mode()),
        heap.int(data.nlink()),
        heap.int(data.dev()),
        heap.int(data.rdev()),
        heap.int(data.ino()),
        heap.int(data.uid()),
        heap.int(data.gid()),
    ])
}

/// The record for an embedded file of some size, or without one for a folder of such files.
pub(super) fn of_embedded(heap: &Heap, size: Option<usize>) -> Term<'_> {
    let (kind, mode) = match size {
        Some(_) => (atom!(regular), 0o100_444),
        None => (atom!(directory), 0o040_555),
    };
    let mut fields = [Term::small(0); 14];
    fields[..4].copy_from_slice(&[
        atom!(file_info),
        heap.int(size.unwrap_or(0)),
        kind,
        atom!(read),
    ]);
    fields[7..9].copy_from_slice(&[Term::small(mode), Term::small(1)]);
    heap.tuple(&fields)
}

/// Whether this program may read and write `path`.
pub(super) fn access(path: &Path) -> [bool; 2] {
    let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: the path is a C string.
    [libc::R_OK, libc::W_OK].map(|mode| unsafe { libc::access(path.as_ptr(), mode) } == 0)
}
