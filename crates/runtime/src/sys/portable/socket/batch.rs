//! Messages with flags and addresses. The system takes one at a time.

use std::io;

use socket2::{MaybeUninitSlice, RecvFlags, Type};

use super::raw::{from_system, to_system};
use crate::sys::errno::attempt;
use crate::sys::files::unsupported;
use crate::sys::os::socket::constants::MSG_TRUNC;
use crate::sys::socket::Socket;
use crate::sys::socket::batch::{Incoming, Outgoing, Room};

/// The most parts of one message, and the most messages of a batch.
pub(crate) const MOST_PARTS: usize = 1024;

/// The bytes that a call has put into room for `most`. Wine counts none of a datagram that is cut.
pub(super) fn taken(count: usize, told: RecvFlags, most: usize) -> usize {
    if told.is_truncated() { most } else { count.min(most) }
}

impl Socket {
    /// Gives how many bytes were taken, or nothing if there is no room.
    pub(crate) fn send_one(&self, message: &Outgoing<'_>, flags: i32) -> io::Result<Option<usize>> {
        if !message.control.is_empty() {
            return Err(unsupported());
        }
        // Windows refuses a message without parts.
        let nothing = [io::IoSlice::new(&[])];
        let parts = if message.parts.is_empty() { &nothing } else { message.parts };
        attempt(|| match message.to {
            [] => self.inner().send_vectored_with_flags(parts, flags),
            to => self.inner().send_to_vectored_with_flags(parts, &to_system(to)?, flags),
        })
    }

    /// The same for as many of `messages` as there is room for.
    pub(crate) fn send_many(
        &self,
        messages: &[Outgoing<'_>],
        flags: i32,
    ) -> io::Result<Option<Vec<usize>>> {
        let mut counts = Vec::new();
        for message in messages {
            match self.send_one(message, flags) {
                Ok(Some(count)) => counts.push(count),
                failed if counts.is_empty() => return failed.map(|_| None),
                _ => break,
            }
            if counts.last() != Some(&message.parts.iter().map(|part| part.len()).sum()) {
                break;
            }
        }
        Ok(Some(counts))
    }

    pub(crate) fn receive_bytes(&self, most: usize, flags: i32) -> io::Result<Option<Vec<u8>>> {
        Ok(self.receive(most, flags, false)?.map(|message| message.bytes))
    }

    /// The next message, as a batch of one.
    pub(crate) fn receive_many(
        &self,
        _: usize,
        room: Room,
        flags: i32,
    ) -> io::Result<Option<Vec<Incoming>>> {
        let has_sender = self.inner().r#type()? != Type::STREAM;
        Ok(self.receive(room.bytes, flags, has_sender)?.map(|message| vec![message]))
    }

    fn receive(&self, most: usize, flags: i32, with_sender: bool) -> io::Result<Option<Incoming>> {
        let mut message = Incoming::default();
        message.bytes.try_reserve_exact(most)?;
        // Only the vectored forms take a datagram that is cut for a success on Windows.
        let mut room = [MaybeUninitSlice::new(&mut message.bytes.spare_capacity_mut()[..most])];
        let received = attempt(|| {
            if !with_sender {
                return self.inner().recv_vectored_with_flags(&mut room, flags);
            }
            let (count, told, from) =
                self.inner().recv_from_vectored_with_flags(&mut room, flags)?;
            message.from = from_system(&from);
            Ok((count, told))
        });
        let Some((count, told)) = received? else { return Ok(None) };
        // SAFETY: the call has written them.
        unsafe { message.bytes.set_len(taken(count, told, most)) };
        message.flags = if told.is_truncated() { MSG_TRUNC as i32 } else { 0 };
        Ok(Some(message))
    }
}
