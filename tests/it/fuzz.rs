//! The whole compiler against OTP: generated programs give the same values, effects and
//! exceptions at `-O0`, at `-O2`, as bytecode among native code, and with a collection at every
//! safepoint.
//!
//! Starting a compiler costs more than a program does, so programs are run in batches, and so are
//! the attempts to shrink one. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` choose other programs, and
//! `ERLCAST_TEST_TARGET` another machine.

mod generate;
mod refactorings;

use std::process::Command;

use erlcast::project::Otp;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

use self::generate::{Grammar, Recipe, generate};
use crate::process::{Ended, finish, on_target, other_target};
use crate::project::Project;

const BATCH: usize = 100;
/// Each round of shrinking runs two batches, of at most `CUTS` programs.
const ROUNDS: usize = 3;
const CUTS: usize = 48;

/// What `batch.erl` prints for a program that takes too much time or memory, or gives up.
const LEFT_OUT: &str = "left out";

#[test]
fn generated_programs_agree_with_otp() {
    let quick = Config { cases: 100, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let config = contextualize_config(quick);
    let wanted = config.cases as usize;
    let mut runner = TestRunner::new(config);
    let recipes = prop::collection::vec(any::<u16>(), 2000)
        .prop_map(|choices| Recipe { choices, cuts: Default::default() });
    let grammar = Grammar::read(include_str!("fuzz/grammar.txt"));

    let mut agreed = 0;
    while agreed < wanted {
        let draw = |_| recipes.new_tree(&mut runner).unwrap().current();
        let batch: Vec<_> = (0..BATCH.min(wanted - agreed)).map(draw).collect();
        let verdicts = judge(&grammar, &batch);
        let left_out = verdicts.iter().filter(|it| matches!(it, Verdict::LeftOut)).count();
        assert!(
            left_out <= 2 + batch.len() / 4,
            "{left_out} of {} programs are left out",
            batch.len()
        );
        for (recipe, verdict) in batch.into_iter().zip(verdicts) {
            match verdict {
                Verdict::Agrees => agreed += 1,
                Verdict::LeftOut => {}
                Verdict::Differs(how) => {
                    eprintln!("{}{how}\nshrinking", generate(&grammar, &recipe, "p").text);
                    let (recipe, how) = shrink(&grammar, recipe, how);
                    panic!("{}{how}", generate(&grammar, &recipe, "p").text);
                }
            }
        }
        eprintln!("{agreed} programs agree with OTP");
    }
}

/// OTP 29's JIT lets the high bits of this large integer spill into the segment before it.
#[test]
fn evaluator_answers_in_the_form_of_a_program() {
    let project = Project::new("");
    let program = "p0(inputs) -> [-1]; p0(N) -> <<0:4, (N band 16#ffffffffffffffff):60>>.";
    project.write("twin.erl", format!("{}{program}\n", include_str!("fuzz/twin.erl")));
    assert_eq!(ask_evaluator(&project, "twin.erl", 0), "{<<16#FFFFFFFFFFFFFFF:64>>,[]}\t");
}

#[test]
fn program_that_brings_beam_down_is_left_out() {
    let project = Project::new("");
    let programs = "programs() -> [fun p0/1, fun p1/1, fun p0/1].
        p0(inputs) -> [1]; p0(N) -> N.
        p1(_) -> binary:copy(<<0>>, 1 bsl 33).";
    project.write("batch.erl", format!("{}{programs}\n", include_str!("fuzz/batch.erl")));
    assert_eq!(ask_otp_for_bytecode(&project, 3), ["{1,[]}\t", LEFT_OUT, "{1,[]}\t"]);
}

#[derive(Clone)]
enum Verdict {
    Agrees,
    /// OTP itself gave up, or is at odds with itself, so there is nothing to compare.
    LeftOut,
    Differs(String),
}

/// Finds the cuts that each keep the difference, then makes as many of them together as do.
fn shrink(grammar: &Grammar, mut recipe: Recipe, mut how: String) -> (Recipe, String) {
    for _ in 0..ROUNDS {
        let mut parts = generate(grammar, &recipe, "p").parts;
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        parts.truncate(CUTS);
        let with = |cuts: &[usize]| {
            let mut recipe = recipe.clone();
            recipe.cuts.extend(cuts);
            recipe
        };
        let alone: Vec<_> = parts.iter().map(|part| with(&[part.start])).collect();
        let harmless = parts.iter().zip(judge(grammar, &alone));
        let harmless = harmless.filter(|(_, verdict)| matches!(verdict, Verdict::Differs(_)));
        let cuts: Vec<_> = harmless.map(|(part, _)| part.start).collect();
        // One of the cuts may remove the last of several ways to the fault, so all but one are tried.
        let all_but = (0..cuts.len()).map(|at| with(&[&cuts[..at], &cuts[at + 1..]].concat()));
        let prefixes = (1..=cuts.len()).map(|count| with(&cuts[..count]));
        let together: Vec<_> = prefixes.chain(all_but).collect();
        let verdicts = judge(grammar, &together);
        let differing = together.into_iter().zip(verdicts).filter_map(|it| match it {
            (recipe, Verdict::Differs(how)) => Some((recipe, how)),
            _ => None,
        });
        match differing.min_by_key(|(recipe, _)| generate(grammar, recipe, "p").text.len()) {
            Some(smaller) => (recipe, how) = smaller,
            None => break,
        }
    }
    (recipe, how)
}

fn judge(grammar: &Grammar, recipes: &[Recipe]) -> Vec<Verdict> {
    if recipes.is_empty() {
        return Vec::new();
    }
    let project = Project::new("");
    let text = |(index, recipe)| generate(grammar, recipe, &format!("p{index}")).text;
    let mut texts: Vec<_> = recipes.iter().enumerate().map(text).collect();
    let funs: Vec<_> = (0..texts.len()).map(|index| format!("fun p{index}/1")).collect();
    let list = format!("programs() -> [{}].\n", funs.join(", "));
    let head = format!("{}{list}", include_str!("fuzz/batch.erl"));
    let expected = loop {
        // OTP 29's JIT fuses a product with a sum on the same line, and then `A * B + 0` can be
        // -0.0, though -0.0 + 0 is 0.0 everywhere else.
        project.write("batch.erl", head.clone() + &texts.concat().replace(" * ", "\n*\n"));
        match ask_otp(&project, texts.len()) {
            Ok(lines) => break lines,
            Err(index) => {
                let blank = format!("p{index}(_) -> exit(left_out).\n");
                assert_ne!(texts[index], blank, "OTP fails whatever the program is");
                texts[index] = blank;
            }
        }
    };
    let verdict = |line: &String| if line == LEFT_OUT { Verdict::LeftOut } else { Verdict::Agrees };
    let mut verdicts: Vec<_> = expected.iter().map(verdict).collect();
    let target = other_target().map(|target| format!("--target={target}")).unwrap_or_default();
    for level in ["-O0", "-O2"] {
        let built =
            project.erlcast(&format!("build batch.erl {level} {target} --message-format short"));
        if built.status != Some(0) {
            if let [_] = recipes {
                return vec![Verdict::Differs(format!("{level}: {}", built.transcript()))];
            }
            let halves = recipes.chunks(recipes.len().div_ceil(2));
            return halves.flat_map(|half| judge(grammar, half)).collect();
        }
        compare(&project, level, "batch.erl", [&expected, &expected], &mut verdicts);
    }

    // The programs are bytecode, and their caller, their helpers and the library are native.
    let twin = format!(
        "{}{list}{}",
        include_str!("fuzz/twin.erl"),
        texts.concat().replace(" * ", "\n*\n")
    );
    project.write("twin.erl", twin);
    project.write(
        "batch.erl",
        format!("{}programs() -> twin:programs().\n", include_str!("fuzz/batch.erl")),
    );
    compile_twin(&project);
    let optimised = ask_otp_for_bytecode(&project, recipes.len());
    project.output(&format!("build batch.erl {target} -pa . --keep lists --keep maps"));
    compare(&project, "bytecode", "twin.erl", [&optimised, &expected], &mut verdicts);
    verdicts
}

/// `file` has the programs, of which BEAM has given the `expected` lines, and the `plain` ones
/// without OTP's optimisations.
fn compare(
    project: &Project,
    build: &str,
    file: &str,
    [expected, plain]: [&[String]; 2],
    verdicts: &mut [Verdict],
) {
    assert_eq!(expected.len(), verdicts.len());
    for stress in [false, true] {
        for (index, ours) in run(project, expected, stress).iter().enumerate() {
            if !matches!(verdicts[index], Verdict::Agrees) || *ours == expected[index] {
                continue;
            }
            let mode = if stress { " under collector stress" } else { "" };
            let how = format!("{build}{mode}, {}", contrast(ours, &expected[index]));
            // OTP's compiler, JIT and evaluator each have faults of their own.
            verdicts[index] =
                if *ours == plain[index] || *ours == ask_evaluator(project, file, index) {
                    eprintln!("OTP is at odds with itself, and once sides with erlcast: {how}");
                    Verdict::LeftOut
                } else {
                    Verdict::Differs(how)
                };
        }
    }
}

/// The line for one of the programs in `file`, as `erl_eval` runs it.
fn ask_evaluator(project: &Project, file: &str, index: usize) -> String {
    project.write("judge/evaluated.erl", include_str!("fuzz/evaluated.erl"));
    let helpers = format!("{}programs() -> [].\n", include_str!("fuzz/batch.erl"));
    project.write("judge/batch.erl", helpers);
    let script = format!(
        r#"[{{ok, _}} = compile:file(File, [{{outdir, "judge"}}]) || File <- filelib:wildcard("judge/*.erl")],
           code:add_patha("judge"),
           evaluated:report("{file}", p{index}),
           halt()."#
    );
    let ended = erl(project, &script);
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
    lines(&ended.stdout).concat()
}

/// Leaves `twin.beam`. That is optimised, for the sake of the instructions that only then occur,
/// unless the compiler fails a check of its own or does not end.
fn compile_twin(project: &Project) {
    let script = r#"
        Plain = [no_copt, no_ssa_opt, no_bool_opt, no_bsm_opt],
        Optimised = erpc:send_request(node(), fun() ->
            timer:kill_after(20000),
            compile:file("twin.erl", [no_spawn_compiler_process])
        end),
        try {ok, twin} = erpc:receive_response(Optimised)
        catch _:_ -> {ok, twin} = compile:file("twin.erl", Plain)
        end,
        halt()."#;
    let ended = erl(project, script);
    assert_eq!(ended.status, Some(0), "{}", ended.transcript());
}

/// A line for each program, as BEAM runs `twin.beam`. One that brings BEAM down is left out, and
/// BEAM starts again after it.
fn ask_otp_for_bytecode(project: &Project, count: usize) -> Vec<String> {
    let mut all = Vec::new();
    while all.len() < count {
        let script = format!(
            r#"{{ok, batch, Code}} = compile:file("batch.erl", [binary]),
               {{module, batch}} = code:load_binary(batch, "batch.erl", Code),
               batch:main(["{}", "{count}", "200000"]),
               halt()."#,
            all.len()
        );
        let ended = erl(project, &script);
        all.extend(lines(&ended.stdout));
        if brought_down(&ended) {
            all.push(LEFT_OUT.to_owned());
        } else {
            assert_eq!((ended.status, all.len()), (Some(0), count), "{}", ended.transcript());
        }
    }
    all
}

fn erl(project: &Project, script: &str) -> Ended {
    let mut erl = Command::new(Otp::find().unwrap().erl());
    // A report, such as that of a pass of OTP's compiler that crashes, would count as a program's line.
    erl.args(["-kernel", "logger_level", "none"]);
    // Code that OTP's compiler gets wrong may ask for all the machine's memory. This allows 4 GB.
    erl.args(["+MMscs", "4096", "+MMscrpm", "false", "+Musac", "false"]);
    erl.args(["+S1", "+sbwt", "none", "-noshell", "-eval", script]);
    finish(erl.current_dir(project.folder()).env("ERL_CRASH_DUMP_SECONDS", "0"), b"")
}

/// Whether BEAM died of a signal or for want of memory.
fn brought_down(ended: &Ended) -> bool {
    ended.status.is_none() || ended.stderr.contains("allocate")
}

/// A line for each program. OTP's optimisations are off: they take most of its compiler's time,
/// and may change which of two errors comes first.
///
/// The error is a program on which that compiler fails an internal check, or that brings BEAM down.
fn ask_otp(project: &Project, count: usize) -> Result<Vec<String>, usize> {
    let script = r#"
        Options = [binary, report_errors, no_copt, no_ssa_opt, no_bool_opt, no_bsm_opt],
        {ok, batch, Code} = compile:file("batch.erl", Options),
        {module, batch} = code:load_binary(batch, "batch.erl", Code),
        batch:main(["0", "1000000", "200000"]),
        halt()."#;
    let ended = erl(project, script);
    let lines = lines(&ended.stdout);
    if ended.status == Some(0) && lines.len() == count {
        return Ok(lines);
    }
    if lines.len() < count && brought_down(&ended) {
        return Err(lines.len());
    }
    let report = ended.transcript();
    let culprit = report.contains("nternal ").then(|| {
        let (_, name) = report.split_once("unction")?.1.split_once('p')?;
        name.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    Err(culprit.flatten().unwrap_or_else(|| panic!("OTP: {report}")))
}

/// A line for each program. The executable starts again after a program that brings it down.
fn run(project: &Project, expected: &[String], stress: bool) -> Vec<String> {
    let mut all = Vec::new();
    while all.len() < expected.len() {
        let wanted = expected[all.len()..].iter().take_while(|it| *it != LEFT_OUT).count();
        if wanted == 0 {
            all.push(LEFT_OUT.to_owned());
            continue;
        }
        let suffix = other_target().map_or("", |target| target.executable_suffix());
        let mut command = on_target(&project.path(&format!("batch{suffix}")));
        command.args([all.len(), wanted, 1 << 40].map(|it| it.to_string()));
        command.envs(stress.then_some(("ERLCAST_GC_STRESS", "1")));
        let ended = finish(&mut command, b"");
        let lines = lines(&ended.stdout);
        let crash = format!("status {:?}: {}", ended.status, ended.stderr);
        let crash = (lines.len() < wanted).then_some(crash);
        all.extend(lines.into_iter().chain(crash));
    }
    all
}

fn lines(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).lines().map(str::to_owned).collect()
}

/// The first outcome in which two lines differ.
fn contrast(ours: &str, theirs: &str) -> String {
    let mut pairs = ours.split('\t').zip(theirs.split('\t')).enumerate();
    let (at, (ours, theirs)) = pairs.find(|(_, (a, b))| a != b).unwrap_or((0, (ours, theirs)));
    format!("input {}:\n  erlcast {ours}\n  OTP     {theirs}", at + 1)
}
