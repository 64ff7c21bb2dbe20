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
        let mut reads = READS_PER_TURN;
        loop {
            while let Some((&length, rest)) = self.input.bytes().split_first_chunk()
                && let Some(packet) = rest.get(..u32::from_be_bytes(length) as usize)
            {
                connection.receive(packet);
                let size = length.len() + packet.len();
                self.input.consume(size);
                self.received.count(size);
                port.bytes_in += size as u64;
            }
            let Some(file) = self.file.as_ref().filter(|_| self.may_read) else { return Ok(()) };
            if reads == 0 {
                poller::again(port, file.descriptor());
                return Ok(());
            }
            reads -= 1;
            match self.input.fill(file.descriptor(), READ_BYTES) {
                Ok(None) => self.may_read = false,
                Ok(Some(0)) => return Err(atom!(closed)),
                Ok(Some(count)) => self.may_read = count == READ_BYTES || self.has_ended,
                Err(error) => return Err(self.loss(error)),
            }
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
