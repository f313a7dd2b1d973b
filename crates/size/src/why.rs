//! Why a function, an object or a crate is in the module.

use crate::{Entry, Kind, Profile, graph};

/// The entries that a name picks.
pub struct Matches<'a> {
    profile: &'a Profile<'a>,
    positions: Vec<u32>,
}

impl<'a> Profile<'a> {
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

    /// For each export that reaches a match, and for instantiation, a shortest chain from it. The shortest come first.
    pub fn chains(&self) -> impl ExactSizeIterator<Item = Vec<&'a Entry>> {
        let Profile { entries, users, .. } = self.profile;
        let found = graph::search(entries.len(), self.positions.iter().copied(), |at| &users[at as usize]);
        let mut toward_match = vec![0; entries.len()];
        found.iter().for_each(|&(at, next)| toward_match[at as usize] = next as usize);
        let roots =
            Vec::from_iter(found.iter().map(|&(at, _)| at as usize).filter(|&at| entries[at].kind == Kind::Root));
        roots.into_iter().map(move |root| {
            let next = |&at: &usize| Some(toward_match[at]).filter(|&next| next != at);
            std::iter::successors(Some(root), next).map(|at| &entries[at]).collect()
        })
    }
}
