//! The model stays a plain value: no globals, no host clock, no operating system and no raw memory.

use std::fs;
use std::path::{Path, PathBuf};

/// Words that no line of the model's code may have. The lifetime `'static` is another word, and so is `FxHashMap`,
/// whose order is the same in every run.
const BANNED: &[&str] = &[
    "unsafe",
    "static",
    "thread_local",
    "libc",
    "hsalab_os",
    "Instant",
    "SystemTime",
    "println",
    "eprintln",
    "RandomState",
    "HashMap",
    "HashSet",
    "from_env",
];

/// The modules of `std` that reach the operating system.
const BANNED_PATHS: &[&str] =
    &["std::env", "std::fs", "std::io", "std::net", "std::os", "std::process", "std::thread"];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn is_impure(line: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default();
    let mut words = code.split(|letter: char| !letter.is_alphanumeric() && !"_'".contains(letter));
    words.any(|word| BANNED.contains(&word)) || BANNED_PATHS.iter().any(|path| code.contains(path))
}

#[test]
fn no_line_of_the_model_reaches_outside_it() {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(files.iter().any(|file| file.ends_with("model/run.rs")));
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let found = Vec::from_iter(text.lines().filter(|line| is_impure(line)));
        assert!(found.is_empty(), "{}: {found:#?}", file.display());
    }
}

#[test]
fn the_model_forbids_unsafe_code_and_depends_on_no_crate_for_system_calls() {
    assert!(include_str!("../src/lib.rs").contains("\n#![forbid(unsafe_code)]\n"));
    let manifest = include_str!("../Cargo.toml");
    assert!(!["libc", "rustix", "hsalab-os"].iter().any(|name| manifest.contains(name)));
}

#[test]
fn a_global_or_a_clock_is_found_but_a_lifetime_or_a_comment_is_not() {
    for line in ["static N: u8 = 0;", "thread_local!(x);", "let t = Instant::now();", "std::env::var(name)"] {
        assert!(is_impure(line), "{line}");
    }
    for line in ["name: &'static str,", "let a = 1; // not static", "#![forbid(unsafe_code)]"] {
        assert!(!is_impure(line), "{line}");
    }
}
