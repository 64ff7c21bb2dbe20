//! The packets that wait to go out, each after its length in four bytes.
//!
//! A large signal is cut into fragments only as fast as they leave, so that it does not hold up the
//! signals of other senders. Until then it lies in its sender's *lane*, where whatever else that
//! sender sends must line up behind it. The lanes take turns.

use std::collections::VecDeque;

use super::protocol::{Flags, header};
use super::rope::Rope;
use crate::heap::external::VERSION;
use crate::vm::process::Address;

/// The most bytes of a signal in one packet, if the other node takes fragments.
pub(super) const FRAGMENT_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Queue {
    /// Whole packets, in the order in which they will go.
    pub(super) ready: Rope,
    lanes: VecDeque<Lane>,
    /// What has become ready so far.
    pub(super) traffic: Traffic,
    sequences: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) packets: u64,
    pub(crate) bytes: u64,
    pub(crate) largest: u64,
}

struct Lane {
    sender: Option<Address>,
    signals: VecDeque<Waiting>,
}

struct Waiting {
    /// What is left of its control message and its payload.
    body: Rope,
    /// The size of its first fragment, which must hold all of the control message.
    first_bytes: usize,
    /// What its fragments are known by, once the first has gone.
    sequence: Option<u64>,
}

impl Queue {
    /// The bytes that have yet to be written.
    pub(super) fn len(&self) -> usize {
        let waiting = self.lanes.iter().flat_map(|lane| &lane.signals);
        self.ready.len() + waiting.map(|signal| signal.body.len()).sum::<usize>()
    }

    #[inline]
    pub(super) fn has_lane(&self, sender: Option<Address>) -> bool {
        self.lanes.iter().any(|lane| lane.sender == sender)
    }

    /// Starts a packet of `header` and `more` bytes, which the caller adds to `ready`.
    #[inline]
    pub(super) fn start_packet(&mut self, header: &[u8], more: usize) {
        self.ready.push_bytes(&((header.len() + more) as u32).to_be_bytes());
        self.ready.push_bytes(header);

        let size = (size_of::<u32>() + header.len() + more) as u64;
        self.traffic.packets += 1;
        self.traffic.bytes += size;
        self.traffic.largest = self.traffic.largest.max(size);
    }

    /// Starts the packet of a signal that needs only one.
    #[inline]
    pub(super) fn start_whole(&mut self, flags: Flags, body_bytes: usize) {
        if flags.has(Flags::FRAGMENTS) {
            self.start_packet(&[VERSION, header::WHOLE, header::NO_CACHED_ATOMS], body_bytes);
        } else {
            self.start_packet(&[header::PASS_THROUGH], body_bytes);
        }
    }

    /// Adds a signal to the lane of its sender.
    pub(super) fn line_up(&mut self, sender: Option<Address>, body: Rope, control_bytes: usize) {
        let first_bytes = control_bytes.max(FRAGMENT_BYTES);
        let signal = Waiting { body, first_bytes, sequence: None };
        match self.lanes.iter_mut().find(|lane| lane.sender == sender) {
            Some(lane) => lane.signals.push_back(signal),
            None => self.lanes.push_back(Lane { sender, signals: [signal].into() }),
        }
    }

    /// Makes packets of what is in the lanes, until `enough` bytes are ready.
    pub(super) fn refill(&mut self, flags: Flags, enough: usize) {
        while self.ready.len() < enough
            && let Some(mut lane) = self.lanes.pop_front()
        {
            let signal = &mut lane.signals[0];
            let size = self.start_next_part(flags, signal);
            signal.body.drain(size, &mut |chunk| self.ready.push_chunk(chunk));
            if signal.body.len() == 0 {
                lane.signals.pop_front();
            }
            if !lane.signals.is_empty() {
                self.lanes.push_back(lane);
            }
        }
    }

    /// Starts the next packet of `signal`, and tells how much of its body goes there.
    fn start_next_part(&mut self, flags: Flags, signal: &mut Waiting) -> usize {
        let (left, is_first) = (signal.body.len(), signal.sequence.is_none());
        if is_first && (left <= signal.first_bytes || !flags.has(Flags::FRAGMENTS)) {
            self.start_whole(flags, left);
            return left;
        }
        let sequence = *signal.sequence.get_or_insert_with(|| {
            self.sequences += 1;
            self.sequences
        });
        let size = if is_first { signal.first_bytes } else { left.min(FRAGMENT_BYTES) };
        // Fragments count down to 1.
        let number = 1 + (left - size).div_ceil(FRAGMENT_BYTES) as u64;

        let mut header = Vec::from([VERSION, header::LATER_FRAGMENT]);
        header.extend(sequence.to_be_bytes());
        header.extend(number.to_be_bytes());
        if is_first {
            header[1] = header::FIRST_FRAGMENT;
            header.push(header::NO_CACHED_ATOMS);
        }
        self.start_packet(&header, size);
        size
    }
}
