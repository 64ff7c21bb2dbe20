//! The parts of a file that an editor can fold.

use std::cmp::Reverse;
use std::ops::Range;

use erlcast_db::{Db, File};
use erlcast_syntax::Span;

use crate::lines::lines;
use crate::structure::structure;

/// Some lines that belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    /// From the line that stays to the last that is hidden.
    pub span: Span,
    /// What they are.
    pub kind: FoldKind,
}

/// What a [`Fold`] hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    /// A form, a clause, or what is in brackets or before an `end`.
    Code,
    /// Comments on successive lines.
    Comment,
    /// A branch of an `-if`, an `-ifdef` or an `-ifndef`.
    Condition,
}

pub(crate) fn folds(db: &dyn Db, file: File) -> Vec<Fold> {
    let (t, lines) = (structure(db, file), lines(db, file));
    let line = |offset| lines.position(offset).0;
    let mut found: Vec<(Range<u32>, FoldKind)> = Vec::new();
    let mut conditions = Vec::new();
    for form in &t.forms {
        found.push((t.extent(form.tokens.clone()), FoldKind::Code));
        found.extend(form.heads.iter().map(|&it| (t.extent(t.clause_of(it)), FoldKind::Code)));
        let attribute = t.attribute(form).unwrap_or_default();
        if let "elif" | "else" | "endif" = attribute {
            let branch = conditions.pop().map(|start| t.extent(start..form.tokens.start));
            found.extend(branch.map(|branch| (branch, FoldKind::Condition)));
        }
        if let "if" | "ifdef" | "ifndef" | "elif" | "else" = attribute {
            conditions.push(form.tokens.start);
        }
    }
    let brackets = t.tokens.iter().enumerate().filter_map(|(at, token)| Some(at..token.close?));
    found.extend(brackets.map(|tokens| (t.extent(tokens), FoldKind::Code)));

    let is_alone = |comment: &&Range<u32>| {
        t.token_before(comment.start).is_none_or(|it| line(t.range(it).end) < line(comment.start))
    };
    let comments: Vec<_> = t.comments.iter().filter(is_alone).collect();
    for run in comments.chunk_by(|above, below| line(above.start) + 1 == line(below.start)) {
        found.push((run[0].start..run[run.len() - 1].end, FoldKind::Comment));
    }

    found.retain(|(range, _)| line(range.start) < line(range.end));
    // An editor has one fold to a line, so the largest takes it.
    found.sort_by_key(|(range, _)| (line(range.start), Reverse(range.end)));
    found.dedup_by_key(|(range, _)| line(range.start));
    found
        .iter()
        .map(|(range, kind)| Fold { span: crate::span(db, file, range), kind: *kind })
        .collect()
}
