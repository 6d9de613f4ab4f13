//! What is done about a video's rotation tag.

use std::path::Path;

use trepang_vision::geometry::Size;

/// The size of the frames once they are turned as a player turns them, or `None` if they are to be used as stored.
///
/// People calibrate on what they see, so a tag is applied. But a frame with two eyes side by side is wider than it is
/// high, so a quarter turn is applied only to a frame that is stored on its side.
pub fn turned_size(path: &Path, stored: Size, tag_degrees: i32) -> Option<Size> {
    let path = path.display();
    let degrees = tag_degrees.rem_euclid(360);
    let turned = match degrees {
        0 => return None,
        180 => Some(stored),
        90 | 270 if stored.height > stored.width => Some(Size::new(stored.height, stored.width)),
        _ => None,
    };
    match turned {
        Some(_) => log::warn!(
            "{path} has a rotation tag of {degrees} degrees, so its frames are turned as a player turns them. If the \
             calibration or the curves are of the frames as stored, remove the tag (see docs/cameras.md)"
        ),
        None => log::warn!(
            "{path} has a rotation tag of {degrees} degrees, which is ignored: its frames are used as stored, at {stored}"
        ),
    }
    turned
}
