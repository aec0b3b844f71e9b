//! The formats that are lines of text: rocprofv3's CSV and RCP's `.atp`, out and in.

mod atp_export;
mod atp_import;
mod csv_export;
mod csv_import;
mod mutation;
mod round_trip;
mod traces;
