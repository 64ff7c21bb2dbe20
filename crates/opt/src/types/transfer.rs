//! What each operation gives, and what its success shows of its operands.

use erlcast_abi::Word;
use erlcast_abi::bits::SegmentType;
use erlcast_abi::natives::Native;
use erlcast_abi::term::TUPLE_LIMIT;
use erlcast_ir::{Arith, Callee, Caught, IntOp, Op};

use super::kind::*;
use super::{Range, Type};

/// The type of the result of `op`, where `arg` gives those of its `count` operands.
pub(super) fn result(op: &Op, count: usize, arg: impl Fn(usize) -> Type, word: Word) -> Type {
    let up_to = |high| Type::integers(Range::new(0, high));
    match op {
        Op::Native(it) | Op::Call(Callee::Native(it)) => native(it, arg, word),
        Op::Arith(op) => arith(*op, arg(0), arg(count - 1)),
        Op::Caught(Caught::Class) => Type::of(OTHER_ATOM),
        Op::Cons => Type::of(CONS),
        Op::Tuple => Type::detailed(TUPLE, count as u32),
        Op::UpdateTuple { size, .. } => Type::detailed(TUPLE, *size),
        Op::TupleSize => up_to(TUPLE_LIMIT as i64),
        Op::Map | Op::MapUpdate(_) => Type::of(MAP),
        Op::BitSize => up_to(most_bits(word)),
        Op::SegmentBits(_) => up_to(Range::small(word).high),
        Op::BitsRead(segment) => match segment.ty {
            SegmentType::Integer => {
                Type::integers(Range::of_bits(arg(2).range.high, segment.signed))
            }
            SegmentType::Float => Type::of(FLOAT),
            _ if arg(2).range.single().is_some_and(|it| it % 8 == 0) => Type::of(BINARY),
            _ => Type::of(BITSTRING),
        },
        Op::BitsReadUtf(_) => up_to(u32::from(char::MAX).into()),
        Op::UtfBits(_) => Type::integers(Range::new(8, 32)),
        Op::BitsBuild(segments) => {
            let mut next = 0;
            let is_binary = segments.iter().all(|segment| {
                let value = next;
                next += 1 + usize::from(segment.sized);
                let unit = i64::from(segment.unit);
                match (segment.sized, segment.ty) {
                    (true, _) => arg(value + 1).range.single().unwrap_or(1) % 8 * unit % 8 == 0,
                    (false, SegmentType::Bits) => unit % 8 == 0 || arg(value).is(BINARY),
                    (false, _) => true,
                }
            });
            Type::of(if is_binary { BINARY } else { BITSTRING })
        }
        Op::Untag | Op::Tag => arg(0).meet(Type::integers(Range::small(word))),
        Op::BoxInt => arg(0),
        Op::Int(op) => {
            let exact = arg(0).range.apply(as_arith(*op), arg(1).range);
            let fits =
                exact.is_bounded() && Range::of_bits(word.bits().into(), true).contains(exact);
            Type::integers(if fits { exact } else { Range::ALL })
        }
        Op::BoxFloat => Type::of(FLOAT),
        _ => Type::held_as(op.result()),
    }
}

fn as_arith(op: IntOp) -> Arith {
    match op {
        IntOp::Add => Arith::Add,
        IntOp::Sub => Arith::Sub,
        IntOp::Mul => Arith::Mul,
        IntOp::Div => Arith::Div,
        IntOp::Rem => Arith::Rem,
        IntOp::And => Arith::Band,
        IntOp::Or => Arith::Bor,
        IntOp::Xor => Arith::Bxor,
        IntOp::Shl => Arith::Bsl,
        IntOp::Shr => Arith::Bsr,
    }
}

/// A bound on the size of a bitstring. No 64-bit machine addresses 2^55 bytes.
fn most_bits(word: Word) -> i64 {
    match word {
        Word::Bits32 => i32::MAX.into(),
        Word::Bits64 => 1 << 58,
    }
}

fn takes_floats(op: Arith) -> bool {
    matches!(op, Arith::Add | Arith::Sub | Arith::Mul | Arith::Divide | Arith::Plus | Arith::Negate)
}

fn arith(op: Arith, a: Type, b: Type) -> Type {
    let integers = op != Arith::Divide && a.may_be(INTEGER) && b.may_be(INTEGER);
    let floats = op == Arith::Divide || takes_floats(op) && a.join(b).may_be(FLOAT);
    let exact = if integers { Type::integers(a.range.apply(op, b.range)) } else { Type::NONE };
    if floats { exact.join(Type::of(FLOAT)) } else { exact }
}

fn native(native: &Native, arg: impl Fn(usize) -> Type, word: Word) -> Type {
    let up_to = |high| Type::integers(Range::new(0, high));
    Type::of(match (native.module, native.name, native.arity) {
        ("erlang" | "erlcast", "length", 1) | ("erlang", "map_size", 1) => {
            return up_to(most_bits(word) / 8);
        }
        ("erlang", "byte_size" | "size", 1) => return up_to(most_bits(word) / 8 + 1),
        ("erlang", "bit_size", 1) => return up_to(most_bits(word)),
        ("erlang", "tuple_size", 1) => return up_to(TUPLE_LIMIT as i64),
        ("erlang", "phash2" | "crc32" | "adler32", _) => return up_to(u32::MAX.into()),
        ("binary", "at", 2) | ("binary", "first" | "last", 1) => return up_to(255),
        ("erlang", "min" | "max", 2) => return arg(0).join(arg(1)),
        ("erlang", "setelement", 3) => return arg(1).meet(Type::of(TUPLE)),
        ("erlang", "abs", 1) => {
            let either = arith(Arith::Negate, arg(0), arg(0)).join(arg(0));
            return either.meet(Type::of(NUMBER)).with_range(Range::new(0, i64::MAX));
        }
        ("math", _, _) | ("erlang", "float", 1) => FLOAT,
        ("erlang", "trunc" | "round" | "floor" | "ceil", 1) => INTEGER,
        ("erlang", "list_to_integer" | "binary_to_integer", _) => INTEGER,
        ("erlang", "==" | "/=" | "=:=" | "=/=" | "<" | "=<" | ">" | ">=", 2)
        | (
            "erlang",
            "and" | "or" | "xor" | "not" | "is_map_key" | "is_record" | "is_function",
            _,
        )
        | ("lists", "member" | "keymember", _)
        | ("maps", "is_key", 2) => BOOLEAN,
        ("erlang", "self", 0) => PID,
        ("erlang", "make_ref", 0) => REFERENCE,
        ("erlang", "list_to_tuple" | "make_tuple", _) => TUPLE,
        ("erlang", "tuple_to_list" | "atom_to_list" | "integer_to_list" | "binary_to_list", _) => {
            LIST
        }
        (
            "erlang",
            "list_to_binary" | "iolist_to_binary" | "integer_to_binary" | "atom_to_binary",
            _,
        ) => BINARY,
        ("maps", "put" | "remove" | "update" | "merge" | "from_list", _) => MAP,
        _ => u16::MAX,
    })
}

/// The type that operand `at` has if `op` succeeds.
pub(super) fn demand(op: &Op, at: usize) -> Option<Type> {
    Some(Type::of(match op {
        Op::Arith(op) if takes_floats(*op) => NUMBER,
        Op::Arith(_) | Op::SegmentBits(_) => INTEGER,
        Op::ToFloat => NUMBER,
        Op::Native(Native { module: "erlang", name, .. }) => match (*name, at) {
            ("hd" | "tl", 0) => CONS,
            ("element" | "setelement", 0) => {
                return Some(Type::integers(Range::new(1, TUPLE_LIMIT as i64)));
            }
            ("element" | "setelement", 1) | ("tuple_size", 0) => TUPLE,
            ("map_size", 0) | ("map_get" | "is_map_key", 1) => MAP,
            ("byte_size" | "bit_size", 0) => BITSTRING,
            ("and" | "or" | "xor" | "not", _) => BOOLEAN,
            _ => return None,
        },
        _ => return None,
    }))
}
