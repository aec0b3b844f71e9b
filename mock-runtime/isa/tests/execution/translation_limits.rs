//! Kernels run as they do without translation, whatever the host or the device does meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hsalab_isa::{Access, Device, Dispatch, Progress, Region};

use crate::assembler::assemble;
use crate::gpu::{Gpu, Memory};

/// Adds 1 to the first word, in a block of its own.
const COUNT: &str = "s_load_dword s9, s[4:5], 0; s_add_u32 s9, s9, 1; v_mov_b32 v1, s9; v_mov_b32 v2, 0
                     global_store_dword v2, v1, s[4:5]; s_branch 0";

fn translating_after(runs: u32, source: &str) -> Gpu {
    let mut gpu = Gpu::new("gfx90a", source, &[0]);
    gpu.program = gpu.program.translating_after(runs);
    gpu
}

/// Runs a new dispatch with the code that the GPU has kept, and gives the first word.
fn launch(gpu: &mut Gpu) -> u32 {
    gpu.dispatch = None;
    assert_eq!(gpu.run(), Ok(Progress::Done));
    gpu.memory.data()[0]
}

#[test]
fn a_block_is_translated_from_the_code_that_its_steps_were_made_from() {
    let mut gpu = translating_after(1, COUNT);
    assert_eq!(launch(&mut gpu), 1);
    gpu.memory.code()[2] = assemble("gfx90a", "s_add_u32 s9, s9, 50")[0];
    assert_eq!(launch(&mut gpu), 2);
    gpu.program.forget();
    assert_eq!(launch(&mut gpu), 52);
}

#[test]
fn a_panic_of_the_device_reaches_the_caller() {
    struct Unwritable(Memory);

    impl Device for Unwritable {
        fn region(&mut self, address: u64, access: Access) -> Option<Region> {
            assert!(access == Access::Read, "no writing");
            self.0.region(address, access)
        }
    }

    let Gpu { launch, memory, mut program, .. } = translating_after(0, COUNT);
    let device = &mut Unwritable(memory);
    let mut dispatch = Dispatch::new(launch, device).unwrap();
    let panic = catch_unwind(AssertUnwindSafe(|| dispatch.run(&mut program, device, 0))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"no writing"));
}

/// From now on this thread can make no memory executable, as under systemd's `MemoryDenyWriteExecute`.
#[cfg(target_arch = "x86_64")]
fn refuse_executable_memory() {
    use libc::*;
    let test = |code: u32, k: u32, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| test(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let mut filter = [
        load(std::mem::offset_of!(seccomp_data, nr)),
        test(BPF_JMP | BPF_JEQ, SYS_mprotect as u32, 3),
        load(std::mem::offset_of!(seccomp_data, args) + 2 * size_of::<u64>()),
        test(BPF_JMP | BPF_JSET, PROT_EXEC as u32, 1),
        test(BPF_RET, SECCOMP_RET_ERRNO | EPERM as u32, 0),
        test(BPF_RET, SECCOMP_RET_ALLOW, 0),
    ];
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel only reads the filter, and the last call names no page.
    unsafe {
        assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize), 0);
        assert_eq!(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER as usize, &raw const program), 0);
        assert_eq!(mprotect(std::ptr::null_mut(), 0, PROT_EXEC), -1);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_steps_go_on_when_the_host_stops_giving_executable_memory() {
    let on_its_own_thread = || {
        // The last block first runs in the second dispatch, and its code would share a page with that of the others.
        let source = format!("{COUNT}; s_barrier; s_cmp_eq_u32 s9, 4; s_cbranch_scc0 @end; {COUNT}; end:");
        let mut gpu = translating_after(0, &source).grid([3 * 64, 1, 1], [64, 1, 1]);
        assert_eq!(launch(&mut gpu), 3);
        refuse_executable_memory();
        assert_eq!(launch(&mut gpu), 7);
        gpu.program.forget();
        assert_eq!(launch(&mut gpu), 10);
    };
    std::thread::spawn(on_its_own_thread).join().unwrap();
}
