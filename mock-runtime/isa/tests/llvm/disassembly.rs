//! What LLVM makes of words and of code objects.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

#[derive(Debug)]
pub struct Listed {
    /// Without the suffix for its encoding.
    pub name: String,
    pub words: Vec<u32>,
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn listing(processor: &str, object: &Path) -> String {
    output(Command::new("llvm-objdump-22").args(["-dz", &format!("--mcpu={processor}")]).arg(object))
}

/// Reads a line such as `s_endpgm // 000000001608: BF810000`. What LLVM cannot decode it lists as data,
/// and after an operand that is not allowed it puts a `/*` comment.
fn parse(line: &str) -> Option<Listed> {
    let (text, comment) = line.split_once("//").filter(|_| !line.contains("/*"))?;
    let name = text.split_whitespace().next().filter(|name| !name.starts_with('.'))?;
    let name =
        ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let words = comment.split_whitespace().skip(1).map_while(|word| u32::from_str_radix(word, 16).ok());
    Some(Listed { name: name.into(), words: words.collect() })
}

pub fn of_object(processor: &str, object: &Path) -> Vec<Listed> {
    listing(processor, object).lines().filter_map(parse).collect()
}

/// The instruction, if any, that starts each pair of words.
pub fn of_words(processor: &str, candidates: &[[u32; 2]]) -> Vec<Option<Listed>> {
    let mut text = String::new();
    for (index, [first, second]) in candidates.iter().enumerate() {
        writeln!(text, "at{index}: .long {first}, {second}").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let [source, object] = ["words.s", "words.o"].map(|name| folder.path().join(name));
    fs::write(&source, text).unwrap();
    let options = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &format!("-mcpu={processor}"), "-o"];
    output(Command::new("llvm-mc-22").args(options).args([&object, &source]));
    let listing = listing(processor, &object);
    let listed: Vec<_> = listing.split(">:\n").skip(1).map(|lines| parse(lines.lines().next()?)).collect();
    assert_eq!(listed.len(), candidates.len());
    listed
}
