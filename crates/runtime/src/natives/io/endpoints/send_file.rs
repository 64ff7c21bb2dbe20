//! Sending a file. That may wait for a disk, so it runs off the schedulers and outside the lock.

use std::io;
use std::sync::Arc;

use super::send::writer;
use super::{Open, Operation, Refusal, answer, locked, opened, unsupported};
use crate::heap::term::Term;
use crate::heap::{Fragment, Heap};
use crate::io::endpoint::waiting::Role;
use crate::io::endpoint::{File, Shared};
use crate::io::errno::reason;
use crate::natives::io::files;
use crate::sys::descriptor::Descriptor;
use crate::sys::lock;
use crate::sys::socket::catalogue::FEATURES;
use crate::vm::native::{Error, Name, OrBadarg};
use crate::vm::process::{Call, Transfer};

natives! {
    transfer "prim_socket":"nif_sendfile"/5 => |p, s, handle, at, size, file| {
        send_file(writer(p, s, handle), at, size, Some(file))
    };
    transfer "prim_socket":"nif_sendfile"/4 => |p, s, handle, at, size| {
        send_file(writer(p, s, handle), at, size, None)
    };
    // A socket closes its copy of the file itself, and never asks the registry for this.
    leaf "prim_socket":"nif_sendfile"/1 => |p, s| answer(p, locked(s).map(|_| atom!(ok)));
}

/// The most bytes in one system call.
const CHUNK_SIZE: usize = 1 << 30;

struct Job {
    shared: Shared,
    pid: Term<'static>,
    file: Arc<File>,
    source: Arc<Descriptor>,
    start: i64,
    size: u64,
}

/// Without a `file`, this goes on with that of the last call. A `size` of 0 is all the rest.
#[inline(never)]
fn send_file<'a>(
    operation: Operation<'a>,
    at: Term<'a>,
    size: Term<'a>,
    file: Option<Term<'a>>,
) -> Result<Transfer<'a>, Error<'a>> {
    if !FEATURES.contains(&"sendfile") {
        return unsupported().map(Transfer::Return);
    }
    let (p, start, size) = (operation.p, at.as_int().or_badarg()?, size.as_int().or_badarg()?);
    let shared = operation.socket.as_resource::<Shared>().or_badarg()?.clone();
    let prepare = || {
        let Open { file: socket, endpoint } = &mut opened(operation.socket)?;
        if operation.queue_up(endpoint)?.is_some() {
            return Ok(None);
        }
        if let Some(file) = file {
            let source = files::duplicate(file)?;
            if source.is_err() {
                endpoint.leave(Role::Writer, p.pid());
            }
            endpoint.source = Some(Arc::new(source?));
        }
        let source = endpoint.source.clone().ok_or(Refusal::Raised(atom!(state)))?;
        operation.enter(endpoint);
        let size = if size == 0 { u64::MAX } else { size };
        Ok(Some(Job { shared, pid: p.pid(), file: socket.clone(), source, start, size }))
    };
    let call = Call(&Name { module: "prim_socket", name: "nif_sendfile" }, &[]);
    match prepare() {
        Ok(Some(job)) => Ok(p.run_blocking(call, || Ok(Fragment::build(|heap| job.run(heap))))),
        Ok(None) => Ok(Transfer::Return(atom!(select))),
        Err(refusal) => answer(p, Err(refusal)).map(Transfer::Return),
    }
}

impl Job {
    fn run(self, heap: &Heap) -> Term<'_> {
        let (mut sent, mut tries) = (0, 0);
        let result = self.send(&mut sent, &mut tries);
        drop(self.file);

        let mut endpoint = lock(&self.shared);
        // The socket has been closed meanwhile, or the caller killed.
        if endpoint.place(Role::Writer, self.pid).is_none() {
            return heap.tuple(&[atom!(error), atom!(closed)]);
        }
        let counters = &mut endpoint.counters;
        counters.send_file_calls += 1;
        counters.send_file_largest_call = counters.send_file_largest_call.max(sent);
        counters.send_file.tries += tries;
        counters.send_file.add_part(sent as usize);
        match result {
            Ok(true) => {
                counters.send_file.packets += u64::from(sent != 0);
                counters.send_file.end_packet();
                endpoint.source = None;
                endpoint.leave(Role::Writer, self.pid);
                heap.tuple(&[atom!(ok), heap.int(sent)])
            }
            Ok(false) => {
                counters.send_file.waits += 1;
                endpoint.wait(Role::Writer, self.pid);
                heap.tuple(&[atom!(select), heap.int(sent)])
            }
            Err(error) => {
                let reason = reason(error);
                counters.send_file.failures += 1;
                endpoint.source = None;
                endpoint.fail(Role::Writer, self.pid, reason);
                heap.tuple(&[atom!(error), reason])
            }
        }
    }

    /// Sends until the socket is full, and tells whether the end came first.
    fn send(&self, sent: &mut u64, tries: &mut u64) -> io::Result<bool> {
        while *sent < self.size {
            let most = (self.size - *sent).min(CHUNK_SIZE as u64) as usize;
            *tries += 1;
            match self.file.0.send_file(
                &self.source,
                self.start.saturating_add_unsigned(*sent),
                most,
            )? {
                Some(0) => break,
                Some(count) => *sent += count as u64,
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}
