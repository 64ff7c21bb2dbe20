//! The name and the creation of this node.
//!
//! Its own pids, ports and references hold neither, so they all change with it and stay equal to
//! themselves.

use std::sync::atomic::{AtomicPtr, Ordering};

use super::Term;
use crate::heap::atom::Atom;

/// One run of a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) name: Atom,
    /// Tells apart the runs of a node that had the same name.
    pub(crate) creation: u32,
}

/// Null while it has no name.
static THIS: AtomicPtr<Node> = AtomicPtr::new(std::ptr::null_mut());

impl Node {
    #[inline]
    pub(crate) fn this() -> Node {
        Node::named().unwrap_or_else(Node::nameless)
    }

    /// This node, if it has been given a name.
    #[inline]
    pub(crate) fn named() -> Option<Node> {
        // SAFETY: what `set_this` stores is never freed or changed.
        unsafe { THIS.load(Ordering::Acquire).as_ref() }.copied()
    }

    /// A node that is not alive.
    #[inline]
    pub(crate) fn nameless() -> Node {
        Node { name: atom!("nonode@nohost").as_atom().expect("it is an atom"), creation: 0 }
    }

    /// Like the name in it, the record is kept for good, since another thread may be reading it.
    pub(crate) fn set_this(node: Option<Node>) {
        let record = node.map_or(std::ptr::null_mut(), |node| Box::into_raw(Box::new(node)));
        THIS.store(record, Ordering::Release);
    }
}

impl Term<'static> {
    /// The name of this node.
    #[inline]
    pub(crate) fn this_node() -> Term<'static> {
        Node::this().name.term()
    }
}
