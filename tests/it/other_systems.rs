//! Executables for Windows and macOS. `cargo xtask test-targets` brings what most of these need.

use erlcast::driver::Runtime;
use erlcast::target::Target;
use expect_test::expect;

use crate::cross::library_for;
use crate::process::{finish, on_target, other_target};
use crate::project::{HELLO, Project, skip};

const WINDOWS: Target = Target::X86_64WindowsGnu;
const MACOS: Target = Target::Arm64MacOs;

fn can_link(target: Target) -> bool {
    let is_installed = Runtime::find(target).is_ok();
    if !is_installed {
        skip(&format!("it needs `cargo xtask runtime {target}`"));
    }
    is_installed
}

/// An application whose `main/1` has these clauses.
fn application(main: &str) -> Project {
    let project = Project::new("");
    project.write("src/m.app.src", r#"{application, m, [{vsn, "1"}]}."#);
    project.write("src/m.erl", format!("-module(m). -export([main/1]). {main}"));
    project
}

#[test]
fn library_and_static_link_are_refused() {
    let project = Project::new(HELLO);
    project.check(
        "build hello.erl --lib --target x86_64-pc-windows-gnu",
        expect![[r#"
        error: `--lib` is only for Linux, and not for x86_64-pc-windows-gnu
        status 1
    "#]],
    );
    project.check("build hello.erl --static --target aarch64-apple-darwin", expect![[r#"
        error: cannot link statically for arm64-apple-macosx14.0, where a program needs only the system's own libraries as it is. Build without `--static`.
        status 1
    "#]]);
}

#[test]
fn nif_is_refused() {
    let project = application(r#"main(_) -> erlang:load_nif("none", 0)."#);
    for target in [WINDOWS, MACOS].into_iter().filter(|&target| can_link(target)) {
        let said = project.erlcast(&format!("build -O0 --target {target}")).transcript();
        let expected = "error: `m` loads a NIF, which only a program for Linux can";
        assert!(said.starts_with(expected) && said.ends_with("status 1\n"), "{said}");
    }
}

#[test]
fn file_in_priv_for_linux_is_refused_unless_it_has_a_twin() {
    let twins =
        [(WINDOWS, "priv/tool.exe", &b"MZ"[..]), (MACOS, "priv/mac/tool", b"\xcf\xfa\xed\xfe")];
    for (target, twin, start) in twins.into_iter().filter(|twin| can_link(twin.0)) {
        let project = application("main(_) -> ok.");
        let build = format!("build -O0 --target {target}");
        project.write("priv/tool", library_for(target.processor()));
        let said = project.erlcast(&build).transcript();
        assert!(said.starts_with("error: `priv/tool` was built for Linux"), "{said}");

        project.write(twin, start);
        project.output(&build);
    }
}

#[test]
fn heart_of_this_machine_is_refused() {
    let project = application("main(_) -> ok.");
    project.write("rebar.config", r#"{relx, [{release, {m, "1"}, [m]}]}."#);
    project.write("config/vm.args", "-heart");
    for target in [WINDOWS, MACOS].into_iter().filter(|&target| can_link(target)) {
        let said = project.erlcast(&format!("build -O0 --target {target}")).transcript();
        assert!(said.starts_with("error: `-heart` needs OTP's program `heart`"), "{said}");
    }
}

#[test]
fn program_for_windows_runs_a_program_in_its_priv() {
    if other_target() != Some(WINDOWS) {
        return skip(&format!("it needs `cargo xtask test-targets {WINDOWS}`"));
    }
    let project = application(
        r#"main([Word]) ->
            io:format("~w ~s~n", [os:type(), erlang:system_info(system_architecture)]),
            Script = filename:join(code:priv_dir(m), "say.bat"),
            io:format("~w~n~p~n", [Word, os:cmd(Script ++ " it")]),
            io:format("~w ~w~n", [socket:open(local, stream), win32reg:open([read])]),
            halt(3)."#,
    );
    project.write("priv/say.bat", "@echo said %1\r\n");
    project.output(&format!("build -O0 --target {WINDOWS}"));
    std::fs::remove_dir_all(project.path("priv")).unwrap();
    let mut program = on_target(&project.path("m.exe"));
    expect![[r#"
        {win32,nt} x86_64-pc-windows-gnu
        [233,32,8721]
        "said it\r\n"
        {error,enotsup} {error,enotsup}
        status 3
    "#]]
    .assert_eq(&finish(program.arg("é ∑").env("LC_ALL", "C.UTF-8"), b"").transcript());
}

#[test]
fn program_for_macos_is_signed_and_needs_only_the_system_library() {
    const LOAD_LIBRARY: usize = 0xc;
    const SIGNATURE: usize = 0x1d;
    if !can_link(MACOS) {
        return;
    }
    let project = application("main(Words) -> crypto:hash(md5, Words).");
    project.output(&format!("build -O0 --target {MACOS}"));
    let file = std::fs::read(project.path("m")).unwrap();
    // Mach-O, for AArch64, and an executable.
    assert_eq!(file[..16], *b"\xcf\xfa\xed\xfe\x0c\0\0\x01\0\0\0\0\x02\0\0\0");

    // The commands for the loader follow the header, each with its kind and its size.
    let word = |at: usize| u32::from_le_bytes(*file[at..].first_chunk().unwrap()) as usize;
    let (mut at, mut libraries, mut signature) = (32, Vec::new(), None);
    for _ in 0..word(16) {
        match word(at) {
            LOAD_LIBRARY => {
                let name = std::ffi::CStr::from_bytes_until_nul(&file[at + word(at + 8)..]);
                libraries.push(name.unwrap());
            }
            SIGNATURE => signature = Some(&file[word(at + 8)..][..4]),
            _ => {}
        }
        at += word(at + 4);
    }
    assert_eq!(libraries, [c"/usr/lib/libSystem.B.dylib"]);
    assert_eq!(signature, Some(&b"\xfa\xde\x0c\xc0"[..]));
}
