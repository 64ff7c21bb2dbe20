//! The arguments that a script, an escript or a release gives to `erl`. A built program starts in no
//! emulator, so those that would change what it does are refused.

use std::path::Path;

use crate::reader::Reader;

/// The flags that only tune the emulator, or that say what a built program does anyway.
const HARMLESS: [&str; 9] = [
    "-escript",
    "-mode",
    "-no_epmd",
    "-noinput",
    "-noshell",
    "-nostick",
    "-smp",
    "-start_epmd",
    "-nocookie",
];

/// How the flags start that size the emulator's tables, allocators and threads.
const TUNING: [&str; 15] =
    ["+A", "+B", "+IO", "+J", "+K", "+M", "+P", "+Q", "+S", "+a", "+e", "+hm", "+s", "+t", "+z"];

/// Refuses the flags among `arguments`, the value of `setting` in `file`, that would have an effect.
/// `-pa` has none in an archive, whose modules are the program's anyway.
pub(crate) fn refuse(
    reader: &Reader,
    setting: &str,
    file: &Path,
    arguments: &str,
    is_archive: bool,
) {
    let has_effect = |flag: &&str| {
        let is_path = *flag == "-pa" || *flag == "-pz";
        let is_limit = flag.starts_with("+hmax");
        let is_tuning = TUNING.iter().any(|start| flag.starts_with(start)) && !is_limit;
        !(HARMLESS.contains(flag) || is_tuning || (is_archive && is_path))
    };
    let is_flag = |word: &&str| {
        word.strip_prefix(['+', '-']).is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    let flags: Vec<_> = arguments.split_whitespace().filter(is_flag).filter(has_effect).collect();
    if !flags.is_empty() {
        let why = format!("`{setting}` has `{}`, which erlcast does not apply", flags.join("`, `"));
        reader.refuse(
            setting,
            file,
            &why,
            "Set that up in the program itself or in its environment",
        );
    }
}

/// Refuses the `%%!` line of a script, which is its second or third.
pub(crate) fn refuse_script_line(reader: &Reader, file: &Path) {
    let Some(bytes) = reader.bytes(file) else { return };
    if !bytes.starts_with(b"#!") && file.extension().is_none_or(|ending| ending != "escript") {
        return;
    }
    for line in bytes.split(|&byte| byte == b'\n').skip(1).take(2) {
        if let Some(arguments) = line.strip_prefix(b"%%!") {
            refuse(reader, "emu_args", file, &String::from_utf8_lossy(arguments), false);
        }
    }
}
