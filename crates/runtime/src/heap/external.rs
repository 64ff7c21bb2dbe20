//! The external term format.
//!
//! A reference to a resource stands for something in this run of the program.
//! Encoding one notes it here, so that decoding trusts nothing in the bytes.

mod decode;
mod encode;
mod holes;
mod writer;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub(crate) use self::decode::{decode, decode_body, decode_local, decode_signal};
pub(crate) use self::encode::{Shared, Style, encode, encode_signal};
use crate::heap::{Heap, Resource, literal};

/// The byte that an encoded term starts with.
pub(crate) const VERSION: u8 = 131;

pub(crate) mod tag {
    pub(crate) const RECORD: u8 = 67;
    pub(crate) const FLOAT: u8 = 70;
    pub(crate) const BITS: u8 = 77;
    pub(crate) const COMPRESSED: u8 = 80;
    pub(crate) const PID: u8 = 88;
    pub(crate) const NARROW_PORT: u8 = 89;
    pub(crate) const REFERENCE: u8 = 90;
    pub(crate) const BYTE: u8 = 97;
    pub(crate) const INTEGER: u8 = 98;
    pub(crate) const FLOAT_TEXT: u8 = 99;
    pub(crate) const LATIN1_ATOM: u8 = 100;
    pub(crate) const SHORT_REFERENCE: u8 = 101;
    pub(crate) const OLD_PORT: u8 = 102;
    pub(crate) const OLD_PID: u8 = 103;
    pub(crate) const SMALL_TUPLE: u8 = 104;
    pub(crate) const TUPLE: u8 = 105;
    pub(crate) const NIL: u8 = 106;
    pub(crate) const STRING: u8 = 107;
    pub(crate) const LIST: u8 = 108;
    pub(crate) const BINARY: u8 = 109;
    pub(crate) const SMALL_BIG: u8 = 110;
    pub(crate) const BIG: u8 = 111;
    pub(crate) const FUN: u8 = 112;
    pub(crate) const EXPORT: u8 = 113;
    pub(crate) const OLD_REFERENCE: u8 = 114;
    pub(crate) const SMALL_LATIN1_ATOM: u8 = 115;
    pub(crate) const MAP: u8 = 116;
    pub(crate) const ATOM: u8 = 118;
    pub(crate) const SMALL_ATOM: u8 = 119;
    pub(crate) const PORT: u8 = 120;
    pub(crate) const LOCAL: u8 = 121;
}

/// The size of a float as text.
const FLOAT_TEXT_BYTES: usize = 31;

/// # Safety
/// `cell` is a static word, and `bytes` has `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_literal(
    cell: &std::sync::atomic::AtomicUsize,
    bytes: *const u8,
    length: usize,
) -> usize {
    use std::sync::atomic::Ordering;

    // SAFETY: as the caller promises.
    let (bytes, heap) = (unsafe { std::slice::from_raw_parts(bytes, length) }, Heap::default());
    let word = literal::make(decode(&heap, bytes).expect("the compiler encoded a term")).word();
    cell.compare_exchange(0, word, Ordering::Release, Ordering::Acquire).err().unwrap_or(word)
}

/// What has been encoded.
struct Encoded {
    resources: BTreeMap<u64, Weak<Resource>>,
    /// The number of resources at which the dead ones are next dropped.
    sweep_at: usize,
}

fn encoded() -> MutexGuard<'static, Encoded> {
    static ENCODED: Mutex<Encoded> =
        Mutex::new(Encoded { resources: BTreeMap::new(), sweep_at: 0 });
    ENCODED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Encoded {
    fn note_resource(&mut self, resource: &Arc<Resource>) {
        if self.resources.len() >= self.sweep_at {
            self.resources.retain(|_, it| it.strong_count() != 0);
            self.sweep_at = 2 * self.resources.len() + 16;
        }
        self.resources.insert(resource.id, Arc::downgrade(resource));
    }
}
