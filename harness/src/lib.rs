//! Test and trace AMD GPU software without a GPU.

pub mod report;
