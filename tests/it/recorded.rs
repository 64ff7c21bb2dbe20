//! Build tools that a machine may lack.
//!
//! A test uses the real tool where that is on the PATH. Elsewhere a stand-in replays what the real
//! one did in the same test, from `recorded/TEST.terms`. `UPDATE_EXPECT=1` records that afresh.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use erlcast::project::system::programs;

use crate::project::{Project, checkout};

/// Sees to it that the commands in `project` find `tool`.
pub(crate) fn provide(project: &Project, tool: &str) {
    let thread = std::thread::current();
    let test = thread.name().and_then(|name| name.rsplit("::").next()).unwrap();
    let folder = checkout().join("tests/it/recorded");
    let recording = folder.join(format!("{test}.terms"));
    let real = match programs(tool).next() {
        None => "none".into(),
        Some(real) if std::env::var_os("UPDATE_EXPECT").is_some() => {
            fs::write(&recording, "").unwrap();
            real
        }
        Some(_) => return,
    };
    let words = [&folder.join("stand_in.escript"), &real, &recording];
    let words = words.map(|path| format!("'{}'", path.display())).join(" ");
    script(project, tool, &format!("exec escript {words} \"$@\""));
}

/// Puts a shell script in the place of the program `name`.
pub(crate) fn script(project: &Project, name: &str, body: &str) {
    let path = format!(".bin/{name}");
    project.write(&path, format!("#!/bin/sh -e\n{body}\n"));
    fs::set_permissions(project.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// The PATH on which such scripts are found.
pub(crate) fn path(project: &Project) -> String {
    format!("{}:{}", project.path(".bin").display(), std::env::var("PATH").unwrap())
}
