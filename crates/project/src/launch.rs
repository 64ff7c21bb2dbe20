//! What a program starts with besides its code: arguments for `erl`, and files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use erlcast_abi::launch::Role as Kind;
use erlcast_abi::launch::refusal;
use erlcast_term::Atom;

use crate::reader::Reader;

/// What a release or an escript says of its program's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// What it makes of its command line.
    pub kind: Kind,
    /// The name of a service.
    pub name: Atom,
    /// The version of a service.
    pub version: String,
    /// What follows the `%%!` of a script.
    pub arguments: String,
    /// The configuration and the overlay of a service, or what a script has in its archive.
    pub files: Vec<CarriedFile>,
}

/// A file that a program carries, at a path that is on no disk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CarriedFile {
    /// Where the program finds it.
    pub path: PathBuf,
    /// Its contents.
    pub bytes: Arc<[u8]>,
    /// Its permissions and its time.
    pub stamp: Stamp,
    /// Whether it is an empty folder instead.
    pub is_folder: bool,
    /// The application from whose folder the path starts, if it is not absolute.
    pub application: Option<Atom>,
}

impl CarriedFile {
    pub(crate) fn new(path: PathBuf, bytes: Arc<[u8]>, stamp: Stamp) -> CarriedFile {
        CarriedFile { path, bytes, stamp, is_folder: false, application: None }
    }
}

/// What a carried file keeps besides its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The bits of its permissions.
    pub mode: u16,
    /// When it was last changed, in seconds since 1970.
    pub modified: u32,
}

impl Stamp {
    /// That of a file which the build makes.
    pub const FILE: Stamp = Stamp { mode: 0o444, modified: 0 };
    /// That of a folder which the build makes.
    pub const FOLDER: Stamp = Stamp { mode: 0o555, modified: 0 };

    /// That of what is at `path`. A reproducible build has no time after `SOURCE_DATE_EPOCH`.
    pub fn of(path: &Path) -> Stamp {
        let Ok(facts) = path.metadata() else { return Stamp::FILE };
        #[cfg(unix)]
        let mode = (std::os::unix::fs::MetadataExt::mode(&facts) & 0o777) as u16;
        #[cfg(not(unix))]
        let mode = if facts.is_dir() { Stamp::FOLDER.mode } else { Stamp::FILE.mode };
        let age =
            facts.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let latest = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok());
        let modified = age.map_or(0, |age| age.as_secs().try_into().unwrap_or(u32::MAX));
        Stamp { mode, modified: modified.min(latest.unwrap_or(u32::MAX)) }
    }
}

/// Refuses the flags among `words`, from `setting` in `file`, that the program would refuse when it
/// starts. Tells whether there is none.
pub(crate) fn check_flags(reader: &Reader, setting: &str, file: &Path, words: &[String]) -> bool {
    let mut is_sound = true;
    for (at, flag) in words.iter().enumerate().take_while(|(_, word)| *word != "-extra") {
        let next = words.get(at + 1).map_or("", String::as_str);
        // What a variable will give is checked then.
        if let Some(why) =
            refusal(flag, next).filter(|_| !flag.contains("${") && !next.contains("${"))
        {
            reader.refuse(setting, file, &format!("`{flag}`: {why}"), "Remove the flag");
            is_sound = false;
        }
    }
    is_sound
}
