//! What programs of an earlier release stored.

use expect_test::expect;

use crate::project::Project;

#[test]
fn files_of_version_0_1_open_whole() {
    let project = Project::new("");
    project.copy("tests/it/stored");
    let script = "cd tests/it/stored; erlcast build -O0 stored.erl 2>/dev/null; ./stored check";
    expect![[r#"
        plain_terms: 32, wrong: []
        other_terms: 7, wrong: []
        styles: 5, wrong: []
        encoded_again: 38, wrong: []
        hashes: 38, wrong: []
        dets: 38, wrong: []
        disk_log: 39, wrong: []
        ets: 39, wrong: []
    "#]]
    .assert_eq(&project.shell(script).transcript());
}
