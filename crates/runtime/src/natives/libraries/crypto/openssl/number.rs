//! Arithmetic on large natural numbers.

use std::ffi::c_int;

use super::{Null, Object, Opaque, Owned, Status};

unsafe extern "C" {
    safe fn BN_new() -> Option<Owned<Number>>;
    fn BN_clear_free(number: *mut Number);
    fn BN_bin2bn(bytes: *const u8, size: c_int, into: Null) -> Option<Owned<Number>>;
    fn BN_bn2binpad(number: &Number, out: *mut u8, size: c_int) -> c_int;
    safe fn BN_num_bits(number: &Number) -> c_int;
    safe fn BN_is_odd(number: &Number) -> c_int;
    safe fn BN_CTX_new() -> Option<Owned<Scratch>>;
    fn BN_CTX_free(scratch: *mut Scratch);
    safe fn BN_add(out: &mut Number, a: &Number, b: &Number) -> Status;
    safe fn BN_sub(out: &mut Number, a: &Number, b: &Number) -> Status;
    safe fn BN_mul(out: &mut Number, a: &Number, b: &Number, _: &mut Scratch) -> Status;
    safe fn BN_nnmod(out: &mut Number, a: &Number, modulus: &Number, _: &mut Scratch) -> Status;
    safe fn BN_mod_exp(
        out: &mut Number,
        base: &Number,
        exponent: &Number,
        modulus: &Number,
        scratch: &mut Scratch,
    ) -> Status;
    safe fn BN_mod_exp_mont_consttime(
        out: &mut Number,
        base: &Number,
        exponent: &Number,
        modulus: &Number,
        scratch: &mut Scratch,
        prepared: Null,
    ) -> Status;
}

/// `BIGNUM`.
#[repr(C)]
pub(crate) struct Number(Opaque);

impl Object for Number {
    const FREE: unsafe extern "C" fn(*mut Self) = BN_clear_free;
}

/// `BN_CTX`.
#[repr(C)]
struct Scratch(Opaque);

impl Object for Scratch {
    const FREE: unsafe extern "C" fn(*mut Self) = BN_CTX_free;
}

impl Number {
    /// From big-endian bytes.
    pub(crate) fn new(bytes: &[u8]) -> Option<Owned<Number>> {
        let size = bytes.len().try_into().ok()?;
        // SAFETY: the pointer and the size are those of a slice.
        unsafe { BN_bin2bn(bytes.as_ptr(), size, None) }
    }

    pub(crate) fn bits(&self) -> usize {
        BN_num_bits(self) as usize
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.bits() == 0
    }

    /// Its magnitude as big-endian bytes, with zeros in front if they are fewer than `least`.
    pub(crate) fn to_bytes(&self, least: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.bits().div_ceil(8).max(least)];
        // SAFETY: the pointer and the size are those of a slice, which the number fits in.
        unsafe { BN_bn2binpad(self, bytes.as_mut_ptr(), bytes.len() as c_int) };
        bytes
    }

    pub(crate) fn plus(&self, other: &Number) -> Option<Owned<Number>> {
        compute(|out, _| BN_add(out, self, other))
    }

    /// The result may be negative, until [`Number::modulo`] has been applied.
    pub(crate) fn minus(&self, other: &Number) -> Option<Owned<Number>> {
        compute(|out, _| BN_sub(out, self, other))
    }

    pub(crate) fn times(&self, other: &Number) -> Option<Owned<Number>> {
        compute(|out, scratch| BN_mul(out, self, other, scratch))
    }

    pub(crate) fn modulo(&self, modulus: &Number) -> Option<Owned<Number>> {
        compute(|out, scratch| BN_nnmod(out, self, modulus, scratch))
    }

    /// A power whose time tells nothing of the exponent but its size. The modulus must be odd.
    pub(crate) fn secret_power(
        &self,
        exponent: &Number,
        modulus: &Number,
    ) -> Option<Owned<Number>> {
        compute(|out, scratch| {
            BN_mod_exp_mont_consttime(out, self, exponent, modulus, scratch, None)
        })
    }

    /// The same where the modulus allows it.
    pub(crate) fn power(&self, exponent: &Number, modulus: &Number) -> Option<Owned<Number>> {
        if BN_is_odd(modulus) == 1 {
            return self.secret_power(exponent, modulus);
        }
        compute(|out, scratch| BN_mod_exp(out, self, exponent, modulus, scratch))
    }
}

fn compute(operation: impl FnOnce(&mut Number, &mut Scratch) -> Status) -> Option<Owned<Number>> {
    let (mut out, mut scratch) = (BN_new()?, BN_CTX_new()?);
    operation(&mut out, &mut scratch).ok()?;
    Some(out)
}
