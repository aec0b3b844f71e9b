//! The setting under which the ground truth is fit to judge a tool that may crash, hang or overrun its table.

use std::sync::OnceLock;

use crate::message;

const VARIABLE: &str = "HSALAB_INTERNAL_AUDIT";

/// Whether each record is written through at once, and the memory behind the API tables is guarded.
pub(crate) fn is_on() -> bool {
    static IS_ON: OnceLock<bool> = OnceLock::new();
    *IS_ON.get_or_init(|| {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        match value.to_string_lossy().trim() {
            "" | "0" => false,
            "1" => true,
            _ => {
                message::say(format_args!("{VARIABLE}: {value:?} is ignored; choose from 0, 1"));
                false
            }
        }
    })
}
