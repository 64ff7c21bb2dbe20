use std::collections::BTreeSet;

use erlcast_syntax::parse_text;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::call_groups;

const FUNCTIONS: usize = 7;

fn grouped(forms: &str) -> Vec<String> {
    let groups = call_groups(&parse_text(&format!("-module(m). {forms}")).module);
    groups.keys().map(|function| function.name.to_string()).collect()
}

#[test]
fn what_a_nif_may_replace_has_no_group() {
    let forms = "init() -> erlang:load_nif(\"m\", 0). stub() -> exit(not_loaded).";
    assert_eq!(grouped(forms), [""; 0]);
    assert_eq!(grouped(&format!("-nifs([stub/0]). {forms}")), ["init"]);
}

/// The nodes that a path of any length leads to from `start`.
fn reached(edges: &[Vec<usize>], start: usize) -> BTreeSet<usize> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(&edges[node]);
        }
    }
    seen
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_group_is_the_functions_that_reach_each_other(
        edges in vec(vec(0..FUNCTIONS, 0..3), FUNCTIONS),
    ) {
        let mut text = "-module(m).".to_owned();
        for (node, callees) in edges.iter().enumerate() {
            let calls: String = callees.iter().map(|callee| format!("f{callee}(), ")).collect();
            text += &format!(" f{node}() -> {calls}ok.");
        }
        let groups = call_groups(&parse_text(&text).module);
        prop_assert_eq!(groups.len(), FUNCTIONS);
        for (node, group) in groups.values().enumerate() {
            let mut circle = reached(&edges, node);
            circle.retain(|&other| reached(&edges, other).contains(&node));
            let members = group.members.iter().map(|member| member.name[1..].parse().unwrap());
            prop_assert_eq!(members.collect::<BTreeSet<usize>>(), circle);
        }
    }
}
