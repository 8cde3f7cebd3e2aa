//! What an array's numbers mean: images, rows, windows or labels.

use image::{Pixel, Rgb};
use ndarray::{ArrayView3, Axis};

use super::Array;
use super::element::Kind;
use crate::error::{Problem, within};
use crate::labels::Labels;
use crate::limits;
use crate::pool::{Pool, Request, pixel_scale, to_pixel};
use crate::samples::{Features, matrix};
use crate::schema::{Schema, Shape, unnamed_column};

/// Where an image's pixels lie among a sample's elements.
#[derive(Clone, Copy)]
struct Raster {
    height: usize,
    width: usize,
    channels: usize,
    channels_first: bool,
}

impl Array {
    /// The samples along the first axis, with `labels`.
    pub fn into_pool(
        self,
        labels: Labels,
        request: Request,
        transpose: bool,
    ) -> Result<Pool, Problem> {
        let samples = self.dims[0];
        within(self.width(), limits::FEATURES, "values in a sample")?;
        if self.element.is_text() {
            return Err(Problem::Unsuitable("its samples are text, not numbers".into()));
        }
        if ![0, samples].contains(&labels.indices.len()) {
            return Err(Problem::Malformed(format!(
                "it has {samples} samples but {} labels",
                labels.indices.len()
            )));
        }
        let mut notes = Vec::new();
        let (shape, features) =
            match self.raster().and_then(|raster| Some((raster, self.scale(raster, request)?))) {
                Some((raster, scale)) => self.into_images(raster, scale, transpose, &mut notes),
                None => self.into_rows()?,
            };
        Ok(Pool { notes, ..Pool::new(shape, features, labels) })
    }

    /// A matrix that has its labels in one of its columns.
    pub fn into_labelled_rows(self, request: Request) -> Result<Pool, Problem> {
        let [_, width @ (2..)] = self.dims[..] else {
            let advice = "found no labels for it; name the pair like x.npy and y.npy, or train-images and train-labels";
            return Err(Problem::Unsuitable(advice.into()));
        };
        let label = match request
            .reading
            .label
            .as_deref()
            .map(|label| label.trim_start_matches("column ").parse())
        {
            Some(Ok(number @ 1..)) if number <= width => number - 1,
            Some(_) if request.model.is_none() => {
                return Err(Problem::Unsuitable(format!(
                    "--label must be a column's number, from 1 to {width}"
                )));
            }
            _ => width - 1,
        };
        let size = self.element.size;
        let (mut label_bytes, mut bytes) = (Vec::new(), Vec::new());
        for (index, element) in self.bytes.chunks_exact(size).enumerate() {
            if index % width == label { &mut label_bytes } else { &mut bytes }
                .extend_from_slice(element);
        }
        let labels = Array { dims: vec![self.dims[0]], element: self.element, bytes: label_bytes }
            .into_labels()?;
        let mut pool = Array { dims: vec![self.dims[0], width - 1], bytes, ..self }
            .into_pool(labels, request, false)?;
        pool.notes.push(format!(
            "no labels file lies beside it, so the label is {}",
            unnamed_column(label)
        ));
        Ok(pool)
    }

    /// Gives an array that is one whole input of `model` a first axis.
    pub fn with_sample_axis(mut self, model: &Schema) -> Self {
        let is_one_sample = match (&model.shape, &self.dims[..]) {
            (Shape::Image { height, width }, [rows, columns] | [rows, columns, 1 | 3 | 4]) => {
                (rows, columns) == (height, width)
            }
            (Shape::Table { columns, window }, [rows, values])
                if model.reading.windows().is_none() =>
            {
                (rows, *values) == (window, columns.len())
            }
            (shape, [values]) => *values == shape.values(),
            _ => false,
        };
        if is_one_sample {
            self.dims.insert(0, 1);
        }
        self
    }

    /// One label a sample: a number, a string or a one-hot row.
    pub fn into_labels(self) -> Result<Labels, Problem> {
        let element = self.element;
        let mut labels = Labels::default();
        for (index, row) in self.bytes.chunks_exact(self.width() * element.size).enumerate() {
            let name = if self.width() == 1 {
                (element.is_text() || element.number(row).is_finite()).then(|| element.text(row))
            } else {
                let values = row.chunks_exact(element.size).map(|bytes| element.number(bytes));
                let mut set = values.enumerate().filter(|&(_, value)| value != 0.0);
                set.next()
                    .filter(|&(_, value)| value == 1.0 && set.next().is_none())
                    .map(|(class, _)| class.to_string())
            };
            let fault = || {
                format!(
                    "the label at index {index} is not a finite number, a string or a one-hot row"
                )
            };
            labels.push_class(&name.ok_or_else(|| Problem::Malformed(fault()))?)?;
        }
        Ok(labels)
    }

    fn raster(&self) -> Option<Raster> {
        let (height, width, channels, channels_first) = match self.dims[1..] {
            [height, width] => (height, width, 1, false),
            [height, width, channels @ (1 | 3 | 4)] => (height, width, channels, false),
            [channels @ (1 | 3), height, width] => (height, width, channels, true),
            _ => return None,
        };
        Some(Raster { height, width, channels, channels_first })
    }

    fn is_bytes(&self) -> bool {
        self.element.kind == Kind::Unsigned && self.element.size == 1
    }

    /// The factor that makes the elements pixels, unless they are more likely a sensor's windows.
    fn scale(&self, raster: Raster, request: Request) -> Option<f32> {
        let looks_like_images =
            raster.height == raster.width && raster.height >= 8 || raster.channels > 1;
        match request.model.map(|model| &model.shape) {
            Some(Shape::Table { .. }) => None,
            // A boolean mask is bytes too, but only of 0 and 1.
            _ if self.is_bytes() => {
                Some(if self.bytes.iter().all(|&byte| byte <= 1) { 255.0 } else { 1.0 })
            }
            None if !looks_like_images => None,
            _ => pixel_scale(self.numbers().map(|value| value as f32)),
        }
    }

    fn into_images(
        self,
        raster: Raster,
        scale: f32,
        transpose: bool,
        notes: &mut Vec<String>,
    ) -> (Shape, Features) {
        let Raster { mut height, mut width, channels, channels_first } = raster;
        let (samples, area) = (self.dims[0], height * width);
        let mut pixels = match self.is_bytes() && scale == 1.0 {
            true => self.bytes,
            false => self.numbers().map(|value| to_pixel(value as f32 * scale)).collect(),
        };
        if scale != 1.0 {
            notes.push("values from 0 to 1 are taken as pixels from 0 to 255".into());
        }
        if channels > 1 {
            let (pixel_step, channel_step) = if channels_first { (1, area) } else { (channels, 1) };
            let grey = |image: &[u8], at: usize| {
                Rgb([0, 1, 2].map(|c| image[at * pixel_step + c * channel_step])).to_luma()[0]
            };
            pixels = pixels
                .chunks(area * channels)
                .flat_map(|image| (0..area).map(move |at| grey(image, at)))
                .collect();
            notes.push("colour is turned to grey".into());
        }
        if transpose {
            let mut images =
                ArrayView3::from_shape((samples, height, width), &pixels).expect("whole images");
            images.swap_axes(1, 2);
            (height, width) = (images.len_of(Axis(1)), images.len_of(Axis(2)));
            pixels = images.as_standard_layout().into_owned().into_raw_vec_and_offset().0;
            notes.push(
                "the images are transposed to stand upright (--transpose false turns that off)"
                    .into(),
            );
        }
        (Shape::Image { height, width }, Features::Pixels(matrix(pixels, area)))
    }

    fn into_rows(self) -> Result<(Shape, Features), Problem> {
        let width = self.width();
        let count = self.dims[0] * width;
        within(count as u64 * 4, limits::UNPACKED_BYTES, "bytes of values")?;
        let mut values = Vec::new();
        values.try_reserve_exact(count)?;
        values.extend(self.numbers().map(|value| value as f32));
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let (sample, value) = (at / width, at % width);
            return Err(Problem::Malformed(format!(
                "element [{sample}, {value}] is {}, not a finite f32",
                values[at]
            )));
        }
        let window = if let [_, window, _] = self.dims[..] { window } else { 1 };
        Ok((Shape::unnamed(width / window, window), Features::Values(matrix(values, width))))
    }
}
