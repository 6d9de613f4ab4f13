//! Fits a picture into a network's input in one pass, as Ultralytics' models expect it.

use crate::{
    geometry::{Pixel, Size},
    image::{Picture, taps},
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
}

impl Placement {
    pub fn new(picture: Size, input: Size) -> Self {
        let gain = f64::min(input.width as f64 / picture.width as f64, input.height as f64 / picture.height as f64);
        let scale = |side: usize| ((side as f64 * gain).round_ties_even() as usize).max(1);
        let scaled = Size::new(scale(picture.width), scale(picture.height));
        Self { picture, scaled, left: (input.width - scaled.width) / 2, top: (input.height - scaled.height) / 2 }
    }

    /// Picture pixels for each input pixel, along x and y.
    pub fn scale(&self) -> Pixel {
        self.picture.bounds().extent().component_div(&self.scaled.bounds().extent())
    }

    /// Networks count from the input's corner; we count from the centre of the picture's first pixel.
    pub fn to_picture(&self, in_input: Pixel) -> Pixel {
        (in_input - Pixel::new(self.left as f64, self.top as f64)).component_mul(&self.scale()).add_scalar(-0.5)
    }
}

pub struct Letterbox {
    input: Size,
    /// For each plane and output column: two byte offsets in a row, and the second one's share.
    columns: [Vec<(u32, u32, u32)>; 3],
}

impl Letterbox {
    pub fn new(input: Size) -> Self {
        Self { input, columns: std::array::from_fn(|_| Vec::with_capacity(input.width)) }
    }

    /// Fills `tensor`, which is three planes of the input's size: red, green and blue, from 0 to 1.
    pub fn fill(&mut self, picture: &Picture, tensor: &mut [f32]) -> Placement {
        let place = Placement::new(picture.size(), self.input);
        let source = |index: usize, scale: f64, cell: usize| ((index as f64 + 0.5) * scale / cell as f64 - 0.5) as f32;
        for (columns, plane) in self.columns.iter_mut().zip(&picture.planes) {
            columns.clear();
            columns.extend((0..place.scaled.width).map(|x| {
                let (first, second, share) = taps(source(x, place.scale().x, plane.cell.width), plane.size.width);
                ((first * plane.step) as u32, (second * plane.step) as u32, fixed(share))
            }));
        }
        if place.scaled != self.input {
            tensor.fill(PADDING);
        }
        let (red, rest) = tensor.split_at_mut(self.input.area());
        let (green, blue) = rest.split_at_mut(self.input.area());
        for y in 0..place.scaled.height {
            let start = (place.top + y) * self.input.width + place.left;
            let mut rows = [&mut *red, &mut *green, &mut *blue].map(|plane| &mut plane[start..][..place.scaled.width]);
            for ((out, columns), plane) in rows.iter_mut().zip(&self.columns).zip(&picture.planes) {
                let (top, bottom, down) = taps(source(y, place.scale().y, plane.cell.height), plane.size.height);
                let (top, bottom, down) = (plane.row(top), plane.row(bottom), fixed(down));
                for (out, &(first, second, across)) in out.iter_mut().zip(columns) {
                    let along = |row: &[u8]| {
                        (u32::from(row[first as usize]) * (ONE - across) + u32::from(row[second as usize]) * across)
                            >> 4
                    };
                    *out = ((((along(top) * (ONE - down)) >> 16) + ((along(bottom) * down) >> 16) + 2) >> 2) as f32;
                }
            }
            let [red, green, blue] = rows;
            for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
                [*red, *green, *blue] = picture.to_rgb([*red, *green, *blue]).map(|channel| channel * (1.0 / 255.0));
            }
        }
        place
    }
}
