//! The words of the text, which the printer and the parser share.

use erlcast_abi::bits::{Endian, SegmentType};
use erlcast_abi::code::Raise;

use crate::{Arith, Caught, Comparison, FloatOp, IntOp, Op, Test, TypeTest};

/// The word for `item` in one of these tables.
pub(super) fn word<T: PartialEq>(table: &[(&'static str, T)], item: &T) -> &'static str {
    table.iter().find(|(_, it)| it == item).expect("the table lists every plain variant").0
}

/// The operations that need no more than a word.
pub(super) const OPS: &[(&str, Op)] = &[
    ("add", Op::Arith(Arith::Add)),
    ("sub", Op::Arith(Arith::Sub)),
    ("mul", Op::Arith(Arith::Mul)),
    ("divide", Op::Arith(Arith::Divide)),
    ("div", Op::Arith(Arith::Div)),
    ("rem", Op::Arith(Arith::Rem)),
    ("band", Op::Arith(Arith::Band)),
    ("bor", Op::Arith(Arith::Bor)),
    ("bxor", Op::Arith(Arith::Bxor)),
    ("bsl", Op::Arith(Arith::Bsl)),
    ("bsr", Op::Arith(Arith::Bsr)),
    ("plus", Op::Arith(Arith::Plus)),
    ("negate", Op::Arith(Arith::Negate)),
    ("bnot", Op::Arith(Arith::Bnot)),
    ("caught_class", Op::Caught(Caught::Class)),
    ("caught_reason", Op::Caught(Caught::Reason)),
    ("caught_trace", Op::Caught(Caught::Trace)),
    ("cons", Op::Cons),
    ("head", Op::Head),
    ("tail", Op::Tail),
    ("list_open", Op::ListOpen),
    ("list_append", Op::ListAppend),
    ("list_close", Op::ListClose),
    ("tuple", Op::Tuple),
    ("tuple_size", Op::TupleSize),
    ("map", Op::Map),
    ("map_get", Op::MapGet),
    ("bit_size", Op::BitSize),
    ("untag", Op::Untag),
    ("tag", Op::Tag),
    ("box_int", Op::BoxInt),
    ("int_add", Op::Int(IntOp::Add)),
    ("int_sub", Op::Int(IntOp::Sub)),
    ("int_mul", Op::Int(IntOp::Mul)),
    ("int_div", Op::Int(IntOp::Div)),
    ("int_rem", Op::Int(IntOp::Rem)),
    ("int_and", Op::Int(IntOp::And)),
    ("int_or", Op::Int(IntOp::Or)),
    ("int_xor", Op::Int(IntOp::Xor)),
    ("int_shl", Op::Int(IntOp::Shl)),
    ("int_shr", Op::Int(IntOp::Shr)),
    ("unbox_float", Op::UnboxFloat),
    ("box_float", Op::BoxFloat),
    ("int_to_float", Op::IntToFloat),
    ("to_float", Op::ToFloat),
    ("float_add", Op::Float(FloatOp::Add)),
    ("float_sub", Op::Float(FloatOp::Sub)),
    ("float_mul", Op::Float(FloatOp::Mul)),
    ("float_div", Op::Float(FloatOp::Div)),
    ("float_negate", Op::Float(FloatOp::Negate)),
    ("float_sqrt", Op::Float(FloatOp::Sqrt)),
];

/// The tests that need no more than a word.
pub(super) const TESTS: &[(&str, Test)] = &[
    ("exact", Test::Compare(Comparison::Exact)),
    ("equal", Test::Compare(Comparison::Equal)),
    ("less", Test::Compare(Comparison::Less)),
    ("is_atom", Test::Is(TypeTest::Atom)),
    ("is_boolean", Test::Is(TypeTest::Boolean)),
    ("is_small", Test::Is(TypeTest::Small)),
    ("is_integer", Test::Is(TypeTest::Integer)),
    ("is_float", Test::Is(TypeTest::Float)),
    ("is_number", Test::Is(TypeTest::Number)),
    ("is_cons", Test::Is(TypeTest::Cons)),
    ("is_list", Test::Is(TypeTest::List)),
    ("is_tuple", Test::Is(TypeTest::Tuple)),
    ("is_map", Test::Is(TypeTest::Map)),
    ("is_record", Test::Is(TypeTest::Record)),
    ("is_bitstring", Test::Is(TypeTest::Bitstring)),
    ("is_binary", Test::Is(TypeTest::Binary)),
    ("is_function", Test::Is(TypeTest::Function)),
    ("is_pid", Test::Is(TypeTest::Pid)),
    ("is_port", Test::Is(TypeTest::Port)),
    ("is_reference", Test::Is(TypeTest::Reference)),
];

pub(super) const RAISES: &[(&str, Raise)] = &[
    ("pending", Raise::Pending),
    ("error", Raise::Error),
    ("exit", Raise::Exit),
    ("throw", Raise::Throw),
    ("tagged", Raise::Tagged),
    ("function_clause", Raise::FunctionClause),
    ("badarith", Raise::Badarith),
    ("again", Raise::Again),
];

pub(super) const SEGMENT_TYPES: &[(&str, SegmentType)] = &[
    ("integer", SegmentType::Integer),
    ("float", SegmentType::Float),
    ("bits", SegmentType::Bits),
    ("utf8", SegmentType::Utf8),
    ("utf16", SegmentType::Utf16),
    ("utf32", SegmentType::Utf32),
];

pub(super) const ENDIANS: &[(&str, Endian)] =
    &[("big", Endian::Big), ("little", Endian::Little), ("native", Endian::Native)];
