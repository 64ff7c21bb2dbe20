//! How a program starts: what kind it is, and which arguments for `erl` are built into it.
//!
//! The compiler checks those arguments and the runtime applies them, so both read them by the
//! rules here.

/// Where a service carries its `sys.config` and `vm.args`, or their `.src` templates.
pub const RELEASE_FOLDER: &str = "/erlcast/release";
/// Where a program carries the files that its escript has in an archive.
pub const SCRIPT_FOLDER: &str = "/erlcast/script";
/// Where a service carries what overlays have put into its release's root. It is called `priv` since
/// it is unpacked as one.
pub const OVERLAY_FOLDER: &str = "/erlcast/overlay/priv";
/// Where a service whose `vm.args` has `-heart` carries OTP's program of that name, in the same way.
pub const HEART_PROGRAM: &str = "/erlcast/heart/priv/heart";

/// What a program makes of its command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// It is for `main`.
    #[default]
    Program,
    /// The same, and the program's name is its first plain argument, as under `escript`.
    Script,
    /// It has none, but there may be a `sys.config`.
    Shell,
    /// It has a command of a release's script, and arguments as for `erl`.
    Service,
}

/// What a build says of its program's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch<'a> {
    /// What kind of program it is.
    pub role: Role,
    /// The name of a service.
    pub name: &'a str,
    /// The version of a service.
    pub version: &'a str,
    /// What follows the `%%!` of a script.
    pub arguments: &'a str,
}

impl<'a> Launch<'a> {
    /// The role as a digit, and then the texts with a zero between them.
    pub fn encode(self) -> String {
        format!("{}{}\0{}\0{}", self.role as u8, self.name, self.version, self.arguments)
    }

    /// The reverse of [`Launch::encode`].
    pub fn decode(text: &'a str) -> Option<Launch<'a>> {
        let roles = [Role::Program, Role::Script, Role::Shell, Role::Service];
        let role = *roles.get(usize::from(text.bytes().next()?.checked_sub(b'0')?))?;
        let (name, rest) = text[1..].split_once('\0')?;
        let (version, arguments) = rest.split_once('\0')?;
        Some(Launch { role, name, version, arguments })
    }
}

/// The words of `ERL_FLAGS` or of a file of arguments, where a `#` starts a comment.
///
/// Either kind of quotes keeps all up to its match, and elsewhere a backslash keeps the next byte.
pub fn words(text: &[u8], has_comments: bool) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'#' if has_comments => {
                words.extend(word.take());
                bytes.find(|&next| next == b'\n');
            }
            b'"' | b'\'' => {
                let quoted = bytes.by_ref().take_while(|&next| next != byte);
                word.get_or_insert_default().extend(quoted);
            }
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

/// Fills in each `${NAME}` and `${NAME:-default}`, as a release's start script does. A variable that
/// is empty counts as unset, and one that is unset and has no default gives nothing.
pub fn fill(mut template: &[u8], variable: &dyn Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut filled = Vec::new();
    while let [first, rest @ ..] = template {
        let Some(inside) = placeholder(template) else {
            filled.push(*first);
            template = rest;
            continue;
        };
        let (name, default) = match inside.windows(2).position(|pair| pair == b":-") {
            Some(at) => (&inside[..at], &inside[at + 2..]),
            None => (inside, &[][..]),
        };
        let value = variable(name);
        filled.extend(if value.is_empty() { fill(default, variable) } else { value });
        template = &template[inside.len() + "${}".len()..];
    }
    filled
}

/// What is between the braces, if `text` starts with a placeholder that ends on its line.
fn placeholder(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_prefix(b"${")?;
    let mut depth = 0_usize;
    for at in 0..text.len() {
        match text[at..] {
            [b'\n', ..] => break,
            [b'$', b'{', ..] => depth += 1,
            [b'}', ..] if depth == 0 => return Some(&text[..at]),
            [b'}', ..] => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Why `flag`, which the word `next` follows, would change what the program does in a way that the
/// runtime cannot, and what to do instead.
pub fn refusal(flag: &str, next: &str) -> Option<&'static str> {
    let is_not = |name, allowed: &[&str]| {
        let attached = flag.strip_prefix(name);
        attached
            .is_some_and(|value| !allowed.contains(if value.is_empty() { &next } else { &value }))
    };
    Some(match flag {
        "-heart" => "only a service that is built with this flag in its `vm.args` carries `heart`",
        "-boot" if !matches!(next, "start" | "start_clean" | "no_dot_erlang") => {
            "a program has no boot script. Build it with `--release` or `--app`"
        }
        "-path" | "-loader" | "-hosts" | "-master" => {
            "a program loads its own code, and further code from the folders after `-pa`"
        }
        "-make" | "-compile" | "-man" | "-init_debug" | "-profile_boot" => {
            "that takes `erl` itself"
        }
        _ if is_not("+C", &["multi_time_warp"]) => {
            "system time follows the host's clock. Leave the flag out, and measure with monotonic time"
        }
        _ if is_not("+W", &["w"]) => {
            "warnings keep their level. Change it with a filter of `logger`"
        }
        _ if is_not("+zhft", &["infinity"]) => "give `flush_timeout` to `halt/2` instead",
        _ if flag.starts_with("+R") => "a program does not pose as an earlier release of OTP",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launch_survives_encoding() {
        let launch = Launch { role: Role::Service, name: "é", version: "", arguments: "+S 1" };
        assert_eq!(Launch::decode(&launch.encode()), Some(launch));
    }

    #[test]
    fn placeholders_are_filled_once() {
        let variable = |name: &[u8]| if name == b"SET" { b"${A} &".to_vec() } else { Vec::new() };
        let filled = fill(b"${SET:-x} ${NO} ${NO:-a:-b} ${NO:-${NO:-c}} $NO ${\n}", &variable);
        assert_eq!(String::from_utf8_lossy(&filled), "${A} &  a:-b c $NO ${\n}");
    }
}
