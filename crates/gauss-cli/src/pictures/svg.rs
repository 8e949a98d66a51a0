//! A page of shapes and text.

use std::io::{self, Write};

use gauss_io::markup_text;

use super::colour::{INK, MUTED};

/// Pixels right of and below the top left corner.
pub(super) type Point = [f64; 2];

/// The margin around everything, and the height of the title and its caption.
pub(super) const MARGIN: f64 = 28.0;
pub(super) const HEADING: f64 = 84.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) right: f64,
    pub(super) bottom: f64,
}

impl Area {
    pub(super) fn around([x, y]: Point, width: f64, height: f64) -> Self {
        let (across, down) = (width / 2.0, height / 2.0);
        Self { left: x - across, top: y - down, right: x + across, bottom: y + down }
    }

    pub(super) fn width(&self) -> f64 {
        self.right - self.left
    }

    pub(super) fn height(&self) -> f64 {
        self.bottom - self.top
    }

    pub(super) fn centre(&self) -> Point {
        [self.left.midpoint(self.right), self.top.midpoint(self.bottom)]
    }

    pub(super) fn contains(&self, [x, y]: Point) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }
}

/// How text is set. Its point is halfway up the letters.
#[derive(Clone, Copy)]
pub(super) struct Font {
    size: f64,
    colour: &'static str,
    anchor: &'static str,
    is_bold: bool,
    degrees: f64,
}

impl Font {
    pub(super) const fn new(size: f64) -> Self {
        Self { size, colour: INK, anchor: "start", is_bold: false, degrees: 0.0 }
    }

    pub(super) const fn coloured(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    pub(super) const fn centred(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub(super) const fn ending(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub(super) const fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub(super) const fn turned(self, degrees: f64) -> Self {
        Self { degrees, ..self }
    }

    /// A generous guess, since the viewer chooses the typeface.
    pub(super) fn width(&self, text: &str) -> f64 {
        let share = |letter: char| match letter {
            'i' | 'j' | 'l' | 't' | 'f' | 'r' | 'I' | '.' | ',' | ' ' | ':' | '-' => 0.35,
            'm' | 'w' | 'M' | 'W' => 0.92,
            'A'..='Z' => 0.71,
            '\u{2e80}'.. => 1.0,
            _ => 0.61,
        };
        self.size * text.chars().map(share).sum::<f64>()
    }
}

/// `text` cut to `most` letters. Both ends stay, since long names often differ only at one.
pub(super) fn shorten(text: &str, most: usize) -> String {
    let letters = Vec::from_iter(text.chars());
    if letters.len() <= most {
        return text.to_owned();
    }
    let (start, end) = (&letters[..most / 2], &letters[letters.len() - (most - 1) / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

pub(super) struct Svg(String);

impl Svg {
    pub(super) fn new(width: f64, height: f64, title: &str, caption: &str) -> Self {
        let title = shorten(title, ((width - 2.0 * MARGIN) / 12.5) as usize);
        let mut svg = Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" stroke-linecap=\"round\" \
             stroke-linejoin=\"round\" font-family=\"Helvetica, Arial, 'Liberation Sans', \
             'DejaVu Sans', sans-serif\">\n<title>{}</title>\n",
            markup_text(&title)
        ));
        svg.rectangle(Area { left: 0.0, top: 0.0, right: width, bottom: height }, "#fff", 1.0);
        svg.text([MARGIN, 32.0], &title, Font::new(21.0).bold());
        let size = ((width - 2.0 * MARGIN) / Font::new(1.0).width(caption)).min(14.0);
        svg.text([MARGIN, 58.0], caption, Font::new(size).coloured(MUTED));
        svg
    }

    /// Adds an element that holds none of the user's text.
    pub(super) fn element(&mut self, element: &str) {
        self.0.extend([element, "\n"]);
    }

    pub(super) fn text(&mut self, [x, y]: Point, text: &str, font: Font) {
        let Font { size, colour, anchor, is_bold, degrees } = font;
        let weight = if is_bold { r#" font-weight="bold""# } else { "" };
        let turn = match degrees {
            0.0 => String::new(),
            _ => format!(r#" transform="rotate({degrees} {x:.1} {y:.1})""#),
        };
        self.element(&format!(
            r#"<text x="{x:.1}" y="{:.1}" font-size="{size:.1}" fill="{colour}" text-anchor="{anchor}"{weight}{turn}>{}</text>"#,
            y + 0.35 * size,
            markup_text(text)
        ));
    }

    pub(super) fn rectangle(&mut self, area: Area, fill: &str, opacity: f64) {
        let (Area { left, top, .. }, width, height) = (area, area.width(), area.height());
        self.element(&format!(
            r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}" opacity="{opacity}"/>"#
        ));
    }

    pub(super) fn circle(&mut self, [x, y]: Point, radius: f64, fill: &str, outline: &str) {
        self.element(&format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}" fill="{fill}" stroke="{outline}"/>"#
        ));
    }

    /// A line through the points. One that has a single point is a dot.
    pub(super) fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        let dot = if points.len() == 1 { "h0.01" } else { "" };
        self.element(&format!(
            r#"<path d="M{}{dot}" fill="none" stroke="{colour}" stroke-width="{width:.1}"/>"#,
            coordinates(points)
        ));
    }

    pub(super) fn polygon(&mut self, points: &[Point], fill: &str) {
        self.element(&format!(r#"<path d="M{}z" fill="{fill}"/>"#, coordinates(points)));
    }

    pub(super) fn write(self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}</svg>", self.0)
    }
}

fn coordinates(points: &[Point]) -> String {
    Vec::from_iter(points.iter().map(|[x, y]| format!("{x:.1},{y:.1}"))).join(" ")
}
