//! Expressions and clauses.

use erlcast_term::Term;
use erlcast_term::etf::Head;

use super::{Decoder, Error, Result, require};
use crate::ast::*;

impl Decoder<'_> {
    pub(super) fn expr(&mut self) -> Result<ExprId> {
        let (node, position) = (self.tagged()?, self.anno()?);
        let expr = match node {
            (b"var", 3) => Expr::Var(self.atom()?),
            (b"atom", 3) => Expr::Literal(Term::Atom(self.atom()?)),
            (b"integer" | b"float", 3) => Expr::Literal(self.numeral()?),
            (b"nil", 2) => Expr::Literal(Term::Nil),
            (b"char", 3) => {
                let code = self.numeral()?;
                code.as_char().map_or(Expr::Literal(code), Expr::Char)
            }
            (b"string", 3) => self.string()?,
            _ => self.nested(|this| this.compound(node, position))?,
        };
        Ok(self.out.expr(expr, position))
    }

    fn compound(&mut self, node: (&[u8], usize), position: Position) -> Result<Expr> {
        Ok(match node {
            (b"call", 4) => Expr::Call { callee: self.expr()?, args: self.exprs()? },
            (b"tuple", 3) => Expr::Tuple(self.exprs()?),
            (b"cons", 4) => self.cells()?,
            (b"match", 4) => Expr::Match { pattern: self.expr()?, value: self.expr()? },
            (b"remote", 4) => Expr::Remote { module: self.expr()?, function: self.expr()? },
            (b"op", 4) => Expr::Unary { op: self.unary_op()?, operand: self.expr()? },
            (b"op", 5) => {
                Expr::Binary { op: self.binary_op()?, left: self.expr()?, right: self.expr()? }
            }
            (b"case", 4) => Expr::Case { value: self.expr()?, clauses: self.clauses(1)? },
            (b"bin", 3) => Expr::Bits(self.list(Self::segment)?),
            (b"map", size @ (3 | 4)) => Expr::Map {
                base: (size == 4).then(|| self.expr()).transpose()?,
                fields: self.list(Self::map_field)?,
            },
            (b"record", size @ (4 | 5)) => Expr::Record {
                base: (size == 5).then(|| self.expr()).transpose()?,
                name: self.record_name(position)?,
                fields: self.list(Self::record_field)?,
            },
            (b"record_field", 5) => Expr::RecordAccess {
                base: self.expr()?,
                name: self.record_name(position)?,
                field: self.name(b"atom")?,
            },
            (b"record_index", 4) => {
                Expr::RecordIndex { name: self.bare_name(position)?, field: self.name(b"atom")? }
            }
            (b"block", 3) => Expr::Block(self.body()?),
            (b"if", 3) => Expr::If(self.clauses(0)?),
            (b"receive", 3) => Expr::Receive { clauses: self.clauses(1)?, after: None },
            (b"receive", 5) => Expr::Receive {
                clauses: self.clauses(1)?,
                after: Some(After { timeout: self.expr()?, body: self.body()? }),
            },
            (b"try", 6) => Expr::Try(Box::new(Try {
                body: self.body()?,
                of_clauses: self.clauses(1)?,
                catch_clauses: self.catch_clauses()?,
                after: self.exprs()?,
            })),
            (b"catch", 3) => Expr::Catch(self.expr()?),
            (b"maybe", 3) => Expr::Maybe { body: self.body()?, otherwise: None },
            (b"maybe", 4) => {
                let body = self.body()?;
                self.expect_tagged(b"else", 3, "an `else`")?;
                let otherwise = Else { mark: self.mark()?, clauses: self.clauses(1)? };
                Expr::Maybe { body, otherwise: Some(otherwise) }
            }
            (b"maybe_match", 4) => Expr::MaybeMatch { pattern: self.expr()?, value: self.expr()? },
            (b"fun", 3) => match self.tagged()? {
                (b"clauses", 2) => Expr::Fun { name: None, clauses: self.fun_clauses()? },
                (b"function", 3) => {
                    Expr::LocalFun(NameArity { name: self.atom()?, arity: self.number()? })
                }
                (b"function", 4) => Expr::ExternalFun {
                    module: self.expr()?,
                    function: self.expr()?,
                    arity: self.expr()?,
                },
                _ => return Err(Error::Expected("a fun")),
            },
            (b"named_fun", 4) => {
                Expr::Fun { name: Some(self.atom()?), clauses: self.fun_clauses()? }
            }
            (b"lc", 4) => Expr::ListComprehension {
                templates: self.templates(Self::expr)?,
                qualifiers: self.list(Self::qualifier)?,
            },
            (b"bc", 4) => Expr::BitsComprehension {
                template: self.expr()?,
                qualifiers: self.list(Self::qualifier)?,
            },
            (b"mc", 4) => Expr::MapComprehension {
                templates: self.templates(Self::map_field)?,
                qualifiers: self.list(Self::qualifier)?,
            },
            _ => return Err(Error::Expected("an expression")),
        })
    }

    pub(super) fn numeral(&mut self) -> Result<Term> {
        let value = self.reader.term()?;
        require(matches!(value, Term::Int(_) | Term::Big(_) | Term::Float(_)), "a number")?;
        Ok(value)
    }

    fn string(&mut self) -> Result<Expr> {
        let mut ahead = self.reader.clone();
        if let Head::Bytes(bytes) = ahead.head()? {
            self.reader = ahead;
            return Ok(Expr::String(bytes.iter().map(|&byte| char::from(byte)).collect()));
        }
        let text = self.reader.term()?.to_text().ok_or(Error::Expected("a string"))?;
        Ok(Expr::String(text.into()))
    }

    pub(super) fn unary_op(&mut self) -> Result<UnaryOp> {
        UnaryOp::from_name(&self.atom()?).ok_or(Error::Expected("an operator"))
    }

    pub(super) fn binary_op(&mut self) -> Result<BinaryOp> {
        BinaryOp::from_name(&self.atom()?).ok_or(Error::Expected("an operator"))
    }

    fn exprs(&mut self) -> Result<Box<[ExprId]>> {
        self.list(Self::expr)
    }

    fn body(&mut self) -> Result<Box<[ExprId]>> {
        let body = self.exprs()?;
        require(!body.is_empty(), "a body")?;
        Ok(body)
    }

    fn cells(&mut self) -> Result<Expr> {
        let mut items = vec![self.expr()?];
        while self.eat_tagged(b"cons", 4) {
            let (position, item) = (self.anno()?, self.expr()?);
            self.out.cell(item, position);
            items.push(item);
        }
        Ok(Expr::List { items: items.into(), tail: self.expr()? })
    }

    fn clause(&mut self) -> Result<Clause> {
        self.expect_tagged(b"clause", 5, "a clause")?;
        let (mark, patterns) = (self.mark()?, self.exprs()?);
        Ok(Clause { patterns, guards: self.list(Self::exprs)?, body: self.body()?, mark })
    }

    pub(super) fn clauses(&mut self, arity: usize) -> Result<Box<[Clause]>> {
        let clauses = self.list(Self::clause)?;
        require(clauses.iter().all(|c| c.patterns.len() == arity), "another number of patterns")?;
        Ok(clauses)
    }

    fn fun_clauses(&mut self) -> Result<Box<[Clause]>> {
        let clauses = self.list(Self::clause)?;
        let arity = clauses.first().ok_or(Error::Expected("a fun's clauses"))?.patterns.len();
        require(clauses.iter().all(|c| c.patterns.len() == arity), "another number of patterns")?;
        Ok(clauses)
    }

    fn catch_clauses(&mut self) -> Result<Box<[Clause]>> {
        let clauses = self.clauses(1)?;
        let triple = |clause: &Clause| matches!(&self.out.nodes[clause.patterns[0]], Expr::Tuple(parts) if parts.len() == 3);
        require(clauses.iter().all(triple), "a class, a reason and a stack trace")?;
        Ok(clauses)
    }

    fn segment(&mut self) -> Result<Segment> {
        const DEFAULT: Head<'_> = Head::Atom(b"default");
        self.expect_tagged(b"bin_element", 5, "a segment")?;
        let (mark, value) = (self.mark()?, self.expr()?);
        let size = (!self.eat(DEFAULT)).then(|| self.expr()).transpose()?;
        let specifiers =
            if self.eat(DEFAULT) { Box::default() } else { self.list(Self::specifier)? };
        Ok(Segment { value, size, specifiers, mark })
    }

    fn specifier(&mut self) -> Result<Specifier> {
        let has_value = self.eat(Head::Tuple(2));
        let name = self.atom()?;
        let value = has_value.then(|| self.number()).transpose()?.map(i64::from);
        Ok(Specifier { name, value })
    }

    fn map_field(&mut self) -> Result<MapField> {
        let exact = match self.tagged()? {
            (b"map_field_assoc", 4) => false,
            (b"map_field_exact", 4) => true,
            _ => return Err(Error::Expected("a map's field")),
        };
        Ok(MapField { mark: self.mark()?, key: self.expr()?, exact, value: self.expr()? })
    }

    fn record_name(&mut self, position: Position) -> Result<RecordName> {
        Ok(if self.eat(Head::Nil) {
            RecordName::Any
        } else if self.eat(Head::Tuple(2)) {
            let (module, name) = (self.bare_name(position)?, self.bare_name(position)?);
            RecordName::Remote(Box::new(RemoteName { module, name }))
        } else {
            RecordName::Local(self.bare_name(position)?)
        })
    }

    fn record_field(&mut self) -> Result<RecordField> {
        self.expect_tagged(b"record_field", 4, "a record's field")?;
        let mark = self.mark()?;
        let (tag @ (b"atom" | b"var"), 3) = self.tagged()? else {
            return Err(Error::Expected("a field's name"));
        };
        let position = self.anno()?;
        let name = self.bare_name(position)?;
        Ok(RecordField { name, is_var: tag == b"var", value: self.expr()?, mark })
    }

    /// Reads one template, or a list of them.
    fn templates<T>(&mut self, template: fn(&mut Self) -> Result<T>) -> Result<Box<[T]>> {
        match self.reader.clone().head()? {
            Head::List(_) => self.list(template),
            _ => Ok(Box::new([template(self)?])),
        }
    }

    fn qualifier(&mut self) -> Result<Qualifier> {
        if self.eat_tagged(b"zip", 3) {
            return Ok(Qualifier::Zip { mark: self.mark()?, parts: self.list(Self::zip_part)? });
        }
        self.zip_part()
    }

    fn zip_part(&mut self) -> Result<Qualifier> {
        let start = self.reader.clone();
        let (tag, size) = self.tagged()?;
        let kind = tag.strip_suffix(b"_strict").unwrap_or(tag);
        if size != 4 || !matches!(kind, b"generate" | b"b_generate" | b"m_generate") {
            self.reader = start;
            return self.expr().map(Qualifier::Filter);
        }
        let mark = self.mark()?;
        let pattern = match kind {
            b"generate" => GeneratorPattern::List(self.expr()?),
            b"m_generate" => GeneratorPattern::Map(self.map_field()?),
            _ => {
                let pattern = self.expr()?;
                require(matches!(self.out.nodes[pattern], Expr::Bits(_)), "a bitstring pattern")?;
                GeneratorPattern::Bits(pattern)
            }
        };
        let strict = kind != tag;
        Ok(Qualifier::Generator(Generator { pattern, strict, source: self.expr()?, mark }))
    }
}
