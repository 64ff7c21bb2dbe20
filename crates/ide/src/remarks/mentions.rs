//! The ways in which files may lead to the functions of other modules.
//!
//! This goes by the tokens, so it covers the bodies of macros, the forms that a condition leaves
//! out, and configuration.

use erlcast_db::{Db, File, queries};
use erlcast_syntax::TokenKind as K;
use erlcast_term::Atom;
use rustc_hash::FxHashSet;

use crate::content::Content;
use crate::index::{Qualifier, qualifier, stem};
use crate::resolve::scope;
use crate::structure::Structure;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Mentions {
    /// The module, name and arity of each function that is named with its module.
    pub(super) functions: FxHashSet<(Atom, Atom, Option<u32>)>,
    /// The modules of those.
    pub(super) modules: FxHashSet<Atom>,
    /// The atoms that may come to name a module or a function when the program runs.
    pub(super) data: FxHashSet<Atom>,
    /// The modules in which a function is called by a computed name.
    pub(super) open: FxHashSet<Atom>,
}

/// Those of all modules and their headers.
#[salsa::tracked]
pub(super) fn mentions_in_code(db: &dyn Db) -> Mentions {
    let modules = db.project().inputs(db).iter().map(|path| db.file(path));
    let files: FxHashSet<_> = modules.flat_map(|module| scope(db, module)).copied().collect();
    let mut all = Mentions::default();
    for Mentions { functions, modules, data, open } in files.into_iter().map(|it| mentions(db, it))
    {
        all.functions.extend(functions.iter().cloned());
        all.modules.extend(modules.iter().cloned());
        all.data.extend(data.iter().cloned());
        all.open.extend(open.iter().cloned());
    }
    all
}

#[salsa::tracked]
pub(super) fn mentions(db: &dyn Db, file: File) -> Mentions {
    let text = queries::text(db, file).clone().unwrap_or_default();
    let mut found = Mentions::default();
    let content = Content::of(file.path(db));
    if content == Content::Grammar {
        found.add_words(&text);
        return found;
    }
    let t = Structure::of_text(text);
    // In a header, `?MODULE` may be any module.
    let own = (content != Content::Header).then(|| stem(db, file));
    for form in &t.forms {
        let attribute = t.attribute(form);
        let is_declaration =
            matches!(attribute, Some("module" | "export" | "spec" | "behaviour" | "behavior"));
        if is_declaration || matches!(attribute, Some("doc" | "moduledoc")) {
            continue;
        }
        for at in form.tokens.clone().filter(|&at| !t.tokens[at].is_in_type) {
            match (t.kind(at), &own) {
                (K::Atom, _) => found.add_atom(&t, at, own.as_ref()),
                // Such as an argument for `erl -eval`.
                (K::String, _) if t.text(at).contains(':') => found.add_words(t.text(at)),
                (K::Question, Some(own)) if t.is_own_module(at) => {
                    found.add_module(&t, at + 1, own)
                }
                _ => {}
            }
        }
    }
    found
}

impl Mentions {
    fn add_words(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.data.extend(words.map(Atom::new));
    }

    fn add_atom(&mut self, t: &Structure, at: usize, own: Option<&Atom>) {
        let module = match qualifier(t, at) {
            Qualifier::Module(module) => Some(module),
            Qualifier::Own => own.cloned(),
            Qualifier::Computed => None,
            Qualifier::None if t.kind(at + 1) == K::LParen => return,
            Qualifier::None if t.kind_before(at, 1) == K::Fun && t.kind(at + 1) == K::Slash => {
                return;
            }
            Qualifier::None => return self.add_module(t, at, &t.name(at)),
        };
        let Some(module) = module else {
            self.data.insert(t.name(at));
            return;
        };
        let arity = match t.kind(at + 1) {
            K::LParen => Some(t.item_count(at + 1)),
            _ => t.text(at + 2).parse().ok(),
        };
        self.modules.insert(module.clone());
        self.functions.insert((module, t.name(at), arity));
    }

    /// Takes note of an atom that may be a module, and ends with the token `at`.
    fn add_module(&mut self, t: &Structure, at: usize, name: &Atom) {
        let callee = t.parent(at).map_or("", |open| t.text(open.wrapping_sub(1)));
        let applies =
            matches!(callee, "apply" | "hibernate" | "make_fun") || callee.starts_with("spawn");
        let precedes_function =
            t.kind(at + 1) == K::Colon || (applies && t.kind(at + 1) == K::Comma);
        if precedes_function && t.kind(at + 2) != K::Atom {
            self.open.insert(name.clone());
        }
        if t.kind(at + 1) != K::Colon {
            self.data.insert(name.clone());
        }
    }
}
