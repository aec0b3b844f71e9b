//! `hsalab conform`.

mod command;
