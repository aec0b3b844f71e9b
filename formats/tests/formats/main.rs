//! The formats crate as its users see it. One binary, so that it links once.

#[cfg(feature = "convert")]
mod chrome;
mod damage;
mod folder;
mod full_disk;
mod generate;
#[cfg(feature = "convert")]
mod import;
mod journal;
mod layout;
#[cfg(feature = "convert")]
mod perfetto;
#[cfg(feature = "convert")]
mod protobuf;
mod round_trip;
mod sample;
#[cfg(feature = "convert")]
mod sheet;
#[cfg(feature = "convert")]
mod sort;
#[cfg(feature = "convert")]
mod tables;
#[cfg(feature = "convert")]
mod text;
mod version_1;
