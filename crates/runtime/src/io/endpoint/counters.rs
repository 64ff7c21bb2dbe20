//! What `socket:info/0,1` count.

use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use crate::sys::socket::catalogue::PROTOCOLS;
use crate::sys::socket::layout::{DOMAINS, Names, TYPES};
use crate::sys::socket::raw::Kind;

/// The counts for one kind of operation.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) tries: u64,
    pub(crate) waits: u64,
    pub(crate) failures: u64,
    pub(crate) bytes: u64,
    /// The operations that have succeeded, and the size of the largest.
    pub(crate) packets: u64,
    pub(crate) largest: u64,
    /// The bytes of the operation that is under way.
    pending: u64,
}

impl Tally {
    /// Counts bytes that more will follow.
    pub(crate) fn add_part(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        self.pending += bytes as u64;
    }

    /// Counts the last bytes of an operation.
    pub(crate) fn add_packet(&mut self, bytes: usize) {
        self.add_part(bytes);
        self.packets += 1;
        self.end_packet();
    }

    pub(crate) fn end_packet(&mut self) {
        self.largest = self.largest.max(std::mem::take(&mut self.pending));
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) read: Tally,
    pub(crate) write: Tally,
    pub(crate) accept: Tally,
    /// Its tries are system calls, and the two below are about calls of the native.
    pub(crate) send_file: Tally,
    pub(crate) send_file_calls: u64,
    pub(crate) send_file_largest_call: u64,
    /// How often the read that is under way has filled its buffer.
    pub(crate) read_rounds: usize,
}

/// The name of each count of open sockets, and the domain, type or protocol that it is for.
const CENSUS: [(&str, &str); 10] = [
    ("num_sockets", ""),
    ("num_dinet", "inet"),
    ("num_dinet6", "inet6"),
    ("num_dlocal", "local"),
    ("num_tstreams", "stream"),
    ("num_tdgrams", "dgram"),
    ("num_tseqpkgs", "seqpacket"),
    ("num_pip", "ip"),
    ("num_ptcp", "tcp"),
    ("num_pudp", "udp"),
];

static OPEN: [AtomicIsize; CENSUS.len()] = [const { AtomicIsize::new(0) }; CENSUS.len()];

pub(super) fn count_socket(kind: Kind, change: isize) {
    let name =
        |names: Names, number| names.iter().find(|row| row.1 == number).map_or("", |row| row.0);
    let names =
        ["", name(DOMAINS, kind.domain), name(TYPES, kind.ty), name(PROTOCOLS, kind.protocol)];
    for ((_, subject), count) in CENSUS.iter().zip(&OPEN) {
        if names.contains(subject) {
            count.fetch_add(change, Relaxed);
        }
    }
}

/// The counts of open sockets, with their names.
pub(crate) fn census() -> impl Iterator<Item = (&'static str, isize)> {
    CENSUS.iter().zip(&OPEN).map(|((name, _), count)| (*name, count.load(Relaxed)))
}
