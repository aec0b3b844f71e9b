//! Assembles without LLVM, from a committed list of the words that it gave for each line.
//!
//! `tests/fixtures/regenerate` makes the list anew. `INSTA_UPDATE=always` adds the lines that it lacks.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{env, fs};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/assembled.txt");

/// From a processor and an instruction to its words in hexadecimal.
static KNOWN: LazyLock<Mutex<BTreeMap<String, String>>> = LazyLock::new(|| {
    let list = fs::read_to_string(LIST).unwrap();
    let entries = list.lines().map(|line| line.split_once(" = ").unwrap());
    Mutex::new(entries.map(|(key, words)| (key.into(), words.into())).collect())
});

/// Every instruction in the list: its processor, its text and its words.
pub fn listed() -> Vec<(String, String, Vec<u32>)> {
    let keys: Vec<_> = KNOWN.lock().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect();
    let lines = keys.iter().map(|key| key.split_once(' ').unwrap());
    lines.map(|(processor, text)| (processor.into(), text.into(), words(processor, text))).collect()
}

/// Statements end at a semicolon or a line's end. `name:` is a label, and a branch may end in `@name`.
pub fn assemble(processor: &str, source: &str) -> Vec<u32> {
    let (mut code, mut labels, mut branches) = (Vec::new(), HashMap::new(), Vec::new());
    for statement in source.split([';', '\n']).map(str::trim).filter(|statement| !statement.is_empty()) {
        if let Some(label) = statement.strip_suffix(':') {
            labels.insert(label, code.len());
        } else if let Some((branch, label)) = statement.split_once('@') {
            branches.push((code.len(), label));
            code.extend(words(processor, &format!("{branch}0")));
        } else {
            code.extend(words(processor, statement));
        }
    }
    for (at, label) in branches {
        code[at] |= labels[label].wrapping_sub(at + 1) as u32 & 0xffff;
    }
    code
}

fn words(processor: &str, instruction: &str) -> Vec<u32> {
    let (mut known, key) =
        (KNOWN.lock().unwrap_or_else(PoisonError::into_inner), format!("{processor} {instruction}"));
    if !known.contains_key(&key) {
        let may_update = env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always");
        assert!(may_update, "`{key}` is new: run with INSTA_UPDATE=always where llvm-mc-22 is installed");
        known.insert(key.clone(), ask_llvm(processor, instruction));
        let lines: Vec<_> = known.iter().map(|(key, words)| format!("{key} = {words}\n")).collect();
        fs::write(LIST, lines.concat()).unwrap();
    }
    known[&key].split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()).collect()
}

fn ask_llvm(processor: &str, instruction: &str) -> String {
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={processor}")]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{instruction}").unwrap();
    let listing = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let (_, bytes) =
        listing.split_once("encoding: [").unwrap_or_else(|| panic!("LLVM rejects `{instruction}`"));
    let bytes: Vec<_> = bytes.split(',').map(|byte| &byte[2..4]).collect();
    bytes.chunks(4).map(|word| word.iter().rev().copied().collect()).collect::<Vec<String>>().join(" ")
}
