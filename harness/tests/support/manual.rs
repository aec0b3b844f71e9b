//! The README and the manual, and a way to run their examples. CONTRIBUTING.md says what each fence means.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use wildmatch::WildMatch;

use crate::sandbox::{HSALAB, Ran, Sandbox};

const PREPARE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/prepare-examples");
/// A whole catalogue takes too long to play for each example, and other tests play it.
const BRIEFLY: [(&str, &str); 2] = [("HSALAB_SEEDS", "1"), ("HSALAB_SCENARIO", "dispatch")];
/// A busy machine must not pass for a hang.
const PATIENCE: &str = "5m";
/// What the name of a page of the last release starts with.
const RELEASED: &str = "released ";

/// A file of the checkout.
pub(crate) fn in_checkout(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(path)
}

pub(crate) struct Page {
    /// Its path in the checkout.
    pub(crate) name: String,
    pub(crate) text: String,
}

pub(crate) struct Block {
    /// The first word after the fence. An indented block has none.
    pub(crate) language: String,
    /// The other words.
    pub(crate) label: String,
    pub(crate) code: String,
}

impl Page {
    pub(crate) fn read(name: &str) -> Self {
        let text = fs::read_to_string(in_checkout(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { name: name.into(), text }
    }

    pub(crate) fn all() -> Vec<Self> {
        let mut names = vec!["README.md".to_owned()];
        let mut folders = vec![PathBuf::from("docs")];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(in_checkout(&folder)).unwrap() {
                let path = folder.join(entry.unwrap().file_name());
                match path.extension() {
                    None => folders.push(path),
                    Some(extension) => names.extend((extension == "md").then(|| path.display().to_string())),
                }
            }
        }
        names.iter().map(|name| Self::read(name)).collect()
    }

    /// The pages of the last release, with their examples alone.
    pub(crate) fn released() -> Vec<Self> {
        let Self { text, .. } = Self::read("harness/tests/released/manual.md");
        let page = |(name, text): (&str, &str)| Self { name: format!("{RELEASED}{name}"), text: text.into() };
        text.split("\n\n# ").skip(1).map(|section| page(section.split_once('\n').unwrap())).collect()
    }

    fn is_released(&self) -> bool {
        self.name.starts_with(RELEASED)
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        let (mut events, mut blocks) = (Parser::new(&self.text), Vec::new());
        while let Some(event) = events.next() {
            let fence = match &event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => fence,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => "",
                _ => continue,
            };
            let (language, label) = fence.split_once(' ').unwrap_or((fence, ""));
            let lines = events.by_ref().map_while(|event| match event {
                Event::Text(text) => Some(text.into_string()),
                _ => None,
            });
            blocks.push(Block { language: language.into(), label: label.into(), code: lines.collect() });
        }
        blocks
    }
}

/// Runs the blocks that are labelled with `suite`: each page's in order, in a folder of its own.
///
/// The words of `launcher` go before the shell's. `arguments` are for `prepare`, after the suite's name.
pub(crate) fn run_examples(pages: &[Page], suite: &str, launcher: &[&str], arguments: &[&Path]) {
    let prepared = Sandbox::new();
    let mut prepare = prepared.command(PREPARE);
    Ran::of(prepare.arg(suite).args(arguments).env("PATH", search_path(&prepared))).success();
    for block in Page::all().iter().chain(pages).flat_map(Page::blocks) {
        if block.language == "toml" && !block.label.is_empty() {
            fs::write(prepared.path(&block.label), block.code).unwrap();
        }
    }

    let is_ours =
        |block: &Block| block.label == suite && ["sh", "console", "yaml"].contains(&&*block.language);
    let examples = pages.iter().map(|page| (page, Vec::from_iter(page.blocks().into_iter().filter(is_ours))));
    let examples = Vec::from_iter(examples.filter(|(_, blocks)| !blocks.is_empty()));
    assert!(!examples.is_empty(), "no block is labelled {suite:?}");
    thread::scope(|scope| {
        for (page, blocks) in &examples {
            let work = || {
                let reader = Reader::among(&prepared, launcher);
                blocks.iter().for_each(|block| reader.try_out(block, page));
            };
            thread::Builder::new().name(page.name.clone()).spawn_scoped(scope, work).unwrap();
        }
    });
}

fn search_path(sandbox: &Sandbox) -> OsString {
    let ours = [sandbox.path("bin"), Path::new(HSALAB).with_file_name("")];
    env::join_paths(ours.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

/// Someone who types in a page's examples. The sandbox is both their working folder and their home.
struct Reader<'a> {
    sandbox: Sandbox,
    prepared: &'a Sandbox,
    launcher: &'a [&'a str],
}

impl<'a> Reader<'a> {
    fn among(prepared: &'a Sandbox, launcher: &'a [&'a str]) -> Self {
        let sandbox = Sandbox::new();
        Ran::of(sandbox.command("cp").arg("-a").arg(prepared.path(".")).arg(".")).success();
        Self { sandbox, prepared, launcher }
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.sandbox.command(self.launcher[0]);
        command.args(&self.launcher[1..]).arg("env");
        command.arg(format!("HOME={}", self.sandbox.path("").display()));
        command.args(["bash", "-euo", "pipefail", "-c", &format!(". ./profile\n{script}")]);
        command.env("PATH", search_path(self.prepared)).env("HSALAB_TIMEOUT", PATIENCE);
        // Or each home would get its own copy of the libraries.
        let libraries = hsalab::Libraries::unpack().unwrap().tracer();
        command.env("XDG_CACHE_HOME", libraries.ancestors().nth(3).unwrap());
        command
    }

    fn try_out(&self, block: &Block, page: &Page) {
        match &*block.language {
            "console" => self.compare(&block.code, page),
            "yaml" => self.run(&build_steps(block)),
            _ => self.run(&block.code),
        }
    }

    fn run(&self, script: &str) {
        Ran::of(self.shell(script).envs(BRIEFLY)).success();
    }

    fn compare(&self, transcript: &str, page: &Page) {
        let (line, shown) = transcript.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let ran = Ran::of(&mut self.shell(line));
        let output = ran.stdout.replace(&format!(" --timeout {PATIENCE}"), "");
        // A command may print more lines than it did in the last release, but none may be missing.
        let line_end = if page.is_released() { "\n*" } else { "\n" };
        let lines = shown.trim().lines().filter(|line| !(line.is_empty() && page.is_released()));
        let pattern = WildMatch::new(&Vec::from_iter(lines).join(line_end).replace("...", "*"));
        assert!(pattern.matches(output.trim()), "the page shows\n{shown}\nbut {ran}");
    }
}

/// A workflow's steps that build and test, in a project like the example. `downstream/run` takes the one that installs.
fn build_steps(Block { code: workflow, label, .. }: &Block) -> String {
    let example = if label == "hip" { "hip-library" } else { "sdk-tool" };
    let steps = workflow.lines().filter_map(|line| Some(line.split_once("run: ")?.1));
    let steps = Vec::from_iter(steps.filter(|step| step.starts_with("cmake") || step.starts_with("ctest")));
    assert!(!steps.is_empty(), "{workflow}");
    format!("cp -rL examples/{example} project\ncd project\nSHARD=1\n{}", steps.join(" && "))
}
