//! Natives on files, ports, sockets and the standard streams.

pub(crate) mod console;
mod endpoints;
pub(crate) mod files;
pub(crate) mod hosts;
mod net;
pub(crate) mod packets;
pub(crate) mod ports;
pub(crate) mod sockets;
