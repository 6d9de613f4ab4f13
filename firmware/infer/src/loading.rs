//! Loads a model on the best provider that gives the right answer.

use std::{panic::resume_unwind, path::Path, thread};

use trepang_vision::{geometry::Bounds, image::Picture};
use trepang_wire::Provider;

use crate::{
    Detection, Detector, InferError, ProviderChoice, Runtime,
    cache::EngineCache,
    nvidia,
    provider::{Plan, Threads},
};

pub struct Loading<'a> {
    pub runtime: &'a Runtime,
    pub model: &'a [u8],
    /// Its INT8 twin, which the CPU runs in its place.
    pub for_cpu: Option<&'a [u8]>,
    pub choice: ProviderChoice,
    pub threads: Threads,
    /// Where compiled engines are kept between runs.
    pub cache: Option<&'a Path>,
    /// Two different pictures of an animal. Every provider must see in them what the CPU sees.
    pub known: [Picture<'a>; 2],
    /// Where the animal is in the first, for a model that is known to find it.
    pub known_animal: Option<Bounds>,
}

impl Loading<'_> {
    pub fn load(&self) -> Result<Detector, InferError> {
        let (candidates, mut reference) = (self.choice.candidates()?, None);
        let mut cause = "this ONNX Runtime was built without it; name one that has it".to_owned();
        for provider in candidates {
            if provider == Provider::Cpu {
                return self.on_cpu();
            }
            let cpu = match &mut reference {
                Some(cpu) => cpu,
                None => reference.insert(self.checked_on_cpu(self.model)?),
            };
            // A graph is faster, but needs every operator on the GPU; only trying shows whether they are.
            // It is recorded for one thread, so a detector that moves to a worker must do without.
            let may_graph = provider != Provider::Openvino && self.threads == Threads::All;
            let graphs: &[bool] = if may_graph { &[true, false] } else { &[false] };
            for &cuda_graph in graphs {
                match self.attempt(provider, cuda_graph, cpu) {
                    Ok(detector) => return Ok(detector),
                    Err(error) => cause = error.to_string(),
                }
                log::warn!("not using {provider}{}: {cause}", if cuda_graph { " with a CUDA graph" } else { "" });
            }
        }
        Err(InferError::Provider { provider: format!("{:?}", self.choice).to_lowercase(), cause })
    }

    fn on_cpu(&self) -> Result<Detector, InferError> {
        self.checked_on_cpu(self.for_cpu.unwrap_or(self.model))
    }

    fn checked_on_cpu(&self, model: &[u8]) -> Result<Detector, InferError> {
        let mut cpu = Detector::on_cpu(self.runtime, model, self.threads)?;
        if let Some(animal) = self.known_animal
            && !cpu.detect(&self.known[0], 0.25, None)?.any(|found| found.bounds.overlap(&animal) > 0.5)
        {
            return Err(InferError::WrongAnswer);
        }
        Ok(cpu)
    }

    /// The model, and where there is only the CPU, its further copies.
    pub fn load_copies(&self) -> Result<(Detector, Vec<Detector>), InferError> {
        let twins = if self.choice.candidates()? == [Provider::Cpu] { self.threads.copies() - 1 } else { 0 };
        thread::scope(|scope| {
            let twins: Vec<_> = (0..twins).map(|_| scope.spawn(|| self.on_cpu())).collect();
            let first = self.load()?;
            let twins = twins.into_iter().map(|twin| twin.join().unwrap_or_else(|panic| resume_unwind(panic)));
            Ok((first, twins.collect::<Result<_, _>>()?))
        })
    }

    fn attempt(&self, provider: Provider, cuda_graph: bool, cpu: &mut Detector) -> Result<Detector, InferError> {
        // The model's bytes hold its weights and its input's shape.
        let depends_on = [
            self.model,
            &[provider as u8],
            ort::info().as_bytes(),
            self.runtime.identity.as_bytes(),
            &nvidia::platform(),
        ];
        let cache = self.cache.filter(|_| provider != Provider::Cuda).and_then(|root| {
            let cache = EngineCache::open(root, &depends_on);
            cache.inspect_err(|error| log::warn!("engines cannot be kept in {}: {error}", root.display())).ok()
        });
        if provider != Provider::Cuda && !cache.as_ref().is_some_and(EngineCache::is_sealed) {
            log::info!("building an engine for {provider}, which can take minutes");
        }
        let plan = Plan {
            provider,
            cuda_graph,
            cache: cache.as_ref().map(|cache| cache.folder.as_path()),
            threads: self.threads,
        };
        let outcome = plan.open(self.runtime, self.model).and_then(|session| {
            let mut detector = cpu.twin(session, &plan)?;
            self.compare(&mut detector, cpu)?;
            Ok(detector)
        });
        // An engine that answers wrongly is kept too, or every start would spend minutes building it again.
        let kept = cache.map(|cache| match &outcome {
            Ok(_) | Err(InferError::WrongAnswer | InferError::NotANumber) => cache.seal(),
            Err(_) if cuda_graph => Ok(()),
            Err(_) => cache.discard(),
        });
        if let Some(Err(error)) = kept {
            log::warn!("the engine was not kept: {error}");
        }
        outcome
    }

    /// Takes the pictures in turn, twice: a CUDA graph is recorded on an early run and must follow later inputs.
    fn compare(&self, detector: &mut Detector, cpu: &mut Detector) -> Result<(), InferError> {
        for picture in self.known.iter().chain(&self.known) {
            let expected = cpu.detect(picture, 0.001, None)?.next();
            if !agrees(expected, &detector.detect(picture, 0.0005, None)?.collect::<Vec<_>>()) {
                return Err(InferError::WrongAnswer);
            }
        }
        Ok(())
    }
}

/// Whether `found`, best first, holds the CPU's best detection and nothing much better.
fn agrees(expected: Option<Detection>, found: &[Detection]) -> bool {
    const SCORE: f32 = 0.05;
    let is_same = |expected: &Detection, found: &Detection| {
        (found.score - expected.score).abs() < SCORE
            && (found.covered - expected.covered).abs() < 2.0 * SCORE
            // A box that lay wholly in the letterbox's padding has been clipped to nothing.
            && (found.fit(expected) > 0.85 || expected.bounds.area() == 0.0)
            && expected.trunk().zip(found.trunk()).is_none_or(|(trunk, other)| {
                (other.length() - trunk.length()).abs().max(other.distance_to(&trunk)) < 0.015 * trunk.length() + 0.5
            })
    };
    found.first().is_none_or(|best| best.score < expected.map_or(0.0, |expected| expected.score) + SCORE)
        && expected.is_none_or(|expected| found.iter().any(|found| is_same(&expected, found)))
}

#[cfg(test)]
mod tests {
    use trepang_vision::geometry::Pixel;

    use super::*;

    fn animal(score: f32, length: f64) -> Detection {
        let controls = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| Pixel::new(t * length, 50.0));
        Detection { controls: Some(controls), ..Detection::boxed(0, score, Bounds::around(controls).grown(20.0)) }
    }

    #[test]
    fn rounding_passes_and_a_broken_engine_does_not() {
        let expected = Some(animal(0.8, 200.0));
        assert!(agrees(expected, &[animal(0.79, 200.8)]));
        for broken in [&[][..], &[animal(0.3, 200.0)], &[animal(0.8, 190.0)], &[animal(0.99, 50.0), animal(0.8, 200.0)]]
        {
            assert!(!agrees(expected, broken), "{broken:?}");
        }
    }
}
