//! What `erlcast check` does beyond `erlc`.

use std::fs;

use expect_test::expect;

use crate::project::Project;

const CALLS: &str = r#"
    %%- a.erl
    -module(a).
    -compile(warnings_as_errors).
    -export([main/1]).
    main([]) -> io:put_chars(b:text());
    main(_) -> b:txet(), nowhere:f().
    %%- b.erl
    -module(b).
    -export([text/0, spare/0]).
    text() -> case spare(1) of one -> "hello\n"; two -> "never" end.
    spare() -> ok.
    spare(_) -> one.
"#;

#[test]
fn undefined_calls_are_warnings_that_stop_nothing() {
    let project = Project::new(CALLS);
    project.check(
        "check . -Werror --message-format short",
        expect![[r#"
        a.erl:5:12: warning: function `b:txet/0` does not exist
        a.erl:5:22: warning: module `nowhere` does not exist
    "#]],
    );
    project.check(
        "check a.erl --message-format short",
        expect![[r#"
        a.erl:5:22: warning: module `nowhere` does not exist
    "#]],
    );
    project.check("run . -O0 -Werror", expect!["hello\n"]);
}

#[test]
fn clean_file_is_checked_again_when_what_it_calls_changes() {
    let project = Project::new(CALLS);
    project.edit("a.erl", "b:txet(), nowhere:f()", "b:spare()");
    project.check("check .", expect![""]);
    project.edit("b.erl", ", spare/0]", "]).\n-compile({nowarn_unused_function, [spare/0]}");
    project.check(
        "check . --message-format short",
        expect![[r#"
        a.erl:5:12: warning: function `b:spare/0` is not exported
    "#]],
    );
}

#[test]
fn hints_are_shown_on_request() {
    let project = Project::new(CALLS);
    project.edit("a.erl", "b:txet(), nowhere:f()", "ok");
    project.check(
        "check . --hints -Werror --message-format short",
        expect![[r#"
        b.erl:2:18: hint: function `spare/0` is exported, but nothing uses it
        b.erl:3:46: hint: this clause can never match
    "#]],
    );
}

#[test]
fn fix_keeps_the_encoding_and_leaves_the_rest_to_the_user() {
    let project = Project::new("");
    let starts: [(&str, &[u8]); 2] =
        [("a", b"\xef\xbb\xbf% \xc3\xa9\r\n"), ("b", b"% coding: latin-1 \xe9\n")];
    let text = |name, start: &[u8], variable| {
        [
            start,
            format!("-module({name}). -export([f/1]).\r\nf({variable}) -> ok. g() -> ok.")
                .as_bytes(),
        ]
        .concat()
    };
    starts
        .iter()
        .for_each(|&(name, start)| project.write(&format!("{name}.erl"), text(name, start, "X")));
    project.check(
        "check a.erl b.erl --fix --message-format short",
        expect![[r#"
        fixed a.erl (1 fix)
        fixed b.erl (1 fix)
        a.erl:3:14: warning: function `g/0` is unused
        b.erl:3:14: warning: function `g/0` is unused
    "#]],
    );
    for (name, start) in starts {
        assert_eq!(
            fs::read(project.path(&format!("{name}.erl"))).unwrap(),
            text(name, start, "_X")
        );
    }
}
