//! TLS against other implementations, since a round trip hides a mistake that both ends make.

use crate::project::{Project, skip};

/// Suites and groups that most peers use, by OTP's names and by OpenSSL's. Some builds of
/// OpenSSL lack the suites with DHE.
const COMMON: [(&str, &str, &str); 6] = [
    ("TLS_AES_128_GCM_SHA256", "x25519", "X25519"),
    ("TLS_AES_256_GCM_SHA384", "secp384r1", "P-384"),
    ("TLS_CHACHA20_POLY1305_SHA256", "secp256r1", "P-256"),
    ("ECDHE-RSA-AES128-GCM-SHA256", "secp256r1", "P-256"),
    ("ECDHE-RSA-CHACHA20-POLY1305", "secp384r1", "P-384"),
    ("ECDHE-ECDSA-AES256-GCM-SHA384", "secp256r1", "P-256"),
];

/// A folder with the program `./tls_peer`, and certificates that it has made.
fn peers() -> Project {
    let project = Project::new("");
    project.write("tls_peer.erl", include_str!("tls/tls_peer.erl"));
    project.output("build -O0 tls_peer.erl");
    assert_eq!(project.shell("./tls_peer certificates").transcript(), "");
    project
}

#[test]
fn each_default_suite_and_group_works_with_otp() {
    let project = peers();
    project.erlc("tls_peer.erl");
    let erl = erlcast::project::Otp::find().unwrap().erl();
    let ours = "./tls_peer";
    let stock = format!(
        "'{}' -noshell -eval 'tls_peer:main(init:get_plain_arguments()), halt().' -extra",
        erl.display()
    );
    let connections = |server: &str, client: &str| {
        let script = format!("{server} server | {{ read port; {client} client $port; cat; }}");
        project.shell(&script).transcript()
    };
    // Each client tries its own defaults, so these must be the same too.
    let (as_client, as_server) = (connections(&stock, ours), connections(ours, &stock));
    assert_eq!(as_client, as_server);
    assert!(as_client.lines().all(|line| line.starts_with("tlsv1.")), "{as_client}");
    for line in ["1.3 TLS_AES_128_CCM_SHA256", "1.3 x25519mlkem768", "1.2 secp256r1"] {
        assert!(as_client.contains(line), "{as_client}");
    }
}

#[test]
fn common_suites_and_groups_work_with_openssl() {
    if Project::new("").shell("command -v openssl").status != Some(0) {
        return skip("`openssl` is not on the PATH");
    }
    let project = peers();
    let (count, greetings) = (COMMON.len(), "hello\n".repeat(COMMON.len()));

    let choices = COMMON.map(|(suite, group, _)| format!("{suite}/{group}")).join(" ");
    let as_client = format!(
        "openssl s_server -accept 127.0.0.1:0 -naccept {count} -rev \
             -cert rsa.pem -key rsa.key -dcert ecdsa.pem -dkey ecdsa.key 2>log |
         {{ while read word address && [ \"$word\" != ACCEPT ]; do :; done
            ./tls_peer line_client ${{address##*:}} {choices}; cat >/dev/null; }}"
    );
    assert_eq!(project.shell(&as_client).transcript(), greetings);

    let clients = COMMON.map(|(suite, _, group)| {
        let option =
            if suite.starts_with("TLS_") { "-tls1_3 -ciphersuites" } else { "-tls1_2 -cipher" };
        format!(
            "echo olleh | openssl s_client -connect 127.0.0.1:$port -quiet {option} {suite} \
             -groups {group} -CAfile roots.pem -verify_hostname a.test -verify_return_error 2>log"
        )
    });
    let clients = clients.join("\n");
    let as_server =
        format!("./tls_peer reversing_server {count} | {{ read port\n{clients}\ncat; }}");
    assert_eq!(project.shell(&as_server).transcript(), greetings);
}

#[test]
fn only_a_program_that_carries_crypto_has_openssl() {
    let project = Project::new(
        r#"
        %%- plain.erl
        -module(plain).
        -export([main/1]).
        main(_) -> io:format("~w~n", [byte_size(erlang:md5("text"))]).
        %%- hashing.erl
        -module(hashing).
        -export([main/1]).
        main(_) -> io:format("~w~n", [byte_size(crypto:hash(md4, "text"))]).
        %%- openssl.cnf
        config_diagnostics = 1
        openssl_conf = main
        [main]
        alg_section = algorithms
        [algorithms]
        default_properties = fips=yes
        "#,
    );
    // If that configuration were read, no algorithm would be found.
    let script = "export OPENSSL_CONF=$PWD/openssl.cnf
        for name in plain hashing; do
            erlcast build -O0 $name.erl && ./$name
            grep -q 'OpenSSL Default Provider' $name && echo has OpenSSL || echo has none
        done
        ! readelf -d hashing | grep libcrypto";
    assert_eq!(project.shell(script).transcript(), "16\nhas none\n16\nhas OpenSSL\n");
}
