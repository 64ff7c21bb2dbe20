//! The bytes of the records in the cache.
//!
//! Keys cover the compiler's own sources, so a record is only ever read by the code that wrote it,
//! and the format needs neither versions nor names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use erlcast_term::{Atom, Mfa};

use super::Key;

/// A value that can be stored.
pub(crate) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Reads a value from the front of `bytes`.
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

/// Implements [`Wire`] for a struct, given all its fields.
macro_rules! wire_struct {
    ($name:ty { $($field:ident),+ }) => {
        impl $crate::cache::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::cache::Wire::put(&self.$field, out);)+
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::cache::Wire::take(bytes)?),+ })
            }
        }
    };
}
pub(crate) use wire_struct;

wire_struct!(Mfa { module, function, arity });

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(bytes: &mut &[u8]) -> Option<u8> {
        bytes.split_off_first().copied()
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(bytes: &mut &[u8]) -> Option<bool> {
        Some(u8::take(bytes)? != 0)
    }
}

impl Wire for u32 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(bytes: &mut &[u8]) -> Option<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = u8::take(bytes)?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Wire for Key {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }

    fn take(bytes: &mut &[u8]) -> Option<Key> {
        Some(Key(bytes.split_off(..16)?.try_into().ok()?))
    }
}

impl Wire for Atom {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn take(bytes: &mut &[u8]) -> Option<Atom> {
        let len = u32::take(bytes)? as usize;
        Some(str::from_utf8(bytes.split_off(..len)?).ok()?.into())
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Arc<T> {
    fn put(&self, out: &mut Vec<u8>) {
        T::put(self, out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        T::take(bytes).map(Arc::new)
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::take(bytes)?, B::take(bytes)?))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        take_all(bytes)
    }
}

impl<T: Wire + Ord> Wire for BTreeSet<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        take_all(bytes)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        take_all::<(K, V), _>(bytes)
    }
}

fn take_all<T: Wire, C: FromIterator<T>>(bytes: &mut &[u8]) -> Option<C> {
    (0..u32::take(bytes)?).map(|_| T::take(bytes)).collect()
}
