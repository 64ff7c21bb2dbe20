//! The NIFs of `prim_net`. A look-up may block, so it runs off the schedulers.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::endpoints::shapes::{self, Record, field, integer, list, name_of, number_named};
use super::endpoints::{addresses, unsupported};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::errno::reason;
use crate::io::ports::{Reason, data, tagged};
use crate::sys::hosts::{self, Candidate, Interface, LookUpError};
use crate::sys::socket::catalogue::{INTERFACE_FLAGS, LOOK_UP_ERRORS, LOOK_UP_FLAGS};
use crate::sys::socket::layout::{DOMAINS, TYPES};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "prim_net":"nif_info"/0 => info;
    leaf "prim_net":"nif_command"/1 => command;
    leaf "prim_net":"nif_gethostname"/0 => host_name;
    transfer "prim_net":"nif_getaddrinfo"/3 => |p, host, service, _| address_info(p, host, service);
    transfer "prim_net":"nif_getnameinfo"/2 => name_info;
    transfer "prim_net":"nif_getservbyname"/2 => service_by_name;
    transfer "prim_net":"nif_getservbyport"/2 => service_by_port;
    transfer "prim_net":"nif_getifaddrs"/1 => interfaces;
    transfer "prim_net":"nif_if_names"/0 => interface_names;
    leaf "prim_net":"nif_if_name2index"/1 => interface_index;
    leaf "prim_net":"nif_if_index2name"/1 => interface_name;
    // These are for Windows.
    leaf "prim_net":"nif_get_adapters_addresses"/1 => |_, _| unsupported();
    leaf "prim_net":"nif_get_if_entry"/1 => |_, _| unsupported();
    leaf "prim_net":"nif_get_interface_info"/1 => |_, _| unsupported();
    leaf "prim_net":"nif_get_ip_address_table"/1 => |_, _| unsupported();
}

type Lookup<'a> = Result<Transfer<'a>, Error<'a>>;
type Find = Box<dyn FnOnce(&Heap) -> Result<Term<'_>, Reason> + Send>;

static IS_DEBUGGED: AtomicBool = AtomicBool::new(false);

/// Ends a native with `{ok, Found}` or `{error, Reason}`.
#[inline(never)]
fn look_up(p: &Process, find: Find) -> Lookup<'_> {
    let call = Call(&Name { module: "prim_net", name: "look_up" }, &[]);
    Ok(p.run_blocking(call, || Ok(Fragment::build(|heap| tagged(heap, find(heap))))))
}

fn look_up_reason(LookUpError(code): LookUpError) -> Reason {
    LOOK_UP_ERRORS
        .iter()
        .find(|row| row.1 == code)
        .map_or(atom!(unknown), |row| shapes::name(row.0))
}

/// A string, or nothing for `undefined`.
fn c_string(term: Term<'_>) -> Result<Option<CString>, Error<'static>> {
    if term == atom!(undefined) {
        return Ok(None);
    }
    shapes::text(term).and_then(|bytes| CString::new(bytes).ok()).map(Some).or_badarg()
}

fn protocol_name(term: Term<'_>) -> Result<Option<CString>, Error<'static>> {
    Ok(c_string(term)?.filter(|name| name.as_bytes() != b"any"))
}

fn text<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    data(heap, bytes, false)
}

fn info(p: &Process) -> Outcome<'_> {
    let mut record = Record::new(p);
    record.set("debug", Term::bool(IS_DEBUGGED.load(Relaxed)));
    record.set("netns", Term::bool(false));
    Ok(record.finish())
}

fn command<'a>(_: &'a Process, command: Term<'a>) -> Outcome<'a> {
    IS_DEBUGGED.store(field(command, "data").and_then(Term::as_bool).or_badarg()?, Relaxed);
    Ok(atom!(ok))
}

fn host_name(p: &Process) -> Outcome<'_> {
    Ok(tagged(p, Ok(text(p, &hosts::own_name()))))
}

fn address_info<'a>(p: &'a Process, host: Term<'a>, service: Term<'a>) -> Lookup<'a> {
    let (host, service) = (c_string(host)?, c_string(service)?);
    look_up(
        p,
        Box::new(move |heap| {
            let found =
                hosts::candidates(host.as_deref(), service.as_deref()).map_err(look_up_reason)?;
            Ok(list(heap, &mut found.iter().map(|found| candidate(heap, found))))
        }),
    )
}

fn candidate<'a>(heap: &'a Heap, Candidate { kind, address }: &Candidate) -> Term<'a> {
    let mut record = Record::new(heap);
    record.set("family", name_of(heap, DOMAINS, kind.domain.into()));
    record.set("socktype", name_of(heap, TYPES, kind.ty.into()));
    record.set("protocol", integer(heap, kind.protocol.into()));
    record.set("addr", addresses::decode(heap, address));
    record.finish()
}

fn name_info<'a>(p: &'a Process, address: Term<'a>, flags: Term<'a>) -> Lookup<'a> {
    let (address, mut bits) = (addresses::encode(address), 0);
    if flags != atom!(undefined) {
        for flag in flags.to_vec()? {
            bits |= flag.as_atom().and_then(|_| number_named(LOOK_UP_FLAGS, flag)).or_badarg()?;
        }
    }
    look_up(
        p,
        Box::new(move |heap| {
            let [host, service] =
                hosts::names(&address.ok_or(atom!(einval))?, bits).map_err(look_up_reason)?;
            let mut record = Record::new(heap);
            record.set("host", text(heap, &host));
            record.set("service", text(heap, &service));
            Ok(record.finish())
        }),
    )
}

fn service_by_name<'a>(p: &'a Process, name: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    let (name, protocol) = (c_string(name)?.or_badarg()?, protocol_name(protocol)?);
    look_up(
        p,
        Box::new(move |heap| {
            let port = hosts::service_by_name(&name, protocol.as_deref()).ok_or(atom!(einval))?;
            Ok(integer(heap, port.into()))
        }),
    )
}

fn service_by_port<'a>(p: &'a Process, port: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    // As in OTP, a number that is too large loses its high bits.
    let (port, protocol) = (port.as_int::<u32>().or_badarg()? as u16, protocol_name(protocol)?);
    look_up(
        p,
        Box::new(move |heap| {
            Ok(text(heap, &hosts::service_by_port(port, protocol.as_deref()).ok_or(atom!(einval))?))
        }),
    )
}

fn interfaces<'a>(p: &'a Process, options: Term<'a>) -> Lookup<'a> {
    if field(options, "netns").is_some() {
        return unsupported().map(Transfer::Return);
    }
    look_up(
        p,
        Box::new(|heap| {
            Ok(list(
                heap,
                &mut hosts::interfaces()
                    .map_err(reason)?
                    .iter()
                    .map(|entry| interface(heap, entry)),
            ))
        }),
    )
}

fn interface<'a>(heap: &'a Heap, entry: &Interface) -> Term<'a> {
    let mut record = Record::new(heap);
    record.set("name", text(heap, &entry.name));
    record.set("flags", shapes::flag_names(heap, INTERFACE_FLAGS, entry.flags));
    for (key, address) in &entry.addresses {
        record.set(key, addresses::decode(heap, address));
    }
    record.finish()
}

fn interface_names(p: &Process) -> Lookup<'_> {
    look_up(
        p,
        Box::new(|heap| {
            let row = |(index, name): &(u32, Vec<u8>)| {
                heap.tuple(&[integer(heap, (*index).into()), text(heap, name)])
            };
            Ok(list(heap, &mut hosts::interface_names().map_err(reason)?.iter().map(row)))
        }),
    )
}

fn interface_index<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    let index = hosts::interface_index(&c_string(name)?.or_badarg()?);
    Ok(tagged(p, index.map(|index| integer(p, index.into())).map_err(reason)))
}

fn interface_name<'a>(p: &'a Process, index: Term<'a>) -> Outcome<'a> {
    let name = hosts::interface_name(index.as_int().or_badarg()?);
    Ok(tagged(p, name.map(|name| text(p, &name)).map_err(reason)))
}
