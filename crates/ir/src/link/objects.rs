//! Divides one data segment into objects.

use super::conventions;
use super::facts::Pin;
use super::ranges::Ranges;
use std::ops::Range;

/// A data symbol.
pub(super) struct Member<'a> {
    /// Its position in the symbol table.
    pub position: usize,
    pub name: &'a str,
    /// Within the segment.
    pub extent: Range<u64>,
    pub is_retained: bool,
}

/// Bytes that a program may reach from the address of any of the members.
pub(super) struct Group<'a> {
    pub name: &'a str,
    pub extent: Range<u64>,
    pub pin: Option<Pin>,
    pub members: Vec<Member<'a>>,
}

impl<'a> Group<'a> {
    pub fn whole(name: &'a str, extent: Range<u64>, members: Vec<Member<'a>>) -> Group<'a> {
        Group { name, extent, pin: Some(Pin::Retained), members }
    }

    fn of(member: Member<'a>) -> Group<'a> {
        let pin = member.is_retained.then_some(Pin::Retained);
        Group { name: member.name, extent: member.extent.clone(), pin, members: vec![member] }
    }

    fn add(&mut self, member: Member<'a>, section: &'a str) {
        // What one member's name says of its bytes need not hold for the whole.
        if member.extent != self.extent && conventions::is_read_only(section) && self.name.starts_with("_Z") {
            self.name = section;
        }
        self.extent.end = self.extent.end.max(member.extent.end);
        self.pin = self.pin.or(member.is_retained.then_some(Pin::Retained));
        self.members.push(member);
    }
}

/// Symbols that overlap are one object, unless they are strings whose tails the linker has merged.
pub(super) fn divide<'a>(section: &'a str, bytes: &[u8], mut members: Vec<Member<'a>>) -> Vec<Group<'a>> {
    let all = 0..bytes.len() as u64;
    if !conventions::is_divisible(section) {
        return vec![Group::whole(section, all, members)];
    }
    let named = Ranges::from_iter(members.iter().map(|member| member.extent.clone()));
    let slice = |extent: &Range<u64>| &bytes[extent.start as usize..extent.end as usize];

    members.sort_by_key(|member| (member.extent.start, std::cmp::Reverse(member.extent.end)));
    let (mut groups, mut tails) = (Vec::<Group>::new(), Vec::<Group>::new());
    for member in members {
        let Some(group) = groups.last_mut().filter(|group| member.extent.start < group.extent.end) else {
            groups.push(Group::of(member));
            continue;
        };
        let is_tail = conventions::is_read_only(section)
            && conventions::is_private_label(member.name)
            && member.extent.start > group.extent.start
            && member.extent.end == group.extent.end
            && is_string(slice(&group.extent));
        match tails.last_mut() {
            Some(tail) if is_tail && tail.extent == member.extent => tail.add(member, section),
            _ if is_tail => tails.push(Group::of(member)),
            _ => group.add(member, section),
        }
    }
    groups.extend(tails);

    // Assembly may define data without a size.
    for gap in named.complement().within(all) {
        if slice(&gap).iter().any(|&byte| byte != 0) {
            groups.push(Group::whole(section, gap, Vec::new()));
        }
    }
    groups
}

fn is_string(bytes: &[u8]) -> bool {
    std::ffi::CStr::from_bytes_with_nul(bytes).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(bytes: &[u8], members: [(&'static str, Range<u64>); 2]) -> Vec<(&'static str, Range<u64>)> {
        let members = members.map(|(name, extent)| Member { position: 0, name, extent, is_retained: false });
        divide(".rodata", bytes, members.into()).into_iter().map(|group| (group.name, group.extent)).collect()
    }

    #[test]
    fn symbols_that_overlap_are_one_object_unless_they_are_strings() {
        let strings = [(".L.str", 0..4), (".L.str.1", 2..4)];
        assert_eq!(groups(b"abc\0", strings.clone()), strings);
        assert_eq!(groups(b"a\0c\0", strings), [(".L.str", 0..4)]);
        assert_eq!(groups(b"abc\0", [("text", 0..4), ("alias", 2..4)]), [("text", 0..4)]);
        assert_eq!(groups(b"abcd", [("_ZTV1A", 0..3), ("_ZTV1B", 2..4)]), [(".rodata", 0..4)]);
    }
}
