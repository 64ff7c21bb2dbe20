//! Which of a module's forms defines what. Of two definitions of one name, the first counts.

use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity, Position};
use erlcast_term::Atom;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::declares_records;
use super::name_arity;
use super::options::{flatten, function_of};
use super::place::{Part, Place, Token};

/// Names, each with the index of the item that declares it.
pub(super) type Index = FxHashMap<NameArity, usize>;

#[derive(Default)]
pub(super) struct Forms<'a> {
    pub(super) items: &'a [Item],
    pub(super) functions: Index,
    pub(super) types: Index,
    pub(super) exported_types: FxHashSet<NameArity>,
    pub(super) specs: Index,
    pub(super) callbacks: Index,
    /// For the rank of each record, the index of its item.
    pub(super) records: Vec<usize>,
    /// The functions and types with a syntax error, whose arity is not to be trusted.
    pub(super) broken: FxHashSet<&'a Atom>,
}

impl<'a> Forms<'a> {
    pub(super) fn gather(module: &'a Module) -> Forms<'a> {
        let mut forms = Forms { items: &module.items, ..Forms::default() };
        let name = module.name();
        for (index, item) in module.items.iter().enumerate() {
            if declares_records(item) {
                forms.records.push(index);
            }
            forms.declare(name, index, item);
        }
        forms
    }

    fn declare(&mut self, module: Option<&Atom>, index: usize, item: &'a Item) {
        let (table, name, arity) = match &item.form {
            Form::Function(it) => (&mut self.functions, &it.name, it.arity as usize),
            Form::Type(it) => (&mut self.types, &it.name.text, it.parameters.len()),
            Form::Spec(it) if it.module.as_ref().is_some_and(|it| Some(&it.text) != module) => {
                return;
            }
            Form::Spec(it) => (&mut self.specs, &it.name.text, it.arity as usize),
            Form::Callback(it) => (&mut self.callbacks, &it.name.text, it.arity as usize),
            Form::Record(_) => return,
            Form::Attribute(attribute) => {
                if let Attribute::Other { name, value } = &**attribute
                    && name == "export_type"
                {
                    self.exported_types.extend(flatten(value).filter_map(function_of));
                }
                return;
            }
        };
        if item.recovered {
            self.broken.insert(name);
        } else {
            table.entry(name_arity(name, arity)).or_insert(index);
        }
    }

    /// The number of forms that declare records before the item at `index`.
    pub(super) fn records_before(&self, index: usize) -> usize {
        self.records.partition_point(|&record| record < index)
    }

    /// Where the item at `index` has its name.
    pub(super) fn name_of(&self, index: usize) -> Position {
        let Item { form, source, .. } = &self.items[index];
        match form {
            Form::Function(it) => Token(Part::Whole, &it.name).spot().position(source, self),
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
