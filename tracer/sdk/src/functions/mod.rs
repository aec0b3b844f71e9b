//! The functions of HSA, HIP and ROCTx as the SDK numbers them, and where it puts their arguments.
//!
//! `describe` writes the text files, and says how they read.

mod payload;
mod text;

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

pub(crate) use self::payload::Payload;
use crate::abi::CallbackKind;

const DESCRIPTIONS: [&str; 4] = [
    include_str!("hsa.txt"),
    include_str!("hip.txt"),
    include_str!("compiler.txt"),
    include_str!("roctx.txt"),
];

/// The functions of one kind.
pub(crate) struct Api {
    /// Of a callback's payload.
    size: usize,
    /// Where that has the result.
    result: usize,
    /// By id.
    pub(crate) functions: Vec<Function>,
}

pub(crate) struct Function {
    pub(crate) name: &'static CStr,
    pub(crate) parameters: Vec<Parameter>,
}

pub(crate) struct Parameter {
    pub(crate) name: &'static CStr,
    /// As C++'s `typeid` gives it.
    pub(crate) type_name: &'static CStr,
    value: Shape,
    /// What it points to, if that can be shown.
    target: Option<Shape>,
    /// Among the payload's arguments.
    pub(crate) offset: usize,
    /// Among the call's registers and stack.
    place: usize,
}

#[derive(Clone, Copy)]
struct Shape {
    form: Form,
    size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Unsigned,
    Signed,
    Float,
    /// A pointer or a handle.
    Address,
    Text,
    CopyKind,
    Dim3,
    Extent,
    /// Any other structure.
    Bytes,
}

/// `None` if the kind is not that of an API's calls.
pub(crate) fn of(kind: CallbackKind) -> Option<&'static Api> {
    static APIS: [OnceLock<Option<Api>>; CallbackKind::ALL.len()] = [const { OnceLock::new() }; _];
    APIS[kind as usize].get_or_init(|| Api::parse(kind)).as_ref()
}

impl Api {
    fn parse(kind: CallbackKind) -> Option<Self> {
        let heading = format!("[{}] ", kind.name().to_str().ok()?);
        let (_, section) = DESCRIPTIONS.iter().find_map(|description| description.split_once(&heading))?;
        let mut lines = section.lines().take_while(|line| !line.starts_with('['));
        let (size, result) = lines.next()?.split_once(' ')?;
        let functions = lines.map(Function::parse).collect::<Option<_>>()?;
        Some(Self { size: size.parse().ok()?, result: result.parse().ok()?, functions })
    }

    /// Each function with its id.
    pub(crate) fn numbered(&self) -> impl Iterator<Item = (i32, &Function)> {
        (0..).zip(&self.functions)
    }
}

impl Function {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self {
            name: keep(words.next()?)?,
            parameters: words.map(Parameter::parse).collect::<Option<_>>()?,
        })
    }
}

impl Parameter {
    fn parse(word: &str) -> Option<Self> {
        let [name, type_name, form, offset, place] = Vec::from_iter(word.split(',')).try_into().ok()?;
        let (value, target) = match form.strip_prefix('*') {
            Some(target) => (Shape::parse("p8")?, Some(Shape::parse(target)?)),
            None => (Shape::parse(form)?, None),
        };
        let (offset, place) = (offset.parse().ok()?, place.parse().ok()?);
        Some(Self { name: keep(name)?, type_name: keep(type_name)?, value, target, offset, place })
    }

    /// How many stars its type has.
    pub(crate) fn indirections(&self) -> i32 {
        let qualifiers = self.type_name.to_bytes().iter().take_while(|letter| b"PKV".contains(letter));
        qualifiers.filter(|&&letter| letter == b'P').count() as i32
    }
}

impl Shape {
    fn parse(text: &str) -> Option<Self> {
        let (letter, size) = text.split_at_checked(1)?;
        let form = match letter {
            "u" => Form::Unsigned,
            "i" => Form::Signed,
            "f" => Form::Float,
            "p" => Form::Address,
            "s" => Form::Text,
            "k" => Form::CopyKind,
            "d" => Form::Dim3,
            "e" => Form::Extent,
            "x" => Form::Bytes,
            _ => return None,
        };
        Some(Self { form, size: size.parse().ok()? })
    }
}

fn keep(text: &str) -> Option<&'static CStr> {
    Some(Box::leak(CString::new(text).ok()?.into_boxed_c_str()))
}
