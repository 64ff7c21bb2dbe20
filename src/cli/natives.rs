//! `erlcast natives`.

use clap::Args;
use erlcast::abi::natives::INTERNAL;
use erlcast::db::{Cache, Database};
use erlcast::driver::{Compiler, Error};
use erlcast::project::Otp;

use super::terminal;

#[derive(Args)]
pub(super) struct Natives {
    /// List what erts, kernel and stdlib have in C and the runtime lacks
    #[arg(long)]
    missing: bool,
}

impl Natives {
    pub(super) fn run(self) -> Result<(), Error> {
        let mut names = if self.missing {
            let db = Database::new(Some(Otp::find()?), Some(Cache::find()?));
            Compiler::new(db, 0)?.missing_natives(&["erts", "kernel", "stdlib"])?
        } else {
            erlcast::lower::native_units().filter(|name| name.module != INTERNAL).collect()
        };
        names.sort();
        terminal::print(names.iter().map(|name| format!("{name}\n")).collect::<String>().as_bytes())
    }
}
