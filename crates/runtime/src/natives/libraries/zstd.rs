//! The NIFs of the module `zstd`, whose Erlang code asks for output one buffer at a time.

mod library;

use std::sync::{Arc, Mutex, PoisonError};

use zstd_sys::{ZSTD_EndDirective as End, ZSTD_FrameType_e, ZSTD_cParameter};

use self::library::{Context, Dictionary, Direction, Failure, Parameter};
use crate::heap::atom::Atom;
use crate::heap::term::Term;
use crate::vm::native::{Error, OrBadarg, Outcome};
use crate::vm::process::Process;

natives! {
    leaf "zstd":"init_compress_nif"/0 => |p| open(p, Direction::Compress);
    leaf "zstd":"init_decompress_nif"/0 => |p| open(p, Direction::Decompress);
    leaf "zstd":"compress_close_nif"/1 => close;
    leaf "zstd":"decompress_close_nif"/1 => close;
    leaf "zstd":"compress_reset_nif"/1 => reset;
    leaf "zstd":"decompress_reset_nif"/1 => reset;
    leaf "zstd":"compress_stream_nif"/3 => stream;
    leaf "zstd":"decompress_stream_nif"/3 => stream;
    leaf "zstd":"set_compress_parameter_nif"/3 => set_parameter;
    leaf "zstd":"set_decompress_parameter_nif"/3 => set_parameter;
    leaf "zstd":"get_compress_parameter_nif"/2 => get_parameter;
    leaf "zstd":"get_decompress_parameter_nif"/2 => get_parameter;
    leaf "zstd":"set_pledged_src_size_nif"/2 => pledge;
    leaf "zstd":"load_compress_dictionary_nif"/2 => load_dictionary;
    leaf "zstd":"load_decompress_dictionary_nif"/2 => load_dictionary;
    leaf "zstd":"ref_compress_dictionary_nif"/2 => share_dictionary;
    leaf "zstd":"ref_decompress_dictionary_nif"/2 => share_dictionary;

    leaf "zstd":"create_cdict_nif"/2 => |p, bytes, level| new_dictionary(p, bytes, Some(level));
    leaf "zstd":"create_ddict_nif"/1 => |p, bytes| new_dictionary(p, bytes, None);
    leaf "zstd":"getDictId_fromCDict_nif"/1 => dictionary_id;
    leaf "zstd":"getDictId_fromDDict_nif"/1 => dictionary_id;
    leaf "zstd":"getDictId_fromDict_nif"/1 => |p, data| id_in(p, data, library::id_of_dictionary);
    leaf "zstd":"getDictId_fromFrame_nif"/1 => |p, data| id_in(p, data, library::id_in_frame);
    leaf "zstd":"get_frame_header_nif"/1 => frame_header;
}

/// About what the library allocates for a context at the default level.
const CONTEXT_BYTES: usize = 1 << 20;
/// The bytes of input and output that cost one reduction.
const BYTES_PER_REDUCTION: usize = 16;

/// The strategies, in the order of their numbers.
const STRATEGIES: &[&str] = &[
    "default", "fast", "dfast", "greedy", "lazy", "lazy2", "btlazy2", "btopt", "btultra",
    "btultra2",
];
const BOOLEANS: &[&str] = &["false", "true"];

/// What a `zstd:context()` refers to.
struct Handle {
    owner: Term<'static>,
    /// Absent once it is closed.
    context: Option<Context>,
}

fn open(p: &Process, direction: Direction) -> Outcome<'_> {
    let context = Context::new(direction).ok_or(Error::SystemLimit)?;
    Ok(p.wrap(Mutex::new(Handle { owner: p.pid(), context: Some(context) }), CONTEXT_BYTES))
}

fn with_handle<'a>(
    p: &'a Process,
    handle: Term<'a>,
    then: impl FnOnce(&mut Option<Context>) -> Outcome<'a>,
) -> Outcome<'a> {
    let handle = handle.as_resource::<Mutex<Handle>>().or_badarg()?;
    let mut handle = handle.lock().unwrap_or_else(PoisonError::into_inner);
    if handle.owner != p.pid() {
        return Err(Error::Reason(atom!(not_on_controlling_process)));
    }
    then(&mut handle.context)
}

fn with_context<'a>(
    p: &'a Process,
    handle: Term<'a>,
    then: impl FnOnce(&mut Context) -> Outcome<'a>,
) -> Outcome<'a> {
    with_handle(p, handle, |context| then(context.as_mut().or_badarg()?))
}

fn checked<T>(p: &Process, result: Result<T, Failure>) -> Result<T, Error<'_>> {
    result.map_err(|it| Error::Reason(p.tuple(&[atom!(zstd_error), p.binary(it.message())])))
}

fn done(p: &Process, result: Result<(), Failure>) -> Outcome<'_> {
    checked(p, result).map(|()| atom!(ok))
}

fn close<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    with_handle(p, handle, |context| context.take().map(|_| atom!(ok)).or_badarg())
}

fn reset<'a>(p: &'a Process, handle: Term<'a>) -> Outcome<'a> {
    with_context(p, handle, |context| done(p, context.reset()))
}

fn stream<'a>(p: &'a Process, handle: Term<'a>, data: Term<'a>, end: Term<'a>) -> Outcome<'a> {
    let data = data.as_bits().filter(|it| it.is_binary()).or_badarg()?;
    let ends = [End::ZSTD_e_continue, End::ZSTD_e_flush, End::ZSTD_e_end];
    let end = *end.as_int::<usize>().and_then(|it| ends.get(it)).or_badarg()?;
    with_context(p, handle, |context| {
        let step = checked(p, context.step(&data.to_bytes(), end))?;
        p.spend((step.taken + step.output.len()) / BYTES_PER_REDUCTION);
        let (output, taken) = (p.binary(&step.output), 8 * step.taken);
        Ok(if taken < data.len() {
            p.tuple(&[atom!(continue), p.sub_bits(data.slice(taken, data.len() - taken)), output])
        } else if end == End::ZSTD_e_continue {
            p.tuple(&[atom!(continue), output])
        } else {
            p.tuple(&[if step.has_more { atom!(flush) } else { atom!(done) }, output])
        })
    })
}

/// The parameter that `key` names, and the names of its values unless they are integers.
fn parameter<'a>(
    p: &'a Process,
    context: &Context,
    key: Term<'a>,
) -> Result<(Parameter, &'static [&'static str]), Error<'a>> {
    use ZSTD_cParameter::*;
    let unknown = || invalid(p, atom!(invalid_key), key);
    if context.direction() == Direction::Decompress {
        return if key == atom!("windowLogMax") { Ok((None, &[])) } else { Err(unknown()) };
    }
    let (parameter, names): (_, &[_]) = match key.atom_name().unwrap_or_default() {
        "compressionLevel" => (ZSTD_c_compressionLevel, &[]),
        "windowLog" => (ZSTD_c_windowLog, &[]),
        "hashLog" => (ZSTD_c_hashLog, &[]),
        "chainLog" => (ZSTD_c_chainLog, &[]),
        "searchLog" => (ZSTD_c_searchLog, &[]),
        "minMatch" => (ZSTD_c_minMatch, &[]),
        "targetLength" => (ZSTD_c_targetLength, &[]),
        "targetCBlockSize" => (ZSTD_c_targetCBlockSize, &[]),
        "ldmHashLog" => (ZSTD_c_ldmHashLog, &[]),
        "ldmMinMatch" => (ZSTD_c_ldmMinMatch, &[]),
        "ldmBucketSizeLog" => (ZSTD_c_ldmBucketSizeLog, &[]),
        "ldmHashRateLog" => (ZSTD_c_ldmHashRateLog, &[]),
        "strategy" => (ZSTD_c_strategy, STRATEGIES),
        "enableLongDistanceMatching" => (ZSTD_c_enableLongDistanceMatching, BOOLEANS),
        "contentSizeFlag" => (ZSTD_c_contentSizeFlag, BOOLEANS),
        "checksumFlag" => (ZSTD_c_checksumFlag, BOOLEANS),
        "dictIDFlag" => (ZSTD_c_dictIDFlag, BOOLEANS),
        _ => return Err(unknown()),
    };
    Ok((Some(parameter), names))
}

fn invalid<'a>(p: &'a Process, tag: Term<'a>, term: Term<'a>) -> Error<'a> {
    Error::Reason(p.tuple(&[atom!(badarg), p.tuple(&[tag, term])]))
}

fn set_parameter<'a>(
    p: &'a Process,
    handle: Term<'a>,
    key: Term<'a>,
    value: Term<'a>,
) -> Outcome<'a> {
    with_context(p, handle, |context| {
        let (parameter, names) = parameter(p, context, key)?;
        let number = match names {
            [] => value.as_int(),
            _ => names.iter().position(|&it| Some(it) == value.atom_name()).map(|at| at as i32),
        };
        let number = number.ok_or_else(|| invalid(p, atom!(invalid_value), value))?;
        done(p, context.set(parameter, number))
    })
}

fn get_parameter<'a>(p: &'a Process, handle: Term<'a>, key: Term<'a>) -> Outcome<'a> {
    with_context(p, handle, |context| {
        let (parameter, names) = parameter(p, context, key)?;
        let number = checked(p, context.get(parameter))?;
        let name = usize::try_from(number).ok().and_then(|at| names.get(at));
        Ok(name.map_or_else(|| p.int(number), |name| Atom::known(name).term()))
    })
}

fn pledge<'a>(p: &'a Process, handle: Term<'a>, size: Term<'a>) -> Outcome<'a> {
    let size = size.as_int().or_badarg()?;
    with_context(p, handle, |context| done(p, context.pledge(size).or_badarg()?))
}

fn load_dictionary<'a>(p: &'a Process, handle: Term<'a>, data: Term<'a>) -> Outcome<'a> {
    let bytes = data.as_iodata().or_badarg()?;
    with_context(p, handle, |context| done(p, context.load(&bytes)))
}

fn share_dictionary<'a>(p: &'a Process, handle: Term<'a>, dictionary: Term<'a>) -> Outcome<'a> {
    let dictionary = dictionary.as_resource::<Arc<Dictionary>>().or_badarg()?;
    with_context(p, handle, |context| done(p, context.share(dictionary).or_badarg()?))
}

fn new_dictionary<'a>(p: &'a Process, data: Term<'a>, level: Option<Term<'a>>) -> Outcome<'a> {
    let bytes = data.as_iodata().or_badarg()?;
    let level = level.map(|it| it.as_int().or_badarg()).transpose()?;
    Ok(p.wrap(Arc::new(Dictionary::new(&bytes, level).or_badarg()?), bytes.len()))
}

fn dictionary_id<'a>(p: &'a Process, dictionary: Term<'a>) -> Outcome<'a> {
    Ok(p.int(dictionary.as_resource::<Arc<Dictionary>>().or_badarg()?.id()))
}

fn id_in<'a>(p: &'a Process, data: Term<'a>, find: fn(&[u8]) -> u32) -> Outcome<'a> {
    Ok(p.int(find(&data.as_iodata().or_badarg()?)))
}

fn frame_header<'a>(p: &'a Process, frame: Term<'a>) -> Outcome<'a> {
    let header = checked(p, library::frame_header(&frame.as_iodata().or_badarg()?))?;
    let kind = match header.frameType {
        ZSTD_FrameType_e::ZSTD_frame => atom!("ZSTD_frame"),
        ZSTD_FrameType_e::ZSTD_skippableFrame => atom!("ZSTD_skippableFrame"),
    };
    let size = Some(header.frameContentSize).filter(|&it| it != u64::MAX);
    let fields = p.map([
        (atom!("blockSizeMax"), p.int(header.blockSizeMax)),
        (atom!("checksumFlag"), Term::bool(header.checksumFlag != 0)),
        (atom!("dictID"), p.int(header.dictID)),
        (atom!("frameContentSize"), size.map_or(atom!(undefined), |it| p.int(it))),
        (atom!("frameType"), kind),
        (atom!("headerSize"), p.int(header.headerSize)),
        (atom!("windowSize"), p.int(header.windowSize)),
    ]);
    Ok(p.tuple(&[atom!(ok), fields]))
}
