//! Programs as nodes, among their own kind and stock ones. The scenarios are in `cluster/`.
//!
//! Each test has an epmd of its own, and everything listens on loopback.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use erlcast::project::Otp;

use crate::process::{Ended, finish, spawn};
use crate::project::{Project, checkout, files};

const FLAGS: &str = "-setcookie secret -kernel inet_dist_use_interface {127,0,0,1}";
const NAME: &str = "-name main@127.0.0.1";

/// The scenarios as the program `node`, and as `.beam` files for stock nodes.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("cluster");
    std::fs::create_dir_all(&folder).unwrap();
    let (project, mut names) = (Project::new(""), Vec::new());
    for path in files(&checkout().join("tests/it/cluster")) {
        names.push(path.file_name().unwrap().to_str().unwrap().to_owned());
        project.write(&names[names.len() - 1], std::fs::read(path).unwrap());
    }
    let (names, place) = (names.join(" "), folder.display());
    project.erlc(&format!("-o {place} {names}"));
    // The evaluator is native, as in an optimised program, so that its funs must be translated.
    let kept = "--keep-app ssl --keep-app compiler --keep erl_eval";
    project.output(&format!("build -O0 {names} --main scenarios {kept} -o {place}/node"));
    folder
});

fn otp_program(name: &str) -> PathBuf {
    Otp::find().unwrap().erl().with_file_name(name)
}

fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

fn is_listening(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

struct Epmd {
    child: Child,
    port: u16,
}

impl Epmd {
    fn start() -> Epmd {
        let port = free_port();
        let mut epmd = Command::new(otp_program("epmd"));
        epmd.args(["-address", "127.0.0.1", "-port", &port.to_string()]).stderr(Stdio::null());
        let mut epmd = Epmd { child: spawn(&mut epmd), port };
        while !is_listening(port) {
            assert!(epmd.child.try_wait().unwrap().is_none(), "epmd has ended");
            std::thread::sleep(Duration::from_millis(5));
        }
        epmd
    }
}

impl Drop for Epmd {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// `own_flags` are for the first node alone, and not for those that it starts.
fn run(scenario: &str, epmd_port: u16, own_flags: &str) -> Ended {
    let folder = tempfile::tempdir().unwrap();
    let mut node = Command::new(BUILT.join("node"));
    node.current_dir(&folder).args(scenario.split(' '));
    node.env("ERL_FLAGS", FLAGS).env("ERL_ZFLAGS", own_flags).env("HOME", folder.path());
    node.env("ERL_EPMD_PORT", epmd_port.to_string()).env("ERL_EPMD_ADDRESS", "127.0.0.1");
    finish(node.env("ERL", otp_program("erl")).env("BEAMS", &*BUILT), b"")
}

#[track_caller]
fn check(scenario: &str) {
    let epmd = Epmd::start();
    assert_eq!(run(scenario, epmd.port, NAME).transcript(), "ok\n");
}

#[test]
fn signals_cross_between_two_programs() {
    check("signals both own");
}

#[test]
fn signals_cross_between_a_program_and_a_stock_node() {
    check("signals both stock");
}

#[test]
fn funs_run_with_their_values_on_another_node() {
    check("closures both own");
    check("closures both stock");
}

#[test]
fn tokens_and_trace_events_cross_between_nodes() {
    check("tokens both own");
    check("tokens both stock");
}

#[test]
fn signals_cross_over_tls() {
    check("channels tls own");
    check("channels tls stock");
}

#[test]
fn a_full_channel_suspends_senders_and_lets_small_messages_pass() {
    check("channels full");
}

#[test]
fn what_is_sent_before_a_halt_arrives() {
    check("channels last_words");
}

#[test]
fn ticks_keep_an_idle_connection_and_end_a_dead_one() {
    check("channels ticks");
}

#[test]
fn a_wrong_cookie_is_refused() {
    check("channels cookie");
}

#[test]
fn a_malformed_packet_ends_its_connection_alone() {
    check("channels malformed");
}

#[test]
fn nothing_is_kept_of_remote_processes_and_connections() {
    check("channels flat_memory");
}

#[test]
fn global_and_pg_span_a_mixed_cluster() {
    check("clusters three");
}

#[test]
fn replicated_mnesia_survives_the_restart_of_each_node() {
    check("clusters replicated");
}

#[test]
fn peer_starts_nodes_of_the_same_program() {
    check("clusters peers");
}

#[test]
fn nodes_can_be_hidden_or_named_by_another() {
    check("clusters hidden");
}

#[test]
fn a_remote_shell_loads_a_hot_patch() {
    check("clusters hot_patch");
}

#[test]
fn the_name_changes_at_run_time() {
    let epmd = Epmd::start();
    assert_eq!(run("clusters names", epmd.port, "").transcript(), "ok\n");
}

#[test]
fn a_fixed_port_needs_no_epmd() {
    let flags = format!("{NAME} -start_epmd false -erl_epmd_port {}", free_port());
    assert_eq!(run("clusters without_epmd", free_port(), &flags).transcript(), "ok\n");
}

#[test]
fn a_named_node_starts_epmd() {
    let port = free_port();
    let ended = run("erlang node", port, NAME);
    let was_started = is_listening(port);
    // A daemon has no parent to end it. It obeys once it has seen that its last node is gone.
    while is_listening(port) {
        finish(Command::new(otp_program("epmd")).args(["-port", &port.to_string(), "-kill"]), b"");
    }
    assert_eq!((ended.transcript(), was_started), ("ok\n".into(), true));
}

#[test]
fn only_a_real_call_of_crypto_is_advised_about() {
    let project = Project::new(
        r#"
        %%- m.erl
        -module(m).
        -export([main/1]).
        main(_) ->
            {ok, _} = net_kernel:start('quiet@127.0.0.1', #{dist_listen => false}),
            io:format(standard_error, "started~n", []),
            try (list_to_atom("crypto")):strong_rand_bytes(4) catch error:undef -> ok end.
        "#,
    );
    project.output("build -O0 m.erl");
    let ended = finish(Command::new(project.path("m")).env("ERL_FLAGS", FLAGS), b"").transcript();
    assert!(ended.starts_with("started\n") && ended.contains("--keep-app crypto"), "{ended}");
}

#[test]
fn a_test_suite_starts_a_peer() {
    let project = Project::new(
        r#"
        %%- src/two.erl
        -module(two).
        -include_lib("eunit/include/eunit.hrl").
        peer_test_() -> {timeout, 120, fun() ->
            {ok, _} = net_kernel:start('suite@127.0.0.1', #{}),
            Options = #{name => other, host => "127.0.0.1", longnames => true, wait_boot => 120000},
            {ok, Peer, Node} = peer:start_link(Options),
            ?assertEqual({Node, Peer}, erpc:call(Node, fun() -> {node(), Peer} end)),
            peer:stop(Peer)
        end}.
        "#,
    );
    let epmd = Epmd::start();
    let mut test = project.command("test src/two.erl");
    test.env("ERL_FLAGS", FLAGS).env("ERL_EPMD_PORT", epmd.port.to_string());
    let ended = finish(&mut test, b"");
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
}
