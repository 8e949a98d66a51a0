#![doc = include_str!("../README.md")]

mod error;
mod matrix_market;
#[cfg(feature = "serde")]
mod model_file;
mod network;
mod npy;
mod output;
mod pages;
mod table;
mod text;
mod vector;

pub use error::Error;
pub use matrix_market::{MatrixMarket, write_matrix_market};
#[cfg(feature = "serde")]
pub use model_file::{ModelFile, write_model, write_typed_model};
pub use network::{Network, markup_text};
pub use npy::{Array, write_npy};
pub use output::{PendingFile, has_extension};
pub use table::{
    Cell, NamedCells, Table, TableOptions, TableReader, read_groups, read_named_cells, write_csv,
};
pub use vector::read_vector;
