//! From text to S-expressions.

#[derive(Debug)]
pub(crate) enum Sexp {
    Number(i64),
    Symbol(String),
    List(Vec<Sexp>),
}

pub(crate) fn read(text: &str) -> Result<Vec<Sexp>, String> {
    let code: Vec<_> = text.lines().filter_map(|line| line.split(';').next()).collect();
    let (mut items, mut outer) = (Vec::new(), Vec::new());
    for token in code.join(" ").replace('(', " ( ").replace(')', " ) ").split_whitespace() {
        match token {
            "(" => outer.push(std::mem::take(&mut items)),
            ")" => {
                let list =
                    std::mem::replace(&mut items, outer.pop().ok_or("a `)` closes nothing")?);
                items.push(Sexp::List(list));
            }
            _ => {
                items.push(token.parse().map_or_else(|_| Sexp::Symbol(token.into()), Sexp::Number))
            }
        }
    }
    if outer.is_empty() { Ok(items) } else { Err("a `(` is not closed".into()) }
}
