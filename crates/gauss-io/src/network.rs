//! Weighted graphs for drawing programs.

use std::io::{self, Write};

/// An undirected graph with named nodes and numbers on its edges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Network {
    /// The label of each node.
    pub nodes: Vec<String>,
    /// The two nodes of each edge.
    pub edges: Vec<(usize, usize)>,
    /// Attributes of the edges: a plain identifier, and one value per edge.
    pub attributes: Vec<(&'static str, Vec<f64>)>,
}

impl Network {
    /// Writes GraphML. A node's name is its `label`.
    pub fn write_graphml(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
        writeln!(out, r#"  <key id="label" for="node" attr.name="label" attr.type="string"/>"#)?;
        for (key, _) in &self.attributes {
            writeln!(
                out,
                r#"  <key id="{key}" for="edge" attr.name="{key}" attr.type="double"/>"#
            )?;
        }
        writeln!(out, r#"  <graph edgedefault="undirected">"#)?;
        for (node, name) in self.nodes.iter().enumerate() {
            writeln!(
                out,
                r#"    <node id="n{node}"><data key="label">{}</data></node>"#,
                markup_text(name)
            )?;
        }
        for (edge, (from, to)) in self.edges.iter().enumerate() {
            write!(out, r#"    <edge source="n{from}" target="n{to}">"#)?;
            for (key, values) in &self.attributes {
                write!(out, r#"<data key="{key}">{:?}</data>"#, values[edge])?;
            }
            writeln!(out, "</edge>")?;
        }
        writeln!(out, "  </graph>\n</graphml>")
    }

    /// Writes Graphviz DOT. The first attribute, taken to lie between −1 and 1, also sets each
    /// edge's width and colour.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "graph {{")?;
        for (node, name) in self.nodes.iter().enumerate() {
            // Graphviz reads both backslash escapes and HTML entities in a label.
            let label = markup_text(name).replace('\\', r"\\");
            writeln!(out, r#"  n{node} [label="{label}"];"#)?;
        }
        for (edge, (from, to)) in self.edges.iter().enumerate() {
            write!(out, "  n{from} -- n{to} [")?;
            for (key, values) in &self.attributes {
                write!(out, r#"{key}="{:?}", "#, values[edge])?;
            }
            let strength = self.attributes.first().map_or(0.0, |(_, values)| values[edge]);
            let colour = if strength < 0.0 { "firebrick" } else { "steelblue" };
            writeln!(out, "penwidth={:.2}, color={colour}];", 0.5 + 6.0 * strength.abs().min(1.0))?;
        }
        writeln!(out, "}}")
    }
}

/// `text` with nothing left that XML reads as markup, or forbids, in an element or between double
/// quotes.
pub fn markup_text(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => {
                escaped += &format!("&#{};", u32::from(character))
            }
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}
