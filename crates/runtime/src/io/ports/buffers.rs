//! Bytes on their way in and out. An empty buffer holds no memory, so an idle port is cheap.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;

/// The most that a length in a packet's header makes a buffer grow by before the bytes have come.
const FIRST_GROWTH: usize = 1 << 16;

/// What has been read, and not yet given to a process.
#[derive(Default)]
pub(super) struct Input {
    bytes: Vec<u8>,
    start: usize,
}

impl Input {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    pub(super) fn consume(&mut self, count: usize) {
        self.start += count;
        if self.start == self.bytes.len() {
            *self = Input::default();
        }
    }

    pub(super) fn put_back(&mut self, bytes: &[u8]) {
        *self = Input { bytes: [bytes, self.bytes()].concat(), start: 0 };
    }

    /// How much to read next for a packet of `size` bytes in all.
    pub(super) fn lack(&self, size: usize) -> usize {
        let present = self.bytes().len();
        size.saturating_sub(present).min(present.max(FIRST_GROWTH))
    }

    /// Reads once, at most `most` bytes. Gives nothing if that would block, and 0 at the end.
    pub(super) fn fill(&mut self, file: &impl AsRawFd, most: usize) -> io::Result<Option<usize>> {
        self.bytes.drain(..std::mem::take(&mut self.start));
        self.bytes.try_reserve(most).map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))?;
        let room = self.bytes.spare_capacity_mut().as_mut_ptr();
        // SAFETY: there is room for that many bytes.
        let count = attempt(|| counted(unsafe { libc::read(file.as_raw_fd(), room.cast(), most) }));
        if let Ok(Some(count)) = count {
            // SAFETY: `read` has written them.
            unsafe { self.bytes.set_len(self.bytes.len() + count) };
        }
        self.consume(0);
        count
    }
}

/// What a file would not take yet.
#[derive(Default)]
pub(super) struct Output(VecDeque<u8>);

impl Output {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes `bytes` after a header of `header` bytes with their number, and queues what is left.
    pub(super) fn send(&mut self, file: impl Write, header: usize, bytes: &[u8]) -> io::Result<()> {
        let counted;
        let mut bytes = bytes;
        if header != 0 {
            counted = [&(bytes.len() as u32).to_be_bytes()[4 - header..], bytes].concat();
            bytes = &counted;
        }
        let written = if self.is_empty() { write(file, bytes)? } else { 0 };
        self.0.extend(&bytes[written..]);
        Ok(())
    }

    /// Writes as much of the queue as `file` takes.
    pub(super) fn flush(&mut self, mut file: impl Write) -> io::Result<()> {
        while !self.is_empty() {
            match write(&mut file, self.0.as_slices().0)? {
                0 => return Ok(()),
                written => drop(self.0.drain(..written)),
            }
        }
        *self = Output::default();
        Ok(())
    }
}

/// Writes until all is written or the file is full, so that an event is sure to follow.
fn write(mut file: impl Write, bytes: &[u8]) -> io::Result<usize> {
    let mut written = 0;
    while written < bytes.len()
        && let Some(count @ 1..) = attempt(|| file.write(&bytes[written..]))?
    {
        written += count;
    }
    Ok(written)
}

/// The result of a call on a file that does not block, or nothing if it would have.
pub(super) fn attempt<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<Option<T>> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            other => return other.map(Some),
        }
    }
}

/// The result of a system call that is negative when it fails.
pub(super) fn counted(result: impl TryInto<usize>) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Input, Output};
    use crate::io::packets::{Limits, PacketType};

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn packets_survive_short_writes_and_reads(
            sizes in prop::collection::vec(prop_oneof![0..40usize, 0..400_000usize], 1..8),
            step in 500..70_000usize,
        ) {
            let (near, far) = UnixStream::pair().unwrap();
            [&near, &far].into_iter().for_each(|it| it.set_nonblocking(true).unwrap());
            let packet = |&size: &usize| (0..size).map(|at| (at % 251) as u8).collect();
            let sent: Vec<Vec<u8>> = sizes.iter().map(packet).collect();
            let (mut output, mut input, mut got) = (Output::default(), Input::default(), vec![]);
            sent.iter().for_each(|packet| output.send(&near, 4, packet).unwrap());
            while input.fill(&far, step).unwrap().is_some() {
                while let Ok(size) = PacketType::Counted(4).size(input.bytes(), Limits::NONE) {
                    got.push(input.bytes()[4..size].to_vec());
                    input.consume(size);
                }
                output.flush(&near).unwrap();
            }
            prop_assert!(got == sent);
            prop_assert_eq!((input.bytes.capacity(), output.0.capacity()), (0, 0));
        }
    }
}
