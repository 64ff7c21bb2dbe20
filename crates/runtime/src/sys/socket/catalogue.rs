//! The options, control data, flags and requests that the module `socket` has names for.

use super::layout::Shape;
use super::options::Key;
pub(crate) use crate::sys::net::socket::catalogue::*;

/// Makes entries of the constants in the caller's `system`, from rows such as `Both INT: ttl IP_TTL, minttl IP_MINTTL;`.
macro_rules! entries {
    ($($access:ident $shape:path: $($name:tt $constant:ident),+;)*) => {
        &[$($(Entry {
            name: stringify!($name),
            number: system::$constant as i32,
            access: Access::$access,
            shape: &$shape,
        },)+)*]
    };
}
pub(in crate::sys) use entries;

/// An option, a kind of control data, or a request.
pub(crate) struct Entry {
    pub(crate) name: &'static str,
    pub(crate) number: i32,
    pub(crate) access: Access,
    pub(crate) shape: &'static Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Get,
    Set,
    Both,
}

pub(crate) struct Level {
    pub(crate) name: &'static str,
    pub(crate) number: i32,
    pub(crate) options: &'static [Entry],
    pub(crate) missing_options: &'static str,
    pub(crate) items: &'static [Entry],
}

pub(crate) fn level(number: i32) -> Option<&'static Level> {
    LEVELS.iter().find(|level| level.number == number)
}

pub(crate) fn option(key: Key) -> Option<&'static Entry> {
    level(key.level)?.options.iter().find(|option| option.number == key.number)
}

pub(crate) fn item(key: Key) -> Option<&'static Entry> {
    level(key.level)?.items.iter().find(|item| item.number == key.number)
}

pub(crate) fn request(name: &str) -> Option<&'static Entry> {
    REQUESTS.iter().find(|request| request.name == name)
}
