//! The leaves behind the instructions on native records.

use erlcast_abi::natives::INTERNAL;
use erlcast_abi::term::NONE;

use super::natives;
use crate::heap::term::Term;
use crate::vm::native::{self, Error, Name};
use crate::vm::process::Process;

fn outcome(holds: bool) -> usize {
    if holds { Term::NIL.word() } else { NONE as usize }
}

fn bad_record<'a>(process: &'a Process, culprit: Term<'a>) -> usize {
    native::leaf(process, &Name { module: INTERNAL, name: "record" }, [], || {
        Err(Error::Reason(process.tuple(&[atom!(badrecord), culprit])))
    })
}

pub(super) extern "C" fn is_named(
    _: &Process,
    term: Term<'_>,
    module: Term<'_>,
    name: Term<'_>,
) -> usize {
    outcome(term.as_record().is_some_and(|record| record.module == module && record.name == name))
}

/// Fails unless the record is exported or is `insider`'s own.
pub(super) extern "C" fn is_open_to(_: &Process, term: Term<'_>, insider: Term<'_>) -> usize {
    let record = term.as_record();
    outcome(record.is_some_and(|it| it.is_exported == Term::bool(true) || it.module == insider))
}

/// The value of a field in a pattern, which raises nothing.
pub(super) extern "C" fn field(_: &Process, term: Term<'_>, field: Term<'_>) -> usize {
    let value = term.as_record().and_then(|record| Some(record.values[record.position(field)?]));
    value.map_or(NONE as usize, Term::word)
}

/// `Term#Id.Field` in `module`, where `id` is a name, `{Module, Name}` or `'_'`.
pub(super) extern "C" fn read<'a>(
    process: &'a Process,
    term: Term<'a>,
    module: Term<'a>,
    id: Term<'a>,
    field: Term<'a>,
) -> usize {
    let is_meant = term.as_record().is_some_and(|record| match id.as_array() {
        Some(remote) => {
            remote == [record.module, record.name] && record.is_exported == Term::bool(true)
        }
        None => id == atom!("_") || (record.module == module && record.name == id),
    });
    if !is_meant {
        return bad_record(process, term);
    }
    // SAFETY: the arguments are terms.
    unsafe { natives::record_get(process, term.word(), field.word()) }
}

/// The record that `entry` defines, which is `{Definition, Declared}` unless there is no such record.
pub(super) extern "C" fn create<'a>(
    process: &'a Process,
    entry: Term<'a>,
    id: Term<'a>,
    fields: Term<'a>,
    values: Term<'a>,
) -> usize {
    let Some([definition, declared]) = entry.as_array() else { return bad_record(process, id) };
    let [definition, declared, fields, values] =
        [definition, declared, fields, values].map(Term::word);
    // SAFETY: the arguments are terms.
    unsafe { natives::record_create(process, definition, declared, fields, values) }
}
