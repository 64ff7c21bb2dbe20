//! Which applications a service has, in which order, and how each is started.

use std::collections::BTreeSet;
use std::path::PathBuf;

use erlcast_term::{Atom, Term};

use super::relx::Release;
use crate::config::{self, head, pair};
use crate::layout::Layout;
use crate::reader::Reader;
use crate::{Error, Sources};

const START_TYPES: [&str; 5] = ["permanent", "transient", "temporary", "load", "none"];

/// The applications that a service could have.
#[derive(Clone, Copy)]
pub(super) struct Library<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) layout: &'a Layout,
    pub(super) sources: Sources<'a>,
}

struct Member {
    name: Atom,
    properties: Term,
}

/// A search that puts each application after those that it depends on.
#[derive(Default)]
struct Search {
    seen: BTreeSet<Atom>,
    members: Vec<Member>,
}

impl Library<'_> {
    /// `{Name, StartType, Changes}` for each application of a release, where `Changes` are the
    /// properties that differ from its `.app` file.
    pub(super) fn of_release(self, release: &Release) -> Result<Term, Error> {
        let goals: Vec<_> =
            release.goals.iter().filter_map(|goal| config::name(head(goal))).collect();
        let excluded = release.list("exclude_apps");
        let mut members = self.closure(&goals)?;
        members.retain(|member| !excluded.iter().any(|name| name.is_atom(&member.name)));

        let mut rows = Vec::new();
        let mut included = Vec::new();
        for Member { name, properties } in members {
            let goal = release.goals.iter().find(|goal| head(goal).is_atom(&name));
            let details = goal.and_then(Term::as_tuple).map_or(&[][..], |parts| &parts[1..]);
            let is_type = |part: &&Term| START_TYPES.iter().any(|name| part.is_atom(name));
            let is_names = |list: &&[Term]| list.iter().all(|item| item.as_atom().is_some());
            let includes = details.iter().filter_map(Term::as_list).find(is_names);

            let mut changes = Vec::new();
            for key in ["applications", "included_applications"] {
                let written = listed(&properties, key);
                let mut wanted =
                    includes.filter(|_| key != "applications").unwrap_or(written).to_vec();
                wanted.retain(|name| !excluded.contains(name));
                if key != "applications" {
                    included.extend_from_slice(&wanted);
                }
                if wanted != written {
                    changes.push(pair(key, Term::list(wanted)));
                }
            }
            let start_type =
                details.iter().find(is_type).cloned().unwrap_or(Term::atom("permanent"));
            rows.push([Term::Atom(name), start_type, Term::list(changes)]);
        }
        // An included application is started by the one that includes it.
        for [name, start_type, _] in &mut rows {
            if included.contains(name) && !start_type.is_atom("none") {
                *start_type = Term::atom("load");
            }
        }
        Ok(Term::list(rows.into_iter().map(Term::tuple)))
    }

    /// The same for the applications that `application:ensure_all_started/2` would start or load.
    pub(super) fn of_applications(self, names: &[Atom]) -> Result<Term, Error> {
        let members = self.closure(names)?;
        let mut started: Vec<_> = names.iter().cloned().map(Term::Atom).collect();
        // Backwards, each comes before those that it depends on.
        for member in members.iter().rev() {
            if started.iter().any(|name| name.is_atom(&member.name)) {
                started.extend_from_slice(listed(&member.properties, "applications"));
            }
        }
        let row = |member: Member| {
            let name = Term::Atom(member.name);
            let start_type = if started.contains(&name) { "permanent" } else { "load" };
            Term::tuple([name, Term::atom(start_type), Term::Nil])
        };
        Ok(Term::list(members.into_iter().map(row)))
    }

    pub(super) fn version(self, name: &str) -> String {
        self.properties(name).and_then(|it| it.property("vsn")?.to_text()).unwrap_or_default()
    }

    /// `goals` and all that they lead to, apart from the two that every program has started.
    fn closure(self, goals: &[Atom]) -> Result<Vec<Member>, Error> {
        let mut search = Search::default();
        search.seen.extend(["kernel", "stdlib"].map(Atom::from));
        for name in goals {
            self.visit(&mut search, name, None)?;
        }
        Ok(search.members)
    }

    fn visit(
        self,
        search: &mut Search,
        name: &Atom,
        needed_by: Option<&Member>,
    ) -> Result<(), Error> {
        if search.seen.contains(name) {
            return Ok(());
        }
        let Some(properties) = self.properties(name) else {
            let optional =
                needed_by.map_or(&[][..], |by| listed(&by.properties, "optional_applications"));
            if optional.iter().any(|it| it.is_atom(name)) {
                return Ok(());
            }
            let by = needed_by.map_or("the release".into(), |by| format!("`{}`", by.name));
            return Err(Error::Input(format!(
                "{by} needs the application `{name}`, which is not in the project, its dependencies or OTP"
            )));
        };
        search.seen.insert(name.clone());
        let member = Member { name: name.clone(), properties };
        for key in ["applications", "included_applications", "optional_applications"] {
            for needed in listed(&member.properties, key).iter().filter_map(Term::as_atom) {
                self.visit(search, needed, Some(&member))?;
            }
        }
        search.members.push(member);
        Ok(())
    }

    fn properties(self, name: &str) -> Option<Term> {
        let mut own = self.layout.applications.iter().filter(|it| it.name == name);
        if let Some(properties) = own.find_map(|it| it.properties.clone()) {
            return Some(properties);
        }
        let beside_inputs =
            self.sources.inputs.iter().filter_map(|it| it.parent()).map(PathBuf::from);
        let in_otp = self.reader.host.otp().and_then(|otp| otp.application_folder(name));
        let folders = beside_inputs.chain(self.sources.code_path.iter().cloned());
        folders.chain(in_otp.map(|folder| folder.join("ebin"))).find_map(|folder| {
            let terms = self.reader.consult(&folder.join(format!("{name}.app"))).ok()??;
            terms.first()?.as_tuple()?.last().cloned()
        })
    }
}

fn listed<'a>(properties: &'a Term, key: &str) -> &'a [Term] {
    properties.property(key).and_then(Term::as_list).unwrap_or_default()
}
