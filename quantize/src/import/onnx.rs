//! Follows the samples through an ONNX graph.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use ndarray::{Array1, Array2, Ix2};
use prost::Message;

use super::chain::{Affine, Chain};
use super::onnx_census;
use super::onnx_file::{Floats, Graph, ModelProto, Node, TensorReader};
use crate::error::{Error, ensure};
use crate::float::FloatLayer;

/// Operators that the samples may pass through.
const ON_SAMPLES: [&str; 11] = [
    "Gemm",
    "MatMul",
    "Add",
    "Relu",
    "Flatten",
    "Reshape",
    "BatchNormalization",
    "Dropout",
    "Identity",
    "Softmax",
    "LogSoftmax",
];

/// Operators with which exporters prepare weights and work out a `Reshape`'s shape.
const ON_CONSTANTS: [&str; 9] =
    ["Constant", "Transpose", "Shape", "Gather", "Slice", "Squeeze", "Unsqueeze", "Concat", "Cast"];

/// The layers of an ONNX model whose external weights lie in `folder`, and notes on what was left out.
pub(super) fn read(
    bytes: &[u8],
    folder: Option<&Path>,
) -> Result<(Vec<FloatLayer>, Vec<String>), Error> {
    onnx_census::check(bytes)?;
    let damaged = |error| Error::corrupt(format!("it is cut off or damaged ONNX ({error})"));
    let graph = ModelProto::decode(bytes).map_err(damaged)?.graph;
    let graph = graph.ok_or_else(|| Error::corrupt("it begins like ONNX but has no graph"))?;
    check_operators(&graph)?;

    let mut walk = Walk::start(&graph, folder)?;
    for node in &graph.nodes {
        walk.visit(node).map_err(|error| {
            Error::Unsupported(format!("the {} node {:?}: {error}", node.operator, node.name))
        })?;
    }
    ensure!(
        matches!(&graph.outputs[..], [output] if output.name == walk.samples),
        "the graph's only output must be that of its last layer"
    );
    let note = |softmax| format!("left out the final {softmax}, which does not change the class");
    Ok((walk.chain.finish()?, walk.softmax.map(note).into_iter().collect()))
}

fn check_operators(graph: &Graph) -> Result<(), Error> {
    let unknown = |node: &Node| match (node.domain.as_str(), node.operator.as_str()) {
        ("" | "ai.onnx", name) if ON_SAMPLES.contains(&name) || ON_CONSTANTS.contains(&name) => {
            None
        }
        ("" | "ai.onnx", name) => Some(name.escape_debug().to_string()),
        (domain, name) => Some(format!("{}.{}", domain.escape_debug(), name.escape_debug())),
    };
    let unknown: BTreeSet<String> = graph.nodes.iter().filter_map(unknown).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "the model uses {}, which cannot be imported; the supported operators are {}",
        Vec::from_iter(unknown).join(", "),
        ON_SAMPLES.join(", ")
    )))
}

struct Walk<'a> {
    reader: TensorReader<'a>,
    /// Values that do not depend on the samples' contents. Shapes and other integers are `None`:
    /// a reshape keeps the order of a sample's values, so only the layers' sizes matter.
    constants: HashMap<&'a str, Option<Floats>>,
    /// The value that holds the samples so far.
    samples: &'a str,
    chain: Chain,
    softmax: Option<&'a str>,
}

impl<'a> Walk<'a> {
    fn start(graph: &'a Graph, folder: Option<&'a Path>) -> Result<Self, Error> {
        let mut reader = TensorReader::new(folder);
        let mut constants = HashMap::new();
        for tensor in &graph.initializers {
            constants.insert(tensor.name.as_str(), reader.floats(tensor)?);
        }
        let inputs = graph.inputs.iter().map(|input| input.name.as_str());
        let inputs: Vec<_> = inputs.filter(|name| !constants.contains_key(name)).collect();
        ensure!(inputs.len() == 1, "the graph has {} inputs, and must have one", inputs.len());
        Ok(Self { reader, constants, samples: inputs[0], chain: Chain::default(), softmax: None })
    }

    fn visit(&mut self, node: &'a Node) -> Result<(), Error> {
        let output = node.outputs.first().ok_or(Error::Invalid("it has no output".into()))?;
        let is_variable =
            |name: &&String| !name.is_empty() && !self.constants.contains_key(&***name);
        let variables: Vec<_> = node.inputs.iter().filter(is_variable).collect();
        if variables.is_empty() || node.operator == "Shape" {
            let value = self.constant(node)?;
            self.constants.insert(output, value);
        } else {
            ensure!(variables == [self.samples], "the graph branches, and must be a single chain");
            self.apply(node)?;
            self.samples = output;
        }
        Ok(())
    }

    fn constant(&mut self, node: &Node) -> Result<Option<Floats>, Error> {
        let input = self.floats(node, 0).ok().cloned();
        Ok(match node.operator.as_str() {
            "Constant" => match node.attribute("value").and_then(|it| it.tensor.as_ref()) {
                Some(tensor) => self.reader.floats(tensor)?,
                None => None,
            },
            "Identity" => input,
            "Transpose" if node.attribute("perm").is_none_or(|it| it.integers == [1, 0]) => {
                input.map(Floats::reversed_axes)
            }
            _ => None,
        })
    }

    fn apply(&mut self, node: &'a Node) -> Result<(), Error> {
        let operator = node.operator.as_str();
        let samples_first = node.inputs[0] == self.samples;
        ensure!(samples_first || operator == "Add", "the samples must be its first operand");
        if matches!(operator, "Flatten" | "Reshape" | "Dropout" | "Identity") {
            return Ok(());
        }
        if let Some(softmax) = self.softmax {
            return Err(Error::Invalid(format!("it follows a {softmax}, which must come last")));
        }
        match operator {
            "Gemm" => self.gemm(node),
            "MatMul" => self.chain.linear(self.matrix(node, 1)?),
            "Add" => self.chain.add(self.vector(node, usize::from(samples_first))?),
            "Relu" => self.chain.relu(),
            "BatchNormalization" => {
                ensure!(node.integer("training_mode", 0) == 0, "call model.eval() before export");
                let [weight, bias, mean, variance] = [1, 2, 3, 4].map(|i| self.vector(node, i));
                let parts = [weight?, bias?, mean?, variance?];
                self.chain.affine(Affine::batch_norm(parts, node.float("epsilon", 1e-5))?)
            }
            "Softmax" | "LogSoftmax" => {
                ensure!(matches!(node.integer("axis", -1), -1 | 1), "it is not over the classes");
                self.softmax = Some(operator);
                Ok(())
            }
            _ => Err(Error::Invalid("it is supported on weights and shapes, not samples".into())),
        }
    }

    fn gemm(&mut self, node: &Node) -> Result<(), Error> {
        ensure!(node.integer("transA", 0) == 0, "it transposes the samples");
        let weights = self.matrix(node, 1)? * node.float("alpha", 1.0);
        let is_transposed = node.integer("transB", 0) != 0;
        self.chain.linear(if is_transposed { weights.reversed_axes() } else { weights })?;
        if node.inputs.get(2).is_some_and(|bias| !bias.is_empty()) {
            self.chain.add(self.vector(node, 2)? * node.float("beta", 1.0))?;
        }
        Ok(())
    }

    fn floats(&self, node: &Node, operand: usize) -> Result<&Floats, Error> {
        let value = node.inputs.get(operand).and_then(|it| self.constants.get(&**it)?.as_ref());
        value.ok_or_else(|| {
            Error::Invalid(format!("operand {operand} is not a stored float tensor"))
        })
    }

    fn matrix(&self, node: &Node, operand: usize) -> Result<Array2<f32>, Error> {
        let matrix = self.floats(node, operand)?.to_owned().into_dimensionality::<Ix2>();
        matrix.map_err(|_| Error::Invalid("its weights are not a matrix".into()))
    }

    fn vector(&self, node: &Node, operand: usize) -> Result<Array1<f32>, Error> {
        let values = self.floats(node, operand)?;
        let shape = values.shape();
        ensure!(shape.iter().rev().skip(1).all(|&dim| dim == 1), "{shape:?} is not a row's shape");
        Ok(values.iter().copied().collect())
    }
}
