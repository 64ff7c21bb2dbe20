//! What a build tool says of a project. Every tool gives this one kind of answer.
//!
//! It names folders and not modules, so it stays true while modules are edited, come and go. As a
//! term it is a list of these pairs, each of which may be missing, with paths that start from the
//! project's folder:
//!
//! ```text
//! {settings, [{Key, Value}]}       the project's configuration, in rebar3's words
//! {own, [Member]}                  the user's applications
//! {dependencies, [Member]}         the others; of two modules with one name, the first counts
//! {inputs, [Input]}                what the answer depends on, as `build_tool/inputs.rs` has it
//! {assembled, Path}                where relx has put the release, if it has overlays or hooks
//! {has_post_hooks, true}           the tool has something to do once the tests have passed
//! {incomplete, true}               the tool failed, and this is what it knew by then
//! ```
//!
//! A `Member` is a list of pairs too, whose keys are the fields of [`Member`].

use std::path::{Component, Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::config::{self, Config};
use crate::reader::folder_name;

/// A project, as its build tool sees it.
#[derive(Debug, Default)]
pub(crate) struct Description {
    pub(crate) config: Config,
    pub(crate) own: Vec<Member>,
    pub(crate) dependencies: Vec<Member>,
    /// The applications that are needed and were not found. Another input may have them.
    pub(crate) missing: Vec<Need>,
    /// The package that the program starts in, if Gleam built it.
    pub(crate) gleam: Option<Atom>,
    pub(crate) assembled: Option<PathBuf>,
    pub(crate) has_post_hooks: bool,
}

/// An application of a project.
#[derive(Clone, Debug, Default)]
pub(crate) struct Member {
    /// Its name, if that is not its folder's.
    pub(crate) name: Option<Atom>,
    pub(crate) folder: PathBuf,
    /// The folder that its compiler runs in.
    pub(crate) root: PathBuf,
    /// The folders of its sources. In a term each is `{Path, IsRecursive}`, from `folder`.
    pub(crate) sources: Vec<SourceFolder>,
    /// The modules in those that are not compiled.
    pub(crate) excluded: Vec<Atom>,
    /// A folder whose `.beam` files are its modules, where no source has the name.
    pub(crate) ebin: Option<PathBuf>,
    /// Further modules, which the tool has compiled from something other than Erlang.
    pub(crate) beams: Vec<PathBuf>,
    /// The compiler's options, without those in `ERL_COMPILER_OPTIONS`.
    pub(crate) options: Vec<Term>,
    /// Its settings for grammars and for tests, such as `yrl_opts` and `extra_src_dirs`.
    pub(crate) settings: Config,
    /// The list in its `.app` term, if that is not the one in `ebin`.
    pub(crate) properties: Option<Term>,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFolder {
    pub(crate) path: PathBuf,
    pub(crate) is_recursive: bool,
}

#[derive(Debug)]
pub(crate) struct Need {
    pub(crate) name: Atom,
    pub(crate) by: Atom,
}

impl Description {
    /// Reads the `answer` for the project in `folder`, which is configured in `file`.
    pub(crate) fn from_term(answer: &Term, folder: &Path, file: &Path) -> Description {
        let members = |key| {
            listed(answer, key).iter().map(|term| Member::from_term(term, folder, file)).collect()
        };
        Description {
            config: Config::of(file, listed(answer, "settings")),
            own: members("own"),
            dependencies: members("dependencies"),
            assembled: answer.property("assembled").and_then(|path| path_from(folder, path)),
            has_post_hooks: answer.property("has_post_hooks").and_then(Term::as_bool) == Some(true),
            ..Description::default()
        }
    }
}

impl Member {
    pub(crate) fn name(&self) -> Atom {
        self.name.clone().unwrap_or_else(|| folder_name(&self.folder))
    }

    fn from_term(term: &Term, project: &Path, file: &Path) -> Member {
        let path = |key| path_from(project, term.property(key)?);
        let folder = path("folder").unwrap_or_else(|| project.to_owned());
        let source_folder = |entry: &Term| {
            let [name, is_recursive] = entry.as_tuple()? else { return None };
            Some(SourceFolder {
                path: path_from(&folder, name)?,
                is_recursive: is_recursive.as_bool()?,
            })
        };
        Member {
            name: term.property("name").and_then(config::name),
            root: path("root").unwrap_or_else(|| project.to_owned()),
            sources: listed(term, "sources").iter().filter_map(source_folder).collect(),
            excluded: listed(term, "excluded").iter().filter_map(config::name).collect(),
            ebin: path("ebin"),
            beams: listed(term, "beams")
                .iter()
                .filter_map(|beam| path_from(project, beam))
                .collect(),
            options: listed(term, "options").to_vec(),
            settings: Config::of(file, listed(term, "settings")),
            properties: term.property("properties").cloned(),
            folder,
        }
    }
}

/// The list that is the value of `key` in `term`.
pub(crate) fn listed<'a>(term: &'a Term, key: &str) -> &'a [Term] {
    term.property(key).and_then(Term::as_list).unwrap_or_default()
}

/// The path that `name` means in `folder`, without the `.` that would show in messages.
pub(crate) fn path_from(folder: &Path, name: &Term) -> Option<PathBuf> {
    let path = folder.join(name.to_text()?);
    Some(path.components().filter(|part| *part != Component::CurDir).collect())
}
