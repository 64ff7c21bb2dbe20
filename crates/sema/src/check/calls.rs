//! Calls, and funs that name a function.

use erlcast_syntax::ast::{Expr, ExprId, NameArity};
use erlcast_term::Atom;

use super::body::{Body, MAX_ARITY, is_number_atom_or_list};
use super::builtins::common_functions;
use super::codes::Code;
use super::place::{Place, Spot};
use super::report;
use super::{Context, Subject, name_arity};

impl Context<'_> {
    /// Reports `function` unless the module has it. Its name alone is at `written`.
    pub(super) fn require_function(
        &mut self,
        function: &NameArity,
        at: impl Place,
        written: Option<ExprId>,
    ) {
        if !self.functions.defines(function) {
            let title = format!("function `{}` is undefined", report::function(function));
            let mut candidates = written.map_or_else(Vec::new, |_| common_functions());
            candidates.retain(|builtin| self.module.auto_imports(builtin));
            candidates.extend(self.functions.names());
            let known = candidates.iter().chain(self.module.imports.keys());
            self.report
                .add(Code::UndefinedFunction, at, title)
                .suggest_function(function, known, written);
        }
    }

    /// Whether a function of this module or an import would be mistaken for `erlang`'s.
    pub(super) fn clashes_with_bif(&self, function: &NameArity) -> bool {
        self.module.auto_imports(function)
            && !self.module.options.lists_function("nowarn_bif_clash", function)
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, id: ExprId, callee: ExprId, args: &[ExprId]) {
        let nodes = self.nodes;
        let (module, name) = match &nodes[callee] {
            Expr::Remote { module, function } => (Some(*module), *function),
            _ => (None, callee),
        };
        // A local function with so many is reported already, or is undefined.
        if args.len() > MAX_ARITY && nodes[callee].as_atom().is_none() {
            let title = format!("a call can have at most {MAX_ARITY} arguments");
            self.cx.report.add(Code::TooManyArguments, id, title);
        }
        let module_name = module.and_then(|module| nodes[module].as_atom());
        if let Some(name) = module_name {
            self.cx.check_module_name(name, id);
        }
        let function = nodes[name].as_atom().map(|name| name_arity(name, args.len()));
        let is_special = |wanted: &str| function.as_ref().is_some_and(|it| it.name == wanted);
        let may_be_bif = module.is_none() || module_name.is_some_and(|it| it == "erlang");
        match (args, &function) {
            (&[value, tag], _)
                if may_be_bif
                    && is_special("is_record")
                    && let Some(record) = nodes[tag].as_atom() =>
            {
                self.cx.find_record(record, tag, None);
                return self.expr(value);
            }
            (&[what, record], _) if module.is_none() && is_special("record_info") => {
                self.record_info(id, what, record)
            }
            _ if self.guard.is_some() => {}
            (_, Some(function)) if module.is_none() => {
                self.local_call(id, function, Some((callee, args)))
            }
            (_, Some(function)) if let Some(module) = module_name => {
                self.remote_call(id, module, function, args);
                self.check_exists(id, module, function);
            }
            _ if module.is_none() => {
                let is_tuple = matches!(&nodes[callee], Expr::Tuple(items) if items.len() != 2);
                if is_tuple || is_number_atom_or_list(&nodes[callee]) {
                    self.cx.report.add(
                        Code::InvalidCall,
                        id,
                        "what is called here can never be a function",
                    );
                }
            }
            _ => {}
        }
        self.operands_of(id, module.into_iter().chain([name]).chain(args.iter().copied()));
    }

    /// Checks a use of `function` without a module. A fun has no callee and arguments.
    fn local_call(&mut self, id: ExprId, function: &NameArity, call: Option<(ExprId, &[ExprId])>) {
        let declared = self.cx.module;
        if let Some(module) = declared.imports.get(function) {
            self.remote_call(id, module, function, call.map_or(&[], |call| call.1));
            self.check_exists(id, module, function);
        } else if !declared.auto_imports(function) {
            self.cx.require_function(function, id, call.map(|call| call.0));
        } else if !declared.redefined.contains(function) {
            return self.cx.check_obsolete(
                Subject::Function,
                &Atom::new_static("erlang"),
                function,
                id,
            );
        } else if self.cx.clashes_with_bif(function) {
            self.cx
                .report
                .add(
                    Code::BifClash,
                    id,
                    format!("this uses the module's own `{function}`, and not `erlang:{function}`"),
                )
                .also(Spot::Function(function.clone()), "defined here")
                .hint(format_args!(
                    "if that is intended, add `-compile({{no_auto_import, [{function}]}}).`"
                ));
        }
        self.cx.usage.functions.push(function.clone());
    }

    fn remote_call(&mut self, id: ExprId, module: &Atom, function: &NameArity, args: &[ExprId]) {
        self.cx.check_obsolete(Subject::Function, module, function, id);
        match (module.as_str(), function.name.as_str(), args) {
            ("io" | "io_lib", "format" | "fwrite", _) => self.check_format(id, args),
            ("erlang", "load_nif", [_, _]) => {
                self.cx.usage.loads_nif = true;
                if self.cx.module.options.inlines {
                    let title = "with inlining on, a call of a NIF may run its Erlang stub";
                    self.cx.report.add(Code::NifInline, id, title);
                }
            }
            ("qlc", "q", [query] | [query, _])
                if matches!(self.nodes[*query], Expr::ListComprehension { .. })
                    && !self.cx.module.includes_qlc =>
            {
                self.cx
                    .report
                    .add(Code::MissingQlcHeader, id, "`qlc:q` needs its parse transform")
                    .hint("add `-include_lib(\"stdlib/include/qlc.hrl\").`");
            }
            _ => {}
        }
    }

    /// Warns if `module:function` would raise `undef`.
    fn check_exists(&mut self, id: ExprId, module: &Atom, function: &NameArity) {
        let cx = &mut *self.cx;
        let shown = || format!("{}:{}", report::atom(module), report::function(function));
        if *module == cx.module.name {
            let is_generated =
                function.name == "behaviour_info" && function.arity == 1 && cx.module.has_callbacks;
            if !(cx.functions.exports(function)
                || is_generated
                || cx.module.options.has("export_all"))
            {
                cx.report
                    .add(
                        Code::UnexportedFunction,
                        id,
                        format!("function `{}` is not exported", shown()),
                    )
                    .hint("a call that names the module can only reach exports");
            }
        } else if cx.report.wants(Code::UndefinedRemoteFunction)
            && !cx.modules.exports(module, function)
        {
            cx.report.add(
                Code::UndefinedRemoteFunction,
                id,
                format!("function `{}` does not exist", shown()),
            );
        }
    }

    pub(super) fn local_fun(&mut self, id: ExprId, function: &NameArity) {
        if function.name == "record_info" && function.arity == 2 {
            self.cx.report.add(
                Code::BadRecordInfo,
                id,
                "`record_info/2` is no function, and cannot be a fun",
            );
        } else if let Some(module) = self.cx.module.imports.get(function) {
            let (module, shown) = (report::atom(module), report::function(function));
            self.cx.usage.functions.push(function.clone());
            self.cx
                .report
                .add(
                    Code::ImportedFun,
                    id,
                    format!("a fun cannot name the imported function `{shown}`"),
                )
                .hint(format_args!("write `fun {module}:{shown}`"))
                .fix(id, format_args!("fun {module}:{shown}"));
        } else {
            self.local_call(id, function, None);
        }
    }

    pub(super) fn external_fun(&mut self, id: ExprId, parts: [ExprId; 3]) {
        let nodes = self.nodes;
        let [module, name, arity] = parts.map(|part| &nodes[part]);
        let arity = arity.literal().and_then(|arity| u32::try_from(arity.as_int()?).ok());
        if let (Some(module), Some(name), Some(arity)) = (module.as_atom(), name.as_atom(), arity) {
            self.check_exists(id, module, &name_arity(name, arity as usize));
        }
        self.side_by_side(parts);
    }
}
