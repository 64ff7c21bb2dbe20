//! Between byte offsets, and the lines and UTF-16 columns that editors count in.

use erlcast_db::{Db, File};

#[salsa::tracked]
pub(crate) fn lines(db: &dyn Db, file: File) -> Lines {
    Lines::new(crate::text(db, file))
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Lines {
    /// Where each line starts, and where it ends before its `\n`, `\r\n` or `\r`.
    lines: Vec<(u32, u32)>,
    /// The characters outside ASCII, in order.
    wide: Vec<Wide>,
}

#[derive(Debug, PartialEq, Eq)]
struct Wide {
    start: u32,
    end: u32,
    /// The UTF-16 units of the text up to `end`.
    units: u32,
}

impl Lines {
    pub(crate) fn new(text: &str) -> Lines {
        let (mut lines, mut wide, mut start, mut units) = (Vec::new(), Vec::new(), 0, 0);
        for (offset, c) in text.char_indices() {
            let (at, end) = (offset as u32, (offset + c.len_utf8()) as u32);
            units += c.len_utf16() as u32;
            match c {
                '\n' if text[..offset].ends_with('\r') => start = end,
                '\n' | '\r' => lines.push((std::mem::replace(&mut start, end), at)),
                _ if !c.is_ascii() => wide.push(Wide { start: at, end, units }),
                _ => {}
            }
        }
        lines.push((start, text.len() as u32));
        Lines { lines, wide }
    }

    /// The line and the column of `offset`, both from 0.
    pub(crate) fn position(&self, offset: u32) -> (u32, u32) {
        let line = self.lines.partition_point(|&(start, _)| start <= offset) - 1;
        let (start, end) = self.lines[line];
        (line as u32, self.units(offset.min(end)) - self.units(start))
    }

    /// The offset of a line and a column. One beyond an end means that end, and one within a
    /// character means its start.
    pub(crate) fn offset(&self, line: u32, column: u32) -> u32 {
        let Some(&(start, end)) = self.lines.get(line as usize) else {
            return self.lines.last().map_or(0, |&(_, end)| end);
        };
        let units = self.units(start).saturating_add(column).min(self.units(end));
        let next = self.wide.partition_point(|it| it.units <= units);
        let offset = self.wide[..next].last().map_or(units, |it| it.end + (units - it.units));
        self.wide.get(next).map_or(offset, |it| offset.min(it.start))
    }

    fn units(&self, offset: u32) -> u32 {
        let before = &self.wide[..self.wide.partition_point(|it| it.end <= offset)];
        before.last().map_or(offset, |it| it.units + (offset - it.end))
    }
}
