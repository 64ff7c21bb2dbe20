//! What the fuzzer asks of the external format.

use super::{binary_to_term, term_to_binary};
use crate::heap::term::Term;
use crate::vm::process::Process;

/// Panics unless `bytes` are refused by `binary_to_term`, or give a term that survives encoding.
pub fn check_round_trip(bytes: &[u8]) {
    let p = &Process::new(Term::pid(1), Term::NIL, &[]);
    let decode = |binary, options| binary_to_term(p, binary, options).ok();
    let safely = decode(p.binary(bytes), p.list([atom!(safe)]));
    let term = decode(p.binary(bytes), Term::NIL);
    assert!(safely.is_none() || safely == term);
    let Some(term) = term else { return };
    let oldest = p.tuple(&[atom!(minor_version), Term::small(0)]);
    for option in [atom!(deterministic), atom!(local), oldest] {
        let encoded = term_to_binary(p, term, p.list([option])).ok().expect("it can be encoded");
        let again = decode(encoded, Term::NIL).expect("its encoding can be decoded");
        assert!(again == term && again.hash() == term.hash() && again.compare_exact(term).is_eq());
    }
}
