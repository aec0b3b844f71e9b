//! rocBLAS and rocSPARSE read their cases from a file: a header, then the bytes of one C structure for each.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::packaged::unpacked;
use crate::sample::Sample;

pub(crate) struct CaseFile {
    pub(crate) path: &'static str,
    pub(crate) header_size: usize,
    pub(crate) case_size: usize,
}

/// The bytes of a case.
pub(crate) struct Case<'a>(&'a [u8]);

impl Case<'_> {
    pub(crate) fn bytes(&self, field: Range<usize>) -> &[u8] {
        &self.0[field]
    }

    pub(crate) fn text(&self, field: Range<usize>) -> &str {
        std::ffi::CStr::from_bytes_until_nul(&self.0[field]).unwrap().to_str().unwrap()
    }

    pub(crate) fn int32(&self, offset: usize) -> i32 {
        i32::from_le_bytes(*self.0[offset..].first_chunk().unwrap())
    }

    pub(crate) fn int64(&self, offset: usize) -> i64 {
        i64::from_le_bytes(*self.0[offset..].first_chunk().unwrap())
    }
}

impl CaseFile {
    /// The place of each case that `group_of` takes, by its group.
    pub(crate) fn groups<Group: Ord>(&self, group_of: impl Fn(Case) -> Option<Group>) -> Vec<Vec<usize>> {
        let file = File::open(unpacked(self.path)).unwrap();
        let size = file.metadata().unwrap().len() as usize;
        assert_eq!((size - self.header_size) % self.case_size, 0, "{} has another layout", self.path);
        let (mut reader, mut case) = (BufReader::with_capacity(1 << 20, file), vec![0; self.case_size]);
        reader.seek_relative(self.header_size as i64).unwrap();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for place in (self.header_size..size).step_by(self.case_size) {
            reader.read_exact(&mut case).unwrap();
            if let Some(group) = group_of(Case(&case)) {
                groups.entry(group).or_default().push(place);
            }
        }
        groups.into_values().collect()
    }

    /// Writes a file of `each` cases from every group.
    pub(crate) fn write(&self, groups: Vec<Vec<usize>>, each: usize, sample: &mut Sample, output: &Path) {
        let file = File::open(unpacked(self.path)).unwrap();
        let read = |place: usize, size| {
            let mut bytes = vec![0; size];
            file.read_exact_at(&mut bytes, place as u64).unwrap();
            bytes
        };
        let places = groups.into_iter().flat_map(|group| sample.some(group, each));
        let cases = places.flat_map(|place| read(place, self.case_size));
        fs::write(output, Vec::from_iter(read(0, self.header_size).into_iter().chain(cases))).unwrap();
    }
}
