//! A process's turn on a scheduler, and its end.

use erlcast_abi::program::FAULT_STATUS;

use super::{Process, Registers, Signal, Stop, Target};
use crate::heap::term::Term;
use crate::heap::{Collection, Fragment};
use crate::host;
use crate::sys::exit;
use crate::vm::registry;
use crate::vm::report;

impl Process {
    /// Runs it for a time slice if it can run, and gives the reductions that it spent.
    #[inline]
    pub(crate) fn take_turn(&mut self, registers: &mut Registers) -> usize {
        if self.life.is_exiting() || !self.life.is_runnable() {
            self.collect_if_wanted();
            return 0;
        }
        let (stop, spent) = self.run(registers);
        self.life.reductions.set(self.life.reductions.get() + spent as u64);
        match stop {
            Stop::Yield | Stop::Wait if self.life.rare().is_some() => self.enforce_heap_limit(),
            Stop::Yield | Stop::Wait | Stop::Exited => {}
            Stop::Returned => self.finish(None),
            Stop::Raised => self.finish(Some(self.uncaught())),
            Stop::ResourceLimit => self.finish(Some(Fragment::new(atom!(resource_limit)))),
            Stop::Panicked if host::is_hosted() => self.finish(Some(Fragment::new(atom!(panic)))),
            Stop::Panicked => exit::after_output(FAULT_STATUS),
        }
        spent
    }

    /// Ends it with `reason`, whatever its handlers.
    pub(crate) fn exit(&self, reason: Fragment) {
        self.life.begin_exit(Some(reason));
        self.abort(Stop::Exited);
    }

    pub(crate) fn kill(&self) {
        self.exit(Fragment::new(atom!(killed)));
    }

    /// Has `hook` run when it exits, before any other process can learn of that. A hook that is
    /// added twice may run only once.
    pub(crate) fn at_exit(&self, hook: fn(&Process)) {
        let hooks = &mut self.life.rare_mut().exit_hooks;
        if !hooks.iter().any(|&other| std::ptr::fn_addr_eq(other, hook)) {
            hooks.push(hook);
        }
    }

    /// Ends it of its own accord. Whoever tied itself to it while it ran learns the true reason.
    #[inline]
    fn finish(&self, reason: Option<Fragment>) {
        self.handle_signals();
        self.life.begin_exit(reason);
    }

    /// The exit reason for the exception that it did not catch. Errors are reported.
    fn uncaught(&self) -> Fragment {
        let exception = self.exception();
        let reason = match exception.class.atom_name() {
            Some("exit") => return Fragment::new(exception.reason),
            Some("throw") => self.tuple(&[atom!(nocatch), exception.reason]),
            _ => exception.reason,
        };
        let reason = self.tuple(&[reason, exception.stacktrace]);
        report::error(self, "Error in process ~p with exit value:~n~p~n", &[self.pid, reason]);
        Fragment::new(reason)
    }

    fn enforce_heap_limit(&mut self) {
        let Some((limit, check)) = self.life.rare().map(|it| (it.heap_limit, it.heap_check)) else {
            return;
        };
        let size = |process: &Process| {
            let binaries = if limit.counts_binaries { process.heap.shared_words() } else { 0 };
            process.heap.used_words() + process.stack_words().0 + binaries
        };
        if limit.size == 0 || size(self) <= limit.size.max(check) {
            return;
        }
        self.heap.request(Collection::Major);
        self.collect();
        let live = size(self);
        // However close to its limit it stays, a collection is paid for by growth.
        self.life.rare_mut().heap_check = live + live / 4;
        if live > limit.size && limit.logs {
            let format = "     Process:          ~p~n     \
                Context:          maximum heap size reached~n     Max Heap Size:    ~p~n     \
                Total Heap Size:  ~p~n     Kill:             ~p~n";
            let facts = [self.pid, self.int(limit.size), self.int(live), Term::bool(limit.kills)];
            report::error(self, format, &facts);
        }
        if live > limit.size && limit.kills {
            self.kill();
        }
    }

    /// The first step of an exit: frees what others may want as soon as they learn of it.
    #[inline]
    pub(crate) fn give_up_possessions(&self) {
        if let Some(name) = self.life.name.get().as_atom() {
            registry::remove(name);
        }
        if self.life.rare().is_some() {
            let hooks = std::mem::take(&mut self.life.rare_mut().exit_hooks);
            hooks.into_iter().for_each(|hook| hook(self));
        }
    }

    /// The last step, when it has left the table with the `unseen` signals in its inbox.
    #[inline]
    pub(crate) fn announce_exit(&self, unseen: Vec<Signal>) {
        for (id, watch) in self.watches.borrow().iter() {
            if let Some(Target::Other(target)) = watch.target {
                Signal::Demonitor(id).send(target.term());
            }
        }
        let reason = self.life.reason.take();
        let reason = reason.as_deref().map_or(atom!(normal), Fragment::term);
        self.ties.borrow().announce_exit(self.address(), reason);
        let late = self.life.take_rare().map_or(Vec::new(), |rare| rare.late);
        late.into_iter().chain(unseen).for_each(|signal| signal.bounce(self.address()));
        if self.pid == registry::ROOT {
            // Nothing would end the program any more.
            exit::with_fault("the process `init` has exited");
        }
    }
}
