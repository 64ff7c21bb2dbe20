//! The module `re`.

mod mistakes;
mod options;
mod pcre;

use std::borrow::Cow;
use std::sync::Arc;

use pcre2_sys::{
    PCRE2_ANCHORED, PCRE2_NEWLINE_ANY, PCRE2_NEWLINE_ANYCRLF, PCRE2_NEWLINE_CRLF,
    PCRE2_NOTEMPTY_ATSTART,
};
use smallvec::SmallVec;

use self::options::Options;
use self::pcre::{Failure, Matcher, Regex};
use crate::heap::ListBuilder;
use crate::heap::term::Term;
use crate::natives::binaries::bitstrings::sub_binary;
use crate::natives::binaries::unicode;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "re":"version"/0 => version;
    leaf "re":"compile"/1 => |p, source| compile(p, source, Term::NIL);
    leaf "re":"compile"/2 => compile;
    leaf "re":"import"/1 => import;
    leaf "re":"inspect"/2 => inspect;
    leaf "re":"run"/2 => |p, subject, pattern| run(p, subject, pattern, Term::NIL);
    leaf "re":"run"/3 => run;
}

/// How the header of an exported pattern starts.
const MAGIC: &[u8] = b"re-PCRE2";
/// The bytes of a subject that cost one reduction.
const BYTES_PER_REDUCTION: usize = 16;

/// The start and end of some groups, both `usize::MAX` for one that did not match.
type Groups = SmallVec<[[usize; 2]; 8]>;
const UNSET: [usize; 2] = [usize::MAX; 2];

fn version(p: &Process) -> Outcome<'_> {
    Ok(p.binary(&pcre::version()))
}

/// The bytes of a pattern or a subject.
fn text<'a>(p: &'a Process, data: Term<'a>, is_unicode: bool) -> Option<Cow<'a, [u8]>> {
    match is_unicode && data.is_list() {
        true => unicode::to_utf8(p, data).map(Cow::Owned),
        false => data.as_iodata(),
    }
}

fn syntax_error(p: &Process, (message, position): (Vec<u8>, usize)) -> Term<'_> {
    p.tuple(&[p.byte_list(&message, Term::NIL), p.int(position)])
}

fn compile<'a>(p: &'a Process, source: Term<'a>, list: Term<'a>) -> Outcome<'a> {
    let options = Options::of(list).filter(|options| !options.for_running);
    let options = options.ok_or(Error::Cause(atom!(badopt)))?;
    let source = text(p, source, options.is_unicode()).or_badarg()?;
    p.spend(source.len());
    Ok(p.tuple(&match Regex::compile(&source, options.syntax) {
        Err(error) => [atom!(error), syntax_error(p, error)],
        // It has no compiled form, so whoever imports it compiles the source again.
        Ok(_) if options.export => {
            let header = p.binary(&[MAGIC, &[0, 0, 0, 0, 1, options.is_unicode().into()]].concat());
            let fields =
                [atom!(re_exported_pattern), header, p.binary(&source), list, p.binary(&[])];
            [atom!(ok), p.tuple(&fields)]
        }
        Ok(regex) => [atom!(ok), compiled(p, regex, options.is_unicode())],
    }))
}

fn has_crlf(regex: &Regex) -> bool {
    matches!(regex.newline, PCRE2_NEWLINE_ANY | PCRE2_NEWLINE_ANYCRLF | PCRE2_NEWLINE_CRLF)
}

/// `{re_pattern, Groups, IsUnicode, HasCrlf, Reference}`, which `re`'s Erlang code looks into.
fn compiled(p: &Process, regex: Arc<Regex>, is_unicode: bool) -> Term<'_> {
    let [is_unicode, crlf] = [is_unicode, has_crlf(&regex)].map(|it| Term::small(it.into()));
    let (groups, bytes) = (p.int(regex.groups), regex.bytes());
    p.tuple(&[atom!(re_pattern), groups, is_unicode, crlf, p.wrap(regex, bytes)])
}

/// A compiled pattern, and whether it was compiled with `unicode`.
fn as_compiled(term: Term<'_>) -> Option<(&Regex, bool)> {
    let [_, _, is_unicode, _, regex] = term.as_array().filter(|it| it[0] == atom!(re_pattern))?;
    Some((regex.as_resource::<Arc<Regex>>()?, is_unicode == Term::small(1)))
}

fn import<'a>(p: &'a Process, exported: Term<'a>) -> Outcome<'a> {
    let [tag, header, source, options, _] = exported.as_array().or_badarg()?;
    let is_exported = tag == atom!(re_exported_pattern)
        && header.as_bytes().is_some_and(|header| header.starts_with(MAGIC));
    let options = Options::of(options).filter(|_| is_exported).or_badarg()?;
    let source = text(p, source, options.is_unicode()).or_badarg()?;
    let regex = Regex::compile(&source, options.syntax).ok().or_badarg()?;
    Ok(compiled(p, regex, options.is_unicode()))
}

/// Each name once, with the groups that have it.
fn named_groups(regex: &Regex) -> impl Iterator<Item = &[(Box<[u8]>, usize)]> {
    regex.names.chunk_by(|a, b| a.0 == b.0)
}

fn inspect<'a>(p: &'a Process, pattern: Term<'a>, item: Term<'a>) -> Outcome<'a> {
    let (regex, _) = as_compiled(pattern).filter(|_| item == atom!(namelist)).or_badarg()?;
    Ok(p.tuple(&[item, p.list(named_groups(regex).map(|groups| p.binary(&groups[0].0)))]))
}

/// Which groups of a match the caller wants.
enum Wanted {
    Nothing,
    /// From this one up to the last that matched.
    From(usize),
    /// For each of these, the first of its groups that matched.
    Chosen(SmallVec<[SmallVec<[usize; 2]>; 4]>),
}

impl Wanted {
    fn of(capture: Option<Term<'_>>, regex: &Regex) -> Option<Wanted> {
        let Some(capture) = capture else { return Some(Wanted::From(0)) };
        let named =
            |name: &[u8]| regex.names.iter().filter(|it| *it.0 == *name).map(|it| it.1).collect();
        let groups = |item: Term<'_>| match (item.as_int::<i32>(), item.atom_name()) {
            (Some(number), _) => Some(SmallVec::from_slice(&[usize::try_from(number).ok()?])),
            (_, Some(name)) => Some(named(name.as_bytes())),
            _ => Some(named(&item.as_iodata()?)),
        };
        let chosen: SmallVec<_> = match capture.atom_name() {
            Some("all") => return Some(Wanted::From(0)),
            Some("all_but_first") => return Some(Wanted::From(1)),
            Some("none") => return Some(Wanted::Nothing),
            Some("first") => SmallVec::from_iter(groups(Term::small(0))),
            Some("all_names") => named_groups(regex).map(|it| named(&it[0].0)).collect(),
            _ => capture.to_vec().ok()?.into_iter().map(groups).collect::<Option<_>>()?,
        };
        Some(if chosen.is_empty() { Wanted::Nothing } else { Wanted::Chosen(chosen) })
    }

    /// The whole match, and then the wanted groups.
    fn select(&self, all: &[[usize; 2]]) -> Groups {
        let mut groups = Groups::from_slice(&all[..1]);
        match self {
            Wanted::Nothing => {}
            Wanted::From(first) => groups.extend_from_slice(&all[*first..]),
            Wanted::Chosen(chosen) => groups.extend(chosen.iter().map(|numbers| {
                let mut candidates = numbers.iter().filter_map(|&number| all.get(number).copied());
                candidates.find(|&group| group != UNSET).unwrap_or(UNSET)
            })),
        }
        groups
    }
}

#[derive(Clone, Copy)]
enum Form {
    Index,
    List,
    Binary,
}

/// What is searched, and how its parts are given.
struct Subject<'a> {
    term: Term<'a>,
    bytes: Cow<'a, [u8]>,
    is_unicode: bool,
    form: Form,
}

impl<'a> Subject<'a> {
    fn captured(&self, p: &'a Process, groups: &Groups) -> Term<'a> {
        p.list(groups[1..].iter().map(|&[start, end]| {
            let range = if start < end { start..end } else { 0..0 };
            let bytes = &self.bytes[range.clone()];
            match self.form {
                Form::Index if start == UNSET[0] => p.tuple(&[Term::small(-1), Term::small(0)]),
                Form::Index => p.tuple(&[p.int(start), p.int(range.len())]),
                Form::List if self.is_unicode => p.string(&String::from_utf8_lossy(bytes)),
                Form::List => p.byte_list(bytes, Term::NIL),
                Form::Binary => match self.term.as_bits() {
                    Some(binary) => sub_binary(p, binary, range),
                    None => p.binary(bytes),
                },
            }
        }))
    }

    /// The position of the character after the one at `at`.
    fn after(&self, at: usize, crlf: bool) -> usize {
        at + match self.bytes[at..] {
            [b'\r', b'\n', ..] if crlf => 2,
            [first @ 0xc0..=0xff, ..] if self.is_unicode => first.leading_ones() as usize,
            _ => 1,
        }
    }
}

fn run<'a>(p: &'a Process, subject: Term<'a>, pattern: Term<'a>, options: Term<'a>) -> Outcome<'a> {
    let options = Options::of(options).filter(|options| !options.export);
    let mut options = options.ok_or(Error::Cause(atom!(badopt)))?;
    let fresh;
    let (regex, is_unicode) = if let Some((regex, is_unicode)) = as_compiled(pattern) {
        let disagrees = options.syntax.newline.is_some_and(|it| it != regex.newline)
            || options.syntax.bsr.is_some_and(|it| it != regex.bsr);
        if options.for_compiling || disagrees {
            return Err(Error::Badarg);
        }
        (regex, is_unicode)
    } else {
        let source = text(p, pattern, options.is_unicode()).or_badarg()?;
        fresh = match Regex::compile(&source, options.syntax) {
            Ok(regex) => regex,
            Err(_) if !options.report_errors => return Err(Error::Badarg),
            Err(error) => {
                let reason = p.tuple(&[atom!(compile), syntax_error(p, error)]);
                return Ok(p.tuple(&[atom!(error), reason]));
            }
        };
        // The pattern is anchored already, and machine code takes no such flag.
        options.run.flags &= !PCRE2_ANCHORED;
        (&*fresh, options.is_unicode())
    };
    let form = match options.form.map(Term::atom_name) {
        None | Some(Some("index")) => Form::Index,
        Some(Some("list")) => Form::List,
        Some(Some("binary")) => Form::Binary,
        _ => return Err(Error::Badarg),
    };
    let wanted = Wanted::of(options.capture, regex).or_badarg()?;
    let bytes = text(p, subject, is_unicode).or_badarg()?;
    let subject = Subject { term: subject, bytes, is_unicode, form };
    p.spend(10 + subject.bytes.len() / BYTES_PER_REDUCTION);

    let is_ending = || {
        p.handle_signals();
        p.life.is_exiting()
    };
    let found = Matcher::with(regex, &subject.bytes, options.run, &is_ending, |matcher| {
        let mut find = |offset, flags| match matcher.find(offset, flags) {
            Ok(groups) => Ok(Some(wanted.select(groups))),
            Err(Failure::MatchLimit | Failure::DepthLimit) if !options.report_errors => Ok(None),
            Err(Failure::NoMatch) => Ok(None),
            Err(failure) => Err(failure),
        };
        if !options.global {
            return Ok(find(options.offset, 0)?.map(|groups| subject.captured(p, &groups)));
        }
        let mut list = ListBuilder::new(p);
        let visit = |groups: &Groups| list.push(subject.captured(p, groups));
        find_all(&subject, options.offset, has_crlf(regex), find, visit)?;
        Ok(Some(list.finish(Term::NIL)).filter(|list| !list.is_nil()))
    });
    Ok(match found {
        Ok(Some(_)) if matches!(wanted, Wanted::Nothing) => atom!("match"),
        Ok(Some(captured)) => p.tuple(&[atom!("match"), captured]),
        Ok(None) | Err(Failure::NoMatch) => atom!(nomatch),
        Err(Failure::MatchLimit) => p.tuple(&[atom!(error), atom!(match_limit)]),
        Err(Failure::DepthLimit) => p.tuple(&[atom!(error), atom!(match_limit_recursion)]),
        Err(Failure::BadInput) => return Err(Error::Badarg),
        // An exit signal has stopped the process already.
        Err(Failure::Abandoned) => return Err(Error::Recorded),
    })
}

/// Shows the matches of a global run. After an empty match it looks for one that is not empty in
/// the same place, before it moves on by a character.
fn find_all(
    subject: &Subject<'_>,
    mut offset: usize,
    crlf: bool,
    mut find: impl FnMut(usize, u32) -> Result<Option<Groups>, Failure>,
    mut visit: impl FnMut(&Groups),
) -> Result<(), Failure> {
    let mut previous = None;
    while offset <= subject.bytes.len()
        && let Some(groups) = find(offset, 0)?
    {
        if previous.as_ref() != Some(&groups) {
            visit(&groups);
        }
        let [start, end] = groups[0];
        let retried = match start < end {
            true => None,
            false => {
                find(offset, PCRE2_NOTEMPTY_ATSTART | PCRE2_ANCHORED)?.filter(|it| *it != groups)
            }
        };
        retried.iter().for_each(&mut visit);
        offset = match retried.as_ref().map(|groups| groups[0]) {
            _ if start < end => end,
            Some([first, last]) if first < last => start + (last - first),
            _ if offset == start || start == subject.bytes.len() => subject.after(start, crlf),
            _ => start,
        };
        previous = retried.is_none().then_some(groups);
    }
    Ok(())
}
