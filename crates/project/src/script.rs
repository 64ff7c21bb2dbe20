//! Escripts: a file with source, a module or an archive after its header, or a project that its
//! build tool makes into one.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use erlcast_abi::launch::SCRIPT_FOLDER;
use erlcast_syntax::{FileId, beam, parse_terms};
use erlcast_term::{Atom, Term};

use crate::launch::{CarriedFile, Kind, Launch, Stamp, check_flags};
use crate::layout::Layout;
use crate::reader::{Reader, extension, stem};
use crate::system::openable;
use crate::vm::{self, Question};
use crate::{Application, Error, Start, config};

/// The module that the VM runs. Its comment has the form of the request and of the answer.
const RUNNER: &str = include_str!("../erlang/erlcast_unzip.erl");

/// The settings that make a project an escript.
const SETTINGS: [&str; 6] = [
    "escript_name",
    "escript_main_app",
    "escript_emu_args",
    "escript_incl_apps",
    "escript_incl_priv",
    "escript_incl_extra",
];

const ARCHIVE: &[u8] = b"PK\x03\x04";
const MODULE: &[u8] = b"FOR1";

/// How a program starts.
pub(crate) struct Script {
    pub(crate) start: Start,
    /// Whether its main module is compiled already, and so is no input.
    pub(crate) is_compiled: bool,
}

pub(crate) fn is_project_one(layout: &Layout) -> bool {
    SETTINGS.iter().any(|key| layout.config.get(key).is_some())
}

/// What the first input says of the program, whether or not that is an escript. A script that holds
/// compiled modules gives way to those in `layout`.
pub(crate) fn read(
    reader: &mut Reader,
    layout: &mut Layout,
    first: Option<&Path>,
) -> Result<Script, Error> {
    let file =
        first.filter(|path| !path.is_dir()).and_then(|path| Some((path, reader.bytes(path)?)));
    let Some((path, bytes)) = file else {
        return Ok(Script { start: of_project(reader, layout)?, is_compiled: false });
    };
    if ["erl", "beam"].contains(&extension(path)) && !bytes.starts_with(b"#!") {
        return Ok(Script { start: Start::default(), is_compiled: false });
    }

    let (arguments, body) = split_header(&bytes);
    let mut launch = launch(reader, "emu_args", path, &String::from_utf8_lossy(arguments));
    let name = stem(path);
    let (main, files) = if body.starts_with(ARCHIVE) {
        (named_main(&launch.arguments).unwrap_or(name.clone()), unzip(reader, path, body)?)
    } else if body.starts_with(MODULE) {
        let interface = beam::read_interface(body);
        let module =
            interface.map_err(|why| Error::Input(format!("{}: {why}", path.display())))?.name;
        let path = Path::new(SCRIPT_FOLDER).join(format!("{module}.beam"));
        (module, vec![CarriedFile::new(path, body.into(), Stamp::FILE)])
    } else {
        // A script's module gives way to one of OTP's of the same name, but its executable need not.
        let name = reader.host.otp().and_then(|otp| otp.application_of(&name)).map(|_| name);
        return Ok(Script {
            start: Start { name, launch, ..Start::default() },
            is_compiled: false,
        });
    };

    layout.inputs.retain(|input| input != path);
    layout.applications.retain(|application| application.modules != [path]);
    launch.files = add_modules(reader, layout, files);
    if !layout.applications.iter().flat_map(|it| &it.modules).any(|module| stem(module) == main) {
        return Err(Error::Input(format!(
            "`{}` has no module `{main}` to start in. An archive starts in the one after \
             `-escript main` on its `%%!` line, or else in the one that its file is named after.",
            path.display()
        )));
    }
    Ok(Script {
        start: Start { main: Some(main), name: Some(name), launch, tests: None },
        is_compiled: true,
    })
}

/// What follows `%%!` on the second or third line, and what follows the header.
fn split_header(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (mut arguments, mut body) = (&[][..], bytes);
    for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').take(3).enumerate() {
        if line.starts_with(ARCHIVE) || line.starts_with(MODULE) {
            break;
        }
        if let Some(rest) = line.strip_prefix(b"%%!").filter(|_| index > 0 && arguments.is_empty())
        {
            arguments = rest;
        }
        body = &body[line.len()..];
    }
    (arguments, body)
}

pub(crate) fn launch(reader: &Reader, setting: &str, file: &Path, arguments: &str) -> Launch {
    let words: Vec<_> = arguments.split_ascii_whitespace().map(String::from).collect();
    // A refusal is an error, unless the user has asked to go on without the setting.
    let arguments =
        if check_flags(reader, setting, file, &words) { words.join(" ") } else { String::new() };
    Launch { kind: Kind::Script, arguments, ..Launch::default() }
}

/// The module in `-escript main MODULE`.
fn named_main(arguments: &str) -> Option<Atom> {
    let words: Vec<_> = arguments.split_whitespace().collect();
    words.windows(3).find(|words| words[..2] == ["-escript", "main"]).map(|words| words[2].into())
}

/// The files in the archive of `script`.
fn unzip(reader: &Reader, script: &Path, archive: &[u8]) -> Result<Vec<CarriedFile>, Error> {
    let question =
        Question { runner: RUNNER, request: Term::binary(archive), inputs: &[], code_path: &[] };
    let answer = vm::ask(reader.host, &question)?.value;
    let file = |row: &Term| {
        let [name, bytes, mode, modified] = row.as_tuple()? else { return None };
        let stamp = Stamp {
            mode: mode.as_int()?.try_into().ok()?,
            modified: modified.as_int()?.try_into().ok()?,
        };
        Some(CarriedFile::new(
            in_archive(name.to_text()?.as_ref()),
            bytes.as_binary()?.into(),
            stamp,
        ))
    };
    let files = answer.as_list().and_then(|rows| rows.iter().map(file).collect());
    files.ok_or_else(|| Error::Input(format!("the archive in `{}` is damaged", script.display())))
}

/// Where the program finds the file `name` of its archive.
fn in_archive(name: &Path) -> PathBuf {
    let parts = name.components().filter(|part| matches!(part, Component::Normal(_)));
    Path::new(SCRIPT_FOLDER).components().chain(parts).collect()
}

/// Makes applications of the folders that `escript` puts on the code path, and gives the other files.
fn add_modules(
    reader: &mut Reader,
    layout: &mut Layout,
    files: Vec<CarriedFile>,
) -> Vec<CarriedFile> {
    let mut applications: BTreeMap<PathBuf, Application> = BTreeMap::new();
    let mut others = Vec::new();
    for file in files {
        let folder = file.path.parent().unwrap_or(&file.path).to_owned();
        if folder != Path::new(SCRIPT_FOLDER) && !folder.ends_with("ebin") {
            others.push(file);
            continue;
        }
        let application = applications.entry(folder.clone()).or_default();
        if extension(&file.path) == "beam" {
            application.modules.push(file.path.clone());
            reader.generate(file.path, file.bytes.to_vec());
            continue;
        }
        if extension(&file.path) == "app" && folder.ends_with("ebin") {
            let terms =
                parse_terms(FileId(0), &String::from_utf8_lossy(&file.bytes)).unwrap_or_default();
            application.properties =
                terms.first().and_then(|term| term.as_tuple()?.last().cloned());
            application.name = stem(&file.path);
            application.folder = folder.parent().unwrap_or(&folder).to_owned();
        }
        others.push(file);
    }
    layout.applications.extend(applications.into_values());
    others
}

/// What a project's escript settings say, such as `%%! -escript main tool_cli`.
fn of_project(reader: &Reader, layout: &Layout) -> Result<Start, Error> {
    let setting = |key| layout.config.get(key).and_then(config::name);
    let arguments = setting("escript_emu_args").unwrap_or_default();
    let application = layout.applications.iter().find(|it| {
        it.properties.is_some()
            && layout.inputs.first().is_some_and(|first| it.modules.contains(first))
    });
    let name = setting("escript_name").or(application.map(|it| it.name.clone()));
    // Arguments of its own take the place of rebar3's, and escript then goes by the file's name.
    let is_module = |name: &Atom| layout.inputs.iter().any(|path| stem(path) == *name);
    let main = named_main(&arguments)
        .or(name.clone().filter(|name| !arguments.is_empty() && is_module(name)));
    if !is_project_one(layout) {
        return Ok(Start { main, name, ..Start::default() });
    }
    let arguments = arguments.trim_start().trim_start_matches("%%!");
    let mut launch = launch(reader, "escript_emu_args", &layout.config.file, arguments);
    launch.files = extra_files(reader, layout)?;
    Ok(Start { main, name, launch, tests: None })
}

/// The files that rebar3 would put in the archive besides the modules.
fn extra_files(reader: &Reader, layout: &Layout) -> Result<Vec<CarriedFile>, Error> {
    let mut files = Vec::new();
    for key in ["escript_incl_priv", "escript_incl_extra"] {
        for entry in layout.config.list(key) {
            let malformed = || Error::Input(format!("`{key}` has {entry}, which names no files"));
            let Some([first, second]) = entry.as_tuple() else { return Err(malformed()) };
            let second = second.to_text().ok_or_else(malformed)?;
            let (folder, wildcard, prefix) = match first.as_atom() {
                Some(name) => {
                    let application = layout.applications.iter().find(|it| it.name == *name);
                    let folder = application.ok_or_else(malformed)?.folder.join("priv");
                    (folder, second, Path::new(name.as_str()).join("priv"))
                }
                None => (
                    layout.folder.join(second),
                    first.to_text().ok_or_else(malformed)?,
                    PathBuf::new(),
                ),
            };
            let folder =
                std::path::absolute(openable(&folder)).map_err(Error::io("find", &folder))?;
            for path in matches(&folder, &wildcard).ok_or_else(malformed)? {
                let (Some(bytes), Ok(name)) = (reader.bytes(&path), path.strip_prefix(&folder))
                else {
                    continue;
                };
                files.push(CarriedFile::new(
                    in_archive(&prefix.join(name)),
                    bytes,
                    Stamp::of(&path),
                ));
            }
        }
    }
    Ok(files)
}

/// What `filelib:wildcard/2` finds, unless the wildcard is malformed.
fn matches(folder: &Path, wildcard: &str) -> Option<Vec<PathBuf>> {
    if let Some((before, rest)) = wildcard.split_once('{') {
        let (choices, after) = rest.split_once('}')?;
        let found =
            choices.split(',').map(|choice| matches(folder, &format!("{before}{choice}{after}")));
        return found.collect::<Option<Vec<_>>>().map(|found| found.concat());
    }
    // In `glob`, a final `**` stands for folders alone.
    let files = if wildcard.ends_with("**") { "/*" } else { "" };
    let pattern = format!("{}/{wildcard}{files}", glob::Pattern::escape(folder.to_str()?));
    Some(glob::glob(&pattern).ok()?.flatten().collect())
}
