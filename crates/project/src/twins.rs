//! What lets a node that runs a module as bytecode call the funs that its native code has made.

use std::path::Path;

use erlcast_syntax::ast::Module;
use erlcast_syntax::{abstract_format, parse_text};
use erlcast_term::{Atom, Term};

use crate::vm::{self, Question};
use crate::{Error, Host, object_code};

/// The module that the VM runs. Its comment has the method, and the form of what it adds.
const RUNNER: &str = include_str!("../erlang/erlcast_twins.erl");

/// A module that is both native code and bytecode.
#[derive(Debug)]
pub struct DualModule<'a> {
    /// What the native code is made from.
    pub syntax: &'a Module,
    /// Its `.beam` file.
    pub beam: &'a [u8],
    /// Whether [`object_code`] has made that file from the same syntax.
    pub is_made_from_syntax: bool,
    /// Those of its funs that capture variables.
    pub funs: &'a [NativeFun],
}

/// A fun in native code.
#[derive(Debug)]
pub struct NativeFun {
    /// The name of its function.
    pub name: Atom,
    /// The same as `'-f/1-fun-N-'`, even if it calls itself.
    pub plain_name: Atom,
    /// Where it starts.
    pub line: u32,
    /// What it captures, in order.
    pub variables: Vec<Atom>,
}

/// The `.beam` file of each module, with a chunk that tells how its funs and the native ones agree.
pub fn add_twins(host: &dyn Host, modules: &[DualModule<'_>]) -> Result<Vec<Vec<u8>>, Error> {
    if modules.is_empty() {
        return Ok(Vec::new());
    }
    let runner = parse_text(&vm::with_common_part(RUNNER)).module;
    let code = object_code(host, &[(Path::new("erlcast_twins.erl"), &runner)])?.pop().flatten();
    let code = code.ok_or_else(|| Error::Setup("OTP's compiler refuses `erlcast_twins`".into()))?;
    let request = Term::tuple([Term::binary(code), Term::list(modules.iter().map(describe))]);
    let answer = vm::ask(host, &Question { runner: RUNNER, request, inputs: &[], code_path: &[] })?;
    let beams = answer.value.as_list().unwrap_or_default();
    Ok(beams.iter().filter_map(|beam| beam.as_binary().map(Vec::from)).collect())
}

fn describe(module: &DualModule<'_>) -> Term {
    let funs = module.funs.iter().map(|fun| {
        let [name, plain_name] = [&fun.name, &fun.plain_name].map(|it| Term::Atom(it.clone()));
        let variables = Term::list(fun.variables.iter().cloned().map(Term::Atom));
        Term::tuple([name, plain_name, Term::Int(fun.line.into()), variables])
    });
    Term::tuple([
        Term::binary(module.beam.to_vec()),
        Term::boolean(module.is_made_from_syntax),
        Term::list(abstract_format::to_terms(module.syntax).unwrap_or_default()),
        Term::list(funs),
    ])
}
