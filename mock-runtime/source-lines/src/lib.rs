//! Source lines for addresses of an ELF file, be that a GPU's code object or the host's program.
//!
//! It is a crate of its own so that it can go unoptimised: it runs only when there is something to report.

#![forbid(unsafe_code)]

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, elf};

type Elf = elf::FileHeader64<LE>;

/// Code in these folders is not the user's.
const SYSTEM_FOLDERS: [&str; 5] =
    ["/usr/include/", "/include/hip/", "/include/c++/", "/lib/clang/", "/opt/rocm"];

/// A line of source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The path that the compiler recorded.
    pub file: String,
    /// From 1. The compiler gives 0 to code that it has merged from several lines.
    pub number: u32,
    /// The symbol of the function that it is in.
    pub function: String,
}

impl Line {
    /// Whether it lies in a header of HIP, the compiler or the system.
    pub fn is_in_system_header(&self) -> bool {
        SYSTEM_FOLDERS.iter().any(|folder| self.file.contains(folder))
    }
}

/// What a file says of one of its addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// Its line, and then that of each inlined call that led there. It is empty without debugging information.
    pub lines: Vec<Line>,
    /// The function that holds it, and how far into that it is.
    pub symbol: Option<(String, u64)>,
}

impl Place {
    /// Looks up an address as the file has it, before loading. What cannot be read is left out.
    pub fn find(file: &[u8], address: u64) -> Self {
        let Ok(sections) = Elf::parse(file).and_then(|header| header.sections(LE, file)) else {
            return Self::default();
        };
        Self {
            lines: lines(file, &sections, address).unwrap_or_default(),
            symbol: symbol(file, &sections, address),
        }
    }
}

fn lines(file: &[u8], sections: &SectionTable<Elf>, address: u64) -> gimli::Result<Vec<Line>> {
    let section = |id: gimli::SectionId| {
        let header = sections.section_by_name(LE, id.name().as_bytes()).map(|(_, header)| header);
        let header = header.filter(|it| it.sh_flags(LE) & u64::from(elf::SHF_COMPRESSED) == 0);
        gimli::Result::Ok(EndianSlice::new(
            header.and_then(|it| it.data(LE, file).ok()).unwrap_or_default(),
            LittleEndian,
        ))
    };
    let context = addr2line::Context::from_dwarf(Dwarf::load(section)?)?;
    let (mut frames, mut lines) = (context.find_frames(address).skip_all_loads()?, Vec::new());
    while let Some(frame) = frames.next()? {
        let function = frame.function.map(|it| it.name.to_string_lossy().into_owned()).unwrap_or_default();
        if let Some(addr2line::Location { file: Some(file), line, .. }) = frame.location {
            lines.push(Line { file: file.to_owned(), number: line.unwrap_or(0), function });
        }
    }
    Ok(lines)
}

fn symbol(file: &[u8], sections: &SectionTable<Elf>, address: u64) -> Option<(String, u64)> {
    [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().find_map(|kind| {
        let table = sections.symbols(LE, file, kind).ok()?;
        let offset = |symbol: &elf::Sym64<LE>| address.wrapping_sub(symbol.st_value(LE));
        let holder = table.iter().find(|it| it.st_type() == elf::STT_FUNC && offset(it) < it.st_size(LE))?;
        Some((String::from_utf8_lossy(table.symbol_name(LE, holder).ok()?).into_owned(), offset(holder)))
    })
}
