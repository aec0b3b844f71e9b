//! Code objects in the deprecated form, which a program can ask about without loading them.

use std::sync::Arc;

use hsalab_isa::CodeObject;

use super::{LoadError, Loader, Source};
use crate::platform::Result;
use crate::platform::handle::Kind;

#[derive(Debug)]
pub(super) struct Deserialized {
    source: Arc<Source>,
    /// Made at the first question, because ROCr accepts any bytes until then.
    outline: Option<Outline>,
}

/// What a code object's file tells.
#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) source: Arc<Source>,
    /// How many of the source's bytes belong to the file.
    pub(crate) size: usize,
    /// Handles of its symbols, in the file's order.
    pub(crate) symbols: Arc<[u64]>,
}

impl Loader {
    /// Keeps a code object. As in ROCr, its handle is the address of the runtime's copy.
    pub(crate) fn deserialize(&mut self, source: Source) -> u64 {
        let handle = source.address() as u64;
        self.deserialized.insert(handle, Deserialized { source: Arc::new(source), outline: None });
        Kind::CodeObject.object(handle).created();
        handle
    }

    pub(crate) fn deserialized(&self, handle: u64) -> Result<&Arc<Source>> {
        self.deserialized
            .get(&handle)
            .map(|object| &object.source)
            .ok_or_else(|| Kind::CodeObject.object(handle).refuse())
    }

    pub(crate) fn outline(&mut self, handle: u64) -> std::result::Result<Outline, LoadError> {
        let Deserialized { source, outline } =
            self.deserialized.get_mut(&handle).ok_or_else(|| Kind::CodeObject.object(handle).refuse())?;
        if let Some(outline) = outline {
            return Ok(outline.clone());
        }
        let object = CodeObject::parse(&source.bytes).map_err(LoadError::CodeObject)?;
        let symbols = object.data_symbols().map_err(LoadError::CodeObject)?;
        let symbols = symbols.into_iter().map(|symbol| self.code_symbols.insert(symbol)).collect();
        Ok(outline.insert(Outline { source: Arc::clone(source), size: object.file_size(), symbols }).clone())
    }

    pub(crate) fn destroy_deserialized(&mut self, handle: u64) -> Result<()> {
        let object = Kind::CodeObject.object(handle);
        let outline = self.deserialized.remove(&handle).ok_or_else(|| object.refuse_to_destroy())?.outline;
        object.destroyed();
        let mut symbols = outline.iter().flat_map(|outline| outline.symbols.iter());
        symbols.try_for_each(|&symbol| self.code_symbols.remove(symbol).map(drop))
    }
}
