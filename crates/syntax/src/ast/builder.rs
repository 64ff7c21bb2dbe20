//! Building a form and its source map in step.

use std::mem;
use std::sync::Arc;

use erlcast_term::Atom;

use super::{Expr, ExprId, Form, Item, Mark, Name, Nodes, Position, SourceMap, Type, TypeId};

/// The nodes and positions of the form under construction.
#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) nodes: Nodes,
    pub(crate) source: SourceMap,
}

impl Builder {
    pub(crate) fn expr(&mut self, expr: Expr, position: Position) -> ExprId {
        self.source.exprs.push(position);
        self.nodes.exprs.alloc(expr)
    }

    pub(crate) fn ty(&mut self, ty: Type, position: Position) -> TypeId {
        self.source.types.push(position);
        self.nodes.types.alloc(ty)
    }

    pub(crate) fn mark(&mut self, position: Position) -> Mark {
        self.source.marks.push(position);
        Mark(self.source.marks.len() as u32 - 1)
    }

    pub(crate) fn name(&mut self, text: Atom, position: Position) -> Name {
        Name { text, mark: self.mark(position) }
    }

    /// Notes where the list cell that holds `item`, the latest node, is.
    pub(crate) fn cell(&mut self, item: ExprId, position: Position) {
        if self.source[item] != position {
            self.source.cells.push((item, position));
        }
    }

    pub(crate) fn take_nodes(&mut self) -> Nodes {
        let mut nodes = mem::take(&mut self.nodes);
        nodes.exprs.shrink_to_fit();
        nodes.types.shrink_to_fit();
        nodes
    }

    /// Drops the form, and leaves the builder ready for the next one in the same file.
    pub(crate) fn discard(&mut self) {
        self.source.file_name = mem::take(self).source.file_name;
    }

    /// Ends the form, and leaves the builder ready for the next one in the same file.
    pub(crate) fn finish(&mut self, form: Form, position: Position, recovered: bool) -> Item {
        let mut source = mem::take(self).source;
        source.form = position;
        source.exprs.shrink_to_fit();
        source.types.shrink_to_fit();
        source.marks.shrink_to_fit();
        self.source.file_name = source.file_name.clone();
        Item { form, source: Arc::new(source), recovered }
    }
}
