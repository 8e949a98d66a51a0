//! Numbers and tables for people.

/// The rows of a table that fit on a screen beside the rest of a summary.
const SCREEN_ROWS: usize = 15;

/// Six significant digits.
pub(crate) fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    } else if !(1e-4..1e9).contains(&value.abs()) {
        return format!("{value:.5e}");
    }
    let decimals = (5.0 - value.abs().log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}

/// "1 edge", "2 edges".
pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An aligned table whose first `text_columns` are text. A long one is cut to a screen.
pub(crate) fn table(
    header: &[&str],
    text_columns: usize,
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> String {
    let hidden = rows.len().saturating_sub(SCREEN_ROWS);
    let header = header.iter().map(ToString::to_string).collect();
    let printable = |cell: String| cell.replace(char::is_control, " ");
    let rows: Vec<Vec<String>> = std::iter::once(header)
        .chain(rows.take(SCREEN_ROWS))
        .map(|row| row.into_iter().map(printable).collect())
        .collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            match (column < text_columns, width(column)) {
                (true, width) => format!("{cell:<width$}"),
                (false, width) => format!("{cell:>width$}"),
            }
        });
        text += &format!("\n{}", cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    if hidden > 0 {
        text += &format!("\n... and {hidden} more; -o FILE.csv or --json gives them all");
    }
    text
}
