//! A CSV file reads the same however it was saved, and what cannot be read is refused by line.

use std::io::{self, Read};

use hsalab_formats::sheet::{MAX_TITLE, Row, Sheet};
use hsalab_formats::{Error, Name};

fn rows(file: impl Read) -> Result<Vec<Row>, Error> {
    Sheet::new(file, |row| row.column(&["name"]).is_some() && row.column(&["start"]).is_some())?.collect()
}

/// The line, name and start of each row under the header.
fn table(file: &[u8]) -> Vec<(u64, Name, i128)> {
    let rows = rows(file).unwrap();
    let [name, start] = ["name", "start"].map(|word| rows[0].column(&[word]).unwrap());
    rows[1..].iter().map(|row| (row.line(), row.text(name).into(), row.integer(start).unwrap())).collect()
}

fn number(delimiter: char, cell: &str) -> Result<i128, String> {
    let file = format!("name{delimiter}start\nx{delimiter}\"{cell}\"");
    rows(file.as_bytes()).unwrap()[1].integer(1).map_err(|error| error.to_string())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let plain = "name,start\n\"f(a, \"\"é\"\"; b)\",1200\ng,7\n";
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{plain}").encode_utf16().flat_map(order).collect();
    let divided = |by: &str| format!("name{by}start\n\"f(a, \"\"é\"\"; b)\"{by}1200\ng{by}7");
    let files: [(Vec<u8>, _); _] = [
        (plain.into(), [2, 3]),
        (format!("\u{feff}{plain}").into(), [2, 3]),
        (utf16(u16::to_le_bytes), [2, 3]),
        (utf16(u16::to_be_bytes), [2, 3]),
        (plain.replace('\n', "\r\n").into(), [2, 3]),
        (plain.replace('\n', "\r").into(), [2, 3]),
        (plain.replace('\n', "\r\n\r\n , \r\n").into(), [4, 7]),
        (divided(";").into(), [2, 3]),
        (divided("\t").into(), [2, 3]),
        (divided("|").into(), [2, 3]),
        (divided("  ,  ").replace('\n', " \n ").into(), [2, 3]),
        (format!("sep=:\r\n{}", divided(":")).into(), [3, 4]),
        (format!("Run 1, by name\n;\n{}", divided(";")).into(), [4, 5]),
        (plain.replace("name,start", "NAME,Start,").replace("1200", "\"1,200\"").into(), [2, 3]),
    ];
    for (file, [first, second]) in files {
        let expected = [(first, "f(a, \"é\"; b)".into(), 1200), (second, "g".into(), 7)];
        assert_eq!(table(&file), expected, "{}", file.escape_ascii());
    }
}

#[test]
fn a_cell_keeps_its_line_breaks_and_invalid_bytes() {
    let expected = [(2, b"a\r\n\xff"[..].into(), 1), (4, "b".into(), 2)];
    assert_eq!(table(b"name,start\n\"a\r\n\xff\",1\nb,2\n"), expected);
}

#[test]
fn a_table_goes_on_past_what_was_read_to_find_it() {
    let count = MAX_TITLE as u64 / 4;
    let table = table(format!("name;start\r\n{}", "ab;12\r\n".repeat(count as usize)).as_bytes());
    assert_eq!(table, Vec::from_iter((2..count + 2).map(|line| (line, "ab".into(), 12))));
}

#[test]
fn a_whole_number_is_read_in_any_locale() {
    for cell in ["1234567", "+1234567", "1,234,567", "1.234.567", "1 234 567", "1\u{202f}234\u{202f}567"]
        .into_iter()
        .chain(["1'234'567", "1234567.000", "1.234.567,00", "1,234,567.0", "1.234567E+06", "1,2345670e6"])
    {
        assert_eq!(number(';', cell), Ok(1_234_567), "{cell}");
    }
    assert_eq!(number(',', "-5"), Ok(-5));
    assert_eq!(number(',', "18446744073709551615"), Ok(u64::MAX.into()));
}

#[test]
fn a_number_that_is_rounded_or_unclear_is_refused_with_the_cause() {
    for (delimiter, cell, cause) in [
        (',', "1.55E+15", "as when a spreadsheet saves"),
        (';', "1,55E+15", "as when a spreadsheet saves"),
        (',', "1.234", "decimal mark or a thousands separator"),
        (';', "1,234", "decimal mark or a thousands separator"),
        (',', "12.5", "not a whole number"),
        (',', "18446744073709551616", "64 bits"),
        (',', "1,23,4", "not a number"),
        (',', "", "not a number"),
    ] {
        let message = number(delimiter, cell).unwrap_err();
        assert!(message.starts_with(&format!("line 2: \"{cell}\" in column 2")), "{message}");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(number(',', "\x1b[2J").unwrap_err(), r#"line 2: "\u{1b}[2J" in column 2 is not a number"#);
}

#[test]
fn a_file_that_is_no_table_is_refused_without_reading_it_all() {
    let refusal = |start: &[u8], rest: u8| rows(start.chain(io::repeat(rest))).unwrap_err().to_string();
    assert_eq!(refusal(b"name,start\n", b'x'), "line 2: the row is over the limit of 1 MiB");
    assert_eq!(refusal(b"name,start\n\"a", b'\n'), "line 2: a quote is opened and never closed");
    assert!(refusal(b"\x7fELF", 0).contains("not CSV text"));
    let unclosed = rows(&b"name,start\na,1\n\"b,2\nc,3\n"[..]).unwrap_err();
    assert_eq!(unclosed.to_string(), "line 3: a quote is opened and never closed");
}
