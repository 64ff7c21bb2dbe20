//! OTP's own compiler, for the modules whose bytecode a program carries.

use std::path::Path;

use erlcast_syntax::abstract_format;
use erlcast_syntax::ast::Module;
use erlcast_term::Term;

use crate::vm::{self, Question};
use crate::{Error, Host};

/// The module that the VM runs. Its comment has the form of the request and of the answer.
const RUNNER: &str = include_str!("../erlang/erlcast_compile.erl");

/// The `.beam` file of each module, with debug information, or nothing if the compiler refuses it.
/// Each comes with the path of its source, and its parse transforms have run.
pub fn object_code(
    host: &dyn Host,
    modules: &[(&Path, &Module)],
) -> Result<Vec<Option<Vec<u8>>>, Error> {
    if modules.is_empty() {
        return Ok(Vec::new());
    }
    let describe = |(path, module): &(&Path, &Module)| {
        let forms = abstract_format::to_terms(module).unwrap_or_default();
        let features = Term::list(module.features.iter().cloned().map(Term::Atom));
        Term::tuple([Term::string(&path.to_string_lossy()), features, Term::list(forms)])
    };
    let request = Term::list(modules.iter().map(describe));
    // The compiler records where each source is.
    let here = std::env::current_dir().map_err(Error::io("find", Path::new(".")))?;
    let inputs = &[here.as_os_str().as_encoded_bytes()];
    let answer = vm::ask(host, &Question { runner: RUNNER, request, inputs, code_path: &[] })?;
    let beams = answer.value.as_list().unwrap_or_default();
    Ok(beams.iter().map(|beam| beam.as_binary().map(Vec::from)).collect())
}
