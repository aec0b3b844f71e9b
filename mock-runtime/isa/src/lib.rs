//! AMDGPU code objects for the hsalab simulator.
