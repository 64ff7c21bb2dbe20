//! Turns a list of numbers into a well-scoped Erlang program that ends.
//!
//! A grammar gives literals and templates for each *sort* of value, named by a letter. Sort `r` is
//! the one that the template is asked for. In a template:
//!
//! | Text | Meaning |
//! |---|---|
//! | `$i`, `?i`, `%i` | An expression of sort `i`; one that is legal in a guard; a variable or literal |
//! | `X'` | A variable that belongs to this use of the template |
//! | `@i`, `@iX` | A new variable, or `X'`, which later expressions can use as an `i` |
//! | `!iX` | No text, but later expressions can use `X'` as an `i` |
//! | `^` | The variables of this template go out of scope |
//! | `~M` | One of the words of `M` |
//! | `\?` | The character itself. In a literal, `\` is a space |
//!
//! A function calls itself only as its template says, and otherwise only earlier functions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The entries under each heading of a grammar's text.
pub(super) struct Grammar(BTreeMap<(char, &'static str), Vec<&'static str>>);

impl Grammar {
    pub(super) fn read(text: &'static str) -> Grammar {
        let kinds = ["one-of", "includes", "literals", "words", "guards", "bodies"];
        let (mut sections, mut key) = (BTreeMap::<_, Vec<_>>::new(), ('r', ""));
        for mut line in text.lines().filter(|it| !it.is_empty() && !it.starts_with("//")) {
            let heading = line.strip_prefix('[').and_then(|it| it.split_once(']'));
            match heading.map(|(name, rest)| (name.split_once(' '), name, rest)) {
                Some((Some((sort, kind)), _, rest)) if kinds.contains(&kind) => {
                    (key, line) = ((letter(sort), kind), rest);
                }
                Some((None, name @ "functions", rest)) => (key, line) = (('r', name), rest),
                _ => {}
            }
            let entries = sections.entry(key).or_default();
            if kinds[..4].contains(&key.1) {
                entries.extend(line.split_whitespace());
            } else if !line.is_empty() {
                entries.push(line);
            }
        }
        Grammar(sections)
    }

    fn entries(&self, sort: char, kind: &'static str) -> &[&'static str] {
        self.0.get(&(sort, kind)).map_or(&[], Vec::as_slice)
    }

    fn includes(&self, sort: char, other: char) -> bool {
        sort == other || self.entries(sort, "includes").iter().any(|it| letter(it) == other)
    }
}

fn letter(word: &str) -> char {
    word.chars().next().unwrap()
}

/// What decides a program.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub(super) choices: Vec<u16>,
    /// The parts that give way to a leaf or to nothing. They still take their choices, so the rest
    /// of the program stays as it is.
    pub(super) cuts: BTreeSet<usize>,
}

pub(super) struct Program {
    /// Some functions. The last has the program's name and returns, for `inputs`, its other inputs.
    pub(super) text: String,
    /// What can still be cut, each with the parts inside it.
    pub(super) parts: Vec<Range<usize>>,
}

const FUNCTIONS: usize = 2;
/// The calls of each function with arguments that the compiler cannot see.
const OPAQUE_CALLS: usize = 12;

pub(super) fn generate(grammar: &Grammar, recipe: &Recipe, name: &str) -> Program {
    let mut generator = Generator {
        grammar,
        choices: recipe.choices.iter(),
        cuts: &recipe.cuts,
        parts: Vec::new(),
        next_part: 0,
        scope: Vec::new(),
        functions: Vec::new(),
        names: 0,
    };
    let (mut text, mut clauses, mut inputs) = (String::new(), String::new(), Vec::new());
    for index in 0..FUNCTIONS {
        text += &generator.function(format!("{name}_{index}"));
    }
    for (index, function) in generator.functions.clone().iter().enumerate() {
        let callee = &function.name;
        clauses += &format!("{name}({{{index}, A, B, C}}) -> {callee}(A, B, C);\n");
        for call in 0..=OPAQUE_CALLS {
            let arguments = |it: &mut Generator| {
                function.parameters.iter().map(|&sort| it.leaf(sort)).collect::<Vec<_>>().join(", ")
            };
            match generator.part(arguments) {
                Some(constants) if call == 0 => {
                    clauses += &format!("{name}({index}) -> {callee}({constants});\n");
                    inputs.push(index.to_string());
                }
                Some(arguments) => inputs.push(format!("{{{index}, {arguments}}}")),
                None => {}
            }
        }
    }
    let text = format!("{text}{clauses}{name}(inputs) -> [{}].\n", inputs.join(",\n    "));
    Program { text, parts: generator.parts }
}

#[derive(Clone)]
struct Function {
    name: String,
    parameters: Vec<char>,
    result: char,
}

#[derive(Clone, Copy)]
struct Context {
    sort: char,
    depth: usize,
    in_guard: bool,
}

struct Generator<'a> {
    grammar: &'a Grammar,
    choices: std::slice::Iter<'a, u16>,
    cuts: &'a BTreeSet<usize>,
    parts: Vec<Range<usize>>,
    next_part: usize,
    scope: Vec<(String, char)>,
    functions: Vec<Function>,
    names: usize,
}

impl Generator<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.choices.next().map_or(0, |&it| usize::from(it) % count)
    }

    fn pick(&mut self, sort: char, kind: &'static str) -> &'static str {
        let entries = self.grammar.entries(sort, kind);
        entries[self.below(entries.len())]
    }

    /// What `make` gives, unless this part is cut.
    fn part(&mut self, make: impl FnOnce(&mut Self) -> String) -> Option<String> {
        let (part, known) = (self.next_part, self.parts.len());
        self.next_part += 1;
        let text = make(self);
        if self.cuts.contains(&part) {
            self.parts.truncate(known);
            return None;
        }
        self.parts.insert(known, part..self.next_part);
        Some(text)
    }

    fn function(&mut self, name: String) -> String {
        let (sorts, template) = self.pick('r', "functions").split_once(' ').unwrap();
        let earlier = self.functions.last().map(|it| it.result).filter(|_| self.below(2) == 0);
        let sort = earlier.unwrap_or_else(|| letter(self.pick('r', "one-of")));
        let mut parameters: Vec<_> =
            sorts.chars().map(|it| if it == 'r' { sort } else { it }).collect();
        let result = parameters.pop().unwrap();
        // The first function is often small enough to be inlined.
        let extra = usize::from(!self.functions.is_empty() || self.below(3) == 0);
        let depth = 1 + extra * (usize::from(template.matches('$').count() < 4) + self.below(2));
        let context = Context { sort, depth, in_guard: false };
        let text = self.fill(&template.replace("THIS", &name), context);
        self.functions.push(Function { name, parameters, result });
        text + "\n"
    }

    fn fill(&mut self, template: &str, context: Context) -> String {
        self.names += 1;
        let (mut text, outer, own) = (String::new(), self.scope.len(), self.names);
        let mut chars = template.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '^' => self.scope.truncate(outer),
                '\\' => text.extend(chars.next()),
                '\'' => text += &own.to_string(),
                '~' => text += self.pick(chars.next().unwrap(), "words"),
                '$' | '?' | '%' | '@' | '!' => {
                    let sort = match chars.next().unwrap() {
                        'r' => context.sort,
                        'a' => letter(self.pick('a', "one-of")),
                        sort => sort,
                    };
                    if let '@' | '!' = c {
                        self.names += 1;
                        let name = match chars.next_if(char::is_ascii_uppercase) {
                            Some(name) => format!("{name}{own}"),
                            None => format!("V{}", self.names),
                        };
                        text += if c == '@' { &name } else { "" };
                        self.scope.push((name, sort));
                    } else {
                        let depth = if c == '%' { 0 } else { context.depth };
                        let in_guard = context.in_guard || c == '?';
                        text += &self.expression(Context { sort, depth, in_guard });
                    }
                }
                _ => text.push(c),
            }
        }
        self.scope.truncate(outer);
        text
    }

    /// Mostly a recent variable, and now and then of the wrong sort.
    fn leaf(&mut self, mut sort: char) -> String {
        // An atom in a fun's place would name a function that does not exist.
        if self.below(100) == 99 && sort != 'g' {
            sort = letter(self.pick('a', "one-of"));
        }
        let fits = |it: &&(String, char)| self.grammar.includes(sort, it.1);
        let names: Vec<_> = self.scope.iter().rev().filter(fits).map(|it| it.0.clone()).collect();
        if !names.is_empty() && self.below(5) < 4 {
            return names[self.below(names.len()).min(self.below(names.len()))].clone();
        }
        format!("({})", self.pick(sort, "literals").replace('\\', " "))
    }

    fn expression(&mut self, context: Context) -> String {
        let leaf = self.leaf(context.sort);
        if context.depth == 0 || self.below(5) == 0 {
            return leaf;
        }
        let context = Context { depth: context.depth - 1, ..context };
        self.part(|it| format!("({})", it.compound(context))).unwrap_or(leaf)
    }

    fn compound(&mut self, mut context: Context) -> String {
        let (grammar, sort) = (self.grammar, context.sort);
        let callee = self.functions.iter().rfind(|it| grammar.includes(sort, it.result)).cloned();
        let template = match (if context.in_guard { 9 } else { self.below(10) }, callee) {
            (0..3, Some(Function { name, parameters, .. })) => {
                let arguments: Vec<_> = parameters.iter().map(|it| format!("${it}")).collect();
                return self.fill(&format!("{name}({})", arguments.join(", ")), context);
            }
            (3..5, _) => {
                context.depth = context.depth.min(1);
                self.pick('r', "bodies")
            }
            _ => {
                let narrower = grammar.entries(sort, "includes").first();
                let sort = narrower.filter(|_| self.below(4) == 3).map_or(sort, |it| letter(it));
                let bodies = if context.in_guard { &[] } else { grammar.entries(sort, "bodies") };
                let templates = [grammar.entries(sort, "guards"), bodies].concat();
                templates[self.below(templates.len())]
            }
        };
        self.fill(template, context)
    }
}
