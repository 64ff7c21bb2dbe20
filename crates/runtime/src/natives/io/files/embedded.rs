//! Files that the program carries with it, such as those in an application's `priv` folder. They
//! hide whatever the disk has at their paths from those who only read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::names;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlcast":"embed_file"/2 => embed;
}

static FILES: Mutex<BTreeMap<PathBuf, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

fn embed<'a>(_: &'a Process, path: Term<'a>, bytes: Term<'a>) -> Outcome<'a> {
    lock(&FILES).insert(names::path(path)?, bytes.as_bytes().or_badarg()?.into());
    Ok(atom!(ok))
}

pub(super) fn contents(path: &Path) -> Option<Arc<[u8]>> {
    lock(&FILES).get(path).cloned()
}

/// The names in a folder that lead to embedded files.
pub(super) fn entries(folder: &Path) -> BTreeSet<OsString> {
    let files = lock(&FILES);
    let after = files.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    let below = after.map_while(|(path, _)| path.strip_prefix(folder).ok());
    let names = below.filter_map(|path| path.iter().next()).filter(|_| folder.is_absolute());
    names.map(Into::into).collect()
}
