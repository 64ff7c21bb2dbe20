//! The carried bytecode of a node, with what other nodes need to call the funs of its native code.

use erlcast_project::{DualModule, Error, NativeFun};
use erlcast_syntax::ast::Expr;

use super::files::{Kind, interface, kind, syntax};
use super::outlines::file_fingerprint;
use crate::workspace::DatabaseHost;
use crate::{Db, File, Key};

/// Adds that to the `.beam` file of each of these files, whose modules are native. Those that the
/// cache lacks share one VM.
pub fn add_twins(db: &dyn Db, beams: &mut [(File, &mut Vec<u8>)]) -> Result<(), Error> {
    let mut missing = Vec::new();
    for (file, beam) in beams {
        let key = Key::of(("twins", file_fingerprint(db, *file), &**beam));
        match db.cache().and_then(|cache| cache.get(key)) {
            Some(stored) => **beam = stored,
            None => missing.push((key, *file, native_funs(db, *file), beam)),
        }
    }

    let with_funs = missing.iter().filter(|(_, _, funs, _)| !funs.is_empty());
    let modules = with_funs.map(|(_, file, funs, beam)| DualModule {
        syntax: syntax(db, *file),
        beam,
        is_made_from_syntax: kind(db, *file) != Kind::Beam,
        funs,
    });
    let host = DatabaseHost { db, trust: db.project().trust(db) };
    let mut made = erlcast_project::add_twins(&host, &modules.collect::<Vec<_>>())?.into_iter();

    for (key, _, funs, beam) in missing {
        if !funs.is_empty() {
            **beam = made.next().expect("each module has an answer");
        }
        db.cache().map_or(Ok(()), |cache| cache.put(key, beam))?;
    }
    Ok(())
}

/// The funs in `file` that capture variables.
fn native_funs(db: &dyn Db, file: File) -> Vec<NativeFun> {
    let mut funs = Vec::new();
    for (function, source) in syntax(db, file).functions() {
        if !function.nodes.exprs.values().any(|expr| matches!(expr, Expr::Fun { .. })) {
            continue;
        }
        for closure in erlcast_lower::closures(interface(db, file), function) {
            let erlcast_lower::Closure { id, name, plain_name, variables } = closure;
            funs.push(NativeFun { name, plain_name, line: source[id].line, variables });
        }
    }
    funs
}
