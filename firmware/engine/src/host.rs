//! What the engine borrows from its caller for the length of one step.

use trepang_vision::{correction::Refined, geometry::Bounds, image::Picture};

/// A network did not run, or gave values that are not numbers. The frame gets the fault `MODEL_FAILED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NetworkFailed;

/// Writes the refiner's input. `None` if it cannot be made.
pub type FillStrips<'a> = &'a mut dyn FnMut(&mut [f32]) -> Option<()>;

/// The parts of a frame's work, for a caller that times them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    FrameChecks,
    SecondLook,
    /// With the refiner's runs.
    Stereo,
    Occlusion,
    Tracks,
}

/// The two networks that answer at once. The engine calls only those that its settings name.
pub trait Host {
    /// The second look's log odds that `bounds` holds a sea cucumber.
    fn look(&mut self, picture: &Picture, bounds: &Bounds) -> Result<f32, NetworkFailed>;

    /// Runs the refiner on what `fill` writes. `None` if `fill` gave `None`.
    fn refine(&mut self, fill: FillStrips) -> Result<Option<Refined>, NetworkFailed>;

    /// The work since the previous call belonged to this stage.
    fn finished(&mut self, _stage: Stage) {}
}
