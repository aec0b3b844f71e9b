//! A summary of a trace, to read in a terminal or from a script.
//!
//! ```
//! use hsalab::report::Report;
//! use hsalab_formats::{Folder, trace};
//!
//! let output = tempfile::tempdir()?;
//! trace::Writer::create(output.path())?.finish()?;
//!
//! let report = Report::of(&Folder::open(output.path())?)?;
//! assert!(report.warnings()[0].contains("incomplete"));
//! assert!(report.to_string().contains("0 calls, 0 kernels, 0 copies"));
//! assert!(report.to_json().contains(r#""kernels": []"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(inline)]
pub use hsalab_analysis::report::*;
