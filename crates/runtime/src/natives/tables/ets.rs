//! The module `ets`.

mod objects;
mod select;
mod tables;

use std::ops::Deref;
use std::rc::Rc;

use crate::heap::Fragment;
use crate::heap::term::Term;
use crate::vm::ets::directory::{self, Shared};
use crate::vm::ets::{Protection, Table};
use crate::vm::kernel;
use crate::vm::native::Error;
use crate::vm::process::Process;

/// A table that a native has found.
enum Found<'a> {
    ById(&'a Table),
    ByName(Rc<Shared>),
}

impl Found<'_> {
    /// What finds this table and no other from now on, given the `handle` that found it.
    fn lasting_handle<'a>(&self, p: &'a Process, handle: Term<'a>) -> Term<'a> {
        match self {
            Found::ById(_) => handle,
            Found::ByName(table) => table.term(p),
        }
    }
}

impl Deref for Found<'_> {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        match self {
            Found::ById(table) => table,
            Found::ByName(table) => table,
        }
    }
}

/// The table that `handle` stands for, unless there is none now.
#[inline(always)]
fn find<'a>(p: &Process, handle: Term<'a>) -> Result<Option<Found<'a>>, Error<'static>> {
    if let Some(name) = handle.as_atom() {
        kernel::look_for(p, name);
        return Ok(directory::named(name).map(Found::ByName));
    }
    let table = handle.as_resource::<Table>().ok_or_else(|| Error::Cause(atom!("type")))?;
    Ok((!table.is_deleted()).then_some(Found::ById(table)))
}

/// The table that `handle` stands for, if `p` may do with it what `needed` lets anyone do.
#[inline(always)]
fn open<'a>(
    p: &Process,
    handle: Term<'a>,
    needed: Protection,
) -> Result<Found<'a>, Error<'static>> {
    let table = find(p, handle)?.ok_or_else(|| Error::Cause(atom!(id)))?;
    if table.allows(p.number(), needed) { Ok(table) } else { Err(Error::Cause(atom!(access))) }
}

#[inline(always)]
fn readable<'a>(p: &Process, handle: Term<'a>) -> Result<Found<'a>, Error<'static>> {
    open(p, handle, Protection::Protected)
}

#[inline(always)]
fn writable<'a>(p: &Process, handle: Term<'a>) -> Result<Found<'a>, Error<'static>> {
    open(p, handle, Protection::Public)
}

/// The list of copies of `objects`.
#[inline(always)]
fn copy_out<'a>(p: &'a Process, objects: &[Fragment]) -> Term<'a> {
    p.spend(objects.len());
    objects.iter().rfold(Term::NIL, |list, object| p.cons(p.copy_fragment(object), list))
}

fn end_of_table() -> Term<'static> {
    atom!("$end_of_table")
}
