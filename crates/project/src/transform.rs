//! Parse transforms, which are Erlang programs, and so run on the installed OTP.

use std::path::{Path, PathBuf};

use erlcast_term::{Atom, Term};

use crate::system::openable;
use crate::vm::{self, Question};
use crate::{Answer, Application, Error, Host};

/// The module that the VM runs. Its comment has the form of the request and of the answer.
const RUNNER: &str = include_str!("../erlang/erlcast_transform.erl");

/// OTP's transforms that only rewrite forms: they run none of a module's code, and read nothing.
const INERT: [&str; 3] = ["eunit_autoexport", "eunit_striptests", "ms_transform"];

/// A module, and the parse transforms to run on it.
#[derive(Clone, Debug)]
pub struct Transformation<'a> {
    /// The transforms, in order.
    pub transforms: &'a [Atom],
    /// The compiler's options, which each is told.
    pub options: &'a [Term],
    /// The module in the abstract format.
    pub forms: &'a [Term],
    /// The user's modules that the transforms may need, each before those that use it.
    pub code: Vec<Code>,
    /// The applications that `code:lib_dir/1` and `-include_lib` find besides OTP's.
    pub applications: Vec<&'a Application>,
    /// Further folders of `.beam` files.
    pub code_path: &'a [PathBuf],
    /// The current folder of the transforms.
    pub folder: &'a Path,
}

/// A module for a transform to call.
#[derive(Clone, Debug)]
pub struct Code {
    /// Its name.
    pub module: Atom,
    /// What `code:which/1` says of it.
    pub path: PathBuf,
    /// Its forms as a list, or its `.beam` file as a binary.
    pub text: Term,
}

impl Transformation<'_> {
    /// Whether it runs only code of OTP's that is known to be harmless, and so needs no trust.
    pub fn is_inert(&self) -> bool {
        self.code.is_empty() && self.transforms.iter().all(|name| INERT.contains(&name.as_str()))
    }

    /// Runs the transforms. The answer is `{Forms | error, Messages}`, where a message is
    /// `{error | warning, Line, Column, Text}`.
    pub fn run(&self, host: &dyn Host) -> Result<Answer, Error> {
        let text = |path: &Path| Term::string(&openable(path).to_string_lossy());
        let code = |code: &Code| {
            Term::tuple([Term::Atom(code.module.clone()), text(&code.path), code.text.clone()])
        };
        // The VM makes paths absolute, and a transform may put one into its result.
        let here = std::env::current_dir().map_err(Error::io("find", Path::new(".")))?;
        let here = [here.as_os_str().as_encoded_bytes()];
        let application = |application: &&Application| {
            let ebin = application.folder.join("ebin");
            let is_built = application.modules.iter().all(|path| path.parent() == Some(&ebin));
            let properties = application.properties.clone().unwrap_or(Term::Nil);
            let state = if is_built && ebin.is_dir() { Term::atom("built") } else { properties };
            Term::tuple([Term::Atom(application.name.clone()), text(&application.folder), state])
        };
        let applications = Term::list(self.applications.iter().map(application));
        let (surroundings, code_path, inputs) = match self.is_inert() {
            true => (Term::atom("inert"), &[][..], &[][..]),
            false => (Term::tuple([text(self.folder), applications]), self.code_path, &here[..]),
        };
        let request = Term::tuple([
            Term::list(self.transforms.iter().cloned().map(Term::Atom)),
            Term::list(self.options.iter().cloned()),
            Term::list(self.forms.iter().cloned()),
            Term::list(self.code.iter().map(code)),
            surroundings,
        ]);
        vm::ask(host, &Question { runner: RUNNER, request, inputs, code_path })
    }
}
