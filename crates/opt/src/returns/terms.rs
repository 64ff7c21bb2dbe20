//! Sets of terms that know single constants and the elements of tuples.

use erlcast_abi::Word;
use erlcast_ir::{Test, TypeTest, evaluate};
use erlcast_term::{Atom, Term};

use crate::types::{kind, kinds_passing};

/// The most shapes in a set. Beyond that only their kinds are kept.
const MAX_SHAPES: usize = 12;
/// The most tuples within each other whose elements are known.
pub(super) const MAX_DEPTH: usize = 3;
/// The most elements in a tuple whose elements are known.
const MAX_WIDTH: usize = 64;

/// A set of terms, such as all that a function may return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The kinds of which it has every term.
    kinds: u16,
    /// Its other terms. No two tuples have the same size and tag.
    shapes: Vec<Shape>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Shape {
    /// One term that is no tuple.
    Constant(Term),
    /// The tuples with an element from each of these sets, none of which is empty.
    Tuple(Vec<Terms>),
    /// Whatever the body was given as this argument.
    Argument(usize),
}

/// A part of a set of [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member<'a> {
    /// The terms of a built-in type, such as `integer`.
    Type(&'static str),
    /// One term that is no tuple.
    Constant(&'a Term),
    /// The tuples with an element from each of these sets.
    Tuple(&'a [Terms]),
    /// Whatever the function was given as this argument.
    Argument(usize),
}

/// The built-in types, with each before those that it includes.
const TYPES: [(&str, u16); 17] = [
    ("term", u16::MAX),
    ("number", kind::NUMBER),
    ("integer", kind::INTEGER),
    ("float", kind::FLOAT),
    ("atom", kind::ATOM),
    ("boolean", kind::BOOLEAN),
    ("list", kind::LIST),
    ("nonempty_list", kind::CONS),
    ("tuple", kind::TUPLE),
    ("map", kind::MAP),
    ("record", kind::RECORD),
    ("bitstring", kind::BITSTRING),
    ("binary", kind::BINARY),
    ("function", kind::FUN),
    ("pid", kind::PID),
    ("port", kind::PORT),
    ("reference", kind::REFERENCE),
];

impl Terms {
    /// Parts that together have all of its terms, and perhaps more.
    pub fn members(&self) -> Vec<Member<'_>> {
        static TRUE: Term = Term::Atom(Atom::new_static("true"));
        static FALSE: Term = Term::Atom(Atom::new_static("false"));
        static NIL: Term = Term::Nil;

        // No type has just the other atoms, or just the bitstrings that are no binaries.
        let mut kinds = self.kinds;
        for (part, whole) in [(kind::OTHER_ATOM, kind::ATOM), (kind::ODD_BITS, kind::BITSTRING)] {
            if kinds & part != 0 {
                kinds |= whole;
            }
        }
        let mut members = Vec::new();
        for (name, included) in TYPES {
            if kinds & included == included {
                members.push(Member::Type(name));
                kinds &= !included;
            }
        }
        let single = [(kind::TRUE, &TRUE), (kind::FALSE, &FALSE), (kind::NIL, &NIL)];
        let single = single.into_iter().filter(|(kind, _)| kinds & kind != 0);
        members.extend(single.map(|(_, term)| Member::Constant(term)));
        members.extend(self.shapes.iter().map(|shape| match shape {
            Shape::Constant(term) => Member::Constant(term),
            Shape::Tuple(elements) => Member::Tuple(elements),
            Shape::Argument(position) => Member::Argument(*position),
        }));
        members
    }

    /// Every term.
    pub const ANY: Terms = Terms::of_kinds(u16::MAX);
    /// No term: the result of what never returns.
    pub const NONE: Terms = Terms::of_kinds(0);

    pub(super) const fn of_kinds(kinds: u16) -> Terms {
        Terms { kinds, shapes: Vec::new() }
    }

    fn of_shape(shape: Shape) -> Terms {
        Terms { kinds: 0, shapes: vec![shape] }
    }

    pub(super) fn argument(position: usize) -> Terms {
        Terms::of_shape(Shape::Argument(position))
    }

    pub(super) fn constant(term: &Term) -> Terms {
        Terms::constant_to_depth(term, MAX_DEPTH)
    }

    fn constant_to_depth(term: &Term, depth: usize) -> Terms {
        let Term::Tuple(items) = term else {
            return Terms::of_shape(Shape::Constant(term.clone()));
        };
        if depth == 0 {
            return Terms::of_kinds(kind::TUPLE);
        }
        Terms::tuple(items.iter().map(|item| Terms::constant_to_depth(item, depth - 1)))
    }

    pub(super) fn tuple(elements: impl ExactSizeIterator<Item = Terms>) -> Terms {
        if elements.len() > MAX_WIDTH {
            return Terms::of_kinds(kind::TUPLE);
        }
        let elements: Vec<_> = elements.map(|element| element.cut(MAX_DEPTH - 1)).collect();
        if elements.iter().any(Terms::is_empty) {
            return Terms::NONE;
        }
        Terms::of_shape(Shape::Tuple(elements))
    }

    /// The set with nothing known of the tuples that lie deeper than `depth`.
    fn cut(mut self, depth: usize) -> Terms {
        for shape in &mut self.shapes {
            let Shape::Tuple(elements) = shape else { continue };
            if depth == 0 {
                self.kinds |= kind::TUPLE;
                break;
            }
            *elements = elements.drain(..).map(|element| element.cut(depth - 1)).collect();
        }
        self.drop_covered_shapes();
        self
    }

    /// Whether it has no term.
    pub fn is_empty(&self) -> bool {
        self.kinds == 0 && self.shapes.is_empty()
    }

    /// Whether `term` may be in it.
    pub fn may_contain(&self, term: &Term) -> bool {
        self.kinds & kind::of(term) != 0
            || self.shapes.iter().any(|shape| match (shape, term) {
                (Shape::Argument(_), _) => true,
                (Shape::Constant(constant), _) => constant == term,
                (Shape::Tuple(elements), Term::Tuple(items)) => {
                    elements.len() == items.len()
                        && elements.iter().zip(&**items).all(|(set, item)| set.may_contain(item))
                }
                (Shape::Tuple(_), _) => false,
            })
    }

    /// Whether it is one term throughout a run of the body.
    pub(super) fn is_single(&self) -> bool {
        match &self.shapes[..] {
            _ if self.kinds != 0 => false,
            [Shape::Tuple(elements)] => elements.iter().all(Terms::is_single),
            shapes => shapes.len() == 1,
        }
    }

    /// The kinds that its terms may have.
    pub(super) fn kinds(&self) -> u16 {
        self.shapes.iter().fold(self.kinds, |kinds, shape| kinds | shape.kinds())
    }

    /// Whether it has only tuples of `size` elements.
    pub(super) fn is_tuple_of(&self, size: usize) -> bool {
        let has_size = |shape: &Shape| matches!(shape, Shape::Tuple(all) if all.len() == size);
        self.kinds == 0 && self.shapes.iter().all(has_size)
    }

    /// Adds the terms of `other`, and says whether that changed anything.
    pub(super) fn include(&mut self, other: &Terms) -> bool {
        let mut changed = other.kinds & !self.kinds != 0;
        self.kinds |= other.kinds;
        for shape in &other.shapes {
            changed |= self.include_shape(shape);
        }
        self.drop_covered_shapes();
        if self.shapes.len() > MAX_SHAPES {
            *self = Terms::of_kinds(self.kinds());
        }
        changed
    }

    fn include_shape(&mut self, shape: &Shape) -> bool {
        if shape.kinds() & !self.kinds == 0 || self.shapes.contains(shape) {
            return false;
        }
        for known in &mut self.shapes {
            if let (Shape::Tuple(known), Shape::Tuple(new)) = (known, shape)
                && known.len() == new.len()
                && tag(known) == tag(new)
            {
                let pairs = known.iter_mut().zip(new);
                return pairs.fold(false, |changed, (known, new)| known.include(new) | changed);
            }
        }
        self.shapes.push(shape.clone());
        true
    }

    fn drop_covered_shapes(&mut self) {
        self.shapes.retain(|shape| shape.kinds() & !self.kinds != 0);
    }

    /// The terms of `kinds`, and those that `replace` gives for each shape.
    fn replace_shapes(&self, kinds: u16, replace: impl Fn(&Shape) -> Terms) -> Terms {
        let mut all = Terms::of_kinds(kinds);
        for shape in &self.shapes {
            all.include(&replace(shape));
        }
        all
    }

    /// What a callee that returns these terms gives to a caller whose operands are `argument`.
    pub(super) fn applied(&self, argument: &dyn Fn(usize) -> Terms) -> Terms {
        self.replace_shapes(self.kinds, |shape| match shape {
            Shape::Argument(position) => argument(*position),
            Shape::Tuple(elements) => Terms::tuple(elements.iter().map(|e| e.applied(argument))),
            Shape::Constant(_) => Terms::of_shape(shape.clone()),
        })
    }

    /// The elements at the index `at` of its tuples.
    pub(super) fn element(&self, at: usize) -> Terms {
        if self.kinds != 0 {
            return Terms::ANY;
        }
        self.replace_shapes(0, |shape| match shape {
            Shape::Argument(_) => Terms::ANY,
            Shape::Tuple(elements) => elements.get(at).cloned().unwrap_or(Terms::NONE),
            Shape::Constant(_) => Terms::NONE,
        })
    }

    /// The part of it whose tuples have at the index `at` an element that `narrow` keeps.
    pub(super) fn with_element(&self, at: usize, narrow: &dyn Fn(&Terms) -> Terms) -> Terms {
        self.replace_shapes(self.kinds, |shape| match shape {
            Shape::Tuple(elements) => {
                Terms::tuple(elements.iter().enumerate().map(|(index, element)| {
                    if index == at { narrow(element) } else { element.clone() }
                }))
            }
            _ => Terms::of_shape(shape.clone()),
        })
    }

    /// The part of it on which `test` may have `outcome`.
    pub(super) fn tested(&self, test: TypeTest, outcome: bool) -> Terms {
        // Which integers are small depends on the target.
        if test == TypeTest::Small {
            return self.clone();
        }
        let passing = kinds_passing(test);
        let is_whole_kinds = !matches!(test, TypeTest::TupleOf(_) | TypeTest::FunctionOf(_));
        let of_kinds = |kinds: u16| match (test, outcome) {
            (TypeTest::TupleOf(size), true) if kinds & kind::TUPLE != 0 => {
                Terms::tuple((0..size).map(|_| Terms::ANY))
            }
            (_, true) => Terms::of_kinds(kinds & passing),
            (_, false) if is_whole_kinds => Terms::of_kinds(kinds & !passing),
            (_, false) => Terms::of_kinds(kinds),
        };
        let mut kept = self.replace_shapes(0, |shape| {
            let passes = match (shape, test) {
                (Shape::Argument(_), _) if outcome => return of_kinds(u16::MAX),
                (Shape::Argument(_), _) => false,
                (Shape::Tuple(elements), TypeTest::TupleOf(size)) => {
                    elements.len() == size as usize
                }
                (Shape::Tuple(_), _) => test == TypeTest::Tuple,
                (Shape::Constant(term), _) => {
                    evaluate::test(Test::Is(test), std::slice::from_ref(term), Word::Bits64)
                }
            };
            if passes == outcome { Terms::of_shape(shape.clone()) } else { Terms::NONE }
        });
        kept.include(&of_kinds(self.kinds));
        kept
    }

    /// The part of it that may be exactly `term`.
    pub(super) fn equal_to(&self, term: &Term) -> Terms {
        if self.may_contain(term) { Terms::constant(term) } else { Terms::NONE }
    }

    /// The part of it that may differ from `term`.
    pub(super) fn other_than(&self, term: &Term) -> Terms {
        const SINGLE_KINDS: u16 = kind::BOOLEAN | kind::NIL;
        let mut rest = self.clone();
        rest.kinds &= !(kind::of(term) & SINGLE_KINDS);
        let excluded = Terms::constant(term);
        if excluded.is_single() {
            rest.shapes.retain(|shape| *shape != excluded.shapes[0]);
        }
        rest
    }
}

impl Shape {
    fn kinds(&self) -> u16 {
        match self {
            Shape::Constant(term) => kind::of(term),
            Shape::Tuple(_) => kind::TUPLE,
            Shape::Argument(_) => u16::MAX,
        }
    }
}

/// The atom that tuples with these elements all start with.
fn tag(elements: &[Terms]) -> Option<&Term> {
    match elements.first()? {
        Terms { kinds: 0, shapes } => match &shapes[..] {
            [Shape::Constant(atom @ Term::Atom(_))] => Some(atom),
            _ => None,
        },
        _ => None,
    }
}
