//! Changes to files.

use std::path::PathBuf;

use erlcast_syntax::{Edit, FileId};

/// Edits to any files, after which one may move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// They do not overlap.
    pub edits: Vec<Edit>,
    /// The file that is named after what is renamed, and its new path.
    pub moved: Option<(FileId, PathBuf)>,
}

/// `text` after `edits`, which are all of its file and do not overlap.
pub fn apply_edits<'a>(text: &str, edits: impl IntoIterator<Item = &'a Edit>) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|edit| edit.span);
    let (mut new, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        new += &text[done..edit.span.start as usize];
        new += &edit.text;
        done = edit.span.end as usize;
    }
    new + &text[done..]
}

/// `new` with the kind of line ends that the first line of `file` has.
pub(crate) fn with_line_ends_of(file: &str, new: &str) -> String {
    let has_crlf = file.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    if has_crlf { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new.to_owned() }
}
