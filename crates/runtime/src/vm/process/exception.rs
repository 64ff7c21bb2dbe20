//! Raising an exception, and finding its handler.

use erlcast_abi::code::Raise;

use super::run::Next;
use super::{Process, Stop, Top};
use crate::heap::Root;
use crate::heap::statics::Code;
use crate::heap::term::Term;
use crate::vm::code::Site;
use crate::vm::native::{Error, Name};

/// An exception, as Erlang code sees it.
pub(crate) struct Exception<'a> {
    pub(crate) class: Term<'a>,
    pub(crate) reason: Term<'a>,
    pub(crate) stacktrace: Term<'a>,
}

impl Process {
    /// An exception for a native to fail with.
    pub(crate) fn fail<'a>(&'a self, class: Term<'a>, reason: Term<'a>, top: Top<'a>) -> Error<'a> {
        Error::Exception(self.tuple(&[class, reason, top.encode(self)]))
    }

    /// Sets the pending exception.
    ///
    /// # Safety
    /// The terms are its own: see [`Root::new`].
    #[inline]
    pub(crate) unsafe fn raise<'a>(&'a self, class: Term<'a>, reason: Term<'a>, top: Top<'a>) {
        // SAFETY: as the caller promises.
        unsafe { self.set_exception([class, reason, top.encode(self)]) }
    }

    /// # Safety
    /// The terms are its own, or no handler will read them.
    #[inline]
    unsafe fn set_exception(&self, parts: [Term<'_>; 3]) {
        self.is_unwinding.set(false);
        for (root, part) in [&self.class, &self.reason, &self.trace].into_iter().zip(parts) {
            // SAFETY: a collection traces them only for a handler, and otherwise clears them.
            unsafe { root.set(self, part) };
        }
    }

    /// Lets go of the last exception, unless its handler has yet to read it. A handler does that
    /// before any safepoint, except that it may be a loop head.
    pub(super) fn forget_caught_exception(&self) {
        if !(self.is_unwinding.get() && matches!(self.next.get(), Next::Return(0))) {
            [&self.class, &self.reason, &self.trace].into_iter().for_each(Root::clear);
        }
    }

    /// The last exception that it raised.
    pub(crate) fn exception(&self) -> Exception<'_> {
        let stacktrace = self.stacktrace(self.trace.get(self));
        Exception { class: self.class.get(self), reason: self.reason.get(self), stacktrace }
    }

    /// Makes a native's error the pending exception.
    ///
    /// # Safety
    /// The terms are its own, or no handler will read them.
    #[cold]
    pub(crate) unsafe fn record_failure<'a>(
        &'a self,
        name: &'static Name,
        arguments: &[Term<'a>],
        error: Error<'a>,
    ) {
        if let Some(parts) = self.exception_for(name, arguments, error) {
            // SAFETY: as the caller promises.
            unsafe { self.set_exception(parts) };
        }
    }

    /// The error as one of a call of `name` on `arguments`, whichever native fails with it.
    #[cold]
    pub(crate) fn fail_as<'a>(
        &'a self,
        name: &'static Name,
        arguments: &[Term<'a>],
        error: Error<'a>,
    ) -> Error<'a> {
        let parts = self.exception_for(name, arguments, error);
        parts.map_or(error, |parts| Error::Exception(self.tuple(&parts)))
    }

    /// The class, the reason and the start of the trace.
    fn exception_for<'a>(
        &'a self,
        name: &'static Name,
        arguments: &[Term<'a>],
        error: Error<'a>,
    ) -> Option<[Term<'a>; 3]> {
        let (reason, cause) = match error {
            Error::Badarg => (atom!(badarg), None),
            Error::Badarith => (atom!(badarith), None),
            Error::SystemLimit => (atom!(system_limit), None),
            Error::Reason(reason) => (reason, None),
            Error::Cause(cause) => (atom!(badarg), Some(cause)),
            Error::Exception(parts) => return parts.as_array(),
            Error::Recorded => return None,
        };
        let top = match name.module {
            erlcast_abi::natives::INTERNAL => Top::Caller,
            _ => Top::Native { name, arguments: self.list(arguments.iter().copied()), cause },
        };
        Some([atom!(error), reason, top.encode(self)])
    }

    /// Makes the pending exception of this kind.
    ///
    /// # Safety
    /// Its `count` operands are in the registers.
    #[inline]
    pub(super) unsafe fn record_raise(&self, kind: Raise, count: usize) {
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
        // SAFETY: the registers hold its own terms.
        unsafe { self.raise(class, reason, top) };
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
