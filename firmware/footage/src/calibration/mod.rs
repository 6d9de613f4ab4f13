//! Calibration files, in the dialects that people have them in.

mod entries;
mod error;
mod file;
mod kalibr;
mod lenses;
mod matrices;
mod middlebury;
mod oak;
mod opencv;
mod parts;
mod plausibility;
mod rigs;
mod ros;
mod side;
mod storage;
mod unit;
mod zed;

use entries::Entries;
pub use error::CalibrationError;
pub use file::CalibrationFile;
pub use parts::Part;
pub use rigs::Calibration;
pub use side::Side;
pub use storage::Array;
use storage::Storage;
pub use unit::Unit;
pub use zed::MODES as ZED_MODES;
