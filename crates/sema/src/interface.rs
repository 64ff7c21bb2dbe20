//! What a module declares, without its functions' code and without positions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use erlcast_syntax::ast::{Attribute, Form, Module, NameArity, RecordDef};
use erlcast_term::{Atom, Term};

/// The name of the function of no arguments through which other modules find a module's native
/// records. It is exported, but `module_info` does not list it.
pub const RECORDS_FUNCTION: &str = "-records-";

/// The summary of a module. It stays equal when a function's clauses change or a form moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    /// The module's name, which is empty if it has no `-module`.
    pub name: Atom,
    /// The functions that have clauses in the module.
    pub functions: BTreeSet<NameArity>,
    /// The same, in the order of the source, which is the order in which EUnit runs tests.
    pub definitions: Vec<NameArity>,
    /// The functions that the module has without source, whose units come from
    /// `erlcast_lower::generated_unit`.
    pub generated: BTreeSet<NameArity>,
    /// The functions, generated or not, that other modules may call.
    pub exports: BTreeSet<NameArity>,
    /// The module that each imported function is from.
    pub imports: BTreeMap<NameArity, Atom>,
    /// The records that are defined or imported.
    pub records: BTreeMap<Atom, Record>,
    /// The attributes as `module_info(attributes)` lists them: each value is a list.
    pub attributes: Vec<(Atom, Term)>,
    /// The options of all `-compile` attributes.
    pub options: Vec<Term>,
    /// The functions that `{inline, Functions}` among those names.
    pub inlined: BTreeSet<NameArity>,
    /// The functions with a `-callback`.
    pub callbacks: Vec<NameArity>,
    /// Those of `-optional_callbacks`.
    pub optional_callbacks: Vec<NameArity>,
    /// The function of no arguments that `-on_load` names.
    pub on_load: Option<Atom>,
    /// The entries of all `-erlcast_keep` attributes.
    pub keep: Vec<Term>,
}

/// What `#name` means in a module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Record {
    /// A tuple record.
    Tuple(Arc<RecordDef>),
    /// A native record of this module.
    Native {
        /// Its definition.
        definition: Arc<RecordDef>,
        /// Whether `-export_record` names it.
        exported: bool,
    },
    /// A native record of the given other module.
    Imported(Atom),
}

/// What a call without a module means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resolution {
    /// A function of this module.
    Local,
    /// A function that is imported from the given module.
    Imported(Atom),
    /// Neither, so in a module without errors an auto-imported function of `erlang`.
    Bif,
}

/// The options of `-compile` that change what a module's code means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// With `tuple_calls`, `{m, State}:f(X)` calls `m:f(X, {m, State})`.
    pub has_tuple_calls: bool,
    /// With `no_strict_record_tests`, `Term#name.field` is `element/2` for a tuple record.
    pub has_loose_records: bool,
    /// With `no_line_info`, a trace shows neither files nor lines.
    pub hides_lines: bool,
}

/// What lowering records for a debugger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Marks {
    /// Nothing.
    #[default]
    None,
    /// A mark of the line before each expression of a body.
    Lines,
    /// The same with the variables that are bound there, which keeps their values alive.
    Variables,
}

/// All that lowering a function may ask about its module.
///
/// [`Interface`] implements it. An incremental compiler implements it with a query for each method,
/// and so lowers a function again only when an answer that it used has changed.
pub trait Env {
    /// The module's name.
    fn module(&self) -> Atom;
    /// What calling `function` without a module means.
    fn resolve(&self, function: &NameArity) -> Resolution;
    /// What `#name` means.
    fn record(&self, name: &Atom) -> Option<Record>;
    /// The variant of the language that the module is written in.
    fn dialect(&self) -> Dialect;
    /// What to record for a debugger.
    fn marks(&self) -> Marks {
        Marks::None
    }
}

impl Env for Interface {
    fn module(&self) -> Atom {
        self.name.clone()
    }

    fn resolve(&self, function: &NameArity) -> Resolution {
        if let Some(module) = self.imports.get(function) {
            Resolution::Imported(module.clone())
        } else if self.functions.contains(function) || self.generated.contains(function) {
            Resolution::Local
        } else {
            Resolution::Bif
        }
    }

    fn record(&self, name: &Atom) -> Option<Record> {
        self.records.get(name).cloned()
    }

    fn dialect(&self) -> Dialect {
        let last = |name: &str| {
            self.options.iter().rposition(|it| it.as_atom().is_some_and(|it| it == name))
        };
        Dialect {
            has_tuple_calls: last("tuple_calls").is_some(),
            has_loose_records: last("no_strict_record_tests") > last("strict_record_tests"),
            hides_lines: last("no_line_info").is_some(),
        }
    }
}

/// Summarises `module`. Of two definitions of one name the first counts, and an export of a
/// function that does not exist is left out.
pub fn interface(module: &Module) -> Interface {
    let mut it = Interface { name: module.name().cloned().unwrap_or_default(), ..<_>::default() };
    let mut exported_records = Vec::new();
    for item in &module.items {
        match &item.form {
            Form::Function(function) if function.arity <= u8::MAX.into() => {
                let name = name_arity(&function.name, function.arity);
                if it.functions.insert(name.clone()) {
                    it.definitions.push(name);
                }
            }
            Form::Record(definition) => {
                let record = match definition.native {
                    true => Record::Native { definition: definition.clone(), exported: false },
                    false => Record::Tuple(definition.clone()),
                };
                it.records.entry(definition.name.text.clone()).or_insert(record);
            }
            Form::Callback(spec) => it.callbacks.push(name_arity(&spec.name.text, spec.arity)),
            Form::Attribute(attribute) => it.declare(attribute, &mut exported_records),
            Form::Function(_) | Form::Type(_) | Form::Spec(_) => {}
        }
    }
    for name in &exported_records {
        if let Term::Atom(name) = name
            && let Some(Record::Native { exported, .. }) = it.records.get_mut(name)
        {
            *exported = true;
        }
    }

    it.generated.extend([name_arity("module_info", 0), name_arity("module_info", 1)]);
    if !it.callbacks.is_empty() {
        it.generated.insert(name_arity("behaviour_info", 1));
    }
    if it.records.values().any(|record| matches!(record, Record::Native { .. })) {
        it.generated.insert(name_arity(RECORDS_FUNCTION, 0));
    }
    it.generated.retain(|function| !it.functions.contains(function));

    for option in &it.options {
        if let Term::Tuple(items) = option
            && let [key, functions] = &**items
            && *key == Term::atom("inline")
        {
            it.inlined.extend(flatten(functions).iter().filter_map(function_of));
        }
    }
    if it.options.contains(&Term::atom("export_all")) {
        it.exports.clone_from(&it.functions);
    }
    it.exports.retain(|function| it.functions.contains(function));
    it.exports.extend(it.generated.iter().cloned());
    it
}

impl Interface {
    fn declare(&mut self, attribute: &Attribute, exported_records: &mut Vec<Term>) {
        match attribute {
            Attribute::Export(functions) => self.exports.extend(functions.iter().cloned()),
            Attribute::Import { module, functions } => {
                self.imports.extend(functions.iter().map(|it| (it.clone(), module.clone())));
            }
            Attribute::ImportRecord { module, records } => {
                for name in records {
                    self.records.entry(name.clone()).or_insert(Record::Imported(module.clone()));
                }
            }
            Attribute::Module { .. } | Attribute::File { .. } => {}
            Attribute::Other { name, value } => match name.as_str() {
                "compile" => self.options.extend(flatten(value)),
                "export_record" => exported_records.extend(flatten(value)),
                "optional_callbacks" => {
                    self.optional_callbacks.extend(flatten(value).iter().filter_map(function_of));
                }
                "on_load" => self.on_load = function_of(value).map(|function| function.name),
                "export_type" | "nifs" | "doc" | "moduledoc" | "feature" => {}
                _ => {
                    if name == "erlcast_keep" {
                        self.keep.extend(flatten(value));
                    }
                    let list = match value {
                        Term::Nil | Term::List(_) => value.clone(),
                        _ => Term::list([value.clone()]),
                    };
                    self.attributes.push((name.clone(), list));
                }
            },
        }
    }
}

fn name_arity(name: &str, arity: u32) -> NameArity {
    NameArity { name: name.into(), arity }
}

/// The function that `{Name, Arity}` names.
pub(crate) fn function_of(term: &Term) -> Option<NameArity> {
    let Term::Tuple(items) = term else { return None };
    let [Term::Atom(name), Term::Int(arity)] = &**items else { return None };
    Some(name_arity(name, u32::try_from(*arity).ok()?))
}

/// The elements of a deep list, or a term that is no list alone.
pub(crate) fn flatten(term: &Term) -> Vec<Term> {
    let (mut pending, mut flat) = (vec![term], Vec::new());
    while let Some(term) = pending.pop() {
        match term {
            Term::Nil => {}
            Term::List(list) => pending.extend(list.items.iter().rev()),
            _ => flat.push(term.clone()),
        }
    }
    flat
}
