//! Changing where this library's calls of other libraries lead.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use super::loaded::{for_each_object, segments};
use crate::pages;

const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;

/// An `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    offset: usize,
    /// The upper half is the symbol's index.
    info: usize,
    addend: isize,
}

/// Has this library call these addresses for these names, instead of what the dynamic loader has chosen.
///
/// # Safety
/// Each address must be a function like the one that it replaces, and no other thread may be using this library.
pub unsafe fn rebind_own_imports(functions: &[(&CStr, NonNull<c_void>)]) {
    for_each_object(&mut |object| {
        let segment =
            |kind| segments(object).find(|(header, _)| header.p_type == kind).map(|(_, addresses)| addresses);
        let own_code = rebind_own_imports as *const () as usize;
        let is_own = segments(object).any(|(_, addresses)| addresses.contains(&own_code));
        let Some(dynamic) = segment(libc::PT_DYNAMIC).filter(|_| is_own) else { return };
        // The loader has made the whole pages of this segment read-only.
        let page_of = |address| address - address % pages::size();
        let sealed = segment(libc::PT_GNU_RELRO).map_or(0..0, |it| page_of(it.start)..page_of(it.end));
        // SAFETY: the pages are this library's, and get their protection back. The rest is the caller's promise.
        unsafe {
            let protect =
                |access| libc::mprotect(ptr::with_exposed_provenance_mut(sealed.start), sealed.len(), access);
            if protect(libc::PROT_READ | libc::PROT_WRITE) == 0 {
                let entries =
                    slice::from_raw_parts(ptr::with_exposed_provenance(dynamic.start), dynamic.len() / 16);
                rebind(object.dlpi_addr as usize, entries, functions);
                protect(libc::PROT_READ);
            }
        }
    });
}

/// # Safety
/// `dynamic` must be the dynamic section of the library at `base`, whose relocated words must be writable.
unsafe fn rebind(base: usize, dynamic: &[[usize; 2]], functions: &[(&CStr, NonNull<c_void>)]) {
    let value = |tag| {
        dynamic
            .iter()
            .take_while(|entry| entry[0] != DT_NULL)
            .find(|entry| entry[0] == tag)
            .map(|entry| entry[1])
    };
    // The loader adds the base to the section's addresses, unless that is read-only.
    let address =
        |tag| value(tag).map(|at| ptr::with_exposed_provenance::<u8>(if at < base { base + at } else { at }));
    let Some((symbols, names)) = address(DT_SYMTAB).zip(address(DT_STRTAB)) else { return };
    for (table, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
        let Some((table, size)) = address(table).zip(value(size)) else { continue };
        // SAFETY: these are the tables that the loader has used. A relocation against a function holds its address.
        unsafe {
            for relocation in
                slice::from_raw_parts(table.cast::<Relocation>(), size / size_of::<Relocation>())
            {
                let symbol = &*symbols.cast::<libc::Elf64_Sym>().add(relocation.info >> 32);
                let name = CStr::from_ptr(names.add(symbol.st_name as usize).cast());
                if let Some(&(_, function)) =
                    functions.iter().find(|(wanted, _)| *wanted == name && relocation.addend == 0)
                {
                    ptr::with_exposed_provenance_mut::<NonNull<c_void>>(base + relocation.offset)
                        .write(function);
                }
            }
        }
    }
}
