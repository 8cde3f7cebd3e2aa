//! A program's global variables, reached by symbol: Coral's only way in and out.

use std::{path::Path, str::FromStr};

use anyhow::{Context, Result, bail, ensure};
use mulshift_machine::{Elf, Machine, Symbol};
use mulshift_pipeline::output::write_file;
use serde_json::{Map, Value, json};

use crate::{files::read_file, ui::Page};

/// Values of one variable that the page shows; `--json` has them all.
const SHOWN: usize = 64;

#[derive(clap::Args)]
#[command(next_help_heading = "Variables")]
pub struct VariableArgs {
    /// Fill a variable before the start: NAME=@FILE with raw bytes, or NAME[:TYPE]=1,2,3
    #[arg(long, value_name = "VARIABLE")]
    set: Vec<Variable>,
    /// Read a variable at the end: NAME[:TYPE] prints it, and NAME=@FILE saves its bytes.
    /// TYPE is i8, u8, i16, u16, i32, u32 or f32 [default: i32, or u8 if that does not divide it]
    #[arg(long, value_name = "VARIABLE")]
    get: Vec<Variable>,
}

#[derive(Clone)]
struct Variable {
    name: String,
    element: Option<Element>,
    value: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Element {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    F32,
}

impl VariableArgs {
    pub fn set(&self, machine: &mut Machine, elf: &Elf) -> Result<()> {
        self.get.iter().try_for_each(|variable| variable.find(elf).map(drop))?;
        for variable in &self.set {
            let (Symbol { name, address, size, .. }, element) = variable.find(elf)?;
            let bytes = match (variable.file(), &variable.value) {
                (Some(file), _) => read_file(file)?,
                (_, Some(values)) => values
                    .split(',')
                    .map(|text| element.encode(text.trim()))
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
                _ => bail!("--set {name} needs a value, as in {name}=1,2,3 or {name}=@FILE"),
            };
            ensure!(
                bytes.len() <= *size as usize,
                "`{name}` has {size} bytes, too few for {}",
                bytes.len()
            );
            let holds = |start: u32, bytes: u32| address.wrapping_sub(start) < bytes;
            let segment = elf.segments.iter().find(|segment| holds(segment.address, segment.size));
            let stored =
                segment.filter(|segment| holds(segment.address, segment.bytes.len() as u32));
            // Start-up code copies data from its load address, and clears .bss.
            let cleared = elf.symbol("main").is_some()
                && elf.sections.iter().any(|s| s.name.ends_with("bss") && holds(s.address, s.size));
            ensure!(
                !cleared,
                "`{name}` lies in .bss, which start-up code clears; give it an initial value or put it in .data"
            );
            let shift =
                stored.map_or(0, |segment| segment.load_address.wrapping_sub(segment.address));
            machine.write(address.wrapping_add(shift), &bytes)?;
        }
        Ok(())
    }

    pub fn get(&self, machine: &Machine, elf: &Elf, page: &mut Page) -> Result<Map<String, Value>> {
        let mut variables = Map::new();
        for variable in &self.get {
            let (Symbol { name, address, size, .. }, element) = variable.find(elf)?;
            let bytes = machine.read(*address, *size as usize)?;
            if let Some(file) = variable.file() {
                write_file(file, bytes)?;
                page.fact("wrote", format!("{name} to {}", file.display()));
                continue;
            }
            ensure!(variable.value.is_none(), "--get saves to a file with {name}=@FILE");
            let values: Vec<_> =
                bytes.chunks_exact(element.bytes()).map(|bytes| element.decode(bytes)).collect();
            let shown = values
                .iter()
                .take(SHOWN)
                .map(Value::to_string)
                .chain((values.len() > SHOWN).then(|| "…".into()));
            page.fact(name, shown.collect::<Vec<_>>().join(" "));
            variables.insert(name.clone(), values.into());
        }
        Ok(variables)
    }
}

impl Variable {
    fn find<'a>(&self, elf: &'a Elf) -> Result<(&'a Symbol, Element)> {
        let name = &self.name;
        let symbol = elf.symbol(name).with_context(|| format!("there is no symbol `{name}`"))?;
        ensure!(
            symbol.size > 0,
            "`{name}` is a label with no size; in assembly, give it a `.size`"
        );
        let natural = if symbol.size.is_multiple_of(4) { Element::I32 } else { Element::U8 };
        Ok((symbol, self.element.unwrap_or(natural)))
    }

    fn file(&self) -> Option<&Path> {
        self.value.as_ref()?.strip_prefix('@').map(Path::new)
    }
}

impl FromStr for Variable {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (variable, value) =
            text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b.into())));
        let (name, element) =
            variable.split_once(':').map_or((variable, None), |(a, b)| (a, Some(b)));
        let element = element.map(|name| clap::ValueEnum::from_str(name, true)).transpose()?;
        Ok(Self { name: name.into(), element, value })
    }
}

impl Element {
    fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
        }
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let integer = || {
            text.strip_prefix("0x").map_or(text.parse(), |hex| i64::from_str_radix(hex, 16)).ok()
        };
        let bits = 8 * self.bytes();
        let value = match self {
            Self::F32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            _ => integer().filter(|value| (-1 << (bits - 1)..1 << bits).contains(value)),
        };
        let value =
            value.with_context(|| format!("`{text}` is not a number that fits {bits} bits"))?;
        Ok(value.to_le_bytes()[..self.bytes()].into())
    }

    fn decode(self, bytes: &[u8]) -> Value {
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        match self {
            Self::I8 => json!(word as i8),
            Self::I16 => json!(word as i16),
            Self::I32 => json!(word as i32),
            Self::U8 | Self::U16 | Self::U32 => json!(word),
            Self::F32 => json!(f32::from_bits(word)),
        }
    }
}
