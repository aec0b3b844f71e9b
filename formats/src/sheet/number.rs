//! Whole numbers, as spreadsheets and locales write them.

/// What may divide thousands: also the no-break spaces and the apostrophes of French and Swiss.
const GROUP_MARKS: [char; 8] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}', '_'];
const DECIMAL_MARKS: [char; 2] = ['.', ','];

/// Why a cell gives no whole number.
pub(super) enum NumberError {
    NotANumber,
    Fraction,
    Rounded,
    Ambiguous,
    TooLarge,
}

impl NumberError {
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::NotANumber => "is not a number",
            Self::Fraction => "is not a whole number",
            Self::Rounded => {
                "has lost its last digits, as when a spreadsheet saves a long number or a program prints it \
                 as floating point; use the original file, or write every digit"
            }
            Self::Ambiguous => "may have a decimal mark or a thousands separator; write it with digits alone",
            Self::TooLarge => "does not fit in 64 bits",
        }
    }
}

pub(super) fn integer(text: &str, delimiter: u8) -> Result<i128, NumberError> {
    match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => magnitude(rest, delimiter).map(|value| -i128::from(value)),
        None => magnitude(text.strip_prefix('+').unwrap_or(text), delimiter).map(i128::from),
    }
}

fn magnitude(text: &str, delimiter: u8) -> Result<u64, NumberError> {
    if is_digits(text) {
        return value(text);
    }
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        return scientific(mantissa, exponent);
    }
    if let Some(digits) = ungrouped(text) {
        // Where commas divide cells, they are not the decimal mark.
        let marks = if delimiter == b',' { &DECIMAL_MARKS[..1] } else { &DECIMAL_MARKS };
        return if text.matches(marks).count() == 1 { Err(NumberError::Ambiguous) } else { value(&digits) };
    }
    let (whole, fraction) = text.rsplit_once(DECIMAL_MARKS).ok_or(NumberError::NotANumber)?;
    let digits = if is_digits(whole) { Some(whole.to_owned()) } else { ungrouped(whole) };
    exactly(&digits.filter(|_| is_digits(fraction)).ok_or(NumberError::NotANumber)?, fraction)
}

/// Accepts `1.25E+2`, which has all its digits, and not `1.25E+3`.
fn scientific(mantissa: &str, exponent: &str) -> Result<u64, NumberError> {
    let (whole, fraction) = mantissa.split_once(DECIMAL_MARKS).unwrap_or((mantissa, ""));
    let is_number = is_digits(whole) && (fraction.is_empty() || is_digits(fraction));
    let exponent = exponent.parse::<i32>().ok().filter(|_| is_number).ok_or(NumberError::NotANumber)?;
    let places = usize::try_from(exponent).map_err(|_| NumberError::Fraction)?;
    let (moved, fraction) = fraction.split_at_checked(places).ok_or(NumberError::Rounded)?;
    exactly(&format!("{whole}{moved}"), fraction)
}

/// The digits of a number in groups of three, with one mark throughout.
fn ungrouped(text: &str) -> Option<String> {
    let mark = text.chars().find(|character| GROUP_MARKS.contains(character))?;
    let (first, rest) = text.split_once(mark)?;
    let leads = is_digits(first) && first.len() <= 3 && !first.starts_with('0');
    (leads && rest.split(mark).all(|group| is_digits(group) && group.len() == 3))
        .then(|| text.replace(mark, ""))
}

fn exactly(digits: &str, fraction: &str) -> Result<u64, NumberError> {
    if fraction.bytes().all(|digit| digit == b'0') { value(digits) } else { Err(NumberError::Fraction) }
}

fn value(digits: &str) -> Result<u64, NumberError> {
    digits.parse().map_err(|_| NumberError::TooLarge)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
