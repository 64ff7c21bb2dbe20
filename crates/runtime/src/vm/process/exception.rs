//! Raising an exception, and finding its handler.

use erlcast_abi::code::Raise;

use super::run::Next;
use super::{Process, Stop, Top};
use crate::heap::term::Term;
use crate::vm::code::{Code, Site};
use crate::vm::native::{Error, Name};

/// An exception, as Erlang code sees it.
pub(crate) struct Exception<'a> {
    pub(crate) class: Term<'a>,
    pub(crate) reason: Term<'a>,
    pub(crate) stacktrace: Term<'a>,
}

impl Process {
    /// Sets the pending exception, for a native to fail with.
    pub(crate) fn raise<'a>(
        &'a self,
        class: Term<'a>,
        reason: Term<'a>,
        top: Top<'a>,
    ) -> Error<'a> {
        self.class.set(class);
        self.reason.set(reason);
        self.trace.set(top.encode(self));
        Error::Recorded
    }

    /// The last exception that it raised.
    pub(crate) fn exception(&self) -> Exception<'_> {
        let stacktrace = self.stacktrace(self.trace.get(self));
        Exception { class: self.class.get(self), reason: self.reason.get(self), stacktrace }
    }

    /// Makes a native's error the pending exception.
    #[cold]
    pub(crate) fn record_failure<'a>(
        &'a self,
        name: &'static Name,
        arguments: &[Term<'a>],
        error: Error<'a>,
    ) {
        let (reason, cause) = match error {
            Error::Badarg => (atom!(badarg), None),
            Error::Badarith => (atom!(badarith), None),
            Error::SystemLimit => (atom!(system_limit), None),
            Error::Reason(reason) => (reason, None),
            Error::Cause(cause) => (atom!(badarg), Some(cause)),
            Error::Recorded => return,
        };
        let top = match name.module {
            erlcast_abi::natives::INTERNAL => Top::Caller,
            _ => Top::Native { name, arguments: self.list(arguments.iter().copied()), cause },
        };
        let _ = self.raise(atom!(error), reason, top);
    }

    /// Makes the pending exception that `site` stands for.
    ///
    /// # Safety
    /// The site's operands are in the registers.
    #[inline]
    pub(super) unsafe fn record_raise(&self, site: Site) {
        let (kind, count) = site.raise();
        // SAFETY: as the caller promises.
        let operands = unsafe { self.registers(count) };
        let (class, reason, top) = match kind {
            Raise::Pending => return,
            Raise::Error => (atom!(error), operands[0], Top::of_error(&operands[1..])),
            Raise::Exit => (atom!(exit), operands[0], Top::Caller),
            Raise::Throw => (atom!(throw), operands[0], Top::Caller),
            Raise::Tagged => (atom!(error), self.tuple(operands), Top::Caller),
            Raise::Badarith => (atom!(error), atom!(badarith), Top::Caller),
            Raise::FunctionClause => {
                let arguments = Some(self.list(operands.iter().copied()));
                (atom!(error), atom!(function_clause), Top::Detailed { arguments, info: None })
            }
            Raise::Again => (operands[0], operands[1], Top::Whole(operands[2])),
        };
        let _ = self.raise(class, reason, top);
    }

    /// Pops frames down to the handler of the pending exception, and gives its code. `site` is
    /// where it was raised, if that function has no frame in a call.
    pub(crate) fn unwind(&self, site: Option<Site>) -> Option<Code> {
        if self.is_aborted() {
            return None;
        }
        self.capture_trace(site, true);
        let mut handlers = self.frames().filter_map(|frame| Some((frame, frame.handler()?)));
        let (frame, handler) = handlers.next().expect("the bottom frame has a handler");
        self.pop_to(frame);
        self.resume.set(handler as usize);
        self.notice_heap();
        Some(frame.descriptor().code())
    }

    /// Whether it must skip every handler. If so, no register is live any more.
    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        let aborted = !matches!(self.stop.get(), None | Some(Stop::Yield | Stop::Wait));
        if aborted {
            self.next.set(Next::Return(0));
        }
        aborted
    }
}
