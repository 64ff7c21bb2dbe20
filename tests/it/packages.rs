//! What `cargo xtask dist` makes, of the compiler under test.

use std::fs;
use std::process::Command;

use expect_test::expect;

use crate::process::finish;
use crate::project::{Project, skip};

#[test]
fn unpacked_compiler_builds_the_packed_example() {
    let project = Project::new("");
    let mut dist = Command::new(env!("CARGO"));
    dist.args(["xtask", "dist", "--compiler", env!("CARGO_BIN_EXE_erlcast"), "--output"]);
    dist.arg(project.folder()).current_dir(env!("CARGO_MANIFEST_DIR"));
    let ended = finish(dist.env("DPKG_DEB_COMPRESSOR_TYPE", "none"), b"");
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());

    let extension = fs::read(project.path(concat!("erlcast-", env!("CARGO_PKG_VERSION"), ".vsix")));
    let names = String::from_utf8_lossy(&extension.unwrap()).into_owned();
    assert!(
        names.contains("extension/out/extension.js")
            && names.contains("extension/syntaxes/erlang.json")
    );

    let script = r#"
        mkdir prefix && tar -xzf erlcast-*.tar.gz --strip-components=1 -C prefix && cd prefix
        bin/erlcast run -O0 share/doc/erlcast/examples/hello.erl
        gzip -dc share/man/man1/erlcast-build.1.gz | grep -c 'fB\\-\\-static'
        bash -c '. share/bash-completion/completions/erlcast
                 COMP_WORDS=(erlcast build --emit f) COMP_CWORD=3
                 _erlcast erlcast f --emit && echo "${COMPREPLY[@]}"'
        ls share/*/*/*erlcast share/fish/*/* share/doc/erlcast/notices/*.txt"#;
    expect![[r#"
        Hello, world!
        2
        forms frames
        share/bash-completion/completions/erlcast
        share/doc/erlcast/notices/compiler.txt
        share/doc/erlcast/notices/programs.txt
        share/fish/vendor_completions.d/erlcast.fish
        share/zsh/site-functions/_erlcast
    "#]]
    .assert_eq(&project.shell(script).transcript());

    // Only Debian and its kin have the tools for their package.
    if project.shell("command -v dpkg-shlibdeps").status == Some(0) {
        let script = r#"
            dpkg-deb --field *.deb Depends | grep -o 'libllvm22\|gcc | clang\|libc6-dev'
            dpkg-deb --extract *.deb root && diff -r prefix root/usr | sort"#;
        expect![[r#"
            libllvm22
            gcc | clang
            libc6-dev
            Only in prefix/share/zsh: site-functions
            Only in root/usr/share/doc/erlcast: copyright
            Only in root/usr/share/zsh: vendor-completions
        "#]]
        .assert_eq(&project.shell(script).transcript());
    } else {
        skip("the Debian package needs `dpkg-shlibdeps`");
    }
}
