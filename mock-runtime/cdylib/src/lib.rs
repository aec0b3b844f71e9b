//! The mock runtime as `libhsa-runtime64.so.1`.

hsalab_mock_runtime::export_runtime!();
hsalab_mock_runtime::keep_addresses_fixed!();
