//! The instructions that are not calls.

use erlcast_abi::code::Raise;
use erlcast_abi::process::Field;
use erlcast_abi::term::{Kind, NIL};
use erlcast_ir::{Caught, Inst, Op};
use erlcast_term::Term;
use inkwell::values::BasicValueEnum;

use super::{Emitter, Fail};
use crate::llvm::{Int, built};

impl<'ctx> Emitter<'_, 'ctx> {
    /// Emits `inst`, whose inline allocation is reserved, and gives its result.
    pub(super) fn op(&self, inst: &Inst, fail: &Fail<'ctx>) -> BasicValueEnum<'ctx> {
        let (llvm, args) = (self.llvm, inst.args.as_slice());
        let arg = |index: usize| self.int(args[index]);
        let word = match &inst.op {
            Op::Call(_) => unreachable!("a call is no operation on values"),
            Op::Native(native) => self.native(native, args, fail),
            Op::Arith(op) => self.arith(*op, inst, fail),
            Op::Caught(Caught::Class) => self.machine.field(Field::Class),
            Op::Caught(Caught::Reason) => self.machine.field(Field::Reason),
            Op::Caught(Caught::Trace) => self.machine.field(Field::Trace),
            Op::Line(names) => {
                self.mark(inst, names);
                llvm.int(NIL)
            }

            Op::Cons => self.new_cell(arg(0), arg(1)),
            Op::Head => self.half_of(arg(0), 0),
            Op::Tail => self.half_of(arg(0), 1),
            Op::ListOpen => {
                self.young_link.set(Some(inst.result));
                self.new_cell(llvm.int(NIL), llvm.int(NIL))
            }
            Op::ListAppend => {
                let cell = self.new_cell(arg(1), llvm.int(NIL));
                self.set_tail(args[0], cell);
                self.young_link.set(Some(inst.result));
                cell
            }
            Op::ListClose => {
                if self.body.constant(args[2]) != Some(&Term::Nil) {
                    self.set_tail(args[1], arg(2));
                }
                self.half_of(arg(0), 1)
            }

            Op::Tuple => self.new_object(Kind::Tuple, &self.ints(args)),
            Op::Element(index) => self.word_of(arg(0), 1 + index),
            Op::TupleSize => self.tag(self.payload_words(arg(0))),
            Op::UpdateTuple { size, indices } => {
                let changes = indices.iter().map(|index| 1 + index).zip(self.ints(&args[1..]));
                self.new_copy(arg(0), 1 + size, changes)
            }

            Op::Map => self.new_object(Kind::FlatMap, &self.ints(args)),
            Op::MapGet => self.map_get(args[0], args[1], fail),
            Op::MapUpdate(exact) => self.map_update(exact, args, fail),

            Op::Fun(body) if args.is_empty() => {
                llvm.object(Kind::Fun, [self.shared.fun_record(*body, 0)])
            }
            Op::Fun(body) => {
                let record = self.shared.fun_record(*body, args.len());
                let payload = [vec![record], self.ints(args)].concat();
                self.new_object(Kind::Fun, &payload)
            }
            Op::Captured(index) => self.word_of(arg(0), 2 + index),

            Op::BitSize => self.bit_size(arg(0)),
            Op::SegmentBits(unit) => {
                self.segment_bits(arg(0), *unit, self.failure(fail, Raise::Badarith))
            }
            Op::BitsRead(segment) => self.read_bits(*segment, args, fail),
            Op::BitsReadUtf(segment) => self.read_utf(*segment, arg(0), arg(1), fail),
            Op::UtfBits(segment) => self.utf_bits(*segment, arg(0)),
            Op::BitsBuild(segments) => self.build_bits(segments, args, fail),

            Op::Untag => self.untag(arg(0)),
            Op::Tag => self.tag(arg(0)),
            Op::BoxInt => self.box_int(arg(0)),
            Op::Int(op) => self.int_op(*op, arg(0), arg(1)),

            Op::BoxFloat => self.new_float(self.float(args[0])),
            Op::UnboxFloat => return self.float_of(arg(0)).into(),
            Op::IntToFloat => {
                let ty = llvm.context.f64_type();
                return built(llvm.builder.build_signed_int_to_float(arg(0), ty, "")).into();
            }
            Op::ToFloat => return self.number_to_float(arg(0), fail),
            Op::Float(op) => return self.float_op(*op, args, fail).into(),
        };
        word.into()
    }

    /// The address of an array of `values`, for a helper that takes any number.
    pub(super) fn spread(&self, values: &[Int<'ctx>]) -> Int<'ctx> {
        let llvm = self.llvm;
        let array = llvm.address_of(self.scratch.expect("a body with such a helper has one"));
        (0..).zip(values).for_each(|(at, &word)| llvm.store(array, llvm.bytes(at), word));
        array
    }
}
