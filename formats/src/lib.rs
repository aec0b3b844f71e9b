//! The record model, trace file and exports of hsalab.
