//! Building bitstrings.

use crate::{BigInt, Bits};

impl Bits {
    /// The bit at `index`, counted from the most significant bit of the first byte.
    ///
    /// # Panics
    ///
    /// If `index` lies beyond the last byte.
    pub fn bit(&self, index: u64) -> bool {
        self.bytes[(index / 8) as usize] & (0x80 >> (index % 8)) != 0
    }

    /// Appends one bit.
    pub fn push_bit(&mut self, bit: bool) {
        let offset = self.len % 8;
        match self.bytes.last_mut() {
            Some(last) if offset != 0 => *last |= u8::from(bit) << (7 - offset),
            _ => self.bytes.push(u8::from(bit) << 7),
        }
        self.len += 1;
    }

    /// Appends the first `size` bits of `other`.
    ///
    /// # Panics
    ///
    /// If it has too few bytes.
    pub fn push_prefix(&mut self, other: &Bits, size: u64) {
        self.push_bytes(&other.bytes[..(size / 8) as usize]);
        (size / 8 * 8..size).for_each(|index| self.push_bit(other.bit(index)));
    }

    /// Appends the low `size` bits of `value`, as an integer segment does.
    pub fn push_integer(&mut self, value: &BigInt, size: u64, is_little: bool) {
        let (mut bytes, whole) = (value.to_signed_bytes_le(), (size / 8) as usize);
        bytes.resize(whole + 1, if *value < BigInt::ZERO { 0xff } else { 0 });
        // In either order, what is left of a byte holds the highest bits.
        let (low, high) = bytes.split_at_mut(whole);
        if is_little {
            self.push_bytes(low);
        }
        (0..size % 8).rev().for_each(|index| self.push_bit(high[0] >> index & 1 != 0));
        if !is_little {
            low.reverse();
            self.push_bytes(low);
        }
    }

    /// Appends whole bytes, at any alignment.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        if self.len.is_multiple_of(8) {
            self.bytes.extend_from_slice(bytes);
            self.len += bytes.len() as u64 * 8;
        } else {
            for byte in bytes {
                (0..8).for_each(|index| self.push_bit(byte & (0x80 >> index) != 0));
            }
        }
    }
}
