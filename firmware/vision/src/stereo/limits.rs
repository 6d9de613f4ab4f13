//! The most that is matched for one animal, which fixes the memory that is reserved.

use crate::geometry::Size;

/// Larger animals are sampled more coarsely, so that the cost of one has a ceiling.
pub const LONGEST_SIDE: f64 = 176.0;
pub const MOST_SHIFTS: usize = 640;
/// Room around the body for windows, gradients and row error.
pub const MARGIN: f64 = 12.0;
const SIDE: usize = (LONGEST_SIDE + 2.0 * MARGIN) as usize + 2;
pub const LARGEST_WINDOW: Size = Size::new(SIDE + MOST_SHIFTS, SIDE);
