//! `erlcast build --lib stats.erl -o libstats.a && rustc --edition 2024 host.rs -L .`

use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

const RAISED: c_int = 1;

/// A term of our own, laid out as the header's pointer to one.
#[repr(transparent)]
struct Term(NonNull<c_void>);

#[link(name = "stats", kind = "static")]
unsafe extern "C" {
    fn erlcast_call(
        module: *const c_char,
        function: *const c_char,
        arguments: *const Term,
        count: usize,
        result: &mut Option<Term>,
    ) -> c_int;
    fn erlcast_free(term: NonNull<c_void>);
    safe fn erlcast_int(value: i64) -> Term;
    fn erlcast_list(elements: *const Term, count: usize) -> Term;
    fn erlcast_get_float(term: NonNull<c_void>, value: &mut f64) -> bool;
    fn erlcast_get_atom(term: NonNull<c_void>, out: *mut u8, room: usize) -> isize;
    fn erlcast_get_tuple(term: NonNull<c_void>, out: *mut Option<Term>, room: usize) -> isize;
}

impl Drop for Term {
    fn drop(&mut self) {
        // SAFETY: the term is ours, and this is its last use.
        unsafe { erlcast_free(self.0) }
    }
}

/// The mean of `numbers`, or the reason of the exception.
fn mean(numbers: &[i64]) -> Option<Result<f64, String>> {
    let numbers: Vec<_> = numbers.iter().map(|&number| erlcast_int(number)).collect();
    let (mut result, mut parts) = (None, [None, None, None]);
    // SAFETY: every pointer comes with the size of what it points to.
    unsafe {
        let list = erlcast_list(numbers.as_ptr(), numbers.len());
        let outcome = erlcast_call(c"stats".as_ptr(), c"summary".as_ptr(), &list, 1, &mut result);
        erlcast_get_tuple(result?.0, parts.as_mut_ptr(), parts.len());
        if outcome == RAISED {
            let mut name = [0; 1024];
            let size = erlcast_get_atom(parts[1].as_ref()?.0, name.as_mut_ptr(), name.len());
            return Some(Err(String::from_utf8_lossy(&name[..size.try_into().ok()?]).into()));
        }
        let mut mean = 0.0;
        erlcast_get_float(parts[0].as_ref()?.0, &mut mean).then_some(Ok(mean))
    }
}

fn main() {
    let other_thread = std::thread::spawn(|| mean(&[1, 2, 6]));
    println!("{:?}", mean(&[]));
    println!("{:?}", other_thread.join().expect("it does not panic"));
}
