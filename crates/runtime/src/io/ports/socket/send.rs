//! From a process to a connection: the queue, back-pressure and shutting down.

use std::io;

use super::receive::Active;
use super::{Answer, Socket};
use crate::io::errno::reason;
use crate::io::packets::PacketType;
use crate::io::ports::output::Outgoing;
use crate::io::ports::{Port, Reason, Waiter};
use crate::sys::socket::Shutdown;
use crate::vm::process::Process;

impl Socket {
    /// Gives `ok`, or `{Reference, Timeout}` if the sender must wait for the queue to shrink. A
    /// send that finds the queue empty never waits, however much it leaves there.
    pub(crate) fn send<'a>(
        &mut self,
        p: &'a Process,
        port: &mut Port,
        data: Outgoing<'_>,
        is_framed: bool,
    ) -> Answer<'a> {
        let was_empty = self.output.is_empty();
        self.write(port, data, is_framed)?;
        if was_empty || self.output.len() < self.options.high_watermark {
            return Ok(atom!(ok));
        }
        let (waiter, reference) = Waiter::new(p);
        self.writers.push((waiter, self.options.low_watermark));
        let timeout = self.options.send_timeout.map_or(atom!(infinity), |time| p.int(time));
        Ok(p.tuple(&[reference, timeout]))
    }

    pub(super) fn write(
        &mut self,
        port: &mut Port,
        mut data: Outgoing<'_>,
        is_framed: bool,
    ) -> Result<(), Reason> {
        if !self.is_stream {
            return self.send_datagram(port, None, &[], &data);
        }
        self.unreported[1].take().map_or(Ok(()), Err)?;
        self.connection()?;
        if let Some(connection) = &self.channel {
            connection.send_packet(&data.to_bytes());
            return Ok(());
        }
        if is_framed && let PacketType::Counted(header) = self.options.packet {
            data.add_header(header);
        }
        let Some(file) = self.file.as_ref().filter(|_| !self.shuts_down) else {
            return Err(atom!(closed));
        };
        let result = self.output.send(file, &data);
        result.map_err(|error| self.output_failed(port, error))?;
        self.sent.count(data.len());
        port.bytes_out += data.len() as u64;
        Ok(())
    }

    /// Writes what the file now has room for.
    pub(super) fn flush(&mut self, port: &mut Port) {
        let Some(file) = self.file.as_ref().filter(|_| !self.output.is_empty()) else { return };
        let mut result = self.output.flush(file);
        if self.shuts_down && self.output.is_empty() {
            result = file.shut_down(Shutdown::Write);
        }
        if let Err(error) = result {
            let is_unheard = self.writers.is_empty();
            let why = self.output_failed(port, error);
            self.unreported[1] = is_unheard.then_some(why);
        }
        let queued = self.output.len();
        let served = self.writers.extract_if(.., |&mut (_, size)| queued <= size);
        served.for_each(|(waiter, _)| waiter.finish(port, Ok(())));
    }

    fn output_failed(&mut self, port: &mut Port, error: io::Error) -> Reason {
        let why = if self.options.show_econnreset { self.loss(error) } else { atom!(closed) };
        self.deliver_the_rest(port);
        self.unreported[0] = self.readers.is_empty().then_some(why);
        self.disconnect(port, why);
        if self.active != Active::No {
            self.unreported = [None, Some(atom!(closed))];
            // The end of the input has been told, but that was no error.
            if self.has_told_end && why != atom!(closed) {
                port.tell(|_| [atom!(tcp_error), port.id, why]);
            }
            self.tell_end(port, why, atom!(normal));
        }
        why
    }

    /// Gives `ok` if nothing is queued, and otherwise `{Reference, Linger}` to wait for that.
    pub(crate) fn drain<'a>(&mut self, p: &'a Process) -> Answer<'a> {
        if self.output.is_empty() || self.options.linger == Some(0) {
            return Ok(atom!(ok));
        }
        let (waiter, reference) = Waiter::new(p);
        self.writers.push((waiter, 0));
        Ok(p.tuple(&[reference, self.options.linger.map_or(atom!(false), |time| p.int(time))]))
    }

    /// The writing half is shut down after what is queued.
    pub(crate) fn shut_down(&mut self, how: Shutdown) -> Result<(), Reason> {
        if self.output.is_empty() || how == Shutdown::Read {
            return self.connection()?.shut_down(how).map_err(reason);
        }
        self.shuts_down = true;
        if how == Shutdown::Both { self.shut_down(Shutdown::Read) } else { Ok(()) }
    }
}
