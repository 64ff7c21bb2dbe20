//! The schedulers: up to one thread for each core, each with a run queue that others steal from.
//!
//! A process that is woken joins the queue of the thread that woke it, and waking it wakes no
//! thread. So processes that take turns, as a client and its server do, stay on one core. Only when
//! a round through a queue takes long enough to pay for a move does its owner call itself
//! *overdue* and ask for help, which is also when further threads are first started. The
//! [`watchdog`] does the same for a scheduler that is stuck in one turn. In a program that has
//! sockets, a thread that is searching anyway may steal from any queue of several processes.

pub(crate) mod broadcast;
pub(crate) mod errand;
mod events;
mod idle;
pub(crate) mod pool;
pub(crate) mod rounds;
mod slot;
mod sync;
pub(crate) mod table;
pub(crate) mod timers;
mod trim;
mod watchdog;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use crossbeam_deque::{Injector, Steal, Stealer, Worker};

use self::events::Spinning;
pub(crate) use self::events::{EventSource, attend_to};
use self::idle::{Alarm, Idle, NEVER};
use crate::sys::clock;
use crate::sys::clock::ThreadClock;
use crate::sys::settings::{SETTINGS, emulator};
use crate::sys::signals;
use crate::sys::stdio;
use crate::vm::process::{Priority, Registers};
use crate::vm::{dist, kernel};

const MOST_SCHEDULERS: usize = 256;
/// What going from one process to the next costs, in reductions.
const SWITCH_COST: usize = 20;
/// What the start and the end of a process cost beyond the reductions that they spend.
const LIFE_COST: usize = 200;
/// The reductions in a round through a queue that make its owner overdue.
const LONG_ROUND: usize = 3000;
/// The reductions between two looks at the clock.
const TIMER_INTERVAL: usize = 4000;
/// A process of low priority runs at every so many of its turns.
const LOW_TURNS: u8 = 8;
/// How long a scheduler searches before it sleeps, in nanoseconds.
const SEARCH_TIME: u64 = 50_000;

#[derive(Default)]
struct Shared {
    idle: Idle,
    /// What threads that are not schedulers have woken.
    outside: Injector<usize>,
    /// The processes of `max` and of `high` priority, which any scheduler runs before its own.
    urgent: [Injector<usize>; 2],
}

static SHARED: LazyLock<Shared> = LazyLock::new(Shared::default);
/// At least the number of processes in the shared queues, so that one load rules them out.
static SHARED_WORK: AtomicUsize = AtomicUsize::new(0);
static PEERS: [OnceLock<&Peer>; MOST_SCHEDULERS] = [const { OnceLock::new() }; MOST_SCHEDULERS];
static STARTED: AtomicUsize = AtomicUsize::new(1);
/// How many schedulers may work at once, or 0 for all.
static ONLINE: AtomicUsize = AtomicUsize::new(0);
static IS_HALTING: AtomicBool = AtomicBool::new(false);

/// How many threads are blocked in [`step_aside`].
static ASIDE: AtomicUsize = AtomicUsize::new(0);

/// What other threads see of a scheduler.
#[repr(C, align(64))]
struct Peer {
    index: usize,
    clock: ThreadClock,
    stealer: Stealer<usize>,
    is_overdue: AtomicBool,
    counters: Counters,
}

/// Apart from what searchers poll, since they change at each slice.
#[derive(Default)]
#[repr(align(64))]
struct Counters {
    is_busy: AtomicBool,
    is_on_errand: AtomicBool,
    /// The nanoseconds that it has worked. While it works, the time now and 1 are yet to be added,
    /// which leaves a negative number.
    work_time: AtomicI64,
    slices: AtomicU64,
    reductions: AtomicU64,
    collections: AtomicU64,
    freed_words: AtomicU64,
}

impl Counters {
    fn set_busy(&self, is_busy: bool) {
        let (before, now) = (self.work_time.load(Relaxed), clock::now() as i64 + 1);
        self.work_time.store(if is_busy { before - now } else { before + now }, Relaxed);
        self.is_busy.store(is_busy, Relaxed);
    }
}

/// What all schedulers have done.
pub(crate) struct Work {
    pub(crate) slices: u64,
    pub(crate) reductions: u64,
    pub(crate) collections: u64,
    pub(crate) freed_words: u64,
}

/// Adds to a counter that only this thread changes.
#[inline]
fn add(counter: &AtomicU64, amount: usize) {
    counter.store(counter.load(Relaxed) + amount as u64, Relaxed);
}

thread_local! {
    /// The index and the run queue of this thread, if it is a scheduler.
    static LOCAL: Cell<Option<(usize, &'static Worker<usize>)>> = const { Cell::new(None) };
}

/// Makes this thread the first scheduler, whose work starts with what `start` spawns.
pub(crate) fn run(start: impl FnOnce()) -> ! {
    let scheduler = Scheduler::new(0);
    start();
    scheduler.run()
}

/// Gives no further turn to any process but those of ports. Tells whether that is news.
pub(crate) fn run_only_ports() -> bool {
    !IS_HALTING.swap(true, Relaxed)
}

/// Puts a process in a run queue.
#[inline]
fn enqueue(number: usize, priority: Priority) {
    match (LOCAL.get(), priority) {
        (Some((_, queue)), Priority::Normal | Priority::Low) => queue.push(number),
        (local, _) => enqueue_shared(number, priority, local.is_some()),
    }
}

fn enqueue_shared(number: usize, priority: Priority, is_scheduler: bool) {
    SHARED_WORK.fetch_add(1, Relaxed);
    match priority {
        Priority::Max => SHARED.urgent[0].push(number),
        Priority::High => SHARED.urgent[1].push(number),
        Priority::Normal | Priority::Low => SHARED.outside.push(number),
    }
    if !is_scheduler {
        wake_sleeper();
    }
}

/// Has a scheduler look at the shared queues and the timers, for a thread that is none.
fn wake_sleeper() {
    events::interrupt();
    if awake() < allowed() {
        SHARED.idle.notify();
    }
}

/// Gets one more scheduler to look for work, if there can be one.
#[cold]
fn ask_for_help() {
    events::interrupt();
    if awake() >= allowed() || SHARED.idle.notify() {
        return;
    }
    let next = |started| (started < allowed()).then_some(started + 1);
    let Ok(index) = STARTED.fetch_update(Relaxed, Relaxed, next) else { return };
    if thread(index).spawn(move || Scheduler::new(index).run()).is_err() {
        // The host has no more threads to give, so the program makes do with those that it has.
        STARTED.fetch_sub(1, Relaxed);
        ONLINE.store(index.min(online()), Relaxed);
    }
}

/// A thread for the scheduler at `index`, with stack for the largest function and a native.
pub(crate) fn thread(index: usize) -> std::thread::Builder {
    let stack = erlcast_abi::code::NATIVE_FRAME_LIMIT + (2 << 20);
    std::thread::Builder::new().name(format!("scheduler {}", index + 1)).stack_size(stack)
}

/// The schedulers that are not asleep.
pub(crate) fn awake() -> usize {
    // Whoever reads this to decide on a wake-up must see a sleeper that has missed its work.
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    STARTED.load(Relaxed).saturating_sub(SHARED.idle.asleep())
}

fn peers() -> impl Iterator<Item = &'static Peer> {
    PEERS[..STARTED.load(Relaxed)].iter().filter_map(|peer| peer.get().copied())
}

/// The number of cores that the program may use.
pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The number of schedulers, whether or not they have been started.
pub(crate) fn count() -> usize {
    let chosen = SETTINGS.schedulers.map(usize::from).or(emulator().schedulers);
    chosen.unwrap_or_else(cores).min(MOST_SCHEDULERS)
}

/// How many of them may work at once.
pub(crate) fn online() -> usize {
    Some(ONLINE.load(Relaxed)).filter(|&online| online != 0).unwrap_or_else(count)
}

pub(crate) fn set_online(online: usize) {
    ONLINE.store(online, Relaxed);
}

/// How many threads may be awake: those online, and one for each that is in a long turn or has
/// stepped aside.
fn allowed() -> usize {
    (online() + watchdog::excused() + ASIDE.load(Relaxed)).min(MOST_SCHEDULERS)
}

/// Has another thread do this one's work while `wait` blocks it in the middle of a turn.
pub(crate) fn step_aside(wait: impl FnOnce()) {
    ASIDE.fetch_add(1, Relaxed);
    LOCAL.get().inspect(|(_, queue)| hand_over(queue));
    ask_for_help();
    wait();
    ASIDE.fetch_sub(1, Relaxed);
}

/// Leaves this thread's queue to the others.
fn hand_over(queue: &Worker<usize>) {
    while let Some(number) = queue.pop() {
        enqueue_shared(number, Priority::Normal, true);
    }
}

/// Which of the [`count`] schedulers this thread is, or stands in for.
pub(crate) fn current() -> Option<usize> {
    LOCAL.get().map(|(index, _)| index % count())
}

/// Whether this thread is a scheduler.
#[inline]
pub(crate) fn is_this_thread() -> bool {
    LOCAL.get().is_some()
}

/// The number of processes that wait in the queue of each scheduler.
pub(crate) fn queue_lengths() -> Vec<usize> {
    let mut lengths = vec![0; count()];
    peers().for_each(|peer| lengths[peer.index % count()] += peer.stealer.len());
    lengths[0] += SHARED_WORK.load(Relaxed);
    lengths
}

/// The nanoseconds that each scheduler has worked, with the threads that stood in for it.
pub(crate) fn work_times() -> Vec<u64> {
    let mut times = vec![0; count()];
    for peer in peers() {
        let time = peer.counters.work_time.load(Relaxed);
        let time = if time < 0 { time + clock::now() as i64 + 1 } else { time };
        times[peer.index % count()] += time as u64;
    }
    times
}

pub(crate) fn work_done() -> Work {
    let sum = |counter: fn(&Counters) -> &AtomicU64| {
        peers().map(|peer| counter(&peer.counters).load(Relaxed)).sum()
    };
    Work {
        slices: sum(|it| &it.slices),
        reductions: sum(|it| &it.reductions),
        collections: sum(|it| &it.collections),
        freed_words: sum(|it| &it.freed_words),
    }
}

pub(crate) fn count_collection(freed_words: usize) {
    if let Some(peer) = LOCAL.get().and_then(|(index, _)| PEERS[index].get()) {
        add(&peer.counters.collections, 1);
        add(&peer.counters.freed_words, freed_words);
    }
}

struct Scheduler {
    queue: &'static Worker<usize>,
    peer: &'static Peer,
    registers: Registers,
    /// The turns left in this round through the queue, and the reductions that it has taken.
    round: (usize, usize),
    since_timers: usize,
    spinning: Spinning,
}

impl Scheduler {
    fn new(index: usize) -> Scheduler {
        let queue: &Worker<usize> = Box::leak(Box::new(Worker::new_fifo()));
        let peer: &Peer = Box::leak(Box::new(Peer {
            index,
            clock: ThreadClock::current(),
            stealer: queue.stealer(),
            is_overdue: AtomicBool::new(false),
            counters: Counters::default(),
        }));
        peer.counters.set_busy(true);
        PEERS[index].get_or_init(|| peer);
        LOCAL.set(Some((index, queue)));
        let (registers, spinning) = Default::default();
        Scheduler { queue, peer, registers, round: (0, 0), since_timers: 0, spinning }
    }

    fn run(mut self) -> ! {
        loop {
            let number = match self.since_timers >= TIMER_INTERVAL && !self.look_up() {
                true => self.search(),
                false => self.next().unwrap_or_else(|| self.search()),
            };
            self.end_turn_of_round();
            let spent = self.give_turn(number);
            errand::run_pending(self.peer);

            add(&self.peer.counters.slices, 1);
            add(&self.peer.counters.reductions, spent);
            self.round.1 += spent + SWITCH_COST;
            self.since_timers += spent + SWITCH_COST;
        }
    }

    /// Attends to what is not in a queue, and tells whether this thread may go on working.
    fn look_up(&mut self) -> bool {
        self.since_timers = 0;
        timers::fire_due();
        dist::flush_own();
        signals::poll();
        stdio::push_if_due();
        watchdog::start();
        broadcast::run_due(self.peer.index);
        STARTED.load(Relaxed) <= online() || awake() <= allowed()
    }

    /// Runs a process for a time slice, and gives the reductions that it spent.
    #[inline]
    fn give_turn(&mut self, number: usize) -> usize {
        let Some(mut held) = table::dequeue(number).and_then(kernel::admit) else { return 0 };
        let process = held.process();
        if IS_HALTING.load(Relaxed) && process.pid().as_port().is_none() {
            // It stays held, so it is never queued again.
            std::mem::forget(held);
            return 0;
        }
        process.handle_signals();
        if process.life.priority.get() == Priority::Low
            && !self.queue.is_empty()
            && !process.life.count_turn(LOW_TURNS)
        {
            return 0;
        }
        let spent = process.take_turn(&mut self.registers);
        if process.life.is_exiting() {
            self.round.1 += LIFE_COST;
            process.give_up_possessions();
            held.close(|process, unseen| process.announce_exit(unseen));
        }
        spent
    }

    /// Asks for help if the processes that are left waiting have waited long.
    #[inline]
    fn end_turn_of_round(&mut self) {
        let (turns, work) = self.round;
        if work >= LONG_ROUND && (!self.queue.is_empty() || SHARED_WORK.load(Relaxed) != 0) {
            self.set_overdue(true);
            ask_for_help();
            self.round = (self.queue.len(), 0);
        } else if turns == 0 {
            // Reductions do not count the time in system calls, or the time that a client has the core.
            self.set_overdue(self.queue.len() > 1 && events::source().is_some());
            self.round = (self.queue.len(), 0);
        } else {
            self.round.0 -= 1;
        }
    }

    #[inline]
    fn set_overdue(&self, is_overdue: bool) {
        if self.peer.is_overdue.load(Relaxed) != is_overdue {
            self.peer.is_overdue.store(is_overdue, Relaxed);
        }
    }

    #[inline]
    fn next(&self) -> Option<usize> {
        let urgent = if SHARED_WORK.load(Relaxed) != 0 { self.take_shared() } else { None };
        urgent.or_else(|| self.queue.pop())
    }

    /// Moves what came from outside to this queue, and gives an urgent process.
    fn take_shared(&self) -> Option<usize> {
        let take = |queue: &Injector<usize>| {
            let number = settle(|| queue.steal())?;
            SHARED_WORK.fetch_sub(1, Relaxed);
            Some(number)
        };
        std::iter::from_fn(|| take(&SHARED.outside)).take(64).for_each(|it| self.queue.push(it));
        SHARED.urgent.iter().find_map(take)
    }

    /// Waits until there is a process to run, and room for this thread to run it.
    #[cold]
    fn search(&mut self) -> usize {
        self.set_overdue(false);
        self.round = (0, 0);
        self.peer.counters.set_busy(false);
        SHARED.idle.start_searching();
        let number = loop {
            dist::flush_own();
            if awake() > allowed() {
                hand_over(self.queue);
            } else if let Some(number) = self.look_around() {
                break number;
            }
            stdio::push_if_buffered();
            signals::listen();
            broadcast::run_due(self.peer.index);
            SHARED.idle.sleep(|| {
                events::source().inspect(|source| source.hand_back());
                // Sleepers get here one at a time, so the last that is needed sees the work.
                let is_needed = awake() < allowed();
                let has_work = is_needed && SHARED_WORK.load(Relaxed) != 0;
                let has_work = has_work || broadcast::is_due(self.peer.index);
                let timer = if is_needed { timers::earliest() } else { NEVER };
                (!has_work && self.queue.is_empty()).then(|| Alarm { now: clock::now(), timer })
            });
            watchdog::rouse();
        };
        SHARED.idle.stop_searching();
        self.peer.counters.set_busy(true);
        number
    }

    fn look_around(&mut self) -> Option<usize> {
        let Some(source) = events::source() else { return self.spin(None) };
        if self.spinning.is_due() {
            let found = self.spin(Some(source));
            self.spinning.note(found.is_some());
            if found.is_some() {
                return found;
            }
        } else if let Some(number) = self.find_work() {
            return Some(number);
        }
        events::wait(source, || self.find_work())
    }

    fn spin(&mut self, source: Option<&dyn EventSource>) -> Option<usize> {
        let end = clock::now() + SEARCH_TIME;
        loop {
            source.inspect(|source| source.look());
            if let Some(number) = self.find_work() {
                return Some(number);
            }
            if (awake() == 1 && !pool::is_busy() && source.is_none()) || clock::now() >= end {
                return None;
            }
            if source.is_some() {
                self.spinning.give_way();
            }
            (0..16).for_each(|_| std::hint::spin_loop());
        }
    }

    fn find_work(&self) -> Option<usize> {
        let steal = |peer: &Peer| settle(|| peer.stealer.steal_batch_and_pop(self.queue));
        timers::fire_due();
        let overdue = peers().filter(|peer| peer.is_overdue.load(Relaxed));
        let found = self.next().or_else(|| overdue.filter_map(steal).next());
        if found.is_none() {
            dist::flush_own();
        }
        found
    }
}

/// Kills the processes that wait for a turn, in a fuzzer, which has no scheduler to give them one.
#[cfg(feature = "fuzzing")]
pub(crate) fn end_all_queued() {
    let next =
        || SHARED.urgent.iter().chain([&SHARED.outside]).find_map(|it| settle(|| it.steal()));
    while let Some(mut held) = next().and_then(table::dequeue) {
        held.process().handle_signals();
        held.process().kill();
        held.process().give_up_possessions();
        held.close(|process, unseen| process.announce_exit(unseen));
    }
}

/// The result of a steal that did not collide with another.
fn settle(steal: impl Fn() -> Steal<usize>) -> Option<usize> {
    std::iter::repeat_with(steal).find(|it| !it.is_retry())?.success()
}
