//! The page of a signal that can be shared with other processes. It holds no other live signal.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_mock_model::SignalId;
use hsalab_mock_model::host_memory::{Exported, IpcHandle, Mapping, SharedId};
use hsalab_os::pages::{self, Area};

use super::shared_file::SharedFile;
use super::shared_pages::READ_WRITE;
use super::signal_block::block;
use crate::message;

#[derive(Debug)]
pub(super) struct SignalPage {
    addresses: Range<usize>,
    file: Option<SharedFile>,
}

impl SignalPage {
    /// The signal must be the first of its page.
    pub(super) fn of(signal: SignalId) -> Self {
        let start = block(signal).handle().handle as usize;
        Self { addresses: start..start + pages::size(), file: None }
    }

    fn show(&mut self, file: SharedFile) -> Option<()> {
        // SAFETY: the file holds a page of signals, and the model changes none of this one's meanwhile.
        unsafe { file.map(&self.addresses, READ_WRITE) }.then(|| self.file = Some(file))
    }
}

impl Mapping for SignalPage {
    fn start(&self) -> usize {
        self.addresses.start
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut []
    }

    fn export(&mut self, contents: Exported) -> Option<IpcHandle> {
        if self.file.is_none() {
            // SAFETY: the arena is never unmapped.
            self.show(unsafe { SharedFile::copy_of(self.start(), contents) }?)?;
        }
        Some(self.file.as_ref()?.export().handle)
    }

    fn import(&mut self, handle: IpcHandle) -> Option<()> {
        self.show(SharedFile::open(handle).ok()?)
    }

    fn shared_id(&self) -> Option<SharedId> {
        self.file.as_ref().map(SharedFile::id)
    }
}

impl Drop for SignalPage {
    /// Puts a private copy in the page's place, so that other processes do not see the signal destroyed. That is one step,
    /// since threads read signals without the lock.
    fn drop(&mut self) {
        if self.file.is_none() {
            return;
        }
        let (page, size) = (pointer::<u8>(self.start()), self.addresses.len());
        // SAFETY: the copy is fresh, and has the page's contents when it takes its place.
        let is_done = Area::LargeBlocks.map(size).is_ok_and(|copy| unsafe {
            copy.as_ptr().copy_from_nonoverlapping(page, size);
            libc::mremap(copy.as_ptr().cast(), size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, page)
                == page.cast()
        });
        if !is_done {
            message::stop(
                "cannot map a page to leave a shared signal; the process may have too many mappings",
            );
        }
    }
}
