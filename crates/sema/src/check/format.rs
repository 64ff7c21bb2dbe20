//! The formats of `io:format` and its kin.

use std::iter::Peekable;
use std::str::Chars;

use erlcast_syntax::ast::{Expr, ExprId};
use erlcast_term::Term;

use super::body::Body;
use super::codes::Code;
use super::report::arguments;

impl Body<'_, '_> {
    pub(super) fn check_format(&mut self, call: ExprId, args: &[ExprId]) {
        let report = &mut self.cx.report;
        let is_strict = self.cx.module.options.format_level >= 2;
        let (format, list) = match *args {
            [format] => (format, None),
            [format, list] | [_, format, list] => (format, Some(list)),
            _ => {
                report.add(Code::BadFormat, call, "this function takes 1 to 3 arguments");
                return;
            }
        };
        let (Expr::String(text) | Expr::Literal(Term::Atom(text))) = &self.nodes[format] else {
            if is_strict {
                report.add(
                    Code::BadFormat,
                    format,
                    "this format is no literal, and cannot be checked",
                );
            }
            return;
        };

        let mut given = 0;
        let mut rest = list;
        while let Some((cell, list)) = rest.take().zip(list) {
            match &self.nodes[cell] {
                Expr::List { items, tail } => (given, rest) = (given + items.len(), Some(*tail)),
                Expr::Literal(Term::Nil) => {}
                Expr::String(text) if cell == list => given = text.chars().count(),
                Expr::Literal(_) => {
                    report.add(Code::BadFormat, list, "the arguments of a format must be a list");
                    return;
                }
                _ if is_strict => {
                    report.add(Code::BadFormat, list, "these arguments cannot be counted");
                    return;
                }
                _ => return,
            }
        }

        match (count_arguments(text), list) {
            (Err(fault), _) => _ = report.add(Code::BadFormat, format, fault),
            (Ok(needed), _) if needed == given => {}
            (Ok(needed), None) => {
                report.add(
                    Code::BadFormat,
                    format,
                    format!("the format needs {}, but has no list", arguments(needed)),
                );
            }
            (Ok(needed), Some(list)) => {
                let title =
                    format!("the format needs {}, but the list has {given}", arguments(needed));
                report.add(Code::BadFormat, list, title).also(format, "the format");
            }
        }
    }
}

fn count_arguments(format: &str) -> Result<usize, String> {
    let mut text = format.chars().peekable();
    let mut count = 0;
    while text.any(|c| c == '~') {
        count += sequence(&mut text)?;
    }
    Ok(count)
}

/// Reads `Width.Precision.Pad Modifiers Control` after a `~`, and counts what that takes.
fn sequence(text: &mut Peekable<Chars>) -> Result<usize, String> {
    let number = |text: &mut Peekable<Chars>| {
        let is_argument = text.next_if_eq(&'*').is_some();
        while !is_argument && text.next_if(char::is_ascii_digit).is_some() {}
        usize::from(is_argument)
    };
    if text.next_if_eq(&'-').is_some() && !matches!(text.peek(), Some('0'..='9' | '*')) {
        return Err("`~-` needs a width".to_owned());
    }
    let mut count = number(text);
    if text.next_if_eq(&'.').is_some() {
        count += number(text);
        if text.next_if_eq(&'.').is_some() {
            count += usize::from(text.next() == Some('*'));
        }
    }
    let modifiers: String = std::iter::from_fn(|| text.next_if(|&c| "tlkK".contains(c))).collect();
    let control = text.next().ok_or("the format ends within a `~` sequence")?;
    count += match control {
        '~' | 'n' => 0,
        'c' | 'f' | 'e' | 'g' | 's' | 'w' | 'p' | 'b' | 'B' | '+' | '#' | 'i' => 1,
        'W' | 'P' | 'x' | 'X' => 2,
        _ => return Err(format!("`~{}` is not a control sequence", control.escape_debug())),
    };
    let fits = |modifier| match modifier {
        't' => "cpPswW".contains(control),
        'l' => "pP".contains(control),
        _ => "pPwW".contains(control),
    };
    let at_most_one = |group: [char; 2]| modifiers.matches(group).count() <= 1;
    if !(modifiers.chars().all(fits) && at_most_one(['t', 'l']) && at_most_one(['k', 'K'])) {
        return Err(format!("`~{control}` cannot have the modifiers `{modifiers}`"));
    }
    Ok(count + usize::from(modifiers.contains('K')))
}
