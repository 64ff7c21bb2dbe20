//! The operations that need more than their operands: closures, open lists, the dictionary and
//! the mailbox.

use std::hash::{DefaultHasher, Hash, Hasher};

use erlcast_abi::Word;
use erlcast_term::{Mfa, Term};
use rustc_hash::FxHashMap;

use super::Code;
use super::mailbox::Mailbox;
use crate::evaluate::{self, Evaluated, Fault};
use crate::{Op, Unit};

#[derive(Default)]
pub(super) struct State<'a> {
    closures: FxHashMap<Mfa, (Code<'a>, Vec<Term>)>,
    /// The elements of each open list. A link is a list's index and its length at the time.
    open_lists: Vec<Option<Vec<Term>>>,
    dictionary: FxHashMap<Term, Term>,
    mailbox: Mailbox,
}

impl<'a> State<'a> {
    /// The code of a fun, if it is a closure.
    pub(super) fn code(&self, fun: &Mfa) -> Option<Code<'a>> {
        self.closures.get(fun).map(|(code, _)| *code)
    }

    pub(super) fn apply(
        &mut self,
        unit: &'a Unit,
        op: &Op,
        args: &[Term],
        word: Word,
    ) -> Evaluated {
        let or_undefined =
            |value: Option<Term>| Ok(value.unwrap_or_else(|| Term::atom("undefined")));
        match (op, args) {
            (Op::Fun(body), _) => Ok(self.closure(Code::new(unit, *body), args)),
            (Op::Captured(at), [Term::ExternalFun(fun)]) => {
                let captured = self.closures.get(&**fun).and_then(|(_, it)| it.get(*at as usize));
                captured.cloned().ok_or(Fault::Undefined)
            }
            (Op::Line(_), _) => Ok(Term::Nil),
            (Op::ListOpen, _) => {
                self.open_lists.push(Some(Vec::new()));
                Ok(link(self.open_lists.len() - 1, 0))
            }
            (Op::ListAppend, [last, element]) => {
                let (list, items) = self.open_list(last).ok_or(Fault::Undefined)?;
                items.push(element.clone());
                Ok(link(list, items.len()))
            }
            (Op::ListClose, [first, last, tail]) => {
                let (list, _) = self.open_list(last).ok_or(Fault::Undefined)?;
                let items = self.open_lists[list].take().filter(|_| *first == link(list, 0));
                Ok(Term::list_with_tail(items.ok_or(Fault::Undefined)?, tail.clone()))
            }
            (Op::Native(native), _) => match (native.module, native.name, args) {
                ("erlang", "put", [key, value]) => {
                    or_undefined(self.dictionary.insert(key.clone(), value.clone()))
                }
                ("erlang", "get", [key]) => or_undefined(self.dictionary.get(key).cloned()),
                ("erlang", "erase", [key]) => or_undefined(self.dictionary.remove(key)),
                ("erlang", "send" | "!", [to, message]) if to.is_atom("self") => {
                    self.mailbox.deliver(message.clone());
                    Ok(message.clone())
                }
                ("erlcast", "receive_from", _) => Ok(Term::Nil),
                ("erlcast", "receive_peek", []) => self.mailbox.peek(),
                ("erlcast", "receive_next", []) => self.mailbox.pass_over(),
                ("erlcast", "receive_take", []) => self.mailbox.take(),
                ("erlcast", "receive_wait", [timeout]) => self.mailbox.wait(timeout),
                ("erlcast", "stacktrace", [trace]) => Ok(trace.clone()),
                ("erlcast", "caught", [class, reason, trace]) => {
                    let exit = |it| Term::tuple([Term::atom("EXIT"), it]);
                    Ok(match class.as_atom().map(|it| it.as_str()) {
                        Some("throw") => reason.clone(),
                        Some("exit") => exit(reason.clone()),
                        _ => exit(Term::tuple([reason.clone(), trace.clone()])),
                    })
                }
                _ => evaluate::operation(op, args, word),
            },
            _ => evaluate::operation(op, args, word),
        }
    }

    fn closure(&mut self, code: Code<'a>, captured: &[Term]) -> Term {
        let (mut hasher, Mfa { module, function, .. }) = (DefaultHasher::new(), &code.body.name);
        captured.hash(&mut hasher);
        let arity = (code.body.params().len() - 1) as u8;
        let name = Mfa::new(module.clone(), format!("{function}{:x}", hasher.finish()), arity);
        self.closures.insert(name.clone(), (code, captured.to_vec()));
        Term::ExternalFun(name.into())
    }

    /// The list that is open and whose last link is `last`.
    fn open_list(&mut self, last: &Term) -> Option<(usize, &mut Vec<Term>)> {
        let list = usize::try_from(last.as_tuple()?.first()?.as_int()?).ok()?;
        let items = self.open_lists.get_mut(list)?.as_mut()?;
        (*last == link(list, items.len())).then_some((list, items))
    }
}

fn link(list: usize, length: usize) -> Term {
    Term::tuple([Term::Int(list as i64), Term::Int(length as i64)])
}
