//! The variables of an erlang.mk `Makefile`. It is read and not run: assignments and references to
//! variables count, but not conditional parts, nor calls of make's functions.

use std::collections::BTreeMap;

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::{Atom, Term};

use crate::config::pair;

/// How long a value may grow by references, each of which could double it.
const LONGEST: usize = 1 << 20;

/// The terms of an equal `rebar.config`, and the name and properties of the application.
type Meaning = (Vec<Term>, Option<(Atom, Term)>);

pub(crate) fn read(text: &str) -> Result<Meaning, String> {
    let variables = variables(text);
    let value = |name: &str| variables.get(name).map_or("", |it| it.trim());
    let atoms = |name: &str| value(name).split_whitespace().map(Term::atom).collect::<Vec<_>>();
    let term = |name: &str| {
        let text = Some(value(name)).filter(|it| !it.is_empty()).unwrap_or("[]");
        parse_term(FileId(0), text).map_err(|it| format!("`{name}`: {}", it.title))
    };

    let options = |name: &str| pair("erl_opts", Term::list(compiler_options(value(name))));
    let test = [options("TEST_ERLC_OPTS"), pair("deps", Term::list(atoms("TEST_DEPS")))];
    let mut config = vec![
        options("ERLC_OPTS"),
        pair("deps", Term::list(atoms("DEPS"))),
        pair("profiles", Term::list([pair("test", Term::list(test))])),
    ];
    for (variable, key) in
        [("ESCRIPT_NAME", "escript_name"), ("ESCRIPT_EMU_ARGS", "escript_emu_args")]
    {
        if !value(variable).is_empty() {
            config.push(pair(key, Term::string(value(variable))));
        }
    }
    if value("PROJECT").is_empty() {
        return Ok((config, None));
    }

    let core = vec![Term::atom("kernel"), Term::atom("stdlib")];
    let needed = [core, atoms("OTP_DEPS"), atoms("LOCAL_DEPS"), atoms("DEPS")].concat();
    let mut properties = vec![
        pair("description", Term::string(value("PROJECT_DESCRIPTION"))),
        pair(
            "vsn",
            Term::string(variables.get("PROJECT_VERSION").map_or("rolling", |it| it.trim())),
        ),
        pair("registered", Term::list(atoms("PROJECT_REGISTERED"))),
        pair("applications", Term::list(needed)),
        pair("optional_applications", Term::list(atoms("OPTIONAL_DEPS"))),
        pair("env", term("PROJECT_ENV")?),
    ];
    let usual = || Term::atom(format!("{}_app", value("PROJECT")));
    let callback = atoms("PROJECT_MOD").pop().unwrap_or_else(usual);
    properties.push(pair("mod", Term::tuple([callback, Term::Nil])));
    Ok((config, Some((value("PROJECT").into(), Term::list(properties)))))
}

fn variables(text: &str) -> BTreeMap<String, String> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut variables = BTreeMap::<String, String>::new();
    let mut conditions = 0_usize;
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let is_recipe = line.starts_with('\t');
        let line = line.split('#').next().unwrap_or_default().trim();
        let line = line.trim_start_matches("export ").trim_start_matches("override ");
        let (name, operator, value) = match line.split([' ', '\t', '(']).next() {
            _ if is_recipe => continue,
            Some("ifdef" | "ifndef" | "ifeq" | "ifneq") => {
                conditions += 1;
                continue;
            }
            Some("endif") => {
                conditions = conditions.saturating_sub(1);
                continue;
            }
            Some("define") => {
                let body: Vec<_> = lines.by_ref().take_while(|it| it.trim() != "endef").collect();
                (line.split_whitespace().nth(1).unwrap_or_default(), None, body.join("\n"))
            }
            _ => {
                let Some((left, value)) = line.split_once('=') else { continue };
                let name = left.trim_end_matches(['+', '?', ':']).trim();
                (name, left.chars().next_back(), value.trim().to_owned())
            }
        };
        if conditions > 0 {
            continue;
        }
        let value = expand(&value, &variables);
        match (operator, variables.get_mut(name)) {
            (Some('+'), Some(old)) => old.extend([" ", &value]),
            (Some('?'), Some(_)) => {}
            _ => _ = variables.insert(name.to_owned(), value),
        }
    }
    variables
}

/// Replaces each `$(NAME)`. A call of a function is no variable's name, and so gives nothing.
fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("$(") {
        let mut depth = 1;
        let end = after.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let Some(end) = end else { break };
        let value = variables.get(&after[..end]).filter(|it| expanded.len() + it.len() < LONGEST);
        expanded.extend([before, value.map_or("", String::as_str)]);
        rest = &after[end + 1..];
    }
    expanded + rest
}

/// The options that `erlc` makes of a command line.
fn compiler_options(line: &str) -> Vec<Term> {
    let term = |text: &str| parse_term(FileId(0), text).ok();
    let mut words = words(line).into_iter();
    let mut options = Vec::new();
    while let Some(mut word) = words.next() {
        if word == "-D" || word == "-I" {
            word.extend(words.next());
        }
        options.extend(if let Some(option) = word.strip_prefix('+') {
            term(option)
        } else if let Some(define) = word.strip_prefix("-D") {
            let (name, value) = define.split_once('=').unwrap_or((define, "true"));
            term(value).map(|value| Term::tuple([Term::atom("d"), Term::atom(name), value]))
        } else if let Some(folder) = word.strip_prefix("-I") {
            Some(pair("i", Term::string(folder)))
        } else {
            (word == "-Werror").then(|| Term::atom("warnings_as_errors"))
        });
    }
    options
}

/// Splits a line as a shell does.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            '\\' if quote != Some('\'') => words[last].extend(characters.next()),
            ' ' | '\t' if quote.is_none() => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
