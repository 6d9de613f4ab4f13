//! Pictures in, detections out.

use ort::session::Session;
use trepang_vision::{image::Picture, letterbox::Letterbox};
use trepang_wire::Provider;

use crate::{
    Detection, InferError, ProviderChoice, Runtime,
    contract::{Contract, Input},
    decode::Decoder,
    network::Buffers,
    provider,
};

/// A trunk model, ready to run. It allocates only when a dynamic export meets a new shape of picture.
pub struct Detector {
    buffers: Buffers,
    letterbox: Letterbox,
    decoder: Decoder,
    input: Input,
    contract: Contract,
    provider: Provider,
    session: Session,
}

impl Detector {
    pub fn new(runtime: &Runtime, model: &[u8], choice: ProviderChoice) -> Result<Self, InferError> {
        let (mut session, provider) = provider::open(runtime, model, choice)?;
        let input = Input::of(&session)?;
        let buffers = Buffers::new(&mut session, input.precision, input.size)?;
        let contract = Contract::of(&session, &buffers.outputs)?;
        let (letterbox, decoder) = (Letterbox::new(input.size), Decoder::new(&buffers.outputs));
        Ok(Self { buffers, letterbox, decoder, input, contract, provider, session })
    }

    pub fn classes(&self) -> &[String] {
        &self.contract.classes
    }

    /// The class that is measured.
    pub fn sea_cucumber(&self) -> Option<usize> {
        self.contract.sea_cucumber()
    }

    /// The mean relative error of this model's trunk lengths.
    pub fn trunk_error(&self) -> f64 {
        self.contract.trunk_error
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// Best first, with boxes clipped to the picture.
    pub fn detect(
        &mut self,
        picture: &Picture,
        least_score: f32,
        only_class: Option<usize>,
    ) -> Result<impl Iterator<Item = Detection>, InferError> {
        let size = self.input.size_for(picture.size());
        if size != self.buffers.size {
            self.buffers = Buffers::new(&mut self.session, self.input.precision, size)?;
            self.letterbox = Letterbox::new(size);
        }
        let place = self.letterbox.fill(picture, &mut self.buffers.input);
        self.buffers.run(&mut self.session)?;
        let found = self.decoder.decode(&self.contract, &self.buffers.outputs, place, (least_score, only_class))?;
        let frame = picture.size().bounds();
        Ok(found.map(move |found| Detection { bounds: found.bounds.clipped(&frame), ..found }))
    }
}
