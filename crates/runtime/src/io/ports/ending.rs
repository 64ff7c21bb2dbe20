//! Writing out what ports have accepted, at the end of the program.
//!
//! By then only the processes of ports run. Commands may still be in their mailboxes.

use std::time::Duration;

use super::{enter, numbers};
use crate::vm::scheduler::table;

/// The pauses between two looks at the ports, which double from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LAST_PAUSE: Duration = Duration::from_millis(10);

/// Whether no port has anything left to write.
pub(crate) fn is_all_written() -> bool {
    numbers().into_iter().all(|number| {
        is_served(number) && enter(number, |_, driver| driver.queued()).unwrap_or(0) == 0
    })
}

/// Closes the ports, and blocks until they have written everything or failed.
pub(crate) fn write_all() {
    let mut pause = FIRST_PAUSE;
    while !is_all_written() {
        for number in numbers().into_iter().filter(|&number| is_served(number)) {
            enter(number, |port, _| port.close(atom!(normal)));
        }
        std::thread::sleep(pause);
        pause = LAST_PAUSE.min(pause * 2);
    }
}

/// Whether the port's process has passed all its commands to the driver.
fn is_served(number: usize) -> bool {
    table::is_idle(number) || !table::contains(number)
}
