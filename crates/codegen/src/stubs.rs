//! The code between the runtime and the convention of transfers, which Rust cannot speak.

use erlcast_abi::helpers::Stub;
use erlcast_abi::symbols;

use crate::convention::Machine;
use crate::debug;
use crate::llvm::{Llvm, Odds, built};

/// Defines the C function by which the scheduler enters code.
pub(crate) fn define_enter(llvm: &Llvm<'_>) {
    let ty = llvm.context.void_type().fn_type(&[llvm.word.into(); 2], false);
    let function = llvm.function(symbols::ENTER, ty);
    let machine = Machine::begin(llvm, function);
    if llvm.options.debug {
        debug::declare_running(llvm, function, machine.process);
    }
    machine.run(machine.parameter(1));
    built(llvm.builder.build_return(None));
    llvm.builder.unset_current_debug_location();
}

pub(crate) fn define(llvm: &Llvm<'_>, stub: Stub) {
    let machine = Machine::begin(llvm, llvm.code(stub.symbol()));
    let (state, registers) = (machine.incoming(), 0..llvm.register_count());
    machine.store(state);
    machine.store_x(0, &registers.clone().map(|at| machine.incoming_x(at)).collect::<Vec<_>>());

    let code = match stub.handler() {
        Some(handler) => llvm.call_c(handler, &[machine.process]),
        None => {
            let call = llvm.call(llvm.signature(1, llvm.word), state.resume, &[machine.process]);
            call.try_as_basic_value().unwrap_basic().into_int_value()
        }
    };
    llvm.divert(llvm.eq(code, 0), Odds::Even, llvm.aside(|| machine.suspend()));
    let x: Vec<_> = registers.map(|at| machine.stored_x(at)).collect();
    machine.transfer(code, machine.stored(), &x);
}
