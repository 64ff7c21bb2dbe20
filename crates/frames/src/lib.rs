//! Frame lowering for any SSA graph.
