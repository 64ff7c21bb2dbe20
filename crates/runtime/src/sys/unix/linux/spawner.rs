//! The thread that starts all children.
//!
//! Between its creation and its `exec`, a child has a copy of every descriptor of its creator. A
//! file that is closed meanwhile stays open there, so that a script just written is `etxtbsy`, and
//! the port of a closed listener `eaddrinuse`. OTP avoids that with a helper process. This thread
//! does the same with a table of descriptors of its own, and gets each child's pipes through a
//! socket. It starts with the first child.

use std::ffi::c_uint;
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixDatagram;
use std::sync::{Mutex, mpsc};

use super::socket::{DESCRIPTORS, message};
use crate::sys::descriptor::Descriptor;
use crate::sys::lock;
use crate::sys::unix::child::Plan;

struct Spawner {
    socket: Descriptor,
    plans: mpsc::Sender<Plan>,
    results: mpsc::Receiver<io::Result<libc::pid_t>>,
}

static SPAWNER: Mutex<Option<Spawner>> = Mutex::new(None);

/// Starts a child that has the open `files` under the plan's targets.
pub(in crate::sys::unix) fn spawn(plan: Plan, files: &[i32]) -> io::Result<libc::pid_t> {
    let mut guard = lock(&SPAWNER);
    let spawner = match &mut *guard {
        Some(spawner) => spawner,
        none => none.insert(Spawner::start()?),
    };
    message::send(&spawner.socket, None, &[(DESCRIPTORS, files)], &[0])?;
    spawner.plans.send(plan).expect("the thread never ends");
    spawner.results.recv().expect("the thread never ends")
}

impl Spawner {
    fn start() -> io::Result<Spawner> {
        let (near, far) = UnixDatagram::pair()?;
        let far = Descriptor::new(far);
        let ((plans, inbox), (outbox, results)) = (mpsc::channel(), mpsc::channel());
        crate::sys::background("spawner", move || {
            // A handler would not find its descriptors here, and must not run in a child.
            block_signals();
            let is_alone = leave_shared_table(far.number());
            for plan in inbox {
                _ = outbox.send(serve(&far, &plan, is_alone));
            }
        })?;
        Ok(Spawner { socket: Descriptor::new(near), plans, results })
    }
}

fn serve(socket: &Descriptor, plan: &Plan, is_alone: bool) -> io::Result<libc::pid_t> {
    // SAFETY: only `spawn` sends, so the items are descriptors that nothing else here owns.
    let adopt = |(_, number)| Descriptor(unsafe { File::from_raw_fd(number) });
    let files: Vec<_> = message::receive(socket, 1)?.items.into_iter().map(adopt).collect();
    if files.len() != plan.targets.len() {
        // The system drops those that the table has no room for.
        return Err(io::Error::from_raw_os_error(libc::EMFILE));
    }
    plan.start(&files, !is_alone)
}

fn block_signals() {
    // SAFETY: the set is filled before it is read.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
    }
}

/// Gives this thread a table with only the standard streams and `kept`. Tells whether it could,
/// which takes Linux 5.9.
fn leave_shared_table(kept: i32) -> bool {
    let kept = kept as c_uint;
    // SAFETY: with this flag, descriptors are closed only in this thread's own table, and the
    // thread uses none of them.
    let close = |first: c_uint, last: c_uint| unsafe {
        libc::syscall(libc::SYS_close_range, first, last, libc::CLOSE_RANGE_UNSHARE) == 0
    };
    close(kept + 1, c_uint::MAX) && (kept <= 3 || close(3, kept - 1))
}
