//! The linkers, and executables that need no other file.

use expect_test::expect;

use crate::project::{HELLO, Project};

#[test]
fn gnu_ld_links_too() {
    let script = r#"
        mkdir bin && ln -s "$(command -v ld.bfd)" bin/ld.lld && PATH=$PWD/bin:$PATH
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
    let apart = "unshare --net $([ $(id -u) = 0 ] || echo --map-root-user)";
    if project.shell(&format!("{apart} true")).status != Some(0) {
        return eprintln!("the program was not run, since this machine allows no namespaces");
    }
    let run = format!("{apart} --root=root /m");
    let script = format!("mkdir root; mv m root; {run}; mv etc root; {run}");
    expect![[r#"
        [{ok,{10,1,2,3}},{ok,{127,0,0,1}},{error,nxdomain}] {error,einval}
        [{ok,{10,1,2,3}},{ok,{127,0,0,1}},{ok,{10,0,0,7}}] {ok,77}
    "#]]
    .assert_eq(&project.shell(&script).transcript());
}
