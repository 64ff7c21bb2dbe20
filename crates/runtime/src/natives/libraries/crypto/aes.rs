//! AES with a key of any of its three sizes, as one cipher for the crates of the modes.
//!
//! It is its own backend. Lending the real ones would give a program a copy of every mode for each
//! size of key and each kind of processor.

use aes::cipher::consts::U16;
use aes::cipher::{
    Array, BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherDecrypt, BlockCipherEncBackend,
    BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, InOut, KeyInit, ParBlocks,
    ParBlocksSizeUser,
};
use aes::{Aes128, Aes192, Aes256};

pub(super) const BLOCK: usize = 16;
pub(super) const BATCH_BYTES: usize = size_of::<ParBlocks<Aes>>();

pub(super) type Block = [u8; BLOCK];

#[derive(Clone)]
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

    #[inline(never)]
    pub(super) fn encrypt(&self, blocks: &mut [Array<u8, U16>]) {
        match self {
            Aes::Bits128(aes) => aes.encrypt_blocks(blocks),
            Aes::Bits192(aes) => aes.encrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.encrypt_blocks(blocks),
        }
    }

    #[inline(never)]
    pub(super) fn decrypt(&self, blocks: &mut [Array<u8, U16>]) {
        match self {
            Aes::Bits128(aes) => aes.decrypt_blocks(blocks),
            Aes::Bits192(aes) => aes.decrypt_blocks(blocks),
            Aes::Bits256(aes) => aes.decrypt_blocks(blocks),
        }
    }
}

impl BlockSizeUser for Aes {
    type BlockSize = U16;
}

impl ParBlocksSizeUser for Aes {
    /// The blocks that are enciphered together, which lets the processor overlap them.
    type ParBlocksSize = U16;
}

impl BlockCipherEncrypt for Aes {
    fn encrypt_with_backend(&self, mode: impl BlockCipherEncClosure<BlockSize = U16>) {
        mode.call(self);
    }
}

impl BlockCipherDecrypt for Aes {
    fn decrypt_with_backend(&self, mode: impl BlockCipherDecClosure<BlockSize = U16>) {
        mode.call(self);
    }
}

impl BlockCipherEncBackend for Aes {
    fn encrypt_block(&self, block: InOut<'_, '_, Array<u8, U16>>) {
        self.encrypt(std::slice::from_mut(block.into_out_with_copied_in()));
    }

    fn encrypt_par_blocks(&self, blocks: InOut<'_, '_, ParBlocks<Aes>>) {
        self.encrypt(blocks.into_out_with_copied_in());
    }
}

impl BlockCipherDecBackend for Aes {
    fn decrypt_block(&self, block: InOut<'_, '_, Array<u8, U16>>) {
        self.decrypt(std::slice::from_mut(block.into_out_with_copied_in()));
    }

    fn decrypt_par_blocks(&self, blocks: InOut<'_, '_, ParBlocks<Aes>>) {
        self.decrypt(blocks.into_out_with_copied_in());
    }
}
