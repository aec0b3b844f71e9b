//! Signals, queues and bytes in plain collections.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::{hsa_queue_t, hsa_signal_t};
use hsalab_formats::Span;

use crate::host_memory::*;
use crate::{SignalId, SignalValues};

/// The handles of signals and queues, and the addresses of allocations, start here.
const SIGNALS: u64 = 0x10_0000_0000;
const QUEUES: u64 = 0x20_0000_0000;
const ALLOCATIONS: usize = 0x2000_0000_0000;
const SIGNAL_SIZE: u64 = 128;

/// Clones share their contents. Every address holds a byte, which is zero until it is written.
#[derive(Clone, Default)]
pub struct FakeMemory(Rc<RefCell<Contents>>);

#[derive(Default)]
struct Contents {
    signals: BTreeMap<SignalId, FakeSignal>,
    /// By handle or alias.
    queues: BTreeMap<u64, QueueRef>,
    handles: u64,
    bytes: BTreeMap<usize, u8>,
}

#[derive(Default)]
struct FakeSignal {
    value: i64,
    is_destroyed: bool,
    /// By [`Stamps`].
    times: [Span; 2],
}

impl FakeMemory {
    /// Writes a signal's value, as a program can with no call.
    pub fn store(&self, signal: SignalId, value: i64) {
        self.with_signal(signal, |signal| signal.value = value);
    }

    pub fn times(&self, signal: SignalId, stamps: Stamps) -> Span {
        self.with_signal(signal, |signal| signal.times[stamps as usize])
    }

    pub fn read(&self, address: usize, size: usize) -> Vec<u8> {
        let bytes = &self.0.borrow().bytes;
        (address..address + size).map(|address| bytes.get(&address).copied().unwrap_or(0)).collect()
    }

    pub fn write(&self, address: usize, bytes: &[u8]) {
        self.0.borrow_mut().bytes.extend((address..).zip(bytes.iter().copied()));
    }

    fn with_signal<T>(&self, signal: SignalId, body: impl FnOnce(&mut FakeSignal) -> T) -> T {
        body(self.0.borrow_mut().signals.get_mut(&signal).expect("the signal has been created"))
    }

    fn new_queue_handle(&self) -> u64 {
        let handles = &mut self.0.borrow_mut().handles;
        *handles += 1;
        QUEUES + *handles * 0x1000
    }

    fn ring(&self, id: u64, size: u32) -> FakeRing {
        let handle = self.new_queue_handle();
        self.0.borrow_mut().queues.insert(handle, QueueRef { id, handle });
        let slots = vec![Cell::new(Packet::default().with_header(Header::INVALID)); size as usize];
        let (read, write, is_profiled) = Default::default();
        FakeRing { memory: self.clone(), handle, slots, read, write, is_profiled }
    }
}

impl HostMemory for FakeMemory {
    fn address_space(&self) -> Box<dyn AddressSpace> {
        address_space()
    }

    fn copy(&self, from: usize, to: usize, bytes: usize) {
        self.write(to, &self.read(from, bytes));
    }

    fn swap(&self, first: usize, second: usize, bytes: usize) {
        for (first, second) in (first..).zip(second..).take(bytes) {
            let kept = self.read(first, 1);
            self.copy(second, first, 1);
            self.write(second, &kept);
        }
    }
}

impl SignalValues for FakeMemory {
    fn value(&self, signal: SignalId) -> i64 {
        self.with_signal(signal, |signal| signal.value)
    }
}

impl SignalMemory for FakeMemory {
    const CAPACITY: u32 = 1 << 12;

    fn create_signal(&self, signal: SignalId, value: i64) {
        self.0.borrow_mut().signals.insert(signal, FakeSignal { value, ..FakeSignal::default() });
    }

    fn destroy_signal(&self, signal: SignalId) {
        self.with_signal(signal, |signal| signal.is_destroyed = true);
    }

    fn find_signal(&self, handle: hsa_signal_t) -> Result<SignalId, NotASignal> {
        let id = SignalId((handle.handle.wrapping_sub(SIGNALS) / SIGNAL_SIZE) as u32);
        match self.0.borrow().signals.get(&id).filter(|_| self.signal_handle(id) == handle) {
            Some(signal) if signal.is_destroyed => Err(NotASignal::Destroyed),
            Some(_) => Ok(id),
            None if handle.handle == 0 => Err(NotASignal::Null),
            None => Err(NotASignal::Unknown),
        }
    }

    fn signal_handle(&self, signal: SignalId) -> hsa_signal_t {
        hsa_signal_t { handle: SIGNALS + u64::from(signal.0) * SIGNAL_SIZE }
    }

    fn signals_per_page(&self) -> u32 {
        4096 / SIGNAL_SIZE as u32
    }

    fn signal_page(&self, first: SignalId) -> Box<dyn Mapping> {
        let start = self.signal_handle(first).handle as usize;
        FakeMapping::at(start..start + 4096)
    }

    fn decrement(&self, signal: SignalId) {
        self.with_signal(signal, |signal| signal.value -= 1);
    }

    fn stamp(&self, signal: SignalId, stamps: Stamps, times: Span) {
        self.with_signal(signal, |signal| signal.times[stamps as usize] = times);
    }

    /// A fake doorbell keeps its value as any signal does.
    fn make_doorbell(&self, _: SignalId, _: u64) {}

    fn is_doorbell_raced(&self, _: SignalId) -> bool {
        false
    }

    /// No kernel can reach a fake signal or queue.
    fn signal_around(&self, _: usize) -> Option<(SignalId, Range<usize>)> {
        None
    }

    fn writable_by_kernels(&self, _: SignalId) -> [Range<usize>; 2] {
        Default::default()
    }
}

impl QueueMemory for FakeMemory {
    type Ring = FakeRing;

    fn create_queue(&self, public: hsa_queue_t, _: u32) -> Option<FakeRing> {
        Some(self.ring(public.id, public.size))
    }

    fn create_device_queue(&self, size: u32) -> Option<FakeRing> {
        Some(self.ring(0, size))
    }

    fn create_alias(&self, queue: &FakeRing, _: u64) -> Option<u64> {
        let (alias, queue) = (self.new_queue_handle(), self.find_queue(queue.handle)?);
        self.0.borrow_mut().queues.insert(alias, queue);
        Some(alias)
    }

    fn destroy_alias(&self, handle: u64) {
        self.0.borrow_mut().queues.remove(&handle);
    }

    fn find_queue(&self, handle: u64) -> Option<QueueRef> {
        self.0.borrow().queues.get(&handle).copied()
    }

    fn queue_around(&self, _: usize) -> Option<Range<usize>> {
        None
    }
}

pub struct FakeRing {
    memory: FakeMemory,
    handle: u64,
    slots: Vec<Cell<Packet>>,
    read: Cell<u64>,
    write: Cell<u64>,
    is_profiled: Cell<bool>,
}

impl FakeRing {
    fn slot(&self, index: u64) -> &Cell<Packet> {
        &self.slots[index as usize % self.slots.len()]
    }
}

impl Ring for FakeRing {
    fn handle(&self) -> u64 {
        self.handle
    }

    fn size(&self) -> u32 {
        self.slots.len() as u32
    }

    fn read_index(&self) -> u64 {
        self.read.get()
    }

    fn set_read_index(&self, index: u64) {
        self.read.set(index);
    }

    fn write_index(&self) -> u64 {
        self.write.get()
    }

    fn add_write_index(&self, slots: u64) -> u64 {
        self.write.replace(self.write.get() + slots)
    }

    fn peek(&self, index: u64) -> Option<Packet> {
        Some(self.slot(index).get()).filter(|packet| packet.header().is_valid())
    }

    fn put(&self, index: u64, packet: Packet) {
        self.slot(index).set(packet);
    }

    fn set_header(&self, index: u64, header: Header) {
        self.slot(index).update(|packet| packet.with_header(header));
    }

    fn is_profiled(&self) -> bool {
        self.is_profiled.get()
    }

    fn set_profiled(&self, profiled: bool) {
        self.is_profiled.set(profiled);
    }

    fn mirror(&self, queue: &Self) {
        let queues = &mut self.memory.0.borrow_mut().queues;
        queues.insert(self.handle, QueueRef { handle: self.handle, ..queues[&queue.handle] });
    }
}

impl Drop for FakeRing {
    fn drop(&mut self) {
        self.memory.destroy_alias(self.handle);
    }
}

/// Rising addresses that nothing backs until they are asked for.
pub fn address_space() -> Box<dyn AddressSpace> {
    Box::new(FakeSpace { next: ALLOCATIONS })
}

#[derive(Debug)]
struct FakeSpace {
    next: usize,
}

#[derive(Debug)]
struct FakeMapping {
    addresses: Range<usize>,
    bytes: Vec<u8>,
    /// No other process exists, so it is only noted.
    is_shared: bool,
}

impl FakeMapping {
    fn at(addresses: Range<usize>) -> Box<dyn Mapping> {
        Box::new(Self { addresses, bytes: Vec::new(), is_shared: false })
    }
}

impl AddressSpace for FakeSpace {
    fn map(&mut self, size: usize, _: HostAccess) -> Option<Box<dyn Mapping>> {
        let addresses = self.next..self.next.checked_add(size)?;
        self.next = (addresses.end + 1).next_multiple_of(64 << 10);
        Some(FakeMapping::at(addresses))
    }

    fn map_shareable(&mut self, size: usize) -> Option<Box<dyn Mapping>> {
        self.map(size, HostAccess::None)
    }

    fn reserve(&mut self, placement: Placement, access: HostAccess) -> Option<Box<dyn AddressRange>> {
        self.next = self.next.checked_next_multiple_of(placement.alignment)?;
        Some(Box::new(FakeRange { start: self.map(placement.size, access)?.start() }))
    }

    fn is_mapped(&self, _: &Range<usize>) -> bool {
        true
    }

    fn has_given(&self, address: usize) -> bool {
        (ALLOCATIONS..self.next).contains(&address)
    }
}

#[derive(Debug)]
struct FakeRange {
    start: usize,
}

impl AddressRange for FakeRange {
    fn start(&self) -> usize {
        self.start
    }

    fn attach(&self, offset: usize, size: usize, _: &dyn Mapping) -> Option<Box<dyn Mapping>> {
        let start = self.start + offset;
        Some(FakeMapping::at(start..start + size))
    }
}

impl Mapping for FakeMapping {
    fn start(&self) -> usize {
        self.addresses.start
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        self.bytes.resize(self.addresses.len(), 0);
        &mut self.bytes
    }

    fn export(&mut self, _: Exported) -> Option<IpcHandle> {
        self.is_shared = true;
        Some(IpcHandle([0; 8]))
    }

    fn import(&mut self, _: IpcHandle) -> Option<()> {
        self.is_shared = true;
        Some(())
    }

    fn shared_id(&self) -> Option<SharedId> {
        self.is_shared.then_some(SharedId(0))
    }
}
