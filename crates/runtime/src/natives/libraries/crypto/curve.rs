//! Elliptic curves, which arrive as `{Definition, Name}`. The name may be `undefined`.

use std::ffi::CString;

use super::openssl::{Params, is_object_name};
use super::size_of_binary;
use crate::heap::term::Term;

/// `OPENSSL_ECC_MAX_FIELD_BITS`.
const LARGEST_FIELD: usize = 661;

/// On a curve whose order has more bytes, an operation takes a millisecond or more.
const LARGEST_QUICK_ORDER: usize = 48;

#[derive(Clone, Copy)]
pub(super) struct Curve<'a> {
    name: Term<'a>,
    field: Term<'a>,
    coefficients: Term<'a>,
    generator: Term<'a>,
    order: Term<'a>,
    cofactor: Term<'a>,
}

impl<'a> Curve<'a> {
    pub(super) fn new(term: Term<'a>) -> Option<Curve<'a>> {
        let [definition, name] = term.as_array()?;
        let [field, coefficients, generator, order, cofactor] = definition.as_array()?;
        Some(Curve { name, field, coefficients, generator, order, cofactor })
    }

    pub(super) fn is_slow(term: Term<'a>) -> bool {
        Curve::new(term).is_some_and(|curve| curve.private_size() > LARGEST_QUICK_ORDER)
    }

    /// The bytes in a private key.
    pub(super) fn private_size(self) -> usize {
        size_of_binary(self.order)
    }

    /// Whether some of its points lie outside the group of its generator.
    pub(super) fn has_subgroups(self) -> bool {
        self.cofactor.as_bytes().as_deref() != Some(&[1])
    }

    /// The library's form of it. A name is quicker, and leads to code that is made for the curve.
    pub(super) fn params(self) -> Option<Params> {
        let name = self.name.atom_name().and_then(|name| CString::new(name).ok());
        match name.filter(|name| self.name != atom!(undefined) && is_object_name(name)) {
            Some(name) => Some(Params::new().text(c"group", &name)),
            None => self.explicit(),
        }
    }

    fn explicit(self) -> Option<Params> {
        let (kind, modulus) = match *self.field.as_tuple()? {
            [tag, prime] if tag == atom!(prime_field) => {
                (c"prime-field", prime.as_bytes()?.into_owned())
            }
            [tag, degree, basis] if tag == atom!(characteristic_two_field) => {
                (c"characteristic-two-field", polynomial(degree, basis)?)
            }
            _ => return None,
        };
        let [a, b, seed] = self.coefficients.as_array()?;
        let params = Params::new()
            .text(c"field-type", kind)
            .number(c"p", &modulus)
            .number(c"a", &a.as_bytes()?)
            .number(c"b", &b.as_bytes()?)
            .bytes(c"generator", &self.generator.as_bytes()?)
            .number(c"order", &self.order.as_bytes()?)
            .number(c"cofactor", &self.cofactor.as_bytes()?);
        Some(match seed.as_bytes() {
            Some(seed) => params.bytes(c"seed", &seed),
            None => params,
        })
    }
}

/// The polynomial of a binary field, as a big-endian number with a bit for each of its terms.
fn polynomial(degree: Term<'_>, basis: Term<'_>) -> Option<Vec<u8>> {
    let (tag, middle) = basis.as_tuple()?.split_first()?;
    if !matches!((tag.atom_name()?, middle.len()), ("tpbasis", 1) | ("ppbasis", 3)) {
        return None;
    }
    let mut powers = vec![0];
    for power in middle.iter().chain([&degree]) {
        powers.push(power.as_int::<usize>().filter(|&power| power <= LARGEST_FIELD)?);
    }
    if !powers.is_sorted_by(|lower, higher| lower < higher) {
        return None;
    }
    let mut bytes = vec![0; powers.last()? / 8 + 1];
    for power in powers {
        bytes[power / 8] |= 1 << (power % 8);
    }
    bytes.reverse();
    Some(bytes)
}
