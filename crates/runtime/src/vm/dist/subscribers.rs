//! The processes that have called `net_kernel:monitor_nodes`.

use std::sync::Mutex;

use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::vm::process::{Address, Process, send_message};

/// What a subscriber wants to hear of, and in which form.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Options {
    form: Form,
    /// Given only if the messages are to have it.
    node_type: Option<NodeType>,
    has_reason: bool,
    has_id: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Form {
    /// `{nodeup, Node}`.
    #[default]
    Pair,
    List,
    Map,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NodeType {
    Visible,
    Hidden,
    All,
}

impl Options {
    /// From the map that `net_kernel` makes of them.
    pub(crate) fn parse(map: Term<'_>) -> Option<Options> {
        let mut options = Options { form: Form::Map, ..Options::default() };
        for (key, value) in map.as_map()?.iter() {
            match (key.atom_name()?, value.atom_name()?) {
                ("list", "true") => options.form = Form::List,
                ("nodedown_reason", _) => options.has_reason = value.as_bool()?,
                ("connection_id", _) => options.has_id = value.as_bool()?,
                ("node_type", "visible") => options.node_type = Some(NodeType::Visible),
                ("node_type", "hidden") => options.node_type = Some(NodeType::Hidden),
                ("node_type", "all") => options.node_type = Some(NodeType::All),
                _ => return None,
            }
        }
        let is_empty_list = options == Options { form: Form::List, ..Options::default() };
        Some(if is_empty_list { Options::default() } else { options })
    }
}

static SUBSCRIBERS: Mutex<Vec<(Address, Options)>> = Mutex::new(Vec::new());

/// Adds a subscription, or removes all with these options. Gives how many there were.
pub(crate) fn switch(p: &Process, options: Options, is_on: bool) -> usize {
    let (mut subscribers, subscription) = (lock(&SUBSCRIBERS), (p.address(), options));
    let before = subscribers.iter().filter(|&&other| other == subscription).count();
    if is_on {
        subscribers.push(subscription);
        p.at_exit(|p| lock(&SUBSCRIBERS).retain(|&(process, _)| process != p.address()));
    } else {
        subscribers.retain(|&other| other != subscription);
    }
    before
}

/// A node has come or gone. It may be this one.
pub(super) struct Event<'a> {
    pub(super) node: Atom,
    /// That of its connection.
    pub(super) id: Option<u32>,
    pub(super) is_visible: bool,
    /// Why, if it has gone.
    pub(super) down: Option<Term<'a>>,
}

pub(super) fn tell(event: &Event<'_>) {
    for &(process, options) in lock(&SUBSCRIBERS).iter() {
        let heap = Heap::default();
        if let Some(message) = event.message(&heap, options) {
            send_message(process.term(), message);
        }
    }
}

impl<'a> Event<'a> {
    fn message(&self, heap: &'a Heap, options: Options) -> Option<Term<'a>> {
        let unwanted = if self.is_visible { NodeType::Hidden } else { NodeType::Visible };
        if options.node_type.unwrap_or(NodeType::Visible) == unwanted {
            return None;
        }
        let id = self.id.map_or(atom!(undefined), |id| heap.int(id));
        let node_type = if self.is_visible { atom!(visible) } else { atom!(hidden) };
        let facts = [
            options.has_id.then_some((atom!(connection_id), id)),
            self.down.filter(|_| options.has_reason).map(|why| (atom!(nodedown_reason), why)),
            options.node_type.map(|_| (atom!(node_type), node_type)),
        ];
        let facts = facts.into_iter().flatten();

        let tag = if self.down.is_some() { atom!(nodedown) } else { atom!(nodeup) };
        let info = match options.form {
            Form::Pair => return Some(heap.tuple(&[tag, self.node.term()])),
            Form::List => heap.list(facts.map(|(key, value)| heap.tuple(&[key, value]))),
            Form::Map => heap.map(facts),
        };
        Some(heap.tuple(&[tag, self.node.term(), info]))
    }
}
