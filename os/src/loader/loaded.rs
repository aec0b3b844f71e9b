//! Questions about the libraries that are loaded already.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};
use std::slice;

use super::library::Library;

/// Whether a path names a rocprofiler-sdk, with any version or none. It takes no lock.
pub fn is_sdk(path: &[u8]) -> bool {
    path.rsplit(|&byte| byte == b'/').next().is_some_and(|file| file.starts_with(b"librocprofiler-sdk.so"))
}

/// A library that was loaded when it was asked for. Unlike a [`Library`], this does not keep it loaded.
#[derive(Debug)]
pub struct LoadedLibrary {
    base: *mut c_void,
    name: CString,
}

// SAFETY: the address is only compared, and never followed.
unsafe impl Send for LoadedLibrary {}
// SAFETY: as above.
unsafe impl Sync for LoadedLibrary {}

impl LoadedLibrary {
    /// The library that an address lies in.
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "`dladdr` only compares the address")]
    pub fn holding(address: *const c_void) -> Option<Self> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` takes any address. When it succeeds it fills `info`, with a C string or null as the name.
        unsafe {
            let info = (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init())?;
            (!info.dli_fname.is_null())
                .then(|| Self { base: info.dli_fbase, name: CStr::from_ptr(info.dli_fname).to_owned() })
        }
    }

    /// Whether it is a rocprofiler-sdk, by its name.
    pub fn is_sdk(&self) -> bool {
        is_sdk(self.path().as_os_str().as_encoded_bytes())
    }

    /// The program and every library, in load order.
    pub fn all() -> Vec<Self> {
        let mut headers = Vec::new();
        for_each_object(&mut |object| headers.push(object.dlpi_phdr.cast()));
        headers.into_iter().filter_map(Self::holding).collect()
    }

    /// The address at which it is mapped, which tells it from other libraries.
    pub fn base(&self) -> *mut c_void {
        self.base
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> PathBuf {
        OsStr::from_bytes(self.name.to_bytes()).into()
    }

    /// The address of an export, or null. It leaves no error for the program's `dlerror` to find.
    pub fn symbol(&self, name: &CStr) -> *mut c_void {
        // Closing the handle clears the error of a failed look-up.
        self.open().and_then(|library| library.symbol(name)).map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    /// Does what `-z nodelete` does, for a library that was linked without it.
    pub fn keep_loaded(&self) {
        Library::reopen(&self.name, libc::RTLD_NODELETE).map(Library::into_raw);
    }

    /// The addresses of its variables: what it has mapped writable, less what is made read-only after relocation.
    pub fn data_segments(&self) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for_each_object(&mut |object| {
            if segments(object).any(|(_, addresses)| addresses.contains(&self.base.addr())) {
                let relocated = segments(object).find(|(header, _)| header.p_type == libc::PT_GNU_RELRO);
                let first = relocated.map_or(0, |(_, addresses)| addresses.end);
                found.extend(loaded_with(object, libc::PF_W).map(|it| it.start.max(first)..it.end));
            }
        });
        found.retain(|addresses| !addresses.is_empty());
        found
    }

    /// A handle, which keeps the library loaded until it is dropped.
    pub fn open(&self) -> Option<Library> {
        Library::loaded(&self.name)
    }
}

/// The names of the loaded libraries, in load order. The program itself has no name, and is left out.
pub fn loaded_names() -> Vec<CString> {
    let mut names = Vec::new();
    // SAFETY: the loader gives each object's name as a C string.
    for_each_object(&mut |object| names.push(unsafe { CStr::from_ptr(object.dlpi_name) }.to_owned()));
    names.retain(|name| !name.is_empty());
    names
}

/// Whether the program or a loaded library is linked with the library of this name.
pub fn is_needed(name: &CStr) -> bool {
    const DT_NEEDED: usize = 1;
    const DT_STRTAB: usize = 5;
    let mut is_found = false;
    for_each_object(&mut |object| {
        let Some((_, dynamic)) = segments(object).find(|(header, _)| header.p_type == libc::PT_DYNAMIC)
        else {
            return;
        };
        // SAFETY: the segment is mapped, and holds pairs of a tag and a value.
        let entries = unsafe {
            slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / size_of::<[usize; 2]>())
        };
        let values = |tag| {
            entries
                .iter()
                .take_while(|entry| entry[0] != 0)
                .filter(move |entry| entry[0] == tag)
                .map(|entry| entry[1])
        };
        let Some(strings) = values(DT_STRTAB).next() else { return };
        // The loader relocates the entry only if the segment is writable.
        let base = object.dlpi_addr as usize;
        let strings = if strings < base { strings + base } else { strings };
        // SAFETY: each such value is the offset of a C string in the table.
        is_found |=
            values(DT_NEEDED).any(|offset| unsafe { CStr::from_ptr((strings + offset) as *const _) } == name);
    });
    is_found
}

/// The addresses of the first ELF segment that holds `address`.
pub fn segment_holding(address: usize) -> Option<Range<usize>> {
    let mut found = None;
    for_each_object(&mut |object| {
        for (_, segment) in segments(object) {
            if segment.contains(&address) {
                found.get_or_insert(segment);
            }
        }
    });
    found
}

/// The file that an address has been loaded from, and the address that it has there.
pub fn file_holding(address: usize) -> Option<(PathBuf, u64)> {
    let mut found = None;
    for_each_object(&mut |object| {
        if loaded_with(object, libc::PF_X).any(|code| code.contains(&address)) {
            // SAFETY: the loader gives each object's name as a C string.
            let name = OsStr::from_bytes(unsafe { CStr::from_ptr(object.dlpi_name) }.to_bytes());
            found = Some((PathBuf::from(name), address as u64 - object.dlpi_addr));
        }
    });
    // The program itself has no name there.
    let (path, offset) = found?;
    Some((if path.as_os_str().is_empty() { std::env::current_exe().ok()? } else { path }, offset))
}

/// The addresses of the code of the program and of every library.
pub fn code_segments() -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for_each_object(&mut |object| found.extend(loaded_with(object, libc::PF_X)));
    found
}

fn loaded_with(object: &libc::dl_phdr_info, permission: u32) -> impl Iterator<Item = Range<usize>> {
    let is_one =
        move |header: &libc::Elf64_Phdr| header.p_type == libc::PT_LOAD && header.p_flags & permission != 0;
    segments(object).filter_map(move |(header, addresses)| is_one(header).then_some(addresses))
}

pub(super) fn segments(
    object: &libc::dl_phdr_info,
) -> impl Iterator<Item = (&libc::Elf64_Phdr, Range<usize>)> {
    // SAFETY: the loader passes an object with that many program headers.
    unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) }.iter().map(|header| {
        let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
        (header, start..start + header.p_memsz as usize)
    })
}

type Visitor<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info);

/// `visit` runs under the loader's lock, and must not call the loader.
pub(super) fn for_each_object(mut visit: Visitor<'_>) {
    unsafe extern "C" fn call(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and the pointer that it was given below.
        unsafe { (*visit.cast::<Visitor<'_>>())(&*object) };
        0
    }
    // SAFETY: `call` expects a visitor, and that outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loader::global_symbol;

    #[test]
    fn the_c_library_is_found_by_address_and_in_both_lists() {
        let function = global_symbol(c"getppid");
        let libc = LoadedLibrary::holding(function).unwrap();
        assert_eq!(libc.path().file_name().unwrap(), "libc.so.6");
        assert_eq!(libc.symbol(c"getppid"), function);
        assert!(LoadedLibrary::all().iter().any(|library| library.base() == libc.base()));
        assert!(loaded_names().contains(&libc.name));
        assert!(segment_holding(function.addr()).unwrap().start >= libc.base().addr());
    }

    #[test]
    fn a_librarys_variables_are_in_its_data_and_its_functions_in_code() {
        let libc = LoadedLibrary::holding(global_symbol(c"getppid")).unwrap();
        let holds = |segments: Vec<Range<usize>>| {
            [c"getppid", c"_IO_2_1_stdin_"]
                .map(|name| segments.iter().any(|it| it.contains(&libc.symbol(name).addr())))
        };
        assert_eq!((holds(code_segments()), holds(libc.data_segments())), ([true, false], [false, true]));
    }

    #[test]
    fn the_stack_lies_in_no_library() {
        let local = 0_u8;
        assert!(LoadedLibrary::holding((&raw const local).cast()).is_none());
        assert_eq!(segment_holding((&raw const local).addr()), None);
    }
}
