//! Datagrams with control data, each item of which is a key and some integers.

use std::ffi::c_int;
use std::io;

use socket2::SockAddr;

use super::control;
use crate::sys::descriptor::Descriptor;
use crate::sys::errno::counted;
use crate::sys::socket::options::Key;

/// Room for a few items.
const CONTROL_SIZE: usize = 96;

pub(in crate::sys) struct Message {
    pub(in crate::sys) from: SockAddr,
    pub(in crate::sys) bytes: Vec<u8>,
    /// An item with several integers is here once for each.
    pub(in crate::sys) items: Vec<(Key, c_int)>,
}

/// Reads a datagram, and cuts it to `most` bytes.
pub(in crate::sys) fn receive(socket: &Descriptor, most: usize) -> io::Result<Message> {
    let (mut bytes, mut items) = (Vec::<u8>::with_capacity(most), Vec::new());
    let mut part = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: most };
    let mut control = [0u8; CONTROL_SIZE];
    // SAFETY: the header describes live buffers with their true sizes, and what is read from them
    // afterwards is what the system says it has written.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut part, 1);
        header.msg_control = control.as_mut_ptr().cast();
        header.msg_controllen = CONTROL_SIZE as _;
        let (count, from) = SockAddr::try_init(|storage, length| {
            (header.msg_name, header.msg_namelen) = (storage.cast(), *length);
            let count = libc::recvmsg(socket.number(), &raw mut header, libc::MSG_CMSG_CLOEXEC);
            *length = header.msg_namelen;
            counted(count)
        })?;
        bytes.set_len(count);
        for (key, data) in control::items(&control[..header.msg_controllen as _]) {
            match data {
                &[byte] => items.push((key, byte.into())),
                data => {
                    let (values, _) = data.as_chunks();
                    items.extend(values.iter().map(|&value| (key, c_int::from_ne_bytes(value))));
                }
            }
        }
        Ok(Message { from, bytes, items })
    }
}

pub(in crate::sys) fn send(
    socket: &Descriptor,
    to: Option<&SockAddr>,
    items: &[(Key, &[c_int])],
    bytes: &[u8],
) -> io::Result<()> {
    let mut part = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    let mut control = Vec::new();
    for &(key, values) in items {
        let data: Vec<_> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
        control::push(&mut control, key, &data);
    }
    // SAFETY: the header describes live buffers with their true sizes.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut part, 1);
        if let Some(to) = to {
            (header.msg_name, header.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len());
        }
        (header.msg_control, header.msg_controllen) =
            (control.as_mut_ptr().cast(), control.len() as _);
        counted(libc::sendmsg(socket.number(), &raw const header, libc::MSG_NOSIGNAL)).map(drop)
    }
}
