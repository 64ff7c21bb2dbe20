//! erlang.mk runs suites with `ct_run`, whose arguments mean what rebar3's `ct_opts` do.

use erlcast_syntax::{FileId, parse_term};
use erlcast_term::Term;

use crate::config::{Config, head, pair};
use crate::reader::Reader;

/// The flags whose words are files or names.
const LISTS: [&str; 7] = ["config", "cover", "dir", "group", "include", "spec", "suite"];
/// Those whose one word is taken as it is.
const TEXTS: [&str; 5] = ["duration", "label", "logdir", "stylesheet", "until"];
/// Those whose one word is a term. Without a word they are `true`.
const TERMS: [&str; 12] = [
    "abort_if_missing_suites",
    "allow_user_terms",
    "basic_html",
    "create_priv_dir",
    "ct_hooks_order",
    "enable_builtin_hooks",
    "force_stop",
    "keep_logs",
    "multiply_timetraps",
    "repeat",
    "scale_timetraps",
    "verbosity",
];

/// The `ct_opts` for the `ct_run_args` in `config`. Of two with one key, the first counts. `-pa`
/// gives `code_path`, which is ours.
pub(super) fn options(reader: &Reader, config: &Config) -> Vec<Term> {
    let words: Vec<_> = config.list("ct_run_args").filter_map(Term::to_text).collect();
    let mut options = Vec::new();
    let mut is_for_erl = false;
    for part in words.chunk_by(|_, next| !next.starts_with(['-', '+'])) {
        let flag = part[0].trim_start_matches('-');
        if flag == "erl_args" {
            is_for_erl = true;
            continue;
        }
        match option(flag, &part[1..], is_for_erl) {
            Some(option) => add(&mut options, option),
            None => {
                let why = format!("erlcast does not know `{}` in `CT_OPTS`", part.join(" "));
                reader.refuse("CT_OPTS", &config.file, &why, "Give what is for `erl` in ERL_FLAGS");
            }
        }
    }
    options
}

fn option(flag: &str, words: &[String], is_for_erl: bool) -> Option<Term> {
    let texts = || Term::list(words.iter().map(|word| Term::string(word)));
    let atoms = || Term::list(words.iter().map(|word| Term::atom(word.as_str())));
    Some(match (flag, words) {
        ("pa" | "pz", _) => pair("code_path", texts()),
        ("config", _) if is_for_erl => {
            let file = |word: &String| format!("{}.config", word.trim_end_matches(".config"));
            pair("sys_config", Term::list(words.iter().map(|word| Term::string(&file(word)))))
        }
        _ if is_for_erl => return None,
        ("case", _) => pair("testcase", atoms()),
        ("event_handler" | "logopts" | "silent_connections", _) => pair(flag, atoms()),
        ("no_esc_chars", []) => pair("esc_chars", Term::boolean(false)),
        ("ct_hooks", _) => {
            let hooks = words.split(|word| word == "and").map(hook);
            pair(flag, Term::list(hooks.collect::<Option<Vec<_>>>()?))
        }
        _ if LISTS.contains(&flag) => pair(flag, texts()),
        (_, [word]) if TEXTS.contains(&flag) => pair(flag, Term::string(word)),
        (_, [word]) if TERMS.contains(&flag) => pair(flag, term(word)?),
        (_, []) if TERMS.contains(&flag) => pair(flag, Term::boolean(true)),
        _ => return None,
    })
}

/// `Module [Options [Priority]]`.
fn hook(words: &[String]) -> Option<Term> {
    let mut parts: Vec<_> = words.iter().map(|word| term(word)).collect::<Option<_>>()?;
    if parts.len() > 1 { Some(Term::tuple(parts)) } else { parts.pop() }
}

/// A flag that is repeated adds to its list.
fn add(options: &mut Vec<Term>, option: Term) {
    let list = |option: &Term| Some(option.as_tuple()?.last()?.as_list()?.to_vec());
    let key = head(&option);
    let is_text = TEXTS.iter().any(|flag| key.is_atom(flag));
    if let Some(earlier) = options.iter_mut().find(|earlier| head(earlier) == key && !is_text)
        && let (Some(first), Some(more)) = (list(earlier), list(&option))
    {
        *earlier = Term::tuple([key.clone(), Term::list([first, more].concat())]);
        return;
    }
    options.push(option);
}

fn term(word: &str) -> Option<Term> {
    parse_term(FileId(0), word).ok()
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::{Disk, Listings};

    #[test]
    fn arguments_become_options_or_are_refused() {
        let words = "-pa test -ct_hooks a [] and b -config x y -verbosity 70 -basic_html \
                     -ct_hooks c [1] 9 -erl_args -config sys +S 1";
        let words = Term::list(words.split(' ').map(Term::string));
        let config = Config::of("Makefile".as_ref(), &[pair("ct_run_args", words)]);
        let (host, mut listings) = (Disk::default(), Listings::default());
        let reader = Reader::new(&host, &mut listings);
        let options = Term::list(options(&reader, &config));
        let refusal = reader.check_refusals(&[]).unwrap_err();
        expect![[r#"
            [{code_path,["test"]},{ct_hooks,[{a,[]},b,{c,[1],9}]},{config,["x","y"]},{verbosity,70},{basic_html,true},{sys_config,["sys.config"]}]
            Makefile: erlcast does not know `+S 1` in `CT_OPTS`. Give what is for `erl` in ERL_FLAGS, or go on with `--ignore CT_OPTS`."#]]
        .assert_eq(&format!("{options}\n{refusal}"));
    }
}
