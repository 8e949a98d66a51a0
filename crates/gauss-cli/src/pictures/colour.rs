//! Colours that stay apart for readers with any common colour blindness.

pub(super) const INK: &str = "#1f2933";
pub(super) const MUTED: &str = "#5f6b76";
pub(super) const FAINT: &str = "#a9b2bb";
pub(super) const GRID: &str = "#e6e9ec";
pub(super) const BLUE: &str = "#1b63a8";
pub(super) const PALE_BLUE: &str = "#c9ddf0";
pub(super) const RED: &str = "#c8401b";

/// Red at −1, through nearly white at 0, to blue at 1.
pub(super) fn signed(value: f64) -> String {
    const ZERO: [f64; 3] = [247.0, 247.0, 247.0];
    let (middle, end) = match value < 0.0 {
        true => ([236.0, 143.0, 102.0], [176.0, 44.0, 16.0]),
        false => ([104.0, 166.0, 212.0], [18.0, 78.0, 146.0]),
    };
    let size = 2.0 * value.abs().min(1.0);
    let (from, to, share) =
        if size < 1.0 { (ZERO, middle, size) } else { (middle, end, size - 1.0) };
    let [red, green, blue] = [0, 1, 2].map(|i| (from[i] + share * (to[i] - from[i])).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
