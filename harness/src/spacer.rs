//! The library that takes the tracer's place in an untraced run on the mock.
//!
//! A preloaded library moves every later one, and each thread's variables. That moves the heap too: LLVM, with which HIP
//! compiles its built-in kernels, frees blocks in the order of tables that are keyed by such addresses. So an untraced
//! program gets a copy of the tracer that takes the same room, and has no symbol and runs no code.

use std::ops::Range;

const PT_DYNAMIC: usize = 2;
const DYNAMIC_ENTRY_BYTES: usize = 16;

/// The tags of the dynamic section that stay. They decide what the loader maps and allocates. Without the others it
/// finds no hash table, relocation, constructor or destructor.
const KEPT_TAGS: [usize; 9] = [
    1,           // DT_NEEDED
    5,           // DT_STRTAB
    6,           // DT_SYMTAB
    10,          // DT_STRSZ
    11,          // DT_SYMENT
    14,          // DT_SONAME
    0x6fff_fff0, // DT_VERSYM
    0x6fff_fffe, // DT_VERNEED
    0x6fff_ffff, // DT_VERNEEDNUM
];

/// The spacer for a 64-bit little-endian library. It has the same length.
pub(crate) fn in_place_of(library: &[u8]) -> Option<Vec<u8>> {
    let section = dynamic_section(library)?;
    let entries = library.get(section.clone())?.chunks_exact(DYNAMIC_ENTRY_BYTES);
    let is_kept = |entry: &&[u8]| number(entry, 0..8).is_some_and(|tag| KEPT_TAGS.contains(&tag));
    let mut kept = Vec::from_iter(entries.filter(is_kept).flatten().copied());
    kept.resize(section.len(), 0);

    let mut spacer = library.to_vec();
    spacer[section].copy_from_slice(&kept);
    Some(spacer)
}

/// Its place in the file.
fn dynamic_section(library: &[u8]) -> Option<Range<usize>> {
    let [start, size, count] = [32..40, 54..56, 56..58].map(|field| number(library, field));
    let mut headers = library.get(start?..)?.chunks_exact(size?).take(count?);
    let header = headers.find(|header| number(header, 0..4) == Some(PT_DYNAMIC))?;
    let (offset, bytes) = (number(header, 8..16)?, number(header, 32..40)?);
    Some(offset..offset + bytes)
}

fn number(bytes: &[u8], field: Range<usize>) -> Option<usize> {
    Some(bytes.get(field)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
}
