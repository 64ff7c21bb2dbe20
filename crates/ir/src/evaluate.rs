//! What the operations without effects give for known operands. The interpreter and constant
//! folding share this. What Erlang itself defines comes from [`erlcast_term::eval`].

mod bits;
mod natives;
mod numbers;

use erlcast_abi::Word;
use erlcast_abi::term::small;
use erlcast_term::{Term, eval};

pub use self::bits::layout;
use crate::{Comparison, Op, Test, TypeTest};

/// Why an operation has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It raises an error with this reason.
    Error(Term),
    /// It fails without an exception.
    Quiet,
    /// An operand is not what an earlier test should have shown it to be.
    Undefined,
    /// It has an effect, or this module does not know it.
    Unknown,
}

impl From<eval::Failure> for Fault {
    fn from(failure: eval::Failure) -> Fault {
        match failure {
            eval::Failure::Error(reason) => Fault::Error(reason),
            eval::Failure::Unknown => Fault::Unknown,
        }
    }
}

/// The result of an operation, or why it has none.
pub type Evaluated = Result<Term, Fault>;

fn error(reason: &str) -> Fault {
    Fault::Error(Term::atom(reason))
}

/// The result of `op`. Raw operands and results are the terms for their numbers.
pub fn operation(op: &Op, args: &[Term], word: Word) -> Evaluated {
    use Term::{Bits, Float, Int, List, Map, Tuple};
    let defined = |result: Option<Term>| result.ok_or(Fault::Undefined);
    match (op, args) {
        (Op::Native(native), _) => natives::call(native, args),
        (Op::Arith(op), _) => numbers::arith(*op, args),
        (Op::Cons, [head, tail]) => Ok(Term::list_with_tail([head.clone()], tail.clone())),
        (Op::Head, [List(list)]) => Ok(list.items[0].clone()),
        (Op::Tail, [List(list)]) => {
            Ok(Term::list_with_tail(list.items[1..].iter().cloned(), list.tail.clone()))
        }
        (Op::Tuple, _) => Ok(Tuple(args.into())),
        (Op::Element(at), [Tuple(items)]) => defined(items.get(*at as usize).cloned()),
        (Op::TupleSize, [Tuple(items)]) => Ok(Int(items.len() as i64)),
        (Op::UpdateTuple { size, indices }, [Tuple(items), values @ ..])
            if items.len() == *size as usize =>
        {
            let mut items = items.to_vec();
            indices.iter().zip(values).for_each(|(&at, value)| items[at as usize] = value.clone());
            Ok(Term::tuple(items))
        }
        (Op::Map, [Tuple(keys), values @ ..]) => {
            Ok(Term::map(keys.iter().cloned().zip(values.iter().cloned())))
        }
        (Op::MapGet, [map @ Map(_), key]) => map.map_get(key).cloned().ok_or(Fault::Quiet),
        (Op::MapUpdate(exact), [map @ Map(_), pairs @ ..]) => update_map(map, exact, pairs),
        (Op::BitSize, [Bits(bits)]) => Ok(Int(bits.len as i64)),
        (Op::SegmentBits(unit), [size]) => {
            let bits = size.as_int().and_then(|it| it.checked_mul((*unit).into()));
            bits.filter(|&it| it >= 0 && small(word, it).is_some()).map(Int).ok_or(Fault::Quiet)
        }
        (Op::BitsRead(segment), [Bits(bits), Int(at), Int(size)]) => {
            bits::read(*segment, bits, *at, *size)
        }
        (Op::BitsReadUtf(segment), [Bits(bits), Int(at)]) => bits::read_utf(*segment, bits, *at),
        (Op::UtfBits(segment), [it]) => {
            defined(it.as_char().map(|it| Int(bits::utf_size(*segment, it))))
        }
        (Op::BitsBuild(segments), _) => bits::build(segments, args),
        (Op::Untag | Op::Tag, [Int(value)]) => defined(small(word, *value).map(|_| Int(*value))),
        (Op::BoxInt, [value @ Int(_)]) | (Op::UnboxFloat | Op::BoxFloat, [value @ Float(_)]) => {
            Ok(value.clone())
        }
        (Op::Int(op), [Int(a), Int(b)]) => defined(numbers::raw_int(*op, *a, *b, word).map(Int)),
        (Op::IntToFloat | Op::ToFloat, [value]) => {
            numbers::to_float(value).and_then(numbers::finite)
        }
        (Op::Float(op), _) => numbers::raw_float(*op, args),
        (Op::Fun(_) | Op::Captured(_), _) => Err(Fault::Unknown),
        _ if op.has_effect() => Err(Fault::Unknown),
        _ => Err(Fault::Undefined),
    }
}

fn update_map(map: &Term, exact: &[bool], pairs: &[Term]) -> Evaluated {
    let mut map = map.clone();
    for (pair, &is_exact) in pairs.chunks(2).zip(exact) {
        map = eval::update_map(&map, &pair[0], &pair[1], is_exact)?;
    }
    Ok(map)
}

/// Whether `test` holds.
pub fn test(test: Test, args: &[Term], word: Word) -> bool {
    match test {
        Test::Is(ty) => has_type(&args[0], ty, word),
        Test::Compare(Comparison::Exact) => args[0] == args[1],
        Test::Compare(Comparison::Equal) => args[0].compare(&args[1]).is_eq(),
        Test::Compare(Comparison::Less) => args[0].compare(&args[1]).is_lt(),
    }
}

fn has_type(term: &Term, ty: TypeTest, word: Word) -> bool {
    match (ty, term) {
        (TypeTest::Boolean, _) => term.as_bool().is_some(),
        (TypeTest::Small, Term::Int(value)) => small(word, *value).is_some(),
        (TypeTest::TupleOf(size), Term::Tuple(items)) => items.len() == size as usize,
        (TypeTest::Binary, _) => term.as_binary().is_some(),
        (TypeTest::FunctionOf(arity), Term::ExternalFun(name)) => name.arity == arity,
        (TypeTest::Atom, Term::Atom(_))
        | (TypeTest::Integer | TypeTest::Number, Term::Int(_) | Term::Big(_))
        | (TypeTest::Float | TypeTest::Number, Term::Float(_))
        | (TypeTest::Cons | TypeTest::List, Term::List(_))
        | (TypeTest::List, Term::Nil)
        | (TypeTest::Tuple, Term::Tuple(_))
        | (TypeTest::Map, Term::Map(_))
        | (TypeTest::Bitstring, Term::Bits(_))
        | (TypeTest::Function, Term::ExternalFun(_)) => true,
        _ => false,
    }
}
