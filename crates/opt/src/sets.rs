//! Disjoint sets of values.

use erlcast_ir::analysis::index;
use erlcast_ir::{Body, ValueId};

pub(super) struct Sets {
    parents: Vec<ValueId>,
}

impl Sets {
    /// A set for each value of `body`.
    pub(super) fn new(body: &Body) -> Sets {
        Sets { parents: body.values.iter().map(|(id, _)| id).collect() }
    }

    /// The value that stands for the set of `value`.
    pub(super) fn find(&mut self, mut value: ValueId) -> ValueId {
        while self.parents[index(value)] != value {
            self.parents[index(value)] = self.parents[index(self.parents[index(value)])];
            value = self.parents[index(value)];
        }
        value
    }

    pub(super) fn unite(&mut self, a: ValueId, b: ValueId) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[index(a.max(b))] = a.min(b);
    }
}
