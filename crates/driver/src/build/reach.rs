//! Which functions are native. In an open program the others run as bytecode, and in a closed one
//! they do not exist.
//!
//! Following only calls by name misses every callback, and keeping each `M:F` whose two atoms
//! occur anywhere keeps two thirds of OTP. This rule lies between:
//!
//! 1. Calls and `fun M:F/A` are followed. An atom counts only where it is a value.
//! 2. An export of an *open* module is kept when any kept code has its name. A module is open
//!    when the user's code names it, when its own code does, when any code calls `module:F(...)`,
//!    or, outside erts, kernel and stdlib, when other code from outside those names it.
//! 3. `M:F` is also kept when one function has both atoms, as a child specification does.
//!
//! The [`hints`] correct it where OTP needs that. It cannot see a computed atom, which is what
//! [`Keep`] is for. Every rule only adds, so the result does not depend on the order of the work.

mod memo;
mod names;
mod open;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use erlcast_abi::kernel;
use erlcast_abi::natives::{INTERNAL, RECORDS_FUNCTION};
use erlcast_db::queries::{self, ENTRY, Edge, FunctionId, Local, ModuleId, Origin, Source};
use erlcast_db::{Db, Keep};
use erlcast_term::{Atom, Mfa, Term};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::memo::reach;
use self::names::Names;
use super::applications::{Applications, listed};
use super::hints::{self, Access};
use super::outward::Inputs;
use super::summaries::{Fact, Summaries, Uses};
use super::{Context, Request, library};
use crate::Error;

/// What the runtime calls: the first process, which calls [`ENTRY`], and the end of an undefined call.
const ROOTS: [&str; 2] = ["erlcast_boot:start/1", "erlcast_undefined:crash/3"];

/// The module that starts kernel.
const KERNEL: &str = "erlcast_kernel";

/// What `~p` runs. It is a third of the library in a program that only writes text.
const PRETTY_PRINTER: &str = "io_lib_pretty";

/// What a program has.
#[derive(Default)]
pub(super) struct Reach {
    /// How many units each module has, apart from the entry.
    pub(super) functions: BTreeMap<Atom, usize>,
    /// What a dynamic call can reach outside the inputs, and the unit that it then runs.
    pub(super) exports: BTreeMap<Mfa, Mfa>,
    /// The modules of which anything is kept.
    pub(super) modules: BTreeMap<Atom, Option<Source>>,
    /// The functions to run before `main`.
    pub(super) on_load: BTreeSet<Mfa>,
    /// The functions of carried modules that a unit takes the place of.
    pub(super) overrides: BTreeMap<Mfa, Mfa>,
    /// The properties of each application that exists.
    pub(super) applications: BTreeMap<Atom, Term>,
    /// The first of the modules whose native code calls `load_nif`.
    pub(super) nif_loader: Option<Atom>,
    /// Whether it has the NIF API.
    pub(super) loads_nifs: bool,
}

/// Each unit apart from the entry, with the one that first led to it, if any did.
pub(super) fn causes(
    context: Context,
    request: &Request,
    summaries: &mut Summaries,
) -> Result<BTreeMap<Mfa, Option<Mfa>>, Error> {
    Ok(walk(context, request, &Inputs::new(), summaries)?.found.into_iter().collect())
}

/// Follows the rules. It takes each of `inputs` as a whole, and any other function by itself.
fn walk<'a>(
    context: Context<'a>,
    request: &Request,
    inputs: &'a Inputs,
    summaries: &mut Summaries,
) -> Result<Walk<'a>, Error> {
    let mut walk = Walk {
        context,
        inputs,
        facts: FxHashSet::default(),
        consulted: RefCell::default(),
        applications: Applications::new(context)?,
        reach: Reach::default(),
        visiting: None,
        found: FxHashMap::default(),
        exported: FxHashMap::default(),
        pending: Vec::new(),
        kept: FxHashSet::default(),
        modules: FxHashMap::default(),
        anyone: Names::default(),
        user: Names::default(),
        user_starts_applications: false,
        is_closed: context.db.project().world(context.db).is_closed,
        is_guessing: true,
        started: FxHashSet::default(),
        awaiting: FxHashMap::default(),
        named: BTreeSet::new(),
    };
    walk.roots(request)?;
    for (function, uses) in inputs.values().flat_map(|outward| outward.uses.decode()) {
        walk.visit(&function, &uses)?;
    }
    while !walk.pending.is_empty() {
        walk.visit_pending(summaries)?;
        walk.add_named_applications()?;
        let mut optional = hints::chosen(|atom| walk.anyone.atoms.contains(atom));
        optional.extend(hints::requested(|atom| walk.user.atoms.contains(atom)));
        for module in optional {
            let named = walk.anyone.open(&module, walk.exports(&module));
            named.iter().for_each(|export| walk.guess(export));
        }
    }
    if !walk.is_closed {
        walk.is_guessing = false;
        walk.carry_release(request)?;
        walk.require(request);
        while !walk.pending.is_empty() {
            walk.visit_pending(summaries)?;
            walk.require(request);
        }
    }
    Ok(walk)
}

struct Walk<'a> {
    context: Context<'a>,
    inputs: &'a Inputs,
    /// What the summaries that it has read depend on.
    facts: FxHashSet<Fact>,
    /// The modules that it has looked at besides.
    consulted: RefCell<FxHashSet<Atom>>,
    applications: Applications<'a>,
    reach: Reach,
    visiting: Option<Mfa>,
    /// The functions and exports of the [`Reach`], which are put in order only at the end.
    found: FxHashMap<Mfa, Option<Mfa>>,
    exported: FxHashMap<Mfa, Mfa>,
    /// The units that are found and not yet visited.
    pending: Vec<Mfa>,
    kept: FxHashSet<Keep>,
    /// What each atom means as a module.
    modules: FxHashMap<Atom, Option<Module>>,
    anyone: Names,
    user: Names,
    user_starts_applications: bool,
    is_closed: bool,
    /// Whether the code that is visited is likely to run. If not, only its direct calls are followed.
    is_guessing: bool,
    /// The applications that are likely to be started.
    started: FxHashSet<Atom>,
    /// For each of the others, what is called in it by an [optional edge](Edge::Optional).
    awaiting: FxHashMap<Atom, Vec<Mfa>>,
    /// The modules that the user's code may call.
    named: BTreeSet<Atom>,
}

#[derive(Clone, Copy)]
struct Module {
    owner: Owner,
    access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The inputs and the code path.
    User,
    Shipped,
    /// erts, kernel and stdlib.
    Core,
    /// The rest of OTP.
    Application,
}

impl<'a> Walk<'a> {
    fn roots(&mut self, request: &Request) -> Result<(), Error> {
        for root in ROOTS {
            if !self.keep(&root.parse().expect("the name is well formed")) {
                return Err(Error::Internal {
                    function: None,
                    message: format!("`{root}` is missing"),
                });
            }
        }
        let main = request.library.then(|| library::MAIN.module.clone()).or(request.main.clone());
        for module in self.context.user_modules()?.into_iter().chain(main) {
            self.keep(&Keep { module, function: None });
        }
        for keep in &request.keep {
            if !self.keep(keep) {
                return Err(Error::Input(format!(
                    "cannot keep `{keep}`: no such code is exported"
                )));
            }
        }
        for name in &request.keep_applications {
            let properties = self.applications.properties(name)?.ok_or_else(|| {
                Error::Input(format!("cannot keep `{name}`: there is no such application"))
            })?;
            self.carry(name)?;
            if self.is_closed {
                for module in listed(&properties, "modules") {
                    self.keep(&Keep { module: module.clone(), function: None });
                }
            }
        }
        hints::CORE.iter().try_for_each(|&name| self.add_application(&name.into()))
    }

    fn visit_pending(&mut self, summaries: &mut Summaries) -> Result<(), Error> {
        let wave = std::mem::take(&mut self.pending);
        let uses = summaries.get::<Uses>(&wave)?;
        self.facts.extend(uses.iter().flat_map(|row| row.facts.iter().cloned()));
        wave.iter().zip(uses).try_for_each(|(function, uses)| self.visit(function, &uses))
    }

    fn visit(&mut self, function: &Mfa, uses: &Uses) -> Result<(), Error> {
        self.visiting = Some(function.clone());
        let home = queries::overridden(&function.module);
        for module in [&function.module].into_iter().chain(home) {
            self.add_module(module)?;
        }
        let owner = self.module(&function.module).map_or(Owner::User, |module| module.owner);
        let is_user = owner == Owner::User;

        uses.calls.iter().for_each(|callee| self.add_unit(callee));
        if is_user && uses.natives.contains(&Mfa::new(INTERNAL, "load_nif", 4)) {
            let earlier = self.reach.nif_loader.take();
            self.reach.nif_loader = earlier.into_iter().chain([function.module.clone()]).min();
        }
        if is_user && !hints::is_inert(function) {
            self.note_named(uses);
        }
        if !self.is_guessing {
            return Ok(());
        }
        let funs = self.follow_cells(&function.module, uses);
        let starts = |callee: &Mfa| {
            let module = queries::overridden(&callee.module).unwrap_or(&callee.module);
            module == "application" || module == "code"
        };
        self.user_starts_applications |= is_user && uses.calls.iter().chain(&uses.funs).any(starts);
        for callee in uses.calls.iter().chain(&uses.natives).chain(funs).chain([function]) {
            hints::implied(callee, is_user, self.is_closed).for_each(|keep| self.guess_all(keep));
        }
        let calls_print = |callee: &Mfa| callee.module == "io_lib" && callee.function == "print";
        if !self.is_closed
            && owner != Owner::Shipped
            && (uses.prints_terms || uses.calls.iter().any(calls_print))
        {
            self.guess_all(&Keep { module: PRETTY_PRINTER.into(), function: None });
        }
        if hints::is_inert(function) || (!self.is_closed && hints::is_unlikely(function)) {
            return Ok(());
        }

        for atom in &uses.atoms {
            let mut named = self.anyone.add(atom);
            if is_user {
                named.extend(self.user.add(atom));
            }
            if self.is_closed && kernel::is_service(atom) {
                self.keep(&Keep { module: KERNEL.into(), function: None });
            }
            let is_own = *atom == function.module || Some(atom) == home;
            let is_elsewhere = owner == Owner::Application
                && queries::is_optional(self.context.db, &function.module, atom);
            if !is_elsewhere {
                named.extend(self.follow(atom, owner, is_own, uses));
            }
            named.iter().for_each(|export| self.guess(export));
        }
        Ok(())
    }

    /// Keeps what a function of `caller` calls through cells, and gives those that it surely does.
    fn follow_cells<'u>(&mut self, caller: &Atom, uses: &'u Uses) -> Vec<&'u Mfa> {
        let Context { db, otp, .. } = self.context;
        let mut warm = Vec::new();
        for callee in &uses.funs {
            self.consult(&callee.module);
            match (queries::edge(db, caller, callee), otp.application_of(&callee.module)) {
                (Edge::Cold, _) => {}
                (Edge::Optional, Some(home)) if !self.started.contains(home) => {
                    self.awaiting.entry(home.clone()).or_default().push(callee.clone());
                }
                (Edge::Optional, _) => self.add_export(callee),
                (Edge::Direct | Edge::Warm, _) => {
                    self.add_export(callee);
                    warm.push(callee);
                }
            }
        }
        warm
    }

    /// The exports that are kept because a function with these `uses` has `atom` as a value.
    fn follow(&mut self, atom: &Atom, by: Owner, is_own: bool, uses: &Uses) -> Vec<Mfa> {
        let Some(Module { owner, access }) = self.module(atom) else { return Vec::new() };
        let opens = match access {
            Access::Hidden | Access::Rare => return Vec::new(),
            Access::Reserved if by == Owner::User => {
                return self.user.open(atom, self.exports(atom));
            }
            // The shipped modules name only what they mean to call.
            Access::Reserved if by == Owner::Shipped => false,
            Access::Reserved => return Vec::new(),
            // Such a call in an application is how it dispatches on names that it has parsed.
            Access::Ordinary if owner == Owner::Application && uses.targets.contains(atom) => {
                self.guess_all(&Keep { module: atom.clone(), function: None });
                return Vec::new();
            }
            Access::Callback => true,
            Access::Ordinary => {
                // Nearly every common word is the name of a function in `erlang`.
                let is_target = uses.targets.contains(atom) && atom != "erlang";
                is_own || is_target || by == Owner::User || (by == owner && owner != Owner::Core)
            }
        };
        let exports = self.exports(atom);
        if opens {
            return self.anyone.open(atom, exports);
        }
        let paired = exports.keys().filter(|(name, _)| uses.atoms.contains(name));
        paired.map(|(name, arity)| Mfa::new(atom.clone(), name.clone(), *arity)).collect()
    }

    fn module(&mut self, name: &Atom) -> Option<Module> {
        let (Context { db, otp, .. }, is_closed) = (self.context, self.is_closed);
        *self.modules.entry(name.clone()).or_insert_with(|| {
            let owner = match queries::source(db, ModuleId::new(db, name))?.origin {
                Origin::Input | Origin::Library => Owner::User,
                Origin::Shipped if otp.application_of(name).is_none() => Owner::Shipped,
                Origin::Shipped | Origin::Otp => match otp.application_of(name) {
                    Some(it) if hints::CORE.contains(&it.as_str()) => Owner::Core,
                    Some(it) if hints::ELIXIR_CORE.contains(&it.as_str()) => Owner::Core,
                    _ => Owner::Application,
                },
            };
            let access = if owner == Owner::User {
                Access::Ordinary
            } else {
                hints::access(name, is_closed)
            };
            Some(Module { owner, access })
        })
    }

    fn exports(&self, module: &Atom) -> &'a BTreeMap<Local, Mfa> {
        queries::exports(self.context.db, self.consult(module))
    }

    /// Notes that the result depends on what is in `module`.
    fn consult(&self, module: &Atom) -> ModuleId<'a> {
        self.consulted.borrow_mut().insert(module.clone());
        ModuleId::new(self.context.db, module)
    }

    /// Keeps some exports, and returns whether there are any.
    fn keep(&mut self, keep: &Keep) -> bool {
        let exports = self.exports(&keep.module);
        let is_meant = |function: &&Local| keep.function.as_ref().is_none_or(|it| it == *function);
        if self.kept.insert(keep.clone()) {
            for (name, arity) in exports.keys().filter(is_meant) {
                self.add_export(&Mfa::new(keep.module.clone(), name.clone(), *arity));
            }
        }
        exports.keys().any(|function| is_meant(&function))
    }

    /// Keeps an export that may be called, unless bytecode serves as well.
    fn guess(&mut self, name: &Mfa) {
        let (db, module) = (self.context.db, self.consult(&name.module));
        let is_rare = name.function == "module_info" && queries::has_bytecode(db, module);
        if !is_rare && !queries::stays_bytecode(db, module) {
            self.add_export(name);
        }
    }

    fn guess_all(&mut self, keep: &Keep) {
        if !queries::stays_bytecode(self.context.db, self.consult(&keep.module)) {
            self.keep(keep);
        }
    }

    fn add_export(&mut self, name: &Mfa) {
        if self.inputs.contains_key(&name.module) && name.function != RECORDS_FUNCTION {
            return;
        }
        let db = self.context.db;
        self.consult(&name.module);
        if !self.exported.contains_key(name)
            && let Some(unit) = queries::export(db, FunctionId::new(db, name))
        {
            self.exported.insert(name.clone(), unit.clone());
            self.add_unit(unit);
        }
    }

    fn add_unit(&mut self, name: &Mfa) {
        let is_known = self.found.contains_key(name) || self.inputs.contains_key(&name.module);
        if *name != ENTRY && !is_known {
            self.found.insert(name.clone(), self.visiting.clone());
            self.pending.push(name.clone());
        }
    }

    fn add_module(&mut self, name: &Atom) -> Result<(), Error> {
        if self.reach.modules.contains_key(name) {
            return Ok(());
        }
        let db = self.context.db;
        let source = queries::source(db, self.consult(name));
        self.reach.modules.insert(name.clone(), source);
        let Some(source) = source else { return Ok(()) };
        let outline = queries::outline(db, source.file);
        outline.keep.iter().for_each(|keep| _ = self.keep(keep));
        // All that OTP's own do is to load a library of natives.
        if let Some(function) = outline.on_load.clone().filter(|_| source.origin != Origin::Otp) {
            let function = Mfa::new(name.clone(), function, 0);
            self.add_unit(&function);
            self.reach.on_load.insert(function);
        }
        self.applications.of(name, source).map_or(Ok(()), |it| self.add_application(&it))
    }

    /// Adds the applications that the user's code names, if it might start them.
    fn add_named_applications(&mut self) -> Result<(), Error> {
        if !self.user_starts_applications {
            return Ok(());
        }
        let named = self.user.atoms.iter().filter(|atom| self.applications.exists(atom));
        let named: BTreeSet<_> = named.cloned().collect();
        named.iter().try_for_each(|name| self.add_application(name))
    }

    /// Adds an application and those that it depends on, and opens their callback modules.
    fn add_application(&mut self, name: &Atom) -> Result<(), Error> {
        self.carry(name)?;
        if !self.is_guessing || !self.started.insert(name.clone()) {
            return Ok(());
        }
        self.awaiting.remove(name).iter().flatten().for_each(|callee| self.add_export(callee));
        let Some(properties) = self.reach.applications.get(name).cloned() else { return Ok(()) };
        let callback = properties.property("mod").and_then(|it| it.as_tuple()?.first()?.as_atom());
        if let Some(module) = callback.filter(|_| !hints::CORE.contains(&name.as_str())) {
            let named = self.anyone.open(module, self.exports(module));
            // The controller that calls this is bytecode, so no native code need have its name.
            let start = Mfa::new(module.clone(), "start", 2);
            named.iter().chain([&start]).for_each(|export| self.guess(export));
        }
        if self.applications.given(name).is_some() {
            let settings = ["env", "mod"].iter().filter_map(|key| properties.property(key));
            let mut uses = Uses::default();
            settings.for_each(|term| uses.constant(term));
            self.add_settings(&uses);
        }
        let needed = listed(&properties, "applications");
        needed
            .chain(listed(&properties, "included_applications"))
            .try_for_each(|name| self.add_application(name))
    }

    /// Treats the names in an application's settings as the user's code.
    fn add_settings(&mut self, uses: &Uses) {
        self.note_named(uses);
        uses.funs.iter().for_each(|fun| self.guess(fun));
        for atom in &uses.atoms {
            let named = [
                self.anyone.add(atom),
                self.user.add(atom),
                self.follow(atom, Owner::User, false, uses),
            ];
            named.iter().flatten().for_each(|export| self.guess(export));
        }
    }

    /// What the program has outside the inputs, and all that this was derived from.
    fn finish(mut self) -> (Reach, FxHashSet<Fact>) {
        // A function that is there for a call by name may as well be there for a dynamic one.
        for module in self.reach.modules.keys().filter(|&name| !self.inputs.contains_key(name)) {
            for ((name, arity), unit) in self.exports(module) {
                if self.found.contains_key(unit) {
                    let name = Mfa::new(module.clone(), name.clone(), *arity);
                    self.exported.insert(name, unit.clone());
                }
            }
        }
        for unit in self.found.keys() {
            *self.reach.functions.entry(unit.module.clone()).or_default() += 1;
        }
        let consulted = self.consulted.take();
        let others = consulted.iter().filter(|&name| !self.inputs.contains_key(name));
        self.facts.extend(others.map(|name| Fact::of_module(self.context.db, name)));
        (Reach { exports: self.exported.into_iter().collect(), ..self.reach }, self.facts)
    }
}
