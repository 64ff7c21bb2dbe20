//! What is sent and received with flags, addresses and control data, one message or many at a time.

use std::io::IoSlice;

pub(crate) use crate::sys::net::socket::batch::MOST_PARTS;

/// An empty address is none.
pub(crate) struct Outgoing<'a> {
    pub(crate) to: &'a [u8],
    pub(crate) parts: &'a [IoSlice<'a>],
    pub(crate) control: &'a [u8],
}

#[derive(Default)]
pub(crate) struct Incoming {
    pub(crate) from: Vec<u8>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) control: Vec<u8>,
    pub(crate) flags: i32,
}

/// The most that is taken of each message.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) bytes: usize,
    pub(crate) control: usize,
}
