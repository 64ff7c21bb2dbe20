//! The NIFs of the module `zlib`, whose Erlang code queues input and then asks for output in
//! chunks. They are on zlib itself, since no other library compresses to the same bytes.

mod stream;

use std::sync::{Mutex, PoisonError};

use self::stream::{Direction, Status, Stream};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "zlib":"open_nif"/0 => open;
    leaf "zlib":"close_nif"/1 => close;
    leaf "zlib":"set_controller_nif"/2 => set_controller;
    leaf "zlib":"enqueue_nif"/2 => enqueue;
    leaf "zlib":"getStash_nif"/1 => get_stash;
    leaf "zlib":"setStash_nif"/2 => |p, z, term| set_stash(p, z, Some(term));
    leaf "zlib":"clearStash_nif"/1 => |p, z| set_stash(p, z, None);

    leaf "zlib":"deflateInit_nif"/6 =>
        |p, z, level, _method, bits, memory, strategy| deflate_init(p, z, [level, bits, memory, strategy]);
    leaf "zlib":"deflateSetDictionary_nif"/2 => deflate_set_dictionary;
    leaf "zlib":"deflateParams_nif"/3 => deflate_params;
    leaf "zlib":"deflateReset_nif"/1 => |p, z| reset(p, z, Direction::Deflate);
    leaf "zlib":"deflateEnd_nif"/1 => |p, z| end(p, z, Direction::Deflate);
    leaf "zlib":"deflate_nif"/4 =>
        |p, z, input, output, flush| step(p, z, Direction::Deflate, [input, output, flush]);

    leaf "zlib":"inflateInit_nif"/3 => inflate_init;
    leaf "zlib":"inflateSetDictionary_nif"/2 => inflate_set_dictionary;
    leaf "zlib":"inflateGetDictionary_nif"/1 => inflate_get_dictionary;
    leaf "zlib":"inflateReset_nif"/1 => |p, z| reset(p, z, Direction::Inflate);
    leaf "zlib":"inflateEnd_nif"/1 => |p, z| end(p, z, Direction::Inflate);
    leaf "zlib":"inflate_nif"/4 =>
        |p, z, input, output, flush| step(p, z, Direction::Inflate, [input, output, flush]);
}

/// About what zlib allocates for a stream.
const STREAM_BYTES: usize = 1 << 16;
/// The bytes of input and output that cost one reduction.
const BYTES_PER_REDUCTION: usize = 8;

/// What a `zlib:zstream()` refers to.
struct Handle {
    /// The pid of the process that may use it, until it is closed.
    controller: Option<Term<'static>>,
    session: Option<Session>,
    stash: Option<Fragment>,
}

/// A stream between its `Init` and its `End`.
struct Session {
    stream: Stream,
    input: Vec<u8>,
    /// How much of the input zlib has taken.
    taken: usize,
    after_end: AfterEnd,
    has_ended: bool,
    /// Whether the last step asked for a dictionary.
    has_asked: bool,
}

/// What becomes of input after the end of a compressed stream.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AfterEnd {
    Error,
    Reset,
    Cut,
}

fn open(p: &Process) -> Outcome<'_> {
    let handle = Handle { controller: Some(p.pid()), session: None, stash: None };
    Ok(p.wrap(Mutex::new(handle), STREAM_BYTES))
}

fn with_handle<'a>(
    p: &'a Process,
    z: Term<'a>,
    then: impl FnOnce(&mut Handle) -> Outcome<'a>,
) -> Outcome<'a> {
    let handle = z.as_resource::<Mutex<Handle>>().or_badarg()?;
    let mut handle = handle.lock().unwrap_or_else(PoisonError::into_inner);
    match handle.controller {
        Some(pid) if pid == p.pid() => then(&mut handle),
        Some(_) => Err(Error::Reason(atom!(not_on_controlling_process))),
        None => Err(Error::Reason(atom!(not_initialized))),
    }
}

fn with_session<'a>(
    p: &'a Process,
    z: Term<'a>,
    direction: Option<Direction>,
    then: impl FnOnce(&mut Session) -> Outcome<'a>,
) -> Outcome<'a> {
    with_handle(p, z, |handle| {
        let session = handle.session.as_mut();
        let session = session.filter(|it| direction.is_none_or(|way| way == it.stream.direction()));
        then(session.ok_or(Error::Reason(atom!(not_initialized)))?)
    })
}

fn outcome(status: Status) -> Outcome<'static> {
    Err(Error::Reason(match status {
        Status::Ok | Status::StreamEnd => return Ok(atom!(ok)),
        Status::NeedDictionary | Status::StreamError => atom!(stream_error),
        Status::DataError => atom!(data_error),
        Status::BufferError => atom!(buf_error),
    }))
}

fn integers<const N: usize>(terms: [Term<'_>; N]) -> Result<[i32; N], Error<'static>> {
    let values = terms.map(Term::as_int);
    values.iter().all(Option::is_some).then(|| values.map(Option::unwrap_or_default)).or_badarg()
}

fn close<'a>(p: &'a Process, z: Term<'a>) -> Outcome<'a> {
    with_handle(p, z, |handle| {
        *handle = Handle { controller: None, session: None, stash: None };
        Ok(atom!(ok))
    })
}

fn set_controller<'a>(p: &'a Process, z: Term<'a>, pid: Term<'a>) -> Outcome<'a> {
    let pid = Term::pid(pid.as_pid().or_badarg()?);
    with_handle(p, z, |handle| {
        handle.controller = Some(pid);
        Ok(atom!(ok))
    })
}

fn get_stash<'a>(p: &'a Process, z: Term<'a>) -> Outcome<'a> {
    with_handle(p, z, |handle| {
        let stash = handle.stash.as_ref();
        Ok(stash.map_or(atom!(empty), |stash| p.tuple(&[atom!(ok), p.copy_fragment(stash)])))
    })
}

fn set_stash<'a>(p: &'a Process, z: Term<'a>, term: Option<Term<'a>>) -> Outcome<'a> {
    with_handle(p, z, |handle| {
        handle.stash = term.map(Fragment::new);
        Ok(atom!(ok))
    })
}

fn enqueue<'a>(p: &'a Process, z: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    with_session(p, z, None, |session| {
        if session.taken >= session.input.len() / 2 {
            session.input.drain(..std::mem::take(&mut session.taken));
        }
        crate::natives::libraries::checksums::feed(p, data, |bytes| {
            session.input.extend_from_slice(bytes)
        })?;
        Ok(atom!(ok))
    })
}

fn init<'a>(
    p: &'a Process,
    z: Term<'a>,
    after_end: AfterEnd,
    stream: impl FnOnce() -> Option<Stream>,
) -> Outcome<'a> {
    // As on OTP, a closed stream counts as one that is in use.
    if z.as_resource::<Mutex<Handle>>()
        .is_some_and(|it| it.lock().is_ok_and(|it| it.controller.is_none()))
    {
        return Err(Error::Reason(atom!(already_initialized)));
    }
    with_handle(p, z, |handle| {
        if handle.session.is_some() {
            return Err(Error::Reason(atom!(already_initialized)));
        }
        let stream = stream().ok_or(Error::Reason(atom!(stream_error)))?;
        handle.session = Some(Session {
            stream,
            input: Vec::new(),
            taken: 0,
            after_end,
            has_ended: false,
            has_asked: false,
        });
        Ok(atom!(ok))
    })
}

fn deflate_init<'a>(p: &'a Process, z: Term<'a>, settings: [Term<'a>; 4]) -> Outcome<'a> {
    let [level, bits, memory, strategy] = integers(settings)?;
    init(p, z, AfterEnd::Error, || Stream::deflating(level, bits, memory, strategy))
}

fn inflate_init<'a>(
    p: &'a Process,
    z: Term<'a>,
    bits: Term<'a>,
    after_end: Term<'a>,
) -> Outcome<'a> {
    let [bits, after_end] = integers([bits, after_end])?;
    let after_end = [AfterEnd::Error, AfterEnd::Reset, AfterEnd::Cut].get(after_end as usize);
    init(p, z, *after_end.or_badarg()?, || Stream::inflating(bits))
}

fn deflate_set_dictionary<'a>(p: &'a Process, z: Term<'a>, dictionary: Term<'a>) -> Outcome<'a> {
    let dictionary = dictionary.as_iodata().or_badarg()?;
    with_session(p, z, Some(Direction::Deflate), |session| {
        outcome(session.stream.set_dictionary(&dictionary))?;
        Ok(p.int(session.stream.adler()))
    })
}

fn inflate_set_dictionary<'a>(p: &'a Process, z: Term<'a>, dictionary: Term<'a>) -> Outcome<'a> {
    let dictionary = dictionary.as_iodata().or_badarg()?;
    with_session(p, z, Some(Direction::Inflate), |it| {
        outcome(it.stream.set_dictionary(&dictionary))
    })
}

fn inflate_get_dictionary<'a>(p: &'a Process, z: Term<'a>) -> Outcome<'a> {
    with_session(p, z, Some(Direction::Inflate), |it| Ok(p.binary(&it.stream.dictionary())))
}

fn deflate_params<'a>(
    p: &'a Process,
    z: Term<'a>,
    level: Term<'a>,
    strategy: Term<'a>,
) -> Outcome<'a> {
    let [level, strategy] = integers([level, strategy])?;
    with_session(p, z, Some(Direction::Deflate), |it| outcome(it.stream.tune(level, strategy)))
}

fn reset<'a>(p: &'a Process, z: Term<'a>, direction: Direction) -> Outcome<'a> {
    with_session(p, z, Some(direction), |session| {
        session.taken = session.input.len();
        (session.has_ended, session.has_asked) = (false, false);
        outcome(session.stream.reset())
    })?;
    set_stash(p, z, None)
}

fn end<'a>(p: &'a Process, z: Term<'a>, direction: Direction) -> Outcome<'a> {
    with_handle(p, z, |handle| {
        let session = handle.session.take_if(|it| it.stream.direction() == direction);
        let session = session.ok_or(Error::Reason(atom!(not_initialized)))?;
        handle.stash = None;
        let is_whole = session.taken == session.input.len()
            && (session.has_ended || direction == Direction::Deflate);
        outcome(if is_whole { session.stream.end() } else { Status::DataError })
    })
}

/// Takes and gives at most so many bytes, and tells whether there may be more to give.
fn step<'a>(p: &'a Process, z: Term<'a>, direction: Direction, how: [Term<'a>; 3]) -> Outcome<'a> {
    let [input_limit, output_limit, flush] = integers(how)?;
    with_session(p, z, Some(direction), |session| {
        let queued = &session.input[session.taken..];
        if direction == Direction::Inflate && session.has_ended && !queued.is_empty() {
            match session.after_end {
                AfterEnd::Error => return outcome(Status::DataError),
                AfterEnd::Reset => {
                    outcome(session.stream.reset())?;
                    session.has_ended = false;
                }
                AfterEnd::Cut => session.taken = session.input.len(),
            }
        }
        let queued = &session.input[session.taken..];
        let input = &queued[..queued.len().min(input_limit as usize)];
        let flush = if input.len() == queued.len() { flush } else { 0 };
        let mut output = Vec::with_capacity(output_limit as usize);
        let (status, taken) = session.stream.run(input, &mut output, flush);
        session.taken += taken;
        session.has_ended |= status == Status::StreamEnd;
        p.spend((taken + output.len()) / BYTES_PER_REDUCTION);
        let chunks = p.list((!output.is_empty()).then(|| p.binary(&output)));
        let has_more = session.taken < session.input.len() || output.len() == output.capacity();
        let has_asked = std::mem::replace(&mut session.has_asked, status == Status::NeedDictionary);
        Ok(match status {
            Status::NeedDictionary if has_asked => return outcome(Status::DataError),
            Status::NeedDictionary => {
                p.tuple(&[atom!(need_dictionary), p.int(session.stream.adler()), chunks])
            }
            Status::DataError | Status::StreamError => return outcome(status),
            // Input after `finish` is never taken.
            _ if direction == Direction::Deflate && has_more && taken + output.len() == 0 => {
                return outcome(Status::StreamError);
            }
            _ if has_more => p.tuple(&[atom!("continue"), chunks]),
            _ => p.tuple(&[atom!(finished), chunks]),
        })
    })
}
