//! `erlcast check`.

use clap::Args;
use erlcast::driver::Error;
use erlcast::project::Goal;

use super::options::{Program, Sources};
use super::session::Session;

#[derive(Args)]
pub(super) struct Check {
    #[command(flatten)]
    sources: Sources,
}

impl Check {
    pub(super) fn run(self) -> Result<(), Error> {
        let program = Program::default();
        Session::new(&self.sources, &program, Goal::Program { main: None })?
            .drive(|session| session.check())
    }
}
