//! What separates the cells.

use super::cells::{has_decimal_comma, value};

const LINES: usize = 32;

/// The first of tab, semicolon, comma, bar and space that most of the opening lines hold outside
/// quotes. One that the header lacks gives way to one that cuts every line alike from there on,
/// unless that would leave fewer numbers.
pub(super) fn detect(start: &[u8], is_one_column: bool) -> u8 {
    let lines: Vec<&[u8]> = start
        .split(|byte| matches!(byte, b'\n' | b'\r'))
        .filter(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"#"))
        .take(LINES)
        .collect();
    let count = |line: &[u8], mark: u8| {
        let line = if mark == b' ' { line.trim_ascii() } else { line };
        line.split(|&byte| byte == b'"').step_by(2).flatten().filter(|&&byte| byte == mark).count()
    };
    let holds = |line: &[u8], mark: u8| count(line, mark) > 0;
    // In a short file, titles can outnumber the rows, and a row ends the file.
    let is_common = |&mark: &u8| {
        let count = lines.iter().filter(|line| holds(line, mark)).count();
        2 * count > lines.len() || (count > 1 && lines.last().is_some_and(|l| holds(l, mark)))
    };
    // Any title has spaces, so those count only as R writes them: between quoted names, which may
    // be one short.
    let cuts_alike = |lines: &[&[u8]], mark: u8| {
        let (names, cuts) = (count(lines[0], mark), count(lines[lines.len() - 1], mark));
        let is_header = match mark {
            b' ' => lines[0].starts_with(b"\"") && (names..=names + 1).contains(&cuts),
            _ => names == cuts,
        };
        names > 0 && is_header && lines[1..].iter().all(|line| count(line, mark) == cuts)
    };
    let mut common = b"\t;,| ".iter().copied().filter(is_common);
    let first = common.next().unwrap_or(b',');
    let numbers = |mark: u8| {
        let cells =
            lines.iter().rev().take(1).flat_map(|line| line.split(move |&byte| byte == mark));
        cells.filter(|cell| value(cell.trim_ascii(), true).is_some_and(f64::is_finite)).count()
    };
    let mark = match lines.iter().position(|line| holds(line, first)) {
        Some(start @ 1..) => common
            .find(|&mark| cuts_alike(&lines[start - 1..], mark) && numbers(mark) >= numbers(first)),
        _ => None,
    };
    match mark.unwrap_or(first) {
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
