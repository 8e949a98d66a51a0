//! Fuses two readings of a position by multiplying their potentials.
#![expect(clippy::print_stdout)]

use gauss_core::{Error, Gaussian, faer::mat};

fn main() -> Result<(), Error> {
    let radar = Gaussian::new(vec![10.0, 4.0], mat![[0.2, 0.0], [0.0, 9.0]])?;
    let camera = Gaussian::new(vec![12.0, 5.0], mat![[6.0, 0.5], [0.5, 0.3]])?;
    let (radar, camera) = (radar.to_information()?, camera.to_information()?);
    let fused = radar.potential().product(camera.potential())?.normalize()?;
    println!("position {:.3?}", fused.mean());
    println!("the camera removed {:.2} nats of entropy", radar.entropy() - fused.entropy());
    Ok(())
}
