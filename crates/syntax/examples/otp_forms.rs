//! Compares the front end with an installed OTP: `otp_forms OTP_ROOT [APPLICATION...]`.
//!
//! For each source file that `epp` accepts, our forms must equal its forms, lines and columns
//! included, and must survive printing and parsing. For each `.beam` file, the abstract code must
//! survive the way to the tree and back.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use erlcast_syntax::ast::Module;
use erlcast_syntax::{
    FileId, IncludeKind, Includes, Options, SourceFile, abstract_format, beam, decode_source, lex,
    parse_module, parse_text, print_module,
};
use erlcast_term::Term;
use erlcast_term::etf::Reader;
use rustc_hash::FxHashMap;

/// Writes `{Kind, Path, IncludePath, Forms}` for each file, each after its size.
const DUMP: &str = r#"
    ok = io:setopts([{encoding, latin1}]),
    Send = fun(Term) ->
        Bytes = term_to_binary(Term),
        ok = file:write(standard_io, [<<(byte_size(Bytes)):32>>, Bytes])
    end,
    Find = fun(Dir, Pattern) -> [filename:join(Dir, F) || F <- filelib:wildcard(Pattern, Dir)] end,
    Lib = code:lib_dir(),
    Apps = case init:get_plain_arguments() of
        [] -> Find(Lib, "*");
        Names -> [[_ | _] = code:lib_dir(list_to_atom(Name)) || Name <- Names]
    end,
    Shared = Find(Lib, "{kernel,stdlib}-*/include") ++ Find(Lib, "kernel-*/src") ++ Find(Lib, "*/include"),
    [begin
        Path = Find(App, "{include,src}") ++ lists:filter(fun filelib:is_dir/1, Find(App, "src/**")) ++ Shared,
        [begin
            Options = [{includes, Path}, {location, {1, 1}}, {features, [maybe_expr]}],
            {ok, Forms} = epp:parse_file(File, Options),
            lists:keymember(error, 1, Forms) orelse
                Send({source, File, Path, [F || F <- Forms, element(1, F) =/= warning]})
         end || File <- Find(App, "**/*.erl")],
        [begin
            {ok, {_, [{debug_info, {_, _, {Forms, _}}}]}} = beam_lib:chunks(File, [debug_info]),
            Send({beam, File, [], [F || F <- Forms, element(1, F) =/= warning]})
         end || File <- Find(App, "ebin/*.beam")]
     end || App <- Apps],
    halt().
"#;

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    if args.is_empty() {
        eprintln!("usage: otp_forms OTP_ROOT [APPLICATION...]");
        return ExitCode::from(2);
    }
    // A long list in the abstract format is a deep term, which takes stack to compare and to drop.
    let worker = thread::Builder::new().stack_size(256 << 20);
    match worker.spawn(move || run(Path::new(&args[0]), &args[1..])).map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) => eprintln!("error: {error}"),
        Ok(Err(_)) | Err(_) => eprintln!("error: the comparison did not finish"),
    }
    ExitCode::FAILURE
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn run(root: &Path, applications: &[String]) -> Result<()> {
    let mut erl = Command::new(root.join("bin/erl"))
        .args(["-noshell", "-eval", DUMP, "-extra"])
        .args(applications)
        .env("ERL_CRASH_DUMP_SECONDS", "0")
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run bin/erl in {}: {error}", root.display()))?;
    let mut input = BufReader::new(erl.stdout.take().ok_or("erl has no output")?);
    let (mut sources, mut beams) = (Tally::default(), Tally::default());
    let mut files = Files::default();
    let mut size = [0; 4];
    while input.read_exact(&mut size).is_ok() {
        let mut message = Vec::new();
        input.by_ref().take(u32::from_be_bytes(size).into()).read_to_end(&mut message)?;
        let message = deep_term(&message)?;
        let Some([kind, path, search_path, forms]) = message.as_tuple() else {
            return Err("erl sent something other than forms".into());
        };
        let as_path = |term: &Term| PathBuf::from(term.to_text().unwrap_or_default());
        let path = as_path(path);
        files.search_path = search_path.as_list().unwrap_or_default().iter().map(as_path).collect();
        let (result, tally) = match kind.is_atom("source") {
            true => (check_source(&path, forms, &mut files, &mut sources), &mut sources),
            false => (check_beam(&path, forms, &mut beams), &mut beams),
        };
        tally.files += 1;
        if let Err(error) = result {
            tally.failures += 1;
            println!("{}: {error}", path.display());
        }
    }
    for (tally, what) in [(&sources, "source files"), (&beams, ".beam files")] {
        let same = tally.files - tally.failures;
        println!(
            "{same} of {} {what} agree with OTP; reading them took {:.2?}",
            tally.files, tally.time
        );
    }
    if !erl.wait()?.success() {
        return Err("erl failed".into());
    }
    if sources.failures + beams.failures > 0 { Err("some forms differ".into()) } else { Ok(()) }
}

#[derive(Default)]
struct Tally {
    files: usize,
    failures: usize,
    time: Duration,
}

fn check_source(path: &Path, expected: &Term, files: &mut Files, tally: &mut Tally) -> Result<()> {
    let start = Instant::now();
    let file = files.load(path).ok_or("cannot read the file")?;
    let parse = parse_module(&file, &Options::default(), files);
    tally.time += start.elapsed();
    files.loaded.remove(path);
    if let Some(error) = parse.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        return Err(format!("{} at {:?}", error.title, error.location).into());
    }
    compare(&parse.module, expected)?;
    let printed = print_module(&parse.module);
    let again = parse_text(&printed);
    // Parsing has put a `-file` of its own in front.
    let mut pairs = parse.module.items.iter().zip(&again.module.items[1..]);
    match (again.diagnostics.first(), pairs.find(|(a, b)| a.form != b.form && !same_text(a, b))) {
        (Some(error), _) => Err(format!("printed: {} at {:?}", error.title, error.location).into()),
        (_, Some((item, _))) => {
            Err(format!("printing changes line {}", item.source.form.line).into())
        }
        _ => Ok(()),
    }
}

/// Equal trees may number their nodes differently, and `-doc` may hold positions.
fn same_text(a: &erlcast_syntax::ast::Item, b: &erlcast_syntax::ast::Item) -> bool {
    erlcast_syntax::print_form(&a.form) == erlcast_syntax::print_form(&b.form)
}

fn check_beam(path: &Path, expected: &Term, tally: &mut Tally) -> Result<()> {
    let bytes = fs::read(path)?;
    let start = Instant::now();
    let module = beam::read_module(FileId(0), &bytes)?;
    tally.time += start.elapsed();
    if module.name() != Some(&beam::read_interface(&bytes)?.name) {
        return Err("the interface has another name than the forms".into());
    }
    compare(&module, expected)
}

fn compare(module: &Module, expected: &Term) -> Result<()> {
    // A parse transform may drop, move or repeat the `eof`, which is no form in the tree.
    let forms = |list: &Term| {
        let all = list.as_list().unwrap_or_default();
        let is_eof = |form: &Term| form.as_tuple().is_some_and(|parts| parts[0].is_atom("eof"));
        let last_eof = all.iter().rfind(|form| is_eof(form)).cloned();
        (Term::list(all.iter().filter(|form| !is_eof(form)).cloned()), last_eof)
    };
    let (ours, theirs) = (forms(&deep_term(&abstract_format::encode(module))?), forms(expected));
    let ends = || difference(ours.1.as_ref()?, theirs.1.as_ref()?);
    difference(&ours.0, &theirs.0).or_else(ends).map_or(Ok(()), |text| Err(text.into()))
}

fn deep_term(bytes: &[u8]) -> Result<Term> {
    Ok(Reader::new(&erlcast_term::etf::payload(bytes)?).term_within(usize::MAX)?)
}

/// Describes the innermost node in which two terms first differ.
fn difference(ours: &Term, theirs: &Term) -> Option<String> {
    let parts = match (ours, theirs) {
        (Term::Tuple(a), Term::Tuple(b)) if a.len() == b.len() => (&a[..], &b[..]),
        (Term::List(a), Term::List(b)) if a.tail == b.tail => (&a.items[..], &b.items[..]),
        _ if ours == theirs => return None,
        // `epp` keeps the text of `'maybe'` and `'else'`, for a warning about features.
        _ if theirs.property("text").is_some() && theirs.property("location") == Some(ours) => {
            return None;
        }
        _ => return Some(describe(ours, theirs)),
    };
    match parts.0.iter().zip(parts.1).find_map(|(a, b)| difference(a, b)) {
        Some(inner) if inner.len() > 60 => Some(inner),
        None if parts.0.len() == parts.1.len() => None,
        _ => Some(describe(ours, theirs)),
    }
}

fn describe(ours: &Term, theirs: &Term) -> String {
    format!("we have {:.300}, OTP has {:.300}", ours.to_string(), theirs.to_string())
}

/// Finds headers as `epp` does, and lexes each once.
#[derive(Default)]
struct Files {
    search_path: Vec<PathBuf>,
    paths: Vec<PathBuf>,
    loaded: FxHashMap<PathBuf, SourceFile>,
}

impl Files {
    fn load(&mut self, path: &Path) -> Option<SourceFile> {
        if !self.loaded.contains_key(path) {
            let id = FileId(self.paths.len() as u32);
            let lexed = Arc::new(lex(decode_source(id, &fs::read(path).ok()?).ok()?));
            self.paths.push(path.into());
            self.loaded.insert(path.into(), SourceFile { id, path: path.to_str()?.into(), lexed });
        }
        self.loaded.get(path).cloned()
    }

    fn in_application(&self, path: &str) -> Option<PathBuf> {
        let (application, rest) = path.split_once('/')?;
        let lib = self.search_path.last()?.parent()?.parent()?;
        let prefix = format!("{application}-");
        let mut folders = fs::read_dir(lib).ok()?.flatten();
        let folder =
            folders.find(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))?;
        Some(folder.path().join(rest))
    }
}

impl Includes for Files {
    fn open(&mut self, from: FileId, kind: IncludeKind, path: &str) -> Option<SourceFile> {
        let beside = self.paths[from.0 as usize].parent()?;
        let others = if kind == IncludeKind::Doc { &[][..] } else { &self.search_path };
        let folders = [beside].into_iter().chain(others.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(path)).find(|path| path.is_file());
        let found = found
            .or_else(|| self.in_application(path).filter(|_| kind == IncludeKind::IncludeLib))?;
        self.load(&found.components().collect::<PathBuf>())
    }
}
