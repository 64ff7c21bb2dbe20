//! Sparing a build the walk.
//!
//! The walk sees an input only by its [outward](crate::build::outward) side, which most edits leave
//! as it was. So its result is remembered under a hash of those, and of what else it reads.

use std::collections::{BTreeMap, BTreeSet};

use erlcast_db::queries::{self, ModuleId};
use erlcast_db::{Db, Key};
use erlcast_term::{Atom, Mfa};
use serde::{Deserialize, Serialize};

use super::Reach;
use crate::Error;
use crate::build::applications::Applications;
use crate::build::outward::Inputs;
use crate::build::summaries::Summaries;
use crate::build::{Context, Request};

/// A [`Reach`] without what only the database can hold.
#[derive(Serialize, Deserialize)]
struct Stored {
    functions: BTreeMap<Atom, usize>,
    exports: BTreeMap<Mfa, Mfa>,
    modules: Vec<Atom>,
    on_load: BTreeSet<Mfa>,
    overrides: BTreeMap<Mfa, Mfa>,
    /// Each with a hash of its properties.
    applications: Vec<(Atom, Key)>,
    nif_loader: Option<Atom>,
}

/// What the program of these `inputs` has.
pub(in crate::build) fn reach(
    context: Context,
    request: &Request,
    inputs: &Inputs,
    summaries: &mut Summaries,
) -> Result<Reach, Error> {
    let applications = Applications::new(context)?;
    let key = summaries.key(("reach", question(context, request, inputs, &applications)?));
    let recalled = summaries.recall(key).and_then(|it| restore(context.db, &applications, it));
    let mut reach = match recalled {
        Some(reach) => reach,
        None => {
            tracing::debug!("what the inputs lead to is not known: walking");
            let (reach, facts) = super::walk(context, request, inputs, summaries)?.finish();
            summaries.remember(key, facts.iter(), &store(&reach))?;
            reach
        }
    };
    reach.functions.extend(inputs.iter().map(|(name, input)| (name.clone(), input.functions)));
    Ok(reach)
}

/// A hash of all that the walk reads, but for what is in the libraries that it comes to.
fn question(
    context: Context,
    request: &Request,
    inputs: &Inputs,
    applications: &Applications,
) -> Result<Key, Error> {
    let Context { db, otp, .. } = context;
    let Request { main, launch, keep, keep_applications, library, runs_in_place, .. } = request;
    let asked = (main, launch.files.is_empty(), keep, keep_applications, library, runs_in_place);

    let project = db.project();
    let outward: Vec<_> = inputs.values().map(|input| input.key).collect();
    let own = (outward, project.inputs(db), context.user_modules()?, project.applications(db));

    let mut libraries = Vec::new();
    for name in queries::library_modules(db) {
        let Some(source) = queries::source(db, ModuleId::new(db, name)) else { continue };
        let named =
            (queries::remote_calls(db, source.file), queries::names_of_otp(db, source.file));
        libraries.push((source.file.path(db), named));
    }
    let installed = (
        Vec::from_iter(otp.applications()),
        Vec::from_iter(otp.modules()),
        Vec::from_iter(queries::shipped_modules().map(|name| (name, queries::overridden(name)))),
    );
    Ok(Key::of((asked, own, libraries, applications.files(), installed)))
}

fn store(reach: &Reach) -> Stored {
    let applications = reach.applications.iter();
    Stored {
        functions: reach.functions.clone(),
        exports: reach.exports.clone(),
        modules: reach.modules.keys().cloned().collect(),
        on_load: reach.on_load.clone(),
        overrides: reach.overrides.clone(),
        applications: applications.map(|(name, term)| (name.clone(), Key::of(term))).collect(),
        nif_loader: reach.nif_loader.clone(),
    }
}

/// Nothing, if an application has changed.
fn restore(db: &dyn Db, known: &Applications, stored: Stored) -> Option<Reach> {
    let Stored { functions, exports, modules, on_load, overrides, applications, nif_loader } =
        stored;
    let with_properties = |(name, then): (Atom, Key)| {
        let properties = known.properties(&name).ok()??;
        (Key::of(&properties) == then).then_some((name, properties))
    };
    let applications = applications.into_iter().map(with_properties).collect::<Option<_>>()?;
    let with_source = |name: Atom| {
        let source = queries::source(db, ModuleId::new(db, &name));
        (name, source)
    };
    let modules = modules.into_iter().map(with_source).collect();
    let loads_nifs = false;
    Some(Reach {
        functions,
        exports,
        modules,
        on_load,
        overrides,
        applications,
        nif_loader,
        loads_nifs,
    })
}
