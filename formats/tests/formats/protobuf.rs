//! Reads Perfetto's packets by field number, apart from the declarations that wrote them.

use std::fmt::Write;

/// The name of each field by its path of numbers. A trailing `{` marks a message.
const FIELDS: &str = "1 packet{, 1.8 timestamp, 1.10 sequence, 1.13 flags, \
    1.11 event{, 1.11.3 category, 1.11.9 type, 1.11.10 name, 1.11.11 track, 1.11.30 counter, \
    1.11.47 flow, 1.11.48 terminating_flow, \
    1.11.4 arg{, 1.11.4.1 key, 1.11.4.2 bool, 1.11.4.3 uint, 1.11.4.5 double, 1.11.4.17 string, \
    1.12 interned{, 1.12.1 category{, 1.12.1.1 iid, 1.12.1.2 text, 1.12.2 name{, 1.12.2.1 iid, 1.12.2.2 text, \
    1.12.3 key{, 1.12.3.1 iid, 1.12.3.2 text, 1.12.29 string{, 1.12.29.1 iid, 1.12.29.2 text, \
    1.60 track{, 1.60.1 uuid, 1.60.2 name, 1.60.5 parent, 1.60.8 counter{, 1.60.8.3 unit, \
    1.60.3 process{, 1.60.3.1 pid, 1.60.3.6 name, 1.60.3.8 label, \
    1.60.4 thread{, 1.60.4.1 pid, 1.60.4.2 tid, 1.60.4.5 name";

/// One line for each packet.
pub fn to_text(trace: &[u8]) -> String {
    let fields: Vec<_> = FIELDS.split(", ").map(|field| field.split_once(' ').unwrap()).collect();
    let mut text = String::new();
    message(&mut text, &fields, "", trace);
    text
}

fn message(text: &mut String, fields: &[(&str, &str)], parent: &str, mut bytes: &[u8]) {
    while !bytes.is_empty() {
        let tag = varint(&mut bytes);
        let path = format!("{parent}{}", tag >> 3);
        let (_, name) = fields.iter().find(|field| field.0 == path).expect("a known field");
        *text += name;
        match tag & 7 {
            0 => write!(text, "={}", varint(&mut bytes)).unwrap(),
            1 => match u64::from_le_bytes(bytes.split_off(..8).unwrap().try_into().unwrap()) {
                bits if *name == "double" => write!(text, "={}", f64::from_bits(bits)).unwrap(),
                number => write!(text, "={number}").unwrap(),
            },
            2 => {
                let length = varint(&mut bytes) as usize;
                let body = bytes.split_off(..length).unwrap();
                if name.ends_with('{') {
                    message(text, fields, &format!("{path}."), body);
                    text.push('}');
                } else {
                    write!(text, "={:?}", str::from_utf8(body).unwrap()).unwrap();
                }
            }
            other => panic!("wire type {other}"),
        }
        text.extend(if parent.is_empty() { Some('\n') } else { (!bytes.is_empty()).then_some(' ') });
    }
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    bytes.split_off(..length).unwrap().iter().rfold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
}
