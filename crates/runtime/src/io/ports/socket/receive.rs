//! From a socket to a process: packets, the active modes, and the end of the input.

use std::io::{self, ErrorKind};

use super::{Answer, Socket, State};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::packets::{Limits, NoPacket, PacketType};
use crate::io::ports::{MESSAGE_WORDS, Port, READS_PER_TURN, Reason, data, poller, tagged};
use crate::vm::process::Process;

/// The most bytes that `recv` can be asked for.
const LONGEST_RECEIVE: usize = 64 << 20;

/// The option `active`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Active {
    No,
    Once,
    Always,
    /// For so many further messages.
    Counted(i16),
}

impl Socket {
    /// Gives `{ok, Packet}` or a reference. A `length` of 0 is whatever comes.
    pub(crate) fn receive<'a>(
        &mut self,
        p: &'a Process,
        port: &mut Port,
        length: usize,
        at_once: bool,
    ) -> Answer<'a> {
        if self.is_stream {
            self.unreported[0].take().map_or(Ok(()), Err)?;
            self.connection()?;
        }
        let is_framed = self.is_stream && self.options.packet != PacketType::Raw;
        if self.active != Active::No || (is_framed && length != 0) {
            return Err(atom!(einval));
        } else if length > LONGEST_RECEIVE {
            return Err(atom!(enomem));
        } else if self.first_reader().is_some() {
            return Err(atom!(ealready));
        }
        // Bytes may be there whose event has not been taken yet.
        self.may_read = true;
        if !at_once {
            let reference = self.wait_to_read(p, length);
            self.deliver(port);
            return Ok(reference);
        }
        match self.next(p, port, length, &mut { READS_PER_TURN }) {
            Ok(Some(packet)) => Ok(tagged(p, Ok(packet))),
            Ok(None) => Ok(self.wait_to_read(p, length)),
            Err(why) => Err(self.input_failed(port, why)),
        }
    }

    pub(crate) fn put_back(&mut self, port: &mut Port, bytes: &[u8]) -> Result<(), Reason> {
        self.connection()?;
        self.input.put_back(bytes);
        self.deliver(port);
        Ok(())
    }

    /// A count adds to the count that it has.
    pub(super) fn set_active(&mut self, port: &Port, active: Active) -> Result<(), Reason> {
        self.active = match (self.active, active) {
            (Active::Counted(left), Active::Counted(more)) => {
                Active::Counted(left.checked_add(more).ok_or(atom!(einval))?)
            }
            _ => active,
        };
        self.check_count(port);
        Ok(())
    }

    fn check_count(&mut self, port: &Port) {
        if let Active::Counted(..=0) = self.active {
            self.active = Active::No;
            let tag = if self.is_stream { atom!(tcp_passive) } else { atom!(udp_passive) };
            port.tell(|_| [tag, port.id]);
        }
    }

    /// Gives what has come to whoever waits for it, or to the owner of an active socket.
    pub(super) fn deliver(&mut self, port: &mut Port) {
        if self.file.is_none() && self.active != Active::No {
            let why = self.unreported[0].take().unwrap_or(atom!(closed));
            return self.tell_end(port, why, atom!(normal));
        }
        if let Some(connection) = self.channel.clone() {
            if let Err(why) = self.feed(port, &connection) {
                self.input_failed(port, why);
            }
            return;
        }
        let mut reads = READS_PER_TURN;
        while (self.state == State::Connected || !self.is_stream)
            && (self.may_read || !self.input.bytes().is_empty())
        {
            let reader = self.first_reader();
            if reader.is_none() && self.active == Active::No {
                return;
            }
            let heap = Heap::with_room(MESSAGE_WORDS);
            let length = reader.map_or(0, |(_, length)| length);
            let Some(packet) = self.next(&heap, port, length, &mut reads).transpose() else {
                return;
            };
            match (reader, packet) {
                (Some((waiter, _)), _) => {
                    self.readers.pop_front();
                    let packet = packet.map_err(|why| self.input_failed(port, why));
                    waiter.answer(port, &heap, tagged(&heap, packet));
                }
                (None, Ok(packet)) => {
                    port.send(port.owner, self.message(&heap, port, packet));
                    self.count_message(port);
                }
                (None, Err(why)) if self.is_stream => {
                    self.input_failed(port, why);
                    return;
                }
                // An error does not count against `once` or a number.
                (None, Err(why)) => port.tell(|_| [atom!(udp_error), port.id, why]),
            }
        }
    }

    /// Gives the owner of an active socket what came before its connection failed. The last words
    /// of a peer tend to say why it left.
    pub(super) fn deliver_the_rest(&mut self, port: &mut Port) {
        self.may_read = true;
        while self.active != Active::No && self.channel.is_none() {
            let heap = Heap::with_room(MESSAGE_WORDS);
            let Ok(Some(packet)) = self.next(&heap, port, 0, &mut { usize::MAX }) else { return };
            port.send(port.owner, self.message(&heap, port, packet));
            self.count_message(port);
        }
    }

    fn count_message(&mut self, port: &Port) {
        match &mut self.active {
            Active::Once => self.active = Active::No,
            Active::Counted(left) => *left -= 1,
            Active::No | Active::Always => {}
        }
        self.check_count(port);
    }

    /// The message of an active socket for what `recv` would give.
    fn message<'a>(&self, heap: &'a Heap, port: &Port, packet: Term<'a>) -> Term<'a> {
        match (packet.as_tuple(), self.options.packet) {
            (Some(parts), _) if !self.is_stream => {
                heap.tuple(&[&[atom!(udp), port.id], parts].concat())
            }
            (_, PacketType::Http { .. }) => heap.tuple(&[atom!(http), port.id, packet]),
            (_, PacketType::Tls) => packet,
            _ if self.options.delivers_as_port => {
                heap.tuple(&[port.id, heap.tuple(&[atom!(data), packet])])
            }
            _ => heap.tuple(&[atom!(tcp), port.id, packet]),
        }
    }

    /// The next packet, if it is there or comes within so many `reads`.
    fn next<'a>(
        &mut self,
        heap: &'a Heap,
        port: &mut Port,
        length: usize,
        reads: &mut usize,
    ) -> Result<Option<Term<'a>>, Reason> {
        loop {
            let whole = match self.packet_size(length) {
                Ok(size) => return Ok(Some(self.take_packet(heap, port, size))),
                Err(NoPacket::Invalid) => return Err(atom!(emsgsize)),
                Err(NoPacket::More(whole)) => whole,
            };
            let Some(file) = self.file.as_ref().filter(|_| self.may_read) else { return Ok(None) };
            if *reads == 0 {
                poller::again(port, file.descriptor());
                return Ok(None);
            }
            *reads -= 1;
            if !self.is_stream {
                return self.next_datagram(heap, port).map_err(reason);
            }
            let lack = whole.map(|whole| self.input.lack(whole));
            let most = match self.options.packet {
                _ if self.options.read_ahead => lack.unwrap_or(0).max(self.options.buffer),
                PacketType::Raw => lack.unwrap_or(self.options.buffer),
                _ => lack.unwrap_or(1),
            };
            match self.input.fill(file.descriptor(), most) {
                Ok(None) => self.may_read = false,
                Ok(Some(0)) => return Err(atom!(closed)),
                // A short read has exhausted the file, which saves the read that would say so.
                Ok(Some(count)) => self.may_read = count == most || self.has_ended,
                Err(error) => return Err(self.loss(error)),
            }
        }
    }

    fn packet_type(&self) -> PacketType {
        match self.options.packet {
            PacketType::Http { binary, .. } if self.is_in_http_headers => {
                PacketType::Http { header: true, binary }
            }
            other => other,
        }
    }

    fn packet_size(&self, length: usize) -> Result<usize, NoPacket> {
        let (bytes, options) = (self.input.bytes(), &self.options);
        if length != 0 {
            return if bytes.len() >= length {
                Ok(length)
            } else {
                Err(NoPacket::More(Some(length)))
            };
        }
        let limits = Limits {
            packet_size: options.packet_size,
            line_length: options.buffer,
            line_delimiter: options.line_delimiter,
        };
        if self.options.packet == PacketType::Line {
            // A line is cut at `buffer`, so what lies beyond does not count against `packet_size`.
            return PacketType::Line.size(&bytes[..bytes.len().min(options.buffer)], limits);
        }
        self.packet_type().size(bytes, limits)
    }

    fn take_packet<'a>(&mut self, heap: &'a Heap, port: &mut Port, size: usize) -> Term<'a> {
        let (bytes, ty) = (&self.input.bytes()[..size], self.packet_type());
        let mut packet = ty.term(heap, bytes, |part| match ty {
            PacketType::Tls => heap.binary(&bytes[part]),
            _ => self.payload(heap, &bytes[part]),
        });
        match (ty, packet.as_tuple()) {
            (PacketType::Http { .. }, Some(&[tag, ..])) if tag == atom!(http_error) => {}
            (PacketType::Http { .. }, _) => self.is_in_http_headers = packet != atom!(http_eoh),
            (PacketType::Tls, Some(&[tag, _, ty, version, body])) => {
                packet = heap.tuple(&[tag, port.id, ty, version, body]);
            }
            _ => {}
        }
        self.input.consume(size);
        self.received.count(size);
        port.bytes_in += size as u64;
        packet
    }

    /// Bytes in the form that the options `mode` and `header` ask for.
    pub(super) fn payload<'a>(&self, heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
        match bytes.split_at_checked(self.options.header) {
            Some((header, rest)) if self.options.is_binary => {
                let prepend = |tail, &byte: &u8| heap.cons(Term::small(byte.into()), tail);
                header.iter().rfold(heap.binary(rest), prepend)
            }
            _ => data(heap, bytes, false),
        }
    }

    /// How an error of a connection is reported.
    pub(super) fn loss(&self, error: io::Error) -> Reason {
        if !matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe) {
            return reason(error);
        }
        if self.options.show_econnreset { atom!(econnreset) } else { atom!(closed) }
    }

    /// Acts on the end of the input, and gives back why it ended.
    fn input_failed(&mut self, port: &mut Port, why: Reason) -> Reason {
        if self.is_stream {
            self.input = Default::default();
            if self.active != Active::No {
                self.tell_end(port, why, if why == atom!(closed) { atom!(normal) } else { why });
            } else if self.options.exit_on_close {
                self.disconnect(port, atom!(closed));
                self.unreported = [None, Some(atom!(closed))];
            }
        }
        why
    }

    /// Tells the owner `why` the connection has ended. The port's other links get `exit`.
    pub(super) fn tell_end(&mut self, port: &mut Port, why: Reason, exit: Reason) {
        if !std::mem::replace(&mut self.has_told_end, true) {
            if why != atom!(closed) {
                port.tell(|_| [atom!(tcp_error), port.id, why]);
            }
            port.tell(|_| [atom!(tcp_closed), port.id]);
        }
        if self.options.exit_on_close {
            port.close_quietly(exit);
        }
    }
}
