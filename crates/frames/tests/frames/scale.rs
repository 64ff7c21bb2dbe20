//! Large bodies: no recursion over the graph, and a plan that grows as the body does.

use std::ops::Range;

use erlcast_frames::{check, lower};

use crate::toy::Toy;

/// Checks that the plan of `text` has at most `bound` actions.
#[track_caller]
fn check_size(text: &str, bound: usize) {
    let toy = Toy::parse(text);
    let plan = lower(&toy);
    assert_eq!(check(&toy, &plan), Ok(()));
    let handlers = plan.handlers.values().map(|handler| &handler.actions);
    let safepoints = plan.safepoints.values().flat_map(|it| [&it.suspend, &it.restore]);
    let lists = plan.before.values().chain(plan.edges.values()).chain(handlers).chain(safepoints);
    let actions: usize = lists.map(Vec::len).sum();
    assert!(actions <= bound, "{actions} actions");
}

fn each(range: Range<usize>, line: impl Fn(usize) -> String) -> String {
    range.map(line).collect()
}

fn values(range: Range<usize>) -> String {
    each(range, |n| format!(" v{n}"))
}

#[test]
fn calls_whose_results_all_stay_live() {
    const N: usize = 10_000;
    let calls = each(0..N, |n| format!("v{n} = call;"));
    check_size(&format!("b0:; {calls} leave{}", values(0..N)), 2 * N);
}

#[test]
fn calls_under_one_handler() {
    const N: usize = 10_000;
    let calls = each(1..N, |n| format!("b{n}:; v{n} = call v{} -> b{} b{};", n - 1, n + 1, N + 1));
    check_size(&format!("b0 v0:; jump b1; {calls} b{N}:; leave; b{}:; return v0", N + 1), 3);
}

#[test]
fn clauses_that_call_and_loop() {
    const N: usize = 10_000;
    let clauses = each(2..N, |n| {
        let (next, body) = (n + 1, N + n);
        format!(
            "b{n}:; v{n} = op v1; branch v{n} -> b{body} b{next}; b{body}:; call; jump b1 v{n};"
        )
    });
    check_size(&format!("b0 v0:; jump b1 v0; b1 v1:; jump b2; {clauses} b{N}:; return v0"), 6 * N);
}

#[test]
fn nested_branches() {
    const N: usize = 2_000;
    let levels = each(0..N, |n| {
        let (inner, join, outer) = (n + 1, N + 1 + n, N + n);
        let after =
            if n == 0 { format!("call; leave{}", values(0..1)) } else { format!("jump b{outer}") };
        format!("b{n}:; v{n} = op; branch v{n} -> b{inner} b{join}; b{join}:; op v{n}; {after};")
    });
    check_size(&format!("{levels} b{N}:; call; jump b{}", 2 * N), 30 * N);
}

#[test]
fn many_values_pass_many_optional_calls_and_loops() {
    const N: usize = 500;
    let all = values(0..N);
    for body in ["call; jump b{next}", "branch -> b{this} b{next}"] {
        let stages = each(0..N, |n| {
            let (test, this, next) = (2 * n + 1, 2 * n + 2, 2 * n + 3);
            let body =
                body.replace("{next}", &next.to_string()).replace("{this}", &this.to_string());
            format!("b{test}:; branch -> b{this} b{next}; b{this}:; {body};")
        });
        check_size(&format!("b0{all}:; jump b1; {stages} b{}:; leave{all}", 2 * N + 1), 5 * N);
    }
}
