//! The flag `multi_scheduling`, by which a process has the program run on one scheduler for a while.

use std::sync::Mutex;

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::process::Process;
use crate::vm::scheduler;

struct Blocks {
    /// One for each time that a process has blocked, and whether it left the dirty schedulers alone.
    blockers: Vec<(Term<'static>, bool)>,
    /// The number of schedulers that are online when there is no block.
    online: usize,
}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { blockers: Vec::new(), online: 0 });

fn change(change: &dyn Fn(&mut Blocks)) {
    let mut blocks = lock(&BLOCKS);
    if blocks.blockers.is_empty() {
        blocks.online = scheduler::online();
    }
    change(&mut blocks);
    scheduler::set_online(if blocks.blockers.is_empty() { blocks.online } else { 1 });
}

pub(super) fn online() -> usize {
    let blocks = lock(&BLOCKS);
    if blocks.blockers.is_empty() { scheduler::online() } else { blocks.online }
}

pub(super) fn set_online(online: usize) {
    change(&|blocks| blocks.online = online);
}

pub(super) fn switch(p: &Process, how: &str) -> Option<Term<'static>> {
    let blocker = (p.pid(), how.ends_with("_normal"));
    match how {
        "block" | "block_normal" => {
            p.at_exit(|p| change(&|blocks| blocks.blockers.retain(|it| it.0 != p.pid())));
            change(&|blocks| blocks.blockers.push(blocker));
        }
        "unblock" | "unblock_normal" => change(&|blocks| {
            if let Some(at) = blocks.blockers.iter().position(|&it| it == blocker) {
                blocks.blockers.remove(at);
            }
        }),
        _ => return None,
    }
    Some(state())
}

pub(super) fn state() -> Term<'static> {
    let is_normal = lock(&BLOCKS).blockers.iter().map(|it| it.1).min();
    match is_normal {
        Some(false) => atom!(blocked),
        Some(true) => atom!(blocked_normal),
        None if scheduler::online() > 1 => atom!(enabled),
        None => atom!(disabled),
    }
}

pub(super) fn blockers(heap: &Heap, is_normal: bool) -> Term<'_> {
    let mut pids: Vec<Term<'_>> = Vec::new();
    for &(pid, kind) in &lock(&BLOCKS).blockers {
        if kind == is_normal && !pids.contains(&pid) {
            pids.push(pid);
        }
    }
    heap.list(pids)
}
