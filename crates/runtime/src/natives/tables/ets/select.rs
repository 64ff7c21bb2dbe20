//! The natives that take a pattern or a match specification.
//!
//! Each goes through a table in steps, with no lock held between them. A step compiles the
//! specification again, which costs little beside its objects and leaves nothing to keep alive.

use std::sync::Arc;

use super::{end_of_table, readable, writable};
use crate::heap::term::Term;
use crate::heap::{Fragment, Resource};
use crate::natives::system::observe::backtrace_of;
use crate::vm::ets::spec::{self, Dialect, Keys, Machine, Spec};
use crate::vm::ets::{Cursor, Scan, Table, Type};
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{Process, Transfer};
use crate::vm::tracing;

natives! {
    transfer "ets":"select"/2 => |p, table, spec| whole(p, Query::Select, table, spec);
    transfer "ets":"select_reverse"/2 => |p, table, spec| whole(p, Query::Reverse, table, spec);
    transfer "ets":"match"/2 => |p, table, pattern| whole(p, Query::Match, table, pattern);
    transfer "ets":"match_object"/2 => |p, table, pattern| whole(p, Query::Objects, table, pattern);
    transfer "ets":"select_count"/2 => |p, table, spec| whole(p, Query::Count, table, spec);
    transfer "ets":"internal_select_delete"/2 => |p, table, spec| whole(p, Query::Delete, table, spec);
    transfer "ets":"select_replace"/2 => |p, table, spec| whole(p, Query::Replace, table, spec);

    transfer "ets":"select"/3 => |p, table, spec, n| first_chunk(p, Query::Select, table, spec, n);
    transfer "ets":"select_reverse"/3 => |p, table, spec, n| first_chunk(p, Query::Reverse, table, spec, n);
    transfer "ets":"match"/3 => |p, table, pattern, n| first_chunk(p, Query::Match, table, pattern, n);
    transfer "ets":"match_object"/3 => |p, table, pattern, n| first_chunk(p, Query::Objects, table, pattern, n);
    transfer "ets":"select"/1 => next_chunk;
    transfer "ets":"select_reverse"/1 => next_chunk;
    transfer "ets":"match"/1 => next_chunk;
    transfer "ets":"match_object"/1 => next_chunk;

    leaf "ets":"match_spec_compile"/1 => compile_for_later;
    leaf "ets":"is_compiled_ms"/1 => |_, term| Ok(Term::bool(source_of(term).is_some()));
    leaf "ets":"match_spec_run_r"/3 => run_on_list;
    leaf "erlang":"match_spec_test"/3 => test;
}

/// The most objects that one step looks at, but for those that share the last key.
const STEP_OBJECTS: usize = 2000;

type Ending<'a> = Result<Transfer<'a>, Error<'a>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Query {
    Select,
    Reverse,
    Match,
    Objects,
    Count,
    Delete,
    Replace,
}

static QUERIES: [(Query, Name); 7] = [
    (Query::Select, Name { module: "ets", name: "select" }),
    (Query::Reverse, Name { module: "ets", name: "select_reverse" }),
    (Query::Match, Name { module: "ets", name: "match" }),
    (Query::Objects, Name { module: "ets", name: "match_object" }),
    (Query::Count, Name { module: "ets", name: "select_count" }),
    (Query::Delete, Name { module: "ets", name: "internal_select_delete" }),
    (Query::Replace, Name { module: "ets", name: "select_replace" }),
];

impl Query {
    /// The specification for what the native was given.
    fn source<'a>(self, p: &'a Process, given: Term<'a>) -> Term<'a> {
        let result = match self {
            Query::Match => atom!("$$"),
            Query::Objects => atom!("$_"),
            _ => return given,
        };
        p.list([p.tuple(&[given, Term::NIL, p.list([result])])])
    }
}

/// A match specification at work on a table.
struct Search<'a, 't> {
    p: &'a Process,
    table: &'t Table,
    spec: Spec<'a>,
    gives_objects: bool,
    machine: Machine,
}

impl<'a, 't> Search<'a, 't> {
    fn new(p: &'a Process, table: &'t Table, source: Term<'a>) -> Result<Self, Error<'a>> {
        let spec = Spec::new(source, Dialect::Table).ok().or_badarg()?;
        let gives_objects = spec.gives_objects();
        Ok(Search { p, table, spec, gives_objects, machine: Machine::default() })
    }

    /// Takes one step, in which it visits rows that may match while `visit` holds. Gives the cursor
    /// for the next step. Keys that the specification names are all visited in one.
    #[inline]
    fn step(
        &mut self,
        cursor: Cursor<'_>,
        descending: bool,
        mut visit: impl FnMut(&mut Self, &[Fragment]) -> bool,
    ) -> Option<Cursor<'a>> {
        let (p, table, mut seen) = (self.p, self.table, 0);
        let pattern = match self.spec.keys(table.options.key) {
            Keys::Any => None,
            Keys::Like(pattern) => Some(pattern),
            Keys::Known(mut keys) => {
                let is_sorted = table.options.ty == Type::OrderedSet;
                let order = if is_sorted { Term::compare } else { Term::compare_exact };
                keys.sort_by(|&a, &b| if descending { order(b, a) } else { order(a, b) });
                keys.dedup_by(|a, b| order(*a, *b).is_eq());
                p.spend(keys.len());
                for key in keys {
                    table.storage.read(key, |row| row.is_empty() || visit(self, row));
                }
                return None;
            }
        };
        let next = table.storage.scan(p, cursor, Scan { descending, pattern }, |row| {
            seen += row.len();
            visit(self, row) && seen < STEP_OBJECTS
        });
        p.spend(seen);
        next
    }

    /// Adds the results for a row to the front of `list`, in the order of its objects.
    #[inline]
    fn collect(&mut self, row: &[Fragment], list: &mut Term<'a>) -> usize {
        let (p, mut count) = (self.p, 0);
        for object in row.iter().rev() {
            let Some(result) = self.spec.run(p, &mut self.machine, object.term()) else { continue };
            let copy = if self.gives_objects { p.copy_fragment(object) } else { p.import(result) };
            (*list, count) = (p.cons(copy, *list), count + 1);
        }
        count
    }

    #[inline]
    fn accepts(&mut self, object: &Fragment) -> bool {
        self.spec.run(self.p, &mut self.machine, object.term()) == Some(Term::bool(true))
    }

    /// Deletes or replaces the objects with `key` that match now, and counts them.
    fn change(&mut self, query: Query, key: Term<'_>) -> usize {
        self.table.storage.change(key, |row| {
            if query == Query::Delete {
                return row.remove(|object| self.accepts(object));
            }
            let positions = 0..row.objects().len();
            let replace = |&at: &usize| {
                let new = self.spec.run(self.p, &mut self.machine, row.objects()[at].term());
                new.map(Fragment::new).map(|new| row.replace(at, new)).is_some()
            };

            positions.filter(replace).count()
        })
    }
}

fn whole<'a>(p: &'a Process, query: Query, handle: Term<'a>, given: Term<'a>) -> Ending<'a> {
    let gives_count = matches!(query, Query::Count | Query::Delete | Query::Replace);
    let result = if gives_count { Term::small(0) } else { Term::NIL };
    whole_from(p, query, handle, given, Cursor::Start, result)
}

fn whole_from<'a>(
    p: &'a Process,
    query: Query,
    handle: Term<'a>,
    given: Term<'a>,
    cursor: Cursor<'a>,
    mut result: Term<'a>,
) -> Ending<'a> {
    let changes = matches!(query, Query::Delete | Query::Replace);
    let table = if changes { writable(p, handle) } else { readable(p, handle) }?;
    if query == Query::Replace && table.options.ty == Type::Bag {
        return Err(Error::Cause(atom!(table_type)));
    }
    if matches!(query, Query::Match | Query::Objects) && plainly_lacks(&table, given) {
        return Ok(Transfer::Return(result));
    }
    let mut search = Search::new(p, &table, query.source(p, given))?;
    if query == Query::Replace && !search.spec.keeps_keys(table.options.key) {
        return Err(Error::Badarg);
    }
    let next = if let Some(mut count) = result.as_int::<usize>() {
        let mut keys = Vec::new();
        let next = search.step(cursor, false, |search, row| {
            let mut matches = |object: &&Fragment| match query {
                Query::Replace => search.spec.run(p, &mut search.machine, object.term()).is_some(),
                _ => search.accepts(object),
            };
            if !changes {
                count += row.iter().filter(matches).count();
            } else if let Some(object) = row.iter().find(&mut matches) {
                keys.extend(table.key_of(object.term()).map(|key| p.import(key)));
            }
            true
        });
        result =
            p.int(count + keys.into_iter().map(|key| search.change(query, key)).sum::<usize>());
        next
    } else {
        // The list grows at its front, so the table is taken from the other end.
        search.step(cursor, query != Query::Reverse, |search, row| {
            search.collect(row, &mut result);
            true
        })
    };
    let Some(next) = next else { return Ok(Transfer::Return(result)) };
    let handle = table.lasting_handle(p, handle);
    let arguments = [Term::small(query as isize), handle, given, cursor_term(p, next), result];
    Ok(p.continue_with(step!("ets":"select"/5 => resume_whole), &arguments))
}

/// Whether no object matches `pattern`, if that shows without compiling it.
fn plainly_lacks(table: &Table, pattern: Term<'_>) -> bool {
    let has_no_candidate = match table.key_of(pattern).filter(|&key| spec::is_constant(key)) {
        Some(key) => table.storage.read(key, <[_]>::is_empty),
        None => table.storage.totals().objects == 0,
    };
    has_no_candidate && spec::is_plainly_valid(pattern)
}

fn resume_whole<'a>(
    p: &'a Process,
    query: Term<'a>,
    handle: Term<'a>,
    given: Term<'a>,
    cursor: Term<'a>,
    result: Term<'a>,
) -> Ending<'a> {
    let (query, name) = &QUERIES[query.as_int::<usize>().or_badarg()?];
    whole_from(p, *query, handle, given, cursor_of(cursor).or_badarg()?, result)
        .map_err(|error| p.fail_as(name, &[handle, given], error))
}

/// `[]` at the start, a number in a hashed table, or `[Key]`.
fn cursor_term<'a>(p: &'a Process, cursor: Cursor<'a>) -> Term<'a> {
    match cursor {
        Cursor::Start => Term::NIL,
        Cursor::Place(place) => p.int(place),
        Cursor::Key(key) => p.list([key]),
    }
}

fn cursor_of(term: Term<'_>) -> Option<Cursor<'_>> {
    let key = || term.as_cons().map(|(key, _)| Cursor::Key(key));
    term.is_nil().then_some(Cursor::Start).or_else(key).or(term.as_int().map(Cursor::Place))
}

/// A continuation, in the longer of the shapes that `ets:repair_continuation/2` knows:
/// `{Table, Cursor, [], Limit, Compiled, Waiting, 0, Descending}`.
#[derive(Clone, Copy)]
struct Continuation<'a> {
    handle: Term<'a>,
    /// Nothing at the end of the table.
    cursor: Option<Cursor<'a>>,
    limit: usize,
    compiled: Term<'a>,
    /// Results that did not fit in the last chunk.
    waiting: Term<'a>,
    descending: bool,
}

impl<'a> Continuation<'a> {
    fn of(term: Term<'a>) -> Option<Continuation<'a>> {
        let [handle, cursor, _, limit, compiled, waiting, _, descending] = term.as_array()?;
        let cursor = if cursor == end_of_table() { None } else { Some(cursor_of(cursor)?) };
        let limit = limit.as_int().filter(|&limit| limit > 0)?;
        let descending = descending.as_small()? != 0;
        Some(Continuation { handle, cursor, limit, compiled, waiting, descending })
    }

    fn term(self, p: &'a Process) -> Term<'a> {
        let cursor = self.cursor.map_or(end_of_table(), |cursor| cursor_term(p, cursor));
        let (limit, descending) = (p.int(self.limit), Term::small(self.descending.into()));
        let (compiled, zero) = (self.compiled, Term::small(0));
        p.tuple(&[self.handle, cursor, Term::NIL, limit, compiled, self.waiting, zero, descending])
    }
}

fn first_chunk<'a>(
    p: &'a Process,
    query: Query,
    handle: Term<'a>,
    given: Term<'a>,
    limit: Term<'a>,
) -> Ending<'a> {
    let table = readable(p, handle)?;
    // As on OTP, the continuation of an `ordered_set` goes by the name, and others outlive a `rename`.
    let is_sorted = table.options.ty == Type::OrderedSet;
    let handle = if is_sorted { handle } else { table.lasting_handle(p, handle) };
    let limit = limit.as_small().filter(|&limit| limit > 0).or_badarg()? as usize;
    let (compiled, descending) = (keep(p, query.source(p, given)), query == Query::Reverse);
    let (cursor, waiting) = (Some(Cursor::Start), Term::NIL);
    chunk(p, Continuation { handle, cursor, limit, compiled, waiting, descending }, Term::NIL, 0)
}

fn next_chunk<'a>(p: &'a Process, continuation: Term<'a>) -> Ending<'a> {
    if continuation == end_of_table() {
        return Ok(Transfer::Return(continuation));
    }
    let mut state = Continuation::of(continuation).or_badarg()?;
    let (mut waiting, mut found, mut count) = (state.waiting.items(), Term::NIL, 0);
    for result in waiting.by_ref().take(state.limit) {
        (found, count) = (p.cons(result, found), count + 1);
    }
    state.waiting = waiting.rest;
    chunk(p, state, found, count)
}

/// Goes on with a chunk, of which `count` results are `found`, the latest first.
fn chunk<'a>(
    p: &'a Process,
    mut state: Continuation<'a>,
    mut found: Term<'a>,
    mut count: usize,
) -> Ending<'a> {
    let (table, source) = (readable(p, state.handle)?, source_of(state.compiled).or_badarg()?);
    if let Some(cursor) = state.cursor.filter(|_| count < state.limit) {
        state.cursor =
            Search::new(p, &table, source)?.step(cursor, state.descending, |search, row| {
                count += search.collect(row, &mut found);
                count < state.limit
            });
    }
    if count < state.limit && state.cursor.is_some() {
        let step = step!("ets":"select"/3 => resume_chunk);
        return Ok(p.continue_with(step, &[state.term(p), found, p.int(count)]));
    }
    let mut results = found.items();
    for extra in results.by_ref().take(count.saturating_sub(state.limit)) {
        state.waiting = p.cons(extra, state.waiting);
    }
    let results = match table.options.ty {
        Type::OrderedSet => results.fold(Term::NIL, |list, result| p.cons(result, list)),
        _ => results.rest,
    };
    let is_over = state.cursor.is_none() && state.waiting.is_nil();
    Ok(Transfer::Return(match (results.is_nil(), is_over) {
        (true, _) => end_of_table(),
        (false, true) => p.tuple(&[results, end_of_table()]),
        (false, false) => p.tuple(&[results, state.term(p)]),
    }))
}

fn resume_chunk<'a>(
    p: &'a Process,
    state: Term<'a>,
    found: Term<'a>,
    count: Term<'a>,
) -> Ending<'a> {
    let (continuation, count) = Continuation::of(state).zip(count.as_int()).or_badarg()?;
    chunk(p, continuation, found, count)
        .map_err(|error| p.fail_as(&QUERIES[Query::Select as usize].1, &[state], error))
}

/// What `ets:match_spec_compile/1` gives a reference to.
struct Kept(Fragment);

fn keep<'a>(p: &'a Process, source: Term<'a>) -> Term<'a> {
    let (id, source) = (p.make_reference().id, Fragment::new(source));
    let bytes = source.words() * size_of::<usize>();
    p.resource(Arc::new(Resource { id, bytes, value: Box::new(Kept(source)) }))
}

fn source_of(compiled: Term<'_>) -> Option<Term<'_>> {
    compiled.as_resource::<Kept>().map(|kept| kept.0.term())
}

fn compile(source: Term<'_>, dialect: Dialect) -> Result<Spec<'_>, String> {
    Spec::new(if source.is_nil() { atom!(none) } else { source }, dialect)
}

fn compile_for_later<'a>(p: &'a Process, source: Term<'a>) -> Outcome<'a> {
    compile(source, Dialect::Table).ok().or_badarg()?;
    Ok(keep(p, source))
}

/// Puts the results for the items of `list` before `results`, in reverse.
fn run_on_list<'a>(
    p: &'a Process,
    list: Term<'a>,
    compiled: Term<'a>,
    results: Term<'a>,
) -> Outcome<'a> {
    // The results may have constants of the specification, so those must be in the heap.
    let source = p.import(source_of(compiled).or_badarg()?);
    let (spec, mut machine) =
        (Spec::new(source, Dialect::Table).ok().or_badarg()?, Machine::default());
    p.spend(list.length()?);
    let matches = list.items().filter_map(|item| spec.run(p, &mut machine, item));
    Ok(matches.fold(results, |results, result| p.cons(result, results)))
}

fn test<'a>(p: &'a Process, subject: Term<'a>, source: Term<'a>, dialect: Term<'a>) -> Outcome<'a> {
    let dialect = match dialect.atom_name() {
        Some("table") if subject.as_tuple().is_some() => Dialect::Table,
        Some("trace") if subject.length().is_ok() => Dialect::Trace,
        _ => return Err(Error::Badarg),
    };
    let spec = match compile(source, dialect) {
        Ok(spec) => spec,
        Err(message) => {
            let problem = p.tuple(&[atom!(error), p.string(&message)]);
            return Ok(p.tuple(&[atom!(error), p.list([problem])]));
        }
    };
    let (mut result, mut flags) = (None, Term::NIL);
    if dialect == Dialect::Table {
        result = spec.run(p, &mut Machine::default(), subject);
    } else if let Some(verdict) = tracing::spec::test(p, &spec, subject, backtrace_of) {
        result = verdict.message.or(Some(Term::bool(true)));
        let exception = verdict.wants_exception.then(|| atom!(exception_trace));
        flags =
            p.list(verdict.wants_return.then(|| atom!(return_trace)).into_iter().chain(exception));
    }
    Ok(p.tuple(&[atom!(ok), result.unwrap_or(Term::bool(false)), flags, Term::NIL]))
}
