//! Reading `.beam` files: the abstract code in their debug information, or just their interface.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use erlcast_term::etf::{self, Head, Reader};
use erlcast_term::{Atom, Term};

use crate::ast::{Module, NameArity};
use crate::{FileId, abstract_format};

/// The most that a gzipped file may inflate to.
const MAX_SIZE: u64 = 1 << 30;

/// Reads the module's forms, as they were after preprocessing and parse transforms.
///
/// Their positions have lines and columns, and empty spans in `file`.
pub fn read_module(file: FileId, bytes: &[u8]) -> Result<Module, Error> {
    let container = Container::open(bytes)?;
    let debug_info = match container.chunk(b"Dbgi")? {
        None | Some([]) => return Err(Error::NoDebugInfo),
        Some([0, ..]) => return Err(Error::EncryptedDebugInfo),
        Some(chunk) => etf::payload(chunk)?,
    };
    let mut reader = Reader::new(&debug_info);
    if (reader.head()?, reader.head()?) != (Head::Tuple(3), Head::Atom(b"debug_info_v1")) {
        return Err(Error::Damaged("the debug information has an unknown layout"));
    }
    match reader.term()? {
        Term::Atom(backend) if backend == "erl_abstract_code" => {}
        backend => return Err(Error::ForeignDebugInfo(backend)),
    }
    if reader.head()? != Head::Tuple(2) || reader.clone().head()? == Head::Atom(b"none") {
        return Err(Error::NoDebugInfo);
    }
    let mut module = abstract_format::read_forms(file, reader).map_err(Error::Forms)?;
    if let Some(features) = container.term(b"Meta")?.property("enabled_features") {
        let features = features.as_list().unwrap_or_default();
        module.features = features.iter().filter_map(Term::as_atom).cloned().collect();
    }
    Ok(module)
}

/// Whether the debug information in a file is for Elixir's compiler to translate.
pub fn is_from_elixir(bytes: &[u8]) -> bool {
    matches!(read_module(FileId(0), bytes), Err(error) if error.is_elixir())
}

/// Reads a list of forms in the external format, as another language's compiler gives them.
pub fn read_forms(file: FileId, bytes: &[u8]) -> Result<Module, Error> {
    abstract_format::read_forms(file, Reader::new(&etf::payload(bytes)?)).map_err(Error::Forms)
}

/// Reads what `module_info/0` would tell, which is quick and needs no debug information.
pub fn read_interface(bytes: &[u8]) -> Result<Interface, Error> {
    const ATOMS: Error = Error::Damaged("the table of atoms is missing or unreadable");
    const EXPORTS: Error = Error::Damaged("the table of exports is missing or unreadable");
    let container = Container::open(bytes)?;
    let atoms = container.chunk(b"AtU8")?.and_then(atom_table).ok_or(ATOMS)?;
    let atom = |index: u32| {
        let name = atoms.get((index as usize).checked_sub(1)?)?;
        std::str::from_utf8(name).ok().map(Atom::new)
    };
    let export_table = |mut chunk: &[u8]| -> Option<Vec<NameArity>> {
        let count = word(&mut chunk)?;
        let export = |_| {
            let (name, arity, _label) = (word(&mut chunk)?, word(&mut chunk)?, word(&mut chunk)?);
            Some(NameArity { name: atom(name)?, arity })
        };
        (0..count).map(export).collect()
    };
    let mut exports = container.chunk(b"ExpT")?.and_then(export_table).ok_or(EXPORTS)?;
    exports.reverse();
    let import_table = |mut chunk: &[u8]| -> Option<Vec<(Atom, Atom)>> {
        let count = word(&mut chunk)?;
        let import = |_| {
            let (module, name, _arity) = (word(&mut chunk)?, word(&mut chunk)?, word(&mut chunk)?);
            atom(module).zip(atom(name))
        };
        (0..count).map(import).collect()
    };
    Ok(Interface {
        name: atom(1).ok_or(ATOMS)?,
        exports,
        imports: container.chunk(b"ImpT")?.and_then(import_table).unwrap_or_default(),
        attributes: container.term(b"Attr")?,
        compile_info: container.term(b"CInf")?,
        atoms: (1..).map_while(atom).collect(),
    })
}

/// The file as a release would carry it: compressed, and without the chunks that are `dropped`.
pub fn pack(bytes: &[u8], dropped: &[&[u8; 4]]) -> Result<Vec<u8>, Error> {
    let container = Container::open(bytes)?;
    let mut form = b"BEAM".to_vec();
    for (name, data) in container.chunks()? {
        if !dropped.iter().any(|it| name == *it) {
            form.extend([name, &(data.len() as u32).to_be_bytes(), data].concat());
            form.resize(form.len().next_multiple_of(4), 0);
        }
    }
    let file = [b"FOR1", &(form.len() as u32).to_be_bytes(), &form[..]].concat();
    let mut packed = Vec::new();
    let mut encoder = flate2::bufread::GzEncoder::new(&file[..], flate2::Compression::default());
    encoder.read_to_end(&mut packed).expect("memory can be read");
    Ok(packed)
}

/// A name and its data.
type Chunk<'a> = (&'a [u8], &'a [u8]);

/// What a compiled module says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// The module's name.
    pub name: Atom,
    /// Its exports in the order of their code, `module_info/0,1` included.
    pub exports: Vec<NameArity>,
    /// The module and name of each function that it calls by name in another module.
    pub imports: Vec<(Atom, Atom)>,
    /// The atoms in its code, apart from those within literals.
    pub atoms: Vec<Atom>,
    /// The value of `module_info(attributes)`, or `[]` if it was stripped.
    pub attributes: Term,
    /// The value of `module_info(compile)`, or `[]` if it was stripped.
    pub compile_info: Term,
}

/// Why a `.beam` file cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The bytes are no BEAM file.
    NotBeam,
    /// The container or a table is damaged, as described.
    Damaged(&'static str),
    /// The module was compiled without `debug_info`, or stripped.
    NoDebugInfo,
    /// The module was compiled with `encrypt_debug_info`.
    EncryptedDebugInfo,
    /// The debug information is another language's, and needs the given module to decode it.
    ForeignDebugInfo(Term),
    /// A chunk holds no sound term, or the abstract code is malformed.
    Forms(abstract_format::Error),
}

impl Error {
    /// Whether all that is wrong is that the debug information is Elixir's.
    pub fn is_elixir(&self) -> bool {
        matches!(self, Error::ForeignDebugInfo(backend) if backend.is_atom("elixir_erl"))
    }
}

impl From<etf::Error> for Error {
    fn from(error: etf::Error) -> Error {
        Error::Forms(error.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::NotBeam => f.write_str("this is not a BEAM file"),
            Error::Damaged(what) => write!(f, "the BEAM file is damaged: {what}"),
            Error::Forms(error) => write!(f, "the BEAM file is damaged: {error}"),
            Error::NoDebugInfo => f.write_str(
                "the BEAM file has no debug information; compile it with `erlc +debug_info`",
            ),
            Error::EncryptedDebugInfo => f.write_str(
                "the BEAM file's debug information is encrypted; compile it with `erlc +debug_info`",
            ),
            Error::ForeignDebugInfo(backend) => write!(
                f,
                "the BEAM file was not compiled from Erlang: its debug information is for `{backend}`"
            ),
        }
    }
}

impl std::error::Error for Error {}

/// A whole file: `FOR1`, a size, `BEAM`, then chunks of a name, a size and padded data.
struct Container<'a>(Cow<'a, [u8]>);

impl<'a> Container<'a> {
    fn open(bytes: &'a [u8]) -> Result<Container<'a>, Error> {
        let mut bytes = Cow::Borrowed(bytes);
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let mut inflated = Vec::new();
            flate2::bufread::GzDecoder::new(&*bytes)
                .take(MAX_SIZE)
                .read_to_end(&mut inflated)
                .map_err(|_| Error::Damaged("it does not decompress"))?;
            bytes = Cow::Owned(inflated);
        }
        if bytes.starts_with(b"FOR1") && bytes.get(8..12) == Some(b"BEAM") {
            Ok(Container(bytes))
        } else {
            Err(Error::NotBeam)
        }
    }

    /// The name and the data of each chunk.
    fn chunks(&self) -> Result<Vec<Chunk<'_>>, Error> {
        const SHORT: Error = Error::Damaged("it is cut short");
        let mut rest = sized(&mut &self.0[4..]).and_then(|form| form.get(4..)).ok_or(SHORT)?;
        let mut chunks = Vec::new();
        while let Some(name) = rest.split_off(..4) {
            let data = sized(&mut rest).ok_or(SHORT)?;
            chunks.push((name, data));
            rest = rest.get(data.len().wrapping_neg() % 4..).unwrap_or_default();
        }
        Ok(chunks)
    }

    fn chunk(&self, name: &[u8; 4]) -> Result<Option<&[u8]>, Error> {
        Ok(self.chunks()?.into_iter().find(|chunk| chunk.0 == name).map(|chunk| chunk.1))
    }

    fn term(&self, name: &[u8; 4]) -> Result<Term, Error> {
        match self.chunk(name)? {
            None | Some([]) => Ok(Term::Nil),
            Some(chunk) => Ok(etf::decode(chunk)?),
        }
    }
}

fn atom_table(mut chunk: &[u8]) -> Option<Vec<&[u8]>> {
    // A negative count says that lengths are encoded like the operands of instructions.
    let count = word(&mut chunk)? as i32;
    let atom = |_| {
        let first = usize::from(*chunk.split_off_first()?);
        let length = match (count < 0, first & 0x08) {
            (false, _) => first,
            (true, 0) => first >> 4,
            (true, _) => (first >> 5) << 8 | usize::from(*chunk.split_off_first()?),
        };
        chunk.split_off(..length)
    };
    (0..count.unsigned_abs()).map(atom).collect()
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let size = word(bytes)?;
    bytes.split_off(..size as usize)
}
