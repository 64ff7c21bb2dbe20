//! The modules that yecc and leex generate, whose source is a `.yrl` or an `.xrl` file.

use erlcast_db::{Db, File};
use erlcast_syntax::{Span, TokenKind as K};

use crate::content::Content;
use crate::index::{Kind, Name, index};
use crate::structure::structure;
use crate::{Analysis, text};

/// The heading of a grammar's last section.
const CODE: &str = "Erlang code.";

/// The grammar that `module` is generated from.
pub(crate) fn grammar_of(cx: &Analysis, module: &str) -> Option<File> {
    let mut grammars =
        cx.listing.others.iter().filter(|path| Content::of(path) == Content::Grammar);
    let path = grammars.find(|path| path.file_stem().is_some_and(|stem| stem == module))?;
    Some(cx.db.file(path))
}

/// A grammar with blanks in the place of all but its Erlang code. The regular expressions of leex
/// are no Erlang tokens, and a quote in one would swallow that code.
pub(crate) fn without_rules(grammar: &str) -> String {
    let code = line_starting(grammar, CODE).map_or(grammar.len(), |start| start + CODE.len());
    " ".repeat(code.saturating_sub(1)) + &"\n"[..code.min(1)] + &grammar[code..]
}

fn line_starting(text: &str, heading: &str) -> Option<usize> {
    let mut starts = text.match_indices(heading).map(|(start, _)| start);
    starts.find(|&start| start == 0 || text[..start].ends_with('\n'))
}

/// The definition of the name at the cursor, if that lies in a grammar.
pub(crate) fn definition(cx: &Analysis, file: File, offset: u32) -> Option<Vec<Span>> {
    let db = &cx.db;
    let index = index(db, file);
    let Some(name) = index.occurrence_at(offset).map(|found| index.name(found)) else {
        return match Content::of(file.path(db)) {
            Content::Grammar => rules(db, file, offset),
            _ => {
                let t = structure(db, file);
                let word = t.word_at(offset).filter(|&at| t.kind(at) == K::Atom)?;
                Some(vec![crate::span(db, grammar_of(cx, &t.name(word))?, &(0..0))])
            }
        };
    };
    match (name.kind, &name.module) {
        (Kind::Module, _) => Some(vec![crate::span(db, grammar_of(cx, &name.text)?, &(0..0))]),
        (_, Some(module)) => Some(in_grammar(db, grammar_of(cx, module)?, name)),
        (_, None) => None,
    }
}

/// What the grammar's own code declares, or else the rule that the generated functions start at.
fn in_grammar(db: &dyn Db, grammar: File, name: &Name) -> Vec<Span> {
    let declared = index(db, grammar).declarations.iter().filter(|it| name.can_mean(&it.name));
    let declared: Vec<_> = declared.map(|it| crate::span(db, grammar, &it.name_range)).collect();
    if !declared.is_empty() {
        return declared;
    }
    let heading = |heading: &str| {
        let start = line_starting(text(db, grammar), heading)? as u32;
        Some(start..start + heading.len() as u32)
    };
    vec![crate::span(
        db,
        grammar,
        &heading("Rootsymbol").or_else(|| heading("Rules.")).unwrap_or(0..0),
    )]
}

/// From a rule to the rules of a nonterminal, the definition of a pattern, or a function.
fn rules(db: &dyn Db, grammar: File, offset: u32) -> Option<Vec<Span>> {
    let source = text(db, grammar);
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let (before, after) = source.split_at_checked(offset as usize)?;
    let start = before.trim_end_matches(is_letter).len();
    let rest = after.trim_start_matches(is_letter);
    let word = Some(&source[start..source.len() - rest.len()]).filter(|word| !word.is_empty())?;
    if rest.starts_with('(') {
        let functions = index(db, grammar).declarations.iter().filter(|it| it.name.text == word);
        return Some(functions.map(|it| crate::span(db, grammar, &it.name_range)).collect());
    }

    let (mut found, mut line_start) = (Vec::new(), 0);
    for line in source.split_inclusive('\n').take_while(|line| !line.starts_with(CODE)) {
        let rest = line.trim_start().strip_prefix(word).map(str::trim_start);
        if rest.is_some_and(|rest| rest.starts_with("->") || rest.starts_with('=')) {
            let start = (line_start + line.len() - line.trim_start().len()) as u32;
            found.push(crate::span(db, grammar, &(start..start + word.len() as u32)));
        }
        line_start += line.len();
    }
    Some(found)
}
