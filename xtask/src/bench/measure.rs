//! Timing whole processes. Noise only ever adds, so of several runs the best counts.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::shell::Result;

/// What a process took, and what it printed.
pub(super) struct Run {
    pub(super) seconds: f64,
    pub(super) megabytes: f64,
    pub(super) output: String,
}

/// Runs `command`, which must succeed.
pub(super) fn once(command: &mut Command) -> Result<Run> {
    let name = command.get_program().display().to_string();
    let failed = |error| format!("cannot run {name}: {error}");
    let (start, mut output, mut status) = (Instant::now(), String::new(), 0);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
    child.stdout.take().expect("it is piped").read_to_string(&mut output).map_err(failed)?;
    // SAFETY: zeros are a valid `rusage`, and nothing else waits for this child.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    let (seconds, megabytes) = (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1024.0);
    if waited < 0 || status != 0 {
        return Err(format!("{name} failed, having printed {output:?}"));
    }
    Ok(Run { seconds, megabytes, output })
}

/// The best of `count` runs of each command. They take turns, so that all meet the same noise.
pub(super) fn best<const N: usize>(count: usize, mut commands: [Command; N]) -> Result<[Run; N]> {
    let mut best = std::array::from_fn(|_| Run {
        seconds: f64::INFINITY,
        megabytes: f64::INFINITY,
        output: String::new(),
    });
    for _ in 0..count {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let Run { seconds, megabytes, output } = once(command)?;
            let (seconds, megabytes) = (seconds.min(best.seconds), megabytes.min(best.megabytes));
            *best = Run { seconds, megabytes, output };
        }
    }
    Ok(best)
}
