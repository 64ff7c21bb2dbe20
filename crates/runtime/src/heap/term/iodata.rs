//! Walking iodata: a binary, or a deep list of bytes and binaries whose tails may be binaries.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Bits, Term};
use crate::heap::work_list::Room;

/// A leaf of a deep list.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Byte(u8),
    Bits(Bits<'a>),
}

impl<'a> Term<'a> {
    /// Shows the bytes and bitstrings of a deep list in order, until `visit` gives `None` or
    /// something else turns up. After a whole walk, gives the number of cells.
    #[inline(always)]
    pub(crate) fn pieces(self, mut visit: impl FnMut(Piece<'a>) -> Option<()>) -> Option<usize> {
        let mut room = Room::new();
        let mut pending = room.list();
        let (mut rest, mut cells) = (self, 0usize);
        loop {
            while let Some((head, tail)) = rest.as_cons() {
                (rest, cells) = (tail, cells.wrapping_add(1));
                if let Some(byte) = head.as_small() {
                    visit(Piece::Byte(byte.try_into().ok()?))?;
                } else if head.as_cons().is_some() {
                    if !tail.is_nil() {
                        pending.push(tail);
                    }
                    rest = head;
                } else if !head.is_nil() {
                    visit(Piece::Bits(head.as_bits()?))?;
                }
            }
            if !rest.is_nil() {
                visit(Piece::Bits(rest.as_bits()?))?;
            }
            let Some(next) = pending.pop() else { return Some(cells) };
            rest = next;
        }
    }

    /// Shows the bytes of iodata in runs, and gives their number. If it is not iodata, some may
    /// have been shown.
    pub(crate) fn iodata_runs(self, mut visit: impl FnMut(&[u8])) -> Option<usize> {
        let (mut loose, mut size) = (SmallVec::<[u8; 256]>::new(), 0usize);
        let mut show = |bytes: &[u8]| {
            size = size.saturating_add(bytes.len());
            if !bytes.is_empty() {
                visit(bytes);
            }
        };
        self.pieces(|piece| {
            if matches!(piece, Piece::Bits(_)) || loose.len() == loose.inline_size() {
                show(&loose);
                loose.clear();
            }
            match piece {
                Piece::Byte(byte) => loose.push(byte),
                Piece::Bits(bits) => show(&bits.is_binary().then(|| bits.to_bytes())?),
            }
            Some(())
        })?;
        show(&loose);
        Some(size)
    }

    /// The bytes of iodata. An aligned binary is not copied, even in a list of its own.
    pub(crate) fn as_iodata(self) -> Option<Cow<'a, [u8]>> {
        let only = self.as_cons().filter(|(_, tail)| tail.is_nil()).map_or(self, |(head, _)| head);
        only.as_bytes().or_else(|| {
            let mut bytes = Vec::new();
            self.iodata_runs(|run| bytes.extend_from_slice(run))?;
            Some(Cow::Owned(bytes))
        })
    }
}
