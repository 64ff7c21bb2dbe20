//! Slot sharing.
//!
//! Afterwards each value that is ever saved has one slot of its class, and no save overwrites a
//! value that is still wanted from there.
//!
//! ```text
//! save n; a = call n            n: term slot 0
//! reload n; m = sub n
//! save a; b = call m            a: term slot 0
//! ```
//!
//! Slots are only written before a call, at a safepoint and on the edges into a join. The values
//! in slots just after such a place form a *crowd*, and two values can share a slot unless some
//! crowd has both. That is finer than overlapping lifetimes: above, `a` and `n` are live together,
//! but never in slots together. In the order of their definitions, values take the lowest slot
//! that is free in all their crowds.

use std::ops::Range;

use crate::{Class, Flow, Liveness, Set, Slot, Spills, Value};

/// The layout of a frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slots {
    /// The number of term slots.
    pub term_slots: u32,
    /// The number of raw slots.
    pub raw_slots: u32,
    of_value: Vec<Option<Slot>>,
}

impl Slots {
    /// The slot of `value`, if it is ever saved.
    pub fn of(&self, value: Value) -> Option<Slot> {
        self.of_value[value.0 as usize]
    }
}

/// Gives each saved value its slot.
pub fn share_slots(flow: &Flow, liveness: &Liveness, spills: &Spills) -> Slots {
    let mut crowds = Vec::new();
    for &block in &flow.order {
        crowds.extend(spills.saved_at_start.get(&block));
        if spills.safepoints.contains_key(&block) {
            crowds.push(liveness.live_at_start(block));
        }
        // A call that saves nothing overwrites nothing.
        let saves = |point| spills.before.get(&point).is_some_and(|moves| !moves.saves.is_empty());
        let calls = flow.steps(block).filter(|&(point, step)| step.calls && saves(point));
        crowds.extend(calls.map(|(point, _)| liveness.across(point)));
    }
    let memberships = memberships(&crowds, flow.classes.len());

    let mut terms = Bank::new(crowds.len());
    let mut raws = Bank::new(crowds.len());
    let mut of_value = vec![None; flow.classes.len()];
    for &block in &flow.order {
        let node = flow.node(block);
        let results = node.steps.iter().filter_map(|step| step.def);
        for index in node.params.iter().copied().chain(results).map(|value| value.0 as usize) {
            let crowds = &memberships[index];
            of_value[index] = match flow.classes[index] {
                _ if crowds.is_empty() => None,
                Class::Term => Some(Slot::Term(terms.take(crowds, 1))),
                Class::Raw { words } => Some(Slot::Raw(raws.take(crowds, words))),
                Class::Constant => None,
            };
        }
    }
    Slots { term_slots: terms.size, raw_slots: raws.size, of_value }
}

/// For each value, the runs of crowds that have it.
fn memberships(crowds: &[&Set], value_count: usize) -> Vec<Vec<Range<usize>>> {
    let mut runs = vec![Vec::<Range<usize>>::new(); value_count];
    let mut previous = &Set::default();
    for (index, &crowd) in crowds.iter().enumerate() {
        for left in previous.difference(crowd).iter() {
            if let Some(run) = runs[left.0 as usize].last_mut() {
                run.end = index;
            }
        }
        for joined in crowd.difference(previous).iter() {
            runs[joined.0 as usize].push(index..crowds.len());
        }
        previous = crowd;
    }
    runs
}

/// The slots of one class.
struct Bank {
    /// For each crowd, a bit for each slot that one of its values has.
    taken: Vec<Vec<u64>>,
    size: u32,
}

impl Bank {
    fn new(crowds: usize) -> Bank {
        Bank { taken: vec![Vec::new(); crowds], size: 0 }
    }

    /// Takes the lowest `width` adjacent slots that are free in all of `crowds`.
    fn take(&mut self, crowds: &[Range<usize>], width: u32) -> u32 {
        let first = self.first_gap(crowds, width);
        for slot in first..first + width {
            let word = slot as usize / 64;
            for run in crowds {
                for taken in &mut self.taken[run.clone()] {
                    if taken.len() <= word {
                        taken.resize(word + 1, 0);
                    }
                    taken[word] |= 1 << (slot % 64);
                }
            }
        }
        self.size = self.size.max(first + width);
        first
    }

    fn first_gap(&self, crowds: &[Range<usize>], width: u32) -> u32 {
        let (mut first, mut end) = (0, 0);
        while end - first < width {
            // `end` is at the start of a word.
            let taken = self.taken_in(crowds, end as usize / 64);
            if taken == u64::MAX {
                end += 64;
                first = end;
                continue;
            }
            for bit in 0..64 {
                end += 1;
                if taken & (1 << bit) != 0 {
                    first = end;
                } else if end - first == width {
                    break;
                }
            }
        }
        first
    }

    /// The slots of one word that are taken in any of `crowds`.
    fn taken_in(&self, crowds: &[Range<usize>], word: usize) -> u64 {
        let mut all = 0;
        for taken in crowds.iter().flat_map(|run| &self.taken[run.clone()]) {
            all |= taken.get(word).unwrap_or(&0);
            if all == u64::MAX {
                break;
            }
        }
        all
    }
}
