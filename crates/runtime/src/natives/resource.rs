//! Giving a value of the runtime's to a process, as a reference.

use std::any::Any;
use std::sync::Arc;

use crate::heap::Resource;
use crate::heap::term::Term;
use crate::vm::process::Process;

impl Process {
    /// A new reference that keeps `value` alive, which holds about `bytes` of memory.
    pub(crate) fn wrap(&self, value: impl Any + Send + Sync, bytes: usize) -> Term<'_> {
        let id = self.make_reference().id;
        self.resource(Arc::new(Resource { id, bytes, value: Box::new(value) }))
    }
}
