//! Code objects in the deprecated form, which a program can ask about without loading them.

use std::sync::Arc;

use hsalab_isa::CodeObject;

use super::{LoadError, Loader, Source};
use crate::Result;
use crate::misuse::Caller;
use crate::object::ObjectKind;

#[derive(Debug)]
pub(super) struct Deserialized {
    source: Arc<Source>,
    /// Made at the first question, because ROCr accepts any bytes until then.
    outline: Option<Outline>,
}

/// What a code object's file tells.
#[derive(Clone, Debug)]
pub struct Outline {
    pub source: Arc<Source>,
    /// How many of the source's bytes belong to the file.
    pub size: usize,
    /// Handles of its symbols, in the file's order.
    pub symbols: Arc<[u64]>,
}

impl Loader {
    /// Keeps a code object. As in ROCr, its handle is the address of the runtime's copy.
    pub fn deserialize(&mut self, caller: &Caller, source: Source) -> u64 {
        let handle = source.address() as u64;
        self.deserialized.insert(handle, Deserialized { source: Arc::new(source), outline: None });
        caller.created(ObjectKind::CodeObject.object(handle));
        handle
    }

    pub fn deserialized(&self, caller: &Caller, handle: u64) -> Result<&Arc<Source>> {
        self.deserialized
            .get(&handle)
            .map(|object| &object.source)
            .ok_or_else(|| caller.refuse(ObjectKind::CodeObject.object(handle)))
    }

    pub fn outline(&mut self, caller: &Caller, handle: u64) -> std::result::Result<Outline, LoadError> {
        let Deserialized { source, outline } = self
            .deserialized
            .get_mut(&handle)
            .ok_or_else(|| caller.refuse(ObjectKind::CodeObject.object(handle)))?;
        if let Some(outline) = outline {
            return Ok(outline.clone());
        }
        let object = CodeObject::parse(&source.bytes).map_err(LoadError::CodeObject)?;
        let symbols = object.data_symbols().map_err(LoadError::CodeObject)?;
        let symbols = symbols.into_iter().map(|symbol| self.code_symbols.insert(caller, symbol)).collect();
        Ok(outline.insert(Outline { source: Arc::clone(source), size: object.file_size(), symbols }).clone())
    }

    pub fn destroy_deserialized(&mut self, caller: &Caller, handle: u64) -> Result<()> {
        let object = ObjectKind::CodeObject.object(handle);
        let outline =
            self.deserialized.remove(&handle).ok_or_else(|| caller.refuse_to_destroy(object))?.outline;
        caller.destroyed(object);
        let mut symbols = outline.iter().flat_map(|outline| outline.symbols.iter());
        symbols.try_for_each(|&symbol| self.code_symbols.remove(caller, symbol).map(drop))
    }
}
