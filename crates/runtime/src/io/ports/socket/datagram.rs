//! Datagrams, and the ancillary data that goes with them.

use std::ffi::c_int;
use std::io;
use std::os::fd::AsRawFd;

use socket2::SockAddr;

use super::{Socket, State, address};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::buffers::{attempt, counted};
use crate::io::ports::{Port, Reason};

const LARGEST_DATAGRAM: usize = 1 << 18;
/// The name, level and type of each kind of ancillary data.
const ANCILLARY: [(&str, c_int, c_int); 3] = [
    ("tos", libc::IPPROTO_IP, libc::IP_TOS),
    ("ttl", libc::IPPROTO_IP, libc::IP_TTL),
    ("tclass", libc::IPPROTO_IPV6, libc::IPV6_TCLASS),
];

/// Aligned room for one item of each kind.
type Control = [u64; 4 * ANCILLARY.len()];

impl Socket {
    /// `{Address, Port, Data}`, with the ancillary data before `Data` if there is any.
    pub(super) fn next_datagram<'a>(
        &mut self,
        heap: &'a Heap,
        port: &mut Port,
    ) -> io::Result<Option<Term<'a>>> {
        let Some(file) = &self.file else { return Ok(None) };
        let most = self.options.buffer.min(LARGEST_DATAGRAM);
        let (mut bytes, mut items) = (Vec::with_capacity(most), Vec::new());
        let Some(from) = attempt(|| read(file, &mut bytes, &mut items))? else {
            self.may_read = false;
            return Ok(None);
        };
        self.received.count(bytes.len());
        port.bytes_in += bytes.len() as u64;
        let (host, number) = address::parts(heap, &from);
        let (number, payload) = (heap.int(number.unwrap_or(0)), self.payload(heap, &bytes));
        if items.is_empty() {
            return Ok(Some(heap.tuple(&[host, number, payload])));
        }
        let item = |(name, value)| {
            heap.tuple(&[crate::heap::atom::Atom::known(name).term(), heap.int(value)])
        };
        Ok(Some(heap.tuple(&[host, number, heap.list(items.into_iter().map(item)), payload])))
    }

    /// A connected socket sends to its peer, whatever the address.
    pub(crate) fn send_datagram(
        &mut self,
        port: &mut Port,
        to: Option<&SockAddr>,
        ancillary: &[Term<'_>],
        bytes: &[u8],
    ) -> Result<(), Reason> {
        let mut values = [None; ANCILLARY.len()];
        for item in ancillary {
            let [name, value] = item.as_array().ok_or(atom!(einval))?;
            let kind = ANCILLARY.iter().position(|it| Some(it.0) == name.atom_name());
            values[kind.ok_or(atom!(einval))?] = Some(value.as_int().ok_or(atom!(einval))?);
        }
        let to = to.filter(|_| self.state != State::Connected);
        write(self.file()?, to, values, bytes).map_err(reason)?;
        self.sent.count(bytes.len());
        port.bytes_out += bytes.len() as u64;
        Ok(())
    }
}

/// Reads a datagram into the capacity of `bytes`, and gives its sender.
fn read(
    file: &socket2::Socket,
    bytes: &mut Vec<u8>,
    items: &mut Vec<(&'static str, c_int)>,
) -> io::Result<SockAddr> {
    let mut part = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.capacity() };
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
            let count = counted(libc::recvmsg(file.as_raw_fd(), &raw mut header, 0))?;
            *length = header.msg_namelen;
            Ok(count)
        })?;
        bytes.set_len(count);
        let mut item = libc::CMSG_FIRSTHDR(&raw const header);
        while let Some(&libc::cmsghdr { cmsg_len, cmsg_level, cmsg_type, .. }) = item.as_ref() {
            if let Some(kind) = ANCILLARY.iter().find(|it| (it.1, it.2) == (cmsg_level, cmsg_type))
            {
                let value = libc::CMSG_DATA(item);
                let is_byte = cmsg_len == libc::CMSG_LEN(1) as _;
                let value =
                    if is_byte { (*value).into() } else { value.cast::<c_int>().read_unaligned() };
                items.push((kind.0, value));
            }
            item = libc::CMSG_NXTHDR(&raw const header, item);
        }
        Ok(from)
    }
}

fn write(
    file: &socket2::Socket,
    to: Option<&SockAddr>,
    values: [Option<c_int>; ANCILLARY.len()],
    bytes: &[u8],
) -> io::Result<usize> {
    let mut part = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    let mut control = Control::default();
    // SAFETY: the header describes live buffers with their true sizes, and `control` has room for
    // an item of each kind.
    unsafe {
        let mut header: libc::msghdr = std::mem::zeroed();
        (header.msg_iov, header.msg_iovlen) = (&raw mut part, 1);
        if let Some(to) = to {
            (header.msg_name, header.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len());
        }
        let (start, mut used) = (control.as_mut_ptr(), 0);
        for ((_, level, ty), value) in ANCILLARY.into_iter().zip(values) {
            let Some(value) = value else { continue };
            let item = start.byte_add(used).cast::<libc::cmsghdr>();
            (*item).cmsg_len = libc::CMSG_LEN(size_of::<c_int>() as _) as _;
            ((*item).cmsg_level, (*item).cmsg_type) = (level, ty);
            libc::CMSG_DATA(item).cast::<c_int>().write_unaligned(value);
            used += libc::CMSG_SPACE(size_of::<c_int>() as _) as usize;
            (header.msg_control, header.msg_controllen) = (start.cast(), used as _);
        }
        counted(libc::sendmsg(file.as_raw_fd(), &raw const header, 0))
    }
}
