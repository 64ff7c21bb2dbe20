//! From the command line, the environment and the build to what the first process starts with.
//!
//! This is the work that a release's script or `escript`, then `erl`, and then `init` share in OTP.
//! The [`line`] is put together from its sources, the [`emulator`] takes the flags that are for it,
//! and the rest is sorted into what `init` answers with and what it is to do.

mod emulator;
mod line;
mod mix;
mod release;

use erlcast_abi::launch::{Launch, Role, SCRIPT_FOLDER};

use self::line::{Line, Word};
use crate::heap::Heap;
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::natives::io::files::names::decode;
use crate::natives::io::files::overlay;
use crate::sys::{environment, exit, files};
use crate::vm::program;

/// What the first process is told.
#[derive(Default)]
pub(crate) struct Start {
    life: Life,
    /// What `main` gets.
    arguments: Vec<Word>,
    /// Each is a name without its dash, and then the values.
    flags: Vec<Vec<Word>>,
    plain: Vec<Word>,
    /// Each is `eval`, `run`, `s`, `S`, `remsh` or `shell`, and then the values.
    actions: Vec<Vec<Word>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Life {
    /// It does the actions, and ends when `main` returns.
    #[default]
    Program,
    /// `main` starts applications. Then it does the actions, and runs until it is stopped.
    Service,
    /// The same without `main`, like `erl`.
    Node,
}

/// Reads and applies a program's arguments. It ends the program if one is wrong.
///
/// # Safety
/// There is no other thread, since this changes the environment and may fork.
pub(crate) unsafe fn prepare(mut arguments: Vec<Word>) -> Start {
    let launch = program::launch();
    if mix::is_release(launch) {
        mix::rename_command(&mut arguments);
    }
    let mut start = Start::default();
    let mut line = Line::default();
    if launch.role == Role::Service && release::asks_for_text(&arguments) {
        // These work whatever is wrong with the configuration.
        return Start { arguments, ..start };
    }

    let is_console = |command: &Word| matches!(&command[..], b"console" | b"start_iex");
    if launch.role != Role::Service || !arguments.first().is_some_and(is_console) {
        line.add(&[b"-noshell".into()]);
    }
    if let Some(port) = environment::inherited(b"ERL_EPMD_PORT") {
        line.add(&[b"-epmd_port".into(), port]);
    }
    line.add_variable("ERL_AFLAGS");
    // `peer` starts what it takes for `erl`, by the name of the program that it runs in.
    if arguments.windows(2).any(|pair| pair[0] == b"-user" && pair[1] == b"peer") {
        start.life = Life::Node;
        line.add(&arguments);
    } else if launch.role == Role::Service {
        start.life = Life::Service;
        release::add(&mut line, launch, &arguments);
    } else {
        add_program(&mut line, launch, &arguments);
    }
    line.add_variable("ERL_FLAGS");
    line.add_variable("ERL_ZFLAGS");

    // SAFETY: as the caller promises.
    let words = unsafe { emulator::take_flags(line.words, line.variables) };
    start.sort(words);
    start.plain.extend(line.extra);
    start.actions.extend(line.last_action);
    start.arguments = arguments;
    if start.life == Life::Service {
        release::obey_command(&mut start);
    }
    start
}

fn add_program(line: &mut Line, launch: Launch<'_>, arguments: &[Word]) {
    if launch.role == Role::Shell {
        release::add_config(line);
    }
    // `escript` knows no quotes.
    line.add(&launch.arguments.split_ascii_whitespace().map(Word::from).collect::<Vec<_>>());
    if launch.role == Role::Script {
        let path = environment::program_path().into_encoded_bytes();
        line.variables.push([b"ESCRIPT_NAME".into(), path.clone()]);
        line.extra.push(path);
    }
    line.extra.extend_from_slice(arguments);
}

impl Start {
    /// A flag has the words up to the next flag or `--`, and all others are plain.
    fn sort(&mut self, words: Vec<Word>) {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let name = match &word[..] {
                b"--" => continue,
                [b'-', name @ ..] => name,
                _ => {
                    self.plain.push(word);
                    continue;
                }
            };
            let mut flag = vec![name.to_vec()];
            while let Some(value) = words.next_if(|next| !next.starts_with(b"-")) {
                flag.push(value);
            }
            match name {
                b"name" | b"sname" | b"config" | b"eval" | b"remsh" if flag.len() == 1 => {
                    refuse(&word, "it needs a value")
                }
                b"eval" | b"run" | b"s" => self.actions.push(flag),
                b"remsh" => {
                    self.actions.push(flag.clone());
                    self.flags.push(flag);
                }
                _ => self.flags.push(flag),
            }
        }
    }

    /// When kernel must start: `late`, `now` if the program has it, or now as it is `needed`.
    fn kernel(&self) -> Term<'static> {
        let mut when = atom!(late);
        for flag in &self.flags {
            // Many developers have the shell's settings in their environment.
            let is_for_shell = || flag[1..].iter().step_by(2).all(|key| key.starts_with(b"shell_"));
            match &flag[0][..] {
                b"name" | b"sname" | b"user" => return atom!(needed),
                b"config" | b"configfd" => when = atom!(now),
                b"kernel" if !is_for_shell() => when = atom!(now),
                _ => {}
            }
        }
        if self.life == Life::Program && self.actions.is_empty() { when } else { atom!(needed) }
    }

    /// The argument of `erlcast_boot:start/1`.
    pub(crate) fn term<'a>(&self, heap: &'a Heap) -> Term<'a> {
        let launch = program::launch();
        let life = match self.life {
            Life::Program => atom!(program),
            Life::Service => atom!(service),
            Life::Node => atom!(node),
        };
        let mut flags =
            vec![vec![b"progname".into(), environment::program_name().into_encoded_bytes()]];
        flags.extend(
            environment::inherited(environment::HOME).map(|home| vec![b"home".into(), home]),
        );
        flags.extend_from_slice(&self.flags);
        let script_id = match launch.role {
            Role::Service => heap.tuple(&[heap.string(launch.name), heap.string(launch.version)]),
            _ => atom!(none),
        };
        let root = overlay::root().map(|root| decode(heap, root.as_os_str().as_encoded_bytes()));
        heap.map([
            (atom!(life), life),
            (atom!(kernel), self.kernel()),
            (atom!(arguments), strings(heap, &self.arguments)),
            (atom!(flags), pairs(heap, &flags)),
            (atom!(plain), strings(heap, &self.plain)),
            (atom!(actions), pairs(heap, &self.actions)),
            (atom!(script_id), script_id),
            (atom!(root), root.unwrap_or(atom!(none))),
            (atom!(script), if launch.role == Role::Script { script(heap) } else { atom!(none) }),
        ])
    }
}

/// A script's name, its whole path, and the folder that has the files of its archive.
fn script(heap: &Heap) -> Term<'_> {
    let name = environment::program_path();
    let path = files::working_dir().unwrap_or_default().join(&name).into_os_string();
    let [name, path] = [name, path].map(|text| decode(heap, text.as_encoded_bytes()));
    heap.tuple(&[name, path, heap.string(SCRIPT_FOLDER)])
}

fn strings<'a>(heap: &'a Heap, words: &[Word]) -> Term<'a> {
    heap.list(words.iter().map(|word| decode(heap, word)))
}

/// `{Name, Values}` for each flag.
fn pairs<'a>(heap: &'a Heap, flags: &[Vec<Word>]) -> Term<'a> {
    heap.list(flags.iter().map(|flag| {
        let name = decode(heap, &flag[0]).as_string().and_then(|name| Atom::new(&name));
        let name = name.unwrap_or_else(|| refuse(&flag[0], "the name of a flag must fit an atom"));
        heap.tuple(&[name.term(), strings(heap, &flag[1..])])
    }))
}

/// Ends the program because of one of its arguments.
#[cold]
fn refuse(argument: &[u8], why: &str) -> ! {
    eprintln!("error: `{}`: {why}", String::from_utf8_lossy(argument));
    exit::now(1)
}
