//! Comprehensions, as loops in the body that holds them.
//!
//! ```text
//!                            %first = list_open()
//! [f(X) || X <- Xs]          jump head(%xs, %first)
//!                          head(%rest, %last):
//!                            ... a cell: jump head(tail, list_append(%last, f(head)))
//!                            ... nil: list_close(%first, %last, [])
//! ```
//!
//! A step of a generator, or of several that are zipped, is a choice between three arms: take the
//! next elements, skip them, or stop.

use erlcast_ir::{Arith, BlockId, Op, Repr, Test, TypeTest, ValueId, Values};
use erlcast_syntax::ast::{Expr, ExprId, Generator, GeneratorPattern, MapField, Qualifier};
use erlcast_term::{Atom, Term, with_stack};
use rustc_hash::FxHashSet;

use super::bits::WHOLE;
use super::calls::{Call, Target};
use super::code::internal;
use super::paths::{PathId, Paths};
use super::patterns::{ArmBuilder, Check, Cursor, Extent, Shape, Variables};
use super::source::for_each_variable;
use super::{Lowerer, Place, Use, at};

/// What each round adds to the accumulator.
#[derive(Clone, Copy)]
enum Template<'a> {
    Elements(&'a [ExprId]),
    Pairs(&'a [MapField]),
    Bits(ExprId),
}

#[derive(Clone, Copy)]
struct Comprehension<'a> {
    id: ExprId,
    template: Template<'a>,
    /// Whether the accumulator is kept up. If not, it is nil throughout.
    builds: bool,
}

/// Where the code goes when a round is over: a block, and its arguments before the accumulator.
struct Next {
    block: BlockId,
    args: Values,
}

/// A generator whose source has been evaluated.
struct Feed<'a> {
    generator: &'a Generator,
    source: ValueId,
    /// What is left of a list or of a map's chain, or the raw position in a bitstring.
    cursor: ValueId,
}

/// `Variable <- lists:seq(First, Last)`.
#[derive(Clone, Copy)]
struct Counter<'a> {
    variable: &'a Atom,
    call: ExprId,
    bounds: [ExprId; 2],
}

impl<'a> Lowerer<'a> {
    /// Lowers a comprehension. A list ends in `tail`, if there is one.
    pub(super) fn comprehension(
        &mut self,
        id: ExprId,
        tail: Option<ValueId>,
        usage: Use,
    ) -> ValueId {
        let (template, qualifiers) = match self.node(id) {
            Expr::ListComprehension { templates, qualifiers } => {
                (Template::Elements(templates), qualifiers)
            }
            Expr::MapComprehension { templates, qualifiers } => {
                (Template::Pairs(templates), qualifiers)
            }
            Expr::BitsComprehension { template, qualifiers } => {
                (Template::Bits(*template), qualifiers)
            }
            _ => unreachable!("only a comprehension is lowered as one"),
        };
        let is_bits = matches!(template, Template::Bits(_));
        // Building a bitstring can fail, so it is built even if nothing needs it.
        let builds = is_bits || usage != Use::Effect;
        let first = match (is_bits, builds) {
            (true, _) => self.code.constant(Term::binary([])),
            (false, true) => self.code.pure(Op::ListOpen, &[]),
            (false, false) => self.code.nil(),
        };
        let (block, last) = self.code.block_with_term();
        let (it, done) =
            (Comprehension { id, template, builds }, Next { block, args: Values::new() });
        self.enclosed(|this| this.qualifiers(it, qualifiers, first, &done));
        self.code.enter(block);
        if is_bits || !builds {
            return last;
        }
        let tail = tail.unwrap_or_else(|| self.code.nil());
        let list = self.code.pure(Op::ListClose, &[first, last, tail]);
        if let Template::Pairs(_) = template {
            let target = Target::Remote("maps".into(), "from_list".into());
            return self.call(Call { target, args: [list].into_iter().collect() }, usage, at(id));
        }
        list
    }

    fn go_on(&mut self, next: &Next, accumulator: ValueId) {
        let args: Values = next.args.iter().copied().chain([accumulator]).collect();
        self.code.jump(next.block, &args);
    }

    /// Runs the qualifiers and the template, and goes to `next` with the new accumulator.
    fn qualifiers(
        &mut self,
        it: Comprehension<'a>,
        mut qualifiers: &'a [Qualifier],
        accumulator: ValueId,
        next: &Next,
    ) {
        let skip = self.code.block();
        while let [Qualifier::Filter(test), rest @ ..] = qualifiers {
            self.filter(*test, skip);
            qualifiers = rest;
        }
        match qualifiers {
            [] => {
                let accumulator = self.template(it, accumulator);
                self.go_on(next, accumulator);
            }
            [first, rest @ ..] => {
                let parts = match first {
                    Qualifier::Zip { parts, .. } => parts,
                    _ => std::slice::from_ref(first),
                };
                let generators = parts.iter().filter_map(|part| match part {
                    Qualifier::Generator(generator) => Some(generator),
                    _ => None,
                });
                let generators: Vec<_> = generators.collect();
                with_stack(|| match self.counter(&generators) {
                    Some(counter) => self.count(it, counter, rest, accumulator, next),
                    None => self.generators(it, &generators, rest, accumulator, next),
                });
            }
        }
        self.code.enter(skip);
        self.go_on(next, accumulator);
    }

    fn filter(&mut self, test: ExprId, skip: BlockId) {
        let is_guard = match self.node(test) {
            Expr::Match { pattern, value } => {
                let (value, mismatch) = (self.scoped(|this| this.value(*value)), self.code.block());
                self.match_or(*pattern, value, Variables::Shadow, mismatch);
                return self.fail_in(mismatch, "badmatch", value, at(test));
            }
            // No guard may have `is_record(Term, Tag)` with a computed tag, so it raises.
            Expr::Call { callee, args }
                if let [_, tag] = **args
                    && self
                        .module
                        .bif(self.source.nodes, *callee, 2)
                        .is_some_and(|name| name == "is_record")
                    && self.node(tag).as_atom().is_none() =>
            {
                false
            }
            Expr::Call { args, .. } if self.old_type_test(test).is_some() => {
                args.iter().all(|arg| self.source.fact(*arg).is_guard)
            }
            _ => self.source.fact(test).is_guard,
        };
        let pass = self.code.block();
        if is_guard {
            self.guard(&[test], pass, skip);
        } else {
            self.checked_condition(test, pass, skip, |this, value| {
                this.fail("bad_filter", value, at(test));
            });
        }
        self.code.enter(pass);
    }

    fn template(&mut self, it: Comprehension, accumulator: ValueId) -> ValueId {
        let elements = match it.template {
            Template::Bits(template) => {
                self.mark(template);
                if let Expr::Bits(segments) = self.node(template) {
                    return self.build_bits(Some(accumulator), segments, at(template));
                }
                let args = [accumulator, self.value(template)];
                return self.emit(Op::BitsBuild([WHOLE; 2].into()), &args, at(it.id));
            }
            Template::Elements(templates) => {
                let usage = if it.builds { Use::Value } else { Use::Effect };
                self.siblings(templates, |this, &id| this.statement(id, usage))
            }
            Template::Pairs(fields) => {
                fields.iter().take(1).for_each(|field| self.mark(field.key));
                self.siblings(fields.iter().enumerate(), |this, (at, field)| {
                    // OTP evaluates the value of the first pair before its key.
                    let mut pair = match at {
                        0 => this.operands([field.value, field.key]),
                        _ => this.operands([field.key, field.value]),
                    };
                    pair.rotate_left(usize::from(at == 0));
                    this.code.pure(Op::Tuple, &pair)
                })
            }
        };
        let kept = elements.into_iter().filter(|_| it.builds);
        kept.fold(accumulator, |last, element| self.code.pure(Op::ListAppend, &[last, element]))
    }

    fn counter(&self, generators: &[&Generator]) -> Option<Counter<'a>> {
        let [Generator { pattern: GeneratorPattern::List(pattern), source, .. }] = generators
        else {
            return None;
        };
        let (Expr::Var(variable), Expr::Call { callee, args }) =
            (self.node(*pattern), self.node(*source))
        else {
            return None;
        };
        let Expr::Remote { module, function } = self.node(*callee) else { return None };
        let bounds = <[ExprId; 2]>::try_from(&**args).ok()?;
        (self.node(*module).as_atom()? == "lists" && self.node(*function).as_atom()? == "seq")
            .then_some(Counter { variable, call: *source, bounds })
    }

    /// A loop that counts, and makes no list to take the numbers from.
    fn count(
        &mut self,
        it: Comprehension<'a>,
        counter: Counter,
        rest: &'a [Qualifier],
        accumulator: ValueId,
        next: &Next,
    ) {
        let bounds = self.scoped(|this| this.operands(counter.bounds));
        let (first, last, place) = (bounds[0], bounds[1], at(counter.call));
        let [bad, done] = self.code.blocks();
        for &bound in &bounds {
            if !matches!(self.code.known(bound), Some(Term::Int(_))) {
                self.code.require(Test::Is(TypeTest::Integer), &[bound], bad);
            }
        }
        let one = self.code.constant(Term::Int(1));
        let before = self.emit(Op::Arith(Arith::Sub), &[first, one], place);
        self.code.require_at_least(last, before, bad);
        let (head, number) = self.code.block_with_term();
        self.code.jump(head, &[first, accumulator]);

        // The function itself says what is wrong with its arguments.
        self.code.enter(bad);
        let target = Target::Remote("lists".into(), "seq".into());
        self.call(Call { target, args: bounds }, Use::Effect, place);
        self.go_on(next, accumulator);

        let accumulator = self.code.param(head, Repr::Term);
        self.code.enter(head);
        self.code.require_at_least(last, number, done);
        let following = self.emit(Op::Arith(Arith::Add), &[number, one], place);
        self.scoped(|this| {
            this.bind(counter.variable, number);
            let again = Next { block: head, args: [following].into_iter().collect() };
            this.qualifiers(it, rest, accumulator, &again);
        });
        self.code.enter(done);
        self.go_on(next, accumulator);
    }

    /// The loop of one generator, or of several in step.
    fn generators(
        &mut self,
        it: Comprehension<'a>,
        generators: &[&'a Generator],
        rest: &'a [Qualifier],
        accumulator: ValueId,
        next: &Next,
    ) {
        let mut feeds = self.open(generators);
        let head = self.code.block();
        let start = feeds.iter().map(|feed| feed.cursor).collect();
        self.go_on(&Next { block: head, args: start }, accumulator);
        for feed in &mut feeds {
            feed.cursor = self.code.param(head, self.code.repr(feed.cursor));
        }
        let accumulator = self.code.param(head, Repr::Term);
        self.code.enter(head);

        // In a zip, a relaxed generator cannot skip an element that disagrees with a strict one.
        let mut strict = FxHashSet::default();
        let patterns = generators.iter().filter(|it| it.strict).flat_map(|it| patterns(it));
        for_each_variable(self.source.nodes, patterns, |name| {
            strict.extend((name != "_").then_some(name));
        });
        let mut paths = Paths::default();
        let mut arm = self.arm(&mut paths, Variables::Shadow);
        feeds.iter().for_each(|feed| feed.step(&mut arm, None));
        let mut arms = vec![arm.finish()];
        let can_skip = generators.iter().any(|generator| !generator.strict);
        if can_skip {
            let mut arm = self.arm(&mut paths, Variables::Shadow);
            for feed in &feeds {
                feed.step(&mut arm, (!feed.generator.strict).then_some(&strict));
            }
            arms.push(arm.finish());
        }
        let mut arm = self.arm(&mut paths, Variables::Shadow);
        feeds.iter().for_each(|feed| feed.end(&mut arm));
        arms.push(arm.finish());

        let stuck = self.code.block();
        let last = arms.len() - 1;
        for (index, entry) in self.decide(&mut paths, &arms, stuck).into_iter().enumerate() {
            self.scoped(|this| {
                let Some(cursors) = this.merge(entry) else { return };
                let again = Next { block: head, args: cursors };
                match index {
                    0 => this.qualifiers(it, rest, accumulator, &again),
                    _ if index == last => this.go_on(next, accumulator),
                    _ => this.go_on(&again, accumulator),
                }
            });
        }
        if self.code.enter(stuck) {
            self.reject(&feeds);
        }
    }

    /// Evaluates the sources, and rejects those that are no bitstring or map but have to be.
    fn open(&mut self, generators: &[&'a Generator]) -> Vec<Feed<'a>> {
        let mut feeds = Vec::new();
        for &generator in generators {
            let source = self.scoped(|this| this.value(generator.source));
            let cursor = match generator.pattern {
                GeneratorPattern::List(_) => source,
                GeneratorPattern::Bits(_) => self.code.int(0),
                GeneratorPattern::Map(_) => {
                    let chain = self.code.pure(internal("map_chain", 1), &[source]);
                    let [bad, good] = self.code.blocks();
                    self.code.switch(chain, vec![(Term::Nil, bad)], good);
                    self.code.enter(good);
                    self.fail_in(bad, "bad_generator", source, Some(Place::Mark(generator.mark)));
                    chain
                }
            };
            feeds.push(Feed { generator, source, cursor });
        }
        let bad = self.code.block();
        for feed in feeds.iter().filter(|feed| feed.is_bits()) {
            self.code.require(Test::Is(TypeTest::Bitstring), &[feed.source], bad);
        }
        let good = self.code.suspend();
        if self.code.enter(bad) {
            let inputs = feeds.iter().map(|it| if it.is_bits() { it.source } else { it.cursor });
            self.bad_generators(&feeds, &inputs.collect::<Values>());
        }
        self.code.enter(good);
        feeds
    }

    /// Raises the error for generators that can neither go on nor stop.
    fn reject(&mut self, feeds: &[Feed]) {
        let mut paths = Paths::default();
        let mut rests = Values::new();
        for feed in feeds {
            let mut arm = self.arm(&mut paths, Variables::Shadow);
            let (source, cursor) = feed.paths(&mut arm);
            let rest = match feed.is_bits() {
                true => arm.rest(source, Cursor { base: Some(cursor), offset: 0 }),
                false => cursor,
            };
            rests.push(self.path_value(&mut paths, rest));
        }
        if let ([feed], &[rest]) = (feeds, &rests[..])
            && feed.generator.strict
        {
            let improper = self.code.block();
            let element = match feed.generator.pattern {
                GeneratorPattern::Bits(_) => rest,
                GeneratorPattern::List(_) => {
                    self.code.require(Test::Is(TypeTest::Cons), &[rest], improper);
                    self.code.pure(Op::Head, &[rest])
                }
                GeneratorPattern::Map(_) => {
                    self.code.require(Test::Is(TypeTest::TupleOf(3)), &[rest], improper);
                    let pair = [0, 1].map(|index| self.code.pure(Op::Element(index), &[rest]));
                    self.code.pure(Op::Tuple, &pair)
                }
            };
            self.fail("badmatch", element, Some(Place::Mark(feed.generator.mark)));
            self.code.enter(improper);
        }
        self.bad_generators(feeds, &rests);
    }

    fn bad_generators(&mut self, feeds: &[Feed], rests: &[ValueId]) {
        let place = feeds.first().and_then(|feed| at(feed.generator.source));
        let (tag, value) = match rests {
            [rest] => ("bad_generator", *rest),
            _ => ("bad_generators", self.code.pure(Op::Tuple, rests)),
        };
        self.fail(tag, value, place);
    }
}

fn patterns(generator: &Generator) -> Vec<ExprId> {
    match &generator.pattern {
        GeneratorPattern::List(id) | GeneratorPattern::Bits(id) => vec![*id],
        GeneratorPattern::Map(field) => vec![field.key, field.value],
    }
}

impl<'a> Feed<'a> {
    fn is_bits(&self) -> bool {
        matches!(self.generator.pattern, GeneratorPattern::Bits(_))
    }

    fn paths(&self, arm: &mut ArmBuilder) -> (PathId, PathId) {
        (arm.paths.value(self.source), arm.paths.value(self.cursor))
    }

    /// Requires a further element, and outputs the cursor after it. With `only`, it is one to skip,
    /// which need only agree in those variables.
    fn step<'b>(&self, arm: &mut ArmBuilder<'b, 'a>, only: Option<&'b FxHashSet<&'a Atom>>) {
        let (source, cursor) = self.paths(arm);
        let (elements, after) = match &self.generator.pattern {
            GeneratorPattern::List(_) => {
                let [head, tail] = arm.cell(cursor);
                (vec![head], tail)
            }
            GeneratorPattern::Map(_) => {
                arm.check(cursor, Check::Shape(Shape::Tuple(3)));
                (vec![arm.element(cursor, 0), arm.element(cursor, 1)], arm.element(cursor, 2))
            }
            GeneratorPattern::Bits(pattern) => {
                let extent = if only.is_some() { Extent::Skip } else { Extent::Prefix };
                let start = Cursor { base: Some(cursor), offset: 0 };
                let end = arm.bits_prefix(*pattern, source, start, extent);
                (Vec::new(), arm.position(end))
            }
        };
        arm.output(after);
        if only.is_none_or(|names| arm.mentions(patterns(self.generator), names)) {
            arm.only = only;
            for (pattern, element) in patterns(self.generator).into_iter().zip(elements) {
                arm.pattern(pattern, element);
            }
            arm.only = None;
        }
    }

    /// Requires that the generator may stop. A relaxed one drops the last bits of a bitstring.
    fn end(&self, arm: &mut ArmBuilder) {
        let (source, cursor) = self.paths(arm);
        match self.generator.pattern {
            GeneratorPattern::List(_) => arm.literal(cursor, &Term::Nil),
            GeneratorPattern::Map(_) => arm.literal(cursor, &Term::atom("none")),
            GeneratorPattern::Bits(_) if self.generator.strict => {
                let remaining = arm.remaining(source, Cursor { base: Some(cursor), offset: 0 });
                arm.check(remaining, Check::Exactly(0));
            }
            GeneratorPattern::Bits(_) => {}
        }
    }
}
