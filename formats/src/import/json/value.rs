//! JSON values that are decoded only when asked for, so numbers keep every digit.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::decimal;
use crate::import::refusal;
use crate::{Error, Name};

/// The most members or elements of an object or array in a record.
const MAX_ITEMS: usize = 100_000;

/// The text of one value.
#[derive(Debug, Clone, Copy)]
pub(in crate::import) struct Value<'a>(&'a str);

impl<'a> Value<'a> {
    pub(super) fn new(json: &'a str) -> Self {
        Self(json)
    }

    pub(in crate::import) fn object(self) -> Result<Object<'a>, Error> {
        self.parse(|json| json.deserialize_map(Members)).map(Object)
    }

    pub(in crate::import) fn array(self) -> Result<Vec<Self>, Error> {
        self.parse(|json| json.deserialize_seq(Elements))
    }

    /// Its JSON, on one line. Within a string, line ends and tabs are always escaped.
    pub(in crate::import) fn json(self) -> String {
        self.0.split(['\n', '\r', '\t']).map(|piece| piece.trim_matches(' ')).collect()
    }

    /// Its bytes, if it is a string.
    pub(in crate::import) fn text(self) -> Option<Cow<'a, [u8]>> {
        serde_json::from_str(self.0).ok().map(|Text(bytes)| bytes)
    }

    /// Its bytes if it is a string, or else its JSON.
    pub(in crate::import) fn spelling(self) -> Cow<'a, [u8]> {
        self.text().unwrap_or(self.0.as_bytes().into())
    }

    /// The number times 10 to the `power`, rounded. It may be in quotes, and there in hexadecimal.
    pub(in crate::import) fn scaled(self, power: u32) -> Option<i128> {
        decimal::scaled(self.0.trim_matches('"'), power)
    }

    /// A count, size or id. Tools write `null` or a negative number for none.
    pub(in crate::import) fn number<T: TryFrom<i128>>(self, what: &str) -> Result<Option<T>, Error> {
        match self.scaled(0) {
            None if matches!(self.0, "null" | r#""""# | r#""(nil)""#) => Ok(None),
            None => Err(self.refuse(what, "is not a number that can be used")),
            Some(..0) => Ok(None),
            Some(number) => T::try_from(number).map(Some).map_err(|_| self.refuse(what, "is too large")),
        }
    }

    pub(in crate::import) fn refuse(self, what: &str, predicate: &str) -> Error {
        let shown = Name::from(&self.0[..self.0.floor_char_boundary(40)]);
        refusal(format!("`{what}` {predicate}: {shown}"))
    }

    fn parse<T>(
        self,
        read: impl FnOnce(&mut serde_json::Deserializer<serde_json::de::StrRead<'a>>) -> serde_json::Result<T>,
    ) -> Result<T, Error> {
        read(&mut serde_json::Deserializer::from_str(self.0)).map_err(|error| {
            // Its line and column count from the start of the value, and it may quote all of a string.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            refusal(format!(
                "the JSON is malformed: {}",
                Name::from(&cause[..cause.floor_char_boundary(100)])
            ))
        })
    }
}

/// The members of an object. One that is absent reads as empty.
#[derive(Debug, Default)]
pub(in crate::import) struct Object<'a>(Vec<(Cow<'a, [u8]>, Value<'a>)>);

impl<'a> Object<'a> {
    pub(in crate::import) fn members(&self) -> impl Iterator<Item = (&[u8], Value<'a>)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }

    pub(in crate::import) fn get(&self, key: &str) -> Option<Value<'a>> {
        self.0
            .iter()
            .find(|(name, value)| **name == *key.as_bytes() && value.0 != "null")
            .map(|member| member.1)
    }

    pub(in crate::import) fn require(&self, key: &str) -> Result<Value<'a>, Error> {
        self.get(key).ok_or_else(|| refusal(format!("a record has no `{key}`")))
    }

    pub(in crate::import) fn object(&self, key: &str) -> Result<Self, Error> {
        self.get(key).map_or_else(|| Ok(Self::default()), Value::object)
    }

    pub(in crate::import) fn array(&self, key: &str) -> Result<Vec<Value<'a>>, Error> {
        self.get(key).map_or_else(|| Ok(Vec::new()), Value::array)
    }

    pub(in crate::import) fn text(&self, key: &str) -> Cow<'a, [u8]> {
        self.get(key).map(Value::spelling).unwrap_or_default()
    }

    pub(in crate::import) fn name(&self, key: &str) -> Name {
        Name::from(&*self.text(key))
    }

    pub(in crate::import) fn optional<T: TryFrom<i128>>(&self, key: &str) -> Result<Option<T>, Error> {
        self.get(key).map_or(Ok(None), |value| value.number(key))
    }

    pub(in crate::import) fn number<T: TryFrom<i128> + Default>(&self, key: &str) -> Result<T, Error> {
        Ok(self.optional(key)?.unwrap_or_default())
    }
}

struct Text<'a>(Cow<'a, [u8]>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_bytes(Bytes)
    }
}

struct Bytes;

impl<'a> Visitor<'a> for Bytes {
    type Value = Text<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Text<'a>, E> {
        Ok(Text(bytes.into()))
    }

    /// Turns the lone surrogates U+DC80 to U+DCFF back into the invalid bytes that they stand for.
    fn visit_bytes<E>(self, mut rest: &[u8]) -> Result<Text<'a>, E> {
        let mut bytes = Vec::with_capacity(rest.len());
        loop {
            let byte;
            (byte, rest) = match rest {
                [0xed, high @ (0xb2 | 0xb3), low, rest @ ..] => (high << 6 | low & 0x3f, rest),
                [byte, rest @ ..] => (*byte, rest),
                [] => return Ok(Text(bytes.into())),
            };
            bytes.push(byte);
        }
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(Cow<'a, [u8]>, Value<'a>)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        gather(|| Ok(map.next_entry::<Text, &RawValue>()?.map(|(key, value)| (key.0, Value(value.get())))))
    }
}

struct Elements;

impl<'a> Visitor<'a> for Elements {
    type Value = Vec<Value<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        gather(|| Ok(array.next_element::<&RawValue>()?.map(|value| Value(value.get()))))
    }
}

fn gather<T, E: de::Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut items = Vec::with_capacity(16);
    while let Some(item) = next()? {
        if items.len() == MAX_ITEMS {
            return Err(E::custom(format!("a record has over the limit of {MAX_ITEMS} items")));
        }
        items.push(item);
    }
    Ok(items)
}
