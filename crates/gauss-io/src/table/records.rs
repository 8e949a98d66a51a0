//! Delimited text as rows of cells.

use std::collections::VecDeque;
use std::io::{Cursor, Read};
use std::path::Path;

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;
use crate::text::{self, quoted};

/// The rows that are looked at before any is handed out.
const PREVIEW_ROWS: usize = 32;
/// The text from which the delimiter is told.
const PREVIEW_BYTES: u64 = 1 << 20;

const MISSING: [&str; 13] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "missing", ".", "?", "-"];

/// The rows of a CSV or TSV file that are not empty, below any title.
pub(super) struct Records {
    reader: csv::Reader<LineFeeds<Box<dyn Read>>>,
    delimiter: u8,
    keeps_empty_rows: bool,
    pub(super) preview: VecDeque<ByteRecord>,
    /// The lines above the table.
    pub(super) skipped: Vec<u64>,
    /// The rows of empty cells that were skipped.
    pub(super) empty_rows: usize,
    /// The first number with a decimal point, and the first with a decimal comma.
    marks: [Option<String>; 2],
}

/// A file, or standard input for `-`.
pub(super) fn open(path: &Path) -> Result<Box<dyn Read>, Error> {
    if crate::has_extension(path, "xlsx") || crate::has_extension(path, "xls") {
        return Err(Error::new("Excel workbooks are not read: save the sheet as CSV"));
    }
    Ok(if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    })
}

impl Records {
    pub(super) fn new(source: impl Read + 'static, keeps_empty_rows: bool) -> Result<Self, Error> {
        let mut source =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut start = Vec::new();
        source.by_ref().take(PREVIEW_BYTES).read_to_end(&mut start)?;
        let delimiter = delimiter(&start);
        let source: Box<dyn Read> = Box::new(Cursor::new(start).chain(source).chain(&b"\n"[..]));
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(LineFeeds { source, after_return: false });
        let mut records = Self {
            reader,
            delimiter,
            preview: VecDeque::new(),
            skipped: Vec::new(),
            empty_rows: 0,
            keeps_empty_rows,
            marks: [None, None],
        };
        let mut record = ByteRecord::new();
        while records.preview.len() < PREVIEW_ROWS && records.read(&mut record)? {
            records.preview.push_back(record.clone());
        }
        records.skip_title();
        Ok(records)
    }

    /// A title is a lone cell of text above a wider table, or a line that starts with `#`.
    fn skip_title(&mut self) {
        let width = self.preview.iter().map(filled_width).max().unwrap_or(0);
        while let (Some(first), Some(second)) = (self.preview.front(), self.preview.get(1)) {
            let heads_numbers = self.is_data(second)
                && filled_width(second)
                    .checked_sub(filled_width(first))
                    .is_some_and(|more| more <= 1);
            let is_comment = first[0].starts_with(b"#") && !heads_numbers;
            let is_above_header = || {
                self.preview
                    .iter()
                    .take_while(|row| !self.is_data(row))
                    .any(|row| filled_width(row) > 1)
            };
            let is_lone = (filled_width(first) == 1 && width > 1 && !heads_numbers)
                || (filled_width(first) == 0 && is_above_header());
            if self.is_number(&first[0]) || !(is_comment || is_lone) {
                break;
            }
            self.skipped.push(line(first));
            self.preview.pop_front();
        }
    }

    fn is_data(&self, record: &ByteRecord) -> bool {
        record.iter().any(|cell| self.is_number(cell))
    }

    fn read(&mut self, record: &mut ByteRecord) -> Result<bool, Error> {
        while self.reader.read_byte_record(record).map_err(Error::new)? {
            // The reader dates a record from before any blank lines, so count back from its end.
            let mut position = self.reader.position().clone();
            let breaks = memchr::memchr_iter(b'\n', record.as_slice()).count() as u64;
            position.set_line(position.line().saturating_sub(breaks + 1).max(1));
            if self.delimiter == b' ' {
                *record = record.iter().filter(|cell| !cell.is_empty()).collect();
            }
            record.set_position(Some(position));
            if filled_width(record) > 0 || (self.keeps_empty_rows && !record.is_empty()) {
                return Ok(true);
            }
            self.empty_rows += usize::from(record.len() > 1);
        }
        Ok(false)
    }

    pub(super) fn next(&mut self, record: &mut ByteRecord) -> Result<bool, Error> {
        match self.preview.pop_front() {
            Some(previewed) => *record = previewed,
            None => return self.read(record),
        }
        Ok(true)
    }

    /// Once all is read: the number of the file's last line that has a line end.
    pub(super) fn last_line(&self) -> u64 {
        self.reader.position().line().saturating_sub(2)
    }

    pub(super) fn delimiter_may_be_in_numbers(&self) -> bool {
        matches!(self.delimiter, b',' | b' ')
    }

    #[inline]
    pub(super) fn peek_number(&self, cell: &[u8]) -> Option<f64> {
        text::number(cell.trim_ascii()).or_else(|| {
            let bare = bare(cell)?;
            let plain =
                if self.delimiter == b';' { bare.replace(',', ".") } else { bare.to_owned() };
            text::number(plain.as_bytes())
        })
    }

    pub(super) fn is_number(&self, cell: &[u8]) -> bool {
        self.peek_number(cell).is_some_and(|number| !number.is_nan())
    }

    /// Whether `cell` is neither a number nor missing.
    pub(super) fn is_word(&self, cell: &[u8]) -> bool {
        self.peek_number(cell).is_none() && !is_missing(cell)
    }

    /// The number in `cell`, or NaN if it is missing. The error is a message without a place.
    #[inline]
    pub(super) fn number(&mut self, cell: &[u8]) -> Result<f64, String> {
        let Some(number) = self.peek_number(cell) else {
            return if is_missing(cell) {
                Ok(f64::NAN)
            } else {
                Err(format!("{} is not a number", quoted(cell)))
            };
        };
        if self.delimiter == b';' {
            for (seen, mark) in self.marks.iter_mut().zip(b".,") {
                if seen.is_none() && cell.contains(mark) {
                    *seen = Some(quoted(cell));
                }
            }
            if let [Some(point), Some(comma)] = &self.marks {
                return Err(format!(
                    "the file holds both {point} and {comma}, so its decimal mark is unclear; \
                     save it without thousands separators"
                ));
            }
        }
        Ok(number)
    }
}

/// The line on which `record` starts.
pub(super) fn line(record: &ByteRecord) -> u64 {
    record.position().map_or(0, csv::Position::line)
}

/// The cells up to the last that is not blank.
pub(super) fn filled_width(record: &ByteRecord) -> usize {
    (0..record.len())
        .rfind(|&cell| !record[cell].trim_ascii().is_empty())
        .map_or(0, |last| last + 1)
}

/// Fails unless `record` has `width` cells, apart from blank ones at its end.
pub(super) fn check_width(record: &ByteRecord, width: usize) -> Result<(), Error> {
    if record.len() >= width && filled_width(record) <= width {
        return Ok(());
    }
    Err(Error::at(
        line(record),
        format!("the row has {} cells, but the table has {width} columns", record.len()),
    ))
}

/// The text of a cell, without outer spaces or the quotes that follow such a space.
fn bare(cell: &[u8]) -> Option<&str> {
    let text = str::from_utf8(cell).ok()?;
    let inner = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(inner.filter(|_| text.starts_with(' ')).unwrap_or(text).trim())
}

/// A name or label as it was before [`super::write_csv`] guarded it.
pub(super) fn name(record: &ByteRecord, cell: usize) -> Result<String, Error> {
    let cell = record.get(cell).unwrap_or_default();
    let not_text = || {
        Error::at(line(record), format!("{} is not UTF-8: save the file as UTF-8", quoted(cell)))
    };
    let text = bare(cell).ok_or_else(not_text)?;
    Ok(text
        .strip_prefix('\'')
        .filter(|rest| super::writer::needs_guard(rest))
        .unwrap_or(text)
        .to_owned())
}

fn is_missing(cell: &[u8]) -> bool {
    bare(cell)
        .is_some_and(|text| MISSING.iter().any(|spelling| text.eq_ignore_ascii_case(spelling)))
}

/// The first of tab, semicolon, comma and space that most of the opening lines hold outside quotes.
fn delimiter(start: &[u8]) -> u8 {
    let lines = start
        .split(|byte| matches!(byte, b'\n' | b'\r'))
        .filter(|line| !line.trim_ascii().is_empty());
    let lines: Vec<_> = lines.filter(|line| !line.starts_with(b"#")).take(PREVIEW_ROWS).collect();
    let holds = |line: &[u8], mark: u8| {
        let line = if mark == b' ' { line.trim_ascii() } else { line };
        line.split(|&byte| byte == b'"').step_by(2).any(|unquoted| unquoted.contains(&mark))
    };
    let is_common =
        |&mark: &u8| 2 * lines.iter().filter(|line| holds(line, mark)).count() > lines.len();
    b"\t;, ".iter().copied().find(is_common).unwrap_or(b',')
}

/// Turns every kind of line end into one line feed, which is all that the CSV
/// reader counts.
struct LineFeeds<R> {
    source: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let length = self.source.read(buffer)?;
            if length == 0
                || (!self.after_return && memchr::memchr(b'\r', &buffer[..length]).is_none())
            {
                return Ok(length);
            }
            let mut kept = 0;
            for at in 0..length {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.after_return));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
