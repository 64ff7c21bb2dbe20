//! Calls that do not go straight to native code: those of bytecode, of functions that are not
//! linked yet or are missing, and of terms that cannot be called.

use super::run::Next;
use super::{Process, Stop, Top, Transfer};
use crate::heap::atom::Atom;
use crate::heap::statics::Code;
use crate::heap::term::{Fun, Term};
use crate::vm::code::Descriptor;
use crate::vm::modules::{self, Link};

/// The step of such a call that the runtime has arranged.
pub(super) unsafe extern "C" fn pending(process: &Process) -> Option<Code> {
    // SAFETY: the live registers are the arguments and the callee.
    unsafe { process.call_diverted(process.next.get().live() - 1) }
}

impl Process {
    /// # Safety
    /// The registers hold `arity` arguments and then the callee.
    #[inline(always)]
    pub(super) unsafe fn call_diverted(&self, arity: usize) -> Option<Code> {
        // A NIF, or an export of bytecode, is entered without the registers that the rest would save.
        // SAFETY: as the caller promises.
        if let Some(fun) = unsafe { self.registers(arity + 1) }[arity].as_fun()
            && let record = fun.record()
            && (usize::from(record.arity()), record.captured()) == (arity, 0)
            && record.code(arity).is_none()
            && let Some(entry) = Descriptor::entry_of(record)
        {
            // SAFETY: the registers hold what the entry reads, and a purge waits for this turn.
            return unsafe { self.enter_made(entry) };
        }
        // SAFETY: as the caller promises.
        unsafe { self.link_and_call(arity) }
    }

    /// # Safety
    /// The registers hold `arity` arguments and then the callee.
    #[inline(never)]
    unsafe fn link_and_call(&self, arity: usize) -> Option<Code> {
        // SAFETY: as the caller promises.
        let (&callee, arguments) = unsafe { self.registers(arity + 1) }.split_last()?;
        let Some(fun) = callee.as_fun() else {
            return self.refuse(self.tuple(&[atom!(badfun), callee]));
        };
        if usize::from(fun.arity()) != arity {
            let call = self.tuple(&[callee, self.list(arguments.iter().copied())]);
            return self.refuse(self.tuple(&[atom!(badarity), call]));
        }

        let record = fun.record();
        loop {
            if let Some(code) = record.code(arity) {
                return Some(self.enter(code));
            }
            if let Some(entry) = Descriptor::entry_of(record) {
                self.load(arity, fun.captured());
                // SAFETY: the registers hold what the entry reads, and a purge waits for this turn.
                return unsafe { self.enter_made(entry) };
            }
            match modules::link(record) {
                Link::Done => {}
                Link::Undecided => {
                    self.next.set(Next::call(callee, arity));
                    self.stop.set(Some(Stop::Yield));
                    return None;
                }
                failure => {
                    return self.call_missing(fun, self.list(arguments.iter().copied()), failure);
                }
            }
        }
    }

    /// # Safety
    /// The registers hold what `entry` reads.
    #[inline]
    pub(crate) unsafe fn enter_made(&self, entry: Descriptor) -> Option<Code> {
        // SAFETY: it is the descriptor's own behaviour.
        unsafe { (entry.behaviour()?.resume)(self, entry, 0) }
    }

    /// Ends a native with a tail call of an entry that the runtime has made.
    pub(crate) fn call_entry<'a>(
        &'a self,
        entry: Descriptor,
        arguments: &[Term<'a>],
    ) -> Transfer<'a> {
        assert_eq!(entry.registers(), arguments.len());
        self.load(0, arguments);
        self.arrange(Next::Reenter(entry))
    }

    /// Leaves a call to the process's error handler, which may load its module.
    #[cold]
    fn call_missing<'a>(&'a self, fun: Fun<'a>, arguments: Term<'a>, why: Link) -> Option<Code> {
        let (module, handler) = (fun.module(), self.error_handler());
        let handle = |handler, name, callee| {
            let name = Atom::known(name);
            if !modules::is_exported(handler, name, 3) {
                return None;
            }
            let handler = Fun::external(self, handler, name, 3).term();
            Some(self.call(handler, &[module.term(), callee, arguments]))
        };
        if !fun.is_external() {
            let is_loadable = why == Link::NoModule && can_load();
            return match is_loadable.then(|| handle(handler, "undefined_lambda", fun.term())) {
                Some(Some(transfer)) => self.follow(transfer),
                _ => self.refuse(self.tuple(&[atom!(badfun), fun.term()])),
            };
        }

        if why == Link::NoFunction
            && can_load()
            && fun.name().term() == atom!(module_info)
            && let Some(info) = modules::native_info(self, module, arguments)
        {
            return self.follow(Transfer::Return(info));
        }

        // OTP's own handler would start the code server only to find the module loaded.
        let is_hopeless = match why {
            Link::NoModule => !can_load(),
            _ => !modules::is_exported(module, Atom::known("$handle_undefined_function"), 2),
        };
        let asks = !is_hopeless || handler.term() != atom!(error_handler);
        let name = fun.name().term();
        let transfer = asks.then(|| handle(handler, "undefined_function", name)).flatten();
        match transfer.or_else(|| handle(Atom::known("erlcast_undefined"), "crash", name)) {
            Some(transfer) => self.follow(transfer),
            None => {
                let entry = self.tuple(&[module.term(), name, arguments, Term::NIL]);
                // SAFETY: the entry is made on this heap, of the terms in the registers.
                unsafe { self.raise(atom!(error), atom!(undef), Top::Entry(entry)) };
                self.unwind(None)
            }
        }
    }

    fn error_handler(&self) -> Atom {
        let rare = self.life.rare();
        let hints = rare.iter().flat_map(|rare| &rare.hints);
        let chosen =
            hints.filter(|hint| hint.0 == atom!(error_handler)).find_map(|it| it.1.as_atom());
        chosen.unwrap_or_else(|| Atom::known("error_handler"))
    }

    fn refuse<'a>(&'a self, reason: Term<'a>) -> Option<Code> {
        // SAFETY: each caller makes the reason on this heap, of the terms in the registers.
        unsafe { self.raise(atom!(error), reason, Top::Caller) };
        self.unwind(None)
    }
}

fn can_load() -> bool {
    crate::vm::program::loader().is_some()
}
