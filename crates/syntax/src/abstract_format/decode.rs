//! Building forms in one pass over encoded abstract code, with no terms in between.

mod expr;
mod types;

use std::num::NonZeroU32;
use std::sync::Arc;

use erlcast_term::etf::{self, Head, Reader};
use erlcast_term::{Atom, Term, with_stack};

use super::Error;
use crate::ast::*;
use crate::{FileId, Span};

type Result<T> = std::result::Result<T, Error>;

/// Reads the list of forms at `reader`.
pub(crate) fn read_forms(file: FileId, reader: Reader<'_>) -> Result<Module> {
    let mut decoder = Decoder::new(file, reader);
    let items = decoder.list(Decoder::form)?.into_iter().flatten().collect();
    Ok(Module { items, features: vec![Atom::new_static("maybe_expr")], end: decoder.end })
}

/// The tree of one expression in the abstract format.
pub(crate) fn expr_from_term(term: &Term) -> Option<(Nodes, ExprId)> {
    let bytes = etf::encode(term);
    let payload = etf::payload(&bytes).ok()?;
    let mut decoder = Decoder::new(FileId::default(), Reader::new(&payload));
    let root = decoder.expr().ok()?;
    Some((decoder.out.nodes, root))
}

struct Decoder<'a> {
    reader: Reader<'a>,
    out: Builder,
    nowhere: Position,
    end: Position,
    depth: u32,
}

impl<'a> Decoder<'a> {
    fn new(file: FileId, reader: Reader<'a>) -> Decoder<'a> {
        let nowhere = Position { span: Span { file, start: 0, end: 0 }, ..Position::default() };
        Decoder { reader, out: Builder::default(), nowhere, end: nowhere, depth: 0 }
    }

    fn form(&mut self) -> Result<Option<Item>> {
        let (form, position) = match self.tagged()? {
            (b"function", 5) => {
                let (position, name, arity) = (self.anno()?, self.atom()?, self.number()?);
                let clauses = self.clauses(arity as usize)?;
                require(!clauses.is_empty(), "a function's clauses")?;
                let function = Function { name, arity, clauses, nodes: self.out.take_nodes() };
                (Form::Function(Arc::new(function)), position)
            }
            (b"attribute", 4) => {
                let position = self.anno()?;
                (self.attribute(position)?, position)
            }
            (b"eof", 2) => {
                self.end = Position { annotation: None, ..self.anno()? };
                return Ok(None);
            }
            (b"warning", 2) => {
                self.reader.term()?;
                return Ok(None);
            }
            _ => return Err(Error::Expected("a form")),
        };
        Ok(Some(self.out.finish(form, position, false)))
    }

    fn attribute(&mut self, position: Position) -> Result<Form> {
        let name = self.atom()?;
        if let Some(kind) = TypeDefKind::from_name(&name) {
            return Ok(Form::Type(Arc::new(self.type_def(kind, position)?)));
        }
        Ok(match name.as_str() {
            "record" => Form::Record(Arc::new(self.record_def(false, position)?)),
            "native_record" => Form::Record(Arc::new(self.record_def(true, position)?)),
            "spec" => Form::Spec(Arc::new(self.spec(position)?)),
            "callback" => Form::Callback(Arc::new(self.spec(position)?)),
            _ => {
                let attribute = plain_attribute(name, self.reader.term()?)
                    .ok_or(Error::Expected("an attribute's value"))?;
                if let Attribute::File { name, .. } = &attribute {
                    self.out.source.file_name = name.clone();
                }
                Form::Attribute(Arc::new(attribute))
            }
        })
    }

    fn record_def(&mut self, native: bool, position: Position) -> Result<RecordDef> {
        self.tuple(2)?;
        let name = self.bare_name(position)?;
        let fields = self.list(|this| {
            let typed = this.eat_tagged(b"typed_record_field", 3);
            let (b"record_field", size @ (3 | 4)) = this.tagged()? else {
                return Err(Error::Expected("a record's field"));
            };
            let (mark, name) = (this.mark()?, this.name(b"atom")?);
            let default = (size == 4).then(|| this.expr()).transpose()?;
            Ok(FieldDef { name, default, ty: typed.then(|| this.ty()).transpose()?, mark })
        })?;
        Ok(RecordDef { name, native, fields, nodes: self.out.take_nodes() })
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(etf::Error::TooDeep.into());
        }
        self.depth += 1;
        let result = with_stack(|| read(self));
        self.depth -= 1;
        result
    }

    fn anno(&mut self) -> Result<Position> {
        let start = self.reader.clone();
        match self.reader.head()? {
            Head::Int(line @ 0..) => return Ok(Position { line: line as u32, ..self.nowhere }),
            Head::Tuple(2) => {
                if let (Head::Int(line @ 0..), Head::Int(column @ 1..)) =
                    (self.reader.head()?, self.reader.head()?)
                {
                    return Ok(Position {
                        line: line as u32,
                        column: column as u32,
                        ..self.nowhere
                    });
                }
            }
            _ => {}
        }
        self.reader = start;
        let anno = self.reader.term()?;
        let location = anno.property("location").unwrap_or(&anno);
        let number = |term| number(term).unwrap_or(0);
        let (line, column) = match location.as_tuple() {
            Some([line, column]) => (number(line), number(column)),
            _ => (number(location), 0),
        };
        let generated = anno.property("generated").is_some_and(|value| value.is_atom("true"));
        self.out.source.annotations.push(anno);
        let annotation = NonZeroU32::new(self.out.source.annotations.len() as u32);
        Ok(Position { line, column, generated, annotation, ..self.nowhere })
    }

    fn mark(&mut self) -> Result<Mark> {
        self.anno().map(|position| self.out.mark(position))
    }

    /// Reads `{Tag, Anno, Name}`.
    fn name(&mut self, tag: &[u8]) -> Result<Name> {
        self.expect_tagged(tag, 3, "a name")?;
        let position = self.anno()?;
        self.bare_name(position)
    }

    fn bare_name(&mut self, position: Position) -> Result<Name> {
        self.atom().map(|text| self.out.name(text, position))
    }

    /// Reads the start of a tuple and its first element, an atom.
    fn tagged(&mut self) -> Result<(&'a [u8], usize)> {
        match (self.reader.head()?, self.reader.head()?) {
            (Head::Tuple(size), Head::Atom(tag)) => Ok((tag, size)),
            _ => Err(Error::Expected("a node")),
        }
    }

    fn expect_tagged(&mut self, tag: &[u8], size: usize, what: &'static str) -> Result<()> {
        require(self.tagged()? == (tag, size), what)
    }

    fn eat_tagged(&mut self, tag: &[u8], size: usize) -> bool {
        let mut ahead = self.reader.clone();
        let found = ahead.head() == Ok(Head::Tuple(size)) && ahead.head() == Ok(Head::Atom(tag));
        if found {
            self.reader = ahead;
        }
        found
    }

    fn eat(&mut self, head: Head<'_>) -> bool {
        let mut ahead = self.reader.clone();
        let found = ahead.head() == Ok(head);
        if found {
            self.reader = ahead;
        }
        found
    }

    fn tuple(&mut self, size: usize) -> Result<()> {
        require(self.reader.head()? == Head::Tuple(size), "a tuple")
    }

    fn atom(&mut self) -> Result<Atom> {
        match self.reader.term()? {
            Term::Atom(name) => Ok(name),
            _ => Err(Error::Expected("an atom")),
        }
    }

    fn number(&mut self) -> Result<u32> {
        number(&self.reader.term()?).ok_or(Error::Expected("an arity"))
    }

    /// Reads the start of a list, and returns its length. [`Decoder::items`] reads the rest.
    fn length(&mut self) -> Result<usize> {
        match self.reader.head()? {
            Head::Nil => Ok(0),
            Head::List(length @ 1..) => Ok(length),
            _ => Err(Error::Expected("a list")),
        }
    }

    fn items<T>(
        &mut self,
        count: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Box<[T]>> {
        // A damaged length at each of many levels must not add up to much memory.
        let mut items = Vec::with_capacity(count.min(32));
        for _ in 0..count {
            items.push(item(self)?);
        }
        self.end_of_list()?;
        Ok(items.into())
    }

    fn end_of_list(&mut self) -> Result<()> {
        require(self.reader.head()? == Head::Nil, "the end of a list")
    }

    fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Box<[T]>> {
        match self.length()? {
            0 => Ok(Box::default()),
            count => self.items(count, item),
        }
    }

    /// Reads a list of `length` elements, all of which `read` takes.
    fn fixed<T>(&mut self, length: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        require(self.length()? == length, "a list of another length")?;
        let value = read(self)?;
        self.end_of_list()?;
        Ok(value)
    }
}

fn require(holds: bool, what: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Expected(what)) }
}

fn number(term: &Term) -> Option<u32> {
    term.as_int()?.try_into().ok()
}

fn plain_attribute(name: Atom, value: Term) -> Option<Attribute> {
    let atoms = |list: &Term| -> Option<Vec<Atom>> {
        list.as_list()?.iter().map(|name| name.as_atom().cloned()).collect()
    };
    let functions = |list: &Term| -> Option<Vec<NameArity>> {
        let function = |pair: &Term| match pair.as_tuple()? {
            [Term::Atom(name), n] => Some(NameArity { name: name.clone(), arity: number(n)? }),
            _ => None,
        };
        list.as_list()?.iter().map(function).collect()
    };
    Some(match (name.as_str(), value.as_tuple()) {
        ("module", None) => Attribute::Module { name: value.as_atom()?.clone(), parameters: None },
        ("module", Some([Term::Atom(name), list])) => {
            Attribute::Module { name: name.clone(), parameters: Some(atoms(list)?) }
        }
        ("export", _) => Attribute::Export(functions(&value)?),
        ("import", Some([Term::Atom(module), list])) => {
            Attribute::Import { module: module.clone(), functions: functions(list)? }
        }
        ("import_record", Some([Term::Atom(module), list])) => {
            Attribute::ImportRecord { module: module.clone(), records: atoms(list)? }
        }
        ("file", Some([name, line])) => {
            Attribute::File { name: name.to_text()?.into(), line: number(line).unwrap_or(0) }
        }
        ("module" | "import" | "import_record" | "file", _) => return None,
        _ => Attribute::Other { name, value },
    })
}
