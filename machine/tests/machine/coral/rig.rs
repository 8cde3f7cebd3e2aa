//! A Coral machine that runs snippets of assembly one after another.

use mulshift_hardware::{
    Bf16Overflow, CornerCases, Target, Zvt, ZvtExtension, asm::assemble, isa::Isa,
};
use mulshift_machine::{Cause, Exception, Machine, Stop};

/// The start of the `zvt` preset's DTCM, and of its external memory.
pub const DTCM: u32 = 0x0010_0000;
pub const EXTERNAL: u32 = 0x2000_0000;
/// Where the rig stages data on its way in and out of registers and tiles.
const STAGE: u32 = DTCM + 0x1_0000;

pub const FFLAGS: u16 = 0x001;
pub const VSTART: u16 = 0x008;
pub const VXSAT: u16 = 0x009;
pub const MSTATUS: u16 = 0x300;
pub const VL: u16 = 0xc20;
pub const VTYPE: u16 = 0xc21;
pub const MTYPE: u16 = 0xc23;
pub const A0: u8 = 10;

/// Makes an engine follow the specification, with every extension.
pub fn specification(engine: &mut Zvt) {
    engine.extensions.extend([ZvtExtension::Zvtofp8fmm, ZvtExtension::Zvtfp16fmm]);
    engine.bf16_overflow = Bf16Overflow::Infinity;
    engine.corner_cases = CornerCases::Specification;
}

/// The `zvt` preset with a changed engine.
pub fn target(change: impl FnOnce(&mut Zvt)) -> Target {
    let mut target = Target::load("zvt").unwrap();
    change(target.zvt.as_mut().unwrap());
    target.check().unwrap();
    target
}

/// Code that configures elements of `bits` bits for 32-bit tiles, with the given lengths.
pub fn configure(bits: usize, altfmt: bool, [tm, tn, tk]: [usize; 3]) -> String {
    let alt = if altfmt { "alt" } else { "" };
    format!(
        "msetmtypei e{bits}{alt}, w{}; li t0, {tm}; msettm x0, t0; li t0, {tn}; msettn x0, t0
         li t0, {tk}; msettk x0, t0\n",
        32 / bits
    )
}

/// A tile subset specifier.
pub fn specifier(tile: usize, column: bool, index: usize) -> u32 {
    (tile << 27 | usize::from(column) << 24 | index) as u32
}

/// Code that does `transfer`, such as `vtle32`, between a slice and the rig's staging area.
fn stage(transfer: &str, bits: usize, slice: u32, len: usize) -> String {
    let configure = configure(8, false, [0, len, 0]);
    format!("{configure} li t0, {slice}; li t1, {STAGE}; {transfer}{bits} t0, (t1)")
}

pub struct Rig {
    pub machine: Machine,
    pub isa: Isa,
    pub vlenb: usize,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut Zvt)) -> Self {
        let target = target(change);
        let (machine, isa) = (Machine::new(&target).unwrap(), Isa::new(&target));
        Self { machine, isa, vlenb: target.zvt.unwrap().vlen / 8 }
    }

    /// Runs `source` to its end or to its first fault.
    pub fn attempt(&mut self, source: &str) -> Result<(), Cause> {
        let code = assemble(&format!("{source}\nmpause"), &self.isa).unwrap();
        self.machine.write(0, &code.bytes).unwrap();
        self.machine.set_pc(0);
        let stop = self.machine.run(10_000_000).map_err(|fault| fault.cause)?;
        assert_eq!(stop, Stop::Halted);
        Ok(())
    }

    #[track_caller]
    pub fn run(&mut self, source: &str) -> &mut Self {
        assert_eq!(self.attempt(source), Ok(()), "{source}");
        self
    }

    /// The exception that `source` raises, if any.
    pub fn exception(&mut self, source: &str) -> Option<Exception> {
        self.attempt(source).err().map(|cause| match cause {
            Cause::Trap(exception) => exception,
            other => panic!("{other}"),
        })
    }

    /// The cycles that `source` takes, once all earlier work has finished.
    pub fn cycles(&mut self, source: &str) -> u64 {
        let before = self.run("csrr x0, mcycle").machine.counters().cycles;
        self.run(source).machine.counters().cycles - before
    }

    pub fn csr(&self, number: u16) -> u32 {
        self.machine.csr(number).unwrap()
    }

    pub fn a0(&self) -> u32 {
        self.machine.register(A0)
    }

    pub fn write(&mut self, address: u32, bits: usize, values: &[u32]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(bits / 8));
        self.machine.write(address, &bytes.collect::<Vec<_>>()).unwrap();
    }

    pub fn read(&self, address: u32, bits: usize, len: usize) -> Vec<u32> {
        let bytes = self.machine.read(address, len * bits / 8).unwrap();
        let value =
            |bytes: &[u8]| bytes.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
        bytes.chunks(bits / 8).map(value).collect()
    }

    /// Fills the registers from `first` on, as far as the values reach. Keeps the configuration.
    pub fn set_vector(&mut self, first: usize, bits: usize, values: &[u32]) {
        self.write(STAGE, bits, values);
        for i in 0..(values.len() * bits / 8).div_ceil(self.vlenb) {
            self.run(&format!(
                "li t1, {}; vl1r.v v{}, (t1)",
                STAGE as usize + i * self.vlenb,
                first + i
            ));
        }
    }

    pub fn vector(&mut self, first: usize, bits: usize, len: usize) -> Vec<u32> {
        for i in 0..(len * bits / 8).div_ceil(self.vlenb) {
            self.run(&format!(
                "li t1, {}; vs1r.v v{}, (t1)",
                STAGE as usize + i * self.vlenb,
                first + i
            ));
        }
        self.read(STAGE, bits, len)
    }

    /// Fills the start of a row or column. Changes the configuration, as reading one does.
    pub fn set_slice(&mut self, slice: u32, bits: usize, values: &[u32]) {
        self.write(STAGE, bits, values);
        self.run(&stage("vtle", bits, slice, values.len()));
    }

    pub fn slice(&mut self, slice: u32, bits: usize, len: usize) -> Vec<u32> {
        self.run(&stage("vtse", bits, slice, len)).read(STAGE, bits, len)
    }

    /// Runs a multiply, and returns as much of the tile as `c` covers.
    pub fn multiply(&mut self, multiply: &Multiply) -> Vec<Vec<u32>> {
        let Multiply { mnemonic, bits, altfmt, tile, lengths, frm, a, b, c } = multiply;
        for (row, values) in c.iter().enumerate() {
            self.set_slice(specifier(*tile, false, row), 32, values);
        }
        for (base, rows) in [(8, a), (16, b)] {
            for (k, values) in rows.iter().enumerate() {
                self.set_vector(base + k * bits / 4, *bits, values);
            }
        }
        let configure = configure(*bits, *altfmt, *lengths);
        self.run(&format!(
            "{configure} csrwi fflags, 0; csrwi frm, {frm}; {mnemonic} mt{tile}, v8, v16"
        ));
        (0..c.len()).map(|row| self.slice(specifier(*tile, false, row), 32, c[row].len())).collect()
    }
}

/// One tile multiply. `a` and `b` have a row for each k; `c` is the tile's top left corner.
#[derive(Clone, Debug, Default)]
pub struct Multiply<'a> {
    pub mnemonic: &'a str,
    pub bits: usize,
    pub altfmt: bool,
    pub tile: usize,
    /// tm, tn and tk.
    pub lengths: [usize; 3],
    pub frm: u32,
    pub a: Vec<Vec<u32>>,
    pub b: Vec<Vec<u32>>,
    pub c: Vec<Vec<u32>>,
}
