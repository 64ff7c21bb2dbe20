//! The `sys.config` and `vm.args` that a program carries.
//!
//! They are carried as they are written, and OTP's application controller reads them at the start.
//! The build reads them too, but only to find mistakes, further files, and names of code.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use erlcast_abi::launch::{HEART_PROGRAM, RELEASE_FOLDER, fill, words};
use erlcast_syntax::{FileId, parse_term, parse_terms};
use erlcast_term::Term;

use crate::launch::{CarriedFile, Stamp, check_flags};
use crate::reader::{Reader, extension};
use crate::{Error, system};

/// One of the two files.
pub(crate) struct File {
    pub(super) path: PathBuf,
    /// Whether its variables are filled in when the program starts.
    pub(super) is_template: bool,
}

impl File {
    pub(super) fn named(path: &Path) -> File {
        File { path: path.to_owned(), is_template: extension(path) == "src" }
    }
}

#[derive(Default)]
pub(crate) struct Configuration {
    pub(crate) files: Vec<CarriedFile>,
    /// The terms that could be read in them.
    terms: Vec<Term>,
    /// The root of the assembled release, if the files are from one.
    pub(super) root: Option<PathBuf>,
}

impl Configuration {
    /// That of a program with only a `sys.config`.
    pub(crate) fn of(reader: &Reader, sys_config: &Path) -> Result<Configuration, Error> {
        let mut configuration = Configuration::default();
        configuration.add_sys_config(reader, &File::named(sys_config))?;
        Ok(configuration)
    }

    pub(super) fn add_sys_config(&mut self, reader: &Reader, file: &File) -> Result<(), Error> {
        let text = self.carry(reader, file, "sys.config")?;
        // Even a file that is no template may be filled in, under RELX_REPLACE_OS_VARS.
        let terms = if text.contains("${") {
            let guessed = |stand_in: &[u8]| {
                let filled = fill(text.as_bytes(), &|_| stand_in.to_vec());
                parse_terms(FileId(0), &String::from_utf8_lossy(&filled)).ok()
            };
            // A variable may stand for anything, so no mistake is certain.
            guessed(b"").or_else(|| guessed(b"0")).unwrap_or_default()
        } else {
            entries(reader, &file.path)?
        };

        let items = terms.first().and_then(Term::as_list).unwrap_or_default();
        for name in items.iter().filter_map(Term::to_text) {
            self.add_included(reader, &file.path, &name)?;
        }
        self.terms.extend(terms);
        Ok(())
    }

    /// Carries a file that `sys_config` names, if it is part of the project. Any other belongs to
    /// the machine that the program runs on.
    fn add_included(
        &mut self,
        reader: &Reader,
        sys_config: &Path,
        name: &str,
    ) -> Result<(), Error> {
        let name = format!("{}.config", name.strip_suffix(".config").unwrap_or(name));
        if Path::new(&name).is_absolute() {
            return Ok(());
        }
        // The overlay has it, where whoever runs the service can replace it.
        if let Some(root) = self.root.as_ref().filter(|root| root.join(&name).is_file()) {
            self.terms.extend(entries(reader, &root.join(&name))?);
            return Ok(());
        }
        let places = [sys_config.with_file_name(&name), name.clone().into()];
        if let Some(path) = places.into_iter().find(|path| reader.bytes(path).is_some()) {
            self.terms.extend(entries(reader, &path)?);
            self.carry(reader, &File { path, is_template: false }, &name)?;
        }
        Ok(())
    }

    pub(super) fn add_vm_args(&mut self, reader: &Reader, file: &File) -> Result<(), Error> {
        let text = self.carry(reader, file, "vm.args")?;
        let words = words(text.as_bytes(), true);
        let words = words.iter().map(|word| String::from_utf8_lossy(word).into_owned());
        let (hearts, words): (Vec<_>, Vec<_>) = words.partition(|word| word == "-heart");
        if !check_flags(reader, "vm_args", &file.path, &words) {
            // That is an error, unless the user has asked to go on without the file.
            self.files.pop();
            return Ok(());
        }
        self.terms.extend(words.iter().filter_map(|word| parse_term(FileId(0), word).ok()));
        if !hearts.is_empty() {
            self.files.push(heart(reader)?);
        }
        Ok(())
    }

    /// Carries `file` under `name`, and gives its text.
    fn carry(&mut self, reader: &Reader, file: &File, name: &str) -> Result<String, Error> {
        let mut bytes = reader.bytes(&file.path).ok_or_else(|| Error::unreadable(&file.path))?;
        if let Some(rest) = bytes.strip_prefix("\u{feff}".as_bytes()) {
            bytes = rest.into();
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let name = format!("{name}{}", if file.is_template { ".src" } else { "" });
        let mut path = PathBuf::from(RELEASE_FOLDER);
        for component in Path::new(&name).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                Component::Normal(part) => path.push(part),
                _ => {}
            }
        }
        self.files.push(CarriedFile::new(path, bytes, Stamp::FILE));
        Ok(text)
    }

    /// A list of the atoms and external funs in the files.
    pub(crate) fn names(&self) -> Term {
        let parts = self.terms.iter().flat_map(Term::subterms);
        let names = parts.filter(|part| matches!(part, Term::Atom(_) | Term::ExternalFun(_)));
        let mut seen = BTreeSet::new();
        Term::list(names.filter(|name| seen.insert(name.to_string())).cloned())
    }
}

/// OTP's program that watches a node from outside.
fn heart(reader: &Reader) -> Result<CarriedFile, Error> {
    let root = reader.host.otp().map(|otp| otp.root().to_owned()).unwrap_or_default();
    let erts = system::entries(&root).into_iter().rfind(|name| name.starts_with("erts-"));
    let path = root.join(erts.unwrap_or_default()).join("bin/heart");
    let bytes = reader.bytes(&path).ok_or_else(|| Error::unreadable(&path))?;
    Ok(CarriedFile::new(HEART_PROGRAM.into(), bytes, Stamp { mode: 0o555, ..Stamp::FILE }))
}

/// The one term in a configuration file, which must be a list of entries and of names of files.
fn entries(reader: &Reader, path: &Path) -> Result<Vec<Term>, Error> {
    let terms = reader.consult(path)?.ok_or_else(|| Error::unreadable(path))?;
    let value = |setting: &Term| match setting.as_tuple() {
        Some([Term::Atom(_), value]) => Some(value.clone()),
        _ => None,
    };
    let is_entry = |entry: &Term| {
        let settings = value(entry);
        entry.to_text().is_some()
            || settings
                .as_ref()
                .and_then(Term::as_list)
                .is_some_and(|all| all.iter().all(|it| value(it).is_some()))
    };
    match &terms[..] {
        [list] if list.as_list().is_some_and(|items| items.iter().all(is_entry)) => Ok(terms),
        _ => Err(Error::Input(format!(
            "`{}` does not hold `[{{Application, [{{Key, Value}}]}}].`",
            path.display()
        ))),
    }
}
