//! Laws that lowering keeps on generated expressions.

use std::collections::BTreeSet;

use erlcast_ir::{Callee, Terminator, Unit};
use erlcast_syntax::ast::{BinaryOp, Clause, Expr, ExprId, Nodes};
use erlcast_syntax::parse_text;
use proptest::prelude::*;
use proptest::sample::select;

use super::{config, lower, lower_any};

fn one_of(texts: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    select(texts).prop_map(str::to_owned)
}

/// Text from `leaves`, nested in `templates`, where each `$` takes a further such text.
fn grammar(
    leaves: &'static [&'static str],
    templates: &'static [&'static str],
    depth: u32,
) -> impl Strategy<Value = String> {
    one_of(leaves).prop_recursive(depth, 24, 3, move |inner| {
        (select(templates), prop::collection::vec(inner, 5)).prop_map(|(template, parts)| {
            let mut pieces = template.split('$');
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.zip(parts.iter().cycle()).fold(first, |text, (piece, part)| text + part + piece)
        })
    })
}

/// The names of the functions whose calls are in tail position, by the language's definition.
fn tail_calls(nodes: &Nodes, body: &[ExprId], found: &mut BTreeSet<String>) {
    let mut clauses = |clauses: &[Clause]| {
        clauses.iter().for_each(|clause| tail_calls(nodes, &clause.body, found));
    };
    match &nodes[body[body.len() - 1]] {
        Expr::Call { callee, .. } => {
            found.extend(nodes[*callee].as_atom().map(|it| it.to_string()))
        }
        Expr::Block(body) => tail_calls(nodes, body, found),
        Expr::If(it) | Expr::Case { clauses: it, .. } => clauses(it),
        Expr::Receive { clauses: it, after } => {
            clauses(it);
            after.iter().for_each(|after| tail_calls(nodes, &after.body, found));
        }
        Expr::Maybe { body, otherwise } => {
            otherwise.iter().for_each(|it| clauses(&it.clauses));
            tail_calls(nodes, body, found);
        }
        Expr::Try(parts) if parts.after.is_empty() => {
            clauses(&parts.of_clauses);
            clauses(&parts.catch_clauses);
        }
        Expr::Binary { op: BinaryOp::AndAlso | BinaryOp::OrElse, right, .. } => {
            tail_calls(nodes, &[*right], found);
        }
        _ => {}
    }
}

const CONTROL: &[&str] = &[
    "begin $, $ end",
    "case $ of 1 -> $; _ -> $ end",
    "case $ of true -> $; false -> $ end",
    "if X > 0 -> $; true -> $ end",
    "receive 1 -> $ after $ -> $ end",
    "maybe 1 ?= $, $ else _ -> $ end",
    "maybe $, 1 ?= $ end",
    "try $ catch _ -> $ end",
    "try $ of _ -> $ catch _:_ -> $ end",
    "try $ of _ -> $ catch _ -> $ after $ end",
    "(catch $)",
    "($ andalso $)",
    "($ orelse $)",
    "{$}",
    "[$ || _ <- $]",
];

/// Every kind of expression, which the grammar also puts where it is not allowed.
const ANYTHING: &[&str] = &[
    "begin $, $ end",
    "case $ of $ when $ -> $; $ -> $ end",
    "case {$, $} of {$, $} -> $ end",
    "case $ of true -> $; _ -> $ end",
    "if $, $; $ -> $ end",
    "receive $ when $ -> $ after $ -> $ end",
    "maybe $ ?= $, $ else $ -> $ end",
    "try $ of $ -> $ catch X:_:S -> $ after $ end",
    "(catch $)",
    "($ = $)",
    "($ andalso $)",
    "($ or $)",
    "(($ < $) and ($ == $))",
    "(not $)",
    "($ ++ $)",
    "($ + $)",
    "{$, $}",
    "[$ | $]",
    "<<($):($), ($)/utf8, ($)/binary, \"a\":($)/float>>",
    "#{$ := $}",
    "($)#{$ => $}",
    "#r{a = $, _ = $}",
    "($)#r{b = $, c = $}",
    "($)#r.a",
    "#n{a = $}",
    "($)#_{a = $}",
    "#other:n{a = $}",
    "($)($)",
    "($):($)($)",
    "is_record($, r)",
    "error($)",
    "fun Y($) when $ -> $ end",
    "[$, $ || $ <- $, $]",
    "<< ($) || <<($):($)>> <:= $ && $ <- $ >>",
    "#{$ => $ || $ := $ <:- $}",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn tail_calls_are_those_in_tail_position(body in grammar(&["@()"], CONTROL, 4)) {
        let mut pieces = body.split('@');
        let first = format!("f(X) -> {}", pieces.next().unwrap());
        let text = pieces.zip(0..).fold(first, |text, (piece, n)| format!("{text}g{n}{piece}")) + ".";
        let module = parse_text(&text).module;
        let function = module.functions().next().unwrap().0;
        let mut expected = BTreeSet::new();
        tail_calls(&function.nodes, &function.clauses[0].body, &mut expected);

        let unit = &lower(&text)[0];
        let found = unit.bodies[Unit::MAIN].blocks.values().filter_map(|it| match &it.terminator {
            Terminator::TailCall { callee: Callee::Remote(name), .. } => {
                Some(name.function.to_string())
            }
            _ => None,
        });
        prop_assert_eq!(found.collect::<BTreeSet<_>>(), expected);
    }

    #[test]
    fn any_tree_gives_a_verified_unit(
        body in grammar(&["X", "Y", "Z", "_", "1", "true", "\"ab\"", "#r{}", "fun f/1"], ANYTHING, 4),
    ) {
        let records = "-record(r, {a = fun(X) -> #r{} end, b = m:g()}). -record #n{a, b = 1}.";
        prop_assert_eq!(lower_any(&format!("{records} f(X) -> {body}.")).len(), 1);
    }
}
