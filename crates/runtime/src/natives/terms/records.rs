//! Native records, and the tests for both kinds of record.

use crate::heap::term::{Kind, Record, Term};
use crate::natives::terms::maps::{self, tagged};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "erlcast":"record_new"/2 => new;
    leaf "erlcast":"record_create"/4 => create_with_defaults;
    leaf "erlcast":"record_definition"/1 => |_, record| Ok(known(record)?.definition);
    leaf "erlcast":"record_get"/2 => get_field;
    leaf "erlcast":"record_update"/3 => update_fields;

    leaf "erlang":"is_record"/2 => is_named;
    leaf "erlang":"is_record"/3 => is_exactly;

    leaf "records":"get"/2 => get;
    leaf "records":"get_module"/1 => |_, record| Ok(known(record)?.module);
    leaf "records":"get_name"/1 => |_, record| Ok(known(record)?.name);
    leaf "records":"get_field_names"/1 => field_names;
    leaf "records":"is_exported"/1 => |p, record| Ok(checked(p, record)?.is_exported);
    leaf "records":"create"/4 => create;
    leaf "records":"update"/4 => update;
}

#[inline]
fn known(term: Term<'_>) -> Result<Record<'_>, Error<'static>> {
    term.as_record().or_badarg()
}

fn checked<'a>(p: &'a Process, term: Term<'a>) -> Result<Record<'a>, Error<'a>> {
    term.as_record().ok_or_else(|| tagged(p, atom!(badrecord), term))
}

/// The error `{Tag, {{Module, Name}, Field}}`.
#[cold]
fn about_field<'a>(p: &'a Process, tag: Term<'a>, of: [Term<'a>; 2], field: Term<'a>) -> Error<'a> {
    tagged(p, tag, p.tuple(&[p.tuple(&of), field]))
}

#[inline]
fn position<'a>(p: &'a Process, record: &Record<'a>, field: Term<'a>) -> Result<usize, Error<'a>> {
    let missing = || about_field(p, atom!(badfield), [record.module, record.name], field);
    record.position(field).ok_or_else(missing)
}

/// A copy of `record` with some of its fields replaced.
#[inline]
fn replace<'a>(
    p: &'a Process,
    record: &Record<'a>,
    mut changes: impl Iterator<Item = (Term<'a>, Term<'a>)>,
) -> Outcome<'a> {
    let mut outcome = Ok(());
    let copy = p.object_from(Kind::Record, &[&[record.definition], record.values], |fields| {
        outcome = changes.try_for_each(|(field, value)| {
            position(p, record, field).map(|at| fields[1 + at] = value)
        });
    });
    outcome.map(|()| copy)
}

#[inline]
fn zip<'a>(fields: Term<'a>, values: Term<'a>) -> impl Iterator<Item = (Term<'a>, Term<'a>)> {
    let elements = |tuple: Term<'a>| tuple.as_tuple().unwrap_or_default().iter().copied();
    elements(fields).zip(elements(values))
}

fn new<'a>(p: &'a Process, definition: Term<'a>, values: Term<'a>) -> Outcome<'a> {
    Ok(p.object_from(Kind::Record, &[&[definition], values.as_tuple().or_badarg()?], |_| {}))
}

fn create_with_defaults<'a>(
    p: &'a Process,
    definition: Term<'a>,
    declared: Term<'a>,
    fields: Term<'a>,
    values: Term<'a>,
) -> Outcome<'a> {
    let record = Record::new(definition, &[]).or_badarg()?;
    let default = |field: Term<'a>| field.as_array().map(|[_, default]| default);
    let mut chosen: smallvec::SmallVec<[_; 16]> = declared.items().map(default).collect();
    for (field, value) in zip(fields, values) {
        chosen[position(p, &record, field)?] = Some(value);
    }
    if let Some(at) = chosen.iter().position(Option::is_none) {
        return Err(about_field(
            p,
            atom!(novalue),
            [record.module, record.name],
            record.fields[at],
        ));
    }
    Ok(p.object_with(Kind::Record, 1 + chosen.len(), |slots| {
        let terms = [definition].into_iter().chain(chosen.into_iter().flatten());
        slots.iter_mut().zip(terms).for_each(|(slot, term)| *slot = term);
    }))
}

#[inline]
fn get_field<'a>(p: &'a Process, record: Term<'a>, field: Term<'a>) -> Outcome<'a> {
    let record = known(record)?;
    Ok(record.values[position(p, &record, field)?])
}

fn update_fields<'a>(
    p: &'a Process,
    record: Term<'a>,
    fields: Term<'a>,
    values: Term<'a>,
) -> Outcome<'a> {
    replace(p, &known(record)?, zip(fields, values))
}

fn is_named<'a>(_: &'a Process, term: Term<'a>, name: Term<'a>) -> Outcome<'a> {
    name.as_atom().or_badarg()?;
    let tag = term.as_tuple().and_then(|it| it.first().copied());
    Ok(Term::bool(tag.or_else(|| Some(term.as_record()?.name)) == Some(name)))
}

fn is_exactly<'a>(
    _: &'a Process,
    term: Term<'a>,
    first: Term<'a>,
    second: Term<'a>,
) -> Outcome<'a> {
    first.as_atom().or_badarg()?;
    Ok(Term::bool(if let Some(size) = second.as_small() {
        term.as_tuple().is_some_and(|it| it.len() as isize == size && it.first() == Some(&first))
    } else {
        second.as_atom().or_badarg()?;
        term.as_record().is_some_and(|it| it.module == first && it.name == second)
    }))
}

fn get<'a>(_: &'a Process, field: Term<'a>, record: Term<'a>) -> Outcome<'a> {
    let record = known(record)?;
    Ok(record.values[record.position(field).or_badarg()?])
}

fn field_names<'a>(p: &'a Process, record: Term<'a>) -> Outcome<'a> {
    Ok(p.list(checked(p, record)?.fields.iter().copied()))
}

fn create<'a>(
    p: &'a Process,
    module: Term<'a>,
    name: Term<'a>,
    pairs: Term<'a>,
    options: Term<'a>,
) -> Outcome<'a> {
    if module.as_atom().is_none() || name.as_atom().is_none() {
        return Err(tagged(p, atom!(badrecord), name));
    }
    let options = maps::checked(p, options)?;
    let is_exported = options.get(atom!(is_exported)).filter(|_| options.len() == 1);
    let is_exported = Term::bool(is_exported.and_then(Term::as_bool).or_badarg()?);
    let (mut fields, mut values) = (Vec::new(), Vec::new());
    for pair in pairs.to_vec()? {
        let [field, value] = pair.as_array().or_badarg()?;
        field.as_atom().ok_or_else(|| about_field(p, atom!(badfield), [module, name], field))?;
        fields.push(field);
        values.push(value);
    }
    Record::are_fields(&fields).then_some(()).or_badarg()?;
    let definition = p.tuple(&[module, name, is_exported, p.tuple(&fields)]);
    Ok(p.object_from(Kind::Record, &[&[definition], &values], |_| {}))
}

fn update<'a>(
    p: &'a Process,
    record: Term<'a>,
    module: Term<'a>,
    name: Term<'a>,
    changes: Term<'a>,
) -> Outcome<'a> {
    let record = checked(p, record)?;
    if name != atom!("_") && (record.module != module || record.name != name) {
        return Err(tagged(p, atom!(badrecord), name));
    }
    replace(p, &record, maps::checked(p, changes)?.iter())
}
