//! What a file holds, going by its name.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Module,
    /// An escript, which is a module that no other calls.
    Script,
    Header,
    /// Terms, as `file:consult/1` reads them.
    Terms,
    /// Rules for yecc or leex, and then Erlang code.
    Grammar,
    /// Something in Erlang's tokens that has no check, such as `rebar.config.script`, or a
    /// `sys.config.src` with variables to fill in.
    Template,
    Other,
}

impl Content {
    pub(crate) fn of(path: &Path) -> Content {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let inner = Path::new(path.file_stem().unwrap_or_default()).extension();
        match path.extension().map(|it| it.to_str().unwrap_or_default()) {
            Some("erl") => Content::Module,
            Some("hrl") => Content::Header,
            Some("yrl" | "xrl") => Content::Grammar,
            Some("config" | "app" | "appup" | "rel" | "coverspec") => Content::Terms,
            Some("src") if inner.is_some_and(|it| it == "app" || it == "appup") => Content::Terms,
            Some("src" | "script") => Content::Template,
            _ if name == "rebar.lock" || name == "Emakefile" => Content::Terms,
            Some("escript" | "es") | None => Content::Script,
            Some(_) => Content::Other,
        }
    }

    /// Whether it is made of forms.
    pub(crate) fn is_code(self) -> bool {
        matches!(self, Content::Module | Content::Script | Content::Header)
    }
}
