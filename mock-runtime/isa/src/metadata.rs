//! The compiler's description of each kernel, from the file's MessagePack note.

use object::LittleEndian as LE;
use object::elf::ProgramHeader64;
use object::read::elf::ProgramHeader;
use rmpv::ValueRef;

use crate::Error;

const NT_AMDGPU_METADATA: u32 = 32;
/// Real notes nest five levels deep, which the decoder counts as about twice as many.
const MAX_DEPTH: usize = 32;
/// Room for about 100,000 kernels.
const MAX_SIZE: usize = 128 << 20;

/// What the compiler recorded about a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelMetadata {
    /// The name of the descriptor's symbol, with its `.kd`.
    pub symbol: Vec<u8>,
    /// Scalar registers per wavefront.
    pub sgpr_count: u32,
    /// Vector registers per work-item.
    pub vgpr_count: u32,
    /// The arguments in order, hidden ones included.
    pub arguments: Vec<Argument>,
}

/// One argument's place in the kernarg segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// What it holds, such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    pub kind: String,
    /// Its offset in bytes.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// Reads the kernels of every metadata note. A file linked from several objects has one note for each.
pub(crate) fn read(file: &[u8], segments: &[ProgramHeader64<LE>]) -> Result<Vec<KernelMetadata>, Error> {
    let mut kernels = Vec::new();
    let mut size = 0_u64;
    for segment in segments {
        let Some(mut notes) = segment.notes(LE, file).map_err(Error::corrupt)? else { continue };
        size = size.saturating_add(segment.p_filesz(LE));
        if size > MAX_SIZE as u64 {
            return Err(Error::corrupt(format_args!("its notes exceed {} MiB", MAX_SIZE >> 20)));
        }
        while let Some(note) = notes.next().map_err(Error::corrupt)? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                decode(note.desc(), &mut kernels)?;
            }
        }
    }
    Ok(kernels)
}

fn decode(mut note: &[u8], kernels: &mut Vec<KernelMetadata>) -> Result<(), Error> {
    let root = rmpv::decode::read_value_ref_with_max_depth(&mut note, MAX_DEPTH)
        .map_err(|cause| Error::corrupt(format_args!("its metadata is unreadable: {cause}")))?;
    for map in list(&root, "amdhsa.kernels") {
        kernels.push(kernel(map)?);
    }
    Ok(())
}

fn kernel(map: &ValueRef<'_>) -> Result<KernelMetadata, Error> {
    let mut kernel = KernelMetadata {
        symbol: text(map, ".symbol")?.to_vec(),
        sgpr_count: number(map, ".sgpr_count")?,
        vgpr_count: number(map, ".vgpr_count")?,
        arguments: Vec::new(),
    };
    for map in list(map, ".args") {
        kernel.arguments.push(argument(map)?);
    }
    Ok(kernel)
}

fn argument(map: &ValueRef<'_>) -> Result<Argument, Error> {
    Ok(Argument {
        kind: String::from_utf8_lossy(text(map, ".value_kind")?).into_owned(),
        offset: number(map, ".offset")?,
        size: number(map, ".size")?,
    })
}

#[inline(never)]
fn entry<'a>(map: &'a ValueRef<'a>, key: &str) -> Option<&'a ValueRef<'a>> {
    let ValueRef::Map(entries) = map else { return None };
    let is_key =
        |name: &ValueRef<'_>| matches!(name, ValueRef::String(name) if name.as_bytes() == key.as_bytes());
    entries.iter().find(|(name, _)| is_key(name)).map(|(_, value)| value)
}

fn list<'a>(map: &'a ValueRef<'a>, key: &str) -> &'a [ValueRef<'a>] {
    entry(map, key).and_then(ValueRef::as_array).map_or(&[], Vec::as_slice)
}

#[inline(never)]
fn text<'a>(map: &'a ValueRef<'a>, key: &str) -> Result<&'a [u8], Error> {
    match entry(map, key) {
        Some(ValueRef::String(text)) => Ok(text.as_bytes()),
        _ => Err(missing(key)),
    }
}

#[inline(never)]
fn number(map: &ValueRef<'_>, key: &str) -> Result<u32, Error> {
    entry(map, key).and_then(|value| value.as_u64()?.try_into().ok()).ok_or_else(|| missing(key))
}

fn missing(key: &str) -> Error {
    Error::corrupt(format_args!("its metadata lacks a valid {key}"))
}
