//! Proves, for the core modules of a component, what touches them while it is instantiated.
//!
//! No host calls `_initialize`. Instead a later module, which exists for that purpose, has it for a start function.

use std::collections::HashMap;
use wasmparser::*;

pub(super) const ENTRY: &str = toolchains::entries::REACTOR;

/// Core modules are numbered in the order of the file.
#[derive(Default)]
pub(super) struct StartUp<'a> {
    /// The core modules whose `_initialize` runs once, and before anything else touches them.
    pub initialized_first: Vec<usize>,
    /// The functions that the outermost component exports, by name.
    pub exports: HashMap<&'a str, ExportedFunc<'a>>,
}

pub(super) struct ExportedFunc<'a> {
    /// The index that the export itself adds, and that of the function.
    pub indices: (u32, u32),
    /// The module and its export, if this does no more than call that on a module which is otherwise in its initial
    /// state, or in that which `_initialize` left.
    pub core: Option<(usize, &'a str)>,
}

pub(super) fn analyze(component: &[u8]) -> Result<StartUp<'_>> {
    let (mut start_up, mut components, mut module_count) = (StartUp::default(), Vec::<Component>::new(), 0);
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
            (Payload::End(_), None) => {
                let component = components.pop().expect("the header comes first");
                start_up.initialized_first.extend(component.proven());
                match components.last_mut() {
                    Some(outer) => {
                        outer.has_active_parts |= component.has_active_parts || !component.instances.is_empty()
                    }
                    None => start_up.exports = component.exported_funcs(),
                }
            }
            (payload, Some(module)) => module.read(payload)?,
            (payload, None) if passes_modules_around(&payload) => return Ok(StartUp::default()),
            (payload, None) => components.last_mut().expect("the header comes first").read(payload)?,
        }
    }
    Ok(start_up)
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
    exports_initializer: bool,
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
                self.exports_initializer = exports.clone().into_iter().flatten().any(|export| export.name == ENTRY);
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
    /// For each core function, the module that exports it and the name.
    origins: Vec<Option<(ModuleIndex, &'a str)>>,
    /// For each of the component's functions, the core function that it merely calls.
    lifted: Vec<Option<u32>>,
    /// The name of each exported function, the index that the export adds, and that of the function.
    exports: Vec<(&'a str, u32, u32)>,
    /// Whether instantiating a component inside this one can run code.
    has_active_parts: bool,
    /// The modules that something other than their own `_initialize` may have touched.
    touched: Vec<ModuleIndex>,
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

    fn exported_funcs(&self) -> HashMap<&'a str, ExportedFunc<'a>> {
        let core = |func: u32| {
            let (index, name) = self.origins[self.lifted[func as usize]? as usize]?;
            let module = &self.modules[index];
            let is_initialized = !module.exports_initializer || self.proven().any(|number| number == module.number);
            let is_alone = module.instantiations == 1 && !module.imports_memory && !module.imports_table;
            (is_alone && is_initialized && !self.touched.contains(&index)).then_some((module.number, name))
        };
        let exports = self.exports.iter();
        exports.map(|&(name, own, func)| (name, ExportedFunc { indices: (own, func), core: core(func) })).collect()
    }

    /// Code runs that may use any module so far, except `spared`.
    fn touch_all(&mut self, spared: Option<ModuleIndex>) {
        self.untouched.clear();
        let instantiated = (0..self.modules.len()).filter(|&index| self.modules[index].instantiations > 0);
        self.touched.extend(instantiated.filter(|&index| Some(index) != spared));
        self.touched.sort_unstable();
        self.touched.dedup();
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    let kind = import?.ty.kind();
                    self.lifted.extend((kind == ComponentExternalKind::Func).then_some(None));
                    self.has_active_parts |= kind == ComponentExternalKind::Component;
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ComponentExternalKind::Func {
                        self.exports.push((export.name.name, self.lifted.len() as u32, export.index));
                        self.lifted.push(self.lifted[export.index as usize]);
                    }
                }
            }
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
                    match alias? {
                        ComponentAlias::CoreInstanceExport { kind: ExternalKind::Func, instance_index, name } => {
                            self.funcs.push(self.initializer(instance_index, name));
                            self.origins.push(match self.instances[instance_index as usize] {
                                CoreInstance::Of(module) => Some((module, name)),
                                CoreInstance::Bundle(_) => None,
                            });
                        }
                        ComponentAlias::InstanceExport { kind: ComponentExternalKind::Func, .. } => {
                            self.lifted.push(None)
                        }
                        ComponentAlias::InstanceExport { kind: ComponentExternalKind::Component, .. }
                        | ComponentAlias::Outer { kind: ComponentOuterAliasKind::Component, .. } => {
                            self.has_active_parts = true
                        }
                        _ => {}
                    }
                }
            }
            Payload::ComponentCanonicalSection(funcs) => {
                for func in funcs {
                    let CanonicalFunction::Lift { core_func_index, options, .. } = func? else {
                        self.funcs.push(None);
                        self.origins.push(None);
                        continue;
                    };
                    let is_inert = |option: &_| {
                        use CanonicalOption::*;
                        matches!(option, UTF8 | UTF16 | CompactUTF16 | Memory(_) | Realloc(_))
                    };
                    self.lifted.push(options.iter().all(is_inert).then_some(core_func_index));
                    let post_return =
                        |option: &_| if let CanonicalOption::PostReturn(func) = *option { Some(func) } else { None };
                    let called = options.iter().filter_map(post_return).chain([core_func_index]);
                    self.callers.extend(called.filter_map(|func| self.funcs[func as usize]));
                }
            }
            Payload::ComponentInstanceSection(_) if self.has_active_parts => self.touch_all(None),
            Payload::ComponentStartSection { .. } => {
                self.has_active_parts = true;
                self.touch_all(None);
            }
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

        let is_written = |other: ModuleIndex| {
            let is_instantiated = other != index && self.modules[other].instantiations > 0;
            is_instantiated
                && (module.writes_imported_memory || module.writes_imported_table && self.modules[other].shares_table)
        };
        self.untouched.retain(|&other| !is_written(other));
        self.touched.extend((0..self.modules.len()).filter(|&other| is_written(other)));
        if let Some(start) = module.start {
            // A module with exports or code of its own could call it again.
            let target =
                imported.get(start as usize).copied().flatten().filter(|_| !module.has_exports && !module.has_code);
            self.initialized_untouched.extend(target.filter(|target| self.untouched.contains(target)));
            // A module's own start function is a part of its initial state.
            let was_touched = self.touched.contains(&index);
            self.touch_all(target);
            self.touched.retain(|&other| other != index || was_touched);
        }
        self.untouched.push(index);
        CoreInstance::Of(index)
    }
}
