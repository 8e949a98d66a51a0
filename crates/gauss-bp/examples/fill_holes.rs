//! Fills the holes in a megapixel image. Given a folder, it saves the image before and after.
#![expect(clippy::print_stdout)]

use std::path::Path;
use std::time::Instant;

use gauss_bp::gauss_graph::{Graph, Model};
use gauss_bp::{Answer, Request};

const SIDE: usize = 1024;

/// Rings on a slope, in shades from 0 to 255.
fn shade(pixel: usize) -> f64 {
    let (y, x) = ((pixel / SIDE) as f64, (pixel % SIDE) as f64);
    80.0 + 70.0 * ((x - 400.0).hypot(y - 600.0) / 40.0).cos() + 0.1 * x
}

/// Round holes and scratches, and four in five of the other pixels.
fn is_lost(pixel: usize) -> bool {
    let (y, x) = (pixel / SIDE, pixel % SIDE);
    let in_hole = (x % 256).abs_diff(128).pow(2) + (y % 256).abs_diff(128).pow(2) < 20 * 20;
    in_hole || (x + 3 * y) % 400 < 20 || (x + 2 * y) % 5 > 0
}

fn save(path: &Path, shades: impl Iterator<Item = f64>) -> std::io::Result<()> {
    let mut image = format!("P5 {SIDE} {SIDE} 255\n").into_bytes();
    image.extend(shades.map(|shade| shade.round() as u8));
    std::fs::write(path, image)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (start, pixels) = (Instant::now(), 0..SIDE * SIDE);
    let prior = Model::intrinsic(&Graph::grid(&[SIDE, SIDE])?, 1.0)?;
    let known = pixels.clone().filter(|&pixel| !is_lost(pixel)).map(|pixel| (pixel, shade(pixel)));
    let posterior = prior.observe(known)?;
    let inference =
        gauss_bp::infer(&posterior, &Request { means_only: true, ..Request::default() })?;
    let Answer::Means { mean, .. } = inference.answer else { unreachable!("means were asked for") };

    let (lost, seconds) = (posterior.model().variable_count(), start.elapsed().as_secs_f64());
    let squares: f64 = pixels.clone().map(|pixel| (mean[pixel] - shade(pixel)).powi(2)).sum();
    println!("Filled {lost} pixels in {seconds:.2} s by {:?}.", inference.route);
    println!("They are typically {:.2} shades from the truth.", (squares / lost as f64).sqrt());
    if let Some(folder) = std::env::args_os().nth(1) {
        let damaged = pixels.map(|pixel| if is_lost(pixel) { 0.0 } else { shade(pixel) });
        save(&Path::new(&folder).join("damaged.pgm"), damaged)?;
        save(&Path::new(&folder).join("filled.pgm"), mean.into_iter())?;
    }
    Ok(())
}
