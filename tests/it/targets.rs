//! Code for the targets that the tests do not run on.

use erlcast::abi::Word;
use erlcast::codegen::{Target, Transfers};

use crate::project::Project;

/// Has each kind of transfer, and more arguments than any convention has registers for.
const SOURCE: &str = "
    %%- m.erl
    -module(m).
    -export([f/2, wide/9]).
    f(0, F) -> F(1 bsl 40);
    f(N, F) when N > 9 -> f(N - 1, F);
    f(N, F) ->
        try lists:reverse([N * 1.5, <<N:12>>, receive X -> X end] ++ F(N))
        catch throw:T -> wide(T, N, F, 4, 5, 6, 7, 8, 9)
        end.
    wide(A, B, C, D, E, F, G, H, I) -> other:wide(I, H, G, F, E, D, C, B, A, self()).
";

fn each_configuration(mut check: impl FnMut(Target, Transfers, &str)) {
    for target in Target::ALL.into_iter().filter(|&target| target == target.for_objects()) {
        for transfers in Transfers::ALL {
            if transfers != Transfers::Registers || target.word() == Word::Bits64 {
                for level in ["-O0", "-O2", "-O0 -g"] {
                    let flags = format!("{level} --target {target} --transfers {transfers}");
                    check(target, transfers, &flags);
                }
            }
        }
    }
}

#[test]
fn objects_are_in_the_format_of_their_target() {
    let project = Project::new(SOURCE);
    each_configuration(|target, _, flags| {
        project.output(&format!("build m.erl --emit obj -o m.o {flags}"));
        let object = std::fs::read(project.path("m.o")).unwrap();
        // ELF's class and machine, COFF's machine, or Mach-O's magic number and processor.
        let expected: &[(usize, &[u8])] = match target {
            Target::X86_64Linux => &[(0, b"\x7fELF\x02"), (18, &[62, 0])],
            Target::I686Linux => &[(0, b"\x7fELF\x01"), (18, &[3, 0])],
            Target::Aarch64Linux => &[(0, b"\x7fELF\x02"), (18, &[183, 0])],
            Target::Armv7Linux => &[(0, b"\x7fELF\x01"), (18, &[40, 0])],
            Target::X86_64Windows | Target::X86_64WindowsGnu => &[(0, &[0x64, 0x86])],
            Target::I686Windows => &[(0, &[0x4c, 0x01])],
            _ => &[(0, &[0xcf, 0xfa, 0xed, 0xfe, 12, 0, 0, 1])],
        };
        assert!(expected.iter().all(|&(at, bytes)| object[at..].starts_with(bytes)), "{flags}");
    });
}

#[test]
fn integer_is_small_only_where_the_word_holds_it() {
    let project = Project::new("%%- m.erl\n-module(m).\n-export([f/0]).\nf() -> 1 bsl 40.");
    for target in Target::ALL {
        let llvm = project.output(&format!("build m.erl --emit llvm --target {target}"));
        let is_immediate = llvm.contains(&format!("i64 {}", 1_i64 << 42));
        assert_eq!(is_immediate, target.word() == Word::Bits64, "{target}");
    }
}

#[test]
fn every_transfer_is_a_jump() {
    let project = Project::new(SOURCE);
    each_configuration(|_, transfers, flags| {
        let assembly = project.output(&format!("build m.erl --emit asm {flags}"));
        let instructions = || assembly.lines().filter_map(|it| it.trim().split_once('\t'));
        let is_call = |name| matches!(name, "call" | "calll" | "callq" | "bl" | "blr" | "blx");
        // A call goes by name to a C function: a leaf, a helper or one of the compiler's own.
        for (_, callee) in instructions().filter(|it| is_call(it.0)) {
            let name = callee.trim_start_matches(['"', '_']);
            let is_c = ["leaf.", "erlcast_", "aeabi_"].iter().any(|start| name.starts_with(start));
            assert!(is_c, "{flags}: a call to {callee}");
        }
        let jumps_to = |callee| {
            instructions().any(|(name, to)| name.starts_with(['j', 'b']) && to.contains(callee))
        };
        let jumps = ["erlcast.native", "erlcast.raise"].map(jumps_to);
        assert_eq!(jumps, [transfers != Transfers::Trampoline; 2], "{flags}");
    });
}
