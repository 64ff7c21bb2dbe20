//! Showing one stage of the compilation of the inputs.

use erlcast_codegen::{self as codegen, Options, Output};
use erlcast_db::queries::{self, FunctionId, Kind};
use erlcast_db::{Db, File};
use erlcast_framing::FrameForm;
use erlcast_term::Mfa;

use super::objects::{explain, frames};
use super::{Context, Request, sources};
use crate::Error;

/// A form that the inputs take on their way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The tokens before preprocessing, one to a line.
    Tokens,
    /// The forms after preprocessing and parse transforms, as source text.
    Forms,
    /// The final IR.
    Ir,
    /// The IR with its frames.
    Frames,
    /// LLVM's IR.
    Llvm,
    /// Assembly.
    Asm,
    /// An object file.
    Obj,
}

impl Stage {
    /// All of them, in the order in which they come about.
    pub const ALL: [Stage; 7] = {
        use Stage::*;
        [Tokens, Forms, Ir, Frames, Llvm, Asm, Obj]
    };

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Tokens => "tokens",
            Stage::Forms => "forms",
            Stage::Ir => "ir",
            Stage::Frames => "frames",
            Stage::Llvm => "llvm",
            Stage::Asm => "asm",
            Stage::Obj => "obj",
        }
    }
}

pub(super) fn emit(context: Context, stage: Stage, request: &Request) -> Result<Vec<u8>, Error> {
    let files = context.inputs()?;
    if stage != Stage::Tokens {
        context.check(request)?;
    }
    let options = &request.codegen;
    let code = |output| {
        let forms = each_form(context, options, |form| Ok(form.clone()))?;
        let units: Vec<_> = forms.iter().map(FrameForm::unit).collect();
        let name = units.first().map(|unit| unit.name.module.clone()).unwrap_or_default();
        let sources = options.debug.then(|| sources::of_units(context.db, &units));
        let (forms, sources) = (Vec::from_iter(&forms), sources.unwrap_or_default());
        codegen::set_llvm_flags();
        // A worker has the stack that LLVM needs.
        let code = context.workers.map(context.db, &[name], |_, name| {
            let code = codegen::compile_units(name, &forms, &sources, options, output);
            code.map_err(|error| explain(error, None))
        });
        code.map(|code| code.concat())
    };
    let texts = match stage {
        Stage::Tokens => {
            files.iter().map(|&file| tokens(context, file)).collect::<Result<_, _>>()?
        }
        Stage::Forms => context.workers.map(context.db, &files, |db, &file| {
            Ok(erlcast_syntax::print_module(queries::syntax(db, file)))
        })?,
        Stage::Ir => each_form(context, options, |form| Ok(form.unit().to_string()))?,
        Stage::Frames => each_form(context, options, |form| {
            form.check().map_err(codegen::Error::Internal)?;
            Ok(form.to_string())
        })?,
        Stage::Llvm => return code(Output::Llvm),
        Stage::Asm => return code(Output::Assembly),
        Stage::Obj => return code(Output::Object),
    };
    Ok(texts.join("\n").into_bytes())
}

fn each_form<R: Send>(
    context: Context,
    options: &Options,
    work: impl Fn(&FrameForm) -> Result<R, codegen::Error> + Sync,
) -> Result<Vec<R>, Error> {
    context.workers.map(context.db, &functions(context)?, |db, name| {
        let result = frames(db, FunctionId::new(db, name), options).and_then(&work);
        result.map_err(|error| explain(error, Some(name.clone())))
    })
}

/// The functions of the inputs.
fn functions(context: Context) -> Result<Vec<Mfa>, Error> {
    let db = context.db;
    let mut names: Vec<_> = db.project().units(db).keys().cloned().collect();
    for file in context.inputs()? {
        let (module, outline) = (queries::module_name(db, file), queries::outline(db, file));
        let functions = outline.exports.union(queries::private_functions(db, file));
        names.extend(functions.map(|(name, arity)| Mfa::new(module.clone(), name.clone(), *arity)));
    }
    Ok(names)
}

fn tokens(context: Context, file: File) -> Result<String, Error> {
    let db = context.db;
    if queries::kind(db, file) == Kind::Beam {
        return Err(Error::Input(format!("`{}` has no tokens", file.path(db).display())));
    }
    if let Err(diagnostic) = queries::text(db, file) {
        context.report(std::slice::from_ref(diagnostic))?;
    }
    let (mut line, mut column, mut listing) = (1, 1, String::new());
    for token in queries::tokens(db, file).tokens() {
        if !token.text.trim().is_empty() {
            listing += &format!("{line}:{column} {:?} {:?}\n", token.kind, token.text);
        }
        for c in token.text.chars() {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
    }
    Ok(listing)
}
