//! WASI at build time: which calls the options grant, and what each one freezes.

use crate::error::Error;
use crate::options::Options;

const STDIO: u64 = 3;
/// The remedy for a call that no flag grants.
pub(crate) const LATER: &str = "it has to happen at run time, so call it later";

/// The outside values that the options name.
#[derive(Default)]
pub(crate) struct Grants {
    pub env: Vec<(String, String)>,
    /// The host's path, then the guest's.
    pub dirs: Vec<(String, String)>,
}

/// A call that start-up is about to make.
pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [u64],
    pub memory: &'a [u8],
    /// The entry cannot be resumed at run time, so that it is now or never.
    pub is_snapshot: bool,
}

impl Grants {
    pub fn new(options: &Options) -> Result<Grants, Error> {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let inherited = std::env::vars_os().filter(|_| options.inherit_env).map(|(k, v)| (lossy(k), lossy(v)));
        let mut env: std::collections::BTreeMap<_, _> = inherited.collect();
        for variable in &options.env {
            let from_build = || Some((variable.clone(), lossy(std::env::var_os(variable)?)));
            let pair = variable.split_once('=').map(|(name, value)| (name.into(), value.into())).or_else(from_build);
            env.extend([pair.ok_or_else(|| Error::Option { flag: "--env", cause: format!("{variable} is not set") })?]);
        }
        let dirs = options.dir.iter().map(|dir| dir.split_once("::").unwrap_or((dir, dir)));
        let mapped = options
            .mapdir
            .iter()
            .map(|dir| dir.split_once("::").map_or((&**dir, &**dir), |(guest, host)| (host, guest)));
        let dirs = dirs.chain(mapped).map(|(host, guest)| (host.into(), guest.into())).collect();
        Ok(Grants { env: env.into_iter().collect(), dirs })
    }

    /// The descriptor that the first file to be opened gets.
    fn first_file(&self) -> u64 {
        STDIO + self.dirs.len() as u64
    }

    /// The flags that would grant a call of this name, in a build that has none.
    pub fn remedy(name: &str, is_snapshot: bool) -> &'static str {
        let call = Call { name, args: &[], memory: &[], is_snapshot };
        match Grants::default().check(&call, &Options::default()) {
            Ok(_) if name.starts_with("path_") => "call it later, or let it read files with --allow-wasi --dir PATH",
            Ok(_) => "call it later, or freeze its answer with --allow-wasi",
            Err(remedy) => remedy,
        }
    }

    /// What `call` freezes, or else what would grant it.
    pub fn check(&self, call: &Call, options: &Options) -> Result<Vec<String>, &'static str> {
        let arg = |index: usize| call.args.get(index).copied().unwrap_or(0);
        let grant = |is_granted: bool, what: &str, remedy| if is_granted { Ok(vec![what.into()]) } else { Err(remedy) };
        let path = || {
            let bytes = call.memory.get(arg(2) as usize..).and_then(|rest| rest.get(..arg(3) as usize));
            let dir = arg(0).checked_sub(STDIO).and_then(|index| self.dirs.get(index as usize));
            format!("{}/{}", dir.map_or("...", |(host, _)| host), String::from_utf8_lossy(bytes.unwrap_or_default()))
        };

        const CREATES_OR_TRUNCATES: u64 = 0b1001;
        const MAY_WRITE: u64 = 1 << 6;
        match call.name {
            "environ_get" | "environ_sizes_get" if !self.env.is_empty() => {
                Ok(self.env.iter().map(|(name, _)| format!("environment variable {name}")).collect())
            }
            "environ_get" | "environ_sizes_get" => grant(
                call.is_snapshot,
                "an empty environment",
                "call it later, or freeze the variables with --allow-wasi --env NAME=VALUE",
            ),
            "args_get" | "args_sizes_get" => grant(call.is_snapshot, "an empty list of arguments", LATER),
            "clock_time_get" | "clock_res_get" => grant(
                options.allow_clock,
                "the build's clock",
                "call it later, or freeze the build's time with --allow-wasi --allow-clock",
            ),
            "random_get" => grant(
                options.allow_random,
                "random bytes, the same in every instance",
                "call it later, or pass --allow-wasi --allow-random if every instance may share the same random bytes",
            ),
            "fd_prestat_get" | "fd_prestat_dir_name" => {
                let guests: Vec<_> = self.dirs.iter().map(|(_, guest)| &**guest).collect();
                let what = format!("the list of open directories: [{}]", guests.join(", "));
                grant(
                    call.is_snapshot || !guests.is_empty(),
                    &what,
                    "call it later, or freeze the list of directories with --allow-wasi --dir PATH",
                )
            }
            "fd_read" if arg(0) == 0 => grant(
                options.inherit_stdio,
                "the build's standard input",
                "call it later, or freeze the build's input with --allow-wasi --inherit-stdio",
            ),
            "fd_write" if call.is_snapshot && arg(0) < STDIO => Ok(Vec::new()),
            "fd_fdstat_get" | "fd_filestat_get" | "fd_seek" if arg(0) < STDIO => {
                grant(call.is_snapshot, "that the standard streams are not terminals", LATER)
            }
            "path_open" if arg(4) & CREATES_OR_TRUNCATES != 0 || arg(5) & MAY_WRITE != 0 => Err(LATER),
            "path_open" | "path_filestat_get" => Ok(vec![format!("the file {}", path())]),
            "path_readlink" => Ok(vec!["the target of a symbolic link".into()]),
            "fd_fdstat_get" | "fd_filestat_get" | "fd_readdir" if arg(0) < self.first_file() => {
                grant(arg(0) >= STDIO, "the contents of a directory from --dir", LATER)
            }
            "fd_read" | "fd_pread" | "fd_seek" | "fd_tell" | "fd_advise" | "fd_readdir" | "fd_fdstat_get"
            | "fd_filestat_get" | "fd_close"
                if arg(0) >= self.first_file() && !self.dirs.is_empty() =>
            {
                Ok(Vec::new())
            }
            "sched_yield" => Ok(Vec::new()),
            _ => Err(LATER),
        }
    }
}
