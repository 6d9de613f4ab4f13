//! What a format's three planes mean.

use super::layout::Format;

#[derive(Clone, Copy)]
pub(crate) struct Colours {
    zero: [f32; 3],
    matrix: [[f32; 3]; 3],
}

impl Colours {
    pub fn of(format: Format) -> Self {
        let (black, luma, chroma) = match format {
            Format::Grey | Format::Rgb => {
                return Self { zero: [0.0; 3], matrix: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] };
            }
            Format::Planar(_) => (0.0, 1.0, 1.0),
            Format::Yuyv | Format::Uyvy | Format::Nv12 => (16.0, 255.0 / 219.0, 255.0 / 224.0),
        };
        let matrix = [[0.0, 1.402], [-0.344_136, -0.714_136], [1.772, 0.0]]
            .map(|[blue, red]| [luma, blue * chroma, red * chroma]);
        Self { zero: [black, 128.0, 128.0], matrix }
    }

    /// Turns one sample of each plane into red, green and blue, from 0 to 255.
    #[inline(always)]
    pub fn to_rgb(self, samples: [f32; 3]) -> [f32; 3] {
        let [first, second, third] = [0, 1, 2].map(|plane| samples[plane] - self.zero[plane]);
        self.matrix.map(|row| (row[0] * first + row[1] * second + row[2] * third).clamp(0.0, 255.0))
    }
}
