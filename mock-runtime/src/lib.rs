//! A simulated HSA runtime with virtual time, replay by seed and a ground-truth log.
