//! Takes every function of the installed OTP through the passes, one by one and with every
//! checker on: `otp_units [--llvm] [APPLICATION...]`.

use std::error::Error;
use std::process::ExitCode;

use erlcast_codegen::{Options, Output, Target, compile_unit};
use erlcast_framing::frame_form;
use erlcast_ir::{resolve, verify};
use erlcast_lower::lower_function;
use erlcast_opt::{Passes, optimise, simplify};
use erlcast_project::Otp;
use erlcast_sema::{Interface, interface};
use erlcast_syntax::ast::Function;
use erlcast_syntax::{FileId, beam};
use rayon::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Outcome<ExitCode> {
    let (flags, applications): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument == "--llvm");
    let otp = Otp::find()?;
    if let Some(unknown) = applications.iter().find(|it| otp.application_folder(it).is_none()) {
        return Err(format!("OTP has no application `{unknown}`").into());
    }
    let is_wanted =
        |name: &str| applications.is_empty() || applications.iter().any(|it| it == name);
    let modules = otp.modules().filter(|(_, application)| is_wanted(application));
    let paths: Vec<_> = modules.filter_map(|(module, _)| otp.beam(module)).collect();
    rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global()?;

    let check_module = |path| -> Outcome<Vec<bool>> {
        let module = beam::read_module(FileId(0), &std::fs::read(path)?)?;
        let interface = interface(&module);
        let passes = |(function, _): (&std::sync::Arc<Function>, _)| {
            let outcome =
                std::panic::catch_unwind(|| check(&interface, function, !flags.is_empty()));
            let Err(why) = outcome.unwrap_or_else(|_| Err("a panic".into())) else { return true };
            eprintln!("{}:{}/{}: {why}", interface.name, function.name, function.arity);
            false
        };
        Ok(module.functions().map(passes).collect())
    };
    let results = paths.par_iter().map(check_module).collect::<Outcome<Vec<_>>>()?.concat();
    let failed = results.iter().filter(|passed| !**passed).count();
    let stage = if flags.is_empty() { "frames" } else { "LLVM" };
    println!(
        "{} modules, {} functions through {stage}: {failed} failed",
        paths.len(),
        results.len()
    );
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(interface: &Interface, function: &Function, through_llvm: bool) -> Outcome {
    let target = Target::host().unwrap_or(Target::X86_64Linux);
    let passes = Passes::all(target.word()).verified();
    let every_function_exists = |unit| resolve(unit, |name, _| Some(name.clone()));
    let unit = lower_function(interface, function).unit;
    verify(&unit)?;
    let unit = simplify(every_function_exists(unit), &passes);
    let unit = every_function_exists(optimise(unit, &passes, &()));
    let form = frame_form(unit, target.word());
    form.check()?;
    if through_llvm {
        erlcast_codegen::set_llvm_flags();
        compile_unit(&form, &Options::new(target), Output::Object)?;
    }
    Ok(())
}
