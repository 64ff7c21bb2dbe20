//! Generates Erlang modules that end, and that mostly give each operator the type that it takes.
//!
//! A module's `main(N)` gives the result or exception of its `N`th expression, with what that wrote
//! to the dictionary and left in the mailbox. `outcome(N)` is the same without the stack trace. The
//! process must be registered as `self`.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Integer,
    Float,
    List,
    Pair,
    Bits,
    Map,
    Record,
    Boolean,
    Fun,
}

use Type::*;

/// The last is left out where two terms are compared, since nothing defines the order of funs.
const TYPES: [Type; 13] =
    [Integer, Integer, Integer, Float, Float, List, List, Pair, Bits, Map, Record, Boolean, Fun];

const LIBRARY: &str = "
-record(r, {count = 0, weight = 1.5, items = []}).
main(N) -> put(log, []), {try run(N) catch C:R:S -> {C, R, S} end, get(log), drain()}.
outcome(N) -> put(log, []), {try run(N) catch C:R -> {C, R} end, get(log), drain()}.
drain() -> receive M -> [M | drain()] after 0 -> [] end.
id(X) -> put(x, X), get(x).
note(X) -> put(log, [X | get(log)]), X.
fold(F, A, [H | T]) -> fold(F, F(H, A), T); fold(_, A, []) -> A.
map(F, [H | T]) -> [F(H) | map(F, T)]; map(_, []) -> [].
find(K, [K | _]) -> {ok, K}; find(K, [_ | T]) -> find(K, T); find(_, []) -> error.
";

/// How many expressions `run/1` chooses from.
pub(super) const RUNS: i64 = 8;

/// The module that `choices` lead to. Fewer and smaller choices give a simpler one.
pub(super) fn generate(choices: &[u8]) -> String {
    let mut generator =
        Generator { choices: choices.iter(), scope: Vec::new(), functions: Vec::new(), names: 0 };
    let mut text = LIBRARY.to_owned();
    for _ in 0..3 {
        text += &generator.function();
    }
    for run in 0..RUNS {
        let (index, params, _) = generator.functions[2 - run as usize % 3].clone();
        let hide = |it: String| if run % 4 == 0 { it } else { format!("id({it})") };
        let args: Vec<_> = params.iter().map(|&it| hide(generator.leaf(it))).collect();
        let end = if run + 1 == RUNS { "." } else { ";" };
        writeln!(text, "run({run}) -> [f{index}({})]{end}", args.join(", ")).unwrap();
    }
    text
}

struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    scope: Vec<(String, Type)>,
    functions: Vec<(usize, Vec<Type>, Type)>,
    names: usize,
}

impl Generator<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.choices.next().map_or(0, |&it| usize::from(it) % count)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// In a template, `$i` is an expression of a type and `@i` binds a variable of it, which is in
    /// scope until the next `^` or the end. `$r` has the type that is asked for, `$a` any, and
    /// `$o` any that has an order.
    fn fill(&mut self, template: &str, wanted: Type, depth: u32) -> String {
        let (mut text, outer) = (String::new(), self.scope.len());
        let mut chars = template.chars();
        while let Some(c) = chars.next() {
            if c == '^' {
                self.scope.truncate(outer);
            } else if c == '$' || c == '@' {
                let ty = match chars.next() {
                    Some('i') => Integer,
                    Some('f') => Float,
                    Some('l') => List,
                    Some('p') => Pair,
                    Some('s') => Bits,
                    Some('m') => Map,
                    Some('c') => Record,
                    Some('b') => Boolean,
                    Some('g') => Fun,
                    Some('r') => wanted,
                    Some('o') => self.pick(&TYPES[..TYPES.len() - 1]),
                    _ => self.pick(&TYPES),
                };
                if c == '$' {
                    text += &self.expression(ty, depth);
                } else {
                    self.names += 1;
                    write!(text, "V{}", self.names).unwrap();
                    self.scope.push((format!("V{}", self.names), ty));
                }
            } else {
                text.push(c);
            }
        }
        self.scope.truncate(outer);
        text
    }

    fn function(&mut self) -> String {
        let (mut result, index) = (self.pick(&TYPES), self.functions.len());
        let (first, template) = match self.below(18) {
            0 => (Integer, "F(@i, @r) -> $r."),
            1 => (Float, "F(@f, @r) -> $r."),
            2 => (Integer, "F(N, @r) when N >= 0, N < 4 -> F(N + 1, $r); ^F(@i, @r) -> $r."),
            3 => (
                Integer,
                "F(N, @r) when N < 1; N > 7 -> $r; ^F(N, @r) -> case $b of true -> F(N - 1, $r); false -> F(N - 2, $r) end.",
            ),
            4 => (List, "F([@i | T], @r) -> F(T, $r); ^F([], @r) -> $r."),
            5 => (Bits, "F(<<@i, T/binary>>, @r) -> F(T, $r); ^F(@s, @r) -> $r."),
            6 => (
                Bits,
                "F(<<1:1, @i:3, T/bits>>, @r) -> F(T, $r); ^F(<<@i/utf8, T/bits>> = @s, @r) -> F(T, $r); ^F(<<>>, @r) -> $r.",
            ),
            7 | 14 | 15 => (
                Integer,
                "F(N, @r) when N < 2; N > 5 -> 1; ^F(N, @r) -> case F(N - 1, $r) of @r -> case F(N - 2, $r) of @r -> $r end end.",
            ),
            8 => {
                result = Pair;
                (List, "F([@i | T], {@i, @f}) -> F(T, {$i, $f}); ^F([], @p) -> $p.")
            }
            9 => {
                result = Record;
                (
                    List,
                    "F([@i | T], #r{count = @i} = @c) -> F(T, $c#r{count = $i}); ^F([], @c) -> $c.",
                )
            }
            10 => (
                Integer,
                "F(N, @r) when N > 0, N < 4 -> self ! {tick, $i}, F(N - 1, $r); ^F(_, @r) -> receive {tick, @i} -> F(0, $r) after 0 -> ^$r end.",
            ),
            16 | 17 => {
                result = List;
                (
                    Integer,
                    "F(0 = N, L) -> [N | L]; F(1, L) -> [1 | L]; F(2, L) -> [1 | L]; F(N, L) when N > 4 -> [N | L]; F(@i, @l) -> $l.",
                )
            }
            choice => {
                result = List;
                let templates = [
                    "F([@i | T], @l) -> [$i | F(T, $l)]; ^F([], @l) -> $l.",
                    "F([H | T], @l) when H > 2 -> [$i, H | F(T, $l)]; ^F([_ | T], L) -> F(T, L); F([], @l) -> $l.",
                    "F([A | T], [B | _] = L) when A < B -> [A + 1 | F(T, L)]; F(L, [@i | T]) -> [$i | F(L, T)]; F(L, []) -> L.",
                ];
                (List, templates[choice - 11])
            }
        };
        let depth = self.below(4) as u32;
        let text = self.fill(&template.replace('F', &format!("f{index}")), result, depth);
        self.functions.push((index, vec![first, result], result));
        text + "\n"
    }

    fn leaf(&mut self, mut ty: Type) -> String {
        if self.below(64) == 63 {
            ty = self.pick(&TYPES);
        }
        let names: Vec<_> =
            self.scope.iter().filter(|it| it.1 == ty).map(|it| it.0.clone()).collect();
        if !names.is_empty() && self.below(4) < 3 {
            return names[names.len() - 1 - self.below(names.len())].clone();
        }
        let literals: &[&str] = match ty {
            Integer => &[
                "1",
                "0",
                "2",
                "3",
                "5",
                "(-1)",
                "(-7)",
                "255",
                "256",
                "65537",
                "536870911",
                "(-536870912)",
                "4294967295",
                "2305843009213693951",
                "(-2305843009213693952)",
                "18446744073709551616",
            ],
            Float => &["1.5", "0.0", "(-2.0)", "(-0.0)", "3", "0.25", "1.0e308"],
            List => &[
                "[3, 1, 4]",
                "[]",
                "[2]",
                "[5, 0, 7, -1]",
                "[1, 4, 3, a]",
                "[3, 9 | 2]",
                "[1, 2.5]",
            ],
            Pair => &["{1, 2.0}", "{7, 0.5}"],
            Bits => &["<<1, 200, 3>>", "<<>>", "<<\"aéb\"/utf8>>", "<<153, 65, 9:4>>"],
            Map => &["#{a => 1, b => 2}", "#{a => 3}"],
            Record => &["#r{}", "#r{count = 4, items = [2, 6]}"],
            Boolean => &["true", "false"],
            Fun => &["fun id/1", "fun note/1"],
        };
        format!("({})", self.pick(literals))
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let template = match self.below(10) {
            0 => return self.leaf(ty),
            1 if let Some((index, params, _)) =
                self.functions.iter().rfind(|it| it.2 == ty).cloned() =>
            {
                return format!(
                    "(f{index}({}, {}))",
                    self.leaf(params[0]),
                    self.expression(ty, depth)
                );
            }
            1..=3 => self.pick(CONTROL),
            _ => self.pick(operations(ty)),
        };
        format!("({})", self.fill(template, ty, depth))
    }
}

const CONTROL: &[&str] = &[
    "case $b of true -> $r; false -> $r end",
    "case $a of @r -> $r end",
    "case $i of @i -> $r end",
    "case $f of @f -> $r end",
    "case $i of 0 -> $r; 1 -> $r; 255 -> $r; @i -> $r end",
    "case $l of [@i | @l] -> $r; ^_ -> $r end",
    "case $p of {@i, @f} -> $r end",
    "case $m of #{b := @i} -> $r; ^#{} -> $r end",
    "case $s of <<@i:3, @i:5/signed, @s/binary>> -> $r; ^_ -> $r end",
    "case find($i, $l) of {ok, @i} -> $r; ^error -> $r end",
    "case (case $b of true -> {ok, $r}; _ -> none end) of {ok, @r} -> $r; ^none -> $r end",
    "try $r catch _:@i -> $r end",
    "try $r of @r -> $r catch ^error:badarith -> $r end",
    "try $r after note($i) end",
    "case $b of true -> $r; false -> throw($i) end",
    "fold(fun(@i, @r) -> $r end, ^$r, $l)",
    "try fold(fun(@i, @r) -> case $b of true -> $r; false -> throw($i) end end, ^$r, $l) catch _:@i -> $r end",
    "try map(fun(1) -> $i end, $l) of _ -> $r catch error:function_clause -> $r end",
    "case lists:keyfind($i, 1, [$a, $p, {1.0, 2.0} | $a]) of {_, @f} -> $r; ^_ -> $r end",
    "case lists:keysearch($f, 2, [$p, $c]) of {value, {@i, _}} -> $r; ^_ -> $r end",
    "note($r)",
    "case [$i | $l] of [@i | @l] -> $r end",
    "case self ! $p of @p -> case $b of true -> note($p), $r; false -> ^$r end end",
    "case $c of #r{count = 0} -> $r; #r{count = @i, items = @l} -> $r end",
    "begin self ! {a, $i}, self ! {b, $r}, receive {b, @r} -> $r after 0 -> ^$r end end",
    "begin self ! $p, receive {a, @i} -> $r; ^{1, @f} -> $r after 0 -> ^$r end end",
    "receive {a, @i} -> $r after 0 -> ^$r end",
];

fn operations(ty: Type) -> &'static [&'static str] {
    match ty {
        Integer => &[
            "$i + $i",
            "$i - $i",
            "$i * $i",
            "$i div $i",
            "$i rem $i",
            "$i rem 7",
            "$i band $i",
            "$i band 255",
            "$i bor $i",
            "$i bxor $i",
            "$i bsl 13",
            "$i bsr ($i band 63)",
            "bnot $i",
            "-$i",
            "($i * $i + $i) band 4294967295",
            "(($i band 536870911) * 16777619 bsl 20) band 65535",
            "(($i band 7) + ($i rem 3)) div 2 bxor ($i band 15)",
            "abs($i)",
            "max($i, $i)",
            "min($i, 9)",
            "length($l)",
            "length([$i | $a])",
            "hd($l)",
            "hd([$i | $l])",
            "element(1, $p)",
            "byte_size($s)",
            "map_get(a, $m)",
            "maps:get($i, $m)",
            "case maps:find($i, $m) of error -> $i; _ -> map_size($m) end",
            "case is_map_key($i, $m) of true -> $i; false -> 0 end",
            "$c#r.count",
            "$g($i)",
        ],
        Float => &[
            "$f + $f",
            "$f * $f",
            "$f - $f",
            "$f / $f",
            "$f * $f + 0.5",
            "($f - $f) * $f / 2",
            "$i / 4",
            "$f * $i",
            "-$f",
            "float($i)",
            "element(2, $p)",
            "$c#r.weight",
            "max($f, $f)",
        ],
        List => &[
            "[$i | $l]",
            "[$i, $i]",
            "$l ++ $l",
            "[$i] ++ $l",
            "lists:reverse($l, $l)",
            "[$i | $a] ++ $l",
            "map($g, $l)",
            "case $l of @l -> [X + 1 || X <- $l, $b] end",
        ],
        Pair => &["{$i, $f}", "setelement(1, $p, $i)", "setelement(2, setelement(1, $p, $i), $f)"],
        Bits => &["<<$i, $s/bits>>", "<<$s/binary, $i:4>>", "<<$i:16/little>>"],
        Map => &["#{a => $i, b => $i}", "$m#{a := $i}", "$m#{b => $i}", "$m#{$i => $i}"],
        Record => &[
            "#r{count = $i}",
            "#r{weight = $f, items = $l}",
            "$c#r{weight = $f}",
            "($c#r{count = $i})#r{items = $l}",
        ],
        Boolean => &[
            "$i < $i",
            "$i >= $i",
            "$i =:= $i",
            "$f < $f",
            "$f > $i",
            "$f == $f",
            "$f =:= $f",
            "$o == $a",
            "$a < $o",
            "is_record($a, r)",
            "is_integer($a)",
            "is_float($f)",
            "is_binary($s)",
            "$b andalso $b",
            "$b orelse $b",
            "not $b",
            "lists:member($i, $l)",
            "lists:member($a, [0, 1, a, 1, 255])",
            "lists:keymember($i, 2, [$p, {1}, $a | $l])",
            "$i band 3 < 3",
            "$i rem 5 > -4",
        ],
        Fun => &["fun(@i) -> $i end", "fun(0) -> $i; (@i) -> $i end"],
    }
}
