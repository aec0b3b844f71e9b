//! ROCTx's calls, and the ranges that they make. Neither needs a runtime.

use std::ffi::{CStr, CString};
use std::sync::Mutex;

use hsalab_tracer::__export::layer::{as_tool, lock, new_id, this_thread};
use rustc_hash::FxHashMap;

use crate::context::{self, Context, Event};
use crate::functions::{self, Payload};
use crate::kind::Kind;
use crate::per_process::PerProcess;
use crate::span::{OpenCall, Recording};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RangeKey {
    /// On the thread with this id.
    Pushed(u32),
    /// With this id.
    Started(u64),
}

/// The open ranges, the latest last. One that no context took is `None`, so that a pop ends the right one.
static RANGES: PerProcess<Mutex<FxHashMap<RangeKey, Vec<Option<Reported>>>>> = PerProcess::new();

/// A call or a range that some contexts have entered.
struct Reported {
    payload: Payload,
    calls: Vec<OpenCall>,
    /// A range's text, which the program need not keep.
    _text: Option<CString>,
}

impl Reported {
    fn enter(kinds: &[Kind], function: &CStr, arguments: [u64; 2], text: Option<CString>) -> Option<Self> {
        let (kind, api, operation) = kinds.iter().find_map(|&kind| {
            let api = functions::of(kind.callback)?;
            Some((kind, api, api.numbered().find(|(_, known)| known.name == function)?.0))
        })?;
        let wanting =
            Vec::<&Context>::from_iter(context::started().filter(|context| context.wants(kind, operation)));
        wanting.first()?;
        let (event, mut payload) =
            (Event::here(kind, operation, new_id().get()), Payload::of_words(api, arguments));
        let enter = |context| OpenCall::enter(context, event, &mut payload, Recording::Here);
        let calls = as_tool(|| wanting.into_iter().map(enter).collect());
        Some(Self { payload, calls, _text: text })
    }

    /// # Safety
    /// `text` must be 0 or the address of a C string.
    unsafe fn enter_range(function: &CStr, text: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        let text = (text != 0).then(|| unsafe { CStr::from_ptr(text as *const _) }.to_owned());
        Self::enter(
            &[Kind::MARKER_RANGE],
            function,
            [text.as_ref().map_or(0, |text| text.as_ptr() as u64), 0],
            text,
        )
    }

    fn exit(mut self, result: u64) {
        self.payload.set_result(result);
        as_tool(|| self.calls.into_iter().rev().for_each(|call| call.exit(&mut self.payload)));
    }
}

pub(crate) fn is_wanted() -> bool {
    context::all().any(|context| Kind::ROCTX.iter().any(|&kind| context.has(kind)))
}

/// Reports a call that `make` makes, and gives its result.
///
/// # Safety
/// The arguments must be as the function requires.
pub(crate) unsafe fn report(function: &CStr, arguments: [u64; 2], make: &mut dyn FnMut() -> u64) -> u64 {
    let call =
        Reported::enter(&[Kind::MARKER, Kind::MARKER_CONTROL, Kind::MARKER_NAME], function, arguments, None);
    let has_ranges = context::all().any(|context| context.has(Kind::MARKER_RANGE));
    // SAFETY: the caller's promise.
    let result = if has_ranges { unsafe { follow_ranges(function, arguments, make) } } else { make() };
    call.into_iter().for_each(|call| call.exit(result));
    result
}

/// # Safety
/// As for [`report`].
unsafe fn follow_ranges(function: &CStr, arguments: [u64; 2], make: &mut dyn FnMut() -> u64) -> u64 {
    // SAFETY: the first argument of both functions is the text.
    let begin = |name| unsafe { Reported::enter_range(name, arguments[0]) };
    let pushed = RangeKey::Pushed(this_thread().0);
    let (range, result);
    match function.to_bytes() {
        b"roctxRangePushA" => {
            open(pushed, begin(c"roctxThreadRangeA"));
            return make();
        }
        b"roctxRangeStartA" => {
            (range, result) = (begin(c"roctxProcessRangeA"), make());
            range.into_iter().for_each(|range| open(RangeKey::Started(result), Some(range)));
            return result;
        }
        b"roctxRangePop" => (result, range) = (make(), close(pushed)),
        b"roctxRangeStop" => (result, range) = (make(), close(RangeKey::Started(arguments[0]))),
        _ => (range, result) = (Reported::enter(&[Kind::MARKER_RANGE], function, arguments, None), make()),
    }
    range.into_iter().for_each(|range| range.exit(result));
    result
}

fn open(key: RangeKey, range: Option<Reported>) {
    lock(&RANGES).entry(key).or_default().push(range);
}

fn close(key: RangeKey) -> Option<Reported> {
    let mut ranges = lock(&RANGES);
    let stack = ranges.get_mut(&key)?;
    let range = stack.pop();
    if stack.is_empty() {
        ranges.remove(&key);
    }
    range?
}
