//! A process's turn on a scheduler, and its end.

use std::sync::atomic::{AtomicBool, Ordering};

use erlcast_abi::program::FAULT_STATUS;

use super::{Process, Registers, Signal, Stop, Target};
use crate::heap::Fragment;
use crate::heap::term::Node;
use crate::sys::exit;
use crate::vm::registry;
use crate::vm::report;
use crate::vm::scheduler::timers;
use crate::vm::tracing::{self, events, sequence};

static SURVIVES_PANICS: AtomicBool = AtomicBool::new(false);

/// From now on a panic in a native ends only its process, as it must in a library.
pub(crate) fn survive_panics() {
    SURVIVES_PANICS.store(true, Ordering::Relaxed);
}

impl Process {
    /// Runs it for a time slice if it can run, and gives the reductions that it spent.
    #[inline]
    pub(crate) fn take_turn(&mut self, registers: &mut Registers) -> usize {
        if self.life.is_exiting() || !self.life.is_runnable() {
            self.collect_if_wanted();
            return 0;
        }
        let (stop, spent) =
            if tracing::is_on() { events::run(self, registers) } else { self.run(registers) };
        self.life.reductions.set(self.life.reductions.get() + spent as u64);
        match stop {
            Stop::Yield | Stop::Wait if self.life.rare().is_some() => {
                self.collect_for_work(spent);
                self.enforce_heap_limit();
            }
            Stop::Yield | Stop::Wait | Stop::Exited => {}
            Stop::Returned => self.finish(None),
            Stop::Raised => self.finish(Some(self.uncaught())),
            Stop::ResourceLimit => self.finish(Some(Fragment::new(atom!(resource_limit)))),
            Stop::Panicked if SURVIVES_PANICS.load(Ordering::Relaxed) => {
                self.finish(Some(Fragment::new(atom!(panic))))
            }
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

    /// Why it exits, for a hook.
    pub(crate) fn exit_reason(&self) -> Fragment {
        let reason = self.life.reason.take();
        let copy = Fragment::new(reason.as_deref().map_or(atom!(normal), Fragment::term));
        self.life.reason.set(reason);
        copy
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
        if let Some(node) = Node::named() {
            let format = "Error in process ~p on node ~p with exit value:~n~p~n";
            report::error(self, format, &[self.pid, node.name.term(), reason]);
        } else {
            report::error(self, "Error in process ~p with exit value:~n~p~n", &[self.pid, reason]);
        }
        Fragment::new(reason)
    }

    /// The first step of an exit: frees what others may want as soon as they learn of it.
    #[inline]
    pub(crate) fn give_up_possessions(&self) {
        if tracing::is_on() {
            events::exiting(self);
        }
        if let Some(name) = self.life.name.get().as_atom() {
            registry::remove(name);
        }
        if self.life.timer_shards.get() != 0 {
            timers::cancel_all_for(self);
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
        if !(tracing::is_on() && sequence::exit_locally(self, reason)) {
            self.links.borrow().announce_exit_to_links(self.address(), reason);
        }
        self.links.borrow().announce_exit_to_watchers(reason);
        let mut late = Vec::new();
        if self.life.rare().is_some() {
            // Its token must last until then.
            let remote = self.life.rare_mut().remote.take();
            if let Some(remote) = remote {
                self.announce_exit_abroad(*remote, reason);
            }
            late = self.life.take_rare().map_or(late, |rare| rare.late);
        }
        late.into_iter().chain(unseen).for_each(|signal| signal.bounce(self.address()));
        if self.pid == registry::ROOT {
            // Nothing would end the program any more.
            exit::with_fault("the process `init` has exited");
        }
    }
}
