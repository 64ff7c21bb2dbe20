//! Laws that hold for any text.

use erlcast_syntax::{FileId, abstract_format, lex, parse_terms, parse_text, print_module};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{TOUR, config};

/// Text that is dense in what the lexer treats specially.
pub(crate) fn noise() -> impl Strategy<Value = String> {
    let pieces = "\" \"\"\" ' $ \\ ~ ~s ~B x{ } ( ) ^ # _ . 0 1 16 e E - + < > = : / | ? % a Z é λ \n \r\n \t";
    vec(select(pieces.split(' ').chain([" "]).collect::<Vec<_>>()), 0..12).prop_map(|p| p.concat())
}

/// The tour with a few tokens dropped, repeated or replaced.
fn damaged_tour() -> impl Strategy<Value = String> {
    vec((any::<Index>(), any::<Index>(), noise(), 0..4), 1..6).prop_map(|edits| {
        let lexed = lex(TOUR);
        let mut tokens: Vec<String> = lexed.tokens().map(|token| token.text.into()).collect();
        for (at, from, noise, how) in edits {
            let new = match how {
                0 => String::new(),
                1 => noise,
                _ => from.get(&tokens).clone(),
            };
            *at.get_mut(&mut tokens) = new;
        }
        tokens.concat()
    })
}

/// Fills the `@`s of random templates with each other.
fn grammar(leaves: &'static [&str], templates: &'static [&str]) -> impl Strategy<Value = String> {
    select(leaves).prop_map(String::from).prop_recursive(4, 40, 3, move |inner| {
        (select(templates), vec(inner, 3)).prop_map(|(template, parts)| {
            parts.iter().fold(template.to_string(), |text, part| text.replacen('@', part, 1))
        })
    })
}

pub(crate) fn expression(leaves: &'static [&str]) -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const TEMPLATES: &[&str] = &[
        "(@)", "(@)", "@ + @", "@ * @", "@ ++ @", "@ = @", "@ ! @", "@ < @", "@ orelse @", "- @", "not @",
        "catch @", "@(@)", "@ : @", "{@, @}", "[@, @ | @]", "[@ || @ <- @]", "<<(@):(@)/binary>>",
        "@ #{@ => @}", "@ #r.f", "@ #m:r{f = @}", "#_{f = @}", "fun (X) -> @ end", "if @ -> @ end",
        "case @ of @ -> @ end", "try @ catch [@] -> @ end", "maybe @ ?= @ end", "<< @ >>", "\n@",
    ];
    grammar(leaves, TEMPLATES)
}

pub(crate) fn form() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const TYPES: &[&str] = &[
        "(@)", "@ | @", "(@) | @", "@ .. @", "@ + @", "- @", "N :: @", "{@, @}", "[@, ...]", "m:t(@)",
        "#{@ := @}", "fun((@) -> @)", "#r{f :: @}", "<<_:@, _:_*(@)>>",
    ];
    prop_oneof![
        3 => expression(&["X", "a", "1", "2.5", "\"s\"", "[]", "fun f/1"]).prop_map(|e| format!("f() -> {e}.")),
        1 => grammar(&["T", "a", "1", "t()", "map()"], TYPES).prop_map(|t| format!("-type t() :: {t}.")),
    ]
}

/// The abstract format, with the line and column of every node taken out.
fn shape(text: &str) -> String {
    fn strip(term: &erlcast_term::Term) -> erlcast_term::Term {
        use erlcast_term::Term;
        match term {
            Term::Tuple(parts) => {
                let is_node = parts.len() > 1 && parts[0].as_atom().is_some();
                let is_anno = |part: &Term| {
                    part.as_int().is_some()
                        || part.as_tuple().is_some_and(|p| p[0].as_int().is_some())
                };
                let kept = parts
                    .iter()
                    .enumerate()
                    .filter(|(i, part)| !(is_node && *i == 1 && is_anno(part)));
                Term::tuple(kept.map(|(_, part)| strip(part)))
            }
            Term::List(list) => Term::list(list.items.iter().map(strip)),
            _ => term.clone(),
        }
    }
    let forms = abstract_format::to_terms(&parse_text(text).module).unwrap();
    strip(&forms[forms.len() - 2]).to_string()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn tokens_join_to_their_text(text in prop_oneof![noise(), vec(noise(), 8).prop_map(|n| n.concat())]) {
        let lexed = lex(text.as_str());
        prop_assert_eq!(lexed.tokens().map(|token| token.text).collect::<String>(), text);
    }

    #[test]
    fn any_text_gives_a_tree_and_spans_within_it(text in prop_oneof![noise(), damaged_tour()]) {
        let parse = parse_text(&text);
        let terms_error = parse_terms(FileId(0), &text).err();
        for error in parse.diagnostics.iter().chain(terms_error.as_deref()) {
            prop_assert!(text.get(error.primary.span.range()).is_some());
        }
        for item in &parse.module.items {
            prop_assert!(!item.recovered || !parse.diagnostics.is_empty());
            for (id, _) in item.form.nodes().iter().flat_map(|nodes| nodes.exprs.iter()) {
                prop_assert!(text.get(item.source[id].span.range()).is_some());
            }
        }
        let back = abstract_format::decode(FileId(0), &abstract_format::encode(&parse.module));
        prop_assert!(back.is_ok() || !parse.diagnostics.is_empty());
        prop_assert!(!print_module(&parse.module).is_empty());
    }

    #[test]
    fn printed_forms_parse_to_the_same_forms(text in form()) {
        let parse = parse_text(&text);
        if parse.diagnostics.is_empty() {
            prop_assert_eq!(shape(&print_module(&parse.module)), shape(&text));
        }
    }
}
