//! A sheet of an Excel workbook as tab-separated text, with each row on the line of its number.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::{Error, text};

const MEGABYTE: u64 = 1 << 20;
/// The most cells, empty or not, in the rectangle that holds a sheet's values.
const MAX_CELLS: u64 = 50_000_000;
const MAX_TEXT_BYTES: usize = 1 << 29;

type Workbook = Xlsx<BufReader<File>>;

/// The text of the sheet, and a note if there was a choice of sheets.
pub(super) fn read(path: &Path, wanted: Option<&str>) -> Result<(Vec<u8>, Option<String>), Error> {
    check_unpacked_size(File::open(path)?)?;
    let mut workbook = Xlsx::new(BufReader::new(File::open(path)?)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str()));
    if let Some(wanted) = wanted {
        let name = find(&names, wanted).ok_or_else(|| {
            Error::new(format!("no sheet is called {wanted}, among {}", names.join(", ")))
        })?;
        return Ok((Sheet::read(&mut workbook, name)?.into_text(), None));
    }
    // A cover sheet has no numbers, but neither has a list of edges.
    let mut chosen = None;
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let cells = Sheet::read(&mut workbook, &sheet.name)?;
        let has_numbers = cells.numbers > 1;
        if has_numbers || (chosen.is_none() && !cells.places.is_empty()) {
            chosen = Some((&sheet.name, cells));
        }
        if has_numbers {
            break;
        }
    }
    let (name, cells) = chosen.ok_or_else(|| Error::new("no visible sheet has any cells"))?;
    let note = format!("the sheet {name} was read; --sheet chooses among {}", names.join(", "));
    Ok((cells.into_text(), (names.len() > 1).then_some(note)))
}

fn find<'a>(names: &[&'a str], wanted: &str) -> Option<&'a str> {
    let fold = |name: &str| name.trim().to_lowercase();
    let exact = names.iter().find(|&&name| name == wanted);
    let similar = || names.iter().find(|name| fold(name) == fold(wanted));
    let numbered = || names.get(wanted.trim().parse::<usize>().ok()?.checked_sub(1)?);
    exact.or_else(similar).or_else(numbered).copied()
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "not a readable workbook ({error}): save it as .xlsx with no password, or as CSV"
    ))
}

/// calamine holds the strings and the styles whole, and any one XML element. So each part's size
/// is bounded first, and since the archive may lie about it, checked by unpacking.
fn check_unpacked_size(file: File) -> Result<(), Error> {
    let mut room = (50 * file.metadata()?.len()).clamp(32 * MEGABYTE, 1024 * MEGABYTE);
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (String::from_utf8_lossy(part.name_raw()).to_lowercase(), part.size());
        let limit = match name.rsplit(['/', '\\']).next() {
            Some("styles.xml") => room.min(16 * MEGABYTE),
            Some("sharedstrings.xml") => room.min(256 * MEGABYTE),
            _ => room,
        };
        if size > limit {
            return Err(Error::new(format!(
                "its part {name} unpacks to {} MB, past the limit for this workbook: save the \
                 sheet as CSV",
                size / MEGABYTE
            )));
        } else if io::copy(&mut part.take(size + 1), &mut io::sink()).map_err(damaged)? > size {
            return Err(damaged(format!("{name} is larger than it claims")));
        }
        room -= size;
    }
    Ok(())
}

/// The cells that are not empty.
#[derive(Default)]
struct Sheet {
    text: Vec<u8>,
    /// The row and column of each cell, and where its text ends.
    places: Vec<(u32, u32, usize)>,
    /// The first and last column in use.
    columns: Option<(u32, u32)>,
    numbers: usize,
}

impl Sheet {
    /// The sheet's own claim about its size is never used.
    fn read(workbook: &mut Workbook, name: &str) -> Result<Self, Error> {
        let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let mut sheet = Self::default();
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
            let (row, column) = cell.pos;
            let fail = |why: &str| Err(Error::at(u64::from(row) + 1, why));
            if cell.value == DataRef::Empty && cell.formula.is_some() {
                return fail(&format!(
                    "in column {}, a formula has no stored value: open the workbook in a \
                     spreadsheet and save it",
                    column + 1
                ));
            } else if cell.value == DataRef::Empty {
                continue;
            } else if sheet.places.last().is_some_and(|last| (last.0, last.1) >= cell.pos) {
                return Err(damaged("its cells are out of order"));
            }
            sheet.numbers += usize::from(matches!(cell.value, DataRef::Float(_)));
            push_value(&mut sheet.text, &cell.value);
            sheet.places.push((row, column, sheet.text.len()));
            let (first, last) = sheet.columns.get_or_insert((column, column));
            (*first, *last) = (column.min(*first), column.max(*last));
            let area = (u64::from(row) + 1) * u64::from(*last - *first + 1);
            if area > MAX_CELLS || sheet.text.len() > MAX_TEXT_BYTES {
                return fail(&format!(
                    "the sheet is past the limit of {MAX_CELLS} cells or {} MB of text: delete \
                     any stray cells, or save it as CSV",
                    MAX_TEXT_BYTES >> 20
                ));
            }
        }
        Ok(sheet)
    }

    fn into_text(self) -> Vec<u8> {
        let Some((first, last)) = self.columns else { return Vec::new() };
        let mut text = Vec::with_capacity(self.text.len() + self.places.len());
        let (mut places, mut start) = (self.places.iter().peekable(), 0);
        for row in 0..=self.places.last().map_or(0, |place| place.0) {
            // The rows above the first cell are blank lines, and those below it have empty cells.
            for column in (first..=last).filter(|_| row >= self.places[0].0) {
                text.extend((column > first).then_some(b'\t'));
                match places.next_if(|place| (place.0, place.1) == (row, column)) {
                    Some(&(.., end)) => {
                        text.extend_from_slice(&self.text[std::mem::replace(&mut start, end)..end]);
                    }
                    None if first == last => text.extend_from_slice(b"\"\""),
                    None => {}
                }
            }
            text.push(b'\n');
        }
        text
    }
}

fn push_value(text: &mut Vec<u8>, value: &DataRef) {
    let words = match value {
        // Whole numbers may be names or labels, which must not gain a ".0".
        &DataRef::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            number.to_string()
        }
        &DataRef::Float(number) => return text::push_number(text, number),
        DataRef::Int(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::DateTime(moment) => date(moment),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(words) => quote(words),
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => {
            quote(words)
        }
        DataRef::Empty => return,
    };
    text.extend_from_slice(words.as_bytes());
}

fn quote(words: &str) -> String {
    format!("\"{}\"", words.replace('"', "\"\"").replace(['\n', '\r', '\0'], " "))
}

fn date(moment: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_900_000.0;
    let days = moment.as_f64();
    if moment.is_duration() || !(0.0..LAST_DAY).contains(&days) {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
    let (date, time) = (
        format!("{year}-{month:02}-{day:02}"),
        format!("{hour:02}:{minute:02}:{second:02}{fraction}"),
    );
    match days {
        ..1.0 => time,
        _ if days.fract() == 0.0 => date,
        _ => format!("{date} {time}"),
    }
}
