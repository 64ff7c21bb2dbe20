//! The size of a form once its records are spelled out.
//!
//! A default is copied to wherever its record is created, and the value of `_ =` to each field. So
//! forty lines can stand for more code than any machine holds, and are measured before that is tried.

use erlcast_syntax::ast::{Expr, ExprId, Nodes, RecordDef, RecordName};
use erlcast_term::Atom;

/// The most expressions in a function. No tuple that is written out is then too large.
pub const MAX_SIZE: u64 = 10_000_000;

/// The most levels in a constant, since hashing, comparing and dropping one recurse. What is deeper
/// is built when it runs.
pub const FOLDED_DEPTH: u8 = 200;

/// The characters of a string that count as one expression.
const CHARACTERS: usize = 16;

/// What creating a record adds to the fields that are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordSize {
    fields: u64,
    defaults: u64,
}

impl RecordSize {
    /// Measures `record`, whose defaults may create the `others`.
    pub fn of(record: &RecordDef, others: impl Fn(&Atom) -> Option<RecordSize>) -> Self {
        RecordSize { fields: record.fields.len() as u64, defaults: size(&record.nodes, others) }
    }
}

/// The number of expressions in `nodes`, or some number past [`MAX_SIZE`].
pub fn size(nodes: &Nodes, records: impl Fn(&Atom) -> Option<RecordSize>) -> u64 {
    // An expression comes after its parts.
    let (mut sizes, mut total) = (Vec::<u64>::with_capacity(nodes.exprs.len()), 0);
    for expr in nodes.exprs.values() {
        let mut size = match expr {
            Expr::String(text) => 1 + (text.len() / CHARACTERS) as u64,
            Expr::Record { base: None, name: RecordName::Local(name), fields } => {
                let record = records(&name.text).unwrap_or_default();
                let rest = fields.iter().find(|it| it.is_var).map(|it| sizes[index(it.value)]);
                1 + record.defaults + record.fields * rest.unwrap_or(1)
            }
            _ => 1,
        };
        total += size;
        if total > MAX_SIZE {
            return MAX_SIZE + 1;
        }
        expr.for_each_child(|child| size += sizes[index(child)]);
        sizes.push(size.min(MAX_SIZE));
    }
    total
}

fn index(id: ExprId) -> usize {
    id.into_raw().into_u32() as usize
}
