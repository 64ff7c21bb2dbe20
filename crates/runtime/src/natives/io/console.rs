//! What the io servers of the standard streams are built on.
//!
//! A stream is named by its file descriptor. Its server and its encoding are kept here, so that
//! any process can write what it would otherwise ask the server to.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::io::errno::reason;
use crate::io::ports::status;
use crate::sys::settings::emulator;
use crate::sys::stdio::{self, Stream};
use crate::sys::{lock, terminal};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Signal, Transfer};
use crate::vm::registry;
use crate::vm::scheduler::{pool, table};

natives! {
    leaf "erlcast":"stdio_serve"/2 => serve;
    leaf "erlcast":"stdio_bypass"/1 => bypass;
    leaf "erlcast":"stdio_encoding"/1 => encoding;
    leaf "erlcast":"stdio_encoding"/2 => set_encoding;
    transfer "erlcast":"stdio_write"/3 => write;
    leaf "erlcast":"stdio_read"/0 => read;
    leaf "erlcast":"stdio_terminal"/1 => terminal_size;
    leaf "erlcast":"stdio_raw"/1 => set_raw;
    leaf "io":"printable_range"/0 => |_| Ok(if emulator().prints_unicode { atom!(unicode) } else { atom!(latin1) });
    leaf "net_kernel":"dflag_unicode_io"/1 => crate::natives::processes::foreign::takes_unicode;
}

struct Device {
    /// The word of its server's pid.
    server: AtomicUsize,
    /// Whether its encoding is not the locale's.
    is_switched: AtomicBool,
    /// Held while a writer looks at the server, which another would otherwise find busy.
    looking: Mutex<()>,
}

static DEVICES: [Device; 2] = [const {
    Device {
        server: AtomicUsize::new(0),
        is_switched: AtomicBool::new(false),
        looking: Mutex::new(()),
    }
}; 2];

impl Device {
    fn is_unicode(&self) -> bool {
        stdio::locale_is_utf8() != self.is_switched.load(Relaxed)
    }
}

fn device(file: Term<'_>) -> Result<(Stream, &'static Device), Error<'static>> {
    match file.as_small() {
        Some(1) => Ok((Stream::Output, &DEVICES[0])),
        Some(2) => Ok((Stream::Error, &DEVICES[1])),
        _ => Err(Error::Badarg),
    }
}

fn serve<'a>(_: &'a Process, file: Term<'a>, server: Term<'a>) -> Outcome<'a> {
    device(file)?.1.server.store(server.word(), Relaxed);
    Ok(atom!(ok))
}

/// The stream of `server`, if it is one of the two and has no request that a write could overtake.
fn bypass<'a>(_: &'a Process, server: Term<'a>) -> Outcome<'a> {
    for (file, device) in (1..).zip(&DEVICES) {
        if device.server.load(Relaxed) == server.word() {
            let _looking = lock(&device.looking);
            let is_idle = server.as_pid().is_some_and(table::is_idle);
            return Ok(if is_idle { Term::small(file) } else { atom!(none) });
        }
    }
    Ok(atom!(none))
}

fn encoding<'a>(_: &'a Process, file: Term<'a>) -> Outcome<'a> {
    Ok(if device(file)?.1.is_unicode() { atom!(unicode) } else { atom!(latin1) })
}

fn set_encoding<'a>(_: &'a Process, file: Term<'a>, encoding: Term<'a>) -> Outcome<'a> {
    let is_switched = (encoding == atom!(unicode)) != stdio::locale_is_utf8();
    device(file)?.1.is_switched.store(is_switched, Relaxed);
    Ok(atom!(ok))
}

/// Gives `ok`, or `{error, Reason}` once the stream has failed. If `data` is not text in `encoding`,
/// it writes nothing and gives `error`.
fn write<'a>(
    p: &'a Process,
    file: Term<'a>,
    encoding: Term<'a>,
    data: Term<'a>,
) -> Result<Transfer<'a>, Error<'a>> {
    let (stream, device) = device(file)?;
    let mut text = Transcoder {
        bytes: SmallVec::new(),
        from_unicode: encoding != atom!(latin1),
        to_unicode: device.is_unicode(),
        cut: Vec::new(),
    };
    if text.chardata(data).is_none() {
        return Ok(Transfer::Return(atom!(error)));
    }
    p.spend(text.bytes.len() / 16);
    let backlog = match stdio::write(stream, &text.bytes) {
        // The first process writes only reports here, and must stay able to end the program.
        Ok(Some(_)) if stream == Stream::Output && p.pid() == registry::ROOT => {
            return Ok(Transfer::Return(atom!(ok)));
        }
        Ok(Some(backlog)) => backlog,
        result => return Ok(Transfer::Return(status(p, result.map(drop).map_err(reason)))),
    };
    let call = Call(&Name { module: "erlcast", name: "stdio_write" }, &[]);
    let (caller, transfer) = p.await_reply(call);
    backlog.then(|result| {
        caller.reply(Ok(Fragment::build(|heap| status(heap, result.map_err(reason)))));
    });
    Ok(transfer)
}

struct Transcoder {
    bytes: SmallVec<[u8; 256]>,
    from_unicode: bool,
    to_unicode: bool,
    /// The start of a character that the last binary ended in.
    cut: Vec<u8>,
}

impl Transcoder {
    fn chardata(&mut self, data: Term<'_>) -> Option<()> {
        let mut pending = SmallVec::<[Term<'_>; 16]>::from_slice(&[data]);
        while let Some(mut rest) = pending.pop() {
            while let Some((head, tail)) = rest.as_cons() {
                if let Some(code) = head.as_small() {
                    let is_allowed = self.cut.is_empty() && (self.from_unicode || code < 256);
                    self.char(char::from_u32(code.try_into().ok()?).filter(|_| is_allowed)?);
                    rest = tail;
                } else {
                    pending.push(tail);
                    rest = head;
                }
            }
            if !rest.is_nil() {
                self.binary(&rest.as_bytes()?)?;
            }
        }
        self.cut.is_empty().then_some(())
    }

    fn binary(&mut self, bytes: &[u8]) -> Option<()> {
        if !self.cut.is_empty() {
            let joined = [&std::mem::take(&mut self.cut), bytes].concat();
            return self.binary(&joined);
        }
        if !(self.from_unicode || self.to_unicode) || bytes.is_ascii() {
            self.bytes.extend_from_slice(bytes);
        } else if self.from_unicode {
            let whole = match std::str::from_utf8(bytes) {
                Err(error) if error.error_len().is_some() => return None,
                text => text.map_or_else(|error| error.valid_up_to(), str::len),
            };
            std::str::from_utf8(&bytes[..whole]).ok()?.chars().for_each(|it| self.char(it));
            self.cut.extend_from_slice(&bytes[whole..]);
        } else {
            bytes.iter().for_each(|&byte| self.char(byte.into()));
        }
        Some(())
    }

    #[inline]
    fn char(&mut self, character: char) {
        match u8::try_from(character) {
            Ok(byte) if byte.is_ascii() || !self.to_unicode => self.bytes.push(byte),
            _ if self.to_unicode => {
                self.bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            _ => {
                let escape = format!("\\x{{{:X}}}", u32::from(character));
                self.bytes.extend_from_slice(escape.as_bytes());
            }
        }
    }
}

/// Has `{stdin, Binary}` sent to the caller, or `{stdin, eof}` when there is no more to read.
fn read(p: &Process) -> Outcome<'_> {
    let reader = p.pid();
    // A prompt must be out before its answer is awaited.
    stdio::push_if_buffered();
    pool::run(move || {
        let bytes = stdio::read().unwrap_or_default();
        let message = Fragment::build(|heap| {
            let data = if bytes.is_empty() { atom!(eof) } else { heap.binary(&bytes) };
            heap.tuple(&[atom!(stdin), data])
        });
        Signal::Message(message).send(reader);
    });
    Ok(atom!(ok))
}

/// Gives `{Columns, Rows}` for a terminal, and otherwise `false`.
fn terminal_size<'a>(p: &'a Process, file: Term<'a>) -> Outcome<'a> {
    let size = stdio::terminal_size(file.as_int().or_badarg()?);
    Ok(size.map_or(Term::bool(false), |(columns, rows)| p.tuple(&[p.int(columns), p.int(rows)])))
}

fn set_raw<'a>(_: &'a Process, is_raw: Term<'a>) -> Outcome<'a> {
    // What was written for the other mode goes out in it.
    stdio::push_if_buffered();
    let result =
        if is_raw.as_bool().or_badarg()? { terminal::make_raw() } else { terminal::restore() };
    Ok(Term::bool(result.is_ok()))
}
