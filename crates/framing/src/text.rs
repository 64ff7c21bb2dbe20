//! The decisions of frame lowering, as comments on a unit's text.

use std::fmt;

use erlcast_frames::{self as frames, Action, Plan, Slot};
use erlcast_ir::{Annotations, BlockId, Printer};

use crate::{FrameForm, block, point};

impl fmt::Display for FrameForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, body) in self.unit().bodies.iter() {
            write!(f, "{}", Printer::new(body).body(id, &Notes(self.plan(id))))?;
        }
        Ok(())
    }
}

struct Notes<'a>(&'a Plan);

impl Annotations for Notes<'_> {
    fn body(&self) -> Option<String> {
        let Plan { term_slots, raw_slots, polls_at_entry, .. } = *self.0;
        let poll = if polls_at_entry { ", safepoint" } else { "" };
        Some(format!("{term_slots} term slots, {raw_slots} raw slots{poll}"))
    }

    fn block(&self, id: BlockId) -> Option<String> {
        let mut notes = Vec::new();
        if let Some(handler) = self.0.handlers.get(&block(id)) {
            notes.push(format!("handler {}", handler.resume));
            notes.extend(handler.actions.iter().map(action));
        }
        if let Some(safepoint) = self.0.safepoints.get(&block(id)) {
            notes.push("safepoint".to_owned());
            notes.extend(safepoint.suspend.iter().map(action));
            notes.push(call(&safepoint.call));
            notes.extend(safepoint.restore.iter().map(action));
        }
        if self.0.polling_returns.contains(&block(id)) {
            notes.push("safepoint at the return".to_owned());
        }
        joined(notes)
    }

    fn inst(&self, id: BlockId, index: usize) -> Option<String> {
        let before = self.0.before.get(&point(id, index)).into_iter().flatten().map(action);
        joined(before.chain(self.0.calls.get(&point(id, index)).map(call)).collect())
    }

    fn edge(&self, id: BlockId, successor: usize) -> Option<String> {
        joined(self.0.edges.get(&(block(id), successor as u32))?.iter().map(action).collect())
    }
}

fn joined(notes: Vec<String>) -> Option<String> {
    (!notes.is_empty()).then(|| notes.join(", "))
}

fn action(action: &Action) -> String {
    let slot = |slot| match slot {
        Slot::Term(index) => format!("t{index}"),
        Slot::Raw(index) => format!("r{index}"),
    };
    match *action {
        Action::Push => "push".to_owned(),
        Action::Save(value, to) => format!("{} = %{}", slot(to), value.0),
        Action::Reload(value, from) => format!("%{} = {}", value.0, slot(from)),
    }
}

fn call(call: &frames::Call) -> String {
    let roots: Vec<_> = call.roots.iter().map(|slot| format!("t{slot}")).collect();
    let handler = if call.handler == 0 { String::new() } else { format!(" or {}", call.handler) };
    format!("resume {}{handler} with [{}]", call.resume, roots.join(" "))
}
