//! Pids, ports and references as text.

use crate::heap::atom::Atom;
use crate::heap::term::{Identifier, Node, Reference, Sort, Term, View};
use crate::vm::dist;
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;
use crate::vm::scheduler::table::LAST_NUMBER;

natives! {
    leaf "erlang":"pid_to_list"/1 => |p, term| to_list(p, term, Term::is_pid(term));
    leaf "erlang":"port_to_list"/1 => |p, term| to_list(p, term, Term::is_port(term));
    leaf "erlang":"ref_to_list"/1 => |p, term| to_list(p, term, Term::is_reference(term));
    leaf "erlang":"list_to_pid"/1 => list_to_pid;
    leaf "erlang":"list_to_port"/1 => list_to_port;
    leaf "erlang":"list_to_ref"/1 => list_to_ref;
}

fn to_list<'a>(p: &'a Process, term: Term<'a>, is_of_sort: bool) -> Outcome<'a> {
    is_of_sort.then_some(()).or_badarg()?;
    Ok(p.string(&text(term).or_badarg()?))
}

/// The text of a pid, a port or a reference of any node.
pub(crate) fn text(term: Term<'_>) -> Option<String> {
    Some(match term.view() {
        View::Pid(number) => pid_text(number),
        View::Port(id) => format!("#Port<0.{id}>"),
        View::Reference(Reference { id, owner }) => {
            format!("#Ref<0.{owner}.{}.{}>", id >> 32, id as u32)
        }
        View::Foreign(foreign) => foreign_text(foreign),
        _ => return None,
    })
}

pub(crate) fn pid_text(number: usize) -> String {
    format!("<0.{}.{}>", number as u32, number as u64 >> 32)
}

fn foreign_text(foreign: &Identifier) -> String {
    let node = if foreign.names_this_node() { 0 } else { node_number(foreign.node) };
    let digits = foreign.digits();
    match foreign.sort {
        Sort::Pid => format!("<{node}.{}.{}>", digits[0], digits[1]),
        Sort::Port => format!("#Port<{node}.{}>", foreign.number()),
        Sort::Reference => {
            let digits: String = digits.iter().rev().map(|digit| format!(".{digit}")).collect();
            format!("#Ref<{node}{digits}>")
        }
    }
}

/// OTP shows where the node's name is in its table of atoms, which says as little.
fn node_number(name: Atom) -> u64 {
    u64::from(1 + name.name_hash() % (1 << 20))
}

/// The node and the other numbers in `Prefix<N.A.B...>`. An `N` of 0 stands for this node.
fn parts(text: Term<'_>, prefix: &str) -> Option<(Option<Node>, Vec<u64>)> {
    let text = text.as_string()?;
    let fields = text.strip_prefix(prefix)?.strip_prefix('<')?.strip_suffix('>')?.split('.');
    let mut numbers = fields.map(|field| field.parse().ok().filter(|_| !field.starts_with('+')));
    let node = match numbers.next()?? {
        0 => None,
        number => Some(dist::find_run(|name| node_number(name) == number)?),
    };
    Some((node, numbers.collect::<Option<_>>()?))
}

/// An identifier of another node, from digits that are least significant first.
fn foreign<'a>(p: &'a Process, sort: Sort, node: Node, digits: &[u64]) -> Outcome<'a> {
    let digits: Option<Vec<u32>> = digits.iter().map(|&digit| digit.try_into().ok()).collect();
    let digits = digits.filter(|digits| (1..=Identifier::MOST_DIGITS).contains(&digits.len()));
    (node != Node::this()).then_some(()).or_badarg()?;
    Ok(p.foreign(Identifier::new(sort, node.name, node.creation, &digits.or_badarg()?)))
}

fn join(high: u64, low: u64) -> Option<u64> {
    (high.max(low) <= u32::MAX.into()).then_some(high << 32 | low)
}

fn process_number(number: u64) -> Option<usize> {
    number.try_into().ok().filter(|&number| number <= LAST_NUMBER)
}

fn list_to_pid<'a>(p: &'a Process, text: Term<'a>) -> Outcome<'a> {
    let (node, numbers) = parts(text, "").or_badarg()?;
    let [low, high] = numbers.try_into().ok().or_badarg()?;
    match node {
        Some(node) => foreign(p, Sort::Pid, node, &[low, high]),
        None => Ok(Term::pid(join(high, low).and_then(process_number).or_badarg()?)),
    }
}

fn list_to_port<'a>(p: &'a Process, text: Term<'a>) -> Outcome<'a> {
    let (node, numbers) = parts(text, "#Port").or_badarg()?;
    let [number] = numbers.try_into().ok().or_badarg()?;
    match node {
        Some(node) => foreign(p, Sort::Port, node, &[number % (1 << 32), number >> 32]),
        None => Ok(Term::port(process_number(number).or_badarg()?)),
    }
}

fn list_to_ref<'a>(p: &'a Process, text: Term<'a>) -> Outcome<'a> {
    let (node, mut numbers) = parts(text, "#Ref").or_badarg()?;
    if let Some(node) = node {
        numbers.reverse();
        return foreign(p, Sort::Reference, node, &numbers);
    }
    let [owner, high, low] = numbers.try_into().ok().or_badarg()?;
    let (id, owner) = join(high, low).zip(process_number(owner)).or_badarg()?;
    Ok(p.reference(Reference { id, owner }))
}
