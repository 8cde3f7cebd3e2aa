//! One folder of vectors: a program's memories, and what a full pass makes of them.

use mulshift_data::Features;
use mulshift_hardware::{Requantize, Systolic};
use mulshift_quantize::{argmax, reference};
use ndarray::{Array2, ArrayView2};
use serde_json::{Value, json};

use super::{image, stream::Stream};
use crate::{Buffer, ExportError, File, Program};

const WIDTHS: [usize; 3] = [8, 32, 64];
/// About 150 MB of text.
const MAX_ACCUMULATOR_WORDS: usize = 1 << 24;

/// Files, and the manifest that describes them.
pub struct Vectors {
    files: Vec<File>,
    pub manifest: Value,
}

impl Vectors {
    /// The vectors for the first batch of `samples`. The reference engine gives every expected value.
    pub fn new(program: &Program, samples: &Features) -> Result<Self, ExportError> {
        let (plan, model, target) = (program.plan(), program.model(), program.machine());
        let manifest = json!({
            "format": 1,
            "model": format!("{:08x}", model.hash()),
            "target": target.name,
            "rounding": target.rounding,
            "samples": plan.batch,
            "words": "one a line; the byte at the lowest address is the least significant",
            "regions": Value::from_iter(plan.regions().into_iter().map(|(name, span)| (name, json!(span)))),
        });
        let mut vectors = Self { files: Vec::new(), manifest };

        let code = program.segments()?.swap_remove(0);
        let dtcm = Dtcm::with_samples(program, &samples.head(plan.batch))?;
        vectors.manifest["itcm"] = vectors.add_memory("itcm", code.address, &code.bytes);
        vectors.manifest["dtcm"] = vectors.add_memory("dtcm", target.dtcm.base, &dtcm.bytes);

        // The blocking array moves whole passes, whatever lies past the last sample.
        let whole =
            target.systolic.filter(|array| !array.is_queued()).map_or(1, |array| array.batch);
        let inputs =
            plan.inputs.read(&dtcm.bytes[dtcm.workspace..], plan.batch.next_multiple_of(whole));
        let outputs = reference::trace(model, inputs.view()).into_iter().map(|layer| layer.outputs);
        let values: Vec<_> = [inputs.clone()].into_iter().chain(outputs).collect();

        vectors.manifest["inputs"] =
            vectors.add_values("inputs", program, &plan.inputs, &values[0]);
        let layers = model.layers().iter().enumerate().map(|(index, layer)| {
            let (name, buffer) = (format!("layer{index}_outputs"), &plan.layers[index].outputs);
            let Requantize { mul, shift, relu } = layer.requantize;
            let outputs = vectors.add_values(&name, program, buffer, &values[index + 1]);
            json!({ "mul": mul, "shift": shift, "relu": relu, "outputs": outputs })
        });
        vectors.manifest["layers"] = Value::from_iter(layers);
        let rows = values[values.len() - 1].rows().into_iter().take(plan.batch);
        let classes: Vec<u8> =
            rows.flat_map(|row| (argmax(&row.to_vec()) as u16).to_le_bytes()).collect();
        vectors.manifest["classes"] = vectors.add("classes16.hex", image::words(&classes, 16));

        if let Some(array) = target.systolic {
            vectors.manifest["coprocessor"] = vectors.add_stream(program, array, dtcm, &values)?;
        }
        Ok(vectors)
    }

    /// Adds a file, and returns its name for the manifest.
    pub fn add(&mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Value {
        self.files.push(File::new(name, bytes));
        name.into()
    }

    pub fn into_files(mut self, folder: &str) -> impl Iterator<Item = File> {
        self.add("manifest.json", format!("{:#}\n", self.manifest));
        let inside = move |file: File| File::new(format!("{folder}/{}", file.path), file.bytes);
        self.files.into_iter().map(inside)
    }

    fn add_memory(&mut self, name: &str, base: u32, bytes: &[u8]) -> Value {
        let images = WIDTHS.map(|bits| {
            let file = self.add(&format!("{name}{bits}.hex"), image::words(bytes, bits));
            json!({ "bits": bits, "words": bytes.len().div_ceil(bits / 8), "file": file })
        });
        json!({ "base": base, "bytes": bytes.len(), "images": images })
    }

    /// The file is samples × values with no padding; the rest says where firmware keeps them.
    fn add_values(
        &mut self,
        name: &str,
        program: &Program,
        buffer: &Buffer,
        values: &Array2<i8>,
    ) -> Value {
        let plan = program.plan();
        let bytes: Vec<u8> =
            values.iter().take(plan.batch * buffer.values).map(|&v| v as u8).collect();
        json!({
            "file": self.add(&format!("{name}8.hex"), image::words(&bytes, 8)),
            "values": buffer.values,
            "address": plan.workspace.address + buffer.offset as u32,
            "lanes": buffer.lanes,
            "stride": buffer.stride,
            "slices": buffer.slices,
        })
    }

    /// `values` holds the inputs and then each layer's outputs.
    fn add_stream(
        &mut self,
        program: &Program,
        array: Systolic,
        mut dtcm: Dtcm,
        values: &[Array2<i8>],
    ) -> Result<Value, ExportError> {
        let layers = &program.plan().layers;
        let tiles: usize = layers.iter().map(|layer| layer.weights.stored_count()).sum();
        let words = tiles * values[0].nrows() * array.columns;
        if words > MAX_ACCUMULATOR_WORDS {
            return Err(ExportError::Unsupported {
                target: program.target().name.clone(),
                cause: format!(
                    "would need {words} accumulator words in hex, and the limit is \
                     {MAX_ACCUMULATOR_WORDS}; use a smaller --batch or model"
                ),
            });
        }
        let mut stream = Stream::new(program, array);
        for (index, layer) in layers.iter().enumerate() {
            stream.layer(index, values[index].view());
            dtcm.write(&layer.outputs, values[index + 1].view());
        }
        Ok(json!({
            "rows": array.rows,
            "columns": array.columns,
            "instructions": stream.instructions,
            "stream": self.add("instructions.hex", stream.requests),
            "listing": self.add("instructions.txt", stream.listing),
            "accumulators": self.add("accumulators32.hex", stream.accumulators),
            "expected_dtcm": self.add("expected32.hex", image::words(&dtcm.bytes, 32)),
        }))
    }
}

/// The used part of the DTCM.
struct Dtcm {
    bytes: Vec<u8>,
    /// Where the workspace starts.
    workspace: usize,
}

impl Dtcm {
    /// The samples are there twice: raw for the whole firmware, and converted for the kernel alone.
    fn with_samples(program: &Program, samples: &Features) -> Result<Self, ExportError> {
        let plan = program.plan();
        let offset = |address: u32| (address - program.target().dtcm.base) as usize;
        let bytes = vec![0; offset(plan.count.end())];
        let mut dtcm = Self { bytes, workspace: offset(plan.workspace.address) };
        for segment in &program.segments()?[1..] {
            dtcm.bytes[offset(segment.address)..][..segment.bytes.len()]
                .copy_from_slice(&segment.bytes);
        }
        let inputs = program.model().conversion().convert(samples);
        let raw = match samples {
            Features::Pixels(pixels) => pixels.clone(),
            Features::Values(_) => inputs.mapv(i8::cast_unsigned),
        };
        for ((sample, index), &byte) in raw.indexed_iter() {
            dtcm.bytes[offset(plan.raw.address) + sample * plan.raw_stride + index] = byte;
        }
        dtcm.write(&plan.inputs, inputs.view());
        Ok(dtcm)
    }

    fn write(&mut self, buffer: &Buffer, values: ArrayView2<i8>) {
        for ((sample, index), value) in values.indexed_iter() {
            self.bytes[self.workspace + buffer.offset_of(sample, index)] = value.cast_unsigned();
        }
    }
}
