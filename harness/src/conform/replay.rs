//! The command that plays one case again.

use std::ffi::OsStr;
use std::path::PathBuf;

use hsalab_os::shell;

use super::Suite;
use super::case::Case;
use super::records_command::RecordsCommand;
use crate::{Clock, Threads};

impl Suite {
    /// Why no run is sure to replay, if the host orders their threads.
    pub(super) fn replay_doubt(&self) -> Option<&'static str> {
        match (self.clock, self.threads) {
            (Clock::Host, _) => Some("it followed the host's clock"),
            (_, Threads::Parallel) => Some("its threads ran in parallel"),
            _ => None,
        }
    }

    /// The command that plays this case alone.
    pub(super) fn replay_command(&self, case: &Case) -> String {
        let mut words = vec!["hsalab conform".to_owned()];
        // A path that starts with a dash would pass for an option.
        let paths = self.tools.iter().map(|tool| {
            if tool.has_root() || tool.starts_with(".") {
                tool.clone()
            } else {
                PathBuf::from(".").join(tool)
            }
        });
        words.extend(paths.map(|path| shell::display(path.as_os_str())));
        words.extend(self.has_tracer.then(|| "--tracer".to_owned()));
        words.extend(self.is_preloaded.then(|| "--preload".to_owned()));
        words.extend(self.denies_defects.then(|| "--deny-defects".to_owned()));
        words.extend(self.records_command.iter().flat_map(RecordsCommand::options));
        let mut option =
            |flag: &str, value: &OsStr| words.push(format!("--{flag} {}", shell::display(value)));
        for (name, value) in &self.env {
            option("env", &[name.as_os_str(), value].join(OsStr::new("=")));
        }
        // Naming ours would move a tool with both entry points onto it.
        if let Some(sdk) = self.sdk_in_use.as_ref().filter(|_| self.sdk.is_some()) {
            option("sdk", sdk.name());
        }
        for (flag, value) in self.unusual_settings() {
            option(flag, value.as_ref());
        }
        let Case { entry, rocm, delivery, seed, .. } = case;
        match entry.is_command() {
            true => option("program", entry.purpose().as_ref()),
            false => option("scenario", entry.name().as_ref()),
        }
        words.push(format!("--rocm {rocm} --delivery {delivery} --seed {seed} --seeds 1"));
        words.join(" ")
    }

    fn unusual_settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let settings = |suite: &Self| {
            let timeout = humantime::format_duration(suite.time_limit).to_string();
            [
                ("gpu", suite.gpu.to_string()),
                ("gpus", suite.gpus.to_string()),
                ("clock", suite.clock.to_string()),
                ("threads", suite.threads.to_string()),
                ("timeout", timeout),
                ("heap-per-round", suite.heap_per_round.to_string()),
            ]
        };
        let usual = settings(&Self::new());
        settings(self).into_iter().filter(move |setting| !usual.contains(setting))
    }
}
