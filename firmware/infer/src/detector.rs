//! Pictures in, detections out.

use std::time::{Duration, Instant};

use ort::session::Session;
use trepang_vision::{
    geometry::{Bounds, Size},
    image::Picture,
    letterbox::TurningLetterbox,
};
use trepang_wire::Provider;

use crate::{
    Detection, InferError,
    agreement::agrees,
    contract::{Contract, Input, Layout},
    decode::{Decoder, MAX_DETECTIONS},
    loading::Network,
    merge::Merger,
    network::Buffers,
    provider::Plan,
};

/// Providers are compared on the best detection, however weak, since a model may not know the test picture's animal.
const ANY_SCORE: f32 = 0.001;

enum Decoding {
    Trunks(Decoder),
    Branches(Merger),
}

/// A model, ready to run. It allocates only when a dynamic export meets a new shape of picture.
pub struct Detector {
    buffers: Buffers,
    letterbox: TurningLetterbox,
    decoding: Decoding,
    found: Vec<Detection>,
    input: Input,
    contract: Contract,
    provider: Provider,
    times: [Duration; 3],
    session: Session,
}

fn rgb(size: Size) -> [usize; 4] {
    [1, 3, size.height, size.width]
}

impl Network for Detector {
    fn on_host(mut session: Session, provider: Provider) -> Result<Self, InferError> {
        let input = Input::of(&session)?;
        let buffers = Buffers::on_host(&mut session, input.precision, rgb(input.size))?;
        Self::with(session, input, buffers, provider)
    }

    /// From now on both keep one input shape, so that one engine serves.
    fn twin(&mut self, mut session: Session, plan: &Plan) -> Result<Self, InferError> {
        self.input.stride = None;
        self.reshape(self.input.size)?;
        let buffers = match plan.cuda_graph {
            true => Buffers::on_device(&session, &self.buffers)?,
            false => Buffers::on_host(&mut session, self.input.precision, rgb(self.input.size))?,
        };
        Self::with(session, self.input, buffers, plan.provider)
    }

    fn finds(&mut self, picture: &Picture, animal: &Bounds) -> Result<bool, InferError> {
        Ok(self.detect(picture, 0.25, None)?.any(|found| found.bounds.overlap(animal) > 0.5))
    }

    fn agrees_with(&mut self, cpu: &mut Self, picture: &Picture) -> Result<bool, InferError> {
        let expected = cpu.detect_unclipped(picture, ANY_SCORE, None)?.first().copied();
        // Half of it, so that rounding cannot lose a detection that the CPU only just made.
        Ok(agrees(expected, self.detect_unclipped(picture, ANY_SCORE / 2.0, None)?))
    }
}

impl Detector {
    fn with(session: Session, input: Input, buffers: Buffers, provider: Provider) -> Result<Self, InferError> {
        let contract = Contract::of(&session, &buffers.outputs)?;
        let decoding = match contract.layout {
            Layout::Branches => Decoding::Branches(Merger::new(&buffers.outputs)),
            _ => Decoding::Trunks(Decoder::new(&buffers.outputs)),
        };
        let (letterbox, found) = (TurningLetterbox::new(input.size), Vec::with_capacity(MAX_DETECTIONS));
        Ok(Self { buffers, letterbox, decoding, found, input, contract, provider, times: Default::default(), session })
    }

    fn reshape(&mut self, size: Size) -> Result<(), InferError> {
        if rgb(size) != self.buffers.shape {
            self.buffers = Buffers::on_host(&mut self.session, self.input.precision, rgb(size))?;
            self.letterbox = TurningLetterbox::new(size);
        }
        Ok(())
    }

    /// For a dynamic export, the most that is used.
    pub fn input_size(&self) -> Size {
        self.input.size
    }

    pub fn classes(&self) -> &[String] {
        &self.contract.classes
    }

    /// The class that is measured.
    pub fn sea_cucumber(&self) -> Option<usize> {
        self.contract.sea_cucumber()
    }

    pub fn has_trunks(&self) -> bool {
        self.contract.layout != Layout::Branches
    }

    /// The mean relative error of this model's trunk lengths.
    pub fn trunk_error(&self) -> f64 {
        self.contract.trunk_error
    }

    /// The score above which it was mostly right in validation.
    pub fn sure_score(&self) -> f32 {
        self.contract.sure_score
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// What the last picture's letterbox, inference and decoding took.
    pub fn times(&self) -> [Duration; 3] {
        self.times
    }

    /// Runs the network alone, on the last picture, and gives the time that it took.
    pub fn infer(&mut self) -> Result<Duration, InferError> {
        let started = Instant::now();
        self.buffers.run(&mut self.session).map(|()| started.elapsed())
    }

    /// Best first, with boxes clipped to the picture. O2RNet gives every class, since any can cover another.
    pub fn detect(
        &mut self,
        picture: &Picture,
        least_score: f32,
        only_class: Option<usize>,
    ) -> Result<impl Iterator<Item = Detection> + use<'_>, InferError> {
        let frame = picture.size().bounds();
        let found = self.detect_unclipped(picture, least_score, only_class)?;
        Ok(found.iter().map(move |found| Detection { bounds: found.bounds.clipped(&frame), ..*found }))
    }

    fn detect_unclipped(
        &mut self,
        picture: &Picture,
        least_score: f32,
        only_class: Option<usize>,
    ) -> Result<&[Detection], InferError> {
        self.reshape(self.input.size_for(picture.size()))?;
        let started = Instant::now();
        let may_turn = self.contract.was_trained_turned();
        let place = self.buffers.fill(|input| self.letterbox.fill(picture, may_turn, input))?;
        let (filling, inference) = (started.elapsed(), self.infer()?);
        self.buffers.check_numbers()?;
        let outputs = &self.buffers.outputs;
        self.found.clear();
        match &mut self.decoding {
            Decoding::Trunks(decoder) => {
                decoder.decode(&self.contract, outputs, place, (least_score, only_class), &mut self.found)?
            }
            Decoding::Branches(merger) => merger.merge([&outputs[0], &outputs[1]], place, least_score, &mut self.found),
        }
        self.times = [filling, inference, started.elapsed() - filling - inference];
        Ok(&self.found)
    }
}
