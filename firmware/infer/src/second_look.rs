//! The classifier that looks again at a box, from close up, and says whether it holds a sea cucumber.

use ort::{session::Session, value::TensorElementType};
use trepang_vision::{
    geometry::{Bounds, Pixel, Size},
    image::Picture,
    letterbox::Letterbox,
};
use trepang_wire::Provider;

use crate::{InferError, contract::Input, loading::Network, network::Buffers, provider::Plan};

const EXPECTED: &str = "a second look, as `trepang-training export` writes from a run of --size second-look";
/// The side of the window that it is shown, in longer sides of the box. Training uses the same.
const CONTEXT: f64 = 1.4;
const LEAST_WINDOW_PX: f64 = 32.0;
/// How far a provider's log odds may be from the CPU's. Each rounds to eight bits a little differently.
const TOLERANCE: f32 = 0.6;

pub struct SecondLook {
    buffers: Buffers,
    letterbox: Letterbox,
    session: Session,
}

impl SecondLook {
    /// The part of the picture that it is shown for a box.
    pub fn window<'a>(picture: &Picture<'a>, bounds: &Bounds) -> Picture<'a> {
        let side = (CONTEXT * bounds.extent().max()).max(LEAST_WINDOW_PX).round() as usize;
        picture.window(bounds.centre(), Size::new(side, side))
    }

    /// The log odds that `bounds` holds a sea cucumber.
    pub fn look(&mut self, picture: &Picture, bounds: &Bounds) -> Result<f32, InferError> {
        let window = Self::window(picture, bounds);
        self.buffers.fill(|input| self.letterbox.fill(&window, input))?;
        self.buffers.run(&mut self.session)?;
        self.buffers.check_numbers()?;
        Ok(self.buffers.outputs[0].values[0])
    }
}

impl Network for SecondLook {
    fn on_host(mut session: Session, _: Provider) -> Result<Self, InferError> {
        let Input { size, .. } = Input::of(&session)?;
        let buffers = Buffers::on_host(&mut session, TensorElementType::Float32, [1, 3, size.height, size.width])?;
        let outputs: Vec<_> = buffers.outputs.iter().map(|output| &output.shape[..]).collect();
        if !matches!(outputs[..], [shape] if shape.iter().all(|&side| side == 1)) {
            return Err(InferError::Contract { found: format!("outputs {outputs:?}"), expected: EXPECTED });
        }
        Ok(Self { buffers, letterbox: Letterbox::new(size), session })
    }

    fn twin(&mut self, session: Session, plan: &Plan) -> Result<Self, InferError> {
        Self::on_host(session, plan.provider)
    }

    fn finds(&mut self, picture: &Picture, animal: &Bounds) -> Result<bool, InferError> {
        Ok(self.look(picture, animal)? > 0.0)
    }

    fn agrees_with(&mut self, cpu: &mut Self, picture: &Picture) -> Result<bool, InferError> {
        let middle = Bounds::around([picture.size().bounds().centre()]).grown(LEAST_WINDOW_PX);
        let beside = middle.shifted(Pixel::x() * middle.extent().x);
        for bounds in [middle, beside] {
            if (self.look(picture, &bounds)? - cpu.look(picture, &bounds)?).abs() > TOLERANCE {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
