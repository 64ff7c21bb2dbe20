//! A status of 0 means that all was done as asked: every test ran, and no setting was passed over.
//! `crates/project` has a test for each setting.

use expect_test::expect;

use crate::project::Project;

#[test]
fn scripts_arguments_for_erl_are_refused_and_its_name_hides_no_module() {
    let project = Project::new(
        r#"
        %%- lists.escript
        #!/usr/bin/env escript
        %%! +A1 -env LEVEL 3
        main(Words) -> io:format("~p", [lists:reverse(Words)]).
        "#,
    );
    project.check("build lists.escript", expect![[r#"
        error: lists.escript: `emu_args` has `-env`, which erlcast does not apply. Set that up in the program itself or in its environment, or go on with `--ignore emu_args`.
        status 1
    "#]]);
    let ended = project.shell("erlcast build lists.escript --ignore emu_args && ./lists a b");
    assert_eq!(ended.transcript(), r#"["b","a"]"#);
}

#[test]
fn build_tells_of_a_call_that_the_runtime_lacks() {
    let project = Project::new(
        "
        %%- m.erl
        -module(m).
        -export([main/1]).
        main([]) -> lists:reverse([], []);
        main(_) -> erl_ddll:loaded_drivers().
        ",
    );
    let warning = "m.erl:4:12: warning: erlcast's runtime lacks `erl_ddll:loaded_drivers/0`\n";
    for _cold_and_warm in 0..2 {
        assert_eq!(project.erlcast("build m.erl --message-format short").transcript(), warning);
    }
    assert_eq!(project.erlcast("build m.erl -W error").status, Some(1));
}
