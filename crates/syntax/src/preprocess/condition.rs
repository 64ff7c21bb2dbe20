//! Conditional compilation: `-if`, `-ifdef`, `-ifndef`, `-elif`, `-else` and `-endif`.

use erlcast_term::Atom;

use super::directive::{macro_argument, malformed};
use super::{Checked, Preprocessor, guard};
use crate::ast::Position;
use crate::lexer::TokenKind as K;
use crate::token::{Tok, error_at};
use crate::{Diagnostic, parser};

/// The conditions that are open in one file, innermost last.
#[derive(Default)]
pub(super) struct Conditions(Vec<Condition>);

struct Condition {
    directive: Atom,
    at: Position,
    branch: Branch,
    seen_else: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    /// None has been taken so far.
    Searching,
    /// An earlier one was taken.
    Done,
    /// The whole condition lies in text that is left out.
    Hidden,
}

impl Conditions {
    pub(super) fn is_active(&self) -> bool {
        self.0.last().is_none_or(|condition| condition.branch == Branch::Taken)
    }

    pub(super) fn unterminated(&self, end: &Position) -> Option<Diagnostic> {
        let open = self.0.last()?;
        let title = format!("this `-{}` has no `-endif`", open.directive);
        let error =
            error_at("unterminated_condition", title, &Position { span: open.at.span, ..*end });
        Some(error.with_fix("Add `-endif.`", end.span, "\n-endif.\n"))
    }
}

impl Preprocessor<'_> {
    /// Acts on `form` if it is a conditional directive, and says whether it was.
    pub(super) fn condition(&mut self, conditions: &mut Conditions, form: &[Tok]) -> bool {
        let [dash, name, rest @ ..] = form else { return false };
        if dash.kind != K::Minus || !matches!(name.kind, K::Atom | K::If | K::Else) {
            return false;
        }
        let result = match name.text() {
            "ifdef" | "ifndef" | "if" => {
                let branch =
                    if conditions.is_active() { self.branch(name, rest) } else { Branch::Hidden };
                let directive = name.name();
                conditions.0.push(Condition { directive, at: name.at, branch, seen_else: false });
                Ok(())
            }
            "elif" | "else" | "endif" => self.next_branch(conditions, name, rest),
            _ => return false,
        };
        self.report(result);
        true
    }

    fn next_branch(
        &mut self,
        conditions: &mut Conditions,
        name: &Tok,
        rest: &[Tok],
    ) -> Checked<()> {
        let directive = name.text();
        let Some(open) = conditions.0.last_mut() else {
            let title =
                format!("this `-{directive}` has no `-if`, `-ifdef` or `-ifndef` before it");
            return Err(error_at("unbalanced_condition", title, &name.at).into());
        };
        let was = open.branch;
        if directive == "endif" {
            conditions.0.pop();
        } else if was != Branch::Hidden {
            open.branch = Branch::Done;
            if open.seen_else {
                let title = format!("`-{directive}` cannot follow `-else`");
                return Err(error_at("unbalanced_condition", title, &name.at).into());
            }
            open.seen_else = directive == "else";
            if was == Branch::Searching {
                open.branch = if open.seen_else { Branch::Taken } else { self.branch(name, rest) };
            }
        }
        let bare = matches!(rest, [dot] if dot.kind == K::Dot);
        if was == Branch::Taken && directive != "elif" && !bare {
            return Err(malformed(name, rest.first(), &format!("-{directive}.")));
        }
        Ok(())
    }

    fn branch(&mut self, name: &Tok, rest: &[Tok]) -> Branch {
        let holds = self.test(name, rest).unwrap_or_else(|error| {
            self.parse.diagnostics.push(*error);
            false
        });
        if holds { Branch::Taken } else { Branch::Searching }
    }

    fn test(&mut self, name: &Tok, rest: &[Tok]) -> Checked<bool> {
        if let directive @ ("ifdef" | "ifndef") = name.text() {
            let tested = macro_argument(name, rest)?;
            self.note_use(tested);
            return Ok(self.macros.definitions(tested.text()).is_empty() == (directive == "ifndef"));
        }
        if rest.first().is_none_or(|open| open.kind != K::LParen) {
            return Err(malformed(name, rest.first(), &format!("-{}(Condition).", name.text())));
        }
        let mut tokens = rest.to_vec();
        self.expand(&mut tokens).error.map_or(Ok(()), Err)?;
        let (tree, test) = parser::parse_expr(&tokens)?;
        guard::holds(&tree.nodes, test, &|name| self.macros.is_known(name)).map_err(|culprit| {
            let title = format!("the condition of `-{}` must be a guard expression", name.text());
            let at = Position { span: tree.source[culprit].span, ..name.at };
            error_at("bad_condition", title, &at).with_label("not allowed in a guard").into()
        })
    }
}
