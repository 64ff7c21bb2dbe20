//! Looking at other processes, collecting them and suspending them.

use crate::heap::atom::Atom;
use crate::heap::term::{Sort, Term};
use crate::heap::{Collection, Fragment, Heap};
use crate::natives::processes::flags::Flag;
use crate::natives::processes::inspect::quoted;
use crate::natives::processes::signals::each_option;
use crate::vm::native::{Error, Name, OrBadarg, Outcome};
use crate::vm::process::{
    Address, Call, Need, Process, Signal, Stop, Target, Transfer, send_message,
};
use crate::vm::scheduler::table;
use crate::vm::tracing::{sequence, tracee};
use crate::vm::{kernel, modules};

natives! {
    leaf "erlang":"processes"/0 => processes;
    leaf "erts_internal":"processes_next"/1 => processes_next;
    transfer "erlang":"is_process_alive"/1 => is_process_alive;
    transfer "erlang":"process_info"/1 => summary;
    transfer "erlang":"process_info"/2 => |p, pid, items| info(p, process_number(pid), pid, items);
    transfer "erlcast":"port_info"/2 => |p, port, items| info(p, Term::as_port(port), port, items);
    transfer "erts_internal":"garbage_collect"/1 => collect_self;
    leaf "erts_internal":"request_system_task"/3 => request_task;
    transfer "erts_internal":"suspend_process"/2 => suspend;
    transfer "erlang":"resume_process"/1 => resume;
}

type Transferred<'a> = Result<Transfer<'a>, Error<'a>>;

/// What `process_info/1` shows, after the name.
const SUMMARY: &[&str] = &[
    "current_function",
    "initial_call",
    "status",
    "message_queue_len",
    "links",
    "dictionary",
    "trap_exit",
    "error_handler",
    "priority",
    "group_leader",
    "total_heap_size",
    "heap_size",
    "stack_size",
    "reductions",
    "garbage_collection",
    "suspending",
];

/// What BEAM has the process itself look up, which costs it a reduction.
const ANSWERED_BY_SUBJECT: &[&str] = &[
    "backtrace",
    "binary",
    "current_function",
    "current_location",
    "current_stacktrace",
    "dictionary",
    "label",
    "links",
    "memory",
    "messages",
    "monitored_by",
    "monitors",
    "suspending",
    "total_heap_size",
];

fn processes(p: &Process) -> Outcome<'_> {
    kernel::look_around(p);
    let numbers = table::numbers();
    p.spend(numbers.len());
    Ok(p.list(
        numbers.into_iter().filter(|&it| !crate::io::ports::exists(it)).map(|it| Term::pid(it)),
    ))
}

/// Gives `processes_next/1` all processes in one batch.
fn processes_next<'a>(p: &'a Process, batch: Term<'a>) -> Outcome<'a> {
    match batch.as_small() {
        Some(0) => Ok(p.tuple(&[Term::small(1), processes(p)?])),
        Some(1) => Ok(atom!(none)),
        _ => Err(Error::Badarg),
    }
}

/// The number of a pid of this node. One of an earlier creation gets a number that no process has.
fn process_number(pid: Term<'_>) -> Option<usize> {
    if pid.is_bygone(Sort::Pid) { Some(table::LAST_NUMBER + 1) } else { pid.as_pid() }
}

fn is_process_alive<'a>(p: &'a Process, pid: Term<'a>) -> Transferred<'a> {
    let call = Call(&Name { module: "erlang", name: "is_process_alive" }, &[pid]);
    p.visit(process_number(pid).or_badarg()?, call, |process, _| Ok(Term::bool(process.is_some())))
}

fn summary<'a>(p: &'a Process, pid: Term<'a>) -> Transferred<'a> {
    let call = Call(&Name { module: "erlang", name: "process_info" }, &[pid]);
    let asker = p.pid();
    p.visit(process_number(pid).or_badarg()?, call, move |process, heap| {
        let Some(process) = process else { return Ok(atom!(undefined)) };
        let name = (!process.life.name.get().is_nil()).then_some(&"registered_name");
        let items = name.into_iter().chain(SUMMARY).map(|it| Atom::known(it).term());
        let subject = Subject { process, asker, heap };
        subject.charge_for(items.clone());
        subject.pairs(items)
    })
}

fn info<'a>(
    p: &'a Process,
    number: Option<usize>,
    who: Term<'a>,
    items: Term<'a>,
) -> Transferred<'a> {
    let call = Call(&Name { module: "erlang", name: "process_info" }, &[who, items]);
    if items.is_list() {
        items.length()?;
    }
    let (asker, items) = (p.pid(), Fragment::new(items));
    p.visit(number.or_badarg()?, call, move |process, heap| {
        let items = items.term();
        // A wrong item is an error even if the process is dead, so an empty one stands in.
        let nobody = process.is_none().then(|| Process::new(asker, Term::NIL, &[]));
        let subject = Subject { process: process.or(nobody.as_ref()).or_badarg()?, asker, heap };
        subject.charge_for(items.items().chain([items]));
        let info = match subject.process.life.name.get() {
            _ if items.is_list() => subject.pairs(items.items())?,
            name if name.is_nil() && items == atom!(registered_name) => name,
            _ => subject.pair(items)?,
        };
        Ok(if process.is_some() { info } else { atom!(undefined) })
    })
}

/// The text of `process_info(Pid, backtrace)`.
pub(crate) fn backtrace_of(process: &Process) -> String {
    Subject { process, asker: process.pid(), heap: &Heap::default() }.backtrace()
}

/// A process that is being described, in terms of `heap`.
struct Subject<'p, 'h> {
    process: &'p Process,
    asker: Term<'static>,
    heap: &'h Heap,
}

impl<'h> Subject<'_, 'h> {
    fn charge_for<'i>(&self, mut items: impl Iterator<Item = Term<'i>>) {
        let is_work = |item: Term<'_>| match item.atom_name() {
            Some(name) => ANSWERED_BY_SUBJECT.contains(&name),
            None => item.as_array::<2>().is_some(),
        };
        if self.process.pid() != self.asker && items.any(is_work) {
            let reductions = &self.process.life.reductions;
            reductions.set(reductions.get() + 1);
        }
    }

    fn pairs<'i>(&self, items: impl Iterator<Item = Term<'i>>) -> Result<Term<'h>, Error<'static>> {
        let pairs: Result<Vec<_>, _> = items.map(|item| self.pair(item)).collect();
        Ok(self.heap.list(pairs?))
    }

    fn pair(&self, item: Term<'_>) -> Result<Term<'h>, Error<'static>> {
        Ok(self.heap.tuple(&[self.heap.import(item), self.value(item).or_badarg()?]))
    }

    fn value(&self, item: Term<'_>) -> Option<Term<'h>> {
        let Subject { process, heap, .. } = *self;
        let (life, (young, old)) = (&process.life, process.heap.capacity());
        let flag = |key| Flag::get(Some(process), key).map(|flag| flag.value(heap));
        let is_sensitive = flag(atom!(sensitive))? == Term::bool(true);
        let entry = |key| process.dictionary_get(key).filter(|_| !is_sensitive);
        let entry = |key| entry(key).map_or(atom!(undefined), |value| heap.import(value));
        if let Some([kind, key]) = item.as_array() {
            return (kind == atom!(dictionary)).then(|| entry(key));
        }
        let addresses = |here: &mut dyn Iterator<Item = Address>, abroad: Vec<Term<'h>>| {
            heap.list(here.map(|it| -> Term<'h> { it.term() }).chain(abroad))
        };
        // A heap counts as having its least size even before it needs that much.
        let young = young.max(flag(atom!(min_heap_size))?.as_int()?);
        Some(match item.atom_name()? {
            "messages" | "dictionary" | "current_stacktrace" if is_sensitive => Term::NIL,
            "messages" => {
                heap.list(process.mailbox.borrow().messages(process).map(|it| heap.import(it)))
            }
            "message_queue_len" => heap.int(process.mailbox.borrow().len()),
            "dictionary" => heap.list(
                process
                    .dictionary()
                    .into_iter()
                    .map(|(key, value)| heap.tuple(&[heap.import(key), heap.import(value)])),
            ),
            "label" => entry(atom!("$process_label")),
            "registered_name" => life.name.get(),
            "group_leader" => process.group_leader(heap),
            "parent" => {
                Some(process.parent(heap)).filter(|it| !it.is_nil()).unwrap_or(atom!(undefined))
            }
            "status" if process.pid() == self.asker => atom!(running),
            "status" if life.is_suspended() => atom!(suspended),
            "status" if life.is_runnable() => atom!(runnable),
            "status" => atom!(waiting),
            "initial_call" => self.initial_call(),
            "current_stacktrace" => process.stacktrace_in(heap),
            "current_location" => self.location(),
            "current_function" => heap.tuple(&self.location().as_tuple()?[..3]),
            "links" => addresses(&mut process.links.borrow().linked(), process.remote_links(heap)),
            "monitored_by" => {
                addresses(&mut process.links.borrow().watchers(), process.remote_watchers(heap))
            }
            "monitors" => self.monitors(),
            "priority_messages" => Term::bool(
                process.watches.borrow().iter().any(|(_, watch)| watch.may_bring_priority())
                    || process.links.borrow().has_priority_link(),
            ),
            "suspending" => {
                heap.list(life.rare().iter().flat_map(|it| it.suspended.iter()).map(
                    |(who, &count)| heap.tuple(&[who.term(), heap.int(count), Term::small(0)]),
                ))
            }
            "reductions" if process.pid() == self.asker => {
                heap.int(life.reductions.get() + process.spent() as u64)
            }
            "reductions" => heap.int(life.reductions.get()),
            "memory" => heap.int(process.bytes()),
            "heap_size" => heap.int(young),
            "total_heap_size" => heap.int(young + old + process.stack_words().1),
            "stack_size" => heap.int(process.stack_words().0),
            "catchlevel" => heap.int(process.handler_count()),
            "garbage_collection" => {
                let keys =
                    ["max_heap_size", "min_bin_vheap_size", "min_heap_size", "fullsweep_after"];
                let keys = keys.map(|key| Atom::known(key).term());
                let flags = keys.into_iter().filter_map(|key| Some([key, flag(key)?]));
                let count = [atom!(minor_gcs), heap.int(process.heap.minor_collections())];
                heap.list(flags.chain([count]).map(|pair| heap.tuple(&pair)))
            }
            "garbage_collection_info" => heap.list(
                [
                    (atom!(old_heap_block_size), old),
                    (atom!(heap_block_size), young),
                    (atom!(stack_size), process.stack_words().0),
                    (atom!(heap_size), process.heap.used_words()),
                    (atom!(bin_vheap_size), process.heap.shared_words()),
                ]
                .map(|(key, words)| heap.tuple(&[key, heap.int(words)])),
            ),
            "binary" => heap.list(
                process
                    .heap
                    .buffers()
                    .into_iter()
                    .map(|buffer| heap.tuple(&buffer.map(|number| heap.int(number)))),
            ),
            "backtrace" => heap.binary(self.backtrace().as_bytes()),
            "sequential_trace_token" => sequence::whole(process, heap),
            "trace" => {
                heap.int(tracee::subscriptions(process).iter().fold(0, |all, it| all | it.flags))
            }
            "last_calls" if flag(atom!(save_calls))? == Term::small(0) => Term::bool(false),
            "last_calls" => Term::NIL,
            "save_calls" | "sensitive" => return None,
            _ => flag(item)?,
        })
    }

    fn initial_call(&self) -> Term<'h> {
        let call = self.process.life.initial_call();
        let (module, name, arity) = call.unwrap_or((atom!(erlang), atom!(apply), 2));
        self.heap.tuple(&[module, name, self.heap.int(arity)])
    }

    /// `{Module, Function, Arity, Location}` for where it is.
    fn location(&self) -> Term<'h> {
        let heap = self.heap;
        if let Need::Awakening(arity) = self.process.life.need.get() {
            return heap.tuple(&[atom!(erlang), atom!(hibernate), heap.int(arity), Term::NIL]);
        }
        match self.process.stacktrace_in(heap).items().next() {
            Some(innermost) => innermost,
            None => {
                let call = self.initial_call().as_tuple().unwrap_or_default();
                heap.tuple(&[call, &[Term::NIL]].concat())
            }
        }
    }

    /// Its calls in the layout that tools read OTP's in. No address or offset is known.
    fn backtrace(&self) -> String {
        let address = format!("{:#01$x}", 0, 2 + 2 * size_of::<usize>());
        let function = |entry: Term<'_>| {
            let [module, name, arity, _] = entry.as_array()?;
            let (module, name) = (quoted(module.as_atom()?), quoted(name.as_atom()?));
            Some(format!("{module}:{name}/{} + 0", arity.as_small()?))
        };
        let callers = self.process.stacktrace_in(self.heap).items().skip(1);
        let current = function(self.location()).unwrap_or_default();
        let mut text = format!("Program counter: {address} ({current})\n");
        for caller in callers.filter_map(function).chain(["<terminate process normally>".into()]) {
            text += &format!("\n{address} Return addr {address} ({caller})\n");
        }
        text
    }

    fn monitors(&self) -> Term<'h> {
        let (heap, watches) = (self.heap, self.process.watches.borrow());
        heap.list(watches.iter().filter_map(|(id, watch)| {
            let target = match watch.target? {
                Target::Other(target) => target,
                Target::Remote => {
                    return Some(
                        heap.tuple(&[atom!(process), self.process.remote_monitor(heap, id)?]),
                    );
                }
                Target::TimeOffset => {
                    return Some(heap.tuple(&[atom!(time_offset), atom!(clock_service)]));
                }
            };
            let kind = if target.term().as_pid().is_some() { atom!(process) } else { atom!(port) };
            let name = watch.down_fields.as_ref().and_then(|down_fields| down_fields.name);
            let item = name.map_or(target.term(), |name| heap.tuple(&[name, Term::this_node()]));
            Some(heap.tuple(&[kind, item]))
        }))
    }
}

/// A major collection that is asked for leaves no spare room, since its point is to free memory.
fn collection(kind: Term<'_>) -> Option<Collection> {
    match kind.atom_name()? {
        "major" => Some(Collection::Compact),
        "minor" => Some(Collection::Minor),
        _ => None,
    }
}

fn collect_self<'a>(p: &'a Process, kind: Term<'a>) -> Transferred<'a> {
    p.heap.request(collection(kind).or_badarg()?);
    Ok(p.suspend(Stop::Yield, Transfer::Return(Term::bool(true))))
}

/// Has another process collect, or look for old code, and then send `{Task, Id, Result}`.
fn request_task<'a>(p: &'a Process, pid: Term<'a>, _: Term<'a>, task: Term<'a>) -> Outcome<'a> {
    let [name, id, argument] = task.as_array().or_badarg()?;
    let pid = Term::pid(process_number(pid).or_badarg()?);
    let work = match name.atom_name() {
        Some("garbage_collect") => Task::Collect(collection(argument).or_badarg()?),
        Some("check_process_code") => Task::CheckCode(argument.as_atom().or_badarg()?),
        _ => return Err(Error::Badarg),
    };
    work.request(pid, p.pid(), Fragment::new(p.tuple(&[name, id])));
    Ok(atom!(ok))
}

#[derive(Clone, Copy)]
enum Task {
    Collect(Collection),
    CheckCode(Atom),
}

impl Task {
    /// Sends `asker` the elements of `reply`, and the task's result.
    fn request(self, pid: Term<'static>, asker: Term<'static>, reply: Fragment) {
        let visit = move |process: Option<&Process>| {
            let result = match (process, self) {
                (None, _) => false,
                (Some(process), Task::Collect(kind)) => {
                    process.heap.request(kind);
                    true
                }
                // Between two turns its stack shows all that it runs.
                (Some(process), Task::CheckCode(_)) if process.is_running() => {
                    return self.request(pid, asker, reply);
                }
                (Some(process), Task::CheckCode(module)) => {
                    modules::is_running_old_code(process, module)
                }
            };
            let (heap, start) = (Heap::default(), reply.term().as_tuple().unwrap_or_default());
            send_message(asker, heap.tuple(&[start, &[Term::bool(result)]].concat()));
        };
        Signal::Visit(Box::new(visit)).send(pid);
    }
}

/// Gives a boolean, or the reason for its caller to raise.
fn suspend<'a>(p: &'a Process, pid: Term<'a>, options: Term<'a>) -> Transferred<'a> {
    let (mut is_async, mut tag, mut only_once) = (false, None, false);
    let parsed = each_option(options, |option| {
        match option.as_array() {
            Some([key, value]) if key == atom!(asynchronous) => {
                (is_async, tag) = (true, Some(Fragment::new(value)));
            }
            _ if option == atom!(asynchronous) => is_async = true,
            _ if option == atom!(unless_suspending) => only_once = true,
            _ => return None,
        }
        Some(())
    });
    let Some(number) = pid.as_pid().filter(|_| pid != p.pid() && parsed.is_ok()) else {
        return Ok(Transfer::Return(if parsed.is_ok() { atom!(badarg) } else { atom!(badopt) }));
    };
    let (suspender, target) = (p.address(), Address::of_process(number));
    if !is_async && !table::contains(number) {
        return Ok(Transfer::Return(atom!(badarg)));
    }
    let before = p.life.rare_mut().suspended.remove(target).unwrap_or(0);
    let is_new = !only_once || before == 0;
    p.life.rare_mut().suspended.insert(target, before + usize::from(is_new));
    p.at_exit(resume_all);
    let apply = move |process: Option<&Process>| {
        process.map(|it| it.change_suspension(suspender, |count| count + usize::from(is_new)))
    };
    if !is_async {
        let call = Call(&Name { module: "erlang", name: "suspend_process" }, &[pid, options]);
        return p.visit(number, call, move |process, _| {
            Ok(apply(process).map_or(atom!(exited), |_| Term::bool(is_new)))
        });
    }
    let visit = move |process: Option<&Process>| {
        let state = apply(process).map_or(atom!(exited), |_| atom!(suspended));
        if let Some(tag) = tag {
            send_message(suspender.term(), Heap::default().tuple(&[tag.term(), state]));
        }
    };
    Signal::Visit(Box::new(visit)).send(pid);
    Ok(Transfer::Return(Term::bool(is_new)))
}

fn resume<'a>(p: &'a Process, pid: Term<'a>) -> Transferred<'a> {
    let call = Call(&Name { module: "erlang", name: "resume_process" }, &[pid]);
    let (number, suspender) = (pid.as_pid().or_badarg()?, p.address());
    let target = Address::of_process(number);
    let before = p.life.rare_mut().suspended.remove(target).or_badarg()?;
    if before > 1 {
        p.life.rare_mut().suspended.insert(target, before - 1);
    }
    p.visit(number, call, move |process, _| {
        process.or_badarg()?.change_suspension(suspender, |count| count.saturating_sub(1));
        Ok(Term::bool(true))
    })
}

fn resume_all(p: &Process) {
    let (suspended, suspender) = (std::mem::take(&mut p.life.rare_mut().suspended), p.address());
    for (target, _) in suspended.iter() {
        let visit = move |process: Option<&Process>| {
            process.map(|process| process.change_suspension(suspender, |_| 0));
        };
        Signal::Visit(Box::new(visit)).send(target.term());
    }
}
