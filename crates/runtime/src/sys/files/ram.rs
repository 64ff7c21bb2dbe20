//! The contents of a file that is only in the program's memory, and so takes no descriptor.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use super::{FileKind, Info, invalid};

/// OTP's driver takes positions of 32 bits with a sign.
const LAST_POSITION: u64 = i32::MAX as u64;

pub(crate) struct Ram(Cursor<Vec<u8>>);

impl Ram {
    pub(super) fn new(bytes: Vec<u8>) -> Ram {
        Ram(Cursor::new(bytes))
    }

    pub(super) fn info(&self) -> Info {
        Info { size: self.0.get_ref().len() as u64, kind: FileKind::Regular, ..Info::default() }
    }

    pub(super) fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let before = self.0.position();
        if self.0.seek(to)? > LAST_POSITION {
            self.0.set_position(before);
            return Err(invalid());
        }
        Ok(self.0.position())
    }

    pub(super) fn read(&mut self, room: &mut [u8], at: Option<u64>) -> io::Result<usize> {
        self.go(at, |bytes| bytes.read(room))
    }

    pub(super) fn write(&mut self, parts: &[io::IoSlice<'_>], at: Option<u64>) -> io::Result<()> {
        self.go(at, |bytes| parts.iter().try_for_each(|part| bytes.write_all(part)))
    }

    pub(super) fn truncate(&mut self) {
        let size = self.0.position() as usize;
        self.0.get_mut().resize(size, 0);
    }

    /// Works from `at` and comes back, or else works from its own position.
    fn go<T>(
        &mut self,
        at: Option<u64>,
        work: impl FnOnce(&mut Cursor<Vec<u8>>) -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(at) = at else { return work(&mut self.0) };
        let before = self.0.position();
        self.seek(SeekFrom::Start(at))?;
        let result = work(&mut self.0);
        self.0.set_position(before);
        result
    }
}
