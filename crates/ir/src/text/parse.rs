//! The parser.

use std::fmt;

use erlcast_abi::bits::{Endian, Segment};
use erlcast_abi::natives::{self, Native};
use erlcast_term::{Atom, Mfa, Term};
use la_arena::{Arena, Idx, RawIdx};
use rustc_hash::FxHashMap;

use super::names::{ENDIANS, OPS, RAISES, SEGMENT_TYPES, TESTS};
use super::scan::{Parsed, Scanner};
use crate::analysis::index;
use crate::{
    Block, BlockId, Body, Callee, Failure, Inst, Location, Op, Repr, Site, SiteId, Terminator,
    Test, TypeTest, Unit, Value, ValueId, Values,
};

/// Reads the text that a [`Unit`] displays as, without verifying it.
///
/// Bodies, sites and blocks must be numbered in order, and values may have any numbers. A unit
/// that has been through the optimiser reads back equal.
pub fn parse(text: &str) -> Result<Unit, ParseError> {
    let mut parser = Parser { text: Scanner::new(text), operands: Vec::new() };
    let name = if parser.text.keyword("unit") { Some(parser.text.function()?) } else { None };
    let mut bodies = Arena::new();
    while bodies.is_empty() || !parser.text.is_at_end() {
        parser.next_id("body", bodies.len())?;
        bodies.alloc(parser.body()?);
    }
    Ok(Unit { name: name.unwrap_or_else(|| bodies[Unit::MAIN].name.clone()), bodies })
}

/// Why a text is not a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The line at fault, counted from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

struct Parser<'a> {
    text: Scanner<'a>,
    /// Each mention of a value. Until the end of its body, a `ValueId` is an index into these.
    operands: Vec<Operand>,
}

enum Operand {
    Use(u32),
    Definition(u32, Repr),
    Constant(Value),
}

fn id<T>(number: u32) -> Idx<T> {
    Idx::from_raw(RawIdx::from_u32(number))
}

impl Parser<'_> {
    fn next_id(&mut self, prefix: &str, count: usize) -> Parsed<()> {
        let is_next = self.text.id(prefix)? as usize == count;
        if is_next { Ok(()) } else { self.text.expected(&format!("{prefix}{count}")) }
    }

    fn body(&mut self) -> Parsed<Body> {
        let (name, is_fun) = (self.text.function()?, self.text.keyword("is_fun"));
        self.text.expect("{")?;
        let (mut sites, mut blocks) = (Arena::new(), Arena::new());
        while self.text.is_at("@") {
            self.next_id("@", sites.len())?;
            sites.alloc(self.site()?);
        }
        while blocks.is_empty() || !self.text.is_at("}") {
            self.next_id("b", blocks.len())?;
            blocks.alloc(self.block()?);
        }
        let values = self.number_values(&mut blocks)?;
        self.text.expect("}")?;
        Ok(Body { name, is_fun, blocks, values, sites })
    }

    fn number_values(&mut self, blocks: &mut Arena<Block>) -> Parsed<Arena<Value>> {
        let operands = std::mem::take(&mut self.operands);
        let (mut values, mut named, mut constants) =
            (Arena::new(), FxHashMap::default(), FxHashMap::default());
        for operand in &operands {
            if let &Operand::Definition(name, repr) = operand
                && named.insert(name, values.alloc(Value { repr, constant: None })).is_some()
            {
                return self.text.expected(&format!("only one definition of %{name} in this body"));
            }
        }
        let numbers = operands.iter().map(|operand| match operand {
            Operand::Use(name) | Operand::Definition(name, _) => match named.get(name) {
                Some(&value) => Ok(value),
                None => self.text.expected(&format!("a definition of %{name} in this body")),
            },
            Operand::Constant(it) => {
                Ok(*constants.entry(it).or_insert_with(|| values.alloc(it.clone())))
            }
        });
        let numbers: Vec<ValueId> = numbers.collect::<Parsed<_>>()?;
        for block in blocks.values_mut() {
            block.map_definitions(|it| numbers[index(it)]);
            block.uses_mut().for_each(|it| *it = numbers[index(*it)]);
        }
        Ok(values)
    }

    fn site(&mut self) -> Parsed<Site> {
        self.text.expect("=")?;
        let function = self.text.function()?;
        let mut location = None;
        if self.text.keyword("row") {
            let index = self.text.number()?;
            let unit =
                if self.text.keyword("of") { self.text.function()? } else { function.clone() };
            location = Some(Location { unit, index });
        }
        let inlined_at = if self.text.keyword("in") { Some(id(self.text.id("@")?)) } else { None };
        Ok(Site { function, location, inlined_at })
    }

    fn block(&mut self) -> Parsed<Block> {
        let params =
            if self.text.is_at("(") { self.list("(", ")", Self::param)? } else { Vec::new() };
        self.text.expect(":")?;
        let mut insts = Vec::new();
        while self.text.is_at("%") {
            insts.push(self.inst()?);
        }
        Ok(Block { params, insts, terminator: self.terminator()? })
    }

    fn param(&mut self) -> Parsed<ValueId> {
        let name = self.text.id("%")?;
        let repr = if self.text.eat(":") { self.raw_repr() } else { Some(Repr::Term) };
        let Some(repr) = repr else { return self.text.expected("`int` or `float`") };
        Ok(self.mention(Operand::Definition(name, repr)))
    }

    fn raw_repr(&mut self) -> Option<Repr> {
        self.text.one_of(&[("int", Repr::Int), ("float", Repr::Float)])
    }

    fn mention(&mut self, operand: Operand) -> ValueId {
        self.operands.push(operand);
        id(self.operands.len() as u32 - 1)
    }

    fn value(&mut self) -> Parsed<ValueId> {
        if self.text.is_at("%") {
            let name = self.text.id("%")?;
            return Ok(self.mention(Operand::Use(name)));
        }
        let is_raw = self.text.is_at("int(") || self.text.is_at("float(");
        let repr = is_raw.then(|| self.raw_repr()).flatten().unwrap_or(Repr::Term);
        let constant = if is_raw { self.within("(", ")", Self::term)? } else { self.term()? };
        Ok(self.mention(Operand::Constant(Value { repr, constant: Some(constant) })))
    }

    fn term(&mut self) -> Parsed<Term> {
        self.text.term()
    }

    fn atom(&mut self) -> Parsed<Atom> {
        self.term()?.as_atom().cloned().map_or_else(|| self.text.expected("an atom"), Ok)
    }

    fn args(&mut self) -> Parsed<Values> {
        Ok(self.list("(", ")", Self::value)?.into())
    }

    fn within<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.text.expect(open)?;
        let item = item(self)?;
        self.text.expect(close)?;
        Ok(item)
    }

    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.within(open, close, |parser| {
            let mut items = Vec::new();
            while if items.is_empty() { !parser.text.is_at(close) } else { parser.text.eat(",") } {
                items.push(item(parser)?);
            }
            Ok(items)
        })
    }

    fn bracketed_number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        self.within("[", "]", |parser| parser.text.number())
    }

    fn at(&mut self) -> Parsed<Option<SiteId>> {
        self.text.is_at("@").then(|| self.text.id("@").map(id)).transpose()
    }

    fn label(&mut self, after: &str) -> Parsed<BlockId> {
        self.text.expect(after)?;
        self.text.id("b").map(id)
    }

    fn inst(&mut self) -> Parsed<Inst> {
        let name = self.text.id("%")?;
        self.text.expect("=")?;
        let op = self.op()?;
        let result = self.mention(Operand::Definition(name, op.result()));
        Ok(Inst { result, op, args: self.args()?, site: self.at()? })
    }

    fn op(&mut self) -> Parsed<Op> {
        type Rest = fn(&mut Parser<'_>) -> Parsed<Op>;
        const WITH_MORE: &[(&str, Rest)] = &[
            ("call", |it| it.callee().map(Op::Call)),
            ("native", |it| it.native().map(Op::Native)),
            ("line", |it| Ok(Op::Line(it.list("[", "]", Parser::atom)?.into()))),
            ("element", |it| it.bracketed_number().map(Op::Element)),
            ("captured", |it| it.bracketed_number().map(Op::Captured)),
            ("segment_bits", |it| it.bracketed_number().map(Op::SegmentBits)),
            ("fun", |it| it.text.id("body").map(id).map(Op::Fun)),
            ("bits_read", |it| it.within("[", "]", Parser::segment).map(Op::BitsRead)),
            ("bits_read_utf", |it| it.within("[", "]", Parser::segment).map(Op::BitsReadUtf)),
            ("utf_bits", |it| it.within("[", "]", Parser::segment).map(Op::UtfBits)),
            ("bits_build", |it| Ok(Op::BitsBuild(it.list("[", "]", Parser::segment)?.into()))),
            ("map_update", |it| Ok(Op::MapUpdate(it.list("[", "]", Parser::is_exact)?.into()))),
            ("update_tuple", |it| {
                it.text.expect("[")?;
                let size = it.text.number()?;
                let indices = it.list(":", "]", |it| it.text.number())?.into();
                Ok(Op::UpdateTuple { size, indices })
            }),
        ];
        match self.text.one_of(WITH_MORE) {
            Some(rest) => rest(self),
            None => self.word(OPS, "an operation"),
        }
    }

    fn word<T: Clone>(&mut self, table: &[(&str, T)], what: &str) -> Parsed<T> {
        self.text.one_of(table).map_or_else(|| self.text.expected(what), Ok)
    }

    fn is_exact(&mut self) -> Parsed<bool> {
        self.word(&[("exact", true), ("put", false)], "`exact` or `put`")
    }

    fn segment(&mut self) -> Parsed<Segment> {
        Ok(Segment {
            ty: self.word(SEGMENT_TYPES, "the type of a segment")?,
            endian: self.text.one_of(ENDIANS).unwrap_or(Endian::Big),
            signed: self.text.keyword("signed"),
            sized: self.text.keyword("sized"),
            unit: if self.text.keyword("unit") { self.text.number()? } else { 1 },
        })
    }

    fn native(&mut self) -> Parsed<&'static Native> {
        let Mfa { module, function, arity } = self.text.function()?;
        natives::find(&module, &function, arity).map_or_else(|| self.text.expected("a native"), Ok)
    }

    fn callee(&mut self) -> Parsed<Callee> {
        Ok(if self.text.keyword("remote") {
            Callee::Remote(self.text.function()?)
        } else if self.text.keyword("native") {
            Callee::Native(self.native()?)
        } else if self.text.keyword("fun") {
            Callee::Fun
        } else if self.text.is_at_id("body") {
            Callee::Body(id(self.text.id("body")?))
        } else {
            Callee::Function(self.text.function()?)
        })
    }

    fn test(&mut self) -> Parsed<Test> {
        Ok(match (self.word(TESTS, "a test")?, self.text.is_at("[")) {
            (Test::Is(TypeTest::Tuple), true) => {
                Test::Is(TypeTest::TupleOf(self.bracketed_number()?))
            }
            (Test::Is(TypeTest::Function), true) => {
                Test::Is(TypeTest::FunctionOf(self.bracketed_number()?))
            }
            (test, _) => test,
        })
    }

    fn terminator(&mut self) -> Parsed<Terminator> {
        Ok(if self.text.keyword("jump") {
            let target = id(self.text.id("b")?);
            let args = if self.text.is_at("(") { self.args()? } else { Values::new() };
            Terminator::Jump { target, args }
        } else if self.text.keyword("if") {
            let (test, args) = (self.test()?, self.args()?);
            Terminator::Branch {
                test,
                args,
                then: self.label("then")?,
                otherwise: self.label("else")?,
            }
        } else if self.text.keyword("switch") {
            let value = self.value()?;
            let cases = self.list("[", "]", |it| Ok((it.term()?, it.label(":")?)))?;
            Terminator::Switch { value, cases, default: self.label("else")? }
        } else if self.text.keyword("invoke") {
            let (inst, next) = (self.inst()?, self.label("then")?);
            let failure = if self.text.is_at("catch") {
                Failure::Catch(self.label("catch")?)
            } else {
                Failure::Guard(self.label("else")?)
            };
            Terminator::Invoke { inst, next, failure }
        } else if self.text.keyword("return") {
            Terminator::Return(self.value()?)
        } else if self.text.keyword("tail_call") {
            Terminator::TailCall { callee: self.callee()?, args: self.args()? }
        } else if self.text.keyword("raise") {
            let (kind, args, site) =
                (self.word(RAISES, "a kind of raise")?, self.args()?, self.at()?);
            let handler = self.text.is_at("catch").then(|| self.label("catch")).transpose()?;
            Terminator::Raise { kind, args, site, handler }
        } else if self.text.keyword("unreachable") {
            Terminator::Unreachable
        } else {
            return self.text.expected("an instruction or a terminator");
        })
    }
}
