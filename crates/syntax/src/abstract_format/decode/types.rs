//! Types, their definitions and specs.

use erlcast_term::Term;
use erlcast_term::etf::Head;

use super::{Decoder, Error, Result, require};
use crate::ast::*;

impl Decoder<'_> {
    pub(super) fn type_def(&mut self, kind: TypeDefKind, position: Position) -> Result<TypeDef> {
        self.tuple(3)?;
        let (name, body) = (self.bare_name(position)?, self.ty()?);
        let parameters = self.list(|this| this.name(b"var"))?;
        Ok(TypeDef { kind, name, parameters, body, nodes: self.out.take_nodes() })
    }

    pub(super) fn spec(&mut self, position: Position) -> Result<Spec> {
        self.tuple(2)?;
        let module = match self.reader.head()? {
            Head::Tuple(2) => None,
            Head::Tuple(3) => Some(self.bare_name(position)?),
            _ => return Err(Error::Expected("a function's name")),
        };
        let (name, arity, signatures) = (self.bare_name(position)?, self.number()?, self.types()?);
        Ok(Spec { module, name, arity, signatures, nodes: self.out.take_nodes() })
    }

    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let (node, position) = (self.tagged()?, self.anno()?);
        let ty = self.nested(|this| this.type_node(node))?;
        Ok(self.out.ty(ty, position))
    }

    fn types(&mut self) -> Result<Box<[TypeId]>> {
        self.list(Self::ty)
    }

    fn type_node(&mut self, node: (&[u8], usize)) -> Result<Type> {
        Ok(match node {
            (b"type", 4) => self.predefined_type()?,
            (b"var", 3) => Type::Var(self.atom()?),
            (b"atom", 3) => Type::Literal(Term::Atom(self.atom()?)),
            (b"integer", 3) => Type::Literal(self.numeral()?),
            (b"char", 3) => {
                let code = self.numeral()?;
                code.as_char().map_or(Type::Literal(code), Type::Char)
            }
            (b"user_type", 4) => Type::User { name: self.atom()?, args: self.types()? },
            (b"remote_type", 3) => self.fixed(3, |this| {
                Ok(Type::Remote { name: this.remote_name()?, args: this.types()? })
            })?,
            (b"ann_type", 3) => self.fixed(2, |this| {
                Ok(Type::Annotated { name: this.name(b"var")?, ty: this.ty()? })
            })?,
            (b"op", 4) => Type::Unary { op: self.unary_op()?, operand: self.ty()? },
            (b"op", 5) => {
                Type::Binary { op: self.binary_op()?, left: self.ty()?, right: self.ty()? }
            }
            _ => return Err(Error::Expected("a type")),
        })
    }

    /// Reads the `Name, Args` of `{type, Anno, Name, Args}`.
    fn predefined_type(&mut self) -> Result<Type> {
        let name = self.atom()?;
        if self.eat(Head::Atom(b"any")) {
            return Ok(Type::Builtin { name, args: Box::default() });
        }
        let length = self.length()?;
        let ty = match (name.as_str(), length) {
            ("tuple", 0) => return Ok(Type::Tuple(Box::default())),
            ("map", 0) => return Ok(Type::Map(Box::default())),
            (_, 0) => return Ok(Type::Builtin { name, args: Box::default() }),
            ("range", 2) => Type::Range { low: self.ty()?, high: self.ty()? },
            ("binary", 2) => Type::Bits { base: self.ty()?, unit: self.ty()? },
            ("fun", 2) => self.fun_type()?,
            ("bounded_fun", 2) => {
                Type::Bounded { fun: self.ty()?, constraints: self.list(Self::constraint)? }
            }
            ("union", _) => return self.items(length, Self::ty).map(Type::Union),
            ("tuple", _) => return self.items(length, Self::ty).map(Type::Tuple),
            ("map", _) => return self.items(length, Self::map_field_type).map(Type::Map),
            ("record", _) => {
                let name = if self.eat_tagged(b"tuple", 3) {
                    self.anno()?;
                    RecordName::Remote(self.fixed(2, Self::remote_name)?)
                } else {
                    RecordName::Local(self.name(b"atom")?)
                };
                return Ok(Type::Record {
                    name,
                    fields: self.items(length - 1, Self::field_type)?,
                });
            }
            _ => return Ok(Type::Builtin { name, args: self.items(length, Self::ty)? }),
        };
        self.end_of_list()?;
        Ok(ty)
    }

    fn remote_name(&mut self) -> Result<Box<RemoteName>> {
        Ok(Box::new(RemoteName { module: self.name(b"atom")?, name: self.name(b"atom")? }))
    }

    fn fun_type(&mut self) -> Result<Type> {
        let (node, mark) = (self.tagged()?, self.mark()?);
        let parameters = match (node, self.reader.head()?) {
            ((b"type", 3), Head::Atom(b"any")) => None,
            ((b"type", 4), Head::Atom(b"product")) => Some(self.types()?),
            _ => return Err(Error::Expected("the parameters of a fun type")),
        };
        Ok(Type::Fun { parameters, mark, result: self.ty()? })
    }

    /// Reads the start of `{type, Anno, Name, Args}`, up to `Args`.
    fn type_part(&mut self) -> Result<(Mark, Head<'_>)> {
        self.expect_tagged(b"type", 4, "a part of a type")?;
        Ok((self.mark()?, self.reader.head()?))
    }

    fn constraint(&mut self) -> Result<Constraint> {
        let (mark, name) = self.type_part()?;
        require(name == Head::Atom(b"constraint"), "a constraint")?;
        self.fixed(2, |this| {
            this.reader.term()?;
            this.fixed(2, |this| Ok(Constraint { var: this.name(b"var")?, ty: this.ty()?, mark }))
        })
    }

    fn map_field_type(&mut self) -> Result<MapFieldType> {
        let (mark, name) = self.type_part()?;
        let exact = name == Head::Atom(b"map_field_exact");
        require(exact || name == Head::Atom(b"map_field_assoc"), "a map's field")?;
        self.fixed(2, |this| Ok(MapFieldType { key: this.ty()?, exact, value: this.ty()?, mark }))
    }

    fn field_type(&mut self) -> Result<FieldType> {
        let (mark, name) = self.type_part()?;
        require(name == Head::Atom(b"field_type"), "a record's field")?;
        self.fixed(2, |this| Ok(FieldType { name: this.name(b"atom")?, ty: this.ty()?, mark }))
    }
}
