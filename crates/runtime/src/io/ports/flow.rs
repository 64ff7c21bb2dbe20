//! Holding back those who send to a port faster than it writes.
//!
//! `port_command/2` waits before it sends. `Port ! {Owner, {command, Data}}` cannot, since `!` is a
//! leaf: the message goes, and its sender is suspended afterwards. That also happens when the
//! port's process falls behind with its messages.

use super::{Driver, Port, Waiter};
use crate::heap::term::Term;
use crate::vm::process::{Process, Signal};
use crate::vm::registry;
use crate::vm::tracing::monitor;

/// The sizes of a queue at which a port becomes busy, and stops being so.
#[derive(Clone, Copy)]
pub(crate) struct BusyLimits {
    pub(crate) high: usize,
    pub(crate) low: usize,
}

impl BusyLimits {
    pub(crate) const NONE: BusyLimits = BusyLimits { high: usize::MAX, low: usize::MAX };
}

impl Default for BusyLimits {
    fn default() -> BusyLimits {
        BusyLimits { high: 8192, low: 4096 }
    }
}

#[derive(Default)]
pub(crate) struct Flow {
    /// For the driver's queue.
    pub(crate) queue_limits: BusyLimits,
    /// For the commands in the mailbox of the port's process.
    pub(crate) mailbox_limits: BusyLimits,
    is_queue_busy: bool,
    /// The bytes of the commands that were sent since that mailbox was last empty.
    unserved: usize,
    waiters: Vec<Waiter>,
    suspended: Vec<Term<'static>>,
}

impl Flow {
    pub(crate) fn is_busy(&self) -> bool {
        self.is_queue_busy || self.unserved >= self.mailbox_limits.high
    }

    /// Gives the reference that `p` gets an answer to when the port is not busy.
    pub(crate) fn wait<'a>(&mut self, p: &'a Process) -> Term<'a> {
        let (waiter, reference) = Waiter::new(p);
        self.waiters.push(waiter);
        reference
    }

    /// The port's process has served all its messages.
    pub(crate) fn catch_up(&mut self) {
        self.unserved = 0;
    }
}

/// Whether `to` is a port, or the name of one, that would hold back the sender of `message`.
pub(crate) fn would_suspend(to: Term<'_>, message: Term<'_>) -> bool {
    if command_data(message).is_none() {
        return false;
    }
    let to = to.as_atom().and_then(registry::whereis).unwrap_or(to);
    super::with(to, |port, _| port.flow.is_busy()) == Some(true)
}

/// Accounts for a `message` that `p` is about to send to `port`.
pub(crate) fn before_sending(p: &Process, port: Term<'_>, message: Term<'_>) {
    let Some(data) = command_data(message) else { return };
    let size = data.iodata_runs(|_| ()).unwrap_or(0);
    super::with(port, |port, _| {
        let (suspender, flow) = (port.address(), &mut port.flow);
        if flow.is_busy() {
            p.change_suspension(suspender, |_| 1);
            flow.suspended.push(p.pid());
            monitor::notice_busy(p, suspender.term(), false);
        }
        // An empty command takes room too.
        flow.unserved = flow.unserved.saturating_add(size.max(1));
    });
}

fn command_data(message: Term<'_>) -> Option<Term<'_>> {
    let [_, request] = message.as_array()?;
    let [tag, data] = request.as_array()?;
    (tag == atom!(command)).then_some(data)
}

/// Follows any work on a port, and lets the senders go on if they may.
#[inline]
pub(super) fn update(port: &mut Port, driver: &dyn Driver) {
    let (queued, is_open) = (driver.queued(), port.is_open());
    let flow = &mut port.flow;
    let BusyLimits { high, low } = flow.queue_limits;
    flow.is_queue_busy = queued >= if flow.is_queue_busy { low } else { high };
    let is_awaited = !flow.waiters.is_empty() || !flow.suspended.is_empty();
    if is_awaited && !(is_open && flow.is_busy()) {
        release(port);
    }
}

fn release(port: &mut Port) {
    for waiter in std::mem::take(&mut port.flow.waiters) {
        waiter.finish(port, Ok(()));
    }
    let suspender = port.address();
    for sender in std::mem::take(&mut port.flow.suspended) {
        let resume = move |process: Option<&Process>| {
            if let Some(process) = process {
                process.change_suspension(suspender, |_| 0);
            }
        };
        Signal::Visit(Box::new(resume)).send(sender);
    }
}
