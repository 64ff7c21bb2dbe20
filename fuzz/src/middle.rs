//! What follows once there is a syntax tree, wherever it came from.

use erlcast_ir::verify;
use erlcast_lower::{Provenance, generated_unit, lower_function};
use erlcast_sema::check::{NoModules, check};
use erlcast_sema::interface;
use erlcast_syntax::Diagnostic;
use erlcast_syntax::ast::Module;

/// Checks a module, and lowers it even if it has errors. Every unit must satisfy the verifier.
pub(crate) fn check_and_lower(module: &Module) -> Vec<Diagnostic> {
    let env = interface(module);
    let written = module.functions().map(|(function, _)| lower_function(&env, function).unit);
    let generated =
        env.generated.iter().filter_map(|name| generated_unit(&env, &Provenance::default(), name));
    for unit in written.chain(generated) {
        if let Err(error) = verify(&unit) {
            panic!("{error}\n{unit}");
        }
    }
    check(module, &[], &NoModules)
}
