-- The views that people query, under rocpd's names and with its columns. All processes share one set of tables, in
-- which every id is unique, so no join needs the guid.

CREATE VIEW processes AS
SELECT nid, machine_id, system_name, hostname, node."release" AS system_release, version AS system_version,
       process.guid, ppid, pid, init, start, "end", fini, command
FROM rocpd_info_process process JOIN rocpd_info_node node ON node.id = nid;

CREATE VIEW threads AS
SELECT thread.nid, machine_id, system_name, hostname, node."release" AS system_release, version AS system_version,
       thread.guid, process.ppid, process.pid, tid, thread.start, thread."end", name
FROM rocpd_info_thread thread
JOIN rocpd_info_process process ON process.id = thread.pid
JOIN rocpd_info_node node ON node.id = thread.nid;

CREATE VIEW code_objects AS
SELECT code.id, code.guid, code.nid, process.pid, absolute_index AS agent_abs_index, uri, load_base, load_size, load_delta,
       storage_type AS storage_type_str, NULL AS code_object_size, NULL AS storage_type, NULL AS memory_base,
       NULL AS memory_size
FROM rocpd_info_code_object code
JOIN rocpd_info_process process ON process.id = code.pid
JOIN rocpd_info_agent agent ON agent.id = agent_id;

CREATE VIEW kernel_symbols AS
SELECT symbol.id, symbol.guid, symbol.nid, process.pid, code_object_id, kernel_name, display_name, kernel_object,
       kernarg_segment_size, kernarg_segment_alignment, group_segment_size, private_segment_size, sgpr_count,
       arch_vgpr_count, accum_vgpr_count, NULL AS kernel_symbol_size, symbol.id AS kernel_id,
       NULL AS kernel_code_entry_byte_offset, display_name AS formatted_kernel_name, display_name AS demangled_kernel_name,
       display_name AS truncated_kernel_name, NULL AS kernel_address
FROM rocpd_info_kernel_symbol symbol JOIN rocpd_info_process process ON process.id = symbol.pid;

CREATE VIEW regions AS
SELECT region.id, region.guid, category.string AS category, title.string AS name, region.nid, process.pid, thread.tid,
       region.start, region."end", region."end" - region.start AS duration, event_id, stack_id, parent_stack_id,
       correlation_id AS corr_id, event.extdata, call_stack, line_info
FROM rocpd_region region
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id
JOIN rocpd_string title ON title.id = name_id
JOIN rocpd_info_thread thread ON thread.id = region.tid
JOIN rocpd_info_process process ON process.id = region.pid;

CREATE VIEW region_args AS
SELECT regions.id, regions.guid, nid, pid, type, arg.name, value FROM regions JOIN rocpd_arg arg USING (event_id);

CREATE VIEW samples AS
SELECT sample.id, sample.guid, category.string AS category, title.string AS name, track.nid, process.pid, thread.tid,
       timestamp, event_id, stack_id, parent_stack_id, correlation_id AS corr_id, event.extdata, call_stack, line_info
FROM rocpd_sample sample
JOIN rocpd_track track ON track.id = track_id
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id
JOIN rocpd_string title ON title.id = name_id
JOIN rocpd_info_thread thread ON thread.id = track.tid
JOIN rocpd_info_process process ON process.id = track.pid;

CREATE VIEW sample_regions AS
SELECT id, guid, category, name, nid, pid, tid, timestamp AS start, timestamp AS "end", 0 AS duration, event_id, stack_id,
       parent_stack_id, corr_id, extdata, call_stack, line_info
FROM samples;

CREATE VIEW regions_and_samples AS SELECT * FROM regions UNION ALL SELECT * FROM sample_regions;

CREATE VIEW events_args AS
SELECT event_id, category.string AS category, stack_id, parent_stack_id, correlation_id, position AS arg_position,
       type AS arg_type, name AS arg_name, value AS arg_value, call_stack, line_info, arg.extdata
FROM rocpd_arg arg
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id;

CREATE VIEW stream_args AS
SELECT arg.id AS argument_id, event_id, position AS arg_position, type AS arg_type, value AS arg_value,
       stream.id AS stream_id, stream.nid, process.pid, stream.name AS stream_name, stream.extdata
FROM rocpd_arg arg
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_info_stream stream ON stream.id = json_extract(event.extdata, '$.hsalab.stream_id')
JOIN rocpd_info_process process ON process.id = stream.pid
WHERE arg.name = 'stream';

CREATE VIEW kernels AS
SELECT run.id, run.guid, thread.tid, category.string AS category, '' AS region, display_name AS name, run.nid, process.pid,
       absolute_index AS agent_abs_index, logical_index AS agent_log_index, type_index AS agent_type_index,
       agent.type AS agent_type, code_object_id, kernel_id, dispatch_id, stream_id, queue_id, queue.name AS queue,
       stream.name AS stream, run.start, run."end", run."end" - run.start AS duration,
       grid_size_x AS grid_x, grid_size_y AS grid_y, grid_size_z AS grid_z,
       workgroup_size_x AS workgroup_x, workgroup_size_y AS workgroup_y, workgroup_size_z AS workgroup_z,
       run.group_segment_size AS lds_size, run.private_segment_size AS scratch_size, arch_vgpr_count AS vgpr_count,
       accum_vgpr_count, sgpr_count, symbol.group_segment_size AS static_lds_size,
       symbol.private_segment_size AS static_scratch_size, stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_kernel_dispatch run
JOIN rocpd_info_kernel_symbol symbol ON symbol.id = kernel_id
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id
JOIN rocpd_info_agent agent ON agent.id = agent_id
JOIN rocpd_info_queue queue ON queue.id = queue_id
JOIN rocpd_info_stream stream ON stream.id = stream_id
JOIN rocpd_info_thread thread ON thread.id = run.tid
JOIN rocpd_info_process process ON process.id = run.pid;

CREATE VIEW memory_copies AS
SELECT copy.id, copy.guid, category.string AS category, copy.nid, process.pid, thread.tid, copy.start, copy."end",
       copy."end" - copy.start AS duration, title.string AS name, NULL AS region_name, stream_id, queue_id,
       stream.name AS stream_name, queue.name AS queue_name, size,
       dst.name AS dst_device, dst.absolute_index AS dst_agent_abs_index, dst.logical_index AS dst_agent_log_index,
       dst.type_index AS dst_agent_type_index, dst.type AS dst_agent_type, dst_address,
       src.name AS src_device, src.absolute_index AS src_agent_abs_index, src.logical_index AS src_agent_log_index,
       src.type_index AS src_agent_type_index, src.type AS src_agent_type, src_address,
       stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_copy copy
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id
JOIN rocpd_string title ON title.id = name_id
JOIN rocpd_info_agent dst ON dst.id = dst_agent_id
JOIN rocpd_info_agent src ON src.id = src_agent_id
JOIN rocpd_info_thread thread ON thread.id = copy.tid
JOIN rocpd_info_process process ON process.id = copy.pid
LEFT JOIN rocpd_info_queue queue ON queue.id = queue_id
LEFT JOIN rocpd_info_stream stream ON stream.id = stream_id;

CREATE VIEW memory_allocations AS
SELECT block.id, block.guid, category.string AS category, block.nid, process.pid, thread.tid, block.start, block."end",
       block."end" - block.start AS duration, block.type, level, agent.name AS agent_name,
       absolute_index AS agent_abs_index, logical_index AS agent_log_index, type_index AS agent_type_index,
       agent.type AS agent_type, address, size, queue_id, NULL AS queue_name, stream_id, NULL AS stream_name,
       stack_id, parent_stack_id, correlation_id AS corr_id
FROM rocpd_memory_allocate block
JOIN rocpd_event event ON event.id = event_id
JOIN rocpd_string category ON category.id = category_id
JOIN rocpd_info_thread thread ON thread.id = block.tid
JOIN rocpd_info_process process ON process.id = block.pid
LEFT JOIN rocpd_info_agent agent ON agent.id = agent_id;

-- Durations in the summaries are microseconds. Like hsalab's report, they count flawed times and do not add them.

CREATE VIEW top_kernels AS
SELECT name, count(*) AS total_calls, total(sound) / 1000 AS total_duration, avg(sound) / 1000 AS average,
       100 * total(sound) / sum(total(sound)) OVER () AS percentage
FROM (SELECT name, CASE WHEN start > 0 AND duration >= 0 THEN duration END AS sound FROM kernels)
GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW top AS
SELECT name, count(*) AS total_calls, total(sound) / 1000 AS total_duration, avg(sound) / 1000 AS average,
       100 * total(sound) / sum(total(sound)) OVER () AS percentage
FROM (SELECT name, CASE WHEN start > 0 AND duration >= 0 THEN duration END AS sound
      FROM (SELECT name, start, duration FROM kernels
            UNION ALL SELECT name, start, duration FROM memory_copies
            UNION ALL SELECT name, start, duration FROM regions))
GROUP BY name ORDER BY total_duration DESC;

CREATE VIEW busy AS
WITH work AS (SELECT * FROM (SELECT agent_id, start, "end" FROM rocpd_kernel_dispatch
                             UNION ALL SELECT dst_agent_id, start, "end" FROM rocpd_memory_copy)
              WHERE start > 0 AND "end" >= start),
     wall AS (SELECT max("end") - min(start) AS WallTime FROM work)
SELECT agent_id, type, sum("end" - start) AS GpuTime, WallTime, total("end" - start) / WallTime AS Busy
FROM work JOIN rocpd_info_agent agent ON agent.id = agent_id, wall
GROUP BY agent_id;

-- A trace has no counters and no scratch memory, so these have their columns and no rows.

CREATE VIEW scratch_memory AS
SELECT id, guid, nid, pid, type AS operation, agent_name, agent_abs_index, agent_log_index, agent_type_index, agent_type,
       queue_id, tid, NULL AS alloc_flags, start, "end", duration, size, address, corr_id AS correlation_id, stack_id,
       parent_stack_id, corr_id, category, NULL AS event_extdata
FROM memory_allocations WHERE level = 'SCRATCH';

CREATE VIEW pmc_info AS
SELECT pmc.id, pmc.guid, pmc.nid, process.pid, absolute_index AS agent_abs_index, is_constant, is_derived, pmc.name,
       description, block, expression
FROM rocpd_info_pmc pmc
JOIN rocpd_info_agent agent ON agent.id = agent_id
JOIN rocpd_info_process process ON process.id = pmc.pid;

CREATE VIEW pmc_events AS
SELECT reading.id, reading.guid, pmc_id, event_id, category, kernels.name, kernels.nid, kernels.pid, kernels.dispatch_id,
       kernels.start, kernels."end", duration, pmc.name AS counter_name, value AS counter_value
FROM rocpd_pmc_event reading
JOIN rocpd_info_pmc pmc ON pmc.id = pmc_id
JOIN rocpd_kernel_dispatch run USING (event_id)
JOIN kernels ON kernels.id = run.id;

CREATE VIEW counters_collection AS
SELECT min(reading.id) AS id, reading.guid, k.dispatch_id, k.kernel_id, event_id, corr_id AS correlation_id, stack_id,
       parent_stack_id, k.pid, k.tid, run.agent_id, agent_abs_index, agent_log_index, agent_type_index, agent_type,
       k.queue_id, grid_size_x, grid_size_y, grid_size_z, grid_x * grid_y * grid_z AS grid_size, k.name AS kernel_name,
       region AS kernel_region, workgroup_size_x, workgroup_size_y, workgroup_size_z,
       workgroup_x * workgroup_y * workgroup_z AS workgroup_size, lds_size AS lds_block_size, scratch_size, vgpr_count,
       accum_vgpr_count, sgpr_count, pmc.name AS counter_name, symbol AS counter_symbol, component, description, block,
       expression, value_type, pmc_id AS counter_id, sum(value) AS value, k.start, k."end", is_constant, is_derived,
       duration, category, k.nid, reading.extdata, code_object_id
FROM rocpd_pmc_event reading
JOIN rocpd_info_pmc pmc ON pmc.id = pmc_id
JOIN rocpd_kernel_dispatch run USING (event_id)
JOIN kernels k ON k.id = run.id
GROUP BY run.id, pmc_id;
