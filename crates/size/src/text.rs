//! The text of one function, with the names of those that it calls.

use crate::sections::code_entries;
use crate::{Entry, Profile, sections};
use rustc_hash::FxHashMap;
use wasm_encoder::{CodeSection, NameMap, NameSection, RawSection};

impl Profile<'_> {
    /// `None` for an entry that is not a function with a body.
    pub fn text_of(&self, entry: &Entry) -> Option<String> {
        let (module, index) = entry.function.filter(|_| entry.has_body())?;
        let functions: Vec<_> =
            self.entries.iter().filter(|it| it.function.is_some_and(|(number, _)| number == module)).collect();
        let bodies = code_entries(self.modules[module]);
        let wanted = index as usize - (functions.len() - bodies.len());

        // Printing a module takes long, so print one in which the other functions are empty.
        let mut excerpt = wasm_encoder::Module::new();
        for section in sections(self.modules[module])
            .filter(|it| !it.is_custom() && matches!(it.name, "type" | "import" | "function"))
        {
            excerpt.section(&RawSection { id: section.id, data: section.contents });
        }
        let mut code = CodeSection::new();
        for (at, body) in bodies.iter().enumerate() {
            let length_size = body.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
            code.raw(if at == wanted { &body[length_size..] } else { EMPTY_BODY });
        }
        excerpt.section(&code).section(&distinct_names(&functions));

        let text = wasmprinter::print_bytes(excerpt.finish()).ok()?;
        let mut lines =
            text.lines().skip_while(|line| !(line.starts_with("  (func ") && line.contains(&format!("(;{index};)"))));
        let header = lines.next()?.replacen(&format!(" (;{index};)"), "", 1);
        let body = lines.take_while(|line| line.starts_with("   ") || *line == "  )");
        Some([header.as_str()].into_iter().chain(body).map(|line| format!("{}\n", &line[2..])).collect())
    }
}

/// No locals, then `end`.
const EMPTY_BODY: &[u8] = &[0, 0x0b];

/// The printer would tell equal names apart by index, which differs from build to build.
fn distinct_names(functions: &[&Entry]) -> NameSection {
    let (mut names, mut counts) = (NameMap::new(), FxHashMap::<&str, u32>::default());
    for (index, function) in (0..).zip(functions) {
        match counts.entry(&function.name).and_modify(|count| *count += 1).or_insert(1) {
            1 => names.append(index, &function.name),
            count => names.append(index, &format!("{} #{count}", function.name)),
        }
    }
    let mut section = NameSection::new();
    section.functions(&names);
    section
}
