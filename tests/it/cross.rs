//! Executables for other machines, and for an old glibc.

use erlcast::driver::Runtime;
use erlcast::target::{OLDEST_GLIBC, Processor, Target};
use expect_test::expect;

use crate::linking::unshare;
use crate::project::{HELLO, Project, checkout, skip};
use crate::rebar3;

/// Whether programs for `target` can be built and run here.
fn can_run(target: Target) -> bool {
    let loads = std::path::Path::new(target.processor().facts().loader).exists();
    if Target::host() != Some(Target::X86_64Linux) || !loads {
        skip(&format!("this machine does not run programs for {target}"));
        return false;
    }
    let is_installed = Runtime::find(target).is_ok();
    if !is_installed {
        skip(&format!("it needs `cargo xtask runtime {target}`"));
    }
    is_installed
}

/// The start of a shared library for `processor`.
pub(crate) fn library_for(processor: Processor) -> Vec<u8> {
    let machine = processor.facts().elf_machine.to_le_bytes();
    [&b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0"[..], &machine].concat()
}

#[test]
fn missing_or_stale_runtime_gets_the_command_that_builds_it() {
    let project = Project::new(HELLO);
    let manifest = "sources 0\ncontents 0\nstart\nlibraries\n";
    project.write("old/aarch64-unknown-linux-musl/manifest", manifest);
    let script = r#"
        for target in armv7-linux-gnueabihf arm64-linux-musl 'armv7-linux-gnueabihf --static'; do
            ERLCAST_RUNTIMES=old erlcast build hello.erl --target $target 2>&1 | sed "s|$PWD/||"
        done"#;
    expect![[r#"
        error: the runtime for armv7-unknown-linux-gnueabihf is not installed.
        Run `cargo xtask runtime armv7-unknown-linux-gnueabihf` in the sources of this erlcast.
        error: the runtime in `old/aarch64-unknown-linux-musl` is for another build of erlcast.
        Run `cargo xtask runtime aarch64-unknown-linux-musl` in the sources of this erlcast.
        error: cannot link statically for armv7-unknown-linux-gnueabihf. Build without `--static`.
    "#]]
    .assert_eq(&project.shell(script).transcript());
}

#[test]
fn file_in_priv_for_another_processor_is_refused() {
    let project = Project::new(
        r#"
        %%- src/m.app.src
        {application, m, [{vsn, "1"}]}.
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        main(_) -> ok.
        "#,
    );
    let host = Target::host().unwrap().processor();
    project.write("priv/arm/m.so", library_for(Processor::Armv7));
    let said = project.erlcast("build -O0").transcript();
    let expected = format!("`priv/arm/m.so` was built for armv7, and the program is for {host}.");
    assert!(said.contains(&expected) && said.ends_with("status 1\n"), "{said}");

    project.output("build -O0 --ignore priv");
    project.write("priv/own/m.so", library_for(host));
    project.output("build -O0");
}

#[test]
fn platform_define_follows_the_target() {
    let project = Project::new(
        r#"
        %%- rebar.config
        {erl_opts, [{platform_define, "^29.*-armv7-.*-32$", 'CHOSEN', small_arm},
                    {platform_define, "-aarch64-apple-darwin", 'CHOSEN', for_apple},
                    {platform_define, "-linux-.*-64$", 'CHOSEN', wide_word}]}.
        %%- src/m.app.src
        {application, m, [{vsn, "1"}]}.
        %%- src/m.erl
        -module(m).
        -export([f/0]).
        f() -> ?CHOSEN.
        "#,
    );
    let built = |target| project.output(&format!("build --emit llvm --target {target}"));
    assert!(built("armv7-linux-gnueabihf").contains("small_arm"));
    assert!(built("aarch64-linux-gnu").contains("wide_word"));
    assert!(built("arm64-apple-macosx14.0").contains("for_apple"));
}

#[test]
fn programs_need_only_the_oldest_glibc() {
    let project = Project::new(HELLO);
    project
        .write("secret.erl", "-module(secret). -export([main/1]). main(A) -> crypto:hash(md5, A).");
    // Under `own`, a program has all that NIFs may call.
    let script = "erlcast build -O0 hello.erl; erlcast build -O0 --replaceable own secret.erl
        readelf --wide --dyn-syms hello secret | grep ' GLOBAL .* UND '";
    let needed = project.shell(script).transcript();
    assert!(needed.contains("pthread_create@") && needed.contains("dlopen@"), "{needed}");
    for line in needed.lines() {
        let version = line.split_once("@GLIBC_").and_then(|(_, rest)| rest.split(' ').next());
        let numbers = version.expect(line).split('.').map(|part| part.parse::<u32>().unwrap());
        assert!(numbers.le(OLDEST_GLIBC), "{line}");
    }
}

#[test]
fn program_for_32_bits_agrees_on_what_is_stored() {
    if !can_run(Target::I686Linux) {
        return;
    }
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(["machine"]) ->
            io:format("~s ~w ~w~n", [erlang:system_info(system_architecture), erlang:system_info(wordsize), os:type()]);
        main([]) ->
            Integers = [Sign * (1 bsl Bits) + Step || Sign <- [1, -1], Bits <- lists:seq(26, 66), Step <- [-1, 0, 1]],
            Terms = [Integers, maps:from_keys(Integers, 1.5), <<1:77>>, {atom, "text"} | Integers],
            [io:format("~w ~w~n", [erlang:phash2(T, 1 bsl 32), term_to_binary(T, [deterministic])]) || T <- Terms],
            Long = binary:copy(<<"sixteen of bytes">>, 5 bsl 20),
            io:format("~w ~w~n", [bit_size(Long), byte_size(string:trim(Long, leading, "six"))]),
            {ok, File} = file:open("large", [read, write, raw, binary]),
            ok = file:allocate(File, 5 bsl 30, 1),
            ok = file:pwrite(File, 5 bsl 30, <<"end">>),
            io:format("~w ~w~n", [file:pread(File, 5 bsl 30, 9), filelib:file_size("large")]).
        "#,
    );
    let script = "erlcast build -O0 m.erl; ./m > wide; rm large
        erlcast build -O0 m.erl --target i686-linux-gnu; ./m | cmp - wide; ./m machine";
    assert_eq!(project.shell(script).transcript(), "i686-unknown-linux-gnu 4 {unix,linux}\n");
}

#[test]
fn static_https_client_and_server_run_in_an_empty_root() {
    let project = Project::new("");
    if !can_run(Target::X86_64LinuxMusl) {
        return;
    }
    let Some(unshare) = unshare(&project) else { return };
    let case = checkout().join("tests/cases/tls/https_loopback");
    let read = |extension| std::fs::read_to_string(case.with_extension(extension)).unwrap();
    project.write("https_loopback.erl", read("erl"));
    project.write("bin/cc", "#!/bin/sh\nexit 1\n");
    if project.shell("command -v ip").status != Some(0) {
        return skip("it needs the command `ip`");
    }
    // In a network of its own, it can reach no name server.
    let script = format!(
        "chmod +x bin/cc; mkdir root
        PATH=$PWD/bin:$PATH erlcast build -O0 --static https_loopback.erl -o root/program
        {unshare} --net sh -ec 'ip link set lo up; exec unshare --root=root /program'"
    );
    assert_eq!(project.shell(&script).transcript(), read("out"));
}

#[test]
fn dependencies_of_rebar3_have_the_macros_of_the_target() {
    if erlcast::project::system::programs("rebar3").next().is_none() {
        return skip("rebar3 is not on the PATH");
    }
    if !can_run(Target::I686Linux) {
        return;
    }
    let project = Project::new(
        r#"
        %%- rebar.config
        {deps, [d]}.
        {pre_hooks, [{compile, "true"}]}.
        {erl_opts, [{platform_define, "-32$", 'WORD', 4}, {platform_define, "-64$", 'WORD', 8}]}.
        %%- src/m.app.src
        {application, m, [{vsn, "1"}, {applications, [d]}]}.
        %%- src/m.erl
        -module(m).
        -export([main/1]).
        main(_) -> io:format("~w ~w~n", [?WORD, d:word()]).
        %%- _checkouts/d/rebar.config
        {erl_opts, [{platform_define, "-32$", 'WORD', 4}, {platform_define, "-64$", 'WORD', 8}]}.
        %%- _checkouts/d/src/d.app.src
        {application, d, [{vsn, "1"}]}.
        %%- _checkouts/d/src/d.erl
        -module(d).
        -export([word/0]).
        word() -> ?WORD.
        "#,
    );
    for (flags, expected) in [("--target i686-linux-gnu", "4 4\n"), ("", "8 8\n")] {
        rebar3::outcome(&mut rebar3::command(&project, &format!("build -O0 {flags}")));
        assert_eq!(project.shell("./m").transcript(), expected);
    }
}
