//! Proves, for the core modules of a component, that `_initialize` runs once and before anything else touches them.
//!
//! No host calls it. Instead a later module, which exists for that purpose, has it for a start function.

use std::collections::HashMap;
use wasmparser::*;

pub(super) const ENTRY: &str = "_initialize";

/// The core modules for which it holds, numbered in the order of the file.
pub(super) fn modules_initialized_first(component: &[u8]) -> Result<Vec<usize>> {
    let (mut proven, mut components, mut module_count) = (Vec::new(), Vec::<Component>::new(), 0);
    let mut module: Option<CoreModule> = None;
    let mut parser = Parser::new(0);
    parser.set_features(ir::FEATURES);
    for payload in parser.parse_all(component) {
        match (payload?, &mut module) {
            (Payload::Version { encoding: Encoding::Component, .. }, _) => components.push(Component::default()),
            (Payload::Version { .. }, _) => {
                module = Some(CoreModule { number: module_count, ..CoreModule::default() });
                module_count += 1;
            }
            (Payload::End(_), Some(_)) => {
                components.last_mut().expect("a module is nested").modules.extend(module.take())
            }
            (Payload::End(_), None) => proven.extend(components.pop().iter().flat_map(Component::proven)),
            (payload, Some(module)) => module.read(payload)?,
            (payload, None) if passes_modules_around(&payload) => return Ok(Vec::new()),
            (payload, None) => components.last_mut().expect("the header comes first").read(payload)?,
        }
    }
    Ok(proven)
}

/// A module that is imported, exported or aliased may be instantiated out of sight.
fn passes_modules_around(payload: &Payload) -> bool {
    fn any<'a, T: FromReader<'a>>(section: &SectionLimited<'a, T>, test: impl Fn(T) -> bool) -> bool {
        section.clone().into_iter().flatten().any(test)
    }
    const MODULE: ComponentExternalKind = ComponentExternalKind::Module;
    match payload {
        Payload::ComponentImportSection(imports) => any(imports, |import| import.ty.kind() == MODULE),
        Payload::ComponentExportSection(exports) => any(exports, |export| export.kind == MODULE),
        Payload::ComponentAliasSection(aliases) => any(aliases, |alias| {
            matches!(
                alias,
                ComponentAlias::InstanceExport { kind: MODULE, .. }
                    | ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, .. }
            )
        }),
        Payload::ComponentInstanceSection(instances) => any(instances, |instance| match instance {
            ComponentInstance::Instantiate { args, .. } => args.iter().any(|arg| arg.kind == MODULE),
            ComponentInstance::FromExports(exports) => exports.iter().any(|export| export.kind == MODULE),
        }),
        _ => false,
    }
}

/// What instantiating a module can do to others.
#[derive(Default)]
struct CoreModule<'a> {
    number: usize,
    instantiations: usize,
    imported_funcs: Vec<Import<'a>>,
    imports_memory: bool,
    imports_table: bool,
    has_exports: bool,
    has_code: bool,
    /// Whether another module could hold one of its tables.
    shares_table: bool,
    writes_imported_memory: bool,
    writes_imported_table: bool,
    start: Option<u32>,
}

impl<'a> CoreModule<'a> {
    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(_) | TypeRef::FuncExact(_) => self.imported_funcs.push(import),
                        TypeRef::Memory(_) => self.imports_memory = true,
                        TypeRef::Table(_) => (self.imports_table, self.shares_table) = (true, true),
                        TypeRef::Global(_) | TypeRef::Tag(_) => {}
                    }
                }
            }
            Payload::ExportSection(exports) => {
                self.has_exports = exports.count() > 0;
                self.shares_table |= exports.into_iter().flatten().any(|export| export.kind == ExternalKind::Table);
            }
            Payload::CodeSectionEntry(_) => self.has_code = true,
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(_) => self.writes_imported_table = self.imports_table,
            Payload::DataSection(_) => self.writes_imported_memory = self.imports_memory,
            _ => {}
        }
        Ok(())
    }
}

/// A position in [`Component::modules`].
type ModuleIndex = usize;

enum CoreInstance<'a> {
    Of(ModuleIndex),
    /// The exports that are some module's `_initialize`.
    Bundle(HashMap<&'a str, ModuleIndex>),
}

#[derive(Default)]
struct Component<'a> {
    modules: Vec<CoreModule<'a>>,
    instances: Vec<CoreInstance<'a>>,
    /// For each core function, the module whose `_initialize` it is.
    funcs: Vec<Option<ModuleIndex>>,
    /// The modules that are instantiated, and that nothing has touched since.
    untouched: Vec<ModuleIndex>,
    initialized_untouched: Vec<ModuleIndex>,
    /// A module once for each place that can call its `_initialize`.
    callers: Vec<ModuleIndex>,
}

impl<'a> Component<'a> {
    fn proven(&self) -> impl Iterator<Item = usize> {
        let is_once = |&&index: &&ModuleIndex| {
            self.modules[index].instantiations == 1 && self.callers.iter().filter(|&&it| it == index).count() == 1
        };
        self.initialized_untouched.iter().filter(is_once).map(|&index| self.modules[index].number)
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    let instance = match instance? {
                        Instance::Instantiate { module_index, args } => self.instantiate(module_index as usize, &args),
                        Instance::FromExports(exports) => {
                            let funcs = exports.iter().filter(|export| export.kind == ExternalKind::Func);
                            CoreInstance::Bundle(
                                funcs.filter_map(|it| Some((it.name, self.funcs[it.index as usize]?))).collect(),
                            )
                        }
                    };
                    self.instances.push(instance);
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    if let ComponentAlias::CoreInstanceExport { kind: ExternalKind::Func, instance_index, name } =
                        alias?
                    {
                        self.funcs.push(self.initializer(instance_index, name));
                    }
                }
            }
            Payload::ComponentCanonicalSection(funcs) => {
                for func in funcs {
                    let CanonicalFunction::Lift { core_func_index, options, .. } = func? else {
                        self.funcs.push(None);
                        continue;
                    };
                    let post_return =
                        |option: &_| if let CanonicalOption::PostReturn(func) = *option { Some(func) } else { None };
                    let called = options.iter().filter_map(post_return).chain([core_func_index]);
                    self.callers.extend(called.filter_map(|func| self.funcs[func as usize]));
                }
            }
            Payload::ComponentInstanceSection(_) | Payload::ComponentStartSection { .. } => self.untouched.clear(),
            _ => {}
        }
        Ok(())
    }

    /// The module whose `_initialize` this export is.
    fn initializer(&self, instance: u32, name: &str) -> Option<ModuleIndex> {
        match &self.instances[instance as usize] {
            CoreInstance::Of(module) => (name == ENTRY).then_some(*module),
            CoreInstance::Bundle(exports) => exports.get(name).copied(),
        }
    }

    fn instantiate(&mut self, index: ModuleIndex, args: &[InstantiationArg]) -> CoreInstance<'a> {
        self.modules[index].instantiations += 1;
        let module = &self.modules[index];
        let args: HashMap<_, _> = args.iter().map(|arg| (arg.name, arg.index)).collect();
        let imported: Vec<_> =
            module.imported_funcs.iter().map(|it| self.initializer(args[it.module], it.name)).collect();
        self.callers.extend(imported.iter().flatten());

        self.untouched.retain(|&other| {
            !(module.writes_imported_memory || module.writes_imported_table && self.modules[other].shares_table)
        });
        if let Some(start) = module.start {
            // A module with exports or code of its own could call it again.
            let target =
                imported.get(start as usize).copied().flatten().filter(|_| !module.has_exports && !module.has_code);
            self.initialized_untouched.extend(target.filter(|target| self.untouched.contains(target)));
            self.untouched.clear();
        }
        self.untouched.push(index);
        CoreInstance::Of(index)
    }
}
