//! The reference interpreter against OTP. Folding shares its evaluator, so a mistake there would
//! pass every other property.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use erlcast_lower::lower_function;
use erlcast_sema::interface;
use erlcast_syntax::parse_text;
use proptest::strategy::{Strategy, ValueTree};

use super::properties::sources;
use super::runner;
use super::transcript::Transcript;

/// OTP's optimisations are off, since they may change which of two errors comes first.
const COMPILE_AND_RUN: &str = r#"
    Options = [binary, export_all, report_errors, no_copt, no_ssa_opt, no_bool_opt, no_bsm_opt],
    [begin
         {ok, Module, Code} = compile:file(File, Options),
         {module, Module} = code:load_binary(Module, File, Code)
     end || File <- filelib:wildcard("*.erl")],
    batch:main([]),
    halt().
"#;

#[test]
fn the_interpreter_agrees_with_otp() {
    let folder = tempfile::tempdir().unwrap();
    let path = |module: &str| folder.path().join(format!("{module}.erl"));
    let mut runner = runner(48);
    let mut modules = Vec::new();
    for number in 0..runner.config().cases {
        let forms = sources().new_tree(&mut runner).unwrap().current();
        let source = format!("-module(p{number}).\n{forms}");
        // OTP 29's JIT fuses a product with a sum on the same line, which can turn 0.0 into -0.0.
        fs::write(path(&format!("p{number}")), source.replace(" * ", "\n*\n")).unwrap();
        let module = parse_text(&source).module;
        let interface = interface(&module);
        let units = module.functions().map(|(function, _)| lower_function(&interface, function));
        modules.push(units.map(|lowered| lowered.unit).collect());
    }
    let transcript = Transcript::of(&modules);
    fs::write(path("batch"), transcript.driver()).unwrap();

    let erl =
        env::var_os("ERLCAST_OTP").map_or("erl".into(), |otp| PathBuf::from(otp).join("bin/erl"));
    let mut command = Command::new(erl);
    command.args(["+S1", "-noshell", "-eval", COMPILE_AND_RUN]).current_dir(&folder);
    let output = command.output().expect("this test needs OTP 29, in ERLCAST_OTP or on the PATH");
    let printed = String::from_utf8(output.stdout).unwrap();
    transcript.check(&printed, |module| fs::read_to_string(path(module)).unwrap());
}
