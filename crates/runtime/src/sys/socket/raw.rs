//! Sockets of any domain, type and protocol, whose addresses are the system's own bytes.

pub(crate) use crate::sys::net::socket::raw::Inquiry;

#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) domain: i32,
    pub(crate) ty: i32,
    pub(crate) protocol: i32,
}

impl Kind {
    pub(crate) fn is_stream(self) -> bool {
        self.ty == i32::from(socket2::Type::STREAM)
    }
}
