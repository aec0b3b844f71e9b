//! Real code objects are read as the compiler meant them, and damaged ones are refused.

use hsalab_isa::{CodeObject, Error, KernelDescriptor, Symbol, SymbolKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Each fixture, with its version and target id.
const FIXTURES: [(&[u8], u16, &str); 4] = [
    (include_bytes!("fixtures/kernels.gfx90a.v3.co"), 3, "gfx90a:sramecc+:xnack-"),
    (include_bytes!("fixtures/kernels.gfx90a.v4.co"), 4, "gfx90a"),
    (include_bytes!("fixtures/kernels.gfx942.v5.co"), 5, "gfx942:xnack-"),
    (include_bytes!("fixtures/kernels.gfx11-generic.v6.co"), 6, "gfx11-generic"),
];
const FILE: &[u8] = FIXTURES[1].0;
const BASE: u64 = 0x7000_0000_0000;

fn objects() -> impl Iterator<Item = CodeObject<'static>> {
    FIXTURES.into_iter().map(|(file, ..)| CodeObject::parse(file).unwrap())
}

fn symbol<'a>(object: &'a CodeObject<'_>, name: &str) -> &'a Symbol<'a> {
    object.symbols().iter().find(|symbol| symbol.name == name.as_bytes()).unwrap()
}

fn descriptor(object: &CodeObject<'_>, name: &str) -> KernelDescriptor {
    let SymbolKind::Kernel(descriptor) = symbol(object, name).kind else { panic!("{name} is no kernel") };
    descriptor
}

fn patched(offset: usize, bytes: &[u8]) -> Error {
    let mut file = FILE.to_vec();
    file[offset..][..bytes.len()].copy_from_slice(bytes);
    CodeObject::parse(&file).unwrap_err()
}

#[test]
fn each_version_gives_its_target_and_its_visible_kernels_and_variables() {
    for (object, (_, version, id)) in objects().zip(FIXTURES) {
        assert_eq!(object.version(), version);
        assert_eq!(object.target().to_string(), format!("amdgcn-amd-amdhsa--{id}"));
        let mut names: Vec<_> =
            object.symbols().iter().map(|symbol| str::from_utf8(symbol.name).unwrap()).collect();
        names.sort_unstable();
        assert_eq!(names, ["add.kd", "counter", "pointers", "reverse.kd", "zeroed"]);
        assert!(
            matches!(symbol(&object, "zeroed").kind, SymbolKind::Variable(variable) if variable.size == 1024)
        );
    }
}

#[test]
fn a_descriptor_gives_the_kernels_needs_and_leads_to_its_code() {
    for object in objects() {
        let reverse = descriptor(&object, "reverse.kd");
        assert_eq!((reverse.group_segment_size(), reverse.private_segment_size()), (256, 0));
        assert_eq!(reverse.wavefront_size(), object.target().wavefront_size());
        assert!(!reverse.uses_dynamic_stack());
        assert_eq!(descriptor(&object, "add.kd").kernarg_segment_size(), 12);
        let entry = symbol(&object, "reverse.kd").offset.checked_add_signed(reverse.entry_offset()).unwrap();
        assert!(entry.is_multiple_of(256) && entry < object.image_size() as u64);
    }
}

#[test]
fn metadata_lays_out_the_arguments() {
    for object in objects() {
        let add = object.metadata().iter().find(|kernel| kernel.symbol == b"add.kd").unwrap();
        let arguments: Vec<_> = add.arguments.iter().map(|a| (a.kind.as_str(), a.offset, a.size)).collect();
        assert_eq!(arguments, [("global_buffer", 0, 8), ("by_value", 8, 4)]);
    }
}

#[test]
fn a_loaded_image_holds_initial_values_and_relocated_pointers() {
    for object in objects() {
        let mut image = vec![0; object.image_size()];
        object.load(&mut image, BASE, |name| (name == b"imported").then_some(0xabc0)).unwrap();
        let at = |offset: u64| &image[offset as usize..];
        let pointer = |index: u64| {
            u64::from_le_bytes(*at(symbol(&object, "pointers").offset + 8 * index).first_chunk().unwrap())
        };
        assert_eq!(at(symbol(&object, "counter").offset)[..4], 7_i32.to_le_bytes());
        assert_eq!(at(pointer(0) - BASE)[..4], 9_i32.to_le_bytes());
        assert_eq!(pointer(1), 0xabc0);
        assert_eq!(object.load(&mut image, BASE, |_| None), Err(Error::Undefined(b"imported".into())));
    }
}

#[test]
fn a_refusal_names_its_cause() {
    assert_eq!(CodeObject::parse(b"__kernel void f() {}").unwrap_err(), Error::NotACodeObject);
    assert_eq!(patched(18, &[62, 0]), Error::NotACodeObject, "a file for x86-64");
    assert_eq!(patched(8, &[0]), Error::UnsupportedVersion(2));
    assert_eq!(patched(48, &[0xff]), Error::UnknownProcessor(0xff));
    let first_loaded_size = 64 + 56 + 40;
    assert!(patched(first_loaded_size, &[0xff; 8]).to_string().ends_with("more than 256 GiB"));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for length in 0..FILE.len() {
        assert!(CodeObject::parse(&FILE[..length]).is_err(), "cut at {length}");
    }
}

/// Bytes to write over a file: noise, or the extremes of a field.
fn damage() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![prop::collection::vec(any::<u8>(), 1..4), Just(vec![0xff; 8]), Just(vec![0; 8])]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_stays_inside_its_image(
        fixture in select(&[0, 1, 2, 3]),
        changes in prop::collection::vec((any::<Index>(), damage()), 1..6),
    ) {
        let mut file = FIXTURES[fixture].0.to_vec();
        for (place, bytes) in changes {
            let start = place.index(file.len() - bytes.len());
            file[start..][..bytes.len()].copy_from_slice(&bytes);
        }
        match CodeObject::parse(&file) {
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
            Ok(object) => {
                let size = object.image_size();
                prop_assert!(object.symbols().iter().all(|symbol| symbol.offset <= size as u64));
                if size < 1 << 30 {
                    prop_assert_eq!(object.load(&mut vec![0; size], BASE, |_| Some(0)), Ok(()));
                }
            }
        }
    }
}

#[test]
fn endless_nesting_and_absurd_lengths_in_the_metadata_are_refused() {
    let word = |at: usize| u32::from_le_bytes(*FILE[at..].first_chunk().unwrap()) as usize;
    let (program_headers, size, note_type) = (word(32), 56, 4);
    let header = (program_headers..).step_by(size).find(|&header| word(header) == note_type).unwrap();
    let absurd = [0xdd, 0xdf, 0xdb, 0xc6].map(|marker| vec![marker, 0xff, 0xff, 0xff, 0xff, 0, 0, 0]);
    for contents in absurd.into_iter().chain([vec![0x91; 100_000]]) {
        // The header is made to point to a note after the file's end.
        let note =
            [[7, contents.len() as u32, 32].map(u32::to_le_bytes).as_flattened(), b"AMDGPU\0\0", &contents]
                .concat();
        let mut file = [FILE, &note].concat();
        file[header + 8..][..8].copy_from_slice(&(FILE.len() as u64).to_le_bytes());
        file[header + 32..][..8].copy_from_slice(&(note.len() as u64).to_le_bytes());
        let error = CodeObject::parse(&file).unwrap_err().to_string();
        assert!(error.contains("its metadata is unreadable"), "{error}");
    }
}
