//! Loads a model on the best provider that gives the right answer.

use std::{panic::resume_unwind, path::Path, thread};

use ort::session::Session;
use trepang_vision::{geometry::Bounds, image::Picture};
use trepang_wire::Provider;

use crate::{
    InferError, ProviderChoice, Runtime,
    cache::EngineCache,
    nvidia,
    provider::{Plan, Threads},
};

/// A network that can run on any provider, and be checked against the CPU.
pub trait Network: Sized + Send {
    /// With its tensors in main memory.
    fn on_host(session: Session, provider: Provider) -> Result<Self, InferError>;

    /// The same model on another provider.
    fn twin(&mut self, session: Session, plan: &Plan) -> Result<Self, InferError>;

    fn finds(&mut self, picture: &Picture, animal: &Bounds) -> Result<bool, InferError>;

    fn agrees_with(&mut self, cpu: &mut Self, picture: &Picture) -> Result<bool, InferError>;

    fn on_cpu(runtime: &Runtime, model: &[u8], threads: Threads) -> Result<Self, InferError> {
        let plan = Plan { provider: Provider::Cpu, cuda_graph: false, cache: None, threads };
        Self::on_host(plan.open(runtime, model)?, Provider::Cpu)
    }
}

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
    pub fn load<N: Network>(&self) -> Result<N, InferError> {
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
                    Ok(network) => return Ok(network),
                    Err(error) => cause = error.to_string(),
                }
                log::warn!("not using {provider}{}: {cause}", if cuda_graph { " with a CUDA graph" } else { "" });
            }
        }
        Err(InferError::Provider { provider: format!("{:?}", self.choice).to_lowercase(), cause })
    }

    fn on_cpu<N: Network>(&self) -> Result<N, InferError> {
        self.checked_on_cpu(self.for_cpu.unwrap_or(self.model))
    }

    fn checked_on_cpu<N: Network>(&self, model: &[u8]) -> Result<N, InferError> {
        let mut cpu = N::on_cpu(self.runtime, model, self.threads)?;
        if let Some(animal) = self.known_animal
            && !cpu.finds(&self.known[0], &animal)?
        {
            return Err(InferError::WrongAnswer);
        }
        Ok(cpu)
    }

    /// The model, and where there is only the CPU, its further copies.
    pub fn load_copies<N: Network>(&self) -> Result<(N, Vec<N>), InferError> {
        let twins = if self.choice.candidates()? == [Provider::Cpu] { self.threads.copies() - 1 } else { 0 };
        thread::scope(|scope| {
            let twins: Vec<_> = (0..twins).map(|_| scope.spawn(|| self.on_cpu())).collect();
            let first = self.load()?;
            let twins = twins.into_iter().map(|twin| twin.join().unwrap_or_else(|panic| resume_unwind(panic)));
            Ok((first, twins.collect::<Result<_, _>>()?))
        })
    }

    fn attempt<N: Network>(&self, provider: Provider, cuda_graph: bool, cpu: &mut N) -> Result<N, InferError> {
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
            let mut network = cpu.twin(session, &plan)?;
            self.compare(&mut network, cpu)?;
            Ok(network)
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
    fn compare<N: Network>(&self, network: &mut N, cpu: &mut N) -> Result<(), InferError> {
        for picture in self.known.iter().chain(&self.known) {
            if !network.agrees_with(cpu, picture)? {
                return Err(InferError::WrongAnswer);
            }
        }
        Ok(())
    }
}
