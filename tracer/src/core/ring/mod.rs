//! A lock-free ring with one writer and one reader.
//!
//! Each side owns one cursor and only reads the other's. The writer works within a quota that it was granted
//! earlier, so a push neither reads the reader's cursor nor writes a cache line that another writer uses.

mod memory;
mod protocol;

pub(crate) use protocol::{Reader, Writer, ring};

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(reader: &mut Reader<u32>) -> Vec<u32> {
        let mut values = Vec::new();
        reader.take(usize::MAX, |taken| values.extend_from_slice(taken));
        values
    }

    #[test]
    fn a_quota_never_exceeds_the_room() {
        let (mut writer, mut reader) = ring(3);
        writer.grant(10);
        assert_eq!([1, 2, 3, 4].map(|value| writer.push(value)), [true, true, true, false]);
        assert_eq!(take_all(&mut reader), [1, 2, 3]);
        writer.grant(2);
        assert_eq!([5, 6, 7].map(|value| writer.push(value)), [true, true, false]);
        assert_eq!(take_all(&mut reader), [5, 6]);
    }

    #[test]
    fn a_reader_gets_every_value_of_a_busy_writer_once_and_in_order() {
        let (mut writer, mut reader) = ring(50);
        let thread = std::thread::spawn(move || {
            for value in 0..5000 {
                while !writer.push(value) {
                    std::thread::yield_now();
                    writer.grant(20);
                }
            }
        });
        let mut values = Vec::new();
        while !reader.is_finished() {
            values.extend(take_all(&mut reader));
            std::thread::yield_now();
        }
        thread.join().unwrap();
        assert!(values.into_iter().eq(0..5000));
    }
}
