//! Snapshots of LLVM's IR for small units.

use erlcast_framing::frame_form;
use expect_test::{Expect, expect};

use crate::{Options, Output, Source, Sources, Target, Transfers, compile_units};

/// The functions that `text` becomes, and the lines that their instructions are on.
#[track_caller]
fn check(text: &str, options: Options, expect: Expect) {
    let unit = erlcast_ir::parse(text).unwrap();
    erlcast_ir::verify(&unit).unwrap();
    let source = Source { folder: "src".into(), file: "m.erl".into(), start: 3, rows: vec![4, 5] };
    let sources = Sources::from([(unit.name.clone(), source)]);
    let form = frame_form(unit, options.target.word());
    form.check().unwrap();
    let llvm = compile_units("m", &[&form], &sources, &options, Output::Llvm).unwrap();
    let llvm = String::from_utf8(llvm).unwrap();
    let is_shown = |line: &&str| {
        let is_label = line.starts_with(|c: char| c.is_ascii_digit());
        let is_place = ["!DILocation", "!DILocalVariable"].iter().any(|it| line.contains(it));
        is_label || is_place || ["define", "  ", "}"].iter().any(|it| line.starts_with(it))
    };
    let lines = llvm.lines().filter(is_shown).filter_map(|line| line.split("; preds").next());
    expect.assert_eq(&lines.map(|line| line.trim_end().to_owned() + "\n").collect::<String>());
}

fn options() -> Options {
    Options::new(Target::X86_64Linux)
}

const TAIL_CALL: &str = "
    body0 m:f/2 {
    b0(%0, %1):
      tail_call m:g/2(%1, %0)
    }";

#[test]
fn tail_call_hands_the_frame_on() {
    check(
        TAIL_CALL,
        options(),
        expect![[r#"
        define hidden preserve_nonecc void @"m:f/2"(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %7, i64 %8, i64 %9, i64 %10) #0 {
          %12 = add i64 %3, -1
          %13 = icmp slt i64 %12, 0
          br i1 %13, label %14, label %15, !prof !0
        14:
          musttail call preserve_nonecc void @erlcast.preempt_entry(i64 %0, i64 %1, i64 %2, i64 %12, i64 ptrtoint (ptr @1 to i64), i64 %5, i64 %6, i64 poison, i64 poison, i64 poison, i64 poison)
          ret void
        15:
          musttail call preserve_nonecc void @"m:g/2"(i64 %0, i64 %1, i64 %2, i64 %12, i64 0, i64 %6, i64 %5, i64 poison, i64 poison, i64 poison, i64 poison)
          ret void
        }
    "#]],
    );
}

#[test]
fn plain_transfer_goes_through_the_process() {
    check(
        TAIL_CALL,
        Options { transfers: Transfers::Plain, ..options() },
        expect![[r#"
        define hidden void @"m:f/2"(i64 %0) #0 {
          %2 = inttoptr i64 %0 to ptr
          %3 = getelementptr i8, ptr %2, i64 16
          %4 = load i64, ptr %3, align 8
          %5 = getelementptr i8, ptr %2, i64 8
          %6 = add i64 %4, -1
          %7 = icmp slt i64 %6, 0
          br i1 %7, label %8, label %9, !prof !0
        8:
          store i64 %6, ptr %3, align 8
          store i64 ptrtoint (ptr @1 to i64), ptr %5, align 8
          musttail call void @erlcast.preempt_entry(i64 %0)
          ret void
        9:
          %10 = load i64, ptr %2, align 8
          %11 = inttoptr i64 %10 to ptr
          %12 = getelementptr i8, ptr %11, i64 8
          %13 = load i64, ptr %12, align 8
          %14 = load i64, ptr %11, align 8
          %15 = getelementptr i8, ptr %2, i64 72
          %16 = load i64, ptr %15, align 8
          %17 = getelementptr i8, ptr %2, i64 32
          %18 = load i64, ptr %17, align 8
          store i64 %13, ptr %11, align 8
          store i64 %14, ptr %12, align 8
          store i64 %18, ptr %17, align 8
          store i64 %16, ptr %15, align 8
          store i64 %6, ptr %3, align 8
          store i64 0, ptr %5, align 8
          musttail call void @"m:g/2"(i64 %0)
          ret void
        }
    "#]],
    );
}

#[test]
fn call_saves_what_it_needs_afterwards() {
    let text = "
        body0 m:f/1 {
        b0(%0):
          %1 = call m:g/0()
          tail_call m:h/2(%0, %1)
        }";
    check(
        text,
        options(),
        expect![[r#"
            define hidden preserve_nonecc void @"m:f/1"(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %7, i64 %8, i64 %9, i64 %10) #0 {
              %12 = icmp eq i64 %4, 0
              br i1 %12, label %18, label %13
            13:
              %14 = add i64 %1, 24
              %15 = inttoptr i64 %14 to ptr
              %16 = getelementptr i8, ptr %15, i64 -8
              %17 = load i64, ptr %16, align 8
              musttail call preserve_nonecc void @"m:h/2"(i64 %0, i64 %14, i64 %2, i64 %3, i64 0, i64 %17, i64 %5, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            18:
              %19 = add i64 %3, -1
              %20 = icmp slt i64 %19, 0
              br i1 %20, label %21, label %22, !prof !0
            21:
              musttail call preserve_nonecc void @erlcast.preempt_entry(i64 %0, i64 %1, i64 %2, i64 %19, i64 ptrtoint (ptr @1 to i64), i64 %5, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            22:
              %23 = inttoptr i64 %0 to ptr
              %24 = getelementptr i8, ptr %23, i64 40
              %25 = load i64, ptr %24, align 8
              %26 = add i64 %1, -24
              %27 = icmp ult i64 %26, %25
              br i1 %27, label %21, label %28, !prof !0
            28:
              %29 = inttoptr i64 %1 to ptr
              %30 = getelementptr i8, ptr %29, i64 -24
              store i64 ptrtoint (ptr @1 to i64), ptr %30, align 8
              %31 = getelementptr i8, ptr %29, i64 -8
              store i64 %5, ptr %31, align 8
              %32 = getelementptr i8, ptr %29, i64 -16
              store i64 1, ptr %32, align 8
              musttail call preserve_nonecc void @"m:g/0"(i64 %0, i64 %26, i64 %2, i64 %19, i64 0, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            }
        "#]],
    );
}

#[test]
fn loop_head_spills_only_on_its_slow_path() {
    let text = "
        body0 m:f/1 {
        b0(%0):
          jump b1(%0)
        b1(%1):
          %2 = tail(%1)
          jump b1(%2)
        }";
    check(
        text,
        options(),
        expect![[r#"
            define hidden preserve_nonecc void @"m:f/1"(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %7, i64 %8, i64 %9, i64 %10) #0 {
              %12 = icmp eq i64 %4, 0
              br i1 %12, label %21, label %16, !prof !0
            13:
              %.03 = phi i64 [ %.14, %34 ], [ %1, %21 ]
              %.01 = phi i64 [ %37, %34 ], [ %5, %21 ]
              %.0 = phi i64 [ %.1, %34 ], [ %3, %21 ]
              %14 = add i64 %.0, -1
              %15 = icmp slt i64 %14, 0
              br i1 %15, label %28, label %34, !prof !1
            16:
              %17 = add i64 %1, 24
              %18 = inttoptr i64 %17 to ptr
              %19 = getelementptr i8, ptr %18, i64 -8
              %20 = load i64, ptr %19, align 8
              br label %34
            21:
              %22 = inttoptr i64 %0 to ptr
              %23 = getelementptr i8, ptr %22, i64 40
              %24 = load i64, ptr %23, align 8
              %25 = add i64 %1, -24
              %26 = icmp ult i64 %25, %24
              br i1 %26, label %27, label %13, !prof !1
            27:
              musttail call preserve_nonecc void @erlcast.preempt_entry(i64 %0, i64 %1, i64 %2, i64 %3, i64 ptrtoint (ptr @1 to i64), i64 %5, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            28:
              %29 = inttoptr i64 %.03 to ptr
              %30 = getelementptr i8, ptr %29, i64 -24
              store i64 ptrtoint (ptr @1 to i64), ptr %30, align 8
              %31 = getelementptr i8, ptr %29, i64 -8
              store i64 %.01, ptr %31, align 8
              %32 = getelementptr i8, ptr %29, i64 -16
              store i64 1, ptr %32, align 8
              %33 = add i64 %.03, -24
              musttail call preserve_nonecc void @erlcast.preempt_return(i64 %0, i64 %33, i64 %2, i64 %14, i64 0, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            34:
              %.14 = phi i64 [ %17, %16 ], [ %.03, %13 ]
              %.12 = phi i64 [ %20, %16 ], [ %.01, %13 ]
              %.1 = phi i64 [ %3, %16 ], [ %14, %13 ]
              %35 = inttoptr i64 %.12 to ptr
              %36 = getelementptr i8, ptr %35, i64 7
              %37 = load i64, ptr %36, align 8
              br label %13
            }
        "#]],
    );
}

#[test]
fn try_is_a_handler_index_and_no_test() {
    let text = "
        body0 m:f/0 {
        b0:
          invoke %0 = call m:g/0() then b1 catch b2
        b1:
          return %0
        b2:
          %1 = caught_reason()
          return %1
        }";
    check(
        text,
        options(),
        expect![[r#"
            define hidden preserve_nonecc void @"m:f/0"(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %7, i64 %8, i64 %9, i64 %10) #0 {
              switch i64 %4, label %40 [
                i64 0, label %12
                i64 2, label %26
                i64 1, label %36
              ]
            12:
              %13 = add i64 %3, -1
              %14 = icmp slt i64 %13, 0
              br i1 %14, label %15, label %16, !prof !0
            15:
              musttail call preserve_nonecc void @erlcast.preempt_entry(i64 %0, i64 %1, i64 %2, i64 %13, i64 ptrtoint (ptr @1 to i64), i64 poison, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            16:
              %17 = inttoptr i64 %0 to ptr
              %18 = getelementptr i8, ptr %17, i64 40
              %19 = load i64, ptr %18, align 8
              %20 = add i64 %1, -16
              %21 = icmp ult i64 %20, %19
              br i1 %21, label %15, label %22, !prof !0
            22:
              %23 = inttoptr i64 %1 to ptr
              %24 = getelementptr i8, ptr %23, i64 -16
              store i64 ptrtoint (ptr @1 to i64), ptr %24, align 8
              %25 = getelementptr i8, ptr %23, i64 -8
              store i64 262146, ptr %25, align 8
              musttail call preserve_nonecc void @"m:g/0"(i64 %0, i64 %20, i64 %2, i64 %13, i64 0, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison)
              ret void
            26:
              %.0 = phi i64 [ %39, %36 ], [ %5, %11 ]
              %27 = add i64 %1, 16
              %28 = inttoptr i64 %27 to ptr
              %29 = load i64, ptr %28, align 8
              %30 = getelementptr i8, ptr %28, i64 8
              %31 = load i64, ptr %30, align 8
              %32 = and i64 %31, 262143
              %33 = inttoptr i64 %29 to ptr
              %34 = load i64, ptr %33, align 8
              %35 = inttoptr i64 %34 to ptr
              musttail call preserve_nonecc void %35(i64 %0, i64 %27, i64 %2, i64 %3, i64 %32, i64 %.0, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison) #0
              ret void
            36:
              %37 = inttoptr i64 %0 to ptr
              %38 = getelementptr i8, ptr %37, i64 56
              %39 = load i64, ptr %38, align 8
              br label %26
            40:
              unreachable
            }
        "#]],
    );
}

const MARKED: &str = "
    body0 m:f/1 {
      @0 = m:f/1 row 1
    b0(%0):
      %1 = line['X'](%0) @0
      tail_call m:g/1(%0)
    }";

#[test]
fn mark_has_a_line_and_its_variables() {
    check(
        MARKED,
        Options { debug: true, ..options() },
        expect![[r#"
        define hidden preserve_nonecc void @"m:f/1"(i64 %0, i64 %1, i64 %2, i64 %3, i64 %4, i64 %5, i64 %6, i64 %7, i64 %8, i64 %9, i64 %10) #0 prologue [1 x i8] c"\90" !dbg !4 {
          %12 = alloca [2 x i64], align 8, !dbg !8
          %13 = inttoptr i64 %0 to ptr, !dbg !8
          %14 = getelementptr i8, ptr %13, i64 24, !dbg !8
          %15 = load i64, ptr %14, align 8, !dbg !8
          store volatile i64 %15, ptr %12, align 8, !dbg !8
          %16 = getelementptr inbounds nuw i8, ptr %12, i64 8, !dbg !8
          store volatile i64 75, ptr %16, align 8, !dbg !8
          %17 = add i64 %3, -1, !dbg !8
          %18 = icmp slt i64 %17, 0, !dbg !8
          br i1 %18, label %19, label %24, !dbg !8, !prof !9
        19:
          %20 = load i64, ptr %13, align 8, !dbg !8
          %21 = inttoptr i64 %20 to ptr, !dbg !8
          store i64 %5, ptr %21, align 8, !dbg !8
          %22 = getelementptr i8, ptr %13, i64 32, !dbg !8
          store i64 %1, ptr %22, align 8, !dbg !8
          %23 = getelementptr i8, ptr %13, i64 8, !dbg !8
          store i64 ptrtoint (ptr @2 to i64), ptr %23, align 8, !dbg !8
          musttail call preserve_nonecc void @erlcast.preempt_entry(i64 %0, i64 %1, i64 %2, i64 %17, i64 ptrtoint (ptr @2 to i64), i64 %5, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison), !dbg !8
          ret void, !dbg !8
        24:
          store volatile i64 %5, ptr %16, align 8, !dbg !8
            #dbg_declare(ptr %12, !10, !DIExpression(DW_OP_plus_uconst, 8), !13)
            #dbg_declare(ptr %12, !14, !DIExpression(DW_OP_plus_uconst, 0), !13)
          call void asm sideeffect "nop", ""() #1, !dbg !13
          %25 = load i64, ptr %13, align 8, !dbg !13
          %26 = inttoptr i64 %25 to ptr, !dbg !13
          store i64 %5, ptr %26, align 8, !dbg !13
          %27 = getelementptr i8, ptr %13, i64 32, !dbg !13
          store i64 %1, ptr %27, align 8, !dbg !13
          %28 = getelementptr i8, ptr %13, i64 8, !dbg !13
          store i64 0, ptr %28, align 8, !dbg !13
          musttail call preserve_nonecc void @"m:g/1"(i64 %0, i64 %1, i64 %2, i64 %17, i64 0, i64 %5, i64 poison, i64 poison, i64 poison, i64 poison, i64 poison), !dbg !13
          ret void, !dbg !13
        }
        !8 = !DILocation(line: 3, scope: !4)
        !10 = !DILocalVariable(name: "X", scope: !11, file: !3, line: 5, type: !12)
        !13 = !DILocation(line: 5, scope: !11)
        !14 = !DILocalVariable(name: "self", scope: !11, file: !3, line: 5, type: !12)
    "#]],
    );
}

#[test]
fn sources_leave_no_trace_without_debug() {
    let unit = erlcast_ir::parse(MARKED).unwrap();
    let object = |start, debug| {
        let source =
            Source { start, rows: vec![start; 2], file: "m.erl".into(), folder: "src".into() };
        let sources = Sources::from([(unit.name.clone(), source)]);
        let form = frame_form(unit.clone(), options().target.word());
        compile_units("m", &[&form], &sources, &Options { debug, ..options() }, Output::Object)
    };
    assert_eq!(object(3, false).unwrap(), object(7, false).unwrap());
    assert_ne!(object(3, true).unwrap(), object(7, true).unwrap());
}

#[test]
fn loop_down_a_tree_fetches_both_children_and_one_down_a_chain_neither() {
    let prefetches = |second: u32| {
        let text = format!(
            "body0 m:f/2 {{
            b0(%0, %1):
              jump b1(%1)
            b1(%2):
              if is_tuple[3](%2) then b2 else b5
            b2:
              %3 = element[0](%2)
              if less(%0, %3) then b3 else b4
            b3:
              %4 = element[1](%2)
              jump b1(%4)
            b4:
              %5 = element[{second}](%2)
              jump b1(%5)
            b5:
              return %2
            }}"
        );
        let form = frame_form(erlcast_ir::parse(&text).unwrap(), options().target.word());
        let code = compile_units("m", &[&form], &Sources::new(), &options(), Output::Assembly);
        String::from_utf8(code.unwrap()).unwrap().matches("prefetcht0").count()
    };
    assert_eq!([prefetches(2), prefetches(1)], [2, 0]);
}
