//! Shared virtual memory: the attributes of the program's own pages, and prefetching them.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ops::Range;

use hsalab_abi::sys::{hsa_amd_svm_attribute_pair_t as Pair, hsa_amd_svm_attribute_t as A, *};
use hsalab_mock_model::Prefetch;
use hsalab_mock_model::platform::svm::{Attributes, SvmAccess, pages_around};
use hsalab_mock_model::platform::{Agent, Platform};

use super::arguments::{INVALID_ARGUMENT, required};
use super::{Call, Result, Status, copy, signal};
use crate::runtime::unmapping;

/// ROCr limits a migration to 1 GiB.
const LARGEST_GRANULARITY: u64 = 18;

/// ROCr gives the driver's bit for a flag that is set, and not 1.
const HIVE_LOCAL: u64 = 0x4;
const READ_ONLY: u64 = 0x8;
const READ_MOSTLY: u64 = 0x20;

const FINE: u64 = hsa_amd_svm_model_t::HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED.0 as u64;
const COARSE: u64 = hsa_amd_svm_model_t::HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED.0 as u64;
const MIXED: u64 = hsa_amd_svm_model_t::HSA_AMD_SVM_GLOBAL_FLAG_INDETERMINATE.0 as u64;

type Change = Box<dyn Fn(&mut Attributes)>;

/// # Safety
/// `list` is null or has `count` pairs, which outlive the result.
unsafe fn pairs<'a>(list: *mut Pair, count: usize) -> Result<&'a mut [Pair]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller promises the pairs.
    required(list).map(|list| unsafe { std::slice::from_raw_parts_mut(list.as_ptr(), count) })
}

fn attribute_of(pair: &Pair) -> Result<A> {
    pair.attribute.try_into().map(A).map_err(|_| INVALID_ARGUMENT)
}

/// The pages around some bytes, if the driver would take them.
fn pages(platform: &Platform, address: usize, size: usize) -> Result<Range<usize>> {
    pages_around(address, size)
        .filter(|pages| platform.memory.can_be_svm(pages))
        .ok_or(Status::HSA_STATUS_ERROR)
}

pub(crate) unsafe fn set_attributes(
    call: &Call,
    start: *mut c_void,
    size: usize,
    list: *mut Pair,
    count: usize,
) -> Result {
    // SAFETY: the caller lists that many pairs.
    let list = unsafe { pairs(list, count) }?;
    let platform = &mut call.lock()?.platform;
    let (changes, address) = (changes(call, platform, list)?, start.expose_provenance());
    unmapping::watch(&pages(platform, address, size)?);
    platform.memory.svm.change(address..address + size, |it| changes.iter().for_each(|change| change(it)));
    Ok(())
}

/// Checks a list, which may name each attribute once and give each agent one kind of access.
fn changes(call: &Call, platform: &Platform, list: &[Pair]) -> Result<Vec<Change>> {
    let once =
        |is_new: bool| if is_new { Ok(()) } else { Err(Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS) };
    let (mut attributes, mut agents) = (BTreeSet::new(), BTreeSet::new());
    let (mut changes, mut host_access) = (Vec::<Change>::new(), None);
    for pair in list {
        let access = match attribute_of(pair)? {
            A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE => SvmAccess::Migrating,
            A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE => SvmAccess::InPlace,
            A::HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS => SvmAccess::None,
            attribute => {
                once(attributes.insert(attribute.0))?;
                changes.push(change(call, platform, attribute, pair.value)?);
                continue;
            }
        };
        let agent = *platform.agent(call, hsa_agent_t { handle: pair.value })?;
        once(agents.insert(agent.handle))?;
        if agent.is_gpu() {
            changes.push(Box::new(move |it| _ = it.access.insert(agent.handle, access)));
        } else {
            // The CPUs share one flag, which is set if any of them is to have access.
            host_access = host_access.max(Some(access != SvmAccess::None));
        }
    }
    changes.push(Box::new(move |it| it.has_host_access = host_access.unwrap_or(it.has_host_access)));
    Ok(changes)
}

fn change(call: &Call, platform: &Platform, attribute: A, value: u64) -> Result<Change> {
    Ok(match attribute {
        A::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG if value <= COARSE => {
            Box::new(move |it| it.is_coarse = value == COARSE)
        }
        A::HSA_AMD_SVM_ATTRIB_READ_ONLY => Box::new(move |it| it.is_read_only = value != 0),
        A::HSA_AMD_SVM_ATTRIB_HIVE_LOCAL => Box::new(move |it| it.is_hive_local = value != 0),
        A::HSA_AMD_SVM_ATTRIB_READ_MOSTLY => Box::new(move |it| it.is_read_mostly = value != 0),
        A::HSA_AMD_SVM_ATTRIB_GPU_EXEC => Box::new(|_| {}),
        A::HSA_AMD_SVM_ATTRIB_MIGRATION_GRANULARITY => {
            Box::new(move |it| it.granularity = value.min(LARGEST_GRANULARITY))
        }
        A::HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION => {
            let agent =
                (value != 0).then(|| platform.agent(call, hsa_agent_t { handle: value })).transpose()?;
            // The driver knows all of the host's memory as the first CPU's.
            let location = agent.map(|it| if it.is_gpu() { it.handle } else { platform.agents()[0].handle });
            Box::new(move |it| it.preferred = location)
        }
        _ => return Err(INVALID_ARGUMENT),
    })
}

pub(crate) unsafe fn get_attributes(
    call: &Call,
    start: *mut c_void,
    size: usize,
    list: *mut Pair,
    count: usize,
) -> Result {
    // SAFETY: the caller lists that many pairs.
    let list = unsafe { pairs(list, count) }?;
    let platform = &call.lock()?.platform;
    let pages = pages(platform, start.addr(), size);
    // As in the driver, the pages that have no attributes count only if there are no others.
    let spans = platform.memory.svm.overlapping(pages.clone().unwrap_or_default());
    let (mut parts, defaults) = (Vec::from_iter(spans.map(|span| &span.attributes)), Attributes::default());
    if parts.is_empty() {
        parts.push(&defaults);
    }
    let answers = list.iter().map(|pair| answer(call, platform, &parts, pair)).collect::<Result<Vec<_>>>()?;
    if !list.is_empty() {
        pages?;
    }
    list.copy_from_slice(&answers);
    Ok(())
}

/// The value that all parts of a range have, if they agree.
fn common<T: PartialEq>(parts: &[&Attributes], value: impl Fn(&Attributes) -> T) -> Option<T> {
    Some(value(parts[0])).filter(|first| parts.iter().all(|part| value(part) == *first))
}

fn answer(call: &Call, platform: &Platform, parts: &[&Attributes], pair: &Pair) -> Result<Pair> {
    let flag =
        |bit, is_set: fn(&Attributes) -> bool| if common(parts, is_set) == Some(true) { bit } else { 0 };
    let location = |agent: fn(&Attributes) -> Option<hsa_agent_t>| {
        common(parts, agent).flatten().map_or(0, |it| it.handle)
    };
    let value = match attribute_of(pair)? {
        A::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG => {
            common(parts, |it| if it.is_coarse { COARSE } else { FINE }).unwrap_or(MIXED)
        }
        A::HSA_AMD_SVM_ATTRIB_READ_ONLY => flag(READ_ONLY, |it| it.is_read_only),
        A::HSA_AMD_SVM_ATTRIB_HIVE_LOCAL => flag(HIVE_LOCAL, |it| it.is_hive_local),
        A::HSA_AMD_SVM_ATTRIB_READ_MOSTLY => flag(READ_MOSTLY, |it| it.is_read_mostly),
        A::HSA_AMD_SVM_ATTRIB_MIGRATION_GRANULARITY => {
            parts.iter().map(|it| it.granularity).fold(u64::MAX, u64::min)
        }
        A::HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION => location(|it| it.preferred),
        A::HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION => location(|it| it.prefetched),
        A::HSA_AMD_SVM_ATTRIB_ACCESS_QUERY => {
            let agent = platform.agent(call, hsa_agent_t { handle: pair.value })?;
            return Ok(Pair { attribute: access(parts, agent).0.into(), ..*pair });
        }
        _ => return Err(INVALID_ARGUMENT),
    };
    Ok(Pair { value, ..*pair })
}

fn access(parts: &[&Attributes], agent: &Agent) -> A {
    match common(parts, |it| it.access_of(agent.handle)) {
        _ if !agent.is_gpu() && parts.iter().all(|it| it.has_host_access) => {
            A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE
        }
        // ROCr leaves the question in place.
        _ if !agent.is_gpu() => A::HSA_AMD_SVM_ATTRIB_ACCESS_QUERY,
        Some(SvmAccess::Migrating) => A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
        Some(SvmAccess::InPlace) => A::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE,
        Some(SvmAccess::None) | None => A::HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS,
    }
}

pub(crate) unsafe fn prefetch(
    call: &Call,
    start: *mut c_void,
    size: usize,
    agent: hsa_agent_t,
    count: u32,
    dependencies: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> Result {
    let mut runtime = call.lock()?;
    let destination = *runtime.platform.agent(call, agent)?;
    // SAFETY: the caller lists that many signals.
    let after = unsafe { copy::dependencies(call, count, dependencies) }?;
    let completion = (completion.handle != 0).then(|| signal::find(call, completion)).transpose()?;
    let bytes = start.addr()..start.addr().saturating_add(size);
    pages_around(bytes.start, size).iter().for_each(unmapping::watch);
    runtime.submit_prefetch(call, Prefetch { bytes, destination, after, completion });
    Ok(())
}
