//! What separates the cells.

use super::cells::{has_decimal_comma, value};

const LINES: usize = 32;

/// The first of tab, semicolon, comma and space that most of the opening lines hold outside quotes.
pub(super) fn detect(start: &[u8], is_one_column: bool) -> u8 {
    let lines: Vec<&[u8]> = start
        .split(|byte| matches!(byte, b'\n' | b'\r'))
        .filter(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"#"))
        .take(LINES)
        .collect();
    let holds = |line: &[u8], mark: u8| {
        let line = if mark == b' ' { line.trim_ascii() } else { line };
        line.split(|&byte| byte == b'"').step_by(2).any(|unquoted| unquoted.contains(&mark))
    };
    // In a short file, titles can outnumber the rows, and a row ends the file.
    let is_common = |&mark: &u8| {
        let count = lines.iter().filter(|line| holds(line, mark)).count();
        2 * count > lines.len() || (count > 1 && lines.last().is_some_and(|l| holds(l, mark)))
    };
    match b"\t;, ".iter().copied().find(is_common).unwrap_or(b',') {
        b',' if is_one_column && is_column_of_decimals(&lines) => b';',
        mark => mark,
    }
}

/// A spreadsheet that uses semicolons writes none into a file of one column. Its commas must not
/// be thousands separators, nor follow rising labels such as years.
fn is_column_of_decimals(lines: &[&[u8]]) -> bool {
    let [name, rows @ ..] = lines else { return false };
    let first_cell =
        |row: &[u8]| value(row.split(|&byte| byte == b',').next()?.trim_ascii(), false);
    let has_labels = rows.windows(2).all(|pair| first_cell(pair[0]) < first_cell(pair[1]));
    !name.contains(&b',')
        && name.iter().any(u8::is_ascii_alphabetic)
        && rows.iter().all(|row| value(row.trim_ascii(), true).is_some())
        && rows.iter().any(|row| has_decimal_comma(row.trim_ascii()))
        && !has_labels
}
