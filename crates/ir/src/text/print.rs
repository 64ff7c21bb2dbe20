//! The printer.

use std::fmt::{self, Display, Formatter, from_fn};

use erlcast_abi::bits::{Endian, Segment};
use erlcast_abi::natives::Native;
use erlcast_term::text::AtomText;

use super::names::{ENDIANS, OPS, RAISES, SEGMENT_TYPES, TESTS, word};
use crate::analysis::index;
use crate::{
    BlockId, Body, BodyId, Callee, Failure, Inst, Op, Repr, Site, SiteId, Terminator, Test,
    TypeTest, Unit, ValueId,
};

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.bodies.values().next().is_none_or(|main| main.name != self.name) {
            writeln!(f, "unit {}", self.name)?;
        }
        self.bodies.iter().try_for_each(|(id, body)| Printer::new(body).body(id, &()).fmt(f))
    }
}

/// Comments to print with a body, such as the decisions of a later stage.
pub trait Annotations {
    /// The comment on the first line.
    fn body(&self) -> Option<String> {
        None
    }

    /// The comment on a block's label.
    fn block(&self, _block: BlockId) -> Option<String> {
        None
    }

    /// The comment on an instruction. The terminator counts as the one after the last.
    fn inst(&self, _block: BlockId, _index: usize) -> Option<String> {
        None
    }

    /// The comment on the edge to one of [`Terminator::successors`].
    fn edge(&self, _block: BlockId, _successor: usize) -> Option<String> {
        None
    }
}

impl Annotations for () {}

/// Prints a body, or parts of it.
#[derive(Clone, Copy, Debug)]
pub struct Printer<'a> {
    body: &'a Body,
}

impl<'a> Printer<'a> {
    /// A printer for `body`.
    pub fn new(body: &'a Body) -> Printer<'a> {
        Printer { body }
    }

    /// The whole body, which its unit knows as `id`.
    pub fn body(self, id: BodyId, notes: &'a dyn Annotations) -> impl Display + 'a {
        let comment =
            |text: Option<String>| text.map_or_else(String::new, |it| format!("  ; {it}"));
        from_fn(move |f| {
            let Body { name, is_fun, blocks, sites, .. } = self.body;
            let kind = if *is_fun { " is_fun" } else { "" };
            writeln!(f, "body{} {name}{kind} {{{}", index(id), comment(notes.body()))?;
            for (id, it) in sites.iter() {
                writeln!(f, "  @{} = {}", index(id), site(it))?;
            }
            for (id, block) in blocks.iter() {
                write!(f, "{}", label(id))?;
                if !block.params.is_empty() {
                    write!(f, "({})", commas(&block.params, |&it| self.param(it)))?;
                }
                writeln!(f, ":{}", comment(notes.block(id)))?;
                for (at, inst) in block.insts.iter().enumerate() {
                    writeln!(f, "  {}{}", self.inst(inst), comment(notes.inst(id, at)))?;
                }
                let note = comment(notes.inst(id, block.insts.len()));
                writeln!(f, "  {}{note}", self.terminator(&block.terminator))?;
                for (at, next) in block.terminator.successors().into_iter().enumerate() {
                    if let Some(note) = notes.edge(id, at) {
                        writeln!(f, "  ; to {}: {note}", label(next))?;
                    }
                }
            }
            writeln!(f, "}}")
        })
    }

    /// An operand.
    pub fn value(self, value: ValueId) -> impl Display + 'a {
        from_fn(move |f| match (self.body.constant(value), self.body.values[value].repr) {
            (None, _) => write!(f, "%{}", index(value)),
            (Some(constant), Repr::Term) => constant.fmt(f),
            (Some(constant), Repr::Int) => write!(f, "int({constant})"),
            (Some(constant), Repr::Float) => write!(f, "float({constant})"),
        })
    }

    /// An instruction.
    pub fn inst(self, inst: &'a Inst) -> impl Display + 'a {
        from_fn(move |f| {
            let Inst { result, op: operation, args, site } = inst;
            write!(f, "%{} = {}{}{}", index(*result), op(operation), self.args(args), at(*site))
        })
    }

    /// A terminator.
    pub fn terminator(self, terminator: &'a Terminator) -> impl Display + 'a {
        from_fn(move |f| match terminator {
            Terminator::Jump { target, args } if args.is_empty() => {
                write!(f, "jump {}", label(*target))
            }
            Terminator::Jump { target, args } => {
                write!(f, "jump {}{}", label(*target), self.args(args))
            }
            Terminator::Branch { test, args, then, otherwise } => {
                match test {
                    Test::Is(TypeTest::TupleOf(size)) => write!(f, "if is_tuple[{size}]")?,
                    Test::Is(TypeTest::FunctionOf(arity)) => write!(f, "if is_function[{arity}]")?,
                    _ => write!(f, "if {}", word(TESTS, test))?,
                }
                write!(f, "{} then {} else {}", self.args(args), label(*then), label(*otherwise))
            }
            Terminator::Switch { value, cases, default } => {
                let cases = commas(cases, |(case, block)| {
                    from_fn(move |f| write!(f, "{case}: {}", label(*block)))
                });
                write!(f, "switch {} [{cases}] else {}", self.value(*value), label(*default))
            }
            Terminator::Invoke { inst, next, failure } => {
                let how = if matches!(failure, Failure::Guard(_)) { "else" } else { "catch" };
                let (next, failed) = (label(*next), label(failure.block()));
                write!(f, "invoke {} then {next} {how} {failed}", self.inst(inst))
            }
            Terminator::Return(value) => write!(f, "return {}", self.value(*value)),
            Terminator::TailCall { callee: it, args } => {
                write!(f, "tail_call {}{}", callee(it), self.args(args))
            }
            Terminator::Raise { kind, args, site, handler } => {
                write!(f, "raise {}{}{}", word(RAISES, kind), self.args(args), at(*site))?;
                handler.iter().try_for_each(|&it| write!(f, " catch {}", label(it)))
            }
            Terminator::Unreachable => f.write_str("unreachable"),
        })
    }

    fn param(self, value: ValueId) -> impl Display {
        let repr = match self.body.values[value].repr {
            Repr::Term => "",
            Repr::Int => ": int",
            Repr::Float => ": float",
        };
        from_fn(move |f| write!(f, "%{}{repr}", index(value)))
    }

    fn args(self, args: &'a [ValueId]) -> impl Display + 'a {
        from_fn(move |f| write!(f, "({})", commas(args, |&it| self.value(it))))
    }
}

fn commas<'a, T, D: Display>(items: &'a [T], show: impl Fn(&'a T) -> D) -> impl Display {
    from_fn(move |f| {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        items.iter().zip(separators).try_for_each(|(it, comma)| write!(f, "{comma}{}", show(it)))
    })
}

fn label(block: BlockId) -> impl Display {
    from_fn(move |f| write!(f, "b{}", index(block)))
}

fn at(site: Option<SiteId>) -> impl Display {
    from_fn(move |f| site.iter().try_for_each(|&it| write!(f, " @{}", index(it))))
}

fn site(site: &Site) -> impl Display {
    from_fn(move |f| {
        site.function.fmt(f)?;
        if let Some(location) = &site.location {
            write!(f, " row {}", location.index)?;
            if location.unit != site.function {
                write!(f, " of {}", location.unit)?;
            }
        }
        site.inlined_at.iter().try_for_each(|&it| write!(f, " in @{}", index(it)))
    })
}

fn op(op: &Op) -> impl Display {
    from_fn(move |f| match op {
        Op::Call(it) => write!(f, "call {}", callee(it)),
        Op::Native(it) => native(it).fmt(f),
        Op::Line(names) => write!(f, "line[{}]", commas(names, |it| AtomText(it))),
        Op::Element(at) => write!(f, "element[{at}]"),
        Op::UpdateTuple { size, indices } => {
            write!(f, "update_tuple[{size}: {}]", commas(indices, |it| it))
        }
        Op::MapUpdate(exact) => {
            write!(f, "map_update[{}]", commas(exact, |&it| if it { "exact" } else { "put" }))
        }
        Op::Fun(body) => write!(f, "fun body{}", index(*body)),
        Op::Captured(at) => write!(f, "captured[{at}]"),
        Op::SegmentBits(unit) => write!(f, "segment_bits[{unit}]"),
        Op::BitsRead(it) => write!(f, "bits_read[{}]", segment(it)),
        Op::BitsReadUtf(it) => write!(f, "bits_read_utf[{}]", segment(it)),
        Op::UtfBits(it) => write!(f, "utf_bits[{}]", segment(it)),
        Op::BitsBuild(segments) => write!(f, "bits_build[{}]", commas(segments, segment)),
        _ => f.write_str(word(OPS, op)),
    })
}

fn segment(segment: &Segment) -> impl Display {
    from_fn(move |f| {
        f.write_str(word(SEGMENT_TYPES, &segment.ty))?;
        if segment.endian != Endian::Big {
            write!(f, " {}", word(ENDIANS, &segment.endian))?;
        }
        f.write_str(if segment.signed { " signed" } else { "" })?;
        f.write_str(if segment.sized { " sized" } else { "" })?;
        if segment.unit != 1 { write!(f, " unit {}", segment.unit) } else { Ok(()) }
    })
}

fn callee(callee: &Callee) -> impl Display {
    from_fn(move |f| match callee {
        Callee::Function(name) => name.fmt(f),
        Callee::Remote(name) => write!(f, "remote {name}"),
        Callee::Body(body) => write!(f, "body{}", index(*body)),
        Callee::Fun => f.write_str("fun"),
        Callee::Native(it) => native(it).fmt(f),
    })
}

fn native(it: &Native) -> impl Display {
    from_fn(move |f| write!(f, "native {}:{}/{}", AtomText(it.module), AtomText(it.name), it.arity))
}
