//! The names that OTP's compiler gives to funs, which stack traces and `fun_info` show.
//!
//! A fun of `f/1` is `'-f/1-fun-N-'`. The numbers are shared with generators, and are handed out in
//! the order in which that compiler meets the funs: inner ones first, and operands from right to
//! left. A fun that uses its own name is `'-f/1-Name/Arity-N-'`, with numbers of their own that are
//! also shared with generators, and follow the text.

use erlcast_syntax::ast::{BinaryOp, Clause, Expr, ExprId, Function, Nodes, Qualifier};
use erlcast_term::{Atom, Mfa, with_stack};
use rustc_hash::FxHashMap;

use super::source::mentions;

#[derive(Default)]
pub(super) struct FunNames {
    /// What follows the function's name in that of each fun that calls itself.
    suffixes: FxHashMap<ExprId, String>,
    /// The same for every fun, as if none did.
    plain_suffixes: FxHashMap<ExprId, String>,
    plain: u32,
    recursive: u32,
}

impl FunNames {
    pub(super) fn new(function: &Function) -> FunNames {
        let (mut names, nodes) = (FunNames::default(), &function.nodes);
        if nodes.exprs.values().any(|expr| matches!(expr, Expr::Fun { .. })) {
            let roots = || function.clauses.iter().flat_map(Clause::children);
            roots().for_each(|id| names.number_plain(nodes, id));
            roots().for_each(|id| names.number_recursive(nodes, id));
        }
        names
    }

    /// The name of a fun of `function`. One from a record's default has no `id`, and gets a new name.
    pub(super) fn name(&mut self, function: &Mfa, id: Option<ExprId>) -> Atom {
        let suffix = id.and_then(|id| self.suffixes.get(&id).or(self.plain_suffixes.get(&id)));
        let suffix = suffix.cloned().unwrap_or_else(|| self.next_plain());
        with_suffix(function, &suffix)
    }

    /// The name that OTP's compiler gives to a fun before it knows whether that calls itself.
    pub(super) fn plain_name(&self, function: &Mfa, id: ExprId) -> Option<Atom> {
        Some(with_suffix(function, self.plain_suffixes.get(&id)?))
    }

    fn next_plain(&mut self) -> String {
        self.plain += 1;
        format!("fun-{}", self.plain - 1)
    }

    fn number_plain(&mut self, nodes: &Nodes, id: ExprId) {
        let expr = &nodes[id];
        let mut children = Vec::new();
        expr.for_each_child(|child| children.push(child));
        // How many of the children come after the generators.
        let mut templates = 0;
        match expr {
            Expr::Binary { op: BinaryOp::AndAlso | BinaryOp::OrElse, .. } => {}
            Expr::Tuple(_)
            | Expr::List { .. }
            | Expr::Bits(_)
            | Expr::Binary { .. }
            | Expr::Record { base: None, .. } => children.reverse(),
            Expr::Call { .. } => children[1..].reverse(),
            Expr::Record { base: Some(_), .. } => children.rotate_left(1),
            Expr::Receive { after: Some(after), .. } => children.rotate_right(after.body.len() + 1),
            Expr::ListComprehension { templates: it, .. } => {
                templates = it.len();
                children[..templates].reverse();
            }
            Expr::BitsComprehension { .. } => templates = 1,
            Expr::MapComprehension { templates: it, .. } => templates = 2 * it.len(),
            _ => {}
        }
        let (templates, others) = children.split_at(templates);
        with_stack(|| {
            others.iter().for_each(|&child| self.number_plain(nodes, child));
            self.plain += generators(nodes, expr);
            templates.iter().for_each(|&child| self.number_plain(nodes, child));
        });
        if let Expr::Fun { .. } = expr {
            let suffix = self.next_plain();
            self.plain_suffixes.insert(id, suffix);
        }
    }

    fn number_recursive(&mut self, nodes: &Nodes, id: ExprId) {
        let expr = &nodes[id];
        self.recursive += generators(nodes, expr);
        if let Expr::Fun { name: Some(name), clauses } = expr
            && mentions(nodes, clauses.iter().flat_map(Clause::children), name)
        {
            let arity = clauses.first().map_or(0, |clause| clause.patterns.len());
            self.suffixes.insert(id, format!("{name}/{arity}-{}", self.recursive));
            self.recursive += 1;
        }
        with_stack(|| expr.for_each_child(|child| self.number_recursive(nodes, child)));
    }
}

fn with_suffix(function: &Mfa, suffix: &str) -> Atom {
    let name = format!("-{}/{}-{suffix}-", function.function, function.arity);
    // An atom has at most 255 characters, and it is the end that tells funs apart.
    let excess = name.chars().count().saturating_sub(255);
    name.chars().skip(excess).collect()
}

/// The number of functions that OTP's compiler makes for a comprehension.
fn generators(nodes: &Nodes, expr: &Expr) -> u32 {
    let (Expr::ListComprehension { qualifiers, .. }
    | Expr::BitsComprehension { qualifiers, .. }
    | Expr::MapComprehension { qualifiers, .. }) = expr
    else {
        return 0;
    };
    let is_generator = |qualifier: &&Qualifier| match qualifier {
        Qualifier::Filter(test) => matches!(nodes[*test], Expr::Match { .. }),
        _ => true,
    };
    qualifiers.iter().filter(is_generator).count() as u32
}
