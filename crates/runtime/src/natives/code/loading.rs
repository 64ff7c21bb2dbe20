//! The natives under OTP's code server and purger.

use std::sync::{Arc, Mutex};

use crate::bytecode::container::Container;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::sys::lock;
use crate::sys::sort;
use crate::vm::modules::{self, Image, Provenance, Refusal};
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::{Process, Transfer};
use crate::vm::tracing::patterns;
use crate::vm::{program, report};

natives! {
    leaf "erts_internal":"prepare_loading"/2 => prepare;
    leaf "erlang":"has_prepared_code_on_load"/1 => has_on_load;
    leaf "erlang":"finish_loading"/1 => finish;
    transfer "erlang":"call_on_load_function"/1 => call_on_load;
    leaf "erlang":"finish_after_on_load"/2 => finish_on_load;
    leaf "erlang":"delete_module"/1 => delete;
    leaf "erlang":"check_old_code"/1 => |_, name| Ok(Term::bool(modules::has_old_code(module(name)?)));
    transfer "erts_internal":"check_process_code"/1 => check_own_code;
    leaf "erts_internal":"purge_module"/2 => purge;
    leaf "erts_internal":"beamfile_chunk"/2 => chunk;
    leaf "erts_internal":"beamfile_module_md5"/1 => md5;
}

/// A module that has been read, until it is loaded.
struct Prepared(Mutex<Option<Arc<dyn Image>>>);

fn module(name: Term<'_>) -> Result<Atom, Error<'static>> {
    name.as_atom().or_badarg()
}

fn image(prepared: Term<'_>) -> Result<Arc<dyn Image>, Error<'static>> {
    prepared.as_resource::<Prepared>().and_then(|it| lock(&it.0).clone()).or_badarg()
}

fn prepare<'a>(p: &'a Process, name: Term<'a>, file: Term<'a>) -> Outcome<'a> {
    let (name, file) = (module(name)?, file.as_bytes().or_badarg()?);
    let Some(loader) = program::loader() else {
        report::advise(&format!(
            "`{name:?}` cannot be loaded, since the program was built with `--closed`"
        ));
        return Ok(p.tuple(&[atom!(error), atom!(notsup)]));
    };
    p.spend(file.len() / 16);
    let damage = match (loader.prepare)(&file, Provenance::Loaded) {
        Ok(image) if image.name() == name => {
            return Ok(p.wrap(Prepared(Mutex::new(Some(image))), file.len()));
        }
        Ok(image) => format!("it is the module {:?}", image.name()),
        Err(damage) => damage.to_owned(),
    };
    report::error(p, "Error loading module ~tw:~n  ~ts~n", &[name.term(), p.string(&damage)]);
    Ok(p.tuple(&[atom!(error), atom!(badfile)]))
}

fn has_on_load<'a>(_: &'a Process, prepared: Term<'a>) -> Outcome<'a> {
    Ok(Term::bool(image(prepared)?.on_load().is_some()))
}

fn finish<'a>(p: &'a Process, list: Term<'a>) -> Outcome<'a> {
    let prepared = list.to_vec()?;
    let images = prepared.iter().map(|&it| image(it)).collect::<Result<Vec<_>, _>>()?;
    let about =
        |tag, names: Vec<Atom>| p.tuple(&[tag, p.list(names.into_iter().map(|it| it.term()))]);

    let mut names: Vec<_> = images.iter().map(|image| image.name()).collect();
    sort::by(&mut names, Ord::cmp);
    let twice: Vec<_> =
        names.chunk_by(Atom::eq).filter(|run| run.len() > 1).map(|run| run[0]).collect();
    if !twice.is_empty() {
        return Ok(about(atom!(duplicated), twice));
    }
    let has_on_load = images.iter().any(|image| image.on_load().is_some());
    if has_on_load && images.len() > 1 {
        return Err(Error::SystemLimit);
    }

    match modules::finish_loading(&images) {
        Err((Refusal::NotPurged, names)) => return Ok(about(atom!(not_purged), names)),
        Err((Refusal::Sealed, names)) => {
            names.iter().copied().for_each(explain_seal);
            return Ok(about(atom!(sealed), names));
        }
        Ok(()) if has_on_load => {}
        Ok(()) => names.iter().copied().for_each(patterns::notice_load),
    }
    // A purge frees the code, whoever still has these references.
    for prepared in prepared.iter().filter_map(|it| it.as_resource::<Prepared>()) {
        lock(&prepared.0).take();
    }
    Ok(if has_on_load { about(atom!(on_load), names) } else { atom!(ok) })
}

fn explain_seal(name: Atom) {
    report::advise(&format!(
        "`{name:?}` cannot be replaced, since native code calls it directly. Build with \
         `--replaceable own`, or `--replaceable all` for a module of kernel, stdlib or compiler"
    ));
}

fn call_on_load<'a>(p: &'a Process, name: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    Ok(p.call_entry(modules::on_load_entry(module(name)?).or_badarg()?, &[]))
}

fn finish_on_load<'a>(_: &'a Process, name: Term<'a>, is_accepted: Term<'a>) -> Outcome<'a> {
    let is_finished = modules::finish_on_load(module(name)?, is_accepted.as_bool().or_badarg()?);
    if is_finished && is_accepted == Term::bool(true) {
        patterns::notice_load(module(name)?);
    }
    is_finished.then(|| Term::bool(true)).or_badarg()
}

fn delete<'a>(_: &'a Process, name: Term<'a>) -> Outcome<'a> {
    match modules::delete(module(name)?) {
        Ok(true) => {
            patterns::notice_load(module(name)?);
            Ok(Term::bool(true))
        }
        Ok(false) => Ok(atom!(undefined)),
        Err(Refusal::NotPurged) => Err(Error::Badarg),
        Err(Refusal::Sealed) => {
            explain_seal(module(name)?);
            Err(Error::Badarg)
        }
    }
}

fn check_own_code<'a>(p: &'a Process, name: Term<'a>) -> Result<Transfer<'a>, Error<'a>> {
    Ok(Transfer::Return(Term::bool(modules::is_running_old_code(p, module(name)?))))
}

fn purge<'a>(p: &'a Process, name: Term<'a>, step: Term<'a>) -> Outcome<'a> {
    let name = module(name)?;
    if p.life.name.get() != atom!(erts_code_purger) {
        return Err(Error::Reason(atom!(notsup)));
    }
    Ok(Term::bool(match step.atom_name().or_badarg()? {
        "prepare" => modules::begin_purge(name, false),
        "prepare_on_load" => modules::begin_purge(name, true),
        "abort" => {
            modules::abort_purge(name);
            false
        }
        // SAFETY: OTP's purger takes this step only after it has asked each process, and has seen
        // the end of those that ran the code.
        "complete" => unsafe { modules::complete_purge(name) },
        _ => return Err(Error::Badarg),
    }))
}

fn chunk<'a>(p: &'a Process, file: Term<'a>, name: Term<'a>) -> Outcome<'a> {
    let (file, name) = (file.as_bytes().or_badarg()?, name.as_string().or_badarg()?);
    (name.len() == 4).then_some(()).or_badarg()?;
    let found = Container::open(&file).ok().and_then(|file| file.chunk(name.as_bytes()));
    Ok(found.map_or(atom!(undefined), |bytes| p.binary(bytes)))
}

fn md5<'a>(p: &'a Process, file: Term<'a>) -> Outcome<'a> {
    let file = file.as_bytes().or_badarg()?;
    Ok(Container::open(&file).map_or(atom!(undefined), |file| p.binary(&file.md5())))
}
