//! `erlcast lsp`: the language server, with this machine's code generator.

use std::sync::Arc;

use clap::Args;
use erlcast::abi::Word;
use erlcast::codegen::{self, Options, Output, Target};
use erlcast::db::Cache;
use erlcast::driver::Error;
use erlcast::framing::FrameForm;
use erlcast::ide::{self, Backend, Config};
use erlcast::project::Otp;
use erlcast::project::system::user_folder;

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
        let state = user_folder("XDG_STATE_HOME", ".local/state");
        config.trust_file = state.map(|folder| folder.join("erlcast/trust.json"));
        config.command = std::env::current_exe().ok();
        config.backend = Target::host().map(|target| Arc::new(Llvm(target)) as _);
        ide::serve_stdio(config)
            .map_err(|why| Error::Input(format!("cannot serve the editor: {why}")))
    }
}

struct Llvm(Target);

impl Backend for Llvm {
    fn word(&self) -> Word {
        self.0.word()
    }

    fn assembly(&self, form: &FrameForm) -> Result<String, String> {
        codegen::set_llvm_flags();
        let code = codegen::compile_unit(form, &Options::new(self.0), Output::Assembly);
        Ok(String::from_utf8_lossy(&code.map_err(|it| it.to_string())?).into_owned())
    }
}
