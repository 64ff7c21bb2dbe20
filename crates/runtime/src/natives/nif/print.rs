//! The text that `%T` stands for in `enif_fprintf` and its kin, which is that of `erlang:display/1`.

use std::ffi::c_void;

use crate::heap::float_text;
use crate::heap::integer;
use crate::heap::term::{Bits, Term, View};
use crate::natives::processes::inspect::{fun_text, quoted};
use crate::natives::terms::identifiers;
use crate::sys::stdio;

/// Gives `write` the first `most` bytes of the text of a term.
#[unsafe(no_mangle)]
unsafe extern "C" fn erlcast_nif_print(
    term: Term<'_>,
    most: usize,
    write: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    sink: *mut c_void,
) {
    let mut printer = Printer { text: Vec::new(), pending: vec![Part::Term(term)] };
    while printer.text.len() < most
        && let Some(part) = printer.pending.pop()
    {
        printer.part(part);
    }
    // SAFETY: our C code gives the two together.
    unsafe { write(sink, printer.text.as_ptr(), printer.text.len().min(most)) }
}

/// Has what a library prints follow what the program has printed so far.
#[unsafe(no_mangle)]
extern "C" fn erlcast_nif_before_printing() {
    stdio::push();
}

enum Part<'a> {
    Term(Term<'a>),
    /// What follows an element of a list.
    Tail(Term<'a>),
    Fixed(&'static str),
}

struct Printer<'a> {
    text: Vec<u8>,
    /// What is left to print, the last part first.
    pending: Vec<Part<'a>>,
}

impl<'a> Printer<'a> {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.text.extend_from_slice(text.as_ref());
    }

    fn part(&mut self, part: Part<'a>) {
        match part {
            Part::Term(term) => self.term(term),
            Part::Fixed(text) => self.put(text),
            Part::Tail(tail) if tail.is_nil() => self.put("]"),
            Part::Tail(tail) => self.pending.extend(match tail.as_cons() {
                Some((head, tail)) => [Part::Tail(tail), Part::Term(head), Part::Fixed(",")],
                None => [Part::Fixed("]"), Part::Term(tail), Part::Fixed("|")],
            }),
        }
    }

    fn term(&mut self, term: Term<'a>) {
        match term.view() {
            View::Small(_) | View::Big { .. } => {
                let value = term.as_integer().expect("it is an integer");
                integer::text::print(value, 10, |digits| self.put(digits));
            }
            View::Float(value) => {
                self.put(&*float_text::scientific(value, 6).expect("six digits are few"));
            }
            View::Atom(atom) => self.put(quoted(atom)),
            View::Fun(fun) => self.put(fun_text(fun)),
            View::Pid(_) | View::Port(_) | View::Reference(_) | View::Foreign(_) => {
                self.put(identifiers::text(term).unwrap_or_default());
            }
            View::Bits(bits) => self.bits(bits),
            View::Nil => self.put("[]"),
            View::Cons(head, tail) => match printable(term) {
                Some(bytes) => self.string(&bytes),
                None => {
                    self.put("[");
                    self.pending.extend([Part::Tail(tail), Part::Term(head)]);
                }
            },
            View::Tuple(elements) => self.braces(elements.iter().map(|&it| (None, it)), ""),
            View::Map => {
                self.put("#");
                let pairs = term.as_map().into_iter().flat_map(|map| map.iter());
                self.braces(pairs.map(|(key, value)| (Some(key), value)), "=>");
            }
            View::Record(..) => {
                let record = term.as_record().expect("it is a record");
                let [module, name] =
                    [record.module, record.name].map(|it| it.as_atom().map(quoted));
                self.put(format!("#{}:{}", module.unwrap_or_default(), name.unwrap_or_default()));
                let fields = record.fields.iter().zip(record.values);
                self.braces(fields.map(|(&name, &value)| (Some(name), value)), "=");
            }
        }
    }

    /// Prints values between braces, each after its key and `joint` if it has a key.
    fn braces(
        &mut self,
        items: impl Iterator<Item = (Option<Term<'a>>, Term<'a>)>,
        joint: &'static str,
    ) {
        self.put("{");
        let mut parts = Vec::new();
        for (key, value) in items {
            if !parts.is_empty() {
                parts.push(Part::Fixed(","));
            }
            if let Some(key) = key {
                parts.extend([Part::Term(key), Part::Fixed(joint)]);
            }
            parts.push(Part::Term(value));
        }
        parts.push(Part::Fixed("}"));
        self.pending.extend(parts.into_iter().rev());
    }

    fn string(&mut self, bytes: &[u8]) {
        self.put("\"");
        for &byte in bytes {
            match byte {
                b'\n' => self.put("\\n"),
                b'"' => self.put("\\\""),
                _ => self.put([byte]),
            }
        }
        self.put("\"");
    }

    fn bits(&mut self, bits: Bits<'_>) {
        let (whole, rest) = (bits.len() / 8, bits.len() % 8);
        let bytes = bits.slice(0, whole * 8).to_bytes();
        self.put("<<");
        if whole != 0 && rest == 0 && bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            self.string(&bytes);
        } else {
            let last = (rest != 0).then(|| format!("{}:{rest}", bits.read(whole * 8, rest)));
            let segments: Vec<_> = bytes.iter().map(u8::to_string).chain(last).collect();
            self.put(segments.join(","));
        }
        self.put(">>");
    }
}

/// The characters of a list that is shown as a string.
fn printable(list: Term<'_>) -> Option<Vec<u8>> {
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | 160.. | b'\n' | b'\t' | b'\r');
    let mut items = list.items();
    let bytes = items.by_ref().map(|item| item.as_int().filter(is_printable)).collect();
    items.end().ok().and(bytes)
}
