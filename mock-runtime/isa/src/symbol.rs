//! The kernels and variables that a code object defines.

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};

use crate::{Error, KernelDescriptor, Sections};

/// Symbols may share the bytes of their names, so the file's size does not bound the sum.
const MAX_NAME_BYTES: usize = 256 << 20;

/// A kernel or variable that is visible outside its code object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its name, which need not be UTF-8. A kernel's ends in `.kd`.
    pub name: &'a [u8],
    /// Its offset in the loaded image.
    pub offset: u64,
    /// What it names.
    pub kind: SymbolKind,
}

/// What a [`Symbol`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// A kernel's descriptor.
    Kernel(KernelDescriptor),
    /// A variable.
    Variable(Variable),
}

/// A variable's storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its size in bytes.
    pub size: u64,
    /// The alignment of its section.
    pub alignment: u64,
    /// Whether its section may be written.
    pub is_writable: bool,
}

/// A variable or kernel descriptor as the linker listed it, whether or not it is visible outside.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataSymbol {
    /// Its name, which need not be UTF-8.
    pub name: Box<[u8]>,
    /// Whether it is neither local nor weak.
    pub is_global: bool,
    /// Its size and section.
    pub storage: Variable,
}

impl Variable {
    fn of(entry: &elf::Sym64<LE>, section: &elf::SectionHeader64<LE>) -> Self {
        let is_writable = section.sh_flags(LE) & u64::from(elf::SHF_WRITE) != 0;
        Self { size: entry.st_size(LE), alignment: section.sh_addralign(LE), is_writable }
    }
}

/// A symbol table, with every name read once.
pub(crate) struct Table<'a>(Vec<(&'a [u8], &'a elf::Sym64<LE>)>);

impl<'a> Table<'a> {
    pub(crate) fn read(file: &'a [u8], sections: &Sections<'a>, section_type: u32) -> Result<Self, Error> {
        let table = sections.symbols(LE, file, section_type).map_err(Error::corrupt)?;
        let (mut entries, mut name_bytes) = (Vec::new(), 0);
        for entry in table.symbols() {
            let name = table.symbol_name(LE, entry).map_err(Error::corrupt)?;
            name_bytes += name.len();
            if name_bytes > MAX_NAME_BYTES {
                return Err(Error::corrupt(format_args!("its names exceed {} MiB", MAX_NAME_BYTES >> 20)));
            }
            entries.push((name, entry));
        }
        Ok(Self(entries))
    }

    pub(crate) fn get(&self, index: SymbolIndex) -> Option<(&'a [u8], &'a elf::Sym64<LE>)> {
        self.0.get(index.0).copied()
    }

    pub(crate) fn data(&self, sections: &Sections<'a>) -> Result<Vec<DataSymbol>, Error> {
        let mut symbols = Vec::new();
        for &(name, entry) in &self.0 {
            if entry.st_type() == elf::STT_OBJECT && !entry.is_undefined(LE) && !entry.is_absolute(LE) {
                let section = sections.section(object::SectionIndex(entry.st_shndx(LE).into()));
                let storage = Variable::of(entry, section.map_err(Error::corrupt)?);
                symbols.push(DataSymbol {
                    name: name.into(),
                    is_global: entry.st_bind() == elf::STB_GLOBAL,
                    storage,
                });
            }
        }
        Ok(symbols)
    }

    /// The kernels and variables. Functions are left out: the host has no use for their addresses.
    pub(crate) fn definitions(
        &self,
        file: &'a [u8],
        sections: &Sections<'a>,
        image_size: u64,
    ) -> Result<Vec<Symbol<'a>>, Error> {
        let define = |name: &'a [u8], entry: &elf::Sym64<LE>| {
            let section = sections.section(object::SectionIndex(entry.st_shndx(LE).into())).ok()?;
            let (offset, size) = (entry.st_value(LE), entry.st_size(LE));
            let kind = if name.ends_with(b".kd") {
                SymbolKind::Kernel(descriptor_at(offset, section, file)?)
            } else {
                SymbolKind::Variable(Variable::of(entry, section))
            };
            (offset.checked_add(size)? <= image_size).then_some(Symbol { name, offset, kind })
        };
        let outside = |name: &[u8]| {
            Error::corrupt(format_args!("symbol \"{}\" lies outside the image", name.escape_ascii()))
        };
        let mut symbols = Vec::new();
        for &(name, entry) in &self.0 {
            if entry.st_type() == elf::STT_OBJECT && !entry.is_local() && !entry.is_undefined(LE) {
                symbols.push(define(name, entry).ok_or_else(|| outside(name))?);
            }
        }
        Ok(symbols)
    }
}

fn descriptor_at(offset: u64, section: &elf::SectionHeader64<LE>, file: &[u8]) -> Option<KernelDescriptor> {
    let start = usize::try_from(offset.checked_sub(section.sh_addr(LE))?).ok()?;
    KernelDescriptor::read(section.data(LE, file).ok()?.get(start..)?)
}
