-- A process as rocprofv3 stores it, with some of the columns. `_S` stands for the suffix.
CREATE TABLE rocpd_metadata_S (tag, value);
INSERT INTO rocpd_metadata_S VALUES ('schema_version', '3'), ('uuid', '_S');
CREATE TABLE rocpd_string_S (id, string);
INSERT INTO rocpd_string_S VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'), (3, 'hipLaunchKernel'),
  (4, 'hipMalloc'), (5, 'roctxThreadRangeA'), (6, 'MEMORY_COPY_DEVICE_TO_HOST'), (7, 'RCCL_API'), (8, 'ncclAllReduce');
CREATE TABLE rocpd_info_node_S (id, hostname);
INSERT INTO rocpd_info_node_S VALUES (99, 'node');
CREATE TABLE rocpd_info_process_S (id, nid, pid, command, environment);
INSERT INTO rocpd_info_process_S VALUES (7, 99, 7, './app -n', '{"OMPI_COMM_WORLD_RANK": "3"}');
CREATE TABLE rocpd_info_thread_S (id, pid, tid);
INSERT INTO rocpd_info_thread_S VALUES (1, 7, 70);
CREATE TABLE rocpd_info_agent_S (id, pid, type, absolute_index, type_index, name, extdata);
INSERT INTO rocpd_info_agent_S VALUES (0, 7, 'CPU', 0, 0, 'cpu', '{}'), (3, 7, 'GPU', 3, 1, 'gfx942', '{"cu_count": 304}');
CREATE TABLE rocpd_info_kernel_symbol_S (id, kernel_name, display_name);
INSERT INTO rocpd_info_kernel_symbol_S VALUES (1, '_Z5scalePf.kd', 'scale(float*)'), (2, 'unused.kd', 'unused');
CREATE TABLE rocpd_event_S (id, category_id, stack_id, parent_stack_id, correlation_id, extdata);
INSERT INTO rocpd_event_S VALUES (1, 2, 11, 0, 0, '{"message": "step"}'), (2, 1, 12, 11, 0, '{}'), (3, 1, 13, 11, 0, '{}'),
  (4, NULL, 13, 13, 0, '{}'), (5, 2, 14, 0, 0, '{"message": "done"}'), (6, 7, 15, 0, 0, '{}');
CREATE TABLE rocpd_arg_S (event_id, position, type, name, value);
INSERT INTO rocpd_arg_S VALUES (2, 1, 'unsigned long', 'size', '64'), (2, 0, 'void**', 'ptr', '0x10');
CREATE TABLE rocpd_region_S (pid, tid, start, "end", name_id, event_id);
INSERT INTO rocpd_region_S VALUES (7, 1, 100, 900, 5, 1), (7, 1, 200, 300, 4, 2), (7, 1, 400, 550, 3, 3), (7, 1, 5000, 5500, 8, 6);
CREATE TABLE rocpd_track_S (id, pid, tid, name_id);
INSERT INTO rocpd_track_S VALUES (1, 7, 1, 2);
CREATE TABLE rocpd_sample_S (track_id, timestamp, event_id);
INSERT INTO rocpd_sample_S VALUES (1, 950, 5);
CREATE TABLE rocpd_kernel_dispatch_S (pid, tid, agent_id, kernel_id, dispatch_id, queue_id, start, "end", grid_size_x, event_id);
INSERT INTO rocpd_kernel_dispatch_S VALUES (7, 1, 3, 1, 1, 1, 1000, 4000, 256, 4);
CREATE TABLE rocpd_memory_copy_S (pid, tid, start, "end", name_id, src_agent_id, dst_agent_id, size);
INSERT INTO rocpd_memory_copy_S VALUES (7, 1, 4100, 4600, 6, 3, 0, 32);
CREATE TABLE rocpd_memory_allocate_S (pid, tid, start, "end", type, level, agent_id, address, size);
INSERT INTO rocpd_memory_allocate_S VALUES (7, 1, 210, 290, 'ALLOC', 'REAL', 3, 16, 64),
  (7, 1, 6000, 6010, 'FREE', 'REAL', NULL, 16, 0), (7, 1, 990, 995, 'ALLOC', 'SCRATCH', 3, 0, 4096);
CREATE TABLE rocpd_pmc_event_S (value);
INSERT INTO rocpd_pmc_event_S VALUES (4.0), (5.0);
