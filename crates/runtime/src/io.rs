//! What processes exchange with the world outside: ports, sockets, children and standard streams.

pub(crate) mod errno;
pub(crate) mod ports;
pub(crate) mod stdio;
