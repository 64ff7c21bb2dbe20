//! The manual is true: its examples work, its links lead somewhere, and it has every option.
//!
//! The blocks of a page are tried in order, in one folder that has `examples`.
//!
//! | Block | What is done with it |
//! |---|---|
//! | `sh` | Its lines are run, and must succeed. Those for Cargo must name what exists |
//! | `console` | The lines after `$ ` are run, and must print the others |
//! | `sh no-run`, `console no-run` | Its calls of `erlcast` must have the right options |
//! | `erlang` | It is checked. With a `-module`, it is a file for the blocks after it |
//! | `c` | It is compiled as the body of a function |
//! | `json` | It is parsed |

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::project::{Project, checkout, files};

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// The language and the text of each fenced block.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
    /// The code in the first column of each table.
    keys: Vec<String>,
}

impl Page {
    fn all() -> Vec<Page> {
        let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md", "CONTRIBUTING.md"];
        let top = top.map(|name| checkout().join(name));
        let paths = top.into_iter().chain(files(&checkout().join("docs")));
        paths.filter(|it| it.extension().is_some_and(|it| it == "md")).map(Page::read).collect()
    }

    fn read(path: PathBuf) -> Page {
        let source = fs::read_to_string(&path).unwrap();
        let mut page = Page { path, ..Page::default() };
        let (mut text, mut language, mut is_key) = (String::new(), String::new(), false);
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    language = match kind {
                        CodeBlockKind::Fenced(info) => info.into_string(),
                        CodeBlockKind::Indented => "text".into(),
                    };
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::Link { dest_url, .. }) => page.links.push(dest_url.into_string()),
                Event::Start(Tag::TableRow) => is_key = true,
                Event::End(TagEnd::TableCell) => is_key = false,
                Event::Code(code) if is_key => page.keys.push(code.into_string()),
                Event::Text(more) | Event::Code(more) => text += &more,
                _ => {}
            }
        }
        page
    }
}

/// The name that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.to_lowercase().replace(' ', "-");
    words.replace(|it: char| !it.is_alphanumeric() && it != '-' && it != '_', "")
}

#[test]
fn links_lead_to_files_and_headings() {
    let pages = Page::all();
    let mut reached = BTreeSet::from([checkout().join("README.md").canonicalize().unwrap()]);
    for page in &pages {
        for link in page.links.iter().filter(|it| !it.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let broken = format!("{}: `{link}` leads nowhere", page.path.display());
            let target =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let target = target.canonicalize().expect(&broken);
            let has_heading = || Page::read(target.clone()).anchors.iter().any(|it| it == heading);
            assert!(heading.is_empty() || has_heading(), "{broken}");
            reached.extend((!file.is_empty()).then_some(target));
        }
    }
    for Page { path, .. } in pages {
        assert!(
            reached.contains(&path.canonicalize().unwrap()),
            "nothing links to {}",
            path.display()
        );
    }
}

#[test]
fn tables_have_the_commands_and_options_of_the_help() {
    let project = Project::new("");
    let help = project.output("--help");
    let commands = help.lines().skip_while(|it| *it != "Commands:").skip(1);
    let commands = commands.map_while(|it| it.split_whitespace().next()).filter(|it| *it != "help");
    let commands: BTreeSet<_> = commands.collect();
    let Page { keys, .. } = Page::read(checkout().join("docs/reference/command-line.md"));
    let listed = keys.iter().filter_map(|it| it.strip_prefix("erlcast ")?.split(' ').next());
    assert_eq!(listed.collect::<BTreeSet<_>>(), commands);

    let words = keys.iter().flat_map(|it| it.split([' ', '[', ']']));
    let options =
        words.filter(|it| it.starts_with('-') && *it != "--").map(|option| match option {
            "-pa" => "--pa",
            // `-O2` is `-O` with its value.
            _ if !option.starts_with("--") => &option[..2],
            _ => option,
        });
    let listed: BTreeSet<_> = options.chain(["--help"]).map(str::to_owned).collect();
    let mut unused = listed.clone();
    for command in commands {
        let help = project.output(&format!("{command} -h"));
        for line in help.lines().map(str::trim).filter(|it| it.starts_with('-')) {
            let names = line.split([' ', ',']).filter(|it| !it.is_empty());
            let names: Vec<_> = names.take_while(|it| it.starts_with('-')).collect();
            assert!(
                names.iter().any(|it| listed.contains(*it)),
                "the manual lacks `{command} {line}`"
            );
            unused.retain(|it| !names.contains(&it.as_str()));
        }
    }
    assert_eq!(unused, BTreeSet::new(), "the manual has options that the command lacks");
}

#[test]
fn examples_work() {
    for page in Page::all() {
        let project = Project::new("");
        project.copy("examples");
        for (language, text) in &page.blocks {
            let Some((script, expected)) = script(&project, language, text) else { continue };
            // Unoptimised code of OTP is much quicker to make, and other tests have made most.
            let ended = project.shell(&format!(
                r#"exec 2>&1; export ERLCAST_OTP='{}' HOME=$PWD
                PATH=$PATH:$ERLCAST_OTP/bin
                erlcast() {{
                    case $1 in build|run|test) first=$1; shift; set -- "$first" -O0 "$@";; esac
                    command erlcast "$@"
                }}
                {script}"#,
                erlcast::project::Otp::find().unwrap().root().display()
            ));
            let said = ended.transcript();
            let is_right = ended.status == Some(0) && expected.is_none_or(|it| it == said);
            assert!(is_right, "{}:\n{text}\ngave\n{said}", page.path.display());
        }
    }
}

/// The commands that try a block, and what they must print if the block says so.
fn script(project: &Project, language: &str, text: &str) -> Option<(String, Option<String>)> {
    let script = match language {
        "sh" => {
            let (cargo, others): (Vec<_>, Vec<_>) =
                text.lines().partition(|it| it.contains("cargo "));
            cargo.into_iter().for_each(check_cargo);
            // The shell goes on after `false && true`, unless that is a command of its own.
            others.iter().map(|line| format!("{line}\n[ $? = 0 ]\n")).collect()
        }
        "console" => {
            let (commands, output): (Vec<_>, Vec<_>) =
                text.lines().partition(|it| it.starts_with("$ "));
            let commands = commands.iter().map(|it| format!("{}\n", &it[2..])).collect::<String>();
            let output = output.iter().map(|it| format!("{it}\n")).collect();
            return Some((format!("set +e\n{commands}true"), Some(output)));
        }
        "sh no-run" | "console no-run" => {
            let commands = text.lines().flat_map(|it| it.trim_start_matches("$ ").split("&& "));
            let calls = commands.filter(|it| it.starts_with("erlcast "));
            let options = |call: &str| {
                let words =
                    call.split(' ').take_while(|it| !["--", "#", "|", ">", "&"].contains(it));
                words.collect::<Vec<_>>().join(" ") + " --help\n"
            };
            calls.map(options).collect()
        }
        "erlang" => {
            let named = text.split_once("-module(").and_then(|it| it.1.split_once(')'));
            let (name, heading) = named.map_or(("block", "-module(block).\n"), |it| (it.0, ""));
            project.write(&format!("{name}.erl"), format!("{heading}{text}"));
            format!("erlcast check {name}.erl")
        }
        "c" => {
            let header = erlcast::driver::HEADER;
            project
                .write("block.c", format!("#include <stdio.h>\n{header}void f(void) {{\n{text}}}"));
            "cc -fsyntax-only -Wall -Werror block.c".into()
        }
        "json" => {
            return serde_json::from_str::<serde_json::Value>(text).map(|_| None).expect(text);
        }
        // Diagrams, and the settings of editors.
        "text" | "js" | "lua" | "toml" => return None,
        _ => panic!("nothing tries a block of `{language}`:\n{text}"),
    };
    Some((script, None))
}

/// Running these would be to run the tests again, or a release build.
fn check_cargo(line: &str) {
    let has =
        |file: &Path, text: String| fs::read_to_string(file).is_ok_and(|it| it.contains(&text));
    let words: Vec<_> = line.split_whitespace().take_while(|it| *it != "#").collect();
    let mut package = checkout().to_owned();
    for pair in words.windows(2) {
        let exists = match pair {
            ["xtask", chore] => {
                has(&checkout().join("xtask/src/main.rs"), format!("Some(\"{chore}\")"))
            }
            ["-p", name] => {
                package = checkout().join("crates").join(name.trim_start_matches("erlcast-"));
                has(&package.join("Cargo.toml"), format!("name = \"{name}\""))
            }
            ["--example", name] => package.join(format!("examples/{name}.rs")).exists(),
            [_, path] if path.starts_with("examples/") => checkout().join(path).exists(),
            _ => true,
        };
        assert!(exists, "`{}` in `{line}` does not exist", pair[1]);
    }
}
