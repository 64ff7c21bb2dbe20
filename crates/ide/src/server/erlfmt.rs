//! Formatting with the project's own erlfmt, so that the editor agrees with its `rebar3 fmt`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use erlcast_db::{Database, Db, File};
use erlcast_syntax::{Edit, FileId, Span};
use erlcast_term::{Term, etf};
use salsa::Database as _;

use super::child;
use super::handlers::Failure;
use crate::Analysis;
use crate::workspace::discover::folders;
use crate::workspace::projects::{names, rebar_config};

/// Reads the file `request` in its folder, and writes the file `reply` unless there is nothing to do.
const SCRIPT: &str = r#"
    {ok, Request} = file:read_file("request"),
    {Text, Root, Path, Settings} = binary_to_term(Request),
    Excluded = [
        File
     || {exclude_files, Given} <- Settings,
        Pattern <- case io_lib:char_list(Given) of true -> [Given]; false -> Given end,
        File <- filelib:wildcard(Pattern, Root)
    ],
    Pragmas = [{require_pragma, require}, {insert_pragma, insert}, {delete_pragma, delete}],
    Options = [{filename, Path} | [Width || {print_width, _} = Width <- Settings]] ++
        [{pragma, Pragma} || {Setting, Pragma} <- Pragmas, lists:member(Setting, Settings)],
    case lists:member(Path, Excluded) orelse erlfmt:format_string(unicode:characters_to_list(Text), Options) of
        {ok, New, _} -> ok = file:write_file("reply", unicode:characters_to_binary(New)), halt(0);
        {error, Error} -> io:put_chars(erlfmt:format_error_info(Error)), halt(1);
        _ -> halt(0)
    end."#;

/// Whether the project in `root` has erlfmt, built or not.
pub(super) fn is_used_in(root: &Path) -> bool {
    is_configured(&rebar_config(&Database::new(None, None), root)) || code_folder(root).is_some()
}

fn is_configured(config: &Term) -> bool {
    let mut plugins =
        names(config.property("project_plugins")).chain(names(config.property("plugins")));
    plugins.any(|name| name == "erlfmt") || config.property("erlfmt").is_some()
}

/// Where rebar3 or erlang.mk has built it.
fn code_folder(root: &Path) -> Option<PathBuf> {
    let profiles = folders(&root.join("_build")).into_iter();
    let built = profiles.flat_map(|it| ["plugins", "checkouts", "lib"].map(|kind| it.join(kind)));
    let parents = built.chain(["_checkouts", "deps"].map(|name| root.join(name)));
    parents.map(|parent| parent.join("erlfmt/ebin")).find(|ebin| ebin.join("erlfmt.beam").is_file())
}

/// The edit that formats `file`, unless it is formatted or its project leaves it alone.
pub(super) fn format(analysis: &Analysis, file: File) -> Result<Option<Edit>, Failure> {
    let (db, path) = (&analysis.db, file.path(&analysis.db));
    let mut roots =
        path.ancestors().filter(|it| analysis.roots.iter().any(|root| it.starts_with(root)));
    let found = roots.clone().find_map(|root| Some((root, code_folder(root)?)));
    let Some((root, code)) = found else {
        let why = match roots.any(|root| is_configured(&rebar_config(db, root))) {
            true => "the project's erlfmt is not built yet: run `rebar3 fmt --version` once",
            false => {
                "the project has no formatter: add `erlfmt` to `project_plugins` in rebar.config"
            }
        };
        return Err(Failure::refusal(why));
    };
    if !db.project().trust(db).covers(&code) {
        return Err(Failure::untrusted("the project's erlfmt", path));
    }
    let otp = db.otp().ok_or_else(|| Failure::refusal("erlfmt needs OTP, which was not found"))?;

    let old = crate::text(db, file);
    let text = |path: &Path| Term::string(&path.to_string_lossy());
    let request = Term::tuple([
        Term::binary(old.replace("\r\n", "\n")),
        text(root),
        text(path.strip_prefix(root).unwrap_or(path)),
        rebar_config(db, root).property("erlfmt").cloned().unwrap_or(Term::Nil),
    ]);
    let failed = |error: std::io::Error| Failure::refusal(format!("erlfmt cannot be run: {error}"));
    let folder =
        erlcast_project::private::temporary_folder(&std::env::temp_dir()).map_err(failed)?;
    fs::write(folder.path().join("request"), etf::encode(&request)).map_err(failed)?;
    let mut erl = Command::new(otp.erl());
    erl.args(["+S1", "-noinput", "-boot", "no_dot_erlang", "-pa"]).arg(code);
    erl.args(["-eval", &SCRIPT.replace('\n', " ")]).current_dir(folder.path());
    // An edit makes the result useless, and must not wait for it.
    let poll = || {
        db.unwind_if_revision_cancelled();
        false
    };
    let ended = child::run(erl.env("ERL_CRASH_DUMP_SECONDS", "0"), &poll).map_err(failed)?;
    if !ended.is_success {
        return Err(Failure::refusal(format!("erlfmt failed: {}", ended.output.trim())));
    }
    let Ok(new) = fs::read_to_string(folder.path().join("reply")) else { return Ok(None) };
    Ok(difference(file.id(db), old, &crate::change::with_line_ends_of(old, &new)))
}

/// One edit of whole lines, so that the cursor stays where it is if it lies outside them.
fn difference(file: FileId, old: &str, new: &str) -> Option<Edit> {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }

    let start = shared(old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let [old_lines, new_lines] = [old, new].map(|text| text[start..].split_inclusive('\n').rev());
    let end = shared(old_lines.zip(new_lines));
    let span = Span { file, start: start as u32, end: (old.len() - end) as u32 };
    (old != new).then(|| Edit { span, text: new[start..new.len() - end].to_owned() })
}
