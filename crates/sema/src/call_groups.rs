//! Which functions of a module call each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use erlcast_syntax::ast::{Expr, Function, Module, NameArity};
use erlcast_term::with_stack;

use crate::nifs;

/// Functions of which each leads to all the others by calls without a module: a strongly connected
/// component of the module's call graph. A function that is on no circle is a group of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallGroup {
    /// The functions.
    pub members: BTreeSet<NameArity>,
    /// The functions of other groups that their clauses call or make a fun of. None of those
    /// leads back here.
    pub callees: BTreeSet<NameArity>,
}

/// The group of each function. One that a NIF may replace is left out, since its clauses say
/// nothing of what a call to it does.
///
/// ```
/// let text = "-module(m). ping() -> log(), pong(). pong() -> ping(). log() -> ok.";
/// let groups = erlcast_sema::call_groups(&erlcast_syntax::parse_text(text).module);
/// let sizes: Vec<_> = groups.iter().map(|(f, group)| (&*f.name, group.members.len())).collect();
/// assert_eq!(sizes, [("log", 1), ("ping", 2), ("pong", 2)]);
/// ```
pub fn call_groups(module: &Module) -> BTreeMap<NameArity, Arc<CallGroup>> {
    let mut functions = BTreeMap::new();
    for (function, _) in module.functions() {
        let name = NameArity { name: function.name.clone(), arity: function.arity };
        functions.entry(name).or_insert(&**function);
    }
    if let Some(nifs) = nifs(module) {
        functions.retain(|name, _| !nifs.contains(name));
    }

    let names: Vec<NameArity> = functions.keys().cloned().collect();
    let callees_of = |function: &Function| {
        let named = function.nodes.exprs.values().filter_map(|expr| named_function(function, expr));
        named.filter_map(|name| names.binary_search(&name).ok()).collect()
    };
    let edges: Vec<Vec<usize>> = functions.values().copied().map(callees_of).collect();

    let mut groups = BTreeMap::new();
    for component in components(&edges) {
        let members: BTreeSet<_> = component.iter().map(|&node| names[node].clone()).collect();
        let callees = component.iter().flat_map(|&node| &edges[node]).map(|&node| &names[node]);
        let callees = callees.filter(|callee| !members.contains(callee)).cloned().collect();
        let group = Arc::new(CallGroup { members, callees });
        groups.extend(group.members.iter().map(|member| (member.clone(), group.clone())));
    }
    groups
}

/// The function that `expr` names without a module.
fn named_function(function: &Function, expr: &Expr) -> Option<NameArity> {
    match expr {
        Expr::LocalFun(name) => Some(name.clone()),
        Expr::Call { callee, args } => {
            let name = function.nodes[*callee].as_atom()?.clone();
            Some(NameArity { name, arity: args.len() as u32 })
        }
        _ => None,
    }
}

/// The strongly connected components of a graph, by Tarjan's algorithm.
fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let marks = vec![Mark::Unseen; edges.len()];
    let mut search = Search { edges, marks, open: Vec::new(), components: Vec::new() };
    for node in 0..edges.len() {
        search.visit(node);
    }
    search.components
}

struct Search<'a> {
    edges: &'a [Vec<usize>],
    marks: Vec<Mark>,
    /// The nodes that have been seen and are in no component yet.
    open: Vec<usize>,
    components: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    /// It has this place in [`Search::open`].
    Open(usize),
    Done,
}

impl Search<'_> {
    /// Returns the lowest place among the open nodes that `node` was found to lead to.
    fn visit(&mut self, node: usize) -> usize {
        match self.marks[node] {
            Mark::Open(place) => return place,
            Mark::Done => return usize::MAX,
            Mark::Unseen => {}
        }
        let place = self.open.len();
        self.marks[node] = Mark::Open(place);
        self.open.push(node);
        let mut lowest = place;
        for &next in &self.edges[node] {
            lowest = lowest.min(with_stack(|| self.visit(next)));
        }
        if lowest == place {
            let component = self.open.split_off(place);
            for &member in &component {
                self.marks[member] = Mark::Done;
            }
            self.components.push(component);
        }
        lowest
    }
}

#[cfg(test)]
mod tests;
