//! From the final IR of a function to its frames.

use erlcast_abi::Word;
use erlcast_framing::{FrameForm, frame_form};

use super::{FunctionId, optimised};
use crate::Db;

/// The frame form of `function` on a target with this size of word: what its code, its debug
/// information and an editor's hints are all made from. It fails if there is no such function, or
/// if the verifier rejects its IR, which is a bug.
#[salsa::tracked]
pub fn frames<'db>(
    db: &'db dyn Db,
    function: FunctionId<'db>,
    word: Word,
) -> Result<FrameForm, String> {
    let unit = &optimised(db, function).ok_or("it has no code")?.unit;
    erlcast_ir::verify(unit).map_err(|error| error.to_string())?;
    let form = frame_form(unit.clone(), word);
    let passes = db.project().passes(db);
    if cfg!(debug_assertions) || passes == passes.verified() {
        form.check()?;
    }
    Ok(form)
}
