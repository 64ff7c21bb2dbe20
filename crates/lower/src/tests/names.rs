//! A call without a module reaches what the plain rule says: the module's own function, else the
//! imported one, else that of `erlang`. If there is none, the checks say so.

use erlcast_abi::Word;
use erlcast_ir::interpret::Interpreter;
use erlcast_sema::check::{NoModules, check};
use erlcast_syntax::parse_text;
use erlcast_term::{Mfa, Term};
use proptest::prelude::*;
use proptest::sample::select;

use super::{config, lower};

/// Functions of one argument, each with what that of `erlang` gives for `[7]`.
const FUNCTIONS: [(&str, Option<&str>); 4] =
    [("length", Some("1")), ("hd", Some("7")), ("is_list", Some("true")), ("helper", None)];

/// Ways to use a function, which lowering treats apart. Each gives the result of `NAME(X)`.
const USES: &[&str] = &[
    "NAME(X)",
    "case NAME(X) of true -> true; Other -> Other end",
    "(fun() -> NAME(X) end)()",
    "begin [Y] = [NAME(X) || NAME(X) =/= none], Y end",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Declared {
    Nowhere,
    Here,
    Imported,
    /// Here, but with two arguments.
    WithOtherArity,
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn calls_reach_what_the_plain_rule_says(
        declared in prop::array::uniform4(select(&[
            Declared::Nowhere, Declared::Here, Declared::Imported, Declared::WithOtherArity,
        ][..])),
        called in 0..FUNCTIONS.len(),
        usage in select(USES),
    ) {
        let (mut attributes, mut functions) = (String::new(), String::new());
        for ((name, _), declared) in FUNCTIONS.into_iter().zip(declared) {
            if matches!(declared, Declared::Here | Declared::Imported) {
                attributes += &format!("-compile({{no_auto_import, [{name}/1]}}).\n");
            }
            match declared {
                Declared::Nowhere => {}
                Declared::Here => functions += &format!("{name}(_) -> own.\n"),
                Declared::Imported => attributes += &format!("-import(other, [{name}/1]).\n"),
                Declared::WithOtherArity => functions += &format!("{name}(_, _) -> own.\n"),
            }
        }
        let (name, built_in) = FUNCTIONS[called];
        let forms = format!("{attributes}{functions}main(X) -> {}.", usage.replace("NAME", name));
        let expected = match declared[called] {
            Declared::Here => Some("own"),
            Declared::Imported => Some("imported"),
            Declared::Nowhere | Declared::WithOtherArity => built_in,
        };

        let found = check(&parse_text(&format!("-module(m).\n{forms}")).module, &[], &NoModules);
        prop_assert_eq!(found.iter().any(|found| found.is_error()), expected.is_none(), "{}", forms);
        let mut units = lower(&forms);
        let imported = format!("body0 other:{name}/1 {{ b0(%0): return imported }}");
        units.push(erlcast_ir::parse(&imported).unwrap());
        let mut interpreter = Interpreter::new(&units, Word::Bits64, 1_000);
        let result = interpreter.call(&Mfa::new("m", "main", 1), vec![Term::list([Term::Int(7)])]);
        let result = result.ok().map(|term| term.to_string());
        prop_assert_eq!(result.as_deref(), expected, "{}", forms);
    }
}
