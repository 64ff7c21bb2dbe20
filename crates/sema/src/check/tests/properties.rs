//! Laws of the checks, on generated functions.

use std::collections::BTreeSet;

use erlcast_syntax::ast::Expr;
use erlcast_syntax::parse_text;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::diagnostics;
use crate::check::resolve_variables;

/// An expression, as far as its variables go.
#[derive(Clone, Debug)]
enum Shape {
    Use(char),
    Match(char),
    Block(Box<[Shape; 2]>),
    Tuple(Box<[Shape; 2]>),
    Case(Box<[Shape; 3]>),
    Catch(Box<Shape>),
    Fun(char, Box<Shape>),
}

fn shapes() -> impl Strategy<Value = Shape> {
    let name = || prop::char::range('A', 'D');
    let leaf = prop_oneof![1 => name().prop_map(Shape::Use), 4 => name().prop_map(Shape::Match)];
    leaf.prop_recursive(4, 12, 2, move |inner| {
        let two = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            3 => two().prop_map(Shape::Block),
            1 => two().prop_map(Shape::Tuple),
            2 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|all| Shape::Case(all.into())),
            1 => inner.clone().prop_map(|it| Shape::Catch(it.into())),
            1 => (name(), inner.clone()).prop_map(|(name, it)| Shape::Fun(name, it.into())),
        ]
    })
}

/// The variables that every path has bound, and those that some path has.
#[derive(Clone, Default)]
struct Bound {
    must: BTreeSet<char>,
    may: BTreeSet<char>,
}

impl Shape {
    fn text(&self) -> String {
        match self {
            Shape::Use(name) => name.to_string(),
            Shape::Match(name) => format!("({name} = 1)"),
            Shape::Block(it) => format!("begin {}, {} end", it[0].text(), it[1].text()),
            Shape::Tuple(it) => format!("{{{}, {}}}", it[0].text(), it[1].text()),
            Shape::Case(it) => {
                format!("case {} of 1 -> {}; 2 -> {} end", it[0].text(), it[1].text(), it[2].text())
            }
            Shape::Catch(it) => format!("(catch {})", it.text()),
            Shape::Fun(name, it) => format!("fun({name}) -> {} end", it.text()),
        }
    }

    fn module(&self) -> String {
        format!("-module(m). -export([f/1]). f(A) -> {}.", self.text())
    }

    /// The plain rules of scope. `None` is an error.
    fn bind(&self, mut bound: Bound) -> Option<Bound> {
        match self {
            Shape::Use(name) => bound.must.contains(name).then_some(bound),
            Shape::Match(name) => {
                (bound.may.insert(*name) == bound.must.insert(*name)).then_some(bound)
            }
            Shape::Block(it) => it[1].bind(it[0].bind(bound)?),
            Shape::Tuple(it) => {
                let (a, b) = (it[0].bind(bound.clone())?, it[1].bind(bound)?);
                let unsafe_ = &(&a.may - &a.must) | &(&b.may - &b.must);
                Some(Bound { must: &(&a.must | &b.must) - &unsafe_, may: &a.may | &b.may })
            }
            Shape::Case(it) => {
                let bound = it[0].bind(bound)?;
                let (a, b) = (it[1].bind(bound.clone())?, it[2].bind(bound)?);
                Some(Bound { must: &a.must & &b.must, may: &a.may | &b.may })
            }
            Shape::Catch(it) => Some(Bound { may: it.bind(bound.clone())?.may, must: bound.must }),
            Shape::Fun(name, it) => {
                let mut inner = bound.clone();
                inner.must.insert(*name);
                inner.may.insert(*name);
                it.bind(inner).map(|_| bound)
            }
        }
    }
}

fn has_errors(text: &str) -> bool {
    diagnostics(text).iter().any(|found| found.is_error())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn errors_agree_with_the_plain_rules(shape in shapes()) {
        let argument = Bound { must: ['A'].into(), may: ['A'].into() };
        prop_assert_eq!(has_errors(&shape.module()), shape.bind(argument).is_none());
    }

    #[test]
    fn renaming_a_variable_keeps_every_binding(shape in shapes(), pick: prop::sample::Index) {
        let mut text = shape.module();
        let resolve = |text: &str| {
            let module = parse_text(text).module;
            let (function, source) = module.functions().next().unwrap();
            let variables = resolve_variables(function);
            let all = function.nodes.exprs.iter().filter(|(_, expr)| matches!(expr, Expr::Var(_)));
            let all: Vec<_> = all.map(|(id, _)| (id, variables.bindings(id))).collect();
            let picked = variables.occurrences(pick.get(&all).0);
            (all, picked.iter().map(|&id| source[id].span.range()).collect::<Vec<_>>())
        };
        let (before, picked) = resolve(&text);
        if !has_errors(&text) {
            picked.into_iter().for_each(|range| text.replace_range(range, "Z"));
            prop_assert_eq!(resolve(&text).0, before);
        }
    }

    #[test]
    fn broken_text_gets_ranges_within_it(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 1..6_usize), 1..4),
    ) {
        let mut text = "-module(m). -export([f/1]). -import(l, [g/0]). -record(r, {a = g() :: t(), b}).
            -type t() :: #r{a :: 1..2} | {T, T}. -spec f(t()) -> ok. -record #n{a = 1}.
            f(#r{a = <<N, X:N/binary>>} = R) when X > 1 -> try [{Y, fun F(Z) -> F(Z) end} || Y <- X && _ <- R]
            catch _:_:S -> io:format(\"~p\", [S#n.a, #{a => maybe W ?= 1, W end}]) end.".to_owned();
        for (at, length) in cuts {
            let start = at.index(text.len() - length);
            text.replace_range(start..start + length, "");
        }
        for found in diagnostics(&text) {
            prop_assert!(text.get(found.primary.span.range()).is_some());
        }
    }
}

#[test]
fn large_functions_are_checked() {
    let each = |count, part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    let nested =
        each(2_000, &|n| format!("case V{n} of V{} -> ", n + 1)) + "V2000" + &" end".repeat(2_000);
    let clauses =
        format!("case V0 of {} X -> X end, X", each(10_000, &|n| format!("{{{n}, X}} -> ok;")));
    let sequence = each(10_000, &|n| format!("V{} = f(V{n}),", n + 1)) + "V10000";
    let sum = "V0 + ".repeat(50_000) + "1";
    for body in [nested, clauses, sequence, sum] {
        assert_eq!(diagnostics(&format!("-module(m). -export([f/1]). f(V0) -> {body}.")), []);
    }
}
