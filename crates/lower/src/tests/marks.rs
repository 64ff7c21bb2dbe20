//! What lowering records for a debugger.

use erlcast_ir::{parse, verify};
use erlcast_sema::{Dialect, Env, Interface, Marks, Record, Resolution, interface};
use erlcast_syntax::ast::NameArity;
use erlcast_term::Atom;
use expect_test::{Expect, expect};

use crate::lower_function;

struct Marking(Interface, Marks);

impl Env for Marking {
    fn module(&self) -> Atom {
        self.0.module()
    }

    fn resolve(&self, function: &NameArity) -> Resolution {
        self.0.resolve(function)
    }

    fn record(&self, name: &Atom) -> Option<Record> {
        self.0.record(name)
    }

    fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    fn marks(&self) -> Marks {
        self.1
    }
}

#[track_caller]
fn check(marks: Marks, function: &str, expect: Expect) {
    let module = erlcast_syntax::parse_text(&format!("-module(m).\n{function}")).module;
    let (function, _) = module.functions().next().unwrap();
    let unit = lower_function(&Marking(interface(&module), marks), function).unit;
    assert_eq!(verify(&unit), Ok(()));
    let text = unit.to_string();
    assert_eq!(parse(&text).unwrap().to_string(), text);
    expect.assert_eq(&text);
}

#[test]
fn fun_captures_only_what_it_uses() {
    check(
        Marks::Variables,
        "f(Used, Unused) -> fun(Own) -> {Own, Used} end.",
        expect![[r#"
        body0 m:f/2 {
          @0 = m:f/2 row 0
        b0(%0, %1):
          %2 = line['Used', 'Unused'](%0, %1) @0
          %3 = fun body1(%0)
          return %3
        }
        body1 m:'-f/2-fun-0-'/1 is_fun {
          @0 = m:'-f/2-fun-0-'/2 row 1 of m:f/2
        b0(%0, %1):
          %2 = captured[0](%1)
          %3 = line['Own', 'Used'](%0, %2) @0
          %4 = tuple(%0, %2)
          return %4
        }
    "#]],
    );
}

#[test]
fn mark_after_a_returned_call_gives_way() {
    check(
        Marks::Lines,
        "f(X) -> Y = f(X), Y.",
        expect![[r#"
        body0 m:f/1 {
          @0 = m:f/1 row 0
        b0(%0):
          %1 = line[]() @0
          tail_call m:f/1(%0)
        }
    "#]],
    );
}
