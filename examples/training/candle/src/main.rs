//! Trains a classifier with Candle. `digits` has the pipeline and the loop.

use std::path::Path;

use candle_core::{DType, Device, Tensor, WithDType};
use candle_nn::{Linear, Module, Optimizer, SGD, VarBuilder, VarMap};
use digits::{CLASSES, Failure, HIDDEN, LEARNING_RATE, Model, PIXELS};
use feedrace::{Features, Number};

const WEIGHTS: &str = "model.safetensors";

/// All the glue: Candle takes over a feature's buffer, with no copy.
fn tensor<T: Number + WithDType>(batch: &mut Features, name: &str) -> Result<Tensor, Failure> {
    let dense = batch.take(name)?.into_dense::<T>()?;
    let shape = dense.shape().to_vec();
    Ok(Tensor::from_vec(dense.into_vec(), shape, &Device::Cpu)?)
}

struct Classifier {
    weights: VarMap,
    layers: [Linear; 2],
    optimizer: SGD,
}

impl Classifier {
    fn logits(&self, batch: &mut Features) -> Result<Tensor, Failure> {
        let [hidden, output] = &self.layers;
        Ok(output.forward(&hidden.forward(&tensor::<f32>(batch, "pixels")?)?.relu()?)?)
    }
}

impl Model for Classifier {
    fn new(saved: Option<&Path>) -> Result<Self, Failure> {
        let mut weights = VarMap::new();
        let builder = VarBuilder::from_varmap(&weights, DType::F32, &Device::Cpu);
        let hidden = candle_nn::linear(PIXELS, HIDDEN, builder.pp("hidden"))?;
        let output = candle_nn::linear(HIDDEN, CLASSES, builder.pp("output"))?;
        if let Some(saved) = saved {
            weights.load(saved.join(WEIGHTS))?;
        }
        let optimizer = SGD::new(weights.all_vars(), LEARNING_RATE)?;
        Ok(Self { weights, layers: [hidden, output], optimizer })
    }

    fn train(&mut self, mut batch: Features) -> Result<f32, Failure> {
        let labels = tensor::<i64>(&mut batch, "label")?;
        let loss = candle_nn::loss::cross_entropy(&self.logits(&mut batch)?, &labels)?;
        self.optimizer.backward_step(&loss)?;
        Ok(loss.to_scalar()?)
    }

    fn predict(&self, mut batch: Features) -> Result<Vec<i64>, Failure> {
        Ok(self.logits(&mut batch)?.argmax(1)?.to_dtype(DType::I64)?.to_vec1()?)
    }

    fn save(&self, folder: &Path) -> Result<(), Failure> {
        Ok(self.weights.save(folder.join(WEIGHTS))?)
    }
}

fn main() -> Result<(), Failure> {
    digits::main::<Classifier>()
}

#[test]
fn it_learns_across_a_resume() {
    digits::assert_learns_across_a_resume::<Classifier>();
}
