//! One command line for `erl`, put together from its sources.

use erlcast_abi::launch::words;

use super::refuse;
use crate::natives::io::files::carried;
use crate::sys::{environment, files};

/// An argument, in the bytes that the system has for it.
pub(super) type Word = Vec<u8>;

/// Files of arguments that are nested deeper than this name each other.
const DEEPEST_FILE: usize = 32;

#[derive(Default)]
pub(super) struct Line {
    /// A `--` follows the words of each source, so that no flag takes those of the next.
    pub(super) words: Vec<Word>,
    /// What follows `-extra` in any source.
    pub(super) extra: Vec<Word>,
    /// `S`, and what follows `-S`.
    pub(super) last_action: Option<Vec<Word>>,
    /// The names and values of the variables that the script around `erl` would export.
    pub(super) variables: Vec<[Word; 2]>,
    depth: usize,
}

impl Line {
    pub(super) fn add(&mut self, source: &[Word]) {
        let mut rest = source.iter();
        while let Some(word) = rest.next() {
            match &word[..] {
                b"-args_file" => {
                    let name = rest.next().unwrap_or_else(|| refuse(word, "it needs a value"));
                    self.add_file(name, &read(name));
                }
                b"-extra" => self.extra.extend(rest.by_ref().cloned()),
                b"-S" if rest.len() == 0 => refuse(word, "it needs a module"),
                b"-S" => {
                    let values = rest.by_ref().cloned();
                    self.last_action = Some([b"S".into()].into_iter().chain(values).collect());
                }
                _ => self.words.push(word.clone()),
            }
        }
        self.words.push(b"--".into());
    }

    pub(super) fn add_variable(&mut self, name: &str) {
        if let Some(text) = environment::inherited(name.as_bytes()) {
            self.add(&words(&text, false));
        }
    }

    pub(super) fn add_file(&mut self, name: &[u8], text: &[u8]) {
        if self.depth == DEEPEST_FILE {
            refuse(name, "it names itself with `-args_file`");
        }
        self.depth += 1;
        self.add(&words(text, true));
        self.depth -= 1;
    }
}

/// The contents of a file that the program cannot start without.
pub(super) fn read(name: &[u8]) -> Vec<u8> {
    carried::read(&files::path(name.to_vec()))
        .unwrap_or_else(|error| refuse(name, &format!("cannot read it: {error}")))
}
