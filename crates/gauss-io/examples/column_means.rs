//! Prints the mean of each column of a table, holding one block of rows at a time.
#![expect(clippy::print_stdout)]

use gauss_io::{Error, TableOptions, TableReader};

fn main() -> Result<(), Error> {
    let options = TableOptions::default();
    let mut reader = match std::env::args_os().nth(1) {
        Some(path) => TableReader::open(path.as_ref(), &options)?,
        None => {
            TableReader::from_text("height,weight\n170,65\n182,\n164,58\n".as_bytes(), &options)?
        }
    };
    let mut sums = vec![(0.0, 0.0); reader.names().len()];
    while let Some(block) = reader.next_block()? {
        for row in block.chunks(sums.len()) {
            for ((sum, count), value) in
                sums.iter_mut().zip(row).filter(|(_, value)| !value.is_nan())
            {
                (*sum, *count) = (*sum + value, *count + 1.0);
            }
        }
    }
    for (name, (sum, count)) in reader.names().iter().zip(sums) {
        println!("{name}: {}", sum / count);
    }
    Ok(())
}
