//! A socket that carries the connection to another node. No process sees its packets.
//!
//! The connection writes through a descriptor of its own, since those who send to another node may
//! be in the middle of reading from it, and so hold the port's lock.

use std::sync::Arc;

use super::receive::Active;
use super::{File, Socket};
use crate::io::ports::{Port, READS_PER_TURN, Reason, poller};
use crate::vm::dist::Connection;

/// How much one read takes.
const READ_BYTES: usize = 128 << 10;
/// How much it takes after a fragment. That is enough to tell whether another follows.
const PEEKED_BYTES: usize = 256;
/// After so many packets no more is read in that turn, so that their receivers get to run while
/// the messages are still in the processor's cache.
const PACKETS_PER_TURN: u64 = 256;

impl Socket {
    /// A descriptor for a connection to write to, if the socket is fit to carry one.
    pub(crate) fn share(&self) -> Option<File> {
        let is_fit = self.is_stream && self.channel.is_none() && self.output.is_empty();
        let file = self.connection().ok().filter(|_| is_fit)?;
        File::duplicate(file.descriptor().number()).ok()
    }

    pub(crate) fn carry(&mut self, port: &mut Port, connection: Arc<Connection>) {
        // The socket may have filled up and emptied again while it knew of no connection.
        connection.notice_room();
        self.channel = Some(connection);
        self.deliver(port);
    }

    /// Gives the connection all the packets that have come.
    pub(super) fn feed(
        &mut self,
        port: &mut Port,
        connection: &Arc<Connection>,
    ) -> Result<(), Reason> {
        if self.active == Active::No {
            return Ok(());
        }
        let (mut reads, enough) = (READS_PER_TURN, self.received.packets + PACKETS_PER_TURN);
        loop {
            self.pass_on(connection);
            let Some(file) = self.file.as_ref().filter(|_| self.may_read) else { return Ok(()) };
            if reads == 0 || self.received.packets >= enough {
                poller::again(port, file.descriptor());
                return Ok(());
            }
            reads -= 1;
            let (asked, result) = match &mut self.inflow {
                Some(signal) => (
                    signal.lack() + PEEKED_BYTES,
                    signal.read(file.descriptor(), self.input.compact(), PEEKED_BYTES),
                ),
                None => (READ_BYTES, self.input.refill(file.descriptor(), READ_BYTES)),
            };
            match result {
                Ok(None) => self.may_read = false,
                Ok(Some(0)) => return Err(atom!(closed)),
                Ok(Some(count)) => {
                    self.may_read = count == asked || self.has_ended;
                    port.bytes_in += count as u64;
                }
                Err(error) => return Err(self.loss(error)),
            }
        }
    }

    /// Gives the connection the packets that have been read, and the start of a fragment too.
    fn pass_on(&mut self, connection: &Arc<Connection>) {
        if let Some(signal) = self.inflow.take_if(|signal| signal.lack() == 0) {
            connection.end_fragment(*signal);
        }
        while let Some((&length, rest)) = self.input.bytes().split_first_chunk() {
            let size = u32::from_be_bytes(length) as usize;
            if let Some(packet) = rest.get(..size) {
                connection.receive(packet);
            } else if let Some(signal) = connection.start_fragment(rest, size - rest.len()) {
                self.inflow = Some(Box::new(signal));
            } else {
                return;
            }
            self.received.count(length.len() + size);
            self.input.advance(length.len() + size.min(rest.len()));
        }
    }
}

/// One of the figures of `inet:getstat/2` about what has been sent, which the ticks go by.
pub(super) fn send_statistic(connection: &Connection, figure: &str) -> Option<u64> {
    let sent = connection.sent();
    Some(match figure {
        "oct" => sent.bytes,
        "cnt" => sent.packets,
        "max" => sent.largest,
        "avg" => sent.bytes / sent.packets.max(1),
        "pend" => connection.bytes_queued() as u64,
        _ => return None,
    })
}
