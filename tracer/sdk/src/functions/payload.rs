//! A call's arguments and result, laid out for a client.

use std::ops::ControlFlow;

use hsalab_tracer::CallInfo;

use super::{Api, Form, Function, Parameter};

/// Those of HSA's, which is the largest.
const WORDS: usize = 26;

/// Its size, a union of every function's arguments, and the result.
pub(crate) struct Payload {
    api: &'static Api,
    words: [u64; WORDS],
}

impl Payload {
    /// Where the arguments start.
    pub(crate) const ARGUMENTS: usize = size_of::<u64>();

    fn empty(api: &'static Api) -> Self {
        let mut words = [0; WORDS];
        words[0] = api.size as u64;
        Self { api, words }
    }

    /// For a function with at most two arguments, of one word each.
    pub(crate) fn of_words(api: &'static Api, arguments: [u64; 2]) -> Self {
        let mut payload = Self::empty(api);
        payload.words[1..3].copy_from_slice(&arguments);
        payload
    }

    /// What the tracer does not know of a HIP call is left zero.
    pub(crate) fn of_call(api: &'static Api, function: &Function, call: &CallInfo<'_>) -> Self {
        let mut payload = Self::empty(api);
        let parameters = function.parameters.iter().filter(|parameter| parameter.value.form != Form::Float);
        if let Some(passed) = call.hip.and_then(|call| call.registers_and_stack()) {
            for parameter in parameters {
                let bytes = passed.get(parameter.place..parameter.place + parameter.value.size);
                bytes.into_iter().for_each(|bytes| payload.set(parameter, bytes));
            }
            return payload;
        }
        // HIP's hook has no structure that is passed by value.
        let mut parameters =
            parameters.filter(|parameter| call.hip.is_none() || parameter.value.form != Form::Bytes);
        let _ = call.visit_arguments(|argument| {
            let Some(parameter) = parameters.next() else { return ControlFlow::Break(()) };
            // SAFETY: the tracer's copy has this size, until the callback returns.
            let bytes = unsafe { std::slice::from_raw_parts(argument.address().cast(), argument.size()) };
            payload.set(parameter, bytes);
            ControlFlow::Continue(())
        });
        payload
    }

    fn set(&mut self, parameter: &Parameter, value: &[u8]) {
        // SAFETY: any bytes are words.
        let (_, bytes, _) = unsafe { self.words.align_to_mut::<u8>() };
        // A parameter may have been narrower in an earlier release.
        let size = value.len().min(parameter.value.size);
        bytes[Self::ARGUMENTS + parameter.offset..][..size].copy_from_slice(&value[..size]);
    }

    /// The argument that takes a whole word at this offset.
    pub(crate) fn word(&self, offset: usize) -> u64 {
        self.words[(Self::ARGUMENTS + offset) / size_of::<u64>()]
    }

    pub(crate) fn set_result(&mut self, bits: u64) {
        self.words[self.api.result / size_of::<u64>()] = bits;
    }

    pub(crate) fn words(&mut self) -> &mut [u64] {
        &mut self.words[..self.api.size / size_of::<u64>()]
    }
}
