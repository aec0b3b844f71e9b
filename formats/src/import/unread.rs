//! Names the formats that people may try and that are not read, each with what to do.

use super::Source;
use super::database::{self, Database};

/// What the file is, if that is known.
pub(super) fn describe(source: &Source, head: &[u8]) -> Option<String> {
    profile(source, head)
        .or_else(|| container(head).map(String::from))
        .or_else(|| other_database(source, head))
}

/// What the file is, if it is another profiler's.
pub(super) fn profile(source: &Source, head: &[u8]) -> Option<String> {
    let has = |word: &str| head.windows(word.len()).any(|window| window == word.as_bytes());
    let has_table = |start: &str| tables(source, head).iter().any(|table| table.starts_with(start));
    let what = match head {
        _ if is_protobuf(head) && ["/host:", "/device:"].iter().any(|plane| starts_plane(head, plane)) => {
            "an xplane profile of JAX or TensorFlow; run the program under `rocprofv3` or `hsalab trace` instead"
        }
        _ if is_protobuf(head) => {
            "Perfetto's protobuf; name the trace that it was made from, or run rocprofv3 with `-f rocpd`"
        }
        [_, _, b'O', b'T', b'F', b'2', ..] => "an OTF2 archive; run rocprofv3 with `-f rocpd`",
        _ if head.starts_with(b"NVIDIA Tegra Profiler") || has_table("CUPTI_ACTIVITY_") => {
            "a profile of NVIDIA's Nsight Systems; for a PyTorch program, record a trace with torch.profiler"
        }
        _ if has_table("compute_") && has("compute_workload") => {
            "rocprof-compute's database of counters; record a trace with `rocprofv3 --kernel-trace`"
        }
        _ => return None,
    };
    Some(what.to_owned())
}

fn container(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => "a zip archive or a workbook; unpack it, or save it as CSV",
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', ..] => {
            "compressed with something other than gzip; unpack it first"
        }
        _ if head.get(257..262) == Some(b"ustar") => "a tar archive; unpack it first",
        _ => return None,
    })
}

fn other_database(source: &Source, head: &[u8]) -> Option<String> {
    let tables = tables(source, head);
    let content = match tables.as_slice() {
        [] => "no tables".to_owned(),
        [only] => format!("the table {only}"),
        [first, others @ ..] => format!("the table {first} and {} more", others.len()),
    };
    head.starts_with(database::MAGIC).then(|| {
        format!("an SQLite database with {content}, and none of rocprofv3, rocprof or rocmProfileData")
    })
}

/// The printable names of the file's tables, if it is a database.
fn tables(source: &Source, head: &[u8]) -> Vec<String> {
    let database = head.starts_with(database::MAGIC).then(|| Database::open(source).ok()).flatten();
    let shown = |name: &str| crate::Name::from(&name[..name.floor_char_boundary(60)]).to_string();
    database.map(|database| database.tables().map(shown).collect()).unwrap_or_default()
}

/// Both protobuf formats begin with a list in field 1, whose tag is also a line feed. Text has no other control bytes.
fn is_protobuf(head: &[u8]) -> bool {
    head.starts_with(b"\n")
        && head.iter().take(256).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

/// The name of an xplane's first plane comes within a few bytes.
fn starts_plane(head: &[u8], name: &str) -> bool {
    head.windows(name.len()).take(32).any(|window| window == name.as_bytes())
}
