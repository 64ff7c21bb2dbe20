//! `erlcast shell`.

use std::path::Path;
use std::process::Command;

use clap::Args;
use erlcast::driver::Error;
use erlcast::project::is_project;

use super::options::{Program, Sources};
use super::run::replace_process;
use super::session::Session;

#[derive(Args)]
#[command(mut_arg("watch", |it| it.hide(true)))]
pub(super) struct Shell {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    program: Program,
}

impl Shell {
    pub(super) fn run(mut self) -> Result<(), Error> {
        if self.sources.watch {
            return Err(Error::Input("a shell cannot `--watch`: use `c(Module)` in it".into()));
        }
        self.program.prefer_quick_build();
        self.sources.may_be_none = !is_project(Path::new("."));
        Session::new(&self.sources, &self.program, self.program.shell_goal())?.in_place().drive(
            |session| {
                let path = session.build()?.path;
                Err(Error::io("run", &path)(replace_process(Command::new(&path))))
            },
        )
    }
}
