//! The driver of `gen_tcp` and `gen_udp`.
//!
//! An operation runs at once in the calling process. If the socket is not ready, the caller gets a
//! reference and becomes a [`Waiter`]. It keeps its own timeout, and calls [`Socket::cancel`].

pub(crate) mod address;
mod channel;
mod datagram;
pub(crate) mod options;
mod receive;
mod send;

use std::collections::VecDeque;
use std::sync::Arc;

use self::options::Options;
use self::receive::Active;
use super::input::Input;
use super::output::{Outgoing, Output};
use super::{Driver, MESSAGE_WORDS, Port, Reason, Waiter, poller, tagged};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::errno::reason;
use crate::sys::poller::Readiness;
use crate::sys::socket::options::Key;
use crate::sys::socket::{Address, Family, Socket as File};
use crate::vm::dist::{Connection, Unfinished};
use crate::vm::process::Process;
use crate::vm::scheduler::pool;

/// A result, or the reference to wait for.
pub(crate) type Answer<'a> = Result<Term<'a>, Reason>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unconnected,
    Listening,
    Connecting,
    Connected,
}

pub(crate) struct Socket {
    /// Nothing once the connection has been lost, which a passive socket outlives.
    file: Option<File>,
    pub(crate) family: Family,
    pub(crate) is_stream: bool,
    /// The fun that its process runs, for the sockets that it accepts.
    server: Fragment,
    state: State,
    options: Options,
    active: Active,
    /// Who waits to accept, to connect or to receive, and for how many bytes.
    readers: VecDeque<(Waiter, usize)>,
    /// Who waits for the queue to shrink, and to what size.
    writers: Vec<(Waiter, usize)>,
    input: Input,
    output: Output,
    /// False from when a read exhausts the file until the next event.
    may_read: bool,
    /// Whether the end of the input is in the file, so that no further event will come.
    has_ended: bool,
    /// Whether an active socket has said `tcp_closed`.
    has_told_end: bool,
    is_in_http_headers: bool,
    /// Whether its writing half is to be shut down once the queue is empty.
    shuts_down: bool,
    /// What the next receive and the next send say, since the other has lost the connection.
    unreported: [Option<Reason>; 2],
    /// The connection to another node that it carries.
    channel: Option<Arc<Connection>>,
    /// The signal of that node whose latest fragment is being read.
    inflow: Option<Box<Unfinished>>,
    received: Traffic,
    sent: Traffic,
}

#[derive(Default)]
struct Traffic {
    bytes: u64,
    packets: u64,
    largest: u64,
    /// The running mean of a packet's distance from the mean size.
    deviation: f64,
}

impl Traffic {
    fn count(&mut self, size: usize) {
        self.bytes += size as u64;
        self.packets += 1;
        self.largest = self.largest.max(size as u64);
        let distance = (size as f64 - self.bytes as f64 / self.packets as f64).abs();
        self.deviation += (distance - self.deviation) / self.packets as f64;
    }
}

impl Socket {
    /// Opens a port for `file`, which may be connected or listening already.
    pub(crate) fn open(
        server: Term<'_>,
        owner: Term<'static>,
        file: File,
        family: Family,
        is_stream: bool,
    ) -> Answer<'static> {
        let state = if file.peer_address().is_ok() { State::Connected } else { State::Unconnected };
        Socket::new(server, file, family, is_stream, state).start(server, owner)
    }

    fn new(server: Term<'_>, file: File, family: Family, is_stream: bool, state: State) -> Socket {
        Socket {
            file: Some(file),
            family,
            is_stream,
            server: Fragment::new(server),
            state,
            options: Options::default(),
            active: Active::No,
            readers: VecDeque::new(),
            writers: Vec::new(),
            input: Input::default(),
            output: Output::default(),
            may_read: false,
            has_ended: false,
            has_told_end: false,
            is_in_http_headers: false,
            shuts_down: false,
            unreported: [None; 2],
            channel: None,
            inflow: None,
            received: Traffic::default(),
            sent: Traffic::default(),
        }
    }

    fn start(self, server: Term<'_>, owner: Term<'static>) -> Answer<'static> {
        let name: &[u8] = if self.is_stream { b"tcp_inet" } else { b"udp_inet" };
        // A stream that is not yet connected would be reported as one that has ended.
        let is_live = !self.is_stream || self.state == State::Connected;
        let id = super::open(server, owner, name, self)?;
        let watch = |port: &mut Port, socket: &mut Socket| {
            socket.watch(port).inspect_err(|_| port.close(atom!(normal)))
        };
        is_live.then(|| super::with_driver(id, watch)).flatten().transpose()?;
        Ok(id)
    }

    fn watch(&self, port: &Port) -> Result<(), Reason> {
        poller::watch(port, self.file()?.descriptor()).map_err(reason)
    }

    pub(crate) fn file(&self) -> Result<&File, Reason> {
        self.file.as_ref().ok_or(atom!(ebadf))
    }

    pub(crate) fn peer(&self) -> Result<Address, Reason> {
        self.connection()?.peer_address().map_err(reason)
    }

    fn connection(&self) -> Result<&File, Reason> {
        self.file.as_ref().filter(|_| self.state == State::Connected).ok_or(atom!(enotconn))
    }

    pub(crate) fn listen(&mut self, port: &Port, backlog: i32) -> Result<(), Reason> {
        self.file()?.listen(backlog).map_err(reason)?;
        if std::mem::replace(&mut self.state, State::Listening) == State::Unconnected {
            self.watch(port)?;
        }
        Ok(())
    }

    /// Gives `ok` or a reference.
    pub(crate) fn connect<'a>(
        &mut self,
        p: &'a Process,
        port: &mut Port,
        to: &Address,
    ) -> Answer<'a> {
        match self.state {
            _ if !self.is_stream => {}
            State::Unconnected => {}
            State::Connected => return Err(atom!(eisconn)),
            State::Listening | State::Connecting => return Err(atom!(einval)),
        }
        self.file()?.connect(to).map_err(reason)?;
        if !self.is_stream {
            self.state = State::Connected;
            return Ok(atom!(ok));
        }
        self.state = State::Connecting;
        self.watch(port)?;
        // Over loopback the handshake may be complete by now. The caller waits for the event all
        // the same, so that a loop of connections does not outrun an acceptor in this program.
        Ok(self.wait_to_read(p, 0))
    }

    /// How connecting has ended, if it has.
    fn check_connection(&mut self) -> Option<Result<(), Reason>> {
        let result = self.file.as_ref()?.connection_result()?.map_err(reason);
        self.state = if result.is_ok() { State::Connected } else { State::Unconnected };
        Some(result)
    }

    /// Gives `{ok, Socket}` or a reference.
    pub(crate) fn accept<'a>(&mut self, p: &'a Process, port: &Port, at_once: bool) -> Answer<'a> {
        if self.state != State::Listening {
            return Err(atom!(einval));
        } else if !at_once || !self.readers.is_empty() {
            let reference = self.wait_to_read(p, 0);
            self.serve_acceptors(port);
            return Ok(reference);
        }
        match self.try_accept(p.pid()) {
            Some(accepted) => Ok(tagged(p, accepted)),
            None => Ok(self.wait_to_read(p, 0)),
        }
    }

    fn try_accept(&self, owner: Term<'static>) -> Option<Answer<'static>> {
        let accepted = self.file.as_ref()?.accept().transpose()?.map_err(reason);
        Some(accepted.and_then(|file| {
            // The system passes on the listener's other options itself.
            if let Some(priority) = self.options.priority {
                file.set_number(Key::PRIORITY, priority).map_err(reason)?;
            }
            let server = self.server.term();
            let mut socket = Socket::new(server, file, self.family, true, State::Connected);
            socket.options = self.options;
            socket.start(server, owner)
        }))
    }

    fn serve_acceptors(&mut self, port: &Port) {
        while let Some((waiter, _)) = self.first_reader()
            && let Some(accepted) = self.try_accept(waiter.pid())
        {
            self.readers.pop_front();
            let heap = Heap::with_room(MESSAGE_WORDS);
            waiter.answer(port, &heap, tagged(&heap, accepted));
        }
    }

    fn wait_to_read<'a>(&mut self, p: &'a Process, length: usize) -> Term<'a> {
        let (waiter, reference) = Waiter::new(p);
        self.readers.push_back((waiter, length));
        reference
    }

    /// The reader whose turn it is. Those that have died lose theirs.
    fn first_reader(&mut self) -> Option<(Waiter, usize)> {
        while !self.readers.front()?.0.is_alive() {
            self.readers.pop_front();
        }
        self.readers.front().copied()
    }

    /// Answers `{error, timeout}` to the waiter with this reference, unless it has its answer.
    pub(crate) fn cancel(&mut self, port: &mut Port, id: u64) {
        if self.state == State::Listening {
            // A client may be there whose event has not been taken yet.
            self.serve_acceptors(port);
        }
        let is_it = |(waiter, _): &(Waiter, usize)| waiter.0.id == id;
        if let Some(at) = self.readers.iter().position(is_it) {
            self.readers[at].0.finish(port, Err(atom!(timeout)));
            self.readers.remove(at);
        } else if let Some(at) = self.writers.iter().position(is_it) {
            self.writers.remove(at).0.finish(port, Err(atom!(timeout)));
            if self.options.send_timeout_close {
                self.disconnect(port, atom!(closed));
            }
        }
    }

    /// Closes the file, and drops what is on its way in either direction.
    fn disconnect(&mut self, port: &Port, why: Reason) {
        (self.file, self.state) = (None, State::Unconnected);
        (self.input, self.output) = Default::default();
        self.dismiss(port, why);
    }

    /// For a socket that is closed. To close its file with input unread would reset the connection,
    /// and lose the end of the queue.
    fn drain_input(&mut self, port: &Port) {
        if let Some(file) = &self.file
            && !self.output.is_empty()
        {
            self.input.drain(port, file.descriptor());
        }
    }

    fn dismiss(&mut self, port: &Port, why: Reason) {
        let waiters = self.readers.drain(..).chain(self.writers.drain(..));
        waiters.for_each(|(waiter, _)| waiter.finish(port, Err(why)));
    }

    /// The flags of `prim_inet:getstatus/1`.
    pub(crate) fn status<'a>(&self) -> impl Iterator<Item = Term<'a>> + use<'a> {
        let is_listening = self.state == State::Listening;
        let flags = [
            (atom!(busy), !self.writers.is_empty()),
            (atom!(accepting), is_listening && !self.readers.is_empty()),
            (atom!(connecting), self.state == State::Connecting),
            (atom!(listen), is_listening),
            (atom!(connected), self.state == State::Connected),
            (atom!(open), self.file.is_some()),
        ];
        flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag))
    }

    /// One of the figures of `inet:getstat/2`.
    pub(crate) fn statistic(&self, name: &str) -> Option<u64> {
        let (direction, figure) = name.split_once('_')?;
        let traffic = if direction == "send" { &self.sent } else { &self.received };
        if let Some(connection) = &self.channel
            && direction == "send"
        {
            return channel::send_statistic(connection, figure);
        }
        Some(match (direction, figure) {
            ("recv" | "send", "oct") => traffic.bytes,
            ("recv" | "send", "cnt") => traffic.packets,
            ("recv" | "send", "max") => traffic.largest,
            ("recv" | "send", "avg") => traffic.bytes / traffic.packets.max(1),
            ("recv", "dvi") => traffic.deviation as u64,
            ("send", "pend") => self.output.len() as u64,
            _ => return None,
        })
    }
}

impl Driver for Socket {
    fn ready(&mut self, port: &mut Port, readiness: Readiness) {
        self.may_read |= readiness.can_read;
        self.has_ended |= readiness.has_ended;
        match self.state {
            State::Listening => return self.serve_acceptors(port),
            State::Connecting => {
                let Some(result) = self.check_connection() else { return };
                self.readers.drain(..).for_each(|(waiter, _)| waiter.finish(port, result));
            }
            State::Connected | State::Unconnected => {}
        }
        if readiness.can_write {
            self.flush(port);
            self.channel.as_ref().inspect(|connection| connection.notice_room());
        }
        if port.is_open() {
            self.deliver(port);
        } else {
            self.drain_input(port);
        }
    }

    fn command(&mut self, port: &mut Port, data: Outgoing<'_>) -> Result<(), Reason> {
        let result = self.write(port, data, true);
        port.tell(|heap| [atom!(inet_reply), port.id, super::status(heap, result)]);
        Ok(())
    }

    fn queued(&self) -> usize {
        self.output.len()
    }

    fn close(&mut self, port: &Port) {
        self.active = Active::No;
        self.dismiss(port, atom!(closed));
        if self.options.linger == Some(0) {
            self.output = Output::default();
        }
        self.drain_input(port);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // With a time to linger, `close` blocks even on a socket that otherwise does not.
        if let (Some(1..), Some(file)) = (self.options.linger, self.file.take()) {
            pool::run(move || drop(file));
        }
    }
}
