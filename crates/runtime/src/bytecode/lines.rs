//! The chunk `Line`, which says where in the source each `line` instruction is.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Damage;
use super::container::Bytes;
use super::operand::Operand;
use crate::heap::atom::Atom;
use crate::sys::lock;

#[derive(Default)]
pub(super) struct Lines {
    files: Vec<String>,
    /// An index into the files and a line, for each location from 1.
    locations: Vec<(u32, u32)>,
}

impl Lines {
    pub(super) fn read(module: Atom, chunk: &[u8]) -> Result<Lines, Damage> {
        let mut chunk = Bytes(chunk);
        let [_version, _flags, _instructions, location_count, file_count] =
            [chunk.word()?, chunk.word()?, chunk.word()?, chunk.word()?, chunk.word()?];
        let (mut file, mut locations) = (0, Vec::new());
        while locations.len() < location_count as usize {
            match chunk.operand()? {
                Operand::Atom(index) => file = index,
                Operand::Integer(line) => locations.push((file, line.try_into().unwrap_or(0))),
                _ => return Err("its table of lines is damaged"),
            }
        }
        let mut files = vec![format!("{}.erl", module.name())];
        for _ in 0..file_count {
            let size = u16::from_be_bytes(chunk.array()?);
            files.push(String::from_utf8_lossy(chunk.take(size.into())?).into_owned());
        }
        Ok(Lines { files, locations })
    }

    /// The file and the line of a location.
    pub(super) fn get(&self, location: u32) -> Option<(&'static str, u32)> {
        let &(file, line) = self.locations.get((location as usize).checked_sub(1)?)?;
        Some((lasting(self.files.get(file as usize)?), line))
    }
}

/// The name of a file that a trace has shown, which may outlast its module.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

    let mut names = lock(&NAMES);
    names.get(name).copied().unwrap_or_else(|| {
        let name: &str = Box::leak(name.into());
        names.insert(name);
        name
    })
}
