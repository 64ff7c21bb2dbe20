//! Reading a workspace's projects, which may run their build tool and their scripts.
//!
//! That can take any time, so it has a database of its own: it can run on another thread, and edits
//! neither cancel it nor wait for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use erlcast_db::{Database, Db, Trust, queries};
use erlcast_project::{Application, Listings};
use erlcast_syntax::parse_terms;
use erlcast_term::{Atom, Term};

/// The work of reading the projects among some folders.
pub(crate) struct Surveyor {
    pub(crate) db: Database,
    pub(super) roots: Vec<PathBuf>,
    pub(super) trust: Trust,
}

/// What a [`Surveyor`] has found.
#[derive(Default)]
pub(crate) struct Projects {
    /// The applications as a run of the tests would read them, with their options.
    pub(super) applications: Vec<Application>,
    /// The names of the applications that those need.
    pub(super) needed: BTreeSet<Atom>,
    pub(super) complaints: Vec<String>,
    pub(super) withheld: Vec<PathBuf>,
    /// Has the files that were read, as they were then.
    read: Option<Database>,
    listings: Vec<Listings>,
}

impl Surveyor {
    pub(crate) fn run(self) -> Projects {
        let mut projects = Projects::default();
        for root in &self.roots {
            let survey = erlcast_project::survey(&self.db.host(&self.trust), root);
            projects.withheld.extend(survey.withheld);
            projects.complaints.extend(survey.complaints);
            projects.listings.push(survey.listings);
            match survey.applications {
                Ok(applications) => projects.applications.extend(applications),
                Err(error) => projects.complaints.push(error.to_string()),
            }
            projects.needed.extend(dependencies(&rebar_config(&self.db, root)));
        }
        for application in &projects.applications {
            let listed = application.properties.as_ref().and_then(|it| it.property("applications"));
            let listed = listed.and_then(Term::as_list).unwrap_or_default();
            projects.needed.extend(listed.iter().filter_map(Term::as_atom).cloned());
        }
        Projects { read: Some(self.db), ..projects }
    }
}

impl Projects {
    /// Whether something that they were read from has changed, now that `paths` have.
    pub(super) fn is_outdated_by(&mut self, paths: &BTreeSet<&Path>) -> bool {
        let Some(db) = &mut self.read else { return false };
        let mut read = db.watched();
        read.retain(|path| path.ancestors().any(|it| paths.contains(it)));
        read.iter().any(|path| db.reload(path)) || self.listings.iter().any(Listings::are_stale)
    }
}

pub(super) fn project_roots(roots: &[PathBuf]) -> Vec<PathBuf> {
    roots.iter().filter(|root| erlcast_project::is_project(root)).cloned().collect()
}

/// The list of the terms in a folder's `rebar.config`, as they are written.
pub(crate) fn rebar_config(db: &dyn Db, folder: &Path) -> Term {
    let file = db.file(&folder.join("rebar.config"));
    let text = queries::text(db, file).as_deref().unwrap_or_default();
    Term::list(parse_terms(file.id(db), text).unwrap_or_default())
}

/// The names in a list such as `deps` or `plugins`.
pub(crate) fn names(list: Option<&Term>) -> impl Iterator<Item = &Atom> {
    let entries = list.and_then(Term::as_list).unwrap_or_default().iter();
    entries.filter_map(|entry| entry.as_tuple().and_then(<[_]>::first).unwrap_or(entry).as_atom())
}

fn dependencies(config: &Term) -> Vec<Atom> {
    let for_tests =
        config.property("profiles").and_then(|it| it.property("test")?.property("deps"));
    names(config.property("deps")).chain(names(for_tests)).cloned().collect()
}
