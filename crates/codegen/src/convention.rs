//! The three transfer modes: all that differs between them is here.

use erlcast_abi::process::Field;
use inkwell::types::FunctionType;
use inkwell::values::{FunctionValue, LLVMTailCallKind};

use crate::Transfers;
use crate::llvm::{Int, Llvm, Odds, Variable, built};

/// LLVM's number for `preserve_none`.
const PRESERVE_NONE: u32 = 21;
/// LLVM's number for `preserve_most`.
const PRESERVE_MOST: u32 = 14;
/// The most arguments of a call that goes through a thunk.
const THUNK_ARGUMENTS: usize = 3;

/// What a transfer hands on, besides the `x` registers.
#[derive(Clone, Copy)]
pub(crate) struct State<'ctx> {
    pub(crate) frame: Int<'ctx>,
    pub(crate) heap_top: Int<'ctx>,
    pub(crate) reductions: Int<'ctx>,
    pub(crate) resume: Int<'ctx>,
}

impl<'ctx> State<'ctx> {
    /// In the order of the parameters after the process. With the process, the first three take
    /// the registers that a C function preserves on x86-64.
    const FIELDS: [Field; 4] = [Field::Frame, Field::HeapTop, Field::Reductions, Field::Resume];

    fn from_words([frame, heap_top, reductions, resume]: [Int<'ctx>; 4]) -> State<'ctx> {
        State { frame, heap_top, reductions, resume }
    }

    fn words(self) -> [Int<'ctx>; 4] {
        [self.frame, self.heap_top, self.reductions, self.resume]
    }
}

/// A function that has a process as its first parameter.
#[derive(Clone, Copy)]
pub(crate) struct Machine<'a, 'ctx> {
    llvm: &'a Llvm<'ctx>,
    function: FunctionValue<'ctx>,
    pub(crate) process: Int<'ctx>,
}

impl<'ctx> Llvm<'ctx> {
    /// The number of `x` registers that travel as parameters.
    pub(crate) fn register_count(&self) -> usize {
        match (self.options.transfers, self.options.target) {
            (Transfers::Plain | Transfers::Trampoline, _) => 0,
            (Transfers::Registers, target) if target.is_windows() => 4,
            (Transfers::Registers, _) => 6,
        }
    }

    fn code_type(&self) -> FunctionType<'ctx> {
        let void = |count| self.context.void_type().fn_type(&vec![self.word.into(); count], false);
        match self.options.transfers {
            Transfers::Plain => void(1),
            Transfers::Registers => void(1 + State::FIELDS.len() + self.register_count()),
            Transfers::Trampoline => self.signature(1, self.word),
        }
    }

    fn code_convention(&self) -> u32 {
        if self.options.transfers == Transfers::Registers { PRESERVE_NONE } else { 0 }
    }

    /// Declares code that is entered by a transfer.
    pub(crate) fn code(&self, name: &str) -> FunctionValue<'ctx> {
        let function = self.function(name, self.code_type());
        function.set_call_conventions(self.code_convention());
        function
    }

    /// Calls a C function from words to a word.
    ///
    /// A C call destroys most registers, and LLVM pays for that on the paths around it too. So a
    /// rare one goes through a thunk that saves them.
    pub(crate) fn call_c(&self, name: &str, args: &[Int<'ctx>]) -> Int<'ctx> {
        let ty = self.signature(args.len(), self.word);
        let code = self.address(self.function(name, ty).as_global_value(), 0);
        if self.is_cold.get()
            && let Some(thunk) = self.thunk(args.len())
        {
            return self.call_preserving(thunk, &[args, &[code]].concat());
        }
        self.call(ty, code, args).try_as_basic_value().unwrap_basic().into_int_value()
    }

    /// Declares a function from `count` words to a word that preserves its caller's registers, in
    /// the mode that has such functions.
    pub(crate) fn preserving(&self, name: &str, count: usize) -> Option<FunctionValue<'ctx>> {
        (self.options.transfers == Transfers::Registers).then(|| {
            let function = self.function(name, self.signature(count, self.word));
            function.set_call_conventions(PRESERVE_MOST);
            function
        })
    }

    pub(crate) fn call_preserving(
        &self,
        function: FunctionValue<'ctx>,
        args: &[Int<'ctx>],
    ) -> Int<'ctx> {
        let address = self.address(function.as_global_value(), 0);
        let call = self.call(function.get_type(), address, args);
        call.set_call_convention(PRESERVE_MOST);
        call.try_as_basic_value().unwrap_basic().into_int_value()
    }

    /// Starts the code of a function from words to a word, and gives its parameters.
    pub(crate) fn enter<const N: usize>(&self, function: FunctionValue<'ctx>) -> [Int<'ctx>; N] {
        self.at(self.context.append_basic_block(function, ""));
        std::array::from_fn(|at| {
            function.get_nth_param(at as u32).expect("it has so many").into_int_value()
        })
    }

    /// The same for one of two terms, with variables for what is left of them to compare.
    pub(crate) fn enter_comparison(&self, function: FunctionValue<'ctx>) -> [Variable<'ctx>; 2] {
        self.enter(function).map(|term| {
            let rest = self.variable(self.word);
            self.set(rest, term);
            rest
        })
    }

    /// Returns from such a function.
    pub(crate) fn give(&self, result: Int<'ctx>) {
        built(self.builder.build_return(Some(&result)));
    }

    /// Declares the thunk that calls its last argument with the `count` before it, if there is one.
    fn thunk(&self, count: usize) -> Option<FunctionValue<'ctx>> {
        if count > THUNK_ARGUMENTS {
            return None;
        }
        self.preserving(&format!("erlcast_thunk{count}"), count + 1)
    }

    pub(crate) fn define_thunks(&self) {
        for (count, thunk) in (0..).map_while(|count| Some((count, self.thunk(count)?))) {
            self.at(self.context.append_basic_block(thunk, ""));
            let args: Vec<_> = thunk.get_param_iter().map(|it| it.into_int_value()).collect();
            let call = self.call(self.signature(count, self.word), args[count], &args[..count]);
            built(self.builder.build_return(Some(&call.try_as_basic_value().unwrap_basic())));
        }
    }

    pub(crate) fn code_address(&self, name: &str) -> Int<'ctx> {
        self.address(self.code(name).as_global_value(), 0)
    }
}

impl<'a, 'ctx> Machine<'a, 'ctx> {
    /// Starts the first block of `function`.
    pub(crate) fn begin(llvm: &'a Llvm<'ctx>, function: FunctionValue<'ctx>) -> Self {
        llvm.at(llvm.context.append_basic_block(function, ""));
        llvm.builder.unset_current_debug_location();
        let mut machine = Machine { llvm, function, process: llvm.int(0) };
        machine.process = machine.parameter(0);
        machine
    }

    pub(crate) fn parameter(&self, index: usize) -> Int<'ctx> {
        self.function.get_nth_param(index as u32).expect("a parameter").into_int_value()
    }

    fn in_registers(&self) -> bool {
        self.llvm.options.transfers == Transfers::Registers
    }

    pub(crate) fn field(&self, field: Field) -> Int<'ctx> {
        self.llvm.load(self.process, self.llvm.bytes(field as u32))
    }

    pub(crate) fn set_field(&self, field: Field, value: Int<'ctx>) {
        self.llvm.store(self.process, self.llvm.bytes(field as u32), value);
    }

    /// The state that the transfer to this code brought.
    pub(crate) fn incoming(&self) -> State<'ctx> {
        match self.in_registers() {
            true => State::from_words(std::array::from_fn(|at| self.parameter(1 + at))),
            false => self.stored(),
        }
    }

    /// The state as the process has it.
    pub(crate) fn stored(&self) -> State<'ctx> {
        State::from_words(State::FIELDS.map(|field| self.field(field)))
    }

    pub(crate) fn store(&self, state: State<'ctx>) {
        State::FIELDS
            .into_iter()
            .zip(state.words())
            .for_each(|(at, word)| self.set_field(at, word));
    }

    /// The `x` register that the transfer to this code brought.
    pub(crate) fn incoming_x(&self, index: usize) -> Int<'ctx> {
        match index < self.llvm.register_count() {
            true => self.parameter(1 + State::FIELDS.len() + index),
            false => self.stored_x(index),
        }
    }

    pub(crate) fn stored_x(&self, index: usize) -> Int<'ctx> {
        self.llvm.load(self.field(Field::X), self.llvm.bytes(index as u32))
    }

    /// Stores `terms` in the `x` registers in memory, from register `first`.
    pub(crate) fn store_x(&self, first: usize, terms: &[Int<'ctx>]) {
        if !terms.is_empty() {
            let x = self.field(Field::X);
            for (at, &term) in (first as u32..).zip(terms) {
                self.llvm.store(x, self.llvm.bytes(at), term);
            }
        }
    }

    /// Stores what must travel in memory, and gives the parameters for the rest.
    fn hand_over(&self, state: State<'ctx>, x: &[Int<'ctx>]) -> Vec<Int<'ctx>> {
        let count = self.llvm.register_count();
        if !self.in_registers() {
            self.store_x(0, x);
            self.store(state);
            return vec![self.process];
        }
        if self.llvm.options.debug {
            self.store_x(0, x);
            self.set_field(Field::Frame, state.frame);
            self.set_field(Field::Resume, state.resume);
        } else {
            self.store_x(count, x.get(count..).unwrap_or_default());
        }
        let x = x.iter().copied().chain(std::iter::repeat(self.llvm.word.get_poison())).take(count);
        [self.process].into_iter().chain(state.words()).chain(x).collect()
    }

    /// Ends the block with a transfer to `code`.
    pub(crate) fn transfer(&self, code: Int<'ctx>, state: State<'ctx>, x: &[Int<'ctx>]) {
        let (llvm, parameters) = (self.llvm, self.hand_over(state, x));
        if llvm.options.transfers == Transfers::Trampoline {
            built(llvm.builder.build_return(Some(&code)));
            return;
        }
        let call = llvm.call(llvm.code_type(), code, &parameters);
        call.set_call_convention(llvm.code_convention());
        call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
        built(llvm.builder.build_return(None));
    }

    /// Runs `code` from a C function, on the state that the process has, until it suspends.
    pub(crate) fn run(&self, code: Int<'ctx>) {
        let llvm = self.llvm;
        if llvm.options.transfers != Transfers::Trampoline {
            let x: Vec<_> = (0..llvm.register_count()).map(|at| self.stored_x(at)).collect();
            let call = llvm.call(llvm.code_type(), code, &self.hand_over(self.stored(), &x));
            return call.set_call_convention(llvm.code_convention());
        }
        let (next, again) = (llvm.variable(llvm.word), llvm.label());
        llvm.set(next, code);
        llvm.jump(again);
        llvm.at(again);
        let call = llvm.call(llvm.code_type(), llvm.get(next), &[self.process]);
        llvm.set(next, call.try_as_basic_value().unwrap_basic());
        llvm.divert(llvm.ne(llvm.get(next), 0), Odds::Likely, again);
    }

    /// Ends the block with a return to the scheduler.
    pub(crate) fn suspend(&self) {
        match self.llvm.options.transfers {
            Transfers::Trampoline => built(self.llvm.builder.build_return(Some(&self.llvm.int(0)))),
            _ => built(self.llvm.builder.build_return(None)),
        };
    }
}
