//! What a module declares that bears on the meaning of its functions. Of two definitions of one
//! name, the first counts.

use std::sync::Arc;

use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity, RecordDef};
use erlcast_syntax::builtins::{is_guard_function, is_old_type_test};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::is_auto_imported;
use super::guards::is_guard_expression;
use super::name_arity;
use super::options::{Options, flatten};
use crate::size::RecordSize;

/// A module's name, options, imports and records. It holds no position, and stays equal when an
/// ordinary function comes, goes or changes.
#[derive(Debug, PartialEq, Eq)]
pub struct Declarations {
    pub(super) name: Atom,
    pub(super) options: Options,
    pub(super) imports: FxHashMap<NameArity, Atom>,
    pub(super) records: FxHashMap<Atom, Record>,
    /// The functions of the module that have the name of a built-in one, or of a type test.
    pub(super) redefined: FxHashSet<NameArity>,
    pub(super) has_callbacks: bool,
    pub(super) includes_qlc: bool,
    pub(super) has_comprehension_matches: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Record {
    /// The number of forms that [declare records](declares_records) before its own. Those cannot
    /// see it.
    pub(super) rank: usize,
    /// `None` if it is imported, or has a syntax error.
    pub(super) definition: Option<Arc<RecordDef>>,
    /// `None` if it has a syntax error.
    pub(super) is_native: Option<bool>,
    pub(super) fields: FxHashSet<Atom>,
    /// The fields whose defaults a guard cannot evaluate.
    pub(super) unfit_for_guards: Vec<Atom>,
    size: RecordSize,
}

pub(super) fn declares_records(item: &Item) -> bool {
    match &item.form {
        Form::Record(_) => true,
        Form::Attribute(attribute) => matches!(**attribute, Attribute::ImportRecord { .. }),
        _ => false,
    }
}

impl Declarations {
    /// `options` are those of `erlc`, such as `nowarn_unused_vars`. The module's own `-compile`
    /// attributes follow them.
    pub fn gather(module: &Module, options: &[Term]) -> Declarations {
        let own_options = module.attributes().filter_map(|attribute| match attribute {
            Attribute::Other { name, value } if name == "compile" => Some(value),
            _ => None,
        });
        let mut declarations = Declarations {
            name: module.name().cloned().unwrap_or_default(),
            options: Options::new(options.iter().chain(own_options).flat_map(flatten)),
            imports: FxHashMap::default(),
            records: FxHashMap::default(),
            redefined: FxHashSet::default(),
            has_callbacks: false,
            includes_qlc: false,
            has_comprehension_matches: module.features.iter().any(|it| it == "compr_assign"),
        };
        let mut rank = 0;
        for item in &module.items {
            declarations.declare(rank, item);
            rank += usize::from(declares_records(item));
        }
        for (rank, item) in module.items.iter().filter(|item| declares_records(item)).enumerate() {
            if let Form::Record(record) = &item.form {
                declarations.judge_defaults(rank, record);
            }
        }
        declarations
    }

    /// Whether the last option on the warning `switch` is `warn_` or `nowarn_`, if there is one.
    pub fn warns_of(&self, switch: &str) -> Option<bool> {
        let is_given = |prefix| self.options.has(&format!("{prefix}_{switch}"));
        (is_given("warn") || is_given("nowarn")).then(|| is_given("warn"))
    }

    /// The module that `function` is imported from.
    pub fn import_of(&self, function: &NameArity) -> Option<&Atom> {
        self.imports.get(function)
    }

    fn declare(&mut self, rank: usize, item: &Item) {
        match &item.form {
            Form::Function(function) if !item.recovered => {
                let arity = function.arity as usize;
                let name = name_arity(&function.name, arity);
                if is_auto_imported(&name)
                    || is_guard_function(&name.name, arity)
                    || is_old_type_test(&name.name, arity)
                {
                    self.redefined.insert(name);
                }
            }
            Form::Callback(_) => self.has_callbacks |= !item.recovered,
            Form::Record(record) => {
                self.records.entry(record.name.text.clone()).or_insert_with(|| Record {
                    rank,
                    definition: (!item.recovered).then(|| record.clone()),
                    is_native: (!item.recovered).then_some(record.native),
                    fields: record.fields.iter().map(|field| field.name.text.clone()).collect(),
                    ..Record::default()
                });
            }
            Form::Attribute(attribute) => self.declare_attribute(rank, attribute),
            Form::Function(_) | Form::Type(_) | Form::Spec(_) => {}
        }
    }

    fn declare_attribute(&mut self, rank: usize, attribute: &Attribute) {
        match attribute {
            Attribute::Import { module, functions } => {
                for function in functions {
                    self.imports.entry(function.clone()).or_insert_with(|| module.clone());
                }
            }
            Attribute::ImportRecord { records, .. } => {
                for name in records {
                    let record = Record { rank, is_native: Some(true), ..Record::default() };
                    self.records.entry(name.clone()).or_insert(record);
                }
            }
            Attribute::File { name, .. } => {
                self.includes_qlc |= name.rsplit(['/', '\\']).next() == Some("qlc.hrl");
            }
            Attribute::Module { .. } | Attribute::Export(_) | Attribute::Other { .. } => {}
        }
    }

    fn judge_defaults(&mut self, rank: usize, record: &RecordDef) {
        let unfit = record.fields.iter().filter(|field| {
            field.default.is_some_and(|id| !is_guard_expression(self, &record.nodes, id))
        });
        let unfit = unfit.map(|field| field.name.text.clone()).collect();
        let size = RecordSize::of(record, |name| self.record_size(name));
        if let Some(known) = self.records.get_mut(&record.name.text).filter(|it| it.rank == rank) {
            (known.unfit_for_guards, known.size) = (unfit, size);
        }
    }

    pub(super) fn record_size(&self, name: &Atom) -> Option<RecordSize> {
        self.records.get(name).map(|record| record.size)
    }

    /// Whether `function` is auto-imported, and no option says otherwise.
    pub(super) fn auto_imports(&self, function: &NameArity) -> bool {
        is_auto_imported(function)
            && !self.options.has("no_auto_import")
            && !self.options.lists_function("no_auto_import", function)
    }
}
