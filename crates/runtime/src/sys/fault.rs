//! The faults that end a program whatever its handlers.

use erlcast_abi::program::FAULT_STATUS;

/// Reports that the host refused memory, and exits. It allocates nothing.
#[cold]
pub(crate) fn out_of_memory() -> ! {
    const MESSAGE: &str = "erlcast: out_of_memory\n";
    crate::sys::stdio::flush_last_words();
    super::os::stdio::write_error(MESSAGE);
    super::os::stdio::exit(FAULT_STATUS)
}
