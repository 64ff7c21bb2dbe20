//! Gleam, which generates Erlang, and folders of applications that some tool has built.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use super::{Purpose, Query, Tool, refuse_without};
use crate::config::{Config, pair};
use crate::description::{Description, Member, SourceFolder};
use crate::reader::{Reader, extension, folder_name};
use crate::system::openable;
use crate::{Error, application, is_project};

/// Where Gleam puts the Erlang that it generates for a package.
const GENERATED: &str = "_gleam_artefacts";

/// Where the packages are, from a Gleam project's folder or one on the way.
const BUILDS: [&str; 7] = [
    "build/dev/erlang",
    "build/prod/erlang",
    "build/erlang-shipment",
    "dev/erlang",
    "prod/erlang",
    "erlang-shipment",
    "erlang",
];

const ARGUMENTS: [&str; 3] = ["build", "--target", "erlang"];

/// Has Gleam build the project, or else takes the build that is there.
pub(super) fn describe(reader: &mut Reader, query: Query) -> Result<Description, Error> {
    let file = query.folder.join("gleam.toml");
    let tool =
        Tool::find(reader, "gleam", query, &file).filter(|_| query.purpose != Purpose::Editor);
    // What is handed on for building elsewhere may have the packages alone.
    let tool = tool.filter(|_| query.folder.join("src").is_dir());
    if let Some(tool) = &tool {
        tool.answer(reader, &ARGUMENTS.join(" "), |session| {
            session.run(session.command().args(ARGUMENTS))?;
            Ok(Term::list([pair("inputs", Term::list(inputs(session.reader, query.folder)))]))
        })?;
    }

    let stores = BUILDS.map(|store| query.folder.join(store));
    let Some(folders) = stores.iter().find_map(|store| packages_in(reader, store)) else {
        let folder = openable(query.folder).display();
        return Err(Error::Input(format!(
            "`{folder}` has not been built: run `gleam build`, or put gleam on the PATH"
        )));
    };
    let description = describe_packages(reader, &folders, query.purpose)?;
    if tool.is_none()
        && let Some(source) = newer_source(reader, query, &folders)
    {
        refuse_without(
            reader,
            query,
            "gleam",
            "gleam_sources",
            &source,
            "a change since the last build",
        );
    }
    Ok(description)
}

/// The project's sources, and those of the packages that it has by a path.
fn inputs(reader: &Reader, folder: &Path) -> Vec<Term> {
    let manifest = reader.text(&folder.join("manifest.toml")).unwrap_or_default();
    let local =
        manifest.lines().filter_map(|line| line.split_once(" path = \"")?.1.split('"').next());
    let mut inputs = Vec::new();
    for package in ["."].into_iter().chain(local) {
        let input = |kind, name| pair(kind, Term::string(&format!("{package}/{name}")));
        inputs.extend(["src", "test", "dev"].map(|name| input("tree", name)));
        inputs.extend(["gleam.toml", "manifest.toml"].map(|name| input("file", name)));
    }
    inputs.push(pair("listing", Term::string(BUILDS[0])));
    inputs
}

/// The applications in `folder`, if it is the result of a build and no project.
pub(crate) fn built_packages(
    reader: &mut Reader,
    query: Query,
) -> Result<Option<Description>, Error> {
    let folder = query.folder;
    let is_application = ["src", "ebin"].iter().any(|name| folder.join(name).is_dir());
    if is_project(folder) || is_application || !reader.list(folder).files.is_empty() {
        return Ok(None);
    }
    let mut stores = [folder.to_owned()].into_iter().chain(BUILDS.map(|store| folder.join(store)));
    let folders = stores.find_map(|store| packages_in(reader, &store));
    folders.map(|folders| describe_packages(reader, &folders, query.purpose)).transpose()
}

fn packages_in(reader: &mut Reader, store: &Path) -> Option<Vec<PathBuf>> {
    let mut found = reader.list(store).folders;
    found.retain(|folder| folder.join("ebin").is_dir() || folder.join(GENERATED).is_dir());
    (!found.is_empty()).then_some(found)
}

/// Describes built applications that lie side by side. The user's own are those that no other needs.
fn describe_packages(
    reader: &mut Reader,
    folders: &[PathBuf],
    purpose: Purpose,
) -> Result<Description, Error> {
    let (mut members, mut needed) = (Vec::new(), Vec::new());
    for folder in folders {
        let ebin = folder.join("ebin");
        let (name, properties) = application::built_resource(reader, &ebin)?.unzip();
        needed.extend(application::needs(properties.as_ref()).0);
        members.push(Member {
            name: Some(name.unwrap_or_else(|| folder_name(folder))),
            folder: folder.clone(),
            root: folder.clone(),
            ebin: Some(ebin),
            settings: Config::of(folder, &[]),
            properties,
            ..Member::default()
        });
    }
    let is_top = |member: &&Member| !needed.contains(&member.name());
    let has_entry = |member: &&Member| {
        member.folder.join(format!("ebin/{}@@main.beam", member.name())).is_file()
    };
    let is_gleam = |member: &&Member| member.folder.join(GENERATED).is_dir();
    let declared = folders.first().and_then(|folder| declared_package(reader, folder));
    let gleam = (members.iter().find(|member| member.name == declared))
        .or_else(|| members.iter().filter(is_top).find(has_entry))
        .or_else(|| members.iter().filter(is_top).find(is_gleam))
        .map(Member::name);

    let mut description = Description { gleam, ..Description::default() };
    for mut member in members {
        let is_main = member.name == description.gleam;
        let beams = reader.list(&member.folder.join("ebin")).files;
        let has_beams = beams.iter().any(|file| extension(file) == "beam");
        if is_gleam(&&member) && (is_main || !has_beams) {
            member
                .sources
                .push(SourceFolder { path: member.folder.join(GENERATED), is_recursive: true });
        }
        // A package that was built for development has its tests among its modules.
        let is_own = match description.gleam {
            Some(_) => is_main && purpose.has_tests(),
            None => is_top(&&member),
        };
        if is_own { description.own.push(member) } else { description.dependencies.push(member) }
    }
    Ok(description)
}

/// A source of the project that has changed since its package, which is among `folders`, was built.
fn newer_source(reader: &mut Reader, query: Query, folders: &[PathBuf]) -> Option<PathBuf> {
    let name = declared_package(reader, folders.first()?)?;
    let package = folders.iter().find(|folder| folder_name(folder) == name)?;
    let mut newest = |folders: &[PathBuf]| {
        let tree: Vec<_> = folders.iter().flat_map(|folder| reader.tree(folder)).collect();
        let files = tree.iter().flat_map(|folder| reader.list(folder).files);
        files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).max()
    };
    // Gleam leaves a module alone whose text is the same, but writes the `.app` file each time.
    let (built, _) = newest(&["ebin", GENERATED].map(|name| package.join(name)))?;
    let sources = ["src"].into_iter().chain(query.purpose.has_tests().then_some("test"));
    let (changed, source) = newest(&Vec::from_iter(sources.map(|name| query.folder.join(name))))?;
    (changed > built).then_some(source)
}

/// The name in the `gleam.toml` of the project that a package was built in.
fn declared_package(reader: &Reader, package: &Path) -> Option<Atom> {
    let package = std::path::absolute(package).ok()?;
    let mut projects = package.ancestors().skip(3).take(2);
    let text = projects.find_map(|folder| reader.text(&folder.join("gleam.toml")))?;
    text.lines().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        value.split(['"', '\'']).nth(1).filter(|_| key.trim() == "name").map(Atom::from)
    })
}
