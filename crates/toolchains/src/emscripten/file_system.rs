//! emcc leaves its file system out if the imports can only print, and writes stubs that print in another way.
//!
//! Where it does so because of the optimizer, the stubs give way to [`STANDARD_STREAMS`], which behaves as the file
//! system does. If more of the file system can be seen than that has, it is put back.

use ir::Module;

/// The text of a JavaScript library.
pub const STANDARD_STREAMS: &str = include_str!("standard_streams.js");

/// The setting that emcc turns off to leave the file system out.
pub const FILE_SYSTEM_SETTING: &str = "SYSCALLS_REQUIRE_FILESYSTEM";

/// The calls that [`STANDARD_STREAMS`] has.
const STREAM_CALLS: [&str; 3] = ["fd_write", "fd_close", "fd_seek"];
/// The others for which emcc is content with a stub.
const TERMINAL_CALLS: [&str; 2] = ["fd_fdstat_get", "__syscall_ioctl"];
/// Parts of the names of what else uses the file system where there is one, or hands it to the host.
const MAY_USE_FILES: [&str; 5] = ["_mmap_js", "_munmap_js", "_msync_js", "FS", "TTY"];
/// With these the streams lead elsewhere, are checked, or start in another way.
const CHANGE_THE_STREAMS: [&str; 7] = [
    "ASSERTIONS",
    "FS_DEBUG",
    "MINIMAL_RUNTIME",
    "NODERAWFS",
    "PROXY_POSIX_SOCKETS",
    "STANDALONE_WASM",
    "SYSCALL_DEBUG",
];

const ON_BY_DEFAULT: [&str; 3] = [FILE_SYSTEM_SETTING, "FILESYSTEM", "ASSERTIONS"];

/// emcc's own test.
pub fn asks_for_file_system(module: &Module) -> bool {
    let mut names = module.funcs.iter().filter_map(|(_, func)| Some(&*func.import.as_ref()?.name));
    names.any(|name| is_system_call(name) && !STREAM_CALLS.contains(&name) && !TERMINAL_CALLS.contains(&name))
}

fn is_system_call(name: &str) -> bool {
    name.starts_with("__syscall_") || name.starts_with("fd_") || name == "path_open"
}

#[derive(Debug, PartialEq, Eq)]
pub enum Remedy {
    StandardStreams,
    FileSystem,
}

impl Remedy {
    /// For a link that [asked for the file system](asks_for_file_system) before it was optimized. `setting` gives those of
    /// emcc's final settings that are not at their default. `included` is what it takes from its library, or exports.
    pub fn of(setting: impl Fn(&str) -> Option<bool>, included: &[&str]) -> Option<Remedy> {
        let is_on = |name: &str| setting(name).unwrap_or(ON_BY_DEFAULT.contains(&name));
        if is_on(FILE_SYSTEM_SETTING) || is_on("WASMFS") || !is_on("FILESYSTEM") {
            return None;
        }
        let looks_further =
            |name: &&str| TERMINAL_CALLS.contains(name) || MAY_USE_FILES.iter().any(|it| name.contains(it));
        let shows_more = CHANGE_THE_STREAMS.into_iter().any(is_on) || included.iter().any(looks_further);
        Some(if shows_more { Remedy::FileSystem } else { Remedy::StandardStreams })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy(settings: &[&str], import: &str) -> Option<Remedy> {
        Remedy::of(|name| Some(name == "FILESYSTEM" || settings.contains(&name)), &["fd_write", import])
    }

    #[test]
    fn the_library_stands_in_where_only_the_streams_can_be_seen() {
        assert_eq!(remedy(&[], "fd_close"), Some(Remedy::StandardStreams));
        assert_eq!(remedy(&["MODULARIZE"], "fd_seek"), Some(Remedy::StandardStreams));
    }

    #[test]
    fn the_file_system_is_put_back_where_more_can_be_seen() {
        assert_eq!(remedy(&[], "FS_createDataFile"), Some(Remedy::FileSystem));
        assert_eq!(remedy(&["NODERAWFS"], "fd_close"), Some(Remedy::FileSystem));
        assert_eq!(remedy(&[], "fd_fdstat_get"), Some(Remedy::FileSystem));
        assert_eq!(remedy(&[], "$TTY"), Some(Remedy::FileSystem));
    }

    #[test]
    fn a_build_that_is_as_it_would_be_without_us_is_left_alone() {
        assert_eq!(remedy(&[FILE_SYSTEM_SETTING], "fd_read"), None);
        assert_eq!(remedy(&["WASMFS"], "fd_close"), None);
        assert_eq!(Remedy::of(|_| Some(false), &["fd_write"]), None);
        assert_eq!(Remedy::of(|_| None, &["fd_read"]), None);
    }
}
