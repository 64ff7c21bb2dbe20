//! Datagrams with control data, each item of which is a key and some integers.

use std::ffi::c_int;
use std::io;

use socket2::SockAddr;

use super::options::Key;
use crate::sys::descriptor::Descriptor;
use crate::sys::errno::counted;

/// Aligned room for a few items.
type Control = [u64; 12];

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
    let mut control = Control::default();
    // SAFETY: the header describes live buffers with their true sizes, and what is read from them
    // afterwards is what the system says it has written.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut part, 1);
        header.msg_control = control.as_mut_ptr().cast();
        header.msg_controllen = size_of::<Control>() as _;
        let (count, from) = SockAddr::try_init(|storage, length| {
            (header.msg_name, header.msg_namelen) = (storage.cast(), *length);
            let count = libc::recvmsg(socket.number(), &raw mut header, libc::MSG_CMSG_CLOEXEC);
            *length = header.msg_namelen;
            counted(count)
        })?;
        bytes.set_len(count);
        let mut item = libc::CMSG_FIRSTHDR(&raw const header);
        while let Some(&libc::cmsghdr { cmsg_len, cmsg_level, cmsg_type, .. }) = item.as_ref() {
            let key = Key { level: cmsg_level, number: cmsg_type };
            let size = cmsg_len - libc::CMSG_LEN(0) as usize;
            match std::slice::from_raw_parts(libc::CMSG_DATA(item), size) {
                &[byte] => items.push((key, byte.into())),
                data => {
                    let (values, _) = data.as_chunks();
                    items.extend(values.iter().map(|&value| (key, c_int::from_ne_bytes(value))));
                }
            }
            item = libc::CMSG_NXTHDR(&raw const header, item);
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
    let mut control = Control::default();
    // SAFETY: the header describes live buffers with their true sizes, and each item is checked to
    // fit in `control`.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut part, 1);
        if let Some(to) = to {
            (header.msg_name, header.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len());
        }
        let (start, mut used) = (control.as_mut_ptr(), 0);
        for &(key, values) in items {
            let (item, size) = (start.byte_add(used).cast::<libc::cmsghdr>(), size_of_val(values));
            used += libc::CMSG_SPACE(size as _) as usize;
            assert!(used <= size_of::<Control>());
            (*item).cmsg_len = libc::CMSG_LEN(size as _) as _;
            ((*item).cmsg_level, (*item).cmsg_type) = (key.level, key.number);
            libc::CMSG_DATA(item).copy_from_nonoverlapping(values.as_ptr().cast(), size);
            (header.msg_control, header.msg_controllen) = (start.cast(), used as _);
        }
        counted(libc::sendmsg(socket.number(), &raw const header, libc::MSG_NOSIGNAL)).map(drop)
    }
}
