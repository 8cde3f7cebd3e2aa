//! A model compiled for a target.

use mulshift_data::Features;
use mulshift_hardware::{Target, asm::Assembly};
use mulshift_quantize::Model;
use object::elf::{STT_FUNC, STT_NOTYPE, STT_OBJECT};

use crate::{
    ExportError, Manifest, Misfit, Options, Plan, Segment,
    elf::{self, ElfSymbol},
    firmware::{ENTRY, Library, SymbolKind},
    fit::Fit,
    kernel,
    memory::Memory,
};

const MAX_STORED_SAMPLES: usize = 256;

/// A model compiled for a target: its memory plan, its weights and its code.
///
/// The built-in firmware does one pass from its entry to a halt. The host writes up to a batch of
/// samples at [`Plan::raw`] and their number at [`Plan::count`]. The firmware converts them, runs
/// the layers and writes [`Plan::classes`].
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) model: Model,
    pub(crate) memory: Memory,
    pub(crate) samples: Option<Features>,
    manifest: Manifest,
    plan: Plan,
    firmware: Option<(Library, Assembly)>,
}

/// The global symbols by which a verifier finds its way in any firmware of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbols {
    /// The weights.
    pub weights: String,
    /// The function `(weights, workspace, count)` that runs the layers.
    pub kernel: String,
    /// The function `(weights, workspace, count, raw)` that fills the workspace's inputs.
    pub kernel_convert: String,
    /// The same for samples that are converted already, where a plain copy would be slow.
    pub kernel_pack: Option<String>,
    /// The function `(weights, workspace, count, classes)` that picks the classes.
    pub kernel_argmax: String,
    /// The kernel's first instruction.
    pub kernel_start: String,
    /// The instruction after each layer, where its outputs are in memory.
    pub layer_ends: Vec<String>,
}

/// Compiles `model` for `target`, or says why it cannot run there.
pub fn compile(model: &Model, target: &Target, options: &Options) -> Result<Program, ExportError> {
    target.check()?;
    options.check()?;
    check_dtcm(target, options)?;
    check_arithmetic(model, target)?;
    let kernel = kernel::for_target(target)?;
    let (mut plan, layout) = Fit { model, target, options, kernel: &*kernel }.plan()?;
    let firmware = kernel.code(model, &plan, &layout).map(|code| {
        let library = Library::new(model, &code);
        let linked = library.link(target, &plan);
        (library, linked)
    });
    if let Some((_, linked)) = &firmware {
        plan.itcm_bytes = linked.bytes.len() as u32;
        check_itcm(&plan, target)?;
    }
    let options = Options { batch: Some(plan.batch), ..options.clone() };
    let manifest = Manifest { model: model.hash(), target: target.clone(), options };
    Ok(Program {
        model: model.clone(),
        memory: layout.memory,
        samples: None,
        manifest,
        plan,
        firmware,
    })
}

/// Refuses a `--dtcm` that no machine could have.
fn check_dtcm(target: &Target, options: &Options) -> Result<(), ExportError> {
    let refuse = |cause| ExportError::Option { option: "--dtcm", cause };
    match options.dtcm {
        Some(0) => Err(refuse("is 0; leave it out to use the target's size".into())),
        _ => with_dtcm(target, options)
            .check()
            .map_err(|cause| refuse(format!("does not suit {cause}"))),
    }
}

fn with_dtcm(target: &Target, options: &Options) -> Target {
    let mut machine = target.clone();
    machine.dtcm.size = options.dtcm.map_or(target.dtcm.size, |bytes| bytes / 4 * 4);
    machine
}

fn check_arithmetic(model: &Model, target: &Target) -> Result<(), ExportError> {
    let (name, limit) = (target.name.clone(), target.max_multiplier());
    if model.rounding() != target.rounding {
        let (model, hardware) = (model.rounding(), target.rounding);
        return Err(ExportError::Rounding { target: name, model, hardware });
    }
    let mut multipliers = model.layers().iter().map(|layer| layer.requantize.mul).enumerate();
    match multipliers.find(|&(_, mul)| mul > limit) {
        Some((layer, mul)) => Err(ExportError::Multiplier { target: name, layer, mul, limit }),
        None => Ok(()),
    }
}

fn check_itcm(plan: &Plan, target: &Target) -> Result<(), Misfit> {
    if plan.itcm_bytes <= target.itcm.size {
        return Ok(());
    }
    Err(Misfit {
        target: target.name.clone(),
        memory: "ITCM",
        batch: plan.batch,
        needed: plan.itcm_bytes.into(),
        available: target.itcm.size.into(),
        parts: vec![("code", plan.itcm_bytes.into())],
        ways_out: vec![
            "train a model with fewer --layers".into(),
            "enlarge [itcm] in a target file".into(),
        ],
    })
}

impl Program {
    /// Stores the first of `samples`, up to about a batch, in the self-test. Give the test split:
    /// the verifier looks for them there. Without this, or if they are not finite samples of the
    /// model's shape, it stores [`patterns`](crate::selftest::patterns).
    pub fn with_samples(mut self, samples: &Features) -> Self {
        let samples = samples.head(MAX_STORED_SAMPLES);
        let finite = match &samples {
            Features::Pixels(_) => true,
            Features::Values(values) => values.iter().all(|value| value.is_finite()),
        };
        let usable = finite && !samples.is_empty() && self.model.conversion().accepts(&samples);
        self.samples = usable.then_some(samples);
        self
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The target, as it was described; [`Plan::dtcm_capacity`] has the effect of `--dtcm`.
    pub fn target(&self) -> &Target {
        &self.manifest.target
    }

    /// The machine that it runs on: the target, with the DTCM that the options give it.
    pub fn machine(&self) -> Target {
        with_dtcm(self.target(), self.options())
    }

    /// The options, with the batch that was chosen.
    pub fn options(&self) -> &Options {
        &self.manifest.options
    }

    /// What its firmware says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The memory plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The contents of [`Plan::weights`].
    pub fn weights(&self) -> &[u8] {
        &self.memory.weights
    }

    /// The names of its global symbols.
    pub fn symbols(&self) -> Symbols {
        let layers = 0..self.plan.layers.len();
        Symbols {
            weights: self.symbol("weights"),
            kernel: self.symbol("kernel"),
            kernel_convert: self.symbol("kernel_convert"),
            kernel_pack: self
                .library()
                .is_some_and(Library::packs)
                .then(|| self.symbol("kernel_pack")),
            kernel_argmax: self.symbol("kernel_argmax"),
            kernel_start: self.symbol("kernel_start"),
            layer_ends: layers.map(|layer| self.symbol(&format!("layer{layer}_end"))).collect(),
        }
    }

    pub(crate) fn symbol(&self, label: &str) -> String {
        format!("{}_{label}", self.options().name)
    }

    pub(crate) fn library(&self) -> Option<&Library> {
        self.firmware.as_ref().map(|(library, _)| library)
    }

    /// The bytes that any firmware has from [`Symbols::kernel`] on, unless the target is portable.
    pub fn kernel_bytes(&self) -> Option<&[u8]> {
        let (_, linked) = self.firmware.as_ref()?;
        Some(&linked.bytes[linked.labels["kernel"] as usize..])
    }

    /// The built-in firmware's memory: its code, which starts at its entry, and then its data.
    /// A portable target has none.
    pub fn segments(&self) -> Result<Vec<Segment>, ExportError> {
        let (_, linked) = self.firmware()?;
        let Plan { weights, workspace, count, batch, .. } = self.plan;
        // Kernels read padding, which must not be undefined on RTL, so the zeros are stored.
        let mut variables = vec![0; (count.address - workspace.address) as usize];
        variables.extend((batch as u32).to_le_bytes());
        Ok(vec![
            Segment {
                name: ".text",
                address: self.target().itcm.base,
                bytes: linked.bytes.clone(),
            },
            Segment {
                name: ".data.weights",
                address: weights.address,
                bytes: self.weights().into(),
            },
            Segment { name: ".data", address: workspace.address, bytes: variables },
        ])
    }

    /// The built-in firmware as an executable. A portable target has none.
    pub fn elf(&self) -> Result<Vec<u8>, ExportError> {
        let (library, linked) = self.firmware()?;
        let (base, size) = (self.target().itcm.base, linked.labels["kernel"]);
        let entry =
            ElfSymbol { name: ENTRY.into(), address: base, size, kind: STT_FUNC, global: true };
        let code = library.symbols(linked).into_iter().map(|symbol| ElfSymbol {
            name: self.symbol(&symbol.label),
            address: base + symbol.offset,
            size: symbol.bytes,
            kind: if symbol.kind == SymbolKind::Mark { STT_NOTYPE } else { STT_FUNC },
            global: symbol.kind != SymbolKind::Private,
        });
        let Plan { weights, workspace, raw, classes, count, batch, raw_stride, .. } = self.plan;
        let data = [
            ("weights", weights.address, weights.bytes),
            ("workspace", workspace.address, workspace.bytes),
            ("raw", raw.address, (batch * raw_stride) as u32),
            ("classes", classes.address, 2 * batch as u32),
            ("count", count.address, 4),
        ];
        let data = data.map(|(label, address, size)| ElfSymbol {
            name: self.symbol(label),
            address,
            size,
            kind: STT_OBJECT,
            global: true,
        });
        let symbols: Vec<_> = [entry].into_iter().chain(code).chain(data).collect();
        Ok(elf::write(&self.segments()?, &symbols, &format!("{}\n", self.manifest)))
    }

    fn firmware(&self) -> Result<&(Library, Assembly), ExportError> {
        self.firmware.as_ref().ok_or_else(|| ExportError::Unsupported {
            target: self.target().name.clone(),
            cause: "has no fixed processor, so it has no ELF or hex; use --format c, rust or npz"
                .into(),
        })
    }
}
