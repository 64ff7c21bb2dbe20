//! Checks the protocols of the scheduler under every interleaving of a few threads, by compiling
//! their source against loom's primitives.

#[path = "../src/vm/scheduler/idle.rs"]
mod idle;
#[path = "../src/vm/scheduler/slot.rs"]
mod slot;

mod sync {
    pub(super) use loom::cell::UnsafeCell;
    pub(super) use loom::sync::{Condvar, Mutex, atomic};

    pub(super) fn back_off(_tries: u32) {
        loom::thread::yield_now();
    }
}

use loom::sync::Arc;
use loom::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use loom::thread;

use self::idle::{Alarm, Idle, NEVER};
use self::slot::{Hold, Posted, Slot};

const NUMBER: usize = 7;

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.check(model);
}

/// A process that wants to run whenever it has a message that it has not read.
#[derive(Default)]
struct Process {
    mailbox: Vec<u8>,
    read: usize,
}

/// One slot, and a run queue that can only have its process.
struct World {
    slot: Slot<Process, u8>,
    queued: AtomicUsize,
}

impl World {
    fn new(mailbox: &[u8]) -> Arc<World> {
        let slot = Slot(AtomicPtr::new(std::ptr::null_mut()));
        let world = Arc::new(World { slot, queued: AtomicUsize::new(0) });
        let process = Process { mailbox: mailbox.to_vec(), read: 0 };
        world.release(world.slot.reserve().unwrap().fill(NUMBER, process));
        assert!(world.slot.reserve().is_none());
        world
    }

    fn release(&self, mut hold: Hold<'_, Process, u8>) {
        let is_runnable = hold.process().read < hold.process().mailbox.len();
        if hold.release(is_runnable) {
            assert_eq!(self.queued.fetch_add(1, Relaxed), 0, "it is in two run queues");
        }
    }

    /// Tells whether the process was alive.
    fn send(&self, message: u8) -> bool {
        let posted = match self.slot.try_hold() {
            Some(hold) => Posted::Direct(hold, message),
            None => self.slot.post(NUMBER, message),
        };
        match posted {
            Posted::Kept => {}
            Posted::Direct(mut hold, message) => {
                assert_eq!(hold.number(), NUMBER);
                hold.process().mailbox.push(message);
                self.release(hold);
            }
            Posted::Refused(refused) => return refused != message,
        }
        true
    }

    fn dequeue(&self) -> Option<Hold<'_, Process, u8>> {
        self.queued.compare_exchange(1, 0, Relaxed, Relaxed).ok()?;
        self.slot.dequeue()
    }

    fn give_turn(&self) {
        let Some(mut hold) = self.dequeue() else { return };
        if self.slot.has_signals() {
            hold.process().mailbox.extend(self.slot.take_signals(NUMBER));
        }
        hold.process().read = hold.process().mailbox.len();
        self.release(hold);
    }

    /// Gives what the process has read, and what it has not.
    fn close(hold: Hold<'_, Process, u8>) -> (Vec<u8>, Vec<u8>) {
        let mut messages = Default::default();
        hold.close(|process, unseen| {
            let unread = process.mailbox.split_off(process.read);
            messages = (process.mailbox.clone(), [unread, unseen].concat());
        });
        messages
    }

    /// Runs the process if it is queued, and gives all that it has read.
    fn finish(&self) -> Vec<u8> {
        self.give_turn();
        let (read, unread) = World::close(self.slot.try_hold().expect("it is at rest"));
        assert_eq!(unread, [], "a wake-up was lost");
        read
    }
}

fn in_thread<S: Send + Sync + 'static, T: 'static>(
    shared: &Arc<S>,
    body: impl FnOnce(&S) -> T + 'static,
) -> thread::JoinHandle<T> {
    let shared = shared.clone();
    thread::spawn(move || body(&shared))
}

#[test]
fn messages_to_a_running_process_keep_their_order_and_wake_it() {
    check(|| {
        let world = World::new(&[0]);
        let sender = in_thread(&world, |world| world.send(1) && world.send(2));
        world.give_turn();
        world.give_turn();
        assert!(sender.join().unwrap());
        assert_eq!(world.finish(), [0, 1, 2]);
    });
}

#[test]
fn a_sender_that_finds_another_holding_the_process_loses_nothing() {
    check(|| {
        let world = World::new(&[]);
        let sender = in_thread(&world, |world| world.send(1));
        assert!(world.send(2));
        world.give_turn();
        assert!(sender.join().unwrap());
        let mut read = world.finish();
        read.sort_unstable();
        assert_eq!(read, [1, 2]);
    });
}

#[test]
fn a_signal_to_an_exiting_process_is_either_seen_or_refused() {
    check(|| {
        let world = World::new(&[0]);
        let hold = world.dequeue().unwrap();
        let sender = in_thread(&world, |world| world.send(1));
        let (_, unread) = World::close(hold);
        assert_eq!(sender.join().unwrap(), unread == [0, 1]);
        assert_eq!(world.slot.resident(), None);
    });
}

#[test]
fn a_stale_pid_does_not_reach_the_next_resident() {
    check(|| {
        let world = World::new(&[]);
        let stale = in_thread(&world, |it| matches!(it.slot.post(0, 1), Posted::Refused(1)));
        assert!(world.send(2) && stale.join().unwrap());
        assert_eq!(world.finish(), [2]);
    });
}

/// Sleeps until it can take a piece of work.
fn work_once((idle, work): &(Idle, AtomicUsize)) {
    idle.start_searching();
    while work.compare_exchange(1, 0, Relaxed, Relaxed).is_err() {
        let alarm = Alarm { now: 0, timer: NEVER };
        idle.sleep(|| (work.load(Relaxed) == 0).then_some(alarm));
    }
    idle.stop_searching();
}

/// Loom reports a deadlock if the scheduler sleeps through the work.
#[test]
fn a_scheduler_does_not_sleep_through_published_work() {
    check(|| {
        let shared = Arc::new((Idle::default(), AtomicUsize::new(0)));
        let scheduler = in_thread(&shared, work_once);
        shared.1.store(1, Relaxed);
        shared.0.notify();
        scheduler.join().unwrap();
        assert_eq!(shared.0.asleep(), 0);
        assert!(!shared.0.notify(), "a searcher is still counted");
    });
}

#[test]
fn two_threads_may_wake_the_same_sleeper() {
    check(|| {
        let shared = Arc::new((Idle::default(), AtomicUsize::new(0)));
        let scheduler = in_thread(&shared, work_once);
        let other = in_thread(&shared, |(idle, _)| idle.notify());
        shared.1.store(1, Relaxed);
        shared.0.notify();
        scheduler.join().unwrap();
        other.join().unwrap();
        assert_eq!(shared.0.asleep(), 0);
    });
}

#[test]
fn a_scheduler_that_is_roused_sees_what_came_before() {
    check(|| {
        let shared = Arc::new((Idle::default(), AtomicUsize::new(0)));
        let scheduler = in_thread(&shared, work_once);
        shared.1.store(1, Relaxed);
        shared.0.rouse_all();
        scheduler.join().unwrap();
        assert_eq!(shared.0.asleep(), 0);
    });
}
