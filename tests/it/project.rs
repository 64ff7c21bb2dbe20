//! A folder of files to run the command in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use erlcast::abi::Word;
use erlcast::db::{Cache, Database, Settings};
use erlcast::driver::Compiler;
use erlcast::opt::Passes;
use erlcast::project::Otp;
use expect_test::Expect;

use crate::process::{Ended, erlcast, finish, shared_cache};

pub(crate) const HELLO: &str = r#"
    %%- hello.erl
    -module(hello).
    -export([main/1]).
    main(Arguments) -> io:format("hello ~p~n", [Arguments]).
"#;

pub(crate) struct Project(tempfile::TempDir);

impl Project {
    /// The files of `fixture`, each of which starts with a line `%%- PATH`. Lines lose the
    /// indentation of the first such line.
    pub(crate) fn new(fixture: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        let (before, files) = fixture.split_once("%%- ").unwrap_or_default();
        let files = files.replace(&format!("\n{}", before.trim_start_matches('\n')), "\n");
        for (path, text) in files.split("%%- ").filter_map(|file| file.split_once('\n')) {
            project.write(path, text.trim_end().to_owned() + "\n");
        }
        project
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Copies a folder of the repository to the same path here.
    pub(crate) fn copy(&self, folder: &str) {
        for path in files(&checkout().join(folder)) {
            let name = path.strip_prefix(checkout()).unwrap().to_str().unwrap();
            self.write(name, fs::read(&path).unwrap());
        }
    }

    #[track_caller]
    pub(crate) fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replacen(old, new, 1));
    }

    /// The compiler with the words of `arguments`.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = erlcast();
        command.current_dir(self.folder()).args(arguments.split_whitespace());
        command
    }

    pub(crate) fn erlcast(&self, arguments: &str) -> Ended {
        finish(&mut self.command(arguments), b"")
    }

    /// The standard output of the compiler, or of the program that it runs, which must succeed.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &str) -> String {
        let ended = self.erlcast(arguments);
        assert_eq!(ended.status, Some(0), "{}", ended.transcript());
        String::from_utf8(ended.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn check(&self, arguments: &str, expect: Expect) {
        expect.assert_eq(&self.erlcast(arguments).transcript());
    }

    /// A compiler in this process whose input is the file `name`.
    pub(crate) fn compiler(&self, name: &str, jobs: usize) -> Compiler {
        let mut settings = Settings::default();
        settings.inputs.push(self.path(name));
        settings.passes = Passes::all(Word::HOST);
        let mut db = Database::new(Otp::find().ok(), Cache::at(&shared_cache()).ok());
        db.configure(settings);
        Compiler::new(db, jobs).unwrap()
    }

    /// Runs the commands of `script` until one fails, with the compiler on the `PATH`.
    pub(crate) fn shell(&self, script: &str) -> Ended {
        let compiler = Path::new(env!("CARGO_BIN_EXE_erlcast")).parent().unwrap();
        let path = format!("{}:{}", compiler.display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.env("PATH", path).env("ERLCAST_CACHE", shared_cache()).env("LC_ALL", "C.UTF-8");
        finish(shell.current_dir(self.folder()).args(["-ec", script]), b"")
    }

    /// Runs OTP's own compiler.
    #[track_caller]
    pub(crate) fn erlc(&self, arguments: &str) {
        let mut erlc = Command::new(Otp::find().unwrap().erl().with_file_name("erlc"));
        let ended = finish(erlc.current_dir(self.folder()).args(arguments.split_whitespace()), b"");
        assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    }
}

/// Says that the rest of this test cannot run here. The harness hides what a passing test prints, so
/// this goes around it.
pub(crate) fn skip(why: &str) {
    let line =
        format!("test {} ... SKIPPED: {why}\n", std::thread::current().name().unwrap_or("?"));
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

/// The root of the repository.
pub(crate) fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files in and below `folder`.
pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

impl Ended {
    /// Both streams, and the status unless it is 0.
    pub(crate) fn transcript(&self) -> String {
        let status = match self.status {
            Some(0) => String::new(),
            Some(status) => format!("status {status}\n"),
            None => "ended by a signal\n".into(),
        };
        format!("{}{}{status}", String::from_utf8_lossy(&self.stdout), self.stderr)
    }
}
