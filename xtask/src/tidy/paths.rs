//! The paths that a file of Rust names. It reads tokens, and so sees those in macros too.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

use crate::shell::Result;

pub(super) struct UsedPath {
    /// With `super` and `self` at the start resolved to a path from `crate`.
    pub(super) segments: Vec<String>,
    pub(super) line: usize,
}

/// Each path of several segments in `text`, which is the module `module`, outside its tests. A tree
/// such as `a::{b, c::d}` gives each of its leaves.
pub(super) fn paths(text: &str, module: &[String]) -> Result<Vec<UsedPath>> {
    let tokens: TokenStream = text.parse().map_err(|error| format!("{error}"))?;
    let mut found = Vec::new();
    scan(tokens, module, &[], &mut found);
    Ok(found)
}

/// `prefix` is the path before the braces that `stream` stands in, if they are those of a tree.
fn scan(stream: TokenStream, module: &[String], prefix: &[String], found: &mut Vec<UsedPath>) {
    let tokens: Vec<_> = stream.into_iter().collect();
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        rest = match rest {
            [TokenTree::Punct(hash), TokenTree::Group(attribute), item @ ..]
                if hash.as_char() == '#' && is_for_tests(&attribute.stream()) =>
            {
                after_item(item)
            }
            [
                TokenTree::Ident(keyword),
                TokenTree::Ident(name),
                TokenTree::Group(body),
                after @ ..,
            ] if keyword == "mod" => {
                scan(body.stream(), &[module, &[name.to_string()]].concat(), &[], found);
                after
            }
            [TokenTree::Ident(_), ..] => path(rest, module, prefix, found),
            _ => {
                if let TokenTree::Group(group) = first {
                    scan(group.stream(), module, &[], found);
                }
                &rest[1..]
            }
        };
    }
}

/// Reads the path at the start of `rest`, and returns what follows it.
fn path<'a>(
    mut rest: &'a [TokenTree],
    module: &[String],
    prefix: &[String],
    found: &mut Vec<UsedPath>,
) -> &'a [TokenTree] {
    let line = rest[0].span().start().line;
    let mut segments = prefix.to_vec();
    while let [TokenTree::Ident(name), after @ ..] = rest {
        segments.push(name.to_string());
        rest = after;
        let [TokenTree::Punct(one), TokenTree::Punct(two), after @ ..] = rest else { break };
        if (one.as_char(), one.spacing(), two.as_char()) != (':', Spacing::Joint, ':') {
            break;
        }
        rest = after;
        match rest {
            [TokenTree::Group(tree), after @ ..] if tree.delimiter() == Delimiter::Brace => {
                scan(tree.stream(), module, &segments, found);
                return after;
            }
            [TokenTree::Punct(star), ..] if star.as_char() == '*' => segments.push("*".into()),
            _ => {}
        }
    }
    if segments.len() > 1 {
        found.push(UsedPath { segments: absolute(segments, module), line });
    }
    rest
}

fn absolute(segments: Vec<String>, module: &[String]) -> Vec<String> {
    let steps = segments.iter().take_while(|it| *it == "self" || *it == "super").count();
    if steps == 0 {
        return segments;
    }
    let ups = segments[..steps].iter().filter(|it| *it == "super").count();
    [&["crate".to_owned()], &module[..module.len().saturating_sub(ups)], &segments[steps..]]
        .concat()
}

fn is_for_tests(attribute: &TokenStream) -> bool {
    let text = attribute.to_string().replace(' ', "");
    text == "cfg(test)" || text.starts_with("cfg(all(test,")
}

/// What follows the item, statement or field at the start of `tokens`.
fn after_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_end = |token: &TokenTree| match token {
        TokenTree::Punct(punct) => punct.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    };
    tokens.iter().position(is_end).map_or(&[], |end| &tokens[end + 1..])
}
