//! Trains a classifier with Burn. `digits` has the pipeline and the loop.

use std::path::Path;

use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::{Linear, LinearConfig};
use burn::optim::{GradientsParams, ModuleOptimizer, SgdConfig};
use burn::prelude::*;
use burn::tensor::Element;
use burn::tensor::activation::relu;
use digits::{CLASSES, Failure, HIDDEN, LEARNING_RATE, Model, PIXELS};
use feedrace::{Features, Number};

const WEIGHTS: &str = "model.bpk";

/// All the glue: Burn takes over a feature's buffer, with no copy.
fn data<T: Number + Element>(batch: &mut Features, name: &str) -> Result<TensorData, Failure> {
    let dense = batch.take(name)?.into_dense::<T>()?;
    let shape = dense.shape().to_vec();
    Ok(TensorData::new(dense.into_vec(), shape))
}

#[derive(Module, Debug)]
struct Layers {
    hidden: Linear,
    output: Linear,
}

struct Classifier {
    layers: Layers,
    optimizer: ModuleOptimizer,
    device: Device,
}

impl Classifier {
    fn logits(&self, batch: &mut Features) -> Result<Tensor<2>, Failure> {
        let pixels = Tensor::from_data(data::<f32>(batch, "pixels")?, &self.device);
        Ok(self.layers.output.forward(relu(self.layers.hidden.forward(pixels))))
    }
}

impl Model for Classifier {
    fn new(saved: Option<&Path>) -> Result<Self, Failure> {
        let device = Device::flex().autodiff();
        let mut layers = Layers {
            hidden: LinearConfig::new(PIXELS, HIDDEN).init(&device),
            output: LinearConfig::new(HIDDEN, CLASSES).init(&device),
        };
        if let Some(saved) = saved {
            layers = layers.try_load_file(saved.join(WEIGHTS))?;
        }
        Ok(Self { layers, optimizer: SgdConfig::new().init(), device })
    }

    fn train(&mut self, mut batch: Features) -> Result<f32, Failure> {
        let labels = Tensor::from_data(data::<i64>(&mut batch, "label")?, &self.device);
        let cross_entropy = CrossEntropyLossConfig::new().init(&self.device);
        let loss = cross_entropy.forward(self.logits(&mut batch)?, labels);
        let gradients = GradientsParams::from_grads(loss.backward(), &self.layers);
        self.layers = self.optimizer.step(LEARNING_RATE, self.layers.clone(), gradients);
        Ok(loss.into_scalar())
    }

    fn predict(&self, mut batch: Features) -> Result<Vec<i64>, Failure> {
        Ok(self.logits(&mut batch)?.argmax(1).try_into_vec_as()?)
    }

    fn save(&self, folder: &Path) -> Result<(), Failure> {
        Ok(self.layers.clone().save_file(folder.join(WEIGHTS))?)
    }
}

fn main() -> Result<(), Failure> {
    digits::main::<Classifier>()
}

#[test]
fn it_learns_across_a_resume() {
    digits::assert_learns_across_a_resume::<Classifier>();
}
