//! The files of one application, as a program carries them.
//!
//! ```text
//! u32       the size of the whole archive
//! u32       the number of entries
//! entries   in the order of their paths, each of six u32: the kind, the precedence and the mode,
//!           then the offset and size of its path and of its contents, then its time
//! bytes     the paths, then the contents
//! ```
//!
//! Numbers are little-endian. A path is absolute and normalised, and stands for the place where
//! the file was when the program was built.

/// A file or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Its path.
    pub path: &'a [u8],
    /// What it is.
    pub kind: Kind,
    /// How it ranks beside what the disk has at that path.
    pub precedence: Precedence,
    /// Its contents.
    pub bytes: &'a [u8],
    /// The bits of its permissions.
    pub mode: u16,
    /// When it was last changed, in seconds since 1970.
    pub modified: u32,
}

/// What an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A folder.
    Folder,
    /// Any file.
    File,
    /// The `.beam` file of a module that counts as loaded from the start.
    Module,
    /// The same for one of OTP's, whose stubs stand for natives.
    OtpModule,
    /// A folder called `priv`, which is unpacked as one. Its contents are a name that only folders
    /// with the same files have.
    Priv,
}

impl Kind {
    /// Whether other entries can be in it.
    pub fn is_folder(self) -> bool {
        matches!(self, Kind::Folder | Kind::Priv)
    }
}

/// Which of the disk and the archive a program sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precedence {
    /// The disk, if it has anything there.
    Disk,
    /// The archive, until the program writes to that path.
    Archive,
    /// The archive alone. Nothing at or below that path can be changed.
    ReadOnly,
}

const HEADER_BYTES: usize = 8;
const ROW_BYTES: usize = 24;

/// An archive that [`write`] made.
#[derive(Clone, Copy)]
pub struct Archive<'a>(pub &'a [u8]);

impl<'a> Archive<'a> {
    /// Its entries, in the order of their paths.
    pub fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        (0..self.number(4)).map(move |index| self.entry(index))
    }

    /// Its entries whose paths start with `prefix`, in order.
    pub fn starting_with(self, prefix: &[u8]) -> impl Iterator<Item = Entry<'a>> {
        let (mut low, mut high) = (0, self.number(4));
        while low < high {
            let middle = low.midpoint(high);
            if self.entry(middle).path < prefix {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let rest = (low..self.number(4)).map(move |index| self.entry(index));
        rest.take_while(move |entry| entry.path.starts_with(prefix))
    }

    /// The entry at `path`.
    pub fn find(self, path: &[u8]) -> Option<Entry<'a>> {
        self.starting_with(path).next().filter(|entry| entry.path == path)
    }

    fn entry(self, index: usize) -> Entry<'a> {
        let row = HEADER_BYTES + index * ROW_BYTES;
        let part = |at| &self.0[self.number(at)..][..self.number(at + 4)];
        let kinds = [Kind::Folder, Kind::File, Kind::Module, Kind::OtpModule, Kind::Priv];
        let precedences = [Precedence::Disk, Precedence::Archive, Precedence::ReadOnly];
        Entry {
            kind: kinds[usize::from(self.0[row])],
            precedence: precedences[usize::from(self.0[row + 1])],
            path: part(row + 4),
            bytes: part(row + 12),
            mode: (self.number(row) >> 16) as u16,
            modified: self.number(row + 20) as u32,
        }
    }

    fn number(self, at: usize) -> usize {
        u32::from_le_bytes(std::array::from_fn(|byte| self.0[at + byte])) as usize
    }
}

/// The archive of `entries`, unless it would take 4 GiB.
pub fn write(mut entries: Vec<Entry<'_>>) -> Option<Vec<u8>> {
    entries.sort_by_key(|entry| entry.path);
    let mut path_at = HEADER_BYTES + entries.len() * ROW_BYTES;
    let mut bytes_at = path_at + entries.iter().map(|entry| entry.path.len()).sum::<usize>();
    let size = bytes_at + entries.iter().map(|entry| entry.bytes.len()).sum::<usize>();
    u32::try_from(size).ok()?;

    let mut numbers = vec![size, entries.len()];
    for Entry { path, kind, precedence, bytes, mode, modified } in &entries {
        let class = *kind as usize | (*precedence as usize) << 8 | usize::from(*mode) << 16;
        numbers.extend([class, path_at, path.len(), bytes_at, bytes.len(), *modified as usize]);
        path_at += path.len();
        bytes_at += bytes.len();
    }
    let mut archive = Vec::with_capacity(size);
    archive.extend(numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes()));
    entries.iter().for_each(|entry| archive.extend_from_slice(entry.path));
    entries.iter().for_each(|entry| archive.extend_from_slice(entry.bytes));
    Some(archive)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_found_by_path_and_by_prefix() {
        let entry = |path: &'static str, kind, bytes: &'static str| Entry {
            path: path.as_bytes(),
            kind,
            precedence: Precedence::ReadOnly,
            bytes: bytes.as_bytes(),
            mode: 0o755,
            modified: 1_800_000_000,
        };
        let file = entry("/a/priv/x", Kind::File, "contents");
        let (folder, sibling) =
            (entry("/a/priv", Kind::Folder, ""), entry("/a/priv.b", Kind::Module, "b"));
        let bytes = write(vec![file, sibling, folder]).unwrap();
        let archive = Archive(&bytes);

        assert_eq!(archive.entries().collect::<Vec<_>>(), [folder, sibling, file]);
        assert_eq!(archive.find(b"/a/priv/x"), Some(file));
        assert_eq!(archive.find(b"/a/pri"), None);
        assert_eq!(archive.starting_with(b"/a/priv/").collect::<Vec<_>>(), [file]);
    }
}
