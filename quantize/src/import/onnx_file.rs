//! The few messages of `onnx.proto` that a dense network needs, and their tensors' values.
//! `onnx_census` must know each one that holds a list.

use std::collections::HashMap;
use std::path::{Component, Path};

use mulshift_data::limits;
use ndarray::{ArcArray, IxDyn};
use prost::Message;
use safetensors::Dtype;

use crate::error::{Error, ensure, within_limit};
use crate::{file, tensors};

const MAX_RANK: usize = 8;

#[derive(Message)]
pub(super) struct ModelProto {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<ValueInfo>,
}

#[derive(Message)]
pub(super) struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

impl Node {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.float)
    }

    pub fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.integer)
    }
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, tag = "2")]
    pub float: f32,
    #[prost(int64, tag = "3")]
    pub integer: i64,
    #[prost(message, optional, boxed, tag = "5")]
    pub tensor: Option<Box<Tensor>>,
    #[prost(int64, repeated, tag = "8")]
    pub integers: Vec<i64>,
}

#[derive(Message)]
pub(super) struct Tensor {
    #[prost(uint64, repeated, tag = "1")]
    dims: Vec<u64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    floats: Vec<f32>,
    /// Also holds 16-bit floats, as their bits.
    #[prost(int32, repeated, tag = "5")]
    integers: Vec<i32>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    raw: Vec<u8>,
    #[prost(double, repeated, tag = "10")]
    doubles: Vec<f64>,
    #[prost(message, repeated, tag = "13")]
    external: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// Shared, because a graph may use one constant many times.
pub(super) type Floats = ArcArray<f32, IxDyn>;

/// Reads tensors, from the model's file or from files beside it.
pub(super) struct TensorReader<'a> {
    folder: Option<&'a Path>,
    files: HashMap<String, Vec<u8>>,
    values_read: usize,
}

impl<'a> TensorReader<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { folder, files: HashMap::new(), values_read: 0 }
    }

    /// The tensor's values, or `None` if they are not floats.
    pub fn floats(&mut self, tensor: &Tensor) -> Result<Option<Floats>, Error> {
        let dtype = match tensor.data_type {
            1 => Dtype::F32,
            10 => Dtype::F16,
            11 => Dtype::F64,
            16 => Dtype::BF16,
            _ => return Ok(None),
        };
        within_limit("dimensions of a tensor", tensor.dims.len(), MAX_RANK)?;
        let values = if !tensor.external.is_empty() {
            let read = self.values_read;
            let bytes = self.external(tensor)?;
            within_limit(
                "parameters",
                read + bytes.len() / (dtype.bitsize() / 8),
                limits::PARAMETERS,
            )?;
            tensors::floats(dtype, bytes)
        } else if !tensor.raw.is_empty() {
            tensors::floats(dtype, &tensor.raw)
        } else if dtype == Dtype::F32 {
            Some(tensor.floats.clone())
        } else if dtype == Dtype::F64 {
            Some(tensor.doubles.iter().map(|&value| value as f32).collect())
        } else {
            let bytes = tensor.integers.iter().flat_map(|&bits| (bits as u16).to_le_bytes());
            tensors::floats(dtype, &bytes.collect::<Vec<_>>())
        };
        let values = values.expect("a float type");
        self.values_read += values.len();

        let shape: Vec<usize> = tensor.dims.iter().map(|&dim| dim as usize).collect();
        let misfit = |_| Error::corrupt(format!("the tensor {:?} misfits its shape", tensor.name));
        Floats::from_shape_vec(shape, values).map(Some).map_err(misfit)
    }

    fn external(&mut self, tensor: &Tensor) -> Result<&[u8], Error> {
        let field = |key| tensor.external.iter().find(|it| it.key == key).map(|it| &*it.value);
        let number = |key| field(key).map(str::parse::<usize>).transpose().map_err(Error::corrupt);
        let location = field("location").unwrap_or_default();
        let Some(folder) = self.folder else {
            return Err(Error::Invalid(format!("the weights are in another file, {location:?}")));
        };
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(
            Path::new(location).components().all(stays_inside),
            "the weights' file {location:?} is outside the model's folder"
        );
        let path = folder.join(location);
        if !self.files.contains_key(location) {
            let bytes = file::read(&path).map_err(|error| error.in_file(&path))?;
            // One file can go by many names.
            let total = bytes.len() + self.files.values().map(Vec::len).sum::<usize>();
            within_limit("bytes in the weights' files", total, limits::FILE_BYTES as usize)?;
            self.files.insert(location.to_owned(), bytes);
        }
        let bytes = &self.files[location];
        let start = number("offset")?.unwrap_or(0);
        let end = number("length")?.map_or(bytes.len().max(start), |it| start.saturating_add(it));
        let cut_off = || Error::CutOff { expected: end as u64, actual: bytes.len() as u64 };
        bytes.get(start..end).ok_or_else(|| cut_off().in_file(&path))
    }
}
