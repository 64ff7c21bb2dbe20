//! The code of others that is in the compiler and in its programs, and the notices that go with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::shell::{Result, about, cargo, list, output, workspace, write};

/// What Cargo calls this machine.
const HOST: &str = "host-tuple";

/// The C libraries that come inside crates: the crate, the library, and the file with its terms.
const BUNDLED: [(&str, &str, &str); 5] = [
    ("libmimalloc-sys", "mimalloc", "mimalloc/LICENSE"),
    ("libz-sys", "zlib", "src/zlib/LICENSE"),
    ("pcre2-sys", "PCRE2", "upstream/src/pcre2_compile.c"),
    ("pcre2-sys", "sljit", "upstream/deps/sljit/sljit_src/sljitLir.c"),
    ("zstd-sys", "Zstandard", "zstd/LICENSE"),
];

/// How the names of a crate's files with its terms begin.
const TERMS: [&str; 6] = ["COPYING", "COPYRIGHT", "LICENCE", "LICENSE", "NOTICE", "UNLICENSE"];

const PROGRAMS: &str = "\
A program that erlcast builds contains erlcast's runtime, parts of Erlang/OTP (copyright Ericsson AB
and others) and parts of Rust's standard library (copyright the Rust Project Contributors). All three
are under the Apache License, Version 2.0, whose text is below. So is OpenSSL (copyright the OpenSSL
Project Authors), which a program that has `crypto` contains. It may also contain the following.
";

const COMPILER: &str = "\
Besides all that programs.txt lists, the erlcast command contains the following.
";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Crate {
    name: String,
    version: String,
    /// An SPDX expression.
    licence: String,
}

/// Writes `programs.txt` and `compiler.txt` into `folder`, and Rust's own list if it has one.
pub(super) fn write_notices(folder: &Path) -> Result {
    let sources = source_folders(HOST)?;
    let runtime = linked("erlcast-runtime")?;
    let compiler = linked("erlcast")?;
    write(&folder.join("programs.txt"), notices(PROGRAMS, runtime.iter(), &sources)?)?;
    write(
        &folder.join("compiler.txt"),
        notices(COMPILER, compiler.difference(&runtime), &sources)?,
    )?;

    let rust = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    match fs::read(Path::new(&rust).join("share/doc/rust/COPYRIGHT-library.html")) {
        Ok(page) => write(&folder.join("rust.html"), page),
        Err(_) => Ok(()),
    }
}

/// The notices for the crates that a program for Rust's `triple` has, and one for this machine lacks.
pub(crate) fn further_notices(triple: &str) -> Result<String> {
    let (own, theirs) = (linked("erlcast-runtime")?, linked_for("erlcast-runtime", triple)?);
    if theirs.is_subset(&own) {
        return Ok(String::new());
    }
    notices("\nIt also contains these crates.\n", theirs.difference(&own), &source_folders(triple)?)
}

/// A list of `crates`, and then each text of their terms once, under the names that it is for.
fn notices<'a>(
    heading: &str,
    crates: impl Iterator<Item = &'a Crate>,
    sources: &[PathBuf],
) -> Result<String> {
    let mut notices = format!("{heading}\n");
    let mut texts: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    texts.entry(terms(&workspace().join("LICENSE"))?).or_default().push("erlcast");
    for Crate { name, version, licence } in crates {
        notices += &format!("    {name} {version}: {licence}\n");
        let wanted = format!("{name}-{version}");
        let folder = sources.iter().find(|it| it.ends_with(&wanted) || it.ends_with(name));
        let folder = folder.ok_or_else(|| format!("the sources of {wanted} were not found"))?;
        for path in list(folder)? {
            let file = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if path.is_file() && TERMS.iter().any(|start| file.starts_with(start)) {
                texts.entry(terms(&path)?).or_default().push(name);
            }
        }
        for (_, library, file) in BUNDLED.iter().filter(|it| it.0 == name) {
            texts.entry(terms(&folder.join(file))?).or_default().push(library);
        }
    }
    let mut texts: Vec<_> = texts.into_iter().map(|(text, names)| (names, text)).collect();
    texts.sort();
    for (names, text) in texts {
        notices += &format!("\n{:=<100}\n{}\n\n{text}\n", "", names.join(", "));
    }
    Ok(notices)
}

/// The text of a file, or of a C file the comments at its top.
fn terms(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(about(path))?;
    let is_c = path.extension().is_some_and(|it| it == "c");
    let end = text.find("\n#").filter(|_| is_c).unwrap_or(text.len());
    Ok(text[..end].trim().to_owned())
}

/// The crates of others whose code is linked with `package` on this machine.
fn linked(package: &str) -> Result<BTreeSet<Crate>> {
    linked_for(package, HOST)
}

fn linked_for(package: &str, triple: &str) -> Result<BTreeSet<Crate>> {
    let mut tree = cargo("tree");
    tree.args(["--target", triple]);
    tree.args(["--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}|{l}|"]);
    let parse = |line: &str| {
        let [package, licence, ..] = line.split('|').collect::<Vec<_>>()[..] else { return None };
        let (name, version) = package.split_once(" v")?;
        // Some crates still write `MIT/Apache-2.0`.
        Some(Crate {
            name: name.into(),
            version: version.into(),
            licence: licence.replace('/', " OR "),
        })
    };
    let lines = output(tree.args(["--package", package]))?;
    let others = lines.lines().filter(|line| !line.starts_with("erlcast"));
    others.map(|line| parse(line).ok_or_else(|| format!("`cargo tree` said `{line}`"))).collect()
}

/// The folder of each crate. One field is not worth a JSON parser in the first build of every chore.
fn source_folders(triple: &str) -> Result<Vec<PathBuf>> {
    let mut metadata = cargo("metadata");
    metadata.args(["--locked", "--format-version=1", "--filter-platform", triple]);
    let metadata = output(&mut metadata)?;
    let fields = metadata.split("\"manifest_path\":\"").skip(1);
    Ok(fields
        .filter_map(|it| Some(Path::new(it.split('"').next()?).parent()?.to_owned()))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = include_str!("../../../docs/reference/licences.md");

    /// Whether some choice in an SPDX expression asks for no more than a notice.
    fn is_permissive(expression: &str) -> bool {
        const PERMISSIVE: [&str; 10] = [
            "0BSD",
            "Apache-2.0",
            "BSD-2-Clause",
            "BSD-3-Clause",
            "BSL-1.0",
            "CC0-1.0",
            "ISC",
            "MIT",
            "Unlicense",
            "Zlib",
        ];
        // One with brackets is for a person to read.
        !expression.contains('(')
            && expression
                .split(" OR ")
                .any(|it| it.split(" AND ").all(|it| PERMISSIVE.contains(&it)))
    }

    #[test]
    fn all_that_is_linked_is_permissive() {
        assert!(!is_permissive("") && !is_permissive("MIT AND LGPL-2.1 OR GPL-2.0"));
        for package in ["erlcast", "erlcast-runtime"] {
            for Crate { name, licence, .. } in linked(package).unwrap() {
                assert!(is_permissive(&licence), "{name} is under `{licence}`");
            }
        }
    }

    #[test]
    fn page_lists_the_crates_of_the_runtime() {
        let mut rows: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for Crate { name, licence, .. } in linked("erlcast-runtime").unwrap() {
            let choices: BTreeSet<_> = licence.split(" OR ").collect();
            rows.entry(Vec::from_iter(choices).join(" or ")).or_default().insert(name);
        }
        let row =
            |(licence, names)| format!("| {licence} | {} |\n", Vec::from_iter(names).join(", "));
        let rows: String = rows.into_iter().map(row).collect();
        let table = format!("| Licence | Crates |\n|---|---|\n{rows}\n");
        assert!(PAGE.contains(&table), "docs/reference/licences.md should have\n\n{table}");
    }

    #[test]
    fn page_and_notices_have_each_c_library() {
        let runtime = linked("erlcast-runtime").unwrap();
        let wrappers = runtime.iter().map(|it| &*it.name).filter(|it| it.ends_with("-sys"));
        assert_eq!(BTreeSet::from_iter(wrappers), BTreeSet::from(BUNDLED.map(|it| it.0)));

        let notices = notices(PROGRAMS, runtime.iter(), &source_folders(HOST).unwrap()).unwrap();
        for (_, library, _) in BUNDLED {
            assert!(
                PAGE.contains(&format!("| {library}")),
                "docs/reference/licences.md lacks {library}"
            );
            let section = notices.split(&format!("=\n{library}\n")).nth(1).expect(library);
            let section = section.split("\n=====").next().unwrap();
            assert!(section.contains("Copyright") && section.contains("distribut"), "{section}");
        }
    }
}
