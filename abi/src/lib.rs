//! The HSA runtime's C ABI: types, AQL packets, the API list and each ROCm release's table layout.
