//! Building bitstrings.

use crate::Bits;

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
