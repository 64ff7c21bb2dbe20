//! The questions that an editor can ask.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use erlcast_db::{Database, Db, File};
use erlcast_syntax::{Diagnostic, FileId, Span};
use salsa::Cancelled;

use crate::content::Content;
use crate::workspace::discover::Listing;
use crate::{
    Assist, Backend, Calls, Change, Completions, Fold, Highlight, Hint, Hover, Item, Reference,
    SignatureHelp, Test, View, assists, calls, code, completion, diagnostics, folding, grammars,
    highlight, hover, implementations, navigation, remarks, rename, resolve, runnables, selection,
    signature, symbols, type_definition,
};

type Cancellable<T> = Result<T, Cancelled>;

/// One state of a [`Workspace`](crate::Workspace). Once that begins to change, each query gives
/// [`Cancelled`].
///
/// A cursor is a file and a byte offset into its [text](Analysis::text). Any offset will do.
#[derive(Clone)]
pub struct Analysis {
    pub(crate) db: Database,
    pub(crate) backend: Option<Arc<dyn Backend>>,
    pub(crate) listing: Arc<Listing>,
    /// The modules and headers that a search covers.
    pub(crate) files: Arc<[File]>,
    pub(crate) roots: Arc<[PathBuf]>,
    /// Whether modules may be out of sight, because a dependency is not fetched.
    pub(crate) lacks_dependencies: bool,
}

impl Analysis {
    /// The file at `path`, which need not exist.
    pub fn file(&self, path: &Path) -> FileId {
        self.db.file(path).id(&self.db)
    }

    /// The path of a file.
    pub fn path(&self, file: FileId) -> &Path {
        self.db.file_by_id(file).path(&self.db)
    }

    /// The text that the spans of a file index.
    pub fn text(&self, file: FileId) -> Cancellable<&str> {
        self.on(file, |file| crate::text(&self.db, file))
    }

    /// The database that its spans belong to, for showing a diagnostic.
    pub fn db(&self) -> &dyn Db {
        &self.db
    }

    /// The files under the roots that have diagnostics and are the user's to change.
    pub fn own_paths(&self) -> Vec<PathBuf> {
        let terms = self.listing.others.iter().filter(|path| is_known_terms(path));
        let paths = self.listing.sources.iter().chain(terms);
        paths.filter(|path| !self.listing.is_fetched(path)).cloned().collect()
    }

    /// Indexes every file, which the first search would otherwise do.
    pub fn prime(&self) -> Cancellable<()> {
        self.catch(|| {
            let erlang = self.files.first().map(|&it| (it, "erlang".into()));
            let erlang =
                erlang.and_then(|(from, name)| resolve::module_from(&self.db, from, &name));
            for &file in erlang.iter().chain(&*self.files) {
                resolve::scope(&self.db, file);
            }
        })
    }

    /// The errors and warnings in a file. Those in a module's headers stand at its `-include`. A
    /// header has those that the first module to include it finds there.
    pub fn diagnostics(&self, file: FileId) -> Cancellable<Vec<Diagnostic>> {
        self.on(file, |file| diagnostics::diagnostics(self, file))
    }

    /// What the whole program shows about a module without errors: the exports that nothing uses,
    /// and the clauses and calls that can never succeed.
    pub fn remarks(&self, file: FileId) -> Cancellable<Vec<Diagnostic>> {
        self.on(file, |file| remarks::remarks(self, file))
    }

    /// The fixes and refactorings for a selection, which may be empty.
    pub fn assists(&self, selection: Span) -> Cancellable<Vec<Assist>> {
        self.on(selection.file, |file| assists::assists(self, file, selection))
    }

    /// The EUnit tests or the Common Test cases in a file.
    pub fn tests(&self, file: FileId) -> Cancellable<Vec<Test>> {
        self.on(file, |file| runnables::tests(self, file))
    }

    /// Where the name at the cursor is declared or bound.
    pub fn definition(&self, file: FileId, offset: u32) -> Cancellable<Vec<Span>> {
        self.on(file, |file| {
            grammars::definition(self, file, offset)
                .unwrap_or_else(|| navigation::definition(&self.db, file, offset))
        })
    }

    /// The functions that implement the callback at the cursor, or the modules for a behaviour.
    pub fn implementations(&self, file: FileId, offset: u32) -> Cancellable<Vec<Span>> {
        self.on(file, |file| implementations::implementations(self, file, offset))
    }

    /// The types and records that are declared for the variable, function or field at the cursor.
    pub fn type_definition(&self, file: FileId, offset: u32) -> Cancellable<Vec<Span>> {
        self.on(file, |file| type_definition::type_definition(&self.db, file, offset))
    }

    /// Ever larger parts of the syntax around the cursor, each of which has the one before.
    pub fn selections(&self, file: FileId, offset: u32) -> Cancellable<Vec<Span>> {
        self.on(file, |file| selection::selections(&self.db, file, offset))
    }

    /// The occurrences in the workspace of the name at the cursor.
    pub fn references(&self, file: FileId, offset: u32) -> Cancellable<Vec<Reference>> {
        self.on(file, |file| navigation::references(&self.db, &self.files, file, offset))
    }

    /// Those of the [references](Analysis::references) that are in the same file.
    pub fn occurrences(&self, file: FileId, offset: u32) -> Cancellable<Vec<Reference>> {
        self.on(file, |file| navigation::occurrences(&self.db, file, offset))
    }

    /// The name at the cursor, or why it cannot be renamed.
    pub fn prepare_rename(&self, file: FileId, offset: u32) -> Cancellable<Result<Span, String>> {
        self.on(file, |file| rename::prepare(self, file, offset))
    }

    /// The change that gives the name at the cursor the spelling `new`, or why that is not safe.
    pub fn rename(
        &self,
        file: FileId,
        offset: u32,
        new: &str,
    ) -> Cancellable<Result<Change, String>> {
        self.on(file, |file| rename::rename(self, file, offset, new))
    }

    /// The declaration and the documentation of the name at the cursor.
    pub fn hover(&self, file: FileId, offset: u32) -> Cancellable<Option<Hover>> {
        self.on(file, |file| hover::hover(&self.db, file, offset))
    }

    /// What can be written at the cursor.
    pub fn completions(&self, file: FileId, offset: u32) -> Cancellable<Completions> {
        self.on(file, |file| completion::completions(&self.db, file, offset))
    }

    /// The parameters of the call whose arguments have the cursor.
    pub fn signature_help(&self, file: FileId, offset: u32) -> Cancellable<Option<SignatureHelp>> {
        self.on(file, |file| signature::help(&self.db, file, offset))
    }

    /// What a file declares, in order.
    pub fn outline(&self, file: FileId) -> Cancellable<Vec<Item>> {
        self.on(file, |file| symbols::outline(&self.db, file))
    }

    /// The declarations in the workspace that best match `query`, which is `name` or `module:name`
    /// with any letters left out.
    pub fn search(&self, query: &str) -> Cancellable<Vec<Item>> {
        self.catch(|| symbols::search(&self.db, &self.files, query))
    }

    /// The functions that the name at the cursor can mean.
    pub fn functions_at(&self, file: FileId, offset: u32) -> Cancellable<Vec<Item>> {
        self.on(file, |file| calls::functions_at(&self.db, file, offset))
    }

    /// What calls the function that is named at the cursor.
    pub fn callers(&self, file: FileId, offset: u32) -> Cancellable<Vec<Calls>> {
        self.on(file, |file| calls::callers(&self.db, &self.files, file, offset))
    }

    /// What the function around the cursor calls.
    pub fn callees(&self, file: FileId, offset: u32) -> Cancellable<Vec<Calls>> {
        self.on(file, |file| calls::callees(&self.db, file, offset))
    }

    /// The tokens of a file that have a style, in order.
    pub fn highlights(&self, file: FileId) -> Cancellable<Vec<Highlight>> {
        self.on(file, |file| highlight::highlights(&self.db, file))
    }

    /// The parts of a file that can be folded, in the order of their starts.
    pub fn folds(&self, file: FileId) -> Cancellable<Vec<Fold>> {
        self.on(file, |file| folding::folds(&self.db, file))
    }

    /// How the calls are made in the functions that `span` touches.
    pub fn hints(&self, span: Span) -> Cancellable<Vec<Hint>> {
        self.on(span.file, |file| code::hints(self, file, span))
    }

    /// The views that there are at the cursor.
    pub fn views(&self, file: FileId, offset: u32) -> Cancellable<Vec<View>> {
        self.on(file, |file| code::views(self, file, offset))
    }

    /// What the compiler makes of the macro or the function at the cursor, or why there is nothing.
    pub fn view(
        &self,
        file: FileId,
        offset: u32,
        view: View,
    ) -> Cancellable<Result<String, String>> {
        self.on(file, |file| code::view(self, file, offset, view))
    }

    /// Whether `file` is the user's to change, and not a dependency's or OTP's.
    pub(crate) fn is_own(&self, file: File) -> bool {
        self.files.contains(&file) && !self.listing.is_fetched(file.path(&self.db))
    }

    fn on<T>(&self, file: FileId, query: impl FnOnce(File) -> T) -> Cancellable<T> {
        self.catch(|| query(self.db.file_by_id(file)))
    }

    fn catch<T>(&self, query: impl FnOnce() -> T) -> Cancellable<T> {
        Cancelled::catch(AssertUnwindSafe(query))
    }
}

/// Other tools have files named `.config` too, so only Erlang's own are checked unasked.
fn is_known_terms(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Content::of(path) == Content::Terms
        && (name.ends_with(".app.src") || name == "rebar.config" || name == "sys.config")
}
