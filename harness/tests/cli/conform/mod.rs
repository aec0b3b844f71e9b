//! `hsalab conform`.

mod broken;
mod command;
