//! One self-contained web page with a treemap of a profile.

use crate::document::plain;
use wasm_preexec::size::{Entry, Profile};

pub fn page(file: &str, totals: &str, profile: &Profile) -> String {
    // An entry that retains nothing has no area. The others are renumbered.
    let drawn: Vec<_> = (0..profile.entries.len()).filter(|&at| profile.entries[at].retained > 0).collect();
    let row = |&at: &usize| {
        let Entry { name, kind, group, own, retained, retainer, .. } = &profile.entries[at];
        (plain(name), kind, plain(group), own, retained, retainer.and_then(|it| drawn.binary_search(&it).ok()))
    };
    let data =
        serde_json::json!({ "file": plain(file), "totals": totals, "entries": Vec::from_iter(drawn.iter().map(row)) });
    // Within a script element, only a `<` can start markup.
    let data = data.to_string().replace('<', "\\u003c");
    include_str!("treemap.html").replacen("{{script}}", include_str!("treemap.js"), 1).replacen("{{data}}", &data, 1)
}
