//! A place on the disk for carried files, which the system needs to run or to load one, and which
//! another program needs to read one.
//!
//! An application's `priv` is unpacked whole, since a program there may look for its neighbours.
//! Its folder is named after a digest of its contents, so programs that carry the same files share
//! it. Each run checks every file before its first use, and so mends what a crash or a cleaner of
//! temporary files has left incomplete. Folders that no program has needed for a while are deleted.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use erlcast_abi::archive::{Entry, Kind, Precedence};
use erlcast_abi::launch::OVERLAY_FOLDER;

use super::carried::{self, normal};
use super::overlay;
use crate::heap::term::Term;
use crate::sys::private::{self, Lease};
use crate::sys::{files, lock, stdio};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::program;

natives! {
    leaf "erlcast":"unpacked"/1 => unpacked;
}

/// The carried `priv` folders.
static ROOTS: LazyLock<Vec<Entry<'static>>> = LazyLock::new(|| {
    let entries = program::archives().flat_map(|archive| archive.entries());
    entries.filter(|entry| entry.kind == Kind::Priv).collect()
});

/// Where each of them has been unpacked. The lock is held meanwhile.
static PLACES: Mutex<BTreeMap<&[u8], Lease>> = Mutex::new(BTreeMap::new());

/// `path`, or if it is in a carried `priv`, the place where the system finds that file.
pub(crate) fn on_disk(path: &Path) -> io::Result<Cow<'_, Path>> {
    if let Some(place) = overlay_place(path)? {
        return Ok(place.into());
    }
    let normal = normal(path);
    for root in ROOTS.iter().filter(|root| is_only_carried(root)) {
        if let Ok(rest) = files::without_drive(&normal).strip_prefix(path_of(root)) {
            return Ok(place(root, rest)?.join(rest).into());
        }
    }
    Ok(path.into())
}

/// `text`, a command line or an argument, with the places on the disk for the carried `priv`
/// folders that it mentions.
pub(crate) fn with_places(mut text: Vec<u8>) -> io::Result<Vec<u8>> {
    if let Some(root) = overlay::root() {
        text = with_overlay_places(&text, root.as_os_str().as_encoded_bytes())?;
    }
    if memchr::memmem::find(&text, b"/priv").is_none() {
        return Ok(text);
    }
    for root in ROOTS.iter() {
        let mut from = 0;
        while let Some(span) = mention(&text, from, root).filter(|_| is_only_carried(root)) {
            let below = text[span.end..]
                .iter()
                .skip(1)
                .take_while(|&&byte| byte == b'/' || is_in_name(byte));
            let place = place(root, &files::path(below.copied().collect()))?;
            let place = place.into_os_string().into_encoded_bytes();
            from = span.start + place.len();
            text.splice(span, place);
        }
    }
    Ok(text)
}

/// The same for the files of an overlay, by their paths from the current folder or through `root`.
fn with_overlay_places(mut text: &[u8], root: &[u8]) -> io::Result<Vec<u8>> {
    let mut changed = Vec::new();
    while !text.is_empty() {
        // The root may have any bytes in its name.
        let known = if text.starts_with(root) { root.len() } else { 0 };
        let rest = text[known..].iter().take_while(|&&byte| byte == b'/' || is_in_name(byte));
        let word;
        (word, text) = text.split_at((known + rest.count()).max(1));
        // A bare name is more likely a word than a file.
        let path = Some(files::path(word.into())).filter(|_| word.contains(&b'/'));
        match path.map(|path| overlay_place(&path)).transpose()?.flatten() {
            Some(place) => changed.extend(place.as_os_str().as_encoded_bytes()),
            None => changed.extend(word),
        }
    }
    Ok(changed)
}

/// Where the system finds `path`, if only an overlay has that.
fn overlay_place(path: &Path) -> io::Result<Option<PathBuf>> {
    let entry = overlay::find(path).filter(|_| files::info(path, false).is_err());
    let Some((entry, root)) = entry.zip(carried::find(OVERLAY_FOLDER.as_ref())) else {
        return Ok(None);
    };
    let relative = overlay::relative(&entry);
    Ok(Some(place(&root, &relative)?.join(relative)))
}

/// Where `text` next names the folder `root`, perhaps by way of `ebin/../priv`.
fn mention(text: &[u8], from: usize, root: &Entry<'_>) -> Option<std::ops::Range<usize>> {
    /// The most bytes that such a detour is taken to have.
    const DETOUR: usize = 32;
    let application = &root.path[..root.path.len() - "priv".len()];
    for start in memchr::memmem::find_iter(&text[from..], application).map(|at| from + at) {
        // `/srv/app/priv` does not name `/app/priv`, but `-I/app/priv` does.
        let word = text[..start].rsplit(|&byte| byte != b'/' && !is_in_name(byte)).next()?;
        if !word.is_empty() && (!word.starts_with(b"-") || word.contains(&b'/')) {
            continue;
        }
        let nearest = start + root.path.len();
        for end in nearest..=text.len().min(nearest + DETOUR) {
            let is_whole = text.get(end).is_none_or(|&byte| !is_in_name(byte));
            if is_whole && normal(&files::path(text[start..end].to_vec())) == path_of(root) {
                return Some(start - files::drive_at_end(&text[..start])..end);
            }
        }
    }
    None
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(&byte) || !byte.is_ascii()
}

fn path_of(entry: &Entry<'_>) -> PathBuf {
    files::path(entry.path.to_vec())
}

/// Whether the program sees the carried folder, and not one that is installed at its path.
fn is_only_carried(root: &Entry<'_>) -> bool {
    root.precedence != Precedence::Disk || files::info(&path_of(root), true).is_err()
}

/// Where `root` is unpacked. That is done again if `wanted`, a path within it, has gone since.
fn place(root: &Entry<'static>, wanted: &Path) -> io::Result<PathBuf> {
    let mut places = lock(&PLACES);
    if let Some(place) = places.get(root.path).map(|home| home.path.join("priv"))
        && files::info(&place.join(wanted), true).is_ok()
    {
        return Ok(place);
    }
    let home = unpack(root).inspect_err(|error| {
        stdio::complain(&format!(
            "erlcast: cannot unpack `{}`: {error}. Set ERLCAST_UNPACK_DIR to a folder with a plain \
             name, in which only this user can write, and programs can run.\n",
            path_of(root).display()
        ));
    })?;
    let place = home.path.join("priv");
    places.insert(root.path, home);
    Ok(place)
}

fn unpack(root: &Entry<'static>) -> io::Result<Lease> {
    let store = private::folder()?;
    let lease = Lease::take(store.join(files::path(root.bytes.to_vec())))?;
    private::sweep(&store);
    let home = &lease.path;
    let is_within =
        |entry: &Entry<'_>| entry.path.get(root.path.len()).is_none_or(|&byte| byte == b'/');
    let entries = program::archives().flat_map(|archive| archive.starting_with(root.path));
    let mut folders = Vec::new();
    // A folder comes before what is in it.
    for entry in entries.filter(is_within) {
        let path = home.join(files::path(entry.path[root.path.len() - "priv".len()..].to_vec()));
        if entry.kind.is_folder() {
            private::make_folder(&path, entry.mode.into())?;
            folders.push((path, entry.modified.into()));
        } else {
            private::put(&path, home, entry.bytes, entry.mode.into(), entry.modified.into())?;
        }
    }
    for (path, modified) in folders {
        files::set_times(&path, modified, modified)?;
    }
    Ok(lease)
}

fn unpacked<'a>(p: &'a Process, text: Term<'a>) -> Outcome<'a> {
    Ok(match with_places(text.as_bytes().or_badarg()?.into_owned()) {
        Ok(text) => p.binary(&text),
        Err(error) => crate::io::errno::reason(error),
    })
}
