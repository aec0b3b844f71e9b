//! The tables of rocpd's schema 3.

use std::fmt::Write;

/// Marks a database as one of hsalab's: `hsal`.
pub(super) const APPLICATION_ID: [u8; 4] = *b"hsal";

const OWNER: &str =
    "nid INTEGER NOT NULL REFERENCES {info_node}, pid INTEGER NOT NULL REFERENCES {info_process}";
const TIMES: &str = r#"start BIGINT NOT NULL, "end" BIGINT NOT NULL"#;
const JSON: &str = "JSONB NOT NULL DEFAULT '{}'";

/// Each table's name, and its columns after `id` and `guid`. Braces hold another table, or one of the constants above.
const TABLES: [(&str, &str); 19] = [
    ("string", "string TEXT NOT NULL UNIQUE"),
    (
        "info_node",
        r#"hash BIGINT NOT NULL UNIQUE, machine_id TEXT NOT NULL UNIQUE, system_name TEXT, hostname TEXT, "release" TEXT,
           version TEXT, hardware_name TEXT, domain_name TEXT"#,
    ),
    (
        "info_process",
        r#"nid INTEGER NOT NULL REFERENCES {info_node}, ppid INTEGER, pid INTEGER NOT NULL, init BIGINT, fini BIGINT,
           start BIGINT, "end" BIGINT, command TEXT, environment {JSON}, extdata {JSON}"#,
    ),
    (
        "info_thread",
        r#"nid INTEGER NOT NULL REFERENCES {info_node}, ppid INTEGER, pid INTEGER NOT NULL REFERENCES {info_process},
           tid INTEGER NOT NULL, name TEXT, start BIGINT, "end" BIGINT, extdata {JSON}"#,
    ),
    (
        "info_agent",
        "{OWNER}, type TEXT, absolute_index INTEGER, logical_index INTEGER, type_index INTEGER, uuid INTEGER, name TEXT,
         model_name TEXT, vendor_name TEXT, product_name TEXT, user_name TEXT, extdata {JSON}",
    ),
    ("info_queue", "{OWNER}, name TEXT, extdata {JSON}"),
    ("info_stream", "{OWNER}, name TEXT, extdata {JSON}"),
    (
        "info_pmc",
        "{OWNER}, agent_id INTEGER REFERENCES {info_agent}, target_arch TEXT, event_code INT, instance_id INTEGER,
         name TEXT NOT NULL, symbol TEXT NOT NULL, description TEXT, long_description TEXT, component TEXT, units TEXT,
         value_type TEXT, block TEXT, expression TEXT, is_constant INTEGER, is_derived INTEGER, extdata {JSON}",
    ),
    (
        "info_code_object",
        "{OWNER}, agent_id INTEGER REFERENCES {info_agent}, uri TEXT, load_base BIGINT, load_size BIGINT, load_delta BIGINT,
         storage_type TEXT, extdata {JSON}",
    ),
    (
        "info_kernel_symbol",
        "{OWNER}, code_object_id INTEGER NOT NULL REFERENCES {info_code_object}, kernel_name TEXT, display_name TEXT,
         kernel_object INTEGER, kernarg_segment_size INTEGER, kernarg_segment_alignment INTEGER, group_segment_size INTEGER,
         private_segment_size INTEGER, sgpr_count INTEGER, arch_vgpr_count INTEGER, accum_vgpr_count INTEGER, extdata {JSON}",
    ),
    (
        "track",
        "nid INTEGER NOT NULL REFERENCES {info_node}, pid INTEGER REFERENCES {info_process},
         tid INTEGER REFERENCES {info_thread}, name_id INTEGER REFERENCES {string}, extdata {JSON}",
    ),
    (
        "event",
        "category_id INTEGER REFERENCES {string}, stack_id INTEGER, parent_stack_id INTEGER, correlation_id INTEGER,
         call_stack {JSON}, line_info {JSON}, extdata {JSON}",
    ),
    (
        "arg",
        "event_id INTEGER NOT NULL REFERENCES {event}, position INTEGER NOT NULL, type TEXT NOT NULL, name TEXT NOT NULL,
         value TEXT, extdata {JSON}",
    ),
    (
        "pmc_event",
        "event_id INTEGER REFERENCES {event}, pmc_id INTEGER NOT NULL REFERENCES {info_pmc}, value REAL, extdata JSONB",
    ),
    (
        "region",
        "{OWNER}, tid INTEGER NOT NULL REFERENCES {info_thread}, {TIMES}, name_id INTEGER NOT NULL REFERENCES {string},
         event_id INTEGER REFERENCES {event}, extdata {JSON}",
    ),
    (
        "sample",
        "track_id INTEGER NOT NULL REFERENCES {track}, timestamp BIGINT NOT NULL, event_id INTEGER REFERENCES {event},
         extdata {JSON}",
    ),
    (
        "kernel_dispatch",
        "{OWNER}, tid INTEGER REFERENCES {info_thread}, agent_id INTEGER NOT NULL REFERENCES {info_agent},
         kernel_id INTEGER NOT NULL REFERENCES {info_kernel_symbol}, dispatch_id INTEGER NOT NULL,
         queue_id INTEGER NOT NULL REFERENCES {info_queue}, stream_id INTEGER NOT NULL REFERENCES {info_stream}, {TIMES},
         private_segment_size INTEGER, group_segment_size INTEGER, workgroup_size_x INTEGER NOT NULL,
         workgroup_size_y INTEGER NOT NULL, workgroup_size_z INTEGER NOT NULL, grid_size_x INTEGER NOT NULL,
         grid_size_y INTEGER NOT NULL, grid_size_z INTEGER NOT NULL, region_name_id INTEGER REFERENCES {string},
         event_id INTEGER REFERENCES {event}, extdata {JSON}",
    ),
    (
        "memory_copy",
        "{OWNER}, tid INTEGER REFERENCES {info_thread}, {TIMES}, name_id INTEGER NOT NULL REFERENCES {string},
         dst_agent_id INTEGER REFERENCES {info_agent}, dst_address INTEGER, src_agent_id INTEGER REFERENCES {info_agent},
         src_address INTEGER, size INTEGER NOT NULL, queue_id INTEGER REFERENCES {info_queue},
         stream_id INTEGER REFERENCES {info_stream}, region_name_id INTEGER REFERENCES {string},
         event_id INTEGER REFERENCES {event}, extdata {JSON}",
    ),
    (
        "memory_allocate",
        "{OWNER}, tid INTEGER REFERENCES {info_thread}, agent_id INTEGER REFERENCES {info_agent}, type TEXT, level TEXT,
         {TIMES}, address INTEGER, size INTEGER NOT NULL, queue_id INTEGER REFERENCES {info_queue},
         stream_id INTEGER REFERENCES {info_stream}, event_id INTEGER REFERENCES {event}, extdata {JSON}",
    ),
];

/// What the names of a database's tables end in.
pub(super) fn suffix(guid: &str) -> String {
    format!("_{}", guid.replace('-', "_"))
}

/// The statements that make an empty database, with a view of each table under its name without the suffix.
pub(super) fn definition(guid: &str) -> String {
    let suffix = suffix(guid);
    let mut sql = format!(
        "PRAGMA application_id = {};
         CREATE TABLE rocpd_metadata{suffix} (id INTEGER NOT NULL PRIMARY KEY, tag TEXT NOT NULL, value TEXT NOT NULL);
         CREATE VIEW rocpd_metadata AS SELECT * FROM rocpd_metadata{suffix};
         INSERT INTO rocpd_metadata{suffix} (tag, value)
         VALUES ('schema_version', '3'), ('uuid', '{suffix}'), ('guid', '{guid}');\n",
        u32::from_be_bytes(APPLICATION_ID)
    );
    for (name, columns) in TABLES {
        let columns = columns.replace("{OWNER}", OWNER).replace("{TIMES}", TIMES).replace("{JSON}", JSON);
        let columns = TABLES.iter().fold(columns, |columns, (other, _)| {
            columns.replace(&format!("{{{other}}}"), &format!("rocpd_{other}{suffix} (id)"))
        });
        _ = writeln!(
            sql,
            "CREATE TABLE rocpd_{name}{suffix} (id INTEGER NOT NULL PRIMARY KEY, guid TEXT NOT NULL DEFAULT '{guid}', {columns});
             CREATE VIEW rocpd_{name} AS SELECT * FROM rocpd_{name}{suffix};"
        );
    }
    sql + include_str!("views.sql")
}
