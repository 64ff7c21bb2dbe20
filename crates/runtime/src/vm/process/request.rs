//! Natives that wait for an answer: from a process that is running elsewhere, or from a thread
//! that may block.

use super::{Need, Process, Signal, Transfer};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::vm::native::{Error, Name};
use crate::vm::scheduler::{errand, pool, table};

/// A process that waits in a native until it gets one reply.
pub(crate) struct Caller {
    pid: Term<'static>,
    name: &'static Name,
}

pub(crate) struct Reply {
    name: &'static Name,
    result: Result<Fragment, Error<'static>>,
    /// Whether the term in `result` is the reason of an error.
    is_reason: bool,
}

/// A call of a native, as a trace shows it if it fails.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a, 'b>(pub(crate) &'static Name, pub(crate) &'b [Term<'a>]);

impl Caller {
    /// Makes the native return or fail, from any thread.
    pub(crate) fn reply(self, result: Result<Fragment, Error<'static>>) {
        Signal::Reply(Box::new(Reply { name: self.name, result, is_reason: false })).send(self.pid);
    }

    /// Makes the native fail with a reason that needs a heap.
    pub(crate) fn raise(self, reason: Fragment) {
        let reply = Reply { name: self.name, result: Ok(reason), is_reason: true };
        Signal::Reply(Box::new(reply)).send(self.pid);
    }

    pub(super) fn resume(process: &Process, reply: Box<Reply>) {
        process.life.reply.set(Some(reply));
        process.life.need.set(Need::Nothing);
    }
}

impl Process {
    /// Ends a native so that its result is what the [`Caller`] is given.
    pub(crate) fn await_reply<'a>(&'a self, call: Call<'a, '_>) -> (Caller, Transfer<'a>) {
        let step = step!("erlcast":"reply"/1 => take_reply);
        let then = self.continue_with(step, &[self.tuple(call.1)]);
        (Caller { pid: self.pid, name: call.0 }, self.wait(Need::Reply, then))
    }

    /// Ends a native with the result of `job`, which runs off the schedulers.
    pub(crate) fn run_blocking<'a>(
        &'a self,
        call: Call<'a, '_>,
        job: impl FnOnce() -> Result<Fragment, Error<'static>> + Send + 'static,
    ) -> Transfer<'a> {
        let (caller, transfer) = self.await_reply(call);
        pool::run(move || caller.reply(job()));
        transfer
    }

    /// The same for a job that seldom blocks for long, and so may run as an [`errand`].
    pub(crate) fn run_errand<'a>(
        &'a self,
        call: Call<'a, '_>,
        job: impl FnOnce() -> Result<Fragment, Error<'static>> + Send + 'static,
    ) -> Transfer<'a> {
        let (caller, transfer) = self.await_reply(call);
        errand::run(Box::new(move || caller.reply(job())));
        transfer
    }

    /// Ends a native with what `visit` makes of the process `number`, once that has handled every
    /// signal sent to it so far. It gets no process if that is dead, and builds its result in the
    /// heap that it is given.
    #[inline]
    pub(crate) fn visit<'a, V>(
        &'a self,
        number: usize,
        call: Call<'a, '_>,
        visit: V,
    ) -> Result<Transfer<'a>, Error<'a>>
    where
        V: for<'h> FnOnce(Option<&Process>, &'h Heap) -> Result<Term<'h>, Error<'static>>,
        V: Send + 'static,
    {
        if number == self.number() {
            self.handle_signals();
            return visit(Some(self), self).map(Transfer::Return);
        }
        if let Some(mut held) = table::try_hold(number)
            && !held.process().life.is_exiting()
        {
            let result = visit(Some(held.process()), self);
            held.process().collect_if_wanted();
            return result.map(Transfer::Return);
        }
        if !table::contains(number) {
            return visit(None, self).map(Transfer::Return);
        }
        let (caller, transfer) = self.await_reply(call);
        let visit = move |process: Option<&Process>| {
            caller.reply(visit(process, &Heap::default()).map(Fragment::new));
        };
        Signal::Visit(Box::new(visit)).send(Term::pid(number));
        Ok(transfer)
    }
}

fn take_reply<'a>(p: &'a Process, arguments: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    let Reply { name, result, is_reason } =
        *p.life.reply.take().expect("only a reply ends the wait");
    let error = match result {
        Ok(reason) if is_reason => Error::Reason(p.adopt(reason)),
        Ok(value) => return Ok(Transfer::Return(p.adopt(value))),
        Err(error) => error,
    };
    Err(p.fail_as(name, arguments.as_tuple().unwrap_or_default(), error))
}
