//! The real runtime that the targets are measured on.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::Fallible;
use crate::process::output_of;
use crate::programs::{self, MOCK_TARGET};

const RUNTIME_VARIABLE: &str = "HSALAB_BENCH_RUNTIME";
pub(crate) const STAND_IN_RELEASE: &str = "6.3.3";
const SCRIPT: &str = "harness/tests/stand-in/on-rocr";

/// Whether the user has asked for the installed runtime.
pub(crate) fn is_asked_for() -> Fallible<bool> {
    match env::var_os(RUNTIME_VARIABLE) {
        Some(name) if name == "installed" => Ok(true),
        Some(name) => Err(format!("{RUNTIME_VARIABLE} must be `installed` or unset, not {name:?}").into()),
        None => Ok(false),
    }
}

#[derive(Clone)]
pub(crate) struct Rocr {
    pub(crate) description: String,
    /// Its first GPU.
    pub(crate) target: String,
    /// What puts a program on it.
    pub(crate) variables: Vec<(String, String)>,
    /// The words before a command that do the rest.
    pub(crate) launcher: Vec<OsString>,
    pub(crate) is_installed: bool,
}

impl Rocr {
    /// The installed one if there is a GPU, and else the one over the driver stand-in, if that has been set up.
    pub(crate) fn find() -> Fallible<Self> {
        if is_asked_for()? || Path::new("/dev/kfd").exists() {
            return Self::installed();
        }
        Self::over_stand_in()
            .map_err(|error| format!("there is no AMD GPU and no driver stand-in ({error})").into())
    }

    /// Another release over the stand-in, which may need the script to run. An installed runtime stays as it is.
    pub(crate) fn of_release(&self, release: &str) -> Self {
        if self.is_installed {
            return self.clone();
        }
        let launcher = vec![programs::source(SCRIPT).into(), release.into()];
        Self { launcher, variables: Vec::new(), ..self.clone() }
    }

    fn installed() -> Fallible<Self> {
        let agents = output_of(&mut Command::new(programs::in_rocm_or_on_path("rocminfo")))?;
        let mut names = agents.lines().filter_map(|line| Some(line.trim().strip_prefix("Name:")?.trim()));
        let target = names.find(|name| name.starts_with("gfx")).ok_or("rocminfo lists no GPU")?.to_owned();
        let (description, (variables, launcher)) =
            (format!("the installed ROCr, on {target}"), Default::default());
        Ok(Self { description, target, variables, launcher, is_installed: true })
    }

    /// Takes the script's variables once, so that no measured time includes a shell's.
    fn over_stand_in() -> Fallible<Self> {
        let mut script = Command::new(programs::source(SCRIPT));
        let listed = output_of(script.args([STAND_IN_RELEASE, "env", "-0"]))?;
        let all = listed.split('\0').filter_map(|variable| variable.split_once('='));
        let set = all.filter(|(name, _)| name.starts_with("LD_") || name.starts_with("KFDSHIM_"));
        Ok(Self {
            description: format!(
                "ROCr {STAND_IN_RELEASE} over the driver stand-in, unless a row names another"
            ),
            target: MOCK_TARGET.to_owned(),
            variables: set.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            launcher: Vec::new(),
            is_installed: false,
        })
    }
}
