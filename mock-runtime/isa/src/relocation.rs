//! Dynamic relocations: the places in an image that depend on where things are loaded.

use object::read::elf::{Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};

use crate::{Error, Sections, symbol};

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_RELATIVE64: u32 = 13;

#[derive(Clone, Debug)]
pub(crate) struct Relocation<'a> {
    /// Where to write. The bytes from here lie inside the image.
    offset: usize,
    /// Which bytes of the little-endian address to write.
    bytes: std::ops::Range<usize>,
    anchor: Anchor<'a>,
    addend: i64,
}

/// What the addend is added to.
#[derive(Clone, Copy, Debug)]
enum Anchor<'a> {
    Image { offset: u64 },
    Import { name: &'a [u8] },
}

impl<'a> Relocation<'a> {
    pub(crate) fn read_all(
        file: &'a [u8],
        sections: &Sections<'a>,
        symbols: &symbol::Table<'a>,
        image_size: u64,
    ) -> Result<Vec<Self>, Error> {
        let mut relocations = Vec::new();
        let mut table_bytes = 0;
        // Tables that are not loaded hold relocations that the linker has already applied.
        for section in sections.iter().filter(|section| section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0)
        {
            let Some((entries, _)) = section.rela(LE, file).map_err(Error::corrupt)? else { continue };
            table_bytes += size_of_val(entries);
            if table_bytes > file.len() {
                return Err(Error::corrupt("its relocation tables overlap"));
            }
            for entry in entries.iter().filter(|entry| entry.r_type(LE, false) != R_AMDGPU_NONE) {
                relocations.push(Self::read(entry, symbols, image_size)?);
            }
        }
        Ok(relocations)
    }

    fn read(entry: &elf::Rela64<LE>, symbols: &symbol::Table<'a>, image_size: u64) -> Result<Self, Error> {
        let kind = entry.r_type(LE, false);
        let bytes = match kind {
            R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32 => 0..4,
            R_AMDGPU_ABS32_HI => 4..8,
            R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => 0..8,
            _ => return Err(Error::corrupt(format_args!("relocation type {kind} is not a dynamic one"))),
        };
        let anchor = match entry.symbol(LE, false).and_then(|index| symbols.get(index)) {
            _ if kind == R_AMDGPU_RELATIVE64 => Anchor::Image { offset: 0 },
            Some((name, symbol)) if symbol.is_undefined(LE) => Anchor::Import { name },
            Some((_, symbol)) => Anchor::Image { offset: symbol.st_value(LE) },
            None => return Err(Error::corrupt("a relocation names no symbol")),
        };
        let offset = entry.r_offset(LE);
        if offset.saturating_add(bytes.len() as u64) > image_size {
            return Err(Error::corrupt("a relocation lies outside the image"));
        }
        Ok(Self { offset: offset as usize, bytes, anchor, addend: entry.r_addend(LE) })
    }

    pub(crate) fn apply(
        &self,
        image: &mut [u8],
        base: u64,
        resolve: impl Fn(&[u8]) -> Option<u64>,
    ) -> Result<(), Error> {
        let anchor = match self.anchor {
            Anchor::Image { offset } => base.wrapping_add(offset),
            Anchor::Import { name } => resolve(name).ok_or_else(|| Error::Undefined(name.to_vec()))?,
        };
        let address = anchor.wrapping_add_signed(self.addend).to_le_bytes();
        image[self.offset..][..self.bytes.len()].copy_from_slice(&address[self.bytes.clone()]);
        Ok(())
    }
}
