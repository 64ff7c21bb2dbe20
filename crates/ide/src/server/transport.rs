//! Messages on a pair of byte streams.
//!
//! `lsp_server` 0.10 stops reading at the first message that it cannot parse. Here only a broken
//! frame does that, since nothing tells where the next would start.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use lsp_server::{Connection, ErrorCode, Message};
use serde_json::{Value, json};

/// The longest line of a header.
const MAX_HEADER: u64 = 4096;

pub(crate) struct Threads {
    reader: JoinHandle<io::Result<()>>,
    writer: JoinHandle<io::Result<()>>,
}

impl Threads {
    /// Waits until all is written, once the connection is dropped. The reader may be waiting for an
    /// editor that keeps its end open.
    pub(crate) fn finish(self) -> io::Result<()> {
        let join = |thread: JoinHandle<_>| thread.join().unwrap_or(Ok(()));
        join(self.writer)?;
        if self.reader.is_finished() { join(self.reader) } else { Ok(()) }
    }
}

pub(crate) fn connect(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> (Connection, Threads) {
    let (sender, outgoing) = crossbeam_channel::unbounded::<Message>();
    let (incoming, receiver) = crossbeam_channel::unbounded();
    let output = Arc::new(Mutex::new(output));
    let write = move |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let mut output = output.lock().expect("nothing panics under this lock");
        output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        output.flush()
    };
    let refuse = write.clone();
    let writer = thread::spawn(move || {
        outgoing.into_iter().try_for_each(|message| write(serde_json::to_value(message)?))
    });
    let reader = thread::spawn(move || {
        let mut input = io::BufReader::new(input);
        while let Some(body) = read_frame(&mut input)? {
            match parse(&body) {
                // Once the server has ended, nothing reads them.
                Ok(message) => _ = incoming.send(message),
                Err(None) => {}
                Err(Some(response)) => refuse(response)?,
            }
        }
        Ok(())
    });
    (Connection { sender, receiver }, Threads { reader, writer })
}

fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line);
        match (line.trim().split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                length = Some(value.trim().parse::<u64>().map_err(io::Error::other)?);
            }
            (Some(_), _) => {}
            (None, Some(length)) => {
                let mut body = Vec::new();
                input.take(length).read_to_end(&mut body)?;
                return Ok((body.len() as u64 == length).then_some(body));
            }
            (None, None) if line.trim().is_empty() => {}
            (None, None) => return Err(io::Error::other("a message has no Content-Length")),
        }
    }
}

/// The message in `body`, or else the response that it is owed.
fn parse(body: &[u8]) -> Result<Message, Option<Value>> {
    let refusal = |id: &Value, code: ErrorCode, message: &str| {
        Some(json!({ "id": id, "error": { "code": code as i32, "message": message } }))
    };
    let text = without_lone_surrogates(&String::from_utf8_lossy(body));
    let value: Value = serde_json::from_str(&text)
        .map_err(|error| refusal(&Value::Null, ErrorCode::ParseError, &error.to_string()))?;
    let is_response = value.get("result").or(value.get("error")).is_some();
    let id = value["id"].clone();
    match serde_json::from_value(value) {
        // A request whose id is no integer and no string passes for one of these.
        Ok(Message::Notification(_)) if !id.is_null() => {}
        Ok(message) => return Ok(message),
        Err(_) if is_response => return Err(None),
        Err(_) => {}
    }
    Err(refusal(&id, ErrorCode::InvalidRequest, "this is no request of the protocol"))
}

/// An editor whose strings are UTF-16 may send half of a pair. U+FFFD takes its place, and keeps
/// the columns after it, as it is one unit too.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    const ESCAPE: usize = "\\u0000".len();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let length = match (unit(rest), rest.get(ESCAPE..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 2 * ESCAPE,
            (Some(0xd800..0xe000), _) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[ESCAPE..];
                continue;
            }
            _ if rest.starts_with("\\\\") => 2,
            _ => 1,
        };
        mended += &rest[..length];
        rest = &rest[length..];
    }
    mended + rest
}
