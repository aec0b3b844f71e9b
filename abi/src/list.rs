//! The one API list. Exports, table slots, tracer wrappers and operation ids all expand from it.

/// Calls a macro once with every function of the HSA API tables.
///
/// A row gives the function's [`Operation`](crate::Operation) id, its [`Table`](crate::Table), the first
/// [`Release`](crate::Release) that has it, whether the library exports it (`exported`) or only tools
/// can reach it (`table_only`), and its signature in the types of [`sys`](crate::sys), which must be in
/// scope together with `core::ffi::*`.
///
/// The rows of one table stand in slot order. An id is never changed or reused: a new function takes the
/// next free one, wherever its row goes.
///
/// ```
/// macro_rules! names {
///     ($($id:literal $table:ident $since:ident $linkage:ident
///         fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => { [$(stringify!($name)),*] };
/// }
/// assert_eq!(hsalab_abi::for_each_function!(names)[0], "hsa_init");
/// ```
#[macro_export]
macro_rules! for_each_function {
    ($($callback:ident)::+) => {
        $($callback)::+! {
            0 Core V5_2 exported fn hsa_init() -> hsa_status_t;
            1 Core V5_2 exported fn hsa_shut_down() -> hsa_status_t;
            2 Core V5_2 exported fn hsa_system_get_info(attribute: hsa_system_info_t,
                value: *mut c_void) -> hsa_status_t;
            3 Core V5_2 exported fn hsa_system_extension_supported(extension: u16, version_major: u16,
                version_minor: u16, result: *mut bool) -> hsa_status_t;
            4 Core V5_2 exported fn hsa_system_get_extension_table(extension: u16, version_major: u16,
                version_minor: u16, table: *mut c_void) -> hsa_status_t;
            5 Core V5_2 exported fn hsa_iterate_agents(
                callback: Option<unsafe extern "C" fn(hsa_agent_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            6 Core V5_2 exported fn hsa_agent_get_info(agent: hsa_agent_t, attribute: hsa_agent_info_t,
                value: *mut c_void) -> hsa_status_t;
            7 Core V5_2 exported fn hsa_queue_create(agent: hsa_agent_t, size: u32, type_: hsa_queue_type32_t,
                callback: Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>,
                data: *mut c_void, private_segment_size: u32, group_segment_size: u32,
                queue: *mut *mut hsa_queue_t) -> hsa_status_t;
            8 Core V5_2 exported fn hsa_soft_queue_create(region: hsa_region_t, size: u32,
                type_: hsa_queue_type32_t, features: u32, doorbell_signal: hsa_signal_t,
                queue: *mut *mut hsa_queue_t) -> hsa_status_t;
            9 Core V5_2 exported fn hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t;
            10 Core V5_2 exported fn hsa_queue_inactivate(queue: *mut hsa_queue_t) -> hsa_status_t;
            11 Core V5_2 exported fn hsa_queue_load_read_index_scacquire(queue: *const hsa_queue_t) -> u64;
            12 Core V5_2 exported fn hsa_queue_load_read_index_relaxed(queue: *const hsa_queue_t) -> u64;
            13 Core V5_2 exported fn hsa_queue_load_write_index_scacquire(queue: *const hsa_queue_t) -> u64;
            14 Core V5_2 exported fn hsa_queue_load_write_index_relaxed(queue: *const hsa_queue_t) -> u64;
            15 Core V5_2 exported fn hsa_queue_store_write_index_relaxed(queue: *const hsa_queue_t,
                value: u64) -> ();
            16 Core V5_2 exported fn hsa_queue_store_write_index_screlease(queue: *const hsa_queue_t,
                value: u64) -> ();
            17 Core V5_2 exported fn hsa_queue_cas_write_index_scacq_screl(queue: *const hsa_queue_t,
                expected: u64, value: u64) -> u64;
            18 Core V5_2 exported fn hsa_queue_cas_write_index_scacquire(queue: *const hsa_queue_t,
                expected: u64, value: u64) -> u64;
            19 Core V5_2 exported fn hsa_queue_cas_write_index_relaxed(queue: *const hsa_queue_t,
                expected: u64, value: u64) -> u64;
            20 Core V5_2 exported fn hsa_queue_cas_write_index_screlease(queue: *const hsa_queue_t,
                expected: u64, value: u64) -> u64;
            21 Core V5_2 exported fn hsa_queue_add_write_index_scacq_screl(queue: *const hsa_queue_t,
                value: u64) -> u64;
            22 Core V5_2 exported fn hsa_queue_add_write_index_scacquire(queue: *const hsa_queue_t,
                value: u64) -> u64;
            23 Core V5_2 exported fn hsa_queue_add_write_index_relaxed(queue: *const hsa_queue_t,
                value: u64) -> u64;
            24 Core V5_2 exported fn hsa_queue_add_write_index_screlease(queue: *const hsa_queue_t,
                value: u64) -> u64;
            25 Core V5_2 exported fn hsa_queue_store_read_index_relaxed(queue: *const hsa_queue_t,
                value: u64) -> ();
            26 Core V5_2 exported fn hsa_queue_store_read_index_screlease(queue: *const hsa_queue_t,
                value: u64) -> ();
            27 Core V5_2 exported fn hsa_agent_iterate_regions(agent: hsa_agent_t,
                callback: Option<unsafe extern "C" fn(hsa_region_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            28 Core V5_2 exported fn hsa_region_get_info(region: hsa_region_t, attribute: hsa_region_info_t,
                value: *mut c_void) -> hsa_status_t;
            29 Core V5_2 exported fn hsa_agent_get_exception_policies(agent: hsa_agent_t,
                profile: hsa_profile_t, mask: *mut u16) -> hsa_status_t;
            30 Core V5_2 exported fn hsa_agent_extension_supported(extension: u16, agent: hsa_agent_t,
                version_major: u16, version_minor: u16, result: *mut bool) -> hsa_status_t;
            31 Core V5_2 exported fn hsa_memory_register(ptr: *mut c_void, size: usize) -> hsa_status_t;
            32 Core V5_2 exported fn hsa_memory_deregister(ptr: *mut c_void, size: usize) -> hsa_status_t;
            33 Core V5_2 exported fn hsa_memory_allocate(region: hsa_region_t, size: usize,
                ptr: *mut *mut c_void) -> hsa_status_t;
            34 Core V5_2 exported fn hsa_memory_free(ptr: *mut c_void) -> hsa_status_t;
            35 Core V5_2 exported fn hsa_memory_copy(dst: *mut c_void, src: *const c_void,
                size: usize) -> hsa_status_t;
            36 Core V5_2 exported fn hsa_memory_assign_agent(ptr: *mut c_void, agent: hsa_agent_t,
                access: hsa_access_permission_t) -> hsa_status_t;
            37 Core V5_2 exported fn hsa_signal_create(initial_value: hsa_signal_value_t, num_consumers: u32,
                consumers: *const hsa_agent_t, signal: *mut hsa_signal_t) -> hsa_status_t;
            38 Core V5_2 exported fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t;
            39 Core V5_2 exported fn hsa_signal_load_relaxed(signal: hsa_signal_t) -> hsa_signal_value_t;
            40 Core V5_2 exported fn hsa_signal_load_scacquire(signal: hsa_signal_t) -> hsa_signal_value_t;
            41 Core V5_2 exported fn hsa_signal_store_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            42 Core V5_2 exported fn hsa_signal_store_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            43 Core V5_2 exported fn hsa_signal_wait_relaxed(signal: hsa_signal_t,
                condition: hsa_signal_condition_t, compare_value: hsa_signal_value_t, timeout_hint: u64,
                wait_state_hint: hsa_wait_state_t) -> hsa_signal_value_t;
            44 Core V5_2 exported fn hsa_signal_wait_scacquire(signal: hsa_signal_t,
                condition: hsa_signal_condition_t, compare_value: hsa_signal_value_t, timeout_hint: u64,
                wait_state_hint: hsa_wait_state_t) -> hsa_signal_value_t;
            45 Core V5_2 exported fn hsa_signal_and_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            46 Core V5_2 exported fn hsa_signal_and_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            47 Core V5_2 exported fn hsa_signal_and_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            48 Core V5_2 exported fn hsa_signal_and_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            49 Core V5_2 exported fn hsa_signal_or_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            50 Core V5_2 exported fn hsa_signal_or_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            51 Core V5_2 exported fn hsa_signal_or_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            52 Core V5_2 exported fn hsa_signal_or_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            53 Core V5_2 exported fn hsa_signal_xor_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            54 Core V5_2 exported fn hsa_signal_xor_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            55 Core V5_2 exported fn hsa_signal_xor_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            56 Core V5_2 exported fn hsa_signal_xor_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            57 Core V5_2 exported fn hsa_signal_exchange_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t;
            58 Core V5_2 exported fn hsa_signal_exchange_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t;
            59 Core V5_2 exported fn hsa_signal_exchange_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t;
            60 Core V5_2 exported fn hsa_signal_exchange_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t;
            61 Core V5_2 exported fn hsa_signal_add_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            62 Core V5_2 exported fn hsa_signal_add_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            63 Core V5_2 exported fn hsa_signal_add_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            64 Core V5_2 exported fn hsa_signal_add_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            65 Core V5_2 exported fn hsa_signal_subtract_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            66 Core V5_2 exported fn hsa_signal_subtract_scacquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            67 Core V5_2 exported fn hsa_signal_subtract_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            68 Core V5_2 exported fn hsa_signal_subtract_scacq_screl(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            69 Core V5_2 exported fn hsa_signal_cas_relaxed(signal: hsa_signal_t,
                expected: hsa_signal_value_t, value: hsa_signal_value_t) -> hsa_signal_value_t;
            70 Core V5_2 exported fn hsa_signal_cas_scacquire(signal: hsa_signal_t,
                expected: hsa_signal_value_t, value: hsa_signal_value_t) -> hsa_signal_value_t;
            71 Core V5_2 exported fn hsa_signal_cas_screlease(signal: hsa_signal_t,
                expected: hsa_signal_value_t, value: hsa_signal_value_t) -> hsa_signal_value_t;
            72 Core V5_2 exported fn hsa_signal_cas_scacq_screl(signal: hsa_signal_t,
                expected: hsa_signal_value_t, value: hsa_signal_value_t) -> hsa_signal_value_t;
            73 Core V5_2 exported fn hsa_isa_from_name(name: *const c_char,
                isa: *mut hsa_isa_t) -> hsa_status_t;
            74 Core V5_2 exported fn hsa_isa_get_info(isa: hsa_isa_t, attribute: hsa_isa_info_t, index: u32,
                value: *mut c_void) -> hsa_status_t;
            75 Core V5_2 exported fn hsa_isa_compatible(code_object_isa: hsa_isa_t, agent_isa: hsa_isa_t,
                result: *mut bool) -> hsa_status_t;
            76 Core V5_2 exported fn hsa_code_object_serialize(code_object: hsa_code_object_t,
                alloc_callback: Option<unsafe extern "C" fn(usize, hsa_callback_data_t, *mut *mut c_void) -> hsa_status_t>,
                callback_data: hsa_callback_data_t, options: *const c_char,
                serialized_code_object: *mut *mut c_void,
                serialized_code_object_size: *mut usize) -> hsa_status_t;
            77 Core V5_2 exported fn hsa_code_object_deserialize(serialized_code_object: *mut c_void,
                serialized_code_object_size: usize, options: *const c_char,
                code_object: *mut hsa_code_object_t) -> hsa_status_t;
            78 Core V5_2 exported fn hsa_code_object_destroy(code_object: hsa_code_object_t) -> hsa_status_t;
            79 Core V5_2 exported fn hsa_code_object_get_info(code_object: hsa_code_object_t,
                attribute: hsa_code_object_info_t, value: *mut c_void) -> hsa_status_t;
            80 Core V5_2 exported fn hsa_code_object_get_symbol(code_object: hsa_code_object_t,
                symbol_name: *const c_char, symbol: *mut hsa_code_symbol_t) -> hsa_status_t;
            81 Core V5_2 exported fn hsa_code_symbol_get_info(code_symbol: hsa_code_symbol_t,
                attribute: hsa_code_symbol_info_t, value: *mut c_void) -> hsa_status_t;
            82 Core V5_2 exported fn hsa_code_object_iterate_symbols(code_object: hsa_code_object_t,
                callback: Option<unsafe extern "C" fn(hsa_code_object_t, hsa_code_symbol_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            83 Core V5_2 exported fn hsa_executable_create(profile: hsa_profile_t,
                executable_state: hsa_executable_state_t, options: *const c_char,
                executable: *mut hsa_executable_t) -> hsa_status_t;
            84 Core V5_2 exported fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t;
            85 Core V5_2 exported fn hsa_executable_load_code_object(executable: hsa_executable_t,
                agent: hsa_agent_t, code_object: hsa_code_object_t, options: *const c_char) -> hsa_status_t;
            86 Core V5_2 exported fn hsa_executable_freeze(executable: hsa_executable_t,
                options: *const c_char) -> hsa_status_t;
            87 Core V5_2 exported fn hsa_executable_get_info(executable: hsa_executable_t,
                attribute: hsa_executable_info_t, value: *mut c_void) -> hsa_status_t;
            88 Core V5_2 exported fn hsa_executable_global_variable_define(executable: hsa_executable_t,
                variable_name: *const c_char, address: *mut c_void) -> hsa_status_t;
            89 Core V5_2 exported fn hsa_executable_agent_global_variable_define(executable: hsa_executable_t,
                agent: hsa_agent_t, variable_name: *const c_char, address: *mut c_void) -> hsa_status_t;
            90 Core V5_2 exported fn hsa_executable_readonly_variable_define(executable: hsa_executable_t,
                agent: hsa_agent_t, variable_name: *const c_char, address: *mut c_void) -> hsa_status_t;
            91 Core V5_2 exported fn hsa_executable_validate(executable: hsa_executable_t,
                result: *mut u32) -> hsa_status_t;
            92 Core V5_2 exported fn hsa_executable_get_symbol(executable: hsa_executable_t,
                module_name: *const c_char, symbol_name: *const c_char, agent: hsa_agent_t,
                call_convention: i32, symbol: *mut hsa_executable_symbol_t) -> hsa_status_t;
            93 Core V5_2 exported fn hsa_executable_symbol_get_info(
                executable_symbol: hsa_executable_symbol_t, attribute: hsa_executable_symbol_info_t,
                value: *mut c_void) -> hsa_status_t;
            94 Core V5_2 exported fn hsa_executable_iterate_symbols(executable: hsa_executable_t,
                callback: Option<unsafe extern "C" fn(hsa_executable_t, hsa_executable_symbol_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            95 Core V5_2 exported fn hsa_status_string(status: hsa_status_t,
                status_string: *mut *const c_char) -> hsa_status_t;
            96 Core V5_2 exported fn hsa_extension_get_name(extension: u16,
                name: *mut *const c_char) -> hsa_status_t;
            97 Core V5_2 exported fn hsa_system_major_extension_supported(extension: u16, version_major: u16,
                version_minor: *mut u16, result: *mut bool) -> hsa_status_t;
            98 Core V5_2 exported fn hsa_system_get_major_extension_table(extension: u16, version_major: u16,
                table_length: usize, table: *mut c_void) -> hsa_status_t;
            99 Core V5_2 exported fn hsa_agent_major_extension_supported(extension: u16, agent: hsa_agent_t,
                version_major: u16, version_minor: *mut u16, result: *mut bool) -> hsa_status_t;
            100 Core V5_2 exported fn hsa_cache_get_info(cache: hsa_cache_t, attribute: hsa_cache_info_t,
                value: *mut c_void) -> hsa_status_t;
            101 Core V5_2 exported fn hsa_agent_iterate_caches(agent: hsa_agent_t,
                callback: Option<unsafe extern "C" fn(hsa_cache_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            102 Core V5_2 exported fn hsa_signal_silent_store_relaxed(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            103 Core V5_2 exported fn hsa_signal_silent_store_screlease(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> ();
            104 Core V5_2 exported fn hsa_signal_group_create(num_signals: u32, signals: *const hsa_signal_t,
                num_consumers: u32, consumers: *const hsa_agent_t,
                signal_group: *mut hsa_signal_group_t) -> hsa_status_t;
            105 Core V5_2 exported fn hsa_signal_group_destroy(
                signal_group: hsa_signal_group_t) -> hsa_status_t;
            106 Core V5_2 exported fn hsa_signal_group_wait_any_scacquire(signal_group: hsa_signal_group_t,
                conditions: *const hsa_signal_condition_t, compare_values: *const hsa_signal_value_t,
                wait_state_hint: hsa_wait_state_t, signal: *mut hsa_signal_t,
                value: *mut hsa_signal_value_t) -> hsa_status_t;
            107 Core V5_2 exported fn hsa_signal_group_wait_any_relaxed(signal_group: hsa_signal_group_t,
                conditions: *const hsa_signal_condition_t, compare_values: *const hsa_signal_value_t,
                wait_state_hint: hsa_wait_state_t, signal: *mut hsa_signal_t,
                value: *mut hsa_signal_value_t) -> hsa_status_t;
            108 Core V5_2 exported fn hsa_agent_iterate_isas(agent: hsa_agent_t,
                callback: Option<unsafe extern "C" fn(hsa_isa_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            109 Core V5_2 exported fn hsa_isa_get_info_alt(isa: hsa_isa_t, attribute: hsa_isa_info_t,
                value: *mut c_void) -> hsa_status_t;
            110 Core V5_2 exported fn hsa_isa_get_exception_policies(isa: hsa_isa_t, profile: hsa_profile_t,
                mask: *mut u16) -> hsa_status_t;
            111 Core V5_2 exported fn hsa_isa_get_round_method(isa: hsa_isa_t, fp_type: hsa_fp_type_t,
                flush_mode: hsa_flush_mode_t, round_method: *mut hsa_round_method_t) -> hsa_status_t;
            112 Core V5_2 exported fn hsa_wavefront_get_info(wavefront: hsa_wavefront_t,
                attribute: hsa_wavefront_info_t, value: *mut c_void) -> hsa_status_t;
            113 Core V5_2 exported fn hsa_isa_iterate_wavefronts(isa: hsa_isa_t,
                callback: Option<unsafe extern "C" fn(hsa_wavefront_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            114 Core V5_2 exported fn hsa_code_object_get_symbol_from_name(code_object: hsa_code_object_t,
                module_name: *const c_char, symbol_name: *const c_char,
                symbol: *mut hsa_code_symbol_t) -> hsa_status_t;
            115 Core V5_2 exported fn hsa_code_object_reader_create_from_file(file: hsa_file_t,
                code_object_reader: *mut hsa_code_object_reader_t) -> hsa_status_t;
            116 Core V5_2 exported fn hsa_code_object_reader_create_from_memory(code_object: *const c_void,
                size: usize, code_object_reader: *mut hsa_code_object_reader_t) -> hsa_status_t;
            117 Core V5_2 exported fn hsa_code_object_reader_destroy(
                code_object_reader: hsa_code_object_reader_t) -> hsa_status_t;
            118 Core V5_2 exported fn hsa_executable_create_alt(profile: hsa_profile_t,
                default_float_rounding_mode: hsa_default_float_rounding_mode_t, options: *const c_char,
                executable: *mut hsa_executable_t) -> hsa_status_t;
            119 Core V5_2 exported fn hsa_executable_load_program_code_object(executable: hsa_executable_t,
                code_object_reader: hsa_code_object_reader_t, options: *const c_char,
                loaded_code_object: *mut hsa_loaded_code_object_t) -> hsa_status_t;
            120 Core V5_2 exported fn hsa_executable_load_agent_code_object(executable: hsa_executable_t,
                agent: hsa_agent_t, code_object_reader: hsa_code_object_reader_t, options: *const c_char,
                loaded_code_object: *mut hsa_loaded_code_object_t) -> hsa_status_t;
            121 Core V5_2 exported fn hsa_executable_validate_alt(executable: hsa_executable_t,
                options: *const c_char, result: *mut u32) -> hsa_status_t;
            122 Core V5_2 exported fn hsa_executable_get_symbol_by_name(executable: hsa_executable_t,
                symbol_name: *const c_char, agent: *const hsa_agent_t,
                symbol: *mut hsa_executable_symbol_t) -> hsa_status_t;
            123 Core V5_2 exported fn hsa_executable_iterate_agent_symbols(executable: hsa_executable_t,
                agent: hsa_agent_t,
                callback: Option<unsafe extern "C" fn(hsa_executable_t, hsa_agent_t, hsa_executable_symbol_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            124 Core V5_2 exported fn hsa_executable_iterate_program_symbols(executable: hsa_executable_t,
                callback: Option<unsafe extern "C" fn(hsa_executable_t, hsa_executable_symbol_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;

            125 Amd V5_2 exported fn hsa_amd_coherency_get_type(agent: hsa_agent_t,
                type_: *mut hsa_amd_coherency_type_t) -> hsa_status_t;
            126 Amd V5_2 exported fn hsa_amd_coherency_set_type(agent: hsa_agent_t,
                type_: hsa_amd_coherency_type_t) -> hsa_status_t;
            127 Amd V5_2 exported fn hsa_amd_profiling_set_profiler_enabled(queue: *mut hsa_queue_t,
                enable: c_int) -> hsa_status_t;
            128 Amd V5_2 exported fn hsa_amd_profiling_async_copy_enable(enable: bool) -> hsa_status_t;
            129 Amd V5_2 exported fn hsa_amd_profiling_get_dispatch_time(agent: hsa_agent_t,
                signal: hsa_signal_t, time: *mut hsa_amd_profiling_dispatch_time_t) -> hsa_status_t;
            130 Amd V5_2 exported fn hsa_amd_profiling_get_async_copy_time(signal: hsa_signal_t,
                time: *mut hsa_amd_profiling_async_copy_time_t) -> hsa_status_t;
            131 Amd V5_2 exported fn hsa_amd_profiling_convert_tick_to_system_domain(agent: hsa_agent_t,
                agent_tick: u64, system_tick: *mut u64) -> hsa_status_t;
            132 Amd V5_2 exported fn hsa_amd_signal_async_handler(signal: hsa_signal_t,
                cond: hsa_signal_condition_t, value: hsa_signal_value_t, handler: hsa_amd_signal_handler,
                arg: *mut c_void) -> hsa_status_t;
            133 Amd V5_2 exported fn hsa_amd_async_function(
                callback: Option<unsafe extern "C" fn(*mut c_void)>, arg: *mut c_void) -> hsa_status_t;
            134 Amd V5_2 exported fn hsa_amd_signal_wait_any(signal_count: u32, signals: *mut hsa_signal_t,
                conds: *mut hsa_signal_condition_t, values: *mut hsa_signal_value_t, timeout_hint: u64,
                wait_hint: hsa_wait_state_t, satisfying_value: *mut hsa_signal_value_t) -> u32;
            135 Amd V5_2 exported fn hsa_amd_queue_cu_set_mask(queue: *const hsa_queue_t,
                num_cu_mask_count: u32, cu_mask: *const u32) -> hsa_status_t;
            136 Amd V5_2 exported fn hsa_amd_memory_pool_get_info(memory_pool: hsa_amd_memory_pool_t,
                attribute: hsa_amd_memory_pool_info_t, value: *mut c_void) -> hsa_status_t;
            137 Amd V5_2 exported fn hsa_amd_agent_iterate_memory_pools(agent: hsa_agent_t,
                callback: Option<unsafe extern "C" fn(hsa_amd_memory_pool_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            138 Amd V5_2 exported fn hsa_amd_memory_pool_allocate(memory_pool: hsa_amd_memory_pool_t,
                size: usize, flags: u32, ptr: *mut *mut c_void) -> hsa_status_t;
            139 Amd V5_2 exported fn hsa_amd_memory_pool_free(ptr: *mut c_void) -> hsa_status_t;
            140 Amd V5_2 exported fn hsa_amd_memory_async_copy(dst: *mut c_void, dst_agent: hsa_agent_t,
                src: *const c_void, src_agent: hsa_agent_t, size: usize, num_dep_signals: u32,
                dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t) -> hsa_status_t;
            141 Amd V5_6 exported fn hsa_amd_memory_async_copy_on_engine(dst: *mut c_void,
                dst_agent: hsa_agent_t, src: *const c_void, src_agent: hsa_agent_t, size: usize,
                num_dep_signals: u32, dep_signals: *const hsa_signal_t, completion_signal: hsa_signal_t,
                engine_id: hsa_amd_sdma_engine_id_t, force_copy_on_sdma: bool) -> hsa_status_t;
            142 Amd V5_6 exported fn hsa_amd_memory_copy_engine_status(dst_agent: hsa_agent_t,
                src_agent: hsa_agent_t, engine_ids_mask: *mut u32) -> hsa_status_t;
            143 Amd V5_2 exported fn hsa_amd_agent_memory_pool_get_info(agent: hsa_agent_t,
                memory_pool: hsa_amd_memory_pool_t, attribute: hsa_amd_agent_memory_pool_info_t,
                value: *mut c_void) -> hsa_status_t;
            144 Amd V5_2 exported fn hsa_amd_agents_allow_access(num_agents: u32, agents: *const hsa_agent_t,
                flags: *const u32, ptr: *const c_void) -> hsa_status_t;
            145 Amd V5_2 exported fn hsa_amd_memory_pool_can_migrate(src_memory_pool: hsa_amd_memory_pool_t,
                dst_memory_pool: hsa_amd_memory_pool_t, result: *mut bool) -> hsa_status_t;
            146 Amd V5_2 exported fn hsa_amd_memory_migrate(ptr: *const c_void,
                memory_pool: hsa_amd_memory_pool_t, flags: u32) -> hsa_status_t;
            147 Amd V5_2 exported fn hsa_amd_memory_lock(host_ptr: *mut c_void, size: usize,
                agents: *mut hsa_agent_t, num_agent: c_int, agent_ptr: *mut *mut c_void) -> hsa_status_t;
            148 Amd V5_2 exported fn hsa_amd_memory_unlock(host_ptr: *mut c_void) -> hsa_status_t;
            149 Amd V5_2 exported fn hsa_amd_memory_fill(ptr: *mut c_void, value: u32,
                count: usize) -> hsa_status_t;
            150 Amd V5_2 exported fn hsa_amd_interop_map_buffer(num_agents: u32, agents: *mut hsa_agent_t,
                interop_handle: hsa_handle_t, flags: u32, size: *mut usize, ptr: *mut *mut c_void,
                metadata_size: *mut usize, metadata: *mut *const c_void) -> hsa_status_t;
            151 Amd V5_2 exported fn hsa_amd_interop_unmap_buffer(ptr: *mut c_void) -> hsa_status_t;
            152 Amd V5_2 exported fn hsa_amd_image_create(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_t,
                image_layout: *const hsa_amd_image_descriptor_t, image_data: *const c_void,
                access_permission: hsa_access_permission_t, image: *mut hsa_ext_image_t) -> hsa_status_t;
            153 Amd V5_2 exported fn hsa_amd_pointer_info(ptr: *const c_void,
                info: *mut hsa_amd_pointer_info_t, alloc: Option<unsafe extern "C" fn(usize) -> *mut c_void>,
                num_agents_accessible: *mut u32, accessible: *mut *mut hsa_agent_t) -> hsa_status_t;
            154 Amd V5_2 exported fn hsa_amd_pointer_info_set_userdata(ptr: *const c_void,
                userdata: *mut c_void) -> hsa_status_t;
            155 Amd V5_2 exported fn hsa_amd_ipc_memory_create(ptr: *mut c_void, len: usize,
                handle: *mut hsa_amd_ipc_memory_t) -> hsa_status_t;
            156 Amd V5_2 exported fn hsa_amd_ipc_memory_attach(handle: *const hsa_amd_ipc_memory_t,
                len: usize, num_agents: u32, mapping_agents: *const hsa_agent_t,
                mapped_ptr: *mut *mut c_void) -> hsa_status_t;
            157 Amd V5_2 exported fn hsa_amd_ipc_memory_detach(mapped_ptr: *mut c_void) -> hsa_status_t;
            158 Amd V5_2 exported fn hsa_amd_signal_create(initial_value: hsa_signal_value_t,
                num_consumers: u32, consumers: *const hsa_agent_t, attributes: u64,
                signal: *mut hsa_signal_t) -> hsa_status_t;
            159 Amd V5_2 exported fn hsa_amd_ipc_signal_create(signal: hsa_signal_t,
                handle: *mut hsa_amd_ipc_signal_t) -> hsa_status_t;
            160 Amd V5_2 exported fn hsa_amd_ipc_signal_attach(handle: *const hsa_amd_ipc_signal_t,
                signal: *mut hsa_signal_t) -> hsa_status_t;
            161 Amd V5_2 exported fn hsa_amd_register_system_event_handler(
                callback: hsa_amd_system_event_callback_t, data: *mut c_void) -> hsa_status_t;
            162 Amd V5_2 table_only fn hsa_amd_queue_intercept_create(agent_handle: hsa_agent_t, size: u32,
                type_: hsa_queue_type32_t,
                callback: Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>,
                data: *mut c_void, private_segment_size: u32, group_segment_size: u32,
                queue: *mut *mut hsa_queue_t) -> hsa_status_t;
            163 Amd V5_2 table_only fn hsa_amd_queue_intercept_register(queue: *mut hsa_queue_t,
                callback: hsa_amd_queue_intercept_handler, user_data: *mut c_void) -> hsa_status_t;
            164 Amd V5_2 exported fn hsa_amd_queue_set_priority(queue: *mut hsa_queue_t,
                priority: hsa_amd_queue_priority_t) -> hsa_status_t;
            165 Amd V5_2 exported fn hsa_amd_memory_async_copy_rect(dst: *const hsa_pitched_ptr_t,
                dst_offset: *const hsa_dim3_t, src: *const hsa_pitched_ptr_t, src_offset: *const hsa_dim3_t,
                range: *const hsa_dim3_t, copy_agent: hsa_agent_t, dir: hsa_amd_copy_direction_t,
                num_dep_signals: u32, dep_signals: *const hsa_signal_t,
                completion_signal: hsa_signal_t) -> hsa_status_t;
            166 Amd V5_2 table_only fn hsa_amd_runtime_queue_create_register(
                callback: hsa_amd_runtime_queue_notifier, user_data: *mut c_void) -> hsa_status_t;
            167 Amd V5_2 exported fn hsa_amd_memory_lock_to_pool(host_ptr: *mut c_void, size: usize,
                agents: *mut hsa_agent_t, num_agent: c_int, pool: hsa_amd_memory_pool_t, flags: u32,
                agent_ptr: *mut *mut c_void) -> hsa_status_t;
            168 Amd V5_2 exported fn hsa_amd_register_deallocation_callback(ptr: *mut c_void,
                callback: hsa_amd_deallocation_callback_t, user_data: *mut c_void) -> hsa_status_t;
            169 Amd V5_2 exported fn hsa_amd_deregister_deallocation_callback(ptr: *mut c_void,
                callback: hsa_amd_deallocation_callback_t) -> hsa_status_t;
            170 Amd V5_2 exported fn hsa_amd_signal_value_pointer(signal: hsa_signal_t,
                value_ptr: *mut *mut hsa_signal_value_t) -> hsa_status_t;
            171 Amd V5_2 exported fn hsa_amd_svm_attributes_set(ptr: *mut c_void, size: usize,
                attribute_list: *mut hsa_amd_svm_attribute_pair_t, attribute_count: usize) -> hsa_status_t;
            172 Amd V5_2 exported fn hsa_amd_svm_attributes_get(ptr: *mut c_void, size: usize,
                attribute_list: *mut hsa_amd_svm_attribute_pair_t, attribute_count: usize) -> hsa_status_t;
            173 Amd V5_2 exported fn hsa_amd_svm_prefetch_async(ptr: *mut c_void, size: usize,
                agent: hsa_agent_t, num_dep_signals: u32, dep_signals: *const hsa_signal_t,
                completion_signal: hsa_signal_t) -> hsa_status_t;
            174 Amd V5_5 exported fn hsa_amd_spm_acquire(preferred_agent: hsa_agent_t) -> hsa_status_t;
            175 Amd V5_5 exported fn hsa_amd_spm_release(preferred_agent: hsa_agent_t) -> hsa_status_t;
            176 Amd V5_5 exported fn hsa_amd_spm_set_dest_buffer(preferred_agent: hsa_agent_t,
                size_in_bytes: usize, timeout: *mut u32, size_copied: *mut u32, dest: *mut c_void,
                is_data_loss: *mut bool) -> hsa_status_t;
            177 Amd V5_2 exported fn hsa_amd_queue_cu_get_mask(queue: *const hsa_queue_t,
                num_cu_mask_count: u32, cu_mask: *mut u32) -> hsa_status_t;
            178 Amd V5_6 exported fn hsa_amd_portable_export_dmabuf(ptr: *const c_void, size: usize,
                dmabuf: *mut c_int, offset: *mut u64) -> hsa_status_t;
            179 Amd V5_6 exported fn hsa_amd_portable_close_dmabuf(dmabuf: c_int) -> hsa_status_t;
            180 Amd V6_0 exported fn hsa_amd_vmem_address_reserve(va: *mut *mut c_void, size: usize,
                address: u64, flags: u64) -> hsa_status_t;
            181 Amd V6_0 exported fn hsa_amd_vmem_address_free(va: *mut c_void, size: usize) -> hsa_status_t;
            182 Amd V6_0 exported fn hsa_amd_vmem_handle_create(pool: hsa_amd_memory_pool_t, size: usize,
                type_: hsa_amd_memory_type_t, flags: u64,
                memory_handle: *mut hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
            183 Amd V6_0 exported fn hsa_amd_vmem_handle_release(
                memory_handle: hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
            184 Amd V6_0 exported fn hsa_amd_vmem_map(va: *mut c_void, size: usize, in_offset: usize,
                memory_handle: hsa_amd_vmem_alloc_handle_t, flags: u64) -> hsa_status_t;
            185 Amd V6_0 exported fn hsa_amd_vmem_unmap(va: *mut c_void, size: usize) -> hsa_status_t;
            186 Amd V6_0 exported fn hsa_amd_vmem_set_access(va: *mut c_void, size: usize,
                desc: *const hsa_amd_memory_access_desc_t, desc_cnt: usize) -> hsa_status_t;
            187 Amd V6_0 exported fn hsa_amd_vmem_get_access(va: *mut c_void,
                perms: *mut hsa_access_permission_t, agent_handle: hsa_agent_t) -> hsa_status_t;
            188 Amd V6_0 exported fn hsa_amd_vmem_export_shareable_handle(dmabuf_fd: *mut c_int,
                handle: hsa_amd_vmem_alloc_handle_t, flags: u64) -> hsa_status_t;
            189 Amd V6_0 exported fn hsa_amd_vmem_import_shareable_handle(dmabuf_fd: c_int,
                handle: *mut hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
            190 Amd V6_0 exported fn hsa_amd_vmem_retain_alloc_handle(
                memory_handle: *mut hsa_amd_vmem_alloc_handle_t, addr: *mut c_void) -> hsa_status_t;
            191 Amd V6_0 exported fn hsa_amd_vmem_get_alloc_properties_from_handle(
                memory_handle: hsa_amd_vmem_alloc_handle_t, pool: *mut hsa_amd_memory_pool_t,
                type_: *mut hsa_amd_memory_type_t) -> hsa_status_t;
            192 Amd V6_1 exported fn hsa_amd_agent_set_async_scratch_limit(agent: hsa_agent_t,
                threshold: usize) -> hsa_status_t;
            193 Amd V6_2 exported fn hsa_amd_queue_get_info(queue: *mut hsa_queue_t,
                attribute: hsa_queue_info_attribute_t, value: *mut c_void) -> hsa_status_t;
            194 Amd V6_2 exported fn hsa_amd_vmem_address_reserve_align(va: *mut *mut c_void, size: usize,
                address: u64, alignment: u64, flags: u64) -> hsa_status_t;
            195 Amd V6_3 exported fn hsa_amd_enable_logging(flags: *mut u8,
                file: *mut c_void) -> hsa_status_t;
            196 Amd V6_4 exported fn hsa_amd_signal_wait_all(signal_count: u32, signals: *mut hsa_signal_t,
                conds: *mut hsa_signal_condition_t, values: *mut hsa_signal_value_t, timeout_hint: u64,
                wait_hint: hsa_wait_state_t, satisfying_values: *mut hsa_signal_value_t) -> u32;
            197 Amd V7_0 exported fn hsa_amd_memory_get_preferred_copy_engine(dst_agent: hsa_agent_t,
                src_agent: hsa_agent_t, recommended_ids_mask: *mut u32) -> hsa_status_t;
            198 Amd V7_0 exported fn hsa_amd_portable_export_dmabuf_v2(ptr: *const c_void, size: usize,
                dmabuf: *mut c_int, offset: *mut u64, flags: u64) -> hsa_status_t;
            199 Amd V7_2 exported fn hsa_amd_ais_file_write(handle: hsa_amd_ais_file_handle_t,
                devicePtr: *mut c_void, size: u64, file_offset: i64, size_copied: *mut u64,
                status: *mut i32) -> hsa_status_t;
            200 Amd V7_2 exported fn hsa_amd_ais_file_read(handle: hsa_amd_ais_file_handle_t,
                devicePtr: *mut c_void, size: u64, file_offset: i64, size_copied: *mut u64,
                status: *mut i32) -> hsa_status_t;
            228 Amd V10_0 exported fn hsa_amd_counted_queue_acquire(agent: hsa_agent_t,
                type_: hsa_queue_type_t, priority: hsa_amd_queue_priority_t,
                callback: Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>,
                data: *mut c_void, flags: u64, queue: *mut *mut hsa_queue_t) -> hsa_status_t;
            229 Amd V10_0 exported fn hsa_amd_counted_queue_release(queue: *mut hsa_queue_t) -> hsa_status_t;
            230 Amd V10_0 exported fn hsa_amd_memory_async_batch_copy(
                copy_ops: *const hsa_amd_memory_copy_op_t, num_copy_ops: u32, num_dep_signals: u32,
                dep_signals: *const hsa_signal_t) -> hsa_status_t;
            231 Amd V10_0 exported fn hsa_amd_agent_preload(agent: hsa_agent_t, flags: u64) -> hsa_status_t;
            232 Amd V10_0 exported fn hsa_amd_svm_discard_batch_async(ptrs: *mut *mut c_void,
                sizes: *mut usize, count: u32, num_dep_signals: u32, dep_signals: *const hsa_signal_t,
                completion_signal: hsa_signal_t) -> hsa_status_t;
            233 Amd V10_0 exported fn hsa_amd_signal_get_event_id(signal: hsa_signal_t,
                event_id: *mut u32) -> hsa_status_t;
            234 Amd V10_0 exported fn hsa_amd_external_semaphore_handle_open(agent: hsa_agent_t,
                desc: *const hsa_amd_external_semaphore_handle_descriptor_t,
                out_sem: *mut hsa_amd_external_semaphore_t) -> hsa_status_t;
            235 Amd V10_0 exported fn hsa_amd_external_semaphore_handle_close(
                sem: hsa_amd_external_semaphore_t) -> hsa_status_t;
            236 Amd V10_0 exported fn hsa_amd_vmem_export_fabric_handle(
                fabric_handle: *mut hsa_fabric_handle_t, handle: hsa_amd_vmem_alloc_handle_t,
                flags: u64) -> hsa_status_t;
            237 Amd V10_0 exported fn hsa_amd_vmem_import_fabric_handle(fabric_handle: hsa_fabric_handle_t,
                handle: *mut hsa_amd_vmem_alloc_handle_t) -> hsa_status_t;
            238 Amd V10_0 exported fn hsa_amd_queue_create(agent: hsa_agent_t,
                descs: *mut hsa_amd_queue_create_desc_t, num_descs: u32) -> hsa_status_t;
            239 Amd V10_0 exported fn hsa_amd_queue_signal_external_semaphore(queue: *mut hsa_queue_t,
                sem: hsa_amd_external_semaphore_t, value: u64) -> hsa_status_t;
            240 Amd V10_0 exported fn hsa_amd_queue_wait_external_semaphore(queue: *mut hsa_queue_t,
                sem: hsa_amd_external_semaphore_t, value: u64) -> hsa_status_t;
            241 Amd V10_0 exported fn hsa_amd_image_create_v2(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_v2_t,
                image_layout: *const hsa_amd_image_descriptor_t, image_data: *const c_void,
                access_permission: hsa_access_permission_t, image: *mut hsa_ext_image_t) -> hsa_status_t;
            242 Amd V10_0 exported fn hsa_amd_interop_map_buffer_with_size(num_agents: u32,
                agents: *mut hsa_agent_t, interop_handle: hsa_handle_t, flags: u32, size_hint: usize,
                size: *mut usize, ptr: *mut *mut c_void, metadata_size: *mut usize,
                metadata: *mut *const c_void) -> hsa_status_t;

            201 Finalizer V5_2 exported fn hsa_ext_program_create(machine_model: hsa_machine_model_t,
                profile: hsa_profile_t, default_float_rounding_mode: hsa_default_float_rounding_mode_t,
                options: *const c_char, program: *mut hsa_ext_program_t) -> hsa_status_t;
            202 Finalizer V5_2 exported fn hsa_ext_program_destroy(
                program: hsa_ext_program_t) -> hsa_status_t;
            203 Finalizer V5_2 exported fn hsa_ext_program_add_module(program: hsa_ext_program_t,
                module: hsa_ext_module_t) -> hsa_status_t;
            204 Finalizer V5_2 exported fn hsa_ext_program_iterate_modules(program: hsa_ext_program_t,
                callback: Option<unsafe extern "C" fn(hsa_ext_program_t, hsa_ext_module_t, *mut c_void) -> hsa_status_t>,
                data: *mut c_void) -> hsa_status_t;
            205 Finalizer V5_2 exported fn hsa_ext_program_get_info(program: hsa_ext_program_t,
                attribute: hsa_ext_program_info_t, value: *mut c_void) -> hsa_status_t;
            206 Finalizer V5_2 exported fn hsa_ext_program_finalize(program: hsa_ext_program_t,
                isa: hsa_isa_t, call_convention: i32, control_directives: hsa_ext_control_directives_t,
                options: *const c_char, code_object_type: hsa_code_object_type_t,
                code_object: *mut hsa_code_object_t) -> hsa_status_t;

            207 Image V5_2 exported fn hsa_ext_image_get_capability(agent: hsa_agent_t,
                geometry: hsa_ext_image_geometry_t, image_format: *const hsa_ext_image_format_t,
                capability_mask: *mut u32) -> hsa_status_t;
            208 Image V5_2 exported fn hsa_ext_image_data_get_info(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_t,
                access_permission: hsa_access_permission_t,
                image_data_info: *mut hsa_ext_image_data_info_t) -> hsa_status_t;
            209 Image V5_2 exported fn hsa_ext_image_create(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_t, image_data: *const c_void,
                access_permission: hsa_access_permission_t, image: *mut hsa_ext_image_t) -> hsa_status_t;
            210 Image V5_2 exported fn hsa_ext_image_import(agent: hsa_agent_t, src_memory: *const c_void,
                src_row_pitch: usize, src_slice_pitch: usize, dst_image: hsa_ext_image_t,
                image_region: *const hsa_ext_image_region_t) -> hsa_status_t;
            211 Image V5_2 exported fn hsa_ext_image_export(agent: hsa_agent_t, src_image: hsa_ext_image_t,
                dst_memory: *mut c_void, dst_row_pitch: usize, dst_slice_pitch: usize,
                image_region: *const hsa_ext_image_region_t) -> hsa_status_t;
            212 Image V5_2 exported fn hsa_ext_image_copy(agent: hsa_agent_t, src_image: hsa_ext_image_t,
                src_offset: *const hsa_dim3_t, dst_image: hsa_ext_image_t, dst_offset: *const hsa_dim3_t,
                range: *const hsa_dim3_t) -> hsa_status_t;
            213 Image V5_2 exported fn hsa_ext_image_clear(agent: hsa_agent_t, image: hsa_ext_image_t,
                data: *const c_void, image_region: *const hsa_ext_image_region_t) -> hsa_status_t;
            214 Image V5_2 exported fn hsa_ext_image_destroy(agent: hsa_agent_t,
                image: hsa_ext_image_t) -> hsa_status_t;
            215 Image V5_2 exported fn hsa_ext_sampler_create(agent: hsa_agent_t,
                sampler_descriptor: *const hsa_ext_sampler_descriptor_t,
                sampler: *mut hsa_ext_sampler_t) -> hsa_status_t;
            216 Image V5_2 exported fn hsa_ext_sampler_destroy(agent: hsa_agent_t,
                sampler: hsa_ext_sampler_t) -> hsa_status_t;
            217 Image V5_2 exported fn hsa_ext_image_get_capability_with_layout(agent: hsa_agent_t,
                geometry: hsa_ext_image_geometry_t, image_format: *const hsa_ext_image_format_t,
                image_data_layout: hsa_ext_image_data_layout_t, capability_mask: *mut u32) -> hsa_status_t;
            218 Image V5_2 exported fn hsa_ext_image_data_get_info_with_layout(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_t,
                access_permission: hsa_access_permission_t, image_data_layout: hsa_ext_image_data_layout_t,
                image_data_row_pitch: usize, image_data_slice_pitch: usize,
                image_data_info: *mut hsa_ext_image_data_info_t) -> hsa_status_t;
            219 Image V5_2 exported fn hsa_ext_image_create_with_layout(agent: hsa_agent_t,
                image_descriptor: *const hsa_ext_image_descriptor_t, image_data: *const c_void,
                access_permission: hsa_access_permission_t, image_data_layout: hsa_ext_image_data_layout_t,
                image_data_row_pitch: usize, image_data_slice_pitch: usize,
                image: *mut hsa_ext_image_t) -> hsa_status_t;
            220 Image V6_4 exported fn hsa_ext_sampler_create_v2(agent: hsa_agent_t,
                sampler_descriptor: *const hsa_ext_sampler_descriptor_v2_t,
                sampler: *mut hsa_ext_sampler_t) -> hsa_status_t;

            221 PcSampling V6_2 exported fn hsa_ven_amd_pcs_iterate_configuration(agent: hsa_agent_t,
                configuration_callback: hsa_ven_amd_pcs_iterate_configuration_callback_t,
                callback_data: *mut c_void) -> hsa_status_t;
            222 PcSampling V6_2 exported fn hsa_ven_amd_pcs_create(agent: hsa_agent_t,
                method: hsa_ven_amd_pcs_method_kind_t, units: hsa_ven_amd_pcs_units_t, interval: usize,
                latency: usize, buffer_size: usize,
                data_ready_callback: hsa_ven_amd_pcs_data_ready_callback_t, client_callback_data: *mut c_void,
                pc_sampling: *mut hsa_ven_amd_pcs_t) -> hsa_status_t;
            223 PcSampling V6_2 exported fn hsa_ven_amd_pcs_create_from_id(pcs_id: u32, agent: hsa_agent_t,
                method: hsa_ven_amd_pcs_method_kind_t, units: hsa_ven_amd_pcs_units_t, interval: usize,
                latency: usize, buffer_size: usize,
                data_ready_callback: hsa_ven_amd_pcs_data_ready_callback_t, client_callback_data: *mut c_void,
                pc_sampling: *mut hsa_ven_amd_pcs_t) -> hsa_status_t;
            224 PcSampling V6_2 exported fn hsa_ven_amd_pcs_destroy(
                pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t;
            225 PcSampling V6_2 exported fn hsa_ven_amd_pcs_start(
                pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t;
            226 PcSampling V6_2 exported fn hsa_ven_amd_pcs_stop(
                pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t;
            227 PcSampling V6_2 exported fn hsa_ven_amd_pcs_flush(
                pc_sampling: hsa_ven_amd_pcs_t) -> hsa_status_t;
        }
    };
}

/// Calls a macro once with every HSA 1.0 name that the library still exports, and the function that it
/// stands for. Aliases have no table slot, so a tool sees them under the newer name.
///
/// A row has the form `fn $alias:ident($($arg:ident: $ty:ty),*) -> $ret:ty = $function:ident;`.
#[macro_export]
macro_rules! for_each_alias {
    ($($callback:ident)::+) => {
        $($callback)::+! {
            fn hsa_queue_add_write_index_acq_rel(queue: *const hsa_queue_t, value: u64) -> u64
                = hsa_queue_add_write_index_scacq_screl;
            fn hsa_queue_add_write_index_acquire(queue: *const hsa_queue_t, value: u64) -> u64
                = hsa_queue_add_write_index_scacquire;
            fn hsa_queue_add_write_index_release(queue: *const hsa_queue_t, value: u64) -> u64
                = hsa_queue_add_write_index_screlease;
            fn hsa_queue_cas_write_index_acq_rel(queue: *const hsa_queue_t, expected: u64, value: u64) -> u64
                = hsa_queue_cas_write_index_scacq_screl;
            fn hsa_queue_cas_write_index_acquire(queue: *const hsa_queue_t, expected: u64, value: u64) -> u64
                = hsa_queue_cas_write_index_scacquire;
            fn hsa_queue_cas_write_index_release(queue: *const hsa_queue_t, expected: u64, value: u64) -> u64
                = hsa_queue_cas_write_index_screlease;
            fn hsa_queue_load_read_index_acquire(queue: *const hsa_queue_t) -> u64
                = hsa_queue_load_read_index_scacquire;
            fn hsa_queue_load_write_index_acquire(queue: *const hsa_queue_t) -> u64
                = hsa_queue_load_write_index_scacquire;
            fn hsa_queue_store_read_index_release(queue: *const hsa_queue_t, value: u64) -> ()
                = hsa_queue_store_read_index_screlease;
            fn hsa_queue_store_write_index_release(queue: *const hsa_queue_t, value: u64) -> ()
                = hsa_queue_store_write_index_screlease;
            fn hsa_signal_add_acq_rel(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_add_scacq_screl;
            fn hsa_signal_add_acquire(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_add_scacquire;
            fn hsa_signal_add_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_add_screlease;
            fn hsa_signal_and_acq_rel(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_and_scacq_screl;
            fn hsa_signal_and_acquire(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_and_scacquire;
            fn hsa_signal_and_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_and_screlease;
            fn hsa_signal_cas_acq_rel(signal: hsa_signal_t, expected: hsa_signal_value_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_cas_scacq_screl;
            fn hsa_signal_cas_acquire(signal: hsa_signal_t, expected: hsa_signal_value_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_cas_scacquire;
            fn hsa_signal_cas_release(signal: hsa_signal_t, expected: hsa_signal_value_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_cas_screlease;
            fn hsa_signal_exchange_acq_rel(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_exchange_scacq_screl;
            fn hsa_signal_exchange_acquire(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_exchange_scacquire;
            fn hsa_signal_exchange_release(signal: hsa_signal_t,
                value: hsa_signal_value_t) -> hsa_signal_value_t
                = hsa_signal_exchange_screlease;
            fn hsa_signal_load_acquire(signal: hsa_signal_t) -> hsa_signal_value_t
                = hsa_signal_load_scacquire;
            fn hsa_signal_or_acq_rel(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_or_scacq_screl;
            fn hsa_signal_or_acquire(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_or_scacquire;
            fn hsa_signal_or_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_or_screlease;
            fn hsa_signal_store_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_store_screlease;
            fn hsa_signal_subtract_acq_rel(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_subtract_scacq_screl;
            fn hsa_signal_subtract_acquire(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_subtract_scacquire;
            fn hsa_signal_subtract_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_subtract_screlease;
            fn hsa_signal_wait_acquire(signal: hsa_signal_t, condition: hsa_signal_condition_t,
                compare_value: hsa_signal_value_t, timeout_hint: u64, wait_state_hint: hsa_wait_state_t) -> hsa_signal_value_t
                = hsa_signal_wait_scacquire;
            fn hsa_signal_xor_acq_rel(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_xor_scacq_screl;
            fn hsa_signal_xor_acquire(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_xor_scacquire;
            fn hsa_signal_xor_release(signal: hsa_signal_t, value: hsa_signal_value_t) -> ()
                = hsa_signal_xor_screlease;
        }
    };
}
