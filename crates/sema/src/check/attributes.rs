//! Attributes, and the order of forms.

mod directives;

use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::{Attribute, Form, Item, Module, NameArity, Position};
use erlcast_term::{Atom, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use self::directives::{check_dialyzer, check_nifs, check_notices, check_options};
use super::codes::{CODES, Code};
use super::options::{flatten, function_of, functions_of};
use super::place::{Part, Place};
use super::report;
use super::{Context, behaviours, name_arity};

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
                self.first_function.get_or_insert(cx.name());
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
            let at = cx.name();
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
        let here = cx.source().form;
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
                (Part::Entry(index).position(cx.source()), report::function(function));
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
        if let Some(first) = self.on_load.replace(cx.source().form) {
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
    let first = seen.insert(name.clone(), at.position(cx.source()));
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
        None => *pending = Some((cx.source().form, hides)),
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
        options.has("warn_missing_spec_all") || (of_exports && cx.functions.exports(function));
    if needs_one
        && !cx.forms.specs.contains_key(function)
        && !cx.forms.broken.contains(&function.name)
    {
        let title = format!("function `{}` has no spec", report::function(function));
        cx.report.add(Code::MissingSpec, cx.name(), title);
    }
}
