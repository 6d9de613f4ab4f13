//! A copy of a picture that outlives its frame.

use super::{Picture, Plane};
use crate::geometry::Size;

pub struct Snapshot {
    bytes: [Vec<u8>; 3],
    /// The picture, less its bytes.
    shape: Option<Picture<'static>>,
}

impl Snapshot {
    /// Room for any format. Untouched pages cost nothing.
    pub fn with_room_for(size: Size) -> Self {
        Self { bytes: [(); 3].map(|()| Vec::with_capacity(3 * size.area())), shape: None }
    }

    pub fn copy(&mut self, picture: &Picture) {
        for (bytes, plane) in self.bytes.iter_mut().zip(&picture.planes) {
            bytes.clear();
            (0..plane.size.height).for_each(|y| bytes.extend_from_slice(plane.row(y)));
        }
        let packed = |plane: Plane| Plane {
            bytes: &[],
            stride: plane.row(0).len(),
            step: plane.step,
            size: plane.size,
            cell: plane.cell,
        };
        self.shape = Some(Picture { planes: picture.planes.map(packed), format: picture.format });
    }

    pub fn picture(&self) -> Option<Picture<'_>> {
        let shape = self.shape?;
        Some(Picture {
            planes: [0, 1, 2].map(|index| Plane { bytes: &self.bytes[index], ..shape.planes[index] }),
            ..shape
        })
    }
}
