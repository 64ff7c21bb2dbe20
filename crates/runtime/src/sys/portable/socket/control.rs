//! Control data, which is neither sent nor received.

use crate::sys::socket::options::Key;

pub(crate) fn items(_: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
    std::iter::empty()
}

/// It keeps the bytes only so that the send is refused.
pub(crate) fn push(control: &mut Vec<u8>, key: Key, bytes: &[u8]) {
    control.extend(key.number.to_ne_bytes().iter().chain(bytes));
}
