//! The linkers, and executables that need no other file.

use expect_test::expect;

use crate::project::{HELLO, Project, skip};

/// The command that gives a program namespaces of its own, unless this machine forbids that.
pub(crate) fn unshare(project: &Project) -> Option<&'static str> {
    let works = |it: &&str| project.shell(&format!("{it} --net --mount true")).status == Some(0);
    let found = ["unshare", "unshare --map-root-user"].into_iter().find(works);
    if found.is_none() {
        skip("this machine forbids namespaces");
    }
    found
}

#[test]
fn disk_that_fills_up_under_the_linker_is_named() {
    let project = Project::new(HELLO);
    let Some(unshare) = unshare(&project) else { return };
    let cc = project.shell("command -v cc").transcript();
    let small = "mount -t tmpfs -o size=64k small ${0%/*}; exec \"$@\" -o ${0%/*}/program";
    let wrapper =
        format!("#!/bin/sh\nexec {unshare} --mount sh -ec '{small}' $0 {} \"$@\"", cc.trim());
    project.write("bin/cc", wrapper);
    let said = project.shell("chmod +x bin/cc; PATH=$PWD/bin:$PATH erlcast build hello.erl").stderr;
    let is_named =
        ["No space left", "Disk full", "disk is full"].iter().any(|it| said.contains(it));
    assert!(is_named, "{said}");
}

#[test]
fn gnu_ld_links_too() {
    let script = r#"
        mkdir bin && ln -s "$(command -v ld.bfd)" bin/ld.lld && PATH=$PWD/bin:$PATH
        export ERLCAST_RUNTIMES=none
        for flags in '' --static; do erlcast build hello.erl $flags; ./hello; done
        ! grep -q 'Linker: LLD' hello"#;
    assert_eq!(Project::new(HELLO).shell(script).transcript(), "hello []\nhello []\n");
}

#[test]
fn static_program_runs_in_an_empty_root() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            <<_:16/binary>> = crypto:strong_rand_bytes(16),
            Hosts = [inet:getaddr(Name, inet) || Name <- ["10.1.2.3", "localhost", "named"]],
            io:format("~w ~w~n", [Hosts, inet:getservbyname(special, tcp)]).
        %%- etc/hosts
        10.0.0.7 named
        %%- etc/services
        special 77/tcp
        %%- etc/nsswitch.conf
        hosts: mdns4_minimal [UNAVAIL=return] files
        services: db [UNAVAIL=return] files
        "#,
    );
    project.output("build --static -O0 m.erl");
    assert_eq!(project.shell("readelf -l m | grep -c INTERP").stdout, b"0\n");

    // In a network of its own, it can reach no name server.
    let Some(unshare) = unshare(&project) else { return };
    let run = format!("{unshare} --net --root=root /m");
    let script = format!("mkdir root; mv m root; {run}; mv etc root; {run}");
    expect![[r#"
        [{ok,{10,1,2,3}},{ok,{127,0,0,1}},{error,nxdomain}] {error,einval}
        [{ok,{10,1,2,3}},{ok,{127,0,0,1}},{ok,{10,0,0,7}}] {ok,77}
    "#]]
    .assert_eq(&project.shell(&script).transcript());
}

#[test]
fn output_that_differs_or_cannot_run_is_written_again() {
    let project = Project::new("%%- m.erl\n-module(m).\n-export([main/1]).\nmain(_) -> ok.");
    let script = "erlcast build m.erl && cp m same && touch -d 2001-01-01 m same
        erlcast build m.erl && test m -nt same && echo renewed
        chmod -x m && erlcast build m.erl && ./m && echo runs
        printf x | dd of=m bs=1 seek=200000 conv=notrunc status=none
        erlcast build m.erl && cmp m same && echo mended";
    assert_eq!(project.shell(script).transcript(), "renewed\nruns\nmended\n");
}
