//! `erlcast completions` and `erlcast man`, which describe the command to other programs.

use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory, ValueHint};
use clap_complete::Shell;
use erlcast::driver::Error;

use super::{Cli, terminal};

#[derive(Args)]
pub(super) struct Completions {
    /// The shell that is to read it
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<(), Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "erlcast", &mut script);
        terminal::print(&script)
    }
}

#[derive(Args)]
pub(super) struct Man {
    /// Where to put them, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

impl Man {
    pub(super) fn run(self) -> Result<(), Error> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(Error::io("write to", &self.folder))
    }
}
