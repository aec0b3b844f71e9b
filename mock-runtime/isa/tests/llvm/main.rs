//! `llvm-objdump-22` judges the decoder, and gives `docs/reference/instruction-coverage.md` its figures.

mod disassembly;
mod encodings;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use hsalab_isa::{CodeObject, Program, Target};

use self::disassembly::Listed;
use self::encodings::ENCODINGS;

const PROCESSORS: [&str; 3] = ["gfx90a", "gfx942", "gfx950"];
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const MARK: &str =
    "<!-- The rest is generated: INSTA_UPDATE=always cargo test -p hsalab-isa --features llvm -->\n";

/// One opcode on one processor.
struct Opcode {
    processor: &'static str,
    encoding: &'static str,
    number: u32,
    forms: Vec<Form>,
}

#[derive(Debug)]
struct Form {
    words: [u32; 2],
    ours: Option<(&'static str, u32)>,
    llvms: Option<Listed>,
}

impl Opcode {
    fn llvms_name(&self) -> Option<&str> {
        self.forms.iter().find_map(|form| Some(&*form.llvms.as_ref()?.name))
    }

    fn our_name(&self) -> Option<&str> {
        self.forms.iter().find_map(|form| Some(form.ours?.0))
    }
}

static OPCODES: LazyLock<Vec<Opcode>> = LazyLock::new(|| PROCESSORS.into_iter().flat_map(opcodes).collect());

fn opcodes(processor: &'static str) -> Vec<Opcode> {
    let program =
        Program::new(Target::from_name(&format!("amdgcn-amd-amdhsa--{processor}")).unwrap()).unwrap();
    let all = ENCODINGS
        .iter()
        .flat_map(|of| of.opcodes.clone().map(|opcode| (of.name, opcode, (of.forms)(opcode))));
    let candidates: Vec<_> = all.clone().flat_map(|(_, _, forms)| forms).collect();
    let mut listed = disassembly::of_words(processor, &candidates).into_iter();
    let mut form =
        |words: [u32; 2]| Form { words, ours: program.identify(&words), llvms: listed.next().unwrap() };
    all.map(|(encoding, number, forms)| Opcode {
        processor,
        encoding,
        number,
        forms: forms.into_iter().map(&mut form).collect(),
    })
    .collect()
}

fn name_and_size(listed: &Listed) -> (&str, u32) {
    (&listed.name, 4 * listed.words.len() as u32)
}

#[test]
fn an_implemented_opcode_has_llvms_name_and_size_in_every_form() {
    let mut wrong = String::new();
    for Opcode { processor, forms, .. } in OPCODES.iter().filter(|opcode| opcode.our_name().is_some()) {
        // LLVM ignores the operand's code where there is no operand, so only the plain form is compared.
        let has_operands = !matches!(forms[0].ours, Some(("v_nop" | "v_clrexcp", _)));
        for Form { words, ours, llvms } in if has_operands { &forms[..] } else { &forms[..1] } {
            if llvms.as_ref().is_some_and(|listed| *ours != Some(name_and_size(listed))) {
                writeln!(wrong, "{processor} {words:08x?}: {ours:?}, but LLVM has {llvms:x?}").unwrap();
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn no_opcode_is_accepted_that_llvm_rejects() {
    let rejected = OPCODES.iter().filter(|opcode| opcode.llvms_name().is_none());
    let mut invented: Vec<_> =
        rejected.filter_map(|opcode| Some((opcode.processor, opcode.our_name()?))).collect();
    // LLVM 19 still has these for gfx942.
    invented.retain(|(_, name)| !name.starts_with("buffer_wbinvl1"));
    assert_eq!(invented, []);
}

#[test]
fn every_instruction_of_the_committed_code_objects_is_known() {
    for folder in ["mock-runtime/isa/tests/fixtures", "harness/driver/kernels"] {
        let mut count = 0;
        let paths = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "co")) {
            let target = CodeObject::parse(&fs::read(&path).unwrap()).unwrap().target();
            let Some(program) = Program::new(target) else { continue };
            for listed in disassembly::of_object(target.processor(), &path) {
                // Zeros fill the gaps between functions, and decode as an instruction too.
                assert_eq!(
                    program.identify(&listed.words),
                    Some(name_and_size(&listed)),
                    "{}",
                    path.display()
                );
                count += 1;
            }
        }
        assert!(count > 0, "{folder} has no code");
    }
}

/// A row of the table of shares, for the opcodes that `counts` picks.
fn shares(title: &str, counts: impl Fn(&Opcode) -> bool) -> String {
    let cells = PROCESSORS.map(|processor| {
        let all = OPCODES.iter().filter(|opcode| {
            opcode.processor == processor && opcode.llvms_name().is_some() && counts(opcode)
        });
        let (ours, all) = (all.clone().filter_map(Opcode::our_name).count(), all.count());
        format!("{ours} of {all} ({}%)", 100 * ours / all)
    });
    format!("| {title} | {} |\n", cells.join(" | "))
}

fn coverage() -> String {
    let mut table = format!("\n| Encoding | {} |\n|---|---|---|---|\n", PROCESSORS.join(" | "));
    let mut lists = String::from("\n## Missing opcodes\n\n");
    for name in ENCODINGS.iter().map(|encoding| encoding.name) {
        table += &shares(name, |opcode| opcode.encoding == name);
        let missing = OPCODES.iter().filter(|opcode| opcode.encoding == name && opcode.our_name().is_none());
        let missing: BTreeSet<_> = missing.filter_map(Opcode::llvms_name).collect();
        if !missing.is_empty() {
            writeln!(lists, "- **{name}:** `{}`", Vec::from_iter(missing).join("`, `")).unwrap();
        }
    }
    table + &shares("All", |_| true) + &lists
}

#[track_caller]
fn assert_up_to_date(file: &str, current: &str) {
    let path = Path::new(ROOT).join(file);
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(&path, current).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == current, "{file} is out of date. {MARK}");
}

#[test]
fn the_page_gives_the_share_of_each_encoding_that_is_implemented() {
    const PAGE: &str = "docs/reference/instruction-coverage.md";
    let page = fs::read_to_string(Path::new(ROOT).join(PAGE)).unwrap();
    assert_up_to_date(PAGE, &format!("{}{MARK}{}", page.split_once(MARK).unwrap().0, coverage()));
}

#[test]
fn the_decoder_has_llvms_name_for_each_opcode_that_it_lacks() {
    let missing = OPCODES.iter().filter(|opcode| opcode.our_name().is_none());
    let names = missing.filter_map(|it| Some((it.encoding, it.number, it.llvms_name()?)));
    let lines =
        BTreeSet::from_iter(names).into_iter().map(|(of, number, name)| format!("{of} {number} {name}\n"));
    assert_up_to_date("mock-runtime/isa/src/decode/missing.txt", &String::from_iter(lines));
}
