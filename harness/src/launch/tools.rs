//! Which way each of a launch's tools is loaded, and the variables that put rocprofiler-sdk in place.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hsalab_mock_config::tool_lists::{
    REGISTER_LIBRARY_VARIABLE, SDK_TOOLS_VARIABLE, SDK_VARIABLE, is_sdk, split_at_colons,
};

use super::library::{ToolKind, locate_tool};
use super::lists::{append, path_of, prepend, take_tools, without};
use super::sdk::Sdk;
use crate::{Error, Libraries};

/// The mock shows the simulated machine there.
const KFD_NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// Gives the value that a variable has before the launch changes it, which is empty if it is unset.
pub(super) type Inherited<'a> = &'a dyn Fn(&str) -> OsString;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runtime {
    Mock,
    Installed,
}

#[derive(Default)]
pub(super) struct Tools {
    /// Those that join `HSA_TOOLS_LIB`.
    pub(super) for_runtime: Vec<PathBuf>,
    /// Whether one of those is an SDK's tool too.
    has_either: bool,
    /// All of `ROCP_TOOL_LIBRARIES`.
    for_sdk: Vec<PathBuf>,
    /// What stays in `HSALAB_TOOL`, if that named one of the SDK's tools.
    left_for_mock: Option<OsString>,
    /// The SDK to preload.
    pub(super) sdk: Option<Sdk>,
    is_sdk_named: bool,
}

impl Tools {
    /// Sorts the tools that a launch names and those that it inherits, and chooses the SDK.
    pub(super) fn sort(
        given: &[PathBuf],
        sdk: Option<&Path>,
        runtime: Runtime,
        inherited: Inherited,
    ) -> Result<Self, Error> {
        let variable = Some(inherited(SDK_VARIABLE)).filter(|name| !name.as_bytes().trim_ascii().is_empty());
        let named = sdk.map(PathBuf::from).or(variable.map(PathBuf::from));
        let is_for_sdk = |kind| kind == ToolKind::Sdk || kind == ToolKind::Either && named.is_some();

        let mut tools = Self { is_sdk_named: named.is_some(), ..Self::default() };
        tools
            .for_sdk
            .extend(split_at_colons(inherited(SDK_TOOLS_VARIABLE).as_bytes()).map(|it| path_of(it).into()));
        let were_inherited = tools.for_sdk.len();
        // Only the mock reads it.
        let mut for_mock = if runtime == Runtime::Mock { inherited("HSALAB_TOOL") } else { OsString::new() };
        let moved = take_tools(&mut for_mock, |tool| is_for_sdk(ToolKind::of(tool)));
        tools.left_for_mock = (!moved.is_empty()).then_some(for_mock);
        for tool in moved.iter().chain(given) {
            let path = locate_tool(tool)?;
            let kind = ToolKind::of(&path);
            if !is_for_sdk(kind) {
                tools.has_either |= kind == ToolKind::Either;
                tools.for_runtime.push(path);
            } else if path.as_os_str().as_bytes().contains(&b':') {
                let cause = io::Error::other("ROCP_TOOL_LIBRARIES cannot name a path with a colon");
                return Err(Error::Tool { path: tool.clone(), cause });
            } else if !tools.for_sdk.contains(&path) {
                tools.for_sdk.push(path);
            }
        }

        tools.sdk =
            match named.or_else(|| sdk_of_environment(inherited).filter(|_| !tools.for_sdk.is_empty())) {
                Some(name) => Some(Sdk::named(&name)?),
                None if tools.for_sdk.is_empty() => None,
                None => {
                    // On an installed ROCm, that variable means its own SDK, as it does without hsalab.
                    let rocm = Some(inherited("ROCM_PATH")).filter(|path| !path.is_empty());
                    let rocm = PathBuf::from(rocm.unwrap_or("/opt/rocm".into()));
                    let is_meant = runtime == Runtime::Installed && were_inherited == tools.for_sdk.len();
                    let installed = is_meant.then(|| Sdk::named(&rocm).ok()).flatten();
                    Some(installed.unwrap_or(Sdk::embedded(&Libraries::unpack()?)))
                }
            };
        Ok(tools)
    }

    /// What the SDK and its tools need, but for the SDK's own entries in `LD_PRELOAD` and `HSA_TOOLS_LIB`.
    pub(super) fn variables(
        &self,
        runtime: Runtime,
        inherited: Inherited,
        libraries: &Libraries,
    ) -> BTreeMap<&'static str, OsString> {
        let mut variables = BTreeMap::from_iter(self.left_for_mock.clone().map(|list| ("HSALAB_TOOL", list)));
        if !self.for_sdk.is_empty() {
            let mut list = Vec::from_iter(self.for_sdk.iter().map(|tool| tool.as_os_str()));
            // AMD's SDK 1.0.0 drops the last of several tools unless a colon follows it.
            list.extend((list.len() > 1).then_some(OsStr::new("")));
            variables.insert(SDK_TOOLS_VARIABLE, list.join(":".as_ref()));
        }
        let search_path = inherited("LD_LIBRARY_PATH");
        let Some(sdk) = &self.sdk else {
            if runtime == Runtime::Mock {
                variables.insert("LD_LIBRARY_PATH", prepend(&libraries.sdk_folder(), &search_path));
                // Were such a tool preloaded, the handshake would start it a second time.
                variables.extend(self.has_either.then(|| ("HSA_TOOLS_DISABLE_REGISTER", "1".into())));
            }
            return variables;
        };

        // An outer launch may have put another SDK in place.
        variables.insert("LD_PRELOAD", without(&inherited("LD_PRELOAD"), is_sdk));
        let mut listed = inherited("HSA_TOOLS_LIB");
        if !take_tools(&mut listed, |tool| is_sdk(tool.as_os_str().as_bytes()) && tool != sdk.path())
            .is_empty()
        {
            variables.insert("HSA_TOOLS_LIB", listed);
        }
        let search_path = without(&search_path, |folder| path_of(folder) == libraries.sdk_folder());
        let folder = sdk.path().parent().unwrap_or(sdk.path());
        // AMD's folder holds the rest of its ROCm too, which is not to displace the program's.
        let search_path =
            if sdk.is_ours() { prepend(folder, &search_path) } else { append(&search_path, folder) };
        variables.insert("LD_LIBRARY_PATH", search_path);
        // For the mock's replay command, and for inner launches.
        variables.extend(self.is_sdk_named.then(|| (SDK_VARIABLE, sdk.name().into())));
        if runtime == Runtime::Mock && !sdk.is_ours() {
            // Later SDKs look there before the folders that other variables name.
            variables.insert("ROCPROFILER_KFD_TOPOLOGY", KFD_NODES.into());
        }
        variables
    }
}

/// The SDK that is in place already, as it is under rocprofv3.
fn sdk_of_environment(inherited: Inherited) -> Option<PathBuf> {
    let (preloads, register) = (inherited("LD_PRELOAD"), inherited(REGISTER_LIBRARY_VARIABLE));
    let preloaded = preloads.as_bytes().split(|byte| b" :".contains(byte)).filter(|entry| is_sdk(entry));
    preloaded.chain([register.as_bytes()]).find(|name| name.contains(&b'/')).map(|name| path_of(name).into())
}
