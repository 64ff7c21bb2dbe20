//! Bytecode beside native code: what a program carries, loads and replaces.

use std::process::Command;

use expect_test::expect;

use crate::process::finish;
use crate::project::Project;

/// A project whose `m:main/1` prints the value of `body`, or the reason that it raises.
fn program(body: &str) -> Project {
    Project::new(&format!(
        "%%- m.erl\n-module(m).\n-export([main/1, id/1]).\nid(X) -> X.\n\
         main(_) -> io:format(\"~0p~n\", [try {body} catch error:Reason -> Reason end])."
    ))
}

/// What the executable `m` prints, once it is built with `arguments`.
#[track_caller]
fn built(project: &Project, arguments: &str) -> String {
    project.output(&format!("build m.erl {arguments}"));
    finish(Command::new(project.path("m")).current_dir(project.folder()), b"").transcript()
}

const REPLACE_RATE: &str = r#"
    {ok, Beam} = file:read_file("new/rate.beam"),
    Before = rate:get(),
    Loaded = (list_to_atom("code")):(list_to_atom("load_binary"))(rate, "rate", Beam),
    {Before, Loaded, rate:get()}"#;

fn with_two_rates(body: &str) -> Project {
    let project = program(body);
    project.write("rate.erl", "-module(rate). -export([get/0]). get() -> old.");
    project.write("new/rate.erl", "-module(rate). -export([get/0]). get() -> new.");
    project.erlc("-o new new/rate.erl");
    project
}

#[test]
fn sealed_module_refuses_a_load_and_names_the_cure() {
    let project =
        with_two_rates(&format!("logger:set_primary_config(level, none), {REPLACE_RATE}"));
    expect![[r#"
        {old,{error,sealed},old}
        erlcast: `rate` cannot be replaced, since native code calls it directly. Build with `--replaceable own`, or `--replaceable all` for a module of kernel, stdlib or compiler
    "#]].assert_eq(&built(&project, "rate.erl -O0"));
    assert_eq!(built(&project, "rate.erl --replaceable own"), "{old,{module,rate},new}\n");
}

#[test]
fn what_is_replaceable_follows_from_the_calls() {
    let choice = |body: &str| {
        let stderr = program(body).erlcast("build m.erl -O0 --timings").stderr;
        stderr.lines().find(|line| line.starts_with("replaceable")).unwrap().to_owned() + "\n"
    };
    let bodies =
        ["ok", "code:load_file(a)", "code:unstick_mod(lists)", "erlang:trace_pattern(send, true)"];
    expect![[r#"
        replaceable: none, because nothing loads code
        replaceable: own, because `m` calls `code:load_file`
        replaceable: all, because `m` calls `code:unstick_mod`
        replaceable: all, because `m` calls `erlang:trace_pattern`
    "#]]
    .assert_eq(&bodies.map(choice).concat());
}

#[test]
fn application_that_is_not_carried_names_the_cure() {
    let project = program(r#"(list_to_atom("xmerl_lib")):(list_to_atom("export_text"))("<")"#);
    expect![[r#"
        undef
        erlcast: `xmerl_lib` is in OTP's application `xmerl`, which this program does not carry. Build with `--keep-app xmerl`.
    "#]].assert_eq(&built(&project, "-O0"));
    assert_eq!(built(&project, "-O0 --keep-app xmerl"), "\"&lt;\"\n");
    assert_eq!(project.output("run m.erl -O0"), "\"&lt;\"\n");
}

#[test]
fn built_program_loads_nothing_that_merely_lies_about() {
    let project = program(r#"(list_to_atom("stray")):f()"#);
    project.write("stray.erl", "-module(stray). -export([f/0]). f() -> loaded.");
    project.erlc("stray.erl");
    assert_eq!(built(&project, "-O0"), "undef\n");
}

#[test]
fn dependency_runs_whole_whatever_is_reached() {
    let project = Project::new(
        r#"
        %%- src/top.app.src
        {application, top, [{vsn, "1"}, {applications, [kernel, stdlib, below]}]}.
        %%- rebar.config
        {deps, [below]}.
        %%- src/top.erl
        -module(top).
        -export([main/1]).
        main(Names) ->
            io:format("~p~n", [[near:called() | [(list_to_atom(Name)):computed() || Name <- Names]]]).
        %%- _checkouts/below/src/below.app.src
        {application, below, [{vsn, "1"}]}.
        %%- _checkouts/below/src/near.erl
        -module(near).
        -export([called/0, computed/0]).
        called() -> called.
        computed() -> near.
        %%- _checkouts/below/src/far.erl
        -module(far).
        -export([computed/0]).
        -on_load(start/0).
        start() -> persistent_term:put(far, started).
        computed() -> persistent_term:get(far).
        %%- _checkouts/below/src/broken.erl
        -module(broken).
        f() -> Unbound.
    "#,
    );
    for level in ["-O0", "-O2"] {
        // rebar3 would compile the broken module too.
        project.output(&format!("build {level} --ignore rebar3 -o program"));
        let ended = finish(Command::new(project.path("program")).args(["near", "far"]), b"");
        assert_eq!(ended.transcript(), "[called,near,started]\n");
    }
}

#[test]
fn profile_names_what_to_keep() {
    let project = program(r#"(list_to_atom("ordsets")):(list_to_atom("size"))([a])"#);
    let interpreted = |arguments: &str| {
        project.output(&format!("build m.erl {arguments}"));
        finish(Command::new(project.path("m")).env("ERLCAST_PROFILE", "5"), b"").stderr
    };
    assert!(interpreted("").contains("--keep ordsets:size/1"), "{}", interpreted(""));
    assert!(!interpreted("--keep ordsets:size/1").contains("ordsets"));
}

#[test]
fn loads_and_purges_leave_memory_flat() {
    let project = with_two_rates(
        r#"{ok, Beam} = file:read_file("new/rate.beam"),
           Rounds = list_to_integer(os:getenv("ERLCAST_TEST_LOADS", "60000")),
           Turn = fun Turn(0) -> ok;
                      Turn(N) -> {module, rate} = erlang:load_module(rate, Beam),
                                 new = rate:get(),
                                 true = erlang:purge_module(rate),
                                 Turn(N - 1)
                  end,
           Resident = fun() -> {ok, Text} = file:read_file("/proc/self/statm"),
                               4096 * binary_to_integer(lists:nth(2, string:lexemes(Text, " ")))
                      end,
           Turn(20000),
           Before = Resident(),
           Turn(Rounds),
           max(Resident() - Before, 4000000)"#,
    );
    assert_eq!(built(&project, "rate.erl -O0"), "4000000\n");
}

/// Each module of OTP loads, and no damage to one brings the loader down.
#[test]
fn loader_takes_all_of_otp_and_survives_damage() {
    let project = Project::new("");
    project.write("damage.erl", include_str!("loading/damage.erl"));
    let rounds = std::env::var("PROPTEST_CASES").unwrap_or("20".into());
    let seed = std::env::var("PROPTEST_RNG_SEED").unwrap_or("1".into());
    assert_eq!(project.output(&format!("run damage.erl -O0 -- {rounds} {seed}")), "ok\n");
}

const STORES_FUNS: &str = r#"
    %%- m.erl
    -module(m).
    -export([main/1]).
    main(["store"]) ->
        Funs = [pick(N, 10) || N <- [1, 2]] ++ [maps:get(f, #{f => fun lists:sum/1})],
        ok = file:write_file("funs", term_to_binary(Funs));
    main([]) ->
        {ok, Bytes} = file:read_file("funs"),
        io:format("~p~n", [[try F([1, 2]) catch error:{badfun, _} -> badfun end
                            || F <- binary_to_term(Bytes)]]).
    pick(1, K) -> fun(L) -> {first, length(L) + K} end;
    pick(2, K) -> fun(L) -> {second, hd(L) + K} end.
"#;

#[test]
fn stored_fun_lasts_as_long_as_its_code() {
    let project = Project::new(STORES_FUNS);
    project.output("run m.erl -- store");
    assert_eq!(project.output("run m.erl"), "[{first,12},{second,11},3]\n");

    project.edit("m.erl", "pick(1, K)", "%% Only a comment.\npick(1, K)");
    assert_eq!(project.output("run m.erl"), "[{first,12},{second,11},3]\n");

    project.edit("m.erl", "pick(1, K)", "pick(0, K) -> fun(_) -> {zeroth, K} end;\npick(1, K)");
    assert_eq!(project.output("run m.erl"), "[badfun,badfun,3]\n");
}

#[test]
fn priv_is_read_only_in_a_built_program_and_the_disk_in_a_run() {
    let project = program(
        r#"Note = filename:join(code:priv_dir(carrier), "note"),
           {ok, Before} = file:read_file(Note),
           Written = file:write_file(Note, [Before, "+"]),
           Made = file:write_file(Note ++ ".new", "new"),
           {Written, file:read_file(Note), Made, file:delete(Note ++ ".new")}"#,
    );
    project.write("carrier/ebin/carrier.app", "{application, carrier, []}.");
    project.write("carrier/priv/note", "a");
    expect![[r#"
        {{error,erofs},{ok,<<"a">>},{error,erofs},{error,erofs}}
    "#]]
    .assert_eq(&built(&project, "-O0 -pa carrier/ebin"));
    let runs = [(); 2].map(|()| project.output("run m.erl -O0 -pa carrier/ebin"));
    expect![[r#"
        {ok,{ok,<<"a+">>},ok,ok}
        {ok,{ok,<<"a++">>},ok,ok}
    "#]]
    .assert_eq(&runs.concat());
}
