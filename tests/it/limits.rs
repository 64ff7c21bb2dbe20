//! Huge functions, and the limits that only a whole build shows. Those of the front end are tested
//! in its crates, and those that a program shares with OTP in `tests/cases/natives/limits.erl`.

use std::fs::File;

use expect_test::expect;

use crate::project::Project;

/// `count` copies of `text`, each with its number for `N`.
fn each(count: usize, text: &str, separator: &str) -> String {
    (0..count).map(|it| text.replace('N', &it.to_string())).collect::<Vec<_>>().join(separator)
}

fn module(forms: &str) -> Project {
    let project = Project::new("");
    project
        .write("m.erl", format!("-module(m). -compile([export_all, nowarn_export_all]).\n{forms}"));
    project
}

#[test]
fn huge_functions_run() {
    let project = module(&format!(
        "clauses({{Tag, X}}) -> case Tag of {} end.
         long_block(X) -> [{}].
         calls(F) -> {{{}}}.
         main(Args) ->
             Pairs = [{{N, length(Args)}} || N <- lists:seq(0, 1499)],
             Pairs = [clauses(Pair) || Pair <- Pairs],
             Pairs = long_block(length(Args)),
             Pairs = tuple_to_list(calls(fun(N) -> garbage_collect(), {{N, 0}} end)),
             io:format(\"done~n\").",
        each(1_500, "N when is_integer(X) -> {N, X * N}", ";\n"),
        each(1_500, "{N, X}", ", "),
        each(1_500, "F(N)", ", "),
    ));
    assert_eq!(project.output("run m.erl"), "done\n");
}

#[test]
fn a_function_has_a_limit_on_its_handlers() {
    let project = module(&format!("f(F) -> {}.", each(8_192, "try F() catch _:_ -> N end", ",\n")));
    project.check(
        "build -O0 --emit obj m.erl",
        expect![[r#"
        error: m:f/1 has 8192 handlers, and the limit is 8191
        status 1
    "#]],
    );
}

#[test]
fn a_file_that_is_too_large_is_not_read_whole() {
    let project = Project::new("");
    File::create(project.path("m.erl")).unwrap().set_len(1 << 40).unwrap();
    project.check(
        "check --message-format short m.erl",
        expect![[r#"
        m.erl:1:1: error: the file is larger than 256 MiB
        status 1
    "#]],
    );
}

#[test]
fn a_program_that_makes_too_many_atoms_goes_on() {
    let project = module(
        "fill(N) -> try binary_to_atom(integer_to_binary(N)) of _ -> fill(N + 1)
                    catch error:Reason -> {Reason, N > 1000000} end.
         main(_) -> io:format(\"~w~n\", [fill(0)]).",
    );
    assert_eq!(project.output("run m.erl"), "{system_limit,true}\n");
}

#[test]
fn late_diagnostics_take_one_line() {
    let project = module(&each(1_002, "fN(X) -> ok.", "\n"));
    let shown = project.erlcast("check m.erl").stderr;
    assert_eq!(shown.lines().filter(|line| line.starts_with("warning[")).count(), 1_000);
    assert_eq!(shown.lines().filter(|line| line.starts_with("m.erl:")).count(), 2);
}
