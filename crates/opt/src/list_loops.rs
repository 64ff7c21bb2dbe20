//! Turns the natives that walk a list into loops.
//!
//! ```text
//! %2 = call native lists:member/2(%0, %1)     jump b1(%1)
//!                                           b1(%3):
//!                                             if is_cons(%3) then b2 else b4
//!                                           b2:
//!                                             %4 = head(%3)
//!                                             if exact(%4, %0) then ...
//! ```
//!
//! Most lists are so short that the way into the runtime and back costs more than the walk. A loop
//! can be preempted as any other, and its exits decide the tests that follow it. Where a list turns
//! out to be improper, the native is called after all, for the sake of its exception.

use std::sync::LazyLock;

use erlcast_ir::analysis::Loops;
use erlcast_ir::{Block, Body, BodyBuilder, BodyId, Callee, Terminator, Unit, ValueId, parse};
use erlcast_term::{Mfa, Term};
use la_arena::ArenaMap;

use super::Context;
use super::splice::{Call, expand, size};
use super::tail_loops::names;
use super::types::Graph;

/// The largest body of a library that gets loops though nothing suggests that it is hot.
const SMALL_SIZE: usize = 40;
/// The largest body that gets any.
const FULL_SIZE: usize = 800;
/// The most constants that become the cases of a switch.
const MOST_CASES: usize = 64;
/// The last position of a key for which there is a loop.
const LAST_POSITION: u32 = 4;

/// The loop that the native `name` does over its argument `list`.
///
/// `before` makes `state` of the arguments. `cell` starts in `b5` with the head `%11` and the tail
/// `%12`, and jumps to `b1` to go on. `end` gives the result for nil.
struct Walk<'a> {
    name: &'a str,
    params: &'a str,
    list: &'a str,
    before: &'a str,
    state: (&'a str, &'a str),
    cell: &'a str,
    end: &'a str,
}

impl Walk<'_> {
    fn body(&self) -> Body {
        let Walk { name, params, list, before, state: (initial, state), cell, end } = self;
        let text = format!(
            "body0 {name} {{
               b0({params}): {before} jump b1({list}{initial})
               b1(%10{state}): if is_cons(%10) then b5 else b2
               b2: if exact(%10, []) then b3 else b4
               b3: {end}
               b4: %40 = call native {name}({params}) unreachable
               b5: %11 = head(%10) %12 = tail(%10) {cell} }}"
        );
        parse(&text).expect("it is well formed").bodies[Unit::MAIN].clone()
    }
}

const LENGTH: Walk<'_> = Walk {
    name: "erlang:length/1",
    params: "%0",
    list: "%0",
    before: "",
    state: (", int(0)", ", %20: int"),
    cell: "%21 = int_add(%20, int(1)) jump b1(%12, %21)",
    end: "%22 = tag(%20) return %22",
};

const APPEND: Walk<'_> = Walk {
    name: "erlang:'++'/2",
    params: "%0, %1",
    list: "%0",
    before: "%2 = list_open()",
    state: (", %2", ", %20"),
    cell: "%21 = list_append(%20, %11) jump b1(%12, %21)",
    end: "%22 = list_close(%2, %20, %1) return %22",
};

const REVERSE: Walk<'_> = Walk {
    name: "lists:reverse/2",
    params: "%0, %1",
    list: "%0",
    before: "",
    state: (", %1", ", %20"),
    cell: "%21 = cons(%11, %20) jump b1(%12, %21)",
    end: "return %20",
};

const MEMBER: Walk<'_> = Walk {
    name: "lists:member/2",
    params: "%0, %1",
    list: "%1",
    before: "",
    state: ("", ""),
    cell: "if exact(%11, %0) then b6 else b7  b6: return true  b7: jump b1(%12)",
    end: "return false",
};

/// The natives that look for a key, and what each makes of the tuple `%11` that has it.
const KEY_SEARCHES: [(&str, &str); 3] = [
    ("keyfind", "return %11"),
    ("keymember", "return true"),
    ("keysearch", "%22 = tuple(value, %11) return %22"),
];

fn key_search(name: &str, found: &str, position: u32) -> Body {
    let cell = format!(
        "if is_tuple(%11) then b6 else b9
         b6: %20 = tuple_size(%11) if less(%20, {position}) then b9 else b7
         b7: %21 = element[{}](%11) if equal(%21, %0) then b8 else b9
         b8: {found}
         b9: jump b1(%12)",
        position - 1
    );
    let name = &format!("lists:{name}/3");
    Walk { name, params: "%0, %1, %2", list: "%2", cell: &cell, ..MEMBER }.body()
}

struct Bodies {
    length: Body,
    append: Body,
    reverse: Body,
    member: Body,
    /// For each of [`KEY_SEARCHES`], by position.
    key_searches: [[Body; LAST_POSITION as usize]; KEY_SEARCHES.len()],
}

static BODIES: LazyLock<Bodies> = LazyLock::new(|| Bodies {
    length: LENGTH.body(),
    append: APPEND.body(),
    reverse: REVERSE.body(),
    member: MEMBER.body(),
    key_searches: KEY_SEARCHES
        .map(|(name, found)| std::array::from_fn(|at| key_search(name, found, at as u32 + 1))),
});

pub(super) fn make_loops(unit: &mut Unit, id: BodyId, context: &Context<'_>) -> bool {
    let body = &unit.bodies[id];
    let callees = || body.blocks.values().flat_map(Block::callees);
    if !callees().any(|it| matches!(it, Callee::Native(_))) || size(body) > FULL_SIZE {
        return false;
    }
    let is_all_worth_it = !context.is_library
        || size(body) <= SMALL_SIZE
        || callees().any(|callee| names(callee, unit, id));
    let graph = Graph::new(body);
    let loops = Loops::new(&graph.cfg, &graph.dominators);
    let constants: Constants =
        body.values.iter().filter_map(|(id, value)| Some((id, value.constant.clone()?))).collect();

    let body = &mut unit.bodies[id];
    let mut changed = false;
    for block in body.block_ids() {
        let is_worth_it = is_all_worth_it || loops.innermost(block).is_some();
        let terminator = &body.blocks[block].terminator;
        if !is_worth_it || matches!(terminator, Terminator::Raise { .. } | Terminator::Unreachable)
        {
            continue;
        }
        let copies = expand(body, block, |call| Some((replacement(&call, &constants)?, ())));
        changed |= !copies.is_empty();
    }
    changed
}

type Constants = ArenaMap<ValueId, Term>;

fn replacement(call: &Call<'_>, constants: &Constants) -> Option<Body> {
    let Callee::Native(native) = call.callee()? else { return None };
    let body = match (native.module, native.name, call.args) {
        ("erlang", "length", _) => &BODIES.length,
        ("erlang", "++", _) => &BODIES.append,
        ("lists", "reverse", _) => &BODIES.reverse,
        ("lists", "member", &[_, list]) => {
            match constants.get(list).and_then(member_of_constants) {
                Some(switch) => return Some(switch),
                None => &BODIES.member,
            }
        }
        ("lists", name, &[_, position, _]) => {
            let search = KEY_SEARCHES.iter().position(|it| it.0 == name)?;
            let &Term::Int(position) = constants.get(position)? else { return None };
            BODIES.key_searches[search].get(usize::try_from(position).ok()?.checked_sub(1)?)?
        }
        _ => return None,
    };
    Some(body.clone())
}

/// `lists:member/2` as a switch, for a list of atoms and integers.
fn member_of_constants(list: &Term) -> Option<Body> {
    let items = list.as_list().filter(|items| items.len() <= MOST_CASES)?;
    let mut body = BodyBuilder::function(Mfa::new("lists", "member", 2));
    let (found, missing) = (body.block(), body.block());
    let mut cases = Vec::new();
    for item in items {
        if !matches!(item, Term::Atom(_) | Term::Int(_)) {
            return None;
        }
        if !cases.contains(&(item.clone(), found)) {
            cases.push((item.clone(), found));
        }
    }
    body.switch(body.arguments()[0], cases, missing);
    for (block, answer) in [(found, true), (missing, false)] {
        body.switch_to(block);
        let answer = body.constant(Term::boolean(answer));
        body.ret(answer);
    }
    Some(body.finish())
}
