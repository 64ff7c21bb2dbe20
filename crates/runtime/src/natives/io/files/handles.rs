//! Open files. One that is not closed is closed when its owner or the last reference to it goes.

use std::io::{self, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::owners::Handle;
use super::{
    Pace, Transferred, answer, blocking, carried, contents, effect, info, names, ok, paced,
};
use crate::heap::term::{Reference, Term};
use crate::heap::{Fragment, Heap, Resource};
use crate::sys::descriptor::Descriptor;
use crate::sys::files::{Advice, File, FileKind, Modes, invalid};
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

/// The most that a scheduler itself copies into or out of the system's cache.
const MOST_INLINE: usize = 1 << 17;
/// What an open file counts for towards its process's next collection.
const HANDLE_BYTES: usize = 1 << 10;

pub(super) struct Open {
    file: File,
    /// Whether it may be a standard stream, whose pending output then has to go first.
    is_stream: bool,
}

impl Open {
    fn new(file: File, is_stream: bool) -> Open {
        Open { file, is_stream }
    }

    /// That of reading or writing `size` bytes.
    fn pace(&self, size: usize) -> Pace {
        if self.is_stream || size > MOST_INLINE { Pace::Slow } else { Pace::Quick }
    }

    fn in_turn(&self) -> &File {
        if self.is_stream {
            stdio::flush();
        }
        &self.file
    }

    /// The binary of up to `size` bytes, or `eof` for none.
    fn read<'h>(&self, heap: &'h Heap, at: Option<u64>, size: usize) -> io::Result<Term<'h>> {
        let binary = contents::read(heap, self.in_turn(), at, size)?;
        Ok(if binary.as_bits().is_some_and(|bits| bits.len() == 0) { atom!(eof) } else { binary })
    }

    /// As many of `size` bytes as can be had without waiting.
    fn read_cached(&self, at: Option<u64>, size: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        if !self.is_stream && size <= MOST_INLINE {
            self.file.read_cached(&mut bytes, at, size);
        }
        bytes
    }
}

/// The file behind a reference, or the error for one that is closed.
fn opened(handle: Term<'_>) -> Result<io::Result<Arc<Open>>, Error<'static>> {
    let handle = handle.as_resource::<Handle>().or_badarg()?;
    Ok(handle.get().ok_or(invalid()))
}

/// A descriptor of our own for the file behind a reference.
pub(in crate::natives::io) fn duplicate(
    handle: Term<'_>,
) -> Result<io::Result<Descriptor>, Error<'static>> {
    Ok(opened(handle)?.and_then(|open| Descriptor::duplicate(open.file.descriptor()?)))
}

/// An offset or a size. Any number passes for one, and the wrong ones give `einval`.
fn offset(term: Term<'_>) -> Result<io::Result<u64>, Error<'static>> {
    (term.is_integer() || term.as_float().is_some()).then_some(()).or_badarg()?;
    Ok(term.as_int::<i64>().and_then(|it| it.try_into().ok()).ok_or(invalid()))
}

fn open_path(path: &Path, modes: &Modes) -> io::Result<Open> {
    let from_disk = || {
        let (file, info) = File::open(path, modes)?;
        Ok(Open::new(file, info.kind != FileKind::Regular || path.starts_with("/dev")))
    };
    if modes.writes() {
        return carried::writable(path).and_then(|_| from_disk());
    }
    carried::either(path, from_disk, |entry| {
        Ok(Open::new(File::in_memory(carried::contents(entry)?)?, false))
    })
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
    let reference = Handle::reserve(p);
    blocking(p, nif!("open_nif"), move |heap| Ok(wrap(heap, reference, open_path(&path, &modes)?)))
}

fn adopt<'a>(p: &'a Process, descriptor: Term<'a>) -> Outcome<'a> {
    let file = File::duplicate(descriptor.as_int().or_badarg()?);
    Ok(answer(p, file.map(|file| wrap(p, Handle::reserve(p), Open::new(file, true)))))
}

/// `{ok, Reference}` for a file.
fn wrap(heap: &Heap, reference: Reference, open: Open) -> Term<'_> {
    let (id, value) = (reference.id, Box::new(Handle::new(reference, open)));
    ok(heap, heap.resource(Arc::new(Resource { id, bytes: HANDLE_BYTES, value })))
}

fn in_memory<'a>(p: &'a Process, data: Term<'a>) -> Outcome<'a> {
    let file = File::in_ram(data.as_iodata().or_badarg()?.into_owned());
    Ok(wrap(p, Handle::reserve(p), Open::new(file, false)))
}

fn descriptor<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    let descriptor = opened(handle)?.and_then(|open| open.file.descriptor());
    Ok(answer(p, descriptor.map(|descriptor| p.binary(&descriptor.to_ne_bytes()))))
}

fn close<'a>(p: &'a Process, handle: Term<'a>) -> Transferred<'a> {
    let open = handle.as_resource::<Handle>().or_badarg()?.take();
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
    let mut bytes = open.read_cached(at, size);
    if bytes.len() == size {
        p.spend(100 + size / 64);
        return Ok(Transfer::Return(ok(p, p.binary(&bytes))));
    }
    paced(
        p,
        nif!("read_nif"),
        open.pace(size),
        Box::new(move |heap| {
            if bytes.is_empty() {
                let data = open.read(heap, at, size)?;
                return Ok(if data == atom!(eof) { data } else { ok(heap, data) });
            }
            let done = bytes.len();
            bytes.resize(size, 0);
            let count = open.file.read(&mut bytes[done..], at.map(|at| at + done as u64))?;
            Ok(ok(heap, heap.binary(&bytes[..done + count])))
        }),
    )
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
        let mut header = [[0; 4]; 2];
        if open.in_turn().read(header.as_flattened_mut(), Some(at?))? < size_of_val(&header) {
            return Ok(atom!(eof));
        }
        let [size, at] = header;
        let (size, at) = (u32::from_be_bytes(size) as usize, u32::from_be_bytes(at));
        if size > most as usize {
            return Ok(atom!(eof));
        }
        let data = open.read(heap, Some(at.into()), size)?;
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
    let (size, at) = (contents::vector_size(data).or_badarg()?, at.transpose());
    let pace = open.as_ref().map_or(Pace::Quick, |open| open.pace(size));
    // The copy shares the bytes of large binaries.
    let data = Fragment::new(data);
    let write = move || contents::write(open?.in_turn(), data.term(), at?);
    paced(p, nif!("write_nif"), pace, Box::new(|_| write().map(|()| atom!(ok))))
}

fn sync<'a>(p: &'a Process, handle: Term<'a>, data_only: Term<'a>) -> Transferred<'a> {
    let (open, is_whole) = (opened(handle)?, data_only == Term::small(0));
    let sync = move || open?.file.sync(is_whole);
    paced(p, nif!("sync_nif"), Pace::Slow, Box::new(|_| sync().map(|()| atom!(ok))))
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
