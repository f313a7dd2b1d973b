//! What emcc's command line says about the steps that follow the link.

/// Settings whose step finds functions by name, calls them by another type, or checks what an optimizer would remove.
const NEED_THE_LINKERS_CODE: [&str; 13] = [
    "ASYNCIFY_ADD",
    "ASYNCIFY_ADVISE",
    "ASYNCIFY_BLACKLIST",
    "ASYNCIFY_ONLY",
    "ASYNCIFY_REMOVE",
    "ASYNCIFY_WHITELIST",
    "AUTODEBUG",
    "BINARYEN_EXTRA_PASSES",
    "EMULATE_FUNCTION_POINTER_CASTS",
    "MAIN_MODULE",
    "SAFE_HEAP",
    "SIDE_MODULE",
    "SPLIT_MODULE",
];

/// At level 2 these check the stack in every function, and take the first global for its pointer.
const STACK_CHECKS: [&str; 2] = ["ASSERTIONS", "STACK_OVERFLOW_CHECK"];

const ADD_JAVASCRIPT: [&str; 7] =
    ["--pre-js", "--post-js", "--js-library", "--emrun", "--cpuprofiler", "--memoryprofiler", "--threadprofiler"];
/// emcc does not read what these add when it removes unused JavaScript.
const ADD_UNSEEN_JAVASCRIPT: [&str; 3] = ["--extern-pre-js", "--extern-post-js", "--js-transform"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// From `-O2` on.
    pub runs_binaryen: bool,
    /// From `-O1` to `-O3`.
    pub favours_speed: bool,
    /// Whether it keeps the DWARF, or makes a source map of it.
    pub keeps_dwarf: bool,
    /// Whether the user's JavaScript may use a part of Emscripten's library that is there only for an import's sake.
    pub leans_on_library: bool,
    /// Whether JavaScript that emcc does not see may do so, such as a page that loads a classic script.
    pub shows_library: bool,
    /// The flag or setting, if any, whose step has to see the code as the linker left it.
    pub obstacle: Option<String>,
}

/// What keeps the variables of the script from being the globals of a page or a worker.
#[derive(Default)]
struct Privacy {
    is_module: bool,
    is_modularized: bool,
    is_renamed: bool,
    is_only_for_node: bool,
}

impl CommandLine {
    pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> CommandLine {
        let (mut line, mut words) = (CommandLine::default(), words.into_iter().peekable());
        let mut privacy = Privacy::default();
        while let Some(word) = words.next() {
            let (flag, value) = word.split_once('=').unwrap_or((word, words.peek().copied().unwrap_or_default()));
            if let Some(level) = word.strip_prefix("-O") {
                line.runs_binaryen = !matches!(level, "0" | "1" | "g");
                line.favours_speed = !matches!(level, "0" | "s" | "z");
            } else if let Some(level) = word.strip_prefix("-g") {
                line.keeps_dwarf |= !matches!(level, "0" | "1" | "2");
            } else if word == "-s" {
                // Before anything but a setting, this is the linker's flag to strip.
                line.add_setting(words.next_if(|next| !next.starts_with('-')).unwrap_or_default(), &mut privacy);
            } else if let Some(setting) = word.strip_prefix("-s") {
                line.add_setting(setting, &mut privacy);
            } else if flag == "-fsanitize" || word == "--oformat=bare" {
                line.obstacle = Some(word.into());
            } else if flag == "--closure" {
                privacy.is_renamed = value != "0";
            } else if flag == "-o" || flag == "--oformat" {
                privacy.is_module |= value == "mjs" || value.ends_with(".mjs");
            } else if ADD_UNSEEN_JAVASCRIPT.contains(&flag) {
                line.shows_library = true;
            } else if ADD_JAVASCRIPT.contains(&flag) || word.starts_with("-l") && word.ends_with(".js") {
                line.leans_on_library = true;
            }
        }
        line.shows_library |=
            !(privacy.is_module || privacy.is_modularized || privacy.is_renamed || privacy.is_only_for_node);
        line.leans_on_library |= line.shows_library;
        line
    }

    fn add_setting(&mut self, setting: &str, privacy: &mut Privacy) {
        let (name, value) = setting.split_once('=').unwrap_or((setting, "1"));
        if NEED_THE_LINKERS_CODE.contains(&name) && value != "0" || STACK_CHECKS.contains(&name) && value == "2" {
            self.obstacle = Some(format!("-s{name}"));
        }
        match name {
            "EXPORT_ALL" => self.leans_on_library = true,
            "EXPORT_ES6" => privacy.is_module |= value != "0",
            "MODULARIZE" => privacy.is_modularized = value != "0",
            "ENVIRONMENT" => privacy.is_only_for_node = value.trim_matches(['"', '\'']) == "node",
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CommandLine;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(line.split(' '))
    }

    #[test]
    fn the_last_level_counts() {
        let levels = ["main.c", "-O3 -O1", "-O0 -O2", "-Oz"].map(parse);
        let expected = [(false, false), (false, true), (true, true), (true, false)];
        assert_eq!(levels.map(|line| (line.runs_binaryen, line.favours_speed)), expected);
    }

    #[test]
    fn settings_are_read_in_both_spellings() {
        for line in ["-sSAFE_HEAP", "-s SAFE_HEAP=1", "-s -sSAFE_HEAP=2"] {
            assert_eq!(parse(line).obstacle.as_deref(), Some("-sSAFE_HEAP"), "{line}");
        }
        assert_eq!(parse("-sMODULARIZE -sSAFE_HEAP=0 -sASSERTIONS -sASYNCIFY -std=c++20"), CommandLine::default());
    }

    #[test]
    fn the_users_javascript_is_noticed() {
        let notices = |line: &str| {
            let line = parse(&format!("-sMODULARIZE {line}"));
            (line.leans_on_library, line.shows_library)
        };
        for line in ["--pre-js a.js", "--js-library=a.js", "-lidbfs.js", "-sEXPORT_ALL"] {
            assert_eq!(notices(line), (true, false), "{line}");
        }
        assert_eq!(notices("--extern-post-js a.js"), (true, true));
        assert_eq!(notices("-lembind -sEXPORTED_RUNTIME_METHODS=ccall"), (false, false));
    }

    #[test]
    fn a_script_has_globals_unless_the_line_says_otherwise() {
        for line in ["a.c", "-o a.html", "-sMODULARIZE -s MODULARIZE=0", "--closure 0", "-sENVIRONMENT=node,web"] {
            assert!(parse(line).shows_library, "{line}");
        }
        for line in ["-o a.mjs", "--oformat=mjs", "-s MODULARIZE", "--closure=1", "-sENVIRONMENT=node"] {
            assert!(!parse(line).shows_library, "{line}");
        }
    }
}
