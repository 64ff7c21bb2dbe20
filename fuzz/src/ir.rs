//! IR text: parsing and verifying, and then printing and optimising what verifies.

#![no_main]

mod seeds;

use erlcast_abi::Word;
use erlcast_ir::{Unit, parse, verify};
use erlcast_lower::lower_function;
use erlcast_opt::{Passes, optimise, simplify};
use erlcast_sema::interface;

libfuzzer_sys::fuzz_target!(init: seeds::plant(units), |bytes: &[u8]| {
    if let Ok(unit) = parse(&String::from_utf8_lossy(bytes))
        && verify(&unit).is_ok()
    {
        check_text(&unit);
        check_text(&optimised(unit));
    }
});

/// Optimised units have operations that lowering never emits.
fn units() -> Vec<String> {
    let mut texts = Vec::new();
    for text in seeds::modules() {
        let module = erlcast_syntax::parse_text(&text).module;
        let env = interface(&module);
        for (function, _) in module.functions() {
            let unit = lower_function(&env, function).unit;
            texts.extend([unit.to_string(), optimised(unit).to_string()]);
        }
    }
    texts.retain(|text| text.len() < 1_000);
    texts
}

fn optimised(unit: Unit) -> Unit {
    let passes = Passes::all(Word::Bits64).verified();
    optimise(simplify(unit, &passes), &passes, &())
}

fn check_text(unit: &Unit) {
    let text = unit.to_string();
    match parse(&text) {
        Ok(again) => assert_eq!(verify(&again), Ok(()), "{text}"),
        Err(error) => panic!("{error}\n{text}"),
    }
}
