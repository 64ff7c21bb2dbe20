//! Handler indices.
//!
//! Afterwards each block that a failing call leads to has its own index, from 1 with no gap.
//! A block that only branches lead to has none.
//!
//! ```text
//! b0: invoke call, b1, b3       b3 has index 1
//! b1: invoke add, b2, b4        b4 has none
//! ```

use std::collections::{BTreeMap, BTreeSet};

use crate::{Block, Flow};

/// Gives each block that the unwinder can resume its index.
pub fn number_handlers(flow: &Flow) -> BTreeMap<Block, u32> {
    let handlers: BTreeSet<_> =
        flow.order.iter().filter_map(|&block| flow.node(block).handler).collect();
    handlers.into_iter().zip(1..).collect()
}
