//! Stack traces.
//!
//! Most exceptions are caught by code that never looks at the trace, so raising one keeps only
//! the addresses of the sites, disguised as integers, and what the innermost entry needs. It even
//! stops at a handler in generated code. The frames beyond that one stay as they are for as long as
//! it has the trace, so they are added only if it looks at the trace or raises again.
//!
//! ```text
//! a list                      a finished trace, from erlang:raise/3
//! {0, Top, Site, ...}         a captured trace
//! {-1, Top, Site, ...}        the same, without the callers of the function that has it
//! Top                         the pending trace, before the sites are captured
//!
//! Top = 1                     nothing to add
//!     | {2, Arguments, Info}  details for the first site, each `false` if absent
//!     | {3, Entry}            an entry before the first site
//!     | {4, Name, Arguments}  a native's entry before the first site, perhaps with a cause
//! ```

use std::sync::atomic::{AtomicUsize, Ordering};

use erlcast_abi::term::SMALL_SHIFT;

use super::Process;
use crate::heap::atom::Atom;
use crate::heap::term::{Kind, Term};
use crate::heap::{Heap, ListBuilder};
use crate::vm::code::{Place, Site};
use crate::vm::native::Name;

/// The most entries in a trace.
static DEPTH: AtomicUsize = AtomicUsize::new(8);
/// How many frames that stay on the stack are searched for entries. Recursion at one site gives
/// none, and without a bound a handler in a deep recursion would take linear time.
const SCAN_LIMIT: usize = 256;

const CAPTURED: Term<'static> = Term::small(0);
const PARTIAL: Term<'static> = Term::small(-1);
const CALLER: Term<'static> = Term::small(1);
const DETAILED: Term<'static> = Term::small(2);
const ENTRY: Term<'static> = Term::small(3);
const NATIVE: Term<'static> = Term::small(4);

/// How the trace of a new exception starts.
#[derive(Clone, Copy)]
pub(crate) enum Top<'a> {
    /// With the Erlang function that raised it or called the native.
    Caller,
    /// The same, with a list in the place of its arity, or a map as its `error_info`.
    Detailed { arguments: Option<Term<'a>>, info: Option<Term<'a>> },
    /// With this `{Module, Function, Arguments, Location}`.
    Entry(Term<'a>),
    /// With a native.
    Native { name: &'static Name, arguments: Term<'a>, cause: Option<Term<'a>> },
    /// It is this whole trace: a list, or what a handler caught.
    Whole(Term<'a>),
}

impl<'a> Top<'a> {
    /// For the arguments of `erlang:error` after the reason.
    pub(crate) fn of_error(rest: &[Term<'a>]) -> Top<'a> {
        let Some(&arguments) = rest.first() else { return Top::Caller };
        let options = rest.get(1).into_iter().flat_map(|options| options.items());
        let info = options
            .filter_map(Term::as_array)
            .find_map(|[key, info]| (key == atom!(error_info) && info.is_map()).then_some(info));
        Top::Detailed { arguments: Some(arguments).filter(|it| it.is_list()), info }
    }

    #[inline]
    pub(super) fn encode(self, process: &'a Process) -> Term<'a> {
        let or_false = |term: Option<Term<'a>>| term.unwrap_or(Term::bool(false));
        match self {
            Top::Caller => CALLER,
            Top::Detailed { arguments, info } => {
                process.tuple(&[DETAILED, or_false(arguments), or_false(info)])
            }
            Top::Entry(entry) => process.tuple(&[ENTRY, entry]),
            Top::Native { name, arguments, cause } => {
                let name = Term::small(std::ptr::from_ref(name) as isize >> SMALL_SHIFT);
                let parts = [&[NATIVE, name, arguments], cause.as_slice()];
                process.object_from(Kind::Tuple, &parts, |_| {})
            }
            Top::Whole(trace) => trace,
        }
    }
}

impl Process {
    /// The most entries in a trace.
    pub(crate) fn trace_depth() -> &'static AtomicUsize {
        &DEPTH
    }

    /// Adds sites to the pending trace. With `unwinding` it is raised out of the function at `site`,
    /// and otherwise to a handler there.
    #[inline]
    pub(super) fn capture_trace(&self, site: Option<Site>, unwinding: bool) {
        self.is_unwinding.set(true);
        let top = self.trace.get(self);
        let new = [PARTIAL, top, site.map_or(Term::NIL, Site::disguise)];
        let trace = match top.as_tuple() {
            _ if top.is_list() => return,
            Some(&[tag, ..]) if tag == CAPTURED || (tag == PARTIAL && !unwinding) => return,
            Some(known @ &[tag, ..]) if tag == PARTIAL => {
                self.capture(self, known, Walk::ToHandler)
            }
            _ if unwinding => self.capture(self, &new, Walk::ToHandler),
            _ => self.tuple(&new),
        };
        // SAFETY: it is made in its heap, of what the root held.
        unsafe { self.trace.set(self, trace) };
    }

    /// The fields of a partial trace with the sites of its frames added, made in `heap`.
    #[inline(always)]
    fn capture<'a>(&self, heap: &'a Heap, known: &[Term<'a>], walk: Walk) -> Term<'a> {
        let used = 3 + known[3..].iter().take_while(|site| !site.is_nil()).count();
        // What is not needed of the room for sites stays nil.
        heap.object_with(Kind::Tuple, used.max(3 + DEPTH.load(Ordering::Relaxed)), |fields| {
            let (start, room) = fields.split_at_mut(used);
            start.iter_mut().zip(known).for_each(|(field, &part)| *field = part);
            start[0] = CAPTURED;
            let (mut latest, mut previous) = (known[3..used].last().copied(), None);
            let (mut room, mut budget) = (room.iter_mut(), SCAN_LIMIT);
            let mut is_free = walk != Walk::BeyondHandler;
            for frame in self.frames() {
                let call = Some((frame.descriptor(), frame.resume()));
                if call != std::mem::replace(&mut previous, call)
                    && let Some(site) = frame.site()
                {
                    let is_repeat =
                        latest.take().is_some_and(|it| it.word() == site.disguise().word());
                    // A recursion through an inlined function shows both functions every time.
                    previous = previous.filter(|_| !site.is_inlined());
                    if !is_repeat || site.is_inlined() {
                        let Some(field) = room.next() else { break };
                        *field = site.disguise();
                    }
                }
                if is_free && frame.handler().is_some() {
                    if walk == Walk::ToHandler && !frame.descriptor().is_made() {
                        start[0] = PARTIAL;
                        break;
                    }
                    is_free = false;
                }
                budget -= usize::from(!is_free);
                if budget == 0 {
                    break;
                }
            }
        })
    }

    /// The list for a trace that a handler of the running function has caught.
    pub(crate) fn stacktrace<'a>(&'a self, trace: Term<'a>) -> Term<'a> {
        self.entries(match trace.as_tuple() {
            Some(known) if known[0] == PARTIAL => self.capture(self, known, Walk::BeyondHandler),
            _ => trace,
        })
    }

    /// The trace of where it is now. An observer gives a `heap` of its own, since a process that
    /// waits never collects.
    pub(crate) fn stacktrace_in<'a>(&self, heap: &'a Heap) -> Term<'a> {
        let start = [PARTIAL, CALLER, self.stopped_at().map_or(Term::NIL, Site::disguise)];
        heap.entries(self.capture(heap, &start, Walk::All))
    }
}

/// Which frames a capture looks at. Those inside the innermost handler do not count for the
/// [`SCAN_LIMIT`], since a raise pays for them when it pops them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Walk {
    /// As far as that handler, if it is in generated code.
    ToHandler,
    /// Those that are left once it runs.
    BeyondHandler,
    All,
}

impl Heap {
    /// The list for a trace that is not partial.
    fn entries<'a>(&'a self, trace: Term<'a>) -> Term<'a> {
        let Some([_, top, sites @ ..]) = trace.as_tuple() else {
            return if trace.is_list() { trace } else { Term::NIL };
        };
        let (mut arguments, mut info, mut first) = (None, None, None);
        match *top.as_tuple().unwrap_or_default() {
            [tag, list, map] if tag == DETAILED => {
                arguments = Some(list).filter(|it| it.is_list());
                info = Some(map).filter(|it| it.is_map());
            }
            [_, entry] => first = Some(entry),
            [_, name, arguments, ref cause @ ..] => {
                // SAFETY: `encode` disguised the address of a static name.
                let name = unsafe { &*(name.word() as *const Name) };
                // Where it is written, and not applied, OTP's `/` is an instruction with no entry.
                if name.name != "/" || !starts_in_source(sites) {
                    first = Some(self.native_entry(name, arguments, cause.first().copied()));
                }
            }
            _ => {}
        }
        let raised = usize::from(sites.first().is_some_and(|it| !it.is_nil()));
        // SAFETY: `capture` disguised the addresses of sites.
        let sites = sites.iter().filter(|it| !it.is_nil()).map(|it| unsafe { Site::at(it.word()) });
        // Consecutive calls at one place count once, whether they were inlined or not.
        let mut previous: Option<Site> = None;
        let shown = sites.flat_map(Site::chain).enumerate().filter(|&(at, site)| {
            at < raised || previous.replace(site).is_none_or(|it| !it.is_copy_of(site))
        });
        let places = shown.filter_map(|(_, site)| site.place());
        let entries = places.map(|place| self.entry(&place, arguments.take(), info.take()));
        self.list(first.into_iter().chain(entries).take(DEPTH.load(Ordering::Relaxed)))
    }

    fn entry<'a>(
        &'a self,
        place: &Place,
        arguments: Option<Term<'a>>,
        info: Option<Term<'a>>,
    ) -> Term<'a> {
        let mut location = ListBuilder::new(self);
        if let Some((file, line)) = place.line {
            location.push(self.tuple(&[atom!(file), self.string(file)]));
            location.push(self.tuple(&[atom!(line), self.int(line)]));
        }
        if let Some(info) = info {
            location.push(self.tuple(&[atom!(error_info), info]));
        }
        let arguments = arguments.unwrap_or(Term::small(place.arity.into()));
        self.tuple(&[place.module.term(), place.name.term(), arguments, location.finish(Term::NIL)])
    }

    fn native_entry<'a>(
        &'a self,
        native: &Name,
        arguments: Term<'a>,
        cause: Option<Term<'a>>,
    ) -> Term<'a> {
        let explainer = match native.module {
            "erlang" | "erts_internal" | "atomics" | "counters" | "persistent_term" => {
                Some(atom!(erl_erts_errors))
            }
            "code" | "os" => Some(atom!(erl_kernel_errors)),
            "binary" | "ets" | "lists" | "maps" | "math" | "re" | "unicode" => {
                Some(atom!(erl_stdlib_errors))
            }
            _ => None,
        };
        let info = explainer.map(|module| match cause {
            Some(cause) => [self.tuple(&[atom!(cause), atom!(module)]), cause, module].to_vec(),
            None => [self.tuple(&[atom!(module)]), module].to_vec(),
        });
        let info = info.map(|fields| self.object(Kind::FlatMap, &fields));
        let (module, name) = (Atom::known(native.module), Atom::known(native.name));
        self.entry(&Place { module, name, arity: 0, line: None }, Some(arguments), info)
    }
}

/// Whether the captured `sites` start with one that a trace shows, as the wrapper through which
/// `apply` reaches a native does not.
fn starts_in_source(sites: &[Term<'_>]) -> bool {
    let raised = sites.first().filter(|it| !it.is_nil());
    // SAFETY: `capture` disguised the address of a site.
    raised.is_some_and(|it| unsafe { Site::at(it.word()) }.place().is_some())
}
