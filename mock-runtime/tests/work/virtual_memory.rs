//! What virtual memory management means to the rest of the process. The harness's `rocr::probe` compares its answers
//! with ROCr's.

use std::ffi::c_void;
use std::ptr::null_mut;

use hsalab_mock_runtime::Machine;

use crate::child::in_child;
use crate::program::{hsa_status_t as Status, *};

pub const PART: usize = 64 << 10;
pub const READ_ONLY: hsa_access_permission_t = hsa_access_permission_t::HSA_ACCESS_PERMISSION_RO;
pub const READ_WRITE: hsa_access_permission_t = hsa_access_permission_t::HSA_ACCESS_PERMISSION_RW;

/// Four parts of reserved addresses.
pub struct Range {
    start: *mut c_void,
    gpu: hsa_agent_t,
}

impl Range {
    pub fn reserve(program: &Program) -> Self {
        let mut start = null_mut();
        ok(unsafe { hsa_amd_vmem_address_reserve(&mut start, 4 * PART, 0, 0) });
        Self { start, gpu: program.gpu }
    }

    pub fn part(&self, index: usize) -> *mut c_void {
        self.start.wrapping_add(index * PART)
    }

    /// A handle with the memory for one part.
    pub fn create(&self) -> Result<hsa_amd_vmem_alloc_handle_t, Status> {
        unsafe extern "C" fn first(pool: hsa_amd_memory_pool_t, out: *mut c_void) -> Status {
            unsafe { out.cast::<hsa_amd_memory_pool_t>().write(pool) };
            Status::HSA_STATUS_INFO_BREAK
        }
        let (mut pool, mut handle) = (hsa_amd_memory_pool_t::default(), Default::default());
        let _ = unsafe { hsa_amd_agent_iterate_memory_pools(self.gpu, Some(first), (&raw mut pool).cast()) };
        let kind = hsa_amd_memory_type_t::MEMORY_TYPE_NONE;
        unsafe { hsa_amd_vmem_handle_create(pool, PART, kind, 0, &mut handle) }.result().map(|()| handle)
    }

    pub fn map(
        &self,
        index: usize,
        handle: hsa_amd_vmem_alloc_handle_t,
        permissions: hsa_access_permission_t,
    ) {
        let access = hsa_amd_memory_access_desc_t { permissions, agent_handle: self.gpu };
        ok(unsafe { hsa_amd_vmem_map(self.part(index), PART, 0, handle, 0) });
        ok(unsafe { hsa_amd_vmem_set_access(self.part(index), PART, &access, 1) });
    }
}

#[test]
fn a_handle_counts_against_the_pool_and_the_quota_until_it_is_released_and_unmapped() {
    let config = "[[fault]]\nkind = 'out-of-memory'\nlimit = 100000".parse().unwrap();
    let machine = Machine::default().with_config(config).variables();
    let variables = Vec::from_iter(machine.iter().map(|(name, value)| (*name, value.to_str().unwrap())));
    let ended = in_child(&variables, || unsafe {
        let program = Program::start();
        let available = || {
            let (attribute, mut bytes) = (hsa_amd_agent_info_t::HSA_AMD_AGENT_INFO_MEMORY_AVAIL, 0_usize);
            ok(hsa_agent_get_info(program.gpu, hsa_agent_info_t(attribute.0), (&raw mut bytes).cast()));
            bytes
        };
        let (all, range) = (available(), Range::reserve(&program));
        let handle = range.create().unwrap();
        (0..2).for_each(|part| range.map(part, handle, READ_WRITE));
        ok(hsa_amd_vmem_handle_release(handle));
        for part in 0..2 {
            assert_eq!(
                (range.create(), available()),
                (Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES), all - PART)
            );
            ok(hsa_amd_vmem_unmap(range.part(part), PART));
        }
        assert_eq!(available(), all);
        ok(hsa_amd_vmem_handle_release(range.create().unwrap()));
        range.create().unwrap();
    });
    ended.passed();
}

#[test]
fn a_handle_outlasts_every_descriptor_and_a_forked_child_cannot_change_it() {
    let ended = in_child(&[], || unsafe {
        let program = Program::start();
        let range = Range::reserve(&program);
        let (handle, word) = (range.create().unwrap(), |part| range.part(part).cast::<u32>());
        range.map(0, handle, READ_WRITE);
        word(0).write(7);
        (3..1024).for_each(|descriptor| _ = libc::close(descriptor));
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            word(0).write_volatile(8);
            libc::_exit(0);
        }
        libc::waitpid(child, &mut status, 0);
        range.map(2, handle, READ_WRITE);
        assert_eq!((status, word(2).read()), (0, 7));
    });
    ended.passed();
}
