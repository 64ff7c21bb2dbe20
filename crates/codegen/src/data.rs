//! Literals as static data.

use erlcast_abi::code::fun;
use erlcast_abi::term::{self, BOXED, CONS, FLAT_MAP_LIMIT, Kind};
use erlcast_abi::{bits, symbols};
use erlcast_term::{BigInt, List, Mfa, Term, with_stack};
use inkwell::values::{ArrayValue, GlobalValue};

use crate::fun_section;
use crate::llvm::{Int, Llvm};

/// Whether the compiler can lay `term` out. The shape of a hash map is the runtime's own affair.
pub(crate) fn is_static(term: &Term) -> bool {
    !term.subterms().any(|it| matches!(it, Term::Map(pairs) if pairs.len() > FLAT_MAP_LIMIT))
}

impl<'ctx> Llvm<'ctx> {
    /// The word for a small integer on this target.
    pub(crate) fn small(&self, term: &Term) -> Option<i64> {
        term::small(self.options.target.word(), term.as_int()?)
    }

    /// Whether `term` is equal only to its own word.
    pub(crate) fn is_immediate(&self, term: &Term) -> bool {
        matches!(term, Term::Atom(_) | Term::Nil) || self.small(term).is_some()
    }

    /// The constant for a term that [`is_static`].
    pub(crate) fn literal(&self, term: &Term) -> Int<'ctx> {
        if let Some(word) = self.small(term) {
            return self.int(word);
        }
        with_stack(|| match term {
            Term::Nil => self.int(term::NIL),
            Term::Atom(name) => self.atom(name),
            Term::Int(value) => self.big(&BigInt::from(*value)),
            Term::Big(value) => self.big(value),
            Term::Float(value) => self.raw_object(Kind::Float, &value.0.to_le_bytes(), 0),
            Term::ExternalFun(name) => self.address(self.external_fun(name), BOXED),
            Term::Tuple(items) => self.object(Kind::Tuple, items.iter().map(|it| self.literal(it))),
            Term::Map(pairs) => {
                let keys = self.object(Kind::Tuple, pairs.iter().map(|it| self.literal(&it.0)));
                let values = pairs.iter().map(|it| self.literal(&it.1));
                self.object(Kind::FlatMap, [keys].into_iter().chain(values))
            }
            Term::List(list) => self.list(list),
            Term::Bits(value) => {
                let size = &value.len.to_le_bytes()[..self.word_bytes() as usize];
                self.raw_object(Kind::InlineBits, &[size, &value.bytes].concat(), bits::SLACK)
            }
        })
    }

    pub(crate) fn atom(&self, name: &str) -> Int<'ctx> {
        let ty = self.context.i8_type().array_type(term::atom::NAME);
        self.address(self.global(&symbols::atom(name), ty, term::atom::ALIGN), term::ATOM)
    }

    /// The symbol of `fun M:F/A`, which the program defines.
    pub(crate) fn external_fun(&self, name: &Mfa) -> GlobalValue<'ctx> {
        let symbol = symbols::external_fun(&name.module, &name.function, name.arity);
        self.global(&symbol, self.word.array_type(2), self.word_bytes())
    }

    /// The address of a new record for a local fun that captures so many values.
    pub(crate) fn local_record(&self, name: &Mfa, code: Int<'ctx>, captured: usize) -> Int<'ctx> {
        let mut record = [self.int(0); fun::WORDS as usize];
        let arity = self.int(u32::from(name.arity));
        record[fun::CODE as usize] = code;
        record[fun::CALLABLE_ARITY as usize] = arity;
        record[fun::ARITY as usize] = arity;
        record[fun::MODULE as usize] = self.atom(&name.module);
        record[fun::NAME as usize] = self.atom(&name.function);
        record[fun::KIND as usize] = self.int(fun::Kind::Compiled as u32);
        record[fun::CAPTURED as usize] = self.int(captured as u64);
        let record = self.constant(self.word.const_array(&record));
        // The runtime writes to it when a module is loaded or purged.
        record.set_constant(false);
        record.set_externally_initialized(true);
        fun_section::add(record, self.options.target);
        self.address(record, 0)
    }

    pub(crate) fn object(
        &self,
        kind: Kind,
        fields: impl IntoIterator<Item = Int<'ctx>>,
    ) -> Int<'ctx> {
        self.address(self.constant(self.with_header(kind, fields)), BOXED)
    }

    pub(crate) fn with_header(
        &self,
        kind: Kind,
        fields: impl IntoIterator<Item = Int<'ctx>>,
    ) -> ArrayValue<'ctx> {
        let mut words: Vec<_> = [self.int(0)].into_iter().chain(fields).collect();
        words[0] = self.int(term::header(kind, words.len() as u64 - 1));
        self.word.const_array(&words)
    }

    /// An object whose payload is bytes, followed by `slack` more. Every target is little-endian.
    fn raw_object(&self, kind: Kind, payload: &[u8], slack: u32) -> Int<'ctx> {
        let word = self.word_bytes() as usize;
        let words = payload.len().div_ceil(word);
        let mut bytes = [&term::header(kind, words as u64).to_le_bytes()[..word], payload].concat();
        bytes.resize((1 + words) * word + slack as usize, 0);
        self.address(self.constant(self.context.const_string(&bytes, false)), BOXED)
    }

    fn big(&self, value: &BigInt) -> Int<'ctx> {
        let kind = if *value < BigInt::ZERO { Kind::BigNegative } else { Kind::BigPositive };
        self.raw_object(kind, &value.magnitude().to_bytes_le(), 0)
    }

    /// All the cells lie in one array.
    fn list(&self, list: &List) -> Int<'ctx> {
        let cells = self.private(self.word.array_type(2 * list.items.len() as u32));
        let cell = |at: usize| match at < list.items.len() {
            true => self.address(cells, self.bytes(2 * at as u32) as u64 + CONS),
            false => self.literal(&list.tail),
        };
        let words =
            list.items.iter().enumerate().flat_map(|(at, it)| [self.literal(it), cell(at + 1)]);
        cells.set_initializer(&self.word.const_array(&words.collect::<Vec<_>>()));
        cell(0)
    }
}
