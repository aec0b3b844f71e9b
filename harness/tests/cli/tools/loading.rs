//! Which tools are loaded, in what order, and what they are told.

use hsalab_abi::Release;

use super::fixture::Fixture;
use super::runtimes;

const CYCLE: &[&str] = &["init", "shut_down"];

/// A list of lines, written with `; ` between them.
fn lines(text: &str) -> Vec<&str> {
    text.split("; ").collect()
}

/// Checks what each runtime prints, where 5.2 differs from the releases after it.
#[track_caller]
fn expect_by_release(fixture: &Fixture, tools: &str, steps: &[&str], on_5_2: &str, later: &str) {
    for runtime in runtimes() {
        let expected = if runtime.release == Release::V5_2 { on_5_2 } else { later };
        fixture.expect(&runtime, tools, steps, &lines(expected));
    }
}

#[track_caller]
fn expect(fixture: &Fixture, tools: &str, steps: &[&str], expected: &str) {
    expect_by_release(fixture, tools, steps, expected, expected);
}

#[test]
fn tools_load_in_order_unload_in_reverse_and_are_then_closed_in_order() {
    let fixture =
        Fixture::new().tool("a", "announce.c", &["-DMAPPING"]).tool("b", "announce.c", &["-DMAPPING"]);
    let end = "init 0; unload b; unload a; close a; close b; shut_down 0";
    let on_5_2 = format!("open a; load a; open b; load b; {end}");
    expect_by_release(&fixture, "./a ./b", CYCLE, &on_5_2, &format!("open a; open b; load a; load b; {end}"));
}

#[test]
fn only_the_first_init_loads_and_only_the_last_shut_down_unloads() {
    expect(
        &Fixture::new().plain_tools(&["a"]),
        "./a",
        &["init", "init", "shut_down", "shut_down", "init", "shut_down"],
        "load a; init 0; init 0; shut_down 0; unload a; shut_down 0; load a; init 0; unload a; shut_down 0",
    );
}

#[test]
fn a_program_that_skips_shut_down_unloads_nothing() {
    expect(&Fixture::new().plain_tools(&["a"]), "./a", &["init"], "load a; init 0");
}

#[test]
fn a_list_splits_at_spaces_and_quotes_and_backslashes_escape() {
    let fixture = Fixture::new().plain_tools(&["a b", "c d", "e\"f", "g:h"]);
    expect(
        &fixture,
        r#"./c\ d ./e\"f ./g:h "./a b""#,
        &["init"],
        "load c d; load e\"f; load g:h; load a b; init 0",
    );
}

#[test]
fn an_opening_quote_discards_the_text_before_it_and_a_closing_one_ends_the_name() {
    let fixture = Fixture::new().plain_tools(&["a", "b", "c d"]);
    expect(&fixture, r#"lost"./a"./b ./c\ lost"d""#, &["init"], "load a; load b; load c d; init 0");
}

#[test]
fn spare_spaces_count_as_one_failed_tool_without_a_name_from_5_3() {
    let fixture = Fixture::new().plain_tools(&["a", "b"]);
    for list in ["./a   ./b ", r#""./a" "./b""#] {
        expect_by_release(&fixture, list, &["init"], "load a; load b; init 0", "load a; load b []; init 0");
    }
}

#[test]
fn a_missing_tool_is_named_to_every_other_from_5_3() {
    expect_by_release(
        &Fixture::new().plain_tools(&["a", "b"]),
        "./a ./gone ./b",
        &["init"],
        "load a; load b; init 0",
        "load a [./gone]; load b [./gone]; init 0",
    );
}

#[test]
fn a_tool_that_returns_false_is_closed_at_once_and_named_to_later_ones() {
    let fixture =
        Fixture::new().plain_tools(&["a"]).tool("no", "announce.c", &["-DACCEPTS=false", "-DMAPPING"]);
    // No shut-down, in which the real 5.2 would use the closed library's handle.
    expect(&fixture, "./no ./a", &["init"], "open no; load no; close no; load a [./no]; init 0");
}

#[test]
fn a_tool_that_returns_false_is_unloaded_only_on_5_2() {
    expect_by_release(
        &Fixture::new().tool("no", "announce.c", &["-DACCEPTS=false", "-Wl,-z,nodelete"]),
        "./no",
        CYCLE,
        "load no; init 0; unload no; shut_down 0",
        "load no; init 0; shut_down 0",
    );
}

#[test]
fn a_library_without_its_own_on_load_fails_from_5_3() {
    let flags = ["-DNO_ON_LOAD", "-Wl,--no-as-needed", "./needed"];
    expect_by_release(
        &Fixture::new().plain_tools(&["a", "needed"]).tool("bare", "announce.c", &flags),
        "./bare ./a",
        CYCLE,
        "load a; init 0; unload a; unload bare; shut_down 0",
        "load a [./bare]; init 0; unload a; shut_down 0",
    );
}

#[test]
fn a_tool_that_is_listed_twice_loads_once_from_5_3() {
    expect_by_release(
        &Fixture::new().plain_tools(&["a", "b"]),
        "./a ./b ././a",
        CYCLE,
        "load a; load b; load a; init 0; unload a; unload b; unload a; shut_down 0",
        "load a; load b; init 0; unload b; unload a; shut_down 0",
    );
}

#[test]
fn open_libraries_with_a_priority_follow_the_listed_tools_lowest_first_from_5_3() {
    let fixture = Fixture::new()
        .plain_tools(&["silent"])
        .tool("late", "announce.c", &["-DPRIORITY=50"])
        .tool("early", "announce.c", &["-DPRIORITY=0"])
        .tool("listed", "announce.c", &["-DPRIORITY=99"]);
    let steps =
        ["open", "./late", "open", "./silent", "open", "./early", "open", "./listed", "init", "shut_down"];
    expect_by_release(
        &fixture,
        "./listed",
        &steps,
        "load listed; init 0; unload listed; shut_down 0",
        "load listed; load early; load late; init 0; unload late; unload early; unload listed; shut_down 0",
    );
}

#[test]
fn a_library_with_a_priority_is_not_found_if_a_listed_tool_brings_it() {
    let fixture = Fixture::new().tool("needed", "announce.c", &["-DPRIORITY=1"]);
    let fixture = fixture.tool("a", "announce.c", &["-Wl,--no-as-needed", "./needed"]);
    expect(&fixture, "./a", &["init"], "load a; init 0");
}

#[test]
fn the_runtime_serves_on_load_and_before_7_2_on_unload_too() {
    let fixture = Fixture::new().tool("eager", "eager.c", &[]);
    for runtime in runtimes() {
        let answer = if runtime.release < Release::V7_2 { "0 in OnUnload" } else { "0x100b in OnUnload" };
        fixture.expect(&runtime, "./eager", CYCLE, &["served in OnLoad", "init 0", answer, "shut_down 0"]);
    }
}
