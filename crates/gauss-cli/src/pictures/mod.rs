//! Pictures, as SVG.
//!
//! Each has a bounded number of marks, whatever its input, and says under its title what it leaves
//! out. Only plain shapes and text are used, so that slide programs show what browsers do.

mod axes;
mod colour;
#[cfg_attr(not(test), expect(dead_code, reason = "for the commands that give a matrix"))]
mod heat_map;
mod labels;
mod layout;
mod network;
#[cfg_attr(not(test), expect(dead_code, reason = "for the commands that iterate"))]
mod residuals;
mod selection;
mod series;
mod svg;
#[cfg(test)]
mod tests;
mod tree;
mod view;

#[cfg_attr(not(test), expect(unused_imports))]
pub(crate) use {heat_map::heat_map, residuals::residuals};

pub(crate) use network::network;
pub(crate) use selection::SelectionPath;
pub(crate) use series::{MAX_PANELS, Panel, Timeline, series};
pub(crate) use tree::computation_tree;
