//! What reports and the sanitizer need to know of the real process.

use std::ops::Range;

use hsalab_source_lines::Place;

/// An address of the host's code.
pub struct HostFrame {
    /// The name of the program or library, without its folder.
    pub module: String,
    /// The address within that file.
    pub offset: u64,
    pub place: Place,
}

/// A finding, for whoever has started the program.
pub struct Announcement<'a> {
    pub check: &'a str,
    pub fails: bool,
    /// The source line that it is about.
    pub line: Option<(&'a str, u32)>,
    pub message: &'a str,
}

/// Looks into the process. All addresses are the host's.
pub trait Inspector: Send + Sync {
    /// The calls that the calling thread is in, innermost first, outside the runtime.
    fn stack(&self) -> Vec<usize>;

    /// Gives `None` for code of the libraries that stand between the program and the runtime.
    fn frame(&self, address: usize) -> Option<HostFrame>;

    /// Whether a page has never been touched.
    fn is_untouched(&self, page: usize) -> bool;

    /// Reads memory that the runtime manages.
    fn read(&self, address: usize, into: &mut [u8]);

    /// Has the program's next access to each of these pages [reported](crate::Model::host_touches).
    fn watch(&self, pages: Range<usize>);

    fn unwatch(&self, pages: Range<usize>);

    fn announce(&self, finding: Announcement);
}
