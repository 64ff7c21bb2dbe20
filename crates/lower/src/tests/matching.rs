//! Compiled clauses agree with trying the clauses in order.

use erlcast_abi::Word;
use erlcast_ir::Unit;
use erlcast_ir::interpret::Interpreter;
use erlcast_syntax::{FileId, parse_term};
use erlcast_term::Term;
use proptest::prelude::*;
use proptest::sample::select;

use super::{config, lower};

/// A pattern, or a term, as a tree that is matched without any of the compiler.
#[derive(Clone, Debug)]
enum Pattern {
    Any,
    Variable(&'static str),
    Literal(&'static str),
    Tuple(Vec<Pattern>),
    Cons(Box<[Pattern; 2]>),
    Both(Box<[Pattern; 2]>),
    /// `#{k := Pattern}`.
    Key(Box<Pattern>),
    /// Bytes that are given or any, and the unit of a rest.
    Bytes(Vec<Option<u8>>, Option<u64>),
}

const LITERALS: &[&str] = &["a", "b", "1", "1.0", "[]"];

fn pattern() -> impl Strategy<Value = Pattern> {
    let bytes = prop::collection::vec(prop::option::of(0..2u8), 0..4);
    let leaf = prop_oneof![
        3 => Just(Pattern::Any),
        2 => select(&["X", "Y"][..]).prop_map(Pattern::Variable),
        3 => select(LITERALS).prop_map(Pattern::Literal),
        3 => (bytes, select(&[None, Some(1), Some(8), Some(16)][..]))
            .prop_map(|(bytes, rest)| Pattern::Bytes(bytes, rest)),
    ];
    leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Pattern::Tuple),
            [inner.clone(), inner.clone()].prop_map(|it| Pattern::Cons(Box::new(it))),
            [inner.clone(), inner.clone()].prop_map(|it| Pattern::Both(Box::new(it))),
            inner.prop_map(|it| Pattern::Key(Box::new(it))),
        ]
    })
}

fn term(text: &str) -> Term {
    parse_term(FileId(0), text).unwrap()
}

impl Pattern {
    /// Its text, or with `filler` that of a term that is likely to match it.
    fn text(&self, filler: Option<u8>) -> String {
        let text = |pattern: &Pattern| pattern.text(filler);
        match (self, filler) {
            (Pattern::Any | Pattern::Variable(_), Some(n)) => LITERALS[usize::from(n)].to_owned(),
            (Pattern::Any, None) => "_".to_owned(),
            (Pattern::Variable(name) | Pattern::Literal(name), _) => (*name).to_owned(),
            (Pattern::Tuple(items), _) => {
                format!("{{{}}}", items.iter().map(text).collect::<Vec<_>>().join(", "))
            }
            (Pattern::Cons(parts), _) => format!("[{} | {}]", text(&parts[0]), text(&parts[1])),
            (Pattern::Both(parts), None) => format!("({} = {})", text(&parts[0]), text(&parts[1])),
            (Pattern::Both(parts), Some(n)) => text(&parts[usize::from(n % 2)]),
            (Pattern::Key(value), None) => format!("#{{k := {}}}", text(value)),
            (Pattern::Key(value), Some(_)) => format!("#{{k => {}}}", text(value)),
            (Pattern::Bytes(bytes, rest), _) => {
                let byte = |byte: &Option<u8>| byte.or(filler.map(|n| n % 2));
                let bytes = bytes.iter().map(|it| byte(it).map_or("_".into(), |n| n.to_string()));
                let rest = rest.map(|unit| match filler {
                    Some(n) => format!("0:{}", 4 * n),
                    None => format!("_/binary-unit:{unit}"),
                });
                format!("<<{}>>", bytes.chain(rest).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn matches(&self, value: &Term, bound: &mut Vec<(&'static str, Term)>) -> bool {
        match (self, value) {
            (Pattern::Any, _) => true,
            (Pattern::Variable(name), _) => {
                bound.push((name, value.clone()));
                bound.iter().all(|(other, earlier)| other != name || earlier == value)
            }
            (Pattern::Literal(text), _) => term(text) == *value,
            (Pattern::Tuple(patterns), Term::Tuple(items)) if patterns.len() == items.len() => {
                patterns.iter().zip(&**items).all(|(pattern, item)| pattern.matches(item, bound))
            }
            (Pattern::Cons(parts), Term::List(list)) => {
                let tail = Term::list_with_tail(list.items[1..].to_vec(), list.tail.clone());
                parts[0].matches(&list.items[0], bound) && parts[1].matches(&tail, bound)
            }
            (Pattern::Both(parts), _) => parts.iter().all(|part| part.matches(value, bound)),
            (Pattern::Key(pattern), _) => {
                value.map_get(&Term::atom("k")).is_some_and(|it| pattern.matches(it, bound))
            }
            (Pattern::Bytes(bytes, rest), Term::Bits(bits)) => {
                let left = bits.len.checked_sub(8 * bytes.len() as u64);
                left.is_some_and(|left| left.is_multiple_of(rest.unwrap_or(0)))
                    && bytes.iter().zip(&bits.bytes).all(|(a, b)| a.is_none_or(|a| a == *b))
            }
            _ => false,
        }
    }
}

fn call(unit: &Unit, args: Vec<Term>) -> Term {
    Interpreter::new([unit], Word::Bits32, 1_000_000).call(&unit.name, args).unwrap()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn decision_tree_agrees_with_trying_the_clauses_in_order(
        clauses in prop::collection::vec(([pattern(), pattern()], any::<bool>()), 1..14),
        probes in prop::collection::vec((any::<[prop::sample::Index; 2]>(), 0..5u8), 24),
    ) {
        // The guard and the body see `X` if the patterns bind it.
        let mut text = String::new();
        for (index, ([a, b], is_guarded)) in clauses.iter().enumerate() {
            let head = format!("f({}, {})", a.text(None), b.text(None));
            let x = if head.contains('X') { "X" } else { "a" };
            let guard = if *is_guarded { format!("when is_atom({x})") } else { String::new() };
            text += &format!("{head} {guard} -> {{{index}, {x}}};\n");
        }
        let unit = &lower(&(text + "f(_, _) -> none."))[0];
        for (rows, filler) in probes {
            let args = [0, 1].map(|at| term(&rows[at].get(&clauses).0[at].text(Some(filler))));
            let expected = clauses.iter().zip(0..).find_map(|(([a, b], is_guarded), index)| {
                let mut bound = Vec::new();
                (a.matches(&args[0], &mut bound) && b.matches(&args[1], &mut bound)).then_some(())?;
                let x = bound.into_iter().find(|it| it.0 == "X").map_or(Term::atom("a"), |it| it.1);
                (!is_guarded || x.as_atom().is_some()).then(|| Term::tuple([Term::Int(index), x]))
            });
            prop_assert_eq!(call(unit, args.to_vec()), expected.unwrap_or(Term::atom("none")));
        }
    }

    #[test]
    fn table_agrees_with_trying_the_clauses_in_order(
        gaps in prop::collection::vec((-1..40i64, 0..3i64, 0..12u8), 60..90),
        spread in select(&[1, 20][..]),
    ) {
        let (mut ranges, mut text, mut next) = (Vec::new(), String::new(), -30);
        for (gap, width, kind) in gaps {
            let low = next + if gap < 0 { gap } else { gap / spread };
            next = low + width + 1;
            let head = match width {
                0 => format!("f({low})"),
                _ => format!("f(X) when is_integer(X), X >= {low}, {next} > X"),
            };
            let body = if kind == 0 { "begin 1, 0 end".to_owned() } else { kind.to_string() };
            text += &format!("{head} -> {body};\n");
            ranges.push((low..next, Term::Int(kind.into())));
        }
        let unit = &lower(&(text + "f(_) -> none."))[0];
        for key in ranges.iter().step_by(7).flat_map(|(it, _)| it.start - 1..=it.end) {
            let expected = ranges.iter().find(|it| it.0.contains(&key)).map(|it| it.1.clone());
            prop_assert_eq!(call(unit, vec![Term::Int(key)]), expected.unwrap_or(Term::atom("none")));
        }
    }
}
