//! What the columns of a table are called, and which of them to read.

use std::collections::HashMap;

use csv::ByteRecord;

use super::TableOptions;
use super::records::{self, Records, filled_width};
use crate::Error;

#[derive(Debug)]
pub(super) struct Columns {
    /// The cells in a row.
    pub(super) width: usize,
    /// The positions of the columns to read, and their names.
    pub(super) chosen: Vec<usize>,
    pub(super) names: Vec<String>,
    pub(super) index: Option<usize>,
    pub(super) index_name: Option<String>,
    pub(super) group: Option<usize>,
    pub(super) has_header: bool,
    pub(super) header_line: Option<u64>,
    pub(super) notes: Vec<String>,
}

impl Columns {
    /// Reads the header, if there is one, from the start of `records`.
    pub(super) fn of_text(records: &mut Records, options: &TableOptions) -> Result<Self, Error> {
        let first =
            records.preview.front().ok_or_else(|| Error::new("the table is empty"))?.clone();
        let mut notes: Vec<_> = records
            .skipped
            .iter()
            .map(|line| format!("line {line} was skipped as a title"))
            .collect();
        let has_header = options.header.map_or_else(|| is_header(records, &first, options), Ok)?;
        let (names, index) = if has_header {
            records.preview.pop_front();
            let names = header_names(records, &first)?;
            let is_unnamed = names.len() > 1 && ["", "Unnamed: 0"].contains(&names[0].as_str());
            let index = (is_unnamed || (names.len() > 1 && holds_labels(records, 0))).then_some(0);
            (names, index)
        } else {
            let width =
                records.preview.iter().map(filled_width).max().unwrap_or(0).clamp(1, first.len());
            let labelled = usize::from(width > 1 && holds_labels(records, 0));
            (
                std::iter::repeat_n(String::new(), labelled)
                    .chain(numbered(width - labelled))
                    .collect(),
                (labelled == 1).then_some(0),
            )
        };
        let at_header =
            |error: Error| Error { line: has_header.then(|| records::line(&first)), ..error };
        // In "a,2020-01-01,5" with `a` as the group, the labels come second.
        let is_group_first = options.group.as_ref().is_some_and(|name| same(name, &names[0]));
        let index = if is_group_first && names.len() > 2 && holds_labels(records, 1) {
            Some(1)
        } else {
            index
        };
        let columns = Self::choose(&names, index, options).map_err(at_header)?;
        if let Some(name) = columns.index.filter(|_| options.index.is_none()).map(|at| &names[at])
            && !options.exclude.iter().any(|excluded| same(excluded, name))
        {
            let column = if name.is_empty() {
                "the first column".into()
            } else {
                format!("the column {name}")
            };
            notes.push(format!("{column} was taken as row labels"));
        }
        Ok(Self {
            has_header,
            header_line: has_header.then(|| records::line(&first)),
            notes,
            ..columns
        })
    }

    /// Applies the options to columns with these names, of which `labels` holds no data.
    pub(super) fn choose(
        names: &[String],
        labels: Option<usize>,
        options: &TableOptions,
    ) -> Result<Self, Error> {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        names
            .iter()
            .enumerate()
            .for_each(|(at, name)| by_name.entry(name.to_lowercase()).or_default().push(at));
        let similar =
            |name: &str| by_name.get(&name.trim().to_lowercase()).map_or(&[][..], Vec::as_slice);
        let exact = |name: &str| {
            similar(name).iter().copied().filter(|&at| names[at] == name.trim()).collect::<Vec<_>>()
        };
        let find = |name: &String| match (&exact(name)[..], similar(name)) {
            (&[at], _) | (_, &[at]) => Ok(at),
            (_, []) => Err(Error::new(format!("no column is called {name}"))),
            _ => Err(Error::new(format!("several columns are called {name}"))),
        };
        let group = options.group.as_ref().map(find).transpose()?;
        let index = options
            .index
            .as_ref()
            .map(find)
            .transpose()?
            .or(labels)
            .filter(|&index| Some(index) != group);
        let mut is_left_out = vec![false; names.len()];
        for at in options
            .exclude
            .iter()
            .map(find)
            .chain([index, labels, group].into_iter().flatten().map(Ok))
        {
            is_left_out[at?] = true;
        }
        let mut chosen = match options.columns.as_slice() {
            [] => (0..names.len()).collect(),
            listed => listed.iter().map(find).collect::<Result<Vec<_>, _>>()?,
        };
        if let Some(&at) =
            chosen.iter().find(|&&at| Some(at) == index && !options.columns.is_empty())
        {
            return Err(Error::new(format!(
                "column {} holds the row labels, not numbers",
                names[at]
            )));
        }
        chosen.retain(|&at| !std::mem::replace(&mut is_left_out[at], true));
        for &at in &chosen {
            if names[at].is_empty() {
                return Err(Error::new(format!("column {} has no name", at + 1)));
            } else if exact(&names[at]).len() > 1 {
                return Err(Error::new(format!(
                    "several columns are called {}: rename all but one",
                    names[at]
                )));
            }
        }
        if chosen.is_empty() {
            return Err(Error::new("no column is left to read"));
        }
        let chosen_names = chosen.iter().map(|&at| names[at].clone()).collect();
        Ok(Self {
            width: names.len(),
            chosen,
            names: chosen_names,
            index,
            index_name: index.map(|at| names[at].clone()),
            group,
            has_header: false,
            header_line: None,
            notes: Vec::new(),
        })
    }
}

pub(super) fn numbered(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|number| number.to_string())
}

fn same(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.to_lowercase()
}

fn is_header(records: &Records, first: &ByteRecord, options: &TableOptions) -> Result<bool, Error> {
    let cells: Vec<&[u8]> = first.iter().take(filled_width(first).max(1)).collect();
    if cells[1..].iter().any(|cell| records.is_word(cell)) {
        return Ok(true);
    }
    let counts = |cells: &[&[u8]]| {
        let from = |start: u32| {
            cells
                .iter()
                .zip(start..)
                .all(|(cell, number)| cell.trim_ascii() == number.to_string().as_bytes())
        };
        from(0) || from(1)
    };
    let has_labels = holds_labels(records, 0);
    let is_lone = records.preview.iter().all(|row| filled_width(row) <= 1) || first.len() == 1;
    if records.is_word(cells[0]) && (is_lone || !has_labels) {
        // One word before numbers is a header such as "id,2019,2020" or a slip in the first cell.
        return if is_lone || counts(&cells[1..]) {
            Ok(true)
        } else {
            Err(unclear(first, "one word and then numbers"))
        };
    }
    let rest =
        &cells[usize::from(has_labels || cells[0].trim_ascii().is_empty()).min(cells.len() - 1)..];
    if cells[0].trim_ascii().is_empty() && (has_labels || counts(rest)) {
        return Ok(true);
    }
    match options.expected_cells {
        // The number of cells that are wanted shows whether the first row is among them.
        Some(cells) => Ok(counts(rest) && rest.len() == cells && records.preview.len() == 2),
        None if counts(rest) => Err(unclear(first, "consecutive whole numbers")),
        None => Ok(false),
    }
}

fn unclear(first: &ByteRecord, content: &str) -> Error {
    let message = format!(
        "the first row holds {content}, which may be names or data: say which with --header or \
         --no-header"
    );
    Error::at(records::line(first), message)
}

/// The names in the header. R leaves out the name of its column of row names.
fn header_names(records: &Records, header: &ByteRecord) -> Result<Vec<String>, Error> {
    let width = filled_width(header).max(1);
    let mut names =
        (0..width).map(|cell| records::name(header, cell)).collect::<Result<Vec<_>, _>>()?;
    // NumPy writes its header as a comment.
    names
        .first_mut()
        .filter(|name| name.starts_with("# "))
        .into_iter()
        .for_each(|name| *name = name.split_off(2));
    // Under one name, "1,5" or "1 000" is more likely one number than a label and a value.
    let may_be_labelled = width > 1 || !records.delimiter_may_be_in_numbers();
    let rows = &records.preview;
    let is_wider = rows.iter().all(|row| row.len() > width)
        && rows.iter().any(|row| filled_width(row) == width + 1);
    if may_be_labelled && is_wider && header.len() == width {
        names.insert(0, String::new());
    }
    Ok(names)
}

/// Whether a column holds text such as names or dates, and nothing that is nearly a number.
fn holds_labels(records: &Records, column: usize) -> bool {
    let is_nearly_a_number = |cell: &[u8]| {
        let digits: String = String::from_utf8_lossy(cell)
            .chars()
            .filter(|c| !"%$€£,'() \u{a0}\u{202f}".contains(*c))
            .collect();
        records.is_number(digits.as_bytes())
    };
    let cells = || records.preview.iter().filter_map(|row| row.get(column));
    cells().any(|cell| records.is_word(cell)) && !cells().any(is_nearly_a_number)
}
