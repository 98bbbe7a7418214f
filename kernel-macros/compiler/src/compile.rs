//! Runs the stages on linked code.

use crate::check::{alignment, items, ordering, requirements, structure, uniformity};
use crate::diagnostic::{Errors, Result, Span, fail};
use crate::emit::{checked, cpu};
use crate::infer::{Instance, Meaning, Resolutions, Ty, Types};
use crate::ir::{Buffer, Input, Module};
use crate::link::bundle::Dependencies;
use crate::link::{ItemId, Program};
use crate::syntax::ast::{GenericKind, Type, Unit};
use crate::syntax::kernel::Kernel;
use crate::syntax::{Dialect, instantiation};
use crate::{Form, Shader, Targets, lower, optimize, sources};

/// The unit that was compiled, and what its names were taken to mean.
pub type Resolved = (Unit, Resolutions);

pub fn device(unit: Unit, dialect: Dialect, dependencies: &Dependencies) -> Result<Resolved> {
    let program = Program::new(unit, dialect, dependencies);
    let types = Types::new(&program, lower::evaluate);
    items::check(&types)?;
    let resolutions = types.resolutions()?;
    Ok((program.into_root(), resolutions))
}

/// The shaders to make.
pub enum Instances {
    /// The code is only checked.
    None,
    Own,
    /// The code is an instantiation of this kernel, whose unit has this id.
    Of(u64, Box<Kernel>),
}

pub fn kernel(
    mut root: Kernel,
    instances: Instances,
    targets: Targets,
    dependencies: &Dependencies,
) -> Result<(Vec<Shader>, Resolved)> {
    let mut program = Program::new(std::mem::take(&mut root.unit), Dialect::User, dependencies);
    let mut named = None;
    match instances {
        Instances::None => root.instances.clear(),
        Instances::Own => {}
        Instances::Of(id, kernel) => {
            program.provide(id, std::mem::take(&mut named.insert(kernel).unit))
        }
    }
    let types = Types::new(&program, lower::evaluate);
    items::check(&types)?;
    let resolutions = types.resolutions()?;
    let named = named.as_deref();
    let shaders =
        root.instances.iter().map(|arguments| instance(&types, &root, named, arguments, targets));
    Ok((shaders.collect::<Result<_>>()?, (program.into_root(), resolutions)))
}

fn instance(
    types: &Types,
    own: &Kernel,
    named: Option<&Kernel>,
    arguments: &[Type],
    targets: Targets,
) -> Result<Shader> {
    let item = ItemId::root(0);
    let generics = arguments
        .iter()
        .map(|argument| types.declared(item, argument, &[]))
        .collect::<Result<_>>()?;
    let root = Instance { item, generics };
    let name = instance_name(types, &root);
    let instance = if named.is_some() { instantiated(types, &root)? } else { root.clone() };
    shader(types, named.unwrap_or(own), &root, &instance, &name, targets).map_err(|mut errors| {
        for error in errors.0.iter_mut().filter(|_| !arguments.is_empty() || named.is_some()) {
            error.message = format!("in `{name}`: {}", error.message);
        }
        errors
    })
}

/// The instance of the kernel that an instantiation names.
fn instantiated(types: &Types, root: &Instance) -> Result<Instance> {
    let (inference, call) =
        (types.inference(root.item)?, instantiation::converted(types.function(root.item)?));
    let Some(Meaning::Function(callee)) =
        call.and_then(|(callee, _)| inference.meanings.get(&callee.id))
    else {
        return fail(types.program.item(root.item).span, "this does not name a generic kernel");
    };
    let generics = callee.generics.iter().map(|generic| generic.substitute(&root.generics));
    Ok(Instance { item: callee.item.sibling(0), generics: generics.collect() })
}

fn instance_name(types: &Types, instance: &Instance) -> String {
    let item = types.program.item(instance.item);
    let show = |(argument, generic): (&Ty, &crate::syntax::ast::Generic)| match generic.kind {
        GenericKind::Const(crate::scalar::Scalar::Bool) => {
            (argument.as_const() == Some(1)).to_string()
        }
        _ => types.show(argument),
    };
    let arguments: Vec<_> = instance.generics.iter().zip(&item.generics).map(show).collect();
    if arguments.is_empty() {
        item.name.clone()
    } else {
        format!("{}<{}>", item.name, arguments.join(", "))
    }
}

fn shader(
    types: &Types,
    kernel: &Kernel,
    root: &Instance,
    instance: &Instance,
    name: &str,
    targets: Targets,
) -> Result<Shader> {
    let (workgroup_size, size_span) = workgroup_size(types, kernel, instance)?;
    let wants_cpu_code = match kernel.cpu {
        Some(condition) => {
            lower::evaluate(types, instance.item.sibling(condition), &instance.generics)? != 0
        }
        None => true,
    };
    let name_span = types.program.item(root.item).span;
    let prepare = |module: Module| -> Result<Prepared> {
        let mut module = module.without_checks();
        optimize::tidy(&mut module);

        // Before the optimiser, so that what builds does not depend on what it can prove.
        let (mut errors, is_beyond) = (Errors::default(), kernel.beyond_default_limits);
        errors.keep(requirements::check_limits(&module, is_beyond, size_span, name_span));
        errors.keep(structure::check(&module).and_then(|()| uniformity::check(&module)));
        errors.or(())?;
        let features = requirements::features(&module);
        ordering::check(&module, &features)?;
        let alignments = alignment::check(&module)?;
        let shared_bytes = requirements::shared_bytes(&module) as u32;

        optimize::optimize(&mut module);
        Ok(Prepared { module, features, alignments, shared_bytes })
    };
    let lower::Lowered { main, native_f16 } =
        lower::kernel(types, root, instance, &kernel.writable, workgroup_size)?;
    let reads_group_count = main.reads(|input| matches!(input, Input::GroupCount(_)));
    let native = native_f16.map(prepare).transpose()?;
    let mut with_checks = (targets.checked == Some(Form::Source)).then(|| main.clone());
    let Prepared { mut module, features, alignments, shared_bytes } = prepare(main)?;
    let has_cpu_code = targets.cpu && wants_cpu_code && cpu::can_run(&module, &features);
    let cpu_code = has_cpu_code.then(|| cpu::emit(module.clone()));

    // A launch runs one test, whichever source its device takes.
    let test = native.as_ref().map_or(&module, |native| &native.module).test.program.clone();
    if module.test.program != test {
        module.test = Default::default();
    }
    optimize::for_shaders(&mut module);
    let mut sources = sources::emit(&module, &features, native.is_none())?;
    if let Some(Prepared { mut module, features, .. }) = native {
        optimize::for_shaders(&mut module);
        sources.add_f16(sources::emit(&module, &features, true)?);
    }
    if let Some(module) = &mut with_checks {
        module.without_native();
        optimize::tidy(module);
    }
    let describe = |it: &Buffer| (it.name.clone(), it.is_writable, it.element_bytes);
    Ok(Shader {
        name: name.into(),
        cpu_code,
        wgsl: sources.portable,
        variants: sources.variants,
        loops: sources.loops,
        reads_group_count,
        bounds_test: test,
        workgroup_size,
        subgroup_sizes: module.subgroup_sizes.unwrap_or([0, u32::MAX]),
        shared_bytes,
        features: sources.features.into_iter().collect(),
        buffers: module.buffers.iter().map(describe).collect(),
        alignments,
        parameter_words: module.parameters.len() as u32,
        specialized: module.specialized.iter().copied().collect(),
        checked: (targets.checked)
            .map(|_| checked::emit(with_checks.unwrap_or_else(|| checked::spelled_out(module)))),
    })
}

/// A module that has passed its checks and been optimised, with what it needs.
struct Prepared {
    module: Module,
    features: requirements::Features,
    alignments: alignment::Alignments,
    shared_bytes: u32,
}

fn workgroup_size(types: &Types, kernel: &Kernel, instance: &Instance) -> Result<([u32; 3], Span)> {
    let (mut size, mut span) = ([1; 3], Span::call_site());
    for (axis, &constant) in size.iter_mut().zip(&kernel.workgroup_size).rev() {
        let item = instance.item.sibling(constant);
        span = types.program.item(item).span;
        *axis = match lower::evaluate(types, item, &instance.generics)? {
            value @ 1..=0xffff_ffff => value as u32,
            value => {
                return fail(
                    span,
                    format!(
                        "a workgroup's size must be at least 1 and fit in 32 bits, and this is \
                         {value}"
                    ),
                );
            }
        };
    }
    Ok((size, span))
}
