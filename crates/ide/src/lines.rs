//! Between byte offsets, and the lines and UTF-16 columns that editors count in.

use std::ops::Range;
use std::sync::Arc;

use erlcast_db::{Db, File, queries};
use line_index::{LineIndex, WideEncoding, WideLineCol};

#[salsa::tracked]
pub(crate) fn lines(db: &dyn Db, file: File) -> Lines {
    Lines::new(queries::text(db, file).clone().unwrap_or_default())
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Lines {
    text: Arc<str>,
    index: LineIndex,
}

impl Lines {
    pub(crate) fn new(text: impl Into<Arc<str>>) -> Lines {
        let text: Arc<str> = text.into();
        // The protocol also ends a line at a lone `\r`, and the index only at `\n`.
        let index = match text.contains('\r') {
            true => LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n")),
            false => LineIndex::new(&text),
        };
        Lines { text, index }
    }

    /// The line and the column of `offset`, both from 0.
    pub(crate) fn position(&self, offset: u32) -> (u32, u32) {
        let offset = self.text.floor_char_boundary(offset as usize) as u32;
        let mut place = self.index.line_col(offset.into());
        place.col = place.col.min(self.content(place.line).len() as u32);
        let column = self.index.to_wide(WideEncoding::Utf16, place).map_or(0, |wide| wide.col);
        (place.line, column)
    }

    /// The offset of a line and a column. One beyond an end means that end, and one within a
    /// character means its start.
    pub(crate) fn offset(&self, line: u32, column: u32) -> u32 {
        let content = self.content(line);
        let wide = WideLineCol { line, col: column.min(content.len() as u32) };
        let bytes = self.index.to_utf8(WideEncoding::Utf16, wide).map_or(0, |place| place.col);
        self.text.floor_char_boundary(content.end.min(content.start + bytes as usize)) as u32
    }

    /// Where a line lies, without its end. One beyond the last is empty.
    fn content(&self, line: u32) -> Range<usize> {
        let Some(whole) = self.index.line(line).map(Range::<usize>::from) else {
            return self.text.len()..self.text.len();
        };
        whole.start..whole.start + self.text[whole].trim_end_matches(['\r', '\n']).len()
    }
}
