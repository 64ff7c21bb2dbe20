//! NIFs and port programs that were built for another machine than the program's.

use std::path::{Path, PathBuf};

use erlcast_target::{Processor, Target};

use crate::Error;

/// How much of a file says which machine it is for.
pub(super) const HEADER_BYTES: usize = 20;

/// Fails if one of an application's `files`, which come with their first bytes, cannot run on
/// `target`. An application may have one name for several machines, and choose among them.
pub(super) fn check(files: &[(&Path, Vec<u8>)], target: Target) -> Result<(), Error> {
    let wanted = target.processor();
    let machines = files.iter().filter_map(|(path, header)| Some((*path, machine(header)?)));
    let (own, foreign): (Vec<_>, Vec<_>) =
        machines.partition(|&(_, machine)| machine == wanted.facts().elf_machine);
    let has_twin = |path: &Path| own.iter().any(|(own, _)| own.file_name() == path.file_name());
    let Some(&(path, machine)) = foreign.iter().find(|(path, _)| !has_twin(path)) else {
        return Ok(());
    };
    let known = Processor::ALL.into_iter().find(|it| it.facts().elf_machine == machine);
    let actual = known.map_or("another processor".into(), |processor| processor.to_string());
    Err(Error::Input(format!(
        "`{}` was built for {actual}, and the program is for {wanted}.\n\
         Build that file for {wanted}, or give `--ignore priv` if the program never runs it.",
        shown(path).display()
    )))
}

/// The processor of an executable or a shared library in the ELF format.
fn machine(header: &[u8]) -> Option<u16> {
    const BIG_ENDIAN: u8 = 2;
    const RUNNABLE: [u16; 2] = [2, 3];
    let header = header.first_chunk::<HEADER_BYTES>().filter(|it| it.starts_with(b"\x7fELF"))?;
    let read = if header[5] == BIG_ENDIAN { u16::from_be_bytes } else { u16::from_le_bytes };
    let [kind, machine] = [16, 18].map(|at| read([header[at], header[at + 1]]));
    RUNNABLE.contains(&kind).then_some(machine)
}

fn shown(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_owned()
}
