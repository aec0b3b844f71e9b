//! Builds what the benchmarks run, beside the running benchmark and in its profile.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use crate::Fallible;
use crate::process::output_of;

/// The GPU that the mock has by default.
pub(crate) const MOCK_TARGET: &str = "gfx90a";

/// A path in the checkout.
pub(crate) fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The `hsalab` command: the one that `HSALAB_BENCH_COMMAND` names, or else this checkout's.
pub fn command() -> Fallible<PathBuf> {
    match env::var_os("HSALAB_BENCH_COMMAND") {
        Some(path) => Ok(path::absolute(path)?),
        None => Ok(build_with_cargo()?.join("hsalab")),
    }
}

/// The tool whose callbacks do nothing.
pub(crate) fn idle_tool() -> Fallible<PathBuf> {
    Ok(build_with_cargo()?.join("examples/libidle_tool.so"))
}

/// Builds the command and the tool, and gives the profile's folder. The build has the features of
/// `cargo bench` in the whole workspace, so it compiles no library again.
pub fn build_with_cargo() -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    once(&BUILT, || {
        let (cargo, folder) = (env::var_os("CARGO").ok_or("run this with `cargo bench`")?, profile_folder()?);
        let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
        let mut build = Command::new(cargo);
        build
            .args(["build", "--workspace", "--bin", "hsalab", "--example", "idle_tool", "--profile"])
            .arg(profile);
        build.arg("--target-dir").arg(folder.with_file_name("")).current_dir(source(""));
        if build.status()?.success() { Ok(folder) } else { Err("the command did not build".into()) }
    })
}

/// The least that a buffered tracer can cost, as a tool library. It needs only a C compiler.
pub(crate) fn floor() -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    let flags = ["-O2", "-shared", "-fPIC", "-Wl,-z,nodelete"];
    once(&BUILT, || {
        compile(Command::new("cc").args(flags).arg(source("harness/tests/programs/floor.c")), "floor.so")
    })
}

/// A tool on rocprofiler-sdk that does what the idle tool does with a buffer.
pub(crate) fn summing_profiler() -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    let file = source("benches/programs/summing_profiler.c");
    once(&BUILT, || {
        compile(Command::new("cc").args(["-O2", "-shared", "-fPIC"]).arg(file), "summing_profiler.so")
    })
}

/// `workloads`, with its kernel for each of these GPUs. It needs ROCr's headers and library, and clang.
pub(crate) fn workloads(targets: [&str; 2]) -> Fallible<PathBuf> {
    let clang =
        first_that_runs([rocm("llvm/bin/clang"), "clang".into(), "clang-15".into(), "clang-19".into()])?;
    let mut flags = OsString::from("@");
    flags.push(source("harness/driver/kernels/flags"));
    for target in targets {
        let mut clang = Command::new(&clang);
        clang.arg(&flags).arg(format!("-mcpu={target}")).arg(source("harness/tests/programs/kernel.cl"));
        compile(&mut clang, &format!("kernel.{target}.co"))?;
    }
    on_hsa("workloads")
}

/// `pressure`, which needs the kernels of [`workloads`].
pub(crate) fn pressure() -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    once(&BUILT, || on_hsa("pressure"))
}

/// A HIP program that times its launches: for the installed ROCm's first GPU, or else for HIP 7 over the stand-in.
pub(crate) fn launches(installed: Option<&str>) -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    let file = source("benches/programs/launches.hip");
    once(&BUILT, || match installed {
        Some(target) => {
            let flags = ["-std=c++17", "-O2", &format!("--offload-arch={target}")];
            compile(Command::new(in_rocm_or_on_path("hipcc")).args(flags).arg(file), "launches")
        }
        None => Ok(output_of(Command::new(source("harness/tests/hip/build")).arg("hip7").arg(file))?
            .trim()
            .into()),
    })
}

fn on_hsa(name: &str) -> Fallible<PathBuf> {
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-pthread", "-I"])
        .arg(rocm("include"))
        .arg(source(&format!("harness/tests/programs/{name}.c")));
    cc.arg("-L").arg(rocm("lib")).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(rocm("lib"));
    // With these tags the search path still decides which runtime the program gets.
    compile(cc.args(["-Wl,--enable-new-dtags", "-lhsa-runtime64"]), name)
}

/// A case of a HIP program that times a kernel beside the host.
#[derive(Clone, Copy)]
pub enum Race {
    /// One of `speed.hip`.
    Speed(&'static str),
    /// One of `operations.hip`.
    Operations(&'static str),
    /// That of `gemm.hip`.
    Gemm,
}

impl Race {
    pub(crate) fn case(self) -> &'static str {
        match self {
            Self::Speed(case) | Self::Operations(case) => case,
            Self::Gemm => "gemm",
        }
    }

    /// It needs `hipcc`, or for the GEMM Debian 12 with micromamba.
    pub fn program(self) -> Fallible<PathBuf> {
        static OPERATIONS: Built = OnceLock::new();
        static GEMM: Built = OnceLock::new();
        match self {
            Self::Speed(_) => speed(),
            Self::Operations(_) => once(&OPERATIONS, || with_scalar_host_code("operations")),
            Self::Gemm => once(&GEMM, || {
                Ok(output_of(&mut Command::new(source("benches/programs/build-gemm")))?.trim().into())
            }),
        }
    }
}

/// Three kernels beside scalar host loops. It needs `hipcc`.
pub(crate) fn speed() -> Fallible<PathBuf> {
    static BUILT: Built = OnceLock::new();
    once(&BUILT, || with_scalar_host_code("speed"))
}

fn with_scalar_host_code(name: &str) -> Fallible<PathBuf> {
    let mut hipcc = Command::new(in_rocm_or_on_path("hipcc"));
    hipcc.env("HIP_PLATFORM", "amd").args(["-std=c++17", "-O2", &format!("--offload-arch={MOCK_TARGET}")]);
    hipcc.args(["-Xarch_host", "-fno-vectorize", "-Xarch_host", "-fno-slp-vectorize"]);
    hipcc.arg(format!("-I{}", source("harness/tests/hip/programs").display()));
    compile(hipcc.arg(source(&format!("benches/programs/{name}.hip"))), name)
}

pub(crate) fn in_rocm_or_on_path(program: &str) -> PathBuf {
    Some(rocm("bin").join(program)).filter(|path| path.exists()).unwrap_or_else(|| program.into())
}

/// A folder for what is built here and for traces. It is on disk, where the temporary folder may be in memory.
pub(crate) fn folder() -> Fallible<PathBuf> {
    let folder = profile_folder()?.join("bench-programs");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

type Built = OnceLock<Result<PathBuf, String>>;

fn once(built: &Built, build: impl FnOnce() -> Fallible<PathBuf>) -> Fallible<PathBuf> {
    Ok(built.get_or_init(|| build().map_err(|error| error.to_string())).clone()?)
}

fn rocm(path: &str) -> PathBuf {
    env::var_os("ROCM_PATH").map_or_else(|| "/opt/rocm".into(), PathBuf::from).join(path)
}

fn first_that_runs<const N: usize>(programs: [PathBuf; N]) -> Fallible<PathBuf> {
    let found = programs.iter().find(|program| output_of(Command::new(program).arg("--version")).is_ok());
    found.cloned().ok_or_else(|| format!("none of {programs:?} runs").into())
}

fn compile(compiler: &mut Command, name: &str) -> Fallible<PathBuf> {
    let path = folder()?.join(name);
    output_of(compiler.arg("-o").arg(&path)).map(|_| path)
}

fn profile_folder() -> Fallible<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("the benchmark is in no profile's folder")?.into())
}
