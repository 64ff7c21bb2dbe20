//! The parts of the syntax that a selection can grow through.

use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::Span;
use erlcast_syntax::ast::{Clause, Expr, Form, Item};

use crate::expanded::item_at;
use crate::structure::structure;

pub(crate) fn selections(db: &dyn Db, file: File, offset: u32) -> Vec<Span> {
    let t = structure(db, file);
    let Some(at) = t.word_at(offset).or_else(|| t.token_before(offset.saturating_add(1))) else {
        return Vec::new();
    };
    // The tokens have brackets everywhere. The tree, where there is one, knows of precedence.
    let mut tokens = vec![at..at + 1, t.clause_of(at), t.form_of(at).tokens.clone()];
    for open in [at].into_iter().chain(t.ancestors(at)) {
        if let Some(close) = t.tokens[open].close {
            tokens.extend([open + 1..close, open..close + 1]);
        }
    }
    let mut ranges: Vec<_> = tokens.into_iter().map(|tokens| t.extent(tokens)).collect();
    ranges.extend(item_at(db, file, offset).map(in_tree).unwrap_or_default());
    ranges.push(0..t.source().len() as u32);

    ranges.retain(|range| range.start <= offset && offset <= range.end && !range.is_empty());
    ranges.sort_by_key(|range| range.len());
    ranges.dedup_by(|outer, inner| {
        outer == inner || outer.start > inner.start || outer.end < inner.end
    });
    ranges.iter().map(|range| crate::span(db, file, range)).collect()
}

fn in_tree(item: &Item) -> Vec<Range<u32>> {
    let Some(nodes) = item.form.nodes() else { return Vec::new() };
    let source = &item.source;
    let mut spans: Vec<_> = nodes.exprs.iter().map(|(id, _)| source[id].span).collect();
    spans.extend(nodes.types.iter().map(|(id, _)| source[id].span));

    let mut clauses: Vec<&Clause> = Vec::new();
    if let Form::Function(function) = &item.form {
        clauses.extend(&function.clauses);
    }
    for expr in nodes.exprs.values() {
        match expr {
            Expr::Case { clauses: own, .. }
            | Expr::If(own)
            | Expr::Receive { clauses: own, .. }
            | Expr::Fun { clauses: own, .. } => clauses.extend(own),
            Expr::Try(parts) => clauses.extend(parts.of_clauses.iter().chain(&parts.catch_clauses)),
            _ => {}
        }
    }
    for clause in clauses {
        spans.push(source[clause.mark].span);
        let ends = clause.body.first().zip(clause.body.last());
        spans.extend(ends.map(|(&first, &last)| source[first].span.cover(source[last].span)));
    }
    spans.into_iter().map(|span| span.start..span.end).collect()
}
