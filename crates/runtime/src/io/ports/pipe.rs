//! The driver of `open_port/2`: a pipe in each direction.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;

use super::buffers::{Input, Output, counted};
use super::poller::{self, Readiness};
use super::{Driver, Port, READS_PER_TURN, Reason, Waiter, data};
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::packets::{Limits, NoPacket, PacketType};
use crate::sys::stdio::{self, Stream};
use crate::vm::process::Process;

const READ_SIZE: usize = 1 << 16;
/// The size of the queue at which the port is busy, until it has all been written.
const BUSY_SIZE: usize = 1 << 13;

/// How bytes become messages.
#[derive(Clone, Copy, Default)]
pub(crate) enum Framing {
    #[default]
    Stream,
    /// After a length of so many bytes.
    Packet(usize),
    /// In lines, which are cut after so many bytes.
    Line(usize),
}

/// Where output goes.
#[derive(Default)]
pub(crate) enum Sink {
    #[default]
    Nowhere,
    Pipe(PipeWriter),
    /// Among the rest of the program's output.
    Standard(Stream),
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) source: Option<PipeReader>,
    pub(crate) sink: Sink,
    pub(crate) framing: Framing,
    pub(crate) is_binary: bool,
    /// Whether the end of the input is a message, rather than the end of the port.
    pub(crate) reports_eof: bool,
    pub(crate) reports_status: bool,
    has_input_ended: bool,
    status: Option<i32>,
    input: Input,
    output: Output,
    writers: Vec<Waiter>,
}

impl Pipe {
    pub(crate) fn start(&self, port: &Port) -> io::Result<()> {
        let sink = if let Sink::Pipe(sink) = &self.sink { Some(sink.as_raw_fd()) } else { None };
        for file in self.source.iter().map(AsRawFd::as_raw_fd).chain(sink) {
            // SAFETY: setting a flag of a file affects no memory.
            counted(unsafe { libc::fcntl(file, libc::F_SETFL, libc::O_NONBLOCK) })?;
            poller::watch(port, &file)?;
        }
        Ok(())
    }

    /// If it is busy, the reference that `p` can wait for.
    pub(crate) fn congestion<'a>(&mut self, p: &'a Process) -> Option<Term<'a>> {
        let (waiter, reference) = self.is_busy().then(|| Waiter::new(p))?;
        self.writers.push(waiter);
        Some(reference)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.output.len() >= BUSY_SIZE
    }

    pub(super) fn child_exited(&mut self, port: &mut Port, status: i32) {
        self.status = Some(status);
        if self.has_input_ended && self.reports_status {
            self.finish(port);
        }
    }

    fn read(&mut self, port: &mut Port) -> io::Result<()> {
        for _ in 0..READS_PER_TURN {
            let Some(source) = &self.source else { return Ok(()) };
            match self.input.fill(source, READ_SIZE)? {
                None => return Ok(()),
                Some(0) => {
                    (self.source, self.has_input_ended) = (None, true);
                    self.finish(port);
                }
                Some(count) => {
                    port.bytes_in += count as u64;
                    while let Some(size) = self.deliver(port) {
                        self.input.consume(size);
                    }
                }
            }
        }
        self.source.iter().for_each(|source| poller::again(port, source));
        Ok(())
    }

    /// Sends the first message in the input, and gives the bytes that it took.
    fn deliver(&self, port: &mut Port) -> Option<usize> {
        let bytes = Some(self.input.bytes()).filter(|bytes| !bytes.is_empty())?;
        let (flag, part, size) = match self.framing {
            Framing::Stream => (None, bytes, bytes.len()),
            Framing::Packet(header) => {
                let size = PacketType::Counted(header).size(bytes, Limits::NONE);
                if size == Err(NoPacket::Invalid) {
                    port.close(atom!(enomem));
                }
                (None, &bytes[header.min(bytes.len())..size.ok()?], size.ok()?)
            }
            Framing::Line(limit) => {
                let (is_whole, length, size) = cut_line(bytes, limit)?;
                (Some(if is_whole { atom!(eol) } else { atom!(noeol) }), &bytes[..length], size)
            }
        };
        self.tell_data(port, flag, part);
        Some(size)
    }

    fn tell_data(&self, port: &Port, flag: Option<Term<'static>>, bytes: &[u8]) {
        port.tell(|heap| {
            let bytes = data(heap, bytes, self.is_binary);
            let bytes = flag.map_or(bytes, |flag| heap.tuple(&[flag, bytes]));
            [port.id, heap.tuple(&[atom!(data), bytes])]
        });
    }

    /// Reports the end of the input, unless the child's status is to come first.
    fn finish(&mut self, port: &mut Port) {
        if self.reports_status {
            let Some(status) = self.status else { return };
            port.tell(|heap| [port.id, heap.tuple(&[atom!(exit_status), heap.int(status)])]);
        }
        let rest = std::mem::take(&mut self.input);
        if matches!(self.framing, Framing::Line(_)) && !rest.bytes().is_empty() {
            self.tell_data(port, Some(atom!(noeol)), rest.bytes());
        }
        if self.reports_eof {
            port.tell(|_| [port.id, atom!(eof)]);
        } else {
            port.close(atom!(normal));
        }
    }

    fn release_writers(&mut self, port: &Port) {
        self.writers.drain(..).for_each(|writer| writer.finish(port, Ok(())));
    }
}

/// Whether the first line ends within `limit`, the length of its text, and the bytes that it takes.
fn cut_line(bytes: &[u8], limit: usize) -> Option<(bool, usize, usize)> {
    let head = &bytes[..bytes.len().min(limit.saturating_add(2))];
    if let Some(end) = memchr::memchr(b'\n', head) {
        let length = end - usize::from(head[..end].ends_with(b"\r"));
        if length <= limit {
            return Some((true, length, end + 1));
        }
    }
    (bytes.len() > limit && &bytes[limit..] != b"\r").then_some((false, limit, limit))
}

impl Driver for Pipe {
    fn ready(&mut self, port: &mut Port, readiness: Readiness) {
        if readiness.can_read
            && let Err(error) = self.read(port)
        {
            port.close(reason(error));
        }
        if let Sink::Pipe(sink) = &self.sink
            && let Err(error) = self.output.flush(sink)
        {
            self.output = Output::default();
            port.close(reason(error));
        }
        if self.output.is_empty() {
            self.release_writers(port);
        }
    }

    fn command(&mut self, port: &mut Port, bytes: &[u8]) -> Result<(), Reason> {
        let header = if let Framing::Packet(header) = self.framing { header } else { 0 };
        if header != 0 && bytes.len() as u64 >> (8 * header) != 0 {
            return Err(atom!(einval));
        }
        port.bytes_out += (header + bytes.len()) as u64;
        match &self.sink {
            Sink::Nowhere => Err(atom!(ebadf)),
            Sink::Pipe(sink) => self.output.send(sink, header, bytes).map_err(reason),
            &Sink::Standard(stream) => {
                let mut packet = Vec::new();
                self.output.send(&mut packet, header, bytes).map_err(reason)?;
                if stdio::write(stream, &packet) {
                    stdio::flush();
                }
                Ok(())
            }
        }
    }

    fn queued(&self) -> usize {
        self.output.len()
    }

    fn close(&mut self, port: &Port) {
        self.source = None;
        self.release_writers(port);
    }
}

#[cfg(test)]
mod tests {
    use super::cut_line;

    #[test]
    fn a_line_ending_does_not_count_towards_the_limit() {
        assert_eq!(cut_line(b"abc\nd", 3), Some((true, 3, 4)));
        assert_eq!(cut_line(b"abc\r\n", 3), Some((true, 3, 5)));
        assert_eq!(cut_line(b"abcd\n", 3), Some((false, 3, 3)));
        assert_eq!(cut_line(b"abc\rd", 3), Some((false, 3, 3)));
        assert_eq!(cut_line(b"abc\r", 3), None);
        assert_eq!(cut_line(b"abc", 3), None);
    }
}
