//! What a fun is, and how a term is stored.

use std::fmt::Write;

use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::{Fun, Kind, Sort, Term, View};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlang":"fun_info"/2 => fun_info;
    leaf "erlang":"fun_info_mfa"/1 => fun_info_mfa;
    leaf "erlang":"fun_to_list"/1 => fun_to_list;
    leaf "erts_internal":"term_type"/1 => |_, term| Ok(term_type(term));
    leaf "erts_debug":"flat_size"/1 => |_, term| Ok(Term::small(flat_size(term) as isize));
    leaf "erts_debug":"same"/2 => |_, a, b| Ok(Term::bool(Term::word(a) == Term::word(b)));
}

fn fun_info<'a>(p: &'a Process, fun: Term<'a>, item: Term<'a>) -> Outcome<'a> {
    let fun = fun.as_fun().or_badarg()?;
    let value = match item.atom_name().or_badarg()? {
        "module" => fun.module().term(),
        "name" => fun.name().term(),
        "arity" => p.int(fun.arity()),
        "env" => p.list(fun.captured().iter().copied()),
        "type" if fun.is_external() => atom!(external),
        "type" => atom!(local),
        "pid" | "index" | "new_index" | "uniq" | "new_uniq" | "refc" if fun.is_external() => {
            atom!(undefined)
        }
        "pid" => Term::pid(0),
        "index" | "new_index" => p.int(fun.stamp().index),
        "uniq" => p.int(fun.stamp().uniq),
        "new_uniq" => p.binary(&fun.stamp().digest),
        "refc" => Term::small(1),
        _ => return Err(Error::Badarg),
    };
    Ok(p.tuple(&[item, value]))
}

fn fun_info_mfa<'a>(p: &'a Process, fun: Term<'a>) -> Outcome<'a> {
    let fun = fun.as_fun().or_badarg()?;
    Ok(p.tuple(&[fun.module().term(), fun.name().term(), p.int(fun.arity())]))
}

/// As in OTP, the list has the bytes of the text in UTF-8, not its characters.
fn fun_to_list<'a>(p: &'a Process, fun: Term<'a>) -> Outcome<'a> {
    let text = fun_text(fun.as_fun().or_badarg()?);
    Ok(p.list(text.bytes().map(|byte| Term::small(byte.into()))))
}

/// `fun lists:sum/1`, or `#Fun<shapes.0.1234>`.
pub(crate) fn fun_text(fun: Fun<'_>) -> String {
    if fun.is_external() {
        format!("fun {}:{}/{}", quoted(fun.module()), quoted(fun.name()), fun.arity())
    } else {
        format!("#Fun<{}.{}.{}>", fun.module().name(), fun.stamp().index, fun.stamp().uniq)
    }
}

pub(crate) fn quoted(atom: Atom) -> String {
    let is_lower = |c| matches!(c, 'a'..='z' | 'ß'..='ö' | 'ø'..='ÿ');
    let is_inner =
        |c| is_lower(c) || matches!(c, 'A'..='Z' | 'À'..='Ö' | 'Ø'..='Þ' | '0'..='9' | '_');
    if atom.name().starts_with(is_lower) && atom.name().chars().all(is_inner) {
        return atom.name().to_owned();
    }
    let mut text = String::from("'");
    for c in atom.name().chars() {
        match "'\\\n\x0c\t\r\x08\x0b".find(c) {
            Some(at) => text.extend(['\\', b"'\\nftrbv"[at].into()]),
            None if c < ' ' || ('\u{80}'..'\u{a0}').contains(&c) => {
                write!(text, "\\{:03o}", c as u32).expect("a string has room");
            }
            None => text.push(c),
        }
    }
    text + "'"
}

fn term_type(term: Term<'_>) -> Term<'static> {
    match term.view() {
        View::Small(_) => atom!(fixnum),
        View::Big { .. } => atom!(bignum),
        View::Float(_) => atom!(hfloat),
        View::Atom(_) => atom!(atom),
        View::Reference(_) => atom!(reference),
        View::Fun(fun) if fun.is_external() => atom!(export),
        View::Fun(_) => atom!("fun"),
        View::Port(_) => atom!(port),
        View::Pid(_) => atom!(pid),
        View::Foreign(foreign) => match foreign.sort {
            Sort::Pid => atom!(external_pid),
            Sort::Port => atom!(external_port),
            Sort::Reference => atom!(external_reference),
        },
        View::Tuple(_) => atom!(tuple),
        View::Record(..) => atom!(record),
        View::Map if term.kind() == Some(Kind::FlatMap) => atom!(flatmap),
        View::Map => atom!(hashmap),
        View::Nil => atom!(nil),
        View::Cons(..) => atom!(list),
        View::Bits(_) if term.kind() == Some(Kind::InlineBits) => atom!(heap_binary),
        View::Bits(_) => atom!(sub_binary),
    }
}

/// The words that `term` takes without sharing. Unlike [`Heap::copy_size`], it counts literals.
pub(crate) fn flat_size(term: Term<'_>) -> usize {
    let (mut pending, mut words) = (vec![term], 0);
    while let Some(term) = pending.pop() {
        if let Some((head, tail)) = term.as_cons() {
            pending.extend([tail, head]);
            words += 2;
        } else if let Some(kind) = term.kind() {
            // OTP has one empty tuple for all, and a word more in a flat map.
            words += match kind {
                Kind::Tuple if term.payload().is_empty() => 0,
                Kind::FlatMap => 2 + term.payload().len(),
                Kind::Slice => Heap::copy_size(term),
                _ => 1 + term.payload().len(),
            };
            if kind <= Kind::Record {
                pending.extend(term.as_object(kind).unwrap_or_default());
            }
        }
    }
    words
}
