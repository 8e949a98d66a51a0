//! The commands that hold new rows against a model.

mod embed;
mod predict;
mod score;
mod table;

pub(crate) use embed::Embed;
pub(crate) use predict::Predict;
pub(crate) use score::Score;
