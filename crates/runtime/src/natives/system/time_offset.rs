//! Monitors of the time offset. While there are any, a timer looks for a change.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::heap::term::{Reference, Term};
use crate::sys::{clock, lock};
use crate::vm::process::{Process, Signal, Target};
use crate::vm::scheduler::timers::{self, Action, Key};

struct Monitors {
    /// The offset that each knows of. One that has ended is dropped at the next look.
    known: BTreeMap<Reference, i64>,
    has_timer: bool,
}

static MONITORS: Mutex<Monitors> =
    Mutex::new(Monitors { known: BTreeMap::new(), has_timer: false });

pub(crate) fn watch(monitor: Reference) {
    let mut monitors = lock(&MONITORS);
    monitors.known.insert(monitor, clock::offset());
    if !std::mem::replace(&mut monitors.has_timer, true) {
        set_timer();
    }
}

fn set_timer() {
    let key = Key { deadline: clock::now() + clock::COMPARISON_INTERVAL, id: 0, owner: usize::MAX };
    timers::set(key, Action::Call(look), None);
}

fn look() {
    let mut monitors = lock(&MONITORS);
    let (all, offset): (Vec<_>, _) = (monitors.known.keys().copied().collect(), clock::offset());
    monitors.has_timer = !all.is_empty();
    if monitors.has_timer {
        set_timer();
    }
    drop(monitors);
    for monitor in all {
        let visit = move |owner: Option<&Process>| inform(owner, monitor, offset);
        Signal::Visit(Box::new(visit)).send(Term::pid(monitor.owner));
    }
}

fn inform(owner: Option<&Process>, monitor: Reference, offset: i64) {
    let Some((owner, tag)) = owner.and_then(|owner| Some((owner, tag(owner, monitor)?))) else {
        lock(&MONITORS).known.remove(&monitor);
        return;
    };
    if lock(&MONITORS).known.insert(monitor, offset) == Some(offset) {
        return;
    }
    let (monitor, offset) = (owner.reference(monitor), owner.int(offset));
    owner.deliver(owner.tuple(&[tag, monitor, atom!(time_offset), atom!(clock_service), offset]));
}

/// What the messages of a monitor start with, unless it has ended.
fn tag(owner: &Process, monitor: Reference) -> Option<Term<'_>> {
    let mut watches = owner.watches.borrow_mut();
    let watch = watches.get_mut(monitor.id)?;
    let Some(Target::TimeOffset) = watch.target else { return None };
    let own = watch.down_fields.as_ref().and_then(|down_fields| down_fields.tag.as_ref());
    Some(own.map_or(atom!("CHANGE"), |tag| owner.copy_fragment(tag)))
}
