//! Sending and receiving with flags, addresses and control data, one message or many at a time.

use std::io;

use super::layout::ADDRESS_SIZES;
use crate::sys::errno::{attempt, counted};
use crate::sys::socket::Socket;
use crate::sys::socket::batch::{Incoming, Outgoing, Room};

/// The most parts in a message, and the most messages in a batch.
pub(crate) const MOST_PARTS: usize = libc::UIO_MAXIOV as usize;

/// The header of a message with these parts, and with an address and control data at these places.
fn header(
    address: *const [u8],
    parts: *const [libc::iovec],
    control: *const [u8],
) -> libc::mmsghdr {
    // SAFETY: zeros are null pointers and numbers.
    let mut header: libc::mmsghdr = unsafe { std::mem::zeroed() };
    let message = &mut header.msg_hdr;
    if !address.is_empty() {
        (message.msg_name, message.msg_namelen) = (address as *mut _, address.len() as _);
    }
    (message.msg_iov, message.msg_iovlen) = (parts as *mut _, parts.len() as _);
    (message.msg_control, message.msg_controllen) = (control as *mut _, control.len() as _);
    header
}

impl Outgoing<'_> {
    fn header(&self) -> libc::mmsghdr {
        // An `IoSlice` is an `iovec`.
        header(self.to, &raw const *self.parts as *const [libc::iovec], self.control)
    }
}

/// An empty vector with room for `size` bytes that a call with these flags will say it has written.
fn buffer(size: usize, flags: i32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size)?;
    // With this flag TCP counts bytes that it drops.
    if flags & libc::MSG_TRUNC != 0 {
        bytes.spare_capacity_mut().fill(std::mem::MaybeUninit::new(0));
    }
    Ok(bytes)
}

/// All of these give nothing if they would block.
impl Socket {
    /// Gives the number of bytes that were taken.
    pub(crate) fn send_one(&self, message: &Outgoing<'_>, flags: i32) -> io::Result<Option<usize>> {
        let (header, flags) = (message.header().msg_hdr, flags | libc::MSG_NOSIGNAL);
        // SAFETY: the header describes live buffers with their true sizes.
        attempt(|| counted(unsafe { libc::sendmsg(self.0.number(), &raw const header, flags) }))
    }

    /// Gives the number of bytes of each message that was taken, which may not be all.
    pub(crate) fn send_many(
        &self,
        messages: &[Outgoing<'_>],
        flags: i32,
    ) -> io::Result<Option<Vec<usize>>> {
        let mut headers: Vec<_> = messages.iter().map(Outgoing::header).collect();
        let (start, count, flags) =
            (headers.as_mut_ptr(), headers.len(), flags | libc::MSG_NOSIGNAL);
        // SAFETY: the headers describe live buffers with their true sizes.
        let send = || unsafe { libc::sendmmsg(self.0.number(), start, count as _, flags as _) };
        let count = attempt(|| counted(send()))?;
        Ok(count.map(|count| headers[..count].iter().map(|sent| sent.msg_len as usize).collect()))
    }

    pub(crate) fn receive_bytes(&self, most: usize, flags: i32) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = buffer(most, flags)?;
        let room = bytes.as_mut_ptr().cast();
        // SAFETY: there is room for that many bytes.
        let count = attempt(|| counted(unsafe { libc::recv(self.0.number(), room, most, flags) }))?;
        let Some(count) = count else { return Ok(None) };
        // SAFETY: the call has written them.
        unsafe { bytes.set_len(count.min(most)) };
        Ok(Some(bytes))
    }

    /// Gives at least one message, and at most `most`.
    pub(crate) fn receive_many(
        &self,
        most: usize,
        room: Room,
        flags: i32,
    ) -> io::Result<Option<Vec<Incoming>>> {
        let place =
            |bytes: &mut Vec<u8>, size| std::ptr::slice_from_raw_parts(bytes.as_mut_ptr(), size);
        // None of these grows, so what they hold stays where the headers say.
        let mut messages = Vec::with_capacity(most);
        let mut parts =
            vec![libc::iovec { iov_base: std::ptr::null_mut(), iov_len: room.bytes }; most];
        let mut headers = Vec::with_capacity(most);
        for part in &mut parts {
            let mut from = buffer(ADDRESS_SIZES[1], 0)?;
            let mut bytes = buffer(room.bytes, flags)?;
            // The system leaves the padding between items as it is.
            let mut control = buffer(room.control, 0)?;
            control.resize(room.control, 0);
            part.iov_base = bytes.as_mut_ptr().cast();
            let parts = std::slice::from_ref(part);
            headers.push(header(
                place(&mut from, ADDRESS_SIZES[1]),
                parts,
                place(&mut control, room.control),
            ));
            messages.push(Incoming { from, bytes, control, flags: 0 });
        }

        let (start, timeout) = (headers.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the headers describe live buffers with their true sizes.
        let receive =
            || unsafe { libc::recvmmsg(self.0.number(), start, most as _, flags as _, timeout) };
        let Some(count) = attempt(|| counted(receive()))? else { return Ok(None) };

        messages.truncate(count);
        for (message, header) in messages.iter_mut().zip(&headers) {
            // SAFETY: the call has written that much of each.
            unsafe {
                message.bytes.set_len(room.bytes.min(header.msg_len as usize));
                message.from.set_len(ADDRESS_SIZES[1].min(header.msg_hdr.msg_namelen as usize));
            }
            message.control.truncate(header.msg_hdr.msg_controllen as _);
            message.flags = header.msg_hdr.msg_flags;
        }
        Ok(Some(messages))
    }
}
