//! Creating, reading and updating records, both tuples and native ones.

use erlcast_ir::{Callee, Failure, Op, ValueId, Values};
use erlcast_sema::RECORDS_FUNCTION;
use erlcast_syntax::ast::{Expr, ExprId, RecordField, RecordName};
use erlcast_term::{Atom, Mfa, Term};

use super::code::{internal, native};
use super::conditions::Predicate;
use super::paths::Paths;
use super::patterns::Variables;
use super::source::{Fields, Initial, KnownRecord};
use super::{Lowerer, Place, at};

/// The index of the module in the definition of a native record.
pub(super) const MODULE: u32 = 0;
/// That of the name.
pub(super) const NAME: u32 = 1;
/// That of the boolean that says whether it is exported.
pub(super) const IS_EXPORTED: u32 = 2;

/// The native records that `#name` stands for.
pub(super) enum NativeName {
    Any,
    Known { module: Atom, name: Atom, is_remote: bool },
}

/// The definition that values of a native record carry.
pub(super) fn definition(module: &Atom, fields: &Fields, exported: bool) -> Term {
    let [module, name] = [module, fields.name()].map(|it| Term::Atom(it.clone()));
    Term::tuple([module, name, Term::boolean(exported), Term::tuple(fields.names())])
}

impl<'a> Lowerer<'a> {
    pub(super) fn native_name(&self, name: &RecordName) -> Option<NativeName> {
        let (module, name, is_remote) = match name {
            RecordName::Any => return Some(NativeName::Any),
            RecordName::Remote(remote) => (&remote.module.text, &remote.name.text, true),
            RecordName::Local(name) => match self.module.record(&name.text)? {
                KnownRecord::Tuple(_) => return None,
                KnownRecord::Native { .. } => (&self.module.name, &name.text, false),
                KnownRecord::Imported(module) => (module, &name.text, true),
            },
        };
        Some(NativeName::Known { module: module.clone(), name: name.clone(), is_remote })
    }

    pub(super) fn create_record(
        &mut self,
        id: ExprId,
        name: &RecordName,
        given: &[RecordField],
    ) -> ValueId {
        if let Some(record) = self.module.tuple_record(name) {
            // The fields are evaluated in the order of the definition.
            let initials = record.initials(given);
            let mut values = self.siblings(initials, |this, it| this.initial(id, record, it));
            values.insert(0, self.code.atom(record.name().clone()));
            return self.code.pure(Op::Tuple, &values);
        }
        let Some(NativeName::Known { module, name, is_remote }) = self.native_name(name) else {
            return self.illegal(at(id));
        };
        let values = self.operands(given.iter().map(|field| field.value));
        if let (false, Some(KnownRecord::Native { fields, exported })) =
            (is_remote, self.module.record(&name))
        {
            let mut all = Vec::new();
            for field in &fields.definition.fields {
                let initial = field.default.map_or(Initial::Absent, Initial::Default);
                all.push(self.initial(id, fields, initial));
            }
            for (field, value) in given.iter().zip(values) {
                if let Some(position) = fields.position(&field.name.text) {
                    all[position as usize - 1] = value;
                }
            }
            let definition = self.code.constant(definition(&module, fields, *exported));
            let all = self.code.pure(Op::Tuple, &all);
            return self.code.pure(internal("record_new", 2), &[definition, all]);
        }
        self.create_remote_record(id, module, name, given, &values)
    }

    fn initial(&mut self, creation: ExprId, record: &'a Fields, initial: Initial) -> ValueId {
        match initial {
            Initial::Given(id) => self.value(id),
            Initial::Absent => self.code.atom("undefined"),
            Initial::Default(_) if self.expanding.iter().any(|it| it.0 == *record.name()) => {
                self.illegal(at(creation))
            }
            Initial::Default(id) => {
                self.expanding.push((record.name().clone(), at(creation)));
                let outer = std::mem::replace(&mut self.source, record.source());
                let value = self.scoped(|this| this.value(id));
                self.source = outer;
                self.expanding.pop();
                value
            }
        }
    }

    /// The definition is the other module's, which may be missing, and so is found at run time.
    fn create_remote_record(
        &mut self,
        id: ExprId,
        module: Atom,
        name: Atom,
        given: &[RecordField],
        values: &[ValueId],
    ) -> ValueId {
        let [undefined, bad] = self.code.blocks();
        let call = Op::Call(Callee::Remote(Mfa::new(module.clone(), RECORDS_FUNCTION, 0)));
        let records = self.code.invoke(call, &[], None, Failure::Catch(undefined));
        let key = self.code.atom(name.clone());
        let entry = self.code.attempt(Op::MapGet, &[records, key], bad);
        let [definition, declared] = [0, 1].map(|it| self.code.pure(Op::Element(it), &[entry]));
        let is_exported = self.code.pure(Op::Element(IS_EXPORTED), &[definition]);
        self.code.require_term(is_exported, Term::boolean(true), bad);
        let [fields, values] = self.fields_and_values(given, values);
        let args = [definition, declared, fields, values];
        let record = self.emit(internal("record_create", 4), &args, at(id));

        let created = self.code.suspend();
        self.code.enter(undefined);
        self.code.jump(bad, &[]);
        self.code.enter(created);
        let name = self.code.constant(Term::tuple([Term::Atom(module), Term::Atom(name)]));
        self.fail_in(bad, "badrecord", name, at(id));
        record
    }

    fn fields_and_values(&mut self, given: &[RecordField], values: &[ValueId]) -> [ValueId; 2] {
        let names = Term::tuple(given.iter().map(|field| Term::Atom(field.name.text.clone())));
        [self.code.constant(names), self.code.pure(Op::Tuple, values)]
    }

    pub(super) fn read_record(&mut self, base: ExprId, name: &RecordName, field: &Atom) -> ValueId {
        let place = at(self.leftmost(base));
        let value = self.value(base);
        if let Some(record) = self.module.tuple_record(name) {
            let Some(position) = record.position(field) else { return self.illegal(place) };
            if self.module.dialect.has_loose_records {
                let index = self.code.constant(Term::Int(i64::from(position) + 1));
                return self.emit(native("erlang", "element", 2), &[index, value], place);
            }
            self.expect_tuple_record(value, record, place);
            return self.code.pure(Op::Element(position), &[value]);
        }
        // OTP lets `Record#_.field` read a record that is not exported.
        self.expect_native_record(value, name, *name != RecordName::Any, place);
        let field = self.code.atom(field.clone());
        self.emit(internal("record_get", 2), &[value, field], place)
    }

    pub(super) fn update_record(
        &mut self,
        base: ExprId,
        name: &RecordName,
        given: &[RecordField],
    ) -> ValueId {
        let updates = given.iter().map(|field| field.value);
        let Some(record) = self.module.tuple_record(name) else {
            let place = at(self.leftmost(base));
            let values = self.operands([base].into_iter().chain(updates));
            self.expect_native_record(values[0], name, true, place);
            if given.is_empty() {
                return values[0];
            }
            let [fields, updates] = self.fields_and_values(given, &values[1..]);
            return self.emit(internal("record_update", 3), &[values[0], fields, updates], place);
        };

        // The new values are evaluated before the tuple.
        let values = self.operands(updates.chain([base]));
        let tuple = values[given.len()];
        let mut updates: Vec<_> = (given.iter().zip(values))
            .filter_map(|(it, value)| Some((record.position(&it.name.text)?, value, it.mark)))
            .collect();
        updates.sort_by_key(|update| update.0);
        updates.dedup_by_key(|update| update.0);
        let place = updates.first().map(|update| Place::Mark(update.2)).or(at(base));
        self.expect_tuple_record(tuple, record, place);
        if updates.is_empty() {
            return tuple;
        }
        let indices = updates.iter().map(|update| update.0).collect();
        let args: Values = [tuple].into_iter().chain(updates.iter().map(|it| it.1)).collect();
        self.code.pure(Op::UpdateTuple { size: record.size(), indices }, &args)
    }

    fn expect_tuple_record(&mut self, term: ValueId, record: &Fields, place: Option<Place>) {
        let good = self.code.block();
        let bad = self.code.guard_failure().unwrap_or_else(|| self.code.block());
        let tag = self.code.atom(record.name().clone());
        self.decide_by(Predicate::TupleRecord { term, tag, size: record.size() }, good, bad);
        self.code.enter(good);
        if self.code.guard_failure().is_none() {
            self.fail_in(bad, "badrecord", term, place);
        }
    }

    fn expect_native_record(
        &mut self,
        term: ValueId,
        name: &RecordName,
        is_opened: bool,
        place: Option<Place>,
    ) {
        let Some(name) = self.native_name(name) else {
            self.illegal(place);
            return;
        };
        let (mut paths, bad) = (Paths::default(), self.code.block());
        let subject = paths.value(term);
        let mut arm = self.arm(&mut paths, Variables::Compare);
        arm.native_record(subject, name, is_opened);
        let arm = arm.finish();
        self.match_arm(&mut paths, arm, bad);
        self.fail_in(bad, "badrecord", term, place);
    }

    /// The part of an expression that is written first, at whose line OTP reports a bad record.
    fn leftmost(&self, id: ExprId) -> ExprId {
        /// Each link of a longer chain would walk all of it.
        const REACH: usize = 256;
        let chain = std::iter::successors(Some(id), |&id| match self.node(id) {
            Expr::RecordAccess { base: first, .. }
            | Expr::Record { base: Some(first), .. }
            | Expr::Map { base: Some(first), .. }
            | Expr::Match { pattern: first, .. }
            | Expr::Binary { left: first, .. } => Some(*first),
            _ => None,
        });
        chain.take(REACH).last().unwrap_or(id)
    }
}
