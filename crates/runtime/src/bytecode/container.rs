//! The container of a `.beam` file: `FOR1`, a size, `BEAM`, then chunks of a name, a size and
//! padded data.

use md5::{Digest, Md5};

use super::Damage;

const CUT_SHORT: Damage = "it is cut short";

pub(crate) struct Container<'a>(Vec<([u8; 4], &'a [u8])>);

impl<'a> Container<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Container<'a>, Damage> {
        let mut file = Bytes(file.strip_prefix(b"FOR1").ok_or("it is not a BEAM file")?);
        let form = file.counted()?.strip_prefix(b"BEAM").ok_or("it is not a BEAM file")?;
        let (mut rest, mut chunks) = (Bytes(form), Vec::new());
        while !rest.0.is_empty() {
            let (name, data) = (rest.array()?, rest.counted()?);
            chunks.push((name, data));
            rest.take((data.len().wrapping_neg() % 4).min(rest.0.len()))?;
        }
        Ok(Container(chunks))
    }

    pub(crate) fn chunk(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.0.iter().find(|chunk| chunk.0 == name).map(|chunk| chunk.1)
    }

    /// The checksum of all that decides what the code does.
    pub(crate) fn md5(&self) -> [u8; 16] {
        const FUN_BYTES: usize = 24;

        let mut md5 = Md5::new();
        for name in ["AtU8", "Code", "StrT", "ImpT", "ExpT", "FunT", "LitT", "Meta", "Recs", "DbgB"]
        {
            let Some(data) = self.chunk(name.as_bytes()) else { continue };
            if name != "FunT" {
                md5.update(data);
                continue;
            }
            // The last field of each fun is made from this very sum, and counts as zero.
            let (count, funs) = data.split_at(data.len().min(4));
            md5.update(count);
            for fun in funs.as_chunks::<FUN_BYTES>().0 {
                md5.update(&fun[..FUN_BYTES - 4]);
                md5.update([0; 4]);
            }
        }
        md5.finalize().into()
    }
}

/// What is left to read of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'a>(pub(super) &'a [u8]);

impl<'a> Bytes<'a> {
    #[inline]
    pub(super) fn take(&mut self, count: usize) -> Result<&'a [u8], Damage> {
        self.0.split_off(..count).ok_or(CUT_SHORT)
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8, Damage> {
        self.0.split_off_first().copied().ok_or(CUT_SHORT)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Damage> {
        self.take(N)?.try_into().or(Err(CUT_SHORT))
    }

    pub(super) fn word(&mut self) -> Result<u32, Damage> {
        self.array().map(u32::from_be_bytes)
    }

    /// A word, and then that many bytes.
    pub(super) fn counted(&mut self) -> Result<&'a [u8], Damage> {
        let size = self.word()?;
        self.take(size as usize)
    }

    /// A word, and then that many rows.
    pub(super) fn table<T>(
        &mut self,
        mut row: impl FnMut(&mut Bytes<'a>) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        (0..self.word()?).map(|_| row(self)).collect()
    }
}
