//! The lines of HTTP/1.

use super::{Limits, MORE, NoPacket, exceeds};
use crate::heap::Heap;
use crate::heap::term::Term;

/// The longest name of a header whose case is made regular.
const NAME_LIMIT: usize = 50;

/// The size of a line, or of a header with the lines that continue it.
pub(super) fn size(bytes: &[u8], header: bool, limits: Limits) -> Result<usize, NoPacket> {
    if matches!(bytes, b"\n" | b"\r\n") {
        return Ok(bytes.len());
    }
    let limit = if limits.packet_size == 0 { limits.line_length } else { limits.packet_size };
    for end in memchr::memchr_iter(b'\n', bytes).map(|at| at + 1) {
        match bytes.get(end) {
            _ if exceeds(end, limit) => return Err(NoPacket::Invalid),
            Some(b' ' | b'\t') if header && end > 2 => {}
            None if header => return Err(MORE),
            _ => return Ok(end),
        }
    }
    Err(if exceeds(bytes.len() + 1, limit) { NoPacket::Invalid } else { MORE })
}

pub(super) fn term<'a>(p: &'a Heap, packet: &[u8], header: bool, binary: bool) -> Term<'a> {
    let line = packet.strip_suffix(b"\n").map_or(packet, |it| it.strip_suffix(b"\r").unwrap_or(it));
    let parser = Parser { p, binary };
    let term = match line {
        [] if header => Some(atom!(http_eoh)),
        _ if header => parser.header(Cursor(line)),
        _ if line.starts_with(b"HTTP/") => parser.response(Cursor(line)),
        _ => parser.request(Cursor(line)),
    };
    term.unwrap_or_else(|| p.tuple(&[atom!(http_error), parser.string(packet)]))
}

/// What is left of a line.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&it| wanted(it)).count());
        taken
    }

    fn expect(&mut self, text: &[u8]) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    /// Skips blanks, and tells whether there were any.
    fn blanks(&mut self) -> bool {
        !self.take(|byte| matches!(byte, b' ' | b'\t')).is_empty()
    }

    fn token(&mut self) -> &'a [u8] {
        self.take(|byte| match byte {
            b'(' | b')' | b'<' | b'>' | b'@' | b',' | b';' | b':' | b'\\' | b'"' | b'/' | b'['
            | b']' | b'?' | b'=' | b'{' | b'}' => false,
            _ => byte.is_ascii_graphic() || byte == 0x7f,
        })
    }

    /// As on OTP, it wraps around.
    fn number(&mut self) -> Option<i32> {
        let digits = self.take(|byte| byte.is_ascii_digit());
        let digits = digits.iter().map(|digit| i32::from(digit - b'0'));
        digits.reduce(|value, digit| value.wrapping_mul(10).wrapping_add(digit))
    }
}

struct Parser<'a> {
    p: &'a Heap,
    binary: bool,
}

impl<'a> Parser<'a> {
    fn string(&self, bytes: &[u8]) -> Term<'a> {
        if self.binary { self.p.binary(bytes) } else { self.p.byte_list(bytes, Term::NIL) }
    }

    fn version(&self, line: &mut Cursor<'_>) -> Option<Term<'a>> {
        line.expect(b"HTTP/")?;
        let major = line.number()?;
        line.expect(b".")?;
        Some(self.p.tuple(&[self.p.int(major), self.p.int(line.number()?)]))
    }

    fn response(&self, mut line: Cursor<'_>) -> Option<Term<'a>> {
        let version = self.version(&mut line)?;
        let status = line.blanks().then(|| line.number().unwrap_or(0))?;
        (line.blanks() || line.0.is_empty()).then(|| {
            self.p.tuple(&[atom!(http_response), version, self.p.int(status), self.string(line.0)])
        })
    }

    fn request(&self, mut line: Cursor<'_>) -> Option<Term<'a>> {
        let method = match line.token() {
            b"" => return None,
            b"OPTIONS" => atom!("OPTIONS"),
            b"GET" => atom!("GET"),
            b"HEAD" => atom!("HEAD"),
            b"POST" => atom!("POST"),
            b"PUT" => atom!("PUT"),
            b"DELETE" => atom!("DELETE"),
            b"TRACE" => atom!("TRACE"),
            other => self.string(other),
        };
        let uri = line.blanks().then(|| line.take(|byte| !matches!(byte, b' ' | b'\t')));
        let uri = self.uri(uri.filter(|uri| !uri.is_empty())?);
        line.blanks();
        let version = match line.0 {
            [] => self.p.tuple(&[Term::small(0), Term::small(9)]),
            _ => self.version(&mut line)?,
        };
        Some(self.p.tuple(&[atom!(http_request), method, uri, version]))
    }

    fn uri(&self, uri: &[u8]) -> Term<'a> {
        let after = |prefix: &[u8]| {
            let (start, rest) = uri.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(Cursor(rest))
        };
        if uri == b"*" {
            atom!("*")
        } else if uri.len() == 1 || uri[0] == b'/' {
            self.p.tuple(&[atom!(abs_path), self.string(uri)])
        } else if let Some(rest) = after(b"http://") {
            self.absolute_uri(atom!(http), rest)
        } else if let Some(rest) = after(b"https://") {
            self.absolute_uri(atom!(https), rest)
        } else if let Some(at) = memchr::memchr(b':', uri) {
            self.p.tuple(&[atom!(scheme), self.string(&uri[..at]), self.string(&uri[at + 1..])])
        } else {
            self.string(uri)
        }
    }

    fn absolute_uri(&self, scheme: Term<'a>, mut rest: Cursor<'_>) -> Term<'a> {
        let authority = rest.take(|byte| byte != b'/');
        let path = if rest.0.is_empty() { b"/" } else { rest.0 };
        let bracket = memchr::memchr(b']', authority).filter(|_| authority[0] == b'[');
        let end = bracket.map(|at| at + 1).or_else(|| memchr::memchr(b':', authority));
        let (host, after) = authority.split_at(end.unwrap_or(authority.len()));
        let mut after = Cursor(after);
        let port = after.expect(b":").and_then(|()| after.number());
        let port = port.filter(|&port| port != 0 && after.0.is_empty());
        let port = port.map_or(atom!(undefined), |port| self.p.int(port));
        self.p.tuple(&[atom!(absoluteURI), scheme, self.string(host), port, self.string(path)])
    }

    fn header(&self, mut line: Cursor<'_>) -> Option<Term<'a>> {
        let name = line.token();
        line.expect(b":")?;
        line.blanks();
        let mut buffer = [0; NAME_LIMIT];
        let regular = buffer.get_mut(..name.len()).map_or(name, |regular| {
            let mut starts_word = true;
            for (target, &byte) in regular.iter_mut().zip(name) {
                *target =
                    if starts_word { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() };
                starts_word = !starts_word && byte == b'-';
            }
            regular
        });
        let (number, field) = known_header(regular).unwrap_or_else(|| (0, self.string(regular)));
        let (name, value) = (self.string(name), self.string(line.0));
        Some(self.p.tuple(&[atom!(http_header), Term::small(number), field, name, value]))
    }
}

/// The number and the atom that OTP has for a header.
fn known_header(name: &[u8]) -> Option<(isize, Term<'static>)> {
    macro_rules! headers {
        ($($number:literal $name:literal)*) => {
            match str::from_utf8(name).ok()? {
                $($name => Some(($number, atom!($name))),)*
                _ => None,
            }
        };
    }
    headers! {
        1 "Cache-Control" 2 "Connection" 3 "Date" 4 "Pragma" 5 "Transfer-Encoding" 6 "Upgrade"
        7 "Via" 8 "Accept" 9 "Accept-Charset" 10 "Accept-Encoding" 11 "Accept-Language"
        12 "Authorization" 13 "From" 14 "Host" 15 "If-Modified-Since" 16 "If-Match"
        17 "If-None-Match" 18 "If-Range" 19 "If-Unmodified-Since" 20 "Max-Forwards"
        21 "Proxy-Authorization" 22 "Range" 23 "Referer" 24 "User-Agent" 25 "Age" 26 "Location"
        27 "Proxy-Authenticate" 28 "Public" 29 "Retry-After" 30 "Server" 31 "Vary" 32 "Warning"
        33 "Www-Authenticate" 34 "Allow" 35 "Content-Base" 36 "Content-Encoding"
        37 "Content-Language" 38 "Content-Length" 39 "Content-Location" 40 "Content-Md5"
        41 "Content-Range" 42 "Content-Type" 43 "Etag" 44 "Expires" 45 "Last-Modified"
        46 "Accept-Ranges" 47 "Set-Cookie" 48 "Set-Cookie2" 49 "X-Forwarded-For" 50 "Cookie"
        51 "Keep-Alive" 52 "Proxy-Connection"
    }
}
