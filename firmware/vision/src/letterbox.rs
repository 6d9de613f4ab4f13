//! Fits a picture into a network's input in one pass, as Ultralytics' models expect it.

use crate::{
    geometry::{Pixel, Size},
    image::{Picture, Plane, taps},
    simd::widest,
};

const PADDING: f32 = 114.0 / 255.0;
/// Blending is in fixed point and rounds as OpenCV does. Half a grey level moves some models' boxes by pixels.
const ONE: u32 = 1 << 11;

fn fixed(share: f32) -> u32 {
    (share * ONE as f32).round_ties_even() as u32
}

/// Where a picture lies in the input: centred, with any odd pixel of padding at the bottom or right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    picture: Size,
    pub scaled: Size,
    left: usize,
    top: usize,
    /// The input's rows are the picture's columns.
    is_turned: bool,
}

impl Placement {
    pub fn new(picture: Size, input: Size) -> Self {
        let gain = f64::min(input.width as f64 / picture.width as f64, input.height as f64 / picture.height as f64);
        let scale = |side: usize| ((side as f64 * gain).round_ties_even() as usize).max(1);
        let scaled = Size::new(scale(picture.width), scale(picture.height));
        let (left, top) = ((input.width - scaled.width) / 2, (input.height - scaled.height) / 2);
        Self { picture, scaled, left, top, is_turned: false }
    }

    /// Picture pixels for each input pixel, along x and y.
    pub fn scale(&self) -> Pixel {
        self.picture.bounds().extent().component_div(&self.scaled.bounds().extent())
    }

    /// Networks count from the input's corner; we count from the centre of the picture's first pixel.
    pub fn to_picture(&self, in_input: Pixel) -> Pixel {
        let in_input = if self.is_turned { in_input.yx() } else { in_input };
        (in_input - Pixel::new(self.left as f64, self.top as f64)).component_mul(&self.scale()).add_scalar(-0.5)
    }
}

/// Resizes one plane's rows, and keeps the last two: the next output row often needs one of them again.
struct Across {
    /// For each output column: two byte offsets in a row, and the second one's share.
    columns: Vec<(u32, u32, u32)>,
    /// The bytes from each column to the next and between its taps, if those and the share never change.
    rhythm: Option<(u32, u32)>,
    rows: [(Option<usize>, Vec<u16>); 2],
}

impl Across {
    fn new(width: usize) -> Self {
        Self { columns: Vec::with_capacity(width), rhythm: None, rows: [(); 2].map(|()| (None, vec![0; width])) }
    }

    fn begin(&mut self, plane: &Plane, place: &Placement) {
        self.columns.clear();
        self.columns.extend((0..place.scaled.width).map(|x| {
            let (first, second, share) = taps(source(x, place.scale().x, plane.cell.width), plane.size.width);
            let second = if fixed(share) == 0 { first } else { second };
            ((first * plane.step) as u32, (second * plane.step) as u32, fixed(share))
        }));
        let beat =
            |pair: &[(u32, u32, u32)]| (pair[1].0 - pair[0].0, pair[1].1 - pair[1].0, pair[1].2.abs_diff(pair[0].2));
        let mut beats = self.columns.windows(2).map(beat);
        let steady = beats.next().filter(|first| first.2 == 0 && beats.all(|other| other == *first));
        self.rhythm = steady.map(|(advance, apart, _)| (advance, apart));
        self.rows.iter_mut().for_each(|row| row.0 = None);
    }

    /// Makes `self.rows[y % 2]` row `y`.
    #[inline(always)]
    fn load(&mut self, plane: &Plane, y: usize) {
        let (held, out) = &mut self.rows[y % 2];
        if held.replace(y) == Some(y) {
            return;
        }
        let (row, (start, _, share)) = (plane.row(y), self.columns[0]);
        let (from, out) = (&row[start as usize..], &mut out[..self.columns.len()]);
        // HD720's planes in each format. With constant strides the loads become vector shuffles.
        let done = match self.rhythm {
            Some((1, 0)) => steadily::<1, 0>(from, share, out),
            Some((2, 0)) => steadily::<2, 0>(from, share, out),
            Some((2, 1)) => steadily::<2, 1>(from, share, out),
            Some((4, 0)) => steadily::<4, 0>(from, share, out),
            Some((4, 2)) => steadily::<4, 2>(from, share, out),
            Some((6, 3)) => steadily::<6, 3>(from, share, out),
            _ => 0,
        };
        for (out, &(first, second, share)) in out[done..].iter_mut().zip(&self.columns[done..]) {
            *out = blend(row[first as usize], row[second as usize], share);
        }
    }
}

#[inline(always)]
fn blend(first: u8, second: u8, share: u32) -> u16 {
    ((u32::from(first) * (ONE - share) + u32::from(second) * share) >> 4) as u16
}

/// Gives how many it filled.
#[inline(always)]
fn steadily<const ADVANCE: usize, const APART: usize>(row: &[u8], share: u32, out: &mut [u16]) -> usize {
    let cells = row.as_chunks::<ADVANCE>().0;
    for (out, cell) in out.iter_mut().zip(cells) {
        *out = blend(cell[0], cell[APART], share);
    }
    cells.len().min(out.len())
}

fn source(index: usize, scale: f64, cell: usize) -> f32 {
    ((index as f64 + 0.5) * scale / cell as f64 - 0.5) as f32
}

pub struct Letterbox {
    input: Size,
    planes: [Across; 3],
}

impl Letterbox {
    pub fn new(input: Size) -> Self {
        Self { input, planes: [(); 3].map(|()| Across::new(input.width)) }
    }

    /// Fills `tensor`, which is three planes of the input's size: red, green and blue, from 0 to 1.
    pub fn fill(&mut self, picture: &Picture, tensor: &mut [f32]) -> Placement {
        let place = Placement::new(picture.size(), self.input);
        self.planes.iter_mut().zip(&picture.planes).for_each(|(across, plane)| across.begin(plane, &place));
        let (red, rest) = tensor.split_at_mut(self.input.area());
        let (green, blue) = rest.split_at_mut(self.input.area());
        let mut channels = [red, green, blue].map(|channel| channel.chunks_exact_mut(self.input.width));
        for y in 0..self.input.height {
            let is_picture = (place.top..place.top + place.scaled.height).contains(&y);
            let rows = channels.each_mut().map(|rows| {
                let (left, rest) = rows.next().unwrap_or_default().split_at_mut(place.left);
                let (middle, right) = rest.split_at_mut(if is_picture { place.scaled.width } else { 0 });
                [left, right].into_iter().for_each(|padding| padding.fill(PADDING));
                middle
            });
            if is_picture {
                widest!(self.fill_row(picture, &place, y - place.top, rows));
            }
        }
        place
    }

    #[inline(always)]
    fn fill_row(&mut self, picture: &Picture, place: &Placement, y: usize, mut rows: [&mut [f32]; 3]) {
        for ((out, across), plane) in rows.iter_mut().zip(&mut self.planes).zip(&picture.planes) {
            let (top, bottom, down) = taps(source(y, place.scale().y, plane.cell.height), plane.size.height);
            let (bottom, down) = (if fixed(down) == 0 { top } else { bottom }, fixed(down) as u16);
            across.load(plane, top);
            across.load(plane, bottom);
            let part = |value: u16, share: u16| ((u32::from(value) * u32::from(share)) >> 16) as u16;
            for ((out, &top), &bottom) in out.iter_mut().zip(&across.rows[top % 2].1).zip(&across.rows[bottom % 2].1) {
                *out = f32::from((part(top, ONE as u16 - down) + part(bottom, down) + 2) >> 2);
            }
        }
        let ([red, green, blue], colours) = (rows, picture.colours());
        for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
            [*red, *green, *blue] = colours.to_rgb([*red, *green, *blue]).map(|channel| channel * (1.0 / 255.0));
        }
    }
}

/// Lays an upright picture on its side, so that it fills a wide input. The bed has no way up, seen from above.
pub struct TurningLetterbox {
    level: Letterbox,
    upright: Letterbox,
    /// The upright picture before it is turned. Its pages cost nothing until one comes.
    staging: Vec<f32>,
}

impl TurningLetterbox {
    pub fn new(input: Size) -> Self {
        let upright = Letterbox::new(Size::new(input.height, input.width));
        Self { level: Letterbox::new(input), upright, staging: vec![0.0; 3 * input.area()] }
    }

    /// As [`Letterbox::fill`], but turned where that may be done and leaves less padding.
    pub fn fill(&mut self, picture: &Picture, may_turn: bool, tensor: &mut [f32]) -> Placement {
        let filled = |letterbox: &Letterbox| Placement::new(picture.size(), letterbox.input).scaled.area();
        if !may_turn || filled(&self.level) >= filled(&self.upright) {
            return self.level.fill(picture, tensor);
        }
        let place = self.upright.fill(picture, &mut self.staging);
        let Size { width, height } = self.level.input;
        for (from, to) in self.staging.chunks_exact(width * height).zip(tensor.chunks_exact_mut(width * height)) {
            for (y, row) in to.chunks_exact_mut(width).enumerate() {
                let column = from[y..].iter().step_by(height);
                row.iter_mut().zip(column).for_each(|(out, value)| *out = *value);
            }
        }
        Placement { is_turned: true, ..place }
    }
}
