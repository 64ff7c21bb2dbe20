//! Options at all levels, and `ioctl`.

use std::io;

use super::shapes::{self, Record};
use super::{Answer, Refusal, addresses, answer, int, ok, opened, unsupported};
use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::io::endpoint::Origin;
use crate::io::ports::data;
use crate::sys::socket::catalogue::{self, Access, Entry, REQUESTS};
use crate::sys::socket::layout::{ADDRESS_SIZES, DOMAINS, INT, Shape, Width};
use crate::sys::socket::options::Key;
use crate::sys::socket::raw::Inquiry;
use crate::vm::native::OrBadarg;
use crate::vm::process::Process;
use crate::vm::scheduler::table;

natives! {
    leaf "prim_socket":"nif_setopt"/5 => |p, s, level, option, value, is_native| {
        answer(p, set(p, s, [level, option], value, is_native != Term::small(0)))
    };
    leaf "prim_socket":"nif_getopt"/3 => |p, s, level, option| answer(p, get(p, s, level, option));
    leaf "prim_socket":"nif_getopt"/5 => |p, s, level, option, kind, wanted| {
        // The other kind is for SCTP.
        if kind != atom!(native) {
            return unsupported();
        }
        answer(p, get_native(p, s, [level, option], wanted))
    };
    leaf "prim_socket":"nif_ioctl"/2 => |p, s, request| answer(p, ask_socket(p, s, request));
    leaf "prim_socket":"nif_ioctl"/3 => |p, s, request, subject| {
        answer(p, ask_interface(p, s, request, subject))
    };
    leaf "prim_socket":"nif_ioctl"/4 => |p, s, request, name, value| {
        answer(p, change_interface(s, request, name, value))
    };
}

/// The defaults of `{otp, rcvbuf}`, and of `rcvctrlbuf` and `sndctrlbuf`.
pub(super) const READ_SIZE: usize = 8192;
pub(super) const CONTROL_SIZE: usize = 1024;

// The numbers that `prim_socket` has for the options of the level `otp`.
const DEBUG: i32 = 1001;
const REPORTS_WRAPS: i32 = 1002;
const OWNER: i32 = 1003;
const READ_BUFFER: i32 = 1004;
const RECEIVED_CONTROL: i32 = 1006;
const SENT_CONTROL: i32 = 1007;
const DESCRIPTOR: i32 = 1008;
const META: i32 = 1009;
const IS_LISTED: i32 = 1010;
const READS_ON: i32 = 1011;
const DOMAIN: i32 = 1999;

fn key([level, option]: [Term<'_>; 2]) -> Result<Key, Refusal> {
    Ok(Key { level: shapes::level_number(level).or_badarg()?, number: int(option)? })
}

/// The shape of an option, unless it allows only the `other` access.
fn shape_of(key: Key, other: Access) -> Result<&'static Shape, Refusal> {
    let option = catalogue::option(key).filter(|option| option.access != other);
    Ok(option.ok_or(Refusal::Invalid(atom!(socket_option)))?.shape)
}

fn set<'a>(
    p: &'a Process,
    socket: Term<'a>,
    name: [Term<'a>; 2],
    value: Term<'a>,
    is_native: bool,
) -> Answer<'a> {
    if name[0] == atom!(otp) {
        return set_own(p, socket, int(name[1])?, value);
    }
    let (key, open) = (key(name)?, opened(socket)?);
    let bytes = if is_native {
        shapes::encode(&Shape::Opaque, value).ok_or(Refusal::Misused(atom!(value)))?
    } else {
        shapes::encode(shape_of(key, Access::Get)?, value).ok_or(Refusal::Invalid(atom!(value)))?
    };
    open.file.0.set_keeping_priority(key, &bytes)?;
    Ok(atom!(ok))
}

fn get<'a>(p: &'a Process, socket: Term<'a>, level: Term<'a>, option: Term<'a>) -> Answer<'a> {
    if level == atom!(otp) {
        return get_own(p, socket, int(option)?);
    }
    let (key, open) = (key([level, option])?, opened(socket)?);
    let shape = shape_of(key, Access::Set)?;
    let mut room = vec![0; shapes::size(shape).unwrap_or(CONTROL_SIZE)];
    let size = open.file.0.raw(key, &mut room)?;
    // An option that is a number may have been left at zero by giving no bytes.
    if matches!(shape, Shape::Text(_) | Shape::Items) {
        room.truncate(size);
    }
    ok(p, shapes::decode(p, shape, &room).or_badarg()?)
}

/// What is `wanted` is `integer`, `boolean`, a size, or the bytes to start from.
fn get_native<'a>(
    p: &'a Process,
    socket: Term<'a>,
    name: [Term<'a>; 2],
    wanted: Term<'a>,
) -> Answer<'a> {
    let shape = match wanted.atom_name() {
        Some("integer") => Some(&INT),
        Some("boolean") => Some(&Shape::Flag),
        _ => None,
    };
    let mut room = Vec::new();
    if let Some(size) = shape.and_then(shapes::size).or(wanted.as_int()) {
        room.try_reserve_exact(size).map_err(io::Error::from)?;
        room.resize(size, 0);
    } else if wanted.is_integer() {
        return Err(Refusal::Failed(atom!(einval)));
    } else {
        room = wanted.as_bytes().ok_or(Refusal::Invalid(atom!(value)))?.into_owned();
    }
    let size = opened(socket)?.file.0.raw(key(name)?, &mut room)?;
    ok(
        p,
        shape
            .and_then(|shape| shapes::decode(p, shape, &room))
            .unwrap_or_else(|| p.binary(&room[..size])),
    )
}

fn set_own<'a>(p: &'a Process, socket: Term<'a>, option: i32, value: Term<'a>) -> Answer<'a> {
    let invalid = || Refusal::Invalid(atom!(value));
    let flag = || value.as_bool().ok_or_else(invalid);
    let count =
        |term: Term<'_>| term.as_int::<usize>().filter(|&count| count != 0).ok_or_else(invalid);
    let size = |default| if value == atom!(default) { Ok(default) } else { count(value) };

    let mut open = opened(socket)?;
    let endpoint = &mut *open.endpoint;
    let settings = &mut endpoint.settings;
    match option {
        DEBUG => settings.is_debugged = flag()?,
        REPORTS_WRAPS => settings.reports_wraps = flag()?,
        READS_ON => settings.reads_on = flag()?,
        RECEIVED_CONTROL => settings.received_control_size = size(CONTROL_SIZE)?,
        SENT_CONTROL => settings.sent_control_size = size(CONTROL_SIZE)?,
        READ_BUFFER => {
            (settings.read_rounds, settings.read_size) = match value.as_array() {
                Some([rounds, size]) => (count(rounds)?, count(size)?),
                None => (0, size(READ_SIZE)?),
            };
        }
        IS_LISTED => endpoint.set_listed(socket, flag()?),
        META | OWNER if endpoint.owner != p.pid() => {
            return Err(Refusal::Misused(atom!(not_owner)));
        }
        META => endpoint.meta = Fragment::new(value),
        OWNER => {
            let heir =
                value.as_pid().filter(|&number| table::contains(number)).ok_or_else(invalid)?;
            let signal = endpoint.hand_over(Term::pid(heir));
            drop(open);
            signal.send(value);
        }
        _ => {
            return Err(Refusal::RaisedAbout(
                atom!(otp_socket_option),
                Term::small(option as isize),
            ));
        }
    }
    Ok(atom!(ok))
}

fn get_own<'a>(p: &'a Process, socket: Term<'a>, option: i32) -> Answer<'a> {
    let open = opened(socket)?;
    let (endpoint, settings) = (&*open.endpoint, &open.endpoint.settings);
    let number = |value: usize| shapes::integer(p, value as i64);
    let value = match option {
        DEBUG => Term::bool(settings.is_debugged),
        REPORTS_WRAPS => Term::bool(settings.reports_wraps),
        READS_ON => Term::bool(settings.reads_on),
        RECEIVED_CONTROL => number(settings.received_control_size),
        SENT_CONTROL => number(settings.sent_control_size),
        READ_BUFFER if settings.read_rounds == 0 => number(settings.read_size),
        READ_BUFFER => p.tuple(&[number(settings.read_rounds), number(settings.read_size)]),
        IS_LISTED => Term::bool(endpoint.is_listed()),
        META => p.copy_fragment(&endpoint.meta),
        OWNER => endpoint.owner,
        DOMAIN => shapes::name_of(p, DOMAINS, endpoint.kind.domain.into()),
        DESCRIPTOR => match endpoint.origin {
            Origin::Lent(lent) => number(lent as usize),
            _ => number(open.file.0.descriptor().number() as usize),
        },
        _ => return Err(Refusal::Invalid(atom!(socket_option))),
    };
    ok(p, value)
}

fn request_numbered(number: Term<'_>, access: Access) -> Result<&'static Entry, Refusal> {
    let number = int(number)?;
    let request =
        REQUESTS.iter().find(|request| request.number == number && request.access == access);
    request.ok_or(Refusal::Failed(atom!(enotsup)))
}

/// The fact in an answer about an interface, where an address has its shortest size.
fn fact<'i>(inquiry: &'i Inquiry, shape: &Shape) -> &'i [u8] {
    &inquiry.fact[..shapes::size(shape).unwrap_or(ADDRESS_SIZES[0])]
}

fn ask_socket<'a>(p: &'a Process, socket: Term<'a>, request: Term<'a>) -> Answer<'a> {
    let (request, open) = (request_numbered(request, Access::Get)?, opened(socket)?);
    if request.name != "gifconf" {
        let inquiry = open.file.0.inquire(request.name, Inquiry::new(&[], &[]))?;
        return ok(p, shapes::decode(p, request.shape, inquiry.start()).or_badarg()?);
    }
    let interface = |entry: &Inquiry| {
        let mut record = Record::new(p);
        record.set("name", data(p, entry.name(), false));
        record.set("addr", addresses::decode(p, fact(entry, &Shape::Address)));
        record.finish()
    };
    ok(p, shapes::list(p, &mut open.file.0.configuration()?.iter().map(interface)))
}

fn ask_interface<'a>(
    p: &'a Process,
    socket: Term<'a>,
    request: Term<'a>,
    subject: Term<'a>,
) -> Answer<'a> {
    let (request, open) = (request_numbered(request, Access::Get)?, opened(socket)?);
    if request.name == "gifname" {
        let inquiry = Inquiry::new(&[], &int(subject)?.to_ne_bytes());
        return ok(p, data(p, open.file.0.inquire(request.name, inquiry)?.name(), false));
    }
    let name = shapes::text(subject).or_badarg()?;
    let inquiry = open.file.0.inquire(request.name, Inquiry::new(&name, &[]))?;
    ok(p, shapes::decode(p, request.shape, fact(&inquiry, request.shape)).or_badarg()?)
}

fn change_interface<'a>(
    socket: Term<'a>,
    request: Term<'a>,
    name: Term<'a>,
    value: Term<'a>,
) -> Answer<'a> {
    let (request, open) = (request_numbered(request, Access::Set)?, opened(socket)?);
    let name = shapes::text(name).or_badarg()?;
    let bytes = if let Shape::Bits(_) = request.shape {
        // The value says of some bits whether they are to be set.
        let current = open.file.0.inquire("gifflags", Inquiry::new(&name, &[]))?;
        let mut bits = Width::Short.read(&current.fact).or_badarg()?;
        for (bit, is_set) in value.as_map().or_badarg()?.sorted() {
            let bit = i64::from(int(bit)?);
            bits = if is_set == Term::bool(true) { bits | bit } else { bits & !bit };
        }
        Width::Short.write(bits)
    } else {
        shapes::encode(request.shape, value)
    };
    open.file.0.inquire(request.name, Inquiry::new(&name, &bytes.or_badarg()?))?;
    Ok(atom!(ok))
}
