//! `scheduler_wall_time`. The schedulers always keep their times, and the flag only shows them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::heap::term::Term;
use crate::sys::{clock, lock};
use crate::vm::process::Process;
use crate::vm::scheduler;

struct Measurement {
    /// How often each process has switched it on. It is on while any has.
    users: BTreeMap<usize, usize>,
    started_at: u64,
    /// What the schedulers had worked by then.
    worked_before: Vec<u64>,
}

static MEASUREMENT: Mutex<Measurement> =
    Mutex::new(Measurement { users: BTreeMap::new(), started_at: 0, worked_before: Vec::new() });

/// Counts one more use by `p` or one less, and tells whether it was on.
pub(super) fn switch(p: &Process, is_on: bool) -> bool {
    let mut measurement = lock(&MEASUREMENT);
    let was_on = !measurement.users.is_empty();
    if !was_on {
        (measurement.started_at, measurement.worked_before) =
            (clock::now(), scheduler::work_times());
    }
    let uses = measurement.users.remove(&p.number()).unwrap_or(0);
    let uses = if is_on { uses + 1 } else { uses.saturating_sub(1) };
    if uses > 0 {
        measurement.users.insert(p.number(), uses);
        p.at_exit(|p| {
            lock(&MEASUREMENT).users.remove(&p.number());
        });
    }
    was_on
}

/// `{Id, Active, Total}` for each scheduler, and then for `dirty` ones that never have work.
pub(super) fn times(p: &Process, dirty: usize) -> Term<'_> {
    let measurement = lock(&MEASUREMENT);
    if measurement.users.is_empty() {
        return atom!(undefined);
    }
    let (worked, total) = (scheduler::work_times(), clock::now() - measurement.started_at);
    let since = worked.iter().zip(&measurement.worked_before);
    let active = since.map(|(now, before)| now.saturating_sub(*before).min(total));
    let all = active.chain(std::iter::repeat_n(0, dirty)).zip(1..);
    p.list(all.map(|(active, id)| p.tuple(&[Term::small(id), p.int(active), p.int(total)])))
}
