//! Other species than the spiny, temperate one.

use fastrand::Rng;

use super::{
    Dive,
    bodies::{AXIS_POINTS, Body, Kind, SPHERES_IN_A_PAPILLA, Sphere},
    texture::Colour,
};

/// The colour of the body, and that of its spots if it has any.
const SKINS: [(Colour, Option<Colour>); 4] = [
    (Colour::new(0.05, 0.05, 0.06), None),
    (Colour::new(0.52, 0.5, 0.42), Some(Colour::new(0.06, 0.05, 0.05))),
    (Colour::new(0.4, 0.16, 0.1), Some(Colour::new(0.8, 0.75, 0.6))),
    (Colour::new(0.85, 0.8, 0.72), None),
];

impl Dive {
    /// Makes each sea cucumber smooth, and black, sandy, spotted or pale. Its shape and length stay as they were.
    pub fn with_other_species(mut self) -> Self {
        let mut rng = Rng::with_seed(self.seed.rotate_left(32));
        for body in self.bodies.iter_mut().filter(|body| matches!(body.kind, Kind::SeaCucumber { .. })) {
            let (skin, spots) = SKINS[rng.usize(..SKINS.len())];
            reskin(body, skin, spots);
        }
        self
    }
}

fn reskin(body: &mut Body, skin: Colour, spots: Option<Colour>) {
    let papillae = body.spheres.split_off(AXIS_POINTS);
    body.spheres.iter_mut().for_each(|sphere| sphere.colour = skin);
    if let Some(colour) = spots {
        let bases = papillae.into_iter().step_by(SPHERES_IN_A_PAPILLA as usize);
        body.spheres.extend(bases.map(|base| Sphere { colour, radius: 0.7 * base.radius, ..base }));
    }
}
