//! From a behaviour or one of its callbacks to what implements it.

use erlcast_db::File;
use erlcast_syntax::{Span, TokenKind as K};
use erlcast_term::Atom;

use crate::Analysis;
use crate::index::{Kind, Name, Qualifier, index, qualifier, stem};
use crate::navigation::{Meaning, target};
use crate::rename::behaviour_of;
use crate::resolve::{declared, is_header, scope};
use crate::structure::structure;

pub(crate) fn implementations(cx: &Analysis, file: File, offset: u32) -> Vec<Span> {
    let db = &cx.db;
    let Some((behaviour, callback)) = subject(cx, file, offset) else { return Vec::new() };
    let mut found = Vec::new();
    for &module in cx.files.iter().filter(|&&module| !is_header(db, module)) {
        if !scope(db, module).iter().any(|&it| index(db, it).behaviours.contains(&behaviour)) {
            continue;
        }
        let name = match &callback {
            Some(callback) => Name { kind: Kind::Function, ..callback.clone() },
            None => Name::new(Kind::Module, stem(db, module)),
        };
        found.extend(declared(db, module, &name).iter().flat_map(|symbol| symbol.places(db)));
    }
    found
}

/// The behaviour that the cursor names, and the callback if it names one.
fn subject(cx: &Analysis, file: File, offset: u32) -> Option<(Atom, Option<Name>)> {
    let db = &cx.db;
    let t = structure(db, file);
    let at = t.word_at(offset)?;
    // A behaviour calls its callbacks as `Module:init(Arguments)`.
    if matches!(qualifier(t, at), Qualifier::Computed) && t.kind(at + 1) == K::LParen {
        let callback = Name::new(Kind::Callback, t.name(at)).with_arity(t.item_count(at + 1));
        let declares =
            |&module: &File| !is_header(db, module) && !declared(db, module, &callback).is_empty();
        let behaviour = [file].iter().chain(&*cx.files).copied().find(declares)?;
        return Some((stem(db, behaviour), Some(callback)));
    }
    let Meaning::Named(name, symbols) = target(db, file, offset)?.meaning else { return None };
    match name.kind {
        Kind::Module => Some((name.text, None)),
        Kind::Callback => Some((stem(db, file), Some(name))),
        Kind::Function => {
            let symbol = symbols.first()?;
            Some((behaviour_of(cx, symbol)?, Some(symbol.name.clone())))
        }
        _ => None,
    }
}
