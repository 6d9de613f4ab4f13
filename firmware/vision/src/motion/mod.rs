//! How far the whole picture slid since the last frame, from a pair of thumbnails.
//!
//! Every slide is tried at half the thumbnails' size, and the best two are then judged at full size. Between stills
//! the camera also turns, so the earlier thumbnail is turned a little each way until it fits.

mod thumbnail;

use thumbnail::{HEIGHT, Halved, Padded, Thumbnail, WIDTH};

use crate::{geometry::Pixel, image::Plane};

/// The largest slide that is looked for, in halved cells: five eighths of the picture each way.
const REACH: [usize; 2] = [5 * WIDTH / 16, 5 * HEIGHT / 16];
/// In radians. Half way between two of them, the picture's edge is still within a cell of its place.
const TURNS: [f64; 5] = [0.0, -0.06, 0.06, -0.12, 0.12];
/// An agreement that chance does not reach, so that the search can stop.
const SURE_AGREEMENT: f32 = 0.4;
/// A weaker one must reach this, and be `LEAST_LEAD` times that of any other slide.
const LEAST_AGREEMENT: f32 = 0.15;
const LEAST_LEAD: f32 = 1.6;
/// Slides within this many cells of each other are the same one.
const PEAK_WIDTH: usize = 6;

#[derive(Default)]
pub struct Motion {
    previous: Option<Thumbnail>,
}

#[derive(Clone, Copy)]
struct Slide {
    /// Of the earlier picture's middle.
    cells: Pixel,
    turn: f64,
    agreement: f32,
}

impl Motion {
    /// In pixels, at the middle of what both pictures show. `None` on the first frame, and where the bed is too plain
    /// to tell.
    pub fn follow(&mut self, picture: &Plane) -> Option<Pixel> {
        let current = Thumbnail::of(picture);
        let previous = self.previous.replace(current.clone())?;
        let cell = Pixel::new(picture.size.width as f64 / WIDTH as f64, picture.size.height as f64 / HEIGHT as f64);
        let best = search(&previous, &current, cell)?;
        let pixels = best.cells.component_mul(&cell);
        // The shared part's middle lies half of the slide from the picture's, so the turn moves it too.
        Some(pixels + Pixel::new(pixels.y, -pixels.x) * best.turn / 2.0)
    }
}

fn search(previous: &Thumbnail, current: &Thumbnail, cell: Pixel) -> Option<Slide> {
    let fine = current.padded();
    let coarse = current.halved().padded();
    let mut slides = heapless::Vec::<Slide, { 2 * TURNS.len() }>::new();
    for turn in TURNS {
        let turned = if turn == 0.0 { previous } else { &previous.turned(turn, cell) };
        let [first, second] = two_peaks(&turned.halved(), &coarse).map(|peak| refine(turned, &fine, peak, turn));
        let better = if first.agreement >= second.agreement { first } else { second };
        if better.agreement >= SURE_AGREEMENT {
            return Some(better);
        }
        slides.extend([first, second]);
    }
    let best = *slides.iter().max_by(|a, b| a.agreement.total_cmp(&b.agreement))?;
    let mut rivals = slides.iter().filter(|slide| (slide.cells - best.cells).amax() > PEAK_WIDTH as f64);
    let leads = rivals.all(|rival| best.agreement >= LEAST_LEAD * rival.agreement);
    (leads && best.agreement >= LEAST_AGREEMENT).then_some(best)
}

/// The best slide and the best one elsewhere, in cells of the full thumbnail.
fn two_peaks(previous: &Halved, current: &Padded<{ HEIGHT / 2 }>) -> [[isize; 2]; 2] {
    const COLUMNS: usize = 2 * REACH[0] + 1;
    const SLIDES: usize = COLUMNS * (2 * REACH[1] + 1);
    let slide =
        |index: usize| [(index % COLUMNS) as isize - REACH[0] as isize, (index / COLUMNS) as isize - REACH[1] as isize];
    let agreements: [f32; SLIDES] = std::array::from_fn(|index| previous.agreement(current, slide(index)));
    let by_agreement = |a: &usize, b: &usize| agreements[*a].total_cmp(&agreements[*b]);
    let best = slide((0..SLIDES).max_by(by_agreement).unwrap_or_default());
    let is_elsewhere = |index: &usize| {
        let [x, y] = slide(*index);
        x.abs_diff(best[0]).max(y.abs_diff(best[1])) > PEAK_WIDTH / 2
    };
    let second = slide((0..SLIDES).filter(is_elsewhere).max_by(by_agreement).unwrap_or_default());
    [best, second].map(|[x, y]| [2 * x, 2 * y])
}

/// The peak next to a rough slide, to a fraction of a cell.
fn refine(previous: &Thumbnail, current: &Padded<HEIGHT>, rough: [isize; 2], turn: f64) -> Slide {
    let at = |x, y| previous.agreement(current, [x, y]);
    let near = (-1..=1).flat_map(|down| (-1..=1).map(move |across| (rough[0] + across, rough[1] + down)));
    let scored = near.map(|(x, y)| (at(x, y), x, y));
    let (agreement, x, y) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    let summit = |before: f32, after: f32| {
        let curvature = (2.0 * agreement - before - after).max(1e-3);
        f64::from(0.5 * (after - before) / curvature).clamp(-0.5, 0.5)
    };
    let fraction = Pixel::new(summit(at(x - 1, y), at(x + 1, y)), summit(at(x, y - 1), at(x, y + 1)));
    Slide { cells: Pixel::new(x as f64, y as f64) + fraction, turn, agreement }
}
