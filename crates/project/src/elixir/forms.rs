//! The abstract code of Elixir's modules.
//!
//! Their debug information is Elixir's own syntax, which only its compiler can translate. Starting
//! a VM for that takes far longer than a module does, so each start serves a whole folder.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use erlcast_syntax::beam;
use erlcast_term::Term;

use super::Elixir;
use crate::system::entries;
use crate::vm::{self, Question};
use crate::{Error, Host, Otp};

/// The module that the VM runs. Its comment has the form of the request and of the answer.
const RUNNER: &str = include_str!("../../erlang/erlcast_elixir_forms.erl");

/// The forms of the module in the file at `path`, which holds `beam`, in the external format.
pub fn elixir_forms(host: &dyn Host, path: &Path, beam: &[u8]) -> Result<Vec<u8>, Error> {
    // The modules of a folder are mostly asked for at once, and one VM serves them all.
    static CONVERTING: Mutex<()> = Mutex::new(());

    let elixir = installation(host)?;
    if let Some(forms) = host.recall(&key(elixir, beam)) {
        return Ok(forms);
    }
    let _alone = CONVERTING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(forms) = host.recall(&key(elixir, beam)) {
        return Ok(forms);
    }
    // These only fill the cache, so the answer does not depend on them.
    let folder = path.parent().unwrap_or(Path::new(""));
    let siblings = entries(folder).into_iter().filter(|name| name.ends_with(".beam"));
    let siblings = siblings.filter_map(|name| std::fs::read(folder.join(name)).ok());
    let siblings: Vec<_> =
        siblings.filter(|other| other != beam && is_new(host, elixir, other)).collect();
    let beams: Vec<_> = [beam].into_iter().chain(siblings.iter().map(Vec::as_slice)).collect();
    let first = convert(host, elixir, &beams)?.into_iter().next().flatten();
    first.ok_or_else(|| {
        Error::Input(format!(
            "Elixir {} cannot read the debug information in this file: compile it with that \
             version, and do not strip it",
            elixir.version
        ))
    })
}

/// Fills the cache for modules that are in no folder.
pub(super) fn prepare(host: &dyn Host, beams: &[Arc<[u8]>]) -> Result<(), Error> {
    let elixir = installation(host)?;
    let new: Vec<_> =
        beams.iter().map(|beam| &**beam).filter(|beam| is_new(host, elixir, beam)).collect();
    if !new.is_empty() {
        convert(host, elixir, &new)?;
    }
    Ok(())
}

fn installation(host: &dyn Host) -> Result<&Elixir, Error> {
    host.otp().and_then(Otp::elixir).ok_or_else(|| {
        Error::Input("the BEAM file was compiled from Elixir, which this build does not use".into())
    })
}

fn key<'a>(elixir: &'a Elixir, beam: &'a [u8]) -> [&'a [u8]; 3] {
    [RUNNER.as_bytes(), elixir.version.as_bytes(), beam]
}

fn is_new(host: &dyn Host, elixir: &Elixir, beam: &[u8]) -> bool {
    host.recall(&key(elixir, beam)).is_none() && beam::is_from_elixir(beam)
}

fn convert(
    host: &dyn Host,
    elixir: &Elixir,
    beams: &[&[u8]],
) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let request = Term::list(beams.iter().map(|&beam| Term::binary(beam)));
    let code_path = &[elixir.root.join("lib/elixir/ebin")];
    let inputs = &[elixir.version.as_bytes()];
    let answer = vm::ask(host, &Question { runner: RUNNER, request, inputs, code_path })?;
    let mut converted = Vec::new();
    for (beam, forms) in beams.iter().zip(answer.value.as_list().unwrap_or_default()) {
        if let Some(forms) = forms.as_binary() {
            host.remember(&key(elixir, beam), forms)?;
        }
        converted.push(forms.as_binary().map(Vec::from));
    }
    Ok(converted)
}
