//! The facade.

use std::process::Command;

use erlcast::Build;
use erlcast::ir::{BodyBuilder, Callee, Unit, UnitBuilder};
use erlcast::term::{Mfa, Term};

use crate::process::{finish, shared_cache};
use crate::project::Project;

#[test]
fn hand_built_unit_becomes_an_executable() {
    let name = Mfa::new("by_hand", "main", 1);
    let mut body = BodyBuilder::function(name.clone());
    let arguments = [body.constant(Term::string("~s and ~s")), body.arguments()[0]];
    body.tail_call(Callee::Remote(Mfa::new("io", "format", 2)), &arguments);
    let mut unit = UnitBuilder::new(name);
    unit.define(Unit::MAIN, body.finish());

    let project = Project::new("");
    Build::new().cache(shared_cache()).unit(unit.finish()).write(project.path("out")).unwrap();
    let mut command = Command::new(project.path("out"));
    command.args(["this", "that"]);
    assert_eq!(finish(&mut command, b"").transcript(), "this and that");
}

#[test]
fn failure_carries_the_diagnostics() {
    let project = Project::new("%%- m.erl\n-module(m).\nf( -> ok.");
    let build = Build::new().cache(shared_cache()).input(project.path("m.erl"));
    let shown = build.write(project.path("out")).unwrap_err().to_string();
    assert!(shown.contains("2 | f( -> ok.") && shown.ends_with("stopped by 1 error"), "{shown}");
}
