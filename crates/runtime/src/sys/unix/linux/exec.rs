//! From the creation of a child to its `exec`.
//!
//! Meanwhile the child runs in this program's memory, and its creator stands still, so a large
//! heap costs nothing. It may only make system calls. `posix_spawn` works the same way, but leaves
//! no child after a failure, and `std::process::Command` would fork to start a session.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use crate::sys::descriptor::Descriptor;
use crate::sys::errno::{self, counted};
use crate::sys::unix::child::Plan;

/// The child's stack, in units that have a stack's alignment.
const STACK_UNITS: usize = 2048;
/// The lowest descriptor that is no target.
const ABOVE_TARGETS: c_int = 5;
/// Descriptors are searched for strays up to here.
const LAST_STRAY: c_int = 1023;

#[repr(align(16))]
struct StackUnit(#[expect(dead_code, reason = "only its size matters")] [u8; 16]);

/// All that the child needs, since it cannot allocate.
struct Launch<'a> {
    plan: &'a Plan,
    files: Vec<c_int>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    may_have_strays: bool,
}

impl Plan {
    /// The calling thread must have all signals blocked, or a handler could run in the child.
    /// Strays are descriptors that `exec` would leave open.
    pub(super) fn start(&self, files: &[Descriptor], may_have_strays: bool) -> io::Result<c_int> {
        let pointers = |strings: &[CString]| -> Vec<_> {
            strings.iter().map(|string| string.as_ptr()).chain([null()]).collect()
        };
        let mut launch = Launch {
            plan: self,
            files: files.iter().map(Descriptor::number).collect(),
            arguments: pointers(&self.program.arguments),
            environment: pointers(&self.program.environment),
            may_have_strays,
        };
        let mut stack = Box::<[StackUnit]>::new_uninit_slice(STACK_UNITS);
        let top: *mut MaybeUninit<StackUnit> = stack.as_mut_ptr_range().end;
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: the call returns when the child has no more use for the stack and the launch.
        let id = unsafe { libc::clone(enter, top.cast(), flags, (&raw mut launch).cast()) };
        counted(id).map(|_| id)
    }
}

extern "C" fn enter(launch: *mut c_void) -> c_int {
    // SAFETY: that is what `start` passes, and its thread stands still.
    let launch = unsafe { &mut *launch.cast::<Launch<'_>>() };
    let Err(error) = launch.run();
    crate::sys::exit::now(errno::code(&error))
}

impl Launch<'_> {
    fn run(&mut self) -> io::Result<std::convert::Infallible> {
        let program = &self.plan.program;
        if let Some(folder) = &program.folder {
            enter_folder(folder)?;
        }
        self.place_files()?;
        // SAFETY: the child has signal actions of its own. The set is cleared before it is read,
        // and both arrays of C strings end with null.
        unsafe {
            libc::setsid();
            // glibc's `signal` refuses the two that it keeps for itself, which its `posix_spawn`
            // leaves ignored. To the kernel, zeros are the default action.
            let (default, set_size) = ([0_u64; 4], size_of::<u64>());
            for signal in 1..=libc::SIGRTMAX() {
                libc::syscall(libc::SYS_rt_sigaction, signal, &default, null::<u64>(), set_size);
            }
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, null_mut());
            libc::execve(program.path.as_ptr(), self.arguments.as_ptr(), self.environment.as_ptr());
        }
        Err(io::Error::last_os_error())
    }

    fn place_files(&mut self) -> io::Result<()> {
        // SAFETY: the child has a table of descriptors of its own.
        unsafe {
            if self.may_have_strays {
                for stray in 3..=LAST_STRAY {
                    libc::fcntl(stray, libc::F_SETFD, libc::FD_CLOEXEC);
                }
            }
            // One file may have the number that another is to get.
            for file in &mut self.files {
                *file = counted(libc::fcntl(*file, libc::F_DUPFD_CLOEXEC, ABOVE_TARGETS))? as c_int;
            }
            for (&file, &target) in self.files.iter().zip(&self.plan.targets) {
                counted(libc::dup2(file, target))?;
            }
        }
        Ok(())
    }
}

fn enter_folder(folder: &CStr) -> io::Result<()> {
    // SAFETY: the name is a C string, and the child has a current folder of its own.
    let entered = counted(unsafe { libc::chdir(folder.as_ptr()) });
    if entered.is_err() {
        for part in [b"spawn: Could not cd to ", folder.to_bytes(), b"\n"] {
            // SAFETY: the pointer and length are those of a slice.
            unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
        }
    }
    entered.map(drop)
}
