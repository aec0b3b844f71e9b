//! Defects of ROCr itself, which correct calls set off. The mock reports them, and goes on as if they were mended.

use std::fmt::Display;

use super::Site;
use crate::Misuse;
use crate::boundary::process;

/// Reports what a defect would do to the call at `site`, if the release that the mock presents has the defect.
#[cold]
pub(crate) fn report(defect: Misuse, site: Site, what: impl Display) {
    if let Some(releases) = defect.defective_releases()
        && process::machine().is_ok_and(|machine| releases.contains(&machine.rocm))
    {
        let (first, last) = releases.into_inner();
        let range = if first == last { first.to_string() } else { format!("{first} to {last}") };
        super::report(defect, site, format_args!("{what} (a defect of ROCr {range})"));
    }
}
