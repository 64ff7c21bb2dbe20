//! `erlcast check`.

use std::fs;
use std::path::Path;

use clap::Args;
use erlcast::db::{Db, File, Trust, queries};
use erlcast::driver::Error;
use erlcast::ide::{self, Config, Workspace};
use erlcast::project::{Goal, private};
use erlcast::syntax::Diagnostic;

use super::options::{self, Program, Sources};
use super::session::Session;
use super::terminal;

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    sources: Sources,
    /// First apply the fixes that change no behaviour, such as `_` before an unused variable
    #[arg(long, conflicts_with = "watch")]
    fix: bool,
    /// Also show unused exports, and clauses and calls that can never succeed
    #[arg(long)]
    hints: bool,
}

impl Check {
    pub(super) fn run(self) -> Result<(), Error> {
        let program = Program::default();
        let session = || Session::new(&self.sources, &program, Goal::Program { main: None });
        if self.fix {
            session()?
                .drive(|session| inputs(session.db()).try_for_each(|it| fix(session.db(), it)))?;
        }
        session()?.drive(|session| {
            let checked = session.check();
            if self.hints {
                session.report(&self.remarks(session.db())?);
            }
            checked
        })
    }

    /// The hints for the inputs of `db`. They come from an editor's workspace, which also has the
    /// tests and the configuration that may use an export.
    fn remarks(&self, db: &dyn Db) -> Result<Vec<Diagnostic>, Error> {
        let (settings, _) = options::interpret(&self.sources, &Program::default())?;
        let absolute = |path: &Path| path.canonicalize().map_err(Error::io("read", path));
        let mut config = Config::default();
        (config.otp, config.cache, config.trust) =
            (db.otp().cloned(), db.cache().cloned(), Trust::All);
        (config.include_dirs, config.defines) = (settings.include_dirs, settings.defines);
        let (folders, files): (Vec<_>, Vec<_>) = settings.inputs.iter().partition(|it| it.is_dir());
        let roots = folders.into_iter().map(|folder| absolute(folder));
        let mut workspace = Workspace::new(config, roots.collect::<Result<_, _>>()?);
        for path in files {
            if let Ok(text) = queries::text(db, db.file(path)) {
                workspace.set_text(&absolute(path)?, text);
            }
        }

        let analysis = workspace.analysis();
        let mut remarks = Vec::new();
        // What is generated is not on disk.
        for file in inputs(db).filter(|file| file.path(db).is_file()) {
            let found = analysis.remarks(analysis.file(&absolute(file.path(db))?));
            for mut remark in found.expect("nothing changes the workspace") {
                remark.primary.span.file = file.id(db);
                remark.secondary.clear();
                remarks.push(remark);
            }
        }
        Ok(remarks)
    }
}

/// The inputs that are source text, each once.
fn inputs(db: &dyn Db) -> impl Iterator<Item = File> {
    let paths = db.project().inputs(db);
    let firsts = paths.iter().enumerate().filter(|(at, path)| !paths[..*at].contains(path));
    let files = firsts.map(|(_, path)| db.file(path));
    files.filter(|&file| queries::kind(db, file) != queries::Kind::Beam)
}

fn fix(db: &dyn Db, file: File) -> Result<(), Error> {
    let (path, fixes) = (file.path(db), ide::safe_fixes(db, file));
    let (Some(old_bytes), Ok(old)) = (file.contents(db), queries::text(db, file)) else {
        return Ok(());
    };
    // What yecc and leex generate is not on disk.
    if fixes.is_empty() || fs::read(path).ok().as_deref() != Some(old_bytes) {
        return Ok(());
    }
    let new = ide::apply_edits(old, fixes.iter().flat_map(|fix| &fix.edits));
    // The text is the end of the bytes, after any byte order mark, unless they are Latin-1.
    let bytes = match old_bytes.strip_suffix(old.as_bytes()) {
        Some(mark) => [mark, new.as_bytes()].concat(),
        None => new.chars().map(|c| c as u8).collect(),
    };
    replace(path, &bytes).map_err(Error::io("write", path))?;
    let count = if fixes.len() == 1 { "1 fix".into() } else { format!("{} fixes", fixes.len()) };
    terminal::say(&format!("fixed {} ({count})\n", path.display()));
    Ok(())
}

/// Writes a file whole or not at all, through any link to it, and keeps its permissions.
fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let permissions = path.metadata()?.permissions();
    if permissions.readonly() {
        return Err(std::io::ErrorKind::PermissionDenied.into());
    }
    let staged = private::staged_file(path.parent().unwrap_or(&path), 0o600, &[bytes])?;
    staged.as_file().set_permissions(permissions)?;
    Ok(staged.into_temp_path().persist(&path)?)
}
