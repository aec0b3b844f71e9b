//! Writes that fail.

use std::cell::{Cell, RefCell};
use std::io;

use hsalab_formats::container::Storage;
use hsalab_formats::trace::{End, Kernel, Loss, LossCause, Record, Writer};

use crate::sample::{calls, decode, encode, header};

/// A disk that writes what fits and then fails.
struct Disk {
    bytes: RefCell<Vec<u8>>,
    room: Cell<usize>,
}

impl Disk {
    fn with_room_after_header(room: usize) -> Self {
        Self { bytes: RefCell::default(), room: Cell::new(encode(&[]).len().saturating_add(room)) }
    }

    fn records(&self) -> Vec<Record> {
        let (records, condition) = decode(&self.bytes.borrow()).unwrap();
        assert_eq!(condition.truncated, None);
        records
    }
}

impl Storage for &Disk {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let fits = bytes.len().min(self.room.get() - offset as usize);
        (&mut *self.bytes.borrow_mut()).write_at(offset, &bytes[..fits])?;
        if fits == bytes.len() { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.bytes.borrow_mut().truncate(length as usize);
        Ok(())
    }
}

fn loss(records: u64) -> Record {
    Loss::default().cause(LossCause::WriteFailed).records(records).into()
}

#[test]
fn a_disk_with_no_room_at_all_still_counts_the_loss() {
    let disk = Disk::with_room_after_header(0);
    let mut writer = Writer::new(&disk, &header(7)).unwrap();
    writer.write_calls(calls(10)).unwrap();
    writer.write(&End::default().into()).unwrap();
    let error = writer.finish().unwrap_err();
    assert_eq!((error.lost, error.cause.kind()), (11, io::ErrorKind::StorageFull));
    assert_eq!(disk.records(), [loss(11)]);
}

#[test]
fn definitions_outlive_a_failed_write_and_the_writer_goes_on() {
    let disk = Disk::with_room_after_header(100);
    let mut writer = Writer::new(&disk, &header(7)).unwrap();
    let kernel = Record::from(Kernel::default().name("saxpy".into()));
    writer.write(&kernel).unwrap();
    writer.write_calls(calls(100)).unwrap();
    assert_eq!(writer.flush().unwrap_err().lost, 100);
    disk.room.set(usize::MAX);
    writer.write_calls(calls(1)).unwrap();
    writer.finish().unwrap();
    assert_eq!(disk.records(), [loss(100), kernel, calls(1).next().unwrap().into()]);
}

#[test]
fn every_call_of_a_long_batch_is_written_or_counted() {
    let disk = Disk::with_room_after_header(100_000);
    let mut writer = Writer::new(&disk, &header(7)).unwrap();
    let early = writer.write_calls(calls(100_000)).unwrap_err().lost;
    let lost = early + writer.finish().err().map_or(0, |error| error.lost);
    let records = disk.records();
    assert_eq!(records[0], loss(lost));
    assert_eq!(records[1..].len() as u64 + lost, 100_000);
}

#[test]
fn an_oversized_record_is_the_only_one_lost() {
    let disk = Disk::with_room_after_header(usize::MAX);
    let mut writer = Writer::new(&disk, &header(7)).unwrap();
    writer.write(&End::default().into()).unwrap();
    let error = writer.write(&Kernel::default().name(vec![b'k'; 1 << 20].into()).into()).unwrap_err();
    assert_eq!(error.to_string(), "a record is over the limit of 1 MiB; records lost: 1");
    writer.finish().unwrap();
    assert_eq!(disk.records(), [loss(1), End::default().into()]);
}
