//! The same interface where there is no machine code: no frame is ever found, and no call intercepted.

#![allow(dead_code, reason = "nothing here is ever made")]

use std::convert::Infallible;
use std::ffi::c_void;
use std::ops::Range;

pub(crate) const TRAMPOLINES: usize = 0;

pub(crate) trait Handler {
    fn handle(index: usize, call: &mut Intercepted);
}

pub(crate) fn trampoline<H: Handler>(_index: usize) -> *mut c_void {
    unreachable!("no table is looked for on this architecture")
}

pub(crate) struct Arguments;

impl Arguments {
    pub(crate) fn blank() -> Self {
        Self
    }

    pub(crate) fn as_ptr(&self) -> *const u8 {
        std::ptr::null()
    }
}

pub(crate) enum Intercepted {}

impl Intercepted {
    pub(crate) unsafe fn copy_arguments(&self, _size: Option<usize>, _arguments: &mut Arguments) {
        match *self {}
    }

    pub(crate) unsafe fn forward(&mut self, _function: *mut c_void, _arguments: &Arguments) -> u32 {
        match *self {}
    }
}

pub(crate) trait Observer {
    fn returned(result: Option<u32>);
}

pub(crate) struct StackFrame {
    pub(crate) function: usize,
    pub(crate) extent: Range<usize>,
    never: Infallible,
}

impl StackFrame {
    pub(crate) fn find(_is_it: &dyn Fn(&Self) -> bool) -> Option<Self> {
        None
    }

    pub(crate) unsafe fn catch_return<O: Observer>(self) -> bool {
        match self.never {}
    }
}
