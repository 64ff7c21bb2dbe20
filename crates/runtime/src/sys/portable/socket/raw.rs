//! The calls that only the module `socket` makes. It can open no socket, so none gets further.

use std::io;
use std::path::Path;

use self::raw::Inquiry;
use crate::sys::descriptor::Descriptor;
use crate::sys::files::unsupported;
use crate::sys::socket::Socket;
use crate::sys::socket::batch::{Incoming, Outgoing, Room};
use crate::sys::socket::raw::Kind;

macro_rules! refuse {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub(crate) fn $name(&self, $(_: $argument),*) -> io::Result<$result> {
            Err(unsupported())
        }
    )*};
}

impl Socket {
    pub(crate) fn of_kind(_: Kind, _: Option<&Path>) -> io::Result<Socket> {
        Err(unsupported())
    }

    /// A write fails at once.
    pub(crate) fn is_writable(&self) -> bool {
        true
    }

    refuse! {
        kind() -> Kind;
        bind_raw(&[u8]) -> ();
        connect_raw(&[u8]) -> bool;
        take_error() -> ();
        raw_address(bool) -> Vec<u8>;
        send_file(&Descriptor, i64, usize) -> Option<usize>;
        inquire(&str, Inquiry) -> Inquiry;
        configuration() -> Vec<Inquiry>;
        send_one(&Outgoing<'_>, i32) -> Option<usize>;
        send_many(&[Outgoing<'_>], i32) -> Option<Vec<usize>>;
        receive_bytes(usize, i32) -> Option<Vec<u8>>;
        receive_many(usize, Room, i32) -> Option<Vec<Incoming>>;
    }
}

pub(in crate::sys) mod batch {
    pub(crate) const MOST_PARTS: usize = 1;
}

pub(crate) mod control {
    use crate::sys::socket::options::Key;

    pub(crate) fn items(_: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
        std::iter::empty()
    }

    pub(crate) fn push(_: &mut Vec<u8>, _: Key, _: &[u8]) {}
}

pub(in crate::sys) mod raw {
    pub(crate) struct Inquiry {
        pub(crate) fact: [u8; 0],
    }

    impl Inquiry {
        pub(crate) fn new(_: &[u8], _: &[u8]) -> Inquiry {
            Inquiry { fact: [] }
        }

        pub(crate) fn name(&self) -> &[u8] {
            &[]
        }

        pub(crate) fn start(&self) -> &[u8] {
            &[]
        }
    }
}
