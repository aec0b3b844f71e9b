//! Fits printable names into a number of terminal columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Cuts out the middle: generated names and paths tend to differ at either end.
pub fn text(name: &str, room: usize) -> String {
    if name.width() <= room {
        return name.to_owned();
    }
    let mut tail = fitting(name.chars().rev(), room / 3);
    tail.reverse();
    let tail = String::from_iter(tail);
    head(name, room.saturating_sub(tail.width())) + &tail
}

/// Gives up what says least of a C++ kernel first: its parameters, then namespaces, then the last
/// of its template arguments.
pub fn kernel(name: &str, room: usize) -> String {
    let function = without_parameters(name).filter(|_| name.width() > room);
    let Some(function) = function else { return text(name, room) };
    let function = format!("{}(…)", function.strip_prefix("void ").unwrap_or(function));
    if function.width() <= room {
        return function;
    }
    let bare = without_namespaces(&function);
    if bare.width() <= room { bare } else { head(&bare, room) }
}

/// The start of a text that is too long, with an ellipsis.
fn head(text: &str, room: usize) -> String {
    fitting(text.chars(), room.saturating_sub(1)).into_iter().chain(['…']).collect()
}

fn fitting(letters: impl Iterator<Item = char>, room: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |letter: &char| {
        // A selector has no width of its own, but may turn the symbol before it into a wide emoji.
        used += if *letter == '\u{fe0f}' { 1 } else { letter.width().unwrap_or(0) };
        used <= room
    };
    letters.take_while(fits).collect()
}

/// What comes before the parameter list, if the name ends in one.
fn without_parameters(name: &str) -> Option<&str> {
    let name = name.split_once(" [clone ").map_or(name, |(name, _)| name);
    let mut depth = 1_usize;
    let opens = |letter| {
        depth = depth + usize::from(letter == ')') - usize::from(letter == '(');
        depth == 0
    };
    let start = name.strip_suffix(')')?.rfind(opens)?;
    // A space there is prose, as in `Memcpy (Host -> Device)`.
    Some(&name[..start]).filter(|function| !function.is_empty() && !function.ends_with(' '))
}

/// Takes `at::native::` and the like from each name in `function`.
fn without_namespaces(function: &str) -> String {
    let (function, mut bare) = (function.replace("(anonymous namespace)::", ""), String::new());
    for piece in function.split_inclusive("::") {
        let before = piece.strip_suffix("::").map(|scope| {
            (scope, scope.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_'))
        });
        // A scope that ends in a bracket is a template or a function, and tells one kernel from another.
        bare +=
            before.filter(|(scope, before)| before.len() < scope.len()).map_or(piece, |(_, before)| before);
    }
    bare
}
