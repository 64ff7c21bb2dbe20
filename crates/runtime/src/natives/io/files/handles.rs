//! Open files. One that is not closed is closed when the last reference to it goes.

use std::io::{self, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Transferred, answer, blocking, effect, embedded, info, names, ok};
use crate::heap::Resource;
use crate::heap::term::Term;
use crate::sys::files::{Advice, File, FileKind, Modes, invalid};
use crate::sys::lock;
use crate::sys::stdio;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::{Process, Transfer};

natives! {
    transfer "prim_file":"open_nif"/2 => open;
    leaf "prim_file":"file_desc_to_ref_nif"/1 => adopt;
    leaf "erlcast":"memory_file"/1 => in_memory;
    leaf "prim_file":"get_handle_nif"/1 => descriptor;
    transfer "prim_file":"close_nif"/1 => close;
    leaf "prim_file":"seek_nif"/3 => seek;
    transfer "prim_file":"read_nif"/2 => |p, file, size| read(p, file, None, size);
    transfer "prim_file":"pread_nif"/3 => |p, file, at, size| read(p, file, Some(at), size);
    transfer "prim_file":"ipread_s32bu_p32bu_nif"/3 => read_indirect;
    transfer "prim_file":"write_nif"/2 => |p, file, data| write(p, file, None, data);
    transfer "prim_file":"pwrite_nif"/3 => |p, file, at, data| write(p, file, Some(at), data);
    transfer "prim_file":"sync_nif"/2 => sync;
    transfer "prim_file":"truncate_nif"/1 => truncate;
    transfer "prim_file":"allocate_nif"/3 => allocate;
    transfer "prim_file":"advise_nif"/4 => advise;
    transfer "prim_file":"read_handle_info_nif"/1 => read_info;
}

/// The most that a scheduler itself copies out of the system's cache.
const MOST_INLINE: usize = 1 << 17;
/// The most that it writes there, and how long that may take.
const MOST_INLINE_WRITE: usize = 1 << 14;
const QUICK: Duration = Duration::from_micros(100);
/// What an open file counts for towards its process's next collection.
const HANDLE_BYTES: usize = 1 << 10;

/// What the reference of a file holds until the file is closed.
type Handle = Mutex<Option<Arc<Open>>>;

struct Open {
    file: File,
    /// Whether it may be a standard stream, whose pending output then has to go first.
    is_stream: bool,
    /// Whether its last write was quick, as one is that only fills the system's cache. Changing
    /// threads costs more than such a write, and most systems cannot tell one in advance.
    is_quick: AtomicBool,
}

impl Open {
    fn new(file: File, is_stream: bool) -> Open {
        Open { file, is_stream, is_quick: AtomicBool::new(false) }
    }

    fn write(&self, bytes: &[u8], at: Option<u64>) -> io::Result<()> {
        let (file, start) = (self.in_turn(), Instant::now());
        file.write(bytes, at)?;
        self.is_quick.store(!self.is_stream && start.elapsed() < QUICK, Ordering::Relaxed);
        Ok(())
    }

    fn in_turn(&self) -> &File {
        if self.is_stream {
            stdio::flush();
        }
        &self.file
    }

    /// Adds to `bytes` until it has `size` of them or the file ends. The first is the one `at`.
    fn fill(&self, bytes: &mut Vec<u8>, at: Option<u64>, size: usize) -> io::Result<()> {
        let file = self.in_turn();
        while bytes.len() < size {
            // A size is often only an upper bound, so memory follows what there is.
            let done = bytes.len();
            let more = (size - done).min(done.max(MOST_INLINE));
            bytes.try_reserve_exact(more)?;
            bytes.resize(done + more, 0);
            let result = file.read(&mut bytes[done..], at.map(|at| at + done as u64));
            bytes.truncate(done + result.as_ref().unwrap_or(&0));
            match result {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Fills the empty `bytes` as far as is possible without waiting, and tells whether that was all.
    fn fill_from_cache(&self, bytes: &mut Vec<u8>, at: Option<u64>, size: usize) -> bool {
        if self.is_stream || size > MOST_INLINE {
            return false;
        }
        self.file.read_cached(bytes, at, size);
        bytes.len() == size
    }
}

/// The file behind a reference, or the error for one that is closed.
fn opened(handle: Term<'_>) -> Result<io::Result<Arc<Open>>, Error<'static>> {
    let handle = handle.as_resource::<Handle>().or_badarg()?;
    Ok(lock(handle).clone().ok_or(invalid()))
}

/// An offset or a size. Any number passes for one, and the wrong ones give `einval`.
fn offset(term: Term<'_>) -> Result<io::Result<u64>, Error<'static>> {
    (term.is_integer() || term.as_float().is_some()).then_some(()).or_badarg()?;
    Ok(term.as_int::<i64>().and_then(|it| it.try_into().ok()).ok_or(invalid()))
}

fn open_path(path: &Path, modes: &Modes) -> io::Result<Open> {
    if let Some(bytes) = embedded::contents(path).filter(|_| !modes.writes()) {
        return Ok(Open::new(File::in_memory(&bytes)?, false));
    }
    let (file, info) = File::open(path, modes)?;
    Ok(Open::new(file, info.kind != FileKind::Regular || path.starts_with("/dev")))
}

fn open<'a>(p: &'a Process, name: Term<'a>, list: Term<'a>) -> Transferred<'a> {
    let (path, mut modes) = (names::path(name)?, Modes::default());
    for mode in list.to_vec()? {
        match mode.atom_name() {
            Some("read") => modes.read = true,
            Some("write") => modes.write = true,
            Some("append") => modes.append = true,
            Some("exclusive") => modes.exclusive = true,
            Some("sync") => modes.sync = true,
            Some("directory") => modes.directory = true,
            Some("skip_type_check") => modes.any_type = true,
            _ => {}
        }
    }
    let id = p.make_reference().id;
    blocking(p, nif!("open_nif"), move |heap| {
        let value = Box::new(Handle::new(Some(Arc::new(open_path(&path, &modes)?))));
        Ok(ok(heap, heap.resource(Arc::new(Resource { id, bytes: HANDLE_BYTES, value }))))
    })
}

fn adopt<'a>(p: &'a Process, descriptor: Term<'a>) -> Outcome<'a> {
    let open = File::duplicate(descriptor.as_int().or_badarg()?).map(|file| Open::new(file, true));
    Ok(reference(p, open))
}

fn in_memory<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let file = File::in_memory(&data.as_iodata().or_badarg()?);
    Ok(reference(p, file.map(|file| Open::new(file, false))))
}

fn reference(p: &Process, open: io::Result<Open>) -> Term<'_> {
    answer(p, open.map(|it| ok(p, p.wrap(Handle::new(Some(Arc::new(it))), HANDLE_BYTES))))
}

fn descriptor<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    Ok(answer(p, opened(handle)?.map(|open| p.binary(&open.file.descriptor().to_ne_bytes()))))
}

fn close<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = lock(handle.as_resource::<Handle>().or_badarg()?).take();
    effect(p, nif!("close_nif"), || match Arc::into_inner(open.ok_or(invalid())?) {
        Some(open) => open.file.close(),
        None => Ok(()),
    })
}

fn seek<'a>(p: &'a Process, handle: Term<'a>, mark: Term<'a>, by: Term<'a>) -> Outcome<'a> {
    let (open, by) = (opened(handle)?, by.as_int::<i64>().or_badarg()?);
    let to = match mark.atom_name() {
        Some("bof") => by.try_into().map(SeekFrom::Start).map_err(|_| invalid()),
        Some("cur") => Ok(SeekFrom::Current(by)),
        Some("eof") => Ok(SeekFrom::End(by)),
        _ => return Err(Error::Badarg),
    };
    Ok(answer(p, open.and_then(|open| open.file.seek(to?)).map(|at| ok(p, p.int(at)))))
}

fn read<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Option<Term<'a>>,
    size: Term<'a>,
) -> Transferred<'a> {
    let (open, at, size) = (opened(handle)?, at.map(offset).transpose()?, offset(size)?);
    let (open, at, size) = match open.and_then(|open| Ok((open, at.transpose()?, size?))) {
        Ok((open, at, size)) => (open, at, size.try_into().unwrap_or(usize::MAX)),
        Err(error) => return Ok(Transfer::Return(answer(p, Err(error)))),
    };
    if size == 0 {
        // As in OTP, `pread` of nothing is `eof` wherever it starts.
        return Ok(Transfer::Return(if at.is_some() { atom!(eof) } else { ok(p, p.binary(&[])) }));
    }
    let mut bytes = Vec::new();
    if open.fill_from_cache(&mut bytes, at, size) {
        p.spend(100 + size / 64);
        return Ok(Transfer::Return(ok(p, p.binary(&bytes))));
    }
    blocking(p, nif!("read_nif"), move |heap| {
        open.fill(&mut bytes, at, size)?;
        Ok(if bytes.is_empty() { atom!(eof) } else { ok(heap, heap.binary(&bytes)) })
    })
}

/// Reads a size and a position of 32 bits each, and then what they describe.
fn read_indirect<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Term<'a>,
    most: Term<'a>,
) -> Transferred<'a> {
    let (open, at, most) = (opened(handle)?, offset(at)?, offset(most)?);
    blocking(p, nif!("ipread_s32bu_p32bu_nif"), move |heap| {
        let (open, most) = (open?, i32::try_from(most?).map_err(|_| invalid())?);
        let (mut header, mut bytes) = (Vec::new(), Vec::new());
        open.fill(&mut header, Some(at?), 8)?;
        let (&[size, at], _) = header.as_chunks() else { return Ok(atom!(eof)) };
        let (size, at) = (u32::from_be_bytes(size) as usize, u32::from_be_bytes(at));
        if size > most as usize {
            return Ok(atom!(eof));
        }
        open.fill(&mut bytes, Some(at.into()), size)?;
        let data = if bytes.is_empty() { atom!(eof) } else { heap.binary(&bytes) };
        Ok(ok(heap, heap.tuple(&[heap.int(size), heap.int(at), data])))
    })
}

fn write<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Option<Term<'a>>,
    data: Term<'a>,
) -> Transferred<'a> {
    let (open, at) = (opened(handle)?, at.map(offset).transpose()?);
    let (bytes, at) = (data.as_iodata().or_badarg()?, at.transpose());
    if let (Ok(open), &Ok(at)) = (&open, &at)
        && bytes.len() <= MOST_INLINE_WRITE
        && open.is_quick.load(Ordering::Relaxed)
    {
        p.spend(400);
        return Ok(Transfer::Return(answer(p, open.write(&bytes, at).map(|()| atom!(ok)))));
    }
    let bytes = bytes.into_owned();
    effect(p, nif!("write_nif"), move || open?.write(&bytes, at?))
}

fn sync<'a>(p: &'a Process, handle: Term<'a>, data_only: Term<'a>) -> Transferred<'a> {
    let (open, is_whole) = (opened(handle)?, data_only == Term::small(0));
    effect(p, nif!("sync_nif"), move || open?.file.sync(is_whole))
}

fn truncate<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = opened(handle)?;
    effect(p, nif!("truncate_nif"), || open?.file.truncate())
}

fn allocate<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Term<'a>,
    length: Term<'a>,
) -> Transferred<'a> {
    let (open, at, length) = (opened(handle)?, offset(at)?, offset(length)?);
    effect(p, nif!("allocate_nif"), || open?.file.allocate(at?, length?))
}

fn advise<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Term<'a>,
    length: Term<'a>,
    advice: Term<'a>,
) -> Transferred<'a> {
    let (open, at, length) = (opened(handle)?, offset(at)?, offset(length)?);
    let advice = match advice.atom_name() {
        Some("normal") => Ok(Advice::Normal),
        Some("sequential") => Ok(Advice::Sequential),
        Some("random") => Ok(Advice::Random),
        Some("will_need") => Ok(Advice::WillNeed),
        Some("dont_need") => Ok(Advice::DontNeed),
        Some("no_reuse") => Ok(Advice::NoReuse),
        _ => Err(invalid()),
    };
    effect(p, nif!("advise_nif"), || open?.file.advise(at?, length?, advice?))
}

fn read_info<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = opened(handle)?;
    blocking(p, nif!("read_handle_info_nif"), |heap| Ok(info::of(heap, &open?.file.info()?)))
}
