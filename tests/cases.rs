//! Runs each case under `tests/cases`, whose expectations are what OTP 29 does.
//!
//! `NAME.erl` with `NAME.out` is built and run in an empty folder. It must print `NAME.out` and end
//! with the status in `NAME.status`, or 0; `NAME.stdin` is its input. `NAME.erl` with `NAME.diag` is
//! checked, and must get the lines and severities listed there. A folder `NAME/` holds a case's
//! headers and further modules, and `shared/` the modules of all cases beside it. `NAME.ex` is the
//! same in Elixir.
//!
//! With `ERLCAST_TEST_VALGRIND` set, each program runs under valgrind, which must find nothing.
//! With `ERLCAST_TEST_TARGET`, each is built for that target, and run through the words of
//! `ERLCAST_TEST_RUNNER`.

#[path = "it/process.rs"]
mod process;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use erlcast::abi::Word;
use erlcast::project::{Elixir, Otp};
use erlcast::target::{System, Target};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::process::{erlcast, finish, on_target, other_target};

/// Another way to build or run the cases of some folders.
struct Variant {
    name: &'static str,
    flags: &'static [&'static str],
    environment: &'static [(&'static str, &'static str)],
    folders: &'static [&'static str],
    /// Whether OTP's compiler makes bytecode of the case, which a native module calls.
    is_interpreted: bool,
}

const DEFAULT: Variant =
    Variant { name: "", flags: &[], environment: &[], folders: &[], is_interpreted: false };

/// The folders whose subject is the runtime, and which reach too much of OTP to be worth compiling.
const WITHOUT_DEFAULT: &[&str] = &["elixir", "portable", "sockets", "tls", "tracing"];

const VARIANTS: &[Variant] = &[
    Variant { name: "O0", flags: &["-O0"], folders: &["elixir"], ..DEFAULT },
    Variant { name: "O2", folders: &["elixir/protocols_structs"], ..DEFAULT },
    Variant {
        name: "O0",
        flags: &["-O0"],
        folders: &[
            "first", "model", "language", "loading", "portable", "services", "sockets", "tls",
            "tracing",
        ],
        ..DEFAULT
    },
    // A service's default, under which the library's objects are those of the other tests.
    Variant {
        name: "replaceable",
        flags: &["--replaceable=own"],
        folders: &["tracing/live_server"],
        ..DEFAULT
    },
    Variant {
        name: "closed",
        flags: &["--closed"],
        folders: &[
            "first",
            "native/nif_terms",
            "services/first_use",
            "services/file_edges",
            "services/orderly_stop",
            "services/permanent_exit",
        ],
        ..DEFAULT
    },
    Variant {
        name: "interpreted",
        flags: &["-O0"],
        folders: &["first", "model", "language", "processes", "native/nif_terms"],
        is_interpreted: true,
        ..DEFAULT
    },
    Variant { name: "debug", flags: &["-g", "-O0"], folders: &["first", "model"], ..DEFAULT },
    Variant {
        name: "plain",
        flags: &["--transfers=plain"],
        folders: &["first", "model"],
        ..DEFAULT
    },
    Variant {
        name: "trampoline",
        flags: &["--transfers=trampoline"],
        folders: &["first", "model"],
        ..DEFAULT
    },
    Variant {
        name: "stress",
        environment: &[("ERLCAST_GC_STRESS", "1")],
        folders: &["first"],
        ..DEFAULT
    },
    Variant {
        name: "verified heaps",
        environment: &[("ERLCAST_GC_STRESS", "53")],
        folders: &[
            "processes",
            "natives/ets_edges",
            "system",
            "services/file_edges",
            "native/nif_resources",
            "native/nif_threads",
        ],
        ..DEFAULT
    },
    Variant {
        name: "O0, verified heaps",
        flags: &["-O0"],
        environment: &[("ERLCAST_GC_STRESS", "53")],
        folders: &["sockets/messages", "tracing/events", "tracing/patterns"],
        ..DEFAULT
    },
    Variant {
        name: "one scheduler",
        environment: &[("ERLCAST_SCHEDULERS", "1")],
        folders: &["processes", "memory"],
        ..DEFAULT
    },
    Variant {
        name: "eight schedulers",
        environment: &[("ERLCAST_SCHEDULERS", "8")],
        folders: &["processes", "memory"],
        ..DEFAULT
    },
];

/// On another target, every case runs once, and LLVM compiles OTP only for the smallest.
const ON_OTHER_TARGETS: &[Variant] = &[
    Variant { name: "O0", flags: &["-O0"], folders: &[""], ..DEFAULT },
    Variant { name: "O2", folders: &["first", "model"], ..DEFAULT },
];

const NOT_ON_WINDOWS: &[&str] = &[
    // They run `sh` or other programs of Unix.
    "edges/child_own_group",
    "edges/pid_with_number_of_port",
    "edges/queue_at_end",
    "edges/run_fresh_script",
    "edges/spawn_unrunnable",
    "memory/port_send_never_waits",
    "processes/blocked_in_a_file",
    "services/port_status",
    "system/os_and_ports",
    "system/port_edges",
    "system/port_queues",
    "tracing/events",
    "tracing/sequences",
    // They read `/proc`.
    "edges/end_drops_socket_queue",
    "edges/fun_from_earlier_run",
    "edges/references_repeat",
    "memory/burst_freed_elsewhere",
    "memory/burst_memory_kept",
    "memory/large_file_held_once",
    "memory/raw_file_outlives_owner",
    // It needs signals.
    "edges/child_after_set_signal",
    // They need `socket:sendfile`, control data or options of Linux.
    "native/socket_api",
    "sockets/messages",
    "sockets/options",
    // They need `priority`, `mtu`, local addresses or ancillary data.
    "edges/inherited_socket_options",
    "system/host_names",
    "system/socket_edges",
    // Wine 8 tells no program that its datagram was refused.
    "edges/udp_error_keeps_once",
    // They print the system's name, its number in the header of a gzip file, or the modes of files.
    "natives/libraries",
    "natives/system_facts",
    "services/file_edges",
];

const NOT_UNDER_QEMU: &[&str] = &[
    // They run their own file again, which the kernel cannot start.
    "edges/end_drops_socket_queue",
    "edges/fun_from_earlier_run",
    "edges/references_repeat",
    // Its 480 children take too long, since qemu copies the whole emulator for each.
    "edges/run_fresh_script",
    // qemu translates the options of sockets, and does not know them all.
    "sockets/messages",
    "sockets/options",
];

fn is_emulated() -> bool {
    std::env::var("ERLCAST_TEST_RUNNER").is_ok_and(|runner| runner.starts_with("qemu"))
}

/// Whether the case `name` can give on another `target` what OTP gives here.
fn applies_to(target: Target, name: &str) -> bool {
    match name {
        // They compile a NIF with this machine's `cc`.
        _ if name.starts_with("native/nif_") || name == "native/tracer_module" => false,
        _ if target.is_windows() && NOT_ON_WINDOWS.contains(&name) => false,
        // It counts atoms, and at `-O0` OTP's modules add theirs as they are loaded.
        "memory/safe_decoding_makes_atoms" => false,
        // A count or a local port's number beyond the word is `badarg`, and the order of a large
        // map's keys depends on which of them are small integers.
        "natives/limits" | "natives/structure_edges" | "processes/foreign_identifiers" => {
            target.word() == Word::Bits64
        }
        // They print the C library's name, and the raw socket that only glibc's `getaddrinfo` adds.
        "natives/system_facts" | "sockets/options" if target.system() == System::Musl => false,
        _ if NOT_UNDER_QEMU.contains(&name) => !is_emulated(),
        _ => true,
    }
}

fn main() -> ExitCode {
    let is_host = other_target().is_none();
    let variants = if is_host { VARIANTS } else { ON_OTHER_TARGETS };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let has_elixir = Elixir::find().is_ok();
    let mut trials = Vec::new();
    for case in sources(&root, true) {
        let name = case.strip_prefix(&root).unwrap().with_extension("");
        let is_ignored =
            other_target().is_some_and(|target| !applies_to(target, &name.to_string_lossy()));
        if case.with_extension("out").exists() {
            let applies = |it: &&Variant| it.folders.iter().any(|folder| name.starts_with(folder));
            let has_default =
                is_host && !WITHOUT_DEFAULT.iter().any(|folder| name.starts_with(folder));
            for variant in
                has_default.then_some(&DEFAULT).into_iter().chain(variants.iter().filter(applies))
            {
                let (case, name) = (case.clone(), format!("{} {}", name.display(), variant.name));
                let lacks_elixir = case.extension().is_some_and(|it| it == "ex") && !has_elixir;
                let trial = Trial::test(name.trim_end(), move || run(&case, variant));
                trials.push(trial.with_ignored_flag(is_ignored || lacks_elixir));
            }
        } else if is_host && case.with_extension("diag").exists() {
            trials.push(Trial::test(name.display().to_string(), move || check(&case)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The `.erl` and `.ex` files in `folder`, sorted.
fn sources(folder: &Path, is_deep: bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|it| it == "erl" || it == "ex") {
            found.push(path);
        } else if is_deep {
            found.extend(sources(&path, true));
        }
    }
    found.sort();
    found
}

/// The further modules of a case.
fn modules(case: &Path) -> Vec<PathBuf> {
    [sources(&case.with_extension(""), false), sources(&case.with_file_name("shared"), false)]
        .concat()
}

fn compiler(command: &str, case: &Path) -> Command {
    let folder = case.with_extension("");
    let mut erlcast = erlcast();
    erlcast.args([command, "-I"]).arg(&folder).arg(case).args(modules(case));
    erlcast
}

/// A build whose only native module calls the case, which lies in `folder` as bytecode.
fn interpreter(case: &Path, folder: &Path) -> Result<Command, Failed> {
    let own = case.with_extension("");
    let mut erlc = Command::new(Otp::find()?.erl().with_file_name("erlc"));
    erlc.arg("-o").arg(folder).arg("-I").arg(&own).arg(case).args(modules(case));
    let compiled = finish(&mut erlc, b"");
    if compiled.status != Some(0) {
        return Err(format!("erlc failed:\n{}", compiled.stdout.escape_ascii()).into());
    }
    let (name, launcher) = (own.file_name().unwrap().display(), folder.join("launcher.erl"));
    fs::write(
        &launcher,
        format!("-module(launcher). -export([main/1]). main(A) -> {name}:main(A)."),
    )?;
    let mut erlcast = erlcast();
    erlcast.arg("build").arg(launcher).arg("-pa").arg(folder);
    Ok(erlcast)
}

fn run(case: &Path, variant: &Variant) -> Result<(), Failed> {
    let (built, empty) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let suffix = other_target().map_or("", Target::executable_suffix);
    let program = built.path().join(format!("{}{suffix}", case.file_stem().unwrap().display()));
    let mut build = match variant.is_interpreted {
        true => interpreter(case, built.path())?,
        false => compiler("build", case),
    };
    build.args(other_target().map(|target| format!("--target={target}")));
    let build = finish(build.args(variant.flags).arg("-o").arg(&program), b"");
    if build.status != Some(0) {
        return Err(format!("the build failed:\n{}", build.stderr).into());
    }

    let read = |extension| fs::read(case.with_extension(extension)).unwrap_or_default();
    let mut command = on_target(&program);
    let is_watched = std::env::var_os("ERLCAST_TEST_VALGRIND").is_some();
    if is_watched {
        command = Command::new("valgrind");
        command.arg(concat!("--suppressions=", env!("CARGO_MANIFEST_DIR"), "/tests/valgrind.supp"));
        command.args(["--quiet", "--error-exitcode=99", "--fair-sched=yes"]).arg(&program);
    }
    command.current_dir(&empty).env("LC_ALL", "C.UTF-8").envs(variant.environment.iter().copied());
    let ended = finish(&mut command, &read("stdin"));
    let expected = read("out");
    let lines =
        |bytes: &[u8]| bytes.split(|&it| it == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>();
    // valgrind turns `vfork` into `fork`, so a program that is missing seems to start.
    let is_comparable = !(is_watched && case.ends_with("os_and_ports.erl"));
    if is_comparable && ended.stdout != expected {
        let (want, got) = (lines(&expected), lines(&ended.stdout));
        let at = want.iter().zip(&got).take_while(|(want, got)| want == got).count();
        let [want, got] = [want, got].map(|it| it.get(at).map(|it| it.escape_ascii().to_string()));
        let (line, status, stderr) = (at + 1, ended.status, ended.stderr);
        return Err(format!(
            "line {line}\nwant {want:?}\n got {got:?}\nstatus {status:?}\n{stderr}"
        )
        .into());
    }
    let status = String::from_utf8(read("status"))?.trim().parse().unwrap_or(0);
    if ended.status != Some(status) {
        return Err(
            format!("want status {status}, got {:?}\n{}", ended.status, ended.stderr).into()
        );
    }
    Ok(())
}

/// A row of `NAME.diag` is `LINE:COLUMN SEVERITY`, with line 0 where `erlc` gives none. Beside an
/// error, warnings may be left out. After a first row `# first`, only the first error counts.
fn check(case: &Path) -> Result<(), Failed> {
    let ended = finish(compiler("check", case).arg("--message-format=short"), b"");
    let listed = fs::read_to_string(case.with_extension("diag"))?;
    let want: BTreeSet<_> = listed.lines().filter_map(|row| line_and_error(row, " ")).collect();
    let got: BTreeSet<_> =
        ended.stderr.lines().filter_map(|row| line_and_error(row, ": ")).collect();
    let errors =
        |all: &BTreeSet<(u32, bool)>| all.iter().filter(|it| it.1).map(|it| it.0).collect();
    let (want_errors, got_errors): (Vec<_>, Vec<_>) = (errors(&want), errors(&got));
    let agree = if want_errors.contains(&0) {
        !got_errors.is_empty()
    } else if listed.starts_with("# first") {
        want_errors.first() == got_errors.first()
    } else if want_errors.is_empty() {
        want == got
    } else {
        want_errors == got_errors && got.is_subset(&want)
    };
    if agree && ended.status == Some((!want_errors.is_empty()).into()) {
        return Ok(());
    }
    Err(format!("want\n{listed}got status {:?} and\n{}", ended.status, ended.stderr).into())
}

/// The line that a row names, and whether it is an error.
fn line_and_error(row: &str, separator: &str) -> Option<(u32, bool)> {
    let (place, rest) = row.split_once(separator)?;
    Some((place.rsplit(':').nth(1)?.parse().ok()?, rest.starts_with("error")))
}
