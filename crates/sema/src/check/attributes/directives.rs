//! The attributes that address a tool, and name functions to it: `-compile`, `-nifs`, `-dialyzer`,
//! and the notices such as `-deprecated`.

use erlcast_syntax::ast::NameArity;
use erlcast_term::{Atom, Term};

use super::{entries, malformed};
use crate::check::builtins::is_predefined;
use crate::check::codes::Code;
use crate::check::options::{flatten, function_of, functions_of};
use crate::check::place::Part;
use crate::check::report;
use crate::check::{Context, name_arity};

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

pub(super) fn check_options(cx: &mut Context, value: &Term) {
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

pub(super) fn check_nifs(cx: &mut Context, value: &Term) {
    let Some(functions) = functions_of(value) else {
        return malformed(cx, "nifs", "a list of `name/arity`");
    };
    for (index, function) in functions.iter().enumerate() {
        cx.require_function(function, Part::Entry(index), None);
    }
}

/// Checks `-deprecated`, `-removed` or `-unsafe`, whose entries are `{Name, Arity, Remark}`.
pub(super) fn check_notices(cx: &mut Context, attribute: &str, value: &Term) {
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
        let functions = cx.functions;
        let is_exported = |function: &NameArity| {
            let is_generated = is_predefined(function)
                || (function.name == "behaviour_info" && function.arity == 1);
            functions.exports(function) && !is_generated
        };
        let mut known = cx.forms.functions.keys();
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

pub(super) fn check_dialyzer(cx: &mut Context, value: &Term) {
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
