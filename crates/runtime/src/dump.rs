//! The state of every process, as text on standard error.
//!
//! The program goes on meanwhile. Each process is looked at when it is next at rest, so the dump
//! is no snapshot of one moment, and needs no process of the program's to be in working order.

use std::fmt::{self, Display, Formatter};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::heap::Heap;
use crate::heap::term::Term;
use crate::io::ports;
use crate::natives::processes::inspect::quoted;
use crate::natives::terms::identifiers::pid_text;
use crate::sys::lock;
use crate::sys::stdio;
use crate::vm::process::{Process, Signal};
use crate::vm::scheduler::table;

/// How many processes are asked at once, which bounds the memory that a dump takes.
const BATCH: usize = 1024;
/// How long to wait for a process that a long native keeps running.
const PATIENCE: Duration = Duration::from_secs(2);

/// Writes the dump. It blocks, so it is not for a scheduler's thread.
pub(crate) fn processes() {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

    let _dumping = lock(&ONE_AT_A_TIME);
    let mut numbers = table::numbers();
    numbers.retain(|&number| !ports::exists(number));
    stdio::complain(&format!("erlcast: dump of {} processes\n", numbers.len()));
    numbers.chunks(BATCH).for_each(|batch| stdio::complain(&describe(batch)));
    stdio::complain("erlcast: end of the dump\n");
}

/// The text for those of these processes that have not exited.
fn describe(numbers: &[usize]) -> String {
    let answers = Arc::new((Mutex::new(vec![None; numbers.len()]), Condvar::new()));
    for (at, &number) in numbers.iter().enumerate() {
        let answers = answers.clone();
        let visit = move |process: Option<&Process>| {
            let text = process.map(|it| State(it).to_string()).unwrap_or_default();
            lock(&answers.0)[at] = Some(text);
            answers.1.notify_one();
        };
        Signal::Visit(Box::new(visit)).send(Term::pid(number));
    }
    let waited = answers.1.wait_timeout_while(lock(&answers.0), PATIENCE, |it| it.contains(&None));
    let (mut texts, _) = waited.unwrap_or_else(PoisonError::into_inner);
    let silent = |number| format!("{} running, and does not answer\n", pid_text(number));
    texts
        .iter_mut()
        .zip(numbers)
        .map(|(text, &it)| text.take().unwrap_or_else(|| silent(it)))
        .collect()
}

struct State<'a>(&'a Process);

impl Display for State<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (process, life) = (self.0, &self.0.life);
        f.write_str(&pid_text(process.number()))?;
        if let Some(name) = life.name.get().as_atom() {
            write!(f, " ({})", quoted(name))?;
        }
        let status = match () {
            () if life.is_suspended() => "suspended",
            () if life.is_runnable() => "runnable",
            () => "waiting",
        };
        let (messages, (young, old)) = (process.mailbox.borrow().len(), process.heap.capacity());
        let (heap, stack, reductions) =
            (young + old, process.stack_words().0, life.reductions.get());
        writeln!(f, " {status}")?;
        writeln!(
            f,
            "  messages {messages}, heap {heap} words, stack {stack} words, reductions {reductions}"
        )?;
        writeln!(f, "  started as {}", initial_call(process))?;
        let scratch = Heap::default();
        for entry in process.stacktrace_in(&scratch).items() {
            let Some([module, name, arity, location]) = entry.as_array() else { continue };
            let function = function(module, name, arity).unwrap_or_default();
            writeln!(f, "  in {function}{}", place(location).unwrap_or_default())?;
        }
        Ok(())
    }
}

/// What `proc_lib` has recorded, or else what `process_info/2` says.
fn initial_call(process: &Process) -> String {
    let recorded = process.dictionary_get(atom!("$initial_call")).and_then(Term::as_array);
    let recorded = recorded.and_then(|[module, name, arity]| function(module, name, arity));
    let spawned = || {
        let (module, name, arity) = process.life.initial_call()?;
        function(module, name, Term::small(arity.into()))
    };
    recorded.or_else(spawned).unwrap_or_else(|| "erlang:apply/2".into())
}

fn function(module: Term<'_>, name: Term<'_>, arity: Term<'_>) -> Option<String> {
    Some(format!("{}:{}/{}", quoted(module.as_atom()?), quoted(name.as_atom()?), arity.as_small()?))
}

/// The text for `[{file, File}, {line, Line}]`.
fn place(location: Term<'_>) -> Option<String> {
    let mut values = location.items().filter_map(Term::as_array).map(|[_, value]| value);
    Some(format!(" ({}:{})", values.next()?.as_string()?, values.next()?.as_small()?))
}
