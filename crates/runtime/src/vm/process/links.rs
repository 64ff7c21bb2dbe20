//! Links, monitors and aliases. Each end keeps its own record, and signals keep the two in step.
//!
//! Either end may link or unlink at any time. An end that unlinks therefore ignores the other's
//! requests to link until its own has been acknowledged, and so both come to agree.

use super::Signal;
use super::small_map::SmallMap;
use crate::heap::Fragment;
use crate::heap::term::Term;

/// A pid or a port.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(usize);

impl Address {
    #[inline]
    pub(crate) fn new(term: Term<'_>) -> Option<Address> {
        Address::number_of(term).map(|_| Address(term.word()))
    }

    /// The number of the process that a pid or a port is.
    #[inline]
    pub(crate) fn number_of(term: Term<'_>) -> Option<usize> {
        term.as_pid().or_else(|| term.as_port())
    }

    #[inline]
    pub(super) fn own(identity: Term<'static>) -> Address {
        Address(identity.word())
    }

    #[inline]
    pub(crate) fn of_process(number: usize) -> Address {
        Address(Term::pid(number).word())
    }

    #[inline]
    pub(crate) fn term(self) -> Term<'static> {
        // SAFETY: pids and ports are immediate.
        unsafe { Term::from_word(self.0) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Active {
        is_priority: bool,
    },
    /// Until the acknowledgement with this number comes.
    Unlinking(u32),
}

/// Who has to be told of a process's exit: those linked to it, and those that monitor it.
#[derive(Default)]
pub(crate) struct Links {
    links: SmallMap<Address, Link>,
    /// Who monitors it, by the id of the monitor.
    watchers: SmallMap<u64, Address>,
    unlinks: u32,
}

impl Links {
    /// Links this end, and tells whether the other must be sent [`Signal::Link`].
    #[inline]
    pub(crate) fn link(&mut self, other: Address, is_priority: bool) -> bool {
        let before = self.links.insert(other, Link::Active { is_priority });
        !matches!(before, Some(Link::Active { .. }))
    }

    /// Unlinks this end, and gives the number for the [`Signal::Unlink`] that the other needs.
    pub(crate) fn unlink(&mut self, other: Address) -> Option<u32> {
        let link = self.links.get_mut(other).filter(|it| matches!(it, Link::Active { .. }))?;
        self.unlinks = self.unlinks.wrapping_add(1);
        *link = Link::Unlinking(self.unlinks);
        Some(self.unlinks)
    }

    /// Forgets an end that is dead. If it was linked, tells whether with priority.
    pub(crate) fn sever(&mut self, other: Address) -> Option<bool> {
        match self.links.remove(other)? {
            Link::Active { is_priority } => Some(is_priority),
            Link::Unlinking(_) => None,
        }
    }

    #[inline]
    pub(crate) fn add_watcher(&mut self, id: u64, watcher: Address) {
        self.watchers.insert(id, watcher);
    }

    #[inline]
    pub(crate) fn remove_watcher(&mut self, id: u64) {
        self.watchers.remove(id);
    }

    /// Handles a signal to `own` that concerns only its links and watchers, and gives back any other.
    #[inline]
    pub(crate) fn handle(&mut self, own: Address, signal: Signal) -> Option<Signal> {
        match signal {
            Signal::Link(from) if self.links.get_mut(from).is_some() => {}
            Signal::Link(from) => drop(self.link(from, false)),
            Signal::Unlink(from, number) => {
                if let Some(Link::Active { .. }) = self.links.get_mut(from) {
                    self.links.remove(from);
                }
                Signal::Unlinked(own, number).send(from.term());
            }
            Signal::Unlinked(from, number) => {
                if self.links.get_mut(from).is_some_and(|it| *it == Link::Unlinking(number)) {
                    self.links.remove(from);
                }
            }
            Signal::Monitor(id, watcher) => self.add_watcher(id, watcher),
            Signal::Demonitor(id) => self.remove_watcher(id),
            other => return Some(other),
        }
        None
    }

    pub(crate) fn linked(&self) -> impl Iterator<Item = Address> {
        self.links.iter().filter(|(_, link)| matches!(link, Link::Active { .. })).map(|it| it.0)
    }

    pub(crate) fn has_priority_link(&self) -> bool {
        self.links.iter().any(|(_, &link)| link == Link::Active { is_priority: true })
    }

    pub(crate) fn watchers(&self) -> impl Iterator<Item = Address> {
        self.watchers.iter().map(|(_, &watcher)| watcher)
    }

    /// Links come first, so whoever has both a link and a monitor finds the `'EXIT'` once it has
    /// the `'DOWN'`.
    #[inline]
    pub(crate) fn announce_exit_to_links(&self, own: Address, reason: Term<'_>) {
        self.linked().for_each(|it| Signal::LinkExit(own, Fragment::new(reason)).send(it.term()));
    }

    #[inline]
    pub(crate) fn announce_exit_to_watchers(&self, reason: Term<'_>) {
        for (id, watcher) in self.watchers.iter() {
            Signal::Down(id, Fragment::new(reason)).send(watcher.term());
        }
    }
}

/// What one of a process's own references stands for: a monitor, an alias, or both.
#[derive(Default)]
pub(crate) struct Watch {
    pub(crate) target: Option<Target>,
    pub(crate) alias: Option<Unalias>,
    /// Whether the `'DOWN'` is a priority message.
    pub(crate) is_priority: bool,
    /// Whether the alias takes priority messages, which a monitor's never does.
    pub(crate) is_priority_alias: bool,
    pub(crate) down_fields: Option<Box<DownFields>>,
}

impl Watch {
    /// Whether a priority message may still come through it.
    pub(crate) fn may_bring_priority(&self) -> bool {
        self.is_priority_alias || (self.is_priority && self.target.is_some())
    }
}

/// What a monitor watches.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Other(Address),
    /// A process of another node, which its tie to that node has.
    Remote,
    TimeOffset,
}

/// What ends an alias, besides `unalias/1`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unalias {
    Explicit,
    /// The end of its monitor.
    Demonitor,
    /// That, or the first message, which ends the monitor as well.
    Reply,
}

/// What a `'DOWN'` message says in the place of `'DOWN'` and of the pid.
pub(crate) struct DownFields {
    pub(crate) tag: Option<Fragment>,
    pub(crate) name: Option<Term<'static>>,
}

/// A process's watches, by the id of their references.
pub(crate) type Watches = SmallMap<u64, Watch>;

impl Watches {
    /// Ends a monitor at this end, and gives its record. An explicit alias outlives it.
    #[inline]
    pub(crate) fn end_monitor(&mut self, id: u64) -> Option<Watch> {
        let watch = self.get_mut(id).filter(|watch| watch.target.is_some())?;
        let alias = watch.alias;
        if alias != Some(Unalias::Explicit) {
            return self.remove(id);
        }
        Some(std::mem::replace(watch, Watch { alias, ..Watch::default() }))
    }
}
