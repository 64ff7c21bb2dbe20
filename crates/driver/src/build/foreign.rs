//! NIFs and port programs that were built for another machine than the program's.

use std::path::{Path, PathBuf};

use erlcast_target::{Processor, Target};

use crate::Error;

/// How much of a file says which machine it is for.
pub(super) const HEADER_BYTES: usize = 20;

/// Fails if one of an application's `files`, which come with their first bytes, cannot run on
/// `target`. An application may have one name for several machines, and choose among them.
pub(super) fn check(files: &[(&Path, Vec<u8>)], target: Target) -> Result<(), Error> {
    if !target.is_linux() {
        return check_other_system(files, target);
    }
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

/// Fails if one of `files` is for Linux, and none of that name but for its ending is for `target`.
fn check_other_system(files: &[(&Path, Vec<u8>)], target: Target) -> Result<(), Error> {
    const PE: &[&[u8]] = &[b"MZ"];
    /// For one processor, and for several.
    const MACH_O: &[&[u8]] = &[b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let starts = if target.is_windows() { PE } else { MACH_O };
    let is_own = |header: &[u8]| starts.iter().any(|start| header.starts_with(start));
    let has_twin = |path: &Path| {
        files.iter().any(|(other, header)| other.file_stem() == path.file_stem() && is_own(header))
    };
    match files.iter().find(|(path, header)| machine(header).is_some() && !has_twin(path)) {
        None => Ok(()),
        Some((path, _)) => Err(Error::Input(format!(
            "`{}` was built for Linux, and the program is for {target}.\n\
             Build that file for {target}, or give `--ignore priv` if the program never runs it.",
            shown(path).display()
        ))),
    }
}

/// Fails if `program`, which is the `heart` of the OTP that builds, cannot run on `target`.
pub(super) fn check_heart(program: &[u8], target: Target) -> Result<(), Error> {
    let wanted = target.processor().facts().elf_machine;
    if target.is_linux() && machine(program).is_none_or(|machine| machine == wanted) {
        return Ok(());
    }
    Err(Error::Input(format!(
        "`-heart` needs OTP's program `heart`, which is for this machine and not for {target}.\n\
         Take the flag out of `vm.args`."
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
