//! The driver of `open_port/2`: a pipe in each direction to a child, or files that are open already.

use std::io;
use std::sync::Arc;

use super::input::Input;
use super::output::{Outgoing, Output};
use super::{Driver, Port, READS_PER_TURN, Reason, data, poller};
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::packets::{Limits, NoPacket, PacketType};
use crate::sys::child::{self, Child, Program, Wiring};
use crate::sys::descriptor::Descriptor;
use crate::sys::outlet::Outlet;
use crate::sys::poller::Readiness;
use crate::sys::stdio::{self, Stream};

const READ_SIZE: usize = 1 << 16;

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
enum Sink {
    #[default]
    Nowhere,
    Child(Descriptor),
    /// Among the rest of the program's output.
    Standard(Stream),
    /// Another file that was open already.
    Borrowed(Arc<Outlet>),
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub(crate) framing: Framing,
    pub(crate) is_binary: bool,
    /// Whether the end of the input is a message, rather than the end of the port.
    pub(crate) reports_eof: bool,
    pub(crate) reports_status: bool,
    source: Option<Descriptor>,
    sink: Sink,
    /// Until the port has started.
    child: Option<Child>,
    has_input_ended: bool,
    status: Option<i32>,
    input: Input,
    /// What a child has not taken yet.
    output: Output,
    /// The bytes of this port's that wait in an outlet.
    backlog: usize,
}

impl Pipe {
    /// Joins it to a new child.
    pub(crate) fn spawn(&mut self, program: Program, wiring: Wiring) -> io::Result<()> {
        // What the child writes to the streams that it shares comes after what was written here.
        stdio::push();
        let started = child::start(program, wiring)?;
        self.child = Some(started.child);
        self.source = started.reader;
        self.sink = started.writer.map_or(Sink::Nowhere, Sink::Child);
        Ok(())
    }

    /// Joins it to the open files with these numbers.
    pub(crate) fn borrow(&mut self, input: i32, output: i32, wiring: Wiring) -> io::Result<()> {
        if wiring.writes {
            self.sink = match Stream::of(output) {
                Some(stream) => Sink::Standard(stream),
                None => Sink::Borrowed(Outlet::new(Descriptor::duplicate(output)?, 0)),
            };
        }
        if wiring.reads {
            self.source = Some(Descriptor::duplicate(input)?.relay()?);
        }
        Ok(())
    }

    pub(crate) fn start(&mut self, port: &mut Port) -> io::Result<()> {
        if let Some(child) = self.child.take() {
            port.os_pid = Some(child.id());
            let id = port.id;
            child.when_ended(move |status| {
                super::with_driver(id, |port, pipe: &mut Pipe| pipe.child_exited(port, status));
            })?;
        }
        let sink = if let Sink::Child(sink) = &self.sink { Some(sink) } else { None };
        for file in self.source.iter().chain(sink) {
            file.set_nonblocking()?;
            poller::watch(port, file)?;
        }
        Ok(())
    }

    fn child_exited(&mut self, port: &mut Port, status: i32) {
        self.status = Some(status);
        if self.has_input_ended && self.reports_status {
            self.finish(port);
        }
    }

    /// Whether the child's status is about to be reported, or has been just now. A write that fails
    /// for that reason would race with the report, and whoever waits for the status would lose it.
    fn is_end_near(&mut self, port: &mut Port) -> bool {
        if !self.reports_status {
            return false;
        }
        if self.status.is_none() {
            return port.os_pid.is_some_and(child::is_ending);
        }
        self.read(port).is_ok() && !port.is_open()
    }

    fn read(&mut self, port: &mut Port) -> io::Result<()> {
        for _ in 0..READS_PER_TURN {
            let Some(source) = &self.source else { return Ok(()) };
            if !port.is_open() {
                self.input.drain(port, source);
                return Ok(());
            }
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

    /// Hands `data` to a file that others may write to as well.
    fn share(&mut self, port: &Port, data: &Outgoing<'_>) -> io::Result<()> {
        let backlog = match &self.sink {
            Sink::Standard(stream) => stdio::write(*stream, &data.to_bytes())?,
            Sink::Borrowed(outlet) => outlet.write(&data.to_bytes())?,
            Sink::Nowhere | Sink::Child(_) => unreachable!("those are not shared"),
        };
        let Some(backlog) = backlog else { return Ok(()) };
        let (number, size) = (port.number(), data.len());
        self.backlog += size;
        backlog.then(move |result| {
            super::enter_driver(number, |port, pipe: &mut Pipe| {
                pipe.backlog -= size;
                if let Err(error) = result {
                    port.close(reason(error));
                }
            });
        });
        Ok(())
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
        if let Sink::Child(sink) = &self.sink
            && let Err(error) = self.output.flush(sink)
        {
            self.output = Output::default();
            port.close(reason(error));
        }
    }

    fn command(&mut self, port: &mut Port, mut data: Outgoing<'_>) -> Result<(), Reason> {
        if let Framing::Packet(header) = self.framing {
            if data.len() as u64 >> (8 * header) != 0 {
                return Err(atom!(einval));
            }
            data.add_header(header);
        }
        port.bytes_out += data.len() as u64;
        match &self.sink {
            Sink::Nowhere if child::IGNORES_EMPTY_WRITES && data.len() == 0 => Ok(()),
            Sink::Nowhere => Err(atom!(ebadf)),
            Sink::Child(sink) => match self.output.send(sink, &data) {
                Err(error) if !self.is_end_near(port) => Err(reason(error)),
                _ => Ok(()),
            },
            Sink::Standard(_) | Sink::Borrowed(_) => self.share(port, &data).map_err(reason),
        }
    }

    fn queued(&self) -> usize {
        self.output.len() + self.backlog
    }

    fn close(&mut self, _: &Port) {
        // A child with more to read would die of SIGPIPE if its output had no reader.
        if self.output.is_empty() {
            self.source = None;
        }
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
