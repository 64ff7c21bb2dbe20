//! Making exceptions, with their traces.

use erlcast_abi::code::Raise;
use erlcast_term::{Mfa, Term};

use super::{Exception, Frame};
use crate::{Op, Site};

const DEPTH: usize = 8;

/// The exception of a raise in the top frame.
pub(super) fn exception(stack: &[Frame<'_>], kind: Raise, mut args: Vec<Term>) -> Exception {
    let (class, reason, shown) = match kind {
        Raise::Again => {
            let [class, reason, trace] = [0, 1, 2].map(|at| args[at].clone());
            return Exception { class, reason, trace };
        }
        Raise::Error | Raise::Pending => {
            ("error", args[0].clone(), args.get(1).filter(|it| it.as_list().is_some()).cloned())
        }
        Raise::Exit => ("exit", args.remove(0), None),
        Raise::Throw => ("throw", args.remove(0), None),
        Raise::Tagged => ("error", Term::tuple(args), None),
        Raise::FunctionClause => ("error", Term::atom("function_clause"), Some(Term::list(args))),
        Raise::Badarith => ("error", Term::atom("badarith"), None),
    };
    let mut shown = std::iter::once(shown).flatten();
    let trace =
        sites(stack).into_iter().map(|site| entry(&site.function, shown.next(), Some(site)));
    Exception { class: Term::atom(class), reason, trace: Term::list(trace) }
}

/// The exception of calling a function that does not exist.
pub(super) fn undefined(stack: &[Frame<'_>], name: &Mfa, args: Vec<Term>) -> Exception {
    let callers = sites(stack).into_iter().map(|site| entry(&site.function, None, Some(site)));
    let trace = [entry(name, Some(Term::list(args)), None)].into_iter().chain(callers).take(DEPTH);
    Exception { class: Term::atom("error"), reason: Term::atom("undef"), trace: Term::list(trace) }
}

/// The innermost sites. Consecutive calls at one place count once, whether inlined or not.
fn sites<'a>(stack: &[Frame<'a>]) -> Vec<&'a Site> {
    let mut found = Vec::new();
    let mut last_call = None;
    for frame in stack.iter().rev() {
        let sites = &frame.code.body.sites;
        let mut is_call = frame.inst().is_some_and(|inst| matches!(inst.op, Op::Call(_)));
        for id in std::iter::successors(frame.site(), |&it| sites[it].inlined_at) {
            let site = &sites[id];
            let call = is_call.then_some((&site.function, &site.location));
            if found.len() == DEPTH {
                return found;
            } else if call.is_none() || call != last_call {
                found.push(site);
            }
            (last_call, is_call) = (call, true);
        }
    }
    found
}

fn entry(name: &Mfa, args: Option<Term>, site: Option<&Site>) -> Term {
    let row = site.and_then(|it| it.location.as_ref());
    Term::tuple([
        Term::atom(name.module.clone()),
        Term::atom(name.function.clone()),
        args.unwrap_or(Term::Int(name.arity.into())),
        Term::list(row.map(|it| Term::tuple([Term::atom("row"), Term::Int(it.index.into())]))),
    ])
}
