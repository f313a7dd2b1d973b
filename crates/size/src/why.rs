//! Why a function, an object or a crate is in the module.

use crate::{Entry, Kind, Profile, graph};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// The entries that a name picks.
pub struct Matches<'a> {
    profile: &'a Profile<'a>,
    positions: Vec<u32>,
}

impl<'a> Profile<'a> {
    /// For each step of a chain that is an object, the offset of its field that points to the next step.
    pub fn fields_along(&self, chain: &[&Entry]) -> Vec<Option<u64>> {
        let position = |step: usize| Some(self.entries.element_offset(chain.get(step)?)? as u32);
        let field = |step: usize| self.fields.get(&(position(step)?, position(step + 1)?)).copied();
        (0..chain.len()).map(field).collect()
    }

    /// Tries `name` as a whole name or symbol, as a crate or namespace, as a last path segment, and as any part of a name.
    pub fn find(&'a self, name: &str) -> Matches<'a> {
        let is_last_segment = |entry: &Entry| {
            let path = entry.name.split('(').next().unwrap_or_default();
            path.strip_suffix(name).is_some_and(|head| head.is_empty() || head.ends_with([':', '.']))
        };
        let tests: [&dyn Fn(&Entry) -> bool; 4] = [
            &|entry| entry.name == name || entry.symbol == name,
            &|entry| entry.group == name,
            &is_last_segment,
            &|entry| entry.name.contains(name),
        ];
        let candidates =
            (0..).zip(&self.entries).skip(1).filter(|(_, it)| !matches!(it.kind, Kind::Root | Kind::Section));
        let picked =
            |test: &dyn Fn(&Entry) -> bool| Vec::from_iter(candidates.clone().filter(|it| test(it.1)).map(|it| it.0));
        let positions = tests.into_iter().map(picked).find(|positions| !positions.is_empty()).unwrap_or_default();
        Matches { profile: self, positions }
    }
}

impl<'a> Matches<'a> {
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &'a Entry> + Clone {
        self.positions.iter().map(|&at| &self.profile.entries[at as usize])
    }

    /// For each export that reaches a match, and for instantiation, a shortest chain from it. A chain goes through a
    /// table only if there is no other, and those come last.
    pub fn chains(&self) -> impl ExactSizeIterator<Item = Vec<&'a Entry>> {
        let entries = &self.profile.entries;
        let routes = [self.route(|entry| !entry.is_table), self.route(|_| true)];
        let mut seen = FxHashSet::default();
        let mut roots = Vec::new();
        for (number, route) in routes.iter().enumerate() {
            let new_roots = route.keys().filter(|&&at| entries[at as usize].kind == Kind::Root && seen.insert(at));
            roots.extend(new_roots.map(|&root| (number, root)));
        }
        roots.into_iter().map(move |(number, root)| {
            let next = |at: &u32| Some(routes[number][at]).filter(|next| next != at);
            std::iter::successors(Some(root), next).map(|at| &entries[at as usize]).collect()
        })
    }

    /// Each entry that reaches a match, nearest first, with its next step toward it.
    fn route(&self, may_pass: impl Fn(&Entry) -> bool) -> IndexMap<u32, u32> {
        let Profile { entries, users, .. } = self.profile;
        let users_of = |at: u32| if may_pass(&entries[at as usize]) { &users[at as usize][..] } else { &[] };
        graph::search(entries.len(), self.positions.iter().copied(), users_of).into_iter().collect()
    }
}

/// Whether the chain takes some indirect call to reach a function, only because that function is in the table.
pub fn is_guess(chain: &[&Entry]) -> bool {
    chain.windows(2).any(|step| step[0].kind == Kind::Function && step[1].is_table)
}
