//! Scenarios as data, and the driver that plays them through the HSA C ABI.
