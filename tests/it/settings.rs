//! A status of 0 means that all was done as asked: every test ran, and no setting was passed over.
//! `crates/project` has a test for each setting.

use crate::project::Project;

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
