//! The variables of a `Makefile`, as make would have them after reading it.
//!
//! Nothing is run. A value that needs the shell, or a function of make's that is not here, is
//! unknown, and so is all that is made from it or assigned under a condition on it.

use std::cell::Cell;
use std::collections::BTreeMap;

/// How many bytes one value may take to work out. Each reference could double it.
const BUDGET: usize = 1 << 20;
/// How deep references and included files may nest.
const MAX_DEPTH: usize = 32;

/// A text, or what it needs that is not known.
pub(super) type Value = Result<String, String>;

/// What a `Makefile` can look at.
pub(super) trait Surroundings {
    /// The value of a variable that no line has assigned. erlang.mk defines some.
    fn inherited(&self, name: &str, has_erlang_mk: bool) -> Option<Value>;
    /// The text of an included file.
    fn include(&self, name: &str) -> Option<String>;
}

#[derive(Clone, Debug)]
enum Variable {
    /// As `:=` makes it.
    Expanded(Value),
    /// As `=` makes it: its references count when it is used.
    Deferred(String),
}

/// Whether the lines of a conditional part count.
#[derive(Clone)]
enum Branch {
    Taken,
    /// No branch has been taken so far.
    Waiting,
    Finished,
    Unknown(String),
}

pub(super) struct Variables<'a> {
    surroundings: &'a dyn Surroundings,
    table: BTreeMap<String, Variable>,
    budget: Cell<usize>,
    pub(super) has_erlang_mk: bool,
    /// The targets that have rules, as they are written.
    pub(super) targets: Vec<String>,
    /// The included files that could not be read.
    pub(super) unread: Vec<String>,
}

impl<'a> Variables<'a> {
    pub(super) fn read(text: &str, surroundings: &'a dyn Surroundings) -> Variables<'a> {
        let (table, budget, has_erlang_mk, targets, unread) = Default::default();
        let mut variables =
            Variables { surroundings, table, budget, has_erlang_mk, targets, unread };
        variables.read_lines(text, &mut Vec::new(), 0);
        variables
    }

    /// The value of `name`, which is empty if there is no such variable.
    pub(super) fn get(&self, name: &str) -> Value {
        self.budget.set(BUDGET);
        Ok(self.value(name, 0)?.trim().to_owned())
    }

    fn read_lines(&mut self, text: &str, branches: &mut Vec<Branch>, depth: usize) {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = text.lines();
        let mut is_in_rule = false;
        while let Some(line) = lines.next() {
            if is_in_rule && line.starts_with('\t') {
                continue;
            }
            self.budget.set(BUDGET);
            let line = without_comment(line);
            let line = line.trim().trim_start_matches("export ").trim_start_matches("override ");
            let (word, rest) = first_word(line);
            if self.read_conditional(word, rest, branches) {
                continue;
            }
            let body = (word == "define").then(|| {
                let body = lines.by_ref().take_while(|line| line.trim() != "endef");
                body.collect::<Vec<_>>().join("\n")
            });
            if branches.iter().any(|branch| matches!(branch, Branch::Waiting | Branch::Finished)) {
                continue;
            }

            if let Some(body) = body {
                let (name, operator) = split_operator(rest.strip_suffix('=').unwrap_or(rest));
                self.assign(name, operator, &body, branches);
            } else if let "include" | "-include" | "sinclude" = word {
                self.include(rest, word == "include", branches, depth);
            } else if let Some((left, value)) = line.split_once('=')
                && let (name, operator) = split_operator(left)
                && !name.contains(':')
            {
                is_in_rule = false;
                self.assign(name, operator, value.trim(), branches);
            } else if let Some((targets, _)) = line.split_once(':') {
                is_in_rule = true;
                self.targets.extend(targets.split_whitespace().map(str::to_owned));
            }
        }
    }

    /// Returns whether the line is a part of a conditional.
    fn read_conditional(&self, word: &str, rest: &str, branches: &mut Vec<Branch>) -> bool {
        match word {
            "ifdef" | "ifndef" | "ifeq" | "ifneq" => branches.push(self.decide(word, rest)),
            "endif" => _ = branches.pop(),
            "else" => {
                let Some(branch) = branches.last_mut() else { return true };
                match (&*branch, first_word(rest)) {
                    (Branch::Waiting, ("", _)) => *branch = Branch::Taken,
                    (Branch::Waiting, (word, rest)) => *branch = self.decide(word, rest),
                    (Branch::Taken, _) => *branch = Branch::Finished,
                    (Branch::Finished | Branch::Unknown(_), _) => {}
                }
            }
            _ => return false,
        }
        true
    }

    fn decide(&self, word: &str, rest: &str) -> Branch {
        let holds = || {
            if word.ends_with("def") {
                return Ok(match self.variable(self.expand(rest, 0)?.trim()) {
                    Some(Variable::Deferred(text)) => !text.is_empty(),
                    Some(Variable::Expanded(value)) => !value?.is_empty(),
                    None => false,
                });
            }
            let sides = match rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
                Some(inner) => arguments(inner),
                None => rest.split(['"', '\'']).skip(1).step_by(2).collect(),
            };
            let [left, right] = sides[..] else { return Err(format!("{word} {rest}")) };
            Ok(self.expand(left.trim(), 0)? == self.expand(right.trim(), 0)?)
        };
        match holds() {
            Ok(holds) if holds != word.starts_with("ifn") => Branch::Taken,
            Ok(_) => Branch::Waiting,
            Err(need) => Branch::Unknown(need),
        }
    }

    fn include(&mut self, names: &str, is_needed: bool, branches: &mut Vec<Branch>, depth: usize) {
        if names.ends_with("erlang.mk") || names.contains("ERLANG_MK_FILENAME") {
            self.has_erlang_mk = true;
            return;
        }
        let Some(expanded) = self.expand(names, 0).ok().filter(|_| depth < MAX_DEPTH / 8) else {
            return self.unread.push(names.to_owned());
        };
        for name in expanded.split_whitespace() {
            match self.surroundings.include(name) {
                Some(text) => self.read_lines(&text, branches, depth + 1),
                None if is_needed || name.contains('*') => self.unread.push(name.to_owned()),
                None => {}
            }
        }
    }

    fn assign(&mut self, name: &str, operator: Option<char>, text: &str, branches: &[Branch]) {
        let Ok(name) = self.expand(name, 0) else { return };
        let doubt = branches.iter().find_map(|branch| match branch {
            Branch::Unknown(need) => Some(need.clone()),
            _ => None,
        });
        let new = match (operator, self.variable(&name), doubt) {
            (Some('?'), Some(_), _) => return,
            (_, _, Some(need)) => Variable::Expanded(Err(need)),
            (Some('!'), _, _) => Variable::Expanded(Err(format!("!= {text}"))),
            (Some(':'), _, _) => Variable::Expanded(self.expand(text, 0)),
            (Some('+'), Some(Variable::Deferred(old)), _) => {
                Variable::Deferred(format!("{old} {text}"))
            }
            (Some('+'), Some(Variable::Expanded(old)), _) => Variable::Expanded(
                old.and_then(|old| Ok(format!("{old} {}", self.expand(text, 0)?))),
            ),
            _ => Variable::Deferred(text.to_owned()),
        };
        self.table.insert(name, new);
    }

    fn variable(&self, name: &str) -> Option<Variable> {
        let inherited = || self.surroundings.inherited(name, self.has_erlang_mk);
        self.table.get(name).cloned().or_else(|| inherited().map(Variable::Expanded))
    }

    fn value(&self, name: &str, depth: usize) -> Value {
        match self.variable(name) {
            Some(Variable::Deferred(text)) => self.expand(&text, depth + 1),
            Some(Variable::Expanded(value)) => value,
            None => Ok(String::new()),
        }
    }

    /// Replaces each `$(...)`, `${...}` and `$X`.
    fn expand(&self, text: &str, depth: usize) -> Value {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            let Some(first) = after.chars().next() else { break };
            let (reference, end) = match first {
                '(' | '{' => closing(after).map(|end| (&after[1..end], end + 1)).ok_or(text)?,
                _ => (&after[..first.len_utf8()], first.len_utf8()),
            };
            if depth > MAX_DEPTH {
                return Err(format!("$({reference})"));
            }
            let value =
                if first == '$' { "$".into() } else { self.reference(reference, depth + 1)? };
            self.budget.set(self.budget.get().checked_sub(value.len() + 1).ok_or(text)?);
            expanded.extend([before, &value]);
            rest = &after[end..];
        }
        Ok(expanded + rest)
    }

    fn reference(&self, text: &str, depth: usize) -> Value {
        let expand = |text| self.expand(text, depth);
        let Some((function, rest)) = text.split_once([' ', '\t', ':']) else {
            return self.value(&expand(text)?, depth);
        };
        match (function, &arguments(rest)[..]) {
            ("strip", _) => Ok(expand(rest)?.split_whitespace().collect::<Vec<_>>().join(" ")),
            ("if", [condition, then, ..]) if !expand(condition)?.trim().is_empty() => expand(then),
            ("if", [_, _]) => Ok(String::new()),
            ("if", [_, _, otherwise]) => expand(otherwise),
            ("filter" | "filter-out", [patterns, words]) => {
                let (patterns, words) = (expand(patterns)?, expand(words)?);
                let is_kept = |word: &&str| {
                    let is_named = patterns.split_whitespace().any(|it| fits(it, word));
                    is_named == (function == "filter")
                };
                Ok(words.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" "))
            }
            _ => Err(format!("$({text})")),
        }
    }
}

/// Whether `word` fits a pattern, in which `%` stands for anything.
fn fits(pattern: &str, word: &str) -> bool {
    match pattern.split_once('%') {
        Some((start, end)) => word.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == word,
    }
}

fn without_comment(line: &str) -> String {
    let is_comment = |&(at, _): &(usize, &str)| !line[..at].ends_with('\\');
    let end = line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at);
    line[..end].replace("\\#", "#")
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim())
}

/// The name before an `=`, and the character that says what kind of assignment it is.
fn split_operator(left: &str) -> (&str, Option<char>) {
    let name = left.trim_end_matches(['+', '?', ':', '!']);
    (name.trim(), left[name.len()..].chars().next())
}

/// Where the bracket at the start of `text` is closed.
fn closing(text: &str) -> Option<usize> {
    let (open, close) = if text.starts_with('(') { ('(', ')') } else { ('{', '}') };
    let mut depth = 0;
    text.find(|character| {
        depth += i32::from(character == open) - i32::from(character == close);
        depth == 0
    })
}

/// The parts of `text` between the commas that are outside brackets.
fn arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|character| {
        depth +=
            i32::from(matches!(character, '(' | '{')) - i32::from(matches!(character, ')' | '}'));
        character == ',' && depth == 0
    });
    parts.collect()
}
