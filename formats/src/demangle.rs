//! Kernel names as their authors wrote them.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::trace::Catalogue;
use crate::{KernelId, Name};

/// Substitutions let a short symbol stand for gigabytes. One that passes this stays mangled.
const MAX_DEMANGLED: usize = 64 << 10;

impl Catalogue {
    /// The kernel's demangled name: the one recorded, or else its symbol demangled if it can be.
    pub fn demangled_name(&self, id: KernelId) -> Name {
        match self.kernel(id) {
            Some(kernel) if !kernel.demangled.is_empty() => kernel.demangled.clone(),
            _ => {
                let symbol = self.kernel_name(id);
                demangle(symbol.as_bytes()).map_or(symbol, Name::from)
            }
        }
    }
}

/// A C++ symbol as its author wrote it, unless it is not mangled or would pass 64 KiB.
pub fn demangle(symbol: &[u8]) -> Option<String> {
    // Without this test a kernel called `f` would be read as the type `float`.
    if !symbol.starts_with(b"_Z") {
        return None;
    }
    let mut text = Bounded(String::new());
    Symbol::new(symbol).ok()?.structured_demangle(&mut text, &DemangleOptions::default()).ok()?;
    Some(text.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}
