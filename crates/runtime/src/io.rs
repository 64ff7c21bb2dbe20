//! What processes exchange with the world outside: ports, sockets and children.

pub(crate) mod endpoint;
pub(crate) mod errno;
pub(crate) mod packets;
pub(crate) mod ports;
pub(crate) mod readiness;
