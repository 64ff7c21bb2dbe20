//! Other languages: a compiler that builds our IR, and hosts that call a library.

#[path = "../../examples/scheme/compile.rs"]
mod compile;
#[path = "../../examples/scheme/read.rs"]
mod read;

use erlcast::Build;
use expect_test::expect;

use crate::process::shared_cache;
use crate::project::Project;

#[test]
fn scheme_becomes_an_executable() {
    let forms = read::read(include_str!("../../examples/scheme/demo.scm")).unwrap();
    let build = compile::program(&forms).unwrap().into_iter().fold(Build::new(), Build::unit);
    let project = Project::new("");
    build.cache(shared_cache()).write(project.path("demo")).unwrap();
    let expect = expect![[r#"
        false
        15511210043330985984000000
        [11,12]
        [true,false]
    "#]];
    expect.assert_eq(&project.shell("ERLCAST_STACK_LIMIT=1000 ./demo").transcript());
}

#[test]
fn c_and_rust_call_a_library() {
    let project = Project::new("");
    project.write("stats.erl", include_str!("../../examples/embed/stats.erl"));
    project.write("host.c", include_str!("../../examples/embed/host.c"));
    project.write("host.rs", include_str!("../../examples/embed/host.rs"));
    project.output("build --lib -O0 stats.erl -o libstats.a");
    let expect = expect![[r#"
        [0.5,3,7]: mean 3.5, largest 7
        raised error:badarith
    "#]];
    expect.assert_eq(
        &project
            .shell("cc -Wall -Wextra -Werror host.c libstats.a -lm -o host && ./host")
            .transcript(),
    );
    let expect = expect![[r#"
        Some(Err("badarith"))
        Some(Ok(3.0))
    "#]];
    expect.assert_eq(
        &project.shell("rustc --edition 2024 -D warnings host.rs -L . && ./host").transcript(),
    );
}
