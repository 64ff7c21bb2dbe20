//! Attributes, and the order of forms.

use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity, Position};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::is_predefined;
use super::codes::{CODES, Code};
use super::options::{flatten, function_of, functions_of};
use super::report::{self, Part, Place};
use super::{Context, behaviours, name_arity};

const DIALYZER_OPTIONS: [&str; 27] = [
    "error_handling",
    "extra_return",
    "missing_return",
    "no_behaviours",
    "no_contracts",
    "no_extra_return",
    "no_fail_call",
    "no_fun_app",
    "no_improper_lists",
    "no_match",
    "no_missing_calls",
    "no_missing_return",
    "no_opaque",
    "no_opaque_union",
    "no_return",
    "no_undefined_callbacks",
    "no_underspecs",
    "no_unknown",
    "no_unused",
    "opaque_union",
    "overlapping_contract",
    "overspecs",
    "race_conditions",
    "specdiffs",
    "underspecs",
    "unknown",
    "unmatched_returns",
];

const MISSING_MODULE: &str = "the module has no name";
const MISSING_MODULE_HINT: &str = "start the file with `-module(name).`";

/// What the forms so far have said, and where.
#[derive(Default)]
pub(super) struct Seen {
    has_started: bool,
    module: Option<Position>,
    first_function: Option<Position>,
    on_load: Option<Position>,
    /// The text of `-moduledoc`, and whether it hides the module.
    module_doc: Option<(Position, bool)>,
    /// The same for a `-doc` that still waits for its definition.
    doc: Option<(Position, bool)>,
    exports: FxHashMap<NameArity, Position>,
    exported_types: FxHashMap<NameArity, Position>,
    imports: FxHashMap<NameArity, Position>,
    optional_callbacks: FxHashMap<NameArity, Position>,
    claims: behaviours::Claims,
}

impl Seen {
    pub(super) fn check(&mut self, cx: &mut Context, item: &Item) {
        let attribute = if let Form::Attribute(it) = &item.form { Some(&**it) } else { None };
        self.check_order(cx, attribute);
        match &item.form {
            Form::Attribute(attribute) => self.check_attribute(cx, attribute),
            Form::Function(function) => {
                self.first_function.get_or_insert(cx.module.name_of(cx.index));
                let hides = |doc: Option<(_, bool)>| doc.is_some_and(|doc| doc.1);
                let is_hidden = hides(self.doc.take()) || hides(self.module_doc);
                check_has_spec(cx, &name_arity(&function.name, function.arity as usize), is_hidden);
            }
            Form::Type(_) | Form::Callback(_) => self.doc = None,
            Form::Record(_) | Form::Spec(_) => {}
        }
    }

    /// The error of a module that has no forms.
    pub(super) fn finish(self, module: &Module) -> Option<Diagnostic> {
        let code = CODES[Code::MissingModule as usize].0;
        let mut error = Diagnostic::error(code, MISSING_MODULE, module.end.span);
        error.location = Some((module.end.line, module.end.column));
        (!self.has_started).then(|| error.with_hint(MISSING_MODULE_HINT))
    }

    fn check_order(&mut self, cx: &mut Context, attribute: Option<&Attribute>) {
        let name = match attribute {
            Some(Attribute::File { .. }) => return,
            Some(Attribute::Other { name, .. }) if name == "compile" => return,
            Some(Attribute::Other { name, .. }) => name,
            Some(Attribute::Module { .. }) => "module",
            Some(Attribute::Export(_)) => "export",
            Some(Attribute::Import { .. }) => "import",
            Some(Attribute::ImportRecord { .. }) | None => "",
        };
        if !std::mem::replace(&mut self.has_started, true) && name != "module" {
            let at = cx.module.name_of(cx.index);
            cx.report.add(Code::MissingModule, at, MISSING_MODULE).hint(MISSING_MODULE_HINT);
        }
        if let Some(function) = self.first_function
            && !matches!(name, "" | "doc" | "moduledoc" | "dialyzer")
        {
            cx.report
                .add(Code::LateAttribute, Part::Whole, format!("`-{name}` comes after a function"))
                .also(function, "the first function")
                .hint("move it above the first function");
        }
    }

    fn check_attribute(&mut self, cx: &mut Context, attribute: &Attribute) {
        let here = cx.report.source.form;
        match attribute {
            Attribute::Module { name, parameters } => {
                if let Some(first) = self.module.replace(here) {
                    let title = "the module already has a name";
                    cx.report.add(Code::DuplicateModule, here, title).also(first, "given here");
                } else if parameters.is_some() {
                    cx.report.add(
                        Code::ParameterizedModule,
                        here,
                        "a module cannot have parameters",
                    );
                }
                cx.check_module_name(name, Part::Entry(0));
            }
            Attribute::Export(functions) => {
                for (index, function) in functions.iter().enumerate() {
                    let at = Part::Entry(index);
                    cx.require_function(function, at, None);
                    export(cx, "function", function, at, &mut self.exports);
                }
            }
            Attribute::Import { module, functions } => self.import(cx, module, functions),
            Attribute::ImportRecord { module, records } => {
                cx.check_module_name(module, Part::Whole);
                for (index, name) in records.iter().enumerate() {
                    cx.check_record_is_new(name, Part::Entry(index));
                }
            }
            Attribute::File { .. } => {}
            Attribute::Other { name, value } => match name.as_str() {
                "compile" => check_options(cx, value),
                "behaviour" | "behavior" => behaviours::check(cx, value, &mut self.claims),
                "optional_callbacks" => {
                    behaviours::check_optional(cx, value, &mut self.optional_callbacks)
                }
                "export_type" => self.export_types(cx, value),
                "export_record" => export_records(cx, value),
                "on_load" => self.on_load(cx, value),
                "doc" => document(cx, name, value, &mut self.doc),
                "moduledoc" => document(cx, name, value, &mut self.module_doc),
                "nifs" => check_nifs(cx, value),
                "deprecated" | "removed" | "unsafe" => check_notices(cx, name, value),
                "dialyzer" => check_dialyzer(cx, value),
                _ => {}
            },
        }
    }

    fn import(&mut self, cx: &mut Context, module: &Atom, functions: &[NameArity]) {
        cx.check_module_name(module, Part::Whole);
        let mut listed = FxHashSet::default();
        for (index, function) in functions.iter().enumerate().filter(|it| listed.insert(it.1)) {
            let (at, shown) =
                (Part::Entry(index).position(cx.report.source), report::function(function));
            if let Some(first) = self.imports.insert(function.clone(), at) {
                let title = format!("function `{shown}` is already imported");
                cx.report.add(Code::DuplicateImport, at, title).also(first, "first imported here");
            } else if cx.clashes_with_bif(function) {
                cx.report
                    .add(
                        Code::BifClash,
                        at,
                        format!("the import of `{shown}` hides `erlang:{shown}`"),
                    )
                    .hint(format_args!("add `-compile({{no_auto_import, [{shown}]}}).`"));
            }
        }
    }

    fn export_types(&mut self, cx: &mut Context, value: &Term) {
        let Some(types) = functions_of(value) else {
            return malformed(cx, "export_type", "a list of `name/arity`");
        };
        for (index, ty) in types.iter().enumerate() {
            cx.use_type(ty, Part::Entry(index));
            export(cx, "type", ty, Part::Entry(index), &mut self.exported_types);
        }
    }

    fn on_load(&mut self, cx: &mut Context, value: &Term) {
        let Some(function) = function_of(value) else {
            return malformed(cx, "on_load", "`name/0`");
        };
        cx.usage.functions.push(function.clone());
        if let Some(first) = self.on_load.replace(cx.report.source.form) {
            let title = "the module already has an `-on_load` function";
            cx.report.add(Code::DuplicateOnLoad, Part::Whole, title).also(first, "named here");
        } else if function.arity != 0 {
            malformed(cx, "on_load", "a function without arguments");
        } else {
            cx.require_function(&function, Part::Entry(0), None);
        }
    }
}

impl Context<'_> {
    pub(super) fn check_module_name(&mut self, name: &Atom, at: impl Place) {
        let fault = if name.chars().all(|c| matches!(c, ' ' | '\u{a0}' | '\u{ad}')) {
            "needs a visible character"
        } else if name.chars().any(|c| c > '\u{ff}') {
            "can only have Latin-1 characters"
        } else if name.chars().any(char::is_control) {
            "cannot have control characters"
        } else {
            return;
        };
        self.report.add(Code::BadModuleName, at, format_args!("the name of a module {fault}"));
    }
}

fn malformed(cx: &mut Context, attribute: &str, expected: &str) {
    cx.report.add(Code::BadAttribute, Part::Whole, format!("`-{attribute}` takes {expected}"));
}

/// The entries of a deep list, each with the element of the outermost list that has it.
fn entries(value: &Term) -> impl Iterator<Item = (Part, &Term)> {
    let elements = value.as_list().unwrap_or(std::slice::from_ref(value)).iter().enumerate();
    elements.flat_map(|(index, element)| flatten(element).map(move |it| (Part::Entry(index), it)))
}

fn export(
    cx: &mut Context,
    noun: &str,
    name: &NameArity,
    at: Part,
    seen: &mut FxHashMap<NameArity, Position>,
) {
    let first = seen.insert(name.clone(), at.position(cx.report.source));
    if first.is_some() || (noun == "function" && name.name == "module_info" && name.arity <= 1) {
        let title = format!("{noun} `{}` is already exported", report::function(name));
        cx.report
            .add(Code::DuplicateExport, at, title)
            .also(first.unwrap_or_default(), "first exported here");
    }
}

fn export_records(cx: &mut Context, value: &Term) {
    let names =
        value.as_list().and_then(|list| list.iter().map(Term::as_atom).collect::<Option<Vec<_>>>());
    let Some(names) = names else { return malformed(cx, "export_record", "a list of names") };
    for (index, name) in names.into_iter().enumerate() {
        let at = Part::Entry(index);
        cx.usage.records.push(name.clone());
        match cx.module.records.get(name) {
            Some(record) if record.is_native == Some(false) => {
                let title = format!("tuple record `{}` cannot be exported", report::atom(name));
                cx.report.add(Code::WrongRecordKind, at, title).hint("only native records can");
            }
            Some(record) if record.definition.is_some() || record.is_native.is_none() => {}
            _ => cx.undefined_record(name, at, None),
        }
    }
}

fn document(
    cx: &mut Context,
    attribute: &str,
    value: &Term,
    pending: &mut Option<(Position, bool)>,
) {
    let hides = value.is_atom("false") || value.is_atom("hidden");
    if !hides && !matches!(value, Term::Nil | Term::List(_) | Term::Bits(_)) {
        return;
    }
    match *pending {
        None => *pending = Some((cx.report.source.form, hides)),
        Some((first, _)) => {
            let title = format!("this is a second `-{attribute}` text for the same thing");
            cx.report.add(Code::DuplicateDoc, Part::Whole, title).also(first, "the first");
        }
    }
}

fn check_has_spec(cx: &mut Context, function: &NameArity, is_hidden: bool) {
    let options = &cx.module.options;
    let of_exports = options.has("warn_missing_spec")
        || (options.has("warn_missing_spec_documented") && !is_hidden);
    let needs_one =
        options.has("warn_missing_spec_all") || (of_exports && cx.module.is_exported(function));
    if needs_one
        && !cx.module.specs.contains_key(function)
        && !cx.module.broken.contains(&function.name)
    {
        let title = format!("function `{}` has no spec", report::function(function));
        cx.report.add(Code::MissingSpec, cx.module.name_of(cx.index), title);
    }
}

fn check_options(cx: &mut Context, value: &Term) {
    for (at, option) in entries(value) {
        let is_forbidden = match option.as_tuple() {
            Some([name, Term::Tuple(_)]) => name.is_atom("nowarn_bif_clash") && option == value,
            _ => option.is_atom("nowarn_bif_clash"),
        };
        if is_forbidden {
            cx.report
                .add(Code::ForbiddenOption, at, "the option `nowarn_bif_clash` no longer exists")
                .hint("name the module in the call, or use `{no_auto_import, [name/arity]}`");
        } else if option.is_atom("export_all") {
            cx.report.add(Code::ExportAll, at, "`export_all` exports every function");
        } else if let Some([Term::Atom(name), list]) = option.as_tuple() {
            flatten(list).for_each(|entry| check_option_entry(cx, at, name, entry));
        }
    }
}

fn check_option_entry(cx: &mut Context, at: Part, option: &str, entry: &Term) {
    match (option, entry) {
        ("inline" | "nowarn_unused_function" | "nowarn_bif_clash", _) => match function_of(entry) {
            Some(function) if cx.module.imports.contains_key(&function) => {}
            Some(function) => cx.require_function(&function, at, None),
            None => {
                _ = cx.report.add(
                    Code::BadAttribute,
                    at,
                    format!("`{option}` takes a list of `name/arity`"),
                )
            }
        },
        ("nowarn_unused_record", Term::Atom(name)) if cx.report.wants(Code::UnusedRecord) => {
            cx.usage.records.push(name.clone());
            if !cx.module.records.contains_key(name) {
                cx.undefined_record(name, at, None);
            }
        }
        ("nowarn_deprecated_function" | "nowarn_removed" | "nowarn_unsafe_function", _) => {
            if let Some(module) = entry.as_tuple().and_then(<[_]>::first).unwrap_or(entry).as_atom()
            {
                cx.check_module_name(module, at);
            }
        }
        _ => {}
    }
}

fn check_nifs(cx: &mut Context, value: &Term) {
    let Some(functions) = functions_of(value) else {
        return malformed(cx, "nifs", "a list of `name/arity`");
    };
    for (index, function) in functions.iter().enumerate() {
        cx.require_function(function, Part::Entry(index), None);
    }
}

/// Checks `-deprecated`, `-removed` or `-unsafe`, whose entries are `{Name, Arity, Remark}`.
fn check_notices(cx: &mut Context, attribute: &str, value: &Term) {
    let is_remark = |remark: &Term| match (attribute, remark.as_atom().map(Atom::as_str)) {
        ("deprecated", Some("next_version" | "next_major_release" | "eventually")) => true,
        ("unsafe", Some("possibly")) => true,
        _ => remark.as_list().is_some_and(|text| text.iter().all(|c| c.as_int().is_some())),
    };
    let any = Term::atom("_");
    for (at, entry) in entries(value) {
        let (name, arity) = match entry.as_tuple() {
            _ if entry.is_atom("module") => (&any, &any),
            Some([name, arity]) => (name, arity),
            Some([name, arity, remark]) if is_remark(remark) => (name, arity),
            _ => (&Term::Nil, &Term::Nil),
        };
        let module = cx.module;
        let is_exported = |function: &NameArity| {
            let is_generated = is_predefined(function)
                || (function.name == "behaviour_info" && function.arity == 1);
            module.is_exported(function) && !is_generated
        };
        let mut known = module.exports.iter().chain(module.functions.keys());
        let exists = match (name, arity) {
            _ if *name == any && *arity == any => attribute != "removed" || known.any(is_exported),
            (Term::Atom(name), _) if *arity == any => {
                known.any(|it| it.name == *name && is_exported(it))
            }
            (Term::Atom(name), &Term::Int(arity @ 0..=255)) => {
                is_exported(&name_arity(name, arity as usize))
            }
            _ => {
                let title = format!(
                    "`-{attribute}` takes `module`, `{{Name, Arity}}` or `{{Name, Arity, \"advice\"}}`"
                );
                cx.report.add(Code::BadAttribute, at, title);
                continue;
            }
        };
        if attribute == "removed" && exists {
            cx.report.add(
                Code::StillExported,
                at,
                format!("`{name}/{arity}` is removed, but still exported"),
            );
        } else if attribute != "removed" && !exists {
            cx.report.add(
                Code::NotExported,
                at,
                format!("`{name}/{arity}` is {attribute}, but not exported"),
            );
        }
    }
}

fn check_dialyzer(cx: &mut Context, value: &Term) {
    const SHAPE: &str = "options, or `{Options, Functions}`";
    for (at, entry) in entries(value) {
        let (options, functions) = match entry.as_tuple() {
            Some([options, functions]) => (options, Some(functions)),
            _ => (entry, None),
        };
        for option in flatten(options) {
            let Term::Atom(name) = option else { return malformed(cx, "dialyzer", SHAPE) };
            if !(DIALYZER_OPTIONS.contains(&name.as_str())
                || (name == "nowarn_function" && functions.is_some()))
            {
                let known = DIALYZER_OPTIONS.map(Atom::new_static);
                cx.report
                    .add(
                        Code::UnknownDialyzerOption,
                        at,
                        format!("Dialyzer has no option `{option}`"),
                    )
                    .suggest(name, &known, None::<Part>, report::atom);
            }
        }
        for function in functions.into_iter().flat_map(flatten) {
            let Some(function) = function_of(function) else {
                return malformed(cx, "dialyzer", SHAPE);
            };
            cx.require_function(&function, at, None);
        }
    }
}
