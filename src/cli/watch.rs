//! Waiting for sources to change.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use erlcast::db::{Database, Workspace};
use erlcast::driver::Error;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

/// How long an editor gets to finish a save that takes several steps.
const SETTLE: Duration = Duration::from_millis(10);

pub(super) struct Watcher {
    watcher: RecommendedWatcher,
    wakes: Receiver<()>,
}

impl Watcher {
    pub(super) fn new() -> Result<Watcher, Error> {
        let (sender, wakes) = mpsc::channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                _ = sender.send(());
            }
        });
        Ok(Watcher { watcher: watcher.map_err(failed)?, wakes })
    }

    /// Returns once a file that `db` has looked for is different, and `db` knows it, or once
    /// `workspace` has other modules.
    pub(super) fn wait(&mut self, db: &mut Database, workspace: &Workspace) -> Result<(), Error> {
        let paths = db.watched();
        let listed = workspace.folders().map(|folder| folder.join("*"));
        let places: Vec<_> = paths.iter().cloned().chain(listed).collect();
        let mut has_changed =
            || paths.iter().filter(|path| db.reload(path)).count() > 0 || workspace.is_stale();
        loop {
            // An editor may replace a file, and a header may yet appear, so folders are watched.
            let folder = |path: &Path| {
                let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
                path.ancestors().skip(1).find(|it| it.is_dir()).map(Path::to_owned)
            };
            for folder in places.iter().filter_map(|path| folder(path)).collect::<BTreeSet<_>>() {
                self.watcher.watch(&folder, RecursiveMode::NonRecursive).map_err(failed)?;
            }
            if has_changed() {
                return Ok(());
            }
            self.wakes.recv().map_err(failed)?;
            std::thread::sleep(SETTLE);
            self.wakes.try_iter().for_each(drop);
            // The folders can wait until after the build, since this looks again once it has them.
            if has_changed() {
                return Ok(());
            }
        }
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("cannot watch for changes: {error}"))
}
