//! Where in the source an address of a kernel or of the host lies, in words.

use hsalab_formats::{Name, demangle};
use hsalab_source_lines::{Line, Place};
use rustc_hash::FxHashMap;

use crate::inspector::Inspector;
use crate::platform::loader::{Loader, readable};

/// How many of the calls that led to a place are named.
const CALLERS: usize = 3;
const NAME_COLUMNS: usize = 60;

/// A place, and the calls that led to it.
#[derive(Clone, Default)]
pub(crate) struct Source {
    /// Innermost first, such as `app.hip:12` or `libapp.so+0x1f0`. It is empty if nothing is known.
    pub(crate) steps: Vec<String>,
    /// The first that is a line.
    pub(crate) line: Option<(String, u32)>,
    /// Every file and function on the way, for suppressions.
    pub(crate) names: Vec<String>,
}

impl Source {
    pub(crate) fn in_kernel(loader: &Loader, address: u64) -> Self {
        let mut source = Self::default();
        if let Some(code) = loader.code_at(address as usize) {
            let place = Place::find(&code.source.bytes, address - code.address as u64);
            if !source.add_lines(&place) {
                source
                    .steps
                    .extend(place.symbol.as_ref().map(|(symbol, offset)| in_function(symbol, *offset)));
            }
        }
        source
    }

    /// Adds the lines that are the user's, and tells whether there were any.
    fn add_lines(&mut self, place: &Place) -> bool {
        let functions =
            place.lines.iter().map(|it| &it.function).chain(place.symbol.iter().map(|(it, _)| it));
        self.names.extend(functions.flat_map(|it| [Some(it.clone()), demangle(it.as_bytes())]).flatten());
        self.names.extend(place.lines.iter().map(|line| line.file.clone()));
        // HIP's compiler puts the launch itself into a stub, on the line of the kernel's definition.
        let is_users = |it: &&Line| {
            it.number != 0 && !it.is_in_system_header() && !it.function.contains("__device_stub__")
        };
        let lines = Vec::from_iter(place.lines.iter().filter(is_users));
        for Line { file, number, .. } in &lines {
            self.line.get_or_insert_with(|| (file.clone(), *number));
            let name = file.rsplit('/').next().unwrap_or(file);
            self.steps.push(format!("{}:{number}", Name::from(name)));
        }
        self.steps.dedup();
        self.steps.truncate(CALLERS);
        !lines.is_empty()
    }

    /// Such as " at app.hip:12, from app.hip:40", or nothing.
    pub(crate) fn after(&self, words: &str) -> String {
        if self.steps.is_empty() { String::new() } else { format!("{words} {}", self.steps.join(", from ")) }
    }
}

fn in_function(symbol: &str, offset: u64) -> String {
    format!("{}+{offset:#x}", readable(symbol.as_bytes(), NAME_COLUMNS))
}

/// Remembers the host's addresses, since each look-up reads a file.
#[derive(Default)]
pub(crate) struct HostSources(FxHashMap<usize, Option<(String, Place)>>);

impl HostSources {
    /// The first lines of the user's on a stack, or else its first functions.
    pub(crate) fn of_stack(&mut self, inspector: &dyn Inspector, stack: &[usize]) -> Source {
        let (mut source, mut functions) = (Source::default(), Vec::new());
        for &address in stack {
            let frame = self.0.entry(address).or_insert_with(|| {
                let frame = inspector.frame(address)?;
                let in_module = format!("{}+{:#x}", Name::from(frame.module.as_str()), frame.offset);
                let symbol = frame.place.symbol.as_ref().map(|(symbol, offset)| in_function(symbol, *offset));
                Some((symbol.unwrap_or(in_module), frame.place))
            });
            if let Some((function, place)) = frame
                && !source.add_lines(place)
                && !function.contains("__device_stub__")
                && !function.starts_with("_start+")
            {
                functions.push(function.clone());
            }
        }
        if source.steps.is_empty() {
            source.steps.extend(functions.into_iter().take(CALLERS));
        }
        source
    }
}
