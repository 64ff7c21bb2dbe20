//! `erlcast lsp`: the language server, with this machine's code generator.

use std::sync::Arc;

use clap::Args;
use erlcast::codegen::{self, Options, Output, Target};
use erlcast::db::Cache;
use erlcast::driver::Error;
use erlcast::ide::{self, Backend, CallFrame, Config};
use erlcast::ir::{self, Body, Unit};
use erlcast::opt::Passes;
use erlcast::project::Otp;

use super::terminal;

#[derive(Args)]
pub(super) struct Lsp {
    /// Use standard input and output, as it does anyway; some editors pass this
    #[arg(long)]
    stdio: bool,
}

impl Lsp {
    pub(super) fn run(self) -> Result<(), Error> {
        // A panic ends one request and not the command, so it goes to the editor's log at once.
        drop(std::panic::take_hook());
        let mut config = Config::default();
        config.otp = Otp::find().map_err(Error::from).inspect_err(terminal::show_error).ok();
        config.cache = Cache::find().map_err(Error::from).inspect_err(terminal::show_error).ok();
        config.backend = Target::host().map(|target| Arc::new(Llvm(target)) as _);
        ide::serve_stdio(config)
            .map_err(|why| Error::Input(format!("cannot serve the editor: {why}")))
    }
}

struct Llvm(Target);

impl Backend for Llvm {
    fn passes(&self) -> Passes {
        Passes::all(self.0.word())
    }

    fn call_frames(&self, body: &Body) -> Vec<CallFrame> {
        let frames = codegen::call_frames(body, self.0).into_iter();
        frames.map(|it| CallFrame { site: it.site, words: it.words, saved: it.saved }).collect()
    }

    fn frames(&self, unit: &Unit) -> Result<String, String> {
        codegen::frame_form(unit, self.0).map_err(|it| it.to_string())
    }

    fn assembly(&self, unit: &Unit) -> Result<String, String> {
        // LLVM may end the process if it is given a broken unit.
        ir::verify(unit).map_err(|it| it.to_string())?;
        let code = codegen::compile_unit(unit, &Options::new(self.0), Output::Assembly);
        Ok(String::from_utf8_lossy(&code.map_err(|it| it.to_string())?).into_owned())
    }
}
