//! `erlcast opt`.

use std::path::PathBuf;
use std::{fs, io};

use clap::Args;
use erlcast::codegen::Target;
use erlcast::driver::Error;
use erlcast::ir;
use erlcast::opt::{self, Passes};

use super::{options, terminal};

#[derive(Args)]
pub(super) struct Opt {
    /// The text of one unit, or `-` for standard input
    #[arg(value_name = "FILE", required_unless_present = "list")]
    input: Option<PathBuf>,
    /// The passes to run, in order [default: the whole pipeline]
    #[arg(short, long, value_name = "PASS", value_delimiter = ',', value_parser = options::pass)]
    passes: Option<Vec<String>>,
    /// Optimise for the word size of this target
    #[arg(long, value_name = "TRIPLE", value_parser = super::targets::Triple)]
    target: Option<Target>,
    /// List the passes
    #[arg(long, conflicts_with = "input")]
    list: bool,
}

impl Opt {
    pub(super) fn run(self) -> Result<(), Error> {
        let Some(path) = self.input else {
            let names: String = Passes::names().map(|name| format!("{name}\n")).collect();
            return terminal::print(names.as_bytes());
        };
        let is_stdin = path.as_os_str() == "-";
        let text =
            if is_stdin { io::read_to_string(io::stdin()) } else { fs::read_to_string(&path) };
        let text = text.map_err(Error::io("read", &path))?;
        let invalid = |why: String| Error::Input(format!("{}: {why}", path.display()));
        let unit = ir::parse(&text).map_err(|it| invalid(it.to_string()))?;
        ir::verify(&unit).map_err(|it| invalid(it.to_string()))?;

        let passes = Passes::all(super::targets::or_host(self.target)?.word()).verified();
        let unit = match &self.passes {
            None => opt::optimise(opt::simplify(unit, &passes), &passes, &()),
            Some(names) => {
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                passes.run(unit, &names, &()).map_err(|it| Error::Input(it.to_string()))?
            }
        };
        terminal::print(unit.to_string().as_bytes())
    }
}
