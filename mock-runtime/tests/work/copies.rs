use std::ptr::null;

use crate::program::*;

#[test]
fn a_rectangle_moves_only_its_own_bytes_and_only_at_completion() {
    let program = Program::start();
    let mut source = [0x0403_0201_u32, 0x0807_0605, 0x0c0b_0a09].map(u32::to_le);
    let mut destination = [0_u32; 3];
    let area =
        |words: &mut [u32; 3]| hsa_pitched_ptr_t { base: words.as_mut_ptr().cast(), pitch: 4, slice: 0 };
    let (to, from) = (area(&mut destination), area(&mut source));
    let (gate, done) = (signal(1), signal(1));
    let copy = |x| unsafe {
        let (offset, range) = (hsa_dim3_t { x, y: 1, z: 0 }, hsa_dim3_t { x: 2, y: 2, z: 1 });
        let (origin, direction) = (hsa_dim3_t::default(), hsa_amd_copy_direction_t::hsaHostToDevice);
        hsa_amd_memory_async_copy_rect(
            &to,
            &origin,
            &from,
            &offset,
            &range,
            program.gpu,
            direction,
            1,
            &gate,
            done,
        )
    };
    ok(unsafe { hsa_amd_profiling_async_copy_enable(true) });
    assert_eq!(copy(3), hsa_status_t::HSA_STATUS_ERROR_INVALID_ARGUMENT);
    // Even a refused rectangle leaves its agent in the signal.
    ok(unsafe { hsa_amd_profiling_get_async_copy_time(done, &mut Default::default()) });
    ok(copy(1));
    assert_eq!((settled(done), destination), (1, [0; 3]));
    unsafe { hsa_signal_store_relaxed(gate, 0) };
    assert_eq!((settled(done), destination), (0, [0x0706, 0x0b0a, 0]));
}

#[test]
fn copy_times_cannot_be_forged_through_the_public_signal_fields() {
    let program = Program::start();
    let (source, mut destination) = (7_u8, 0_u8);
    let (done, other) = (signal(1), signal(1));
    ok(unsafe { hsa_amd_profiling_async_copy_enable(true) });
    let before = now();
    let (to, from) = ((&raw mut destination).cast(), (&raw const source).cast());
    ok(unsafe { hsa_amd_memory_async_copy(to, program.gpu, from, program.cpu, 1, 0, null(), done) });
    assert_eq!(settled(done), 0);

    let woken = now();
    let mut time = hsa_amd_profiling_async_copy_time_t::default();
    ok(unsafe { hsa_amd_profiling_get_async_copy_time(done, &mut time) });
    assert!(before < time.start && time.start < time.end && time.end == woken);
    unsafe {
        assert_eq!((*(done.handle as *const amd_signal_t)).end_ts, 0);
        (*(other.handle as *mut amd_signal_t)).end_ts = time.end;
        assert_eq!(hsa_amd_profiling_get_async_copy_time(other, &mut time), hsa_status_t::HSA_STATUS_ERROR);
    }
}
