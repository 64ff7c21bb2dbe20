//! The bytes of a source file as text.

use crate::lexer::{MAX_FILE_SIZE, Place};
use crate::{Diagnostic, FileId, Span};

/// Decodes a source file: as Latin-1 if a `coding` comment in its first two lines says so, and
/// otherwise as UTF-8, less any byte order mark. Line ends stay as they are.
///
/// As there is no text for an error's span to lie in, that is empty; its location is set.
pub fn decode_source(file: FileId, bytes: &[u8]) -> Result<String, Box<Diagnostic>> {
    let error = |code, title: &str, location| {
        let span = Span { file, start: 0, end: 0 };
        Diagnostic { location: Some(location), ..Diagnostic::error(code, title, span) }
    };
    if bytes.len() > MAX_FILE_SIZE {
        let title = format!("the file is larger than {} MiB", MAX_FILE_SIZE >> 20);
        return Err(error("file_too_large", &title, (1, 1)).into());
    }
    let wide = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16"),
        [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => Some("UTF-16"),
        _ => None,
    };
    if let Some(encoding) = wide {
        let title = format!("the file is encoded in {encoding}, which Erlang does not read");
        return Err(error("bad_encoding", &title, (1, 1)).with_hint("save it as UTF-8").into());
    }
    let bytes = match bytes.strip_prefix("\u{feff}".as_bytes()) {
        Some(rest) => rest,
        None if declares_latin1(bytes) => {
            return Ok(bytes.iter().map(|&b| char::from(b)).collect());
        }
        None => bytes,
    };
    String::from_utf8(bytes.to_vec()).map_err(|invalid| {
        let valid = invalid.utf8_error().valid_up_to();
        let before = String::from_utf8_lossy(&bytes[..valid]);
        let place = Place { offset: 0, line: 1, column: 1 }.advance(&before, valid);
        let title = format!(
            "the file is not UTF-8, and may be Latin-1: byte 0x{:02X} is invalid here",
            bytes[valid]
        );
        let hint = "save it as UTF-8, or make its first line `%% coding: latin-1`";
        error("bad_encoding", &title, (place.line, place.column)).with_hint(hint).into()
    })
}

fn declares_latin1(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    // A script's `#!` line does not count as one of the two.
    let lines = head.split('\n').take(if head.starts_with("#!") { 3 } else { 2 });
    let mut declared = lines
        .filter_map(|line| line.split_once('%'))
        .flat_map(|(_, comment)| comment.split("coding").skip(1))
        .filter_map(|rest| rest.trim_start_matches(' ').strip_prefix([':', '=']));
    declared.next().is_some_and(|name| {
        let name = name.trim_start_matches(' ').to_ascii_lowercase();
        let rest = name.strip_prefix("latin-1");
        rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
    })
}
