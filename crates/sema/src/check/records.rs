//! The definitions and uses of records.

use erlcast_syntax::ast::{Expr, ExprId, Mark, Name, Nodes, RecordDef, RecordField, RecordName};
use erlcast_term::{Atom, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, check_default};
use super::codes::Code;
use super::declarations::Record;
use super::place::{Part, Place, Spot};
use super::report;
use super::types::TypeChecker;
use super::{Context, constant};
use crate::size::FOLDED_DEPTH;

/// What is done with the fields that are written in braces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Build,
    Update,
    Match,
}

pub(super) fn check_definition(cx: &mut Context, record: &RecordDef) {
    let (name, at) = (&record.name.text, Part::Name(record.name.mark));
    if !cx.check_record_is_new(name, at) {
        return;
    }
    cx.check_distinct_fields(record.fields.iter().map(|field| (&field.name, field.mark)));
    let mut defaults = FxHashMap::default();
    for (index, field) in record.fields.iter().enumerate() {
        match field.default {
            Some(default) if !record.native => {
                check_default(cx, &record.nodes, default);
                defaults.insert(index, std::mem::take(&mut cx.usage));
            }
            Some(default) if !is_constant(&record.nodes, default, FOLDED_DEPTH) => {
                let title = "the default in a native record must be a constant";
                cx.report.add(Code::BadRecordDefault, field.mark, title);
            }
            _ => {}
        }
    }
    cx.usage.fields = defaults;

    // Its types can name the record itself, as its defaults cannot.
    cx.records_before += 1;
    let mut types = TypeChecker::new(cx, &record.nodes);
    record.fields.iter().filter_map(|field| field.ty).for_each(|ty| types.check(ty));
    types.finish();
    cx.records_before -= 1;

    if let Some(field) = record.fields.iter().find(|field| field.ty.is_none()) {
        let title = format_args!("record `{name}` has fields without types");
        cx.report.add(Code::UntypedRecord, at, title).also(field.mark, "such as this one");
    }
    if record.native && !cx.forms.is_in_own_file(cx.index) {
        cx.report
            .add(
                Code::NativeRecordInHeader,
                at,
                format!("a header defines the native record `{}`", report::atom(name)),
            )
            .hint("each module that includes it gets a record of its own; use `-import_record`");
    }
}

/// Whether lowering makes a constant of it, given that many levels.
fn is_constant(nodes: &Nodes, id: ExprId, depth: u8) -> bool {
    match &nodes[id] {
        _ if depth == 0 => false,
        Expr::Missing | Expr::String(_) => true,
        Expr::Bits(segments) => {
            segments.iter().all(|it| matches!(nodes[it.value], Expr::String(_)))
        }
        expr @ (Expr::Tuple(_) | Expr::List { .. } | Expr::Map { base: None, .. }) => {
            let mut all = true;
            with_stack(|| expr.for_each_child(|child| all &= is_constant(nodes, child, depth - 1)));
            all
        }
        _ => constant::value(nodes, id).is_some(),
    }
}

impl<'a> Context<'a> {
    /// Whether this form is the first to define or import `name`. Reports it if not.
    pub(super) fn check_record_is_new(&mut self, name: &Atom, at: Part) -> bool {
        let first = self.module.records[name].rank;
        if first != self.records_before {
            let title = format!("there already is a record `{}`", report::atom(name));
            self.report
                .add(Code::DuplicateRecord, at, title)
                .also(Spot::Record(first), "the first");
        }
        first == self.records_before
    }

    pub(super) fn undefined_record(&mut self, name: &Atom, at: impl Place, written: Option<Mark>) {
        let title = format!("record `{}` is undefined", report::atom(name));
        let note = self.report.add(Code::UndefinedRecord, at, title);
        match self.module.records.get(name) {
            Some(later) if later.rank >= self.records_before => {
                note.also(Spot::Record(later.rank), "defined here")
                    .hint("define a record above its first use");
            }
            _ => _ = note.suggest(name, self.module.records.keys(), written, report::atom),
        }
    }

    /// The record `name`, which is reported if it is undefined.
    pub(super) fn find_record(
        &mut self,
        name: &Atom,
        at: impl Place,
        written: Option<Mark>,
    ) -> Option<&'a Record> {
        self.usage.records.push(name.clone());
        let found =
            self.module.records.get(name).filter(|record| record.rank < self.records_before);
        if found.is_none() {
            self.undefined_record(name, at, written);
        }
        found
    }

    /// The same, for any name. That of another module's record gives `None`, and is no error.
    pub(super) fn use_record(&mut self, name: &RecordName, at: impl Place) -> Option<&'a Record> {
        let name = match name {
            RecordName::Local(name) => name,
            RecordName::Remote(remote) if remote.module.text == self.module.name => &remote.name,
            RecordName::Remote(_) | RecordName::Any => return None,
        };
        self.find_record(&name.text, at, Some(name.mark))
    }

    /// Whether `record` has `field`, as far as is known. Reports it as `code` if not.
    pub(super) fn check_field(&mut self, record: &Record, field: &Name, code: Code) -> bool {
        let Some(definition) =
            record.definition.as_ref().filter(|_| !record.fields.contains(&field.text))
        else {
            return true;
        };
        let (name, shown) = (report::atom(&definition.name.text), report::atom(&field.text));
        let known = definition.fields.iter().map(|field| &field.name.text);
        self.report
            .add(code, field.mark, format!("record `{name}` has no field `{shown}`"))
            .also(Spot::Record(record.rank), "defined here")
            .suggest(&field.text, known, Some(field.mark), report::atom);
        false
    }

    pub(super) fn check_distinct_fields<'n>(
        &mut self,
        fields: impl Iterator<Item = (&'n Name, Mark)>,
    ) {
        let mut seen = FxHashMap::default();
        for (name, at) in fields {
            if let Some(first) = seen.insert(&name.text, at) {
                let title = format!("field `{}` is given twice", name.text);
                self.report.add(Code::DuplicateField, at, title).also(first, "first given here");
            }
        }
    }
}

impl Body<'_, '_> {
    /// Checks the names in `#name{fields}`, and not the values. Tells whether they are right.
    pub(super) fn record(
        &mut self,
        id: ExprId,
        name: &RecordName,
        fields: &[RecordField],
        purpose: Purpose,
    ) -> bool {
        let record = self.cx.use_record(name, id);
        let is_local = matches!(name, RecordName::Local(_));
        let is_native = if is_local { record.and_then(|it| it.is_native) } else { Some(true) };
        if !is_local && record.is_some_and(|record| record.is_native == Some(false)) {
            self.cx.report.add(
                Code::WrongRecordKind,
                id,
                "a tuple record is written without a module",
            );
            return false;
        }
        if purpose == Purpose::Build && *name == RecordName::Any {
            self.cx.report.add(
                Code::UndefinedRecord,
                id,
                "`#_{}` does not say which record to build",
            );
        }
        // The native record that a value has may be of another version than the definition here.
        let is_strict = is_native == Some(false) || (purpose == Purpose::Build && is_local);
        let code = if is_strict { Code::UndefinedField } else { Code::UnknownNativeField };

        self.cx.check_distinct_fields(fields.iter().map(|field| (&field.name, field.mark)));
        let mut is_sound = true;
        for field in fields {
            let fault = match (field.is_var, field.name.text.as_str()) {
                (false, _) => {
                    is_sound &= record.is_none_or(|it| self.cx.check_field(it, &field.name, code));
                    continue;
                }
                (true, "_") if is_native == Some(true) => {
                    "`_` cannot stand for the fields of a native record"
                }
                (true, "_") if purpose == Purpose::Update => {
                    "`_` cannot stand for fields in an update"
                }
                (true, "_")
                    if purpose == Purpose::Match
                        && record.is_some_and(|it| names_all(it, fields)) =>
                {
                    "`_` stands for no field, since all are named"
                }
                (true, "_") => continue,
                (true, _) => "the name of a field is an atom, and cannot be a variable",
            };
            is_sound = false;
            self.cx.report.add(Code::BadFieldName, field.name.mark, fault);
        }
        if purpose == Purpose::Build
            && let Some(record) = record
        {
            self.use_defaults(id, record, fields, is_sound.then_some(is_strict));
        }
        is_sound && (record.is_some() || !is_local)
    }

    /// Goes through the fields that are left out. Those without a value are errors if `is_strict`,
    /// and nothing is said of them after a mistake in the others.
    fn use_defaults(
        &mut self,
        id: ExprId,
        record: &Record,
        given: &[RecordField],
        is_strict: Option<bool>,
    ) {
        let Some(definition) = &record.definition else { return };
        let given: FxHashSet<_> = given.iter().map(|field| &field.name.text).collect();
        for (index, field) in definition.fields.iter().enumerate() {
            match (field.default.map(|default| &definition.nodes[default]), is_strict) {
                (Some(Expr::Literal(_)), _) => {}
                _ if given.contains(&field.name.text) => {}
                (Some(_), _) => self.cx.usage.defaults.push((record.rank, index)),
                (None, Some(is_strict)) if definition.native => {
                    let code =
                        if is_strict { Code::MissingField } else { Code::MissingNativeField };
                    let title = format!("field `{}` needs a value", report::atom(&field.name.text));
                    let declared = Spot::Field(record.rank, field.mark);
                    self.cx.report.add(code, id, title).also(declared, "it has no default");
                }
                (None, _) => {}
            }
        }
    }

    /// Checks the names in `Base#name.field`.
    pub(super) fn record_access(&mut self, id: ExprId, name: &RecordName, field: &Name) {
        if let Some(record) = self.cx.use_record(name, id) {
            let is_native = record.is_native == Some(true);
            let code = if is_native { Code::UnknownNativeField } else { Code::UndefinedField };
            self.cx.check_field(record, field, code);
        }
    }

    /// Checks `#name.field`.
    pub(super) fn record_index(&mut self, id: ExprId, name: &Name, field: &Name) {
        match self.cx.find_record(&name.text, id, Some(name.mark)) {
            Some(record) if record.is_native == Some(true) => {
                self.cx.report.add(
                    Code::WrongRecordKind,
                    id,
                    "the fields of a native record have no index",
                );
            }
            Some(record) => _ = self.cx.check_field(record, field, Code::UndefinedField),
            None => {}
        }
    }

    /// Checks `record_info(what, name)`.
    pub(super) fn record_info(&mut self, id: ExprId, what: ExprId, name: ExprId) {
        const USAGE: &str = "`record_info/2` takes `fields` or `size`, and the name of a record";
        let (Some(question), Some(name)) = (self.nodes[what].as_atom(), self.nodes[name].as_atom())
        else {
            self.cx
                .report
                .add(Code::BadRecordInfo, id, USAGE)
                .hint("both must be written as atoms");
            return;
        };
        // `erlc` calls a record unused that only `record_info/2` names, so no use is noted.
        match self.cx.module.records.get(name).filter(|record| record.rank < self.cx.records_before)
        {
            _ if question != "fields" && question != "size" => {
                self.cx.report.add(Code::BadRecordInfo, what, USAGE);
            }
            None => self.cx.undefined_record(name, what, None),
            Some(record) if record.is_native == Some(true) => {
                let title = "`record_info/2` only knows tuple records";
                self.cx.report.add(Code::WrongRecordKind, what, title);
            }
            Some(_) => {}
        }
    }
}

/// Whether `fields` name every field of `record`.
fn names_all(record: &Record, fields: &[RecordField]) -> bool {
    let given: FxHashSet<_> =
        fields.iter().filter(|it| !it.is_var).map(|it| &it.name.text).collect();
    record.definition.is_some() && record.fields.iter().all(|field| given.contains(field))
}
