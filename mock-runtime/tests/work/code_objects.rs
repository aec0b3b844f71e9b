//! Code objects: the deprecated questions about them, and damaged ones.

use std::ffi::c_void;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::ptr::{null, null_mut};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::child::in_child;
use crate::program::{hsa_code_symbol_info_t as Info, hsa_status_t as Status, *};

pub const GFX90A: &[u8] = include_bytes!("../../isa/tests/fixtures/kernels.gfx90a.v4.co");
pub const GFX942: &[u8] = include_bytes!("../../isa/tests/fixtures/kernels.gfx942.v5.co");

/// An executable with the variable that the fixtures import.
fn executable(program: &Program) -> hsa_executable_t {
    let (mut executable, rounding) = (Default::default(), hsa_default_float_rounding_mode_t(0));
    ok(unsafe {
        hsa_executable_create_alt(hsa_profile_t::HSA_PROFILE_FULL, rounding, null(), &mut executable)
    });
    ok(unsafe {
        hsa_executable_agent_global_variable_define(executable, program.gpu, c"imported".as_ptr(), null_mut())
    });
    executable
}

pub fn deserialize(file: &[u8]) -> hsa_code_object_t {
    let mut object = Default::default();
    ok(unsafe {
        hsa_code_object_deserialize(file.as_ptr().cast_mut().cast(), file.len(), null(), &mut object)
    });
    object
}

/// Loads a fixture, and gives a well-formed dispatch of one of its kernels. Its grid has no rows, so it needs no
/// arguments.
pub fn dispatch(program: &Program, file: &[u8]) -> hsa_kernel_dispatch_packet_t {
    load(program, file).1
}

/// As [`dispatch`], and gives the executable too.
pub fn load(program: &Program, file: &[u8]) -> (hsa_executable_t, hsa_kernel_dispatch_packet_t) {
    load_kernel(program, file, c"add.kd")
}

/// As [`load`], for the kernel with this symbol.
pub fn load_kernel(
    program: &Program,
    file: &[u8],
    name: &std::ffi::CStr,
) -> (hsa_executable_t, hsa_kernel_dispatch_packet_t) {
    let (executable, mut symbol, mut kernel_object) = (executable(program), Default::default(), 0_u64);
    let address = hsa_executable_symbol_info_t::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT;
    unsafe {
        ok(hsa_executable_load_code_object(executable, program.gpu, deserialize(file), null()));
        ok(hsa_executable_freeze(executable, null()));
        ok(hsa_executable_get_symbol_by_name(executable, name.as_ptr(), &program.gpu, &mut symbol));
        ok(hsa_executable_symbol_get_info(symbol, address, (&raw mut kernel_object).cast()));
    }
    let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH).with_barrier();
    let blank = Packet([0; 8]).with_header(header).with_setup(2).into();
    let blank = hsa_kernel_dispatch_packet_t { workgroup_size_y: 1, grid_size_y: 0, ..blank };
    (
        executable,
        hsa_kernel_dispatch_packet_t { kernel_object, workgroup_size_x: 64, grid_size_x: 64, ..blank },
    )
}

unsafe extern "C" fn collect<Owner, T>(_: Owner, item: T, items: *mut c_void) -> Status {
    unsafe { (*items.cast::<Vec<T>>()).push(item) };
    Status::HSA_STATUS_SUCCESS
}

#[test]
fn a_code_object_lists_its_local_variables_and_descriptors_until_it_is_destroyed() {
    let _program = Program::start();
    let (object, mut symbols) = (deserialize(GFX90A), Vec::<hsa_code_symbol_t>::new());
    ok(unsafe { hsa_code_object_iterate_symbols(object, Some(collect), (&raw mut symbols).cast()) });
    let mut buffer = [0_u8; 32];
    let mut ask = |symbol, attribute| {
        buffer.fill(0);
        unsafe { hsa_code_symbol_get_info(symbol, attribute, buffer.as_mut_ptr().cast()) }.result()?;
        Ok(String::from_utf8_lossy(&buffer).trim_end_matches('\0').to_owned())
    };
    let names =
        Vec::from_iter(symbols.iter().map(|&symbol| ask(symbol, Info::HSA_CODE_SYMBOL_INFO_NAME).unwrap()));
    assert_eq!(names, ["hidden", "counter", "add.kd", "reverse.kd", "pointers", "zeroed"]);

    let mut found = Default::default();
    ok(unsafe { hsa_code_object_get_symbol(object, c"counter".as_ptr(), &mut found) });
    assert_eq!(found, symbols[1]);
    ok(unsafe { hsa_code_object_destroy(object) });
    assert_eq!(
        ask(found, Info::HSA_CODE_SYMBOL_INFO_NAME),
        Err(Status::HSA_STATUS_ERROR_INVALID_CODE_SYMBOL)
    );
}

#[test]
fn serializing_gives_the_file_back_without_what_followed_it() {
    unsafe extern "C" fn lend(_: usize, buffer: hsa_callback_data_t, out: *mut *mut c_void) -> Status {
        unsafe { out.write(buffer.handle as *mut c_void) };
        Status::HSA_STATUS_SUCCESS
    }
    let _program = Program::start();
    let object = deserialize(&[GFX90A, b"trailer"].concat());
    let (mut buffer, mut start, mut size) = (vec![0_u8; 2 * GFX90A.len()], null_mut(), 0);
    let data = hsa_callback_data_t { handle: buffer.as_mut_ptr() as u64 };
    ok(unsafe { hsa_code_object_serialize(object, Some(lend), data, null(), &mut start, &mut size) });
    assert_eq!(&buffer[..size], GFX90A);
}

/// Loads a file by each of the three ways, uses what loaded, and gives the status on which they agree.
fn load_every_way(program: &Program, bytes: &[u8]) -> Status {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let (mut readers, object) = ([hsa_code_object_reader_t::default(); 2], deserialize(bytes));
    let executables = [(); 3].map(|()| executable(program));
    let mut symbols = Vec::<hsa_code_symbol_t>::new();
    unsafe {
        ok(hsa_code_object_reader_create_from_memory(bytes.as_ptr().cast(), bytes.len(), &mut readers[0]));
        ok(hsa_code_object_reader_create_from_file(file.as_raw_fd(), &mut readers[1]));
        let status = hsa_executable_load_code_object(executables[2], program.gpu, object, null());
        for (executable, reader) in executables.into_iter().zip(readers) {
            let loaded =
                hsa_executable_load_agent_code_object(executable, program.gpu, reader, null(), null_mut());
            assert_eq!(loaded, status);
            ok(hsa_code_object_reader_destroy(reader));
        }
        executables.into_iter().for_each(use_and_destroy);
        let listed = hsa_code_object_iterate_symbols(object, Some(collect), (&raw mut symbols).cast());
        assert!(matches!(listed, Status::HSA_STATUS_SUCCESS | Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT));
        ok(hsa_code_object_destroy(object));
        status
    }
}

fn use_and_destroy(executable: hsa_executable_t) {
    let (mut symbols, mut name) = (Vec::<hsa_executable_symbol_t>::new(), vec![0_u8; GFX90A.len()]);
    let attribute = hsa_executable_symbol_info_t::HSA_EXECUTABLE_SYMBOL_INFO_NAME;
    unsafe {
        ok(hsa_executable_freeze(executable, null()));
        ok(hsa_executable_iterate_symbols(executable, Some(collect), (&raw mut symbols).cast()));
        for symbol in symbols {
            ok(hsa_executable_symbol_get_info(symbol, attribute, name.as_mut_ptr().cast()));
        }
        ok(hsa_executable_destroy(executable));
    }
}

#[test]
fn a_truncated_code_object_is_refused_with_a_status_and_a_reason() {
    let ended = in_child(&[], || {
        let program = Program::start();
        for length in (1..GFX90A.len()).rev().step_by(37) {
            assert_eq!(
                load_every_way(&program, &GFX90A[..length]),
                Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT
            );
        }
    });
    assert!(ended.passed().contains("corrupt code object"));
}

#[test]
fn a_mutated_code_object_loads_or_is_refused_with_a_status() {
    let allowed = [
        Status::HSA_STATUS_SUCCESS,
        Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
        Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS,
        Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES,
        Status::HSA_STATUS_ERROR_VARIABLE_UNDEFINED,
        Status::HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED,
    ];
    let ended = in_child(&[], || {
        let program = Program::start();
        let config = Config {
            cases: 400,
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..Config::default()
        };
        let mutations = prop::collection::vec((0..GFX90A.len(), any::<u8>()), 1..12);
        let outcome = TestRunner::new(config).run(&mutations, |mutations| {
            let mut file = GFX90A.to_vec();
            mutations.into_iter().for_each(|(offset, byte)| file[offset] = byte);
            prop_assert!(allowed.contains(&load_every_way(&program, &file)));
            Ok(())
        });
        outcome.unwrap();
    });
    assert!(ended.passed().contains("corrupt code object"));
}
