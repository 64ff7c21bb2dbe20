//! `erlcast test`.

use std::process::Command;

use clap::Args;
use erlcast::driver::Error;

use super::options::{Program, Sources};
use super::run::replace_process;
use super::session::Session;

#[derive(Args)]
pub(super) struct Test {
    /// Run only the tests whose `module:function` contains TEXT
    #[arg(short = 'f', long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Name each test as it runs
    #[arg(short = 'v', long)]
    verbose: bool,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
}

impl Test {
    pub(super) fn run(mut self) -> Result<(), Error> {
        self.program.prefer_quick_build();
        let folder = self.sources.inputs().into_iter().next().filter(|it| it.is_dir());
        Session::new(&self.sources, &self.program, self.program.test_goal())?.in_place().drive(
            |session| {
                let path = session.build()?.path;
                let path = std::path::absolute(&path).map_err(Error::io("run", &path))?;
                let mut command = Command::new(&path);
                command.args(&self.filter).args(self.verbose.then_some("-v"));
                // As under rebar3, tests find their data from the project's folder.
                if let Some(folder) = &folder {
                    command.current_dir(folder);
                }
                if !self.sources.watch {
                    return Err(Error::io("run", &path)(replace_process(command)));
                }
                command.status().map(drop).map_err(Error::io("run", &path))
            },
        )
    }
}
