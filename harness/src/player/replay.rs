//! The `hsalab play` command that repeats a run.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{self, Path};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, iter};

use hsalab_os::shell;

use super::{Player, TIME_LIMIT};
use crate::{Launch, Machine, Sdk, Selection};

/// The longest scenario that a command spells out, in bytes. Such a command works from a CI job's log too.
const LONGEST_INLINE: usize = 4096;

#[derive(Debug)]
pub(super) enum Played {
    /// As JSON.
    Scenario(String),
    Command(Vec<OsString>),
}

/// Displays as a line that gives the command.
#[derive(Debug)]
pub(super) struct Replay {
    player: Player,
    played: Played,
    command: OnceLock<String>,
    was_shown: AtomicBool,
}

impl Replay {
    pub(super) fn new(player: Player, played: Played) -> Self {
        Self { player, played, command: OnceLock::new(), was_shown: AtomicBool::new(false) }
    }

    pub(super) fn launch(&self) -> &Launch {
        &self.player.launch
    }

    pub(super) fn is_scenario(&self) -> bool {
        matches!(self.played, Played::Scenario(_))
    }

    pub(super) fn was_shown(&self) -> bool {
        self.was_shown.load(Ordering::Relaxed)
    }

    pub(super) fn command(&self) -> &str {
        self.command.get_or_init(|| {
            let mut line = Line::default();
            line.without(&self.launch().stray_variables());
            line.extend(["hsalab", "play"]);
            line.player(&self.player);
            match &self.played {
                Played::Scenario(json) => line.extend([scenario_argument(json)]),
                Played::Command(words) => line.extend(iter::once(&"--".into()).chain(words)),
            }
            line.0.join(" ")
        })
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.was_shown.store(true, Ordering::Relaxed);
        write!(f, "replay: {}", self.command())
    }
}

/// The text itself if it is short or cannot be saved, or else a file that holds it.
fn scenario_argument(json: &str) -> OsString {
    let save = || {
        let mut file = tempfile::Builder::new().prefix("hsalab-scenario-").suffix(".json").tempfile().ok()?;
        file.write_all(json.as_bytes()).ok()?;
        file.into_temp_path().keep().ok()
    };
    (json.len() > LONGEST_INLINE).then(save).flatten().map_or_else(|| json.into(), OsString::from)
}

/// Words, quoted for a shell.
#[derive(Default)]
struct Line(Vec<String>);

impl Line {
    fn extend(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.0.extend(words.into_iter().map(|word| shell::display(word.as_ref())));
    }

    fn option(&mut self, flag: &str, value: impl AsRef<OsStr>) {
        self.extend([flag.as_ref(), value.as_ref()]);
    }

    fn path(&mut self, flag: &str, path: &Path) {
        self.option(flag, path::absolute(path).unwrap_or_else(|_| path.into()));
    }

    /// The command would obey the variables that the player ignored.
    fn without(&mut self, variables: &[OsString]) {
        self.extend(variables.first().map(|_| "env"));
        variables.iter().for_each(|name| self.option("-u", name));
    }

    fn player(&mut self, player: &Player) {
        let Launch { machine, selection, tools, sdk, preloads, env, .. } = &player.launch;
        match machine {
            Some(machine) => self.machine(machine),
            None => self.extend(["--installed"]),
        }
        selection.iter().for_each(|selection| self.selection(selection));
        tools.iter().for_each(|tool| self.path("--tool", tool));
        if let Some(name) = sdk {
            self.option("--sdk", Sdk::named(name).as_ref().map_or(name.as_os_str(), Sdk::name));
        }
        preloads.iter().for_each(|library| self.path("--preload", library));
        for (name, value) in env {
            self.option("--env", [name.as_os_str(), value].join("=".as_ref()));
        }
        player.working_folder.iter().for_each(|folder| self.path("--working-folder", folder));
        if player.time_limit != TIME_LIMIT {
            self.option("--timeout", humantime::format_duration(player.time_limit).to_string());
        }
    }

    fn machine(&mut self, machine: &Machine) {
        let mut implied = Machine::default().with_config(machine.config.clone()).variables();
        implied.retain(|(name, value)| match *name {
            "HSALAB_SEED" => false,
            "HSALAB_CONFIG" => value.is_empty(),
            _ => true,
        });
        for (name, value) in machine.variables().iter().filter(|setting| !implied.contains(setting)) {
            // That flag also stands alone.
            if *name == "HSALAB_SANITIZE" {
                self.extend([format!("{}={}", flag_of(name), value.display())]);
            } else {
                self.option(&flag_of(name), value);
            }
        }
    }

    fn selection(&mut self, selection: &Selection) {
        self.extend(["--trace"]);
        for ((name, value), (_, default)) in
            selection.variables().into_iter().zip(Selection::default().variables())
        {
            match default.to_str() {
                _ if value == default => {}
                Some("0") => self.extend([flag_of(name)]),
                _ => self.option(&flag_of(name), value),
            }
        }
    }
}

fn flag_of(variable: &str) -> String {
    variable.replacen("HSALAB_", "--", 1).replace('_', "-").to_lowercase()
}
