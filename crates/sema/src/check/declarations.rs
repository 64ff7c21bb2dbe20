//! What a module declares. Of two definitions of one name, the first counts.

use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity, Position, RecordDef};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::{is_auto_imported, is_predefined};
use super::guards::is_guard_expression;
use super::name_arity;
use super::options::{Options, flatten, function_of};
use super::report::{Part, Place, Token};
use crate::size::RecordSize;

/// Names, each with the index of the item that declares it.
pub(super) type Index = FxHashMap<NameArity, usize>;

pub(super) struct Declarations<'a> {
    pub(super) items: &'a [Item],
    pub(super) name: Atom,
    pub(super) options: Options,
    pub(super) functions: Index,
    pub(super) imports: FxHashMap<NameArity, &'a Atom>,
    pub(super) exports: FxHashSet<NameArity>,
    pub(super) records: FxHashMap<&'a Atom, Record<'a>>,
    pub(super) types: Index,
    pub(super) exported_types: FxHashSet<NameArity>,
    pub(super) specs: Index,
    pub(super) callbacks: Index,
    /// The functions and types with a syntax error, whose arity is not to be trusted.
    pub(super) broken: FxHashSet<&'a Atom>,
    pub(super) includes_qlc: bool,
    pub(super) has_comprehension_matches: bool,
}

pub(super) struct Record<'a> {
    /// The item that defines or imports it. Earlier ones cannot see it.
    pub(super) index: usize,
    /// `None` if it is imported, or has a syntax error.
    pub(super) definition: Option<&'a RecordDef>,
    /// `None` if it has a syntax error.
    pub(super) is_native: Option<bool>,
    pub(super) fields: FxHashSet<&'a Atom>,
    /// The fields whose defaults a guard cannot evaluate.
    pub(super) unfit_for_guards: Vec<&'a Atom>,
    size: RecordSize,
}

impl<'a> Declarations<'a> {
    pub(super) fn gather(module: &'a Module, options: &[Term]) -> Declarations<'a> {
        let own_options = module.attributes().filter_map(|attribute| match attribute {
            Attribute::Other { name, value } if name == "compile" => Some(value),
            _ => None,
        });
        let mut it = Declarations {
            items: &module.items,
            name: module.name().cloned().unwrap_or_default(),
            options: Options::new(options.iter().chain(own_options).flat_map(flatten)),
            functions: Index::default(),
            imports: FxHashMap::default(),
            exports: FxHashSet::default(),
            records: FxHashMap::default(),
            types: Index::default(),
            exported_types: FxHashSet::default(),
            specs: Index::default(),
            callbacks: Index::default(),
            broken: FxHashSet::default(),
            includes_qlc: false,
            has_comprehension_matches: module.features.iter().any(|it| it == "compr_assign"),
        };
        for (index, item) in module.items.iter().enumerate() {
            it.declare(index, item);
        }
        for (index, item) in module.items.iter().enumerate() {
            if let Form::Record(record) = &item.form {
                it.judge_defaults(index, record);
            }
        }
        it
    }

    fn declare(&mut self, index: usize, item: &'a Item) {
        let (table, name, arity) = match &item.form {
            Form::Function(it) => (&mut self.functions, &it.name, it.arity as usize),
            Form::Type(it) => (&mut self.types, &it.name.text, it.parameters.len()),
            Form::Spec(it) if it.module.as_ref().is_some_and(|it| it.text != self.name) => return,
            Form::Spec(it) => (&mut self.specs, &it.name.text, it.arity as usize),
            Form::Callback(it) => (&mut self.callbacks, &it.name.text, it.arity as usize),
            Form::Record(record) => {
                self.records.entry(&record.name.text).or_insert_with(|| Record {
                    index,
                    definition: (!item.recovered).then_some(record),
                    is_native: (!item.recovered).then_some(record.native),
                    fields: record.fields.iter().map(|field| &field.name.text).collect(),
                    unfit_for_guards: Vec::new(),
                    size: RecordSize::default(),
                });
                return;
            }
            Form::Attribute(attribute) => return self.declare_attribute(index, attribute),
        };
        if item.recovered {
            self.broken.insert(name);
        } else {
            table.entry(name_arity(name, arity)).or_insert(index);
        }
    }

    fn declare_attribute(&mut self, index: usize, attribute: &'a Attribute) {
        match attribute {
            Attribute::Export(functions) => self.exports.extend(functions.iter().cloned()),
            Attribute::Import { module, functions } => {
                for function in functions {
                    self.imports.entry(function.clone()).or_insert(module);
                }
            }
            Attribute::ImportRecord { records, .. } => {
                for name in records {
                    self.records.entry(name).or_insert_with(|| Record {
                        index,
                        definition: None,
                        is_native: Some(true),
                        fields: FxHashSet::default(),
                        unfit_for_guards: Vec::new(),
                        size: RecordSize::default(),
                    });
                }
            }
            Attribute::File { name, .. } => {
                self.includes_qlc |= name.rsplit(['/', '\\']).next() == Some("qlc.hrl");
            }
            Attribute::Other { name, value } if name == "export_type" => {
                self.exported_types.extend(flatten(value).filter_map(function_of));
            }
            Attribute::Module { .. } | Attribute::Other { .. } => {}
        }
    }

    fn judge_defaults(&mut self, index: usize, record: &'a RecordDef) {
        let unfit = record.fields.iter().filter(|field| {
            field.default.is_some_and(|id| !is_guard_expression(self, &record.nodes, id))
        });
        let unfit = unfit.map(|field| &field.name.text).collect();
        let size = RecordSize::of(record, |name| self.record_size(name));
        if let Some(known) = self.records.get_mut(&record.name.text).filter(|it| it.index == index)
        {
            (known.unfit_for_guards, known.size) = (unfit, size);
        }
    }

    pub(super) fn record_size(&self, name: &Atom) -> Option<RecordSize> {
        self.records.get(name).map(|record| record.size)
    }

    /// Whether the module has `function`, or may once its syntax errors are mended.
    pub(super) fn defines(&self, function: &NameArity) -> bool {
        self.functions.contains_key(function)
            || is_predefined(function)
            || self.broken.contains(&function.name)
    }

    pub(super) fn is_exported(&self, function: &NameArity) -> bool {
        self.exports.contains(function)
            || (function.name == "module_info" && function.arity <= 1)
            || (self.options.has("export_all") && self.defines(function))
    }

    /// Whether `function` is auto-imported, and no option says otherwise.
    pub(super) fn auto_imports(&self, function: &NameArity) -> bool {
        is_auto_imported(function)
            && !self.options.has("no_auto_import")
            && !self.options.lists_function("no_auto_import", function)
    }

    /// Where the item at `index` has its name.
    pub(super) fn name_of(&self, index: usize) -> Position {
        let Item { form, source, .. } = &self.items[index];
        match form {
            Form::Function(it) => Token(Part::Whole, &it.name).position(source),
            Form::Record(it) => Part::Name(it.name.mark).position(source),
            Form::Type(it) => Part::Name(it.name.mark).position(source),
            Form::Spec(it) | Form::Callback(it) => Part::Name(it.name.mark).position(source),
            Form::Attribute(_) => source.form,
        }
    }

    /// Whether the item at `index` is in the module's own file, as `-file` attributes have it.
    pub(super) fn is_in_own_file(&self, index: usize) -> bool {
        let own = match &self.items[0].form {
            Form::Attribute(first) if let Attribute::File { name, .. } = &**first => name,
            _ => &self.items[0].source.file_name,
        };
        self.items[index].source.file_name == *own
    }
}
