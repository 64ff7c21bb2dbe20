//! What OTP has deprecated or removed.

use erlcast_syntax::ast::{Expr, Module, NameArity};
use erlcast_term::{Atom, Term};
use rustc_hash::FxHashMap;

use super::Context;
use super::codes::Code;
use super::place::Place;
use super::report;

/// The kinds of thing that can be obsolete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// An exported function.
    Function,
    /// An exported type.
    Type,
    /// A behaviour's callback.
    Callback,
}

/// Why something should not be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obsolete {
    /// How bad it is.
    pub status: Status,
    /// What to do instead.
    pub advice: Option<String>,
    /// The release that removes it.
    pub release: Option<String>,
}

/// How obsolete something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It works, but may be removed.
    Deprecated,
    /// It is gone.
    Removed,
    /// It cannot be used safely.
    Unsafe,
    /// Only some of its uses are safe.
    PossiblyUnsafe,
}

/// The table behind [`Modules::obsolete`](super::Modules::obsolete).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deprecations {
    /// By module, in order: the first rule that fits counts.
    rules: FxHashMap<Atom, Vec<Rule>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    subject: Subject,
    name: Option<Atom>,
    arity: Option<i64>,
    verdict: Obsolete,
}

impl Deprecations {
    /// Reads the clauses of OTP's module `otp_internal`, where its own compiler looks.
    pub fn read(otp_internal: &Module) -> Deprecations {
        let mut rules = FxHashMap::<_, Vec<_>>::default();
        for (function, _) in otp_internal.functions() {
            let subject = match function.name.as_str() {
                "obsolete" => Subject::Function,
                "obsolete_type" => Subject::Type,
                "obsolete_callback" => Subject::Callback,
                _ => continue,
            };
            let nodes = &function.nodes;
            for clause in &function.clauses {
                if let ([module, name, arity], [result]) = (&*clause.patterns, &*clause.body)
                    && let (Some(module), Expr::Tuple(parts)) =
                        (nodes[*module].as_atom(), &nodes[*result])
                    && let Some(verdict) = verdict(parts.iter().map(|&part| nodes[part].literal()))
                {
                    let name = nodes[*name].as_atom().cloned();
                    let arity = nodes[*arity].literal().and_then(|arity| arity.as_int());
                    rules.entry(module.clone()).or_default().push(Rule {
                        subject,
                        name,
                        arity,
                        verdict,
                    });
                }
            }
        }
        Deprecations { rules }
    }

    /// What the table says about `name` of `module`.
    pub fn get(&self, subject: Subject, module: &Atom, name: &NameArity) -> Option<&Obsolete> {
        let fits = |rule: &&Rule| {
            rule.subject == subject
                && rule.arity.is_none_or(|arity| arity == i64::from(name.arity))
                && rule.name.as_ref().is_none_or(|it| *it == name.name)
        };
        self.rules.get(module)?.iter().find(fits).map(|rule| &rule.verdict)
    }
}

/// Reads `{Status, Advice}` or `{Status, Advice, Release}`.
fn verdict(mut parts: impl Iterator<Item = Option<Term>>) -> Option<Obsolete> {
    let (status, advice) = (parts.next()??, parts.next()?);
    let status = match status.as_atom()?.as_str() {
        "deprecated" => Status::Deprecated,
        "removed" => Status::Removed,
        "unsafe" if advice == Some(Term::atom("possibly")) => Status::PossiblyUnsafe,
        "unsafe" => Status::Unsafe,
        _ => return None,
    };
    let text = |part: Option<Term>| part.filter(|it| it.as_atom().is_none())?.to_text();
    Some(Obsolete { status, advice: text(advice), release: text(parts.next().flatten()) })
}

impl Context<'_> {
    /// Warns if what is named at `place` is obsolete.
    pub(super) fn check_obsolete(
        &mut self,
        subject: Subject,
        module: &Atom,
        name: &NameArity,
        place: impl Place,
    ) {
        let Some(obsolete) = self.modules.obsolete(subject, module, name) else { return };
        let (state, code, exemptions) = match obsolete.status {
            Status::Deprecated => {
                ("is deprecated", Code::DeprecatedFunction, "nowarn_deprecated_function")
            }
            Status::Removed => ("has been removed", Code::RemovedFunction, "nowarn_removed"),
            Status::Unsafe => ("is unsafe", Code::UnsafeFunction, "nowarn_unsafe_function"),
            Status::PossiblyUnsafe => {
                ("can be unsafe", Code::PossiblyUnsafeFunction, "nowarn_unsafe_function")
            }
        };
        let exempts = |entry: Term| self.module.options.lists(exemptions, || entry);
        let [m, f] = [module, &name.name].map(|name| Term::Atom(name.clone()));
        let (noun, code) = match (subject, obsolete.status) {
            (Subject::Type, Status::Removed) => ("type", Code::RemovedType),
            (Subject::Type, _) => ("type", Code::DeprecatedType),
            (Subject::Callback, Status::Removed) => ("callback", Code::RemovedCallback),
            (Subject::Callback, _) => ("callback", Code::DeprecatedCallback),
            _ if exempts(m.clone())
                || exempts(Term::tuple([m, f, Term::Int(name.arity.into())])) =>
            {
                return;
            }
            _ => ("function", code),
        };
        let title = format!("{noun} `{}:{}` {state}", report::atom(module), report::function(name));
        let mut note = self.report.add(code, place, title);
        if let Some(release) = &obsolete.release {
            let verb =
                if obsolete.status == Status::Removed { "gone since" } else { "to be removed in" };
            note = note.label(format_args!("{verb} {release}"));
        }
        if let Some(advice) = &obsolete.advice {
            note.hint(advice);
        }
    }
}
