//! A code object's file, and the image that it loads as.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use crate::relocation::Relocation;
use crate::{DataSymbol, Elf, Error, KernelMetadata, Sections, Symbol, Target, metadata, symbol};

/// The largest image, zero-filled variables included, that [`CodeObject::parse`] accepts: 256 GiB.
pub const MAX_IMAGE_SIZE: u64 = 256 << 30;

const ELFOSABI_AMDGPU_HSA: u8 = 64;

/// A checked code object, which borrows its file.
#[derive(Clone, Debug)]
pub struct CodeObject<'a> {
    /// Without any bytes after its end.
    file: &'a [u8],
    sections: Sections<'a>,
    version: u16,
    target: Target,
    /// In rising order, without overlap, and inside the image.
    segments: Vec<Segment<'a>>,
    image_size: usize,
    symbols: Vec<Symbol<'a>>,
    relocations: Vec<Relocation<'a>>,
    metadata: Vec<KernelMetadata>,
}

#[derive(Clone, Debug)]
struct Segment<'a> {
    offset: usize,
    bytes: &'a [u8],
}

impl<'a> CodeObject<'a> {
    /// Reads and checks a file. Bytes after its end are ignored.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let header = header(file)?;
        let version = u16::from(header.e_ident.abi_version) + 2;
        if !(3..=6).contains(&version) {
            return Err(Error::UnsupportedVersion(version));
        }
        let target = Target::from_elf_flags(header.e_flags(LE), version)?;
        let program_headers = header.program_headers(LE, file).map_err(Error::corrupt)?;
        let (segments, image_size) = segments(file, program_headers)?;
        let sections = header.sections(LE, file).map_err(Error::corrupt)?;
        let table = symbol::Table::read(file, &sections, elf::SHT_DYNSYM)?;
        Ok(Self {
            file: trim(file, header, &sections)?,
            sections,
            version,
            target,
            segments,
            image_size: image_size as usize,
            symbols: table.definitions(file, &sections, image_size)?,
            relocations: Relocation::read_all(file, &sections, &table, image_size)?,
            metadata: metadata::read(file, program_headers)?,
        })
    }

    /// The code object version, from 3 to 6.
    pub fn version(&self) -> u16 {
        self.version
    }

    /// What the code was compiled for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The kernels and variables that it defines.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// Every variable and kernel descriptor, local ones included unless the file was stripped.
    pub fn data_symbols(&self) -> Result<Vec<DataSymbol>, Error> {
        let is_stripped = self.sections.iter().all(|section| section.sh_type(LE) != elf::SHT_SYMTAB);
        let section_type = if is_stripped { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        symbol::Table::read(self.file, &self.sections, section_type)?.data(&self.sections)
    }

    /// The size of its file, without any bytes that follow it.
    pub fn file_size(&self) -> usize {
        self.file.len()
    }

    /// The compiler's description of each kernel.
    pub fn metadata(&self) -> &[KernelMetadata] {
        &self.metadata
    }

    /// The bytes that it takes once loaded. Never 0.
    pub fn image_size(&self) -> usize {
        self.image_size
    }

    /// Loads it into zeroed memory that the device sees at `base`. `resolve` gives the address of each
    /// symbol that it uses but does not define. Zero-filled variables are not touched.
    ///
    /// # Panics
    ///
    /// If `image` is shorter than [`Self::image_size`].
    pub fn load(
        &self,
        image: &mut [u8],
        base: u64,
        resolve: impl Fn(&[u8]) -> Option<u64>,
    ) -> Result<(), Error> {
        for segment in &self.segments {
            image[segment.offset..][..segment.bytes.len()].copy_from_slice(segment.bytes);
        }
        self.relocations.iter().try_for_each(|relocation| relocation.apply(image, base, &resolve))
    }
}

fn header(file: &[u8]) -> Result<&Elf, Error> {
    let is_ours = |header: &&Elf| {
        header.is_little_endian()
            && header.e_machine(LE) == elf::EM_AMDGPU
            && header.e_ident.os_abi == ELFOSABI_AMDGPU_HSA
            && header.e_type(LE) == elf::ET_DYN
    };
    Elf::parse(file).ok().filter(is_ours).ok_or(Error::NotACodeObject)
}

/// Cuts a file where its last section, or the table of them, ends.
fn trim<'a>(file: &'a [u8], header: &Elf, sections: &Sections<'a>) -> Result<&'a [u8], Error> {
    let table = (header.e_shoff(LE), size_of_val(sections.iter().as_slice()) as u64);
    let ranges = sections.iter().filter_map(|section| section.file_range(LE)).chain([table]);
    let end = ranges.map(|(offset, size)| offset.saturating_add(size)).max().unwrap_or_default();
    file.get(..end as usize).ok_or_else(|| Error::corrupt("a section lies outside the file"))
}

/// The loadable segments, and the size of the image that they make.
fn segments<'a>(
    file: &'a [u8],
    headers: &[elf::ProgramHeader64<LE>],
) -> Result<(Vec<Segment<'a>>, u64), Error> {
    let mut segments = Vec::new();
    let (mut end, mut file_bytes) = (0, 0);
    for header in headers.iter().filter(|header| header.p_type(LE) == elf::PT_LOAD) {
        let bytes = header.data(LE, file).map_err(|()| Error::corrupt("a segment lies outside the file"))?;
        let (offset, size) = (header.p_vaddr(LE), header.p_memsz(LE));
        file_bytes += bytes.len();
        if offset < end || size < bytes.len() as u64 || file_bytes > file.len() {
            return Err(Error::corrupt("its segments overlap"));
        }
        end = offset.checked_add(size).filter(|&end| end <= MAX_IMAGE_SIZE).ok_or_else(too_large)?;
        segments.push(Segment { offset: offset as usize, bytes });
    }
    if end == 0 { Err(Error::corrupt("it has nothing to load")) } else { Ok((segments, end)) }
}

fn too_large() -> Error {
    Error::corrupt(format_args!("it claims more than {} GiB", MAX_IMAGE_SIZE >> 30))
}
