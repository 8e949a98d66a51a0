//! The text of a table.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::TableOptions;
use super::lines::Lines;
use crate::{Error, has_extension};

/// The lines of a file, or of standard input for `-`, and a note on any choice that was made.
pub(super) fn open(path: &Path, options: &TableOptions) -> Result<(Lines, Option<String>), Error> {
    let is_any = |extensions: &[&str]| extensions.iter().any(|known| has_extension(path, known));
    #[cfg(feature = "xlsx")]
    if is_any(&["xlsx", "xlsm"]) {
        let (text, note) = super::workbook::read(path, options.sheet.as_deref())?;
        return Ok((Lines::new(Box::new(std::io::Cursor::new(text)), Some(b'\t'), false)?, note));
    }
    if is_any(&["xlsx", "xlsm"]) {
        return Err(Error::new("workbooks need the feature xlsx of gauss-io"));
    } else if is_any(&["xls", "xlsb", "ods", "numbers"]) {
        return Err(Error::new("this kind of workbook is not read: save it as .xlsx or CSV"));
    } else if options.sheet.is_some() {
        return Err(Error::new("only an .xlsx workbook has sheets: leave out --sheet"));
    }
    let lines = match path == Path::new("-") {
        true => decode(std::io::stdin(), options),
        false => decode(std::fs::File::open(path)?, options),
    };
    Ok((lines?, None))
}

/// The lines of `bytes`. UTF-8 passes through unchecked, so that a fault is reported at its cell.
pub(super) fn decode(bytes: impl Read + 'static, options: &TableOptions) -> Result<Lines, Error> {
    let encoding = options.encoding.as_deref().map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::new(format!(
                "no encoding is called {label}; the usual ones are windows-1252, latin1, \
                 macintosh, shift_jis, gbk and utf-16le"
            ))
        })
    });
    let text = DecodeReaderBytesBuilder::new()
        .encoding(encoding.transpose()?.filter(|&encoding| encoding != UTF_8))
        .utf8_passthru(true)
        .bom_override(true)
        .strip_bom(true)
        .build(bytes);
    let is_one_column = options.expected_columns == Some(1) || options.expected_cells.is_some();
    Lines::new(Box::new(text), options.delimiter, is_one_column)
}
