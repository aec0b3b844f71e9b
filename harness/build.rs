//! Builds the shared libraries and the scenario launcher, for `src/libraries.rs` to embed.
//!
//! `cargo install` installs no cdylib and `cargo test` builds none, so this script writes a stub workspace
//! of one-line crates over the library crates and builds that. A nested build of the real workspace would
//! fail downstream, where there is no such workspace.
//!
//! The libraries are optimised in every profile. A test suite starts thousands of processes on them, and light
//! optimisation takes as long to build as full.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The crates whose code is embedded, each with its place in this repository.
const LIBRARIES: [(&str, &str); 13] = [
    ("abi", "../abi"),
    ("os", "../os"),
    ("formats", "../formats"),
    ("isa", "../mock-runtime/isa"),
    ("mock-config", "../mock-runtime/config"),
    ("mock-model", "../mock-runtime/model"),
    ("sanitizer", "../mock-runtime/sanitizer"),
    ("source-lines", "../mock-runtime/source-lines"),
    ("mock-runtime", "../mock-runtime"),
    ("tracer-config", "../tracer/config"),
    ("tracer", "../tracer"),
    ("sdk", "../tracer/sdk"),
    ("driver", "driver"),
];

/// What executes kernels. It is optimised whatever `CARGO_PROFILE_RELEASE_*` says, or programs would crawl.
const INTERPRETER: [&str; 3] = ["hsalab-isa", "half", "hsalab-sanitizer"];

/// What no call or dispatch of a program runs through. It is optimised for size, which takes about half as long.
/// The model's part in those is generic or `#[inline]`, and so is compiled with the runtime.
const COLD: [&str; 12] = [
    "cpp_demangle",
    "hsalab-driver",
    "hsalab-mock-config",
    "hsalab-mock-model",
    "hsalab-tracer-config",
    "rmp",
    "rmpv",
    "serde_core",
    "serde_json",
    "strsim",
    "toml",
    "toml_parser",
];

/// What runs only when there is something to report. It is not optimised at all.
const REPORTING: [&str; 3] = ["addr2line", "gimli", "hsalab-source-lines"];

struct Stub {
    name: &'static str,
    library: &'static str,
    source: &'static str,
    /// The library whose `link.rs` gives the link arguments. Without one, the stub is a program.
    linked_as: Option<&'static str>,
}

const STUBS: [Stub; 6] = [
    Stub {
        name: "runtime",
        library: "mock-runtime",
        source: "hsalab_mock_runtime::export_runtime!(); hsalab_mock_runtime::keep_addresses_fixed!();",
        linked_as: Some("mock-runtime"),
    },
    Stub {
        name: "sanitizer",
        library: "mock-runtime",
        source: "hsalab_mock_runtime::__export_sanitizer_preload!();",
        linked_as: Some("tracer"),
    },
    Stub {
        name: "tracer",
        library: "tracer",
        source: "hsalab_tracer::export_tool!(hsalab_tracer::file::FileTracer); hsalab_tracer::export_endings!(); \
                 hsalab_tracer::export_markers!(hsalab_tracer::file::FileTracer); \
                 hsalab_tracer::__export::private_heap!();",
        linked_as: Some("tracer"),
    },
    Stub { name: "sdk", library: "sdk", source: "hsalab_sdk::export_sdk!();", linked_as: Some("sdk") },
    Stub {
        name: "driver",
        library: "driver",
        source: "hsalab_driver::export_driver!();",
        linked_as: Some("tracer"),
    },
    Stub {
        name: "launcher",
        library: "driver",
        source: "#![no_main] hsalab_driver::export_launcher!();",
        linked_as: None,
    },
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    for setting in ["OPT_LEVEL", "DEBUG_ASSERTIONS"] {
        println!("cargo::rerun-if-env-changed=CARGO_PROFILE_RELEASE_{setting}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let workspace = stub_folder(&out)?;
    let turn = fs::File::create(workspace.join("lock"))?;
    // Where the file system has no locks, cargo's own could not work either.
    let _ = turn.lock();
    // Clippy runs nothing that it checks, and keeps its build script output apart from other builds'.
    let built = if env::var_os("CLIPPY_ARGS").is_some() { None } else { Some(build(&workspace)?) };

    let mut digest = DefaultHasher::new();
    for stub in &STUBS {
        let bytes =
            built.as_ref().map_or(Ok(Vec::new()), |folder| fs::read(folder.join(stub.file_name())))?;
        digest.write(&bytes);
        fs::write(out.join(stub.name), bytes)?;
    }
    println!("cargo::rustc-env=LIBRARIES_DIGEST={:016x}", digest.finish());
    Ok(())
}

/// Each profile and each set of this package's features has its own `OUT_DIR`, and all embed the same libraries. So they
/// share a folder beside the profiles' own, if cargo's layout is the one that we know.
fn stub_folder(out: &Path) -> Result<PathBuf> {
    let builds = out.ancestors().nth(2).filter(|folder| folder.ends_with("build"));
    let parent = builds.and_then(|folder| folder.ancestors().nth(2)).unwrap_or(out);
    let folder = parent.join(concat!("hsalab-stub-", env!("CARGO_PKG_VERSION")));
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Builds the stubs in `workspace`, and returns the folder that holds the results.
fn build(workspace: &Path) -> Result<PathBuf> {
    for (library, _) in LIBRARIES {
        for part in ["src", "kernels", "Cargo.toml", "link.rs"] {
            watch(&place(library)?.join(part));
        }
    }
    for stub in &STUBS {
        write(&workspace.join(stub.name).join("Cargo.toml"), &stub.manifest()?)?;
        write(&workspace.join(stub.name).join("stub.rs"), stub.source)?;
    }
    write(&workspace.join("Cargo.toml"), &workspace_manifest()?)?;
    lock_versions(workspace)?;

    if !cargo(workspace, "build")?.arg("--release").status()?.success() {
        return Err("the embedded libraries did not build; cargo's messages are above".into());
    }
    Ok(workspace.join("target").join(env::var("TARGET")?).join("release"))
}

impl Stub {
    fn file_name(&self) -> String {
        match self.linked_as {
            Some(_) => format!("libstub_{}.so", self.name),
            None => format!("stub-{}", self.name),
        }
    }

    fn manifest(&self) -> Result<String> {
        let Self { name, library, .. } = self;
        let target = match self.linked_as {
            Some(linked_as) => {
                format!(
                    "build = {}\n[lib]\ncrate-type = ['cdylib']",
                    quoted(&folder(linked_as)?.join("link.rs"))
                )
            }
            None => format!("[[bin]]\nname = 'stub-{name}'"),
        };
        let path = quoted(&folder(library)?);
        let features = if *library == "driver" { "['play']" } else { "[]" };
        Ok(format!(
            "[package]\nname = 'stub-{name}'\nedition = '2024'\n{target}\npath = 'stub.rs'\n\
             [dependencies]\nhsalab-{library} = {{ path = {path}, features = {features} }}\n"
        ))
    }
}

fn workspace_manifest() -> Result<String> {
    let members = STUBS.map(|stub| stub.name);
    // LTO saves the hot paths no instruction, and takes 80% longer to build.
    let mut manifest =
        format!("[workspace]\nresolver = '3'\nmembers = {members:?}\n[profile.release]\ncodegen-units = 1\n");
    for package in INTERPRETER {
        // Only within one unit are a row's small functions inlined, and its lanes done together.
        let settings = "opt-level = 3\ndebug-assertions = false\ncodegen-units = 1\nincremental = false";
        writeln!(manifest, "[profile.release.package.{package}]\n{settings}")?;
    }
    for package in COLD {
        writeln!(manifest, "[profile.release.package.{package}]\nopt-level = 's'")?;
    }
    for package in REPORTING {
        writeln!(manifest, "[profile.release.package.{package}]\nopt-level = 0")?;
    }
    manifest.push_str("[patch.crates-io]\n");
    // Published crates name each other by version. The patches make those the very copies in use here.
    for (library, _) in LIBRARIES {
        writeln!(manifest, "hsalab-{library} = {{ path = {} }}", quoted(&folder(library)?))?;
    }
    Ok(manifest)
}

/// Gives the stubs the project's lock file. A dependent project may have downloaded other versions than
/// it names; then cargo chooses among those that are here.
fn lock_versions(workspace: &Path) -> Result<()> {
    let locks = ["Cargo.lock", "../Cargo.lock"].map(Path::new);
    let Some(lock) = locks.iter().find(|lock| lock.exists()) else { return Ok(()) };
    watch(lock);
    fs::write(workspace.join("Cargo.lock"), fs::read(lock)?)?;
    if !cargo(workspace, "fetch")?.stderr(Stdio::null()).status()?.success() {
        fs::remove_file(workspace.join("Cargo.lock"))?;
    }
    Ok(())
}

fn cargo(workspace: &Path, action: &str) -> Result<Command> {
    let mut command = Command::new(env::var("CARGO")?);
    command.current_dir(workspace).args([action, "--offline", "--target", &env::var("TARGET")?]);
    // The outer build holds the lock on its own folders.
    command
        .env("CARGO_TARGET_DIR", workspace.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", workspace.join("target"));
    // Lints, coverage, sanitizers and `panic = "abort"` do not belong in what other programs load.
    command.env_remove("RUSTC_WORKSPACE_WRAPPER").env("CARGO_ENCODED_RUSTFLAGS", "");
    command.env("CARGO_PROFILE_RELEASE_PANIC", "unwind");
    Ok(command)
}

fn folder(library: &str) -> Result<PathBuf> {
    Ok(place(library)?.canonicalize()?)
}

/// A library's folder: relative to this package in a checkout, and else as its `links` metadata tells it.
/// Cargo keeps that metadata when a checkout is moved or copied with its target folder, so there it may
/// name the old one.
fn place(library: &str) -> Result<PathBuf> {
    let is_checkout = LIBRARIES.iter().all(|(_, place)| Path::new(place).join("Cargo.toml").exists());
    if let Some((_, place)) = LIBRARIES.iter().find(|(name, _)| is_checkout && *name == library) {
        return Ok(place.into());
    }
    let variable = format!("DEP_HSALAB_{}_FOLDER", library.replace('-', "_").to_uppercase());
    env::var_os(variable).map_or_else(|| unpacked_beside_config(library), |folder| Ok(folder.into()))
}

/// A crate that is downloaded for `hsalab-sources` is not compiled, and so sends no metadata. A registry unpacks
/// such crates beside the mock's settings with their version in the name, and `cargo vendor` does so without.
fn unpacked_beside_config(library: &str) -> Result<PathBuf> {
    let config = PathBuf::from(env::var("DEP_HSALAB_MOCK_CONFIG_FOLDER")?);
    let names = [format!("hsalab-{library}-{}", env!("CARGO_PKG_VERSION")), format!("hsalab-{library}")];
    let folder = names.map(|name| config.with_file_name(name)).into_iter().find(|folder| folder.is_dir());
    Ok(folder.ok_or(format!("the package hsalab-{library} is not beside {}", config.display()))?)
}

/// Cargo reruns a script at every build if it watches a path that is missing.
fn watch(path: &Path) {
    if path.exists() {
        println!("cargo::rerun-if-changed={}", path.display());
    }
}

/// Leaves a file that is already right untouched, so that nothing is rebuilt for it.
fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::create_dir_all(path.parent().ok_or("a stub file has no folder")?)?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// A path as a TOML string.
fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}
