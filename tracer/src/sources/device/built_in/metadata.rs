//! Reads a kernel's parameters from the MessagePack note of a loaded code object.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use rmpv::ValueRef;

const NT_AMDGPU_METADATA: u32 = 32;
/// Real notes nest five levels deep, which the decoder counts as about twice as many.
const MAX_DEPTH: usize = 32;

/// A kernel's named parameters, each with its place among the arguments' bytes.
#[derive(Debug, Default)]
pub(in crate::sources::device) struct Parameters(pub(super) Vec<(String, Range<usize>)>);

impl Parameters {
    /// `image` is the code object as loaded, which starts with its headers and its notes. If they do not describe
    /// the kernel, it has no parameters.
    pub(in crate::sources::device) fn read(image: &[u8], kernel: &str) -> Self {
        let symbol = format!("{kernel}.kd");
        let described = notes(image).unwrap_or_default().into_iter().find_map(|mut note| {
            let root = rmpv::decode::read_value_ref_with_max_depth(&mut note, MAX_DEPTH).ok()?;
            let kernels = field(&root, "amdhsa.kernels")?.as_array()?;
            let kernel =
                kernels.iter().find(|each| field(each, ".symbol").and_then(text) == Some(&symbol))?;
            Some(field(kernel, ".args")?.as_array()?.iter().filter_map(parameter).collect())
        });
        Self(described.unwrap_or_default())
    }

    pub(super) fn place(&self, name: &str) -> Option<Range<usize>> {
        self.0.iter().find(|(each, _)| each == name).map(|(_, place)| place.clone())
    }

    /// How many bytes of arguments hold them all.
    pub(super) fn size(&self) -> usize {
        self.0.iter().map(|(_, place)| place.end).max().unwrap_or(0)
    }
}

fn notes(image: &[u8]) -> object::Result<Vec<&[u8]>> {
    let mut found = Vec::new();
    for segment in FileHeader64::<LE>::parse(image)?.program_headers(LE, image)? {
        for note in segment.notes(LE, image)?.into_iter().flatten() {
            let note = note?;
            found.extend((note.n_type(LE) == NT_AMDGPU_METADATA).then(|| note.desc()));
        }
    }
    Ok(found)
}

/// Hidden parameters have no name.
fn parameter(map: &ValueRef<'_>) -> Option<(String, Range<usize>)> {
    let number = |key| usize::try_from(field(map, key)?.as_u64()?).ok();
    let offset = number(".offset")?;
    Some((text(field(map, ".name")?)?.to_owned(), offset..offset.checked_add(number(".size")?)?))
}

fn field<'a>(map: &'a ValueRef<'a>, key: &str) -> Option<&'a ValueRef<'a>> {
    let ValueRef::Map(fields) = map else { return None };
    fields.iter().find(|(name, _)| text(name) == Some(key)).map(|(_, value)| value)
}

fn text<'a>(value: &'a ValueRef<'_>) -> Option<&'a str> {
    let ValueRef::String(text) = value else { return None };
    text.as_str()
}
