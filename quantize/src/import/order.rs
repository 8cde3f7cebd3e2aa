//! Puts a state dictionary's modules in order, and the ReLUs between them: the file records neither.

use super::chain::Chain;
use super::state_dict::{EPSILON, Kind, Module};
use crate::error::{Error, ensure};
use crate::float::FloatLayer;

/// The search for an order gives up after this many partial ones.
const SEARCH_STEPS: usize = 10_000;

/// In a narrower layer, all means could be positive by chance.
const TELLING_WIDTH: usize = 8;

#[derive(Clone, Copy)]
enum Step<'a> {
    Module(&'a Module),
    Relu,
}

impl<'a> Step<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Module(module) => &module.name,
            Self::Relu => "relu",
        }
    }
}

/// The layers for samples of `inputs` values, and notes on what was assumed.
pub(super) fn assemble(
    modules: &[Module],
    order: &[String],
    inputs: usize,
) -> Result<(Vec<FloatLayer>, Vec<String>), Error> {
    let mut steps = if order.is_empty() {
        infer(modules, inputs)?.into_iter().map(Step::Module).collect()
    } else {
        given(modules, order)?
    };
    let mut notes = Vec::new();
    if !steps.iter().any(|step| matches!(step, Step::Relu)) {
        steps = with_relus(&steps);
        let names = steps.iter().map(|step| step.name()).collect::<Vec<_>>().join(",");
        notes.push(format!(
            "assumed --order {names}, as the file records neither order nor activations"
        ));
    }
    if modules.iter().any(|module| !module.is_linear()) {
        notes.push(format!("folded batch normalisation, assuming an epsilon of {EPSILON:e}"));
    }

    let mut chain = Chain::default();
    for step in steps {
        let added = match step {
            Step::Relu => chain.relu(),
            Step::Module(Module { kind: Kind::BatchNorm { affine, .. }, .. }) => {
                chain.affine(affine.clone())
            }
            Step::Module(Module { kind: Kind::Linear { weights, bias }, .. }) => {
                let linear = chain.linear(weights.clone());
                linear.and_then(|()| bias.clone().map_or(Ok(()), |bias| chain.add(bias)))
            }
        };
        added.map_err(|error| Error::Invalid(format!("at {:?}: {error}", step.name())))?;
    }
    Ok((chain.finish()?, notes))
}

fn given<'a>(modules: &'a [Module], order: &[String]) -> Result<Vec<Step<'a>>, Error> {
    for Module { name, .. } in modules {
        ensure!(order.contains(name), "--order leaves out {name:?}; {}", listing(modules));
    }
    let step = |name: &String| match modules.iter().find(|module| module.name == *name) {
        Some(module) => Ok(Step::Module(module)),
        None if name.eq_ignore_ascii_case("relu") => Ok(Step::Relu),
        None => Err(Error::Invalid(format!("--order names {name:?}, but {}", listing(modules)))),
    };
    order.iter().map(step).collect()
}

fn listing(modules: &[Module]) -> String {
    let describe = |it: &Module| format!("{} ({}→{})", it.name, it.dim().0, it.dim().1);
    format!("the modules are {}", modules.iter().map(describe).collect::<Vec<_>>().join(", "))
}

fn ambiguous(modules: &[Module]) -> Error {
    Error::Invalid(format!("the order is ambiguous, so give it with --order; {}", listing(modules)))
}

fn infer(modules: &[Module], inputs: usize) -> Result<Vec<&Module>, Error> {
    let (linears, norms): (Vec<_>, Vec<_>) = modules.iter().partition(|it| it.is_linear());
    let linears = match chains(&linears, inputs).as_deref() {
        Some([only]) => only.clone(),
        Some([]) => {
            return Err(Error::Invalid(format!(
                "the layers do not chain from the data's {inputs} values; check --data, or give --order; {}",
                listing(modules)
            )));
        }
        _ => return Err(ambiguous(modules)),
    };
    // Each module is keyed by the number of linear layers up to and including it.
    let mut placed: Vec<_> = linears.iter().enumerate().map(|(i, &it)| (i + 1, it)).collect();
    for norm in &norms {
        placed.push((place(norm, &norms, &linears).ok_or_else(|| ambiguous(modules))?, norm));
    }
    placed.sort_by_key(|&(position, _)| position);
    Ok(placed.into_iter().map(|(_, module)| module).collect())
}

/// The orders in which the shapes chain from `inputs` and each family keeps its numbering, or
/// `None` if there are too many to try.
fn chains<'a>(linears: &[&'a Module], inputs: usize) -> Option<Vec<Vec<&'a Module>>> {
    let follows_kin: Vec<bool> = (0..linears.len())
        .map(|i| i > 0 && linears[i - 1].family() == linears[i].family())
        .collect();
    let (mut partial, mut complete) = (vec![Vec::<usize>::new()], Vec::new());
    for _ in 0..SEARCH_STEPS {
        let Some(chain) = partial.pop() else { return Some(complete) };
        if chain.len() == linears.len() {
            complete.push(chain.iter().map(|&i| linears[i]).collect());
        }
        let width = chain.last().map_or(inputs, |&last| linears[last].dim().1);
        let is_due =
            |i: usize| !chain.contains(&i) && (!follows_kin[i] || chain.contains(&(i - 1)));
        let next = (0..linears.len()).filter(|&i| linears[i].dim().0 == width && is_due(i));
        partial.extend(next.map(|i| [&chain[..], &[i]].concat()));
    }
    None
}

/// How many of the ordered `linears` come before `norm`, if that can be told.
fn place(norm: &Module, norms: &[&Module], linears: &[&Module]) -> Option<usize> {
    let kin: Vec<_> =
        (0..linears.len()).filter(|&i| linears[i].family() == norm.family()).collect();
    if let Some(&first) = kin.first() {
        let previous = kin.iter().rfind(|&&i| linears[i].numbers() < norm.numbers());
        return Some(previous.map_or(first, |i| i + 1));
    }
    let width = norm.dim().0;
    let fitting: Vec<_> = (0..linears.len()).filter(|&i| linears[i].dim().1 == width).collect();
    let rivals: Vec<_> = norms.iter().filter(|other| other.dim().0 == width).collect();
    if fitting.is_empty() {
        Some(0)
    } else if fitting.len() == rivals.len() && rivals.iter().all(|it| it.family() == norm.family())
    {
        rivals.iter().position(|other| other.name == norm.name).map(|rank| fitting[rank] + 1)
    } else {
        let mut namesakes = fitting.iter().filter(|&&i| linears[i].numbers() == norm.numbers());
        namesakes.next().filter(|_| namesakes.next().is_none()).map(|i| i + 1)
    }
}

/// Adds a ReLU between each linear layer and the next.
fn with_relus<'a>(steps: &[Step<'a>]) -> Vec<Step<'a>> {
    let last = steps.iter().rposition(|step| matches!(step, Step::Module(it) if it.is_linear()));
    let (mut result, mut bare) = (Vec::new(), None);
    for (index, &step) in steps.iter().enumerate() {
        let Step::Module(module) = step else { continue };
        if bare.take_if(|linear: &mut &Module| follows_relu(module, linear)).is_some() {
            result.push(Step::Relu);
        }
        result.push(step);
        if module.is_linear() && Some(index) != last {
            bare = Some(module);
        }
    }
    result
}

/// Whether `module` comes after the ReLU of `linear`. A batch normalisation's running means tell:
/// behind a ReLU none is negative.
fn follows_relu(module: &Module, linear: &Module) -> bool {
    match module.kind {
        Kind::Linear { .. } => true,
        Kind::BatchNorm { has_negative_mean: true, .. } => false,
        Kind::BatchNorm { .. } if module.family() == linear.family() => {
            module.numbers().last().copied() != linear.numbers().last().map(|n| n.saturating_add(1))
        }
        Kind::BatchNorm { .. } => module.dim().0 >= TELLING_WIDTH,
    }
}
