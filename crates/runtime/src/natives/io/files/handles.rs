//! Open files. One that is not closed is closed when the last reference to it goes.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Transferred, answer, blocking, checked, effect, embedded, errno, info, names, ok};
use crate::heap::Resource;
use crate::heap::term::Term;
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
        let (mut file, start) = (self.in_turn(), Instant::now());
        match at {
            Some(at) => file.write_all_at(bytes, at)?,
            None => file.write_all(bytes)?,
        }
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
        let mut file = self.in_turn();
        while bytes.len() < size {
            // A size is often only an upper bound, so memory follows what there is.
            let done = bytes.len();
            let more = (size - done).min(done.max(MOST_INLINE));
            bytes.try_reserve_exact(more)?;
            bytes.resize(done + more, 0);
            let result = match at {
                Some(at) => file.read_at(&mut bytes[done..], at + done as u64),
                None => file.read(&mut bytes[done..]),
            };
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
    #[cfg(target_os = "linux")]
    fn fill_from_cache(&self, bytes: &mut Vec<u8>, at: Option<u64>, size: usize) -> bool {
        let Some(at) = at.map_or(Some(-1), |at| libc::off_t::try_from(at).ok()) else {
            return false;
        };
        if self.is_stream || size > MOST_INLINE {
            return false;
        }
        bytes.reserve_exact(size);
        let room = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: size };
        // SAFETY: the vector has that much room.
        let count = unsafe { libc::preadv2(self.file.as_raw_fd(), &room, 1, at, libc::RWF_NOWAIT) };
        // SAFETY: so many bytes were written to it.
        unsafe { bytes.set_len(count.max(0) as usize) };
        bytes.len() == size
    }

    #[cfg(not(target_os = "linux"))]
    fn fill_from_cache(&self, _: &mut Vec<u8>, _: Option<u64>, _: usize) -> bool {
        false
    }
}

/// The file behind a reference, or the error for one that is closed.
fn opened(handle: Term<'_>) -> Result<io::Result<Arc<Open>>, Error<'static>> {
    let handle = handle.as_resource::<Handle>().or_badarg()?;
    Ok(lock(handle).clone().ok_or(errno(libc::EINVAL)))
}

/// An offset or a size. Any number passes for one, and the wrong ones give `einval`.
fn offset(term: Term<'_>) -> Result<io::Result<u64>, Error<'static>> {
    (term.is_integer() || term.as_float().is_some()).then_some(()).or_badarg()?;
    Ok(term.as_int::<i64>().and_then(|it| it.try_into().ok()).ok_or(errno(libc::EINVAL)))
}

#[derive(Default)]
struct Modes {
    read: bool,
    write: bool,
    append: bool,
    exclusive: bool,
    sync: bool,
    directory: bool,
    any_type: bool,
}

impl Modes {
    fn open(&self, path: &Path) -> io::Result<Open> {
        let writes = self.write || self.append || self.exclusive;
        if let Some(bytes) = embedded::contents(path).filter(|_| !writes) {
            return Ok(Open::new(embedded::open(&bytes)?, false));
        }
        let flags = [
            (writes, libc::O_CREAT),
            (writes && !self.read && !self.append, libc::O_TRUNC),
            (self.append, libc::O_APPEND),
            (self.exclusive, libc::O_EXCL),
            (self.sync, libc::O_SYNC),
        ];
        let flags = flags.iter().filter(|it| it.0).fold(0, |all, it| all | it.1);
        let mut options = OpenOptions::new();
        match self.directory {
            true => options.read(true).custom_flags(libc::O_DIRECTORY),
            false => options.read(self.read || !writes).write(writes).custom_flags(flags),
        };
        let file = options.open(path)?;
        let data = file.metadata()?;
        if data.is_dir() && !self.directory && !self.any_type {
            return Err(errno(libc::EISDIR));
        }
        Ok(Open::new(file, !data.is_file() || path.starts_with("/dev")))
    }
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
        let value = Box::new(Handle::new(Some(Arc::new(modes.open(&path)?))));
        Ok(ok(heap, heap.resource(Arc::new(Resource { id, bytes: HANDLE_BYTES, value }))))
    })
}

fn adopt<'a>(p: &'a Process, descriptor: Term<'a>) -> Outcome<'a> {
    let descriptor = descriptor.as_int().or_badarg()?;
    // SAFETY: duplicating a descriptor touches no memory, and fails if there is none.
    let copy = checked(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) });
    // SAFETY: the copy is new, so nothing else owns it.
    let open = copy.map(|it| Open::new(unsafe { File::from_raw_fd(it) }, true));
    Ok(reference(p, open))
}

fn in_memory<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let file = embedded::open(&data.as_iodata().or_badarg()?);
    Ok(reference(p, file.map(|file| Open::new(file, false))))
}

fn reference(p: &Process, open: io::Result<Open>) -> Term<'_> {
    answer(p, open.map(|it| ok(p, p.wrap(Handle::new(Some(Arc::new(it))), HANDLE_BYTES))))
}

fn descriptor<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    Ok(answer(p, opened(handle)?.map(|open| p.binary(&open.file.as_raw_fd().to_ne_bytes()))))
}

fn close<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = lock(handle.as_resource::<Handle>().or_badarg()?).take();
    effect(p, nif!("close_nif"), || match Arc::into_inner(open.ok_or(errno(libc::EINVAL))?) {
        // SAFETY: the descriptor is ours. Dropping the file would hide an error.
        Some(open) => checked(unsafe { libc::close(open.file.into_raw_fd()) }).map(drop),
        None => Ok(()),
    })
}

fn seek<'a>(p: &'a Process, handle: Term<'a>, mark: Term<'a>, by: Term<'a>) -> Outcome<'a> {
    let (open, by) = (opened(handle)?, by.as_int::<i64>().or_badarg()?);
    let to = match mark.atom_name() {
        Some("bof") => by.try_into().map(SeekFrom::Start).map_err(|_| errno(libc::EINVAL)),
        Some("cur") => Ok(SeekFrom::Current(by)),
        Some("eof") => Ok(SeekFrom::End(by)),
        _ => return Err(Error::Badarg),
    };
    Ok(answer(p, open.and_then(|open| (&open.file).seek(to?)).map(|at| ok(p, p.int(at)))))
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
        let (open, most) = (open?, i32::try_from(most?).map_err(|_| errno(libc::EINVAL))?);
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
    effect(p, nif!("sync_nif"), move || match is_whole {
        true => open?.file.sync_all(),
        false => open?.file.sync_data(),
    })
}

fn truncate<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = opened(handle)?;
    effect(p, nif!("truncate_nif"), || {
        let mut file = &open?.file;
        let here = file.stream_position()?;
        file.set_len(here)
    })
}

/// A stretch of an open file, as C takes it.
fn stretch(at: io::Result<u64>, length: io::Result<u64>) -> io::Result<[libc::off_t; 2]> {
    let convert = |it: u64| it.try_into().map_err(|_| errno(libc::EFBIG));
    Ok([convert(at?)?, convert(length?)?])
}

fn allocate<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Term<'a>,
    length: Term<'a>,
) -> Transferred<'a> {
    let (open, stretch) = (opened(handle)?, stretch(offset(at)?, offset(length)?));
    effect(p, nif!("allocate_nif"), || {
        let (open, [at, length]) = (open?, stretch?);
        // SAFETY: the file is open, and no memory is involved.
        match unsafe { libc::posix_fallocate(open.file.as_raw_fd(), at, length) } {
            0 => Ok(()),
            code => Err(errno(code)),
        }
    })
}

fn advise<'a>(
    p: &'a Process,
    handle: Term<'a>,
    at: Term<'a>,
    length: Term<'a>,
    advice: Term<'a>,
) -> Transferred<'a> {
    let (open, stretch) = (opened(handle)?, stretch(offset(at)?, offset(length)?));
    let advice = match advice.atom_name() {
        Some("normal") => Ok(libc::POSIX_FADV_NORMAL),
        Some("sequential") => Ok(libc::POSIX_FADV_SEQUENTIAL),
        Some("random") => Ok(libc::POSIX_FADV_RANDOM),
        Some("will_need") => Ok(libc::POSIX_FADV_WILLNEED),
        Some("dont_need") => Ok(libc::POSIX_FADV_DONTNEED),
        Some("no_reuse") => Ok(libc::POSIX_FADV_NOREUSE),
        _ => Err(errno(libc::EINVAL)),
    };
    effect(p, nif!("advise_nif"), || {
        let (open, [at, length]) = (open?, stretch?);
        // SAFETY: the file is open, and no memory is involved. Advice that is not taken is no error.
        unsafe { libc::posix_fadvise(open.file.as_raw_fd(), at, length, advice?) };
        Ok(())
    })
}

fn read_info<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = opened(handle)?;
    blocking(p, nif!("read_handle_info_nif"), |heap| {
        let data = open?.file.metadata()?;
        Ok(info::of(heap, &data, [0o400, 0o200].map(|bit| data.mode() & bit != 0)))
    })
}
