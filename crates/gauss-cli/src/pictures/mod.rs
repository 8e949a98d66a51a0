//! Pictures, as SVG.
//!
//! Each has a bounded number of marks, whatever its input, and says under its title what it leaves
//! out. Only plain shapes and text are used, so that slide programs show what browsers do.

mod axes;
mod colour;
mod heat_map;
mod labels;
mod layout;
mod network;
mod residuals;
mod selection;
mod series;
mod svg;
#[cfg(test)]
mod tests;
mod tree;
mod view;

pub(crate) use heat_map::heat_map;
pub(crate) use network::network;
pub(crate) use residuals::residuals;
pub(crate) use selection::SelectionPath;
pub(crate) use series::{MAX_PANELS, Panel, Timeline, series};
pub(crate) use tree::computation_tree;
