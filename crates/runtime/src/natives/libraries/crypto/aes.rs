//! AES with a key of any of its three sizes.

use aes::cipher::{Array, BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};

use super::xor;

pub(super) const BLOCK: usize = 16;
/// The blocks that are enciphered together, which lets the processor overlap them.
pub(super) const BATCH: usize = 64;

pub(super) type Block = [u8; BLOCK];

pub(super) enum Aes {
    Bits128(Aes128),
    Bits192(Aes192),
    Bits256(Aes256),
}

impl Aes {
    pub(super) fn new(key: &[u8]) -> Option<Aes> {
        match key.len() {
            16 => Aes128::new_from_slice(key).ok().map(Aes::Bits128),
            24 => Aes192::new_from_slice(key).ok().map(Aes::Bits192),
            _ => Aes256::new_from_slice(key).ok().map(Aes::Bits256),
        }
    }

    pub(super) fn encrypt(&self, blocks: &mut [Block]) {
        let blocks = Array::cast_slice_from_core_mut(blocks);
        match self {
            Aes::Bits128(aes) => aes.encrypt_blocks(blocks),
            Aes::Bits192(aes) => aes.encrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.encrypt_blocks(blocks),
        }
    }

    pub(super) fn decrypt(&self, blocks: &mut [Block]) {
        let blocks = Array::cast_slice_from_core_mut(blocks);
        match self {
            Aes::Bits128(aes) => aes.decrypt_blocks(blocks),
            Aes::Bits192(aes) => aes.decrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.decrypt_blocks(blocks),
        }
    }

    pub(super) fn encrypted(&self, mut block: Block) -> Block {
        self.encrypt(std::slice::from_mut(&mut block));
        block
    }

    /// Adds to `data` the encryptions of the blocks that `next` gives, one for each of its own.
    pub(super) fn add_counters(&self, data: &mut [u8], mut next: impl FnMut() -> u128) {
        let mut stream = [[0; BLOCK]; BATCH];
        for chunk in data.chunks_mut(BLOCK * BATCH) {
            let stream = &mut stream[..chunk.len().div_ceil(BLOCK)];
            stream.fill_with(|| next().to_be_bytes());
            self.encrypt(stream);
            xor(chunk, stream.as_flattened());
        }
    }
}
