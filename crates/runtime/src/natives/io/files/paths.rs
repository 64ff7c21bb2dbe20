//! The operations that take a file's name.

use std::ffi::OsStr;

use super::carried::writable;
use super::names::path;
use super::{Transferred, answer, blocking, carried, contents, effect, info, ok, overlay, unpack};
use crate::heap::Heap;
use crate::heap::term::Term;
use crate::sys::files::{self, File, Modes};
use crate::vm::native::{OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    transfer "prim_file":"read_file_nif"/1 => read_file;
    transfer "prim_file":"read_info_nif"/2 => read_info;
    transfer "prim_file":"read_link_nif"/1 => read_link;
    transfer "prim_file":"list_dir_nif"/1 => list_dir;
    transfer "prim_file":"make_dir_nif"/1 => make_dir;
    transfer "prim_file":"del_dir_nif"/1 => delete_dir;
    transfer "prim_file":"del_file_nif"/1 => delete_file;
    transfer "prim_file":"rename_nif"/2 => rename;
    transfer "prim_file":"make_hard_link_nif"/2 => make_hard_link;
    transfer "prim_file":"make_soft_link_nif"/2 => make_soft_link;
    transfer "prim_file":"set_permissions_nif"/2 => set_permissions;
    transfer "prim_file":"set_owner_nif"/3 => set_owner;
    transfer "prim_file":"set_time_nif"/4 => set_time;
    transfer "prim_file":"get_cwd_nif"/0 => get_cwd;
    transfer "prim_file":"set_cwd_nif"/1 => set_cwd;
    leaf "prim_file":"altname_nif"/1 => short_name;
    leaf "prim_file":"get_device_cwd_nif"/1 => drive_cwd;
}

fn short_name<'a>(p: &'a Process, name: Term<'a>) -> Outcome<'a> {
    Ok(answer(p, files::short_name(&path(name)?).map(|name| ok(p, raw_name(p, name)))))
}

fn drive_cwd<'a>(p: &'a Process, drive: Term<'a>) -> Outcome<'a> {
    let folder = files::drive_working_dir(drive.as_int().or_badarg()?);
    Ok(answer(p, folder.map(|folder| ok(p, raw_name(p, folder)))))
}

fn raw_name(heap: &Heap, name: impl AsRef<OsStr>) -> Term<'_> {
    heap.binary(name.as_ref().as_encoded_bytes())
}

fn read_file<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    blocking(p, nif!("read_file_nif"), move |heap| {
        let from_disk =
            || contents::read(heap, &File::open(&path, &Modes::default())?.0, None, usize::MAX);
        let bytes =
            carried::either(&path, from_disk, |entry| Ok(heap.binary(carried::contents(entry)?)));
        Ok(ok(heap, bytes?))
    })
}

fn read_info<'a>(p: &'a Process, name: Term<'a>, follow: Term<'a>) -> Transferred<'a> {
    let (path, follows) = (path(name)?, follow != Term::small(0));
    blocking(p, nif!("read_info_nif"), move |heap| {
        let found = carried::either(
            &path,
            || files::info(&path, follows),
            |entry| Ok(carried::info(entry)),
        );
        Ok(info::of(heap, &found?))
    })
}

fn read_link<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    blocking(p, nif!("read_link_nif"), move |heap| {
        let target = carried::either(&path, || files::read_link(&path), |_| Err(files::invalid()));
        Ok(ok(heap, raw_name(heap, target?)))
    })
}

fn list_dir<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    blocking(p, nif!("list_dir_nif"), move |heap| {
        let mut names = carried::either(&path, || files::list_dir(&path), carried::names)?;
        overlay::add_names(&path, &mut names);
        // `prim_file` reverses them again.
        let names = names.iter().rev();
        Ok(ok(heap, heap.list(names.map(|name| raw_name(heap, name)))))
    })
}

fn make_dir<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    effect(p, nif!("make_dir_nif"), move || files::make_dir(writable(&path)?))
}

fn delete_dir<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    effect(p, nif!("del_dir_nif"), move || files::delete_dir(writable(&path)?))
}

fn delete_file<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    effect(p, nif!("del_file_nif"), move || files::delete_file(writable(&path)?))
}

fn rename<'a>(p: &'a Process, from: Term<'a>, to: Term<'a>) -> Transferred<'a> {
    let (from, to) = (path(from)?, path(to)?);
    effect(p, nif!("rename_nif"), move || files::rename(writable(&from)?, writable(&to)?))
}

fn make_hard_link<'a>(p: &'a Process, existing: Term<'a>, new: Term<'a>) -> Transferred<'a> {
    let (existing, new) = (path(existing)?, path(new)?);
    effect(p, nif!("make_hard_link_nif"), move || files::make_hard_link(&existing, writable(&new)?))
}

fn make_soft_link<'a>(p: &'a Process, existing: Term<'a>, new: Term<'a>) -> Transferred<'a> {
    let (existing, new) = (path(existing)?, path(new)?);
    effect(p, nif!("make_soft_link_nif"), move || files::make_soft_link(&existing, writable(&new)?))
}

fn set_permissions<'a>(p: &'a Process, name: Term<'a>, mode: Term<'a>) -> Transferred<'a> {
    // OTP cannot set the sticky bit.
    let (path, mode) = (path(name)?, mode.as_int::<u32>().or_badarg()? & 0o6777);
    effect(p, nif!("set_permissions_nif"), move || files::set_permissions(writable(&path)?, mode))
}

fn set_owner<'a>(
    p: &'a Process,
    name: Term<'a>,
    user: Term<'a>,
    group: Term<'a>,
) -> Transferred<'a> {
    // -1 leaves it as it is.
    let id = |id: Term<'_>| id.as_int::<i32>().map(|id| u32::try_from(id).ok()).or_badarg();
    let (path, user, group) = (path(name)?, id(user)?, id(group)?);
    effect(p, nif!("set_owner_nif"), move || files::set_owner(writable(&path)?, user, group))
}

fn set_time<'a>(
    p: &'a Process,
    name: Term<'a>,
    accessed: Term<'a>,
    modified: Term<'a>,
    _created: Term<'a>,
) -> Transferred<'a> {
    let path = path(name)?;
    let (accessed, modified) = accessed.as_int().zip(modified.as_int()).or_badarg()?;
    effect(p, nif!("set_time_nif"), move || files::set_times(writable(&path)?, accessed, modified))
}

fn get_cwd(p: &Process) -> Transferred<'_> {
    blocking(p, nif!("get_cwd_nif"), |heap| Ok(ok(heap, raw_name(heap, files::working_dir()?))))
}

fn set_cwd<'a>(p: &'a Process, name: Term<'a>) -> Transferred<'a> {
    let path = path(name)?;
    effect(p, nif!("set_cwd_nif"), move || files::set_working_dir(&unpack::on_disk(&path)?))
}
