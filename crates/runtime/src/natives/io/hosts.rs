//! The names of hosts and services, and this host's interfaces. A look-up may block, so it runs off
//! the schedulers.

use std::ffi::{CStr, CString};

use super::endpoints::shapes;
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::errno::reason;
use crate::io::ports::socket::address::{ip_term, parse_ip};
use crate::io::ports::{data, tagged};
use crate::sys::hosts::{self, Host, Interface};
use crate::sys::socket::Family;
use crate::sys::socket::catalogue::INET_INTERFACE_FLAGS;
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Call, Process, Transfer};

natives! {
    leaf "erlcast":"host_name"/0 => host_name;
    leaf "erlcast":"host_interfaces"/0 => interfaces;
    leaf "erlcast":"host_mtu"/1 => mtu;
    transfer "erlcast":"host_by_name"/2 => host_by_name;
    transfer "erlcast":"host_by_address"/1 => host_by_address;
    transfer "erlcast":"service_by_name"/2 => service_by_name;
    transfer "erlcast":"service_by_port"/2 => service_by_port;
}

type Lookup<'a> = Result<Transfer<'a>, Error<'a>>;

/// Ends a native with `{ok, Found}` or `error`.
fn look_up(
    p: &Process,
    find: impl FnOnce(&Heap) -> Option<Term<'_>> + Send + 'static,
) -> Lookup<'_> {
    let call = Call(&Name { module: "erlcast", name: "look_up" }, &[]);
    Ok(p.run_blocking(call, || {
        Ok(Fragment::build(|heap| find(heap).map_or(atom!(error), |found| tagged(heap, Ok(found)))))
    }))
}

fn c_string(term: Term<'_>) -> Result<Option<CString>, Error<'static>> {
    Ok(CString::new(term.as_iodata().or_badarg()?).ok())
}

fn text<'a>(heap: &'a Heap, bytes: &[u8]) -> Term<'a> {
    data(heap, bytes, false)
}

fn transport(protocol: Term<'_>) -> Option<&'static CStr> {
    Some(if protocol == atom!(udp) { c"udp" } else { c"tcp" })
}

fn host_name(p: &Process) -> Outcome<'_> {
    Ok(text(p, &hosts::own_name()))
}

fn host_by_name<'a>(p: &'a Process, name: Term<'a>, family: Term<'a>) -> Lookup<'a> {
    let name = c_string(name)?;
    let family = if family == atom!(inet6) { Family::Ipv6 } else { Family::Ipv4 };
    look_up(p, move |heap| Some(host(heap, &hosts::host_by_name(&name?, family)?)))
}

fn host_by_address<'a>(p: &'a Process, ip: Term<'a>) -> Lookup<'a> {
    let ip = parse_ip(ip).or_badarg()?;
    look_up(p, move |heap| Some(host(heap, &hosts::host_by_address(ip)?)))
}

fn host<'a>(heap: &'a Heap, host: &Host) -> Term<'a> {
    let aliases = heap.list(host.aliases.iter().map(|alias| text(heap, alias)));
    let addresses = heap.list(host.addresses.iter().map(|&ip| ip_term(heap, ip)));
    heap.tuple(&[text(heap, &host.name), aliases, addresses])
}

fn service_by_name<'a>(p: &'a Process, name: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    let (name, transport) = (c_string(name)?, transport(protocol));
    look_up(p, move |heap| Some(heap.int(hosts::service_by_name(&name?, transport)?)))
}

fn service_by_port<'a>(p: &'a Process, port: Term<'a>, protocol: Term<'a>) -> Lookup<'a> {
    let (port, transport) = (port.as_int().or_badarg()?, transport(protocol));
    look_up(p, move |heap| Some(text(heap, &hosts::service_by_port(port, transport)?)))
}

fn mtu<'a>(p: &'a Process, interface: Term<'a>) -> Outcome<'a> {
    let size = c_string(interface)?.and_then(|name| hosts::mtu(&name));
    Ok(size.map_or(atom!(error), |size| p.int(size)))
}

/// `{ok, [{Name, Flags, Facts}]}`, with an entry for each address of each interface.
fn interfaces(p: &Process) -> Outcome<'_> {
    let list = |entries: Vec<Interface>| p.list(entries.iter().map(|entry| interface(p, entry)));
    Ok(tagged(p, hosts::interfaces().map(list).map_err(reason)))
}

fn interface<'a>(heap: &'a Heap, entry: &Interface) -> Term<'a> {
    let mut facts = Vec::new();
    for (key, address) in &entry.addresses {
        if let Some(ip) = hosts::ip_of(address) {
            facts.push(heap.tuple(&[shapes::name(key), ip_term(heap, ip)]));
        } else if let ("addr", Some(bytes)) = (*key, hosts::hardware_address_of(address)) {
            facts.push(heap.tuple(&[atom!(hwaddr), text(heap, bytes)]));
        }
    }
    let flags = shapes::flag_names(heap, INET_INTERFACE_FLAGS, entry.flags);
    heap.tuple(&[text(heap, &entry.name), flags, heap.list(facts)])
}
